//! The stages of a Dockerfile.

use std::sync::{Arc, LazyLock};

use inferx_config::yaml::{Location, Source};
use regex::Regex;

use super::{
    command::{Argument, Entry, Environment, Variable, Word},
    expand::{interpolate, split},
    mount::{Content, Mount, Place},
    reader::{Reader, Scope, last_name, relative},
    text::Text,
};
use crate::{check::Doubt, pattern};

const MAX_INSTRUCTIONS: usize = 2000;
/// The instructions that say nothing of the command.
const IDLE: &str = "COPY ADD EXPOSE HEALTHCHECK LABEL MAINTAINER ONBUILD SHELL STOPSIGNAL USER VOLUME";
/// What stands for the working folder of an image that the file builds on.
const BASE_FOLDER: &str = "/…";

/// An image, with what a stage or a compose service adds to it.
#[derive(Clone, Default)]
pub(super) struct Stage {
    pub(super) name: String,
    pub(super) image: Option<Word>,
    /// `None` is the image's own.
    pub(super) entrypoint: Option<Vec<Argument>>,
    pub(super) arguments: Vec<Argument>,
    pub(super) scope: Scope,
    /// Whether it sets its own command.
    is_started: bool,
    /// Its `ARG`s, which a stage that is built on it has too.
    build_arguments: Environment,
}

/// One instruction, without the comments and the empty lines in it.
struct Instruction {
    /// In upper case.
    keyword: String,
    arguments: Text,
    location: Location,
    here_document: Option<Text>,
}

impl Stage {
    pub(super) fn of_image(image: Option<Word>) -> Self {
        Self { image, ..Self::default() }
    }
}

impl Reader {
    pub(super) fn dockerfile(&mut self, file: &Arc<Source>) {
        // `docker build -f docker/Dockerfile .` copies from another folder than the file's own.
        let contexts = [file.path().to_owned(), relative(file.path(), "../"), String::new()];
        let mut stages = self.stages(file, &Text::whole(file), &contexts, &Environment::default());
        stages.last_mut().into_iter().for_each(|it| it.is_started = true);
        for stage in stages {
            match stage.is_started {
                true => self.start_stage(stage, &file.locate(0..0)),
                false => drop(self.enter(stage.image.as_ref(), &file.locate(0..0), Scope::default())),
            }
        }
    }

    pub(super) fn start_stage(&mut self, stage: Stage, at: &Location) {
        let scope = self.enter(stage.image.as_ref(), at, stage.scope);
        self.name(Some(&stage.name), stage.entrypoint.is_some() || !stage.arguments.is_empty(), &scope);
        self.start(stage.entrypoint, &stage.arguments, scope);
    }

    /// `code` is written in `file`. It copies from the folder of one of `contexts`, and `given` are the build's arguments.
    pub(super) fn stages(
        &mut self,
        file: &Arc<Source>,
        code: &Text,
        contexts: &[String],
        given: &Environment,
    ) -> Vec<Stage> {
        let (mut stages, mut global) = (Vec::<Stage>::new(), Environment::default());
        for (count, Instruction { keyword, arguments, location, here_document }) in
            instructions(code).into_iter().enumerate()
        {
            if count == MAX_INSTRUCTIONS {
                self.problem(
                    Doubt::Broken,
                    &format!("it has more than {MAX_INSTRUCTIONS} instructions"),
                    &location,
                );
                break;
            }
            let (known, own) = stages.last().map_or_else(
                || (Environment::default(), global.clone()),
                |it| (it.scope.environment.clone(), it.build_arguments.clone()),
            );
            let expand = |text: &Text| interpolate(text, &|name| known.get(name).or_else(|| own.get(name)));
            let words = Vec::from_iter(
                split(&arguments).into_iter().map(|(it, _)| it).filter(|it| !it.starts_with("--")),
            );
            match (keyword.as_str(), stages.last_mut(), &words[..]) {
                ("ARG", mut stage, words) => {
                    let all = words.iter().filter_map(|it| Variable::assigned(&Word::new(expand(it)), None));
                    for mut variable in Vec::from_iter(all) {
                        let default =
                            variable.value.take().or_else(|| global.get(&variable.name).map(Word::new));
                        variable.value = given.get(&variable.name).map(Word::new).or(default);
                        stage.as_mut().map_or(&mut global, |it| &mut it.build_arguments).set(variable);
                    }
                }
                ("FROM", _, [image, rest @ ..]) => {
                    let image = interpolate(image, &|name| global.get(name));
                    let base = stages.iter().rfind(|it| it.name.eq_ignore_ascii_case(&image)).cloned();
                    let base = base.unwrap_or_else(|| Stage::of_image(Some(Word::new(image))));
                    let name = rest.last().map(|it| it.to_string()).unwrap_or_default();
                    stages.push(Stage { name, is_started: false, ..base });
                }
                ("ENV", Some(stage), _) => {
                    for mut variable in variables(&arguments, location, &expand) {
                        // An empty value is there to be set when the container starts.
                        if variable.value() == Some("") {
                            variable.value =
                                Some(Word::new(format!("${{{}:-}}", variable.name()).as_str().into()));
                        }
                        stage.scope.environment.set(variable);
                    }
                }
                ("ENTRYPOINT", Some(stage), _) => {
                    stage.entrypoint = Some(self.command(file, arguments));
                    stage.arguments.retain(|_| stage.is_started);
                    stage.is_started = true;
                }
                ("CMD", Some(stage), _) => {
                    (stage.arguments, stage.is_started) = (self.command(file, arguments), true)
                }
                ("COPY" | "ADD", Some(stage), [sources @ .., place]) => {
                    self.written.extend(here_document.map(|it| (last_name(place).to_owned(), Some(it))));
                    if stage.scope.folder.is_empty() && !place.starts_with('/') {
                        stage.scope.go_to(BASE_FOLDER);
                    }
                    let inner = stage.scope.resolve(&expand(place));
                    stage.scope.mounts.extend(sources.iter().map(|it| {
                        let place = Place { from: contexts.to_vec(), path: it.to_string(), is_loose: true };
                        Mount { content: Content::Host(place), inner: inner.clone() }
                    }));
                }
                ("RUN", Some(stage), _) => {
                    let installs = self.installs(&expand(&here_document.unwrap_or(arguments)), &stage.scope);
                    stage.scope.installs.extend(installs);
                }
                ("WORKDIR", Some(stage), [folder, ..]) => stage.scope.go_to(&expand(folder)),
                (keyword, Some(_), _) if IDLE.split(' ').any(|it| it == keyword) => {}
                (keyword, ..) if keyword.starts_with('{') => {
                    self.problem(Doubt::Template, file.path(), &location)
                }
                (keyword, ..) => {
                    self.problem(Doubt::Unreadable, &format!("the instruction {keyword}"), &location)
                }
            }
        }
        stages
    }

    /// A JSON list of strings, or else shell code.
    fn command(&mut self, file: &Arc<Source>, line: Text) -> Vec<Argument> {
        static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?s)"(?:[^"\\]|\\.)*""#));
        let Ok(values) = serde_json::from_str::<Vec<String>>(&line.replace("\\\n", "")) else {
            return ["sh".into(), "-c".into(), line].map(Argument::new).into();
        };
        let item = |(found, value): (regex::Match<'_>, String)| {
            let location = line.slice(found.range()).location()?;
            self.list_item(location.clone(), &value);
            Some(Argument::new(Text::decoded(file, location.span(), &value)).without_shell(|_| true))
        };
        STRING.find_iter(&line).zip(values).filter_map(item).collect()
    }
}

fn instructions(text: &Text) -> Vec<Instruction> {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\s<<-?["']?([A-Za-z_]\w*)"#));
    let mut all = Vec::new();
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let mut lines = text.split_inclusive('\n');
    while let Some(first) = lines.find(is_code) {
        let mut whole = text.part(first.trim());
        while let Some(next) = whole.ends_with('\\').then(|| lines.find(is_code)).flatten() {
            whole.push_str("\n");
            whole.push(&text.part(next.trim_end()));
        }
        let (keyword, arguments) = whole.split_at(whole.find([' ', '\t', '\\']).unwrap_or(whole.len()));
        let keyword = keyword.to_ascii_uppercase();
        let marker = MARKER.captures(arguments).filter(|_| matches!(&*keyword, "RUN" | "COPY" | "ADD"));
        // Without its end, what looks like a marker is some other text.
        let marker = marker.filter(|it| lines.clone().any(|line| line.trim() == &it[1]));
        let here_document =
            marker.map(|it| text.joined(lines.by_ref().take_while(|line| line.trim() != &it[1])));
        let arguments = whole.part(arguments.trim_start_matches([' ', '\t', '\\', '\n']));
        all.extend(whole.location().map(|location| Instruction {
            keyword,
            arguments,
            location,
            here_document,
        }));
    }
    all
}

/// `A=1 B=2`, or the older `A 1`. `line` is the whole instruction.
fn variables(text: &Text, line: Location, expand: &dyn Fn(&Text) -> Text) -> Vec<Variable> {
    let words = split(text);
    match &words[..] {
        [(name, _), rest @ ..] if !name.contains('=') => {
            let mut value = Text::default();
            for (at, (word, _)) in rest.iter().enumerate() {
                value.push_str(if at > 0 { " " } else { "" });
                value.push(word);
            }
            vec![Variable::new(name.clone(), Some(expand(&value)), Some(Entry::Item(line)))]
        }
        _ => {
            let variable = |(word, written): &(Text, Text)| {
                let entry = if words.len() == 1 {
                    Some(Entry::Item(line.clone()))
                } else {
                    written.location().map(Entry::Words)
                };
                Variable::assigned(&Word::new(expand(word)), entry)
            };
            words.iter().filter_map(variable).collect()
        }
    }
}

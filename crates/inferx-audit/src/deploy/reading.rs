//! Tells what kind each file is, and reads it.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use inferx_config::{
    files::Files,
    shell::Given,
    yaml::{Location, Source},
};
use inferx_registry::ImageRef;
use regex::Regex;

use super::{
    command::Command,
    reader::{Found, Reader, Scope, check_line_endings, last_name},
    text::Text,
    yaml::Yaml,
};
use crate::{
    check::{Doubt, Finding},
    pattern,
};

/// The commands that start an engine in some files.
#[derive(Debug)]
pub struct Reading(pub(super) Found);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Shell,
    Dockerfile,
    /// JSON too.
    Yaml,
}

impl Reading {
    /// Reads the files at `paths`, and those that they bring in. A ConfigMap in one serves the others.
    pub fn of(files: Arc<dyn Files>, paths: &[String]) -> Self {
        Self::with(files, paths, paths, None)
    }

    /// As [`Self::of`], but scripts are followed as they would run with these variables.
    pub fn given(files: Arc<dyn Files>, paths: &[String], given: Given) -> Self {
        let mut reader = Reader::new(files, None);
        reader.shell.give(given);
        Self::by(reader, paths, paths)
    }

    /// Whether a file that lies in a folder is worth reading, going by its name and its text.
    pub fn is_wanted(path: &str, text: &str) -> bool {
        static TOPIC: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)sglang|vllm|trtllm|containers|kind\W+(?:ConfigMap|Secret)"));
        let first = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
        let is_script = first.starts_with("#!") && first.split_whitespace().any(|it| it.ends_with("sh"));
        (is_script || format_by_name(path).is_some())
            && (TOPIC.is_match(text) || last_name(path).contains("compose"))
    }

    /// Whether [`Self::is_wanted`] may hold, going by the name alone.
    pub fn may_be_wanted(path: &str) -> bool {
        format_by_name(path).is_some() || !last_name(path).contains('.')
    }

    /// In the order of the files. A script that a container runs gives its commands only there.
    pub fn commands(&self) -> &[Command] {
        &self.0.commands
    }

    /// What could not be read at all, each with the file that was asked for.
    pub fn problems(&self) -> &[(String, Finding)] {
        &self.0.problems
    }

    /// `context` are the files in which ConfigMaps are looked for.
    pub(super) fn with(
        files: Arc<dyn Files>,
        paths: &[String],
        context: &[String],
        vllm: Option<ImageRef>,
    ) -> Self {
        Self::by(Reader::new(files, vllm), paths, context)
    }

    fn by(mut reader: Reader, paths: &[String], context: &[String]) -> Self {
        for file in Vec::from_iter(context.iter().filter_map(|it| reader.open(it).ok().flatten())) {
            if has_maps(&file) {
                Yaml::all(&file).iter().flatten().for_each(|it| reader.note_maps(it, it.root()));
            }
        }
        for path in paths {
            reader.file.clone_from(path);
            (reader.written, reader.named, reader.followed) = Default::default();
            match reader.open(path) {
                Ok(Some(file)) => reader.read(&file),
                Ok(None) => reader.problem(
                    Doubt::Unreadable,
                    "there is no such file",
                    &Location::new(&**path, 1, 0..0),
                ),
                Err(problem) => reader.problem(Doubt::Unreadable, problem.message(), problem.location()),
            }
        }
        let Found { commands, containers, .. } = &mut reader.found;
        let has_image = |it: &Command| containers[it.container].image.is_some();
        let contained = commands.iter().filter(|it| has_image(it) && it.location.file() != it.file);
        let contained: HashSet<_> = contained.map(|it| it.location.clone()).collect();
        commands.retain(|it| has_image(it) || !contained.contains(&it.location));
        Self(reader.found)
    }
}

pub(super) fn has_maps(file: &Source) -> bool {
    (file.text().contains("ConfigMap") || file.text().contains("Secret")) && format(file) == Format::Yaml
}

impl Reader {
    fn read(&mut self, file: &Arc<Source>) {
        let format = format(file);
        if let Some(problem) = check_line_endings(file).err().filter(|_| format != Format::Yaml) {
            return self.problem(Doubt::Broken, problem.message(), problem.location());
        }
        match format {
            Format::Dockerfile => self.dockerfile(file),
            Format::Shell => {
                let scope = self.enter(None, &file.locate(0..0), Scope::default());
                self.follow(&Text::whole(file), None, scope);
            }
            Format::Yaml => {
                let mut project = Vec::new();
                for document in Yaml::all(file) {
                    match document {
                        Ok(yaml) => {
                            let has = |key| yaml.root().get(key).is_some();
                            let only_includes = has("include") && last_name(file.path()).contains("compose");
                            match (has("services") || only_includes) && !has("kind") {
                                true => project.push(yaml),
                                false => self.kubernetes(&yaml, yaml.root(), "", &Scope::default()),
                            }
                        }
                        Err((at, _)) if file.text().contains("{{") || file.text().contains("{%") => {
                            self.problem(Doubt::Template, file.path(), &at);
                        }
                        Err((at, why)) => self.problem(Doubt::Unreadable, &why, &at),
                    }
                }
                self.compose(project);
            }
        }
    }
}

fn format_by_name(path: &str) -> Option<Format> {
    let name = last_name(path).to_ascii_lowercase();
    let mut parts =
        name.rsplit('.').skip_while(|it| matches!(*it, "j2" | "jinja" | "tpl" | "tmpl" | "template"));
    match parts.next()? {
        "yaml" | "yml" | "json" => Some(Format::Yaml),
        "sh" | "bash" | "sbatch" | "slurm" | "sub" | "job" | "pbs" | "srun" | "batch" => Some(Format::Shell),
        "md" | "dockerignore" | "py" => None,
        _ => (name.contains("dockerfile") || name.contains("containerfile")).then_some(Format::Dockerfile),
    }
}

fn format(file: &Source) -> Format {
    static DOCKERFILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?i:from)|ARG)\s"));
    static YAML: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:---|%YAML|- |\{|\[\s*(?:\{|$)|["']?[\w.-]+["']?:(?:\s|$))"#));
    let text = file.text().trim_start_matches('\u{feff}');
    let first =
        text.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('#')).unwrap_or_default();
    format_by_name(file.path()).unwrap_or_else(|| match first {
        _ if text.starts_with("#!") => Format::Shell,
        _ if DOCKERFILE.is_match(first) => Format::Dockerfile,
        _ if YAML.is_match(first) => Format::Yaml,
        _ => Format::Shell,
    })
}

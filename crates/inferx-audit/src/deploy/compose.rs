//! The services of a compose file.

use std::sync::Arc;

use inferx_config::yaml::{Node, Source};

use super::{
    command::{Entry, Environment, Variable, Word},
    compose_line::Line,
    dockerfile::Stage,
    env_file::Grammar,
    mount::{Content, Mount},
    project::Project,
    reader::{Reader, Scope, relative},
    text::Text,
    yaml::{Tag, Yaml},
};
use crate::check::{Doubt, Finding};

/// How many services may extend each other in a row.
const MAX_EXTENDS: usize = 8;
const MAX_ENV_FILES: usize = 16;

/// A service, merged with those that it extends or overrides.
#[derive(Clone, Default)]
pub(super) struct Service {
    image: Option<Word>,
    /// What its `build` makes, which is empty if that could not be read.
    built: Option<Stage>,
    entrypoint: Option<Line>,
    command: Option<Line>,
    /// They are read last, since they may refer to `environment`, which also wins over them.
    env_files: Vec<Result<EnvFile, Finding>>,
    environment: Environment,
    volumes: Vec<Mount>,
    configs: Vec<Mount>,
    working_dir: Option<Text>,
    doubts: Vec<Finding>,
}

#[derive(Clone)]
struct EnvFile {
    file: Arc<Source>,
    is_raw: bool,
}

impl Service {
    pub(super) fn has_image(&self) -> bool {
        self.image.is_some() || self.built.is_some()
    }

    /// Forgets what the lower files say under `key`.
    fn clear(&mut self, key: &str) {
        match key {
            "image" => self.image = None,
            "build" => self.built = None,
            "entrypoint" => self.entrypoint = None,
            "command" => self.command = None,
            "env_file" => self.env_files.clear(),
            "environment" => self.environment.0.clear(),
            "volumes" => self.volumes.clear(),
            "configs" => self.configs.clear(),
            "working_dir" => self.working_dir = None,
            _ => {}
        }
    }
}

impl Reader {
    /// `service` with what `node` sets. `depth` is how many services extend it.
    pub(super) fn service(
        &mut self,
        yaml: &Yaml,
        node: Node<'_>,
        project: &Project,
        mut service: Service,
        depth: usize,
    ) -> Service {
        if let Some(extends) = node.get("extends") {
            service = self.extend(yaml, extends, project, service, depth);
        }
        node.entries().filter(|it| yaml.tag(it).is_some()).for_each(|it| service.clear(it.name()));
        let get = |key| node.entry(key).filter(|it| yaml.tag(it) != Some(Tag::Reset)).map(|it| it.value);
        let text = |node: Node<'_>| project.text(yaml, node);
        if let Some(build) = get("build") {
            service.built = Some(self.build(yaml, build, project).unwrap_or_default());
        }
        service.image = get("image").and_then(text).map(Word::new).or(service.image);
        for (key, line) in [("entrypoint", &mut service.entrypoint), ("command", &mut service.command)] {
            if let Some(own) = get(key) {
                *line = (!own.is_null()).then(|| self.line(yaml, own, project));
            }
        }
        for item in get("env_file").into_iter().flat_map(|it| it.items().chain([it])) {
            let Some(path) = text(item.get("path").unwrap_or(item)) else { continue };
            if service.env_files.len() == MAX_ENV_FILES {
                self.problem(
                    Doubt::Broken,
                    &format!("it has more than {MAX_ENV_FILES} env files"),
                    &yaml.locate(item),
                );
                break;
            }
            let is_raw = item.get("format").and_then(Node::text) == Some("raw");
            match self.needed(&project.folder, &path) {
                Some(file) => service.env_files.push(Ok(EnvFile { file, is_raw })),
                None if item.get("required").and_then(Node::as_bool) == Some(false) => {}
                None => {
                    service.env_files.push(Err(Finding::unknown(Doubt::Elsewhere, &path, &yaml.locate(item))))
                }
            }
        }
        for mut variable in variables(yaml, get("environment"), project).0 {
            variable.value = variable.value.or_else(|| project.variables.get(&variable.name).map(Word::new));
            service.environment.set(variable);
        }
        for entry in get("environment").into_iter().flat_map(Node::entries) {
            if yaml.tag(&entry) == Some(Tag::Reset) {
                service.environment.0.retain(|it| it.name() != entry.name());
            }
        }
        service.working_dir = get("working_dir").and_then(text).or(service.working_dir);
        let items = |key| get(key).into_iter().flat_map(Node::items);
        service.volumes.extend(items("volumes").filter_map(|it| volume(yaml, it, project)));
        service.configs.extend(items("configs").filter_map(|it| config(yaml, it, project)));
        service
    }

    /// `service` with what the one that `extends` names sets.
    fn extend(
        &mut self,
        yaml: &Yaml,
        extends: Node<'_>,
        project: &Project,
        mut service: Service,
        depth: usize,
    ) -> Service {
        let (at, get) = (yaml.locate(extends), |key| project.text(yaml, extends.get(key)?));
        let name = project.text(yaml, extends).or_else(|| get("service")).unwrap_or_default();
        let others = get("file").map(|it| self.documents(&project.folder, &it, &at));
        let holder = others.as_ref().map_or(Some(yaml), |it| it.first()).filter(|_| depth < MAX_EXTENDS);
        let Some((holder, base)) = holder.and_then(|it| Some((it, it.root().get("services")?.get(&name)?)))
        else {
            service.doubts.push(Finding::unknown(Doubt::Elsewhere, &name, &at));
            return service;
        };
        let folder = if others.is_some() { relative(holder.file.path(), "") } else { project.folder.clone() };
        self.service(holder, base, &Project { folder, ..project.clone() }, service, depth + 1)
    }

    /// What a service starts. Its env files see the `variables` of the outermost project.
    pub(super) fn stage_of(&mut self, name: &str, service: Service, variables: &Environment) -> Stage {
        // The `image` of a service that is built only names the result.
        let mut stage = service.built.unwrap_or_else(|| Stage::of_image(service.image));
        name.clone_into(&mut stage.name);
        let lines = service.entrypoint.iter().chain(&service.command);
        stage.scope.doubts.extend(lines.filter_map(|it| it.doubt.clone()).chain(service.doubts));
        if let Some(line) = service.entrypoint {
            (stage.entrypoint, stage.arguments) = (Some(line.words), Vec::new());
        }
        stage.arguments = service.command.map_or(stage.arguments, |it| it.words);
        let mut from_files = Environment::default();
        for env_file in service.env_files {
            match env_file {
                Ok(EnvFile { file, is_raw }) => {
                    let lookup = |name: &str| variables.get(name).or_else(|| service.environment.get(name));
                    let grammar = if is_raw { Grammar::Literal } else { Grammar::Quoted(&lookup) };
                    self.env_file(&Text::whole(&file), grammar, &mut from_files);
                }
                Err(missing) => stage.scope.doubts.push(missing),
            }
        }
        stage.scope.environment.extend(from_files.0.into_iter().chain(service.environment.0));
        stage.scope.mounts.extend(service.volumes.into_iter().chain(service.configs));
        service.working_dir.iter().for_each(|it| stage.scope.go_to(it));
        stage
    }

    /// The stage that a service's `build` ends with.
    fn build(&mut self, yaml: &Yaml, build: Node<'_>, project: &Project) -> Option<Stage> {
        let get = |key: &str| project.text(yaml, build.get(key)?);
        let context = project.text(yaml, build).or_else(|| get("context")).unwrap_or_else(|| ".".into());
        let context = project.folder_at(&context);
        let (file, code) = match get("dockerfile_inline") {
            Some(code) => (Arc::clone(&yaml.file), code),
            None => {
                let file =
                    self.needed(&context, &get("dockerfile").unwrap_or_else(|| "Dockerfile".into()))?;
                (Arc::clone(&file), Text::whole(&file))
            }
        };
        let mut stages = self.stages(&file, &code, &[context], &variables(yaml, build.get("args"), project));
        let target = get("target");
        let at = stages.iter().rposition(|it| target.as_deref().is_none_or(|name| it.name == name))?;
        Some(stages.swap_remove(at))
    }
}

/// An item of a service's `volumes`.
fn volume(yaml: &Yaml, item: Node<'_>, project: &Project) -> Option<Mount> {
    let (host, get) = ((&*project.folder, &Scope::default()), |key| project.text(yaml, item.get(key)?));
    match project.text(yaml, item) {
        Some(pair) => Mount::of_pair(host, &pair),
        None => Some(Mount::of_host(host, &get("source")?, &get("target")?)),
    }
}

/// An item of a service's `configs`.
fn config(yaml: &Yaml, item: Node<'_>, project: &Project) -> Option<Mount> {
    let get = |node: Node<'_>, key: &str| project.text(yaml, node.get(key)?);
    let name = project.text(yaml, item).or_else(|| get(item, "source"))?;
    let inner = get(item, "target").map_or_else(|| format!("/{}", &*name), |it| it.to_string());
    let part = |key| get(yaml.root().get("configs")?.get(&name)?, key);
    Some(match part("file") {
        Some(path) => Mount::of_host((&project.folder, &Scope::default()), &path, &inner),
        None => Mount { content: Content::Text(part("content")), inner },
    })
}

/// A list of `NAME=value`, or a mapping.
fn variables(yaml: &Yaml, node: Option<Node<'_>>, project: &Project) -> Environment {
    let mut environment = Environment::default();
    for item in node.into_iter().flat_map(Node::items) {
        let word = project.text(yaml, item).map(Word::new);
        environment.extend(word.and_then(|it| Variable::assigned(&it, Some(Entry::Item(yaml.locate(item))))));
    }
    for entry in node.into_iter().flat_map(Node::entries) {
        let (value, place) = (project.text(yaml, entry.value), yaml.between(entry.key, entry.value));
        environment
            .extend(yaml.text(entry.key).map(|name| Variable::new(name, value, Some(Entry::Item(place)))));
    }
    for variable in environment.0.iter_mut().filter(|it| it.value.is_none()) {
        variable.entry = Some(Entry::Passed);
    }
    environment
}

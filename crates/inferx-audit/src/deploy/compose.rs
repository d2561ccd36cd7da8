//! The services of a compose file.

use std::sync::Arc;

use inferx_config::yaml::Node;

use super::{
    command::{Argument, Entry, Environment, Variable, Word},
    dockerfile::Stage,
    env_file::Grammar,
    expand::{Lookup, interpolate},
    mount::{Content, Mount},
    reader::{Reader, Scope, relative},
    text::Text,
    yaml::Yaml,
};
use crate::check::{Doubt, Finding};

/// How many services may extend each other in a row.
const MAX_EXTENDS: usize = 8;

/// A service, merged with those that it extends or overrides.
#[derive(Clone, Default)]
pub(super) struct Service {
    image: Option<Word>,
    /// What its `build` makes, which is empty if that could not be read.
    built: Option<Stage>,
    entrypoint: Option<Vec<Argument>>,
    command: Option<Vec<Argument>>,
    /// Those of `env_file`, over which every `environment` wins.
    from_files: Environment,
    environment: Environment,
    mounts: Vec<Mount>,
    working_dir: Option<Text>,
    doubts: Vec<Finding>,
}

impl Service {
    pub(super) fn has_image(&self) -> bool {
        self.image.is_some() || self.built.is_some()
    }

    pub(super) fn into_stage(self, name: &str) -> Stage {
        // The `image` of a service that is built only names the result.
        let mut stage = self.built.unwrap_or_else(|| Stage::of_image(self.image));
        name.clone_into(&mut stage.name);
        if self.entrypoint.is_some() {
            (stage.entrypoint, stage.arguments) = (self.entrypoint, Vec::new());
        }
        stage.arguments = self.command.unwrap_or(stage.arguments);
        stage.scope.environment.extend(self.from_files.0.into_iter().chain(self.environment.0));
        stage.scope.mounts.extend(self.mounts);
        self.working_dir.iter().for_each(|it| stage.scope.go_to(it));
        stage.scope.doubts.extend(self.doubts);
        stage
    }
}

impl Reader {
    /// `service` with what `node` sets. `depth` is how many services extend it.
    pub(super) fn service(
        &mut self,
        yaml: &Yaml,
        node: Node<'_>,
        lookup: Lookup<'_>,
        mut service: Service,
        depth: usize,
    ) -> Service {
        let (file, expand) = (yaml.file.path(), |text: &Text| interpolate(text, lookup));
        let text = |node: Node<'_>| yaml.text(node).map(|it| expand(&it));
        let get = |route: &[&str]| node.at(route).and_then(text);
        let missing = |name: &str, at: Node<'_>| Finding::unknown(Doubt::Elsewhere, name, &yaml.locate(at));
        if let Some(extends) = node.get("extends") {
            let name = text(extends).or_else(|| get(&["extends", "service"])).unwrap_or_default();
            let other = get(&["extends", "file"]).map(|it| Yaml::all(&self.needed(file, &it)?).pop()?.ok());
            let holder = other.as_ref().map_or(Some(yaml), Option::as_ref).filter(|_| depth < MAX_EXTENDS);
            match holder.and_then(|it| Some((it, it.root().get("services")?.get(&name)?))) {
                Some((holder, base)) => service = self.service(holder, base, lookup, service, depth + 1),
                None => service.doubts.push(missing(&name, extends)),
            }
        }
        if let Some(build) = node.get("build") {
            service.built = Some(self.build(yaml, build, &expand).unwrap_or_default());
        }
        service.image = get(&["image"]).map(Word::new).or(service.image);
        for (key, words) in [("entrypoint", &mut service.entrypoint), ("command", &mut service.command)] {
            if let Some(own) = node.get(key).filter(|it| !it.is_null()) {
                *words = Some(self.words(yaml, own, &expand));
            }
        }
        for item in node.get("env_file").into_iter().flat_map(|it| it.items().chain([it])) {
            let Some(path) = text(item.get("path").unwrap_or(item)) else { continue };
            let is_raw = item.get("format").and_then(Node::text) == Some("raw");
            let grammar = if is_raw { Grammar::Literal } else { Grammar::Quoted(lookup) };
            match self.needed(file, &path) {
                Some(it) => service.from_files.extend(self.env_file(&Text::whole(&it), grammar).0),
                None if item.get("required").and_then(Node::as_bool) == Some(false) => {}
                None => service.doubts.push(missing(&path, item)),
            }
        }
        for mut variable in variables(yaml, node.get("environment"), &expand).0 {
            variable.value = variable.value.or_else(|| lookup(&variable.name).map(Word::new));
            service.environment.set(variable);
        }
        service.working_dir = get(&["working_dir"]).or(service.working_dir);
        service.mounts.extend(mounts(yaml, node, &expand));
        service
    }

    /// The stage that a service's `build` ends with.
    fn build(&mut self, yaml: &Yaml, build: Node<'_>, expand: &dyn Fn(&Text) -> Text) -> Option<Stage> {
        let text = |node: Node<'_>| yaml.text(node).map(|it| expand(&it));
        let get = |key: &str| build.get(key).and_then(text);
        let context = text(build).or_else(|| get("context")).unwrap_or_else(|| ".".into());
        let context = relative(yaml.file.path(), &format!("{}/", context.trim_end_matches('/')));
        let (file, code) = match get("dockerfile_inline") {
            Some(code) => (Arc::clone(&yaml.file), code),
            None => {
                let file =
                    self.needed(&context, &get("dockerfile").unwrap_or_else(|| "Dockerfile".into()))?;
                (Arc::clone(&file), Text::whole(&file))
            }
        };
        let mut stages = self.stages(&file, &code, &[context], &variables(yaml, build.get("args"), expand));
        let target = get("target");
        let at = stages.iter().rposition(|it| target.as_deref().is_none_or(|name| it.name == name))?;
        Some(stages.swap_remove(at))
    }
}

/// A service's `volumes` and `configs`.
fn mounts(yaml: &Yaml, service: Node<'_>, expand: &dyn Fn(&Text) -> Text) -> Vec<Mount> {
    let (file, text) = (yaml.file.path(), |node: Node<'_>| yaml.text(node).map(|it| expand(&it)));
    let get = |node: Node<'_>, key: &str| node.get(key).and_then(text);
    let items = |key| service.get(key).into_iter().flat_map(Node::items);
    let volumes = items("volumes").filter_map(|volume| match text(volume) {
        Some(pair) => Mount::of_pair((file, &Scope::default()), &pair),
        None => {
            Some(Mount::of_host((file, &Scope::default()), &get(volume, "source")?, &get(volume, "target")?))
        }
    });
    let configs = items("configs").filter_map(|config| {
        let name = text(config).or_else(|| get(config, "source"))?;
        let inner = get(config, "target").map_or_else(|| format!("/{}", &*name), |it| it.to_string());
        let part = |key| get(yaml.root().get("configs")?.get(&name)?, key);
        Some(match part("file") {
            Some(path) => Mount::of_host((file, &Scope::default()), &path, &inner),
            None => Mount { content: Content::Text(part("content")), inner },
        })
    });
    volumes.chain(configs).collect()
}

/// A list of `NAME=value`, or a mapping.
fn variables(yaml: &Yaml, node: Option<Node<'_>>, expand: &dyn Fn(&Text) -> Text) -> Environment {
    let mut environment = Environment::default();
    for item in node.into_iter().flat_map(Node::items) {
        let word = yaml.text(item).map(|it| Word::new(expand(&it)));
        environment.extend(word.and_then(|it| Variable::assigned(&it, Some(Entry::Item(yaml.locate(item))))));
    }
    for entry in node.into_iter().flat_map(Node::entries) {
        let (value, place) =
            (yaml.text(entry.value).map(|it| expand(&it)), yaml.between(entry.key, entry.value));
        environment
            .extend(yaml.text(entry.key).map(|name| Variable::new(name, value, Some(Entry::Item(place)))));
    }
    for variable in environment.0.iter_mut().filter(|it| it.value.is_none()) {
        variable.entry = Some(Entry::Passed);
    }
    environment
}

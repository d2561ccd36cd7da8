//! The files that Compose loads together: overrides, `COMPOSE_FILE` and `include`.

use std::{rc::Rc, sync::Arc};

use indexmap::IndexMap;
use inferx_config::yaml::{Location, Node};

use super::{
    command::Environment,
    compose::Service,
    env_file::Grammar,
    expand::interpolate,
    reader::{Reader, last_name, relative},
    text::Text,
    yaml::Yaml,
};
use crate::check::Doubt;

const MAX_INCLUDES: usize = 64;
/// The names that Compose looks for by itself, and the files that it then lays over them, in its order.
const DEFAULT_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDE_FILES: [&str; 4] = [
    "compose.override.yml",
    "compose.override.yaml",
    "docker-compose.override.yml",
    "docker-compose.override.yaml",
];

/// What the files of one project share.
#[derive(Clone)]
pub(super) struct Project {
    /// Their paths are seen from here. It is empty or ends in `/`.
    pub(super) folder: String,
    /// What `${NAME}` stands for.
    pub(super) variables: Rc<Environment>,
}

/// Each service as each file leaves it, since `--file` can name the lower files alone.
#[derive(Default)]
struct Services {
    forms: IndexMap<String, Vec<(Service, Location)>>,
    includes: usize,
}

impl Project {
    /// A scalar of one of its files, with the values of its references.
    pub(super) fn text(&self, yaml: &Yaml, node: Node<'_>) -> Option<Text> {
        yaml.text(node).map(|it| self.expand(&it))
    }

    pub(super) fn expand(&self, text: &Text) -> Text {
        interpolate(text, &|name| self.variables.get(name))
    }

    /// The folder at `path` from its own. It ends in `/`.
    pub(super) fn folder_at(&self, path: &str) -> String {
        relative(&self.folder, &format!("{}/", path.trim_end_matches('/')))
    }
}

impl Reader {
    /// Starts the services of the project that has these documents of one file.
    pub(super) fn compose(&mut self, documents: Vec<Yaml>) {
        let Some(first) = documents.first() else { return };
        let (file, at) = (Arc::clone(&first.file), first.locate(first.root()));
        let (folder, name) = (relative(file.path(), ""), last_name(file.path()));
        let variables = self.variables(&folder, None, &Environment::default(), &at);
        let listed = variables.get("COMPOSE_FILE").unwrap_or_default();
        let separator = variables.get("COMPOSE_PATH_SEPARATOR").filter(|it| !it.is_empty());
        let listed = Vec::from_iter(listed.split(separator.as_deref().unwrap_or(":")));
        let mut first_of = |names: [&'static str; 4]| {
            names.into_iter().find(|it| !matches!(self.beside(&folder, it), Ok(None)))
        };
        let paths = match name {
            _ if listed.iter().any(|it| it.trim_start_matches("./") == name) => listed,
            _ if DEFAULT_FILES.contains(&name) => {
                [name].into_iter().chain(first_of(OVERRIDE_FILES)).collect()
            }
            _ if OVERRIDE_FILES.contains(&name) => {
                first_of(DEFAULT_FILES).into_iter().chain([name]).collect()
            }
            _ => vec![name],
        };
        let project = Project { folder: relative(&relative(&folder, paths[0]), ""), variables };
        let layers = match paths.len() {
            1 => documents,
            _ => paths.iter().flat_map(|it| self.documents(&folder, it, &at)).collect(),
        };
        let mut services = Services::default();
        self.load(&layers, &project, &mut services);
        for (name, forms) in services.forms {
            for (service, at) in forms {
                let stage = self.stage_of(&name, service, &project.variables);
                self.start_stage(stage, &at);
            }
        }
    }

    /// Lays each document over those before it.
    fn load(&mut self, layers: &[Yaml], project: &Project, services: &mut Services) {
        for yaml in layers {
            if let Some(key) = yaml.document.repeated_key() {
                self.problem(Doubt::Broken, "Compose refuses a key that is written twice", &yaml.locate(key));
            }
            for item in yaml.root().get("include").into_iter().flat_map(Node::items) {
                self.include(yaml, item, project, services);
            }
            for entry in yaml.root().get("services").into_iter().flat_map(Node::entries) {
                let forms = services.forms.entry(entry.name().to_owned()).or_default();
                let below = forms.last().filter(|_| yaml.tag(&entry).is_none());
                let below = below.map(|(it, _)| it.clone()).unwrap_or_default();
                forms.retain(|(it, _)| it.has_image());
                forms.push((self.service(yaml, entry.value, project, below, 0), yaml.locate(entry.key)));
            }
        }
    }

    fn include(&mut self, yaml: &Yaml, item: Node<'_>, outer: &Project, services: &mut Services) {
        let at = yaml.locate(item);
        services.includes += 1;
        if services.includes > MAX_INCLUDES {
            let why = format!("it includes more than {MAX_INCLUDES} files, or itself");
            return if services.includes == MAX_INCLUDES + 1 {
                self.problem(Doubt::Broken, &why, &at)
            };
        }
        let texts =
            |node: Node<'_>| Vec::from_iter(node.items().chain([node]).filter_map(|it| outer.text(yaml, it)));
        let paths = texts(item.get("path").unwrap_or(item));
        let layers = Vec::from_iter(paths.iter().flat_map(|it| self.documents(&outer.folder, it, &at)));
        let Some(first) = layers.first() else { return };
        let folder = match item.get("project_directory").and_then(|it| outer.text(yaml, it)) {
            Some(it) => outer.folder_at(&it),
            None => relative(first.file.path(), ""),
        };
        let env_files = item.get("env_file").map(texts);
        let from = if env_files.is_some() { &outer.folder } else { &folder };
        let variables = self.variables(from, env_files, &outer.variables, &at);
        self.load(&layers, &Project { folder, variables }, services);
    }

    /// The variables of the env files that `at` names, or else of any `.env`. Those of an `outer` project win.
    fn variables(
        &mut self,
        folder: &str,
        named: Option<Vec<Text>>,
        outer: &Environment,
        at: &Location,
    ) -> Rc<Environment> {
        let (mut all, is_named) = (Environment::default(), named.is_some());
        for path in named.unwrap_or_else(|| vec![".env".into()]) {
            match self.needed(folder, &path) {
                Some(it) => {
                    self.env_file(&Text::whole(&it), Grammar::Quoted(&|name| outer.get(name)), &mut all)
                }
                None if is_named => self.problem(Doubt::Elsewhere, &path, at),
                None => {}
            }
        }
        all.0.extend(outer.0.iter().cloned());
        Rc::new(all)
    }

    /// Those of the compose file at `path` from `folder`, which `at` asks for.
    pub(super) fn documents(&mut self, folder: &str, path: &str, at: &Location) -> Vec<Yaml> {
        match self.beside(folder, path).map(|it| it.map(|it| Yaml::all(&it).into_iter().collect())) {
            Ok(Some(Ok(all))) => return all,
            Ok(Some(Err((at, why)))) => self.problem(Doubt::Broken, &why, &at),
            Ok(None) => self.problem(Doubt::Elsewhere, path, at),
            Err(problem) => return self.unopened(&problem).unwrap_or_default(),
        }
        Vec::new()
    }
}

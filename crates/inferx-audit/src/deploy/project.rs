//! The files that Compose loads together: overrides, `COMPOSE_FILE` and `include`.

use indexmap::IndexMap;
use inferx_config::yaml::{Location, Node};

use super::{
    command::Environment,
    compose::Service,
    env_file::Grammar,
    expand::interpolate,
    reader::{Reader, last_name},
    text::Text,
    yaml::Yaml,
};
use crate::check::Doubt;

const MAX_INCLUDES: usize = 64;
/// The names that Compose looks for by itself, and the files that it then lays over them.
const DEFAULT_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
const OVERRIDE_FILES: [&str; 4] = [
    "compose.override.yaml",
    "compose.override.yml",
    "docker-compose.override.yaml",
    "docker-compose.override.yml",
];

impl Reader {
    pub(super) fn compose(&mut self, yaml: &Yaml) {
        let (file, at) = (yaml.file.path(), yaml.locate(yaml.root()));
        let variables = self.variables(file, &[".env".into()], &Environment::default());
        let (name, listed) = (last_name(file), variables.get("COMPOSE_FILE").unwrap_or_default());
        let mut first_of = |names: [&'static str; 4]| {
            names.into_iter().find(|it| !matches!(self.beside(file, it), Ok(None)))
        };
        let paths = match name {
            _ if listed.split(':').any(|it| it.trim_start_matches("./") == name) => {
                Vec::from_iter(listed.split(':'))
            }
            _ if DEFAULT_FILES.contains(&name) => {
                [name].into_iter().chain(first_of(OVERRIDE_FILES)).collect()
            }
            _ if OVERRIDE_FILES.contains(&name) => {
                first_of(DEFAULT_FILES).into_iter().chain([name]).collect()
            }
            _ => vec![name],
        };
        let layers = Vec::from_iter(
            paths.iter().filter(|_| paths.len() > 1).filter_map(|it| self.layer(file, it, &at)),
        );
        let layers = if layers.is_empty() { vec![yaml] } else { layers.iter().collect() };
        self.project(&layers, &variables, &mut 0);
    }

    /// Starts the services of files that lie over each other. Each is also started as the files below leave it, since
    /// `--file` can name those alone.
    fn project(&mut self, layers: &[&Yaml], variables: &Environment, includes: &mut usize) {
        let mut services = IndexMap::<_, Vec<(Service, Location)>>::new();
        for yaml in layers {
            for item in yaml.root().get("include").into_iter().flat_map(Node::items) {
                self.include(yaml, item, variables, includes);
            }
            for entry in yaml.root().get("services").into_iter().flat_map(Node::entries) {
                let forms = services.entry(entry.name().to_owned()).or_default();
                let below = forms.last().map(|(it, _)| it.clone()).unwrap_or_default();
                forms.retain(|(it, _)| it.has_image());
                let service = self.service(yaml, entry.value, &|name| variables.get(name), below, 0);
                forms.push((service, yaml.locate(entry.key)));
            }
        }
        for (name, forms) in services {
            forms.into_iter().for_each(|(service, at)| self.start_stage(service.into_stage(&name), &at));
        }
    }

    fn include(&mut self, yaml: &Yaml, item: Node<'_>, outer: &Environment, includes: &mut usize) {
        let (file, at) = (yaml.file.path(), yaml.locate(item));
        *includes += 1;
        if *includes > MAX_INCLUDES {
            let why = format!("it includes more than {MAX_INCLUDES} files, or itself");
            return if *includes == MAX_INCLUDES + 1 {
                self.problem(Doubt::Broken, &why, &at)
            };
        }
        let paths = |node: Node<'_>| {
            let texts = node.items().chain([node]).filter_map(|it| yaml.text(it));
            Vec::from_iter(texts.map(|it| interpolate(&it, &|name| outer.get(name))))
        };
        let layers = Vec::from_iter(
            paths(item.get("path").unwrap_or(item)).iter().filter_map(|it| self.layer(file, it, &at)),
        );
        let Some(first) = layers.first() else { return };
        let variables = match item.get("env_file") {
            Some(files) => self.variables(file, &paths(files), outer),
            None => self.variables(first.file.path(), &[".env".into()], outer),
        };
        self.project(&Vec::from_iter(&layers), &variables, includes);
    }

    /// What `${NAME}` stands for in a project with these env files. Those of an `outer` project win.
    fn variables(&mut self, file: &str, paths: &[Text], outer: &Environment) -> Environment {
        let mut all = Environment::default();
        for path in paths {
            let text = self.needed(file, path).map(|it| Text::whole(&it)).unwrap_or_default();
            let own = self.env_file(&text, Grammar::Quoted(&|name| outer.get(name)));
            all.extend(own.0);
        }
        all.extend(outer.0.iter().cloned());
        all
    }

    /// The compose file at `path` from `file`, which `at` asks for.
    fn layer(&mut self, file: &str, path: &str, at: &Location) -> Option<Yaml> {
        match self.beside(file, path).map(|it| it.map(|it| Yaml::all(&it).pop())) {
            Ok(Some(Some(Ok(yaml)))) => return Some(yaml),
            Ok(Some(Some(Err((at, why))))) => self.problem(Doubt::Broken, &why, &at),
            Ok(Some(None)) => {}
            Ok(None) => self.problem(Doubt::Elsewhere, path, at),
            Err(problem) => return self.unopened(&problem),
        }
        None
    }
}

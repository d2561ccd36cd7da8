//! The containers of Kubernetes manifests, in whatever workload holds them.

use std::sync::LazyLock;

use inferx_config::yaml::Node;
use regex::Regex;

use super::{
    command::{Argument, Entry, Environment, Variable, Word},
    expand::references,
    mount::{Content, Mount, rest_of},
    reader::{Reader, Scope},
    text::Text,
    yaml::Yaml,
};
use crate::{
    check::{Doubt, Finding},
    engine::Engine,
    pattern,
};

/// The keys under which a container may leave its image to an operator or to the base of a patch.
const CONTAINER_KEYS: [&str; 4] = ["containers", "initContainers", "mainContainer", "container"];

/// A ConfigMap or a Secret.
pub(super) struct Map {
    file: String,
    namespace: Option<String>,
    data: Environment,
}

impl Reader {
    /// Notes the data of the ConfigMaps and the Secrets. Of a Secret, only the names are kept.
    pub(super) fn note_maps(&mut self, yaml: &Yaml, node: Node<'_>) {
        let items = node.get("items").unwrap_or(node).items();
        items.for_each(|it| self.note_maps(yaml, it));
        let (kind, name) =
            (node.get("kind").and_then(Node::text), node.at(&["metadata", "name"]).and_then(Node::text));
        let (Some(kind @ ("ConfigMap" | "Secret")), Some(name)) = (kind, name) else { return };
        let entries =
            ["data", "stringData"].into_iter().filter_map(|it| node.get(it)).flat_map(Node::entries);
        let variables = entries.filter_map(|it| {
            let value = yaml.text(it.value).filter(|_| kind == "ConfigMap");
            Some(Variable::new(yaml.text(it.key)?, value, Some(Entry::Item(yaml.between(it.key, it.value)))))
        });
        let (file, data) = (yaml.file.path().to_owned(), Environment(variables.collect()));
        let map = Map { file, namespace: namespace(node), data };
        self.maps.entry((kind.to_owned(), name.to_owned())).or_default().push(map);
    }

    /// `key` is the one under which the node lies.
    pub(super) fn kubernetes(&mut self, yaml: &Yaml, node: Node<'_>, key: &str, outer: &Scope) {
        node.items().for_each(|it| self.kubernetes(yaml, it, key, outer));
        if !node.is_mapping() {
            return;
        }
        if CONTAINER_KEYS.contains(&key)
            || node.get("image").is_some_and(|it| it.as_str().is_some()) && key != "status"
        {
            self.container(yaml, node, key, outer.clone());
        }
        if key.is_empty() && node.get("resources").is_some_and(Node::is_sequence) {
            self.kustomization(yaml, node);
        }
        // Dynamo gives variables to a whole graph and to a service.
        let mut scope = outer.clone();
        scope.namespace = namespace(node).or(scope.namespace);
        self.add_variables(
            yaml,
            node.get("envs").or_else(|| node.get("components").and(node.get("env"))),
            &mut scope,
        );
        self.add_map(yaml, "Secret", node.get("envFromSecret"), &mut scope);
        for volume in node.get("volumes").into_iter().flat_map(Node::items) {
            let name = volume.get("name").and_then(Node::text).unwrap_or_default();
            let projected = volume.at(&["projected", "sources"]).into_iter().flat_map(Node::items);
            for map in projected.chain([volume]).filter_map(|it| it.get("configMap")) {
                let files = self.files_of(map, &scope);
                scope.volumes.extend(files.into_iter().map(|it| (name.to_owned(), it)));
            }
        }
        for entry in
            node.entries().filter(|it| !matches!(it.name(), "status" | "metadata" | "openAPIV3Schema"))
        {
            self.kubernetes(yaml, entry.value, entry.name(), &scope);
        }
    }

    /// The files that a volume has of a ConfigMap.
    fn files_of(&self, source: Node<'_>, scope: &Scope) -> Vec<Mount> {
        let data = source.get("name").and_then(Node::text).and_then(|it| self.map("ConfigMap", it, scope));
        let file = |key: &str, inner: &str| Mount {
            content: Content::Text(data.and_then(|it| it.get(key))),
            inner: inner.to_owned(),
        };
        match source.get("items") {
            Some(items) => items
                .items()
                .filter_map(|it| Some(file(it.get("key")?.text()?, it.get("path")?.text()?)))
                .collect(),
            None => data.iter().flat_map(|it| &it.0).map(|it| file(it.name(), it.name())).collect(),
        }
    }

    /// One that sets an engine's tag, or patches the command of any container, is a patch without a name.
    fn kustomization(&mut self, yaml: &Yaml, node: Node<'_>) {
        static PATCH: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"/containers/\d+/(?:args|command|env)\b|\b(?:args|command):"));
        let mut images = node.get("images").into_iter().flat_map(Node::items);
        let image = images.find(|it| it.get("name").and_then(Node::text).and_then(Engine::named).is_some());
        if image.is_some() || PATCH.is_match(yaml.file.text()) {
            let scope = self.enter(None, &yaml.locate(image.unwrap_or(node)), Scope::default());
            self.name(None, true, &scope);
        }
    }

    fn container(&mut self, yaml: &Yaml, node: Node<'_>, key: &str, outer: Scope) {
        let image = node.get("image").and_then(|it| yaml.text(it)).map(Word::new);
        // A patch of a template in the same file has that template's image.
        let name = node.get("name").and_then(Node::text);
        let earlier = self.found.containers.iter().rev().take_while(|it| it.file == self.file);
        let mut bases = earlier.filter(|it| image.is_none() && name.is_some() && it.name.as_deref() == name);
        let inherited = bases.find_map(|it| Some(Word::new(it.image.as_ref()?.text.clone())));
        let mut scope = self.enter(image.as_ref().or(inherited.as_ref()), &yaml.locate(node), outer);
        scope.mounts.extend(mounts(node, &scope.volumes));
        node.get("workingDir").and_then(Node::text).into_iter().for_each(|it| scope.go_to(it));
        for source in node.get("envFrom").into_iter().flat_map(Node::items) {
            match source.get("prefix") {
                Some(_) => {
                    scope.doubts.push(Finding::unknown(Doubt::Unreadable, "envFrom", &yaml.locate(source)))
                }
                None => {
                    self.add_map(yaml, "ConfigMap", source.at(&["configMapRef", "name"]), &mut scope);
                    self.add_map(yaml, "Secret", source.at(&["secretRef", "name"]), &mut scope);
                }
            }
        }
        self.add_variables(yaml, node.get("env"), &mut scope);
        let expand = |text: &Text| references(text, &|name| scope.environment.get(name));
        let mut list = |key| node.get(key).map(|it| self.words(yaml, it, &expand)).unwrap_or_default();
        let (command, mut arguments) = (list("command"), list("args"));
        // Dynamo's operator joins the arguments of a shell.
        if key == "mainContainer" && command.last().is_some_and(|it| it.text() == "-c") {
            let mut code = Text::default();
            for argument in &arguments {
                code.push(&argument.usual().text);
                code.push_str(" ");
            }
            arguments = vec![Argument::new(code)];
        }
        self.name(name, !command.is_empty() || !arguments.is_empty(), &scope);
        if inherited.is_some() && command.is_empty() && (!arguments.is_empty() || scope.sets_an_engine()) {
            let doubt = Finding::unknown(Doubt::Template, name.unwrap_or_default(), &yaml.locate(node));
            self.found.containers[scope.container].unread.push(doubt);
        }
        // Dynamo's operator may put a shell before them.
        let [command, arguments] = [command, arguments].map(|all| {
            Vec::from_iter(all.into_iter().map(|it| it.without_shell(|_| key != "mainContainer")))
        });
        self.start((!command.is_empty()).then_some(command), &arguments, scope);
    }

    fn add_variables(&self, yaml: &Yaml, list: Option<Node<'_>>, scope: &mut Scope) {
        for item in list.into_iter().flat_map(Node::items) {
            let Some(name) = item.get("name").and_then(|it| yaml.text(it)) else { continue };
            let from = |key| item.at(&["valueFrom", "configMapKeyRef", key]).and_then(Node::text);
            let mapped = || self.map("ConfigMap", from("name")?, scope)?.get(from("key")?);
            let own = item.get("value").and_then(|it| yaml.text(it));
            let value = own.map(|it| references(&it, &|name| scope.environment.get(name))).or_else(mapped);
            scope.environment.set(Variable::new(name, value, Some(Entry::Item(yaml.locate(item)))));
        }
    }

    /// Of several with one name that may be in the namespace, the one whose file is nearest.
    fn map(&self, kind: &str, name: &str, scope: &Scope) -> Option<&Environment> {
        let nearness = |file: &str| file.bytes().zip(self.file.bytes()).take_while(|(a, b)| a == b).count();
        let is_alike = |it: &Map| it.namespace == scope.namespace;
        let all = self.maps.get(&(kind.to_owned(), name.to_owned()))?.iter();
        let possible = all.filter(|it| is_alike(it) || it.namespace.is_none() || scope.namespace.is_none());
        possible.max_by_key(|it| (nearness(&it.file), is_alike(it))).map(|it| &it.data)
    }

    fn add_map(&self, yaml: &Yaml, kind: &str, name: Option<Node<'_>>, scope: &mut Scope) {
        let Some((node, name)) = name.and_then(|it| Some((it, it.text()?))) else { return };
        match self.map(kind, name, scope) {
            Some(data) => scope.environment.extend(data.0.iter().cloned()),
            None => scope.doubts.push(Finding::unknown(
                Doubt::Elsewhere,
                &format!("{kind}/{name}"),
                &yaml.locate(node),
            )),
        }
    }
}

fn namespace(node: Node<'_>) -> Option<String> {
    node.at(&["metadata", "namespace"]).and_then(Node::text).map(str::to_owned)
}

/// Where a container has the files of `volumes`. A patch may leave its `volumeMounts` to the base.
fn mounts(container: Node<'_>, volumes: &[(String, Mount)]) -> Vec<Mount> {
    let Some(places) = container.get("volumeMounts") else {
        return volumes.iter().map(|(_, it)| it.clone()).collect();
    };
    let mounted = |place: Node<'_>, (volume, file): &(String, Mount)| {
        let get = |key| place.get(key).and_then(Node::text);
        let at = get("mountPath").filter(|_| get("name") == Some(volume))?.trim_end_matches('/');
        let inner = match get("subPath").filter(|it| !it.is_empty()) {
            Some(part) => format!("{at}{}", rest_of(&file.inner, part)?),
            None => format!("{at}/{}", file.inner),
        };
        Some(Mount { inner, ..file.clone() })
    };
    // What else a volume holds is not known, whatever lies beside the manifest.
    let folders = places.items().filter_map(|it| it.get("mountPath")?.text());
    let folders = folders.map(|it| Mount { content: Content::Text(None), inner: it.to_owned() });
    folders
        .chain(places.items().flat_map(|place| volumes.iter().filter_map(move |it| mounted(place, it))))
        .collect()
}

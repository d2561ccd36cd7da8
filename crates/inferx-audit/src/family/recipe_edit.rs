//! Makes edits in recipes, and in the master entries that record their Dynamo.

use std::collections::HashSet;

use indexmap::IndexMap;
use inferx_config::{
    edit::YamlEditor,
    files::Changes,
    launch::{self, DynamoPin, PinKind, Role, Variant},
    yaml::{Document, Node, Route, Scalar},
};

use crate::{
    check::{Item, Setting, Step},
    engine::Revision,
};

const UPSTREAM: &str = "github.com/ai-dynamo/dynamo";

#[derive(Debug)]
enum Operation<'a> {
    Set(Scalar<'a>),
    Rename(&'a str),
    Delete,
    Append(&'a str, Scalar<'a>),
    InsertAfter(&'a str, Scalar<'a>),
}

/// Edits of YAML files. Variants that share a key ask for the same edit, which is made once.
#[derive(Default)]
pub(super) struct Editors<'a> {
    files: IndexMap<&'a str, YamlEditor<'a>>,
    asked: HashSet<String>,
}

impl<'a> Editors<'a> {
    /// Makes a step in the role of a variant or, with no role, in its frontend.
    pub(super) fn step(
        &mut self,
        variant: &Variant<'a>,
        role: Option<&Role<'a>>,
        step: &Step,
    ) -> Result<(), String> {
        let old = match step {
            Step::MoveDynamo(_, _, new) => return self.move_dynamo(variant, new),
            Step::Change(old, _) | Step::Delete(old) | Step::Add(old, _) => old,
        };
        let (key, within) = find(variant, role, old).ok_or("the setting is not in the recipe")?;
        let (document, route) = (key.value().document(), key.route());
        match step {
            Step::Change(_, new) => {
                if old.item.values != new.values {
                    self.ask(document, &key.value_route(), Operation::Set(scalar(new)?))?;
                }
                if old.item.name != new.name {
                    let is_first =
                        self.asked.insert(format!("{} {within:?} {}", document.path(), key.name()));
                    let others =
                        is_first.then(|| switched_off(document, within, key.name())).into_iter().flatten();
                    for route in others.chain([route.clone()]) {
                        self.ask(document, &route, Operation::Rename(name(new)))?;
                    }
                }
                Ok(())
            }
            Step::Add(_, new) if old.item.is_flag() && new.is_flag() => {
                self.ask(document, route, Operation::InsertAfter(name(new), scalar(new)?))
            }
            Step::Add(_, new) => {
                let block = within.iter().fold(route.parent(), |route, _| route.parent());
                let role = role.ok_or("the frontend takes no flags of the engine")?;
                let keys = if new.is_flag() { &role.flags_at[..] } else { role.env_at };
                let table = keys.iter().fold(block, |route, key| route.key(key));
                self.ask(document, &table, Operation::Append(name(new), scalar(new)?))
            }
            _ => self.ask(document, route, Operation::Delete),
        }
    }

    fn move_dynamo(&mut self, variant: &Variant<'a>, new: &Revision) -> Result<(), String> {
        let DynamoPin { kind, setting: pin, .. } = variant.dynamo().ok_or("the recipe pins no Dynamo")?;
        let source = |key| variant.get(&["dynamo", "source", key]);
        let is_fork = source("git").and_then(|it| it.text()).is_some_and(|url| !url.contains(UPSTREAM));
        if is_fork || source("patches").or_else(|| variant.get(&["dynamo", "cargo_patches"])).is_some() {
            return Err("the recipe builds a fork or a patched Dynamo".to_owned());
        }
        let other = |key| source(key).filter(|_| key != pin.name());
        let mut copies = variant.recorded_versions();
        copies.retain(|it| it.name() == "dynamo");
        if let (PinKind::Commit, Revision::Release(_)) = (kind, new) {
            let name = if pin.name() == "hash" { "version" } else { "pypi" };
            self.ask(pin.value().document(), pin.route(), Operation::Rename(name))?;
            for key in ["git", "rev"].into_iter().filter_map(other) {
                self.ask(key.value().document(), key.route(), Operation::Delete)?;
            }
        } else {
            copies.extend(other("rev"));
        }
        let mut keys = copies.iter().chain([&pin]);
        keys.try_for_each(|it| self.set(it.value().document(), &it.value_route(), &new.to_string()))
    }

    pub(super) fn set(&mut self, document: &'a Document, route: &Route, text: &str) -> Result<(), String> {
        self.ask(document, route, Operation::Set(Scalar::Str(text)))
    }

    fn ask(&mut self, document: &'a Document, route: &Route, operation: Operation<'_>) -> Result<(), String> {
        if !self.asked.insert(format!("{} {route:?} {operation:?}", document.path())) {
            return Ok(());
        }
        let editor = self.files.entry(document.path()).or_insert_with(|| YamlEditor::new(document));
        let asked = match operation {
            Operation::Set(value) => editor.set(route, value),
            Operation::Rename(name) => editor.rename(route, name),
            Operation::Delete => editor.delete(route),
            Operation::Append(name, value) => editor.insert(route, name, value),
            Operation::InsertAfter(name, value) => editor.insert_after(route, name, value),
        };
        asked.map_err(|problem| problem.message().to_owned())
    }

    pub(super) fn finish(self) -> Result<Changes, String> {
        let changes =
            self.files.values().try_fold(Changes::new(), |all, it| it.finish().map(|it| all.then(it)));
        changes.map_err(|problem| problem.message().to_owned())
    }
}

/// The recipe's key for a setting, and the keys that lead from the top of its block to its mapping.
fn find<'a, 'r>(
    variant: &Variant<'a>,
    role: Option<&'r Role<'a>>,
    setting: &Setting,
) -> Option<(launch::Setting<'a>, &'r [&'static str])> {
    let tables = match role {
        Some(role) => vec![&role.flags_at[..], role.env_at, &["environment"]],
        None => vec![&["frontend", "env"][..]],
    };
    let key =
        |within| variant.get(within)?.entries().into_iter().find(|it| it.location() == setting.location);
    tables.into_iter().find_map(|within| Some((key(within)?, within)))
}

/// Where other blocks turn the key off. Unless they get its new name too, `base` would show through.
fn switched_off(document: &Document, within: &[&str], key: &str) -> Vec<Route> {
    let is_off = |node: Node<'_>| node.is_null() || node.as_bool() == Some(false);
    let blocks = document.root().entries().map(|block| block.name()).filter(|name| *name != "base");
    let routes = blocks.map(|block| Route::of(&[&[block], within, &[key]].concat()));
    routes
        .filter(|route| route.find(document.root()).is_some_and(|it| is_off(it) || it.items().any(is_off)))
        .collect()
}

fn name(item: &Item) -> &str {
    item.name.trim_start_matches('-')
}

fn scalar(item: &Item) -> Result<Scalar<'_>, String> {
    match item.value() {
        Some(text) if item.is_flag() => {
            let fraction = || {
                text.parse()
                    .ok()
                    .filter(|it: &f64| it.is_finite() && it.to_string() == text)
                    .map(Scalar::Float)
            };
            Ok(text.parse().ok().map(Scalar::Int).or_else(fraction).unwrap_or(Scalar::Str(text)))
        }
        Some(text) => Ok(Scalar::Str(text)),
        None if item.values.is_empty() => Ok(Scalar::Bool(true)),
        None => Err(format!("the value of {} cannot be moved", item.name)),
    }
}

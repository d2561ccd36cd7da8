//! The YAML file of further settings that a command names, and the edits of its keys.

use std::{ops::Range, sync::LazyLock};

use inferx_config::yaml::{Document, Entry, Node, Problem, Source};
use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::{
    Advice, Finding, Invocation, Item, Key, Kind, Remedy, Setting, Step, Value, comparison::Comparison,
    invocation::Form, is_plain, json_value::EXPANSION,
};
use crate::engine::{Engine, spelled};

impl Invocation {
    /// The paths that it gives to `--config` and its like, as they are written.
    pub fn config_files(&self, engine: Engine) -> Vec<String> {
        let is_config = |name: &str| engine.profile().config_flags.contains(&name);
        let parts = Vec::from_iter(self.command.iter().flat_map(|word| word.text.splitn(2, '=')));
        // With this, Dynamo takes one section of the file.
        if parts.contains(&"--config-key") {
            return Vec::new();
        }
        let in_words = parts.windows(2).filter(|pair| is_config(pair[0])).map(|pair| pair[1]);
        let settings = self.settings.iter().filter(|it| is_config(&it.item.name));
        in_words.chain(settings.filter_map(|it| it.item.value())).map(str::to_owned).collect()
    }

    /// Adds the settings of its config file, whose text is `range` of `source`: a whole file, a here-document
    /// or a block of a manifest. A value with `$NAME` in it is unknown.
    pub fn add_config(
        &mut self,
        engine: Engine,
        source: &Source,
        range: Range<usize>,
    ) -> Result<(), Problem> {
        self.add_config_without(engine, source, range, &[])
    }

    /// As [`Self::add_config`], without the `variables` whose keys are read from where they are set.
    pub(crate) fn add_config_without(
        &mut self,
        engine: Engine,
        source: &Source,
        range: Range<usize>,
        variables: &[&str],
    ) -> Result<(), Problem> {
        let refuse = |message: &str| source.problem(range.start..range.start, message);
        let text =
            source.text().get(range.clone()).ok_or_else(|| refuse("the config is not in this file"))?;
        // As many bytes as before, so that each node has its place in `text`.
        let masked = EXPANSION.replace_all(text, |found: &Captures<'_>| {
            let is_left_out = variables.contains(&found[0].trim_matches(['$', '{', '}', ':', '-']));
            (if is_left_out { " " } else { "x" }).repeat(found[0].len())
        });
        let document =
            Document::parse(source.path(), masked.as_bytes()).map_err(|it| refuse(it.message()))?;
        let (root, config) = (document.root(), Config { source, text, start: range.start });
        if !root.is_mapping() && !root.is_null() || root.entries().any(|it| config.computed(it.key).is_some())
        {
            return Err(refuse("the config is not a mapping with keys that are written out"));
        }
        match engine.profile().options_are_keys {
            true => config.leaves(root, &[], &mut self.keys),
            false => self.settings.extend(root.entries().filter_map(|entry| config.flag(entry))),
        }
        self.has_config = true;
        Ok(())
    }
}

struct Config<'a> {
    source: &'a Source,
    text: &'a str,
    start: usize,
}

impl Config<'_> {
    /// The node as it is written, if a script computes some of it.
    fn computed(&self, node: Node<'_>) -> Option<&str> {
        self.text.get(node.target().span()).filter(|text| EXPANSION.is_match(text))
    }

    fn locate(&self, entry: Entry<'_>) -> inferx_config::yaml::Location {
        let Range { start, end } = entry.key.span();
        self.source.locate(self.start + start..self.start + end)
    }

    /// The flag that the engine makes of a key. It makes none of an empty value.
    fn flag(&self, entry: Entry<'_>) -> Option<Setting> {
        let (node, mut form) = (entry.value, Form::Key);
        let value = |node| Value { text: spelled(&self.json(node)), is_known: self.computed(node).is_none() };
        let values = match node.as_bool() {
            Some(true) => Vec::new(),
            Some(false) => {
                form = Form::SwitchedOff;
                vec![Value::known("false")]
            }
            None if node.is_null() || node.is_sequence() && node.items().len() == 0 => return None,
            None if node.is_sequence() => node.items().map(value).collect(),
            None => vec![value(node)],
        };
        let item = Item { name: format!("--{}", entry.name()), values };
        Some(Setting { form, ..Setting::new(item, self.locate(entry)) })
    }

    fn json(&self, node: Node<'_>) -> Json {
        match self.computed(node) {
            None => serde_json::to_value(node).unwrap_or_default(),
            Some(_) if node.is_mapping() => {
                node.entries().map(|it| (it.name(), self.json(it.value))).collect()
            }
            Some(_) if node.is_sequence() => node.items().map(|item| self.json(item)).collect(),
            Some(text) if text.starts_with('"') => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            Some(text) => text.trim_matches('\'').into(),
        }
    }

    fn leaves(&self, node: Node<'_>, above: &[String], keys: &mut Vec<Key>) {
        for entry in node.entries() {
            let path = [above, &[entry.name().to_owned()]].concat();
            if entry.value.entries().len() > 0 {
                self.leaves(entry.value, &path, keys);
            } else {
                let value = self.computed(entry.value).is_none().then(|| self.json(entry.value));
                keys.push(Key { value, ..Key::new(path, self.locate(entry)) });
            }
        }
    }
}

impl Comparison<'_> {
    /// The error for `item`, if it stands in a config file as `setting` does and the target refuses it there.
    pub(super) fn refused_in_file(&self, setting: &Setting, item: &Item) -> Option<Finding> {
        let key = setting.is_key().then(|| item.name.trim_start_matches('-').replace('-', "_"))?;
        let cited = self.new.cite(self.new.surface.refused_keys.get(&key)?);
        let finding = Finding::new(Kind::Rejected("a config file may not set it".to_owned()), &item.name);
        Some(finding.citing(Some(cited)).with_remedy(Some(Remedy::Advised(Advice::CommandLine))))
    }
}

impl Step {
    /// For a step on a key of a config file that has `text`: the range to replace, and what comes there. Only
    /// a key whose value is on its own line gets another value.
    pub(crate) fn in_config(&self, text: &str) -> Option<(Range<usize>, String)> {
        static REST: LazyLock<Regex> = LazyLock::new(|| {
            crate::pattern(r"^[ \t]*:[ \t]*([^\r\n]*?)(?:[ \t]+#[^\r\n]*|[ \t]*)(?:[\r\n]|$)")
        });
        let key = self.location().span();
        let value = REST.captures(text.get(key.end..)?)?.get(1)?;
        let (written, end) = (value.as_str(), key.end + value.end());
        let name = |item: &Item| item.name.trim_start_matches('-').to_owned();
        let entry = |item: &Item| match item.value() {
            Some(value) if is_plain(value) => Some(format!("{}: {value}", name(item))),
            Some(json) => (!json.contains('\'')).then(|| format!("{}: '{json}'", name(item))),
            None => item.values.is_empty().then(|| format!("{}: true", name(item))),
        };
        match self {
            Self::Change(old, new) if old.item.values == new.values => Some((key, name(new))),
            _ if written.is_empty() => None,
            Self::Change(_, new) => Some((key.start..end, entry(new)?)),
            Self::Delete(_) => Some((key.start..end, String::new())),
            Self::Add(_, new) => {
                let line = text[..key.start].rfind('\n').map_or(0, |at| at + 1);
                let ending = if text[..line].ends_with("\r\n") { "\r\n" } else { "\n" };
                let indent = Some(&text[line..key.start]).filter(|it| it.trim().is_empty())?;
                Some((line..line, format!("{indent}{}{ending}", entry(new)?)))
            }
            Self::MoveDynamo(..) => None,
        }
    }
}

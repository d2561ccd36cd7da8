//! Finds the keys in a flag's JSON value, parts of which a script may compute.

use std::{borrow::Cow, slice, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::{Doubt, Key, Setting, Value};
use crate::engine::size;

/// Adds the keys in `--flag.a.b` or `--flag '{"a": {"b": 1}}'`, and says if a value hides its keys.
pub(super) fn json_keys(flag: &Setting, takes_sizes: bool, keys: &mut Vec<Key>) -> Option<Doubt> {
    let mut names = flag.item.name.trim_end_matches('+').split('.').map(str::to_owned);
    let (name, dotted): (_, Vec<_>) = (names.next(), names.collect());
    let (mut found, mut doubt) = (Vec::new(), None);
    // A template starts with a brace too.
    let is_object = |it: &&Value| it.text.starts_with('{') && !it.text[1..].starts_with(['{', '%', '#']);
    for value in flag.item.values.iter().filter(is_object) {
        let text =
            if takes_sizes && dotted.is_empty() { with_sizes(&value.text) } else { Cow::from(&value.text) };
        // What differs with the number that stands for each expansion is computed.
        let [one, other] = ["0", "1"].map(|it| serde_json::from_str(&EXPANSION.replace_all(&text, it)));
        match (one, other) {
            (Ok(one), Ok(other)) => leaves(&one, Some(&other), &dotted, &mut found),
            _ if flag.item.value().is_some() => doubt = Some(Doubt::NotJson),
            // A loop that builds the value gives forms that it never has when it runs.
            _ => doubt = Some(Doubt::Computed),
        }
    }
    if !dotted.is_empty() {
        let words = flag.item.values.iter().filter(|it| it.is_known && !flag.item.name.ends_with('+'));
        let plain =
            |text: &str| size(text).filter(|_| takes_sizes).map_or_else(|| Json::from(text), Json::from);
        let parsed = |it: &Value| serde_json::from_str(&it.text).unwrap_or_else(|_| plain(&it.text));
        let values = Vec::from_iter(words.map(|it| Some(parsed(it))));
        let values = if values.is_empty() { vec![None] } else { values };
        found.extend(values.into_iter().map(|value| (dotted.clone(), value)));
    }
    let key = |(path, value)| Key { flag: name.clone(), path, value, location: flag.location.clone() };
    keys.extend(found.into_iter().map(key));
    doubt
}

/// JSON with each size outside its strings, such as `80m`, written as a number.
fn with_sizes(json: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r#""(?:[^"\\]|\\.)*"|[$\w.]+"#));
    TOKEN.replace_all(json, |it: &Captures<'_>| {
        size(&it[0]).map_or_else(|| it[0].to_owned(), |it| it.to_string())
    })
}

/// Each key that holds no further keys, with its value if `twin` has the same. The objects in a list count too.
fn leaves(value: &Json, twin: Option<&Json>, path: &[String], out: &mut Vec<(Vec<String>, Option<Json>)>) {
    let members = value.as_object().into_iter().flatten();
    for (key, member) in members.clone() {
        leaves(member, twin.and_then(|it| it.get(key)), &[path, slice::from_ref(key)].concat(), out);
    }
    for (at, item) in value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .filter(|(_, it)| it.as_object().is_some_and(|it| !it.is_empty()))
    {
        leaves(item, twin.and_then(|it| it.get(at)), path, out);
    }
    if members.count() == 0 && !path.is_empty() {
        out.push((path.to_vec(), twin.filter(|it| *it == value).cloned()));
    }
}

/// `$NAME`, `${…}` or `$(…)`.
pub(crate) static EXPANSION: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"\$(?:[A-Za-z0-9_]+|\{[^}\n]*\}|\(\([^\n]*?\)\)|\([^)\n]*\))"));

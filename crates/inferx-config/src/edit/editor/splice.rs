//! Replacements of bytes, and the helpers that all kinds of edit use.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::yaml::{Entry, Node};

/// Text that takes the place of a range of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Splice {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

/// The mapping in which an entry is written.
pub(super) fn holder(entry: Entry<'_>) -> Node<'_> {
    entry.key.parent().unwrap_or(entry.key)
}

/// Sets the value at the end of `keys`, making mappings on the way, and gives what was there.
pub(super) fn put(map: &mut Map<String, Value>, keys: &[String], value: &Value) -> Option<Value> {
    match keys {
        [] => None,
        [last] => map.insert(last.clone(), value.clone()),
        [first, rest @ ..] => match map.entry(first).or_insert_with(|| Map::new().into()) {
            Value::Object(inner) => put(inner, rest, value),
            other => Some(other.clone()),
        },
    }
}

/// Ranges that overlap are joined. Whether that made sense shows when the text is read back.
pub(super) fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    splices.dedup();
    let (mut result, mut done) = (String::with_capacity(text.len() + 256), 0);
    for Splice { range, text: new } in splices {
        result += &text[done..range.start.max(done)];
        result += &new;
        done = done.max(range.end);
    }
    result + &text[done..]
}

//! What Docker, compose and Kubernetes do to a string before a program gets it. A reference that has no value
//! stays as it is written.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::text::Text;
use crate::pattern;

/// Once a string is this long, no further value is put into it.
const MAX_BYTES: usize = 1 << 18;
const MAX_DEPTH: usize = 16;

pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<Text>;

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

fn name_length(text: &str) -> usize {
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_ascii_digit()) { 0 } else { length }
}

/// `$NAME`, `${NAME}`, `${NAME:-default}` and their like, and `$$`.
pub(super) fn interpolate(text: &Text, lookup: Lookup<'_>) -> Text {
    nested(text, lookup, 0)
}

fn nested(text: &Text, lookup: Lookup<'_>, depth: usize) -> Text {
    let (mut out, mut rest) = (Text::default(), &**text);
    while let Some(at) = rest.find('$').filter(|_| depth < MAX_DEPTH && out.len() < MAX_BYTES) {
        let after = &rest[at + 1..];
        let (length, value) = match after.strip_prefix('{').map(|it| (it, closing_brace(it))) {
            Some((inner, Some(end))) => (end + 2, braced(text, &inner[..end], lookup, depth)),
            Some(_) => break,
            None if after.starts_with('$') => (1, Some(text.part(&after[..1]))),
            None => (name_length(after), lookup(&after[..name_length(after)])),
        };
        out.push(&text.part(&rest[..at]));
        out.push(&value.unwrap_or_else(|| text.part(&rest[at..=at + length])));
        rest = &after[length..];
    }
    out.push(&text.part(rest));
    out
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.bytes().position(|byte| {
        open += i32::from(byte == b'{') - i32::from(byte == b'}');
        open == 0
    })
}

/// `${NAME:+word}` gives its word even if nothing here sets the name, so that the word is checked.
fn braced(text: &Text, inner: &str, lookup: Lookup<'_>, depth: usize) -> Option<Text> {
    let (name, modifier) = inner.split_at(name_length(inner));
    let value = lookup(name).filter(|it| !it.is_empty() || !modifier.starts_with(':'));
    let modifier = modifier.strip_prefix(':').unwrap_or(modifier);
    let operand = || nested(&text.part(&modifier[1..]), lookup, depth + 1);
    match modifier.chars().next() {
        None => value,
        // Its message is no part of any word.
        Some('?') => value.or_else(|| Some(format!("${{{name}}}").as_str().into())),
        Some('-') => Some(value.unwrap_or_else(operand)),
        Some('+') => Some(operand()),
        _ => None,
    }
}

/// Kubernetes' `$(NAME)`, and `$$`.
pub(super) fn references(text: &Text, lookup: Lookup<'_>) -> Text {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$|\$\(([A-Za-z0-9_.-]+)\)"));
    let (mut out, mut done) = (Text::default(), 0);
    for found in REFERENCE.captures_iter(text) {
        let Range { start, end } = found.get_match().range();
        let value = found.get(1).map_or_else(|| Some(text.slice(start + 1..end)), |it| lookup(it.as_str()));
        if let Some(value) = value.filter(|_| out.len() < MAX_BYTES) {
            out.push(&text.slice(done..start));
            out.push(&value);
            done = end;
        }
    }
    out.push(&text.slice(done..text.len()));
    out
}

/// Cuts at blanks outside quotes. Each word comes without its quotes, and as it is written.
pub(super) fn split(text: &Text) -> Vec<(Text, Text)> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<(usize, Text)>, None);
    let mut chars = text.char_indices().chain([(text.len(), ' ')]).peekable();
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().copied();
        let kept = match (quote, c, next) {
            (_, '\\', Some((_, '\n'))) if quote != Some('\'') => continue,
            _ if next.is_none() || quote.is_none() && c.is_ascii_whitespace() => {
                words.extend(word.take().map(|(start, word)| (word, text.slice(start..at))));
                continue;
            }
            (None, '\\', _) | (Some('"'), '\\', Some((_, '"' | '\\' | '$'))) => {
                chars.next_if(|it| it.0 < text.len())
            }
            (None, '"' | '\'', _) => {
                quote = Some(c);
                None
            }
            (Some(open), ..) if open == c => {
                quote = None;
                None
            }
            _ => Some((at, c)),
        };
        let (_, word) = word.get_or_insert_with(|| (at, Text::default()));
        kept.into_iter().for_each(|(at, c)| word.push(&text.slice(at..at + c.len_utf8())));
    }
    words
}

//! Adds and removes entries, with the line ends, indentation and commas that go with them.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{
    spelling::spell,
    splice::{Splice, holder, put, spliced},
};
use crate::{
    edit::difference::to_value,
    yaml::{Document, Entry, Node, Style},
};

/// The entries that come and go, by the mapping in which they are written.
pub(super) struct Layout<'a> {
    document: &'a Document,
    mappings: IndexMap<Range<usize>, Mapping<'a>>,
}

struct Mapping<'a> {
    node: Node<'a>,
    text: &'a str,
    /// Each from the start of its key to the end of its value.
    removed: Vec<Range<usize>>,
    /// By the end of the entry that they follow; `None` is the mapping's end.
    added: IndexMap<Option<usize>, Map<String, Value>>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        Self { document, mappings: IndexMap::new() }
    }

    pub(super) fn remove(&mut self, entry: Entry<'a>) {
        self.mapping(holder(entry)).removed.push(extent(entry));
    }

    pub(super) fn add(
        &mut self,
        mapping: Node<'a>,
        after: Option<Entry<'a>>,
        keys: &[String],
        value: &Value,
    ) {
        let is_there = |name: &str| mapping.entry(name).filter(|old| holder(*old).span() == mapping.span());
        let same = is_there(&keys[0]).filter(|old| to_value(old.value) == *value).map(extent);
        let mapping = self.mapping(mapping);
        if same.is_none_or(|old| mapping.removed.contains(&old)) {
            put(mapping.added.entry(after.map(|entry| extent(entry).end)).or_default(), keys, value);
        }
    }

    pub(super) fn splices(self) -> impl Iterator<Item = Splice> {
        // Where an inner and an outer mapping end on one line, the inner one's entries go first.
        let inner_first = self.mappings.sorted_by(|a, _, b, _| b.start.cmp(&a.start));
        inner_first.flat_map(|(_, mut mapping)| {
            mapping.removed.sort_by_key(|range| range.start);
            mapping.removed.dedup();
            if mapping.node.style() == Style::Flow { mapping.flow() } else { mapping.block() }
        })
    }

    fn mapping(&mut self, node: Node<'a>) -> &mut Mapping<'a> {
        let new =
            || Mapping { node, text: self.document.text(), removed: Vec::new(), added: IndexMap::new() };
        self.mappings.entry(node.span()).or_insert_with(new)
    }
}

impl Mapping<'_> {
    fn block(&self) -> Vec<Splice> {
        let span = self.node.span();
        let line = line_start(self.text, span.start);
        let indent = format!(
            "{}{}",
            line_break(self.text, span.start),
            " ".repeat(self.text[line..span.start].chars().count())
        );
        let mut splices: Vec<_> = self.removed_lines().into_iter().map(cut).collect();
        for (after, entries) in &self.added {
            let at = line_end(self.text, after.unwrap_or_else(|| self.text[..span.end].trim_end().len()));
            let mut text = self.lines(entries, &indent);
            // With every line before it gone, the new one must not begin with their line break.
            if let Some(gone) =
                splices.iter_mut().find(|gone| gone.range.start == line && gone.range.contains(&at))
            {
                let break_length = line_break(self.text, span.start).len();
                gone.text += &(text.split_off(break_length) + &text);
            } else {
                splices.push(Splice { range: at..at, text });
            }
        }
        // Left blank it would be null, which in an override deletes what `base` has.
        if self.added.is_empty() && self.is_emptied() {
            let before = self.text[..span.start].trim_end();
            let has_comment = before[line_start(before, before.len())..].contains('#');
            let gap = if has_comment { &indent } else { " " };
            splices.push(Splice { range: before.len()..before.len(), text: format!("{gap}{{}}") });
        }
        splices
    }

    /// Each line goes with the line break before it, so that a file without a last one stays so.
    fn removed_lines(&self) -> Vec<Range<usize>> {
        let whole_lines = self.removed.iter().map(|entry| {
            let (line, end) = (line_start(self.text, entry.start), line_end(self.text, entry.end));
            let before = &self.text[..line];
            let start =
                before.strip_suffix('\n').map_or(line, |rest| rest.strip_suffix('\r').unwrap_or(rest).len());
            if self.text[line..entry.start].trim().is_empty() { start..end } else { entry.start..end }
        });
        let mut ranges = joined(whole_lines);
        if let Some(first) =
            ranges.first_mut().filter(|first| !self.text[first.start..].starts_with(['\r', '\n']))
        {
            // It opens the file or follows a dash: the next line moves up to take its place.
            let rest = &self.text[first.end..];
            let is_last =
                first.end >= self.node.span().end && line_start(self.text, first.start) != first.start;
            first.end += if is_last { 0 } else { rest.len() - rest.trim_start().len() };
        }
        ranges
    }

    fn lines(&self, entries: &Map<String, Value>, indent: &str) -> String {
        let line = |(key, value): (&String, &Value)| match value {
            Value::Object(inner) => {
                format!("{indent}{}:{}", self.key(key), self.lines(inner, &format!("{indent}  ")))
            }
            _ => format!("{indent}{}: {}", self.key(key), spell(value, Style::Plain, self.node)),
        };
        entries.iter().map(line).collect()
    }

    fn flow(&self) -> Vec<Splice> {
        let mut splices: Vec<_> = self.removed_items().into_iter().map(cut).collect();
        let kept = self.node.entries().filter(|entry| holder(*entry).span() == self.node.span()).map(extent);
        let kept_ends: Vec<_> =
            kept.filter(|entry| !self.removed.contains(entry)).map(|entry| entry.end).collect();
        let mut at_start = Vec::new();
        for (after, entries) in &self.added {
            match kept_ends.iter().filter(|&&end| after.is_none_or(|after| end <= after)).max() {
                Some(&at) => {
                    splices.push(Splice { range: at..at, text: format!(", {}", self.items(entries)) })
                }
                None => at_start.push(self.items(entries)),
            }
        }
        if !at_start.is_empty() {
            let inside = &self.text[self.node.span().start + 1..];
            let at = self.text.len() - inside.trim_start_matches(' ').len();
            let comma = if self.is_emptied() { "" } else { ", " };
            splices.push(Splice { range: at..at, text: at_start.join(", ") + comma });
        }
        splices
    }

    /// Each entry goes with the comma after it, and the last one with the comma before it.
    fn removed_items(&self) -> Vec<Range<usize>> {
        let with_comma = self.removed.iter().map(|entry| {
            let rest = self.text[entry.end..].trim_start().strip_prefix(',');
            entry.start..rest.map_or(entry.end, |rest| self.text.len() - rest.trim_start().len())
        });
        let mut ranges = joined(with_comma);
        if let Some(last) = ranges.last_mut().filter(|last| !self.text[..last.end].trim_end().ends_with(','))
        {
            let before = self.text[..last.start].trim_end().strip_suffix(',');
            let outside_comments =
                before.filter(|before| !before[line_start(before, before.len())..].contains(" #"));
            last.start = outside_comments.map_or(last.start, str::len);
        }
        ranges
    }

    fn items(&self, entries: &Map<String, Value>) -> String {
        let item = |(key, value): (&String, &Value)| match value {
            Value::Object(inner) => format!("{}: {{{}}}", self.key(key), self.items(inner)),
            _ => format!("{}: {}", self.key(key), spell(value, Style::Plain, self.node)),
        };
        entries.iter().map(item).collect::<Vec<_>>().join(", ")
    }

    fn key(&self, key: &str) -> String {
        spell(&key.into(), Style::Plain, self.node)
    }

    /// Whether no entry is left. A `<<` is not among the node's entries, so the text has to say.
    fn is_emptied(&self) -> bool {
        let span = self.node.span();
        let inside = |entry: &Range<usize>| cut(entry.start - span.start..entry.end - span.start);
        let left = spliced(&self.text[span.clone()], self.removed.iter().map(inside).collect());
        left.lines().all(|line| {
            line.trim_start_matches([' ', '\t', '{', '}', ',']).chars().next().is_none_or(|c| c == '#')
        })
    }
}

fn cut(range: Range<usize>) -> Splice {
    Splice { range, text: String::new() }
}

/// From the key to the end of the value, without the blank lines that a `|` scalar trails.
fn extent(entry: Entry<'_>) -> Range<usize> {
    let text = entry.key.document().text();
    entry.key.span().start..text[..entry.value.span().end.max(entry.key.span().end)].trim_end().len()
}

/// Sorted ranges, with those that touch made one.
fn joined(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

/// Where the line that holds `at` begins, after any byte-order mark.
fn line_start(text: &str, at: usize) -> usize {
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    at - text[start..at].trim_start_matches('\u{feff}').len()
}

/// Where the line that holds `at` ends, before its line break.
fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

/// The line break in use at `at`: the next one, or in the last line the first of the file.
fn line_break(text: &str, at: usize) -> &'static str {
    let end = Some(line_end(text, at)).filter(|&end| end < text.len()).unwrap_or_else(|| line_end(text, 0));
    if text[end..].starts_with("\r\n") { "\r\n" } else { "\n" }
}

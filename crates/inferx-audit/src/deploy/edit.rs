//! Migrations as edits of the files' own bytes, in lists, mappings and shell code.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use inferx_config::{files::Changes, yaml::Location};
use regex::Regex;

use super::{
    command::{Command, Entry, Word},
    reader::{Found, last_name},
    text::Text,
};
use crate::{
    check::{Item, Setting, Step, is_plain},
    family::{holder::Cut, script_edit},
    pattern,
};

/// One change of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Splice {
    file: String,
    start: usize,
    end: usize,
    action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Action {
    Put(String),
    /// With the blanks or the line that would be left.
    RemoveWords,
    /// With its dash or its comma.
    RemoveItem,
}

impl Splice {
    fn new(file: &str, range: Range<usize>, action: Action) -> Self {
        Self { file: file.to_owned(), start: range.start, end: range.end, action }
    }

    fn at(location: &Location, action: Action) -> Self {
        Self::new(location.file(), location.span(), action)
    }

    pub(super) fn file(&self) -> &str {
        &self.file
    }

    /// Refuses it if it lies in a variable that the command's files need as it is.
    pub(super) fn spare_other_uses(
        &self,
        found: &Found,
        command: &Command,
        step: &Step,
    ) -> Result<(), String> {
        let text = |file: &str| found.sources.get(file).map_or("", |it| it.text());
        let own = [&*self.file, &*command.file, command.location.file(), step.location().file()];
        let is_near =
            |path: &&String| own.iter().any(|it| *it == path.as_str() || text(it).contains(last_name(path)));
        let mut paths = Vec::from_iter(found.sources.keys().filter(is_near));
        paths.sort();
        let is_removal = !matches!(&self.action, Action::Put(new) if !new.is_empty());
        let cut = Cut { text: text(&self.file), range: self.start..self.end, is_removal };
        cut.check(step, text(step.location().file()), &Vec::from_iter(paths.into_iter().map(|it| text(it))))
    }

    /// What makes `old` read as `new`, if that is a change in one place.
    pub(super) fn change(old: &Text, new: &str) -> Option<Self> {
        old.change_to(new).map(|(at, text)| Self::at(&at, Action::Put(text)))
    }
}

/// The splices for one step of a command. `settings` are all that the command has.
pub(super) fn splices(
    found: &Found,
    command: &Command,
    step: &Step,
    settings: &[Setting],
) -> Option<Vec<Splice>> {
    let at = step.location();
    let text = found.sources.get(at.file())?.text();
    let variable = command.environment.iter().find(|it| it.location().as_ref() == Some(at));
    let in_code = |step: &Step| {
        let is_in_item = found.items.iter().any(|(item, is_word)| *is_word && holds(item, at));
        let script_edit::Splice { range, text } =
            script_edit::splice(text, step, settings).filter(|_| !is_in_item)?;
        let action = if text.is_empty() { Action::RemoveWords } else { Action::Put(text) };
        Some(vec![Splice::new(at.file(), range, action)])
    };
    match (step, items(found, step), variable.and_then(|it| it.entry.as_ref())) {
        (Step::Change(old, _) | Step::Delete(old) | Step::Add(old, _), ..) if old.is_key() => in_code(step),
        (Step::Change(old, _) | Step::Delete(old), ..) if text.get(at.span()) != Some(&old.item.name) => None,
        (Step::Change(old, new), ..) if old.item.values == new.values => {
            Some(vec![Splice::at(at, Action::Put(new.name.clone()))])
        }
        (Step::Change(old, new), Some(_), _) if old.item.values.is_empty() => {
            Some(vec![Splice::at(at, Action::Put(one_word(new)?))])
        }
        (Step::Change(_, new), Some(items), _) if new.values.is_empty() => {
            let rest = items[1..].iter().map(|it| Splice::at(it, Action::RemoveItem));
            Some(
                [Splice::at(items[0], Action::Put(like(text, items[0], &new.name)))]
                    .into_iter()
                    .chain(rest)
                    .collect(),
            )
        }
        (Step::Change(_, new), ..) => {
            in_code(step).filter(|_| variable.is_none_or(|it| it.entry.is_none())).or_else(|| {
                let old = variable.map_or_else(|| flag_value(command, at), |it| it.value.clone())?;
                Some(vec![
                    Splice::at(at, Action::Put(new.name.clone())),
                    Splice::change(&old.text, new.value()?)?,
                ])
            })
        }
        (Step::Delete(_), Some(items), _) => {
            Some(items.iter().map(|it| Splice::at(it, Action::RemoveItem)).collect())
        }
        (Step::Delete(_), _, Some(Entry::Item(entry))) => Some(vec![Splice::at(entry, Action::RemoveItem)]),
        (Step::Delete(_), _, Some(Entry::Piece(piece))) => {
            Some(vec![Splice::at(piece.as_ref()?, Action::Put(String::new()))])
        }
        (Step::Delete(_), _, Some(Entry::Words(words))) => Some(vec![Splice::new(
            words.file(),
            with_closing_quote(text, words.span())?,
            Action::RemoveWords,
        )]),
        (Step::Add(_, new), Some(items), _) => Some(vec![insertion(found, items.last()?, new)?]),
        // A variable becomes a flag. That goes after the last one that is passed whenever the variable is set.
        (Step::Add(old, new), ..) if variable.is_some() => {
            let flags = settings
                .iter()
                .rev()
                .filter(|it| it.item.is_flag() && !it.is_key() && it.condition == old.condition);
            let mut after =
                flags.filter_map(|it| splices(found, command, &Step::Add(it.clone(), new.clone()), settings));
            after.next().filter(|_| new.is_flag())
        }
        _ => in_code(step),
    }
}

fn holds(outer: &Location, inner: &Location) -> bool {
    outer.file() == inner.file() && outer.span().contains(&inner.span().start)
}

/// The items of a list that are the step's flag and its values, if it is written so.
fn items<'a>(found: &'a Found, step: &Step) -> Option<Vec<&'a Location>> {
    let (Step::Change(old, _) | Step::Delete(old) | Step::Add(old, _)) = step else { return None };
    let (text, name) = (found.sources.get(old.location.file())?.text(), old.location.span());
    let is_own = |(item, is_word): &(Location, bool)| {
        *is_word && holds(item, &old.location) && name.start <= item.span().start + 1
    };
    let first = found.items.iter().position(is_own).filter(|_| old.item.is_flag())?;
    let count = if text[name.end..].starts_with('=') { 0 } else { old.item.values.len() };
    Some(found.items.get(first..=first + count)?.iter().map(|(item, _)| item).collect())
}

fn flag_value(command: &Command, name: &Location) -> Option<Word> {
    let at = command.arguments.iter().position(|it| it.location().as_ref() == Some(name))?;
    let word = &command.arguments[at];
    word.text.split_once('=').map(|(_, it)| word.part(it)).or_else(|| command.arguments.get(at + 1).cloned())
}

/// `--flag=value` is one item, and is a string in any list.
fn one_word(item: &Item) -> Option<String> {
    match item.value() {
        Some(value) => is_plain(value).then(|| format!("{}={value}", item.name)),
        None => item.values.is_empty().then(|| item.name.clone()),
    }
}

/// `word` in the quotes of another item.
fn like(text: &str, other: &Location, word: &str) -> String {
    let quote =
        text[other.span()].matches(['"', '\'']).next().filter(|it| text[other.span()].starts_with(it));
    format!("{0}{word}{0}", quote.unwrap_or_default())
}

/// A location ends with the last letter of a word, and so before a quote that closes there.
fn with_closing_quote(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let written = text.get(span.clone())?;
    let open = ['"', '\''].into_iter().find(|it| written.matches(*it).count() % 2 == 1);
    let end = span.end + usize::from(open.is_some_and(|it| text[span.end..].starts_with(it)));
    (!text[..span.start].ends_with(['"', '\''])).then_some(span.start..end)
}

fn insertion(found: &Found, after: &Location, new: &Item) -> Option<Splice> {
    let (text, span) = (found.sources.get(after.file())?.text(), after.span());
    let (line, word) = (line_of(text, &span), like(text, after, &one_word(new)?));
    let lead = &text[line.start..span.start];
    let (at, added) = match lead.trim() {
        "-" => {
            let end = text[..line.end].trim_end_matches(['\r', '\n']).len();
            (end, format!("{}{lead}{word}", if text.contains("\r\n") { "\r\n" } else { "\n" }))
        }
        _ => (span.end, format!(",{}{word}", script_edit::separator(text, span.start))),
    };
    Some(Splice::new(after.file(), at..at, Action::Put(added)))
}

/// The whole lines that hold a range, with the last one's break.
fn line_of(text: &str, range: &Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let start = range.start - text[start..range.start].trim_start_matches('\u{feff}').len();
    start..text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1)
}

fn item_removal(text: &str, range: Range<usize>) -> (Range<usize>, String) {
    let is_gap = |c: char| c.is_whitespace() || c == '\\';
    let (line, after) = (line_of(text, &range), text[range.end..].trim_start_matches(is_gap));
    let is_alone = |end: usize| {
        let rest = text.get(end..line.end).unwrap_or("x").trim();
        text[line.start..range.start].trim().is_empty()
            && (matches!(rest, "" | "\\") || rest.starts_with('#'))
    };
    let is_dashed = text[line.start..range.start].trim_start().starts_with("- ")
        && !text[line.start..range.start].contains(['[', '{']);
    if let Some(rest) = after.strip_prefix(',') {
        let end = text.len() - rest.trim_start_matches(' ').len();
        return (if is_alone(end) { line } else { range.start..end }, String::new());
    }
    if after.starts_with([']', '}']) && !is_dashed {
        let before = text[..range.start].trim_end_matches(is_gap).strip_suffix(',');
        return (before.map_or(range.start, str::len)..range.end, String::new());
    }
    // A key that is left with nothing would be null, which compose refuses.
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (own, above) = (indent(&text[line.clone()]), text[..line.start].trim_end());
    let next = text[line.end..].lines().find(|it| !it.trim().is_empty() && !it.trim_start().starts_with('#'));
    let has_sibling =
        next.is_some_and(|it| indent(it) >= own && it.trim_start().starts_with("- ") == is_dashed);
    let end = text[..line.end].trim_end_matches(['\r', '\n']).len();
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^#]*:(?: +[!&]\S+)*$"));
    match KEY.is_match(above.rsplit('\n').next().unwrap_or_default()) && !has_sibling {
        true => (above.len()..end, if is_dashed { " []" } else { " {}" }.to_owned()),
        // The last line of a file may have no break, and then the one before it goes.
        false if end == line.end => {
            (text[..line.start].trim_end_matches(['\r', '\n']).len()..end, String::new())
        }
        false => (line, String::new()),
    }
}

/// The files with these splices made.
pub(super) fn apply<'a>(
    found: &Found,
    splices: impl IntoIterator<Item = &'a Splice>,
) -> Result<Changes, String> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    splices.into_iter().for_each(|it| files.entry(&it.file).or_default().push(it));
    let mut changes = Changes::new();
    for (path, mut splices) in files {
        let before = found.sources.get(path).ok_or("the file was not read")?.text();
        // Commands that share a word ask for the same splice. The others at one place keep their order.
        splices.sort_by_key(|it| (it.start, it.end));
        let splices = indexmap::IndexSet::<&Splice>::from_iter(splices);
        // From the end, so that earlier offsets hold.
        let (mut text, mut untouched) = (before.to_owned(), before.len());
        for Splice { start, end, action, .. } in splices.into_iter().rev() {
            if *end > untouched || text.get(*start..*end).is_none() {
                return Err("two edits overlap".to_owned());
            }
            let (range, new) = match action {
                Action::Put(new) => (*start..*end, new.clone()),
                // A closing quote stays by the word before, since YAML takes none at the start of a line.
                Action::RemoveWords if text[*end..].starts_with(['"', '\'']) => {
                    let kept = text[..*start].trim_end_matches(|c: char| c.is_whitespace() || c == '\\');
                    (kept.len()..*end, String::new())
                }
                Action::RemoveWords => script_edit::removal(&text, *start..*end),
                Action::RemoveItem => item_removal(&text, *start..*end),
            };
            untouched = range.start;
            text.replace_range(range, &new);
        }
        changes = changes.with_edit(path, before, text);
    }
    Ok(changes)
}

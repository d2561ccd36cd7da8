//! Migrations as edits of a shell script. Only what is written out in one place is edited.

use std::{ops::Range, sync::LazyLock};

use indexmap::IndexSet;
use regex::Regex;

use super::holder::Cut;
use crate::check::{Item, Setting, Step, is_plain};

/// Text that replaces a range. Empty text also removes the blanks or the line that would be left.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

/// `text` with the steps made. Each comes with all the settings of its command.
pub(super) fn edit(text: &str, steps: &[(&Step, &[Setting])]) -> Result<String, String> {
    let mut splices = IndexSet::new();
    for (step, settings) in steps {
        let own =
            splice(text, step, settings).ok_or("the setting is not written out where it can be edited")?;
        Cut { text, range: own.range.clone(), is_removal: own.text.is_empty() }.check(step, text, &[text])?;
        splices.insert(own);
    }
    spliced(text, splices)
}

pub(super) fn spliced(text: &str, mut splices: IndexSet<Splice>) -> Result<String, String> {
    // From the end, so that earlier offsets hold.
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    let (mut text, mut untouched) = (text.to_owned(), text.len());
    for Splice { range, text: new } in splices.into_iter().rev() {
        if range.end > untouched {
            return Err("two edits overlap".to_owned());
        }
        let (range, new) = if new.is_empty() { removal(&text, range) } else { (range, new) };
        untouched = range.start;
        text.replace_range(range, &new);
    }
    Ok(text)
}

pub(crate) fn splice(text: &str, step: &Step, settings: &[Setting]) -> Option<Splice> {
    let (range, text) = match step {
        Step::Change(old, _) | Step::Delete(old) | Step::Add(old, _) if old.is_key() => {
            step.in_config(text)?
        }
        Step::Change(old, new) if old.item.values == new.values => (old.location.span(), new.name.clone()),
        Step::Change(old, new) if old.item.values.is_empty() => (extent(text, old)?, spelled(new)?),
        Step::Change(old, new) if old.item.name == new.name && spelled(new).is_none() => {
            let (written, json) = (old.item.value()?, new.value().filter(|it| !it.contains('\''))?);
            let end = extent(text, old)?.end;
            text[..end]
                .ends_with(&format!("'{written}'"))
                .then(|| (end - 1 - written.len()..end - 1, json.to_owned()))?
        }
        Step::Change(old, new) => (old.item.value().and(extent(text, old))?, spelled(new)?),
        Step::Delete(old) => (extent(text, old)?, String::new()),
        Step::Add(old, new) if old.item.is_flag() => {
            let range = extent(text, old)?;
            (range.end..range.end, separator(text, range.start) + &spelled(new)?)
        }
        Step::Add(old, new) => {
            let at = before_a_flag(text, settings, old)?;
            (at..at, spelled(new)? + &separator(text, at))
        }
        Step::MoveDynamo(..) => return None,
    };
    Some(Splice { range, text })
}

fn spelled(item: &Item) -> Option<String> {
    item.values.iter().all(|value| value.is_known && is_plain(&value.text)).then(|| item.to_string())
}

/// The name with its value, if that follows it as one word and is not just a default or a reference.
fn extent(text: &str, setting: &Setting) -> Option<Range<usize>> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| crate::pattern(r#"^(?:=|[ \t]+)(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'();&|]+))"#));
    let Range { start, end } = setting.location.span();
    let [value] = setting.item.values.as_slice() else {
        let is_quoted_word = ['"', '\''].into_iter().any(|quote| {
            let opens = text[..start].strip_suffix(quote).is_some_and(|before| !before.ends_with('='));
            opens && text[end..].starts_with(quote)
        });
        let range = if is_quoted_word { start - 1..end + 1 } else { start..end };
        return setting.item.values.is_empty().then_some(range);
    };
    let found = VALUE.captures(&text[end..])?;
    let written = found.iter().skip(1).flatten().next()?.as_str();
    (written == value.text).then(|| start..end + found[0].len())
}

/// The start of the last flag that is passed exactly when the variable is set, and is not in quotes.
fn before_a_flag(text: &str, settings: &[Setting], variable: &Setting) -> Option<usize> {
    let flags =
        settings.iter().filter(|it| it.item.is_flag() && !it.is_key() && it.condition == variable.condition);
    let in_file = flags.filter(|it| it.location.file() == variable.location.file());
    in_file.map(|it| it.location.span().start).rfind(|&at| text[..at].ends_with([' ', '\t', '\n', '(']))
}

/// What parts the word at `at` from the one before: a line of its own if it starts one, else a blank.
pub(crate) fn separator(text: &str, at: usize) -> String {
    let before = text[..at].trim_end_matches([' ', '\t']);
    let endings = [" \\\r\n", " \\\n", "\r\n", "\n"];
    match endings.into_iter().find(|ending| before.ends_with(ending.trim_start_matches(' '))) {
        Some(ending) => format!("{ending}{}", &text[before.len()..at]),
        None => " ".to_owned(),
    }
}

pub(crate) fn removal(text: &str, range: Range<usize>) -> (Range<usize>, String) {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1);
    let (before, after) = (text[start..range.start].trim(), text[range.end..end].trim());
    let continued = text[..start].trim_end_matches(['\r', '\n']).strip_suffix('\\');
    let ends_line = after.is_empty() || after.starts_with('#');
    let is_lone_export = before.ends_with("export") && (ends_line || after.starts_with([';', '&', '|']));
    let range = match (before, continued) {
        ("", _) if after == "\\" => start..end,
        ("", Some(earlier)) if ends_line => earlier.trim_end().len()..range.end,
        ("" | "export", _) if ends_line && is_whole_block(&text[..start], &text[end..]) => {
            return (range.start - text[start..range.start].trim_start().len()..range.end, ":".to_owned());
        }
        ("" | "export", _) if ends_line => start..end,
        // `export` alone would list the environment.
        _ if is_lone_export => {
            return (text[..range.start].trim_end().len() - "export".len()..range.end, ":".to_owned());
        }
        _ if !ends_line && text[range.end..].starts_with([' ', '\t']) => {
            range.start..text.len() - text[range.end..].trim_start_matches([' ', '\t']).len()
        }
        _ => text[..range.start].trim_end_matches([' ', '\t']).len()..range.end,
    };
    (range, String::new())
}

/// Whether a line between these texts is all that a block holds. The shell allows no empty block.
fn is_whole_block(before: &str, after: &str) -> bool {
    let code = |line: &str| {
        line.split(" #")
            .next()
            .map(str::trim)
            .filter(|it| !it.is_empty() && !it.starts_with('#'))
            .map(str::to_owned)
    };
    let opens = before.lines().rev().find_map(code).is_some_and(|line| {
        matches!(line.rsplit([' ', '\t', ';']).next(), Some("then" | "else" | "do" | "{"))
    });
    let closes = after.lines().find_map(code).is_some_and(|line| {
        matches!(line.split([' ', '\t', ';']).next(), Some("fi" | "else" | "elif" | "done" | "}"))
    });
    opens && closes
}

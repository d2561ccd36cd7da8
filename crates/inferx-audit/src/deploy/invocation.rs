//! A command as the checker takes it.

use std::sync::Arc;

use inferx_config::yaml::Source;

use super::{
    command::{Command, Entry, Variable, Word},
    reader::{Found, last_name},
};
use crate::check::{self, Invocation, Item, Setting, Value};

/// `index` is the command's place in its file.
pub(super) fn invocation(found: &Found, index: usize, command: &Command) -> Invocation {
    let word = |word: &Word| {
        let mut own =
            check::Word::new(word.text(), word.location().unwrap_or_else(|| command.location.clone()));
        own.has_other_reader = found.read_by_others.contains(&own.location);
        own.known_prefix = word.unknown.map(|_| word.known().to_owned());
        (own.is_lost, own.condition) = (word.is_lost, word.condition.clone());
        own
    };
    let setting = |variable: &Variable| {
        // A value that holds flags is checked where the command gets them, and changes when they are migrated.
        let value = variable.value().filter(|it| !it.split_whitespace().any(|it| it.starts_with("--")));
        let values =
            vec![value.map_or_else(|| Value { text: "…".to_owned(), is_known: false }, Value::known)];
        let location = variable.location().unwrap_or_else(|| command.location.clone());
        let mut own = Setting::new(Item { name: variable.name().to_owned(), values }, location);
        own.has_other_reader = matches!(variable.entry, Some(Entry::Passed)) || is_expanded(found, &own);
        own.condition = variable.condition.clone();
        own
    };
    let (words, settings) = (command.arguments.iter().map(word), command.environment.iter().map(setting));
    let mut invocation = Invocation::new(index.to_string(), words.collect(), settings.collect());
    invocation.process = command.process;
    let lines = found.containers[command.container].lines.iter();
    invocation.add_commands(lines.map(|(words, places)| (words.clone(), |at: usize| places[at].clone())));
    let (bare, reads_config) = (invocation.clone(), !invocation.config_files(command.engine).is_empty());
    let added = command.configs.iter().filter(|_| reads_config).try_for_each(|at| {
        let (source, span) = (found.sources.get(at.file())?, at.span());
        // The text of a block goes with its indentation.
        let start = source.text()[..span.start].trim_end_matches(' ').len();
        invocation.add_config(command.engine, source, start..span.end).ok()
    });
    // Without its config, the checker says that this was not read.
    added.map_or(bare, |()| invocation)
}

/// Whether a file reads the variable itself, on another line than the one that sets it. Every compose file beside
/// a `.env` may read that.
fn is_expanded(found: &Found, variable: &Setting) -> bool {
    let (name, at) = (&variable.item.name, &variable.location);
    let reads = |source: &Arc<Source>| {
        let text = source.text();
        text.match_indices('$').any(|(start, _)| {
            let rest = &text[start + 1..];
            let Some(after) = rest.strip_prefix(['{', '(']).unwrap_or(rest).strip_prefix(&**name) else {
                return false;
            };
            let is_own = source.path() == at.file() && source.locate(start..start).line() == at.line();
            let is_comment =
                text[..start].rsplit('\n').next().is_some_and(|it| it.trim_start().starts_with('#'));
            !is_own && !is_comment && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        })
    };
    match at.file().strip_suffix(".env").filter(|_| last_name(at.file()) == ".env") {
        Some(folder) => found.sources.values().filter(|it| it.path().starts_with(folder)).any(reads),
        None => found.sources.get(at.file()).is_some_and(reads),
    }
}

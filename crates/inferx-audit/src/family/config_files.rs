//! Finds the text of the config file that a script's server names: what the script writes there, or a file beside it.

use std::{ops::Range, sync::LazyLock};

use inferx_config::{
    files::Files,
    shell::{Command, Script, Span},
    yaml::{Location, Problem, Source},
};

use regex::Regex;

use crate::{
    check::{Doubt, EXPANSION, Finding, Invocation},
    engine::Engine,
    pattern,
};

/// Where upstream's launchers mount the repository.
const WORKSPACE: &str = "/workspace/";

/// Adds the settings of the invocation's config files. The error is a file that could not be read.
pub(super) fn read(
    (script, files, engine): (&Script, &dyn Files, Engine),
    invocation: &mut Invocation,
    doubts: &mut Vec<Finding>,
) -> Result<(), Problem> {
    for path in invocation.config_files(engine) {
        let writers = Vec::from_iter(script.commands().iter().filter(|it| writes(it, &path)));
        for (at, writer) in writers.iter().enumerate() {
            // An indented text that is appended goes on with a key of some other text.
            let text = written(writer).filter(|it| at == 0 || !is_indented(it));
            let mut add = |text: &Span| {
                let (source, fragments) =
                    (Source::new(text.file(), text.file_text())?, fragments(script, text));
                let names = Vec::from_iter(fragments.iter().map(|(name, _)| *name));
                invocation.add_config_without(engine, &source, text.range(), &names)?;
                for (_, range) in fragments {
                    // An indented text goes on with some key of the file.
                    if source.text()[range.clone()].trim_start_matches(['\r', '\n']).starts_with(' ') {
                        return Err(source.problem(range, "it is not known which key it belongs to"));
                    }
                    invocation.add_config(engine, &source, range)?;
                }
                Ok(())
            };
            if text.is_none_or(|text| add(&text).is_err()) {
                let span = &writer.span;
                let location = Location::new(span.file(), span.line(), span.range());
                doubts.push(Finding::unknown(Doubt::Unreadable, span.text(), &location));
            }
        }
        for candidate in if writers.is_empty() { places(&path, &script.files()[0]) } else { Vec::new() } {
            if let Some(source) = Source::read(files, &candidate)? {
                invocation.add_config(engine, &source, 0..source.text().len())?;
                break;
            }
        }
    }
    Ok(())
}

/// The variables that bring keys of their own into a text, each with a place where it is given such a value.
fn fragments<'s>(script: &'s Script, text: &Span) -> Vec<(&'s str, Range<usize>)> {
    static KEYS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\A\+?="(\s*[\w-]+:\s[^"]*)""#));
    let is_used = |name: &str| {
        EXPANSION.find_iter(text.text()).any(|it| it.as_str().trim_matches(['$', '{', '}', ':', '-']) == name)
    };
    let names = script.assignments().iter().map(|it| &it.name);
    let fragment = |name: &'s Span| {
        let (end, value) = (name.range().end, KEYS.captures(&name.file_text()[name.range().end..])?.get(1)?);
        Some((name.text(), end + value.start()..end + value.end()))
    };
    names.filter(|it| it.file() == text.file() && is_used(it.text())).filter_map(fragment).collect()
}

fn writes(command: &Command, path: &str) -> bool {
    let is_it = |word: &inferx_config::shell::Word| {
        word.text().trim_start_matches("./") == path.trim_start_matches("./")
    };
    let is_tee = || command.words.first().is_some_and(|it| it.text() == "tee");
    command.output.iter().any(is_it) || command.input.is_some() && is_tee() && command.words.iter().any(is_it)
}

/// A here-document, or the one word that `echo` is given.
fn written(writer: &Command) -> Option<Span> {
    match &writer.words[..] {
        [program, word] if program.text() == "echo" => word.span_of(0..word.literal()?.len()),
        _ => writer.input.clone(),
    }
}

fn is_indented(text: &Span) -> bool {
    text.text().starts_with(' ') || text.file_text()[..text.range().start].ends_with(' ')
}

/// Where the repository may have the file: from its root, then from the script's folder.
fn places(path: &str, script: &str) -> Vec<String> {
    // What a script computes before a `/` is taken for one of those two.
    let rest = match path.rfind(['$', ')', '}']) {
        Some(at) => path[at..].split_once('/').map(|(_, rest)| rest),
        None => path.strip_prefix(WORKSPACE).or(Some(path)).filter(|it| !it.starts_with('/')),
    };
    let Some(rest) = rest.map(|it| it.trim_start_matches("./")).filter(|it| !it.contains("..")) else {
        return Vec::new();
    };
    let beside = script.rsplit_once('/').map(|(folder, _)| format!("{folder}/{rest}"));
    [rest.to_owned()].into_iter().chain(beside).collect()
}

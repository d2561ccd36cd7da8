//! Cuts a script's server commands into flags and their values, as an argument parser would.

use std::{borrow::Cow, sync::LazyLock};

use inferx_config::{
    shell::{Export, GapKind, Program, Script, Server, Span, Word},
    yaml::{Document, Location, Node},
};
use regex::Regex;

use super::{Command, Key, Process, Site, Use};
use crate::{
    engine::{Arity, Engine},
    family::{
        Doubt, Finding, Kind,
        comparison::Comparison,
        item::{Item, Value},
    },
};

/// The flags that give TensorRT-LLM its YAML options.
const OPTION_FILES: [&str; 3] = ["--extra_llm_api_options", "--config", "--extra-engine-args"];
const MAX_QUOTED_CHARS: usize = 60;

/// The commands that start the engine, and findings for what cannot be made out.
pub(in crate::family) fn of_script(
    script: &Script,
    comparison: &Comparison<'_>,
) -> (Vec<Command<'static>>, Vec<Finding>) {
    let mut reader = Reader { script, comparison, doubts: Vec::new() };
    let servers = script.servers().iter().filter(|server| engine_of(server) == Some(comparison.engine));
    let commands = servers.enumerate().map(|(index, server)| reader.command(index, server)).collect();
    for gap in script.gaps() {
        let doubt = match gap.kind {
            GapKind::Outside => Doubt::Outside,
            GapKind::Generated => Doubt::Generated,
            _ => Doubt::Unreadable,
        };
        reader.doubt(doubt, gap.span.text(), Some(&gap.span));
    }
    (commands, reader.doubts)
}

pub(in crate::family) fn starts(script: &Script, engine: Engine) -> bool {
    script.servers().iter().any(|server| engine_of(server) == Some(engine))
}

/// Whether the script expands the variable, or gives the same written flag to a router.
pub(in crate::family) fn is_read_by_script(script: &Script, setting: &Use<'_>) -> bool {
    let Site::Script(span) = &setting.site else { return false };
    let name = &setting.item.name;
    if setting.item.is_flag() {
        let is_router = |word: &Word| word.known_prefix().ends_with("launch_router");
        let routers = script.commands().iter().filter(|command| command.words.iter().any(is_router));
        return routers
            .flat_map(|it| &it.words)
            .any(|word| word.span_of(0..name.len()).as_ref() == Some(span));
    }
    let code = span.file_text().lines().filter(|line| !line.trim_start().starts_with('#'));
    let expands = |line: &str| {
        line.match_indices(name.as_str()).any(|(at, _)| {
            let goes_on =
                line[at + name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            !goes_on && (line[..at].ends_with('$') || line[..at].ends_with("${"))
        })
    };
    code.into_iter().any(expands)
}

pub(super) fn locate(span: &Span) -> Location {
    Location::new(span.file(), span.line(), span.range())
}

/// The text with a number for each `$NAME`, `${…}` and `$(…)`, so that JSON or YAML in it can be parsed.
pub(super) fn without_expansions(text: &str) -> Cow<'_, str> {
    static EXPANSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:[A-Za-z0-9_]+|\{[^}\n]*\}|\(\([^\n]*?\)\)|\([^)\n]*\))")
            .expect("the pattern is a constant")
    });
    EXPANSION.replace_all(text, "0")
}

fn engine_of(server: &Server) -> Option<Engine> {
    match server.program() {
        Program::Sglang => Some(Engine::Sglang),
        Program::Vllm => Some(Engine::Vllm),
        Program::TensorRtLlm => Some(Engine::TensorrtLlm),
        _ => None,
    }
}

struct Reader<'a> {
    script: &'a Script,
    comparison: &'a Comparison<'a>,
    doubts: Vec<Finding>,
}

impl Reader<'_> {
    fn command(&mut self, index: usize, server: &Server) -> Command<'static> {
        let words = server.arguments();
        let (positional, groups) = group(words);
        self.take(&positional, 1);
        let mut uses: Vec<_> = groups.iter().filter_map(|(option, words)| self.flag(option, words)).collect();
        let mut keys: Vec<_> = uses.iter().flat_map(Use::json_keys).collect();
        if self.comparison.engine == Engine::TensorrtLlm {
            for flag in uses.iter().filter(|it| OPTION_FILES.contains(&it.item.name.as_str())) {
                keys.extend(self.option_keys(flag));
            }
        }
        uses.extend(server.exports().iter().map(variable));
        let process = if server.through_dynamo() { Process::DynamoWorker } else { Process::Server };
        Command { id: index.to_string(), process, uses, keys }
    }

    fn flag(&mut self, word: &Word, following: &[&Word]) -> Option<Use<'static>> {
        let (prefix, text) = (word.known_prefix(), word.text());
        let attached = prefix.find('=');
        let name = &prefix[..attached.unwrap_or(prefix.len())];
        let span = word.span_of(0..name.len()).filter(|_| attached.is_some() || word.literal().is_some());
        let Some(span) = span else {
            self.doubt(Doubt::Computed, &text, word.span());
            return None;
        };
        let room = match self.comparison.arity(name) {
            _ if attached.is_some() => 0,
            Some(Arity::Zero) => 0,
            Some(Arity::One | Arity::Optional) => 1,
            Some(_) => usize::MAX,
            None => following.iter().take_while(|word| word.literal().is_some()).count().max(1),
        };
        let mut values = self.take(following, room);
        values.extend(
            attached.map(|at| Value { text: text[at + 1..].to_owned(), is_known: word.literal().is_some() }),
        );
        let item = Item { name: name.to_owned(), values };
        Some(Use { item, condition: word.condition().clone(), site: Site::Script(span) })
    }

    /// The words that may be among the first `room` on some branch. A later one that is computed may
    /// hold any flags.
    fn take(&mut self, words: &[&Word], room: usize) -> Vec<Value> {
        let mut values = Vec::new();
        for (at, word) in words.iter().enumerate() {
            let before = words[..at].iter().filter(|earlier| !earlier.condition().excludes(word.condition()));
            let is_known = word.literal().is_some();
            if before.take(room).count() < room {
                values.push(Value { text: word.text(), is_known });
            } else if !is_known {
                self.doubt(Doubt::Computed, &word.text(), word.span());
            }
        }
        values
    }

    /// The keys that the script writes into the file that `flag` names.
    fn option_keys(&mut self, flag: &Use<'_>) -> Vec<Key> {
        let is_named = |file: &Word| flag.item.values.iter().any(|value| value.text == file.text());
        let script = self.script;
        let writers: Vec<_> =
            script.commands().iter().filter(|it| it.output.as_ref().is_some_and(is_named)).collect();
        if writers.is_empty() {
            self.doubts
                .push(Finding::new(Kind::Unknown(Doubt::ConfigFile), &flag.item.name).at(&flag.location()));
        }
        let mut keys = Vec::new();
        for writer in writers {
            match writer.input.as_ref().and_then(here_document_keys) {
                Some(found) => keys.extend(found),
                None => self.doubt(Doubt::Unreadable, writer.span.text(), Some(&writer.span)),
            }
        }
        keys
    }

    fn doubt(&mut self, doubt: Doubt, text: &str, span: Option<&Span>) {
        let subject: String =
            text.lines().next().unwrap_or_default().chars().take(MAX_QUOTED_CHARS).collect();
        self.doubts
            .push(Finding { location: span.map(locate), ..Finding::new(Kind::Unknown(doubt), subject) });
    }
}

/// The words before any option, and each option with those that follow it on some branch. The words of
/// different branches come interleaved.
fn group(words: &[Word]) -> (Vec<&Word>, Vec<(&Word, Vec<&Word>)>) {
    let (mut positional, mut groups) = (Vec::new(), Vec::<(&Word, Vec<_>)>::new());
    for word in words {
        if is_option(word) {
            groups.push((word, Vec::new()));
            continue;
        }
        let condition = word.condition();
        let mut nearer: Vec<&Word> = Vec::new();
        for (option, following) in
            groups.iter_mut().rev().filter(|(it, _)| !it.condition().excludes(condition))
        {
            // An option that is not there whenever the word is leaves it only to its own alternatives.
            if nearer.iter().all(|near| near.condition().excludes(option.condition())) {
                following.push(word);
                nearer.push(option);
            }
            if condition.implies(option.condition()) {
                break;
            }
        }
        positional.extend(nearer.is_empty().then_some(word));
    }
    (positional, groups)
}

fn is_option(word: &Word) -> bool {
    let prefix = word.known_prefix();
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    prefix.strip_prefix('-').is_some_and(|rest| !rest.is_empty() && !is_number(rest))
}

fn variable(export: &Export) -> Use<'static> {
    let value =
        export.value.clone().map_or_else(|| Value { text: "…".to_owned(), is_known: false }, Value::known);
    let item = Item { name: export.name.text().to_owned(), values: vec![value] };
    Use { item, condition: export.condition.clone(), site: Site::Script(export.name.clone()) }
}

/// `None` unless the text is a YAML mapping of its own: an indented one continues some other text.
fn here_document_keys(text: &Span) -> Option<Vec<Key>> {
    fn leaves(node: Node<'_>, above: &[String], text: &Span, keys: &mut Vec<Key>) {
        for entry in node.entries() {
            let path = [above, &[entry.name().to_owned()]].concat();
            if entry.value.entries().len() > 0 {
                leaves(entry.value, &path, text, keys);
                continue;
            }
            let line = entry.key.location().line();
            let start = text.range().start
                + text.text().split_inclusive('\n').take(line - 1).map(str::len).sum::<usize>();
            let location = Location::new(text.file(), text.line() + line - 1, start..start);
            keys.push(Key { flag: None, path, location });
        }
    }
    let is_indented = text.file_text()[..text.range().start].ends_with(' ') || text.text().starts_with(' ');
    let document = Document::parse(text.file(), without_expansions(text.text()).as_bytes()).ok()?;
    let mut keys = Vec::new();
    leaves(document.root(), &[], text, &mut keys);
    (document.root().is_mapping() && !is_indented).then_some(keys)
}

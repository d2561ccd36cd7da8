//! Reads the commands with which a script starts an engine.

use inferx_config::{
    shell::{self, Export, GapKind, Script, Span},
    yaml::Location,
};

use crate::{
    check::{Doubt, Finding, Invocation, Item, Kind, Process, Setting, Value, Word},
    engine::Engine,
};

/// The script's servers of this engine. If it has any, what cannot be made out is added to `doubts`.
pub(super) fn invocations(script: &Script, engine: Engine, doubts: &mut Vec<Finding>) -> Vec<Invocation> {
    let servers: Vec<_> = script.servers().iter().filter(|it| it.engine() == Some(engine)).collect();
    for gap in script.gaps().iter().filter(|_| !servers.is_empty()) {
        let doubt = match gap.kind {
            GapKind::Outside => Doubt::Outside,
            GapKind::Generated => Doubt::Generated,
            GapKind::Syntax => Doubt::Syntax,
            _ => Doubt::Unreadable,
        };
        doubts.push(Finding::unknown(doubt, quoted(&gap.span), &locate(&gap.span)));
    }
    if !servers.is_empty() {
        doubts.extend(script.commands().iter().filter_map(|it| lone_flag(script, &servers, it)));
    }
    let is_router = |word: &shell::Word| word.known_prefix().ends_with("launch_router");
    let routers = script.commands().iter().filter(|command| command.words.iter().any(is_router));
    let routed: Vec<_> = routers
        .flat_map(|it| &it.words)
        .flat_map(|it| it.alternatives())
        .filter_map(|it| name_span(&it))
        .collect();
    let mut invocations = Vec::new();
    for (index, server) in servers.into_iter().enumerate() {
        let word = |word: &shell::Word| {
            let name = name_span(word);
            Word {
                text: word.text(),
                known_prefix: word.literal().is_none().then(|| word.known_prefix()),
                is_lost: word.is_lost(),
                location: locate(name.as_ref().or(word.span()).unwrap_or(server.span())),
                attached: attached_span(word).as_ref().map(locate),
                condition: word.condition().clone(),
                has_other_reader: name
                    .is_some_and(|name| routed.contains(&name) || script.deletes(name.text())),
            }
        };
        let (command, environment) =
            (server.arguments().iter().map(word), server.exports().iter().map(variable));
        invocations.push(Invocation {
            process: if server.through_dynamo() { Process::DynamoWorker } else { Process::Server },
            ..Invocation::new(
                format!("{} {index}", script.files()[0]),
                command.collect(),
                environment.collect(),
            )
        });
    }
    invocations
}

/// The text of a gap or, where a word is missing, the line before that place.
fn quoted(span: &Span) -> &str {
    let before = || span.file_text()[..span.range().start].trim_end().lines().last().unwrap_or(span.file());
    Some(span.text().trim()).filter(|it| !it.is_empty()).unwrap_or_else(|| before().trim())
}

/// The finding for a command that starts with a flag. Right after a server, that flag was surely the server's.
fn lone_flag(script: &Script, servers: &[&shell::Server], command: &shell::Command) -> Option<Finding> {
    let forms = command.words.first()?.alternatives();
    let flag = forms.iter().map(shell::Word::known_prefix).find(|it| it.starts_with('-'))?;
    let (span, start) = (&command.span, command.span.range().start);
    let spans = script.commands().iter().map(|it| &it.span);
    let earlier = spans.filter(|it| it.file() == span.file() && it.range().end <= start);
    let end = earlier.map(|it| it.range().end).max();
    let is_cut =
        servers.iter().any(|it| it.span().file() == span.file() && Some(it.span().range().end) == end);
    let kind = if is_cut { Kind::CutOff } else { Kind::Unknown(Doubt::LoneFlag) };
    Some(Finding::new(kind, flag).at(&locate(span)))
}

fn locate(span: &Span) -> Location {
    Location::new(span.file(), span.line(), span.range())
}

/// Where the word is written up to its `=`, if that is in one piece.
fn name_span(word: &shell::Word) -> Option<Span> {
    word.span_of(0..word.known_prefix().split('=').next()?.len()).filter(|it| !it.range().is_empty())
}

fn attached_span(word: &shell::Word) -> Option<Span> {
    let text = word.literal()?;
    word.span_of(text.find('=')? + 1..text.len())
}

fn variable(export: &Export) -> Setting {
    let (name, unknown) = (export.name.text(), || Value { text: "…".to_owned(), is_known: false });
    let expands = |line: &str| {
        line.match_indices(name).any(|(at, _)| {
            let goes_on =
                line[at + name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            !goes_on && (line[..at].ends_with('$') || line[..at].ends_with("${"))
        })
    };
    let text = export.name.file_text();
    let is_expanded =
        expands(text) && text.lines().filter(|line| !line.trim_start().starts_with('#')).any(expands);
    let item =
        Item { name: name.to_owned(), values: vec![export.value.clone().map_or_else(unknown, Value::known)] };
    Setting {
        condition: export.condition.clone(),
        has_other_reader: is_expanded,
        ..Setting::new(item, locate(&export.name))
    }
}

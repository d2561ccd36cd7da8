//! Recognises the commands that start an inference server.

use super::{
    Condition, Span, Withheld, Word, exports_all,
    value::{Piece, Value},
};
use crate::engine::{Engine, Names};

/// Whether a command that ends in these two words starts a server. A program may have its path.
fn is_command(command: &str, before: &str, word: &str) -> bool {
    match command.split_once(' ') {
        Some((program, last)) => word == last && before.rsplit('/').next() == Some(program),
        None => word.ends_with(command),
    }
}

/// One command that starts a server.
#[derive(Clone, Debug)]
pub struct Server {
    engine: Option<Engine>,
    through_dynamo: bool,
    span: Span,
    arguments: Vec<Word>,
    exports: Vec<Export>,
}

impl Server {
    /// The servers among `words`: several if branches build different command lines.
    pub(super) fn find(
        span: &Span,
        words: &[Word],
        names: &[String],
        exports: impl Fn() -> Vec<Export>,
    ) -> impl Iterator<Item = Self> {
        let server = move |at: usize| {
            let before = at.checked_sub(1).map_or("", |before| &names[before]);
            let starts =
                |it: &Names| it.commands.iter().any(|command| is_command(command, before, &names[at]));
            let (engine, _) = Names::all().find(|(_, it)| starts(it))?;
            // `vllm serve --omni` starts vLLM-Omni, which has flags of its own.
            let engine = engine.filter(|_| !names[at..].iter().any(|name| name == "--omni"));
            let possible = |word: &Word| word.exists() && !word.condition.excludes(&words[at].condition);
            let forms = |words: &[Word]| {
                words.iter().flat_map(Word::alternatives).filter(possible).collect::<Vec<_>>()
            };
            let mut exports = exports();
            let wrappers = forms(&words[..at]);
            let texts = Vec::from_iter(wrappers.iter().map(Word::text));
            for (index, word) in wrappers.iter().enumerate() {
                let program = texts[index].rsplit('/').next().unwrap_or_default();
                let withheld = Withheld::by(program, texts[index + 1..].iter().map(String::as_str));
                exports.iter_mut().for_each(|it| it.is_withheld |= withheld.contains(it.name.text()));
                // The last entry wins, and with `ALL`, `srun` keeps the value of a variable that is already set.
                let is_default = exports_all(texts[index].trim_start_matches("--export="));
                let place = if is_default { 0 } else { exports.len() };
                exports.splice(place..place, Export::of_word(word));
            }
            let through_dynamo = names[at].starts_with("dynamo.");
            Some(Self {
                engine,
                through_dynamo,
                span: span.clone(),
                arguments: forms(&words[at + 1..]),
                exports,
            })
        };
        (0..words.len()).filter_map(server)
    }

    /// Its engine, if there is a reader for it.
    pub fn engine(&self) -> Option<Engine> {
        self.engine
    }

    /// Whether it is a Dynamo worker, which takes flags of its own besides the engine's.
    pub fn through_dynamo(&self) -> bool {
        self.through_dynamo
    }

    /// The command as written.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// The words after the program, each in one form. Those of all branches are there, in order.
    pub fn arguments(&self) -> &[Word] {
        &self.arguments
    }

    /// What the script puts in the server's environment: an entry for each value of a variable.
    pub fn exports(&self) -> &[Export] {
        &self.exports
    }
}

/// One value that a script gives to an environment variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The name, where it is assigned.
    pub name: Span,
    /// The value, if it is fully known.
    pub value: Option<String>,
    /// The branches on which the variable has this value.
    pub condition: Condition,
    /// Whether `export -n`, or a program before the server such as `env -i` or `sudo`, may keep it back.
    pub is_withheld: bool,
}

impl Export {
    pub(super) fn of_variable(name: &str, value: &Value) -> Vec<Self> {
        let assigned = |form: Word| {
            let site = form.pieces.iter().rev().find_map(|piece| match piece {
                Piece::Site(site) if site.text() == name => Some(site.clone()),
                _ => None,
            })?;
            Some(Self { name: site, value: form.literal(), condition: form.condition, is_withheld: false })
        };
        Word::of(value.clone()).alternatives().into_iter().filter_map(assigned).collect()
    }

    /// `NAME=value`, as `env` takes it, or a list of those, as `srun --export` does.
    pub(super) fn of_word(word: &Word) -> Vec<Self> {
        let (text, is_known) = (word.text(), word.literal().is_some());
        let items = ["--export=", "--env="].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(&text);
        let is_list = text.starts_with("--export=") || text.starts_with("ALL,");
        let mut next = text.len() - items.len();
        let export = |item: &str| {
            let start = next;
            next += item.len() + 1;
            let (name, value) = item.split_once('=')?;
            let is_name =
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            Some(Self {
                name: word.span_of(start..start + name.len()).filter(|_| is_name)?,
                value: is_known.then(|| value.to_owned()),
                condition: word.condition.clone(),
                is_withheld: false,
            })
        };
        items.split(|c| is_list && c == ',').filter_map(export).collect()
    }
}

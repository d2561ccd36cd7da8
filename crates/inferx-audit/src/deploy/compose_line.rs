//! A service's `command` or `entrypoint`. One that is a string looks like shell code, but no shell reads it.

use std::sync::LazyLock;

use inferx_config::yaml::Node;
use regex::Regex;

use super::{command::Argument, project::Project, reader::Reader, text::Text, yaml::Yaml};
use crate::{
    check::{Doubt, Finding},
    pattern,
};

const MAX_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Line {
    pub(super) words: Vec<Argument>,
    /// Why the words are not those that its author meant.
    pub(super) doubt: Option<Finding>,
}

impl Reader {
    pub(super) fn line(&mut self, yaml: &Yaml, node: Node<'_>, project: &Project) -> Line {
        let text = project.text(yaml, node);
        if text.as_ref().is_some_and(|it| it.len() > MAX_BYTES) {
            self.problem(Doubt::Broken, "a command is larger than 1 MiB", &yaml.locate(node));
            return Line { words: Vec::new(), doubt: None };
        }
        let (words, fault) = match text.map(|it| cut(&it)) {
            Some((words, fault)) => (words.into_iter().map(|it| yaml.argument(it)).collect(), fault),
            None => (self.words(yaml, node, &|it| project.expand(it)), None),
        };
        let doubt = fault.map(|(place, why)| {
            Finding::unknown(Doubt::Broken, why, &place.location().unwrap_or_else(|| yaml.locate(node)))
        });
        Line {
            words: words.into_iter().map(|it| it.without_shell(|it| it.starts_with("$("))).collect(),
            doubt,
        }
    }
}

/// The words that Compose makes of `line`, and the first place at which a shell would make others.
fn cut(line: &Text) -> (Vec<Text>, Option<(Text, &'static str)>) {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let part = r#"\\.|'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\$\([^()]*\)|[^ \t\r\n\\'"`();&|<>]"#;
        pattern(&format!(r"(?s)(?<end>(?:\d+>|[;&|<>]).*)|(?<word>(?:{part})+)|[^ \t\r\n]"))
    });
    let (mut words, mut fault) = (Vec::new(), None);
    for token in TOKEN.captures_iter(line) {
        let written = line.slice(token.get_match().range());
        let why = if token.name("word").is_some() {
            words.push(unquoted(&written));
            let is_blank = written.strip_prefix('\\').is_some_and(|it| it.starts_with(char::is_whitespace));
            is_blank.then_some(
                "Compose joins no lines at a backslash, and passes on the blank after it: take it out",
            )
        } else if token.name("end").is_some() {
            let has_flags = written.split_whitespace().any(|it| it.starts_with("--"));
            has_flags
                .then_some("Compose ends the command here, and drops the flags that follow: quote the word")
        } else {
            Some("Compose refuses a quote that is not closed, and a bracket outside quotes")
        };
        fault = fault.or(why.map(|it| (written, it)));
    }
    (words, fault)
}

/// Outside single quotes, a backslash escapes any character.
fn unquoted(written: &Text) -> Text {
    let (mut word, mut quote) = (Text::default(), None);
    let mut chars = written.char_indices();
    let own = |(at, c): (usize, char)| written.slice(at..at + c.len_utf8());
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => match chars.next() {
                Some((_, 'n')) => word.push_str("\n"),
                Some((_, 't')) => word.push_str("\t"),
                next => word.push(&next.map(own).unwrap_or_default()),
            },
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => word.push(&own((at, c))),
        }
    }
    word
}

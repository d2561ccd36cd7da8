//! Files of variables, in Docker's grammar and in Compose's.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    command::{Entry, Environment, MAX_VARIABLES, Variable},
    expand::{Lookup, interpolate, is_name},
    reader::Reader,
    text::Text,
};
use crate::{check::Doubt, pattern};

/// Once the values have this many bytes in all, further references stay as they are written.
const MAX_BYTES: usize = 1 << 20;

/// How the values of an env file are written.
#[derive(Clone, Copy)]
pub(super) enum Grammar<'a> {
    /// Docker's `--env-file` takes the rest of each line as it is, with any quotes.
    Literal,
    /// Compose reads quotes, comments and references. This lookup wins over earlier lines and files.
    Quoted(Lookup<'a>),
}

impl Reader {
    /// Adds the variables of a file to those of the files before it.
    pub(super) fn env_file(&mut self, text: &Text, grammar: Grammar<'_>, environment: &mut Environment) {
        static LITERAL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)^[ \t]*(?<name>\w+)(?:=(?<bare>.*))?$"));
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
            let quoted = r#""(?<double>(?s:[^"\\]|\\.)*)"|'(?<single>(?s:[^'\\]|\\.)*)'"#;
            let value = format!(r#"(?:{quoted})(?:[ \t]*#.*)?|(?<bare>[^"'\s].*|$)"#);
            let name = r"(?:export[ \t]+)?(?<name>[\w.\[\]-]+)[ \t]*";
            pattern(&format!(r"(?m){name}(?:[=:][ \t]*(?:{value})|$)|\S.*"))
        });
        let entries = if matches!(grammar, Grammar::Literal) { &LITERAL } else { &QUOTED };
        let mut bytes = 0;
        for (count, found) in entries.captures_iter(text).filter(|it| !it[0].starts_with('#')).enumerate() {
            let part = |name: &str| found.name(name).map(|it| text.slice(it.range()));
            let at = text.part(found[0].trim()).location();
            let is_past_limit = count == MAX_VARIABLES || environment.is_overfull();
            let Some(name) = part("name").filter(|_| !is_past_limit) else {
                let why = match is_past_limit {
                    true => &format!("it has more than {MAX_VARIABLES} variables"),
                    false => "a line of an env file is not NAME=value, or its quote is not closed",
                };
                return at.iter().for_each(|at| self.problem(Doubt::Broken, why, at));
            };
            let lookup = |name: &str| match grammar {
                Grammar::Literal => None,
                Grammar::Quoted(outer) => outer(name).or_else(|| environment.get(name)),
            };
            let expand = |it: Text| if bytes < MAX_BYTES { interpolate(&it, &lookup) } else { it };
            let value = match (grammar, part("double"), part("single"), part("bare")) {
                (Grammar::Literal, .., bare) => bare,
                (_, Some(double), ..) => Some(expand(unescaped(&double, true))),
                (_, _, Some(single), _) => Some(unescaped(&single, false)),
                (.., bare) => {
                    bare.map(|it| expand(it.part(it.split(" #").next().unwrap_or_default().trim_end())))
                }
            };
            let variable = match value {
                Some(value) => Variable::new(name, Some(value), at.map(Entry::Item)),
                None => Variable::new(name.clone(), lookup(&name), Some(Entry::Passed)),
            };
            bytes += variable.value.as_ref().map_or(0, |it| it.text().len());
            environment.extend(is_name(variable.name()).then_some(variable));
        }
    }
}

/// What stands between quotes, without its escapes. A `\$` becomes the `$$` that interpolation keeps.
fn unescaped(text: &Text, is_double: bool) -> Text {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\."));
    let (mut out, mut done) = (Text::default(), 0);
    for escape in ESCAPE.find_iter(text) {
        let meant = match (is_double, &escape.as_str()[1..]) {
            (true, "n") => "\n",
            (true, "r") => "\r",
            (true, "t") => "\t",
            (true, "$") => "$$",
            (true, own @ ("\"" | "\\")) | (false, own @ "'") => own,
            _ => continue,
        };
        out.push(&text.slice(done..escape.start()));
        out.push_str(meant);
        done = escape.end();
    }
    out.push(&text.slice(done..text.len()));
    out
}

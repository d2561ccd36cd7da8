//! Files of variables, in Docker's grammar and in Compose's.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    command::{Entry, Environment, Variable},
    expand::{Lookup, interpolate, is_name},
    reader::Reader,
    text::Text,
};
use crate::{check::Doubt, pattern};

const MAX_VARIABLES: usize = 2000;
/// Once the values have this many bytes in all, further references stay as they are written.
const MAX_BYTES: usize = 1 << 20;

/// How the values of an env file are written.
#[derive(Clone, Copy)]
pub(super) enum Grammar<'a> {
    /// Docker's `--env-file` takes the rest of each line as it is, with any quotes.
    Literal,
    /// Compose reads quotes, comments and references. This lookup wins over the file's earlier lines.
    Quoted(Lookup<'a>),
}

impl Reader {
    pub(super) fn env_file(&mut self, text: &Text, grammar: Grammar<'_>) -> Environment {
        static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*((\w+)=(?<bare>.*))"));
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
            let value = r#""(?<double>(?s:[^"\\]|\\.)*)"|'(?<single>(?s:[^'\\]|\\.)*)'|(?<bare>.*)"#;
            pattern(&format!(r"(?m)^[ \t]*((?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:{value}).*)"))
        });
        let entries = if matches!(grammar, Grammar::Literal) { &LITERAL } else { &QUOTED };
        let (mut environment, mut bytes) = (Environment::default(), 0);
        for (count, found) in entries.captures_iter(text).enumerate() {
            let (line, name) = (text.part(found[1].trim_end()), text.part(&found[2]));
            if let Some(at) = line.location().filter(|_| count == MAX_VARIABLES) {
                self.problem(Doubt::Broken, &format!("it has more than {MAX_VARIABLES} variables"), &at);
                break;
            }
            let part = |name: &str| found.name(name).map(|it| text.slice(it.range()));
            let bare = part("bare").unwrap_or_default();
            let value = match (grammar, part("double"), part("single")) {
                (Grammar::Literal, ..) => bare,
                (_, _, Some(single)) => unescaped(&single, false),
                (Grammar::Quoted(outer), double, _) => {
                    let uncommented = || bare.part(bare.split(" #").next().unwrap_or_default().trim_end());
                    let lookup = |name: &str| outer(name).or_else(|| environment.get(name));
                    let written = double.map_or_else(uncommented, |it| unescaped(&it, true));
                    if bytes < MAX_BYTES { interpolate(&written, &lookup) } else { written }
                }
            };
            bytes += value.len();
            let entry = line.location().map(Entry::Item);
            environment.extend(is_name(&name).then(|| Variable::new(name, Some(value), entry)));
        }
        environment
    }
}

/// What stands between quotes, without its escapes. A `\$` becomes the `$$` that interpolation keeps.
fn unescaped(text: &Text, is_double: bool) -> Text {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\."));
    let (mut out, mut done) = (Text::default(), 0);
    for escape in ESCAPE.find_iter(text) {
        let meant = match (is_double, &escape.as_str()[1..]) {
            (true, "n") => "\n",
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

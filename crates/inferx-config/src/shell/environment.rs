//! What the files that run before a script put in its environment.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use regex::Regex;

use super::Span;
use crate::pattern;

/// A variable's name in capitals, after the `$` or `${` that expands it.
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(\$\{?)?\b([A-Z][A-Z0-9_]*)\b"));
/// `=word`, `=$NAME` or `=${NAME:-word}`, with or without quotes, up to the end of a word.
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
    let value = r"(?:([\w./][\w./:+-]*)|\$(\w+)|\$\{(\w+)(?::-([\w./][\w./:+-]*)?)?\})";
    pattern(&format!(r#"(?-u)\A=(?:"{value}"|'{value}'|{value}"?)(?:\s|;|\z)"#))
});
static MOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"-v "?\$\{?([A-Z_]+)\}?"?:(/[A-Za-z0-9_./-]+)"#));

/// All that may set a script's variables before it starts. A variable that none of it names is not set,
/// so `${NAME:-word}` gives the word.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    setters: Vec<Arc<Setters>>,
    certain: HashMap<String, Vec<Span>>,
}

#[derive(Debug, Default)]
struct Setters {
    /// `None` for a variable that may be given any value.
    values: HashMap<String, Option<Vec<Span>>>,
    /// The paths at which it mounts a file that only passes variables on.
    mounts: Vec<String>,
}

impl Environment {
    /// Adds a text that is run for this script alone. The plain values that it assigns are possible ones.
    #[must_use]
    pub fn with_own(self, path: &str, text: &str) -> Self {
        self.with(Setters::of(path, text))
    }

    /// Adds a launcher or a workflow that runs other scripts too. What it sets may have any value.
    #[must_use]
    pub fn with_shared(self, path: &str, text: &str) -> Self {
        let mut setters = Setters::of(path, text);
        setters.values.values_mut().for_each(|values| _ = values.take_if(|it| !it.is_empty()));
        self.with(setters)
    }

    /// Says that a variable always has one of these values, whatever else names it. None says nothing.
    #[must_use]
    pub fn with_certain<'v>(mut self, name: &str, values: impl IntoIterator<Item = &'v str>) -> Self {
        self.certain.insert(name.to_owned(), values.into_iter().map(|it| Span::whole(name, it)).collect());
        self
    }

    /// The values of a variable that is always set.
    pub(super) fn certain(&self, name: &str) -> Option<&[Span]> {
        self.certain.get(name).map(Vec::as_slice).filter(|values| !values.is_empty())
    }

    fn with(mut self, setters: Setters) -> Self {
        self.setters.push(Arc::new(setters));
        self
    }

    /// The values that a variable may be given. `None` if it may be given any.
    pub(super) fn values(&self, name: &str) -> Option<Vec<Span>> {
        let is_sought = NAME.find(name).is_some_and(|found| found.len() == name.len());
        let all =
            self.setters.iter().filter_map(|it| it.values.get(name).cloned()).collect::<Option<Vec<_>>>();
        all.filter(|_| is_sought).map(|values| values.concat())
    }

    /// Whether sourcing the file at this path only gives variables the values that they have outside.
    pub(super) fn passes_on(&self, path: &str) -> bool {
        self.setters.iter().any(|it| it.mounts.iter().any(|mount| mount == path))
    }
}

impl Setters {
    fn of(path: &str, text: &str) -> Self {
        let (file, mut setters, mut start) = (Span::whole(path, text), Self::default(), 0);
        for line in text.split_inclusive('\n') {
            let span = file.at(start..start + line.len());
            start += line.len();
            for found in NAME.captures_iter(line).filter(|_| !line.trim_start().starts_with('#')) {
                let (name, rest) = (&found[2], span.slice(found.get_match().end()..line.len()));
                if found.get(1).is_none() || rest.text().starts_with(":=") {
                    let known = setters.values.entry(name.to_owned()).or_insert(Some(Vec::new()));
                    *known = known.take().zip(assigned(name, &rest)).map(|(old, new)| [old, new].concat());
                }
            }
        }
        let mounts = MOUNT.captures_iter(text).filter(|found| only_passes_on(&file, &found[1]));
        Self { mounts: mounts.map(|found| found[2].to_owned()).collect(), ..setters }
    }
}

/// The value that `rest`, which follows a name, gives it. There is none if it keeps the one that it has.
fn assigned(name: &str, rest: &Span) -> Option<Vec<Span>> {
    let found = ASSIGNED.captures(rest.text())?;
    let mut values = Vec::new();
    for (at, group) in found.iter().skip(1).enumerate().filter_map(|(at, group)| Some((at, group?))) {
        match at % 4 {
            1 | 2 if group.as_str() != name => return None,
            1 | 2 => {}
            _ => values.push(rest.slice(group.range())),
        }
    }
    Some(values)
}

/// Whether the file that `variable` names is written once, from a here-document of `NAME=${NAME:-}` lines.
fn only_passes_on(file: &Span, variable: &str) -> bool {
    let (text, quoted) = (file.text(), format!("> \"${variable}\""));
    let body = text.split_once(&format!("cat {quoted} <<EOF")).and_then(|(_, rest)| rest.split_once("\nEOF"));
    let keeps =
        |line: &str| line.split_once('=').is_some_and(|(name, value)| value == format!("${{{name}:-}}"));
    let writes =
        [quoted, format!("> ${variable}"), format!("> \"${{{variable}}}"), format!("> ${{{variable}}}")];
    let writes =
        text.lines().filter(|line| !line.contains("->") && writes.iter().any(|it| line.contains(it)));
    writes.count() == 1 && body.is_some_and(|(body, _)| body.split_whitespace().all(keeps))
}

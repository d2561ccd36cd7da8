//! An edit inside a variable's value reaches every use of that variable. This finds the uses that it would break.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::{check::Step, pattern};

/// How many bytes before an edit its variable's name may stand.
const REACH: usize = 8192;

/// A change of `range` in `text`.
pub(crate) struct Cut<'a> {
    pub(crate) text: &'a str,
    pub(crate) range: Range<usize>,
    pub(crate) is_removal: bool,
}

impl Cut<'_> {
    /// Refuses it if it would break a use in `texts`. The name of the step's setting is written in `named_in`.
    pub(crate) fn check(&self, step: &Step, named_in: &str, texts: &[&str]) -> Result<(), String> {
        static BY_REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:[\s"',=:\\]|- |value)*\$"#));
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[{(]?([A-Za-z_]\w*)[})]?"));
        let (Step::Change(old, _) | Step::Delete(old) | Step::Add(old, _)) = step else { return Ok(()) };
        let (name, span) = (old.item.name.as_str(), old.location.span());
        let is_renamed = matches!(step, Step::Change(_, new) if new.name != name);
        if is_renamed && !old.item.is_flag() && texts.iter().any(|it| unsets(it, name)) {
            return Err("it is also unset, under its old name".to_owned());
        }
        let is_value = matches!(step, Step::Change(..))
            && !self.is_removal
            && !(self.text == named_in && self.range.contains(&span.start))
            && BY_REFERENCE.is_match(named_in.get(span.end..).unwrap_or_default());
        let holders = self.holders();
        if is_value && holders.is_empty() {
            return Err("its value is handed on from elsewhere, and may have other uses".to_owned());
        }
        for text in texts.iter().filter(|_| !holders.is_empty()) {
            for found in REFERENCE.captures_iter(text).filter(|it| holders.contains(&&it[1])) {
                let at = found.get_match().range();
                let is_own = *text == self.text
                    && text.get(at.start..self.range.start).is_some_and(|it| !it.contains(['}', ' ', '\n']));
                let usage = Use::at(text, at);
                let why = match is_value {
                    _ if is_own || usage.is_only_shown() => continue,
                    true if !usage.follows(name) => "has other uses",
                    false if usage.is_tested(name, self.is_whole(), self.is_removal) => "is tested",
                    false if self.is_removal && self.is_whole() && usage.is_one_word() => {
                        "would be passed as an empty argument"
                    }
                    _ => continue,
                };
                return Err(format!("it is written in the variable {}, which {why}", &found[1]));
            }
        }
        Ok(())
    }

    /// The variables in whose value it lies: in shell code, a default, a Dockerfile or YAML.
    fn holders(&self) -> Vec<&str> {
        static OPENINGS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
            [
                r#"(?:^|[\s;"'\[,\x{feff}])([A-Za-z_]\w*)\+?=(?:"[^"]*|'[^']*|\([^()]*|[^\s"';]*)\z"#,
                r"\$\{(\w+):?[-=][^}]*\z",
                r#"name"?: *["']?(\w+)["']?,?\s+"?value"?: [^\n}]*\z"#,
                r#"[\s{,](\w+): +["']?[^\s"']*\z"#,
                r"\bENV +(\w+) [^\n]*\z",
                r"\bfor +(\w+) +in [^;\n]*\z",
            ]
            .map(pattern)
        });
        let end = self.range.start;
        let before = (end.saturating_sub(REACH)..=end).find_map(|at| self.text.get(at..end)).unwrap_or("");
        OPENINGS.iter().filter_map(|it| Some(it.captures(before)?.get(1)?.as_str())).collect()
    }

    /// Whether it is all of the value.
    fn is_whole(&self) -> bool {
        let (before, after) = (&self.text[..self.range.start], &self.text[self.range.end..]);
        match before.strip_suffix(['"', '\'', '(']) {
            Some(_) => after.starts_with(['"', '\'', ')']),
            None => before.ends_with(['=', '-']) || before.ends_with(": ") || after.starts_with(')'),
        }
    }
}

/// Whether `unset` or `env -u` takes this variable away.
fn unsets(text: &str, name: &str) -> bool {
    static UNSET: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)^[^#\n]*?(?:\bunset[ =]([\w "'-]+)|\benv\b([^#\n]*\s-u[^#\n]*))"#));
    let lists = UNSET.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    lists.flat_map(|it| it.as_str().split([' ', '"', '\''])).any(|word| word.trim_start_matches("-u") == name)
}

/// The text around one reference to a variable.
struct Use<'a> {
    /// All that comes before it.
    above: &'a str,
    /// Its line, on each side of it.
    before: &'a str,
    after: &'a str,
}

impl<'a> Use<'a> {
    fn at(text: &'a str, range: Range<usize>) -> Self {
        let above = &text[..range.start];
        let before = above.rsplit('\n').next().unwrap_or_default().trim_start();
        Self { above, before, after: text[range.end..].lines().next().unwrap_or_default().trim_end() }
    }

    /// In a comment, or printed for a person.
    fn is_only_shown(&self) -> bool {
        let is_plain = [self.before, self.after].iter().all(|it| !it.contains(['|', '>', ';', '&']));
        self.before.starts_with('#') || self.before.starts_with("echo ") && is_plain
    }

    /// Whether it is the value of this flag or variable.
    fn follows(&self, name: &str) -> bool {
        let is_gap = |c: char| c.is_whitespace() || "\"',=:\\-$".contains(c);
        self.above.trim_end_matches(is_gap).trim_end_matches("value").trim_end_matches(is_gap).ends_with(name)
    }

    /// Whether a test of it may come out differently once the setting `name` is edited.
    fn is_tested(&self, name: &str, is_whole: bool, is_removal: bool) -> bool {
        static TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\[ |\btest |\bcase )[^\];]*\z"));
        let operator = self.before.trim_end_matches(['"', ' ', '\\', '$']);
        if operator.ends_with(" -n") || operator.ends_with(" -z") {
            return is_whole && is_removal;
        }
        let is_named = [self.before, self.after].iter().any(|it| it.contains(name.trim_start_matches('-')));
        let is_test =
            TEST.is_match(self.before) || self.before.contains("grep ") || self.after.contains("grep ");
        is_test && (is_whole || is_named || operator.ends_with("case"))
    }

    /// Whether it is an argument even when it is empty: in quotes of its own, or as an item of a list.
    fn is_one_word(&self) -> bool {
        // `${X:-}` is the same word as `$X`.
        let after = self.after.trim_start_matches(":-}").trim_start_matches("[*]}").trim_start_matches('\\');
        let before = self.before.trim_end_matches(['\\', '$']);
        let is_quoted = ['"', '\''].into_iter().any(|quote| {
            before.strip_suffix(quote).is_some_and(|it| !it.ends_with(['=', '+'])) && after.starts_with(quote)
        });
        let (before, after) = (before.trim_end(), after.trim_start());
        let is_item = before == "-" || before.ends_with(['[', ',']);
        is_quoted || is_item && (after.is_empty() || after.starts_with([',', ']', '#']))
    }
}

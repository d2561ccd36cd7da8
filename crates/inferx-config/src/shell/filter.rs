//! The few ways of working on text that scripts use on their flags: deleting one, trimming, and `printf`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Span, Word,
    machine::Machine,
    value::{Piece, Value},
};

/// The pattern in `${NAME//--flag/}` or in `sed 's/--flag//g'`, which deletes a flag and adds nothing.
pub(super) fn deleted_flag(code: &Span) -> Option<Span> {
    static DELETION: LazyLock<Regex> = LazyLock::new(|| {
        let expansion = r"\$\{\w+//?( ?--[\w =.-]*\w ?)/?\}";
        let sed = r#"sed (?:-[Er] )?['"]s/( ?--\w[^/|$]*[^/|$-])//g?['"]"#;
        crate::pattern(&format!(r"\A(?:{expansion}|{sed})\z"))
    });
    let text = Some(code.text()).filter(|text| text.contains("--"))?;
    let pattern = DELETION.captures(text)?.iter().skip(1).flatten().next()?;
    Some(code.slice(pattern.range()))
}

/// Whether an expansion of `name` is the idiom that takes blanks off one end.
pub(super) fn only_trims(code: &str, name: &str) -> bool {
    [("#", "%%[![:space:]]*"), ("%", "##*[![:space:]]")]
        .iter()
        .any(|(outer, inner)| code == format!("${{{name}{outer}\"${{{name}{inner}}}\"}}"))
}

/// What `printf` prints, if its format is written out and holds nothing special but `%s` and `\n`.
pub(super) fn printed(words: &[Word]) -> Option<Value> {
    let (format, arguments) = words.split_first()?;
    let [Piece::Text(format)] = &format.pieces[..] else { return None };
    let (text, slots) = (format.text(), format.text().matches("%s").count());
    let is_plain = !text.replace("%s", "").replace("\\n", "").contains(['%', '\\']);
    let is_fixed = arguments.iter().all(|word| !word.condition.is_conditional());
    if !is_plain || !is_fixed || slots == 0 || !arguments.len().is_multiple_of(slots) {
        return None;
    }
    let (mut out, mut values) = (Value::new(), arguments.iter());
    for _ in 0..(arguments.len() / slots).max(1) {
        let mut start = 0;
        for (at, mark) in text.match_indices(['%', '\\']) {
            out.push(Piece::Text(format.slice(start..at)));
            match mark {
                "%" => out.extend(values.next().into_iter().flat_map(|word| word.pieces.clone())),
                _ => out.push(Piece::Space),
            }
            start = at + 2;
        }
        out.push(Piece::Text(format.slice(start..text.len())));
    }
    out.retain(|piece| !matches!(piece, Piece::Text(span) if span.text().is_empty()));
    Some(out)
}

impl Machine<'_> {
    /// The value without a flag. In a branch the flag stays, since some other path keeps it.
    pub(super) fn delete(&mut self, pattern: &Span, value: Value) -> Value {
        if !self.script.patterns.contains(pattern) {
            self.script.patterns.push(pattern.clone());
        }
        if self.open_branches > 0 { value } else { without(pattern.text(), &value) }
    }
}

fn without(pattern: &str, value: &[Piece]) -> Value {
    let mut out = Value::new();
    for piece in value {
        match piece {
            Piece::Text(span) if span.text().contains(pattern) => {
                let (text, mut start) = (span.text(), 0);
                for (at, _) in text.match_indices(pattern).chain([(text.len(), "")]) {
                    out.extend((start < at).then(|| Piece::Text(span.slice(start..at))));
                    start = at + pattern.len();
                }
            }
            Piece::Choice(choice) => out.push(Piece::map_arms(choice, |arm| without(pattern, arm))),
            other => out.push(other.clone()),
        }
    }
    out
}

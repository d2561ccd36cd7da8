//! Writes a scalar the way its neighbours are written.

use serde_json::Value;

use super::splice::Splice;
use crate::yaml::{Node, Scalar, Style};

pub(super) fn value(scalar: Scalar<'_>) -> Value {
    match scalar {
        Scalar::Null => Value::Null,
        Scalar::Bool(value) => value.into(),
        Scalar::Int(value) => value.into(),
        Scalar::Float(value) => value.into(),
        Scalar::Str(text) => text.into(),
    }
}

/// Puts `value` in the place of a scalar, in that scalar's style.
pub(super) fn replace(old: Node<'_>, value: &Value) -> Splice {
    let (source, range) = (&old.document().text()[old.span()], old.span());
    if super::to_value(old) == *value {
        return Splice { range, text: source.to_owned() };
    }
    let holder = old.parent().unwrap_or(old);
    if old.style() == Style::Block {
        // The text of a `|` or `>` scalar lies below its header, which has to go too.
        let before = &old.document().text()[..range.start];
        let header = before.trim_end().rsplit('\n').next().unwrap_or_default();
        let marker = header.split(" #").next().and_then(|header| header.rfind(['|', '>']));
        let start = marker
            .filter(|_| !source.starts_with(['|', '>']))
            .map(|at| before.trim_end().len() - header.len() + at);
        let range = start.unwrap_or(range.start)..range.start + source.trim_end().len();
        let header = old.document().text()[range.clone()].lines().next().unwrap_or_default();
        let comment = header.find('#').map_or("", |at| &header[header[..at].trim_end().len()..]);
        return Splice { range, text: spell(value, Style::Plain, holder) + comment };
    }
    let gap = if range.is_empty() { " " } else { "" };
    Splice { range, text: format!("{gap}{}", spell(value, old.target().style(), holder)) }
}

/// A scalar inside `holder`, in `style` if that can carry it.
pub(super) fn spell(value: &Value, style: Style, holder: Node<'_>) -> String {
    let Value::String(text) = value else {
        // YAML 1.1 takes `1e-7` for a string, and `1.0e-7` for a number.
        let written = value.to_string();
        return if value.is_f64() && !written.contains('.') { written.replace('e', ".0e") } else { written };
    };
    let style = match style {
        Style::SingleQuoted | Style::DoubleQuoted => style,
        _ if can_be_plain(text, holder.style() == Style::Flow) => return text.clone(),
        _ => usual_quotes(holder),
    };
    if style == Style::SingleQuoted && !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    double_quoted(text)
}

pub(in crate::edit) fn double_quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if needs_escape(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn usual_quotes(holder: Node<'_>) -> Style {
    let mut styles = holder.entries().map(|entry| entry.value).chain(holder.items()).map(Node::style);
    styles
        .find(|style| matches!(style, Style::SingleQuoted | Style::DoubleQuoted))
        .unwrap_or(Style::DoubleQuoted)
}

/// Cautious: a needless pair of quotes does no harm.
pub(in crate::edit) fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./:#@+=".contains(c) || (c == ',' && !in_flow);
    let is_date = matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', b'0'..=b'9', ..]);
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '/')
        && text.chars().all(is_safe)
        && !text.ends_with(':')
        && !is_date
        && Scalar::of_plain(text) == Scalar::Str(text)
}

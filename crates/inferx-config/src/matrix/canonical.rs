//! JSON with one spelling for each value: what upstream hashes, and what rows are grouped by.

use std::fmt::Write;

use inferx_registry::Digest;

use super::Value;

/// An object of these fields: keys sorted, no spaces, only ASCII, and floats as Python prints them.
pub(super) fn object<'a>(fields: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let mut out = String::with_capacity(256);
    write_object(&mut out, fields);
    out
}

pub(super) fn sha256(text: &str) -> String {
    Digest::of(text.as_bytes()).hex().to_owned()
}

fn write_object<'a>(out: &mut String, fields: impl Iterator<Item = (&'a str, &'a Value)>) {
    let mut fields: Vec<_> = fields.collect();
    fields.sort_unstable_by_key(|&(key, _)| key);
    out.push('{');
    for (index, (key, value)) in fields.into_iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        write_string(out, key);
        out.push(':');
        write_value(out, value);
    }
    out.push('}');
}

fn write_value(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Int(value) => _ = write!(out, "{value}"),
        Value::Float(value) => out.push_str(&float(*value)),
        Value::Str(text) => write_string(out, text),
        Value::Map(fields) => write_object(out, fields.iter()),
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_value(out, item);
            }
            out.push(']');
        }
    }
}

fn write_string(out: &mut String, text: &str) {
    out.push('"');
    text.encode_utf16().for_each(|unit| write_unit(out, unit));
    out.push('"');
}

fn write_unit(out: &mut String, unit: u16) {
    match u8::try_from(unit) {
        Ok(b'\x08') => out.push_str("\\b"),
        Ok(b'\x0c') => out.push_str("\\f"),
        Ok(byte @ (b'"' | b'\\' | b'\n' | b'\r' | b'\t')) => out.extend(char::from(byte).escape_default()),
        Ok(byte @ b' '..=b'~') => out.push(byte.into()),
        _ => _ = write!(out, "\\u{unit:04x}"),
    }
}

/// Rust and Python pick the same digits and turn to an exponent at the same sizes, but Python gives
/// the exponent a sign and two digits.
fn float(value: f64) -> String {
    let shortest = format!("{value:?}").replace("inf", "Infinity");
    match shortest.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => shortest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_spells_values_as_python_does() {
        let written = r#"{"b": [0.90, 1.0, 1e-5, 1e16, 0.0001], "a": {"z": null, "é": "a/\"\n\u007f😀"}}"#;
        let Value::Map(fields) = serde_json::from_str(written).unwrap() else { panic!("not an object") };
        assert_eq!(
            object(fields.iter()),
            r#"{"a":{"z":null,"\u00e9":"a/\"\n\u007f\ud83d\ude00"},"b":[0.9,1.0,1e-05,1e+16,0.0001]}"#
        );
    }
}

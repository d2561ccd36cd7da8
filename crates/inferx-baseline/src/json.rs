//! JSON as Python, shells and the dashboard write it.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, Unexpected, Visitor},
};

/// A document that does not hold what it should. The message names the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

impl ParseError {
    /// Long messages lose their middle: they quote the input, and end with the place.
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        let message: Vec<char> = cause.to_string().chars().collect();
        Self(match message.len() {
            ..=300 => message.iter().collect(),
            length => message[..200].iter().chain(&['…']).chain(&message[length - 99..]).collect(),
        })
    }
}

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ParseError> {
    read(bytes, |text| serde_json::from_str(text))
}

/// Decodes `bytes` for `parse`, which gets a second try if Python wrote `NaN` or `Infinity`.
pub(crate) fn read<T>(bytes: &[u8], parse: impl Fn(&str) -> serde_json::Result<T>) -> Result<T, ParseError> {
    // A byte-order mark selects UTF-16, which PowerShell writes.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(ParseError::new("not UTF-8 text"));
    }
    if text.trim().is_empty() {
        return Err(ParseError::new("it is empty"));
    }
    let parsed = parse(&text).or_else(|error| match error.is_syntax() {
        true => parse(&without_non_finite(&text)),
        false => Err(error),
    });
    parsed.map_err(|error| match error.is_data() {
        true => ParseError::new(error),
        false if is_table(&text) => ParseError::new("it is a table such as CSV, and only JSON is read"),
        false => ParseError::new(format_args!("not valid JSON: {error}")),
    })
}

fn is_table(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or_default();
    !first.starts_with(['{', '[', '<']) && first.contains([',', ';', '\t'])
}

fn without_non_finite(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut rest, mut in_string, mut escaped) = (text, false, false);
    while let Some(c) = rest.chars().next() {
        let word = || ["NaN", "Infinity", "-Infinity"].iter().find_map(|word| rest.strip_prefix(word));
        if !in_string && let Some(after) = word() {
            out.push_str("null");
            rest = after;
            continue;
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        out.push(c);
        rest = &rest[c.len_utf8()..];
    }
    out
}

/// A value that may come as itself or as a string. Null and `""` are no value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loose<T>(pub(crate) Option<T>);

impl<T> Default for Loose<T> {
    fn default() -> Self {
        Self(None)
    }
}

pub(crate) trait Scalar: Sized {
    const EXPECTED: &str;

    fn from_number(number: f64) -> Option<Self>;

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok().and_then(Self::from_number)
    }

    fn from_bool(_: bool) -> Option<Self> {
        None
    }
}

impl Scalar for f64 {
    const EXPECTED: &str = "a number";

    fn from_number(number: f64) -> Option<Self> {
        Some(number)
    }
}

impl Scalar for u64 {
    const EXPECTED: &str = "a whole number";

    fn from_number(number: f64) -> Option<Self> {
        // Past 2^53 a float no longer holds every integer.
        (number.fract() == 0.0 && (0.0..9e15).contains(&number)).then_some(number as Self)
    }
}

impl Scalar for u32 {
    const EXPECTED: &str = "a whole number below 2^32";

    fn from_number(number: f64) -> Option<Self> {
        u64::from_number(number)?.try_into().ok()
    }
}

impl Scalar for bool {
    const EXPECTED: &str = "true or false";

    fn from_number(number: f64) -> Option<Self> {
        (number == 0.0 || number == 1.0).then_some(number == 1.0)
    }

    fn from_text(text: &str) -> Option<Self> {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        (is("true") || is("false") || is("none")).then(|| is("true"))
    }

    fn from_bool(value: bool) -> Option<Self> {
        Some(value)
    }
}

impl<'de, T: Scalar> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LooseVisitor(PhantomData))
    }
}

struct LooseVisitor<T>(PhantomData<T>);

impl<T: Scalar> LooseVisitor<T> {
    fn require<E: de::Error>(self, value: Option<T>, found: Unexpected<'_>) -> Result<Loose<T>, E> {
        value.map(|value| Loose(Some(value))).ok_or_else(|| E::invalid_value(found, &self))
    }
}

impl<T: Scalar> Visitor<'_> for LooseVisitor<T> {
    type Value = Loose<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Loose(None))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        self.require(T::from_bool(value), Unexpected::Bool(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        self.require(T::from_number(value as f64), Unexpected::Unsigned(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.require(T::from_number(value as f64), Unexpected::Signed(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
        self.require(T::from_number(value), Unexpected::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        match text.trim() {
            "" => Ok(Loose(None)),
            text => self.require(T::from_text(text), Unexpected::Str(text)),
        }
    }
}

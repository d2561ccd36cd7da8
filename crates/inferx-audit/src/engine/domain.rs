//! The values that a flag, a key or a variable takes.

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Origin, is_default};

/// What the source says of a setting's values. The default says nothing, and so takes any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Domain {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) types: Vec<Type>,
    /// The words that it takes beside those types: a `Literal`'s, an enumeration's or a registry's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) names: Vec<String>,
    /// Whether a plugin or a converter may take other words.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_open: bool,
    /// Whether letter case, and dashes for underscores, are all one to it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_loose: bool,
    /// The engine's own regular expression for an integer with a suffix, such as `32k`.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) suffixed: Option<String>,
    /// Each an operator such as `>=`, and a number.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) bounds: Vec<(String, String)>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retired: Vec<RetiredValue>,
    /// Where the names or the type are declared, if not with the setting.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Type {
    /// The word `None`.
    Null,
    Bool,
    Integer,
    /// An integer whose converter was not found, and which may be written as `4K` or as `auto`.
    Size,
    Number,
    Text,
    List,
    Object,
}

/// A value that parses, and that the engine then says is gone or going.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct RetiredValue {
    /// `None` stands for every value that is not off.
    pub(crate) value: Option<String>,
    pub(crate) fate: Fate,
    /// The value that the engine uses in its place.
    pub(crate) instead: Option<String>,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fate {
    /// It is an old name of another value.
    Renamed,
    /// The server starts, and does something else.
    Ignored,
    /// The server stops with this message.
    Refused(String),
}

/// How a value stands to a [`Domain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    Fits,
    /// It is not among names to which others may be added.
    Unlisted,
    /// It is not among the only names.
    NoChoice,
    /// It has another type, or is out of range.
    Misfit,
}

impl Domain {
    pub(super) fn of(types: impl IntoIterator<Item = Type>) -> Self {
        Self { types: types.into_iter().collect(), ..Self::default() }
    }

    /// A word of a command line is a JSON string here. Text converts as it does in Python and pydantic.
    pub(crate) fn judge(&self, value: &Value) -> Fit {
        let text = spelled(value);
        if value.is_null() || self.lists(&text) {
            return Fit::Fits;
        }
        let is_typed = self.types.iter().any(|kind| kind.takes(value, &text)) || self.is_suffixed(&text);
        match (self.names.is_empty(), self.is_open) {
            (false, true) if !is_typed => Fit::Unlisted,
            (false, false) if !is_typed => Fit::NoChoice,
            _ if !is_typed && !self.types.is_empty() || !self.is_in_range(&text) => Fit::Misfit,
            _ => Fit::Fits,
        }
    }

    pub(crate) fn lists(&self, word: &str) -> bool {
        self.names.iter().any(|name| name == word || self.is_loose && loose(name) == loose(word))
    }

    pub(crate) fn retires(&self, value: &Value) -> Option<&RetiredValue> {
        let is_on = |text: &str| !matches!(&*text.to_lowercase(), "false" | "0" | "null" | "none" | "");
        self.retired.iter().find(|it| {
            let text = spelled(value);
            it.value.as_ref().map_or_else(|| is_on(&text), |retired| *retired == text)
        })
    }

    /// Its types and range in Python's words, such as `int >= 1`.
    pub(crate) fn wanted(&self) -> String {
        let types = self.types.iter().filter(|it| **it != Type::Null).map(|it| it.name());
        let bounds = self.bounds.iter().map(|(operator, limit)| format!("{operator} {limit}"));
        let parts = [Vec::from_iter(types).join(" | "), Vec::from_iter(bounds).join(", ")];
        parts.join(" ").trim().to_owned()
    }

    /// A pattern that only Python can read takes any text.
    fn is_suffixed(&self, text: &str) -> bool {
        let pattern = self.suffixed.as_ref().map(|it| Regex::new(&format!("^(?:{it})$")));
        pattern.is_some_and(|it| it.ok().is_none_or(|it| it.is_match(text.trim())))
    }

    fn is_in_range(&self, text: &str) -> bool {
        let Some(value) = number(text).or_else(|| Some(size(text.trim_end_matches('i'))? as f64)) else {
            return true;
        };
        self.bounds.iter().all(|(operator, limit)| {
            number(limit).is_none_or(|limit| match operator.as_str() {
                ">" => value > limit,
                ">=" => value >= limit,
                "<" => value < limit,
                _ => value <= limit,
            })
        })
    }
}

impl Type {
    fn takes(self, value: &Value, text: &str) -> bool {
        const TRUTHS: [&str; 12] = ["true", "false", "1", "0", "yes", "no", "on", "off", "y", "n", "t", "f"];
        let is_whole = || number(text).is_some_and(|it| it.fract() == 0.0);
        match self {
            Self::Null => matches!(text, "None" | ""),
            Self::Bool => TRUTHS.contains(&&*text.to_lowercase()),
            Self::Integer if value.is_string() => text.trim().replace('_', "").parse::<i128>().is_ok(),
            Self::Integer => value.is_boolean() || is_whole(),
            Self::Size => {
                let digits = text.strip_suffix(['k', 'K', 'm', 'M', 'g', 'G', 't', 'T']);
                text.eq_ignore_ascii_case("auto") || is_whole() || digits.and_then(number).is_some()
            }
            Self::Number => value.is_boolean() || number(text).is_some(),
            Self::Text => !value.is_array() && !value.is_object(),
            Self::List => text.trim_start().starts_with('['),
            Self::Object => text.trim_start().starts_with('{'),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Null => "None",
            Self::Bool => "bool",
            Self::Integer | Self::Size => "int",
            Self::Number => "float",
            Self::Text => "str",
            Self::List => "JSON list",
            Self::Object => "JSON object",
        }
    }
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The converters that engines put before a list of choices change case and separators.
pub(super) fn loose(word: &str) -> String {
    word.to_lowercase().replace('-', "_")
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok()
}

/// An integer with a suffix as vLLM counts it: `1.5k` is 1,500, and `1K` is 1,024 and takes no fraction.
pub(crate) fn size(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let power = 1 + "kmgt".find(&suffix.to_ascii_lowercase())? as u32;
    let is_plain = digits.splitn(2, '.').all(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()));
    match suffix.starts_with(char::is_lowercase) {
        _ if !is_plain => None,
        true => Some((number(digits)? * 1000_u64.pow(power) as f64) as u64),
        false => Some(digits.parse::<u64>().ok()?.saturating_mul(1024_u64.pow(power))),
    }
}

//! What the config checks, the audit and preflight report.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::yaml::{Location, Problem};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// Evidence for the reader.
    Note,
    /// It works, or could not be checked, and is worth a look.
    Warning,
    /// A run fails on it, or measures something other than the config says.
    Error,
}

/// One thing that a check found. It serializes as `rule`, `severity`, `family`, `file`, `line`,
/// `message` and its details.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The stable id of the check, such as `image-drift`.
    pub rule: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The family that it is about; `None` for a whole file.
    pub family: Option<String>,
    /// Where it is, if it is in a file.
    pub location: Option<Location>,
    /// What was found, as plain text that may hold outside names.
    pub message: String,
    /// The same in Simplified Chinese, where a pull request may show it.
    pub chinese: Option<String>,
    /// The same as a problem that can show its source line.
    pub snippet: Option<Problem>,
    /// Further lines for a person: evidence, and what can be done.
    pub notes: Vec<String>,
    /// Whether the edits that come with it mend it.
    pub is_migrated: bool,
    /// Further keys for programs.
    pub details: Map<String, Value>,
}

impl Finding {
    /// A finding with no family, place or details.
    pub fn new(rule: &'static str, severity: Severity, message: impl Into<String>) -> Self {
        let (family, location, chinese, snippet, notes, details) = Default::default();
        let message = message.into();
        Self {
            rule,
            severity,
            family,
            location,
            message,
            chinese,
            snippet,
            notes,
            is_migrated: false,
            details,
        }
    }

    /// A finding with the place, the message and the source line of `problem`.
    pub fn of(rule: &'static str, severity: Severity, problem: Problem) -> Self {
        let finding = Self::new(rule, severity, problem.message());
        Self { location: Some(problem.location().clone()), snippet: Some(problem), ..finding }
    }

    /// Whether it is an error that no edit mends.
    pub fn blocks(&self) -> bool {
        self.severity == Severity::Error && !self.is_migrated
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shared = [
            ("rule", json!(self.rule)),
            ("severity", json!(self.severity)),
            ("family", json!(self.family)),
            ("file", json!(self.location.as_ref().map(Location::file))),
            ("line", json!(self.location.as_ref().map(Location::line))),
            ("message", json!(self.message)),
        ];
        let details = self.details.iter().map(|(key, value)| (key.as_str(), value));
        serializer.collect_map(shared.iter().map(|(key, value)| (*key, value)).chain(details))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

//! What the caller decides about an audit.

use std::collections::{BTreeMap, BTreeSet};

use inferx_registry::Catalog;

use super::{Finding, Kind, Rules, Severity};

/// The rules to migrate by, and how much each kind of finding matters.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    rules: Rules,
    catalog: Catalog,
    severities: BTreeMap<&'static str, Severity>,
    accepted: BTreeSet<String>,
}

/// A name that is not the [id](Kind::id) of any kind of finding.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a kind of finding: expected one of {all}", all = Kind::IDS.join(", "))]
pub struct UnknownKind(String);

impl Policy {
    /// Adds rules. They come before what is derived from the source, and before the built-in ones.
    #[must_use]
    pub fn with_rules(mut self, rules: Rules) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Says how tags are read, for images that the default catalog does not know.
    #[must_use]
    pub fn with_catalog(self, catalog: Catalog) -> Self {
        Self { catalog, ..self }
    }

    /// Gives every finding of one [kind](Kind::id) this severity.
    pub fn with_severity(mut self, kind: &str, severity: Severity) -> Result<Self, UnknownKind> {
        let id = Kind::IDS.iter().find(|id| **id == kind).ok_or_else(|| UnknownKind(kind.to_owned()))?;
        self.severities.insert(id, severity);
        Ok(self)
    }

    /// Lets a flag, variable or key that a person has checked be at most a warning. What the audit could
    /// not check itself becomes a note.
    #[must_use]
    pub fn with_accepted(mut self, name: impl Into<String>) -> Self {
        self.accepted.insert(name.into());
        self
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(super) fn rules(&self) -> &Rules {
        &self.rules
    }

    pub(super) fn grade(&self, finding: &mut Finding) {
        if let Some(severity) = self.severities.get(finding.kind.id()) {
            finding.severity = *severity;
        }
        if self.accepted.contains(&finding.subject) {
            let is_checked_by_hand = matches!(finding.kind, Kind::Unknown(_));
            finding.severity =
                finding.severity.min(if is_checked_by_hand { Severity::Note } else { Severity::Warning });
        }
    }
}

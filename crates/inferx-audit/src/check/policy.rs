//! What the caller decides about an audit.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use inferx_registry::Catalog;

use super::{Audit, Finding, Kind, Rules, Severity};

/// The rules to migrate by, and how much each kind of finding matters.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    rules: Vec<Rules>,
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
        self.rules.push(rules);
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

    /// The caller's rules, then the built-in ones.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rules> {
        self.rules.iter().chain([Rules::built_in()])
    }

    /// The audit with this policy's severities, each finding once, and the most severe first.
    pub(crate) fn grade(&self, mut audit: Audit) -> Audit {
        for finding in &mut audit.findings {
            finding.severity = self.severities.get(finding.kind.id()).copied().unwrap_or(finding.severity);
            if self.accepted.contains(&finding.subject) {
                let most =
                    if matches!(finding.kind, Kind::Unknown(_)) { Severity::Note } else { Severity::Warning };
                finding.severity = finding.severity.min(most);
            }
        }
        let place =
            |it: &Finding| it.location.as_ref().map(|at| (at.file().to_owned(), at.line(), at.span().start));
        audit.findings.sort_by_cached_key(|it| (Reverse((it.blocks(), it.severity)), place(it)));
        // Variants and branches that share a line find the same thing.
        let mut seen = HashSet::new();
        audit.findings.retain(|it| seen.insert((it.to_string(), place(it))));
        audit
    }
}

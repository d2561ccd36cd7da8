//! Repairs for failures that no rule covers.

use std::collections::BTreeMap;

use inferx_audit::family::Migration;
use inferx_registry::{ImageRef, PortError};

use crate::diagnose::Diagnosis;

/// Proposes a repair for a failed run: a script, a model, or your own rules.
///
/// It is not trusted. A patch counts only if it applies, passes the scope guard, the audit and any rehearsal, and
/// undoes no earlier repair.
pub trait Repairer: Send + Sync {
    /// A patch, or `None` if it has none to offer.
    fn repair(&self, request: &RepairRequest) -> Result<Option<Patch>, PortError>;
}

/// The evidence of a failed run. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepairRequest {
    /// The family's name. Of several, the first.
    pub family: String,
    /// The other families that move with it. The failed job may be theirs.
    pub siblings: Vec<String>,
    /// The image that worked.
    pub old_image: ImageRef,
    /// The image that failed.
    pub image: ImageRef,
    /// Which repair this would be, from 1.
    pub number: u32,
    /// The first real error, if one was found.
    pub diagnosis: Option<Diagnosis>,
    /// The lines around that error, or the log's end.
    pub log: String,
    /// What the candidate has changed so far, as a unified diff.
    pub diff: String,
    /// The families' recipes and launch scripts as they are on the candidate, by path.
    pub files: BTreeMap<String, String>,
}

/// A proposed repair.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Patch {
    /// A unified diff against [`RepairRequest::files`].
    pub diff: String,
    /// One line on what it changes, for the pull request.
    pub summary: String,
    /// Set by the audit, whose edits are reported with their evidence.
    pub(crate) migrations: Option<Vec<Migration>>,
}

impl RepairRequest {
    /// A first request, with no evidence. Set the rest by field.
    pub fn new(family: impl Into<String>, old_image: ImageRef, image: ImageRef) -> Self {
        let (siblings, log, diff, files) = Default::default();
        Self {
            family: family.into(),
            siblings,
            old_image,
            image,
            number: 1,
            diagnosis: None,
            log,
            diff,
            files,
        }
    }
}

impl Patch {
    /// A diff, and one line on what it changes.
    pub fn new(diff: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { diff: diff.into(), summary: summary.into(), migrations: None }
    }
}

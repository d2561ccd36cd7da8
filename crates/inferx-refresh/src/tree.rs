//! A candidate's files. They are always made again from a base and the journal's edits, and
//! always pass the scope guard.

use inferx_config::{
    edit::{self, Bump, Group, PatchError, Refusal, changelog},
    files::Changes,
    repo::{LoadError, Repository},
};
use inferx_registry::{ImageRef, PortError};
use inferx_report::pull::Cause;

use crate::{journal::Refresh, stream_interval};

/// A base with some edits of a refresh's families, which have passed the scope guard.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    families: Vec<String>,
    base: Repository,
    pub(crate) changes: Changes,
}

impl Tree {
    /// `base` with changes that have passed the guard already, as the audit's have.
    pub(crate) fn guarded(base: &Repository, families: &[&str], changes: Changes) -> Self {
        Self { families: families.iter().map(|&it| it.to_owned()).collect(), base: base.clone(), changes }
    }

    /// The candidate of `refresh` on `base`, with every repair and no changelog entry.
    pub(crate) fn of(base: &Repository, lead: &str, refresh: &Refresh) -> Result<Self, TreeError> {
        let claim = &refresh.claim;
        let unchanged = Self::guarded(base, &claim.subject.families(lead), Changes::new());
        let migrated = match claim.migration.diff.as_str() {
            "" => unchanged,
            diff => unchanged.patched(diff)?,
        };
        let bumped = migrated.bumped(&claim.image)?;
        refresh.repairs.iter().try_fold(bumped, |tree, repair| tree.patched(&repair.diff))
    }

    fn bumped(self, image: &ImageRef) -> Result<Self, TreeError> {
        let families = self.families.iter().map(|name| self.base.family(name));
        let families = families.collect::<Result<Vec<_>, _>>().map_err(|it| TreeError::new(&it, None))?;
        let Bump { changes, .. } = Group::new(&self.base, families).bump(&self.changes, image)?;
        Ok(Self { changes, ..self })
    }

    pub(crate) fn base(&self) -> &Repository {
        &self.base
    }

    pub(crate) fn repository(&self) -> Result<Repository, TreeError> {
        if self.changes.is_empty() {
            return Ok(self.base.clone());
        }
        self.base.with_changes(&self.changes).map_err(|error| match error {
            LoadError::Files(error) if error.is_transient() => TreeError::Outage(error),
            other => TreeError::new(&other, None),
        })
    }

    /// Whether the master entry and every recipe still name `image`.
    pub(crate) fn has_image(&self, image: &ImageRef) -> Result<bool, TreeError> {
        Ok(Self::guarded(&self.repository()?, &self.names(), Changes::new())
            .bumped(image)?
            .changes
            .is_empty())
    }

    /// How many of its stream intervals are past upstream's limit.
    pub(crate) fn long_intervals(&self) -> Result<usize, TreeError> {
        let lowered = stream_interval::lower(&self.repository()?, &self.names());
        Ok(lowered.map_err(|it| TreeError::new(&it, it.outage()))?.1.len())
    }

    pub(crate) fn touches_changelog(&self) -> Result<bool, TreeError> {
        let path = changelog::path(&self.base).map_err(|it| TreeError::new(&it, it.outage()))?;
        Ok(self.changes.get(&path).is_some())
    }

    pub(crate) fn patched(self, diff: &str) -> Result<Self, TreeError> {
        let changes =
            edit::apply_patch(&*self.changes.over(self.base.files().clone()), diff).map_err(|error| {
                match error {
                    PatchError::Files(error) if error.is_transient() => TreeError::Outage(error),
                    other => TreeError::new(&other, None),
                }
            })?;
        self.changed(changes)
    }

    /// No other edit touches the changelog, so the entry goes after the base's own bytes.
    pub(crate) fn with_changelog_entry(
        self,
        description: &str,
        link: Option<&str>,
    ) -> Result<Self, TreeError> {
        let changes = changelog::append_together(&self.base, &self.names(), &[description], link)
            .map_err(|it| TreeError::new(&it, it.outage()))?;
        self.changed(changes)
    }

    fn names(&self) -> Vec<&str> {
        self.families.iter().map(String::as_str).collect()
    }

    fn changed(self, changes: Changes) -> Result<Self, TreeError> {
        let changes = self.changes.clone().then(changes);
        edit::guard_changes(&self.base, &changes, &self.names())
            .map_err(|it| TreeError::new(&it, it.outage()))?;
        Ok(Self { changes, ..self })
    }
}

/// Why there is no tree.
pub(crate) enum TreeError {
    Refused(Box<Cause>),
    /// A file could not be read just now, which says nothing about the edit.
    Outage(PortError),
}

impl From<Refusal> for TreeError {
    fn from(refusal: Refusal) -> Self {
        Self::new(&refusal, refusal.outage())
    }
}

impl TreeError {
    fn new(why: &impl ToString, outage: Option<&PortError>) -> Self {
        outage
            .cloned()
            .map_or_else(|| Self::Refused(Cause::EditRefused(why.to_string()).into()), Self::Outage)
    }

    pub(crate) fn cause(self) -> Result<Cause, PortError> {
        match self {
            Self::Refused(cause) => Ok(*cause),
            Self::Outage(error) => Err(error),
        }
    }
}

//! A candidate's files. They are always made again from a base and the journal's edits, and
//! always pass the scope guard.

use inferx_config::{
    edit::{self, Bump, Group, changelog},
    files::Changes,
    repo::Repository,
};
use inferx_registry::ImageRef;
use inferx_report::pull::Cause;

use crate::journal::Refresh;

/// A base with some edits of one family, which have passed the scope guard.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    family: String,
    base: Repository,
    pub(crate) changes: Changes,
}

impl Tree {
    /// `base` with changes that have passed the guard already, as the audit's have.
    pub(crate) fn guarded(base: &Repository, family: &str, changes: Changes) -> Self {
        Self { family: family.to_owned(), base: base.clone(), changes }
    }

    /// The candidate of `refresh` on `base`, with every repair and no changelog entry.
    pub(crate) fn of(base: &Repository, family: &str, refresh: &Refresh) -> Result<Self, Cause> {
        let (claim, unchanged) = (&refresh.claim, Self::guarded(base, family, Changes::new()));
        let migrated = match claim.migration.diff.as_str() {
            "" => unchanged,
            diff => unchanged.patched(diff)?,
        };
        let (bumped, _notes) = migrated.bumped(&claim.image)?;
        refresh.repairs.iter().try_fold(bumped, |tree, repair| tree.patched(&repair.diff))
    }

    /// The tree with the new image, and what the edit has to say.
    pub(crate) fn bumped(self, image: &ImageRef) -> Result<(Self, Vec<String>), Cause> {
        let group = Group::new(&self.base, [self.base.family(&self.family).map_err(refused)?]);
        let Bump { changes, notes, .. } = group.bump(&self.changes, image).map_err(refused)?;
        Ok((Self { changes, ..self }, notes.iter().map(ToString::to_string).collect()))
    }

    pub(crate) fn repository(&self) -> Result<Repository, Cause> {
        if self.changes.is_empty() {
            return Ok(self.base.clone());
        }
        self.base.with_changes(&self.changes).map_err(refused)
    }

    /// Whether the master entry and every recipe still name `image`.
    pub(crate) fn has_image(&self, image: &ImageRef) -> bool {
        let bump = |it: Repository| edit::bump(&it, &[it.family(&self.family).ok()?], image).ok();
        self.repository().ok().and_then(bump).is_some_and(|bump| bump.changes.is_empty())
    }

    pub(crate) fn touches_changelog(&self) -> bool {
        self.changes.get(&changelog::path(&self.base)).is_some()
    }

    pub(crate) fn patched(self, diff: &str) -> Result<Self, Cause> {
        let changes =
            edit::apply_patch(&*self.changes.over(self.base.files().clone()), diff).map_err(refused)?;
        self.changed(changes)
    }

    /// No other edit touches the changelog, so the entry goes after the base's own bytes.
    pub(crate) fn with_changelog_entry(self, description: &str, link: Option<&str>) -> Result<Self, Cause> {
        let changes = changelog::append(&self.base, &self.family, &[description], link).map_err(refused)?;
        self.changed(changes)
    }

    fn changed(self, changes: Changes) -> Result<Self, Cause> {
        let changes = self.changes.then(changes);
        edit::guard_changes(&self.base, &changes, &[&self.family]).map_err(refused)?;
        Ok(Self { changes, ..self })
    }
}

fn refused(why: impl ToString) -> Cause {
    Cause::EditRefused(why.to_string())
}

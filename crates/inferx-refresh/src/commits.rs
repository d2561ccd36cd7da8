//! The repository at the commits that a refresh keeps coming back to.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
};

use inferx_config::{edit::changelog, repo::Repository};
use inferx_registry::{CommitId, PortError, PortErrorKind};

use crate::{Error, Ports};

/// Main, a candidate's base and head, and one more that passes through.
const KEPT: usize = 4;

/// The repositories that were used last, the latest first. A commit never changes, so none goes stale.
#[derive(Default)]
pub(crate) struct Recent(Mutex<VecDeque<(CommitId, Repository)>>);

impl Recent {
    fn get(&self, commit: &CommitId) -> Option<Repository> {
        self.kept().iter().find(|(known, _)| known == commit).map(|(_, repository)| repository.clone())
    }

    fn put_first(&self, commit: &CommitId, repository: &Repository) {
        let mut kept = self.kept();
        kept.retain(|(known, _)| known != commit);
        kept.push_front((commit.clone(), repository.clone()));
        kept.truncate(KEPT);
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<(CommitId, Repository)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ports {
    /// The repository at a commit that the forge must have.
    pub(crate) fn repository_at(&self, commit: &CommitId) -> Result<Repository, Error> {
        let missing =
            || PortError::new(PortErrorKind::NotFound, "forge", format!("there is no commit {commit}"));
        let repository = match self.recent.get(commit) {
            Some(repository) => repository,
            None => Repository::load(self.forge.files(commit)?.ok_or_else(missing)?)?,
        };
        self.recent.put_first(commit, &repository);
        Ok(repository)
    }

    /// Whether the main branch now has another changelog than it had at `base`.
    pub(crate) fn has_changelog_moved_since(&self, base: &CommitId) -> Result<bool, Error> {
        let read = |commit| -> Result<_, Error> {
            let repository = self.repository_at(commit)?;
            Ok(repository.files().read(&changelog::path(&repository)?)?)
        };
        let main = self.forge.base()?;
        Ok(main != *base && read(base)? != read(&main)?)
    }
}

//! Where a commit lies in the history of an engine, or of Dynamo.

use inferx_registry::{Ancestry, CommitId, CommitRange, GitTag, Upstream};

use crate::{
    Memo,
    engine::{Engine, Version},
};

const DYNAMO: &str = "ai-dynamo/dynamo";
/// A release that is more commits away from a nightly does not stand in for it. The engines make fewer between
/// two releases.
const MAX_DISTANCE: u64 = 1500;

/// The port, with each question asked once. Without an answer the order stays unknown.
#[derive(Default)]
pub(super) struct History<'a> {
    upstream: Option<&'a dyn Upstream>,
    ancestries: Memo<CommitRange, Option<Ancestry>>,
    tags: Memo<GitTag, Option<CommitId>>,
}

impl<'a> History<'a> {
    pub(super) fn new(upstream: &'a dyn Upstream) -> Self {
        Self { upstream: Some(upstream), ..Self::default() }
    }

    /// Whether one commit of Dynamo is an ancestor of another. `None` if neither holds the other.
    pub(super) fn precedes(&self, one: &CommitId, other: &CommitId) -> Option<bool> {
        let ancestry = self.compare(CommitRange::new(DYNAMO, one.clone(), other.clone()))?;
        (ancestry.ahead == 0 || ancestry.behind == 0).then_some(ancestry.ahead > 0)
    }

    /// Of `releases`, oldest first, the last that lacks a commit and the first that holds it, where they are
    /// near it. A commit that none holds may be a branch's, and has neither.
    pub(super) fn around<'v>(
        &self,
        engine: Engine,
        commit: &CommitId,
        releases: &[&'v Version],
    ) -> Vec<&'v Version> {
        let repository = engine.profile().repository;
        let ancestry = |release: &Version| {
            let tag = GitTag::new(repository, release.git_tags().swap_remove(0));
            let head = self.tags.get(tag.clone(), || self.upstream?.tag_commit(&tag).ok())?;
            self.compare(CommitRange::new(repository, commit.clone(), head))
        };
        let first = releases.partition_point(|it| ancestry(it).is_some_and(|it| it.behind > 0));
        if releases.get(first).and_then(|it| ancestry(it)).is_none() {
            return Vec::new();
        }
        let is_near = |it: &&Version| ancestry(it).is_some_and(|it| it.ahead + it.behind <= MAX_DISTANCE);
        releases[first.saturating_sub(1)..=first].iter().copied().filter(is_near).collect()
    }

    fn compare(&self, range: CommitRange) -> Option<Ancestry> {
        self.ancestries.get(range.clone(), || self.upstream?.compare(&range).ok())
    }
}

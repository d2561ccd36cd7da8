//! The two ends of an upgrade, and the releases on the way.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
};

use inferx_registry::PortError;

use super::{
    Item, Policy, Symptom, Upgrade,
    sources::{self, Side, Sources},
};
use crate::engine::{Arity, Engine, Resolution, Revision, Version};

/// How many releases before the target are searched for a name.
const MAX_RELEASES: usize = 24;
const MAX_STAND_INS: usize = 2;

pub(super) struct Comparison<'a> {
    pub(super) engine: Engine,
    pub(super) upgrade: &'a Upgrade,
    pub(super) policy: &'a Policy,
    pub(super) old: Option<Side>,
    /// The release that the old image names, even if its source could not be had.
    pub(super) old_version: Option<Version>,
    /// Whether `old` shows which variables the old image reads. A release on just one side of a nightly does not.
    pub(super) knows_old_variables: bool,
    /// The family's present images that are neither end, and the release after a nightly. Settings may have been
    /// added for them.
    pub(super) interim: Vec<Side>,
    /// Whether a recipe runs an image of its own whose source could not be had.
    pub(super) has_unread_drift: bool,
    pub(super) new: Side,
    /// Whether the old image is no release, and may hold a model that none has.
    pub(super) leaves_preview: bool,
    pub(super) is_same_image: bool,
    /// Whether `new` is just the newest release, since nothing places the target among the releases.
    pub(super) is_unplaced: bool,
    /// The Dynamo that the target holds.
    pub(super) shipped_dynamo: Option<Revision>,
    /// The packages that only the old engine requires.
    pub(super) dropped: Vec<String>,
    /// The names of all that the deployment sets.
    pub(super) given: BTreeSet<String>,
    pub(super) sources: &'a Sources<'a>,
    pub(super) earlier: OnceCell<Vec<Version>>,
    /// The first failure that may pass. What was concluded without its answer must be thrown away.
    pub(super) failure: RefCell<Option<PortError>>,
}

impl Comparison<'_> {
    /// The answer, or `None` after noting a failure for which `waits` holds.
    pub(super) fn answer<T>(&self, answer: Result<T, PortError>, waits: fn(&PortError) -> bool) -> Option<T> {
        if let Err(error) = &answer
            && waits(error)
        {
            self.failure.borrow_mut().get_or_insert_with(|| error.clone());
        }
        answer.ok()
    }

    /// The newest source before the target in which `find` finds something. Sources are read only as
    /// the search reaches them.
    pub(super) fn latest<T>(&self, find: impl Fn(&Side) -> Option<T>) -> Option<T> {
        let releases = self.earlier.get_or_init(|| self.earlier_releases());
        let since_old = releases.iter().take_while(|it| self.old_version.as_ref() < Some(it)).count();
        let read = |version| self.answer(self.sources.release(self.engine, version), sources::must_wait);
        let (between, before) = releases.split_at(since_old);
        let sides = between.iter().filter_map(read).chain(self.old.clone());
        sides.chain(before.iter().filter_map(read)).find_map(|side| find(&side))
    }

    /// Newest first. If the engine does not declare what replaces a name, its releases are worth
    /// fetching only to stand in for an old image that could not be read.
    fn earlier_releases(&self) -> Vec<Version> {
        let count = match (self.engine.profile().names_successors, self.knows_old_variables) {
            (true, _) => MAX_RELEASES,
            (_, false) => MAX_STAND_INS,
            (_, true) => return Vec::new(),
        };
        let all = self.answer(self.sources.releases(self.engine), sources::must_wait).unwrap_or_default();
        let is_earlier = |it: &Version| self.new.version.as_ref().is_none_or(|target| it < target);
        let only_mends = |it: &Version| sources::without_post(it).is_some_and(|base| all.contains(&base));
        let earlier = all.iter().rev().filter(|it| is_earlier(it) && !it.is_prerelease() && !only_mends(it));
        earlier.take(count).cloned().collect()
    }

    /// How many values follow a flag, in the target or else where it last worked.
    pub(super) fn arity(&self, name: &str) -> Option<Arity> {
        let of = |side: &Side| side.accepted(name).map(|flag| flag.arity);
        self.old.as_ref().and_then(of).or_else(|| of(&self.new)).or_else(|| self.latest(of))
    }

    /// Whether two spellings name one setting, at either end.
    pub(super) fn are_same(&self, a: &str, b: &str) -> bool {
        let keys = |name| str::split_once(name, '.').map(|(_, keys)| keys);
        let in_side = |side: &Side| {
            keys(a) == keys(b)
                && side
                    .flag(a)
                    .zip(side.flag(b))
                    .is_some_and(|((a, _), (b, _))| std::ptr::eq(a, b) && a.takes_value())
        };
        a == b || a.starts_with('-') && b.starts_with('-') && self.old.iter().chain([&self.new]).any(in_side)
    }

    /// Whether the old image works with `successors` too, so that they suit any build between the two ends.
    pub(super) fn suit_the_old_image(&self, successors: &[Item]) -> bool {
        !successors.is_empty()
            && self.old.as_ref().is_some_and(|old| successors.iter().all(|it| old.takes(it)))
    }

    /// Whether a variable's past is known: from the old image's source, or from a release that is no
    /// older and reads it.
    pub(super) fn knows_past_of(&self, variable: &str) -> bool {
        let last = || self.latest(|side| side.reads(variable).and(side.version.clone()));
        self.knows_old_variables || self.old_version.is_some() && last() >= self.old_version
    }

    /// Whether the deployment has the target already, and nobody has said what it had before.
    pub(super) fn lacks_earlier_image(&self) -> bool {
        self.is_same_image && self.upgrade.old_image.is_none()
    }

    /// Whether an old image of unknown age came after the engine had dropped `variable`. It did if it
    /// is given a flag that came later still.
    pub(super) fn postdates(&self, variable: &str) -> bool {
        let first_without = RefCell::new(self.new.clone());
        let read_it = |side: &Side| {
            let reading = side.reads(variable);
            if reading.is_none() {
                first_without.replace(side.clone());
            }
            reading
        };
        let came_later = |name: &String| {
            name.starts_with('-')
                && self.new.accepted(name).is_some()
                && first_without.borrow().flag(name).is_none()
                && matches!(first_without.borrow().surface.resolve(name), Resolution::Unrecognized)
        };
        !self.knows_old_variables && self.latest(read_it).is_some() && self.given.iter().any(came_later)
    }

    /// Whether a run has rejected this name.
    pub(super) fn was_rejected(&self, name: &str) -> bool {
        let is_named = |rejected: &String| rejected.split('=').next() == Some(name);
        matches!(&self.upgrade.symptom, Some(Symptom::Flags(names)) if names.iter().any(is_named))
    }
}

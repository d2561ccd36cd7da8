//! What to suggest when no move is proven, and when to follow that.

use std::{cmp::Reverse, time::Duration};

use super::{
    Reason, Status,
    choice::{Choice, Chooser},
};
use crate::{Tag, TagKind, Timestamp, Toolkit, tag::Maturity};

/// A line of nightlies has ended when another has gone on without it for this long.
const NIGHTLY_SILENCE: Duration = Duration::from_secs(14 * 86_400);

impl<'a> Chooser<'a> {
    pub(super) fn behind(&mut self, next: &'a Tag, reason: Reason) -> Choice<'a> {
        let suggestion = match next.kind() {
            _ if next.variant() != self.tag.variant() => None,
            TagKind::Preview => self.superseding(next, true),
            _ => self.newer_elsewhere(next),
        };
        self.remarks.extend(suggestion.map(|tag| Reason::NewerElsewhere { tag: tag.to_string() }));
        Choice { status: Status::Behind, reason, next: Some(next), suggestion }
    }

    /// Where an image stands that has no proven successor.
    pub(super) fn staying(&mut self) -> Choice<'a> {
        let settled = |status, reason| Choice { status, reason, next: None, suggestion: None };
        if self.doubt.is_none()
            && let Some(objection) = self.objection.take()
        {
            return settled(Status::Held, objection);
        }
        if let Some((release, reason)) = self.holder.take() {
            return undecided(reason, Some(release));
        }
        let line = self.listing.line_of(self.tag);
        let higher = line.last().filter(|last| last.rank() > self.tag.rank());
        if let Some(tag) = higher.filter(|tag| !tag.is_newer_than(self.tag)) {
            let mut choice = self.unranked(Reason::Yearless { tag: tag.to_string() }, self.is_preview());
            let is_earlier = self.lead_of(tag, self.tag).is_some_and(|lead| lead < 0);
            choice.suggestion = choice.suggestion.or((!is_earlier).then_some(tag));
            return choice;
        }
        if self.is_preview() {
            return self.unranked(Reason::Preview, true);
        }
        if self.tag.kind() == TagKind::Moving {
            return match self.moving_alias() {
                Some(tag) => undecided(Reason::VariantEnded { tag: tag.to_string() }, Some(tag)),
                None => self.unranked(Reason::MovingTag, true),
            };
        }
        let branch = self.branch();
        if let Some(reason @ Reason::BranchBuild { .. }) = branch {
            return self.unranked(reason, true);
        }
        if let Some(doubt) = self.doubt.take().or(branch) {
            return self.unranked(doubt, false);
        }
        match self.newer_elsewhere(self.tag).or_else(|| self.long_after()) {
            Some(tag) => undecided(Reason::VariantEnded { tag: tag.to_string() }, Some(tag)),
            None => {
                self.remarks.extend(higher.map(|tag| Reason::Prerelease { tag: tag.to_string() }));
                settled(Status::Current, Reason::Newest)
            }
        }
    }

    /// Takes the suggestion if the policy says so. A proven move comes first, unless its variant has missed two
    /// versions: it may only be waiting for its build of the newest.
    pub(super) fn follow(&mut self, choice: &mut Choice<'a>) -> Option<Reason> {
        let tag = choice.suggestion.filter(|_| self.policy.follows_suggestions())?;
        let has_ended = |next: &Tag| {
            let passed = |it: &Tag| it.number() > next.number() && it.number() < tag.number();
            next.kind() == TagKind::Preview
                || next.number().is_none()
                || self.listing.line_of(tag).iter().any(passed)
        };
        let has_failed =
            self.doubt.iter().chain(&self.remarks).chain([&choice.reason]).any(|it| it.failure().is_some());
        if has_failed
            || self.may_leave_platform(tag)
            || !choice.next.is_none_or(has_ended)
            || !self.admits(tag)
        {
            return None;
        }
        if choice.next.is_some() {
            choice.reason = Reason::VariantEnded { tag: tag.to_string() };
            self.remarks.retain(|it| !matches!(it, Reason::NewerElsewhere { .. }));
        }
        (choice.status, choice.next) = (Status::Behind, Some(tag));
        Some(Reason::Suggested { tag: tag.to_string() })
    }

    /// Whether `tag` lacks an unknown word that stands beside this one's version, where platforms are named.
    fn may_leave_platform(&self, tag: &Tag) -> bool {
        let line = self.listing.lines().find(|line| line.tags[0].variant() == tag.variant());
        matches!(self.tag.kind(), TagKind::Release | TagKind::Snapshot)
            && line.is_some_and(|line| self.variant.loses_unknown_word_to(&line.variant))
    }

    /// `is_aside` is whether the build is off the main branch, or may be anywhere.
    fn unranked(&mut self, reason: Reason, is_aside: bool) -> Choice<'a> {
        let found = self.superseding(self.tag, is_aside);
        self.remarks.extend(found.map(|tag| match tag.kind() {
            TagKind::Nightly => Reason::NewerElsewhere { tag: tag.to_string() },
            _ => Reason::NearestRelease { tag: tag.to_string() },
        }));
        undecided(reason, found)
    }

    /// The nearest release that did not come before `build`, or else the newest nightly that came after it. What
    /// may be a build of the main branch is only left for what is known to have come after it.
    fn superseding(&mut self, build: &Tag, is_aside: bool) -> Option<&'a Tag> {
        // A repository may hold images for both makers' GPUs under names that tell neither.
        if self.variant.toolkit.is_none()
            && let Some(toolkit) = self.glance(self.tag).as_ref().and_then(Toolkit::in_image)
        {
            self.variant = self.variant.clone().with_toolkit(toolkit);
        }
        let release = self.nearest(is_published).filter(|release| release.number() >= build.number());
        let release = release.filter(|_| is_aside || !self.is_unreleased);
        let is_higher = build.number().is_some() && release.is_some_and(|it| it.number() > build.number());
        // `v1.0.0-fix` is built on `v1.0.0`, which therefore lacks what it adds.
        let release = release.filter(|_| is_higher || build.kind() != TagKind::Release);
        let needs_no_date = is_higher || (build.date().is_none() && (is_aside || build.number().is_some()));
        release.filter(|it| self.lead_of(it, build).map_or(needs_no_date, |lead| lead >= 0)).or_else(|| {
            let nightly = self.nearest(|tag| tag.kind() == TagKind::Nightly && tag.date().is_some())?;
            (self.lead_of(nightly, build)? > 0).then_some(nightly)
        })
    }

    /// A release that came long after a dated build which nothing of its own kind has followed, or a build that
    /// is named as a release is, but for a date in place of the version, and came after it.
    fn long_after(&mut self) -> Option<&'a Tag> {
        let (tag, least) = match self.tag.kind() {
            TagKind::Nightly if self.tag.date().is_some() && !self.is_unreleased => {
                (self.nearest(is_published)?, NIGHTLY_SILENCE.as_secs())
            }
            TagKind::Release => {
                let dated = self.tag.variant().replace("{version}", "{date}");
                let engine =
                    dated.rsplit(['-', '_']).find(|word| word.ends_with("{date}") && word.len() > 7)?;
                (self.nearest(|tag| tag.kind() == TagKind::Nightly && tag.variant().contains(engine))?, 0)
            }
            _ => return None,
        };
        (u64::try_from(self.lead_of(tag, self.tag)?).ok()? > least).then_some(tag)
    }

    /// For `cu130-nightly`, the tag `nightly`, once the releases for that toolkit have ended.
    fn moving_alias(&self) -> Option<&'a Tag> {
        let toolkit = self.variant.toolkit.as_ref()?;
        let lines =
            || self.listing.other_lines(self.tag).filter(|it| self.variant.could_give_way_to(&it.variant));
        let newest = |is_named: bool| {
            let lines = lines().filter(|it| {
                it.variant.toolkit.as_ref().is_some_and(|it| toolkit.is_kept_by(it)) == is_named
            });
            lines.filter_map(|line| line.tags.iter().rfind(|tag| tag.is_final_release())?.number()).max()
        };
        let alias =
            lines().filter(|it| it.variant.toolkit.is_none() && it.variant.channels == self.variant.channels);
        let alias =
            alias.filter(|it| it.tags[0].kind() == TagKind::Moving && !it.variant.channels.is_empty());
        let alias = &alias.min_by_key(|it| self.variant.distance_to(&it.variant))?.tags[0];
        (newest(true)? < newest(false)? && self.policy.objection(alias).is_none()).then_some(alias)
    }

    /// The nearest tag of another variant that has gone further than `reached`.
    fn newer_elsewhere(&self, reached: &Tag) -> Option<&'a Tag> {
        self.nearest(|tag| match (tag.kind(), reached.kind()) {
            (TagKind::Release | TagKind::Snapshot, TagKind::Release | TagKind::Snapshot) => {
                tag.number() > reached.number()
                    && tag.maturity() >= reached.maturity()
                    && tag.numbering() == reached.numbering()
                    && (tag.kind() == reached.kind() || tag.commit().is_none())
            }
            (TagKind::Nightly, TagKind::Nightly) => {
                tag.date().zip(reached.date()).is_some_and(|(date, own)| date.since(own) > NIGHTLY_SILENCE)
            }
            _ => false,
        })
    }

    /// Among the variants that could stand in, the furthest that a wanted tag goes, in the nearest
    /// variant that goes so far.
    fn nearest(&self, wanted: impl Fn(&Tag) -> bool) -> Option<&'a Tag> {
        let lines =
            self.listing.other_lines(self.tag).filter(|line| self.variant.could_give_way_to(&line.variant));
        let newest: Vec<_> = lines
            .filter_map(|line| {
                let tag =
                    line.tags.iter().rfind(|tag| wanted(tag) && self.policy.objection(tag).is_none())?;
                Some((tag, Reverse(self.variant.distance_to(&line.variant))))
            })
            .collect();
        let latest = newest.iter().filter_map(|(tag, _)| tag.date()).max();
        let is_alive =
            |tag: &Tag| latest.zip(tag.date()).is_none_or(|(last, own)| last.since(own) <= NIGHTLY_SILENCE);
        let best = (newest.iter()).max_by_key(|&&(tag, nearness)| {
            (tag.numbering(), tag.number(), is_alive(tag), nearness, tag.date())
        });
        best.map(|&(tag, _)| tag)
    }

    /// How many seconds after `other` a tag was built, if both times are known.
    fn lead_of(&mut self, tag: &Tag, other: &Tag) -> Option<i64> {
        let other = self.time_of(other)?;
        Some(self.time_of(tag)?.unix() - other.unix())
    }

    fn time_of(&mut self, tag: &Tag) -> Option<Timestamp> {
        tag.date().or_else(|| Some(tag.built_by(self.glance(tag)?.created()?)))
    }
}

fn undecided<'a>(reason: Reason, suggestion: Option<&'a Tag>) -> Choice<'a> {
    Choice { status: Status::NeedsDecision, reason, next: None, suggestion }
}

/// A final release, or a dated build of one, which is all that some repositories have.
fn is_published(tag: &Tag) -> bool {
    let is_dated_build = tag.kind() == TagKind::Snapshot && tag.date().is_some() && tag.commit().is_none();
    tag.is_final_release() || (is_dated_build && tag.maturity() == Maturity::Final)
}

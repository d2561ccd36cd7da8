//! Questions about a refresh's state.

use inferx_registry::{CommitId, ImageRef, Timestamp};
use inferx_report::pull::{Cause, Outcome};

use super::{Attempt, Edit, Ended, Entry, Head, Launch, Purpose, Refresh, Subject};
use crate::{Candidate, Dispatch, Run, RunState, Stage, diagnose::Diagnosis};

impl Entry {
    pub(crate) fn refresh(&self) -> Option<&Refresh> {
        match self {
            Self::Declined(..) => None,
            Self::Claimed(refresh) => Some(refresh),
        }
    }

    pub(crate) fn subject(&self) -> &Subject {
        match self {
            Self::Declined(_, declined) => &declined.subject,
            Self::Claimed(refresh) => &refresh.claim.subject,
        }
    }

    /// The image that was to be tried, if one was chosen.
    pub(crate) fn image(&self) -> Option<&ImageRef> {
        match self {
            Self::Declined(_, declined) => declined.image.as_ref(),
            Self::Claimed(refresh) => Some(&refresh.claim.image),
        }
    }

    /// When and why it ended, unless it is in flight.
    pub(crate) fn end(&self) -> Option<(Timestamp, &Cause)> {
        match self {
            Self::Declined(at, declined) => Some((*at, &declined.cause)),
            Self::Claimed(refresh) => refresh.released.zip(refresh.cause.as_ref()),
        }
    }
}

impl Refresh {
    /// When this attempt of the run was asked to stop, oldest first.
    pub(crate) fn cancellations(&self, run: &Run) -> impl Iterator<Item = Timestamp> {
        self.cancelled
            .iter()
            .filter(|(id, attempt, _)| *id == run.id && *attempt == run.attempt)
            .map(|it| it.2)
    }

    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.cause.as_ref().map(Cause::outcome)
    }

    /// Where the branch is known to be.
    pub(crate) fn head(&self) -> Option<&Head> {
        self.heads.last()
    }

    /// What this commit is made of, if it is the last head or a later merge of the main branch.
    pub(crate) fn own_head(&self, commit: &CommitId) -> Option<&Head> {
        self.head().into_iter().chain(&self.merges).find(|head| head.commit == *commit)
    }

    /// Whether it only measures somebody's own branch.
    pub(crate) fn is_read_only(&self) -> bool {
        self.claim.subject.branch.is_some()
    }

    /// The commit of the main branch that the candidate builds on now.
    pub(crate) fn base(&self) -> &CommitId {
        self.head().map_or(&self.claim.base, |head| &head.base)
    }

    pub(crate) fn pull_number(&self) -> Option<u64> {
        self.pull.as_ref().map(|(number, _)| *number)
    }

    pub(crate) fn repairs_made(&self) -> u32 {
        u32::try_from(self.repairs.len()).unwrap_or(u32::MAX)
    }

    /// The launch whose latest attempt has not been seen to end.
    pub(crate) fn awaited(&self) -> Option<&Launch> {
        self.launches.last().filter(|launch| launch.latest.ended.is_none())
    }

    /// The launches that tried the candidate with every repair so far, and that count by themselves.
    fn current(&self) -> impl DoubleEndedIterator<Item = &Launch> {
        self.launches
            .iter()
            .filter(|launch| launch.head.repairs == self.repairs_made() && !launch.is_absorbed())
    }

    /// The last word on the candidate as it is now.
    pub(crate) fn latest(&self) -> Option<(&Launch, &Ended)> {
        let launch = self.current().next_back()?;
        Some((launch, launch.latest.ended.as_deref()?))
    }

    /// The last smoke run or full sweep that has ended, with its repeats.
    pub(crate) fn judged(&self) -> Option<(&Launch, &Ended)> {
        self.launches.iter().rev().filter(|launch| launch.stage() != Stage::Extra).find_map(|launch| {
            Some((launch, launch.attempts().rev().find_map(|attempt| attempt.ended.as_deref())?))
        })
    }

    /// How many jobs have run doubtful points again.
    pub(crate) fn repeats_made(&self) -> u32 {
        let repeats = self
            .launches
            .iter()
            .filter(|launch| matches!(launch.purpose(), Purpose::Repeat | Purpose::Recheck));
        u32::try_from(repeats.map(|launch| launch.spec.jobs.len()).sum::<usize>()).unwrap_or(u32::MAX)
    }

    /// The run that showed that the candidate, as it is now, starts.
    pub(crate) fn smoke_run(&self) -> Option<&inferx_baseline::RunId> {
        let smokes = self.current().filter(|launch| launch.purpose() == Purpose::Smoke);
        let passed =
            smokes.filter_map(|launch| launch.latest.ended.as_deref()).find(|ended| ended.proves_itself());
        passed.map(|ended| &ended.run.id).or(self.claim.smoke.as_ref().filter(|_| self.repairs.is_empty()))
    }

    /// How often a run of this purpose has been tried again on the candidate as it is now, preemption aside.
    pub(crate) fn retries(&self, purpose: Purpose) -> u32 {
        let attempts = self.current().filter(|launch| launch.purpose() == purpose).flat_map(Launch::attempts);
        u32::try_from(attempts.rev().skip(1).filter(|it| !it.was_preempted()).count()).unwrap_or(u32::MAX)
    }

    /// Every attempt that has ended, oldest first.
    pub(crate) fn ended(&self) -> impl DoubleEndedIterator<Item = &Ended> {
        self.launches.iter().flat_map(Launch::attempts).filter_map(|attempt| attempt.ended.as_deref())
    }

    /// As [`Self::ended`], without the runs of the old image.
    pub(crate) fn ended_on_target(&self) -> impl DoubleEndedIterator<Item = &Ended> {
        let launches = self.launches.iter().filter(|launch| !launch.purpose().runs_old_image());
        launches.flat_map(Launch::attempts).filter_map(|attempt| attempt.ended.as_deref())
    }

    /// Each repair with the failure that it answered, where that was diagnosed.
    pub(crate) fn answered(&self) -> impl Iterator<Item = (&Diagnosis, &Edit)> {
        self.repairs.iter().zip(0..).filter_map(|(repair, made)| {
            let launch = self.launches.iter().rfind(|launch| launch.head.repairs == made)?;
            Some((launch.latest.ended.as_ref()?.diagnosis.as_ref()?, repair))
        })
    }

    /// Whether the last attempt failed in the same way as one before it.
    pub(crate) fn failed_so_before(&self) -> bool {
        let mut failures = self.ended().rev().map(|ended| ended.diagnosis.as_ref());
        failures
            .next()
            .flatten()
            .is_some_and(|last| failures.flatten().any(|earlier| earlier.is_same_failure(last)))
    }

    pub(crate) fn candidate(&self, family: &str) -> Candidate {
        let claim = &self.claim;
        let (family, base) = (claim.subject.lead(family), self.base().clone());
        let candidate =
            Candidate::new(family, &claim.master, claim.image.clone(), base, &claim.branch, self.began);
        let siblings = claim.subject.siblings.keys().cloned().collect();
        Candidate { pull: self.pull_number(), siblings, is_read_only: self.is_read_only(), ..candidate }
    }

    pub(crate) fn image_of(&self, launch: &Launch) -> &ImageRef {
        if launch.purpose().runs_old_image() { &self.claim.subject.old_image } else { &self.claim.image }
    }

    /// Every launch as its runner sees it, oldest first.
    pub(crate) fn dispatches(&self, family: &str) -> Vec<Dispatch> {
        let candidate = self.candidate(family);
        let dispatch = |(launch, number): (&Launch, u32)| Dispatch {
            candidate: Candidate {
                base: launch.head.base.clone(),
                image: self.image_of(launch).clone(),
                ..candidate.clone()
            },
            token: launch.token.clone(),
            stage: launch.stage(),
            number,
            head: launch.commit().clone(),
            at: launch.at,
            jobs: launch.spec.jobs.clone(),
            avoid_nodes: self.claim.avoid_nodes.clone(),
            run: launch.run.as_ref().map(|run| run.id.clone()),
            attempt: launch.latest.number,
        };
        self.launches.iter().zip(1..).map(dispatch).collect()
    }
}

impl Launch {
    pub(crate) fn purpose(&self) -> Purpose {
        self.spec.purpose
    }

    pub(crate) fn stage(&self) -> Stage {
        self.spec.purpose.stage()
    }

    /// The commit that it measures.
    pub(crate) fn commit(&self) -> &CommitId {
        if self.purpose().runs_old_image() { &self.head.base } else { &self.head.commit }
    }

    /// Whether it is an extra run whose results have become part of the baseline, or of another run's.
    pub(crate) fn is_absorbed(&self) -> bool {
        // A recheck that fails leaves the verdict as it was.
        let is_sound = |ended: &Ended| {
            self.purpose() == Purpose::Recheck || ended.run.state == RunState::Passed && ended.gaps.is_empty()
        };
        self.stage() == Stage::Extra && self.latest.ended.as_deref().is_some_and(is_sound)
    }

    pub(crate) fn attempts(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.earlier.iter().chain([&self.latest])
    }

    pub(crate) fn owns(&self, run: &Run) -> bool {
        let followed = self.run.as_ref().is_some_and(|known| known.id == run.id);
        // A push's run looks like the label's while it is live. Once it has ended the runner can tell.
        run.token.as_ref() == Some(&self.token) || (followed && !run.state.has_ended())
    }
}

impl Attempt {
    pub(crate) fn was_preempted(&self) -> bool {
        self.ended.as_ref().is_some_and(|ended| ended.was_preempted())
    }
}

impl Ended {
    pub(crate) fn proves_itself(&self) -> bool {
        self.run.state == RunState::Passed
            && self.gaps.is_empty()
            && self.doubtful.is_empty()
            && self.comparison.collapses().is_empty()
    }
}

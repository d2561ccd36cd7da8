//! The state that follows from a journal's events.

use std::{collections::BTreeMap, sync::Arc};

use inferx_baseline::RunId;
use inferx_registry::{CommitId, Timestamp};
use inferx_report::pull::{Cause, RunLink};

use super::{Claim, Declined, Edit, Ended, Event, Head, Intent, Purpose, RunSpec};
use crate::{Run, RunState, Stage};

/// One refresh of a family.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Declined(Timestamp, Arc<Declined>),
    Claimed(Box<Refresh>),
}

/// A refresh that claimed its family.
#[derive(Clone, Debug)]
pub(crate) struct Refresh {
    pub(crate) claim: Arc<Claim>,
    pub(crate) began: Timestamp,
    /// Whether it holds each of its families. Until then it writes to journals alone.
    pub(crate) is_gathered: bool,
    /// When the latest event was recorded, if it is an intent that has no result yet.
    pub(crate) intent: Option<Timestamp>,
    /// Where the branch has been, oldest first.
    pub(crate) heads: Vec<Head>,
    /// Where it may have been moved since.
    pub(crate) pushing: Vec<Head>,
    /// The merges of the main branch that it may have been moved to after the release.
    pub(crate) merges: Vec<Head>,
    /// The number and the address of the pull request.
    pub(crate) pull: Option<(u64, Option<String>)>,
    /// The hash of each comment as it was last posted.
    pub(crate) posted: BTreeMap<String, String>,
    pub(crate) repairs: Vec<Edit>,
    pub(crate) suggestion: Option<String>,
    pub(crate) launches: Vec<Launch>,
    /// Whether a full sweep was asked for in a way, such as a label, that makes each push start another.
    pub(crate) push_starts_sweep: bool,
    pub(crate) waiting_since: Option<Timestamp>,
    /// When each attempt was last asked to stop.
    pub(crate) cancelled: Vec<(RunId, u32, Timestamp)>,
    pub(crate) cause: Option<Cause>,
    pub(crate) closed: Option<Timestamp>,
    pub(crate) settled: Option<Vec<RunLink>>,
    pub(crate) released: Option<Timestamp>,
}

/// One dispatch, and what became of its run.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub(crate) token: String,
    pub(crate) spec: Arc<RunSpec>,
    pub(crate) head: Head,
    pub(crate) at: Timestamp,
    pub(crate) run: Option<Run>,
    /// The attempts before the latest, which have all ended.
    pub(crate) earlier: Vec<Attempt>,
    pub(crate) latest: Attempt,
}

#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(crate) number: u32,
    /// When it was last asked for, and how often.
    pub(crate) asked: Timestamp,
    pub(crate) sends: u32,
    pub(crate) ended: Option<Arc<Ended>>,
    pub(crate) ended_at: Option<Timestamp>,
}

/// Adds an event, or says why it cannot follow those before it.
pub(super) fn apply(entries: &mut Vec<Entry>, at: Timestamp, event: Event) -> Result<(), String> {
    match (entries.last_mut(), event) {
        (Some(Entry::Claimed(refresh)), event) if refresh.released.is_none() => {
            return refresh.apply(at, event).map_err(str::to_owned);
        }
        (_, Event::Merging(head)) => {
            match entries.iter_mut().rfind(|entry| matches!(entry, Entry::Claimed(_))) {
                Some(Entry::Claimed(refresh)) => refresh.merges.push(head),
                _ => return Err("it belongs to no refresh".to_owned()),
            }
        }
        (_, Event::Declined(declined)) => entries.push(Entry::Declined(at, declined.into())),
        (_, Event::Claimed(claim)) => entries.push(Entry::Claimed(Box::new(Refresh::new(claim.into(), at)))),
        _ => return Err("it belongs to no refresh".to_owned()),
    }
    Ok(())
}

impl Refresh {
    fn new(claim: Arc<Claim>, began: Timestamp) -> Self {
        let as_it_is =
            |_| Head { commit: claim.base.clone(), base: claim.base.clone(), repairs: 0, changelog: false };
        Self {
            heads: claim.subject.branch.iter().map(as_it_is).collect(),
            is_gathered: claim.subject.siblings.is_empty(),
            claim,
            began,
            intent: None,
            pushing: Vec::new(),
            merges: Vec::new(),
            suggestion: None,
            pull: None,
            posted: BTreeMap::new(),
            repairs: Vec::new(),
            launches: Vec::new(),
            push_starts_sweep: false,
            waiting_since: None,
            cancelled: Vec::new(),
            cause: None,
            closed: None,
            settled: None,
            released: None,
        }
    }

    fn apply(&mut self, at: Timestamp, event: Event) -> Result<(), &'static str> {
        self.intent = match event {
            Event::Intended(_) => Some(at),
            // It comes from outside, while the driver may still be making its write.
            Event::Concluded(Cause::Aborted) => self.intent,
            _ => None,
        };
        match event {
            Event::Declined(_) | Event::Claimed(_) | Event::Joined(_) | Event::Merging(_) => {
                return Err("the refresh before it was never released");
            }
            Event::Bisecting(_) => {}
            Event::Gathered => self.is_gathered = true,
            Event::Intended(Intent::Push(head)) => self.pushing.push(head),
            Event::Intended(_) => {}
            Event::Pushed(commit) => self.pushed(&commit)?,
            Event::PullOpened { number, url } => self.pull = Some((number, url)),
            Event::Posted { key, hash } => drop(self.posted.insert(key, hash)),
            Event::StoodDown => self.push_starts_sweep = false,
            Event::Waiting => self.waiting_since = Some(at),
            Event::Dispatching { token, spec } => {
                let head = self.heads.last().ok_or("nothing was pushed to dispatch")?.clone();
                self.push_starts_sweep |= spec.purpose.stage() == Stage::Full;
                let (spec, latest) = (spec.into(), Attempt::new(1, at));
                self.launches.push(Launch { token, spec, head, at, run: None, earlier: Vec::new(), latest });
                self.waiting_since = None;
            }
            Event::Rerunning => {
                let launch = self.launch()?;
                let next = Attempt::new(launch.latest.number.saturating_add(1), at);
                launch.earlier.push(std::mem::replace(&mut launch.latest, next));
                self.waiting_since = None;
            }
            Event::Resending => {
                let attempt = &mut self.launch()?.latest;
                (attempt.asked, attempt.sends) = (at, attempt.sends.saturating_add(1));
                self.waiting_since = None;
            }
            Event::RunFound(run) => self.launch()?.run = Some(run),
            Event::RunEnded(ended) => {
                let launch = self.launch()?;
                (launch.latest.number, launch.run) = (ended.run.attempt, Some(ended.run.clone()));
                (launch.latest.ended, launch.latest.ended_at) = (Some(ended.into()), Some(at));
                self.absorb();
            }
            Event::Cancelling { run, attempt } => self.cancelled.push((run, attempt, at)),
            Event::Repaired(edit) => self.repairs.push(edit),
            Event::Suggested(diff) => self.suggestion = Some(diff),
            Event::Concluded(cause) => self.cause = Some(cause),
            Event::Closed => self.closed = Some(at),
            Event::Settled(runs) => self.settled = Some(runs),
            Event::Released if self.cause.is_none() => return Err("the refresh has no outcome to release"),
            Event::Released => self.released = Some(at),
        }
        Ok(())
    }

    /// Makes the latest run, if it was an extra one and is sound, part of what it was started for.
    fn absorb(&mut self) {
        let Some(launch) = self.launches.last().filter(|launch| launch.is_absorbed()) else { return };
        let (purpose, Some(ended)) = (launch.purpose(), launch.latest.ended.clone()) else { return };
        if purpose == Purpose::Baseline {
            let claim = Arc::make_mut(&mut self.claim);
            for baseline in [&mut claim.lead_baseline].into_iter().chain(&mut claim.sibling_baselines) {
                if let Some(measured) = ended.baselines.iter().find(|it| it.family == baseline.family) {
                    baseline.clone_from(measured);
                }
            }
            claim.measures_baseline = false;
            return;
        }
        let judged = self.launches.iter_mut().rfind(|launch| launch.stage() != Stage::Extra);
        if let Some(judged) = judged.and_then(|launch| launch.latest.ended.as_mut()).map(Arc::make_mut) {
            judged.rechecks.clone_from(&ended.rechecks);
            if purpose == Purpose::Repeat {
                judged.comparison.add_repeats(&ended.comparison);
                judged.results = judged.results.take().map(|results| judged.comparison.settle(results));
            } else if ended.run.state == RunState::Passed && ended.gaps.is_empty() {
                judged.comparison.add_baseline_repeats(&ended.comparison);
                let claim = Arc::make_mut(&mut self.claim);
                for baseline in [&mut claim.lead_baseline].into_iter().chain(&mut claim.sibling_baselines) {
                    judged.comparison.settle_baseline(baseline);
                }
            } else {
                return;
            }
            (judged.breaches, judged.doubtful) = (ended.breaches.clone(), ended.doubtful.clone());
        }
    }

    fn pushed(&mut self, commit: &CommitId) -> Result<(), &'static str> {
        let intended = self.pushing.drain(..).rfind(|head| head.commit == *commit);
        self.heads.push(intended.ok_or("that push was never intended")?);
        Ok(())
    }

    fn launch(&mut self) -> Result<&mut Launch, &'static str> {
        self.launches.last_mut().ok_or("nothing was dispatched")
    }
}

impl Attempt {
    fn new(number: u32, asked: Timestamp) -> Self {
        Self { number, asked, sends: 1, ended: None, ended_at: None }
    }
}

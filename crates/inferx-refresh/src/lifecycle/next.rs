//! The lifecycle: from the journal and what was observed to the one next action.
//!
//! Precedence: a handoff, then an unresolved intent, then unfinished cleanup, then new work.

use inferx_baseline::Reason;
use inferx_registry::{CommitId, Timestamp};
use inferx_report::{
    pull::{BaselineFault, Cause, Outcome, Stop, Takeover},
    text::Bilingual,
};

use super::{Action, Observed, closing, comments, following};
use crate::{
    Policy, Pull, PullState, RunState,
    diagnose::Class,
    journal::{Ended, Head, Launch, Purpose, Refresh},
};

/// Preemption uses no retry, and this is where it ends all the same.
const MAX_ATTEMPTS: u32 = 10;

pub(super) fn next(policy: &Policy, refresh: &Refresh, seen: &Observed, now: Timestamp) -> Action {
    if refresh.is_read_only() {
        return measure(policy, refresh, seen, now);
    }
    match (&refresh.cause, takeover(policy, refresh, seen)) {
        (Some(Cause::TakenOver(_)), _) | (Some(Cause::Verified), Some(_)) => return Action::Release,
        (_, Some(takeover)) => return Action::Conclude(Cause::TakenOver(takeover)),
        _ => {}
    }
    if let Some(action) = adoption(refresh, seen) {
        return action;
    }
    // The driver that recorded the intent may be carrying it out right now.
    if let Some(until) = refresh.intent.map(|at| at + policy.pace.settle).filter(|&until| now < until) {
        return Action::Wait(until);
    }
    match refresh.outcome() {
        Some(Outcome::Validated) if refresh.closed.is_none() && seen.is_withdrawn() => {
            Action::Conclude(Cause::Withdrawn)
        }
        Some(outcome) => closing::next(policy, refresh, outcome, seen, now),
        None => work(policy, refresh, seen, now),
    }
}

/// Somebody's own branch gets its runs, and nothing else.
fn measure(policy: &Policy, refresh: &Refresh, seen: &Observed, now: Timestamp) -> Action {
    match refresh.outcome() {
        None | Some(Outcome::Validated) if seen.branch.as_ref() != Some(refresh.base()) => {
            Action::Conclude(Cause::BranchMoved)
        }
        Some(outcome) => closing::next(policy, refresh, outcome, seen, now),
        None => following::next(policy, refresh, seen, now).unwrap_or_else(|| match refresh.latest() {
            Some(latest) => after(policy, refresh, latest, Action::Dispatch(Purpose::Final), now),
            None => Action::Dispatch(Purpose::Smoke),
        }),
    }
}

/// The sign, if there is one, that the candidate is no longer this tool's to write to.
pub(super) fn takeover(policy: &Policy, refresh: &Refresh, seen: &Observed) -> Option<Takeover> {
    let among = |heads: &[Head], commit: &CommitId| heads.iter().any(|head| head.commit == *commit);
    let made = |commit: &CommitId| among(&refresh.heads, commit) || among(&refresh.pushing, commit);
    let expected = |commit: &CommitId| {
        refresh.head().is_some_and(|head| head.commit == *commit) || among(&refresh.pushing, commit)
    };
    match &seen.pull {
        Some(pull) if pull.state == PullState::Merged => Some(Takeover::Merged),
        Some(pull) if pull.labels.contains(&policy.handoff_label) => Some(Takeover::Labelled),
        Some(pull) if refresh.pull.is_none() && !comments::is_ours(pull, refresh) => {
            Some(Takeover::OtherPull)
        }
        Some(pull) if !made(&pull.head) => Some(Takeover::OtherCommit),
        _ => seen.branch.as_ref().is_some_and(|head| !expected(head)).then_some(Takeover::OtherCommit),
    }
}

/// Records a write that took effect although its driver never got to say so.
fn adoption(refresh: &Refresh, seen: &Observed) -> Option<Action> {
    let pushed = refresh.head().map(|head| &head.commit);
    match (&seen.branch, &seen.pull) {
        (Some(head), _) if Some(head) != pushed => Some(Action::AdoptHead(head.clone())),
        (_, Some(pull)) if refresh.pull.is_none() => Some(Action::AdoptPull(pull.clone())),
        _ => None,
    }
}

fn work(policy: &Policy, refresh: &Refresh, seen: &Observed, now: Timestamp) -> Action {
    if !refresh.is_gathered {
        return Action::Gather;
    }
    let Some(head) = refresh.head() else { return Action::Push };
    if seen.is_withdrawn() {
        return Action::Conclude(Cause::Withdrawn);
    }
    let Some(pull) = &seen.pull else { return Action::OpenPull };
    if let Some(action) = following::next(policy, refresh, seen, now) {
        return action;
    }
    if head.repairs < refresh.repairs_made() {
        return push(refresh);
    }
    let full_sweep = full_sweep(policy, refresh, pull, seen.changelog_moved, now);
    match refresh.latest() {
        Some(latest) => after(policy, refresh, latest, full_sweep, now),
        None if refresh.claim.measures_baseline => Action::Dispatch(Purpose::Baseline),
        None if refresh.smoke_run().is_some() => full_sweep,
        None => Action::Dispatch(Purpose::Smoke),
    }
}

/// What follows from a run that has ended.
fn after(
    policy: &Policy,
    refresh: &Refresh,
    (launch, ended): (&Launch, &Ended),
    full_sweep: Action,
    now: Timestamp,
) -> Action {
    let give_up = |stop| Action::Conclude(Cause::RunFailed(ended.fault(), stop));
    let (budget, purpose) = (refresh.claim.budget, launch.purpose());
    let pause =
        launch.latest.ended_at.filter(|_| ended.needs_a_pause()).map(|at| at + policy.pace.retry_wait);
    let rerun = pause.filter(|&until| now < until).map_or(Action::Rerun, Action::Pause);
    let retry =
        |action| if refresh.retries(purpose) < budget.retries { action } else { give_up(Stop::RetriesSpent) };
    match (ended.run.state, ended.class()) {
        (RunState::Passed, _) => after_passing(purpose, ended, full_sweep),
        (RunState::Skipped, _) => give_up(Stop::Skipped),
        _ if ended.changelog_moved => retry(full_sweep),
        _ if ended.was_preempted() && budget.retries > 0 && ended.run.attempt < MAX_ATTEMPTS => rerun,
        _ if ended.was_preempted() => give_up(Stop::RetriesSpent),
        (_, Some(Class::InfrastructureTransient)) => retry(rerun),
        (_, class) if purpose == Purpose::Baseline && class != Some(Class::Readiness) => {
            no_baseline(ended.diagnosis.as_ref().map_or("its run failed", |it| &it.text))
        }
        (_, Some(Class::Readiness | Class::ImageUnavailable)) => give_up(Stop::WouldRecur),
        _ if refresh.repairs_made() < budget.repairs => Action::Repair,
        _ if refresh.failed_so_before() => give_up(Stop::Repeated),
        _ => give_up(Stop::RepairsSpent),
    }
}

/// A run that passed counts only if its results are sound and complete.
fn after_passing(purpose: Purpose, ended: &Ended, full_sweep: Action) -> Action {
    let collapses = ended.collapses();
    Action::Conclude(match purpose {
        Purpose::Baseline => {
            return no_baseline(&Bilingual::join(ended.gaps.iter().take(3).cloned(), "; ", "").en);
        }
        _ if !ended.doubtful.is_empty() => return Action::Dispatch(Purpose::Repeat),
        _ if !ended.rechecks.is_empty() => return Action::Dispatch(Purpose::Recheck),
        _ if !collapses.is_empty() => Cause::Collapsed(collapses),
        _ if !ended.gaps.is_empty() => Cause::Unverified(ended.gaps.clone()),
        // One without gaps has become part of the run that it repeats.
        Purpose::Repeat | Purpose::Recheck => Cause::Unverified(ended.gaps.clone()),
        Purpose::Smoke => return full_sweep,
        Purpose::Final if ended.breaches.is_empty() => Cause::Verified,
        Purpose::Final => Cause::Regressed(ended.breaches.clone()),
    })
}

fn no_baseline(why: &str) -> Action {
    let detail =
        format!("the old image could not be measured ({why}); `require-baseline = false` goes on without it");
    Action::Conclude(Cause::NoBaseline(BaselineFault::new(Reason::Unpublished.code(), detail)))
}

fn full_sweep(
    policy: &Policy,
    refresh: &Refresh,
    pull: &Pull,
    changelog_moved: bool,
    now: Timestamp,
) -> Action {
    match refresh.head().filter(|head| head.changelog && !changelog_moved) {
        // A sweep that a label starts measures the pull request's head, which trails a push.
        Some(head) if pull.head != head.commit => Action::Wait(now + policy.pace.settle),
        Some(_) if refresh.push_starts_sweep => Action::StandDown,
        Some(_) => Action::Dispatch(Purpose::Final),
        None => push(refresh),
    }
}

/// A push to a labelled pull request would start a full sweep of an untried head.
fn push(refresh: &Refresh) -> Action {
    if refresh.push_starts_sweep { Action::StandDown } else { Action::Push }
}

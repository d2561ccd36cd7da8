//! Following a dispatch until its run has ended and been reported.

use inferx_registry::Timestamp;
use inferx_report::pull::Cause;

use super::{Action, Observed};
use crate::{
    Policy, Run, RunState, Stage,
    journal::{Launch, Refresh},
};

/// How often a dispatch is sent before its run is given up for lost.
const MAX_SENDS: u32 = 3;

/// The next action while a run is awaited or a report is due; `None` when neither is.
pub(super) fn next(policy: &Policy, refresh: &Refresh, seen: &Observed, now: Timestamp) -> Option<Action> {
    let cancel = |run: &&Run| !is_being_cancelled(policy, refresh, run, now);
    if let Some(run) = strays(refresh, &seen.runs).find(cancel) {
        return Some(Action::Cancel(run.clone()));
    }
    let Some(launch) = refresh.awaited() else { return seen.post() };
    let attempt = &launch.latest;
    let patient = now.since(attempt.asked) < policy.pace.grace;
    let look_again = Action::Wait(now + policy.pace.settle);

    let run = match chosen(launch, &seen.runs) {
        Some(run) => run,
        None if patient => return Some(look_again),
        None if attempt.sends >= MAX_SENDS => return Some(Action::Conclude(Cause::RunLost)),
        None => return Some(Action::Resend),
    };
    // The run that replaces a cancelled or skipped one may not be listed yet.
    if patient && matches!(run.state, RunState::Cancelled | RunState::Skipped) {
        return Some(look_again);
    }
    Some(if run.state.has_ended() {
        Action::Collect(run.clone())
    } else if launch.run.as_ref().is_none_or(|known| known.id != run.id || known.url != run.url) {
        Action::AdoptRun(run.clone())
    } else if now.since(attempt.asked) > policy.pace.run_timeout {
        Action::Conclude(if run.state == RunState::Queued { Cause::NeverStarted } else { Cause::TimedOut })
    } else if seen.should_stop && cancel(&run) {
        Action::Cancel(run.clone())
    } else {
        seen.post().unwrap_or_else(|| Action::Tend(run.clone()))
    })
}

/// The run that counts for a launch's latest attempt: the one that got furthest. A tie goes to
/// the run being followed, except in a full sweep, where the newer run cancels the older.
pub(super) fn chosen<'a>(launch: &Launch, runs: &'a [Run]) -> Option<&'a Run> {
    let progress = |run: &Run| match run.state {
        RunState::Passed => 5,
        RunState::Running => 4,
        RunState::Queued => 3,
        RunState::Failed => 2,
        RunState::Cancelled => 1,
        RunState::Skipped => 0,
    };
    let followed = |run: &Run| {
        launch.stage() == Stage::Smoke && launch.run.as_ref().is_some_and(|known| known.id == run.id)
    };
    let eligible = runs.iter().filter(|run| launch.owns(run) && run.attempt >= launch.latest.number);
    eligible.max_by_key(|run| (progress(run), followed(run)))
}

/// Live runs that only repeat another: a dispatch that was sent twice may have started two.
fn strays<'a>(refresh: &'a Refresh, runs: &'a [Run]) -> impl Iterator<Item = &'a Run> {
    let kept = refresh.awaited().and_then(|launch| Some((launch.stage(), chosen(launch, runs)?)));
    // A newer full sweep is left to replace the one that is running.
    let replaces = move |run: &Run| {
        kept.is_some_and(|(stage, kept)| stage == Stage::Full && !kept.state.has_ended() && run.id == kept.id)
    };
    runs.iter().take_while(move |run| !replaces(run)).filter(move |run| {
        !run.state.has_ended()
            && kept.is_none_or(|(_, kept)| kept.id != run.id)
            && refresh.launches.iter().any(|launch| launch.owns(run))
    })
}

/// Whether the run was asked to stop so recently that asking again would be noise.
pub(super) fn is_being_cancelled(policy: &Policy, refresh: &Refresh, run: &Run, now: Timestamp) -> bool {
    refresh.cancellations(run).any(|at| now.since(at) < policy.pace.grace)
}

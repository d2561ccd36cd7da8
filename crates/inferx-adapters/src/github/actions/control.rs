//! Stopping a run, and starting its next attempt.

use std::time::Duration;

use inferx_refresh::{Run, RunState};
use inferx_registry::{PortError, PortErrorKind};

use super::{Actions, runs};
use crate::{
    github::{client::Repeat, error, found, wire::Job},
    http::{Method, Response},
};

/// Twice what GitHub gives a cancelled job to clean up.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// In the 403 for a run that is too old or of the wrong kind, and not in that for a lacking permission.
const NO_RERUN: [&str; 3] = ["cannot be retried", "cannot be rerun", "unable to retry"];

impl Actions {
    pub(super) fn start_again(&self, run: &Run) -> Result<(), PortError> {
        let id = runs::number(run)?;
        let has_begun = || Ok::<_, PortError>(self.read_run(id)?.run_attempt > run.attempt);
        if has_begun()? {
            return Ok(());
        }
        // A run that stopped before any job began has no failed job to start from.
        let unfinished = |job: &Job| matches!(job.state(), RunState::Failed | RunState::Cancelled);
        let verb =
            if self.jobs(id, run.attempt)?.iter().any(unfinished) { "rerun-failed-jobs" } else { "rerun" };
        let Err(refusal) = self.order(id, verb, Repeat::Never) else { return Ok(()) };
        let said = refusal.message().to_lowercase();
        if has_begun()? {
            Ok(())
        } else if NO_RERUN.iter().any(|words| said.contains(words)) {
            Err(error(PortErrorKind::Rejected, refusal.message()))
        } else if said.contains("already running") {
            Err(error(PortErrorKind::Unavailable, refusal.message()))
        } else {
            Err(refusal)
        }
    }

    /// `waited` is how long ago the journal has the first request. Forcing skips the steps that give
    /// a benchmark's nodes back, so it comes late.
    pub(super) fn stop(&self, run: &Run, waited: Duration) -> Result<(), PortError> {
        let id = runs::number(run)?;
        if self.cancel_by(id, "cancel")? && waited >= PATIENCE {
            self.cancel_by(id, "force-cancel")?;
        }
        Ok(())
    }

    /// False if the run has ended.
    fn cancel_by(&self, id: u64, verb: &str) -> Result<bool, PortError> {
        match self.order(id, verb, Repeat::Harmless) {
            Err(refusal) if matches!(refusal.kind(), PortErrorKind::Conflict | PortErrorKind::NotFound) => {
                let is_live = found(self.read_run(id))?.is_some_and(|run| !run.has_ended());
                if is_live { Err(error(PortErrorKind::Unavailable, refusal.message())) } else { Ok(false) }
            }
            answer => answer.map(|_| true),
        }
    }

    fn order(&self, run: u64, verb: &str, repeat: Repeat) -> Result<Response, PortError> {
        self.github.client.write(Method::POST, &format!("/actions/runs/{run}/{verb}"), None, repeat)
    }
}

//! Starting runs, each after a capacity check.

use inferx_baseline::coverage;
use inferx_config::matrix;
use inferx_registry::PortErrorKind;
use inferx_report::{figures, pull::Cause};

use super::{Acted, Driver, Halt};
use crate::{
    Dispatch, Error, Run, RunState, Stage, UpcomingStep,
    journal::{Event, Purpose, Refresh, RunSpec},
    planning::clusters_without_room,
};

impl Driver<'_> {
    pub(super) fn dispatch(&mut self, refresh: &Refresh, purpose: Purpose) -> Acted {
        let Some(head) = refresh.head() else { return Err(Halt::Overtaken) };
        let repository = self.ports.repository_at(&head.commit)?;
        let families = self.families(refresh, &repository)?;
        let jobs = match purpose {
            Purpose::Baseline => {
                let base = self.ports.repository_at(&head.base)?;
                matrix::sweep_together(&base, &self.unmeasured(refresh, &base)?).map_err(Error::from)?
            }
            Purpose::Repeat => refresh.judged().ok_or(Halt::Overtaken)?.1.doubtful.clone(),
            Purpose::Recheck => refresh.judged().ok_or(Halt::Overtaken)?.1.rechecks.clone(),
            Purpose::Smoke => matrix::smoke_together(&repository, &families).map_err(Error::from)?,
            Purpose::Final => {
                let jobs = matrix::sweep_together(&repository, &families).map_err(Error::from)?;
                let lacking = coverage::planned(&refresh.claim.baseline(), &jobs);
                if !lacking.is_empty() && !refresh.is_read_only() {
                    return Err(Cause::Unverified(lacking.iter().map(figures::shortfall).collect()).into());
                }
                jobs
            }
        };
        self.wait_for_room(refresh, purpose.stage())?;
        let token = format!("inferx-{}-{}", refresh.claim.id, refresh.launches.len() + 1);
        self.record(Event::Dispatching { token, spec: RunSpec { purpose, jobs } })?;
        self.send()
    }

    /// Asks for the latest run once more: for its next attempt, or because it never appeared.
    pub(super) fn send_again(&mut self, refresh: &Refresh, event: Event) -> Acted {
        self.wait_for_room(refresh, self.latest_dispatch()?.stage)?;
        self.record(event)?;
        self.send()
    }

    /// Carries out the request that was just recorded.
    fn send(&mut self) -> Acted {
        let (runner, dispatch) = (self.ports.runner()?, self.latest_dispatch()?);
        let launch =
            self.journal.in_flight().and_then(|refresh| refresh.launches.last()).ok_or(Halt::Overtaken)?;
        let first_send = launch.latest.sends == 1;
        let sent = match launch.earlier.last().and_then(|attempt| attempt.ended.as_ref()) {
            Some(ended) => runner.rerun(&dispatch, &ended.run).map(|()| None),
            None => runner.start(&dispatch),
        };
        match sent {
            Ok(None) => Ok(()),
            Ok(Some(id)) => {
                let run = Run { token: Some(dispatch.token), ..Run::new(id, RunState::Queued) };
                self.record(Event::RunFound(run))
            }
            Err(error) if first_send => Err(Halt::if_rejected(error)),
            // It may be refused because an earlier send did arrive.
            Err(error) if matches!(error.kind(), PortErrorKind::Rejected | PortErrorKind::Conflict) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// The latest dispatch, as the journal has it now.
    pub(super) fn latest_dispatch(&self) -> Acted<Dispatch> {
        let dispatches = self.journal.in_flight().map(|refresh| refresh.dispatches(self.journal.family()));
        dispatches.and_then(|mut dispatches| dispatches.pop()).ok_or(Halt::Overtaken)
    }

    /// Goes on only if every cluster has room. A dip is waited out for a while, since deferring
    /// would give up the runs that are done.
    fn wait_for_room(&mut self, refresh: &Refresh, stage: Stage) -> Acted {
        let upcoming = UpcomingStep::new(refresh.claim.subject.lead(self.journal.family()), Some(stage));
        let full =
            clusters_without_room(self.policy, self.ports, &refresh.claim.subject, upcoming, self.now)?;
        if full.is_empty() {
            return Ok(());
        }
        let pace = self.policy.pace;
        let deadline = refresh.waiting_since.unwrap_or(self.now) + pace.capacity_wait;
        if self.now >= deadline {
            return Err(Cause::NoRoom(full).into());
        }
        if refresh.waiting_since.is_none() {
            self.record(Event::Waiting)?;
        }
        Err(Halt::Until(deadline.min(self.now + pace.poll)))
    }
}

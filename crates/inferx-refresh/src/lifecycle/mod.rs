//! One step of a refresh that holds its claim: observe, decide, act.
//!
//! `next` decides, from the journal and one observation. The rest carries its decision out:
//! record the intent, act, record the result. A driver that loses an append stops there.

mod action;
mod audit_repairer;
mod closing;
mod collect;
pub(crate) mod comments;
mod following;
mod group;
mod judging;
mod launch;
mod lineup;
mod next;
mod observe;
mod publish;
mod repair;
mod verify;
mod vetting;

use std::time::Duration;

use inferx_registry::{PortError, PortErrorKind, Timestamp};
use inferx_report::pull::Cause;

use self::{
    action::{Action, Observed},
    comments::Rendered,
};
use crate::{
    BranchMove, Cancellation, Error, Policy, Ports, Progress, Run, Step,
    hash::short_hash,
    journal::{Event, Intent, Journal, Refresh, Turn},
    planning::Rivals,
    tree::TreeError,
};

/// What one step works with.
pub(crate) struct Driver<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) ports: &'a Ports,
    pub(crate) rivals: &'a Rivals,
    pub(crate) journal: &'a mut Journal,
    pub(crate) now: Timestamp,
}

/// Why an action was not carried out to its end.
enum Halt {
    /// Another driver appended first, and takes it from here.
    Overtaken,
    /// There is nothing to do before this time.
    Until(Timestamp),
    /// The refresh cannot go on.
    Conclude(Box<Cause>),
    Error(Error),
}

type Acted<T = ()> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<PortError> for Halt {
    fn from(error: PortError) -> Self {
        Self::Error(error.into())
    }
}

impl From<Cause> for Halt {
    fn from(cause: Cause) -> Self {
        Self::Conclude(cause.into())
    }
}

impl From<TreeError> for Halt {
    fn from(error: TreeError) -> Self {
        match error {
            TreeError::Refused(cause) => Self::Conclude(cause),
            TreeError::Outage(error) => error.into(),
        }
    }
}

impl Halt {
    /// A request that was refused would be refused again, so it ends the refresh.
    fn if_rejected(error: PortError) -> Self {
        match error.kind() {
            PortErrorKind::Rejected | PortErrorKind::Unsupported => Cause::Refused(error.to_string()).into(),
            _ => error.into(),
        }
    }
}

impl Driver<'_> {
    /// What [`step`](Self::step) would do.
    pub(crate) fn preview(&self, refresh: &Refresh) -> Result<Step, Error> {
        Ok(Step::new(self.decide(refresh)?))
    }

    pub(crate) fn step(&mut self, refresh: &Refresh) -> Result<Progress, Error> {
        let action = self.decide(refresh)?;
        self.carry_out(refresh, action)
    }

    fn decide(&self, refresh: &Refresh) -> Result<Action, Error> {
        Ok(next::next(self.policy, refresh, &self.observe(refresh)?, self.now))
    }

    fn carry_out(&mut self, refresh: &Refresh, action: Action) -> Result<Progress, Error> {
        let step = Step::new(&action);
        match self.act(refresh, action) {
            Ok(()) => Ok(Progress::Advanced(step)),
            Err(Halt::Overtaken) => Ok(Progress::Advanced(Step::overtaken())),
            Err(Halt::Until(until)) => Ok(Progress::Waiting(until, step)),
            Err(Halt::Conclude(cause)) => self.carry_out(refresh, Action::Conclude(*cause)),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    fn act(&mut self, refresh: &Refresh, action: Action) -> Acted {
        let forge = &*self.ports.forge;
        match action {
            Action::Gather => self.gather(refresh),
            Action::Push => self.push(refresh),
            Action::AdoptHead(head) => self.record(Event::Pushed(head)),
            Action::OpenPull => self.open_pull(refresh),
            Action::AdoptPull(pull) => self.record(Event::PullOpened { number: pull.number, url: pull.url }),
            Action::Dispatch(purpose) => self.dispatch(refresh, purpose),
            Action::Rerun => self.send_again(refresh, Event::Rerunning),
            Action::Resend => self.send_again(refresh, Event::Resending),
            Action::AdoptRun(run) => self.record(Event::RunFound(run)),
            Action::Tend(run) => {
                self.ports.runner()?.tend(&self.latest_dispatch()?, &run)?;
                Err(Halt::Until(self.now + self.policy.pace.poll))
            }
            Action::Collect(run) => self.collect(refresh, run),
            Action::Repair => self.repair(refresh),
            Action::Cancel(run) => self.cancel(refresh, run),
            Action::Post(number, rendered) => self.post(refresh, number, rendered),
            Action::StateVerdict(number, body) => self.state_verdict(number, &body),
            Action::StandDown => {
                self.record(Event::Intended(Intent::StandDown))?;
                self.ports.runner()?.stand_down(&refresh.candidate(self.journal.family()))?;
                self.record(Event::StoodDown)
            }
            Action::Conclude(Cause::Verified) if !refresh.is_read_only() => {
                self.require_whole_curves(refresh, &forge.base()?)?;
                self.record(Event::Concluded(Cause::Verified))
            }
            Action::Conclude(cause) => self.record(Event::Concluded(self.fit_to_publish(cause))),
            Action::SetPull(number, change) => Ok(forge.set_pull(number, change)?),
            Action::DeleteBranch(head) => {
                self.move_branch(&BranchMove::new(&refresh.claim.branch, Some(head), None))
            }
            Action::MarkClosed => self.record(Event::Closed),
            Action::Settle(runs) => self.record(Event::Settled(runs.iter().map(Run::link).collect())),
            Action::Release => self.record(Event::Released),
            Action::Wait(until) | Action::Pause(until) => Err(Halt::Until(until)),
        }
    }

    fn cancel(&mut self, refresh: &Refresh, run: Run) -> Acted {
        let waited = refresh.cancellations(&run).next().map_or(Duration::ZERO, |first| self.now.since(first));
        self.record(Event::Cancelling { run: run.id.clone(), attempt: run.attempt })?;
        let candidate = refresh.candidate(self.journal.family());
        Ok(self.ports.runner()?.cancel(&Cancellation { candidate, run, waited })?)
    }

    /// A report that is refused ends the refresh, and does not hold up an ending that it cannot change.
    fn post(&mut self, refresh: &Refresh, number: u64, rendered: Rendered) -> Acted {
        self.record(Event::Intended(Intent::Post(rendered.key.clone())))?;
        let may_validate = refresh.closed.is_none() && matches!(refresh.cause, None | Some(Cause::Verified));
        match self.ports.forge.put_comment(number, &rendered.comment).map_err(Halt::if_rejected) {
            Err(Halt::Conclude(_)) if !may_validate => {}
            posted => posted?,
        }
        self.record(Event::Posted { hash: rendered.hash(), key: rendered.key })
    }

    /// The comments have the verdict too, so a forge that refuses holds nothing up.
    fn state_verdict(&mut self, number: u64, body: &str) -> Acted {
        self.record(Event::Intended(Intent::Post(comments::VERDICT.to_owned())))?;
        let hash = match self.ports.forge.set_body(number, body) {
            Err(error) if error.is_transient() => return Err(error.into()),
            written => written.map_or(String::new(), |()| short_hash(&[&body])),
        };
        self.record(Event::Posted { key: comments::VERDICT.to_owned(), hash })
    }

    /// A cause goes into the journal and a comment, with whatever a command or a service said.
    fn fit_to_publish(&self, cause: Cause) -> Cause {
        match cause {
            Cause::CheckFailed(said) => Cause::CheckFailed(self.policy.diagnoser.redact(&said)),
            Cause::Refused(said) => Cause::Refused(self.policy.diagnoser.redact(&said)),
            cause => cause,
        }
    }

    fn record(&mut self, event: Event) -> Acted {
        match self.journal.append(&*self.ports.store, self.now, event)? {
            Turn::Won => Ok(()),
            Turn::Lost => Err(Halt::Overtaken),
        }
    }

    /// A branch that is not where it was seen is looked at again, never forced.
    fn move_branch(&self, request: &BranchMove) -> Acted {
        self.ports.forge.move_branch(request).map_err(|error| match error.kind() {
            PortErrorKind::Conflict => Halt::Until(self.now + self.policy.pace.settle),
            _ if request.to.is_some() => Halt::if_rejected(error),
            _ => error.into(),
        })
    }
}

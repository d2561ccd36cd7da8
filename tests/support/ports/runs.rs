//! A runner whose runs follow a script. Like GitHub, it names no run when it starts one, lists new
//! runs late, starts a second run for a second request, and takes a while to cancel.

use std::{
    io::{self, Read},
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use inferx_baseline::{Results, RunId};
use inferx_config::matrix::Row;
use inferx_refresh::{
    Cancellation, Candidate, Dispatch, LogVisitor, Run, RunOutput, RunState, Runner, SweepProof,
};
use inferx_registry::{PortError, PortErrorKind, Timestamp};
use serde_json::Value;

use crate::dashboard;

const LISTED_AFTER: Duration = Duration::from_secs(45);
const CANCELLED_AFTER: Duration = Duration::from_secs(30);
const RUNS_FOR: Duration = Duration::from_mins(40);

/// A simulated clock, which starts at 2026-10-15T08:00:00Z.
#[derive(Clone, Default)]
pub struct Clock(Arc<AtomicI64>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        Timestamp::from_unix(1_792_051_200 + self.0.load(Ordering::SeqCst))
    }

    pub fn advance(&self, by: Duration) {
        self.0.fetch_add(by.as_secs().try_into().unwrap(), Ordering::SeqCst);
    }

    pub fn jump_to(&self, time: Timestamp) {
        self.advance(time.since(self.now()));
    }
}

/// How one attempt goes.
#[derive(Clone)]
pub struct Script {
    /// The run's name; else it is numbered.
    pub id: Option<u64>,
    pub end: RunState,
    pub output: RunOutput,
    /// Each log's name and text.
    pub logs: Vec<(String, String)>,
    /// Whether the download of each log breaks off at its end.
    pub are_logs_cut: bool,
}

impl Script {
    pub fn passing(results: Results) -> Self {
        Self {
            id: None,
            end: RunState::Passed,
            output: RunOutput::new(results),
            logs: Vec::new(),
            are_logs_cut: false,
        }
    }

    /// Its first job fails with this log, and fail-fast cancels the others.
    pub fn failing(dispatch: &Dispatch, log: &str) -> Self {
        let mut output = RunOutput::new(Results::default());
        let state = |job| Some(if job == 0 { RunState::Failed } else { RunState::Cancelled });
        output.jobs = (0..dispatch.jobs.len()).map(state).collect();
        let logs = vec![("server.log".into(), log.into())];
        Self { id: None, end: RunState::Failed, output, logs, are_logs_cut: false }
    }
}

/// A row of the dashboard's shape for each point of the throughput jobs, and one for each eval.
pub fn points(jobs: &[Row]) -> Vec<Value> {
    let rows = |job: &Row| -> Vec<Value> {
        let row = |concurrency: u32| dashboard::row(&serde_json::to_value(job).unwrap(), concurrency.into());
        if job.is_eval_only() {
            job.eval_concurrencies().into_iter().map(|at| dashboard::eval(&row(at), 0.95)).collect()
        } else {
            job.concurrencies().into_iter().map(row).collect()
        }
    };
    jobs.iter().flat_map(rows).collect()
}

pub fn measured(rows: &[Value]) -> Results {
    Results::from_json(&serde_json::to_vec(rows).unwrap()).unwrap()
}

struct Started {
    family: String,
    token: String,
    id: RunId,
    /// Oldest first, each with the time at which it was asked for.
    attempts: Vec<(Timestamp, Script)>,
    cancelled: Option<Timestamp>,
}

impl Started {
    /// `None` until it is listed. A new attempt shows late too.
    fn seen(&self, now: Timestamp) -> Option<Run> {
        let listed = self.attempts.iter().take_while(|(at, _)| *at + LISTED_AFTER <= now).count();
        let (at, script) = self.attempts.get(listed.checked_sub(1)?)?;
        let is_latest = listed == self.attempts.len();
        let stops = self.cancelled.filter(|_| is_latest).map(|asked| asked + CANCELLED_AFTER);
        let state = match stops.filter(|&stops| stops < *at + RUNS_FOR) {
            Some(stops) if stops <= now => RunState::Cancelled,
            _ if *at + RUNS_FOR <= now => script.end,
            _ => RunState::Running,
        };
        let mut run = Run::new(self.id.clone(), state);
        (run.attempt, run.token) = (listed.try_into().unwrap(), Some(self.token.clone()));
        run.url =
            script.id.map(|id| format!("https://github.com/SemiAnalysisAI/InferenceX/actions/runs/{id}"));
        Some(run)
    }

    fn is_live(&self, now: Timestamp) -> bool {
        self.seen(now).is_none_or(|run| !run.state.has_ended() || run.attempt as usize != self.attempts.len())
    }
}

pub struct Runs {
    clock: Clock,
    script: Box<dyn Fn(&Dispatch) -> Script + Send + Sync>,
    started: Mutex<Vec<Started>>,
}

impl Runs {
    pub fn new(clock: &Clock, script: impl Fn(&Dispatch) -> Script + Send + Sync + 'static) -> Self {
        Self { clock: clock.clone(), script: Box::new(script), started: Mutex::default() }
    }

    /// How many runs are using GPUs, listed or not.
    pub fn live(&self) -> usize {
        self.started().iter().filter(|run| run.is_live(self.clock.now())).count()
    }

    /// How many attempts were started, and how many of them nobody cancelled.
    pub fn attempts(&self) -> (usize, usize) {
        let count = |wanted: &dyn Fn(&&Started) -> bool| {
            self.started().iter().filter(wanted).map(|run| run.attempts.len()).sum()
        };
        (count(&|_| true), count(&|run| run.cancelled.is_none()))
    }

    fn started(&self) -> MutexGuard<'_, Vec<Started>> {
        self.started.lock().unwrap()
    }

    /// The script of an attempt that has ended by itself.
    fn ended(&self, run: &Run) -> Result<Option<Script>, PortError> {
        let started = self.started();
        let known = started.iter().find(|known| known.id == run.id).ok_or_else(|| refused("no such run"))?;
        if !run.state.has_ended() {
            return Err(refused("the run has not ended"));
        }
        Ok(Some(known.attempts[run.attempt as usize - 1].1.clone()).filter(|script| script.end == run.state))
    }
}

fn refused(why: &str) -> PortError {
    PortError::new(PortErrorKind::Rejected, "runner", why)
}

impl Runner for Runs {
    fn prepare(&self, _: &Candidate) -> Result<SweepProof, PortError> {
        Ok(SweepProof::GivenJobs)
    }

    fn start(&self, dispatch: &Dispatch) -> Result<Option<RunId>, PortError> {
        let (script, mut started) = ((self.script)(dispatch), self.started());
        let id = script.id.unwrap_or(started.len() as u64 + 1).into();
        let (family, token) = (dispatch.candidate.family.clone(), dispatch.token.clone());
        started.push(Started {
            family,
            token,
            id,
            attempts: vec![(self.clock.now(), script)],
            cancelled: None,
        });
        Ok(None)
    }

    fn runs(&self, candidate: &Candidate, dispatches: &[Dispatch]) -> Result<Vec<Run>, PortError> {
        let is_owned = |run: &&Started| {
            run.family == candidate.family && dispatches.iter().any(|it| it.token == run.token)
        };
        Ok(self.started().iter().filter(is_owned).filter_map(|run| run.seen(self.clock.now())).collect())
    }

    fn tend(&self, _: &Dispatch, _: &Run) -> Result<(), PortError> {
        Ok(())
    }

    fn rerun(&self, dispatch: &Dispatch, run: &Run) -> Result<(), PortError> {
        let (script, now, mut started) = ((self.script)(dispatch), self.clock.now(), self.started());
        let known = started.iter_mut().find(|known| known.id == run.id && !known.is_live(now));
        let known = known.ok_or_else(|| refused("only a run that has ended can be run again"))?;
        known.attempts.push((now, script));
        known.cancelled = None;
        Ok(())
    }

    fn cancel(&self, Cancellation { run, .. }: &Cancellation) -> Result<(), PortError> {
        let (now, mut started) = (self.clock.now(), self.started());
        let live = started.iter_mut().filter(|known| known.id == run.id && known.is_live(now));
        live.for_each(|known| known.cancelled = known.cancelled.or(Some(now)));
        Ok(())
    }

    fn stand_down(&self, _: &Candidate) -> Result<(), PortError> {
        Ok(())
    }

    fn output(&self, _: &Dispatch, run: &Run) -> Result<RunOutput, PortError> {
        Ok(self.ended(run)?.map_or(RunOutput::new(Results::default()), |script| script.output))
    }

    fn logs(&self, _: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> Result<(), PortError> {
        if let Some(script) = self.ended(run)? {
            for (name, log) in &script.logs {
                visit(name, &mut log.as_bytes().chain(End { is_cut: script.are_logs_cut }));
            }
        }
        Ok(())
    }
}

/// The end of a download.
struct End {
    is_cut: bool,
}

impl Read for End {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        if self.is_cut { Err(io::ErrorKind::ConnectionReset.into()) } else { Ok(0) }
    }
}

//! What runs benchmarks.

use std::{fmt, io::Read, time::Duration};

use inferx_baseline::{Results, RunId};
use inferx_config::matrix::Row;
use inferx_registry::{CommitId, ImageRef, PortError, Timestamp};
use inferx_report::pull::RunLink;
use serde::{Deserialize, Serialize};

/// Starts and follows benchmark runs: GitHub Actions, Slurm, or your own.
///
/// The driver writes each [`Dispatch`] to the journal before it calls [`start`](Runner::start),
/// and a runner must put the dispatch's token where [`runs`](Runner::runs) finds it again, so
/// that a driver which died in between does not start a second run.
pub trait Runner: Send + Sync {
    /// Checks, without writing, that runs can be started for this candidate, and says how a full
    /// sweep will prove what it ran. Fails with `Rejected` if none can be started.
    fn prepare(&self, candidate: &Candidate) -> Result<SweepProof, PortError>;

    /// Whether a run that nobody has asked for, such as that of a built-in repair, could be had. A recording has
    /// only the runs that were made.
    fn can_start(&self, _: &Dispatch) -> bool {
        true
    }

    /// Starts a run, and names it if its name is known yet.
    fn start(&self, dispatch: &Dispatch) -> Result<Option<RunId>, PortError>;

    /// Every run that belongs to a candidate, oldest first: those of `dispatches`, and those that
    /// pushes and labels set off. A new run may be missing for a while, unless a dispatch names it.
    fn runs(&self, candidate: &Candidate, dispatches: &[Dispatch]) -> Result<Vec<Run>, PortError>;

    /// Called on each look at a live run, for a runner that must itself finish an interrupted
    /// start, or stop a run's other jobs when one has failed.
    fn tend(&self, dispatch: &Dispatch, run: &Run) -> Result<(), PortError>;

    /// Whether a live run has a failed job and goes on with others in vain. The driver then cancels it.
    fn should_stop(&self, _: &Run) -> Result<bool, PortError> {
        Ok(false)
    }

    /// Starts the next attempt of an ended run on the same head, keeping the jobs that passed.
    fn rerun(&self, dispatch: &Dispatch, run: &Run) -> Result<(), PortError>;

    /// Asks a run to stop. A run that has ended is no error.
    fn cancel(&self, request: &Cancellation) -> Result<(), PortError>;

    /// Removes whatever would make a push start a full sweep, such as a label. Repeatable.
    fn stand_down(&self, candidate: &Candidate) -> Result<(), PortError>;

    /// What an ended run measured. A run that left nothing gives empty results; a download
    /// that failed is an error.
    fn output(&self, dispatch: &Dispatch, run: &Run) -> Result<RunOutput, PortError>;

    /// Hands each log of an ended run to `visit`, with its name. Of a failed run: the server logs
    /// and then the job log of each failed job, earliest failure first, and none of cancelled
    /// jobs. Of a run that passed: its server logs.
    fn logs(&self, dispatch: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> Result<(), PortError>;

    /// Hands the job logs of a run that passed to `visit`, for what they show of the image that served.
    fn job_logs(&self, _: &Dispatch, _: &Run, _: &mut LogVisitor<'_>) -> Result<(), PortError> {
        Ok(())
    }

    /// Sees to it that a push whose message has [`SKIP_SWEEP`] starts no benchmark. Repeatable.
    fn allow_quiet_push(&self, candidate: &Candidate) -> Result<(), PortError> {
        self.stand_down(candidate)
    }
}

/// In a commit's message, this tells upstream's workflows not to sweep it.
pub const SKIP_SWEEP: &str = "[skip-sweep]";

/// Receives a log's name and its bytes.
pub type LogVisitor<'a> = dyn FnMut(&str, &mut dyn Read) + 'a;

/// One refresh, as a runner sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// The family's name. Of several, the first.
    pub family: String,
    /// The other families that move with it, by name. Each run measures them all.
    pub siblings: Vec<String>,
    /// The families' master file, relative to the project root: `configs/nvidia-master.yaml`.
    pub master: String,
    /// The new image, as it is written to the master file.
    pub image: ImageRef,
    /// The commit of the main branch that the candidate builds on.
    pub base: CommitId,
    /// The candidate's branch.
    pub branch: String,
    /// Its pull request, once that is open.
    pub pull: Option<u64>,
    /// When the refresh began. No older run belongs to it.
    pub since: Timestamp,
    /// Whether the branch is somebody's own, which is only measured. It then has no pull request and needs no
    /// changelog entry, and `base` is its head.
    pub is_read_only: bool,
}

/// The kinds of run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stage {
    /// The lowest concurrency of each shape: does the image start at all?
    Smoke,
    /// Every point and every default eval.
    Full,
    /// Some jobs beside those two runs: the old image's, doubtful points again, or a step of a bisection.
    Extra,
}

/// A decision to start one run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dispatch {
    /// The refresh that it belongs to.
    pub candidate: Candidate,
    /// Unique to this dispatch: lower-case letters, digits and dashes, starting with `inferx-`.
    pub token: String,
    /// Which run it is.
    pub stage: Stage,
    /// Its place among the refresh's dispatches, from 1.
    pub number: u32,
    /// The exact commit to measure.
    pub head: CommitId,
    /// When it was decided. Its run is no older than this.
    pub at: Timestamp,
    /// The jobs that the run must have: throughput rows, then eval-only rows.
    pub jobs: Vec<Row>,
    /// Nodes that were found unready, for a runner that can avoid nodes.
    pub avoid_nodes: Vec<String>,
    /// Its run, once [`Runner::start`] or [`Runner::runs`] has named one.
    pub run: Option<RunId>,
    /// The attempt of that run that was last asked for, from 1.
    pub attempt: u32,
}

/// The request of [`Runner::cancel`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cancellation {
    /// The refresh that the run belongs to.
    pub candidate: Candidate,
    /// The run.
    pub run: Run,
    /// How long ago any driver first asked this attempt to stop, for a runner that can insist.
    pub waited: Duration,
}

/// How a full sweep proves what it ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SweepProof {
    /// It leaves a [`Manifest`], and is not valid without one.
    Manifest,
    /// It plans its own jobs and will leave no manifest for this account, so its results are
    /// checked against the regenerated matrix alone. The pull request says so.
    RegeneratedMatrix,
    /// The runner runs exactly [`Dispatch::jobs`].
    GivenJobs,
}

/// A run as it was seen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// Its name.
    pub id: RunId,
    /// Its latest attempt, from 1.
    pub attempt: u32,
    /// Where that attempt stands.
    pub state: RunState,
    /// The token of the dispatch that it serves; `None` for a run that something else set off.
    /// Several runs may share one: the driver keeps one and cancels the others.
    pub token: Option<String>,
    /// Its web address, without the attempt.
    pub url: Option<String>,
}

/// Where a run or a job stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunState {
    /// Waiting for a machine.
    Queued,
    /// Started, or in a state that is not known to be an end.
    Running,
    /// Ended well.
    Passed,
    /// Ended with a failed or timed-out job, also when that cancelled the rest.
    Failed,
    /// Stopped from outside, with no failed job.
    Cancelled,
    /// Ended without having anything to do.
    Skipped,
}

/// What an ended run left behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOutput {
    /// Its benchmark points and evals.
    pub results: Results,
    /// How each of [`Dispatch::jobs`] ended, in that order; `None`, or a short list, where the
    /// runner cannot tell.
    pub jobs: Vec<Option<RunState>>,
    /// What the run says that it planned.
    pub manifest: Option<Manifest>,
    /// Faults that only the runner can see, such as an expired or stale artifact, or evals that
    /// disagree with their aggregate. Any one of them keeps a full sweep from being valid.
    pub faults: Vec<String>,
}

/// A full sweep's own account of itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Manifest {
    /// The commit that it measured.
    pub head: CommitId,
    /// The run that wrote it.
    pub run: RunId,
    /// The attempt that wrote it, or a later one that kept it and all the points.
    pub attempt: u32,
    /// Whether nothing was trimmed.
    pub full_sweep: bool,
    /// For each changelog entry behind it, the families that the entry selects.
    pub selections: Vec<Vec<String>>,
    /// Whether any of those entries is append-only.
    pub append_only: bool,
    /// Its throughput rows and eval-only rows.
    pub jobs: Vec<Row>,
}

impl Candidate {
    /// A candidate with no pull request yet.
    pub fn new(
        family: impl Into<String>,
        master: impl Into<String>,
        image: ImageRef,
        base: CommitId,
        branch: impl Into<String>,
        since: Timestamp,
    ) -> Self {
        let (family, master, branch) = (family.into(), master.into(), branch.into());
        Self {
            family,
            siblings: Vec::new(),
            master,
            image,
            base,
            branch,
            pull: None,
            since,
            is_read_only: false,
        }
    }

    /// The names of all its families.
    pub fn families(&self) -> impl Iterator<Item = &str> + Clone {
        [&self.family].into_iter().chain(&self.siblings).map(String::as_str)
    }
}

impl Cancellation {
    /// The first request to stop `run`.
    pub fn new(candidate: Candidate, run: Run) -> Self {
        Self { candidate, run, waited: Duration::ZERO }
    }
}

impl Dispatch {
    /// A candidate's first dispatch, decided as it began. Set the rest by field.
    pub fn new(
        candidate: Candidate,
        token: impl Into<String>,
        stage: Stage,
        head: CommitId,
        jobs: Vec<Row>,
    ) -> Self {
        let (at, token) = (candidate.since, token.into());
        Self {
            candidate,
            token,
            stage,
            number: 1,
            head,
            at,
            jobs,
            avoid_nodes: Vec::new(),
            run: None,
            attempt: 1,
        }
    }

    /// Whether this job of it is to take the short profile, as the AgentX benchmarks of a smoke run do.
    pub fn is_short(&self, job: &Row) -> bool {
        self.stage.shortens(job)
    }
}

impl Stage {
    pub(crate) fn shortens(self, job: &Row) -> bool {
        self == Self::Smoke && job.is_agentic() && !job.is_eval_only()
    }
}

impl Run {
    /// A first attempt, with no token or address. Set the rest by field.
    pub fn new(id: RunId, state: RunState) -> Self {
        Self { id, attempt: 1, state, token: None, url: None }
    }

    pub(crate) fn link(&self) -> RunLink {
        RunLink::new(self.id.clone(), self.url.clone())
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Smoke => "smoke run",
            Self::Full => "full sweep",
            Self::Extra => "extra run",
        })
    }
}

impl RunState {
    /// Whether nothing more will happen in this attempt.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl RunOutput {
    /// Results, with nothing known about the jobs. Set the rest by field.
    pub fn new(results: Results) -> Self {
        Self { results, jobs: Vec::new(), manifest: None, faults: Vec::new() }
    }
}

impl Manifest {
    /// The manifest of a trimmed sweep that no changelog entry selected. Set the rest by field.
    pub fn new(head: CommitId, run: RunId, attempt: u32, jobs: Vec<Row>) -> Self {
        Self { head, run, attempt, full_sweep: false, selections: Vec::new(), append_only: false, jobs }
    }
}

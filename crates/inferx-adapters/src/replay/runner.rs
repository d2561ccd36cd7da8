//! Benchmark runs. A recording holds how each attempt ended, so a replayed run ends at once.

use std::io::Read;

use inferx_refresh::{
    Cancellation, Candidate, Dispatch, LogVisitor, Run, RunOutput, Runner, Stage, SweepProof,
    diagnose::Diagnoser,
};
use inferx_registry::{CommitId, PortError, PortErrorKind};
use serde::{Deserialize, Serialize};

use super::{Mode, Taped};
use inferx_baseline::RunId;

const SERVICE: &str = "runner";

/// A runner that is live, being recorded, or replayed.
///
/// Of a log, only the lines that its diagnosis and the proof of its engine rest on are recorded, without secrets.
#[derive(Debug)]
pub struct TapedRunner {
    runner: Taped<dyn Runner>,
    diagnoser: Diagnoser,
}

/// A run's output, and the commit that it was asked to measure.
#[derive(Serialize, Deserialize)]
struct Measured {
    head: CommitId,
    output: RunOutput,
}

#[derive(Serialize, Deserialize)]
struct Log {
    name: String,
    excerpt: String,
}

impl TapedRunner {
    /// Wraps `runner`. `diagnoser` chooses and redacts the lines that are recorded.
    pub fn new(runner: Taped<dyn Runner>, diagnoser: Diagnoser) -> Self {
        Self { runner, diagnoser }
    }

    /// Makes a call that has no answer to record. A replay has nothing to do for it.
    fn pass<T: Default>(
        &self,
        call: impl FnOnce(&dyn Runner) -> Result<T, PortError>,
    ) -> Result<T, PortError> {
        match &self.runner.0 {
            Mode::Live(runner) | Mode::Record(runner, _) => call(&**runner),
            Mode::Replay(_) => Ok(T::default()),
        }
    }

    /// Hands on the logs that `read` gives, or their excerpts where there is a recording.
    fn taped_logs(
        &self,
        question: &str,
        visit: &mut LogVisitor<'_>,
        read: impl Fn(&dyn Runner, &mut LogVisitor<'_>) -> Result<(), PortError>,
    ) -> Result<(), PortError> {
        if let Mode::Live(runner) = &self.runner.0 {
            return read(&**runner, visit);
        }
        let excerpts = |runner: &(dyn Runner + 'static)| self.excerpts(|visit| read(runner, visit));
        for log in self.runner.answer(SERVICE, question, excerpts)? {
            visit(&log.name, &mut log.excerpt.as_bytes());
        }
        Ok(())
    }

    fn excerpts(
        &self,
        read: impl FnOnce(&mut LogVisitor<'_>) -> Result<(), PortError>,
    ) -> Result<Vec<Log>, PortError> {
        let (mut logs, mut interrupted) = (Vec::new(), None);
        read(&mut |name: &str, log: &mut dyn Read| match self.diagnoser.excerpt_with_startups(name, log) {
            Ok(excerpt) => logs.push(Log { name: name.to_owned(), excerpt }),
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {}
            Err(error) => interrupted = Some(format!("{name}: {error}")),
        })?;
        interrupted.map_or(Ok(logs), |cause| Err(PortError::new(PortErrorKind::Unavailable, SERVICE, cause)))
    }
}

/// Leaves out the token and the commit, which differ each time that a refresh is replayed.
fn question(what: &str, dispatch: &Dispatch) -> String {
    let Dispatch { candidate, number, stage, attempt, .. } = dispatch;
    let stage = stage_words(*stage);
    format!("{what} {} run {number} attempt {attempt}, the {stage} of {}", candidate.family, candidate.image)
}

/// Recordings are filed under these words, so they stay whatever a stage is called in messages.
pub(super) fn stage_words(stage: Stage) -> &'static str {
    match stage {
        Stage::Smoke => "smoke run",
        Stage::Full => "full sweep",
        Stage::Extra => "extra run",
        _ => "run",
    }
}

impl Runner for TapedRunner {
    fn prepare(&self, candidate: &Candidate) -> Result<SweepProof, PortError> {
        let question = format!("prepare {} for {}", candidate.family, candidate.image);
        self.runner.answer(SERVICE, &question, |runner| runner.prepare(candidate))
    }

    fn can_start(&self, dispatch: &Dispatch) -> bool {
        match &self.runner.0 {
            Mode::Live(runner) | Mode::Record(runner, _) => runner.can_start(dispatch),
            Mode::Replay(tape) => tape.play::<Run>(SERVICE, &question("end of", dispatch)).is_ok(),
        }
    }

    fn start(&self, dispatch: &Dispatch) -> Result<Option<RunId>, PortError> {
        self.pass(|runner| runner.start(dispatch))
    }

    fn runs(&self, candidate: &Candidate, dispatches: &[Dispatch]) -> Result<Vec<Run>, PortError> {
        let Mode::Replay(tape) = &self.runner.0 else {
            return self.pass(|runner| runner.runs(candidate, dispatches));
        };
        let replayed = |dispatch: &Dispatch| {
            let mut run: Run = tape.play(SERVICE, &question("end of", dispatch))?;
            run.token = Some(dispatch.token.clone());
            Ok(run)
        };
        dispatches.iter().map(replayed).collect()
    }

    fn tend(&self, dispatch: &Dispatch, run: &Run) -> Result<(), PortError> {
        self.pass(|runner| runner.tend(dispatch, run))
    }

    fn should_stop(&self, run: &Run) -> Result<bool, PortError> {
        self.pass(|runner| runner.should_stop(run))
    }

    fn rerun(&self, dispatch: &Dispatch, run: &Run) -> Result<(), PortError> {
        self.pass(|runner| runner.rerun(dispatch, run))
    }

    fn cancel(&self, request: &Cancellation) -> Result<(), PortError> {
        self.pass(|runner| runner.cancel(request))
    }

    fn stand_down(&self, candidate: &Candidate) -> Result<(), PortError> {
        self.pass(|runner| runner.stand_down(candidate))
    }

    fn output(&self, dispatch: &Dispatch, run: &Run) -> Result<RunOutput, PortError> {
        if let Mode::Record(_, tape) = &self.runner.0 {
            let mut ended = run.clone();
            ended.token = None;
            tape.save(SERVICE, &question("end of", dispatch), Ok(&ended))?;
        }
        let Measured { head, mut output } =
            self.runner.answer(SERVICE, &question("output of", dispatch), |runner| {
                Ok(Measured { head: dispatch.head.clone(), output: runner.output(dispatch, run)? })
            })?;
        // A manifest that named the recorded candidate names the replayed one; a wrong one stays wrong.
        if let Some(manifest) = output.manifest.as_mut().filter(|manifest| manifest.head == head) {
            manifest.head = dispatch.head.clone();
        }
        Ok(output)
    }

    fn logs(&self, dispatch: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> Result<(), PortError> {
        self.taped_logs(&question("logs of", dispatch), visit, |runner, visit| {
            runner.logs(dispatch, run, visit)
        })
    }

    fn job_logs(&self, dispatch: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> Result<(), PortError> {
        let question = question("job logs of", dispatch);
        match self.taped_logs(&question, visit, |runner, visit| runner.job_logs(dispatch, run, visit)) {
            // The first release did not ask for them.
            Err(error) if error.kind() == PortErrorKind::NotRecorded => Ok(()),
            read => read,
        }
    }

    fn allow_quiet_push(&self, candidate: &Candidate) -> Result<(), PortError> {
        self.pass(|runner| runner.allow_quiet_push(candidate))
    }
}

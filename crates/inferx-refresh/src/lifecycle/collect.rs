//! Reading what an ended run left behind.

use std::io::{self, Read};

use inferx_baseline::{Results, State};
use inferx_registry::{PortError, PortErrorKind};
use inferx_report::{
    pull::{Gap, Observations, Serving},
    text::Bilingual,
};

use super::{Acted, Driver, Halt, verify};
use crate::{
    Dispatch, LogVisitor, Run, RunOutput, RunState,
    diagnose::{Class, Reading},
    journal::{Ended, Event, Purpose, Refresh},
};

impl Driver<'_> {
    pub(super) fn collect(&mut self, refresh: &Refresh, run: Run) -> Acted {
        let dispatch = self.latest_dispatch()?;
        let purpose = refresh.launches.last().ok_or(Halt::Overtaken)?.purpose();
        let (passed, full) = (run.state == RunState::Passed, purpose == Purpose::Final);
        let output = self.output(&dispatch, &run)?;
        let runner = self.ports.runner()?;
        let each = self.read_logs(&run, |visit| runner.logs(&dispatch, &run, visit))?;
        let crash = each.iter().filter(|_| passed).find_map(verify::crash);
        let reading = Reading::from_iter(each);
        let (mut observations, mut old_serving) = (Observations::default(), Serving::Unproven);
        if passed {
            let mut seen = reading.sightings.clone();
            let of_jobs = self.read_logs(&run, |visit| runner.job_logs(&dispatch, &run, visit))?;
            seen.merge(Reading::from_iter(of_jobs).sightings);
            observations = self.observations(&reading);
            if purpose.runs_old_image() {
                old_serving = self.baseline_serving(refresh, purpose, &dispatch, &seen)?;
            } else {
                observations.serving = Some(self.serving(refresh, &dispatch, &seen)?);
            }
        }
        if matches!(purpose, Purpose::Smoke | Purpose::Final) {
            observations.startup_changes = self.startup_changes(refresh, reading.choices());
        }

        let states: Vec<_> = (0..dispatch.jobs.len()).map(|job| job_state(&run, &output, job)).collect();
        let comparison = self.compare(refresh, &dispatch, &states, &output.results);
        let diagnosis = reading.error().filter(|_| run.state == RunState::Failed).cloned();

        // The changelog is checked before any benchmark starts, so such a failure has no results.
        let at_the_gate = full && run.state == RunState::Failed && output.jobs.iter().all(did_not_run);
        // A runner may not know which jobs ran, but these errors show that one did.
        let ran = diagnosis
            .as_ref()
            .is_some_and(|it| matches!(it.class, Class::Readiness | Class::ImageUnavailable));
        let changelog_moved = at_the_gate
            && !ran
            && !refresh.is_read_only()
            && output.results.is_empty()
            && self.ports.has_changelog_moved_since(&dispatch.candidate.base)?;

        let mut gaps =
            if passed { self.gaps(refresh, purpose, &dispatch, &run, &output)? } else { Vec::new() };
        if let Some(Serving::Contradicted(sighting)) = &observations.serving {
            gaps.insert(0, Gap::OtherEngine(sighting.clone()).sentence());
        }
        let few = verify::few_samples(&comparison).filter(|_| passed && full);
        gaps.extend(crash.into_iter().chain(few).map(|it| it.sentence()));
        if matches!(old_serving, Serving::Contradicted(_)) {
            let Bilingual { en, zh, .. } = old_serving.evidence();
            gaps.insert(
                0,
                Bilingual::new(
                    format!("another image served its run: {en}"),
                    format!("实际运行的不是旧镜像：{zh}"),
                ),
            );
        }
        let mut ended = Ended {
            gaps,
            breaches: Vec::new(),
            observations,
            results: None,
            baselines: Vec::new(),
            doubtful: Vec::new(),
            rechecks: Vec::new(),
            choices: reading.choices().clone(),
            run,
            comparison,
            diagnosis,
            changelog_moved,
        };
        if passed {
            self.judge(refresh, purpose, &dispatch, &mut ended, output.results)?;
        }
        self.record(Event::RunEnded(ended.into()))
    }

    /// Results that can never be read are a fault of the run, not a reason to ask for ever.
    fn output(&self, dispatch: &Dispatch, run: &Run) -> Acted<RunOutput> {
        match self.ports.runner()?.output(dispatch, run) {
            Err(error) if is_lost(&error) => {
                Ok(RunOutput { faults: vec![error.to_string()], ..RunOutput::new(Results::default()) })
            }
            output => {
                let mut output = output?;
                // A score is a share. Anything else is none, and JSON could not even hold NaN.
                for eval in &mut output.results.evals {
                    eval.score.take_if(|score| !(0.0..=1.0).contains(&score.value));
                }
                Ok(output)
            }
        }
    }

    fn read_logs(
        &self,
        run: &Run,
        logs: impl FnOnce(&mut LogVisitor<'_>) -> Result<(), PortError>,
    ) -> Acted<Vec<Reading>> {
        let (mut readings, mut interrupted) = (Vec::new(), None);
        let mut visit = |name: &str, log: &mut dyn Read| match self.policy.diagnoser.read(name, log) {
            Ok(reading) => readings.push(reading),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
            Err(error) => interrupted = Some(format!("{name}: {error}")),
        };
        if matches!(run.state, RunState::Passed | RunState::Failed) {
            match logs(&mut visit) {
                Err(error) if !is_lost(&error) => return Err(error.into()),
                _ => {}
            }
        }
        // What is missing of a log may hold a crash, or the sign of another image.
        let is_explained = run.state == RunState::Failed && readings.iter().any(|it| it.error().is_some());
        match interrupted.filter(|_| !is_explained) {
            Some(cause) => Err(PortError::new(PortErrorKind::Unavailable, "runner", cause).into()),
            None => Ok(readings),
        }
    }

    fn observations(&self, reading: &Reading) -> Observations {
        let earlier = self.journal.refreshes().flat_map(Refresh::ended);
        let known: Vec<_> = earlier.flat_map(|ended| &ended.observations.deprecations).collect();
        let new = reading.deprecations().iter().filter(|warning| !known.contains(warning));
        Observations::new(reading.accept_length(), new.cloned().collect())
    }
}

fn is_lost(error: &PortError) -> bool {
    matches!(error.kind(), PortErrorKind::NotFound | PortErrorKind::Rejected | PortErrorKind::Malformed)
}

fn did_not_run(job: &Option<RunState>) -> bool {
    !matches!(job, Some(RunState::Passed | RunState::Failed))
}

/// What a point of this job is called if it has no result.
fn job_state(run: &Run, output: &RunOutput, job: usize) -> State {
    match (output.jobs.get(job).copied().flatten(), run.state) {
        (Some(RunState::Failed), _) => State::Failed,
        (Some(RunState::Cancelled | RunState::Skipped), _) | (None, RunState::Cancelled) => State::Cancelled,
        _ => State::Unavailable,
    }
}

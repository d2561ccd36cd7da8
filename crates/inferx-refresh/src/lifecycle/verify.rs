//! Whether a run that passed proves what it was started for. A green run alone proves nothing.

use std::collections::BTreeSet;

use inferx_baseline::{
    Comparison,
    coverage::{self, Shortfall},
};
use inferx_config::matrix::{Row, Value};
use inferx_registry::PortErrorKind;
use inferx_report::{figures, pull::Gap, text::Bilingual};

use super::{Acted, Driver};
use crate::{
    Dispatch, Manifest, Run, RunOutput, RunState, SweepProof,
    diagnose::{Phase, Reading},
    journal::{Purpose, Refresh},
};

/// An eval of fewer samples is so noisy that a broken model could pass it.
const MIN_SAMPLES: u64 = 100;

impl Driver<'_> {
    pub(super) fn gaps(
        &self,
        refresh: &Refresh,
        purpose: Purpose,
        dispatch: &Dispatch,
        run: &Run,
        output: &RunOutput,
    ) -> Acted<Vec<Bilingual>> {
        let claim = &refresh.claim;
        let mut shortfalls = coverage::measured(&dispatch.jobs, &output.results, &claim.image);
        let failed = output.jobs.iter().filter(|it| **it == Some(RunState::Failed)).count();
        let mut gaps = Vec::from_iter((failed > 0).then_some(Gap::FailedJobs(failed)));
        match purpose {
            Purpose::Baseline => {
                // Each family has an old image of its own, and takes only the results of that.
                shortfalls.retain(|it| !matches!(it, Shortfall::OtherImage(_)));
                gaps.extend(output.faults.iter().cloned().map(Gap::Runner));
            }
            Purpose::Recheck => {
                shortfalls.retain(|it| matches!(it, Shortfall::Missing(_) | Shortfall::Failed(_)));
            }
            Purpose::Smoke | Purpose::Repeat => {
                // An older generator has no smoke mode, and runs more points and other evals.
                shortfalls.retain(|it| {
                    matches!(it, Shortfall::Missing(_) | Shortfall::Failed(_) | Shortfall::OtherImage(_))
                });
                // They may say why a result is missing.
                gaps.extend(
                    output.faults.iter().filter(|_| !shortfalls.is_empty()).cloned().map(Gap::Runner),
                );
            }
            Purpose::Final => {
                let dropped = coverage::planned(&claim.baseline(), &dispatch.jobs);
                shortfalls.extend(dropped.into_iter().filter(|_| !refresh.is_read_only()));
                gaps.extend(output.faults.iter().cloned().map(Gap::Runner));
                match &output.manifest {
                    Some(manifest) => gaps.extend(manifest_gaps(manifest, dispatch, run)),
                    None => gaps.extend((claim.proof == SweepProof::Manifest).then_some(Gap::NoManifest)),
                }
                gaps.extend(self.has_tag_moved(refresh)?.then_some(Gap::TagMoved));
            }
        }
        Ok(gaps.iter().map(Gap::sentence).chain(shortfalls.iter().map(figures::shortfall)).collect())
    }

    /// A bare tag may have been pushed again since it was resolved, and then nobody knows what ran.
    fn has_tag_moved(&self, refresh: &Refresh) -> Acted<bool> {
        let claim = &refresh.claim;
        if claim.image.digest().is_some() {
            return Ok(false);
        }
        match self.ports.registry.digest(&claim.image) {
            Err(error) if error.kind() == PortErrorKind::NotFound => Ok(true),
            digest => Ok(digest? != claim.digest),
        }
    }
}

/// What a server cannot have met while it served, if its results are to count.
pub(super) fn crash(log: &Reading) -> Option<Gap> {
    let error = log.error().filter(|it| it.phase == Some(Phase::Serving))?;
    match error.signature.as_str() {
        "gpu-memory" => Some(Gap::OutOfMemory(error.text.clone())),
        "gpu-fault" => Some(Gap::GpuFault(error.text.clone())),
        _ => None,
    }
}

/// An eval that was cut to a few of the baseline's samples, unless a changed launch file may have asked for that.
pub(super) fn few_samples(comparison: &Comparison) -> Option<Gap> {
    comparison.evals.iter().filter(|_| comparison.retuned.is_empty()).find_map(|eval| {
        let (old, new) = (eval.old.as_ref()?.samples?, eval.new.as_ref()?.samples?);
        (new < MIN_SAMPLES.min(old / 2)).then(|| Gap::FewSamples(eval.key.to_string(), new, old))
    })
}

fn manifest_gaps(manifest: &Manifest, dispatch: &Dispatch, run: &Run) -> impl Iterator<Item = Gap> {
    let of_this_run =
        manifest.head == dispatch.head && manifest.run == run.id && manifest.attempt == run.attempt;
    let selections: Vec<BTreeSet<_>> =
        manifest.selections.iter().map(|keys| keys.iter().map(String::as_str).collect()).collect();
    let family_alone =
        selections == [BTreeSet::from_iter(dispatch.candidate.families())] && !manifest.append_only;
    let checks = [
        (of_this_run, Gap::OtherRun),
        (manifest.full_sweep, Gap::Trimmed),
        (family_alone, Gap::OtherSelection),
        (same_jobs(&dispatch.jobs, &manifest.jobs), Gap::OtherMatrix),
    ];
    checks.into_iter().filter(|(holds, _)| !holds).map(|(_, gap)| gap)
}

/// Whether each planned job is listed once, and no other. A listed job may have more fields,
/// since the workflow adds its priorities and the schema's defaults.
fn same_jobs(planned: &[Row], listed: &[Row]) -> bool {
    let is = |job: &Row, other: &Row| {
        job.is_eval_only() == other.is_eval_only()
            && job.fields().iter().all(|(key, value)| covers(other.get(key), value))
    };
    let mut unmatched: Vec<_> = listed.iter().collect();
    let mut planned: Vec<_> = planned.iter().collect();
    // A job with fewer fields could take the partner of one with more.
    planned.sort_by_key(|job| std::cmp::Reverse(job.fields().iter().len()));
    let mut take = |job: &Row| {
        unmatched.iter().position(|other| is(job, other)).map(|at| unmatched.remove(at)).is_some()
    };
    planned.into_iter().all(&mut take) && unmatched.is_empty()
}

fn covers(listed: Option<&Value>, planned: &Value) -> bool {
    match (listed, planned) {
        (Some(listed), Value::Map(fields)) => {
            fields.iter().all(|(key, value)| covers(listed.get(key), value))
        }
        (listed, planned) => listed.unwrap_or(&Value::Null) == planned,
    }
}

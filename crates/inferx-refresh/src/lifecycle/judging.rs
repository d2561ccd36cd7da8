//! What a run's results come to beside those of other runs: the baseline's, repeats, and earlier refreshes'.

use std::collections::BTreeSet;

use inferx_baseline::{Baseline, Comparison, Guard, Noise, Pair, Point, Results, Source, State, Workload};
use inferx_config::matrix::{self, Row};
use inferx_report::{figures, pull::StartupChange, text::Bilingual};

use super::{Acted, Driver};
use crate::{
    Dispatch, Error, Run,
    diagnose::Choices,
    journal::{Ended, Launch, Purpose, Refresh},
};

impl Driver<'_> {
    /// A run's results against the baseline.
    pub(super) fn compare(
        &self,
        refresh: &Refresh,
        dispatch: &Dispatch,
        states: &[State],
        results: &Results,
    ) -> Comparison {
        let mut baseline = refresh.claim.baseline();
        if dispatch.jobs.iter().any(|job| dispatch.is_short(job)) {
            // The short profile is other work than the baseline did.
            let unlike = baseline.points.iter_mut().filter(|point| point.key.workload == Workload::Agentic);
            unlike.for_each(|point| point.reading = State::Unavailable.into());
        }
        let mut comparison =
            Comparison::of_run(&baseline, &dispatch.jobs, states, results, self.policy.thresholds);
        let old_images: BTreeSet<_> = refresh.claim.baselines().map(|it| it.image.clone()).collect();
        comparison.old.images = old_images.into_iter().collect();
        comparison.noise = refresh.claim.baselines().fold(self.own_noise(), |noise, it| noise.or(&it.noise));
        comparison
    }

    /// Each earlier refresh measured some points twice: in its smoke run and its full sweep, and in repeats.
    fn own_noise(&self) -> Noise {
        let mut history = Results::default();
        for refresh in self.journal.refreshes().skip(1) {
            let is_alike = |it: &&Launch| {
                !it.purpose().runs_old_image() && !it.spec.jobs.iter().any(|job| it.stage().shortens(job))
            };
            for launch in refresh.launches.iter().filter(is_alike) {
                for pair in launch.latest.ended.iter().flat_map(|ended| &ended.comparison.points) {
                    let Some(reading) = pair.runs[1].first().or(pair.new.as_ref()) else { continue };
                    let mut point = Point::new(pair.key.clone(), Default::default());
                    point.reading = reading.clone();
                    point.origin.fingerprint = Some(format!("{} {}", refresh.claim.id, launch.head.repairs));
                    history.points.push(point);
                }
            }
        }
        Noise::of_history(&history)
    }

    /// Adds what a run that passed decides: a baseline, the guard's breaches, and the points to run again.
    pub(super) fn judge(
        &self,
        refresh: &Refresh,
        purpose: Purpose,
        dispatch: &Dispatch,
        ended: &mut Ended,
        results: Results,
    ) -> Acted {
        let (judged, comparison) = match purpose {
            Purpose::Baseline => return self.freeze(refresh, dispatch, ended, &results),
            Purpose::Smoke | Purpose::Final => (refresh.launches.last(), ended.comparison.clone()),
            Purpose::Repeat | Purpose::Recheck => {
                let Some((launch, earlier)) = refresh.judged() else { return Ok(()) };
                let mut all = earlier.comparison.clone();
                if purpose == Purpose::Repeat {
                    all.add_repeats(&ended.comparison);
                } else {
                    all.add_baseline_repeats(&ended.comparison);
                }
                (Some(launch), all)
            }
        };
        let Some(judged) = judged else { return Ok(()) };
        let is_final = judged.purpose() == Purpose::Final;
        let swept = is_final.then(|| self.ports.repository_at(judged.commit())).transpose()?;
        let guard = swept.and_then(|repository| self.policy.guard(repository.layout()));
        ended.breaches =
            guard.iter().flat_map(|it| it.check(&comparison)).map(|it| figures::breach(&it)).collect();
        if ended.gaps.is_empty() {
            ended.doubtful = doubtful(refresh, judged, &comparison, guard.as_ref());
            ended.rechecks =
                self.rechecks(refresh, judged, &comparison.doubtful_in_baseline(guard.as_ref()))?;
        }
        ended.results = (purpose == Purpose::Final).then_some(results);
        Ok(())
    }

    /// The old image's jobs for these points, where one run of this runner gave the baseline, as far as the budget goes.
    fn rechecks(&self, refresh: &Refresh, judged: &Launch, points: &[&Pair]) -> Acted<Vec<Row>> {
        let left = refresh.claim.budget.repeats.saturating_sub(refresh.repeats_made()) as usize;
        if points.is_empty() || refresh.is_read_only() {
            return Ok(Vec::new());
        }
        let base = self.ports.repository_at(&judged.head.base)?;
        let mut families = self.families(refresh, &base)?;
        let own = refresh
            .claim
            .baselines()
            .filter(|it| matches!(it.source, Source::Measured(_) | Source::Refresh(_)));
        let own = Vec::from_iter(own.map(|it| it.family.as_str()));
        families.retain(|it| own.contains(&it.name()));
        if families.is_empty() {
            return Ok(Vec::new());
        }
        let jobs = inferx_baseline::job_for_each_point(
            &matrix::sweep_together(&base, &families).map_err(Error::from)?,
        );
        let job_of = |pair: &&Pair| jobs.iter().find(|job| pair.is_measured_by(job)).cloned();
        // A smoke run's speed decides nothing, short of a collapse.
        let points = points.iter().filter(|pair| judged.purpose() == Purpose::Final || pair.has_collapsed());
        Ok(points.filter_map(job_of).take(left).collect())
    }

    /// Makes the run of the old image the baseline of each family that had none.
    fn freeze(&self, refresh: &Refresh, dispatch: &Dispatch, ended: &mut Ended, results: &Results) -> Acted {
        ended.gaps.extend(ended.collapses());
        let (repository, Run { id, .. }) = (self.ports.repository_at(&dispatch.head)?, &ended.run);
        for family in self.unmeasured(refresh, &repository)? {
            match Baseline::from_results(&repository, family, results, Source::Measured(id.clone())) {
                Ok(baseline) => ended.baselines.push(baseline),
                Err(error) => ended.gaps.push(Bilingual::same(error.to_string())),
            }
        }
        Ok(())
    }

    /// How the servers started differently from those of the baseline, if a run in this journal measured that.
    pub(super) fn startup_changes(&self, refresh: &Refresh, choices: &Choices) -> Vec<StartupChange> {
        let measured = |ended: &&Ended| {
            let is_it = |it: &Baseline| matches!(&it.source, Source::Refresh(run) | Source::Measured(run) if *run == ended.run.id);
            ended.proves_itself() && refresh.claim.baselines().all(is_it)
        };
        let old = self.journal.refreshes().flat_map(Refresh::ended).find(measured);
        old.map_or(Vec::new(), |old| choices.changes_since(&old.choices))
    }
}

/// The jobs that would settle the doubtful points, as far as the budget goes.
fn doubtful(refresh: &Refresh, judged: &Launch, comparison: &Comparison, guard: Option<&Guard>) -> Vec<Row> {
    if comparison.collapses().iter().any(|it| it.is_of_eval()) {
        return Vec::new();
    }
    let mut left = refresh.claim.budget.repeats.saturating_sub(refresh.repeats_made());
    let mut points = comparison.doubtful(guard);
    // A smoke run's speed decides nothing, short of a collapse.
    points.retain(|pair| judged.purpose() == Purpose::Final || pair.has_collapsed());
    points.sort_by_key(|pair| pair.runs[1].is_empty());
    let affordable = |pair: &&Pair| {
        // A first repeat may end in a tie, which takes another.
        let cost = if pair.runs[1].is_empty() { 2 } else { 1 };
        left.checked_sub(cost).map(|rest| left = rest).is_some()
    };
    let jobs = inferx_baseline::job_for_each_point(&judged.spec.jobs);
    let job_of = |pair: &Pair| {
        jobs.iter().find(|job| pair.is_measured_by(job) && !judged.stage().shortens(job)).cloned()
    };
    points.into_iter().filter(affordable).filter_map(job_of).collect()
}

//! Several runs of one point: what they come to, and when another would decide.

use std::collections::BTreeMap;

use super::{Comparison, Confidence, Guard, Pair, Trend, noise::worsening};
use crate::{Baseline, Metric, Metrics, Reading, Results, State};

/// The runs that differ, in an order of their own. A file that is named twice is no repeat.
pub(super) fn distinct<'a>(runs: impl Iterator<Item = &'a Reading>) -> Vec<Reading> {
    let mut runs: Vec<_> = runs.cloned().collect();
    runs.sort_by(|a, b| {
        let by_metrics = a.metrics.partial_cmp(&b.metrics).unwrap_or(std::cmp::Ordering::Equal);
        by_metrics.then((a.state, a.request_errors, a.requests).cmp(&(b.state, b.request_errors, b.requests)))
    });
    runs.dedup();
    runs
}

/// The medians of runs that somebody chose to hand in. One that did not pass decides, and so does
/// the one with the most failed requests.
pub(super) fn median(runs: &[Reading]) -> Option<Reading> {
    if let Some(broken) = runs.iter().find(|run| run.state != State::Passed) {
        return Some(broken.clone());
    }
    let worst = runs.iter().max_by(|a, b| failed_share(a).total_cmp(&failed_share(b)))?;
    Some(Reading { metrics: middle(runs, |_, low, high| low.midpoint(high)), ..worst.clone() })
}

/// What most runs of a doubtful point show. A tie goes to the worse ones.
fn majority(runs: &[Reading]) -> Option<Reading> {
    let mut by_errors: Vec<_> = runs.iter().collect();
    by_errors.sort_by(|a, b| failed_share(a).total_cmp(&failed_share(b)));
    let metrics = middle(runs, |metric, low, high| if metric.is_latency() { high } else { low });
    Some(Reading { metrics, ..(*by_errors.get(runs.len() / 2)?).clone() })
}

/// As [`majority`], for the old image. A tie goes to the better runs, so that an unlucky one excuses nothing.
fn old_majority(runs: &[Reading]) -> Option<Reading> {
    let metrics = middle(runs, |metric, low, high| if metric.is_latency() { low } else { high });
    Some(Reading { metrics, ..runs.first()?.clone() })
}

/// A run that does not tell ranks below one with no errors, so that what is known is kept.
fn failed_share(run: &Reading) -> f64 {
    run.request_errors.map_or(-1.0, |errors| errors as f64 / run.requests.unwrap_or(1).max(1) as f64)
}

/// For each metric, what `choose` makes of its two middle values, which may be one.
fn middle(runs: &[Reading], choose: impl Fn(Metric, f64, f64) -> f64) -> Metrics {
    let mut values: BTreeMap<Metric, Vec<f64>> = BTreeMap::new();
    for (metric, value) in runs.iter().flat_map(|run| run.metrics.iter()) {
        values.entry(metric).or_default().push(value);
    }
    let one = |(metric, mut values): (Metric, Vec<f64>)| {
        values.sort_by(f64::total_cmp);
        (metric, choose(metric, values[(values.len() - 1) / 2], values[values.len() / 2]))
    };
    values.into_iter().map(one).collect()
}

/// How one run of a point looks by itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Look {
    Sound,
    /// A mean or median regressed, by more than noise.
    Slow,
    /// It would keep a refresh from being validated.
    Blocking,
}

impl Comparison {
    /// The points for which one more run would decide something, those that would block first.
    ///
    /// That is a point whose one run is bad while most of its neighbours are not, or whose two runs disagree.
    pub fn doubtful(&self, guard: Option<&Guard>) -> Vec<&Pair> {
        let look =
            |pair: &Pair, run: &Reading| self.look(&Pair { new: Some(run.clone()), ..pair.clone() }, guard);
        let blocking = self.points.iter().filter(|pair| self.look(pair, guard) == Look::Blocking).count();
        if blocking > 1 && blocking * 2 > self.points.len() {
            return Vec::new();
        }
        let regressions = self.verdict().regressions;
        let is_confirmed = |pair: &Pair| {
            regressions
                .iter()
                .any(|it| std::ptr::eq(it.point, pair) && it.confidence == Confidence::Confirmed)
        };
        let doubt = |pair: &Pair| match &pair.runs[1][..] {
            [] => Some(self.look(pair, guard)).filter(|&look| look == Look::Blocking || !is_confirmed(pair)),
            [one, other] => {
                let (one, other) = (look(pair, one), look(pair, other));
                (one != other).then_some(one.max(other))
            }
            _ => None,
        };
        let mut doubtful: Vec<_> = self.points.iter().filter_map(|pair| Some((doubt(pair)?, pair))).collect();
        doubtful.retain(|(look, _)| *look > Look::Sound);
        doubtful.sort_by_key(|(look, _)| std::cmp::Reverse(*look));
        doubtful.into_iter().map(|(_, pair)| pair).collect()
    }

    /// The points that stayed bad when they were run again, and where the old image may have had one lucky run.
    pub fn doubtful_in_baseline(&self, guard: Option<&Guard>) -> Vec<&Pair> {
        let look =
            |pair: &Pair, run: &Reading| self.look(&Pair { old: Some(run.clone()), ..pair.clone() }, guard);
        let is_doubtful = |pair: &&Pair| match &pair.runs[0][..] {
            [] => pair.old.as_ref().is_some_and(|it| it.state == State::Passed),
            [one, other] => look(pair, one) != look(pair, other),
            _ => false,
        };
        let stayed_bad = |pair: &&Pair| !pair.runs[1].is_empty() && self.look(pair, guard) > Look::Sound;
        self.points.iter().filter(stayed_bad).filter(is_doubtful).collect()
    }

    /// Adds the points that `repeat` measured again on the old image, as [`Self::add_repeats`] does for the new.
    pub fn add_baseline_repeats(&mut self, repeat: &Self) {
        for again in &repeat.points {
            // A run that is itself broken says nothing of what the old image can do.
            let is_sound =
                |run: &&Reading| run.state == State::Passed && run.request_errors.unwrap_or(0) == 0;
            let Some(run) = again.new.as_ref().filter(is_sound) else { continue };
            for pair in self.points.iter_mut().filter(|pair| pair.key == again.key) {
                if pair.runs[0].is_empty() {
                    pair.runs[0].extend(pair.old.clone());
                }
                pair.runs[0].push(run.clone());
                pair.old = old_majority(&pair.runs[0]);
            }
        }
    }

    fn look(&self, pair: &Pair, guard: Option<&Guard>) -> Look {
        let is_slow = |change: super::Change| {
            let metric = change.metric;
            let is_central = metric.is_judged() && !metric.statistic().is_some_and(|it| it.is_tail());
            let by = change.old.zip(change.new).and_then(|(old, new)| worsening(metric, old, new));
            is_central
                && change
                    .percent
                    .is_some_and(|percent| self.thresholds.judge(metric, percent) == Trend::Worse)
                && by > Some(self.noise.limit(&pair.key.series, metric))
        };
        if pair.has_collapsed() || guard.is_some_and(|it| it.of_point(pair).next().is_some()) {
            Look::Blocking
        } else if pair.changes().any(is_slow) {
            Look::Slow
        } else {
            Look::Sound
        }
    }

    /// Adds the points that `repeat` measured again. Each then has the values that most of its runs show.
    pub fn add_repeats(&mut self, repeat: &Self) {
        for again in &repeat.points {
            let Some(run) = again.new.as_ref().filter(|run| run.state == State::Passed) else { continue };
            for pair in self.points.iter_mut().filter(|pair| pair.key == again.key) {
                if pair.runs[1].is_empty() {
                    pair.runs[1].extend(pair.new.clone());
                }
                pair.runs[1].push(run.clone());
                (pair.new, pair.gap) = (majority(&pair.runs[1]), again.gap.clone());
            }
        }
    }

    /// Gives the points of `baseline` that were run again the values that they have here.
    pub fn settle_baseline(&self, baseline: &mut Baseline) {
        for pair in self.points.iter().filter(|pair| !pair.runs[0].is_empty()) {
            let Some(old) = &pair.old else { continue };
            let points = baseline.points.iter_mut().filter(|point| point.key.slot() == pair.key.slot());
            points.for_each(|point| point.reading = old.clone());
        }
    }

    /// The `results` of its run, with the values of the points that were run again as they are here.
    pub fn settle(&self, mut results: Results) -> Results {
        for pair in self.points.iter().filter(|pair| !pair.runs[1].is_empty()) {
            let Some(new) = &pair.new else { continue };
            let points = results.points.iter_mut().filter(|point| point.key.slot() == pair.key.slot());
            points.for_each(|point| point.reading = new.clone());
        }
        results
    }
}

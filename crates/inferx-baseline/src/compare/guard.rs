//! The limits past which a policy refuses a refresh.

use std::fmt;

use super::{
    Comparison, EvalPair, Gap, Pair, Trend,
    verdict::{is_past, trend},
};
use crate::{EvalKey, Metric, PointKey, State, Statistic, Workload};

/// Tasks on which a working model scores far above any floor. Others may rightly score low.
const FLOORED_TASKS: [&str; 3] = ["gsm8k", "kimi_tool_call_schema", "minimax_m3"];

/// Limits that block, all in percent. The defaults are those of InferenceX's own guard.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Guard {
    /// How far output throughput may fall. Default: 30.
    pub throughput: f64,
    /// How much worse interactivity, end-to-end latency and TTFT may get, at the median, or at the
    /// 90th percentile for AgentX. Default: 10.
    pub latency: f64,
    /// The share of a point's requests that may fail. Default: 5.
    pub request_errors: f64,
    /// The share of its baseline that an eval must keep. Default: 50.
    pub eval_retention: f64,
    /// The least score on gsm8k and the vendor suites. Default: 50.
    pub eval_floor: f64,
}

impl Default for Guard {
    fn default() -> Self {
        Self { throughput: 30.0, latency: 10.0, request_errors: 5.0, eval_retention: 50.0, eval_floor: 50.0 }
    }
}

/// A limit that was passed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Breach {
    /// At this point, this metric changed by so many percent.
    Regression(PointKey, Metric, f64),
    /// This point has a baseline, but its output throughput cannot be compared with it.
    Incomparable(PointKey),
    /// At this point, so many percent of the requests failed.
    RequestErrors(PointKey, f64),
    /// At this point so many requests failed, and it is not known of how many.
    UncountedErrors(PointKey, u64),
    /// This point served no tokens.
    NoOutput(PointKey),
    /// This eval fell from the first score to the second, both in percent.
    EvalFall(EvalKey, f64, f64),
    /// This eval kept only so many percent of its baseline.
    EvalDrop(EvalKey, f64),
    /// This eval scored only so many percent.
    EvalFloor(EvalKey, f64),
}

impl Guard {
    /// Every limit that the new results pass. Points that are lost pass none, so ask [`Comparison::verdict`] too.
    pub fn check(&self, comparison: &Comparison) -> Vec<Breach> {
        let points = comparison.points.iter().flat_map(|pair| self.of_point(pair));
        points.chain(comparison.evals.iter().filter_map(|eval| self.eval(eval))).collect()
    }

    pub(super) fn of_point(&self, pair: &Pair) -> impl Iterator<Item = Breach> {
        self.regressions(pair).into_iter().chain(request_errors(pair, self.request_errors))
    }

    fn regressions(&self, pair: &Pair) -> Vec<Breach> {
        let has_baseline = pair.old.as_ref().is_some_and(|old| old.state == State::Passed);
        if !has_baseline || matches!(pair.gap, Some(Gap::NoResult | Gap::Dataset(Some(_), Some(_)))) {
            return Vec::new();
        }
        // An unknown dataset must not be a way past the guard, so it is taken to be the same one.
        let unchecked;
        let pair = match pair.gap {
            Some(Gap::Dataset(..)) => {
                unchecked = Pair { gap: None, ..pair.clone() };
                &unchecked
            }
            _ => pair,
        };
        if pair.percent(pair.key.output_throughput()).is_none() {
            return vec![Breach::Incomparable(pair.key.clone())];
        }
        let statistic =
            if pair.key.workload == Workload::Agentic { Statistic::P90 } else { Statistic::Median };
        let axes = [Metric::Interactivity, Metric::EndToEnd, Metric::Ttft, Metric::NormalizedInteractivity];
        let limits = axes.map(|axis| (axis(statistic), self.latency));
        let breach = |(metric, limit)| {
            let percent =
                pair.percent(metric).filter(|&percent| trend(metric, percent, limit) == Trend::Worse)?;
            Some(Breach::Regression(pair.key.clone(), metric, percent))
        };
        [(pair.key.output_throughput(), self.throughput)]
            .into_iter()
            .chain(limits)
            .filter_map(breach)
            .collect()
    }

    fn eval(&self, eval: &EvalPair) -> Option<Breach> {
        let new = eval.new.as_ref()?;
        let old = eval.old.as_ref().filter(|old| old.is_same_kind(new));
        let kept = old.map(|old| new.value / old.value * 100.0);
        if let Some(kept) = kept.filter(|&kept| is_past(self.eval_retention, kept)) {
            return Some(Breach::EvalDrop(eval.key.clone(), kept));
        }
        let score = new.value * 100.0;
        (is_floored(&eval.key) && is_past(self.eval_floor, score))
            .then(|| Breach::EvalFloor(eval.key.clone(), score))
    }
}

pub(super) fn request_errors(pair: &Pair, limit: f64) -> Option<Breach> {
    let reading = pair.new.as_ref()?;
    let errors = reading.request_errors.filter(|&it| it > 0)?;
    let Some(all) = reading.requests.filter(|&it| it > 0) else {
        return Some(Breach::UncountedErrors(pair.key.clone(), errors));
    };
    let share = errors as f64 / all as f64 * 100.0;
    is_past(share, limit).then(|| Breach::RequestErrors(pair.key.clone(), share))
}

pub(super) fn is_floored(eval: &EvalKey) -> bool {
    FLOORED_TASKS.iter().any(|task| eval.task.starts_with(task))
}

impl Breach {
    /// Whether it is about an eval, and not a point.
    pub fn is_of_eval(&self) -> bool {
        matches!(self, Self::EvalFall(..) | Self::EvalDrop(..) | Self::EvalFloor(..))
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Regression(point, metric, percent) => {
                write!(f, "{point}: {metric} changed by {percent:+.1}%")
            }
            Self::Incomparable(point) => write!(f, "{point}: output throughput cannot be compared"),
            Self::RequestErrors(point, share) => write!(f, "{point}: {share:.1}% of the requests failed"),
            Self::UncountedErrors(point, count) => {
                write!(f, "{point}: {count} requests failed, of a number that is not known")
            }
            Self::NoOutput(point) => write!(f, "{point}: its throughput is zero"),
            Self::EvalFall(eval, old, new) => write!(f, "{eval}: fell from {old:.1}% to {new:.1}%"),
            Self::EvalDrop(eval, kept) => write!(f, "{eval}: kept only {kept:.1}% of its baseline"),
            Self::EvalFloor(eval, score) => write!(f, "{eval}: scored only {score:.1}%"),
        }
    }
}

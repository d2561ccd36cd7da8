//! Measured points and evals, from the dashboard or from a run's artifacts.

mod agentic;
mod row;
mod stream;

use std::fmt;

use serde::{Deserialize, Serialize, de::IgnoredAny};

pub(crate) use stream::read_rows;

use crate::{
    Day, EvalKey, Metrics, PointKey, RunId, Workload, clients,
    json::{self, ParseError},
    key::dataset_name,
};

/// What became of a point or an eval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    /// It was measured.
    Passed,
    /// Its job failed, or measured nothing.
    Failed,
    /// Its job was cancelled.
    Cancelled,
    /// Its job has not ended.
    Pending,
    /// No result is known.
    Unavailable,
    /// Several results claim it, and nothing tells which is right.
    Ambiguous,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Pending => "pending",
            Self::Unavailable => "unavailable",
            Self::Ambiguous => "ambiguous",
        })
    }
}

/// The outcome of a benchmark point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// What became of it.
    pub state: State,
    /// Its values. A failed point may have some.
    pub metrics: Metrics,
    /// How many requests failed, if the result tells.
    pub request_errors: Option<u64>,
    /// How many requests were sent, if the result tells. Without `request_errors`, more may have been.
    pub requests: Option<u64>,
}

impl From<State> for Reading {
    fn from(state: State) -> Self {
        Self { state, metrics: Metrics::default(), request_errors: None, requests: None }
    }
}

/// The outcome of an eval.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// Which of the task's scores it is, such as `em_strict`.
    pub name: String,
    /// From 0 to 1.
    pub value: f64,
    /// Its standard error.
    pub standard_error: Option<f64>,
    /// How many samples were scored.
    pub samples: Option<u64>,
}

impl Score {
    /// The name of a published score: the dashboard does not keep the real one.
    pub(crate) const UNNAMED: &str = "score";

    /// A score whose standard error and sample count are not known.
    pub fn new(name: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), value, standard_error: None, samples: None }
    }

    /// Its standard error. That of an exact match follows from the sample count, where it is not given.
    pub(crate) fn noise(&self) -> Option<f64> {
        let samples = self.samples.filter(|&samples| samples > 1 && self.name.starts_with("em_"));
        let binomial = samples.map(|samples| (self.value * (1.0 - self.value) / (samples - 1) as f64).sqrt());
        self.standard_error.or(binomial)
    }

    /// Whether nothing says that the two are different scores of their task.
    pub(crate) fn is_same_kind(&self, other: &Self) -> bool {
        self.name == other.name || self.name == Self::UNNAMED || other.name == Self::UNNAMED
    }

    /// Orders copies of one score by how much they tell.
    pub(crate) fn detail(&self) -> (bool, Option<u64>, Option<u64>, &str) {
        (self.name != Self::UNNAMED, self.samples, self.standard_error.map(f64::to_bits), &self.name)
    }
}

/// Where a result comes from, as far as it tells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The image that ran, as the result spells it.
    pub image: Option<String>,
    /// The hash of the job's config.
    pub fingerprint: Option<String>,
    /// The dashboard's id of the result.
    pub id: Option<u64>,
    /// The page of the run that measured it: its producer.
    pub run_url: Option<String>,
    /// The day on which its producer was published.
    pub date: Option<Day>,
    /// The day of the curve that holds it. This is later when another run appended to the curve.
    pub curve_date: Option<Day>,
}

impl Origin {
    /// The run that measured it.
    pub fn run(&self) -> Option<RunId> {
        self.url_part("/runs/")?.parse().ok()
    }

    /// The attempt of that run.
    pub fn attempt(&self) -> Option<u32> {
        self.url_part("/attempts/")?.parse().ok()
    }

    fn url_part(&self, after: &str) -> Option<&str> {
        self.run_url.as_deref()?.rsplit_once(after)?.1.split(['/', '?', '#']).next()
    }
}

/// The result of one benchmark point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// What was measured.
    pub key: PointKey,
    /// How it went.
    pub reading: Reading,
    /// Where the result comes from.
    pub origin: Origin,
}

impl Point {
    /// A point that passed, of unknown origin.
    pub fn new(key: PointKey, metrics: Metrics) -> Self {
        Self { key, reading: Reading { metrics, ..State::Passed.into() }, origin: Origin::default() }
    }
}

/// The result of one eval.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Eval {
    /// What was evaluated.
    pub key: EvalKey,
    /// The suite that the task belongs to, if the result names one.
    pub suite: Option<String>,
    /// `None` if the eval gave no usable score.
    pub score: Option<Score>,
    /// Where the result comes from.
    pub origin: Origin,
}

impl Eval {
    /// An eval of unknown origin.
    pub fn new(key: EvalKey, score: Option<Score>) -> Self {
        Self { key, suite: None, score, origin: Origin::default() }
    }

    /// Whether it is the result of a planned eval, whose task is the name of a suite.
    pub(crate) fn answers(&self, planned: &EvalKey) -> bool {
        let is_suite = |name: &String| *name == planned.task;
        self.key.shares_server(planned)
            && (is_suite(&self.key.task) || self.suite.as_ref().is_some_and(is_suite))
    }
}

/// Points and evals as they were read: unsorted, and with any duplicates.
///
/// ```
/// use inferx_baseline::{Metric, Results};
///
/// let results = Results::from_json(br#"[{
///     "infmax_model_prefix": "dsr1", "hw": "h200", "framework": "sglang", "precision": "fp8",
///     "isl": 8192, "osl": 1024, "tp": 8, "conc": 4, "tput_per_gpu": 571.9
/// }]"#)?;
/// assert_eq!(results.points[0].key.to_string(), "dsr1 fp8 h200 sglang 8k/1k c4 TP8/EP1");
/// assert_eq!(results.points[0].reading.metrics.get(Metric::TotalThroughput), Some(571.9));
/// # Ok::<(), inferx_baseline::ParseError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Results {
    /// The benchmark points.
    pub points: Vec<Point>,
    /// The evals.
    pub evals: Vec<Eval>,
}

impl Results {
    /// Reads the dashboard's `benchmarks` or `evaluations`, an `agg_bmk.json`, an
    /// `agg_eval_all.json` or one job's result; a file of `vllm bench serve`, SGLang's serving
    /// benchmark, AIPerf, GenAI-Perf, GuideLLM or lm-eval; or several of these, one after another.
    pub fn from_json(bytes: &[u8]) -> Result<Self, ParseError> {
        json::read(bytes, |text| match read_rows(text) {
            Err(error) if error.is_data() => clients::read_all(text)?.ok_or(error),
            read => read,
        })
    }

    /// Whether `bytes` are JSON documents that were written to their end, whatever they hold.
    pub fn is_whole_json(bytes: &[u8]) -> bool {
        let skim = |text: &str| {
            serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().try_for_each(|it| it.map(drop))
        };
        json::read(bytes, skim).is_ok()
    }

    /// Adds the results of another file.
    pub fn merge(&mut self, other: Self) {
        self.points.extend(other.points);
        self.evals.extend(other.evals);
    }

    /// Whether it holds neither a point nor an eval.
    pub fn is_empty(&self) -> bool {
        self.points.is_empty() && self.evals.is_empty()
    }

    /// Names the dataset of the AgentX points that name none, as the dashboard's rows do not.
    #[must_use]
    pub fn with_dataset(mut self, name: &str) -> Self {
        let keys = self.points.iter_mut().map(|point| &mut point.key);
        for key in keys.filter(|key| key.workload == Workload::Agentic && key.dataset.is_none()) {
            key.dataset = dataset_name(name);
        }
        self
    }

    /// The results that `run` produced.
    #[must_use]
    pub fn of_run(mut self, run: &RunId) -> Self {
        self.points.retain(|point| point.origin.run().as_ref() == Some(run));
        self.evals.retain(|eval| eval.origin.run().as_ref() == Some(run));
        self
    }
}

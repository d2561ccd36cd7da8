//! `[report]`.

use std::str::FromStr;

use inferx_baseline::{Guard, Thresholds};
use inferx_refresh::Policy;
use schemars::JsonSchema;
use serde::Deserialize;

/// How results are judged and reported.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReportSettings {
    /// Whether pull requests repeat their prose in Chinese. Default: true.
    pub(crate) chinese: bool,
    /// Whether a refresh that breaks the limits of `[report.guard]` fails. A collapse always does. Default: true if that table
    /// is there or the repository has the newest layout, whose own bot does so; else false.
    block_regressions: Option<bool>,
    thresholds: ThresholdSettings,
    guard: Option<GuardSettings>,
}

/// How much worse a value must get to be reported as a regression.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct ThresholdSettings {
    /// For throughput, in percent. Default: 5.
    throughput: Option<Percent>,
    /// For mean and median latency and interactivity, in percent. Default: 10.
    latency: Option<Percent>,
    /// For their 75th percentile and beyond, in percent. Default: 20.
    tail: Option<Percent>,
    /// For an eval, in percentage points. The fall must also exceed its standard error. Default: 1.
    eval: Option<Percent>,
}

/// Limits past which a refresh is not validated.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct GuardSettings {
    /// How far output throughput may fall, in percent. Default: 30.
    throughput: Option<Percent>,
    /// How much worse median interactivity, end-to-end latency and TTFT may get, in percent. For
    /// AgentX the 90th percentile is taken. Default: 10.
    latency: Option<Percent>,
    /// The percentage of a point's requests that may fail. Default: 5.
    request_errors: Option<Percent>,
    /// The percentage of its baseline that an eval must keep. Default: 50.
    eval_retention: Option<Percent>,
    /// The least score on gsm8k and the vendor suites, in percent. Default: 50.
    eval_floor: Option<Percent>,
}

/// A number that is not negative.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
#[non_exhaustive]
pub struct Percent(pub f64);

impl TryFrom<f64> for Percent {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        if value.is_finite() && value >= 0.0 { Ok(Self(value.abs())) } else { Err(EXPECTED) }
    }
}

const EXPECTED: &str = "expected a percentage that is not negative, such as 5";

impl FromStr for Percent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim_end_matches('%').parse::<f64>().map_err(|_| EXPECTED)?.try_into()
    }
}

impl Default for ReportSettings {
    fn default() -> Self {
        Self { chinese: true, block_regressions: None, thresholds: ThresholdSettings::default(), guard: None }
    }
}

fn set(limit: &mut f64, given: Option<Percent>) {
    *limit = given.map_or(*limit, |percent| percent.0);
}

impl ReportSettings {
    pub fn thresholds(&self) -> Thresholds {
        let (given, mut thresholds) = (&self.thresholds, Thresholds::default());
        set(&mut thresholds.throughput, given.throughput);
        set(&mut thresholds.latency, given.latency);
        set(&mut thresholds.tail, given.tail);
        set(&mut thresholds.eval, given.eval);
        thresholds
    }

    /// Sets the limits that block a refresh, if the settings say anything about them.
    pub(crate) fn apply_guard(&self, policy: Policy) -> Policy {
        match self.block_regressions.or(self.guard.as_ref().map(|_| true)) {
            Some(blocks) => policy.with_guard(blocks.then(|| self.guard().unwrap_or_default())),
            None => policy,
        }
    }

    pub fn guard(&self) -> Option<Guard> {
        let (given, mut guard) = (self.guard.as_ref()?, Guard::default());
        set(&mut guard.throughput, given.throughput);
        set(&mut guard.latency, given.latency);
        set(&mut guard.request_errors, given.request_errors);
        set(&mut guard.eval_retention, given.eval_retention);
        set(&mut guard.eval_floor, given.eval_floor);
        Some(guard)
    }
}

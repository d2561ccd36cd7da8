//! One row of any shape: from the dashboard or an artifact, a benchmark or an eval.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    agentic::{self, RequestMetrics},
    stream::Measured,
};
use crate::{
    Day, Eval, EvalKey, Metric, Metrics, Origin, Point, PointKey, Reading, Results, Score, Series, State,
    Topology, Workers, Workload, json::Loose, key::dataset_name,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Row {
    model: Option<String>,
    #[serde(alias = "infmax_model_prefix")]
    model_prefix: Option<String>,
    hardware: Option<String>,
    hw: Option<String>,
    framework: Option<String>,
    precision: Option<String>,
    spec_method: Option<String>,
    spec_decoding: Option<String>,

    benchmark_type: Option<String>,
    scenario_type: Option<String>,
    isl: Loose<u32>,
    osl: Loose<u32>,
    conc: Loose<u32>,
    offload_mode: Option<String>,
    kv_offloading: Option<String>,
    dataset: Option<Dataset>,

    disagg: Loose<bool>,
    is_multinode: Loose<bool>,
    tp: Loose<u32>,
    ep: Loose<u32>,
    /// On a multi-node eval this may be a sentence about both roles.
    dp_attention: Option<serde_json::Value>,
    prefill_tp: Loose<u32>,
    prefill_ep: Loose<u32>,
    prefill_dp_attention: Loose<bool>,
    prefill_num_workers: Loose<u32>,
    num_prefill_gpu: Loose<u32>,
    decode_tp: Loose<u32>,
    decode_ep: Loose<u32>,
    decode_dp_attention: Loose<bool>,
    decode_num_workers: Loose<u32>,
    num_decode_gpu: Loose<u32>,

    // An artifact has these beside the rest; the dashboard has them under `metrics`.
    pp: Loose<u32>,
    dcp_size: Loose<u32>,
    pcp_size: Loose<u32>,
    prefill_pp: Loose<u32>,
    prefill_dcp_size: Loose<u32>,
    prefill_pcp_size: Loose<u32>,
    decode_pp: Loose<u32>,
    decode_dcp_size: Loose<u32>,
    decode_pcp_size: Loose<u32>,
    errors: Loose<u64>,
    em_strict: Loose<f64>,
    em_strict_se: Loose<f64>,
    score: Loose<f64>,
    score_se: Loose<f64>,
    score_name: Option<String>,
    n_eff: Loose<u64>,
    metrics: Option<Box<Measured<Row>>>,

    request_metrics: Option<Box<RequestMetrics>>,
    request_accounting: Option<Accounting>,
    num_requests_total: Loose<u64>,
    num_prompts: Loose<u64>,
    completed: Loose<u64>,
    num_requests_successful: Loose<u64>,
    benchmark_outcome: Option<Outcome>,

    task: Option<String>,
    eval_suite: Option<String>,
    infrastructure_success: Loose<bool>,

    id: Loose<u64>,
    image: Option<String>,
    recipe_fingerprint: Option<String>,
    run_url: Option<String>,
    date: Option<Day>,
    curve_date: Option<Day>,

    /// Set when the document is the dashboard's error, and not a row.
    error: Option<serde_json::Value>,

    // The output of `inferx baseline` holds its rows under these, and says which have no result.
    version: Option<serde_json::Value>,
    points: Option<Box<RawValue>>,
    evals: Option<Box<RawValue>>,
    state: Option<serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a dataset's name, or an object that describes it")]
enum Dataset {
    Name(String),
    Described { hf_dataset_name: Option<String>, loader: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Accounting {
    records_error_dropped: Loose<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    status: Option<String>,
    requested: Loose<u64>,
    completed: Loose<u64>,
    failed: Loose<u64>,
}

/// Why a row is neither a point nor an eval.
#[derive(Debug, thiserror::Error)]
pub(super) enum Invalid {
    #[error("it has no {0}")]
    Lacks(&'static str),
    #[error("`dp_attention` is neither true nor false")]
    DpAttention,
    #[error("it is an error message, not a result: {0}")]
    Message(String),
    #[error("its `points` and `evals` are not lists of rows: {0}")]
    Listed(#[from] serde_json::Error),
    #[error("it is a baseline of version {0}, but this release reads version 1")]
    Version(String),
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Row {
    pub(super) fn add_to(self, flat: Metrics, results: &mut Results) -> Result<(), Invalid> {
        if self.points.is_none() || self.framework.is_some() {
            return self.add_one(flat, results);
        }
        if let Some(other) = self.version.filter(|version| *version != 1) {
            return Err(Invalid::Version(other.to_string()));
        }
        for list in self.points.iter().chain(&self.evals) {
            for Measured { metrics, rest } in serde_json::from_str::<Vec<Measured<Self>>>(list.get())? {
                if rest.state.as_ref().is_none_or(|state| state != "unavailable") {
                    rest.add_one(metrics, results)?;
                }
            }
        }
        Ok(())
    }

    fn add_one(mut self, flat: Metrics, results: &mut Results) -> Result<(), Invalid> {
        if let (Some(error), None) = (&self.error, &self.framework) {
            return Err(Invalid::Message(error.to_string()));
        }
        match self.task.take() {
            Some(task) => results.evals.push(self.eval(task)?),
            None => results.points.push(self.point(flat)?),
        }
        Ok(())
    }

    /// A value from the row, or else from its `metrics`.
    fn either<T>(&self, field: impl Fn(&Self) -> Loose<T>) -> Option<T> {
        field(self).0.or_else(|| field(&self.metrics.as_ref()?.rest).0)
    }

    fn series(&self) -> Result<Series, Invalid> {
        let name = |first, second, what| filled(first).or(filled(second)).ok_or(Invalid::Lacks(what));
        Ok(Series::new(
            name(&self.model_prefix, &self.model, "`model` or `infmax_model_prefix`")?,
            name(&self.hardware, &self.hw, "`hardware` or `hw`")?,
            name(&self.framework, &None, "`framework`")?,
            name(&self.precision, &None, "`precision`")?,
            filled(&self.spec_method).or(filled(&self.spec_decoding)).unwrap_or_default(),
        ))
    }

    fn workload(&self) -> Option<Workload> {
        let kinds = [&self.benchmark_type, &self.scenario_type];
        if kinds.into_iter().flatten().any(|kind| kind.starts_with("agentic")) {
            return Some(Workload::Agentic);
        }
        Some(Workload::Fixed(self.isl.0?, self.osl.0?))
    }

    fn is_multi_node(&self) -> bool {
        self.is_multinode.0.unwrap_or(self.tp.0.is_none() && self.prefill_num_workers.0 > Some(0))
    }

    fn single_node(&self) -> Result<Workers, Invalid> {
        let dp_attention = match &self.dp_attention {
            Some(value) => Loose::deserialize(value).map_err(|_| Invalid::DpAttention)?,
            None => self.prefill_dp_attention,
        };
        Ok(Workers {
            tp: self.tp.0.or(self.prefill_tp.0).ok_or(Invalid::Lacks("`tp` or `prefill_tp`"))?,
            ep: self.ep.0.or(self.prefill_ep.0).unwrap_or(1),
            dp_attention: dp_attention.0.unwrap_or(false),
            pp: self.either(|row| row.pp).or(self.either(|row| row.prefill_pp)).unwrap_or(1),
            dcp: self.either(|row| row.dcp_size).or(self.either(|row| row.prefill_dcp_size)).unwrap_or(1),
            pcp: self.either(|row| row.pcp_size).or(self.either(|row| row.prefill_pcp_size)).unwrap_or(1),
            ..Workers::default()
        })
    }

    fn multi_node(&self, disaggregated: Option<bool>) -> Result<Topology, Invalid> {
        let prefill = Workers {
            tp: self.prefill_tp.0.ok_or(Invalid::Lacks("`prefill_tp`"))?,
            ep: self.prefill_ep.0.unwrap_or(1),
            dp_attention: self.prefill_dp_attention.0.unwrap_or(false),
            pp: self.either(|row| row.prefill_pp).unwrap_or(1),
            dcp: self.either(|row| row.prefill_dcp_size).unwrap_or(1),
            pcp: self.either(|row| row.prefill_pcp_size).unwrap_or(1),
            count: self.prefill_num_workers.0.unwrap_or(1),
            gpus: self.num_prefill_gpu.0,
        };
        let decode = Workers {
            tp: self.decode_tp.0.unwrap_or(0),
            ep: self.decode_ep.0.unwrap_or(1),
            dp_attention: self.decode_dp_attention.0.unwrap_or(false),
            pp: self.either(|row| row.decode_pp).unwrap_or(1),
            dcp: self.either(|row| row.decode_dcp_size).unwrap_or(1),
            pcp: self.either(|row| row.decode_pcp_size).unwrap_or(1),
            count: self.decode_num_workers.0.unwrap_or(self.decode_tp.0.map_or(0, |tp| tp.min(1))),
            gpus: self.num_decode_gpu.0,
        };
        Ok(Topology::multi_node(prefill, decode, disaggregated))
    }

    fn origin(self) -> Origin {
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        Origin {
            image: filled(self.image),
            fingerprint: filled(self.recipe_fingerprint),
            id: self.id.0,
            run_url: filled(self.run_url),
            date: self.date,
            curve_date: self.curve_date,
        }
    }

    fn point_key(&self) -> Result<PointKey, Invalid> {
        let series = self.series()?;
        let topology = match self.disagg.0 {
            _ if self.is_multi_node() => self.multi_node(self.disagg.0)?,
            // The earliest disaggregated results tell nothing of their roles.
            Some(true) => {
                let unknown = Workers { count: 0, ..self.single_node()? };
                Topology::Disaggregated(unknown, unknown)
            }
            _ => Topology::SingleNode(self.single_node()?),
        };
        let workload = self.workload().ok_or(Invalid::Lacks("`isl` and `osl`, and is not agentic"))?;
        let offload = filled(&self.offload_mode).or(filled(&self.kv_offloading));
        let dataset = match self.dataset.as_ref().filter(|_| workload == Workload::Agentic) {
            Some(Dataset::Name(name)) => Some(name.as_str()),
            Some(Dataset::Described { hf_dataset_name, loader }) => {
                filled(hf_dataset_name).or(filled(loader))
            }
            None => None,
        };
        Ok(PointKey {
            offload: offload.is_some_and(|mode| mode != "off" && mode != "none"),
            dataset: dataset.and_then(dataset_name),
            ..PointKey::new(series, workload, topology, self.conc.0.ok_or(Invalid::Lacks("`conc`"))?)
        })
    }

    fn point(mut self, flat: Metrics) -> Result<Point, Invalid> {
        let key = self.point_key()?;
        let mut metrics = match (&self.request_metrics, &mut self.metrics) {
            (Some(nested), _) => flat.iter().chain(nested.metrics()).collect(),
            (None, Some(published)) => std::mem::take(&mut published.metrics),
            (None, None) => flat,
        };
        if key.workload == Workload::Agentic {
            agentic::divide_by_role(&mut metrics, &key.topology);
        }
        Ok(Point { key, reading: self.reading(metrics), origin: self.origin() })
    }

    fn reading(&mut self, metrics: Metrics) -> Reading {
        let outcome = self.benchmark_outcome.take().unwrap_or_default();
        let sent = outcome.requested.0.or(self.num_prompts.0);
        let completed = outcome.completed.0.or(self.completed.0);
        let lacking = |all: Option<u64>, done: Option<u64>| Some(all?.saturating_sub(done?));
        let (total, successful) = (self.num_requests_total.0, self.num_requests_successful.0);
        // AgentX's total also counts warm-up requests, so its own count of errors comes first.
        let dropped = self.request_accounting.as_ref().and_then(|records| records.records_error_dropped.0);
        let errors = outcome.failed.0.max(lacking(sent, completed)).or(dropped);
        let errors = errors.or(self.either(|row| row.errors)).or(lacking(total, successful));
        let failed = outcome.status.is_some_and(|status| status.eq_ignore_ascii_case("failed"))
            || self.state.as_ref().is_some_and(|state| state == "failed")
            || [completed, successful].contains(&Some(0))
            || metrics.get(Metric::TotalThroughput) == Some(0.0)
            || metrics.is_empty();
        Reading {
            state: if failed { State::Failed } else { State::Passed },
            metrics,
            request_errors: errors,
            requests: sent.or(total).or_else(|| Some(completed.or(successful)? + errors?)),
        }
    }

    fn eval(mut self, task: String) -> Result<Eval, Invalid> {
        // On a single node, `disagg` and the worker counts of an eval are defaults, not facts.
        let topology = match self.is_multi_node() {
            true => self.multi_node(self.disagg.0)?,
            false => Topology::SingleNode(self.single_node()?),
        };
        let key = EvalKey {
            series: self.series()?,
            task,
            concurrency: self.conc.0.filter(|&concurrency| concurrency > 0),
            topology: topology.evaluated(),
            workload: self.workload().filter(|&workload| workload != Workload::Fixed(0, 0)),
        };
        let suite = self.eval_suite.take().filter(|suite| !suite.is_empty());
        Ok(Eval { key, suite, score: self.usable_score(), origin: self.origin() })
    }

    fn usable_score(&self) -> Option<Score> {
        let (name, value, standard_error) = match self.either(|row| row.em_strict) {
            Some(strict) => ("em_strict", strict, self.either(|row| row.em_strict_se)),
            None => {
                let name = filled(&self.score_name).unwrap_or(Score::UNNAMED);
                (name, self.either(|row| row.score)?, self.either(|row| row.score_se))
            }
        };
        let is_share = |value: &f64| (0.0..=1.0).contains(value);
        (is_share(&value) && self.infrastructure_success.0 != Some(false)).then(|| Score {
            standard_error: standard_error.filter(is_share).map(f64::abs),
            samples: self.either(|row| row.n_eff),
            ..Score::new(name, value.abs())
        })
    }
}

//! lm-eval's `results*.json`: an eval for each task.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::{Document, Fault};
use crate::{
    Eval, EvalKey, Score, Series, Topology,
    json::{Loose, Scalar},
};

/// Parts of the names of metrics that are a share of the samples, the preferred one first.
const SHARES: [&str; 5] = ["exact_match", "acc", "pass", "math_verify", "f1"];

pub(super) fn wrote(document: &Document<'_>) -> bool {
    document.entries("/results").any(|(_, scores)| scores.is_object())
}

pub(super) fn read(document: &Document<'_>) -> Result<Vec<Eval>, Fault> {
    let model = document.text(&["/model_name"]).or_else(|| argument(document, "model"));
    let series = Series::of_model(&model.or_else(|| argument(document, "pretrained")).unwrap_or_default());
    let concurrency = argument(document, "num_concurrent").and_then(|text| u32::from_text(&text));
    let mut evals = Vec::new();
    for (task, scores) in document.entries("/results") {
        let scores = scores.as_object().ok_or_else(|| Fault::at(task, "expected an object of scores"))?;
        // A group of tasks may have only a name, and no figure.
        if scores.iter().all(|(key, value)| !key.contains(',') && !value.is_number()) {
            continue;
        }
        let effective = document.get("/n-samples").and_then(|samples| number(&samples[task]["effective"]));
        let samples = effective.or_else(|| number(scores.get("sample_len")?));
        let key = EvalKey {
            series: series.clone(),
            task: task.clone(),
            concurrency,
            topology: Topology::Unknown,
            workload: None,
        };
        evals.push(Eval::new(key, main_score(scores).map(|score| Score { samples, ..score })));
    }
    if evals.is_empty() { Err(Fault::Lacks("score under `results`")) } else { Ok(evals) }
}

/// lm-eval writes `N/A` for what it did not work out.
fn number<T: Scalar>(value: &Value) -> Option<T> {
    Loose::deserialize(value).ok()?.0
}

/// One of `--model_args`, which earlier versions keep as `a=1,b=2`.
fn argument(document: &Document<'_>, name: &str) -> Option<String> {
    match document.get("/config/model_args")? {
        Value::String(all) => all
            .split(',')
            .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
            .map(str::to_owned),
        all => all.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    }
}

/// Scores are named `metric,filter`. The strict match counts, else the unfiltered score.
fn main_score(scores: &Map<String, Value>) -> Option<Score> {
    let ranked = scores.keys().filter_map(|key| {
        let (metric, filter) = key.split_once(',').unwrap_or((key, "none"));
        let is_strict = filter.contains("strict") || filter.contains("resolved");
        let share =
            SHARES.iter().position(|share| metric.contains(share)).or(is_strict.then_some(SHARES.len()))?;
        // IFEval has a loose and a strict metric, each for whole prompts and for single instructions.
        let looseness = (!metric.contains("strict"), metric.starts_with("inst_"));
        let rank = (!is_strict, share, filter != "none", looseness, metric.len(), key);
        (!metric.ends_with("_stderr")).then_some((rank, metric, filter))
    });
    let ((is_lenient, .., key), metric, filter) = ranked.min()?;
    let share = |key: &str| number::<f64>(scores.get(key)?).filter(|value| (0.0..=1.0).contains(value));
    // The first two are InferenceX's names.
    let name = match (metric, filter) {
        ("acc", _) => "accuracy",
        ("exact_match", "none") => "em_strict",
        _ if !is_lenient => "em_strict",
        (_, "none") => metric,
        _ => key,
    };
    let standard_error = share(&key.replacen(metric, &format!("{metric}_stderr"), 1));
    Some(Score { standard_error, ..Score::new(name, share(key)?) })
}

//! Reads what a job left in its `results` folder.
//!
//! Upstream's workflows turn raw files into result rows with scripts that differ from layout to
//! layout. Here the matrix row says what was run, and the raw file what was measured.

use std::collections::BTreeMap;

use inferx_baseline::Results;
use inferx_config::matrix::{self, Row};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::environment::worker_gpus;

type Object = Map<String, Value>;

/// A job's files, by name.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// The benchmark client writes this second copy of its figures for another dashboard.
const SIDE_FILE: &str = ".pytorch.json";

/// The name of a result that is not whole JSON, as a full disk or a kill leaves it.
pub(super) fn half_written(files: &Files) -> Option<String> {
    let is_whole =
        |bytes| Results::parse_raw::<IgnoredAny>(bytes).is_ok() || Results::from_json(bytes).is_ok();
    files
        .iter()
        .find(|(name, bytes)| !name.ends_with(SIDE_FILE) && !is_whole(bytes))
        .map(|(name, _)| name.clone())
}

/// Finished rows (`agg_*.json`) are taken in place of raw files of the same kind. A file that holds
/// no result matters only if no other does: the lifecycle checks that every point has one.
pub(super) fn read(row: &Row, files: &Files) -> Result<Results, String> {
    let (mut finished, mut raw, mut fault) = (Results::default(), Results::default(), None);
    // Later files replace earlier ones: lm-eval puts the time in their names.
    let mut evals = BTreeMap::new();
    let from_row = |row: Value| Results::from_json(row.to_string().as_bytes());
    for (name, bytes) in files.iter().filter(|(name, _)| !name.ends_with(SIDE_FILE)) {
        let read = if name.starts_with("agg_") {
            finished.merge(Results::from_json(bytes).map_err(|error| format!("{name}: {error}"))?);
            Ok(())
        } else if name.starts_with("results") && row.runs_eval() {
            Results::parse_raw(bytes).map(|file| evals.extend(eval_rows(row, name, &file)))
        } else if !name.starts_with("results") && !row.is_eval_only() {
            Results::parse_raw(bytes)
                .and_then(|file| from_row(point_row(row, name, file)))
                .map(|point| raw.merge(point))
        } else {
            Ok(())
        };
        fault = fault.or(read.err().map(|error| format!("{name}: {error}")));
    }
    // Upstream's scripts drop the request counts when they finish a row.
    for point in finished.points.iter_mut().filter(|point| point.reading.requests.is_none()) {
        if let Some(source) = raw.points.iter().find(|raw| raw.key.concurrency == point.key.concurrency) {
            point.reading.requests = source.reading.requests;
            point.reading.request_errors = source.reading.request_errors.or(point.reading.request_errors);
        }
    }
    if finished.points.is_empty() {
        finished.points = raw.points;
    }
    if finished.evals.is_empty() {
        finished.merge(from_row(evals.into_values().collect()).map_err(|error| error.to_string())?);
    }
    if finished.is_empty() {
        Err(fault.unwrap_or("its files hold no result".to_owned()))
    } else {
        Ok(finished)
    }
}

/// What was run, under the names of upstream's result rows.
fn identity(row: &Row) -> Object {
    let mut all = Object::from_iter([("is_multinode".to_owned(), row.is_multinode().into())]);
    let mut copy =
        |to: String, from: Option<&matrix::Value>| all.extend(from.map(|value| (to, json!(value))));
    for key in ["image", "model", "model-prefix", "framework", "precision", "spec-decoding", "isl", "osl"]
        .into_iter()
        .chain(["disagg", "scenario-type", "recipe-fingerprint", "eval-suite"])
    {
        copy(key.replace('-', "_"), row.get(key));
    }
    copy("hw".to_owned(), row.get("runner"));
    let same = ["tp", "ep", "pp", "dcp-size", "pcp-size"].map(|key| (key.replace('-', "_"), key));
    let renamed = [("dp_attention".to_owned(), "dp-attn"), ("num_workers".to_owned(), "num-worker")];
    for (name, key) in same.into_iter().chain(renamed) {
        for role in ["prefill", "decode"] {
            copy(format!("{role}_{name}"), row.get(role).and_then(|role| role.get(key)));
        }
        copy(name, row.get(key));
    }
    all
}

/// A result of `benchmark_serving.py` as a row. Any other file is a row already, as AgentX's are.
fn point_row(row: &Row, file: &str, raw: Object) -> Value {
    let number = |key: &str| raw.get(key).and_then(Value::as_f64);
    if !raw.contains_key("output_throughput") {
        return raw.into();
    }
    // SGLang's client calls the total `total_throughput`.
    let total = number("total_token_throughput").or(number("total_throughput")).unwrap_or(f64::NAN);
    let output = number("output_throughput").unwrap_or(f64::NAN);
    let mut point = identity(row);
    let (prefill, decode) = gpus(row, file);
    let all = f64::from(prefill) + f64::from(decode);
    let per_gpu = [
        ("tput_per_gpu", total / all),
        ("input_tput_per_gpu", (total - output) / f64::from(prefill)),
        ("output_tput_per_gpu", output / if decode > 0 { f64::from(decode) } else { all }),
    ];
    point.extend(per_gpu.map(|(name, value)| (name.to_owned(), value.into())));
    if row.is_multinode() {
        point.extend([
            ("num_prefill_gpu".to_owned(), prefill.into()),
            ("num_decode_gpu".to_owned(), decode.into()),
        ]);
    }
    for (name, milliseconds) in
        raw.iter().filter_map(|(key, value)| Some((key.strip_suffix("_ms")?, value.as_f64()?)))
    {
        point.insert(name.to_owned(), (milliseconds / 1000.0).into());
        if name.contains("tpot") {
            point.insert(name.replace("tpot", "intvty"), (1000.0 / milliseconds).into());
        }
    }
    let listed =
        ["input_lens", "errors"].iter().find_map(|key| Some(raw.get(*key)?.as_array()?.len() as f64));
    let requested =
        number("num_prompts").or(listed).or_else(|| Some(number("completed")? + number("failed")?));
    let has_failed =
        (total + output).is_nan() || raw.get("benchmark_outcome").is_some_and(|it| it["status"] == "failed");
    let outcome = json!({"requested": requested, "completed": number("completed"), "status": has_failed.then_some("failed")});
    point.insert("benchmark_outcome".to_owned(), outcome);
    point.insert("conc".to_owned(), json!(raw.get("max_concurrency")));
    point.into()
}

/// The prefill and decode GPUs. Multi-node launchers put them in the file's name.
fn gpus(row: &Row, file: &str) -> (u32, u32) {
    let role = |name| worker_gpus(|key| row.get(name)?.get(key));
    match (number_after(file, "_ctx_"), number_after(file, "_gen_"), number_after(file, "_gpus_")) {
        _ if !row.is_multinode() => (worker_gpus(|key| row.get(key)), 0),
        (Some(prefill), Some(decode), _) => (prefill, decode),
        (_, _, Some(all)) if role("decode") == 0 => (all, 0),
        _ => (role("prefill"), role("decode")),
    }
}

/// A result of lm-eval as a row for each task, under its concurrency and name.
fn eval_rows(row: &Row, file: &str, raw: &Object) -> Vec<((Option<u32>, String), Value)> {
    let concurrency = number_after(file, "_conc").or(row.eval_concurrencies().into_iter().max());
    let tasks = raw.get("results").and_then(Value::as_object).into_iter().flatten();
    let eval = |(task, scores): (&String, &Value)| {
        let mut eval = identity(row);
        eval.extend([("task".to_owned(), json!(task)), ("conc".to_owned(), json!(concurrency))]);
        eval.insert(
            "n_eff".to_owned(),
            json!(raw.get("n-samples").map(|samples| &samples[task]["effective"])),
        );
        eval.extend(scores.as_object().and_then(main_score).into_iter().flatten());
        ((concurrency, task.clone()), eval.into())
    };
    tasks.map(eval).collect()
}

/// Scores are named `metric,filter`. The strict match counts, else the unfiltered score.
fn main_score(scores: &Object) -> Option<[(String, Value); 3]> {
    let named = scores.keys().map(|key| (key, key.split_once(',').unwrap_or((key, "none"))));
    let named: Vec<_> = named.filter(|(_, (metric, _))| !metric.ends_with("_stderr")).collect();
    let strict =
        named.iter().find(|(_, (_, filter))| filter.contains("strict") || filter.contains("resolved"));
    let plain = || named.iter().find(|(_, name)| matches!(name, ("exact_match" | "acc", "none")));
    let &(key, (metric, _)) = strict.or_else(plain)?;
    let error = scores.get(&key.replacen(metric, &format!("{metric}_stderr"), 1)).and_then(Value::as_f64);
    Some([
        ("score".to_owned(), json!(scores.get(key).and_then(Value::as_f64))),
        ("score_se".to_owned(), json!(error)),
        ("score_name".to_owned(), json!(if metric == "acc" { "accuracy" } else { "em_strict" })),
    ])
}

fn number_after(name: &str, label: &str) -> Option<u32> {
    let (_, rest) = name.rsplit_once(label)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use inferx_baseline::Metric;

    use super::*;

    fn results(shape: Value, files: &[(&str, Value)]) -> Result<Results, String> {
        let mut row = json!({"image": "a:2", "runner": "cluster:b200-x", "model": "o/M", "model-prefix": "m",
            "framework": "sglang", "precision": "fp8", "spec-decoding": "none", "isl": 8192, "osl": 1024});
        row.as_object_mut().unwrap().extend(shape.as_object().unwrap().clone());
        let files = files.iter().map(|(name, json)| ((*name).to_owned(), json.to_string().into_bytes()));
        read(&serde_json::from_value(row).unwrap(), &files.collect())
    }

    fn raw() -> Value {
        json!({"max_concurrency": 4, "total_token_throughput": 1200.0, "output_throughput": 160.0,
            "mean_ttft_ms": 250.0, "mean_tpot_ms": 8.0, "num_prompts": 40, "completed": 38})
    }

    fn throughputs(results: &Results) -> [Option<f64>; 2] {
        [Metric::TotalThroughput, Metric::OutputThroughput]
            .map(|metric| results.points[0].reading.metrics.get(metric))
    }

    #[test]
    fn a_raw_result_is_divided_among_the_gpus() {
        let single = results(json!({"conc": 4, "tp": 4, "pp": 2}), &[("m_8k1k.json", raw())]).unwrap();
        assert_eq!(throughputs(&single), [Some(150.0), Some(20.0)]);
        assert_eq!(single.points[0].reading.request_errors, Some(2));
        assert_eq!(single.points[0].origin.image.as_deref(), Some("a:2"));

        let roles = json!({"conc": [4], "disagg": true, "prefill": {"num-worker": 1, "tp": 4},
            "decode": {"num-worker": 2, "tp": 4}});
        let by_row = results(roles.clone(), &[("m_conc4.json", raw())]).unwrap();
        assert_eq!(throughputs(&by_row), [Some(100.0), Some(20.0)]);
        let by_name = results(roles, &[("m_conc4_gpus_24_ctx_8_gen_16.json", raw())]).unwrap();
        assert_eq!(throughputs(&by_name), [Some(50.0), Some(10.0)]);
    }

    #[test]
    fn the_last_strict_score_counts() {
        let scored = |score| {
            json!({"n-samples": {"gsm8k": {"effective": 1319}}, "results": {"gsm8k": {"alias": "gsm8k",
                "exact_match,flexible-extract": 0.1, "exact_match_stderr,strict-match": 0.01,
                "exact_match,strict-match": score}}})
        };
        let row = json!({"conc": 32, "tp": 8, "run-eval": true, "eval-only": true});
        let read =
            results(row, &[("results_01.json", scored(0.5)), ("results_02.json", scored(0.95))]).unwrap();
        let [eval] = &read.evals[..] else { panic!("{read:?}") };
        let score = eval.score.as_ref().unwrap();
        assert_eq!((score.value, score.standard_error, score.samples), (0.95, Some(0.01), Some(1319)));
        assert_eq!(eval.key.concurrency, Some(32));
    }

    #[test]
    fn request_counts_survive_every_client_and_a_finished_row() {
        let counts = |files: &[(&str, Value)]| {
            let reading = results(json!({"conc": 4, "tp": 4}), files).unwrap().points.remove(0).reading;
            (reading.requests, reading.request_errors)
        };
        let finished = json!({"model": "m", "hw": "b200", "framework": "sglang", "precision": "fp8", "isl": 8192,
            "osl": 1024, "tp": 4, "conc": 4, "tput_per_gpu": 300});
        assert_eq!(counts(&[("agg_m.json", finished), ("m.json", raw())]), (Some(40), Some(2)));
        for (key, value) in [("failed", json!(2)), ("input_lens", json!(vec![1; 40]))] {
            let mut raw = raw();
            (raw["num_prompts"], raw[key]) = (Value::Null, value);
            assert_eq!(counts(&[("m.json", raw), ("m_power.json", json!([1]))]), (Some(40), Some(2)));
        }
    }

    #[test]
    fn a_throughput_that_is_no_number_is_a_failed_point() {
        let mut raw = raw();
        raw["output_throughput"] = Value::Null;
        let read = results(json!({"conc": 4, "tp": 4}), &[("m.json", raw)]).unwrap();
        assert_eq!(read.points[0].reading.state, inferx_baseline::State::Failed);
    }

    #[test]
    fn files_without_a_result_are_a_fault() {
        let row = || json!({"conc": 4, "tp": 4});
        assert!(results(row(), &[("m.json", json!({}))]).is_err());
        assert!(results(row(), &[("agg_m.json", json!([]))]).is_err());
        assert!(results(row(), &[("m.json", json!("half"))]).unwrap_err().starts_with("m.json: "));
    }
}

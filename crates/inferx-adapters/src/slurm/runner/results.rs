//! Reads what a job left in its `results` folder.
//!
//! Upstream's workflows turn raw files into result rows with scripts that differ from layout to
//! layout. Here the matrix row says what was run, and the raw file what was measured.

use std::collections::BTreeMap;

use inferx_baseline::{Eval, Metric, Point, Results, State, Topology, Workload};
use inferx_config::matrix::{self, Row, environment::worker_gpus};
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// A job's files, by name.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// The benchmark client writes this second copy of its figures for another dashboard.
pub const SIDE_FILE: &str = ".pytorch.json";
const TEMPLATE_TOKENS: u64 = 64;

/// The name of a result that is not whole JSON, as a full disk or a kill leaves it.
pub(super) fn half_written(files: &Files) -> Option<String> {
    files
        .iter()
        .find(|(name, bytes)| !name.ends_with(SIDE_FILE) && !Results::is_whole_json(bytes))
        .map(|(name, _)| name.clone())
}

/// Finished rows (`agg_*.json`) are taken in place of raw files of the same kind. A file that holds
/// no result matters only if no other does: the lifecycle checks that every point has one.
pub(super) fn read(row: &Row, files: &Files) -> Result<Results, String> {
    let (mut finished, mut fault) = (Results::default(), None);
    // AgentX's own file is a row already, and goes before what its client wrote.
    let (mut rows, mut raw) = (Vec::new(), Vec::new());
    // Later files replace earlier ones: lm-eval puts the time in their names.
    let mut evals = BTreeMap::new();
    for (name, bytes) in files.iter().filter(|(name, _)| !name.ends_with(SIDE_FILE)) {
        let parsed = || Results::from_json(bytes).map_err(|error| error.to_string());
        let read = if name.starts_with("agg_") {
            finished.merge(parsed().map_err(|error| format!("{name}: {error}"))?);
            Ok(())
        } else if name.starts_with("results") && row.runs_eval() {
            parsed().and_then(|file| {
                file.evals.into_iter().try_for_each(|eval| {
                    let eval = eval_of(row, name, eval)?;
                    evals.insert(eval.key.clone(), eval);
                    Ok(())
                })
            })
        } else if !name.starts_with("results") && !row.is_eval_only() {
            let file = parsed();
            let mut points = file.iter().flat_map(|it| &it.points);
            points.try_for_each(|point| {
                check_lengths(row, point).map_err(|error| format!("{name}: {error}"))
            })?;
            file.and_then(|file| {
                file.points.into_iter().try_for_each(|point| {
                    match point.key.topology {
                        Topology::Unknown => raw.push(point_of(row, name, point)?),
                        _ => rows.push(point),
                    }
                    Ok(())
                })
            })
        } else {
            Ok(())
        };
        fault = fault.or(read.err().map(|error| format!("{name}: {error}")));
    }
    let raw = if rows.is_empty() { raw } else { rows };
    // Upstream's scripts drop the request counts when they finish a row.
    for point in finished.points.iter_mut().filter(|point| point.reading.requests.is_none()) {
        if let Some(source) = raw.iter().find(|raw| raw.key.concurrency == point.key.concurrency) {
            point.reading.requests = source.reading.requests;
            point.reading.request_errors = source.reading.request_errors.or(point.reading.request_errors);
        }
    }
    if finished.points.is_empty() {
        finished.points = raw;
    }
    if finished.evals.is_empty() {
        finished.evals = evals.into_values().collect();
    }
    if finished.is_empty() {
        Err(fault.unwrap_or("its files hold no result".to_owned()))
    } else {
        Ok(finished)
    }
}

/// Clients draw lengths from a range and add a chat template, but stay within half and twice the row's.
fn check_lengths(row: &Row, point: &Point) -> Result<(), String> {
    let (Workload::Fixed(input, output) | Workload::Measured(input, output)) = point.key.workload else {
        return Ok(());
    };
    let asked = |key| json!(row.get(key)).as_u64().filter(|&it| it > 0);
    let Some((isl, osl)) = asked("isl").zip(asked("osl")) else { return Ok(()) };
    let fits = |length: u32, asked: u64| {
        (asked / 2..=asked.saturating_mul(2).saturating_add(TEMPLATE_TOKENS)).contains(&length.into())
    };
    match fits(input, isl) && fits(output, osl) {
        true => Ok(()),
        false => Err(format!("its requests had {input} tokens in and {output} out, and not {isl} and {osl}")),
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

/// The empty result of the row's job with these further fields: its key and its origin.
fn named<const N: usize>(row: &Row, fields: [(&str, Value); N]) -> Result<Results, String> {
    let mut all = identity(row);
    all.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    Results::from_json(Value::Object(all).to_string().as_bytes()).map_err(|error| error.to_string())
}

/// A client's point as one of the row's, with its throughput divided among the GPUs.
fn point_of(row: &Row, file: &str, client: Point) -> Result<Point, String> {
    if client.key.concurrency == 0 {
        return Err("it names no concurrency, such as `max_concurrency`".to_owned());
    }
    let (prefill, decode) = gpus(row, file);
    let told = |gpus: u32| json!(row.is_multinode().then_some(gpus));
    let fields = [
        ("conc", json!(client.key.concurrency)),
        ("num_prefill_gpu", told(prefill)),
        ("num_decode_gpu", told(decode)),
    ];
    let mut point = named(row, fields)?.points.pop().ok_or("its row is no point")?;
    point.reading = client.reading;
    point.reading.metrics = point.reading.metrics.per_gpu(prefill, decode);
    let needed = [Metric::TotalThroughput, Metric::OutputThroughput];
    if needed.iter().any(|&metric| point.reading.metrics.get(metric).is_none()) {
        point.reading.state = State::Failed;
    }
    Ok(point)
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

/// A task of lm-eval's file as an eval of the row.
fn eval_of(row: &Row, file: &str, client: Eval) -> Result<Eval, String> {
    let concurrency = number_after(file, "_conc").or(row.eval_concurrencies().into_iter().max());
    let fields = [("task", json!(client.key.task)), ("conc", json!(concurrency))];
    let mut eval = named(row, fields)?.evals.pop().ok_or("its row is no eval")?;
    eval.score = client.score;
    Ok(eval)
}

fn number_after(name: &str, label: &str) -> Option<u32> {
    let (_, rest) = name.rsplit_once(label)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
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
        assert_eq!(read.points[0].reading.state, State::Failed);
    }

    #[test]
    fn a_result_of_other_lengths_is_a_fault() {
        let read = |input: u32, output: u32| {
            let file = json!({"max_concurrency": 4, "total_token_throughput": 9, "output_throughput": 1,
                "completed": 40, "total_input_tokens": input * 40, "total_output_tokens": output * 40});
            results(json!({"conc": 4, "tp": 4}), &[("m.json", file)])
        };
        assert!(read(7373, 922).is_ok());
        assert!(read(7373, 1).unwrap_err().contains("7373 tokens in and 1 out, and not 8192 and 1024"));
        assert!(read(128, 922).is_err());
    }

    #[test]
    fn files_without_a_result_are_a_fault() {
        let row = || json!({"conc": 4, "tp": 4});
        assert!(results(row(), &[("m.json", json!({}))]).is_err());
        assert!(results(row(), &[("agg_m.json", json!([]))]).is_err());
        assert!(results(row(), &[("m.json", json!("half"))]).unwrap_err().starts_with("m.json: "));
    }
}

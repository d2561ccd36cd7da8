//! AIPerf, and GenAI-Perf before it. Each figure states its unit.

use serde_json::Value;

use super::{
    Run, arrival_labels,
    document::{Document, Fault},
};
use crate::{Metric, State, Statistic};

const SECONDS: [(&str, f64); 9] = [
    ("s", 1.0),
    ("sec", 1.0),
    ("seconds", 1.0),
    ("ms", 1e3),
    ("milliseconds", 1e3),
    ("us", 1e6),
    ("microseconds", 1e6),
    ("ns", 1e9),
    ("nanoseconds", 1e9),
];
const TOKEN_RATES: [(&str, f64); 2] = [("tokens/sec", 1.0), ("tokens/s", 1.0)];
const REQUEST_RATES: [(&str, f64); 2] = [("requests/sec", 1.0), ("requests/s", 1.0)];
const STATISTICS: [(&str, Statistic); 6] = [
    ("avg", Statistic::Mean),
    ("p50", Statistic::Median),
    ("p75", Statistic::P75),
    ("p90", Statistic::P90),
    ("p95", Statistic::P95),
    ("p99", Statistic::P99),
];
type Time = fn(Statistic) -> Metric;
/// Their "inter-token latency" is a request's mean after its first token, which others call TPOT.
const TIMES: [(&str, Time); 4] = [
    ("time_to_first_token", Metric::Ttft),
    ("inter_token_latency", Metric::Tpot),
    ("request_latency", Metric::EndToEnd),
    ("inter_chunk_latency", Metric::Itl),
];

pub(super) fn wrote(document: &Document<'_>) -> bool {
    document.has("/input_config") || document.has("/aiperf_version")
}

/// The figures of a file.
struct Figures<'a>(&'a Document<'a>);

impl Figures<'_> {
    /// AIPerf 0.1 keeps them under `records`.
    fn path(&self, name: &str, key: &str) -> String {
        format!("{}/{name}/{key}", if self.0.has("/records") { "/records" } else { "" })
    }

    fn mean(&self, name: &str) -> Result<Option<f64>, Fault> {
        self.0.number(&[&self.path(name, "avg")])
    }

    /// A value in the first of `units`, which each have their share of it.
    fn value(&self, name: &str, statistic: &str, units: &[(&str, f64)]) -> Result<Option<f64>, Fault> {
        let Some(value) = self.0.number::<f64>(&[&self.path(name, statistic)])? else { return Ok(None) };
        let path = self.path(name, "unit");
        let unit = self.0.text(&[&path]).unwrap_or_default();
        match units.iter().find(|(known, _)| known.eq_ignore_ascii_case(&unit)) {
            Some((_, per_base)) => Ok(Some(value / per_base)),
            None => {
                let known: Vec<_> = units.iter().map(|(known, _)| *known).collect();
                Err(Fault::at(&path, format_args!("the unit {unit:?} is none of {}", known.join(", "))))
            }
        }
    }
}

pub(super) fn read(document: &Document<'_>) -> Result<Run, Fault> {
    if document.text(&["/input_config/subcommand"]).as_deref() == Some("analyze") {
        return Err(Fault::Unsupported(
            "`genai-perf analyze` does not write each point's load: use `profile` for each",
        ));
    }
    if !document.has("/input_config") && document.has("/metadata/num_profile_runs") {
        return Err(Fault::Unsupported("it sums up several runs: name each run's own file"));
    }
    let figures = Figures(document);
    let mean_input = figures.mean("input_sequence_length")?;
    let requests_a_second = figures.value("request_throughput", "avg", &REQUEST_RATES)?;
    let errors = errors(&figures)?;
    let is = |path, value: bool| document.get(path).is_some_and(|found| *found == value);
    let mut run = Run {
        model: document.text(&[
            "/input_config/models/items/0/name",
            "/input_config/endpoint/model_names/0",
            "/input_config/model_names/0",
            "/input_config/model/0",
        ]),
        mean_lengths: mean_input.zip(figures.mean("output_sequence_length")?),
        input: (figures.value("input_token_throughput", "avg", &TOKEN_RATES)?)
            .or(requests_a_second.zip(mean_input).map(|(requests, tokens)| requests * tokens)),
        output: figures.value("output_token_throughput", "avg", &TOKEN_RATES)?,
        total: figures.value("total_token_throughput", "avg", &TOKEN_RATES)?,
        // With no request that succeeded, the count is left out.
        completed: (document.number(&[&figures.path("request_count", "avg")])?)
            .or((requests_a_second.is_none() && errors > Some(0)).then_some(0)),
        errors,
        ending: (is("/was_cancelled", true) || is("/is_complete", false)).then_some(State::Cancelled),
        ..load(document)?
    };
    for (name, metric) in TIMES {
        for (key, statistic) in STATISTICS {
            if let Some(seconds) = figures.value(name, key, &SECONDS)? {
                run.times.set(metric(statistic), seconds);
            }
        }
    }
    Ok(run)
}

/// GenAI-Perf does not tell.
fn errors(figures: &Figures<'_>) -> Result<Option<u64>, Fault> {
    let counted = figures.0.number::<u64>(&[&figures.path("error_request_count", "avg")])?;
    let kinds = figures.0.get("/error_summary").and_then(Value::as_array);
    let listed = kinds.map(|kinds| kinds.iter().map(|kind| kind["count"].as_u64().unwrap_or(1)));
    Ok(counted
        .max(listed.map(|counts| counts.fold(0, |sum: u64, count| sum.saturating_add(count).min(1 << 53)))))
}

fn load(document: &Document<'_>) -> Result<Run, Fault> {
    let phases = document.get("/input_config/phases").and_then(Value::as_array).into_iter().flatten();
    let is_measured = |phase: &Value| {
        phase["exclude_from_results"] != true && phase.get("kind").unwrap_or(&phase["name"]) != "warmup"
    };
    let measured = phases.enumerate().filter(|(_, phase)| is_measured(phase));
    let mut places: Vec<_> = measured.map(|(place, _)| format!("/input_config/phases/{place}")).collect();
    if places.is_empty() {
        let earlier = ["/input_config/loadgen", "/input_config/perf_analyzer/stimulus", "/input_config"];
        places.extend(earlier.into_iter().find(|path| document.has(path)).map(str::to_owned));
    }
    let mut loads = Vec::new();
    for place in &places {
        let [concurrency, sessions, rate, request_rate] =
            ["concurrency", "session_concurrency", "rate", "request_rate"]
                .map(|key| format!("{place}/{key}"));
        let is_closed = document.text(&[&format!("{place}/type")]).as_deref() == Some("concurrency");
        loads.push((
            document.number::<u32>(&[&concurrency, &sessions])?.or(is_closed.then_some(1)),
            document.rate(&[&rate, &request_rate])?,
            labels(document, place),
        ));
    }
    loads.dedup();
    match loads.pop() {
        _ if !loads.is_empty() => {
            Err(Fault::Unsupported("its figures span phases with different loads: run one load at a time"))
        }
        // A schedule from a file, for one.
        None | Some((None, None, _)) => {
            Ok(Run { labels: vec!["load not stated".to_owned()], ..Run::default() })
        }
        Some((concurrency, rate, labels)) => Ok(Run { concurrency, rate, labels, ..Run::default() }),
    }
}

/// What else the phase at `place` says of how its requests arrive.
fn labels(document: &Document<'_>, place: &str) -> Vec<String> {
    let number = |key: &str| document.get(&format!("{place}/{key}"))?.as_f64();
    let burstiness = match document.text(&[&format!("{place}/type")]).as_deref() {
        Some("constant") => Some(f64::INFINITY),
        Some("gamma") => number("smoothness"),
        _ => None,
    };
    let ramp = number("concurrency_ramp/duration").or(number("rate_ramp/duration"));
    number("users")
        .map(|it| format!("{it} users"))
        .into_iter()
        .chain(arrival_labels(burstiness, ramp))
        .collect()
}

//! GuideLLM, from 0.2 on. Each figure is split by how its requests ended; the successful ones count.

use super::{
    Run, arrival_labels,
    document::{Document, Fault},
};
use crate::{Metric, Statistic};

/// The most requests that it has under way at a given rate, unless the user sets another number.
const DEFAULT_CAP: u32 = 512;
const STATISTICS: [(&str, Statistic); 7] = [
    ("mean", Statistic::Mean),
    ("median", Statistic::Median),
    ("percentiles/p75", Statistic::P75),
    ("percentiles/p90", Statistic::P90),
    ("percentiles/p95", Statistic::P95),
    ("percentiles/p99", Statistic::P99),
    ("percentiles/p999", Statistic::P999),
];

/// A figure's name, its metric, and how many of its unit make a second.
type Time = (&'static str, fn(Statistic) -> Metric, f64);

/// Its `time_per_output_token_ms` counts the first token too, so that is not what others call TPOT.
const TIMES: [Time; 3] = [
    ("time_to_first_token_ms", Metric::Ttft, 1000.0),
    ("inter_token_latency_ms", Metric::Tpot, 1000.0),
    ("request_latency", Metric::EndToEnd, 1.0),
];

pub(super) fn wrote(document: &Document<'_>) -> bool {
    document.has_runs()
}

pub(super) fn read(document: &Document<'_>) -> Result<Vec<Run>, Fault> {
    let benchmarks = document.runs()?;
    if benchmarks.is_empty() {
        return Err(Fault::Lacks("item in `benchmarks`"));
    }
    let place = |number: usize, fault: Fault| Fault::at(&format!("benchmarks[{number}]"), fault);
    benchmarks
        .iter()
        .enumerate()
        .map(|(number, one)| run(one).map_err(|fault| place(number, fault)))
        .collect()
}

fn run(benchmark: &Document<'_>) -> Result<Run, Fault> {
    if benchmark.has_runs() {
        return Err(Fault::Unsupported("GuideLLM 0.1 wrote it, and reports are read from 0.2 on"));
    }
    let figure = |name: &str, statistic: &str| {
        benchmark.number::<f64>(&[&format!("/metrics/{name}/successful/{statistic}")])
    };
    let count = |ending: &str| {
        benchmark.number::<u64>(&[
            &format!("/metrics/request_totals/{ending}"),
            &format!("/request_totals/{ending}"),
        ])
    };
    let mut run = Run {
        model: benchmark.text(&["/config/backend/model", "/worker/backend_model"]),
        mean_lengths: figure("prompt_token_count", "mean")?.zip(figure("output_token_count", "mean")?),
        // A rate's median is that of single moments.
        output: figure("output_tokens_per_second", "mean")?,
        total: figure("tokens_per_second", "mean")?,
        completed: count("successful")?,
        // A request that was still under way at the time limit is `incomplete`, and has not failed.
        errors: count("errored")?,
        ..load(benchmark)?
    };
    for (name, metric, per_second) in TIMES {
        // Without streaming it writes zeros for what it could not time.
        if figure(name, "mean")? == Some(0.0) {
            continue;
        }
        for (key, statistic) in STATISTICS {
            if let Some(time) = figure(name, key)? {
                run.times.set(metric(statistic), time / per_second);
            }
        }
    }
    Ok(run)
}

fn load(benchmark: &Document<'_>) -> Result<Run, Fault> {
    let strategy = ["/config/strategy", "/args/strategy"].into_iter().find(|path| benchmark.has(path));
    let strategy =
        strategy.ok_or(Fault::Lacks("`config.strategy` or `args.strategy`, so its load is not known"))?;
    let [kind, streams, users, most, rate, ramp] =
        ["type_", "streams", "users", "max_concurrency", "rate", "rampup_duration"]
            .map(|key| format!("{strategy}/{key}"));
    let (kind, most, rate) =
        (benchmark.text(&[&kind]), benchmark.number(&[&most])?, benchmark.rate(&[&rate])?);
    let concurrency = match kind.as_deref() {
        Some("synchronous") => Some(1),
        Some("throughput") => most,
        _ => benchmark.number(&[&streams, &users])?.or(most.filter(|&it| it != DEFAULT_CAP)),
    };
    let mut labels = arrival_labels(
        (kind.as_deref() == Some("constant")).then_some(f64::INFINITY),
        benchmark.number(&[&ramp])?,
    );
    if concurrency.is_none() && rate.is_none() && kind.as_deref() != Some("throughput") {
        labels.insert(0, kind.unwrap_or("load not stated".to_owned()));
    }
    Ok(Run { concurrency, rate, labels, ..Run::default() })
}

//! `vllm bench serve`, SGLang's serving benchmark and InferenceX's `benchmark_serving.py`, which
//! share an ancestor and most of their keys. A time has its unit in its key.

use super::{
    Run,
    document::{Document, Fault},
};
use crate::{Metric, State};

pub(super) fn wrote(document: &Document<'_>) -> bool {
    let is_plain = |path| document.get(path).is_some_and(|value| !value.is_object());
    document.has("/output_throughput") || is_plain("/total_token_throughput")
}

pub(super) fn read(document: &Document<'_>) -> Result<Run, Fault> {
    if !document.has("/max_concurrency") && !document.has("/request_rate") {
        return Err(Fault::Lacks("`max_concurrency` or `request_rate`, so its load is not known"));
    }
    let is_trace = document.get("/request_rate").is_some_and(|rate| rate == "trace");
    let completed = document.number::<u64>(&["/completed"])?;
    let sent = document.number::<u64>(&["/num_prompts", "/input_lens", "/errors"])?;
    let lacking = sent.zip(completed).map(|(sent, completed)| sent.saturating_sub(completed));
    let input_tokens = document.number::<f64>(&["/total_input_tokens"])?;
    let output_tokens = document.number::<f64>(&["/total_output_tokens"])?;
    let mean = |tokens: Option<f64>| Some(tokens? / completed? as f64);
    let seconds = document.number::<f64>(&["/duration"])?;
    let total = document.number(&["/total_token_throughput", "/total_throughput"])?;
    let timed_input = input_tokens.zip(seconds).map(|(tokens, seconds)| tokens / seconds);
    let output = document.number::<f64>(&["/output_throughput"])?;
    let has_failed =
        document.text(&["/benchmark_outcome/status"]).is_some_and(|it| it.eq_ignore_ascii_case("failed"))
            || document.has("/output_throughput") && !output.is_some_and(|output| output >= 0.0);
    let mut run = Run {
        model: document.text(&["/model_id", "/server_info/model_path"]),
        labels: labels(document, is_trace),
        concurrency: document.number(&["/max_concurrency"])?,
        rate: if is_trace { None } else { document.rate(&["/request_rate"])? },
        stated_lengths: stated_lengths(document)?,
        mean_lengths: mean(input_tokens).zip(mean(output_tokens)),
        input: document.number(&["/input_throughput"])?.or(timed_input.filter(|_| total.is_none())),
        output,
        total,
        completed,
        errors: document.number::<u64>(&["/failed"])?.max(lacking),
        ending: has_failed.then_some(State::Failed),
        ..Run::default()
    };
    // With no limit and no rate, all requests are sent at once.
    if let Some(sent) = sent.filter(|_| run.concurrency.is_none() && run.rate.is_none() && !is_trace) {
        run.labels.insert(0, format!("{sent} requests"));
    }
    for (key, _) in document.entries("") {
        let name =
            key.strip_suffix("_ms").map(|name| name.replace("e2e_latency", "e2el").replace("p50", "median"));
        if let Some(metric) = name.and_then(|name| Metric::from_key(&name)).filter(|it| it.is_latency())
            && let Some(milliseconds) = document.number::<f64>(&[&format!("/{key}")])?
        {
            run.times.set(metric, milliseconds / 1000.0);
        }
    }
    Ok(run)
}

/// SGLang writes the defaults of these options for the datasets that ignore them, too.
fn stated_lengths(document: &Document<'_>) -> Result<Option<(u32, u32)>, Fault> {
    let is_random = document.text(&["/dataset_name"]).is_none_or(|name| name.starts_with("random"));
    let lengths = document.number(&["/random_input_len"])?.zip(document.number(&["/random_output_len"])?);
    Ok(lengths.filter(|_| is_random))
}

fn labels(document: &Document<'_>, is_trace: bool) -> Vec<String> {
    let unless_one = |name: &str, path: &str| {
        let value = document.get(path)?.as_f64()?;
        (value != 1.0).then(|| format!("{name}{value}"))
    };
    let ramp = document.text(&["/ramp_up_strategy"]).map(|kind| {
        let [from, to] = ["/ramp_up_start_rps", "/ramp_up_end_rps"]
            .map(|path| document.get(path).map_or("?".to_owned(), ToString::to_string));
        format!("{kind} ramp from {from} to {to} req/s")
    });
    let labels = [
        document.text(&["/tag", "/label"]),
        document.text(&["/server_info/version"]),
        unless_one("TP", "/server_info/tp_size"),
        unless_one("DP", "/server_info/dp_size"),
        unless_one("PP", "/server_info/pp_size"),
        Some(own_settings(document).join(" ")).filter(|it| !it.is_empty()),
        unless_one("burstiness ", "/burstiness"),
        is_trace.then(|| "trace".to_owned()),
        ramp,
    ];
    labels.into_iter().flatten().collect()
}

/// What the user gave vLLM's client to tell runs apart. It writes `--metadata` between two keys of its
/// own, and a sweep appends the settings that it varies to `run_number`.
fn own_settings(document: &Document<'_>) -> Vec<String> {
    let after_count = Vec::from_iter(document.entries_after("num_prompts"));
    let end = after_count.iter().position(|(key, _)| *key == "request_rate").unwrap_or(0);
    let is_metadata =
        document.has("/tokenizer_id") && after_count[..end].iter().all(|(_, it)| it.is_string());
    let metadata = after_count[..end].iter().copied().filter(|_| is_metadata);
    // In a file whose keys were sorted, measured values follow `run_number` too.
    let is_measured = |key: &str| {
        key.ends_with("_ms") || ["total_", "spec_decode_", "start_times"].iter().any(|it| key.starts_with(it))
    };
    let settings = metadata.chain(document.entries_after("run_number")).filter(|(key, _)| !is_measured(key));
    let texts = settings.map(|(key, it)| (key, it.as_str().map_or_else(|| it.to_string(), str::to_owned)));
    texts.filter(|(key, text)| !is_secret(key, text)).map(|(key, text)| format!("{key}={text}")).collect()
}

/// Runs that differ only in what is left out count as one. So a switch stays, and so does a number unless its
/// name ends like a secret's: `long_prefill_token_threshold` is none.
fn is_secret(key: &str, value: &str) -> bool {
    let last_word = key.rsplit(['_', '-', '.']).next().filter(|_| value.parse::<f64>().is_ok());
    let name = last_word.unwrap_or(key).to_lowercase();
    (inferx_config::is_secret_name(&name) || name.contains("header"))
        && value.to_lowercase().parse::<bool>().is_err()
}

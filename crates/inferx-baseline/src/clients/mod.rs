//! The files that benchmark clients write themselves.
//!
//! They tell the load and what was measured, but not the hardware. So their points have
//! [`Topology::Unknown`], and throughput over all GPUs.

mod document;
mod guidellm;
mod lm_eval;
mod perf;
mod serving;

use serde::de::Error;
use serde_json::value::RawValue;

use crate::{
    Metric, Metrics, Point, PointKey, Rate, Reading, Results, Series, State, Topology, Workload,
    results::read_rows,
};
use document::{Document, Fault};

/// The results in `text`, if a client wrote any of its documents. Result rows may stand among them.
pub(crate) fn read_all(text: &str) -> serde_json::Result<Option<Results>> {
    let (mut results, mut rows, mut has_client) = (Results::default(), Vec::new(), false);
    let mut number = 0;
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value?;
        // `vllm bench sweep` lists its runs.
        let listed = value.get().starts_with('[').then(|| serde_json::from_str(value.get()));
        for raw in listed.unwrap_or(Ok(vec![value]))? {
            number += 1;
            match read_one(raw).map_err(|fault| Error::custom(format_args!("result {number}: {fault}")))? {
                Some(read) => {
                    results.merge(read);
                    has_client = true;
                }
                None => rows.push((number, raw)),
            }
        }
    }
    for (number, raw) in rows.into_iter().filter(|_| has_client) {
        let unknown =
            |error| Error::custom(format_args!("result {number} is no client's, and no row: {error}"));
        results.merge(read_rows(raw.get()).map_err(unknown)?);
    }
    Ok(has_client.then_some(results))
}

fn read_one(raw: &RawValue) -> Result<Option<Results>, Fault> {
    if !raw.get().starts_with('{') {
        return Ok(None);
    }
    let document = Document::parse(raw)?;
    let runs = if serving::wrote(&document) {
        vec![serving::read(&document)?]
    } else if perf::wrote(&document) {
        vec![perf::read(&document)?]
    } else if guidellm::wrote(&document) {
        guidellm::read(&document)?
    } else if lm_eval::wrote(&document) {
        return Ok(Some(Results { evals: lm_eval::read(&document)?, ..Results::default() }));
    } else {
        return Ok(None);
    };
    Ok(Some(Results { points: runs.into_iter().map(Run::into_point).collect(), ..Results::default() }))
}

/// Requests at even intervals have an infinite burstiness, as vLLM's client names it, and random ones 1.
fn arrival_labels(burstiness: Option<f64>, ramp_seconds: Option<f64>) -> Vec<String> {
    let bursts = burstiness.filter(|&it| it != 1.0).map(|it| format!("burstiness {it}"));
    let ramp = ramp_seconds.filter(|&it| it > 0.0).map(|it| format!("ramp from 0 over {it} s"));
    bursts.into_iter().chain(ramp).collect()
}

/// One benchmark, as far as its file tells. Times are in seconds.
#[derive(Default)]
struct Run {
    model: Option<String>,
    /// What else sets it apart from other runs under the same load.
    labels: Vec<String>,
    concurrency: Option<u32>,
    rate: Option<Rate>,
    /// The input and output lengths that were asked for.
    stated_lengths: Option<(u32, u32)>,
    mean_lengths: Option<(f64, f64)>,
    /// Tokens a second, over all GPUs.
    input: Option<f64>,
    output: Option<f64>,
    total: Option<f64>,
    times: Metrics,
    completed: Option<u64>,
    errors: Option<u64>,
    /// How it ended, if the file says that it did not end well.
    ending: Option<State>,
}

impl Run {
    fn workload(&self) -> Workload {
        // The requests that survived are not the ones that were sent.
        let measured = self.mean_lengths.filter(|(input, output)| {
            self.errors.unwrap_or(0) == 0 && (input + output).is_finite() && *input >= 1.0
        });
        match (self.stated_lengths, measured) {
            (Some((input, output)), _) => Workload::Fixed(input, output),
            (_, Some((input, output))) => Workload::Measured(input.round() as u32, output.round() as u32),
            _ => Workload::Unknown,
        }
    }

    fn into_point(self) -> Point {
        let total = self.total.or_else(|| Some(self.input? + self.output?));
        let input = self.input.or_else(|| Some(total? - self.output?));
        let throughputs = [
            (Metric::TotalOfAllGpus, total),
            (Metric::OutputOfAllGpus, self.output),
            (Metric::InputOfAllGpus, input),
        ];
        let interactivity = self.times.iter().filter_map(|(metric, seconds)| match metric {
            Metric::Tpot(statistic) => Some((Metric::Interactivity(statistic), 1.0 / seconds)),
            _ => None,
        });
        let known = throughputs.into_iter().filter_map(|(metric, value)| Some((metric, value?)));
        let metrics: Metrics = known.chain(self.times.iter()).chain(interactivity).collect();
        // An embedding model has no output, and is judged by its total.
        let served = metrics.get(Metric::OutputOfAllGpus).or(metrics.get(Metric::TotalOfAllGpus));
        let has_served = self.completed != Some(0) && served > Some(0.0);
        let reading = Reading {
            state: self.ending.unwrap_or(if has_served { State::Passed } else { State::Failed }),
            metrics,
            request_errors: self.errors,
            requests: self.completed.map(|completed| completed.saturating_add(self.errors.unwrap_or(0))),
        };
        let series = Series::of_model(self.model.as_deref().unwrap_or_default());
        let key = PointKey {
            rate: self.rate,
            label: Some(self.labels.join(" ")).filter(|label| !label.is_empty()),
            ..PointKey::new(series, self.workload(), Topology::Unknown, self.concurrency.unwrap_or(0))
        };
        Point { reading, ..Point::new(key, Metrics::default()) }
    }
}

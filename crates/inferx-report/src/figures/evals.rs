//! The tables of evals.

use std::collections::HashSet;

use inferx_baseline::{Comparison, Eval, EvalKey, EvalPair, Score, State};

use super::{
    number::{MISSING, number, points},
    sheet::Sheet,
};
use crate::text::{Cell, Table, Tone};

fn table() -> Table {
    Table::new(["Eval", "Score ↑", "Samples"]).with_numbers_from(1)
}

/// `gsm8k/em_strict · c32`, and as much more as it takes to tell the rows apart.
fn labels<'a>(evals: impl Iterator<Item = (&'a EvalKey, Option<&'a Score>)> + Clone) -> Vec<String> {
    let mut series = evals.clone().map(|(key, _)| &key.series);
    let has_one_series = series.next().is_none_or(|first| series.all(|other| other == first));
    let label = |detail: u8, key: &EvalKey, score: Option<&Score>| {
        let parts = [
            (!has_one_series).then(|| key.series.to_string()),
            Some(score.map_or(key.task.clone(), |score| format!("{}/{}", key.task, score.name))),
            key.concurrency.map(|concurrency| format!("c{concurrency}")),
            (detail > 0).then(|| key.topology.to_string()),
            key.workload.filter(|_| detail > 1).map(|workload| workload.to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    };
    let all = |detail| evals.clone().map(|(key, score)| label(detail, key, score)).collect::<Vec<_>>();
    let are_distinct = |labels: &Vec<String>| labels.iter().collect::<HashSet<_>>().len() == labels.len();
    (0..2).map(all).find(are_distinct).unwrap_or_else(|| all(2))
}

fn share(score: Option<&Score>) -> String {
    score.map_or(MISSING.into(), |score| format!("{}%", number(score.value * 100.0)))
}

fn samples(score: Option<&Score>) -> String {
    number(score.and_then(|score| score.samples).map(|samples| samples as f64))
}

pub(super) fn published(evals: &[Eval]) -> Sheet {
    let mut sheet = Sheet::new(table(), evals.len());
    for (eval, label) in evals.iter().zip(labels(evals.iter().map(|eval| (&eval.key, eval.score.as_ref())))) {
        let score = eval.score.as_ref();
        sheet.table.push([label.clone(), share(score), samples(score)]);
        if score.is_none() {
            sheet.note(&label, "failed");
        }
    }
    sheet
}

pub(super) fn compared(comparison: &Comparison) -> Sheet {
    let evals = &comparison.evals;
    let mut sheet = Sheet::new(table(), evals.len());
    let named = evals.iter().map(|eval| (&eval.key, eval.new.as_ref().or(eval.old.as_ref())));
    for (eval, label) in evals.iter().zip(labels(named)) {
        let (old, new) = (eval.old.as_ref(), eval.new.as_ref());
        let score = new.map_or(MISSING.into(), |_| format!("{} ({})", share(new), points(eval.points())));
        let tone = if comparison.thresholds.is_drop(eval) { Tone::Bad } else { Tone::Plain };
        let samples = match (old, samples(old), samples(new)) {
            (None, _, new) => new,
            (_, old, new) if old == new && new == MISSING => new,
            (_, old, new) if old == new => format!("{new} each"),
            (_, old, new) => format!("{old}/{new} (old/new)"),
        };
        sheet.table.push([label.clone().into(), Cell::from(score).with_tone(tone), samples.into()]);
        for reason in reasons(eval) {
            sheet.note(&label, reason);
        }
    }
    sheet
}

pub(super) fn reasons(eval: &EvalPair) -> impl Iterator<Item = String> {
    let state = (eval.state != State::Passed).then(|| eval.state.to_string());
    let change = match (eval.gap(), eval.exceeds_error()) {
        (Some(gap), _) => format!("Δ N/A: {}", gap.reason()),
        (None, Some(true)) => format!("Δ exceeds its standard error of {} pp", number(eval.standard_error())),
        (None, Some(false)) => "Δ is within its standard error".into(),
        (None, None) => "standard error unavailable".to_owned(),
    };
    let indicative = eval.stand_in.as_ref().filter(|_| eval.gap().is_none()).map(|old| {
        let concurrency = old.concurrency.map_or("an unknown concurrency".into(), |at| format!("c{at}"));
        match old.topology == eval.key.topology {
            true if old.concurrency == eval.key.concurrency => {
                "indicative: the baseline had another workload".into()
            }
            true => format!("indicative: the baseline is from {concurrency}"),
            false => format!("indicative: the baseline is from {concurrency} on {}", old.topology),
        }
    });
    [state, Some(change), eval.note().map(str::to_owned), indicative].into_iter().flatten()
}

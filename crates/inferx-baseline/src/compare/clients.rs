//! Pairs the points of clients' own files, which tell little more than their load.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Pair, Side,
    pairing::{self, Entry},
};
use crate::{Eval, Point, PointKey, Reading, Series, Topology, Workload};

/// Mean lengths this close are one workload.
const SAME_LENGTH: f64 = 1.1;
/// Lengths further apart than this, and than a chat template's tokens, are different work.
const COMPARABLE_LENGTH: f64 = 1.25;
const TEMPLATE_TOKENS: f64 = 48.0;

pub(super) fn pair(old: &[Point], new: &[Point]) -> (Vec<Pair>, [Side; 2]) {
    let mut sides = [old, new].map(|points| points.iter().map(over_all_gpus).collect::<Vec<_>>());
    name_workloads_alike(&mut sides);
    let mut entries = pairing::by_key([&sides[0], &sides[1]]);
    let superseded = pairing::supersede(&mut entries);
    // What differs between the sides may be just what is compared: a model's path, a tag, a version.
    let load = |key: &PointKey| (key.concurrency, key.rate);
    pairing::join(&mut entries, |key| (load(key), key.workload, &key.series), is_other_work);
    pairing::join(&mut entries, |key| (load(key), key.workload, &key.label), is_other_work);
    pairing::join(&mut entries, |key| (load(key), key.workload), is_other_work);
    pairing::join(&mut entries, |key| (load(key), &key.series), is_other_work);
    pairing::join(&mut entries, load, is_other_work);
    let mut pairs: Vec<_> = entries.iter().filter_map(pair_of).collect();
    make_one_curve(&mut pairs);
    pairs.sort_by(|a, b| a.key.cmp(&b.key));
    let mut sides = pairing::sides(&entries, superseded);
    for (place, side) in sides.iter_mut().enumerate() {
        let paired = entries.iter().filter(|(_, rows)| rows.iter().all(|rows| !rows.0.is_empty()));
        side.models = models(paired.flat_map(|(_, rows)| &rows[place].0).map(|point| &point.key.series));
    }
    (pairs, sides)
}

/// The old evals under the new ones' names, if each side has one model and lm-eval wrote either.
pub(super) fn renamed_evals(old: &[Eval], new: &[Eval]) -> Option<(Vec<Eval>, [Vec<String>; 2])> {
    let [old_series, new_series] =
        [old, new].map(|evals| evals.iter().map(|eval| &eval.key.series).collect::<BTreeSet<_>>());
    let has_own_file = old.iter().chain(new).any(|eval| eval.key.topology == Topology::Unknown);
    let series =
        *new_series.first().filter(|_| has_own_file && old_series.len() == 1 && new_series.len() == 1)?;
    let mut renamed = old.to_vec();
    renamed.iter_mut().for_each(|eval| eval.key.series = series.clone());
    Some((renamed, [old_series, new_series].map(|all| models(all.into_iter()))))
}

fn models<'a>(series: impl Iterator<Item = &'a Series>) -> Vec<String> {
    let named: BTreeSet<_> = series.map(Series::model).filter(|model| !model.is_empty()).collect();
    named.into_iter().map(str::to_owned).collect()
}

/// A result row as a client would have written it. Its throughput is lost if its GPUs are not known.
fn over_all_gpus(point: &Point) -> Point {
    let gpus = match point.key.topology {
        Topology::Unknown => return point.clone(),
        Topology::SingleNode(one) => Some((one.tp.saturating_mul(one.pp).saturating_mul(one.pcp), 0)),
        multi_node => multi_node.gpus(),
    };
    let key = PointKey {
        topology: Topology::Unknown,
        offload: false,
        label: Some(point.key.deployment()),
        ..point.key.clone()
    };
    let reading = Reading { metrics: point.reading.metrics.over_all_gpus(gpus), ..point.reading.clone() };
    Point { key, reading, origin: point.origin.clone() }
}

fn is_within(factor: f64, slack: f64, one: u32, other: u32) -> bool {
    f64::from(one.max(other)) <= f64::from(one.min(other)) * factor + slack
}

/// Mean lengths differ a little from run to run. Each takes the name of an earlier one that is close.
fn name_workloads_alike(sides: &mut [Vec<Point>; 2]) {
    let workloads: BTreeSet<_> = sides.iter().flatten().map(|point| point.key.workload).collect();
    let (mut names, mut renamed) = (Vec::<(u32, u32)>::new(), BTreeMap::new());
    for workload in workloads {
        let Workload::Measured(input, output) = workload else { continue };
        names.retain(|name| is_within(SAME_LENGTH, 0.0, name.0, input));
        match names.iter().find(|name| is_within(SAME_LENGTH, 0.0, name.1, output)) {
            Some(name) => drop(renamed.insert(workload, Workload::Measured(name.0, name.1))),
            None => names.push((input, output)),
        }
    }
    for key in sides.iter_mut().flatten().map(|point| &mut point.key) {
        key.workload = renamed.get(&key.workload).copied().unwrap_or(key.workload);
    }
}

/// The end of a label, where it says that requests arrived in bursts or at a rising rate.
fn arrivals(key: &PointKey) -> Option<&str> {
    let label = key.label.as_deref()?;
    label.get(["burstiness ", "ramp from "].iter().find_map(|word| label.find(word))?..)
}

fn is_other_work(old: &PointKey, new: &PointKey) -> bool {
    use Workload::{Fixed, Measured, Unknown};
    match (old.workload, new.workload) {
        _ if arrivals(old) != arrivals(new) => true,
        (Unknown, _) | (_, Unknown) => false,
        (old @ Fixed(..), new @ Fixed(..)) => old != new,
        (
            Fixed(old_in, old_out) | Measured(old_in, old_out),
            Fixed(new_in, new_out) | Measured(new_in, new_out),
        ) => {
            !is_within(COMPARABLE_LENGTH, TEMPLATE_TOKENS, old_in, new_in)
                || !is_within(COMPARABLE_LENGTH, 1.0, old_out, new_out)
        }
        (old, new) => old != new,
    }
}

fn pair_of((_, [old, new]): &Entry<'_>) -> Option<Pair> {
    let mut pair = pairing::pair_of(old, new)?;
    if let (Workload::Unknown, Some(old)) = (pair.key.workload, old.0.first()) {
        pair.key.workload = old.key.workload;
    }
    // Where a client counts only the requests that completed, fewer of them are the one sign of failures.
    if let (Some(sent), Some(new)) = (pair.old.as_ref().and_then(|it| it.requests), &mut pair.new)
        && let Some(completed) = new.requests.filter(|&it| new.request_errors.is_none() && it < sent)
    {
        (new.requests, new.request_errors) = (Some(sent), Some(sent - completed));
    }
    Some(pair)
}

/// A dataset gives each load other mean lengths. Where the load alone tells the points apart, they
/// are one curve all the same.
fn make_one_curve(pairs: &mut [Pair]) {
    let loads: BTreeSet<_> = pairs.iter().map(|pair| (pair.key.concurrency, pair.key.rate)).collect();
    let workloads: BTreeSet<_> = pairs.iter().map(|pair| pair.key.workload).collect();
    let are_measured = workloads.iter().all(|it| matches!(it, Workload::Measured(..) | Workload::Unknown));
    if loads.len() == pairs.len() && workloads.len() > 1 && are_measured {
        pairs.iter_mut().for_each(|pair| pair.key.workload = Workload::Unknown);
    }
}

//! Whether a sweep measures all that it must, and nothing else.

use std::{collections::BTreeSet, fmt};

use inferx_config::matrix::Row;
use inferx_registry::ImageRef;

use crate::{
    Baseline, EvalKey, Point, PointKey, Results, Standing, State,
    plan::{self, Plan, Planned},
};

/// A way in which a sweep is not complete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shortfall {
    /// No job measures this point of the baseline, and its workload was not retired.
    Unplanned(PointKey),
    /// This point has no result.
    Missing(PointKey),
    /// This point's result says that it failed.
    Failed(PointKey),
    /// This point has more results than jobs, or a result that fits another point too.
    Ambiguous(PointKey),
    /// No job was to measure this point.
    Unexpected(PointKey),
    /// This point's result has another fingerprint than its job.
    OtherConfig(PointKey),
    /// Results are of this image, and not of the expected one. `None` if they name no image.
    OtherImage(Option<String>),
    /// This eval has no usable score.
    MissingEval(EvalKey),
}

/// The baseline's points that `jobs` leave out. No result is needed, so check before a dispatch.
pub fn planned(baseline: &Baseline, jobs: &[Row]) -> Vec<Shortfall> {
    let plan = Plan::new(jobs);
    let required = baseline.points.iter().filter(|point| !matches!(point.standing, Standing::Retired(_)));
    let mut taken = BTreeSet::new();
    let mut is_planned =
        |key, hash| plan.counterparts(key, hash).into_iter().any(|place| taken.insert(place));
    let left_out = required.filter(|point| !is_planned(&point.key, &point.hash));
    left_out.map(|point| Shortfall::Unplanned(point.key.clone())).collect()
}

/// How `results` differ from one passing result of `image` for each point of `jobs`, and a score
/// for each of their evals. Fingerprints are checked for jobs that carry a `recipe-fingerprint`.
pub fn measured(jobs: &[Row], results: &Results, image: &ImageRef) -> Vec<Shortfall> {
    let plan = Plan::new(jobs);
    let sorted = plan.sort(&results.points);
    let points =
        plan.points.iter().zip(&sorted.planned).enumerate().filter_map(|(place, (planned, rows))| {
            let fault = if sorted.contested.contains(&place) {
                Shortfall::Ambiguous
            } else {
                fault(jobs, planned, rows)?
            };
            Some(fault(planned.key.clone()))
        });
    let strays: BTreeSet<_> = sorted.strays.iter().map(|point| &point.key).collect();
    let mut images: BTreeSet<_> = results.points.iter().map(|point| point.origin.image.as_ref()).collect();
    // Most evals name no image.
    images.extend(results.evals.iter().map(|eval| eval.origin.image.as_ref()).filter(Option::is_some));
    images.retain(|text| text.and_then(|text| text.parse().ok()).as_ref() != Some(image));
    points
        .chain(strays.into_iter().cloned().map(Shortfall::Unexpected))
        .chain(images.into_iter().map(|image| Shortfall::OtherImage(image.cloned())))
        .chain(missing_evals(jobs, results))
        .collect()
}

fn fault(jobs: &[Row], planned: &Planned, rows: &[&Point]) -> Option<fn(PointKey) -> Shortfall> {
    let is_stated = planned.jobs.iter().any(|&job| jobs[job].text("recipe-fingerprint").is_some());
    let differs =
        |row: &&Point| row.origin.fingerprint.as_ref().is_some_and(|own| *own != planned.fingerprint);
    if rows.is_empty() {
        Some(Shortfall::Missing)
    } else if rows.len() > planned.jobs.len() {
        Some(Shortfall::Ambiguous)
    } else if rows.iter().any(|row| row.reading.state != State::Passed) {
        Some(Shortfall::Failed)
    } else if is_stated && rows.iter().any(differs) {
        Some(Shortfall::OtherConfig)
    } else {
        None
    }
}

/// Evals that differ only in what their results do not tell, such as offloading, need a score each.
fn missing_evals(jobs: &[Row], results: &Results) -> Vec<Shortfall> {
    let mut scored: Vec<_> = results.evals.iter().filter(|eval| eval.score.is_some()).collect();
    let mut missing = Vec::new();
    for (_, key) in plan::evals(jobs) {
        match scored.iter().position(|eval| eval.answers(&key)) {
            Some(place) => _ = scored.remove(place),
            None => missing.push(Shortfall::MissingEval(key)),
        }
    }
    missing
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unplanned(point) => write!(f, "{point}: in the baseline, but no job measures it"),
            Self::Missing(point) => write!(f, "{point}: no result"),
            Self::Failed(point) => write!(f, "{point}: failed"),
            Self::Ambiguous(point) => write!(f, "{point}: more than one result could be its own"),
            Self::Unexpected(point) => write!(f, "{point}: a result that no job was to measure"),
            Self::OtherConfig(point) => write!(f, "{point}: the result is of another config"),
            Self::OtherImage(Some(image)) => write!(f, "results are of another image: {image}"),
            Self::OtherImage(None) => f.write_str("results name no image"),
            Self::MissingEval(eval) => write!(f, "{eval}: no score"),
        }
    }
}

//! What a family measured with its old image, and how that is known.

mod calendar;
mod error;
mod fetch;
mod group;
mod models;
mod producer;
mod retirement;
mod retuning;
mod roster;

use std::sync::Arc;

use inferx_config::{
    files::Files,
    repo::{Family, Repository},
};
use inferx_registry::{CommitId, PortError};

pub use error::{BaselineError, Reason, Refusal};
pub use retirement::Retirement;
use roster::Roster;

use crate::{
    Dashboard, Day, Eval, EvalKey, Noise, Origin, Point, PointKey, Reading, Results, RunId, State, Statistic,
    compare::{commonest_statistic, keep_latest},
    plan::is_same_image,
    stored::Version,
};

/// Gives the repository's files at an earlier commit, or `None` if that commit cannot be had.
pub type History<'a> = dyn Fn(&CommitId) -> Result<Option<Arc<dyn Files>>, PortError> + 'a;

/// Every point of a family, with what its old image measured there.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Baseline {
    pub(crate) version: Version,
    /// The family's name.
    pub family: String,
    /// The old image, as the config spells it.
    pub image: String,
    /// Where the values come from.
    pub source: Source,
    /// The day of the newest curve.
    pub date: Option<Day>,
    /// The addresses of the answers that it rests on.
    pub links: Vec<String>,
    /// The runs that measured it.
    pub producers: Vec<Producer>,
    /// The family's points now and when they were measured, by workload and concurrency.
    pub points: Vec<BaselinePoint>,
    /// The evals of those points.
    pub evals: Vec<Eval>,
    /// Where the evidence is weaker than usual.
    pub caveats: Vec<Caveat>,
    /// How much its points move from run to run, as far as the family's history tells.
    pub noise: Noise,
}

/// Where a baseline's values come from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The dashboard, under this display name.
    Dashboard(String),
    /// The results file of this name.
    File(String),
    /// This full sweep of an earlier refresh.
    Refresh(RunId),
    /// This run of the old image, which a refresh made first.
    Measured(RunId),
    /// Nowhere: no point has values.
    Nothing,
}

/// A run that measured some of a baseline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Producer {
    /// Its id.
    pub run: RunId,
    /// Its page.
    pub url: Option<String>,
    /// The day on which it was published.
    pub date: Day,
    /// The commit that it measured. An old dashboard names only that of its changelog entry.
    pub commit: CommitId,
    /// The commit at which the family was regenerated; `None` if its config could not be had.
    pub regenerated_at: Option<CommitId>,
    /// The page of its pull request.
    pub pull_request: Option<String>,
    /// Whether it added points to an earlier run's curve.
    pub append_only: bool,
}

/// One point of a baseline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BaselinePoint {
    /// What is measured.
    pub key: PointKey,
    /// The start of the hash of its config.
    pub hash: String,
    /// Its old result; `Unavailable` if it has none.
    pub reading: Reading,
    /// Whether the family still has it.
    pub standing: Standing,
    /// The run that measured it.
    pub run: Option<RunId>,
    /// The dashboard's id of its result.
    pub id: Option<u64>,
}

/// Whether a family still has a point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// It does.
    #[default]
    Current,
    /// It had it when the baseline was measured, and nothing explains why it is gone.
    Dropped,
    /// Its workload was deprecated after the baseline, so no new result is needed.
    Retired(Retirement),
}

/// A way in which a baseline's evidence is weaker than usual.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// This run's fingerprints cannot be recomputed, so its changelog entry ties it to the family.
    FingerprintUnchecked(RunId),
    /// In this run the family had this other name.
    Renamed(RunId, String),
    /// The dashboard does not name the AgentX dataset of this run.
    DatasetUnknown(RunId),
    /// This eval is left out: it has several scores, from points that published evals do not tell apart.
    EvalAmbiguous(EvalKey),
    /// Some results name no image.
    ImageUnknown,
    /// The launch settings in these files have changed since this run, so no verdict can rest on it.
    Retuned(RunId, Vec<String>),
}

impl Standing {
    pub(crate) fn is_current(&self) -> bool {
        *self == Self::Current
    }
}

impl Baseline {
    /// Reconstructs what is published for a family and its present image.
    ///
    /// Each result is traced to the run that produced it, and matched against the family as
    /// `history` has it at that run's commit. Without that commit it is matched against the present
    /// family, and refused if that leaves a result of the same run and curve unexplained.
    pub fn fetch(
        dashboard: &dyn Dashboard,
        repository: &Repository,
        family: &Family,
        history: &History<'_>,
    ) -> Result<Self, BaselineError> {
        fetch::fetch(dashboard, repository, family, history)
    }

    /// Takes a family's baseline from results at hand. Those of other points and images are ignored.
    pub fn from_results(
        repository: &Repository,
        family: &Family,
        results: &Results,
        source: Source,
    ) -> Result<Self, BaselineError> {
        let mut roster = Roster::new(repository, family)?;
        let image = family.image_text();
        let is_old = |text: &Option<String>| text.as_ref().is_none_or(|text| is_same_image(text, image));
        let mut theirs = producer::sibling_fingerprints(repository, family, family.name())?;
        theirs.retain(|fingerprint| roster.plan().points.iter().all(|own| own.fingerprint != *fingerprint));
        let is_own = |point: &&Point| {
            is_old(&point.origin.image)
                && point.origin.fingerprint.as_ref().is_none_or(|it| !theirs.contains(it))
        };
        let sorted = roster.plan().sort(results.points.iter().filter(is_own));
        if let Some(&place) = sorted.contested.first() {
            let key = &roster.plan().points[place].key;
            return Err(Reason::PointMismatch.because(format_args!("a result of {key} fits several points")));
        }
        let mut used = Vec::new();
        for (place, mut rows) in sorted.planned.into_iter().enumerate() {
            keep_latest(&mut rows, |row| &row.origin);
            rows.iter().try_for_each(|row| roster.fill(place, row))?;
            used.extend(rows.into_iter().map(|row| &row.origin));
        }
        if used.is_empty() {
            let family = family.name();
            return Err(Reason::Unpublished.because(format_args!("no result is of {family} with {image}")));
        }
        let mut baseline = Self::of(family, source, roster);
        baseline.date = used.iter().filter_map(|origin| origin.curve_date.or(origin.date)).max();
        baseline
            .caveats
            .extend(used.iter().any(|origin| origin.image.is_none()).then_some(Caveat::ImageUnknown));
        baseline.join_evals(&results.evals)?;
        baseline.add_stand_ins(results.evals.iter().filter(|eval| is_old(&eval.origin.image)));
        baseline.noise = Noise::of_history(results);
        baseline
            .noise
            .own
            .retain(|(series, _)| baseline.points.iter().any(|point| point.key.series == *series));
        Ok(baseline)
    }

    /// A family's points with no values, for a family that has never been measured.
    pub fn unpublished(repository: &Repository, family: &Family) -> Result<Self, BaselineError> {
        Ok(Self::of(family, Source::Nothing, Roster::new(repository, family)?))
    }

    /// Its results alone, without the points that have none.
    pub fn results(&self) -> Results {
        let origin = Origin { image: Some(self.image.clone()), ..Origin::default() };
        let point = |old: &BaselinePoint| Point {
            key: old.key.clone(),
            reading: old.reading.clone(),
            origin: origin.clone(),
        };
        let measured = self.points.iter().filter(|point| point.reading.state != State::Unavailable);
        Results { points: measured.map(point).collect(), evals: self.evals.clone() }
    }

    /// The latency statistic of its tables: the mean, unless more points have another.
    pub fn statistic(&self) -> Statistic {
        let readings = || self.points.iter().map(|point| &point.reading);
        commonest_statistic(|metric| readings().filter_map(|reading| reading.metrics.get(metric)).count())
    }

    fn of(family: &Family, source: Source, roster: Roster) -> Self {
        Self {
            version: Version,
            family: family.name().to_owned(),
            image: family.image_text().to_owned(),
            source,
            date: None,
            links: Vec::new(),
            producers: Vec::new(),
            points: roster.into_points(),
            evals: Vec::new(),
            caveats: Vec::new(),
            noise: Noise::default(),
        }
    }
}

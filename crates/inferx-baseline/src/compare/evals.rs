//! Pairs evals, and weighs their changes against their noise.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::keep_latest;
use crate::{Eval, EvalKey, Score, Series, State, Topology};

/// One eval, on either side or on both.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EvalPair {
    /// What was evaluated.
    pub key: EvalKey,
    /// What became of the new eval.
    pub state: State,
    /// The old score.
    pub old: Option<Score>,
    /// The new score.
    pub new: Option<Score>,
    /// The eval that the old score is from, where that had another concurrency or topology. The
    /// change is then only indicative.
    pub stand_in: Option<EvalKey>,
}

/// Why an eval has no delta.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EvalGap {
    /// There is no old score.
    NoBaseline,
    /// There is no new score.
    NoScore,
    /// The two are different scores of their task.
    OtherScore,
}

impl EvalGap {
    /// The same in English.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoBaseline => "no matched eval baseline",
            Self::NoScore => "eval score unavailable",
            Self::OtherScore => "the baseline has another score of this task",
        }
    }
}

impl EvalPair {
    /// Why the scores cannot be compared.
    pub fn gap(&self) -> Option<EvalGap> {
        let Some(new) = &self.new else { return Some(EvalGap::NoScore) };
        let Some(old) = &self.old else { return Some(EvalGap::NoBaseline) };
        (!old.is_same_kind(new)).then_some(EvalGap::OtherScore)
    }

    /// What weakens a change that could be worked out, in English.
    pub fn note(&self) -> Option<&'static str> {
        let (old, new) = self.scores()?;
        match old.samples.zip(new.samples) {
            Some((old, new)) => (old != new).then_some("the sample counts differ"),
            None => Some("a sample count is not known"),
        }
    }

    /// The change in percentage points.
    pub fn points(&self) -> Option<f64> {
        let (old, new) = self.scores()?;
        Some((new.value - old.value) * 100.0)
    }

    /// The standard error of that change in percentage points, taking the two as independent.
    pub fn standard_error(&self) -> Option<f64> {
        let (old, new) = self.scores()?;
        Some(old.noise()?.hypot(new.noise()?) * 100.0)
    }

    /// Whether the change is larger than its standard error.
    pub fn exceeds_error(&self) -> Option<bool> {
        Some(self.points()?.abs() > self.standard_error()?)
    }

    fn scores(&self) -> Option<(&Score, &Score)> {
        self.old.as_ref().zip(self.new.as_ref()).filter(|_| self.gap().is_none())
    }
}

/// Evals without duplicates, by series and task.
pub(crate) struct Scores<'a>(BTreeMap<(&'a Series, &'a str), Task<'a>>);

/// The evals of one series and task in the order of their keys, and where to find them.
#[derive(Default)]
struct Task<'a> {
    evals: Vec<Scored<'a>>,
    by_server: BTreeMap<(Topology, Option<u32>), Vec<usize>>,
    /// The first that has a score at each concurrency: for each topology, and under `None` for any.
    by_concurrency: BTreeMap<(Option<Topology>, u32), usize>,
}

pub(crate) struct Scored<'a> {
    pub(crate) eval: &'a Eval,
    pub(crate) state: State,
    /// `None` unless all its rows agree.
    pub(crate) score: Option<&'a Score>,
    pub(super) lowest: Option<&'a Score>,
}

impl<'a> Scored<'a> {
    /// The dashboard can hold one measurement twice, with more keys in one row than in the other.
    fn of(mut rows: Vec<&'a Eval>) -> Option<Self> {
        keep_latest(&mut rows, |eval| &eval.origin);
        let value = |eval: &Eval| eval.score.as_ref().map(|score| score.value);
        let eval =
            *rows.iter().max_by_key(|eval| (eval.score.as_ref().map(Score::detail), eval.origin.id))?;
        let (state, score) = match rows.iter().all(|other| value(other) == value(eval)) {
            true if eval.score.is_some() => (State::Passed, eval.score.as_ref()),
            true => (State::Failed, None),
            false => (State::Ambiguous, None),
        };
        let scores = rows.iter().filter_map(|eval| eval.score.as_ref());
        let lowest = score.or_else(|| scores.min_by(|a, b| a.value.total_cmp(&b.value)));
        Some(Self { eval, state, score, lowest })
    }
}

impl<'a> Task<'a> {
    fn push(&mut self, scored: Scored<'a>) {
        let (key, place) = (&scored.eval.key, self.evals.len());
        self.by_server.entry((key.topology, key.concurrency)).or_default().push(place);
        for topology in [Some(key.topology), None].into_iter().filter(|_| scored.score.is_some()) {
            self.by_concurrency.entry((topology, key.concurrency.unwrap_or(0))).or_insert(place);
        }
        self.evals.push(scored);
    }

    fn on_server(&self, key: &EvalKey) -> Option<&Scored<'a>> {
        let evals = self.by_server.get(&(key.topology, key.concurrency))?.iter().map(|&at| &self.evals[at]);
        evals
            .filter(|old| old.eval.key.shares_server(key))
            .min_by_key(|old| old.eval.key.workload != key.workload)
    }

    fn nearest(&self, topology: Option<Topology>, concurrency: u32) -> Option<&Scored<'a>> {
        let below = self.by_concurrency.range((topology, 0)..=(topology, concurrency)).next_back();
        let above = self.by_concurrency.range((topology, concurrency)..=(topology, u32::MAX)).next();
        let (_, &place) =
            below.into_iter().chain(above).min_by_key(|((_, at), _)| at.abs_diff(concurrency))?;
        self.evals.get(place)
    }
}

impl<'a> Scores<'a> {
    pub(crate) fn new(evals: impl IntoIterator<Item = &'a Eval>) -> Self {
        let mut rows: BTreeMap<&EvalKey, Vec<&Eval>> = BTreeMap::new();
        for eval in evals {
            rows.entry(&eval.key).or_default().push(eval);
        }
        let mut tasks: BTreeMap<_, Task<'_>> = BTreeMap::new();
        for scored in rows.into_values().filter_map(Scored::of) {
            let key = &scored.eval.key;
            tasks.entry((&key.series, key.task.as_str())).or_default().push(scored);
        }
        Self(tasks)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Scored<'a>> {
        self.0.values().flat_map(|task| &task.evals)
    }

    /// The eval of the same server and concurrency, else the closest one of its series and task.
    fn closest(&self, key: &'a EvalKey) -> Option<&Scored<'a>> {
        let task = self.0.get(&(&key.series, key.task.as_str()))?;
        let nearest = |topology| task.nearest(topology, key.concurrency.unwrap_or(0));
        task.on_server(key).or_else(|| nearest(Some(key.topology))).or_else(|| nearest(None))
    }

    pub(super) fn pair_with(&self, key: &'a EvalKey, state: State, new: Option<&Score>) -> EvalPair {
        let old = self.closest(key).filter(|old| new.is_some() || old.eval.key.shares_server(key));
        EvalPair {
            key: key.clone(),
            state,
            old: old.and_then(|old| old.score.cloned()),
            new: new.cloned(),
            stand_in: old.map(|old| &old.eval.key).filter(|old| !old.shares_server(key)).cloned(),
        }
    }
}

pub(super) fn pair_all(old: &[Eval], new: &[Eval]) -> Vec<EvalPair> {
    let (old, new) = (Scores::new(old), Scores::new(new));
    let partners = new.iter().filter_map(|new| old.closest(&new.eval.key));
    let used: BTreeSet<_> = partners.map(|old| &old.eval.key).collect();
    let left = old.iter().filter(|old| !used.contains(&old.eval.key));
    let mut pairs: Vec<_> = (new.iter().map(|new| old.pair_with(&new.eval.key, new.state, new.score)))
        .chain(left.map(|left| old.pair_with(&left.eval.key, State::Unavailable, None)))
        .collect();
    pairs.sort_by(|a, b| a.key.cmp(&b.key));
    pairs
}

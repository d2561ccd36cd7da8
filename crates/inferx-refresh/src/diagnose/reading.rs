//! What logs say, alone and together.

use serde::{Deserialize, Serialize};

use super::{Choices, Diagnosis, Phase, Sightings, Startup, lines::Clock};

/// More distinct deprecation warnings than this are dropped.
pub(super) const MAX_DEPRECATIONS: usize = 50;

/// How much an error explains. The least is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Cause,
    Vague,
    Fallout,
    Verdict,
    Silence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub(super) tier: Tier,
    /// The run got past it, or was already stopping: it counts only if something else went wrong.
    pub(super) doubtful: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ranked {
    pub(super) diagnosis: Diagnosis,
    pub(super) rank: Rank,
    pub(super) time: Option<Clock>,
}

impl Ranked {
    fn precedes(&self, other: &Self) -> bool {
        if (self.rank.tier, other.rank.tier) == (Tier::Silence, Tier::Silence) {
            return self.diagnosis.phase < other.diagnosis.phase;
        }
        let earlier = || self.time.zip(other.time).is_some_and(|(this, other)| this < other);
        self.rank < other.rank || self.rank == other.rank && earlier()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mean {
    pub(super) sum: f64,
    pub(super) count: u64,
}

impl Mean {
    pub(super) fn add(&mut self, other: Self) {
        self.sum += other.sum;
        self.count = self.count.saturating_add(other.count);
    }
}

/// What one or more logs say. Collect the readings of a run's logs to get the run's.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub(super) error: Option<Ranked>,
    pub(super) deprecations: Vec<String>,
    pub(super) accept_length: Mean,
    pub(super) has_text: bool,
    /// Whether some server has been ready.
    pub(super) has_served: bool,
    pub(crate) sightings: Sightings,
    pub(super) choices: Choices,
}

/// Compares what was found, so a healthy log equals its empty excerpt.
impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        (&self.error, &self.deprecations, self.accept_length)
            == (&other.error, &other.deprecations, other.accept_length)
    }
}

impl Reading {
    /// Whether the logs held nothing but white space. Finding no error in them proves nothing.
    pub fn is_blank(&self) -> bool {
        !self.has_text
    }

    /// The first real error, or `None` for healthy logs.
    pub fn error(&self) -> Option<&Diagnosis> {
        // Of the workers of one server, only one says that it is ready.
        let is_worker =
            |it: &Ranked| it.rank.tier == Tier::Silence && it.diagnosis.phase == Some(Phase::WarmingUp);
        self.error.as_ref().filter(|it| !(self.has_served && is_worker(it))).map(|error| &error.diagnosis)
    }

    /// The first 50 distinct deprecation warnings, without their time, rank and source line.
    pub fn deprecations(&self) -> &[String] {
        &self.deprecations
    }

    /// The deprecation warnings that the logs of an earlier run did not have.
    pub fn deprecations_since(&self, earlier: &Self) -> Vec<String> {
        self.deprecations.iter().filter(|warning| !earlier.deprecations.contains(warning)).cloned().collect()
    }

    /// What the servers said of themselves as they started. Repeated lines are left out.
    pub fn startups(&self) -> &[Startup] {
        &self.sightings.startups
    }

    /// What the servers chose as they started.
    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// The mean of the speculative accept lengths that the engine reported.
    pub fn accept_length(&self) -> Option<f64> {
        let Mean { sum, count } = self.accept_length;
        (count > 0).then(|| sum / count as f64)
    }

    /// Adds another log. A cause beats its consequences; of two causes the earlier by the logs'
    /// clocks stays, and without clocks the one that was read first.
    pub fn merge(&mut self, other: Self) {
        self.error = match (self.error.take(), other.error) {
            (Some(this), Some(other)) => {
                let (mut first, second) = if other.precedes(&this) { (other, this) } else { (this, other) };
                if first.diagnosis.node.is_none() && first.diagnosis.is_same_failure(&second.diagnosis) {
                    first.diagnosis.node = second.diagnosis.node;
                }
                Some(first)
            }
            (this, other) => this.or(other),
        };
        for warning in other.deprecations {
            if self.deprecations.len() < MAX_DEPRECATIONS && !self.deprecations.contains(&warning) {
                self.deprecations.push(warning);
            }
        }
        self.accept_length.add(other.accept_length);
        self.has_text |= other.has_text;
        self.has_served |= other.has_served;
        self.sightings.merge(other.sightings);
        self.choices.merge(other.choices);
    }
}

impl FromIterator<Self> for Reading {
    fn from_iter<I: IntoIterator<Item = Self>>(readings: I) -> Self {
        let mut all = Self::default();
        readings.into_iter().for_each(|reading| all.merge(reading));
        all
    }
}

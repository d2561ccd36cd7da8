//! What one pass over the fleet did.

use std::fmt;

use inferx_registry::{ImageRef, PortError, Standing, Timestamp};
use inferx_report::pull::{Cause, Outcome};

use crate::{Error, Step, Summary};

/// What one pass did, a line for each family that it looked at.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pass {
    /// The refreshes that were in flight, and then the other families in the order of selection.
    pub lines: Vec<Line>,
    /// What kept the pass from selecting any further, or from listing the pull requests. What it had recovered stands.
    pub selection_error: Option<Error>,
}

/// One family in one pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Line {
    /// The family's name.
    pub family: String,
    /// It and the families that move with it, by name. They have one disposition.
    pub families: Vec<String>,
    /// The image that they are to have, where one is chosen, or else the family's own successor.
    pub next: Option<ImageRef>,
    /// The image that it has, where selection looked at that.
    pub image: Option<ImageRef>,
    /// That image against its registry.
    pub standing: Option<Standing>,
    /// The engine's latest release, according to the dashboard.
    pub latest_release: Option<String>,
    /// What came of it.
    pub disposition: Disposition,
}

/// What came of one family in one pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Disposition {
    /// Its refresh is in flight, and this step waits until this time.
    Waiting(Timestamp, Step),
    /// Its refresh ended in this pass.
    Ended(Box<Summary>),
    /// This step was taken for its ready pull request.
    Tended(Step),
    /// No refresh was begun.
    Skipped(Skip),
    /// Its next step failed, and the next pass tries again.
    Failed(Error),
}

/// Why no refresh was begun.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Skip {
    /// Its [`Line::standing`] names no successor.
    NoSuccessor,
    /// The registry refuses access to its images, so it is unknown whether one is due.
    Forbidden(PortError),
    /// Its last refresh had this outcome, which stands until this time.
    CoolingDown(Outcome, Timestamp),
    /// The dashboard lists no results on its image, so no baseline can be proven.
    Unpublished,
    /// As many refreshes are in flight as the policy allows.
    NoSlot,
    /// One failure, which has this line, has stopped these families on its next image, and none has got past it.
    Held(Vec<String>, String),
    /// A refresh would end at once, for this cause.
    Declined(Box<Cause>),
}

impl Pass {
    /// When the next pass has something to do; `None` if nothing is in flight.
    pub fn wake(&self) -> Option<Timestamp> {
        let until = |line: &Line| match line.disposition {
            Disposition::Waiting(until, _) => Some(until),
            _ => None,
        };
        self.lines.iter().filter_map(until).min()
    }

    /// Every error of the pass.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        let failed = self.lines.iter().filter_map(|line| match &line.disposition {
            Disposition::Failed(error) => Some(error),
            _ => None,
        });
        failed.chain(&self.selection_error)
    }

    /// Gives each of the families its line. One that is in another refresh keeps the line of that.
    pub(super) fn put(&mut self, families: &[&str], next: Option<&ImageRef>, disposition: &Disposition) {
        for &family in families {
            let line = Line {
                family: family.to_owned(),
                families: families.iter().map(|&it| it.to_owned()).collect(),
                next: next.cloned(),
                image: None,
                standing: None,
                latest_release: None,
                disposition: match disposition {
                    Disposition::Ended(summary) => Disposition::Ended(summary.clone().seen_by(family).into()),
                    other => other.clone(),
                },
            };
            match self.lines.iter_mut().find(|known| known.family == family) {
                Some(known) if known.gives_way_to(disposition) => *known = line,
                Some(_) => {}
                None => self.lines.push(line),
            }
        }
    }

    /// Takes over what a later pass says about the families that it looked at.
    pub fn update(&mut self, later: Self) {
        for line in later.lines {
            match self.lines.iter_mut().find(|known| known.family == line.family) {
                Some(Line { disposition: Disposition::Ended(_), .. })
                    if matches!(line.disposition, Disposition::Tended(_)) => {}
                Some(known) => known.disposition = line.disposition,
                None => self.lines.push(line),
            }
        }
    }
}

impl Line {
    fn gives_way_to(&self, later: &Disposition) -> bool {
        match (&self.disposition, later) {
            (Disposition::Skipped(Skip::NoSuccessor), _) => true,
            (Disposition::Skipped(_) | Disposition::Ended(_), Disposition::Waiting(..)) => true,
            (known, later) => matches!((known, later), (Disposition::Skipped(_), Disposition::Ended(_))),
        }
    }

    /// Whether it is the first line of its families, so that counting these counts a refresh once.
    pub fn is_lead(&self) -> bool {
        self.families.first() == Some(&self.family)
    }

    /// Why the family stands where it does, as one line of English.
    pub fn reason(&self) -> String {
        match (&self.disposition, &self.standing) {
            (Disposition::Waiting(_, step), _) => format!("Next: {step}."),
            (Disposition::Tended(step), _) => format!("Done: {step}."),
            (Disposition::Ended(summary), _) => {
                summary.cause.as_ref().map(|it| it.sentence().en).unwrap_or_default()
            }
            (Disposition::Skipped(Skip::NoSuccessor), Some(standing)) => standing.to_string(),
            (Disposition::Skipped(skip), _) => skip.to_string(),
            (Disposition::Failed(error), _) => error.to_string(),
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuccessor => f.write_str("Its image has no successor."),
            Self::Forbidden(error) => write!(f, "Its image is unknown: forbidden by {error}."),
            Self::CoolingDown(outcome, until) => {
                write!(f, "It ended as {outcome}, which stands until {}.", until.minute())
            }
            Self::Unpublished => {
                f.write_str("The dashboard lists no results on its image, so it has no baseline.")
            }
            Self::NoSlot => f.write_str("It is due, and waits for another refresh to end."),
            Self::Held(families, error) => {
                let families = families.join(", ");
                write!(
                    f,
                    "It waits until one of {families} is repaired, which fail alike on its next image: {error}"
                )
            }
            Self::Declined(cause) => f.write_str(&cause.sentence().en),
        }
    }
}

//! The families that move together with the one that was asked for.
//!
//! Those of a curve always do. Those that only share a launch file do when that file has to change, which
//! shows once the image is chosen and audited. The case is then examined again with them.

use inferx_config::repo::{Family, FamilyError};
use inferx_registry::Timestamp;
use inferx_report::pull::Cause;

use super::{Plan, Planner, Request, subject::master};
use crate::{
    Error,
    journal::{Journal, Journals, Subject},
};

/// Families that may be refreshed together, and what is known about them.
pub(crate) struct Case<'a, 'p> {
    pub(super) planner: &'a Planner<'p>,
    /// By name.
    pub(super) families: Vec<&'p Family>,
    /// The first of them, whose journal keeps their refresh.
    pub(super) lead: &'p Family,
    /// Why a family that belongs to them cannot move with them.
    pub(super) faults: Vec<Cause>,
    pub(super) subject: Subject,
    pub(super) request: &'a Request,
    /// The lead's.
    pub(super) journal: Journal,
    pub(super) journals: &'a Journals,
    pub(super) now: Timestamp,
    /// A dry run starts no probe, and goes on past an obstacle to show all the evidence.
    pub(super) is_dry_run: bool,
}

impl<'a, 'p> Case<'a, 'p> {
    /// The case with every family that has to move, and its plan.
    pub(crate) fn examined(
        planner: &'a Planner<'p>,
        request: &'a Request,
        journals: &'a Journals,
        now: Timestamp,
        is_dry_run: bool,
    ) -> Result<(Self, Plan), Error> {
        let (mut wanted, mut narrower) = (vec![request.family.clone()], None);
        loop {
            let case = Self::around(&wanted, planner, request, journals, now, is_dry_run)?;
            let mut plan = case.examine(narrower.take())?;
            if plan.sharers.is_empty() {
                return Ok((case, plan));
            }
            wanted.append(&mut plan.sharers);
            narrower = Some(plan);
        }
    }

    /// The case of the `wanted` families, and of the others on their curves.
    pub(super) fn around(
        wanted: &[String],
        planner: &'a Planner<'p>,
        request: &'a Request,
        journals: &'a Journals,
        now: Timestamp,
        is_dry_run: bool,
    ) -> Result<Self, Error> {
        let named = planner.repository.family(&request.family)?;
        let (mut families, mut faults) = (Vec::new(), Vec::new());
        for name in planner.curves.around(wanted) {
            match sibling(planner, named, name) {
                Ok(family) => families.push(family),
                Err(fault) => faults.push(*fault),
            }
        }
        let lead = families.first().copied().unwrap_or(named);
        let others = families.get(1..).unwrap_or_default();
        let subject = Subject::of(planner.repository, &planner.launches, lead, others)?;
        let journal = journals.of(lead.name())?;
        Ok(Self { planner, families, lead, faults, subject, request, journal, journals, now, is_dry_run })
    }

    pub(crate) fn names(&self) -> Vec<&'p str> {
        self.families.iter().map(|family| family.name()).collect()
    }
}

/// The family of this name, if it can be in one refresh with `named`.
fn sibling<'p>(planner: &Planner<'p>, named: &'p Family, name: &str) -> Result<&'p Family, Box<Cause>> {
    let (repository, broken) = (planner.repository, |why: String| Cause::BrokenSibling(name.to_owned(), why));
    if name == named.name() {
        return Ok(named);
    }
    let family = repository.family(name).map_err(|error| match error {
        FamilyError::Malformed { problem, .. } => broken(problem.to_string()),
        other => broken(other.to_string()),
    })?;
    family.image().map_err(|problem| broken(problem.to_string()))?;
    match [family, named].map(|it| master(repository, it)) {
        [theirs, ours] if theirs == ours => Ok(family),
        [theirs, ours] => Err(Box::new(Cause::EditRefused(format!(
            "{name} has to move too, and is in {theirs}; one refresh takes the families of one file, so move it to {ours}"
        )))),
    }
}

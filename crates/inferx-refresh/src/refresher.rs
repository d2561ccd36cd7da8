//! The entry point.

use inferx_config::repo::{FamilyError, Repository};
use inferx_registry::Timestamp;
use inferx_report::pull::{Cause, Outcome};

use crate::{
    Error, Planner, Policy, Ports, Progress, Request, Step, Summary,
    journal::{Event, Journal, Journals, Turn},
    lifecycle::Driver,
    planning::{Case, Rivals},
};

/// Drives refreshes, one step a call.
///
/// A refresh takes along the families that have to move with the one that is named, and any of their
/// names stands for it.
///
/// It keeps nothing that matters: all state is in the [`Store`](crate::Store), so any process on
/// any machine can take the next step, and two at once do no harm. No call sleeps.
#[derive(Debug, Default)]
pub struct Refresher {
    pub(crate) policy: Policy,
    pub(crate) rivals: Rivals,
}

impl Refresher {
    /// A refresher that follows `policy`.
    pub fn new(policy: Policy) -> Self {
        Self { policy, rivals: Rivals::default() }
    }

    /// A planner for the families of `repository`.
    pub fn planner<'a>(&'a self, ports: &'a Ports, repository: &'a Repository) -> Planner<'a> {
        Planner::new(&self.policy, &self.rivals, ports, repository)
    }

    /// Takes the next step of the family's refresh, and begins one if none is in flight.
    ///
    /// A refresh that has ended is reported again, and no other begins, until its cooldown has
    /// passed or the family has changed.
    pub fn tick(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<Progress, Error> {
        self.tick_with(ports, &Request::new(family), now)
    }

    /// [`tick`](Self::tick), for a chosen image or to begin again. A request that begins again would do so
    /// for ever, so once that has advanced, go on with [`resume`](Self::resume).
    pub fn tick_with(&self, ports: &Ports, request: &Request, now: Timestamp) -> Result<Progress, Error> {
        let own = Journal::load(&*ports.store, &request.name())?;
        match (own.holder(&*ports.store)?, &request.branch) {
            (Some(journal), _) => self.go_on(ports, journal, request, now),
            (None, Some(branch)) => self.begin_branch(ports, own, (request, branch), now),
            (None, None) => self.begin(ports, request, now),
        }
    }

    /// Takes the next step of a refresh that is in flight, or reports the last one that ended.
    /// It never begins one, and gives `None` for a family that has had none.
    pub fn resume(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<Option<Progress>, Error> {
        match Self::journal_in_flight(ports, family)? {
            Some(mut journal) => self.advance(ports, &mut journal, family, now),
            None => Ok(self
                .summary(ports, family)?
                .map(|it| it.into_progress().unwrap_or(Progress::Advanced(Step::overtaken())))),
        }
    }

    /// The step that [`resume`](Self::resume) would take, if a refresh is in flight. Writes nothing.
    pub fn preview(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<Option<Step>, Error> {
        let Some(mut journal) = Self::journal_in_flight(ports, family)? else { return Ok(None) };
        let Some(refresh) = journal.in_flight().cloned() else { return Ok(None) };
        self.driver(ports, &mut journal, now).preview(&refresh).map(Some)
    }

    /// Decides that the family's refresh is to stop, and says whether one is in flight. The
    /// ticks that follow end its runs and clean up. One that is finishing keeps its outcome.
    pub fn abort(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<bool, Error> {
        loop {
            let Some(mut journal) = Self::journal_in_flight(ports, family)? else { return Ok(false) };
            if journal.in_flight().is_some_and(|refresh| refresh.cause.is_some())
                || journal.append(&*ports.store, now, Event::Concluded(Cause::Aborted))? == Turn::Won
            {
                return Ok(true);
            }
        }
    }

    /// The family's latest refresh, if it has had one.
    pub fn summary(&self, ports: &Ports, family: &str) -> Result<Option<Summary>, Error> {
        self.summary_in(&Journals::for_family(&*ports.store, family)?, family)
    }

    /// The latest refresh of each family that has had one, by name. A journal that cannot be
    /// read is an error of its own, and hides no other.
    pub fn summaries(&self, ports: &Ports) -> Result<Vec<Result<Summary, Error>>, Error> {
        let journals = Journals::list(&*ports.store)?;
        Ok(journals
            .families()
            .into_iter()
            .filter_map(|it| self.summary_in(&journals, it).transpose())
            .collect())
    }

    fn summary_in(&self, journals: &Journals, family: &str) -> Result<Option<Summary>, Error> {
        let latest = journals.latest(family)?;
        Ok(latest.map(|(journal, entry)| Summary::of(&self.policy, journal.family(), entry).seen_by(family)))
    }

    /// Nearly every step finds it without reading all journals.
    pub(crate) fn journal_in_flight(ports: &Ports, family: &str) -> Result<Option<Journal>, Error> {
        match Journal::load(&*ports.store, family)?.holder(&*ports.store)? {
            None => Ok(Journals::list(&*ports.store)?.in_flight(family)?.cloned()),
            holder => Ok(holder),
        }
    }

    fn go_on(
        &self,
        ports: &Ports,
        mut journal: Journal,
        request: &Request,
        now: Timestamp,
    ) -> Result<Progress, Error> {
        if let Some(refresh) = journal.in_flight().filter(|it| !request.is_met_by(&it.claim.image)) {
            return Err(Error::InFlight(refresh.claim.image.clone().into()));
        }
        let progress = self.advance(ports, &mut journal, &request.family, now)?;
        Ok(progress.unwrap_or(Progress::Advanced(Step::overtaken())))
    }

    /// One step of the refresh in `journal`, told as to somebody who asks about `family`.
    pub(crate) fn advance(
        &self,
        ports: &Ports,
        journal: &mut Journal,
        family: &str,
        now: Timestamp,
    ) -> Result<Option<Progress>, Error> {
        if let Some(refresh) = journal.in_flight().cloned() {
            let progress = self.driver(ports, journal, now).step(&refresh)?;
            if journal.in_flight().is_some() {
                return Ok(Some(progress));
            }
        }
        Ok(self.latest(journal).and_then(|summary| summary.seen_by(family).into_progress()))
    }

    fn driver<'a>(&'a self, ports: &'a Ports, journal: &'a mut Journal, now: Timestamp) -> Driver<'a> {
        Driver { policy: &self.policy, ports, rivals: &self.rivals, journal, now }
    }

    pub(crate) fn latest(&self, journal: &Journal) -> Option<Summary> {
        journal.entries().last().map(|entry| Summary::of(&self.policy, journal.family(), entry))
    }

    fn begin(&self, ports: &Ports, request: &Request, now: Timestamp) -> Result<Progress, Error> {
        let base = ports.forge.base()?;
        let repository = ports.repository_at(&base)?;
        let (planner, name) = (self.planner(ports, &repository), request.family.as_str());
        let journals = planner.journals()?;
        if let Some(journal) = journals.in_flight(name)? {
            return self.go_on(ports, journal.clone(), request, now);
        }
        if matches!(repository.family(name), Err(FamilyError::Unknown { .. }))
            && (journals.latest(name)?.is_some() || repository.is_archived(name)?)
        {
            return Ok(Progress::Done(
                Outcome::Retired,
                Summary::unclaimed(name, Cause::Retired, now).into(),
            ));
        }
        let (case, plan) = Case::examined(&planner, request, journals, now, false)?;
        Ok(case.begin(plan, &base)?.0)
    }
}

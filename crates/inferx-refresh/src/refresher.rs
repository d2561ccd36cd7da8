//! The entry point.

use inferx_config::repo::{FamilyError, Repository};
use inferx_registry::Timestamp;
use inferx_report::pull::{Cause, Outcome};

use crate::{
    Error, Planner, Policy, Ports, Progress, Request, Step, Summary,
    journal::{Event, Journal, Subject, Turn},
    lifecycle::Driver,
    planning::{Case, Rivals},
};

/// Drives refreshes, one step a call.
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

    /// [`tick`](Self::tick), for a chosen image or to begin again. Once it has advanced, go on
    /// with [`resume`](Self::resume).
    pub fn tick_with(&self, ports: &Ports, request: &Request, now: Timestamp) -> Result<Progress, Error> {
        let mut journal = Journal::load(&*ports.store, &request.family)?;
        match journal.in_flight().map(|refresh| &refresh.claim.image) {
            Some(image) if !request.is_met_by(image) => Err(Error::InFlight(image.clone().into())),
            Some(_) => self
                .advance(ports, &mut journal, now)
                .map(|it| it.unwrap_or(Progress::Advanced(Step::overtaken()))),
            None => self.begin(ports, journal, request, now),
        }
    }

    /// Takes the next step of a refresh that is in flight, or reports the last one that ended.
    /// It never begins one, and gives `None` for a family that has had none.
    pub fn resume(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<Option<Progress>, Error> {
        self.advance(ports, &mut Journal::load(&*ports.store, family)?, now)
    }

    /// The step that [`resume`](Self::resume) would take, if a refresh is in flight. Writes nothing.
    pub fn preview(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<Option<Step>, Error> {
        let mut journal = Journal::load(&*ports.store, family)?;
        let Some(refresh) = journal.in_flight().cloned() else { return Ok(None) };
        self.driver(ports, &mut journal, now).preview(&refresh).map(Some)
    }

    /// Decides that the family's refresh is to stop, and says whether one is in flight. The
    /// ticks that follow end its runs and clean up. One that is finishing keeps its outcome.
    pub fn abort(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<bool, Error> {
        loop {
            let mut journal = Journal::load(&*ports.store, family)?;
            let Some(refresh) = journal.in_flight() else { return Ok(false) };
            if refresh.cause.is_some()
                || journal.append(&*ports.store, now, Event::Concluded(Cause::Aborted))? == Turn::Won
            {
                return Ok(true);
            }
        }
    }

    /// The family's latest refresh, if it has had one.
    pub fn summary(&self, ports: &Ports, family: &str) -> Result<Option<Summary>, Error> {
        Ok(self.latest(&Journal::load(&*ports.store, family)?))
    }

    /// The latest refresh of each family that has a journal, by name. A journal that cannot be
    /// read is an error of its own, and hides no other.
    pub fn summaries(&self, ports: &Ports) -> Result<Vec<Result<Summary, Error>>, Error> {
        let mut stored = ports.store.list()?;
        stored.sort_by(|a, b| a.family.cmp(&b.family));
        let summary = |journal: Journal| self.latest(&journal);
        Ok(stored.into_iter().filter_map(|stored| Journal::read(stored).map(summary).transpose()).collect())
    }

    pub(crate) fn advance(
        &self,
        ports: &Ports,
        journal: &mut Journal,
        now: Timestamp,
    ) -> Result<Option<Progress>, Error> {
        if let Some(refresh) = journal.in_flight().cloned() {
            let progress = self.driver(ports, journal, now).step(&refresh)?;
            if journal.in_flight().is_some() {
                return Ok(Some(progress));
            }
        }
        Ok(self.latest(journal).and_then(Summary::into_progress))
    }

    fn driver<'a>(&'a self, ports: &'a Ports, journal: &'a mut Journal, now: Timestamp) -> Driver<'a> {
        Driver { policy: &self.policy, ports, rivals: &self.rivals, journal, now }
    }

    pub(crate) fn latest(&self, journal: &Journal) -> Option<Summary> {
        journal.entries().last().map(|entry| Summary::of(&self.policy, journal.family(), entry))
    }

    fn begin(
        &self,
        ports: &Ports,
        journal: Journal,
        request: &Request,
        now: Timestamp,
    ) -> Result<Progress, Error> {
        let base = ports.forge.base()?;
        let repository = ports.repository_at(&base)?;
        let name = request.family.as_str();
        let family = match repository.family(name) {
            Err(FamilyError::Unknown { .. })
                if !journal.entries().is_empty() || repository.is_archived(name)? =>
            {
                return Ok(Progress::Done(
                    Outcome::Retired,
                    Summary::unclaimed(name, Cause::Retired, now).into(),
                ));
            }
            family => family?,
        };
        let planner = self.planner(ports, &repository);
        let subject = Subject::of(&repository, &planner.launches, family)?;
        let (journal, (journals, _)) = (&journal, planner.journals()?);
        let case =
            Case { planner: &planner, family, subject, request, journal, journals, now, is_dry_run: false };
        Ok(case.begin(&base)?.0)
    }
}

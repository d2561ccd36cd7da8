//! Finding the first image that is slower or fails. It makes no branch and no pull request.

mod search;
mod summary;
mod trial;

use inferx_config::{launch::Launches, matrix};
use inferx_registry::{Between, ImageRef, PortError, PortErrorKind, Timestamp};

use self::search::{Need, Search};
pub use self::summary::{BisectOutcome, BisectSummary, BisectTrial};
use crate::{
    Candidate, Error, Policy, Ports, Refresher, Request, Step, SweepProof,
    hash::short_hash,
    journal::{BisectEvent, Bisection, Event, Journal, Scope, Subject, Turn},
    planning::master,
};

/// The old image and the target are measured at no more points than this.
const MAX_POINTS: usize = 4;

/// The result of one step of a search. A driver's loop needs all three, so no more will be added.
#[derive(Clone, Debug)]
pub enum Bisecting {
    /// This step was taken. Call again at once.
    Advanced(Step),
    /// Call again at this time.
    Waiting(Timestamp, Step),
    /// The search has ended, and nothing of it is left running.
    Done(Box<BisectSummary>),
}

impl Refresher {
    /// Takes the next step of the search between the family's image and the request's target, and begins
    /// one if none is under way. The first step says what it may cost, and starts nothing.
    ///
    /// A search that has ended is reported again, unless the repository has changed or the request says
    /// [again](Request::with_again). The runner must run [the jobs that it is given](SweepProof::GivenJobs).
    pub fn bisect(&self, ports: &Ports, request: &Request, now: Timestamp) -> Result<Bisecting, Error> {
        let mut bisector = Bisector::new(self, ports, &request.family, now)?;
        let earlier = bisector.journal.bisection().cloned();
        match &earlier {
            Some(state) if !state.is_finished && request.is_met_by(&state.scope.target) => {
                return bisector.step(state);
            }
            Some(state) if !state.is_finished => {
                let target = &state.scope.target;
                return Err(rejected(format!(
                    "a search up to {target} is under way: let it finish, or abort it"
                ))
                .into());
            }
            _ => {}
        }
        let scope = bisector.scope(request)?;
        let is_same = |it: &Bisection| {
            let (old, new) = (&it.scope, &scope);
            (&old.base, &old.target, &old.job_settings) == (&new.base, &new.target, &new.job_settings)
        };
        if let Some(state) = earlier.filter(|it| is_same(it) && !it.is_aborted && !request.again) {
            return Ok(Bisecting::Done(BisectSummary::of(&self.policy, &request.family, &state).into()));
        }
        if ports.runner()?.prepare(&bisector.candidate(&scope, &scope.target, now))? != SweepProof::GivenJobs
        {
            return Err(rejected("it needs a runner of your own, such as Slurm or this machine").into());
        }
        let cost = BisectSummary::planned(&request.family, &scope).cost();
        bisector.record(BisectEvent::Began(scope.into()), cost)
    }

    /// The next step of the family's search, or its end. It never begins one, and gives `None` if there was none.
    pub fn resume_bisect(
        &self,
        ports: &Ports,
        family: &str,
        now: Timestamp,
    ) -> Result<Option<Bisecting>, Error> {
        let mut bisector = Bisector::new(self, ports, family, now)?;
        bisector.journal.bisection().cloned().map(|state| bisector.step(&state)).transpose()
    }

    /// What a search would be about, and may cost. Writes nothing.
    pub fn plan_bisect(
        &self,
        ports: &Ports,
        request: &Request,
        now: Timestamp,
    ) -> Result<BisectSummary, Error> {
        Ok(BisectSummary::planned(
            &request.family,
            &Bisector::new(self, ports, &request.family, now)?.scope(request)?,
        ))
    }

    /// The family's latest search, if it has had one.
    pub fn bisect_summary(&self, ports: &Ports, family: &str) -> Result<Option<BisectSummary>, Error> {
        Ok(Journal::load(&*ports.store, family)?
            .bisection()
            .map(|it| BisectSummary::of(&self.policy, family, it)))
    }

    /// Decides that the family's search is to stop, and says whether one is under way. The steps that follow end its run.
    pub fn abort_bisect(&self, ports: &Ports, family: &str, now: Timestamp) -> Result<bool, Error> {
        loop {
            let mut bisector = Bisector::new(self, ports, family, now)?;
            let Some(state) = bisector.journal.bisection().filter(|it| !it.is_finished) else {
                return Ok(false);
            };
            if state.is_aborted || bisector.append(BisectEvent::Aborting)? {
                return Ok(true);
            }
        }
    }
}

/// What one step works with.
struct Bisector<'a> {
    refresher: &'a Refresher,
    policy: &'a Policy,
    ports: &'a Ports,
    journal: Journal,
    now: Timestamp,
}

impl<'a> Bisector<'a> {
    fn new(refresher: &'a Refresher, ports: &'a Ports, family: &str, now: Timestamp) -> Result<Self, Error> {
        Ok(Self {
            refresher,
            policy: &refresher.policy,
            ports,
            journal: Journal::load(&*ports.store, family)?,
            now,
        })
    }

    fn scope(&self, request: &Request) -> Result<Scope, Error> {
        let target = request.target.clone().ok_or_else(|| rejected("it needs a target"))?;
        let base = self.ports.forge.base()?;
        let repository = self.ports.repository_at(&base)?;
        let family = repository.family(&request.family)?;
        let subject = Subject::of(&repository, &Launches::new(&repository), family, &[])?;
        let [old, new] = [&subject.old_image, &target].map(|image| self.policy.catalog.read(image));
        if request.is_met_by(&subject.old_image)
            || old.zip(new).is_some_and(|(old, new)| old.is_newer_than(&new))
        {
            return Err(
                rejected(format!("{target} is not newer than the family's {}", subject.old_image)).into()
            );
        }
        // A mistyped target must not cost the runs of the old image.
        self.ports.registry.digest(&target)?;
        let rows = inferx_baseline::job_for_each_point(&matrix::sweep(&repository, family)?);
        let mut places = Vec::from_iter(0..rows.len());
        places.sort_by_key(|&place| rows[place].concurrencies());
        let count = places.len().min(MAX_POINTS);
        let spread = (0..count).map(|step| places[step * (places.len() - 1) / (count - 1).max(1)]);
        let points: Vec<_> = spread.map(|place| (place, inferx_baseline::point_name(&rows[place]))).collect();
        if points.is_empty() {
            return Err(rejected("the family has no point to measure").into());
        }
        Ok(Scope {
            id: short_hash(&[
                &request.family,
                &"bisect",
                &self.now.to_string(),
                &self.journal.position(),
                &self.policy.origin,
            ]),
            job_settings: self.policy.job_settings_hash(&subject.clusters),
            thresholds: self.policy.thresholds,
            master: master(&repository, family).to_owned(),
            releases: self.between().releases(&subject.old_image, &target)?,
            subject,
            base,
            target,
            points,
        })
    }

    fn step(&mut self, state: &Bisection) -> Result<Bisecting, Error> {
        if state.is_finished {
            return Ok(Bisecting::Done(BisectSummary::of(self.policy, self.journal.family(), state).into()));
        } else if let Some(awaited) = &state.awaited {
            return self.follow(state, awaited);
        }
        match (Search { state, thresholds: state.scope.thresholds }).next() {
            Err(Need::Run(image, point)) if !state.is_aborted => self.start(state, *image, point),
            Err(Need::Nightlies(ends)) if !state.is_aborted => {
                let [good, bad] = *ends;
                let listed = match self.between().nightlies(&good, &bad) {
                    Err(error) if error.kind() == PortErrorKind::RateLimited => return Err(error.into()),
                    listed => listed.map_err(|error| self.policy.diagnoser.redact(&error.to_string())),
                };
                let (count, good, bad) =
                    (listed.as_ref().map_or(0, Vec::len), good.selector(), bad.selector());
                self.record(
                    BisectEvent::Listed(listed),
                    format!("{count} nightlies lie between {good} and {bad}"),
                )
            }
            _ => self.record(BisectEvent::Finished, "end the search".to_owned()),
        }
    }

    fn between(&self) -> Between<'_> {
        Between::new(&*self.ports.registry, &*self.ports.upstream, &self.policy.catalog)
    }

    fn candidate(&self, scope: &Scope, image: &ImageRef, since: Timestamp) -> Candidate {
        let candidate = Candidate::new(
            self.journal.family(),
            &scope.master,
            image.clone(),
            scope.base.clone(),
            "",
            since,
        );
        Candidate { is_read_only: true, ..candidate }
    }

    /// Whether this driver was the one to append it.
    fn append(&mut self, event: BisectEvent) -> Result<bool, Error> {
        Ok(self.journal.append(&*self.ports.store, self.now, Event::Bisecting(event))? == Turn::Won)
    }

    fn record(&mut self, event: BisectEvent, step: String) -> Result<Bisecting, Error> {
        Ok(Bisecting::Advanced(if self.append(event)? { Step::new(step) } else { Step::overtaken() }))
    }
}

fn rejected(why: impl Into<String>) -> PortError {
    PortError::new(PortErrorKind::Rejected, "bisect", why)
}

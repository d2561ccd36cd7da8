//! What the plans of one repository's families share.

use std::{
    collections::HashMap,
    fmt,
    sync::{Mutex, OnceLock, PoisonError},
};

use inferx_audit::family::Auditor;
use inferx_baseline::{Baseline, Curves};
use inferx_config::{launch::Launches, repo::Repository};
use inferx_registry::{ImagePolicy, ImageRef, PortError, Resolver, Timestamp};
use inferx_report::pull::Cause;

use super::{Case, Plan, Request, Rivals, remembered::Remembered, rivals::OtherWork, shared::SharedPlans};
use crate::{
    Error, Policy, Ports,
    journal::{Entry, Journal, Journals},
};

/// Plans refreshes of one repository's families. It remembers what it has read, so planning many
/// families with one planner is much cheaper than with one each. It may be shared by threads.
pub struct Planner<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) ports: &'a Ports,
    pub(crate) repository: &'a Repository,
    pub(crate) launches: Launches<'a>,
    pub(crate) curves: Curves<'a>,
    pub(crate) resolver: Resolver<'a>,
    pub(super) remembered: Remembered,
    pub(super) auditor: Auditor<'a>,
    pub(super) changelog_refusal: OnceLock<Result<Option<Cause>, PortError>>,
    rivals: &'a Rivals,
    other_work: OnceLock<Result<OtherWork, Error>>,
    journals: OnceLock<Result<Journals, Error>>,
    shared: SharedPlans,
    full_clusters: Mutex<HashMap<Vec<String>, Vec<String>>>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        policy: &'a Policy,
        rivals: &'a Rivals,
        ports: &'a Ports,
        repository: &'a Repository,
    ) -> Self {
        Self {
            policy,
            ports,
            repository,
            launches: Launches::new(repository),
            curves: Curves::of(repository),
            resolver: Resolver::new(&*ports.registry, &*ports.upstream, &policy.catalog),
            remembered: Remembered::default(),
            auditor: Auditor::new(repository, &*ports.engines, &policy.audit).with_upstream(&*ports.upstream),
            changelog_refusal: OnceLock::new(),
            rivals,
            other_work: OnceLock::new(),
            journals: OnceLock::new(),
            shared: SharedPlans::default(),
            full_clusters: Mutex::default(),
        }
    }

    /// What a refresh would do, by the checks that a refresh makes. It writes nothing and starts no
    /// job, so the nodes are not probed. Capacity counts if there is a port for it, and that answers.
    pub fn plan(&self, request: &Request, now: Timestamp) -> Result<Plan, Error> {
        let curve = self.curves.around([&request.family]);
        // A named image and an earlier refresh are judged by the family that is asked about.
        let last = |family: &str| {
            let latest = self.journals().ok()?.latest(family).ok()?;
            Some(latest.map(|(_, entry)| std::ptr::from_ref(entry)))
        };
        let is_one_plan = curve.len() > 1
            && request.target.is_none()
            && curve.iter().all(|family| last(family).is_some_and(|it| Some(it) == last(&request.family)));
        let make = || self.make_plan(request, now);
        is_one_plan
            .then(|| self.shared.get(&curve, request, now, || make().ok()))
            .flatten()
            .map_or_else(make, Ok)
    }

    /// What an earlier refresh measured with the family's present image. That is its baseline if none is given or published.
    pub fn own_baseline(&self, family: &str, now: Timestamp) -> Result<Option<Baseline>, Error> {
        let request = Request::new(family);
        let case = Case::around(&[family.to_owned()], self, &request, self.journals()?, now, true)?;
        Ok(super::baseline::own(&case, self.repository.family(family)?)?.and_then(Result::ok))
    }

    fn make_plan(&self, request: &Request, now: Timestamp) -> Result<Plan, Error> {
        let none = Journals::default();
        let (journals, unanswered) = match self.journals() {
            Err(Error::Port(error)) => (&none, Some(error)),
            journals => (journals?, None),
        };
        let (case, mut plan) = Case::examined(self, request, journals, now, true)?;
        plan.is_decided &= unanswered.is_none() && !plan.is_in_flight;
        plan.unanswered.extend(unanswered.filter(|error| !plan.unanswered.contains(error)));
        case.describe(&mut plan, None);
        Ok(plan)
    }

    /// The family's image policy. No digest is written where a cluster's enroot would refuse it.
    pub(crate) fn image_policy(&self, family: &str, image: &ImageRef, clusters: &[String]) -> ImagePolicy {
        let policy = self.policy.images.policy_for(family, image);
        let pin = policy.pins() && clusters.iter().all(|cluster| self.policy.preflight.takes_digest(cluster));
        policy.with_pin(pin)
    }

    pub(crate) fn journals(&self) -> Result<&Journals, Error> {
        self.journals.get_or_init(|| Journals::list(&*self.ports.store)).as_ref().map_err(Error::clone)
    }

    /// Whether an entry of `journal` is about all of `families`, and about its own as they are now.
    pub(crate) fn still_applies(
        &self,
        journal: &Journal,
        entry: &Entry,
        families: &[&str],
    ) -> Result<bool, Error> {
        let (subject, lead) = (entry.subject(), journal.family());
        Ok(families.iter().all(|family| subject.families(lead).contains(family))
            && subject.is_unchanged(self.repository, &self.launches, lead)?)
    }

    pub(super) fn other_work(&self) -> Result<&OtherWork, Error> {
        self.other_work
            .get_or_init(|| self.rivals.look(self.ports, self.policy, self.repository))
            .as_ref()
            .map_err(Error::clone)
    }

    /// Those of `clusters` that have no room, as `ask` told the first time.
    pub(super) fn full_clusters(
        &self,
        clusters: &[String],
        ask: impl FnOnce() -> Vec<String>,
    ) -> Vec<String> {
        let mut answers = self.full_clusters.lock().unwrap_or_else(PoisonError::into_inner);
        answers.entry(clusters.to_vec()).or_insert_with(ask).clone()
    }
}

impl fmt::Debug for Planner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").finish_non_exhaustive()
    }
}

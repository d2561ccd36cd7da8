//! From a family to its plan.

use std::{fmt, sync::OnceLock, thread};

use inferx_audit::family::{Auditor, Upgrade, Verdict};
use inferx_config::{
    launch::{EnginePatch, Launches},
    repo::{Family, Repository},
};
use inferx_registry::{Architecture, Provenance, Resolver, Timestamp};
use inferx_report::{
    provenance,
    pull::{Cause, Proposal, finding_sentence},
    text::Bilingual,
};

use super::{Plan, Request, remembered::Remembered, subject::clusters};
use crate::{
    Error, Policy, Ports, SweepProof,
    outage::Since,
    preflight::{self, Probe, Severity},
    tree::Tree,
};

/// Plans refreshes of one repository's families. It remembers what it has read, so planning many
/// families with one planner is much cheaper than with one each. It may be shared by threads.
pub struct Planner<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) ports: &'a Ports,
    pub(crate) repository: &'a Repository,
    pub(crate) launches: Launches<'a>,
    pub(crate) resolver: Resolver<'a>,
    pub(super) dashboard: Option<Remembered<'a>>,
    auditor: Auditor<'a>,
    /// It remembers a failed read too, so an outage taints all of its later plans.
    pub(super) since: Since,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(policy: &'a Policy, ports: &'a Ports, repository: &'a Repository) -> Self {
        Self {
            policy,
            ports,
            repository,
            launches: Launches::new(repository),
            resolver: Resolver::new(&*ports.registry, &*ports.upstream, &policy.catalog),
            dashboard: ports.dashboard.as_deref().map(Remembered::new),
            auditor: Auditor::new(repository, &*ports.engines, &policy.audit),
            since: ports.outages.since_now(),
        }
    }

    /// What a refresh would do. It writes nothing, and asks no cluster anything: capacity, the
    /// nodes and other people's work are looked at when the refresh begins.
    pub fn plan(&self, request: &Request, now: Timestamp) -> Result<Plan, Error> {
        let family = self.repository.family(&request.family)?;
        let mut plan = self.choose(family, request, now)?;
        if plan.provenance.is_some() {
            // The dashboard is asked while the engines' source is read.
            let published = OnceLock::new();
            let ask = || _ = published.get_or_init(|| self.given_or_published(family));
            thread::scope(|scope| {
                drop(thread::Builder::new().spawn_scoped(scope, ask));
                self.edit(family, &mut plan).and_then(|()| self.preflight(family, &mut plan, None))
            })?;
            let found = published.into_inner().unwrap_or_else(|| self.given_or_published(family));
            self.freeze_baseline(family, found, &mut plan)?;
            self.describe(family, &mut plan, None);
        }
        Ok(plan)
    }

    /// A plan that has its image, or says why it has none.
    pub(super) fn choose(&self, family: &Family, request: &Request, now: Timestamp) -> Result<Plan, Error> {
        let mut plan = Plan::new(family.name(), clusters(self.repository, family), family.image()?);
        self.choose_image(&mut plan, request, now);
        Ok(plan)
    }

    /// Audits the launch settings, and makes the proven migrations and the image edit.
    pub(super) fn edit(&self, family: &Family, plan: &mut Plan) -> Result<(), Error> {
        let Some(new) = plan.provenance.clone() else { return Ok(()) };
        plan.obstacles.extend(patching(&self.launches.patches_engine(family)?));
        let upgrade = Upgrade::to(new.image.clone())
            .with_old_commit(plan.old_commit.clone())
            .with_new_commit(new.source_commit().cloned());
        if let Some(audited) = plan.answered(self.auditor.audit(family, &upgrade)) {
            let blockers = || audited.audit.blockers().map(finding_sentence).collect();
            plan.obstacles.extend(match audited.audit.verdict() {
                Verdict::Proceed | Verdict::Incomplete | Verdict::NotAudited => None,
                Verdict::Incompatible => Some(Cause::SettingsRejected(blockers())),
                _ => Some(Cause::SettingsInDoubt(blockers())),
            });
            (plan.audit, plan.migration) = (Some(audited.audit), audited.changes);
        }
        match Tree::guarded(self.repository, family.name(), plan.migration.clone()).bumped(&new.image) {
            Ok((tree, notes)) => (plan.changes, plan.notes) = (tree.changes, notes),
            Err(cause) => plan.obstacles.push(cause),
        }
        Ok(())
    }

    pub(super) fn preflight(
        &self,
        family: &Family,
        plan: &mut Plan,
        probe: Option<&dyn Probe>,
    ) -> Result<(), Error> {
        let Some(new) = &plan.provenance else { return Ok(()) };
        let architectures = architectures(new);
        let subject =
            preflight::Subject::new(self.repository, family, &new.image).with_architectures(&architectures);
        let readiness = self.policy.preflight.check(&subject, probe)?;
        if readiness.is_blocked() {
            let faults = readiness.findings().iter().filter(|finding| finding.severity() == Severity::Error);
            plan.obstacles.push(Cause::Unready(faults.map(|finding| finding.sentence()).collect()));
        }
        plan.readiness = Some(readiness);
        Ok(())
    }

    pub(super) fn describe(&self, family: &Family, plan: &mut Plan, proof: Option<SweepProof>) {
        let (Some(new), Some(baseline)) = (&plan.provenance, &plan.baseline) else { return };
        let findings = plan.readiness.iter().flat_map(|readiness| readiness.findings());
        let mut proposal = Proposal::new(family, &plan.old_image, &new.image, baseline);
        proposal.audit = plan.audit.as_ref();
        proposal.image_facts = plan.reason.iter().cloned().chain(provenance::facts(new)).collect();
        proposal.notes =
            plan.notes.iter().map(Bilingual::same).chain(findings.map(|it| it.sentence())).collect();
        proposal.has_no_manifest = proof == Some(SweepProof::RegeneratedMatrix);
        plan.description = Some(proposal.describe(&self.policy.title_prefix, self.policy.languages));
    }
}

/// A patch in a branch may never run for this family, which only a person can tell.
fn patching(patches: &[EnginePatch]) -> Option<Cause> {
    let places = patches.iter().map(|patch| format!("{}: {}", patch.location, patch.what)).collect();
    match patches {
        [] => None,
        _ if patches.iter().all(|patch| patch.conditional) => Some(Cause::MayPatchEngine(places)),
        _ => Some(Cause::PatchesEngine(places)),
    }
}

fn architectures(image: &Provenance) -> Vec<Architecture> {
    let known = [Architecture::Amd64, Architecture::Arm64];
    known.into_iter().filter(|&architecture| image.lacks(&[architecture]).is_empty()).collect()
}

impl fmt::Debug for Planner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").finish_non_exhaustive()
    }
}

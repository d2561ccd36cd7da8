//! The checks that come before any run. `plan`, `refresh` and `sweep` all go through this one list.

use inferx_audit::family::{Upgrade, Verdict};
use inferx_config::{launch::EnginePatch, repo::Family};
use inferx_registry::{Architecture, Provenance, Timestamp};
use inferx_report::{
    findings, provenance,
    pull::{Cause, Proposal, Rival, finding_sentence},
    text::Bilingual,
};

use super::{Plan, Planner, Request, baseline, capacity::clusters_without_room, image, memory};
use crate::{
    BranchMove, Error, PullState, SweepProof, UpcomingStep,
    journal::{Journal, Subject},
    preflight,
    tree::{Tree, TreeError},
};

/// Adds what it finds to the plan: evidence, an obstacle or an unanswered question.
type Check = fn(&Case<'_, '_>, &mut Plan) -> Result<(), Error>;

/// The cheap and lasting ones come first. The first that does not pass decides how a refresh ends.
const CHECKS: [Check; 10] = [
    earlier_outcome,
    other_work,
    image::choose,
    known_incompatible,
    settings_and_edit,
    changelog,
    baseline::freeze,
    preflight,
    known_unready,
    capacity,
];

/// One family that may be refreshed, and what is known about it.
pub(crate) struct Case<'a, 'p> {
    pub(crate) planner: &'a Planner<'p>,
    pub(crate) family: &'a Family,
    pub(crate) subject: Subject,
    pub(crate) request: &'a Request,
    pub(crate) journal: &'a Journal,
    /// Every family's journal.
    pub(crate) journals: &'a [Journal],
    pub(crate) now: Timestamp,
    /// A dry run starts no probe, and goes on past an obstacle to show all the evidence.
    pub(crate) is_dry_run: bool,
}

impl Case<'_, '_> {
    pub(super) fn examine(&self) -> Result<Plan, Error> {
        let mut plan = Plan::new(self.family.name(), &self.subject);
        for check in CHECKS {
            let was_clear = plan.is_clear();
            match check(self, &mut plan) {
                Ok(()) => {}
                Err(Error::Port(error)) => plan.unanswered.push(error),
                Err(error) if was_clear => return Err(error),
                // A refresh would have ended before it met this fault.
                Err(_) => break,
            }
            plan.is_decided |= was_clear && !plan.obstacles.is_empty() && plan.unanswered.is_empty();
            if !plan.is_clear() && !self.is_dry_run {
                break;
            }
        }
        Ok(plan)
    }

    /// Writes the pull request's text, if the plan has got that far.
    pub(super) fn describe(&self, plan: &mut Plan, proof: Option<SweepProof>) {
        let (Some(new), Some(baseline)) = (&plan.provenance, &plan.baseline) else { return };
        let findings = plan.readiness.iter().flat_map(|readiness| readiness.findings());
        let mut proposal = Proposal::new(self.family, &plan.old_image, &new.image, baseline);
        proposal.audit = plan.audit.as_ref();
        proposal.waivers = &plan.waivers;
        proposal.image_facts = plan.reason.iter().cloned().chain(provenance::facts(new)).collect();
        proposal.notes =
            plan.notes.iter().map(Bilingual::same).chain(findings.map(findings::sentence)).collect();
        proposal.has_no_manifest = proof == Some(SweepProof::RegeneratedMatrix);
        let policy = self.planner.policy;
        plan.description = Some(proposal.describe(&policy.title_prefix, policy.languages));
    }
}

/// An ended refresh stands during its cooldown, and a validated one while its pull request is open.
/// One that was declined cost nothing, so it is simply tried again.
fn earlier_outcome(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    plan.is_in_flight = case.journal.in_flight().is_some();
    let Some(last) = case.journal.entries().last().filter(|_| !case.request.again) else { return Ok(()) };
    let (Some(refresh), Some((ended, cause))) = (last.refresh(), last.end()) else { return Ok(()) };
    if !case.request.is_met_by(&refresh.claim.image) || refresh.claim.subject.config != case.subject.config {
        return Ok(());
    }
    let awaits_review = || match refresh.pull_number().filter(|_| *cause == Cause::Verified) {
        Some(number) => case.planner.ports.forge.pull(number).map(|pull| pull.state.is_open()),
        None => Ok(false),
    };
    if memory::stands_until(case.planner.policy, last, &case.subject, case.now).is_some() || awaits_review()?
    {
        plan.obstacles.push(cause.clone());
        plan.repeats = Some(ended);
    }
    Ok(())
}

fn other_work(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    // The family's own branch and pull request are no rivals of the refresh that made them.
    if plan.is_in_flight || plan.repeats.is_some() {
        return Ok(());
    }
    let planner = case.planner;
    let rival = planner.other_work()?.against(planner.repository, &planner.launches, case.family)?;
    if let Some(Rival::Branch(name)) = &rival {
        plan.leftover = leftover(case, name)?;
    }
    plan.obstacles.extend(rival.filter(|_| plan.leftover.is_none()).map(Cause::Contested));
    Ok(())
}

/// The deletion of the branch, if it is just as a validated refresh left it and its pull request
/// has been closed since. Nobody else would delete it, and it would claim the family for ever.
fn leftover(case: &Case<'_, '_>, name: &str) -> Result<Option<BranchMove>, Error> {
    let forge = &case.planner.ports.forge;
    let last = case.journal.refreshes().next();
    let last = last.filter(|it| it.cause == Some(Cause::Verified) && it.claim.branch == name);
    let Some((head, number)) = last.and_then(|it| it.head().zip(it.pull_number())) else {
        return Ok(None);
    };
    let pull = forge.pull(number)?;
    let is_given_up =
        pull.state == PullState::Closed && !pull.labels.contains(&case.planner.policy.handoff_label);
    let is_unmoved = forge.branches(name)?.iter().any(|it| it.name == name && it.head == head.commit);
    Ok((is_given_up && is_unmoved).then(|| BranchMove::new(name, Some(head.commit.clone()), None)))
}

fn known_incompatible(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let new = plan.provenance.as_ref().filter(|_| !case.request.again);
    let found = new.and_then(|new| memory::found_incompatible(case.journal, &case.subject, &new.digest));
    plan.obstacles.extend(found.map(Cause::KnownIncompatible));
    Ok(())
}

/// Audits the launch settings, and makes the proven migrations and the image edit.
fn settings_and_edit(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let Some(new) = plan.provenance.clone() else { return Ok(()) };
    let (planner, family) = (case.planner, case.family);
    plan.obstacles.extend(patching(&planner.launches.patches_engine(family)?));
    let upgrade = Upgrade::to(new.image.clone())
        .with_old_commit(plan.old_commit.clone())
        .with_new_commit(new.source_commit().cloned());
    if let Some(audited) = plan.answered(planner.auditor.audit(family, &upgrade)) {
        let blockers = || audited.audit.blockers().map(finding_sentence).collect();
        plan.obstacles.extend(match audited.audit.verdict() {
            Verdict::Proceed | Verdict::Incomplete | Verdict::NotAudited => None,
            Verdict::Incompatible => Some(Cause::SettingsRejected(blockers())),
            _ => Some(Cause::SettingsInDoubt(blockers())),
        });
        (plan.audit, plan.migration) = (Some(audited.audit), audited.changes);
    }
    match Tree::guarded(planner.repository, family.name(), plan.migration.clone()).bumped(&new.image) {
        Ok((tree, notes)) => (plan.changes, plan.notes) = (tree.changes, notes),
        Err(error) => plan.obstacles.push(error.cause()?),
    }
    Ok(())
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

/// The entry is only appended after the smoke run, which is too late to find that it cannot be.
fn changelog(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let unchanged = || Tree::guarded(case.planner.repository, case.family.name(), Default::default());
    let refusal = || {
        unchanged().with_changelog_entry("Update the image.", None).err().map(TreeError::cause).transpose()
    };
    if plan.provenance.is_some() {
        plan.obstacles.extend(case.planner.changelog_refusal.get_or_init(refusal).clone()?);
    }
    Ok(())
}

fn preflight(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let Some(new) = &plan.provenance else { return Ok(()) };
    let (planner, architectures) = (case.planner, architectures(new));
    let subject = preflight::Subject::new(planner.repository, case.family, &new.image)
        .with_architectures(&architectures);
    let probe = planner.ports.probe.as_deref().filter(|_| !case.is_dry_run);
    let readiness = planner.policy.preflight.check(&subject, probe)?;
    if readiness.is_blocked() {
        let faults = readiness.findings().iter().filter(|finding| finding.blocks());
        plan.obstacles.push(Cause::Unready(faults.map(findings::sentence).collect()));
    }
    plan.readiness = Some(readiness);
    Ok(())
}

fn architectures(image: &Provenance) -> Vec<Architecture> {
    let known = [Architecture::Amd64, Architecture::Arm64];
    known.into_iter().filter(|&architecture| image.lacks(&[architecture]).is_empty()).collect()
}

fn known_unready(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    if plan.readiness.as_ref().is_some_and(|it| !it.all_nodes_ready()) && !case.request.again {
        let found = memory::found_unready(case.planner.policy, case.journals, &case.subject, case.now);
        plan.obstacles.extend(found.map(Cause::KnownUnready));
    }
    Ok(())
}

/// A dry run asks only if the answer would decide, asks once about each set of clusters, and does
/// without an answer: a plan is often made where the clusters cannot be reached.
fn capacity(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let (planner, upcoming) = (case.planner, UpcomingStep::new(case.family.name(), None));
    let ask = || clusters_without_room(planner.policy, planner.ports, &case.subject, upcoming, case.now);
    let full = match case.is_dry_run {
        false => ask()?,
        true if !plan.is_clear() || plan.is_in_flight => Vec::new(),
        true => planner.full_clusters(&case.subject.clusters, || ask().unwrap_or_default()),
    };
    plan.obstacles.extend((!full.is_empty()).then_some(Cause::NoRoom(full)));
    Ok(())
}

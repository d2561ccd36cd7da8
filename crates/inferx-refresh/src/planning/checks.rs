//! The checks that come before any run. `plan`, `refresh` and `sweep` all go through this one list.

use std::{cmp::Reverse, collections::BTreeSet};

use inferx_audit::family::{Audit, Obstacle, Remedy, Verdict};
use inferx_config::{
    edit::{Group, Refusal},
    launch::{EnginePatch, Index},
};
use inferx_registry::{Architecture, Provenance};
use inferx_report::{
    findings, provenance,
    pull::{Cause, Mover, Proposal, Rival, finding_sentence},
    text::Bilingual,
};

use super::{Case, Plan, baseline, capacity::clusters_without_room, fallback, image, memory};
use crate::{
    BranchMove, Error, PullState, SweepProof, UpcomingStep,
    journal::Journal,
    preflight::{self, Readiness},
    rehearsal, repair, stream_interval,
    tree::{Tree, TreeError},
};

/// Adds what it finds to the plan: evidence, an obstacle or an unanswered question.
type Check = fn(&Case<'_, '_>, &mut Plan) -> Result<(), Error>;

/// The cheap and lasting ones come first. The first that does not pass decides how a refresh ends.
const CHECKS: [Check; 13] = [
    earlier_outcome,
    siblings,
    other_work,
    image::choose,
    known_incompatible,
    settings_and_edit,
    known_repairs,
    changelog,
    baseline::freeze,
    preflight,
    known_unready,
    rehearse,
    capacity,
];

impl Case<'_, '_> {
    /// Stops early if other families have to join. What stood in the way of a `narrower` case still does.
    pub(super) fn examine(&self, narrower: Option<Plan>) -> Result<Plan, Error> {
        let mut plan = Plan::new(&self.request.family, self.lead.name(), &self.subject);
        if let Some(Plan { obstacles, unanswered, is_decided, .. }) = narrower {
            (plan.obstacles, plan.unanswered, plan.is_decided) = (obstacles, unanswered, is_decided);
        }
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
            if !plan.sharers.is_empty() || (!plan.is_clear() && !self.is_dry_run) {
                break;
            }
        }
        keep_firsts(&mut plan.obstacles);
        Ok(plan)
    }

    /// Writes the pull request's text, if the plan has got that far.
    pub(super) fn describe(&self, plan: &mut Plan, proof: Option<SweepProof>) {
        let movers = self.families.iter().zip(&plan.members).map(|(family, member)| {
            let mut mover = Mover::new(family, &member.old_image, member.baseline.as_ref()?);
            mover.audit = member.audit.as_ref();
            Some(mover)
        });
        let (Some(new), Some(movers)) = (&plan.provenance, movers.collect::<Option<Vec<_>>>()) else {
            return;
        };
        let findings = plan.readiness.iter().flat_map(|readiness| readiness.findings());
        let mut proposal = Proposal::new(movers, &new.image);
        proposal.branch = self.subject.branch.as_ref().map(|branch| branch.name.as_str());
        proposal.waivers = &plan.waivers;
        proposal.cautions = plan.cautions();
        proposal.image_facts = plan.reason.iter().cloned().chain(provenance::facts(new)).collect();
        proposal.notes =
            plan.notes.iter().map(Bilingual::same).chain(findings.map(findings::sentence)).collect();
        proposal.notes.extend(rehearsal::notes(&plan.rehearsed));
        proposal.setting_changes = rehearsal::changes(&plan.rehearsed);
        proposal.has_no_manifest = proof == Some(SweepProof::RegeneratedMatrix);
        let policy = self.planner.policy;
        plan.description = Some(proposal.describe(&policy.title_prefix, policy.languages));
    }
}

/// An ended refresh stands during its cooldown, and a validated one while its pull request is open.
/// One that was declined cost nothing, so it is simply tried again.
fn earlier_outcome(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let latest = case.journals.latest(&case.request.family)?;
    plan.is_in_flight = latest.is_some_and(|(_, entry)| entry.end().is_none());
    let Some((journal, last)) = latest.filter(|_| !case.request.again) else { return Ok(()) };
    let (Some(refresh), Some((ended, cause))) = (last.refresh(), last.end()) else { return Ok(()) };
    if !case.request.is_met_by(&refresh.claim.image)
        || !case.planner.still_applies(journal, last, &case.names())?
    {
        return Ok(());
    }
    let awaits_review = || match refresh.pull_number().filter(|_| *cause == Cause::Verified) {
        Some(number) => case.planner.ports.forge.pull(number).map(|pull| pull.state.is_open()),
        None => Ok(false),
    };
    if memory::stands_until(case.planner.policy, last, case.now).is_some() || awaits_review()? {
        plan.obstacles.push(cause.clone());
        plan.repeats = Some(ended);
    }
    Ok(())
}

/// A run without one of them would erase its points, or leave it with a file that it cannot launch.
fn siblings(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    plan.obstacles.extend(case.faults.iter().cloned());
    for name in if plan.is_in_flight { Vec::new() } else { case.names() } {
        if case.journals.in_flight(name)?.is_some() {
            plan.obstacles.push(Cause::Contested(Rival::Refresh(name.to_owned())));
            break;
        }
    }
    Ok(())
}

fn other_work(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    // The family's own branch and pull request are no rivals of the refresh that made them.
    if plan.is_in_flight || plan.repeats.is_some() {
        return Ok(());
    }
    let planner = case.planner;
    let rival = planner.other_work()?.against(
        planner.repository,
        &planner.launches,
        &planner.curves,
        &case.families,
    )?;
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
    let claims = case
        .journals
        .iter()
        .flat_map(Journal::refreshes)
        .filter(|it| it.claim.branch == name && !it.is_read_only());
    let last = claims.min_by_key(|it| Reverse(it.began)).filter(|it| it.cause == Some(Cause::Verified));
    let Some((last, number)) = last.and_then(|it| Some((it, it.pull_number()?))) else {
        return Ok(None);
    };
    let pull = forge.pull(number)?;
    let is_given_up =
        pull.state == PullState::Closed && !pull.labels.contains(&case.planner.policy.handoff_label);
    let unmoved =
        forge.branches(name)?.into_iter().find(|it| it.name == name && last.own_head(&it.head).is_some());
    Ok(unmoved.filter(|_| is_given_up).map(|branch| BranchMove::new(name, Some(branch.head), None)))
}

fn known_incompatible(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let new = plan.provenance.as_ref().filter(|_| !case.request.again);
    let found = new.and_then(|new| memory::found_incompatible(&case.journal, &case.subject, &new.digest));
    plan.obstacles.extend(found.map(Cause::KnownIncompatible));
    Ok(())
}

/// Audits the launch settings, and makes the proven migrations and the image edit.
fn settings_and_edit(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let Some(new) = plan.provenance.clone() else { return Ok(()) };
    let (planner, families) = (case.planner, &case.families);
    let mut patches = Vec::new();
    for family in families {
        patches.extend(planner.launches.patches_engine(family)?);
    }
    let audited = planner.auditor.audit_together(&plan.upgrades(families, &new));
    let (audits, migration) = plan.answered(audited).map(|it| (it.audits, it.changes)).unwrap_or_default();
    // This comes before others are asked to join, since an earlier release may leave their files alone.
    if fallback::take(case, plan, &audits)? {
        known_incompatible(case, plan)?;
        return settings_and_edit(case, plan);
    }
    let migrated =
        (!migration.is_empty()).then(|| planner.repository.with_changes(&migration)).transpose()?;
    let (lowered, notes) =
        stream_interval::lower(migrated.as_ref().unwrap_or(planner.repository), &case.names())?;
    let migration = migration.then(lowered);
    let bump = Group::new(planner.repository, families.iter().copied()).bump(&migration, &new.image);

    let (index, names) = (Index::of(planner.repository)?, case.names());
    let mut sharers: BTreeSet<_> = audits.iter().flat_map(shared_with).collect();
    sharers.extend(migration.paths().flat_map(|path| index.shared_with(path, &names)));
    if let Err(Refusal::Shared { families, .. }) = &bump {
        sharers.extend(families.iter().map(String::as_str));
    }
    // Families that are at fault have been asked for already.
    sharers.retain(|name| !names.contains(name) && case.faults.is_empty());
    if !sharers.is_empty() {
        plan.sharers = sharers.into_iter().map(str::to_owned).collect();
        return Ok(());
    }

    plan.obstacles.extend(patching(&patches).into_iter().chain(rejection(&audits)));
    plan.members.iter_mut().zip(audits).for_each(|(member, audit)| member.audit = Some(audit));
    plan.migration = migration;
    match bump {
        Ok(bump) => {
            plan.notes = bump.notes.iter().map(ToString::to_string).chain(notes).collect();
            plan.changes = bump.changes;
        }
        Err(refusal) => plan.obstacles.push(TreeError::from(refusal).cause()?),
    }
    Ok(())
}

/// Those that would change something in these families. They are no obstacle.
fn known_repairs(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let (Some(new), planner) = (&plan.provenance, case.planner) else { return Ok(()) };
    for known in repair::known_repairs(case.journals, planner.repository, &new.digest, case.lead.hardware()) {
        let changes =
            known.fix().changes((planner.repository, &planner.policy.audit), &case.names(), None)?;
        plan.known_repairs.extend((!changes.is_empty()).then_some(known));
    }
    Ok(())
}

/// The families for whose sake a migration that is needed was not made.
fn shared_with(audit: &Audit) -> impl Iterator<Item = &str> {
    let names = audit.blockers().filter_map(|finding| match &finding.remedy {
        Some(Remedy::Withheld(_, Obstacle::Shared(names))) => Some(names),
        _ => None,
    });
    names.flatten().map(String::as_str)
}

fn rejection(audits: &[Audit]) -> Option<Cause> {
    let mut blockers = audits.iter().flat_map(Audit::blockers).map(finding_sentence).collect();
    keep_firsts(&mut blockers);
    match audits.iter().map(Audit::verdict).max()? {
        Verdict::Proceed | Verdict::Incomplete | Verdict::NotAudited => None,
        Verdict::Incompatible => Some(Cause::SettingsRejected(blockers)),
        _ => Some(Cause::SettingsInDoubt(blockers)),
    }
}

fn keep_firsts<T: PartialEq>(items: &mut Vec<T>) {
    for item in std::mem::take(items) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}

/// A patch in a branch may never run for this family, which only a person can tell.
fn patching(patches: &[EnginePatch]) -> Option<Cause> {
    let mut places = patches.iter().map(|patch| format!("{}: {}", patch.location, patch.what)).collect();
    keep_firsts(&mut places);
    match patches {
        [] => None,
        _ if patches.iter().all(|patch| patch.conditional) => Some(Cause::MayPatchEngine(places)),
        _ => Some(Cause::PatchesEngine(places)),
    }
}

/// The entry is only appended after the smoke run, which is too late to find that it cannot be.
fn changelog(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let unchanged = || Tree::guarded(case.planner.repository, &case.names(), Default::default());
    let refusal = || {
        unchanged().with_changelog_entry("Update the image.", None).err().map(TreeError::cause).transpose()
    };
    if plan.provenance.is_some() {
        plan.obstacles.extend(case.planner.changelog_refusal.get_or_init(refusal).clone()?);
    }
    Ok(())
}

pub(super) fn preflight(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let Some(new) = &plan.provenance else { return Ok(()) };
    let (planner, architectures) = (case.planner, architectures(new));
    let probe = planner.ports.probe.as_deref().filter(|_| !case.is_dry_run);
    let check = |family| {
        let subject = preflight::Subject::new(planner.repository, family, &new.image);
        planner
            .policy
            .preflight
            .check(&subject.with_architectures(&architectures).with_driver(new.driver.as_ref()), probe)
    };
    let each = case.families.iter().copied().map(check).collect::<Result<Vec<_>, _>>()?;
    let Some(readiness) = each.into_iter().reduce(Readiness::and) else { return Ok(()) };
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

/// It takes some seconds, so it is done only where it would decide.
fn rehearse(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let Some(image) = plan.image().filter(|_| plan.is_clear() && !plan.is_in_flight) else { return Ok(()) };
    let (planner, changes) = (case.planner, &plan.migration);
    plan.rehearsed = rehearsal::rehearse(
        (planner.policy, planner.ports),
        planner.repository,
        &case.families,
        changes,
        image,
    )?;
    let rejections = rehearsal::rejections(&plan.rehearsed);
    plan.obstacles.extend((!rejections.is_empty()).then_some(Cause::SettingsRejected(rejections)));
    Ok(())
}

/// A dry run asks only if the answer would decide, asks once about each set of clusters, and does
/// without an answer: a plan is often made where the clusters cannot be reached.
pub(super) fn capacity(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    let (planner, upcoming) = (case.planner, UpcomingStep::new(case.lead.name(), None));
    let ask = || clusters_without_room(planner.policy, planner.ports, &case.subject, upcoming, case.now);
    let full = match case.is_dry_run {
        false => ask()?,
        true if !plan.is_clear() || plan.is_in_flight => Vec::new(),
        true => planner.full_clusters(&case.subject.clusters, || ask().unwrap_or_default()),
    };
    plan.obstacles.extend((!full.is_empty()).then_some(Cause::NoRoom(full)));
    Ok(())
}

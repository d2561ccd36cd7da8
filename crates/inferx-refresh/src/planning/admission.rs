//! Whether a refresh may begin: its plan, and all that only matters once GPUs are at stake.

use inferx_config::repo::Family;
use inferx_registry::{CommitId, PortError, PortErrorKind, Timestamp};
use inferx_report::pull::{Cause, Change, Rival};

use super::{OtherWork, Plan, Planner, Request, memory, rivals, subject};
use crate::{
    BranchMove, Candidate, CapacityRequest, Error, MissingPort, Occasion, Policy, Ports, PullState, Room,
    SweepProof,
    hash::short_hash,
    journal::{Claim, Declined, Edit, Entry, Event, Journal, Subject, Turn},
    progress::{Progress, Step, Summary},
};

/// What is known about the world when a family is considered.
pub(crate) struct Admission<'a, 'p> {
    pub(crate) planner: &'a Planner<'p>,
    pub(crate) base: &'a CommitId,
    pub(crate) others: &'a OtherWork,
    /// Every family's journal.
    pub(crate) journals: &'a [Journal],
    pub(crate) now: Timestamp,
}

/// A step of planning, which may add an obstacle.
type Check<'a> = dyn Fn(&mut Plan) -> Result<(), Error> + 'a;

/// The clusters of `subject` that have no room, or did not say.
pub(crate) fn clusters_without_room(
    policy: &Policy,
    ports: &Ports,
    subject: &Subject,
    occasion: Occasion,
    now: Timestamp,
) -> Result<Vec<String>, Error> {
    if !policy.checks_capacity {
        return Ok(Vec::new());
    }
    let capacity = ports.capacity.as_ref().ok_or(Error::MissingPort(MissingPort::Capacity))?;
    let rooms = capacity.room(&CapacityRequest {
        clusters: subject.clusters.clone(),
        now,
        occasion: Some(occasion),
    })?;
    let lacking =
        subject.clusters.iter().enumerate().filter(|(index, _)| rooms.get(*index) != Some(&Room::Available));
    Ok(lacking.map(|(_, cluster)| cluster.clone()).collect())
}

impl Admission<'_, '_> {
    /// Claims the family, or ends its refresh before it has begun.
    pub(crate) fn begin(
        &self,
        journal: &mut Journal,
        family: &Family,
        subject: Subject,
        request: &Request,
    ) -> Result<Progress, Error> {
        let planner = self.planner;
        let rival = self.others.against(planner.repository, &planner.launches, family);
        let leftover = match &rival {
            Some(Rival::Branch(name)) => self.leftover(journal, name)?,
            _ => None,
        };
        if let Some(rival) = rival.filter(|_| leftover.is_none()) {
            return self.decline(
                journal,
                Declined { subject, image: None, cause: Cause::Contested(rival), unready_nodes: Vec::new() },
            );
        }
        let mut plan = planner.choose(family, request, self.now)?;
        let proof = self.examine(journal, family, &subject, request, &mut plan);
        planner.since.all_was_read()?;
        let proof = proof?;
        if let Some(error) = plan.unanswered.pop() {
            return Err(error.into());
        }
        if let Some(cause) = plan.obstacles.first().cloned() {
            let unready_nodes = plan.readiness.as_ref().map(|it| it.unready_nodes()).unwrap_or_default();
            return self
                .decline(journal, Declined { subject, image: plan.image().cloned(), cause, unready_nodes });
        }
        let incomplete =
            || PortError::new(PortErrorKind::Malformed, "plan", "it has no obstacle, and yet is not whole");
        let claim = proof
            .and_then(|proof| self.claim(journal, family, subject, plan, proof))
            .ok_or_else(incomplete)?;
        let claim = Claim { smoke: claim.smoke.filter(|_| !request.again), ..claim };
        match leftover.map(|deletion| planner.ports.forge.move_branch(&deletion)) {
            Some(Err(error)) if error.kind() == PortErrorKind::Conflict => {
                return Ok(Progress::Advanced(Step::overtaken()));
            }
            deleted => deleted.transpose()?,
        };
        let words = format!("claim the family for {}", claim.image);
        Ok(Progress::Advanced(
            match journal.append(&*planner.ports.store, self.now, Event::Claimed(claim.into()))? {
                Turn::Won => Step::new(words),
                Turn::Lost => Step::overtaken(),
            },
        ))
    }

    /// The deletion of the branch, if it is just as a validated refresh left it and its pull request
    /// has been closed since. Nobody else would delete it, and it would claim the family for ever.
    fn leftover(&self, journal: &Journal, name: &str) -> Result<Option<BranchMove>, Error> {
        let forge = &self.planner.ports.forge;
        let last = journal
            .refreshes()
            .next()
            .filter(|it| it.cause == Some(Cause::Verified) && it.claim.branch == name);
        let Some((head, number)) = last.and_then(|it| it.head().zip(it.pull_number())) else {
            return Ok(None);
        };
        let pull = forge.pull(number)?;
        let is_given_up =
            pull.state == PullState::Closed && !pull.labels.contains(&self.planner.policy.handoff_label);
        let is_unmoved = forge.branches(name)?.iter().any(|it| it.name == name && it.head == head.commit);
        Ok((is_given_up && is_unmoved).then(|| BranchMove::new(name, Some(head.commit.clone()), None)))
    }

    /// Goes through the checks, the cheap and lasting ones first, until one stands in the way.
    fn examine(
        &self,
        journal: &Journal,
        family: &Family,
        subject: &Subject,
        request: &Request,
        plan: &mut Plan,
    ) -> Result<Option<SweepProof>, Error> {
        let planner = self.planner;
        let (policy, ports) = (planner.policy, planner.ports);
        let Some(new) = plan.provenance.clone() else { return Ok(None) };
        let runner = ports.runner()?;
        let checks: [&Check<'_>; 6] = [
            &|plan| {
                let found =
                    memory::found_incompatible(journal, subject, &new.digest).filter(|_| !request.again);
                plan.obstacles.extend(found.map(Cause::KnownIncompatible));
                Ok(())
            },
            &|plan| planner.edit(family, plan),
            &|plan| planner.freeze_baseline(family, planner.given_or_published(family), plan),
            &|plan| planner.preflight(family, plan, ports.probe.as_deref()),
            &|plan| {
                let cleared = request.again || plan.readiness.as_ref().is_some_and(|it| it.all_nodes_ready());
                let found =
                    memory::found_unready(policy, self.journals, subject, self.now).filter(|_| !cleared);
                plan.obstacles.extend(found.map(Cause::KnownUnready));
                Ok(())
            },
            &|plan| {
                let occasion = Occasion::new(family.name(), None);
                let full = clusters_without_room(policy, ports, subject, occasion, self.now)?;
                plan.obstacles.extend((!full.is_empty()).then_some(Cause::NoRoom(full)));
                Ok(())
            },
        ];
        for check in checks {
            if plan.is_clear() {
                check(plan)?;
            }
        }
        if !plan.is_clear() {
            return Ok(None);
        }
        let master = subject::master(planner.repository, family);
        let candidate = Candidate::new(
            family.name(),
            master,
            new.image,
            self.base.clone(),
            self.branch(family),
            self.now,
        );
        let proof = runner.prepare(&candidate)?;
        planner.describe(family, plan, Some(proof));
        Ok(Some(proof))
    }

    fn branch(&self, family: &Family) -> String {
        let (_, candidate_id) = rivals::ids(self.planner.repository, family);
        format!("{}{candidate_id}", self.planner.policy.branch_prefix)
    }

    fn claim(
        &self,
        journal: &Journal,
        family: &Family,
        subject: Subject,
        plan: Plan,
        proof: SweepProof,
    ) -> Option<Claim> {
        let new = plan.provenance?;
        let migrations = plan.audit?.migrations().into_iter().cloned().collect();
        let migration = Edit { diff: plan.migration.diff(), change: Change::Image(migrations) };
        let (time, place) = (self.now.to_string(), journal.position());
        Some(Claim {
            id: short_hash(&[&family.name(), &self.base.as_str(), &time, &place]),
            master: subject::master(self.planner.repository, family).to_owned(),
            base: self.base.clone(),
            branch: self.branch(family),
            smoke: memory::passed_smoke(journal, &subject, &new.digest, &migration.diff),
            old_commit: plan.old_commit,
            new_commit: new.source_commit().cloned(),
            image: new.image,
            digest: new.digest,
            baseline: plan.baseline?,
            description: plan.description?,
            budget: self.planner.policy.budget,
            avoid_nodes: plan.readiness?.unready_nodes(),
            subject,
            migration,
            proof,
        })
    }

    /// Ends the refresh. What an operator may have to act on is recorded, once for each cooldown;
    /// what passes by itself is not.
    fn decline(&self, journal: &mut Journal, declined: Declined) -> Result<Progress, Error> {
        let (policy, outcome) = (self.planner.policy, declined.cause.outcome());
        let passing = matches!(
            declined.cause,
            Cause::UpToDate(_) | Cause::Contested(_) | Cause::NoRoom(_) | Cause::KnownUnready(_)
        );
        let known = matches!(
            journal.entries().last(),
            Some(Entry::Declined(at, last)) if **last == declined && self.now < *at + policy.cooldown(outcome)
        );
        let summary =
            Summary::of(policy, journal.family(), &Entry::Declined(self.now, declined.clone().into()));
        if !passing
            && !known
            && journal.append(&*self.planner.ports.store, self.now, Event::Declined(declined.into()))?
                == Turn::Lost
        {
            return Ok(Progress::Advanced(Step::overtaken()));
        }
        Ok(Progress::Done(outcome, summary.into()))
    }
}

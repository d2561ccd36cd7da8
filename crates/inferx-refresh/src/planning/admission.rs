//! Turning a plan into a claim, or into the record of why there is none.

use inferx_audit::family::Audit;
use inferx_registry::{CommitId, PortError, PortErrorKind};
use inferx_report::pull::{Cause, Change};

use super::{Case, Plan, Planner, memory, rivals, subject};
use crate::{
    Candidate, Error, SweepProof,
    hash::short_hash,
    journal::{Claim, Declined, Edit, Entry, Event, Journal, Turn},
    progress::{Progress, Step, Summary},
};

impl Case<'_, '_> {
    /// Claims the families on `base`, or ends their refresh before it has begun. Gives the lead's journal
    /// as it is afterwards.
    pub(crate) fn begin(&self, mut plan: Plan, base: &CommitId) -> Result<(Progress, Journal), Error> {
        let mut journal = self.journal.clone();
        if let Some(error) = plan.unanswered.pop() {
            return Err(error.into());
        }
        let progress = match (plan.obstacles.first().cloned(), self.journals.latest(&plan.family)?) {
            _ if plan.is_in_flight => Progress::Advanced(Step::overtaken()),
            (Some(cause), Some((filed, last))) if plan.repeats.is_some() => {
                let summary = Summary::of(self.planner.policy, filed.family(), last);
                Progress::Done(cause.outcome(), summary.seen_by(&plan.family).into())
            }
            (Some(Cause::Contested(_)), _) if self.was_overtaken()? => Progress::Advanced(Step::overtaken()),
            (Some(cause), _) => self.decline(&mut journal, &plan, cause)?,
            (None, _) => self.admit(&mut journal, plan, base)?,
        };
        Ok((progress, journal))
    }

    /// Another driver's claim of the family, made since the journals were read, must not pass for a rival's.
    fn was_overtaken(&self) -> Result<bool, Error> {
        self.journals.of(&self.request.family)?.is_stale(&*self.planner.ports.store)
    }

    fn admit(&self, journal: &mut Journal, mut plan: Plan, base: &CommitId) -> Result<Progress, Error> {
        let (ports, leftover) = (self.planner.ports, plan.leftover.take());
        let Planner { repository, curves, policy, .. } = self.planner;
        let candidate_id = rivals::candidate_id(repository, curves, self.lead, &self.families);
        let mut candidate = Candidate::new(
            self.lead.name(),
            subject::master(repository, self.lead),
            plan.image().ok_or_else(incomplete)?.clone(),
            base.clone(),
            format!("{}{candidate_id}", policy.branch_prefix),
            self.now,
        );
        candidate.siblings = self.subject.siblings.keys().cloned().collect();
        // The journals were not read at one instant, so the claim that this one has joined may be missing.
        if journal.holder(&*ports.store)?.is_some() {
            return Ok(Progress::Advanced(Step::overtaken()));
        }
        let proof = ports.runner()?.prepare(&candidate)?;
        self.describe(&mut plan, Some(proof));
        let claim = self.claim(candidate, plan, proof).ok_or_else(incomplete)?;
        match leftover.map(|deletion| ports.forge.move_branch(&deletion)) {
            Some(Err(error)) if error.kind() == PortErrorKind::Conflict => {
                return Ok(Progress::Advanced(Step::overtaken()));
            }
            deleted => deleted.transpose()?,
        };
        let words = match self.names().as_slice() {
            [_] => format!("claim the family for {}", claim.image),
            names => format!("claim {} for {}", names.join(", "), claim.image),
        };
        Ok(Progress::Advanced(
            match journal.append(&*ports.store, self.now, Event::Claimed(claim.into()))? {
                Turn::Won => Step::new(words),
                Turn::Lost => Step::overtaken(),
            },
        ))
    }

    pub(super) fn claim(&self, candidate: Candidate, plan: Plan, proof: SweepProof) -> Option<Claim> {
        let (not_audited, contents) = (plan.not_audited(), plan.contents(plan.provenance.as_ref()?));
        let migrations = Audit::migrations_of(plan.audits());
        let (new, (lead, siblings)) = (plan.provenance?, plan.members.split_first()?);
        let migration =
            Edit { diff: plan.migration.diff(), change: Change::Image(migrations), settings: Vec::new() };
        let (time, place) = (self.now.to_string(), self.journal.position());
        let smoke = memory::passed_smoke(&self.journal, &self.subject, &new.digest, &migration.diff);
        Some(Claim {
            id: short_hash(&[
                &candidate.family,
                &candidate.base.as_str(),
                &time,
                &place,
                &self.planner.policy.origin,
            ]),
            master: candidate.master,
            base: candidate.base,
            branch: candidate.branch,
            smoke: smoke.filter(|_| !self.request.again),
            old_commit: lead.old_commit.clone(),
            sibling_commits: (siblings.iter())
                .filter_map(|it| Some((it.family.clone(), it.old_commit.clone()?)))
                .collect(),
            new_commit: new.source_commit().cloned(),
            contents,
            image: new.image,
            digest: new.digest,
            waivers: plan.waivers,
            not_audited,
            setting_changes: crate::rehearsal::changes(&plan.rehearsed),
            changed_defaults: crate::repair::rehearsed_changes(&plan.rehearsed),
            lead_baseline: lead.baseline.clone()?,
            sibling_baselines: siblings.iter().map(|it| it.baseline.clone()).collect::<Option<_>>()?,
            measures_baseline: plan.measures_baseline,
            description: plan.description?,
            job_settings: Some(self.planner.policy.job_settings_hash(&self.subject.clusters)),
            budget: self.planner.policy.budget,
            avoid_nodes: plan.readiness?.unready_nodes(),
            subject: self.subject.clone(),
            migration,
            proof,
        })
    }

    /// Ends the refresh. What an operator may have to act on is recorded, once for each cooldown;
    /// what passes by itself is not.
    fn decline(&self, journal: &mut Journal, plan: &Plan, cause: Cause) -> Result<Progress, Error> {
        let unready_nodes = plan.readiness.as_ref().map(|it| it.unready_nodes()).unwrap_or_default();
        let declined =
            Declined { subject: self.subject.clone(), image: plan.image().cloned(), cause, unready_nodes };
        let (policy, outcome) = (self.planner.policy, declined.cause.outcome());
        let passing = matches!(
            declined.cause,
            Cause::UpToDate(_)
                | Cause::ImageInDoubt(_)
                | Cause::Contested(_)
                | Cause::NoRoom(_)
                | Cause::KnownUnready(_)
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
        Ok(Progress::Done(outcome, summary.seen_by(&plan.family).into()))
    }
}

pub(super) fn incomplete() -> PortError {
    PortError::new(PortErrorKind::Malformed, "plan", "it has no obstacle, and yet is not whole")
}

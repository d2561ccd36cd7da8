//! Finding damaged state, and giving up what a family has so that it can begin again.

use std::{collections::BTreeSet, time::Duration};

use inferx_config::repo::Repository;
use inferx_registry::{PortErrorKind, Timestamp};
use inferx_report::pull::{Cause, Outcome};

use crate::{
    Branch, BranchMove, Cancellation, Candidate, Dispatch, Error, Ports, Progress, Pull, PullChange,
    PullState, Refresher, Stage, Step, Summary,
    journal::{Journal, Refresh, Turn},
    lifecycle::comments::claim_id,
    planning::{ids, master},
};

/// How far back runs are looked for when no journal says when their refresh began.
const SEARCHED_SECONDS: i64 = 14 * 24 * 3600;

/// A candidate's branch, with the pull requests that were opened from it.
type Leftover = (Branch, Vec<Pull>);

impl Refresher {
    /// What is wrong with the state: journals that cannot be read, candidates that no journal knows,
    /// and pull requests that are lost. [`discard`](Self::discard) heals each. Writes nothing.
    pub fn damage(&self, ports: &Ports) -> Result<Vec<Error>, Error> {
        let repository = ports.repository_at(&ports.forge.base()?)?;
        // A claim comes before its branch, so the journals that are read later know each of these.
        let branches = ports.forge.branches(&self.policy.branch_prefix)?;
        let (mut found, stored) = (Vec::new(), ports.store.list()?);
        let damaged = |family: &str, cause| Error::Damaged { family: family.to_owned(), cause };
        let mut known = BTreeSet::new();
        for stored in stored {
            let prefix = self.branch_prefix(&repository, &stored.family);
            match Journal::read(stored) {
                Ok(journal) => {
                    known.extend(journal.refreshes().map(|refresh| refresh.claim.branch.clone()));
                    let lost = lost_pulls(ports, journal.refreshes().take(1))?.into_iter();
                    found.extend(lost.map(|(_, cause)| damaged(journal.family(), cause)));
                }
                Err(error) => {
                    known.extend(with_prefix(&branches, prefix).map(|branch| branch.name.clone()));
                    found.push(error);
                }
            }
        }
        for family in repository.names() {
            let own = with_prefix(&branches, self.branch_prefix(&repository, family));
            for (branch, _) in self.leftovers(ports, own.filter(|branch| !known.contains(&branch.name)))? {
                found.push(damaged(family, format!("no journal knows its branch {}", branch.name)));
            }
        }
        Ok(found)
    }

    /// Takes the next step in giving up the family's refresh, whether it is in flight, validated or
    /// damaged: its runs are cancelled, its pull request is closed and its branch deleted. A damaged
    /// journal keeps the lines that can be read. `None` if there is nothing to give up.
    ///
    /// `since` is when the caller began. A run may be listed late, so a damaged refresh that was
    /// under way is watched for one grace period from then.
    pub fn discard(
        &self,
        ports: &Ports,
        family: &str,
        since: Timestamp,
        now: Timestamp,
    ) -> Result<Option<Progress>, Error> {
        let branches = ports.forge.branches(&self.policy.branch_prefix)?;
        let stored = ports.store.load(family)?;
        let (mut journal, damage) =
            stored.as_ref().map_or_else(|| Ok((Journal::empty(family), None)), Journal::salvage)?;
        let lost = lost_pulls(ports, journal.refreshes())?;
        let is_lost =
            |refresh: &Refresh| lost.iter().any(|(number, _)| refresh.pull_number() == Some(*number));
        let needs_mending = damage.is_some() || journal.in_flight().is_some_and(is_lost);
        if journal.in_flight().is_some() && !needs_mending {
            self.abort(ports, family, now)?;
            match self.resume(ports, family, now)? {
                // It was finishing, and kept its outcome. The next step closes its pull request.
                Some(Progress::Done(Outcome::Validated, _)) => {
                    return Ok(Some(Progress::Advanced(Step::new("release the family"))));
                }
                progress => return Ok(progress),
            }
        }

        // Broken configs must not keep anybody from healing the state.
        let repository = match ports.repository_at(&ports.forge.base()?) {
            Err(Error::Config(_) | Error::NoRepository(_)) => None,
            repository => Some(repository?),
        };
        let prefix = repository.as_ref().and_then(|repository| self.branch_prefix(repository, family));
        let is_claimed = |branch: &&Branch| journal.refreshes().any(|it| it.claim.branch == branch.name);
        let unclaimed = with_prefix(&branches, prefix).filter(|branch| !is_claimed(branch));
        let leftovers = self.leftovers(ports, branches.iter().filter(is_claimed).chain(unclaimed))?;
        if !needs_mending && lost.is_empty() && leftovers.is_empty() {
            return Ok(None);
        }
        let mut unfinished = Vec::from_iter(journal.in_flight().map(|refresh| {
            (refresh.claim.id.clone(), refresh.candidate(family), refresh.dispatches(family))
        }));
        for pull in leftovers.iter().flat_map(|(_, pulls)| pulls).filter(|it| it.state == PullState::Draft) {
            let id = claim_id(pull).filter(|id| unfinished.iter().all(|(known, ..)| known != id));
            let entry = repository.as_ref().and_then(|it| Some((it, it.family(family).ok()?)));
            let (Some(id), Some((repository, entry))) = (id, entry) else { continue };
            let began = Timestamp::from_unix(now.unix() - SEARCHED_SECONDS);
            let (master, base) = (master(repository, entry), ports.forge.base()?);
            let candidate = Candidate::new(family, master, entry.image()?, base, &pull.branch, began);
            unfinished.push((id.to_owned(), Candidate { pull: Some(pull.number), ..candidate }, Vec::new()));
        }
        let mut is_quiet = unfinished.is_empty() || now.since(since) >= self.policy.pace.grace;
        for (id, candidate, dispatches) in unfinished {
            is_quiet &= !self.cancel_runs(ports, &id, candidate, dispatches, now.since(since))?;
        }
        if !is_quiet {
            let step = Step::new("cancel the runs that can be found");
            return Ok(Some(Progress::Waiting(now + self.policy.pace.settle, step)));
        }

        let open = leftovers.iter().flat_map(|(_, pulls)| pulls).filter(|pull| pull.state.is_open());
        for number in open.map(|pull| pull.number).chain(lost.iter().map(|(number, _)| *number)) {
            ports.forge.set_pull(number, PullChange::Close)?;
        }
        for (branch, _) in leftovers {
            match ports.forge.move_branch(&BranchMove::new(branch.name, Some(branch.head), None)) {
                Err(error) if error.kind() == PortErrorKind::Conflict => {
                    return Ok(Some(Progress::Advanced(Step::overtaken())));
                }
                deleted => deleted?,
            }
        }
        let bytes = stored.map(|stored| stored.bytes).unwrap_or_default();
        // A journal that is gone gets an empty one, so that the next claim differs from the lost one.
        if (needs_mending || bytes.is_empty()) && journal.mend(&*ports.store, &bytes, now)? == Turn::Lost {
            return Ok(Some(Progress::Advanced(Step::overtaken())));
        }
        let summary =
            self.latest(&journal).unwrap_or_else(|| Summary::unclaimed(family, Cause::Aborted, now));
        Ok(summary.into_progress())
    }

    /// How the names of the family's candidate branches start.
    fn branch_prefix(&self, repository: &Repository, family: &str) -> Option<String> {
        let (family_id, _) = ids(repository, repository.family(family).ok()?);
        Some(format!("{}{family_id}-", self.policy.branch_prefix))
    }

    /// Leaves out the branches that have somebody else's pull request, or one that was handed off.
    fn leftovers<'a>(
        &self,
        ports: &Ports,
        branches: impl Iterator<Item = &'a Branch>,
    ) -> Result<Vec<Leftover>, Error> {
        let is_theirs = |pull: &Pull| {
            pull.state.is_open()
                && (claim_id(pull).is_none() || pull.labels.contains(&self.policy.handoff_label))
        };
        let mut leftovers = Vec::new();
        for branch in branches {
            let pulls = ports.forge.pulls_from(&branch.name)?;
            leftovers.extend((!pulls.iter().any(is_theirs)).then(|| (branch.clone(), pulls)));
        }
        Ok(leftovers)
    }

    /// Cancels the live runs of the claim `id`, and says whether there were any. Its tokens are
    /// numbered, so those that the journal has lost can be looked for too.
    fn cancel_runs(
        &self,
        ports: &Ports,
        id: &str,
        candidate: Candidate,
        mut dispatches: Vec<Dispatch>,
        waited: Duration,
    ) -> Result<bool, Error> {
        let (runner, budget, base) = (ports.runner()?, self.policy.budget, ports.forge.base()?);
        let most = (budget.repairs.min(20) + 1) * (budget.retries.min(5) + 2);
        for number in (1..=most).skip(dispatches.len()) {
            let candidate = Candidate { base: base.clone(), ..candidate.clone() };
            let token = format!("inferx-{id}-{number}");
            dispatches.push(Dispatch {
                number,
                ..Dispatch::new(candidate, token, Stage::Smoke, base.clone(), Vec::new())
            });
        }
        let runs = match runner.runs(&candidate, &dispatches) {
            // A recording has no live run.
            Err(error) if error.kind() == PortErrorKind::NotRecorded => Vec::new(),
            runs => runs?,
        };
        let live: Vec<_> = runs.into_iter().filter(|run| !run.state.has_ended()).collect();
        for run in &live {
            runner.cancel(&Cancellation { candidate: candidate.clone(), run: run.clone(), waited })?;
        }
        if live.is_empty() {
            runner.stand_down(&candidate)?;
        }
        Ok(!live.is_empty())
    }
}

fn with_prefix(branches: &[Branch], prefix: Option<String>) -> impl Iterator<Item = &Branch> {
    branches
        .iter()
        .filter(move |branch| prefix.as_ref().is_some_and(|prefix| branch.name.starts_with(prefix)))
}

/// The pull requests of these refreshes that the forge cannot read, each with the cause.
fn lost_pulls<'a>(
    ports: &Ports,
    refreshes: impl Iterator<Item = &'a Refresh>,
) -> Result<Vec<(u64, String)>, Error> {
    let mut lost = Vec::new();
    for number in refreshes.filter_map(Refresh::pull_number) {
        match ports.forge.pull(number) {
            Err(error) if error.kind() == PortErrorKind::Malformed => {
                lost.push((number, error.message().to_owned()))
            }
            pull => drop(pull?),
        }
    }
    Ok(lost)
}

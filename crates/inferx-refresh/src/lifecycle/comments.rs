//! The pull request's comments, rendered from the journal.

use inferx_report::pull::{self, Cause, Change, Ending, Outcome, Purpose as Heading, Sequel, Status};

use crate::{
    Comment, CommentKey, Policy, Pull, Run, RunState,
    hash::short_hash,
    journal::{Attempt, Claim, Launch, Purpose, Refresh},
};

/// A comment, and the name that the journal knows it by.
#[derive(Clone, Debug)]
pub(crate) struct Rendered {
    pub(crate) key: String,
    pub(crate) comment: Comment,
}

impl Rendered {
    fn marked(claim: &Claim, key: String, body: String) -> Self {
        Self { comment: Comment::new(CommentKey::Marker(marker(claim, &key)), body), key }
    }

    pub(super) fn hash(&self) -> String {
        short_hash(&[&self.comment.body])
    }
}

pub(crate) fn marker(claim: &Claim, key: &str) -> String {
    format!("<!-- inferx:v1:{}:{key} -->", claim.id)
}

/// The pull request's description, with the marker that tells it from others on the same branch.
pub(crate) fn body(claim: &Claim) -> String {
    format!("{}\n{}", marker(claim, "body"), claim.description.body)
}

/// The journal's name for the verdict in the body.
pub(crate) const VERDICT: &str = "verdict";

/// `body` with the verdict, once the refresh has an outcome and results.
pub(crate) fn with_verdict(refresh: &Refresh, body: &str) -> Option<String> {
    let (_, ended) =
        refresh.judged().filter(|(_, it)| it.run.state == RunState::Passed && it.comparison.has_results())?;
    let repairs = Vec::from_iter(refresh.repairs.iter().map(|it| &it.change));
    refresh
        .outcome()
        .filter(|_| !refresh.is_read_only())
        .map(|outcome| pull::with_verdict(body, outcome, &ended.comparison, &repairs))
}

/// The id of the claim that opened this pull request, if inferx did.
pub(crate) fn claim_id(pull: &Pull) -> Option<&str> {
    let (id, _) = pull.body.split_once("<!-- inferx:v1:")?.1.split_once(":body -->")?;
    Some(id).filter(|_| pull.ours)
}

pub(super) fn is_ours(pull: &Pull, refresh: &Refresh) -> bool {
    claim_id(pull) == Some(&refresh.claim.id)
}

/// Every comment that the pull request should have by now, in order. Of somebody's own branch, they make its report.
pub(crate) fn all(policy: &Policy, refresh: &Refresh) -> Vec<Rendered> {
    let mut comments = Vec::new();
    if refresh.pull.is_none() && !refresh.is_read_only() {
        return comments;
    }
    let claim = &refresh.claim;
    let mut add = |name: &str, parts: Vec<String>| {
        let key = |part| if part == 1 { name.to_owned() } else { format!("{name}-part-{part}") };
        comments
            .extend(parts.into_iter().zip(1..).map(|(body, part)| Rendered::marked(claim, key(part), body)));
    };
    add("baseline", claim.description.continuations.clone());
    for (index, launch) in refresh.launches.iter().enumerate() {
        for (retry, attempt) in (0..).zip(launch.attempts()) {
            let told = told(refresh, index, retry, attempt);
            add(
                &format!("run-{}-{}", index + 1, retry + 1),
                told.map(|it| it.comments(policy.languages)).unwrap_or_default(),
            );
        }
    }
    let has_cleanup = |cause: &&Cause| cause.outcome() != Outcome::Handoff && !refresh.is_read_only();
    let Some(cause) = refresh.cause.as_ref().filter(has_cleanup) else {
        return comments;
    };
    let ending = Ending::new(cause, refresh.repairs_made(), refresh.settled.clone().unwrap_or_default());
    if *cause != Cause::Verified {
        add("cleanup", vec![ending.cleanup_comment(policy.languages)]);
    }
    if refresh.settled.is_some() {
        add("outcome", vec![ending.outcome_comment(policy.languages)]);
        comments.extend(reuse(policy, refresh).filter(|_| *cause == Cause::Verified));
    }
    comments
}

/// The command that lets the merge publish the verified sweep, and not run another.
fn reuse(policy: &Policy, refresh: &Refresh) -> Option<Rendered> {
    let command = policy.reuse_command.as_ref()?;
    let run = refresh.judged()?.1.run.id.number()?;
    Some(Rendered {
        key: "reuse".to_owned(),
        comment: Comment::new(CommentKey::Text, format!("{command} {run}")),
    })
}

/// An attempt of the launch at `index`, or `None` while there is nothing to say yet: before its
/// run is known, and between its end and the decision on what follows.
fn told<'a>(
    refresh: &'a Refresh,
    index: usize,
    retry: u32,
    attempt: &'a Attempt,
) -> Option<pull::Attempt<'a>> {
    let (launch, budget) = (refresh.launches.get(index)?, refresh.claim.budget);
    let ended = attempt.ended.as_deref();
    let run: &Run = ended.map(|ended| &ended.run).or(launch.run.as_ref())?;
    let earlier = launch.earlier.get(..retry as usize)?;
    let spent = u32::try_from(earlier.iter().filter(|it| !it.was_preempted()).count()).ok()?;
    let purpose = match (launch.purpose(), launch.head.repairs) {
        (Purpose::Baseline, _) => Heading::Baseline,
        (Purpose::Repeat, _) => Heading::Repeat,
        (Purpose::Recheck, _) => Heading::Recheck,
        _ if earlier.last().is_some_and(Attempt::was_preempted) => Heading::Resumed,
        (Purpose::Final, _) if retry > 0 => Heading::FinalRetry(spent, budget.retries),
        (Purpose::Final, _) => Heading::Final,
        (Purpose::Smoke, _) if retry > 0 => Heading::Retry(spent, budget.retries),
        (Purpose::Smoke, 0) => Heading::Initial,
        (Purpose::Smoke, repair) => Heading::Repair(repair, budget.repairs),
    };
    let is_smoke = launch.purpose() == Purpose::Smoke;
    let is_first = refresh.launches.iter().position(|it| it.purpose() != Purpose::Baseline) == Some(index);
    let at = if retry == 0 { launch.at } else { attempt.asked };
    let mut told = pull::Attempt::new(purpose, run.link(), at, refresh.image_of(launch), launch.commit());
    told.number = attempt.number;
    told.change =
        change(refresh, launch).filter(|_| retry == 0 && (is_first || is_smoke) && !refresh.is_read_only());
    told.setting_changes = &refresh.claim.setting_changes;
    told.is_short = launch.spec.jobs.iter().any(|job| launch.stage().shortens(job));
    if let Some(ended) = ended {
        told.status = match ended.run.state {
            RunState::Passed => Status::Passed,
            RunState::Failed => Status::Failed,
            _ => Status::Cancelled,
        };
        told.comparison = Some(&ended.comparison);
        let members = refresh.claim.baselines().filter(|_| !refresh.claim.subject.siblings.is_empty());
        told.parts = members.map(|it| (it.family.as_str(), ended.comparison.of_family(it))).collect();
        told.observations = Some(&ended.observations);
        let following = refresh.launches.get(index + 1);
        let repairs_after = following.map_or(refresh.repairs_made(), |launch| launch.head.repairs);
        told.sequel = Some(if retry < u32::try_from(launch.earlier.len()).ok()? {
            Sequel::Retry(ended.fault())
        } else if launch.head.repairs < repairs_after {
            Sequel::Repair(ended.fault())
        } else if following.map_or(ended.has_doubts() && refresh.cause.is_none(), |it| {
            matches!(it.purpose(), Purpose::Repeat | Purpose::Recheck)
        }) {
            Sequel::Repeat
        } else if launch.purpose() == Purpose::Baseline && launch.is_absorbed() {
            Sequel::Smoke
        } else if following.is_some() || (is_smoke && ended.proves_itself()) {
            if refresh.is_read_only() { Sequel::BranchSweep } else { Sequel::FullSweep }
        } else {
            Sequel::End(refresh.cause.as_ref()?)
        });
    } else if refresh.closed.is_some() {
        // It was asked for, and the refresh ended without ever seeing it run.
        (told.status, told.sequel) = (Status::Cancelled, refresh.cause.as_ref().map(Sequel::End));
    }
    Some(told)
}

fn change<'a>(refresh: &'a Refresh, launch: &Launch) -> Option<&'a Change> {
    let mut edits = [&refresh.claim.migration].into_iter().chain(&refresh.repairs);
    edits.nth(launch.head.repairs as usize).map(|edit| &edit.change)
}

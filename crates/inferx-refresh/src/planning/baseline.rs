//! The baseline of a plan: the policy's own, else the published one, else the last validated refresh.

use inferx_baseline::{Baseline, BaselineError, Caveat, Reason, Source, coverage};
use inferx_config::{matrix, yaml::Problem};
use inferx_report::{
    figures,
    pull::{BaselineFault, Cause},
};

use super::{Case, Plan, Request};
use crate::Error;

/// A baseline, or why it is unusable; `None` if there was nowhere to look.
type Found = Option<Result<Baseline, BaselineError>>;

pub(super) fn freeze(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    if plan.provenance.is_none() {
        return Ok(());
    }
    let mut found = given_or_published(case);
    if found.as_ref().is_none_or(is_unpublished) {
        found = last_validated(case)?.or(found);
    }
    if found.as_ref().is_none_or(is_unpublished) && !case.planner.policy.needs_baseline {
        found = Some(Baseline::unpublished(case.planner.repository, case.family));
    }
    let mut refuse = |reason: Reason, detail: &str| {
        plan.obstacles.push(Cause::NoBaseline(BaselineFault::new(reason.code(), detail)))
    };
    match found {
        Some(Ok(baseline)) => {
            if let Some(lacking) = unplanned(case, &baseline)? {
                refuse(Reason::PointMismatch, &lacking);
            }
            plan.baseline = Some(baseline);
        }
        Some(Err(BaselineError::Port(error))) => return Err(error.into()),
        Some(Err(BaselineError::Refused(refusal))) => refuse(refusal.reason, &refusal.detail),
        Some(Err(other)) => refuse(Reason::Unpublished, &other.to_string()),
        None => refuse(Reason::Unpublished, "there is no dashboard, results file or validated refresh"),
    }
    Ok(())
}

/// The baseline's points that the family no longer has, for which no sweep could be verified.
fn unplanned(case: &Case<'_, '_>, baseline: &Baseline) -> Result<Option<String>, Error> {
    let jobs = Problem::unless_broken(matrix::sweep(case.planner.repository, case.family))?;
    let lacking = jobs.map(|jobs| coverage::planned(baseline, &jobs)).unwrap_or_default();
    let sentences: Vec<_> = lacking.iter().map(|it| figures::shortfall(it).en).collect();
    Ok((!sentences.is_empty()).then(|| sentences.join("; ")))
}

fn given_or_published(Case { planner, family, .. }: &Case<'_, '_>) -> Found {
    if let Some((name, results)) = planner.policy.baselines.get(family.name()) {
        return Some(Baseline::from_results(planner.repository, family, results, Source::File(name.clone())));
    }
    let history = |commit: &_| planner.ports.forge.files(commit);
    let dashboard = planner.remembered.view(planner.ports.dashboard.as_deref()?, family);
    Some(Baseline::fetch(&dashboard, planner.repository, family, &history))
}

/// The results that validated the image which the family has now.
fn last_validated(case: &Case<'_, '_>) -> Result<Found, Error> {
    let (repository, family) = (case.planner.repository, case.family);
    let current = Request::new(family.name()).with_target(case.subject.old_image.clone());
    let mut validated = case.journal.refreshes().filter(|refresh| refresh.cause == Some(Cause::Verified));
    let Some(refresh) = validated.find(|refresh| current.is_met_by(&refresh.claim.image)) else {
        return Ok(None);
    };
    let Some((launch, ended)) = refresh.latest().filter(|(_, ended)| ended.proves_itself()) else {
        return Ok(None);
    };
    let (Some(results), run) = (&ended.results, &ended.run.id) else { return Ok(None) };
    let mut baseline = match Baseline::from_results(repository, family, results, Source::Refresh(run.clone()))
    {
        Ok(baseline) => baseline,
        refused => return Ok(Some(refused)),
    };
    match case.planner.ports.forge.files(&launch.head.commit)? {
        Some(_) => {
            let then = case.planner.ports.repository_at(&launch.head.commit)?;
            let command = case.planner.policy.job_settings(&case.subject.clusters);
            baseline.compare_launches(
                run,
                (&then, then.family(family.name())?),
                (repository, family),
                &command,
            )?;
        }
        // Without the files that were measured, nothing shows that today's are the same.
        None => {
            let files = case.planner.launches.of(family).files()?;
            baseline.caveats.push(Caveat::Retuned(run.clone(), files));
        }
    }
    let settings = case.planner.policy.changed_job_settings(&refresh.claim);
    baseline.caveats.extend(settings.map(|name| Caveat::Retuned(run.clone(), vec![name])));
    Ok(Some(Ok(baseline)))
}

fn is_unpublished(found: &Result<Baseline, BaselineError>) -> bool {
    matches!(found, Err(BaselineError::Refused(refusal)) if refusal.reason == Reason::Unpublished)
}

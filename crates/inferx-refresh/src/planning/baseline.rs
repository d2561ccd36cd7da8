//! The baseline of a plan: the policy's own, else the published one, else a refresh's run of the same image.

use inferx_baseline::{Baseline, BaselineError, Caveat, Reason, Source, coverage};
use inferx_config::{matrix, repo::Family, yaml::Problem};
use inferx_report::{
    figures,
    pull::{BaselineFault, Cause},
    text::Bilingual,
};

use super::{Case, Plan, Request};
use crate::{Error, journal::Entry};

const NOWHERE: &str = "there is no dashboard, results file or validated refresh";

/// A baseline, or why it is unusable; `None` if there was nowhere to look.
pub(super) type Found = Option<Result<Baseline, BaselineError>>;

/// A family that has never been measured moves with its siblings, provided that one of those has been.
pub(super) fn freeze(case: &Case<'_, '_>, plan: &mut Plan) -> Result<(), Error> {
    if plan.provenance.is_none() {
        return Ok(());
    }
    let each = case.families.iter().map(|family| find(case, family)).collect::<Result<Vec<_>, _>>()?;
    plan.measures_baseline = case.planner.policy.measures_baseline && each.iter().any(is_absent);
    let may_lack =
        plan.measures_baseline || !case.planner.policy.needs_baseline || !each.iter().all(is_absent);
    let mut baselines = Vec::new();
    for (family, mut found) in case.families.iter().zip(each) {
        if is_absent(&found) && may_lack {
            found = Some(Baseline::unpublished(case.planner.repository, family));
        }
        let (baseline, fault) = match usable(found)? {
            Ok(baseline) => {
                let detail = unplanned(case, family, &baseline)?;
                (Some(baseline), detail.map(|it| BaselineFault::new(Reason::PointMismatch.code(), it)))
            }
            Err(fault) => (None, Some(fault)),
        };
        if let Some(mut fault) = fault {
            fault.detail = plan.about(family.name(), Bilingual::same(fault.detail)).en;
            plan.obstacles.push(Cause::NoBaseline(fault));
        }
        baselines.push(baseline);
    }
    plan.members.iter_mut().zip(baselines).for_each(|(member, baseline)| member.baseline = baseline);
    Ok(())
}

pub(super) fn find(case: &Case<'_, '_>, family: &Family) -> Result<Found, Error> {
    let found = given_or_published(case, family);
    Ok(if is_absent(&found) { own(case, family)?.or(found) } else { found })
}

/// What an earlier refresh measured with the family's present image.
pub(super) fn own(case: &Case<'_, '_>, family: &Family) -> Result<Found, Error> {
    Ok(last_validated(case, family)?.or_else(|| measured(case, family)))
}

pub(super) fn usable(found: Found) -> Result<Result<Baseline, BaselineFault>, Error> {
    let (reason, detail) = match found {
        Some(Ok(baseline)) => return Ok(Ok(baseline)),
        Some(Err(BaselineError::Port(error))) => return Err(error.into()),
        Some(Err(BaselineError::Refused(refusal))) => (refusal.reason, refusal.detail),
        Some(Err(other)) => (Reason::Unpublished, other.to_string()),
        None => (Reason::Unpublished, NOWHERE.to_owned()),
    };
    Ok(Err(BaselineFault::new(reason.code(), detail)))
}

/// The baseline's points that the family no longer has, for which no sweep could be verified.
fn unplanned(case: &Case<'_, '_>, family: &Family, baseline: &Baseline) -> Result<Option<String>, Error> {
    let jobs = Problem::unless_broken(matrix::sweep(case.planner.repository, family))?;
    let lacking = jobs.map(|jobs| coverage::planned(baseline, &jobs)).unwrap_or_default();
    let sentences: Vec<_> = lacking.iter().map(|it| figures::shortfall(it).en).collect();
    Ok((!sentences.is_empty()).then(|| sentences.join("; ")))
}

fn given_or_published(Case { planner, .. }: &Case<'_, '_>, family: &Family) -> Found {
    if let Some((name, results)) = planner.policy.baselines.get(family.name()) {
        return Some(Baseline::from_results(planner.repository, family, results, Source::File(name.clone())));
    }
    let history = |commit: &_| planner.ports.forge.files(commit);
    let dashboard = planner.remembered.view(planner.ports.dashboard.as_deref()?, family);
    Some(Baseline::fetch(&dashboard, planner.repository, family, &history))
}

/// The results that validated the image which the family has now.
fn last_validated(case: &Case<'_, '_>, family: &Family) -> Result<Found, Error> {
    let repository = case.planner.repository;
    let current = Request::new(family.name()).with_target(case.subject.old_image_of(family.name()).clone());
    let is_it = |entry: &Entry| {
        entry
            .refresh()
            .is_some_and(|it| it.cause == Some(Cause::Verified) && current.is_met_by(&it.claim.image))
    };
    let found = case.journals.latest_where(family.name(), is_it)?;
    let Some(refresh) = found.and_then(|(_, entry)| entry.refresh()) else { return Ok(None) };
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

/// What an earlier refresh measured first, if nothing has changed since.
fn measured(case: &Case<'_, '_>, family: &Family) -> Found {
    let policy = case.planner.policy;
    let claims = case.journal.refreshes().map(|refresh| &refresh.claim).filter(|_| !case.request.again);
    let mut unchanged = claims
        .filter(|it| it.subject.config == case.subject.config && policy.changed_job_settings(it).is_none());
    let is_it = |it: &&Baseline| it.family == family.name() && matches!(it.source, Source::Measured(_));
    unchanged.find_map(|claim| claim.baselines().find(is_it).cloned()).map(Ok)
}

pub(super) fn is_absent(found: &Found) -> bool {
    found.as_ref().is_none_or(|it| it.as_ref().is_err_and(BaselineError::is_unpublished))
}

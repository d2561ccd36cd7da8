//! Finding a repair for a failed run: the first that is offered and passes every check.

use std::io::Read;

use inferx_config::{engine::Engine, launch::Launches, matrix, repo::Repository};
use inferx_report::{
    pull::{Cause, Change, Stop},
    text::Bilingual,
};

use super::{Acted, Driver, Halt, audit_repairer::AuditRepairer, vetting::Vetter};
use crate::{
    Dispatch, Error, RepairRequest, Repairer, Stage,
    journal::{Edit, Ended, Event, Journals, Refresh},
    repair::{self, Failure, Fix},
    tree::Tree,
};

/// Who is asked for a repair.
enum Source<'a> {
    Repairer(&'a dyn Repairer),
    Fix(Fix, Option<&'static str>),
}

impl Driver<'_> {
    pub(super) fn repair(&mut self, refresh: &Refresh) -> Acted {
        let (_, ended) = refresh.latest().ok_or(Halt::Overtaken)?;
        if refresh.suggestion.is_some() {
            return Err(Cause::RunFailed(ended.fault(), Stop::RepairShown).into());
        }
        let edit = self.find_repair(refresh, ended)?;
        self.record(if refresh.is_read_only() { Event::Suggested(edit.diff) } else { Event::Repaired(edit) })
    }

    fn find_repair(&self, refresh: &Refresh, ended: &Ended) -> Acted<Edit> {
        let (claim, tree) = (&*refresh.claim, self.tree(refresh, refresh.base())?);
        let repository = tree.repository()?;
        let request = self.repair_request(refresh, ended, &tree, &repository)?;
        let names = claim.subject.families(self.journal.family());
        let audit = AuditRepairer { repository: &repository, ports: self.ports, policy: self.policy, claim };
        let jobs = matrix::sweep_together(&repository, &self.families(refresh, &repository)?)
            .map_err(Error::from)?;
        let concurrency = jobs.iter().flat_map(|job| job.concurrencies()).max().unwrap_or(0).into();
        let [siblings, own] = self.fixes(refresh, ended, &repository, concurrency)?;
        // A repairer that has answered this failure would give the same answer again.
        let has_answered = refresh.answered().any(|(failure, repair)| {
            matches!(repair.change, Change::Patch(_))
                && ended.diagnosis.as_ref().is_some_and(|it| it.is_same_failure(failure))
        });
        let given = self.ports.repairers.iter().filter(|_| !has_answered).map(|it| Source::Repairer(&**it));
        let vetter = Vetter {
            policy: self.policy,
            ports: self.ports,
            refresh,
            names: &names,
            concurrency,
            tree: &tree,
            repository: &repository,
            audited: Default::default(),
        };
        let mut refusals = Vec::new();
        for source in [Source::Repairer(&audit)].into_iter().chain(siblings).chain(given).chain(own) {
            let (diff, change) = match source {
                Source::Repairer(repairer) => {
                    let Some(patch) = repairer.repair(&request)? else { continue };
                    let summary = || Change::Patch(self.policy.diagnoser.redact(&patch.summary));
                    (patch.diff.clone(), patch.migrations.clone().map_or_else(summary, Change::Migrations))
                }
                Source::Fix(fix, role) => {
                    let changes = fix.changes((&repository, &self.policy.audit), &names, role)?;
                    (changes.diff(), Change::Settings(Vec::new(), fix.reason))
                }
            };
            match Some(diff).filter(|it| !it.is_empty()).map(|diff| vetter.vet(diff, change)).transpose()? {
                Some(Ok(edit)) => return Ok(edit),
                Some(Err(why)) => refusals.push(why.map(|it| self.policy.diagnoser.redact(it))),
                None => {}
            }
        }
        Err(no_repair(refresh, ended, refusals).into())
    }

    /// The fixes of other families that failed in this way, and those of the rules.
    fn fixes(
        &self,
        refresh: &Refresh,
        ended: &Ended,
        repository: &Repository,
        concurrency: u64,
    ) -> Acted<[Vec<Source<'static>>; 2]> {
        let families = self.families(refresh, repository)?;
        let lead = families.first().and_then(|it| Some((it.hardware(), Engine::named(it.framework())?)));
        let last = self.latest_dispatch()?;
        let next = Dispatch { number: last.number + 1, stage: Stage::Smoke, attempt: 1, ..last };
        let can_run = refresh.is_read_only() || self.ports.runner()?.can_start(&next);
        let Some((diagnosis, (gpu, engine))) = ended.diagnosis.as_ref().zip(lead).filter(|_| can_run) else {
            return Ok(Default::default());
        };
        let failure = Failure {
            diagnosis,
            engine,
            gpu,
            concurrency,
            choices: &ended.choices,
            changes: [&ended.observations.startup_changes[..], &refresh.claim.changed_defaults].concat(),
        };
        let known = repair::known_repairs(
            &Journals::list(&*self.ports.store)?,
            repository,
            &refresh.claim.digest,
            gpu,
        );
        let siblings = known.iter().filter(|it| it.failure.is_same_failure(diagnosis)).map(|it| it.fix());
        let source = |fix| Source::Fix(fix, failure.role());
        Ok([siblings.map(source).collect(), failure.fixes().into_iter().map(source).collect()])
    }

    fn repair_request(
        &self,
        refresh: &Refresh,
        ended: &Ended,
        tree: &Tree,
        repository: &Repository,
    ) -> Acted<RepairRequest> {
        let claim = &refresh.claim;
        let mut request = RepairRequest::new(
            claim.subject.lead(self.journal.family()),
            claim.subject.old_image.clone(),
            claim.image.clone(),
        );
        request.siblings = claim.subject.siblings.keys().cloned().collect();
        request.number = refresh.repairs_made() + 1;
        request.diagnosis.clone_from(&ended.diagnosis);
        request.log = self.excerpt(ended)?;
        request.diff = tree.changes.diff();
        let (launches, mut paths) = (Launches::new(repository), Vec::new());
        for family in self.families(refresh, repository)? {
            paths.extend(launches.of(family).files()?);
        }
        for path in paths {
            let text =
                repository.files().read(&path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            request.files.extend(text.map(|text| (path, text)));
        }
        Ok(request)
    }

    /// The telling lines of the log with the first error, without secrets.
    fn excerpt(&self, ended: &Ended) -> Acted<String> {
        let mut excerpt = None;
        let mut visit = |name: &str, log: &mut dyn Read| {
            if excerpt.is_none() && ended.diagnosis.as_ref().is_none_or(|diagnosis| diagnosis.file == name) {
                excerpt = self.policy.diagnoser.excerpt(name, log).ok();
            }
        };
        match self.ports.runner()?.logs(&self.latest_dispatch()?, &ended.run, &mut visit) {
            Err(error) if error.is_transient() => Err(error.into()),
            _ => Ok(excerpt.unwrap_or_default()),
        }
    }
}

fn no_repair(refresh: &Refresh, ended: &Ended, mut refusals: Vec<Bilingual>) -> Cause {
    refusals.dedup();
    let fault = ended.fault().map(|mut fault| {
        fault.refused_repairs = refusals;
        fault
    });
    Cause::RunFailed(fault, if refresh.failed_so_before() { Stop::Repeated } else { Stop::NoRepair })
}

//! Runs each matrix row as a Slurm job.
//!
//! A run is a folder on the cluster, named after its dispatch's token, and a row's job is named
//! `TOKEN.ATTEMPT.ROW`. Nothing is kept anywhere else, so any process can take a run over.

mod bundle;
mod folder;
mod kept;
mod request;
mod results;
mod retention;
mod site;
mod snapshot;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use inferx_baseline::{Results, RunId};
use inferx_config::{
    matrix,
    repo::{Family, Repository},
};
use inferx_refresh::{
    Cancellation, Candidate, Dispatch, LogVisitor, Run, RunOutput, RunState, Runner, SweepProof,
};
use inferx_registry::{CommitId, PortError, PortErrorKind};

use super::{Slurm, login::Login};
use crate::git::Git;
use bundle::Bundle;
use folder::RunFolder;
pub use kept::{is_run_folder, read_run_folder};
use request::Requests;
pub use results::SIDE_FILE;
use site::{Site, slug};
use snapshot::TIMED_OUT;

/// A [`Runner`] for the clusters that have [`Jobs`](super::Jobs). A family runs on the first of
/// its clusters that has.
#[derive(Debug)]
pub struct SlurmRunner {
    slurm: Slurm,
    git: Arc<Git>,
    /// Warnings that were given, so that each poll does not repeat them.
    warned: Mutex<BTreeSet<String>>,
}

impl SlurmRunner {
    /// Takes the candidates' trees from `git`.
    pub fn new(slurm: Slurm, git: Arc<Git>) -> Self {
        Self { slurm, git, warned: Mutex::default() }
    }

    fn sites(&self) -> impl Iterator<Item = Site<'_>> {
        let logins = self.slurm.clusters().filter_map(|(id, _)| self.slurm.login(id));
        logins.filter_map(|login| Some(Site { jobs: login.cluster.jobs.as_ref()?, login }))
    }

    fn repository(&self, commit: &CommitId) -> Result<Repository, PortError> {
        let files =
            self.git.files(commit)?.ok_or_else(|| rejected(format!("there is no commit {commit}")))?;
        Repository::load(files).map_err(|error| rejected(error.to_string()))
    }

    /// Where the candidate's families run, checked against the repository at its base.
    fn site_for(&self, repository: &Repository, candidate: &Candidate) -> Result<Site<'_>, PortError> {
        let families = families(repository, candidate)?;
        let mut ids: Vec<_> = families.iter().take(1).flat_map(|it| cluster_ids(repository, it)).collect();
        ids.retain(|id| families.iter().all(|family| cluster_ids(repository, family).contains(id)));
        if ids.is_empty() {
            let names = Vec::from_iter(candidate.families()).join(", ");
            return Err(rejected(format!("a run is on one cluster, and {names} have none in common")));
        }
        let site = ids.iter().find_map(|&id| self.sites().find(|site| site.login.id == id));
        let site = site.ok_or_else(|| rejected(format!("no runner is set up for {}", ids.join(" or "))))?;
        families.iter().try_for_each(|family| site.check(repository, family.runner())).map(|()| site)
    }

    fn upload(&self, folder: &RunFolder<'_>, dispatch: &Dispatch) -> Result<(), PortError> {
        folder.site.delete_old_runs();
        let repository = self.repository(&dispatch.head)?;
        folder.create(Bundle { site: &folder.site, dispatch, repository: &repository }.pack(&self.git)?)
    }

    fn folder_for<'a>(&'a self, dispatch: &'a Dispatch) -> Result<RunFolder<'a>, PortError> {
        match &dispatch.run {
            Some(run) => self.folder_of(run),
            None => {
                let site = self.site_for(&self.repository(&dispatch.candidate.base)?, &dispatch.candidate)?;
                RunFolder::new(site, &dispatch.token)
            }
        }
    }

    fn folder_of<'a>(&'a self, run: &'a RunId) -> Result<RunFolder<'a>, PortError> {
        let found = run.as_str().split_once('.').and_then(|(token, cluster)| {
            self.sites().find(|site| slug(site.login.id) == cluster).map(|site| RunFolder::new(site, token))
        });
        found.unwrap_or_else(|| Err(rejected(format!("run {run} is on no cluster that has a runner set up"))))
    }
}

impl Runner for SlurmRunner {
    fn prepare(&self, candidate: &Candidate) -> Result<SweepProof, PortError> {
        let repository = self.repository(&candidate.base)?;
        let site = self.site_for(&repository, candidate)?;
        self.slurm.check(site.login.id)?;
        if site.login.cluster.is_this_machine()
            && let Some(name) =
                candidate.families().find(|name| repository.family(name).is_ok_and(Family::is_multinode))
        {
            return Err(site.rejected(format!("{name} needs several nodes, and there is only this machine")));
        }
        if let Some(requests) = Requests::new(site, &repository)? {
            let rows = matrix::sweep_together(&repository, &families(&repository, candidate)?);
            let rows = rows.map_err(|error| rejected(error.to_string()))?;
            let sizes: BTreeSet<_> = rows.iter().map(|row| requests.size(row)).collect::<Result<_, _>>()?;
            sizes.into_iter().try_for_each(|size| requests.test(size))?;
        }
        Ok(SweepProof::GivenJobs)
    }

    fn start(&self, dispatch: &Dispatch) -> Result<Option<RunId>, PortError> {
        let folder = self.folder_for(dispatch)?;
        let run = folder.site.run_id(folder.token)?;
        if dispatch.jobs.is_empty() {
            return Err(rejected("a run needs at least one row".to_owned()));
        }
        let snapshot = match folder.look()? {
            Some(snapshot) => snapshot,
            None => self.upload(&folder, dispatch).and_then(|()| folder.expect())?,
        };
        folder.advance(&snapshot).map(|()| Some(run))
    }

    fn runs(&self, _: &Candidate, dispatches: &[Dispatch]) -> Result<Vec<Run>, PortError> {
        let mut runs = Vec::new();
        for dispatch in dispatches {
            let folder = self.folder_for(dispatch)?;
            if let Some(snapshot) = folder.look()? {
                let mut run = Run::new(folder.site.run_id(folder.token)?, snapshot.state());
                (run.attempt, run.token) = (snapshot.attempt, Some(dispatch.token.clone()));
                runs.push(run);
            }
        }
        Ok(runs)
    }

    fn tend(&self, _: &Dispatch, run: &Run) -> Result<(), PortError> {
        let folder = self.folder_of(&run.id)?;
        let Some(snapshot) = folder.look()? else { return Ok(()) };
        for warning in snapshot.stuck_jobs(folder.site.time_limit_advice()) {
            if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
                log::warn!("warning: {warning}");
            }
        }
        folder.advance(&snapshot)
    }

    fn rerun(&self, dispatch: &Dispatch, run: &Run) -> Result<(), PortError> {
        let folder = self.folder_of(&run.id)?;
        if folder.look()?.is_none_or(|snapshot| snapshot.folder_is_gone) {
            self.upload(&folder, dispatch)?;
        }
        folder.open_attempt(run.attempt.saturating_add(1))?;
        folder.advance(&folder.expect()?)
    }

    fn cancel(&self, request: &Cancellation) -> Result<(), PortError> {
        let folder = self.folder_of(&request.run.id)?;
        folder.look()?.map_or(Ok(()), |snapshot| folder.stop(&snapshot))
    }

    fn stand_down(&self, _: &Candidate) -> Result<(), PortError> {
        Ok(())
    }

    fn output(&self, dispatch: &Dispatch, run: &Run) -> Result<RunOutput, PortError> {
        let folder = self.folder_of(&run.id)?;
        let mut output = RunOutput::new(Results::default());
        for ((key, state), row) in folder.expect()?.rows().zip(&dispatch.jobs) {
            output.jobs.push(Some(state));
            if state == RunState::Passed {
                match results::read(row, &folder.results(key)?) {
                    Ok(results) => output.results.merge(results),
                    Err(cause) => output.faults.push(format!("{}: {cause}", key.folder())),
                }
            }
        }
        if !output.faults.is_empty() {
            let secrets_in = folder.secrets()?;
            output.faults.iter_mut().for_each(|fault| *fault = secrets_in(fault.as_bytes()).hide(fault));
        }
        Ok(output)
    }

    fn logs(&self, _: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> Result<(), PortError> {
        let folder = self.folder_of(&run.id)?;
        let (snapshot, secrets_in) = (folder.expect()?, folder.secrets()?);
        let advice = folder.site.time_limit_advice();
        let mut read = |path: &str, ending: &str| -> Result<(), PortError> {
            let log = folder.log(path)?;
            let mut log = String::from_utf8_lossy(&secrets_in(&log).hide_values(log)).into_owned() + ending;
            // A diagnosis quotes one line, so the advice must stand on it.
            for said in ["DUE TO TIME LIMIT ***", TIMED_OUT] {
                log = log.replace(said, &format!("{said} (to allow more time, {advice})"));
            }
            visit(path, &mut log.as_bytes());
            Ok(())
        };
        let has_passed = snapshot.state() == RunState::Passed;
        for key in
            if has_passed { snapshot.rows().map(|(key, _)| key).collect() } else { snapshot.failures() }
        {
            folder.server_logs(key)?.iter().try_for_each(|path| read(path, ""))?;
            if !has_passed {
                read(&(key.folder() + "/job.log"), &format!("\n{}", snapshot.how_it_ended(key)))?;
            }
        }
        Ok(())
    }

    fn job_logs(&self, _: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> Result<(), PortError> {
        let folder = self.folder_of(&run.id)?;
        let (snapshot, secrets_in) = (folder.expect()?, folder.secrets()?);
        for (key, _) in snapshot.rows() {
            let path = key.folder() + "/job.log";
            let log = folder.log(&path)?;
            visit(&path, &mut secrets_in(&log).hide_values(log).as_slice());
        }
        Ok(())
    }
}

/// A cluster may be too small for some families, so only the smallest job proves a fault of the setup.
pub(super) fn check_smallest_job(login: Login<'_>, repository: &Repository) -> Result<(), PortError> {
    let Some(jobs) = &login.cluster.jobs else { return Ok(()) };
    let site = Site { login, jobs };
    let here = |family: &&Family| cluster_ids(repository, family).contains(&login.id);
    let families: Vec<_> = repository.families().iter().filter(here).collect();
    families.first().map_or(Ok(()), |family| site.check(repository, family.runner()))?;
    let Some(requests) = Requests::new(site, repository)? else { return Ok(()) };
    let rows = families.iter().filter_map(|family| matrix::rows(repository, family).ok()).flatten();
    rows.filter_map(|row| requests.size(&row).ok()).min().map_or(Ok(()), |size| requests.test(size))
}

fn families<'a>(repository: &'a Repository, candidate: &Candidate) -> Result<Vec<&'a Family>, PortError> {
    candidate.families().map(|name| repository.family(name).map_err(|it| rejected(it.to_string()))).collect()
}

/// The clusters that claim a family's runner label, or else the label itself.
fn cluster_ids<'a>(repository: &'a Repository, family: &'a Family) -> Vec<&'a str> {
    let claiming: Vec<&str> = repository.clusters(family).iter().map(|cluster| cluster.id()).collect();
    if claiming.is_empty() { vec![family.runner().trim_start_matches("cluster:")] } else { claiming }
}

fn rejected(message: String) -> PortError {
    PortError::new(PortErrorKind::Rejected, "Slurm", message)
}

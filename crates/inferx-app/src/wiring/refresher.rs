//! A refresher's policy and ports, from the settings.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use inferx_adapters::{
    hooks::{CheckCommand, RepairCommand},
    replay::TapedRunner,
};
use inferx_config::repo::Repository;
use inferx_refresh::{Policy, Ports, Refresher, Runner};
use inferx_report::pull::Languages;

use super::forge::{Access, Hosting};
use crate::{
    clock::Clock,
    context::Context,
    exit::{Failure, Result},
    settings::{FILE_NAME, replay::Service},
    wiring,
};

/// What a command is going to do, which decides how much has to be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// Read the journals, whatever state the configs are in.
    Status,
    /// Read, and start no job.
    Plan,
    /// Take refreshes to their outcomes. Only this and `Abort` have a runner.
    Run,
    /// End a refresh, whatever state the configs are in.
    Abort,
    /// Bring a validated refresh into the folder.
    Apply,
}

/// A refresher with its ports, as the settings describe them.
#[non_exhaustive]
pub struct Session<'a> {
    /// It has the policy of the settings.
    pub refresher: Refresher,
    /// The services, live or replayed.
    pub ports: Ports,
    pub(crate) context: &'a Context,
    pub(crate) clock: Clock<'a>,
    pub(crate) hosting: Hosting,
    repository: Result<Repository>,
}

impl fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

impl<'a> Session<'a> {
    /// The folder as it was when the session was opened, which may differ from the forge's main branch.
    pub fn repository(&self) -> Result<&Repository> {
        self.repository.as_ref().map_err(Failure::clone)
    }

    /// The folder with the page and the patch of a pull request, if the forge is local.
    pub fn pull_folder(&self, number: u64) -> Option<PathBuf> {
        self.hosting.local.as_ref().map(|local| local.pull_folder(number))
    }

    /// `state_dir` defaults to `.inferx` in the repository. With `wheels`, the engines' source is read
    /// from that folder alone.
    pub fn open(
        context: &'a Context,
        purpose: Purpose,
        state_dir: Option<&Path>,
        wheels: Option<&Path>,
    ) -> Result<Self> {
        let repository = wiring::repo::load(context);
        let access =
            if matches!(purpose, Purpose::Status | Purpose::Plan) { Access::Read } else { Access::Write };
        let hosting = wiring::forge::open(context, state_dir, access)?;
        let mut policy = policy(context)?;
        if matches!(purpose, Purpose::Plan | Purpose::Run) {
            let repository = repository.as_ref().map_err(Failure::clone)?;
            wiring::repo::note_strays(context, repository)?;
            policy = with_baselines(context, repository, policy)?;
        }
        if matches!(purpose, Purpose::Plan | Purpose::Run | Purpose::Apply) {
            policy = wiring::slurm::with_job_settings(context, policy)?;
        }
        let mut ports = ports(context, &hosting, wheels)?;
        ports = wiring::dashboard::dashboard(context)?.into_iter().fold(ports, Ports::with_dashboard);
        if matches!(purpose, Purpose::Plan | Purpose::Run) {
            ports = ports.with_rehearsal(wiring::rehearsal::stage(context, wheels)?);
        }
        if purpose == Purpose::Plan {
            // A plan is often made where the clusters cannot be asked, and then does without.
            ports =
                wiring::capacity::open(context).ok().flatten().into_iter().fold(ports, Ports::with_capacity);
        }
        if matches!(purpose, Purpose::Run | Purpose::Abort) {
            ports = with_clusters(context, &hosting, ports)?;
            if let Some(github) = &hosting.github {
                policy = policy.with_reuse_command(github.reuse_command(branch_prefix(context)?)?);
            }
        }
        if purpose == Purpose::Run {
            ports = with_hooks(context, &hosting, ports)?;
        }
        Ok(Self {
            refresher: Refresher::new(policy),
            ports,
            context,
            clock: Clock::new(context)?,
            hosting,
            repository,
        })
    }
}

fn ports(context: &Context, hosting: &Hosting, wheels: Option<&Path>) -> Result<Ports> {
    Ok(Ports::new(
        hosting.forge.clone(),
        hosting.store.clone(),
        wiring::registry::registry(context)?,
        wiring::registry::upstream(context)?,
        wiring::engines::open(context, wheels)?,
    ))
}

/// What is wrong with the state, whether or not the settings of a refresh are right.
pub(crate) fn damage(context: &Context, hosting: &Hosting) -> Result<Vec<inferx_refresh::Error>> {
    let refresher = Refresher::new(Policy::default().with_branch_prefix(branch_prefix(context)?));
    Ok(refresher.damage(&ports(context, hosting, None)?)?)
}

fn with_clusters(context: &Context, hosting: &Hosting, mut ports: Ports) -> Result<Ports> {
    ports = wiring::capacity::open(context)?.into_iter().fold(ports, Ports::with_capacity);
    ports = wiring::slurm::probe(context)?.into_iter().fold(ports, Ports::with_probe);
    Ok(runner(context, hosting)?.into_iter().fold(ports, Ports::with_runner))
}

fn with_hooks(context: &Context, hosting: &Hosting, mut ports: Ports) -> Result<Ports> {
    if let Some(hook) = wiring::hooks::check(context)? {
        ports = ports.with_checker(Arc::new(CheckCommand::new(hook, hosting.git.clone())));
    }
    if let Some(hook) = wiring::hooks::repair(context)? {
        ports = ports.with_repairer(Arc::new(RepairCommand::new(hook)));
    }
    Ok(ports)
}

/// A recording, else this machine or Slurm if it has a launch command, else GitHub Actions.
fn runner(context: &Context, hosting: &Hosting) -> Result<Option<Arc<dyn Runner>>> {
    let mut live = None;
    if context.recording(Service::Runner)?.is_none() {
        let actions = hosting.github.as_ref().map(|github| github.runner.clone() as Arc<dyn Runner>);
        live = wiring::slurm::runner(context, hosting.git.clone())?.or(actions);
        if live.is_none() {
            return Ok(None);
        }
    }
    let unset = || Failure::bad_input(format_args!("{FILE_NAME} sets up no runner"));
    let taped = context.taped(Service::Runner, || live.ok_or_else(unset))?;
    Ok(Some(Arc::new(TapedRunner::new(taped, wiring::hooks::diagnoser(context)?))))
}

pub(crate) fn branch_prefix(context: &Context) -> Result<&str> {
    Ok(context
        .settings()?
        .github
        .as_ref()
        .and_then(|github| github.branch_prefix())
        .unwrap_or(Policy::BRANCH_PREFIX))
}

/// Reads every setting and file that a refresh would, and uses none.
pub(crate) fn try_settings(context: &Context, repository: &Repository) -> Result<()> {
    let policy = policy(context)?;
    wiring::hooks::check(context)?;
    wiring::hooks::repair(context)?;
    with_baselines(context, repository, policy).map(drop)
}

fn policy(context: &Context) -> Result<Policy> {
    let settings = context.settings()?;
    let mut policy = Policy::default()
        .with_origin(format!("{} {}", context.root()?.display(), std::process::id()))
        .with_branch_prefix(branch_prefix(context)?)
        .with_images(settings.images.policies()?)
        .with_catalog(settings.images.catalog()?)
        .with_audit(settings.audit_policy()?)
        .with_preflight(settings.clusters.preflight())
        .with_diagnoser(wiring::hooks::diagnoser(context)?)
        .with_thresholds(settings.report.thresholds())
        .with_languages(if settings.report.chinese {
            Languages::EnglishAndChinese
        } else {
            Languages::English
        });
    if let Some(github) = &settings.github {
        policy = github.title_prefix().into_iter().fold(policy, Policy::with_title_prefix);
        policy = github.handoff_label().into_iter().fold(policy, Policy::with_handoff_label);
    }
    // Nothing lags on a folder and a cluster of one's own, and no rate limit applies.
    if wiring::forge::github_settings(context)?.is_none() {
        let seconds = Duration::from_secs;
        policy = policy.with_poll(seconds(10)).with_settle(seconds(1)).with_grace(seconds(30));
        // `apply` takes the place of a merge there.
        policy = policy.with_retry_wait(Duration::ZERO).with_tending(false);
    }
    // The jobs of one machine take turns.
    policy = policy.with_capacity_check(settings.local.is_none());
    Ok(settings.refresh.apply(settings.report.apply_guard(policy)))
}

/// Adds the baselines that the settings give to the repository's families.
fn with_baselines(context: &Context, repository: &Repository, mut policy: Policy) -> Result<Policy> {
    let settings = context.settings()?;
    for family in repository.names() {
        if let Some((name, results)) = settings.dashboard.results(settings, family)? {
            policy = policy.with_baseline(family, name, results);
        }
    }
    Ok(policy)
}

impl From<inferx_refresh::Error> for Failure {
    fn from(error: inferx_refresh::Error) -> Self {
        match error {
            inferx_refresh::Error::Port(error) => error.into(),
            inferx_refresh::Error::MissingPort(_) => Self::bad_input(format_args!(
                "{error}.\nSet up [local], or [github] or [slurm] and [capacity], in {FILE_NAME}: `inferx init` writes a start. \
                 `inferx plan` needs none of them. A replay does not use [github]."
            )),
            inferx_refresh::Error::Journal { ref family, .. }
            | inferx_refresh::Error::Damaged { ref family, .. } => Self::bad_input(format_args!(
                "{error}. To heal it, run `inferx abort {family} --discard` and then `inferx refresh {family} --again`."
            )),
            error => Self::bad_input(error),
        }
    }
}

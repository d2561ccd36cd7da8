//! A cluster on which benchmarks run.

use std::env;

use inferx_baseline::RunId;
use inferx_config::{
    matrix::{
        Row,
        environment::{additional_settings, is_variable},
    },
    repo::Repository,
};
use inferx_refresh::diagnose::Secrets;
use inferx_registry::{PortError, PortErrorKind};

use crate::slurm::{Allocation, Jobs, login::Login};

/// A shorter value in `pass-env` is more likely a setting, and would be found in any log.
const MIN_PASSED_SECRET_BYTES: usize = 8;
/// What jobs inherit from the login node: what a shell, Slurm, environment modules, containers, the
/// interconnect and model downloads need.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL LANG LC_* TZ TMPDIR XDG_* LD_LIBRARY_PATH \
    SLURM_* SBATCH_* SALLOC_* SRUN_* KRB5CCNAME MODULE* LOADEDMODULES LMOD_* BASH_FUNC_* \
    ENROOT_* PYXIS_* NCCL_* UCX_* HF_* HUGGING_FACE_HUB_TOKEN \
    http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY SSL_CERT_* *_CA_BUNDLE";

/// Slurm chooses a job's GPUs. Without it, the user's environment does, and names their container engine and Python.
const INHERITED_WITHOUT_SLURM: &str = "CUDA_* NVIDIA_* HIP_* ROCR_* DOCKER_* CONTAINER_* VIRTUAL_ENV CONDA_*";

const PYTHON_LAUNCHER: &str = "infx/launch/__main__.py";

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) login: Login<'a>,
    pub(super) jobs: &'a Jobs,
}

impl Site<'_> {
    /// `TOKEN.CLUSTER`, so that a run can be found from its name alone.
    pub(super) fn run_id(&self, token: &str) -> Result<RunId, PortError> {
        format!("{token}.{}", slug(self.login.id)).parse().map_err(|error| self.rejected(format!("{error}")))
    }

    /// A runner here that has this label.
    fn runner<'r>(&self, repository: &'r Repository, label: &str) -> Option<&'r str> {
        let runners = repository.runners();
        let here =
            |name: &&String| runners.cluster(self.login.id).is_none_or(|ours| ours.runners().contains(name));
        runners.with_label(label)?.iter().find(here).map(String::as_str)
    }

    /// What stands before the first `_` in that runner's name.
    pub(super) fn runner_stem(&self, repository: &Repository, label: &str) -> String {
        slug(
            self.runner(repository, label)
                .map_or(self.login.id, |name| name.split('_').next().unwrap_or(name)),
        )
    }

    /// The site's own command, else the cluster's launch script, else upstream's Python launcher.
    pub(super) fn command(
        &self,
        repository: &Repository,
        row: &Row,
        submodules: &[[String; 2]],
    ) -> Result<Vec<String>, PortError> {
        let script = launcher(&self.runner_stem(repository, row.runner()));
        if !self.jobs.command.is_empty() {
            return Ok(self.jobs.command.clone());
        } else if has(repository, &script)? {
            return Ok(vec!["bash".to_owned(), script]);
        }
        let settings = additional_settings(row).filter_map(|it| Some(it.split_once('=')?.0.to_owned()));
        let names = Vec::from_iter(self.jobs.env.keys().cloned().chain(settings)).join(" ");
        let runner = self.runner(repository, row.runner()).unwrap_or(row.runner());
        let start = ["bash", "-c", include_str!("python_launcher.sh"), "inferx", runner, &names];
        Ok(start.into_iter().map(str::to_owned).chain(submodules.concat()).collect())
    }

    /// The host list of nodes that jobs keep off.
    pub(super) fn excluded(&self, avoided: &[String]) -> String {
        [&self.login.cluster.exclude[..], avoided].concat().join(",")
    }

    /// Two arguments of `submit.sh`: the patterns of the variables that jobs inherit, and this
    /// process's values of those in `pass_env`, which a prefix such as ssh does not carry over.
    pub(super) fn inheritance(&self) -> Result<[String; 2], PortError> {
        let here =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let passed = here
            .filter(|(name, _)| is_variable(name) && self.jobs.passes(name) && !self.login.withholds(name));
        let assignments: Vec<_> = passed.map(|(name, value)| format!("{name}={value}")).collect();
        Ok([
            format!("{} {}", self.inherited(), self.jobs.pass_env.join(" ")),
            self.login.quote(&assignments)?,
        ])
    }

    /// The secrets among the variables that `counts` picks: the login node's, this process's and the settings'.
    pub(super) fn secrets(&self, counts: impl Fn(&str) -> bool) -> Result<Secrets, PortError> {
        let listing = self.login.script("env -0").text()?;
        let there = listing.split('\0').filter_map(|pair| pair.split_once('='));
        let here = env::vars_os().map(|it| <[_; 2]>::from(it).map(|it| it.to_string_lossy().into_owned()));
        let all = there.map(|(name, value)| [name.to_owned(), value.to_owned()]).chain(here);
        let all = Vec::from_iter(all.map(<(_, _)>::from).filter(|(name, _)| counts(name)));
        // A variable is named in `pass-env` to keep its value out of the settings, whatever it is called.
        let passed = all.iter().filter(|(name, value)| {
            self.jobs.pass_env.contains(name)
                && value.len() >= MIN_PASSED_SECRET_BYTES
                && !value.starts_with('/')
        });
        let secrets =
            passed.fold(Secrets::of_variables(&self.jobs.env), |all, (_, value)| all.with_value(value));
        Ok(secrets.and(Secrets::of_variables(all)))
    }

    /// Whether jobs inherit a variable of this name.
    pub(super) fn hands_on(&self, name: &str) -> bool {
        let fits = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == pattern,
        };
        self.jobs.passes(name) || self.inherited().split_whitespace().any(fits)
    }

    fn inherited(&self) -> String {
        format!(
            "{INHERITED} {}",
            if self.login.cluster.is_this_machine() { INHERITED_WITHOUT_SLURM } else { "" }
        )
    }

    /// What to do about a job that needs another time limit.
    pub(super) fn time_limit_advice(&self) -> &'static str {
        match self.jobs.allocation {
            Allocation::Sbatch => "set time-limit-minutes in [slurm]",
            Allocation::ThisMachine => "set time-limit-minutes in [local]",
            Allocation::Launcher => "change the --time that the launcher asks for",
        }
    }

    /// Refuses settings with which no job of a family with this label could start.
    pub(super) fn check(&self, repository: &Repository, label: &str) -> Result<(), PortError> {
        self.check_work_dir()?;
        for name in &self.jobs.pass_env {
            if !is_variable(name.strip_suffix('*').unwrap_or(name)) {
                return Err(self
                    .rejected(format!("pass-env: {name:?} is not a variable's name, or its start and a *")));
            } else if self.login.withholds(name) {
                return Err(self.rejected(format!(
                    "pass-env names {name}, but jobs get none of this tool's credentials"
                )));
            }
        }
        if !self.jobs.command.is_empty() {
            return Ok(());
        }
        let has_python = has(repository, PYTHON_LAUNCHER)?;
        if self.jobs.allocation == Allocation::Sbatch {
            let hint = if has_python { "; for infx.launch, set allocation = \"launcher\"" } else { "" };
            return Err(self.rejected(format!("there is no launch command to submit{hint}")));
        }
        let launcher = launcher(&self.runner_stem(repository, label));
        if has_python || has(repository, &launcher)? {
            return Ok(());
        }
        Err(self.rejected(format!("there is no launch command, and no {launcher}")))
    }

    /// Slurm drops backslashes from the path of a job's log, and a colon would split `PATH`.
    pub(super) fn check_work_dir(&self) -> Result<(), PortError> {
        let folder = &self.jobs.work_dir;
        if folder.starts_with('/') && !folder.contains(['\\', ':', '\n']) {
            return Ok(());
        }
        Err(self
            .rejected(format!("{folder:?} must be an absolute path with no backslash, colon or line break")))
    }

    pub(super) fn rejected(&self, message: impl Into<String>) -> PortError {
        self.login.error(PortErrorKind::Rejected, message)
    }
}

fn has(repository: &Repository, in_project: &str) -> Result<bool, PortError> {
    Ok(repository
        .path(in_project)
        .map(|path| repository.files().read(&path))
        .transpose()?
        .flatten()
        .is_some())
}

fn launcher(stem: &str) -> String {
    format!("runners/launch_{stem}.sh")
}

/// A name that is safe in a file's or a job's name, however a launcher quotes it.
pub(super) fn slug(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '-' };
    name.chars().map(safe).take(48).collect()
}

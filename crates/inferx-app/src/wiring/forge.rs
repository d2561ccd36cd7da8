//! Where branches, pull requests and journals live.

use std::{
    fmt::Display,
    fs, io,
    path::{self, Path},
    sync::Arc,
};

use inferx_adapters::{
    git::{Checkout, Git, GitStore},
    github::{Actions, FinalSweep, GitHub, Repository},
    local::{Answers, LocalForge},
};
use inferx_refresh::{Forge, Store};

use crate::{
    context::Context,
    exit::{Exit, Failure, Result},
    settings::{FILE_NAME, github::GithubSettings},
};

const STATE_FOLDER: &str = ".inferx";
const GITHUB_URL: &str = "https://github.com";
const REUSE_COMMAND: &str = "/use";

/// Whether a command may change the state folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// The ports that share one git repository.
pub(crate) struct Hosting {
    pub(crate) forge: Arc<dyn Forge>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) git: Arc<Git>,
    /// The forge again, if it is the local one, which knows where a pull request is kept.
    pub(crate) local: Option<Arc<LocalForge>>,
    /// The rest of GitHub, if that is the forge.
    pub(crate) github: Option<OnGitHub>,
    answers: Answers,
}

impl Hosting {
    pub(crate) fn has_no_state(&self) -> bool {
        self.local.is_some() && !self.git.folder().exists()
    }

    /// Keeps commands with other recorded answers out of this state. Call it before a refresh begins.
    pub(crate) fn reserve(&self) -> Result<()> {
        match &self.local {
            Some(local) if !self.answers.reserve(local)? => Err(Failure::new(
                Exit::Unfinished,
                "another command has just set the state up: run this one again",
            )),
            _ => Ok(()),
        }
    }
}

/// What GitHub offers besides a forge.
pub(crate) struct OnGitHub {
    pub(crate) runner: Arc<Actions>,
    reuse_command: Option<String>,
}

impl OnGitHub {
    /// The command that lets a merge reuse the final sweep of a candidate on such a branch.
    pub(crate) fn reuse_command(&self, branch_prefix: &str) -> Result<Option<String>> {
        if let Some(given) = &self.reuse_command {
            return Ok(Some(given.clone()).filter(|command| !command.is_empty()));
        }
        let is_reusable = self.runner.final_sweep(branch_prefix)? == FinalSweep::Label;
        Ok(is_reusable.then(|| REUSE_COMMAND.to_owned()))
    }
}

/// Makes nothing yet: the state folder appears when a port first needs it.
pub(crate) fn open(context: &Context, state_dir: Option<&Path>, access: Access) -> Result<Hosting> {
    let root = context.root()?;
    let state = state_dir.map_or_else(|| root.join(STATE_FOLDER), Path::to_owned);
    check_state_folder(root, &state, access)?;
    if let Some(settings) = github_settings(context)? {
        return on_github(context, settings, repository(root, &state, access)?);
    }
    let answers = Answers::replaying(context.replayed()?);
    let git = Arc::new(repository(root, &answers.folder_in(&state)?, access)?);
    let local = Arc::new(LocalForge::new(root, git.clone()));
    let store = Arc::new(GitStore::new(git.clone()));
    let hosting = Hosting { forge: local.clone(), store, git, local: Some(local), github: None, answers };
    if hosting.git.folder().exists() {
        hosting.reserve()?;
    }
    Ok(hosting)
}

/// `None` if the forge is local. An outcome that rests on a recording must not reach a real pull
/// request, or a journal that live refreshes read.
pub(crate) fn github_settings(context: &Context) -> Result<Option<&GithubSettings>> {
    let Some(settings) = &context.settings()?.github else { return Ok(None) };
    Ok(context.replayed()?.is_empty().then_some(settings))
}

fn on_github(context: &Context, settings: &GithubSettings, git: Git) -> Result<Hosting> {
    let unusable = |why: &str| Failure::bad_input(format_args!("{FILE_NAME}: [github]: {why}"));
    let url = settings.url.clone().or_else(|| context.env("GITHUB_SERVER_URL"));
    let name = settings.repository.clone().or_else(|| context.env("GITHUB_REPOSITORY"));
    let name = name.ok_or_else(|| unusable("set `repository` to OWNER/NAME"))?;
    let repository = Repository::new(url.as_deref().unwrap_or(GITHUB_URL), &name)
        .map_err(|error| unusable(error.message()))?;
    let token = repository.token(|name| context.env(name))?;

    let mut github = GitHub::new(repository, token, git);
    github = settings.main_branch.iter().fold(github, GitHub::with_main_branch);
    github = settings.account.iter().fold(github, GitHub::with_account);
    github = settings.write_gap().into_iter().fold(github, GitHub::with_write_gap);
    github =
        context.cache_dir().map(|cache| cache.join("github")).into_iter().fold(github, GitHub::with_cache);
    let (git, github) = (github.git(), Arc::new(github));
    let runner = Arc::new(Actions::new(github.clone(), settings.workflows()));
    Ok(Hosting {
        forge: github,
        store: Arc::new(GitStore::new(git.clone())),
        git,
        local: None,
        github: Some(OnGitHub { runner, reuse_command: settings.reuse_command.clone() }),
        answers: Answers::default(),
    })
}

fn repository(root: &Path, state: &Path, access: Access) -> Result<Git> {
    let checkout = Checkout::open(root).map_err(Failure::bad_input)?;
    let git = checkout.into_iter().fold(Git::in_state_folder(state), Git::with_objects_of);
    Ok(if access == Access::Read { git.with_scratch_copy() } else { git })
}

fn check_state_folder(root: &Path, state: &Path, access: Access) -> Result<()> {
    let unfit = |why: &dyn Display| {
        let state = state.display();
        Failure::bad_input(format_args!(
            "{state} cannot hold the state: {why}. Name another with --state-dir."
        ))
    };
    if let (Ok(root), Ok(real)) = (root.canonicalize(), state.canonicalize()) {
        if !real.is_dir() {
            return Err(unfit(&"it is not a folder"));
        }
        // The state folder is no part of a candidate, so the repository's files in it would be lost there.
        if root.starts_with(&real) || (real.starts_with(&root) && has_files(&real) && !has_state(&real)) {
            return Err(unfit(&"it has files of the repository"));
        }
    }
    if access == Access::Write {
        try_writing(&Git::in_state_folder(state).folder()).map_err(|cause| unfit(&cause.kind()))?;
    }
    Ok(())
}

/// Whether it holds a git repository of ours, whichever forge that was made for, or once did.
fn has_state(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.path().extension().is_some_and(|it| it == "git"))
        || folder.join("pulls/1/pull.json").exists()
        || fs::read_to_string(folder.join(".gitignore")).is_ok_and(|text| text.contains("/repository.git/"))
}

/// Hidden ones do not count: another process may be setting the folder up.
fn has_files(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
}

/// Makes a nameless file in `folder`, or in the nearest one above it that exists.
fn try_writing(folder: &Path) -> io::Result<()> {
    let folder = path::absolute(folder)?;
    tempfile::tempfile_in(folder.ancestors().find(|above| above.exists()).unwrap_or(&folder)).map(drop)
}

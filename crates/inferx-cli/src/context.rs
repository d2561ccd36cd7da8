//! What every command shares: the repository's folder, its settings, the clock and recordings.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use clap::Args;
use inferx_adapters::replay::{Tape, Taped};
use inferx_registry::Timestamp;

use crate::{
    exit::{Failure, Result},
    output,
    settings::{FILE_NAME, Settings, replay::Service},
    wiring,
};

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Options {
    /// The repository, or its inferencex-e2e folder [default: found from the current folder]
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Option<PathBuf>,
    /// Save every outside answer in DIR, without secrets or capacity figures
    #[arg(long, value_name = "DIR", global = true, conflicts_with = "replay")]
    record: Option<PathBuf>,
    /// Answer from a recording in DIR, and open no connection
    #[arg(long, value_name = "DIR", global = true)]
    replay: Option<PathBuf>,
    /// Log each request and command, without secrets
    #[arg(short, long, global = true)]
    pub(crate) verbose: bool,
}

#[derive(Debug)]
pub(crate) struct Context {
    options: Options,
    root: OnceLock<Result<PathBuf>>,
    settings: OnceLock<Result<Settings>>,
    replay_notice: OnceLock<()>,
}

impl Context {
    pub(crate) fn new(options: Options) -> Self {
        Self { options, root: OnceLock::new(), settings: OnceLock::new(), replay_notice: OnceLock::new() }
    }

    /// The folder given with `-C`, else the current one.
    pub(crate) fn directory(&self) -> &Path {
        self.options.directory.as_deref().unwrap_or(Path::new("."))
    }

    /// The repository's root. An error if there is none.
    pub(crate) fn root(&self) -> Result<&Path> {
        let found = || wiring::repo::find_root(self.options.directory.as_deref());
        self.root.get_or_init(found).as_deref().map_err(Failure::clone)
    }

    /// `inferx.toml` of the repository, or of the folder when that is in none; else the defaults.
    pub(crate) fn settings(&self) -> Result<&Settings> {
        let load = || Settings::load(&self.settings_folder()?);
        self.settings.get_or_init(load).as_ref().map_err(Failure::clone)
    }

    /// Where `inferx.toml` is or belongs: at the root, unless the project folder has it.
    pub(crate) fn settings_folder(&self) -> Result<PathBuf> {
        let root = match self.root() {
            Ok(root) => root,
            Err(_) if self.directory().is_dir() => self.directory(),
            Err(failure) => return Err(failure),
        };
        let project = root.join(wiring::repo::PROJECT);
        match [root, &project].map(|folder| folder.join(FILE_NAME).exists()) {
            [true, true] => Err(Failure::bad_input(format_args!(
                "both {} and {} have an {FILE_NAME}: keep one",
                root.display(),
                project.display()
            ))),
            [false, true] => Ok(project),
            _ => Ok(root.to_owned()),
        }
    }

    /// The time: that of the recording when the settings give one, so that a replay repeats itself.
    pub(crate) fn now(&self) -> Timestamp {
        let recorded = self.settings().ok().and_then(|settings| settings.replay.time);
        recorded.unwrap_or_else(|| {
            let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            Timestamp::from_unix(0) + elapsed
        })
    }

    /// Where immutable downloads are kept: `INFERX_CACHE_DIR`, else the user's cache folder.
    pub(crate) fn cache_dir(&self) -> Option<PathBuf> {
        let folder = |name| self.env(name).map(PathBuf::from);
        folder("INFERX_CACHE_DIR")
            .or_else(|| folder("XDG_CACHE_HOME").map(|cache| cache.join("inferx")))
            .or_else(|| folder("HOME").map(|home| home.join(".cache/inferx")))
    }

    /// An environment variable; an empty one counts as unset.
    pub(crate) fn env(&self, name: &str) -> Option<String> {
        env::var(name).ok().filter(|value| !value.is_empty())
    }

    /// The recording that answers for `service`, if it is replayed.
    pub(crate) fn recording(&self, service: Service) -> Result<Option<PathBuf>> {
        if self.options.replay.is_some() {
            return Ok(self.options.replay.clone());
        }
        let settings = self.settings()?;
        Ok(settings.replay.folder_for(service).map(|folder| settings.resolve(folder)))
    }

    /// The replayed services that an outcome rests on.
    pub(crate) fn replayed(&self) -> Result<Vec<&'static str>> {
        let replayed = |(service, name)| self.recording(service).map(|it| it.map(|_| name)).transpose();
        Service::CHANGING.into_iter().filter_map(replayed).collect()
    }

    /// `inferx WORDS`, with the options that make it find this repository and its state.
    pub(crate) fn command_line(&self, words: &[&str], state_dir: Option<&Path>) -> String {
        let Options { directory, replay, .. } = &self.options;
        let options =
            [("-C", directory.as_deref()), ("--replay", replay.as_deref()), ("--state-dir", state_dir)];
        let options = options.into_iter().filter_map(|(name, path)| Some([name, path?.to_str()?])).flatten();
        let line = ["inferx"].into_iter().chain(words.iter().copied()).chain(options);
        shlex::try_join(line).unwrap_or_default()
    }

    /// The port for `service`: replayed, recorded or live. `connect` is not called for a replay.
    pub(crate) fn taped<P: ?Sized>(
        &self,
        service: Service,
        connect: impl FnOnce() -> Result<Arc<P>>,
    ) -> Result<Taped<P>> {
        if let Some(folder) = self.recording(service)? {
            if !folder.is_dir() {
                return Err(Failure::bad_input(format_args!("no recording in {}", folder.display())));
            }
            self.replay_notice.get_or_init(|| {
                output::note(format_args!("Replay: answers come from the recording in {}", folder.display()));
            });
            let tape = self.options.record.iter().fold(Tape::new(folder), Tape::with_copy_in);
            return Ok(Taped::replay(Arc::new(tape)));
        }
        Ok(match &self.options.record {
            Some(folder) => Taped::record(connect()?, Arc::new(Tape::new(folder))),
            None => Taped::live(connect()?),
        })
    }
}

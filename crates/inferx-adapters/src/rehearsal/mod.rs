//! Runs an engine's start-up checks in a sandbox, with the GPU faked.
//!
//! ```no_run
//! use inferx_adapters::{engines::EngineSources, rehearsal::{Installation, Sandbox}};
//!
//! let installation = Installation::in_folder("cache/rehearsal");
//! installation.set_up(&|step| println!("{step}"))?;
//! let stage = Sandbox::new(installation, EngineSources::default().with_folder("wheels")).with_models("models");
//! # Ok::<(), inferx_registry::PortError>(())
//! ```

mod installation;
mod models;
mod release;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fmt, fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use inferx_registry::{PortError, PortErrorKind};
use inferx_rehearsal::{Job, Phase, Release, Reply, Stage, Start};
pub use installation::Installation;
use serde_json::json;
use tempfile::TempDir;

use self::release::Unpacked;
use crate::{engines::EngineSources, process::Process};

const SERVICE: &str = "rehearsal";
const HARNESS: [(&str, &str); 5] = [
    ("main.py", include_str!("harness/main.py")),
    ("blame.py", include_str!("harness/blame.py")),
    ("engines.py", include_str!("harness/engines.py")),
    ("gpu.py", include_str!("harness/gpu.py")),
    ("stubs.py", include_str!("harness/stubs.py")),
];
/// All that the engine sees of this machine, beside the installation. None of it can be written.
const SYSTEM: [&str; 6] = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];
const ENVIRONMENT: [(&str, &str); 9] = [
    ("PATH", "/usr/bin:/bin"),
    ("HOME", "/tmp"),
    ("USER", "rehearsal"),
    ("HF_HUB_OFFLINE", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("TOKENIZERS_PARALLELISM", "false"),
    ("TORCHDYNAMO_DISABLE", "1"),
    ("VLLM_NO_USAGE_STATS", "1"),
];

/// A [`Stage`] under bubblewrap: with no network, none of the caller's variables or files, and no model's own code.
/// Where that cannot be had, nothing is run.
pub struct Sandbox {
    installation: Installation,
    wheels: EngineSources,
    models: Option<PathBuf>,
    downloads: bool,
    seconds: u32,
    bytes: u64,
    notify: Box<dyn Fn(&str) + Send + Sync>,
    /// Holds the harness, and a copy of each model's data.
    scratch: OnceLock<io::Result<TempDir>>,
    /// Held while a model is copied.
    turn: Mutex<()>,
}

impl Sandbox {
    /// Takes engines from the wheels that `wheels` has or can download, and models from the Hugging Face Hub.
    pub fn new(installation: Installation, wheels: EngineSources) -> Self {
        let (notify, (scratch, turn)) = (Box::new(|_: &str| {}), Default::default());
        Self {
            installation,
            wheels,
            models: None,
            downloads: true,
            seconds: 60,
            bytes: 3 << 30,
            notify,
            scratch,
            turn,
        }
    }

    /// Takes models from this folder alone, in which they lie as `OWNER/NAME/config.json`.
    #[must_use]
    pub fn with_models(self, folder: impl Into<PathBuf>) -> Self {
        Self { models: Some(folder.into()), ..self }
    }

    /// Sets whether models and a release's libraries may be downloaded. By default they may.
    #[must_use]
    pub fn with_downloads(self, downloads: bool) -> Self {
        Self { downloads, ..self }
    }

    /// Sets the CPU-seconds and the bytes of memory that a command may take. By default, 60 and 3 GiB.
    #[must_use]
    pub fn with_limits(self, seconds: u32, bytes: u64) -> Self {
        Self { seconds, bytes, ..self }
    }

    /// Sets what is told of each slow step as it begins.
    #[must_use]
    pub fn with_progress(self, notify: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { notify: Box::new(notify), ..self }
    }

    /// Unpacks a release and installs its libraries, as its first rehearsal would.
    pub fn prepare(&self, release: &Release) -> Result<(), PortError> {
        self.unpack(release).map(drop)
    }

    /// Fails, with the cause, unless this machine lets a process be isolated.
    pub fn check_isolation(&self) -> Result<(), PortError> {
        let ran = self.isolated()?.arg("true").run().and_then(|it| it.success(PortErrorKind::Unsupported));
        let why = |cause: PortError| {
            format!("engine code cannot be isolated here, so it is not run: {}", cause.message())
        };
        ran.map(drop).map_err(|cause| PortError::new(PortErrorKind::Unsupported, SERVICE, why(cause)))
    }

    fn scratch(&self) -> Result<&Path, PortError> {
        let make = || {
            let folder = TempDir::new()?;
            fs::create_dir(folder.path().join("models"))?;
            HARNESS.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
            Ok(folder)
        };
        self.scratch.get_or_init(make).as_ref().map(TempDir::path).map_err(error)
    }

    /// Bubblewrap, up to the mounts of a release and the program.
    fn isolated(&self) -> Result<Process, PortError> {
        let bubblewrap = self.installation.bubblewrap().ok_or_else(|| {
            PortError::new(
                PortErrorKind::Unsupported,
                SERVICE,
                "bubblewrap is not installed, so no engine is run",
            )
        })?;
        let process = Process::new(SERVICE, bubblewrap).env_clear().envs(ENVIRONMENT);
        let process = process
            .args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"])
            .args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
        let visible = SYSTEM.iter().map(PathBuf::from).chain(self.installation.folders());
        let process = visible.fold(process, |it, path| it.arg("--ro-bind-try").args([&path, &path]));
        Ok(process.arg("--ro-bind").arg(self.scratch()?).args(["/harness", "--chdir", "/harness/models"]))
    }

    fn request(&self, release: &Release, jobs: &[&Job], start: Start) -> String {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, job) in jobs.iter().enumerate() {
            groups.entry((job.gpu.name, job.imported_with(start))).or_default().push((id, job));
        }
        let command = |(id, job): &(usize, &&Job)| json!({"id": id, "argv": job.argv, "environment": job.environment, "resolves": job.until == Phase::Resolve});
        let groups = groups.iter().map(|((_, environment), members)| {
            let commands = Vec::from_iter(members.iter().map(command));
            json!({"gpu": members[0].1.gpu, "environment": environment, "commands": commands})
        });
        let (engine, groups) = (release.engine.package(), Vec::from_iter(groups));
        json!({"engine": engine, "groups": groups, "seconds": self.seconds, "bytes": self.bytes,
            "release": "/release", "libraries": "/libraries"})
        .to_string()
    }
}

impl Stage for Sandbox {
    fn model(&self, name: &str) -> Result<String, PortError> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.stage_model(name)
    }

    fn run(&self, release: &Release, jobs: &[&Job], start: Start) -> Result<Vec<Reply>, PortError> {
        self.check_isolation()?;
        let Unpacked { engine, libraries } = self.unpack(release)?;
        let what = if start == Start::Cold { "Confirming the rejections of" } else { "Rehearsing on" };
        (self.notify)(&format!("{what} {release}"));
        // These two can be written, so that Python keeps their bytecode. They are never run outside the sandbox.
        let own: [&OsStr; 6] = [
            "--bind".as_ref(),
            engine.as_ref(),
            "/release".as_ref(),
            "--bind".as_ref(),
            libraries.as_ref(),
            "/libraries".as_ref(),
        ];
        let process =
            self.isolated()?.args(own).arg(self.installation.python()).args(["-s", "/harness/main.py"]);
        let deadline = Duration::from_secs(u64::from(self.seconds) * (20 + jobs.len() as u64));
        let finished = process
            .stdin(self.request(release, jobs, start))
            .timeout(deadline)
            .max_output(512 << 20)
            .run()?;
        let last_words = finished.stderr.lines().next_back().unwrap_or("it was killed");
        let mut replies = vec![Reply::Fault(format!("the harness ended early: {last_words}")); jobs.len()];
        for (id, reply) in
            finished.text().lines().filter_map(|line| serde_json::from_str::<(usize, Reply)>(line).ok())
        {
            if let Some(slot) = replies.get_mut(id) {
                *slot = reply;
            }
        }
        Ok(replies)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("installation", &self.installation).finish_non_exhaustive()
    }
}

fn error(cause: impl fmt::Display) -> PortError {
    PortError::new(PortErrorKind::Unavailable, SERVICE, cause.to_string())
}

/// For `map_err`.
fn at(path: &Path) -> impl Fn(io::Error) -> PortError {
    move |cause| error(format_args!("{}: {cause}", path.display()))
}

//! A bare repository on disk, and writing to it safely.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use inferx_registry::PortError;
use tempfile::TempDir;

use super::{at, command::Launcher, disk::lock, objects::Objects};
use crate::process::{Finished, Process};

/// The folder of a repository that has no remote.
pub(super) const LOCAL_FOLDER: &str = "repository.git";

/// How long a git that outlived its inferx gets to release its lock files.
const ORPHAN_GRACE: Duration = Duration::from_secs(1);

/// A repository that exists.
#[derive(Debug)]
pub(super) struct BareRepository {
    pub(super) folder: PathBuf,
    pub(super) objects: Arc<Objects>,
}

impl BareRepository {
    pub(super) fn new(folder: PathBuf, scratch: Option<TempDir>) -> Self {
        // Journals that no server has must outlast a power cut.
        let flush =
            folder.ends_with(LOCAL_FOLDER).then(|| ("core.fsync", "loose-object,reference".to_owned()));
        let objects = Arc::new(Objects::new(Launcher::isolated(&folder, flush.as_slice()), scratch));
        Self { folder, objects }
    }

    pub(super) fn git(&self, args: &[&str]) -> Process {
        self.objects.launcher.git(args)
    }

    /// Runs a command that writes references, one at a time. Any lock file that is then in its
    /// way was left by a killed process, and any reference without a value by a power cut.
    pub(super) fn write(&self, command: impl Fn() -> Process) -> Result<Finished, PortError> {
        let _lock = lock(&self.folder.join("inferx-turn"))?;
        let mut finished = command().run()?;
        if !finished.succeeded() && remove_broken(&self.folder.join("refs")).map_err(at(&self.folder))? {
            finished = command().run()?;
        }
        if finished.succeeded() || !finished.stderr.contains(".lock'") {
            return Ok(finished);
        }
        thread::sleep(ORPHAN_GRACE);
        remove_locks(&self.folder).map_err(at(&self.folder))?;
        command().run()
    }
}

/// Says whether there was a reference that names no object.
fn remove_broken(folder: &Path) -> io::Result<bool> {
    let mut any = false;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let is_id = |text: &[u8]| [40, 64].contains(&text.len()) && text.iter().all(u8::is_ascii_hexdigit);
        if path.is_dir() {
            any |= remove_broken(&path)?;
        } else if path.extension().is_none_or(|it| it != "lock") && !is_id(fs::read(&path)?.trim_ascii()) {
            fs::remove_file(path)?;
            any = true;
        }
    }
    Ok(any)
}

fn remove_locks(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("objects") {
            remove_locks(&path)?;
        } else if path.extension().is_some_and(|extension| extension == "lock") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

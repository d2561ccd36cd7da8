//! Reads a folder, and nothing outside it.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use inferx_config::{
    files::{Changes, Files, normalize},
    yaml::Source,
};
use inferx_registry::{PortError, PortErrorKind};

use super::{
    paths::{error, failed, real_path},
    write,
};

/// A folder as [`Files`]. Links are followed while they stay inside it, and `.git` is not listed.
#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    /// Opens a folder that exists. It waits for a write in progress, and takes back one that was killed.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, PortError> {
        let given = root.as_ref();
        let root = given.canonicalize().map_err(|cause| failed(given.display(), &cause))?;
        if !root.is_dir() {
            return Err(error(PortErrorKind::NotFound, format_args!("{} is not a folder", given.display())));
        }
        write::recover(&root)?;
        Ok(Self { root })
    }

    /// Its absolute path, with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes all of the changes, or none, while no other inferx process writes to this folder.
    ///
    /// Each file must still hold what its change expects, else the error is a `Conflict`. Permissions
    /// and links stay. If the process is killed half-way, the next [`Self::open`] restores the files.
    pub fn write(&self, changes: &Changes) -> Result<(), PortError> {
        write::write(&self.root, changes)
    }

    fn resolve(&self, path: &str) -> Result<PathBuf, PortError> {
        Ok(self.root.join(real_path(&self.root, path)?))
    }

    /// Links to folders are not entered, as they can form a cycle. A link that leaves or leads
    /// nowhere is listed, so that reading it says why it cannot be read.
    fn walk(real: &Path, prefix: &str, paths: &mut Vec<String>) -> io::Result<()> {
        for entry in fs::read_dir(real)? {
            let entry = entry?;
            let Some(name) = entry.file_name().into_string().ok().filter(|name| name != ".git") else {
                continue;
            };
            let kind = entry.file_type()?;
            if kind.is_dir() {
                Self::walk(&entry.path(), &format!("{prefix}{name}/"), paths)?;
            } else if kind.is_file() || (kind.is_symlink() && !entry.path().is_dir()) {
                paths.push(format!("{prefix}{name}"));
            }
        }
        Ok(())
    }
}

impl Files for Folder {
    fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, PortError> {
        // Opening a pipe or a device could block for ever.
        let Some(real) = Some(self.resolve(path)?).filter(|real| real.is_file()) else { return Ok(None) };
        let bytes = read_capped(&real).map_err(|cause| failed(path, &cause))?;
        if bytes.len() > Source::MAX_BYTES {
            let limit = Source::MAX_BYTES >> 20;
            let message = format_args!("{path} is larger than the limit of {limit} MiB");
            return Err(error(PortErrorKind::Rejected, message));
        }
        Ok(Some(bytes.into()))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, PortError> {
        let Some(real) = Some(self.resolve(folder)?).filter(|real| real.is_dir()) else {
            return Ok(Vec::new());
        };
        let prefix = normalize(folder).filter(|name| !name.is_empty()).map(|name| name + "/");
        let mut paths = Vec::new();
        Self::walk(&real, &prefix.unwrap_or_default(), &mut paths).map_err(|cause| failed(folder, &cause))?;
        paths.sort_unstable();
        Ok(paths)
    }

    fn real_path(&self, path: &str) -> Result<String, PortError> {
        real_path(&self.root, path)
    }
}

/// At most one byte more than the limit.
fn read_capped(path: &Path) -> io::Result<Vec<u8>> {
    let (file, cap) = (File::open(path)?, Source::MAX_BYTES as u64 + 1);
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(cap) as usize);
    file.take(cap).read_to_end(&mut bytes)?;
    Ok(bytes)
}

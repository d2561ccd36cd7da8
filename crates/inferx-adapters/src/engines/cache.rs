//! The cache: downloads in `source/`, and what was read from any source in `read/`, by its content.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use inferx_audit::engine::Surface;
use inferx_registry::{Digest, PortError, PortErrorKind};
use serde::{Serialize, de::DeserializeOwned};
use tempfile::{NamedTempFile, TempDir};

use super::{error, tree::Tree};
use crate::cache;

#[derive(Debug, Default)]
pub(super) struct Cache {
    readings: cache::Cache,
    folder: Option<PathBuf>,
    /// Holds downloads when there is no folder, or it cannot be written.
    scratch: OnceLock<io::Result<TempDir>>,
}

impl Cache {
    pub(super) fn in_folder(folder: PathBuf) -> Self {
        let readings = cache::Cache::new(folder.join("read").join(Surface::READER));
        Self { readings, folder: Some(folder), scratch: OnceLock::new() }
    }

    /// What `read` makes of these sources. An entry that cannot be used is made again.
    pub(super) fn remember<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        sources: &[&Tree],
        read: impl FnOnce() -> Result<T, PortError>,
    ) -> Result<T, PortError> {
        let fingerprints = sources.iter().flat_map(|source| source.fingerprint()).copied();
        let key = Digest::of(&Vec::from_iter(kind.bytes().chain(fingerprints)));
        if let Some(known) = self.readings.get(&key).and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(known);
        }
        let value = read()?;
        if let Ok(bytes) = serde_json::to_vec(&value) {
            self.readings.put(&key, &bytes);
        }
        Ok(value)
    }

    /// The download of this name. `fetch` writes it, as a zip file, if it is not there yet.
    pub(super) fn download(
        &self,
        name: &str,
        fetch: impl FnOnce(&Path) -> Result<(), PortError>,
    ) -> Result<Tree, PortError> {
        let name = format!("{name}.zip");
        let kept = self.folder.as_ref().map(|folder| folder.join("source"));
        let is_whole = |location: &Tree| location.is_whole_zip();
        if let Some(location) =
            kept.as_ref().and_then(|folder| Tree::of(&folder.join(&name)).ok()).filter(is_whole)
        {
            return Ok(location);
        }
        let unwritable = |cause: &dyn std::fmt::Display| {
            error(PortErrorKind::Unavailable, format!("there is nowhere to download {name} to: {cause}"))
        };
        let file = match kept.and_then(|folder| new_file(&folder).ok()) {
            Some(file) => file,
            None => {
                let scratch =
                    self.scratch.get_or_init(TempDir::new).as_ref().map_err(|cause| unwritable(cause))?;
                new_file(scratch.path()).map_err(|cause| unwritable(&cause))?
            }
        };
        fetch(file.path())?;
        let path = file.path().with_file_name(&name);
        file.persist(&path).map_err(|cause| unwritable(&cause))?;
        Tree::of(&path)
    }
}

fn new_file(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    NamedTempFile::new_in(folder)
}

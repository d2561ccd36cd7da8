//! Locking and replacing the state's plain files.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use inferx_registry::PortError;

use super::at;

/// Waits for the lock on a file. It ends with the handle or the process, so it never goes stale.
pub(crate) fn lock(path: &Path) -> Result<File, PortError> {
    let file = File::options().create(true).append(true).open(path).map_err(at(path))?;
    match file.lock() {
        // Some cluster file systems have no locks. Git's own still guard each reference.
        Err(cause) if cause.kind() != io::ErrorKind::Unsupported => Err(at(path)(cause)),
        _ => Ok(file),
    }
}

/// Gives a file this content, all or nothing. A file that has it already is not touched.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), PortError> {
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    let write = |folder: &Path| -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let usual = fs::Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        file.write_all(bytes)?;
        // Without this, a power cut can leave the new name on an empty file.
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write(path.parent().unwrap_or(Path::new("."))).map_err(at(path))
}

//! Writes several files, or none.
//!
//! One file at the root is both the lock and the record of the write. It is filled first. Then each
//! new text is written beside its file, all are renamed into place, and the record is removed. Whoever
//! finds a record that nobody has locked takes back what it lists.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt, fchown},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use inferx_config::files::Changes;
use inferx_registry::{PortError, PortErrorKind};
use nix::libc::O_NOFOLLOW;

use super::paths::{error, failed, real_path};
use crate::signals::HeldSignals;

const RECORD: &str = ".inferx-write";
/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(30);

/// Each file's bytes before and after, in Base64, by its real path. `None` is no file.
type Record = BTreeMap<String, [Option<String>; 2]>;

pub(super) fn write(root: &Path, changes: &Changes) -> Result<(), PortError> {
    if changes.is_empty() {
        return Ok(());
    }
    let mut lock = Lock::take(root)?;
    let mut record = Record::new();
    for (path, change) in changes.iter() {
        let (real, sides) = (real_path(root, path)?, [change.before(), change.after()].map(encoded));
        let conflict =
            |why| Err(error(PortErrorKind::Conflict, format_args!("{path} {why}; nothing was written")));
        if contents(&root.join(&real)).map_err(|cause| failed(path, &cause))? != sides[0] {
            return conflict("has changed since it was read");
        }
        if *record.entry(real).or_insert_with(|| sides.clone()) != sides {
            return conflict("is one file with another path, and has two edits");
        }
    }
    lock.fill(&record).map_err(|cause| failed(RECORD, &cause))?;
    let each = |step: &dyn Fn(&Path, Option<&str>) -> io::Result<()>| {
        record.iter().try_for_each(|(path, [_, after])| {
            step(&root.join(path), after.as_deref()).map_err(|cause| (path, cause))
        })
    };
    let Err((path, cause)) = each(&stage).and_then(|()| each(&commit)) else { return Ok(()) };
    lock.take_back(&record)?;
    Err(failed(format_args!("cannot write {path} (nothing was changed)"), &cause))
}

pub(super) fn recover(root: &Path) -> Result<(), PortError> {
    if root.join(RECORD).exists() { Lock::take(root).map(drop) } else { Ok(()) }
}

/// The sole right to write. While it is held, signals that would end this thread wait.
struct Lock<'a> {
    root: &'a Path,
    file: File,
    /// Whether the record has to stay, because the files are neither all old nor all new.
    is_needed: bool,
    _signals: HeldSignals,
}

impl<'a> Lock<'a> {
    fn take(root: &'a Path) -> Result<Self, PortError> {
        let (path, started) = (root.join(RECORD), Instant::now());
        let fail = |cause: io::Error| failed(format_args!("cannot lock {RECORD}"), &cause);
        let mut lock = loop {
            let signals = HeldSignals::new();
            let mut options = File::options();
            options.read(true).append(true).create(true).custom_flags(O_NOFOLLOW);
            let file = options.open(&path).map_err(fail)?;
            // The last holder removes the file, and a lock on a removed file keeps nobody out.
            let inode = file.metadata().map_err(fail)?.ino();
            match file.try_lock() {
                Ok(()) if fs::metadata(&path).is_ok_and(|it| it.ino() == inode) => {
                    break Self { root, file, is_needed: true, _signals: signals };
                }
                Err(TryLockError::Error(cause)) => {
                    _ = file.metadata().is_ok_and(|it| it.len() == 0).then(|| fs::remove_file(&path));
                    return Err(fail(cause));
                }
                _ if started.elapsed() > PATIENCE => {
                    return Err(error(
                        PortErrorKind::Unavailable,
                        "another inferx is still writing to the repository",
                    ));
                }
                _ => drop(signals),
            }
            thread::sleep(Duration::from_millis(5));
        };
        let mut left = Vec::new();
        lock.file.read_to_end(&mut left).map_err(fail)?;
        // A record that was cut short belongs to a write that had not begun.
        lock.take_back(&serde_json::from_slice(&left).unwrap_or_default())?;
        lock.file.set_len(0).map_err(fail)?;
        Ok(lock)
    }

    fn fill(&mut self, record: &Record) -> io::Result<()> {
        self.file.write_all(&serde_json::to_vec(record)?)?;
        self.file.sync_all()
    }

    /// Restores the files of a write that is not whole, unless somebody has changed one of them since.
    fn take_back(&mut self, record: &Record) -> Result<(), PortError> {
        self.is_needed = true;
        let stuck = |why: String| {
            let paths = Vec::from_iter(record.keys().map(String::as_str)).join(", ");
            let advice = format!("Check {paths}, then delete {RECORD}");
            error(PortErrorKind::Rejected, format_args!("a write was cut short, and {why}. {advice}"))
        };
        let (mut written, mut changed) = (Vec::new(), None);
        for (path, [before, after]) in record {
            let real = real_path(self.root, path)?;
            if real.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
                return Err(stuck(format!("{path} is no file of the repository")));
            }
            let file = self.root.join(real);
            _ = fs::remove_file(spare(&file));
            match contents(&file).map_err(|cause| stuck(format!("{path} cannot be read: {cause}")))? {
                now if now == *after => written.push((path, file, before.as_deref())),
                now if now != *before => changed = Some(path),
                _ => {}
            }
        }
        if let Some(path) = changed.filter(|_| !written.is_empty()) {
            return Err(stuck(format!("{path} has changed since")));
        }
        for (path, file, before) in written.iter().filter(|_| written.len() < record.len()) {
            let restored = stage(file, *before).and_then(|()| commit(file, *before));
            restored.map_err(|cause| stuck(format!("{path} cannot be restored: {cause}")))?;
            log::warn!("note: restored {path}, since the write that changed it was cut short");
        }
        self.is_needed = false;
        Ok(())
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        if !self.is_needed {
            // If it stays, the next lock finds nothing to take back and removes it.
            _ = fs::remove_file(self.root.join(RECORD));
        }
    }
}

fn encoded(bytes: Option<&[u8]>) -> Option<String> {
    bytes.map(|bytes| BASE64_STANDARD.encode(bytes))
}

fn contents(file: &Path) -> io::Result<Option<String>> {
    Ok(encoded(file.is_file().then(|| fs::read(file)).transpose()?.as_deref()))
}

/// Where the next text of `file` waits.
fn spare(file: &Path) -> PathBuf {
    file.with_added_extension("inferx-new")
}

fn stage(file: &Path, text: Option<&str>) -> io::Result<()> {
    let old = fs::symlink_metadata(file).ok();
    match &old {
        Some(old) if old.is_symlink() => {
            return Err(io::Error::new(ErrorKind::NotFound, "the link leads to no file"));
        }
        Some(old) if old.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        _ => {}
    }
    let Some(text) = text else { return Ok(()) };
    file.parent().map(fs::create_dir_all).transpose()?;
    let mut new = File::create_new(spare(file))?;
    if let Some(old) = old {
        // Only root may give a file away, and others may still keep its group.
        _ = fchown(&new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&new, None, Some(old.gid())));
        new.set_permissions(old.permissions())?;
    }
    new.write_all(&BASE64_STANDARD.decode(text).map_err(io::Error::other)?)?;
    new.sync_all()
}

fn commit(file: &Path, text: Option<&str>) -> io::Result<()> {
    if text.is_some() { fs::rename(spare(file), file) } else { fs::remove_file(file) }
}

//! Paths that stay inside a folder, and errors about them.

use std::{
    fmt::Display,
    io::{self, ErrorKind},
    path::Path,
};

use inferx_config::files::normalize;
use inferx_registry::{PortError, PortErrorKind};
use nix::errno::Errno;

/// `path` from `root` with its links followed, as far as it exists.
pub(super) fn real_path(root: &Path, path: &str) -> Result<String, PortError> {
    let outside = |how| error(PortErrorKind::Rejected, format_args!("{path} leaves the repository{how}"));
    let plain = normalize(path).ok_or_else(|| outside(""))?;
    for end in [plain.len()].into_iter().chain(plain.rmatch_indices('/').map(|(slash, _)| slash)) {
        match root.join(&plain[..end]).canonicalize() {
            Ok(real) => {
                let inside = real.strip_prefix(root).ok().and_then(Path::to_str);
                let real =
                    format!("{}{}", inside.ok_or_else(|| outside(" by a symbolic link"))?, &plain[end..]);
                return Ok(real.trim_start_matches('/').to_owned());
            }
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(cause) => return Err(failed(path, &cause)),
        }
    }
    Ok(plain)
}

pub(super) fn error(kind: PortErrorKind, message: impl Display) -> PortError {
    PortError::new(kind, "files", message.to_string())
}

pub(super) fn failed(path: impl Display, cause: &io::Error) -> PortError {
    let kind = match cause.kind() {
        ErrorKind::NotFound => PortErrorKind::NotFound,
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => PortErrorKind::Forbidden,
        ErrorKind::InvalidFilename | ErrorKind::IsADirectory => PortErrorKind::Rejected,
        _ if cause.raw_os_error() == Some(Errno::ELOOP as i32) => PortErrorKind::Rejected,
        _ => PortErrorKind::Unavailable,
    };
    error(kind, format_args!("{path}: {cause}"))
}

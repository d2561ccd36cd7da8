//! A forge that needs no server, for a checkout or a plain folder.
//!
//! Branches live in the state folder's own repository. A pull request is a folder there,
//! `pulls/<number>/`, with `pull-request.md` to read and `changes.patch` for `git am`. The
//! user's files and `.git` are only read.
//!
//! ```
//! use inferx_adapters::{git::Git, local::LocalForge};
//! use inferx_refresh::Forge;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("perf-changelog.yaml"), "[]\n")?;
//! let forge = LocalForge::new(folder.path(), Git::in_state_folder(folder.path().join(".inferx")).into());
//!
//! let files = forge.files(&forge.base()?)?.ok_or("the base is a commit")?;
//! assert_eq!(files.list("")?, ["perf-changelog.yaml"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod forge;
mod needed;
mod patch;
mod record;
mod separation;
mod snapshot;

pub use forge::LocalForge;
use inferx_registry::{PortError, PortErrorKind};
pub use separation::Answers;

fn error(kind: PortErrorKind, message: impl Into<String>) -> PortError {
    PortError::new(kind, "local forge", message)
}

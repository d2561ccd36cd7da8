//! The port through which a repository is read, and its paths.

use std::{fmt::Debug, sync::Arc};

use inferx_registry::PortError;

/// A read-only tree of files: a folder, a git revision, or memory.
///
/// Paths are relative to the repository root, with `/` between names and no `..`.
pub trait Files: Debug + Send + Sync {
    /// A file's bytes, or `None` if there is no such file.
    fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, PortError>;

    /// The sorted paths of all files below `folder`, at any depth. `""` is the root, and a
    /// missing folder is empty.
    fn list(&self, folder: &str) -> Result<Vec<String>, PortError>;

    /// `path` with every symbolic link on its way followed, whether or not a file is there. Edits
    /// and sharing go by this path. The default suits a tree without links.
    fn real_path(&self, path: &str) -> Result<String, PortError> {
        Ok(path.to_owned())
    }
}

/// `path` without `.`, `..` and doubled slashes; `None` if it is absolute or climbs out of the tree.
///
/// ```
/// use inferx_config::files::normalize;
///
/// assert_eq!(normalize("a/./b/../c.yaml").as_deref(), Some("a/c.yaml"));
/// assert_eq!(normalize("a/../../c.yaml"), None);
/// ```
pub fn normalize(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains(['\\', '\0']) {
        return None;
    }
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

pub(super) fn is_below(path: &str, folder: &str) -> bool {
    let folder = folder.trim_end_matches('/');
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

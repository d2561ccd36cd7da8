//! Applies a unified diff to a tree of files, with no fuzz.

mod parse;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use inferx_registry::PortError;

use self::parse::{FilePatch, Hunk};
use crate::files::{Changes, Files};

/// Why a diff gives no changes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatchError {
    /// It is no unified diff, or does more than create, edit and delete text files in the repository.
    #[error("the patch cannot be used: {0}")]
    Invalid(String),
    /// A file is not what the diff was made from.
    #[error("the patch does not fit {path}: {reason}")]
    #[non_exhaustive]
    Conflict {
        /// The file.
        path: String,
        /// What differs.
        reason: String,
    },
    /// The repository gave no answer.
    #[error(transparent)]
    Files(#[from] PortError),
}

/// The changes that a unified diff of up to 16 MiB makes to `files`.
///
/// Every line of a hunk must match byte for byte. A hunk that is no longer at its line is taken
/// only if it fits in exactly one other place.
///
/// ```
/// use inferx_config::{edit::apply_patch, files::MemoryFiles};
///
/// let moved = MemoryFiles::new().with("a.yaml", "# new\nimage: old\nmodel: m\n");
/// let changes = apply_patch(&moved, "--- a/a.yaml\n+++ b/a.yaml\n@@ -1,2 +1,2 @@\n-image: old\n+image: new\n model: m\n")?;
/// assert_eq!(changes.get("a.yaml").unwrap().after().unwrap(), b"# new\nimage: new\nmodel: m\n");
/// # Ok::<(), inferx_config::edit::PatchError>(())
/// ```
pub fn apply_patch(files: &dyn Files, diff: &str) -> Result<Changes, PatchError> {
    let mut changes = Changes::new();
    for patch in parse::patches(diff).map_err(PatchError::Invalid)? {
        let before = match changes.get(&patch.path) {
            Some(earlier) => earlier.after().map(Arc::from),
            None => files.read(&patch.path)?,
        };
        let conflict = |reason| PatchError::Conflict { path: patch.path.clone(), reason };
        let after = apply(&patch, before.as_deref()).map_err(conflict)?;
        changes.insert(patch.path, before, after.map(Arc::from));
    }
    Ok(changes)
}

fn apply(patch: &FilePatch, before: Option<&[u8]>) -> Result<Option<Vec<u8>>, String> {
    match (before, patch.creates) {
        (Some(_), true) => return Err("the file that it creates exists".into()),
        (None, false) => return Err("there is no such file".into()),
        _ => {}
    }
    let lines: Vec<_> = before.unwrap_or_default().split_inclusive(|&byte| byte == b'\n').collect();
    let (mut after, mut done, mut shift) = (Vec::new(), 0, 0);
    for hunk in &patch.hunks {
        let at = place(hunk, &lines, done, hunk.start.saturating_add_signed(shift))?;
        after.extend(lines[done..at].iter().copied().chain(hunk.new.iter().map(Vec::as_slice)));
        (done, shift) = (at + hunk.old.len(), at.cast_signed().saturating_sub_unsigned(hunk.start));
    }
    after.extend(&lines[done..]);
    if after.iter().rev().skip(1).any(|line: &&[u8]| !line.ends_with(b"\n")) {
        return Err("it would join two lines".into());
    }
    match (patch.deletes, after.is_empty()) {
        (true, true) => Ok(None),
        (true, false) => Err("the file that it deletes has more lines".into()),
        (false, _) => Ok(Some(after.concat())),
    }
}

/// The index of the line, `from` or later, at which the hunk's old lines are.
fn place(hunk: &Hunk, lines: &[&[u8]], from: usize, expected: usize) -> Result<usize, String> {
    let name = format!("the hunk for line {}", hunk.start.saturating_add(1));
    if hunk.old.is_empty() && !lines.is_empty() {
        return Err(format!("{name} has no context to place it by"));
    }
    let fits = |at: usize, same: fn(&[u8], &[u8]) -> bool| {
        let found = lines.get(at..).and_then(|rest| rest.get(..hunk.old.len()));
        found.is_some_and(|found| found.iter().zip(&hunk.old).all(|(a, b)| same(a, b)))
            && (!hunk.ends_file || at + hunk.old.len() == lines.len())
    };
    if expected >= from && fits(expected, <[u8]>::eq) {
        return Ok(expected);
    }
    let mut places = (from..lines.len()).filter(|&at| fits(at, <[u8]>::eq));
    match (places.next(), places.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(format!("{name} has moved, and fits in several places")),
        _ if fits(expected, |a, b| a.trim_ascii_end() == b.trim_ascii_end()) => {
            Err(format!("{name} differs from the file in its line ends or trailing blanks"))
        }
        _ => Err(format!("{name} matches nowhere")),
    }
}

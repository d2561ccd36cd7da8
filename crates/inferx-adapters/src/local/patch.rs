//! A branch's own commits, seen as one change.

use std::collections::HashMap;

use inferx_config::files::Files;
use inferx_refresh::PullDiff;
use inferx_registry::{CommitId, PortError, PortErrorKind, Timestamp};

use super::error;
use crate::git::{BASES, Git, commit_id};

/// What a branch adds to the base that it last took in.
pub(super) struct Patch {
    pub(super) base: CommitId,
    head: CommitId,
    message: String,
    time: Timestamp,
}

impl Patch {
    /// `None` if `head` has no commit of its own, as when the user has merged it.
    pub(super) fn of(git: &Git, head: &CommitId) -> Result<Option<Self>, PortError> {
        let bases = format!("--glob={BASES}");
        let log = [
            "log",
            "-z",
            "--first-parent",
            "--reverse",
            "--format=%ct %P%n%B",
            head.as_str(),
            "--not",
            &bases,
        ];
        let log = git.read(&log)?;
        let mut patch: Option<Self> = None;
        for entry in String::from_utf8_lossy(&log).split_terminator('\0') {
            let (about, message) = entry.split_once('\n').unwrap_or((entry, ""));
            let words: Vec<_> = about.split_whitespace().collect();
            let [time, parent, merged @ ..] = &words[..] else {
                return Err(error(PortErrorKind::Rejected, format!("{} builds on no base", head.short())));
            };
            let time = Timestamp::from_unix(time.parse().unwrap_or_default());
            let start = Self { base: commit_id(parent)?, head: head.clone(), message: String::new(), time };
            let patch = patch.get_or_insert(start);
            match merged.last() {
                Some(newer) => patch.base = commit_id(newer)?,
                None => patch.message += &format!("{message}\n"),
            }
        }
        Ok(patch)
    }

    /// One mail for `git am`. Merges cannot be mailed, so the commits are squashed.
    pub(super) fn mail(&self, git: &Git) -> Result<Vec<u8>, PortError> {
        let parents = [self.base.clone()];
        let squashed = git.import(&git.draft_on(&self.head)?, &parents, &self.message, self.time)?;
        git.read(&["format-patch", "--stdout", "--no-signature", "--binary", "-1", squashed.as_str()])
    }
}

/// Whether `now` has every line that a pull request adds. Commits cannot tell, since `git am`
/// makes new ones and a plain folder has none.
pub(super) fn is_applied(diff: &PullDiff, [before, after, now]: [&dyn Files; 3]) -> Result<bool, PortError> {
    for path in &diff.paths {
        let texts = [before.read(path)?, after.read(path)?, now.read(path)?];
        let mut counts = HashMap::<&[u8], [usize; 3]>::new();
        for (side, text) in texts.iter().enumerate() {
            for line in text.as_deref().unwrap_or_default().split(|&byte| byte == b'\n') {
                counts.entry(line.trim_ascii_end()).or_default()[side] += 1;
            }
        }
        if counts.values().any(|[before, after, now]| after > before && now < after) {
            return Ok(false);
        }
    }
    Ok(!diff.paths.is_empty())
}

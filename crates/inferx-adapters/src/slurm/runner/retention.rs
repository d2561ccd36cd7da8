//! Deletes the folders of runs that ended long ago.

use std::time::Duration;

use inferx_registry::PortError;

use super::{
    folder::{RunFolder, TRANSFER_TIME},
    site::Site,
};

/// A run that has just ended may belong to a refresh that has yet to read it.
const LEAST: Duration = Duration::from_hours(24);
/// So that a backlog does not hold up the run that is about to start.
const MAX_AT_ONCE: usize = 16;

impl Site<'_> {
    /// What cannot be deleted is a warning, and stops no run.
    pub(super) fn delete_old_runs(&self) {
        let Some(keep) = self.jobs.keep_runs else { return };
        let minutes = keep.max(LEAST).as_secs().div_ceil(60);
        let expired = || self.login.script(include_str!("expired.sh")).arg(&self.jobs.work_dir).arg(minutes);
        let delete = |token: &str| -> Result<bool, PortError> {
            let has_ended = RunFolder::new(*self, token)?.read()?.is_none_or(|run| run.state().has_ended());
            if has_ended {
                expired().arg(token).timeout(TRANSFER_TIME).bytes()?;
            }
            Ok(has_ended)
        };
        let warn = |error: &PortError| log::warn!("warning: old runs were not all deleted: {error}");
        let tokens = expired().text().inspect_err(warn).unwrap_or_default();
        let deleted = tokens.lines().filter(|token| delete(token).inspect_err(warn).unwrap_or(false));
        deleted.take(MAX_AT_ONCE).for_each(|token| log::debug!("deleted the old run {token}"));
    }
}

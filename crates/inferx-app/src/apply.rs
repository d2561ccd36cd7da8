//! Writing a validated refresh to the working tree.

use std::sync::Arc;

use inferx_config::repo::Repository;
use inferx_refresh::{Application, ApplyError};
use inferx_registry::PortErrorKind;

use crate::{
    exit::{Failure, Result},
    wiring::{refresher::Session, repo},
};

/// Each try that fails has lost to another process's write.
const MAX_TRIES: usize = 100;

impl Session<'_> {
    /// Brings the family's validated refresh into the folder as it is now, whole or not at all. The
    /// inner error says why it is refused. See [`Context::replayed`](crate::Context::replayed) for
    /// whether the refresh was measured.
    pub fn apply(&self, family: &str) -> Result<std::result::Result<Application, ApplyError>> {
        let mut tries = 0;
        let application = loop {
            tries += 1;
            let folder = repo::folder(self.context)?;
            let now = Repository::load(Arc::new(folder.clone()))?;
            now.family(family)?;
            match self.refresher.apply(&self.ports, family, &now) {
                Err(ApplyError::Failed(error)) => return Err(error.into()),
                // Another process may have been writing while the files were read.
                Err(ApplyError::Changed(_)) if tries < 3 => {}
                Err(refusal) => return Ok(Err(refusal)),
                Ok(application) => match folder.write(&application.changes) {
                    Err(error) if error.kind() == PortErrorKind::Conflict && tries < MAX_TRIES => {}
                    Err(error) if error.kind() == PortErrorKind::Forbidden => {
                        return Err(Failure::bad_input(error));
                    }
                    written => break written.map(|()| application)?,
                },
            }
        };
        if let Some(local) = &self.hosting.local {
            local.mark_merged(application.pull, &application.head)?;
        }
        Ok(Ok(application))
    }
}

//! Keeps an outage of the repository's files from passing for a fact about them.
//!
//! Launches, the audit, the guard and preflight all go on past a file that they cannot read, and
//! report it as a fault of that file or not at all. So every read is watched here, and nothing that
//! was concluded during an outage is recorded.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inferx_config::files::Files;
use inferx_registry::PortError;

use crate::Error;

/// The latest outage that any watched tree has met.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outages(Arc<Mutex<Option<Arc<PortError>>>>);

/// A moment, after which an outage taints what is read.
pub(crate) struct Since {
    outages: Outages,
    latest: Option<Arc<PortError>>,
}

#[derive(Debug)]
struct Watched(Arc<dyn Files>, Outages);

impl Outages {
    pub(crate) fn watch(&self, files: Arc<dyn Files>) -> Arc<dyn Files> {
        Arc::new(Watched(files, self.clone()))
    }

    pub(crate) fn since_now(&self) -> Since {
        Since { outages: self.clone(), latest: self.latest().clone() }
    }

    fn note(&self, error: &PortError) {
        if error.is_transient() {
            *self.latest() = Some(error.clone().into());
        }
    }

    fn latest(&self) -> MutexGuard<'_, Option<Arc<PortError>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Since {
    /// Fails with the outage, if there has been one.
    pub(crate) fn all_was_read(&self) -> Result<(), PortError> {
        let is_new = |outage: &Arc<_>| self.latest.as_ref().is_none_or(|old| !Arc::ptr_eq(old, outage));
        self.outages.latest().clone().filter(is_new).map_or(Ok(()), |outage| Err((*outage).clone()))
    }

    /// The outage, if there has been one, since `error` may only be its echo.
    pub(crate) fn blame(&self, error: Error) -> Error {
        self.all_was_read().map_or_else(Error::from, |()| error)
    }
}

impl Files for Watched {
    fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, PortError> {
        self.0.read(path).inspect_err(|error| self.1.note(error))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, PortError> {
        self.0.list(folder).inspect_err(|error| self.1.note(error))
    }

    fn real_path(&self, path: &str) -> Result<String, PortError> {
        self.0.real_path(path).inspect_err(|error| self.1.note(error))
    }
}

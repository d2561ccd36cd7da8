//! Journals in memory.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use inferx_refresh::{Append, JournalRevision, Store, StoredJournal};
use inferx_registry::{PortError, PortErrorKind};

/// A [`Store`] in memory. It keeps every revision of each journal.
#[derive(Debug, Default)]
pub struct MemoryStore(Mutex<BTreeMap<String, Vec<Vec<u8>>>>);

impl MemoryStore {
    fn journals(&self) -> MutexGuard<'_, BTreeMap<String, Vec<Vec<u8>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, request: &Append<'_>, keeps_earlier: bool) -> Result<JournalRevision, PortError> {
        let mut journals = self.journals();
        if journals.get(request.family).map(|it| revision(it)).as_ref() != request.expected {
            return Err(PortError::new(PortErrorKind::Conflict, "memory store", "the journal has moved on"));
        }
        let revisions = journals.entry(request.family.to_owned()).or_default();
        let earlier = revisions.last().filter(|_| keeps_earlier).map_or(&[][..], Vec::as_slice);
        revisions.push([earlier, request.bytes].concat());
        Ok(revision(revisions))
    }
}

fn revision(revisions: &[Vec<u8>]) -> JournalRevision {
    JournalRevision::new(revisions.len().to_string())
}

fn stored((family, revisions): (&String, &Vec<Vec<u8>>)) -> StoredJournal {
    StoredJournal::new(family, revision(revisions), revisions.last().cloned().unwrap_or_default())
}

impl Store for MemoryStore {
    fn list(&self) -> Result<Vec<StoredJournal>, PortError> {
        Ok(self.journals().iter().map(stored).collect())
    }

    fn load(&self, family: &str) -> Result<Option<StoredJournal>, PortError> {
        Ok(self.journals().get_key_value(family).map(stored))
    }

    fn append(&self, request: &Append<'_>) -> Result<JournalRevision, PortError> {
        self.write(request, true)
    }

    fn rewrite(&self, request: &Append<'_>) -> Result<JournalRevision, PortError> {
        self.write(request, false)
    }
}

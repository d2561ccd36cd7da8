//! Where journals are kept.

use inferx_registry::{PortError, PortErrorKind};

/// Keeps one append-only journal for each family. It never looks inside one.
///
/// [`append`](Store::append) is a compare-and-swap, and the only lock that a refresh has: of
/// two drivers that read the same revision, exactly one may succeed.
pub trait Store: Send + Sync {
    /// Every journal, as it is now.
    fn list(&self) -> Result<Vec<StoredJournal>, PortError>;

    /// A family's journal as it is now, or `None` if it has none.
    fn load(&self, family: &str) -> Result<Option<StoredJournal>, PortError>;

    /// Adds bytes to a journal's end, all or none, and gives the new revision.
    ///
    /// Fails with `Conflict` when the journal is not at the expected revision, even if what is
    /// there equals what this call would have written.
    fn append(&self, request: &Append<'_>) -> Result<JournalRevision, PortError>;

    /// Like [`append`](Store::append), but the bytes take the place of a damaged journal. The store
    /// keeps the old ones where a person can find them.
    fn rewrite(&self, _: &Append<'_>) -> Result<JournalRevision, PortError> {
        Err(PortError::new(PortErrorKind::Unsupported, "store", "it cannot replace a damaged journal"))
    }
}

/// A state of one journal, named however the store likes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JournalRevision(String);

/// A journal's bytes at a revision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredJournal {
    /// The family's name.
    pub family: String,
    /// What to expect when appending.
    pub revision: JournalRevision,
    /// Everything appended so far.
    pub bytes: Vec<u8>,
    /// Why the store knows that the journal is not as it was written.
    pub damage: Option<String>,
}

/// The request of [`Store::append`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Append<'a> {
    /// The family's name.
    pub family: &'a str,
    /// The revision that was read, or `None` if there was no journal.
    pub expected: Option<&'a JournalRevision>,
    /// Whole lines of JSON.
    pub bytes: &'a [u8],
}

impl JournalRevision {
    /// Wraps the store's own name for a state.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// The store's own name for the state.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl StoredJournal {
    /// A journal as it was read.
    pub fn new(family: impl Into<String>, revision: JournalRevision, bytes: Vec<u8>) -> Self {
        Self { family: family.into(), revision, bytes, damage: None }
    }
}

impl<'a> Append<'a> {
    /// Appends `bytes` to the journal of `family`, provided that it is at `expected`.
    pub fn new(family: &'a str, expected: Option<&'a JournalRevision>, bytes: &'a [u8]) -> Self {
        Self { family, expected, bytes }
    }
}

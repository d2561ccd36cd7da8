//! A family's journal: what happened, in order, and the state that follows from it.

mod codec;
mod event;
mod migrate;
mod query;
mod run_spec;
mod state;

use inferx_registry::{PortErrorKind, Timestamp};

pub(crate) use event::{Budget, Claim, Declined, Edit, Ended, Event, Head, Intent, Subject};
pub(crate) use run_spec::{Purpose, RunSpec};
pub(crate) use state::{Attempt, Entry, Launch, Refresh};

use self::codec::Fault;
use crate::{Append, Error, JournalRevision, Store, StoredJournal};

/// A journal as it was read, and as this driver has extended it since.
#[derive(Clone, Debug)]
pub(crate) struct Journal {
    family: String,
    revision: Option<JournalRevision>,
    lines: usize,
    entries: Vec<Entry>,
}

/// Whether an append won. The loser of a race must not act, and must read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Turn {
    Won,
    Lost,
}

impl Journal {
    pub(crate) fn empty(family: &str) -> Self {
        Self { family: family.to_owned(), revision: None, lines: 0, entries: Vec::new() }
    }

    pub(crate) fn load(store: &dyn Store, family: &str) -> Result<Self, Error> {
        store.load(family)?.map_or_else(|| Ok(Self::empty(family)), Self::read)
    }

    pub(crate) fn read(stored: StoredJournal) -> Result<Self, Error> {
        let mut journal = Self { revision: Some(stored.revision), ..Self::empty(&stored.family) };
        for line in stored.bytes.split_inclusive(|&byte| byte == b'\n') {
            journal.take_in(line)?;
        }
        Ok(journal)
    }

    /// Appends the event, unless another driver has appended since this one read.
    pub(crate) fn append(&mut self, store: &dyn Store, at: Timestamp, event: Event) -> Result<Turn, Error> {
        let line = codec::encode(at, &event).map_err(|fault| self.error(fault))?;
        // A line that could not be read back must never be stored.
        let mut extended = self.clone();
        extended.take_in(&line)?;
        match store.append(&Append::new(&self.family, self.revision.as_ref(), &line)) {
            Ok(revision) => {
                *self = Self { revision: Some(revision), ..extended };
                Ok(Turn::Won)
            }
            Err(error) if error.kind() == PortErrorKind::Conflict => Ok(Turn::Lost),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn family(&self) -> &str {
        &self.family
    }

    /// Differs for each claim of the family, also after its journal was damaged and begun again.
    pub(crate) fn position(&self) -> String {
        format!("{}{}", self.entries.len(), self.revision.as_ref().map_or("", JournalRevision::as_str))
    }

    /// Every refresh of the family, oldest first.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The refreshes that got as far as a claim, newest first.
    pub(crate) fn refreshes(&self) -> impl Iterator<Item = &Refresh> {
        self.entries.iter().rev().filter_map(Entry::refresh)
    }

    /// The refresh that holds the claim, if one does.
    pub(crate) fn in_flight(&self) -> Option<&Refresh> {
        self.entries.last()?.refresh().filter(|refresh| refresh.released.is_none())
    }

    fn take_in(&mut self, line: &[u8]) -> Result<(), Error> {
        if let Some((at, event)) = codec::decode(line).map_err(|fault| self.error(fault))? {
            state::apply(&mut self.entries, at, event).map_err(|cause| self.error(Fault::Damaged(cause)))?;
        }
        self.lines += 1;
        Ok(())
    }

    /// A fault in the line after those that were read.
    fn error(&self, fault: Fault) -> Error {
        let family = self.family.clone();
        match fault {
            Fault::Damaged(cause) => Error::Journal { family, line: self.lines + 1, cause },
            Fault::Newer(version) => Error::NewerJournal { family, version },
        }
    }
}

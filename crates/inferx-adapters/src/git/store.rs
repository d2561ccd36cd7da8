//! Journals on branches.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    mem,
    sync::Arc,
    time::SystemTime,
};

use inferx_refresh::{Append, BranchMove, JournalRevision, Store, StoredJournal};
use inferx_registry::{CommitId, Digest, PortError, PortErrorKind, Timestamp};

use super::{Git, commit::Draft, entry::Mode, error};

const PREFIX: &str = "inferx/state/";
/// Without a server, each journal has a second reference, which outlives the deletion of its branch.
const SPARES: &str = "refs/inferx/journals/";
const FAMILY_FILE: &str = "family";
const JOURNAL_FILE: &str = "journal.jsonl";
const DISCARDED_FILE: &str = "discarded.jsonl";

/// Keeps each family's journal on the branch `inferx/state/<hash of its name>`, a commit for each
/// append. Listing every journal costs one fetch.
#[derive(Clone, Debug)]
pub struct GitStore {
    git: Arc<Git>,
}

impl GitStore {
    /// Journals in this repository, or on its remote if it has one.
    pub fn new(git: Arc<Git>) -> Self {
        Self { git }
    }

    fn file(&self, commit: &str, name: &str) -> Result<Option<Vec<u8>>, PortError> {
        self.git.open()?.objects.blob(&format!("{commit}:{name}"))
    }

    /// The family whose journal the commit holds, provided that it has this hash.
    fn family_at(&self, commit: &CommitId, hash: &str) -> Result<Option<String>, PortError> {
        let line = self.file(commit.as_str(), FAMILY_FILE)?.and_then(|bytes| String::from_utf8(bytes).ok());
        let family = line.as_deref().map(|line| line.strip_suffix('\n').unwrap_or(line));
        Ok(family.filter(|family| hash_of(family) == hash).map(str::to_owned))
    }

    /// A damaged journal comes with as many of its bytes as can still be found.
    fn read(&self, family: &str, head: &CommitId, is_deleted: bool) -> Result<StoredJournal, PortError> {
        let is_its_own = self.family_at(head, &hash_of(family))?.is_some();
        let bytes = self.file(head.as_str(), JOURNAL_FILE)?.filter(|_| is_its_own);
        let before = self.file(&format!("{head}^"), JOURNAL_FILE)?.unwrap_or_default();
        let is_cut = |bytes: &[u8]| before.ends_with(b"\n") && before[..before.len() - 1].starts_with(bytes);
        let (bytes, damage) = match bytes {
            None => (before, Some("does not hold its journal")),
            Some(bytes) if is_deleted => (bytes, Some("was deleted")),
            Some(bytes) if is_cut(&bytes) && self.file(head.as_str(), DISCARDED_FILE)?.is_none() => {
                (before, Some("holds a journal that was cut short"))
            }
            Some(bytes) => (bytes, None),
        };
        let mut journal = StoredJournal::new(family, JournalRevision::new(head.as_str()), bytes);
        journal.damage = damage.map(|what| format!("the branch {PREFIX}{} {what}", hash_of(family)));
        Ok(journal)
    }

    /// Commits on top of the expected revision. What is not kept goes to a file of its own.
    fn write(&self, request: &Append<'_>, keeps_earlier: bool) -> Result<JournalRevision, PortError> {
        let (family, hash) = (request.family, hash_of(request.family));
        let branch = format!("{PREFIX}{hash}");
        let unknown = || error(PortErrorKind::Conflict, format_args!("{branch} never had that revision"));
        let parent: Option<CommitId> =
            request.expected.map(|revision| revision.as_str().parse()).transpose().map_err(|_| unknown())?;
        let mut earlier = match &parent {
            Some(parent) if self.git.obtain(parent)? => {
                self.file(parent.as_str(), JOURNAL_FILE)?.unwrap_or_default()
            }
            Some(_) => return Err(unknown()),
            None => Vec::new(),
        };
        let (mut draft, mut from) = (Draft::default(), parent.clone());
        if !keeps_earlier {
            draft.put(DISCARDED_FILE.as_bytes(), Mode::Plain, &mem::take(&mut earlier));
            from = self.git.branch(&branch)?.and(from);
        }
        draft.put(FAMILY_FILE.as_bytes(), Mode::Plain, format!("{family}\n").as_bytes());
        draft.put(JOURNAL_FILE.as_bytes(), Mode::Plain, &[&earlier, request.bytes].concat());

        // Two drivers that append the same bytes must make different commits, or both would win.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let message = format!("Journal of {family}\n\nWriter: {:016x}", RandomState::new().hash_one(now));
        let head = self.git.import(&draft, parent.as_slice(), &message, Timestamp::from_unix(0) + now)?;
        self.git.move_branch(&BranchMove::new(branch, from, Some(head.clone())))?;
        if self.git.remote.is_none() {
            self.git.keep(&format!("{SPARES}{hash}"), &head)?;
        }
        Ok(JournalRevision::new(head.as_str()))
    }
}

fn hash_of(family: &str) -> String {
    Digest::of(family.as_bytes()).hex()[..16].to_owned()
}

// A spare is written after its branch and read before it, so a new journal never seems deleted.
impl Store for GitStore {
    fn list(&self) -> Result<Vec<StoredJournal>, PortError> {
        let spares = self.git.here(SPARES, "")?.into_iter().map(|it| (it.name, (it.head, true)));
        let mut heads = BTreeMap::from_iter(spares);
        let branches = self.git.fetch_branches(PREFIX)?.into_iter();
        heads.extend(branches.map(|it| (it.name[PREFIX.len()..].to_owned(), (it.head, false))));
        let mut journals = Vec::new();
        for (hash, (head, is_deleted)) in heads {
            match self.family_at(&head, &hash)? {
                Some(family) => journals.push(self.read(&family, &head, is_deleted)?),
                // It names no family to report it under. Loading its family does.
                None => log::warn!("warning: the branch {PREFIX}{hash} does not hold its journal"),
            }
        }
        journals.sort_by(|a, b| a.family.cmp(&b.family));
        Ok(journals)
    }

    fn load(&self, family: &str) -> Result<Option<StoredJournal>, PortError> {
        let hash = hash_of(family);
        let spare = self.git.kept(&format!("{SPARES}{hash}"))?;
        let head = self.git.branch(&format!("{PREFIX}{hash}"))?;
        let is_deleted = head.is_none();
        head.or(spare).map(|head| self.read(family, &head, is_deleted)).transpose()
    }

    fn append(&self, request: &Append<'_>) -> Result<JournalRevision, PortError> {
        self.write(request, true)
    }

    fn rewrite(&self, request: &Append<'_>) -> Result<JournalRevision, PortError> {
        self.write(request, false)
    }
}

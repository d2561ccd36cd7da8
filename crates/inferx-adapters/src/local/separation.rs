//! Keeps the state of replays apart from that of live refreshes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use inferx_refresh::{Append, BranchMove, Forge, Store, StoredJournal};
use inferx_registry::PortError;
use serde_json::Value;

use super::LocalForge;
use crate::git::{Git, GitStore, at, lock, replace};

/// In the state's repository. It holds the name of the [`Answers`] that the state rests on.
const OWNER_FILE: &str = "inferx-answers";
const RUNNER: &str = "runner";

/// Which services answer from a recording. A state is used by commands with the same answers alone,
/// so that a replay leaves nothing which a live refresh trusts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answers(BTreeSet<String>);

impl Answers {
    /// These services, such as `runner`, are replayed. Without any, the answers are live.
    pub fn replaying(services: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(services.into_iter().map(Into::into).collect())
    }

    /// The folder for their state: `state` itself, or one inside it if other answers were there first.
    pub fn folder_in(&self, state: &Path) -> Result<PathBuf, PortError> {
        let (git, own) = (Git::in_state_folder(state).with_scratch_copy(), state.join(self.name()));
        let is_free = match fs::read_to_string(git.folder().join(OWNER_FILE)) {
            Ok(owner) => owner.trim() == self.name(),
            Err(_) if own.exists() || !git.folder().exists() => !own.exists(),
            // The first release kept no such file, so its runs have to tell.
            Err(_) => {
                let journals = GitStore::new(git.into()).list()?;
                let replayed: BTreeSet<_> =
                    journals.iter().flat_map(refreshes).filter_map(|it| it.replayed).collect();
                replayed.first().is_none_or(|&only_replays| only_replays == self.0.contains(RUNNER))
            }
        };
        Ok(if is_free { state.to_owned() } else { own })
    }

    /// Reserves the folder that [`folder_in`](Self::folder_in) gave, and says whether it was still
    /// free. The first release mixed replays with live refreshes, and those are taken out.
    pub fn reserve(&self, forge: &LocalForge) -> Result<bool, PortError> {
        let git = forge.git();
        let is_reserved =
            |file: &Path| fs::read_to_string(file).ok().map(|owner| owner.trim() == self.name());
        if let Some(is_ours) = is_reserved(&git.folder().join(OWNER_FILE)) {
            return Ok(is_ours);
        }
        let folder = git.folder_in_use()?;
        let (_lock, file) = (lock(&folder.join("inferx-reserving"))?, folder.join(OWNER_FILE));
        if file.exists() {
            return Ok(fs::read_to_string(&file).map_err(at(&file))?.trim() == self.name());
        }
        if !self.0.contains(RUNNER) {
            remove_replays(forge, git)?;
        }
        replace(&file, format!("{}\n", self.name()).as_bytes()).map(|()| true)
    }

    fn name(&self) -> String {
        let services = self.0.iter().map(|service| format!("-{service}"));
        match self.0.len() {
            0 => "live".to_owned(),
            _ if self.0.contains(RUNNER) => "replay".to_owned(),
            _ => format!("replay{}", String::from_iter(services)),
        }
    }
}

/// One refresh in a journal of the first release.
#[derive(Default)]
struct Refresh<'a> {
    lines: Vec<&'a [u8]>,
    claim: Value,
    /// `None` if it had no run.
    replayed: Option<bool>,
}

/// Beside the local forge the only live runner was Slurm, which names a run after its claim as it
/// starts it. A replayed run has its recorded name, and is first seen when it has ended.
fn refreshes(journal: &StoredJournal) -> Vec<Refresh<'_>> {
    let mut refreshes = vec![Refresh::default()];
    for line in journal.bytes.split_inclusive(|&byte| byte == b'\n') {
        let event = serde_json::from_slice::<Value>(line).unwrap_or_default()["event"].take();
        if let Some(claim) = event.get("claimed").or(event.get("declined")) {
            refreshes.push(Refresh { claim: claim.clone(), ..Refresh::default() });
        }
        let Some(refresh) = refreshes.last_mut() else { continue };
        refresh.lines.push(line);
        let own = format!("inferx-{}-", refresh.claim["id"].as_str().unwrap_or_default());
        let is_own = |run: &Value| run["id"].as_str().is_some_and(|id| id.starts_with(&own));
        if let Some(run) = event.get("run-found").or(event.pointer("/run-ended/run")) {
            let was_seen_live = refresh.replayed == Some(false) || event.get("run-found").is_some();
            refresh.replayed = Some(!(was_seen_live && is_own(run)));
        }
    }
    refreshes
}

fn remove_replays(forge: &LocalForge, git: &Arc<Git>) -> Result<(), PortError> {
    let store = GitStore::new(git.clone());
    for journal in store.list()?.iter().filter(|journal| journal.damage.is_none()) {
        let all = refreshes(journal);
        let is_replay = |refresh: &&Refresh<'_>| refresh.replayed == Some(true);
        let last = all.iter().rfind(|refresh| refresh.claim.get("branch").is_some()).filter(is_replay);
        if let Some(name) = last.and_then(|refresh| refresh.claim["branch"].as_str()) {
            let deletion = BranchMove::new(name, git.branch(name)?, None);
            // The forge would write to the pull request's folder, of which there is no scratch copy.
            if git.is_scratch() { git.move_branch(&deletion) } else { forge.move_branch(&deletion) }?;
        }
        let live = all.iter().filter(|it| !is_replay(it)).flat_map(|it| it.lines.concat());
        let live = Vec::from_iter(live);
        if live != journal.bytes {
            store.rewrite(&Append::new(&journal.family, Some(&journal.revision), &live))?;
        }
    }
    Ok(())
}

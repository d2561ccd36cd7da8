//! Copying objects from the user's checkout, so that nothing which they do there can break the state.

use std::{fs, os::unix::ffi::OsStrExt};

use inferx_registry::{PortError, PortErrorKind};

use super::{
    Checkout, at,
    bare::BareRepository,
    command::{output, text},
    disk::{lock, replace},
    entry::quoted,
};
use crate::process::Process;

/// Every base is kept under this prefix, which also tells bases from candidates' commits.
pub(crate) const BASES: &str = "refs/inferx/bases";

impl BareRepository {
    /// Copies a commit and its files, but not its history.
    pub(super) fn copy_commit(&self, from: Option<&Checkout>, commit: &str) -> Result<(), PortError> {
        let _lock = lock(&self.folder.join("inferx-copying"))?;
        let file = self.folder.join("shallow");
        let copied =
            if file.exists() { fs::read_to_string(&file).map_err(at(&file))? } else { String::new() };
        let mut wanted = format!("--shallow {commit}\n{commit}\n");
        // What the last copy has need not be copied again, unless a partial clone left it with gaps.
        if let Some(last) = copied.lines().last().filter(|last| *last != commit)
            && from.is_none_or(Checkout::has_all_files)
            && self.objects.commit(&format!("{BASES}/{last}"))?.is_some()
        {
            wanted += &format!("^{last}^{{tree}}\n");
        }
        // Git must know that history ends at the commit before it can see the commit.
        let others: String = copied.lines().filter(|it| *it != commit).flat_map(|it| [it, "\n"]).collect();
        replace(&file, format!("{others}{commit}\n").as_bytes())?;
        self.pack(from, wanted)
    }

    /// Starts a cache with a checkout's history, which then need not be fetched.
    pub(super) fn copy_history(&self, from: &Checkout) -> Result<(), PortError> {
        let Some(head) = from.commit("HEAD")? else { return Ok(()) };
        self.pack(Some(from), format!("{head}\n"))?;
        output(self.git(&["update-ref", "refs/inferx/checkout", head.as_str()])).map(drop)
    }

    /// The first release read a checkout's objects in place. This copies those that are still
    /// there, and forgets the bases that are not.
    pub(super) fn stop_borrowing(&self, from: Option<&Checkout>) -> Result<(), PortError> {
        let _lock = lock(&self.folder.join("inferx-migrating"))?;
        let alternates = self.folder.join("objects/info/alternates");
        if !alternates.exists() {
            return Ok(());
        }
        let is_whole = |revisions: &[&str]| -> Result<bool, PortError> {
            let walk = self.reading(from, &["rev-list", "--quiet", "--objects"]);
            let walk = walk.args(from.filter(|it| !it.has_all_files()).map(|_| "--filter=blob:none"));
            Ok(walk.args(revisions).run()?.succeeded())
        };
        let heads = |prefix| text(self.git(&["for-each-ref", "--format=%(objectname)", prefix]));
        // It was the checkout's list, whose commits were never copied.
        replace(&self.folder.join("shallow"), b"")?;
        for base in heads(BASES)?.lines() {
            if is_whole(&["--no-walk", base])? {
                self.copy_commit(from, base)?;
            } else {
                let forget = self.write(|| self.git(&["update-ref", "-d", &format!("{BASES}/{base}")]))?;
                forget.success(PortErrorKind::Unavailable)?;
            }
        }
        // Git did not store a candidate's file if the checkout happened to have the same.
        let mut wanted = String::new();
        for head in heads("refs/heads")?.lines() {
            wanted.extend(is_whole(&[head])?.then(|| format!("{head}\n")));
        }
        self.pack(from, wanted)?;
        fs::remove_file(&alternates).map_err(at(&alternates))
    }

    fn pack(&self, from: Option<&Checkout>, revisions: String) -> Result<(), PortError> {
        let pack =
            self.reading(from, &["pack-objects", "--quiet", "--revs", "--window=0", "--missing=allow-any"]);
        output(pack.arg(self.folder.join("objects/pack/pack")).stdin(revisions)).map(drop)
    }

    /// A command that sees the checkout's objects too.
    fn reading(&self, from: Option<&Checkout>, args: &[&str]) -> Process {
        let folder = from.map(|checkout| quoted(checkout.objects_dir().as_os_str().as_bytes()));
        self.git(args).envs(folder.map(|folder| ("GIT_ALTERNATE_OBJECT_DIRECTORIES", folder)))
    }
}

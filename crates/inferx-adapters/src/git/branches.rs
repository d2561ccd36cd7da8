//! Reading branches, and moving them by compare-and-swap.

use inferx_refresh::{Branch, BranchMove};
use inferx_registry::{CommitId, PortError, PortErrorKind};

use super::{Git, command::text, commit_id, error};

const HEADS: &str = "refs/heads/";

impl Git {
    /// A branch's head as it is now, with its commits fetched.
    pub fn branch(&self, name: &str) -> Result<Option<CommitId>, PortError> {
        let reference = reference(name)?;
        if self.was_never_made() || (self.remote.is_some() && !self.fetch(&[mirror(&reference)])?) {
            return Ok(None);
        }
        self.open()?.objects.commit(&reference)
    }

    /// The branches whose names start with `prefix`, as they are now. No commit is fetched.
    pub fn branches(&self, prefix: &str) -> Result<Vec<Branch>, PortError> {
        let Some(remote) = &self.remote else { return self.here(HEADS, prefix) };
        let listing = remote.check(remote.git(&*self.open()?, &["ls-remote", "--heads"]).run()?)?;
        parse(&listing.text(), HEADS, prefix)
    }

    /// The branches whose names start with `prefix`, with their commits, in one fetch.
    pub(super) fn fetch_branches(&self, prefix: &str) -> Result<Vec<Branch>, PortError> {
        if self.remote.is_some() && !self.fetch(&[mirror(&format!("{HEADS}{prefix}*"))])? {
            return Err(error(PortErrorKind::Unavailable, "a branch moved while it was being fetched"));
        }
        self.here(HEADS, prefix)
    }

    /// This repository's own references in `namespace`, named without it.
    pub(super) fn here(&self, namespace: &str, prefix: &str) -> Result<Vec<Branch>, PortError> {
        if self.was_never_made() {
            return Ok(Vec::new());
        }
        parse(
            &text(self.open()?.git(&["for-each-ref", "--format=%(objectname)\t%(refname)", namespace]))?,
            namespace,
            prefix,
        )
    }

    /// Creates, moves or deletes a branch, provided that it is where the request expects it;
    /// otherwise the error is a `Conflict`. A branch that is at its destination is no error, so a
    /// move whose reply was lost can be repeated.
    pub fn move_branch(&self, request: &BranchMove) -> Result<(), PortError> {
        let BranchMove { name, from, to, .. } = request;
        let Err(failure) = self.swap(&reference(name)?, from.as_ref(), to.as_ref()) else { return Ok(()) };
        // The error's text does not tell a lost race from a lost reply, so the branch is read again.
        match self.branch(name) {
            Ok(now) if now == *to => Ok(()),
            Ok(now) if now != *from => {
                let place = |head: &Option<CommitId>| {
                    head.as_ref().map_or("absent".to_owned(), |head| format!("at {}", head.short()))
                };
                let message = format!("branch {name} is {}, not {}", place(&now), place(from));
                Err(error(PortErrorKind::Conflict, message))
            }
            _ => Err(failure),
        }
    }

    fn swap(&self, reference: &str, from: Option<&CommitId>, to: Option<&CommitId>) -> Result<(), PortError> {
        to.map(|commit| self.require(commit)).transpose()?;
        let repository = self.open()?;
        let [from, to] = [from, to].map(|commit| commit.map_or("", CommitId::as_str));
        if let Some(remote) = &self.remote {
            let lease = format!("--force-with-lease={reference}:{from}");
            let push = remote.git(&repository, &["push", &lease]).arg(format!("{to}:{reference}"));
            return remote.check(push.run()?).map(drop);
        }
        // An empty value stands for a branch that does not exist.
        let order = format!("update {reference} \"{to}\" \"{from}\"\n");
        let finished = repository.write(|| repository.git(&["update-ref", "--stdin"]).stdin(&*order))?;
        finished.success(PortErrorKind::Unavailable).map(drop)
    }

    /// Keeps a commit under a reference that is no branch, and that no server sees.
    pub(crate) fn keep(&self, reference: &str, commit: &CommitId) -> Result<(), PortError> {
        if self.kept(reference)?.as_ref() == Some(commit) {
            return Ok(());
        }
        self.require(commit)?;
        let repository = self.open()?;
        let finished = repository.write(|| repository.git(&["update-ref", reference, commit.as_str()]))?;
        finished.success(PortErrorKind::Unavailable).map(drop)
    }

    /// The commit that [`keep`](Self::keep) was given, unless it is lost.
    pub(crate) fn kept(&self, reference: &str) -> Result<Option<CommitId>, PortError> {
        if self.was_never_made() { Ok(None) } else { self.open()?.objects.commit(reference) }
    }
}

/// The refspec that copies a reference, or a pattern of them, under the same name.
fn mirror(reference: &str) -> String {
    format!("+{reference}:{reference}")
}

/// A branch's full name. Its characters are limited to those that mean nothing in a refspec.
fn reference(name: &str) -> Result<String, PortError> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "/._-+=,#".contains(c)) && !name.contains("..");
    let allowed = |part: &str| {
        !(part.is_empty() || part.starts_with('.') || part.ends_with('.') || part.ends_with(".lock"))
    };
    if plain && name.split('/').all(allowed) {
        Ok(format!("{HEADS}{name}"))
    } else {
        Err(error(PortErrorKind::Rejected, format_args!("{name:?} cannot be the name of a branch")))
    }
}

fn parse(listing: &str, namespace: &str, prefix: &str) -> Result<Vec<Branch>, PortError> {
    let lines = listing.lines().filter_map(|line| line.split_once('\t'));
    let branches = lines.filter_map(|(head, reference)| Some((head, reference.strip_prefix(namespace)?)));
    branches
        .filter(|(_, name)| name.starts_with(prefix))
        .map(|(head, name)| Ok(Branch::new(name, commit_id(head)?)))
        .collect()
}

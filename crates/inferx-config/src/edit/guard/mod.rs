//! The scope guard: proves that an edit is a refresh of the named families and nothing more.

mod master;
mod outline;
mod protected;
mod recipe;
mod script;
mod violation;

use std::collections::BTreeSet;

pub use violation::{OutOfScope, Violation, ViolationKind};

use super::changelog;
use crate::{
    files::Changes,
    launch::{Launch, Launches, Recipe},
    repo::{Family, LoadError, Repository},
    shell::Shell,
    yaml::{Document, Problem, Source},
};

/// Proves that two trees differ only in the image, compatibility flags, environment and coupled pins
/// of `families`, and in new changelog entries for them.
///
/// It reads every file of both trees. Where the changes are known, [`guard_changes`] reads only theirs.
pub fn guard(before: &Repository, after: &Repository, families: &[&str]) -> Result<(), OutOfScope> {
    let changes = between(before, after).map_err(|problem| OutOfScope(vec![unreadable(problem)]))?;
    guard_changes(before, &changes, families)
}

/// [`guard`] for the tree that `changes` make of `repo`.
pub fn guard_changes(repo: &Repository, changes: &Changes, families: &[&str]) -> Result<(), OutOfScope> {
    guard_with(repo, &Launches::new(repo), changes, families)
}

pub(super) fn guard_with(
    repo: &Repository,
    launches: &Launches<'_>,
    changes: &Changes,
    families: &[&str],
) -> Result<(), OutOfScope> {
    let mut found: Vec<Violation> = Vec::new();
    let mut seen = BTreeSet::new();
    let after = repo.with_changes(changes).map_err(|error| {
        let path = changes.paths().find(|path| is_master(repo, path)).unwrap_or_default();
        OutOfScope(vec![unreadable(match error {
            LoadError::Files(error) => Problem::unread(path, error),
            other => Problem::in_file(path, other.to_string()),
        })])
    })?;
    let guard =
        Guard { before: repo, after: &after, launches, families, shell: Shell::new(after.files().clone()) };
    for path in changes.paths() {
        let violations = guard.file(path).unwrap_or_else(|problem| vec![unreadable(problem)]);
        // Variants that share a block find the same fault in it.
        found.extend(violations.into_iter().filter(|violation| seen.insert(violation.to_string())));
    }
    if found.is_empty() { Ok(()) } else { Err(OutOfScope(found)) }
}

fn between(before: &Repository, after: &Repository) -> Result<Changes, Problem> {
    let list = |repo: &Repository| repo.files().list("").map_err(|error| Problem::unread(".", error));
    let mut changes = Changes::new();
    for path in BTreeSet::from_iter([list(before)?, list(after)?].concat()) {
        let unread = |error| Problem::unread(&path, error);
        let real = |repo: &Repository| repo.files().real_path(&path).ok();
        // What a link leads to is listed by its own name.
        if real(before) == real(after) && real(before).as_ref() != Some(&path) {
            continue;
        }
        let (old, new) =
            (before.files().read(&path).map_err(unread)?, after.files().read(&path).map_err(unread)?);
        changes.insert(path, old, new);
    }
    Ok(changes)
}

fn unreadable(problem: Problem) -> Violation {
    ViolationKind::Unreadable.because(problem)
}

fn is_master(repo: &Repository, path: &str) -> bool {
    repo.masters().any(|master| master.path() == path)
}

struct Guard<'g, 'r> {
    before: &'g Repository,
    after: &'g Repository,
    launches: &'g Launches<'r>,
    families: &'g [&'g str],
    /// Over the new tree. It parses a library once for all the scripts that source it.
    shell: Shell,
}

impl Guard<'_, '_> {
    fn file(&self, path: &str) -> Result<Vec<Violation>, Problem> {
        let refuse =
            |kind: ViolationKind, message: &str| Ok(vec![kind.because(Problem::in_file(path, message))]);
        if path == changelog::path(self.before) {
            return self.changelog(path);
        }
        if let Some(old) = self.before.masters().find(|master| master.path() == path) {
            return self.master(old);
        }
        let (is_script, users) = (self.launches.is_script(path)?, self.launches.users(path));
        let launches: Vec<_> = users.iter().map(|user| self.launches.recipes_of(user)).collect();
        let holds_it = |recipe: &&Recipe<'_>| recipe.documents().iter().any(|it| it.path() == path);
        let recipes: Vec<_> = launches.iter().flat_map(Launch::recipes).filter(holds_it).collect();
        let problem = launches.iter().flat_map(Launch::problems).next().filter(|_| recipes.is_empty());
        if let Some(problem) = problem.filter(|_| !is_script) {
            return Err(problem.clone());
        }
        let Some(first) = users.first().filter(|_| is_script || !recipes.is_empty()) else {
            let is_patch = [".patch", ".diff", ".py", ".whl"].iter().any(|end| path.ends_with(end));
            let is_new = self.before.files().read(path).is_ok_and(|bytes| bytes.is_none());
            let kind = if is_patch && is_new { ViolationKind::EnginePatch } else { ViolationKind::Other };
            return refuse(kind, "this is no recipe or launch script of the named families");
        };
        let mut others = self.launches.shared_with(path, first);
        others.insert(0, first.name());
        others.retain(|name| !self.families.contains(name));
        if !others.is_empty() {
            return refuse(ViolationKind::OtherFamily, &format!("this is launched by {}", others.join(", ")));
        }
        self.before.lost_master().cloned().map_or(Ok(()), Err)?;
        let read = |repo: &Repository| Source::read(&**repo.files(), path);
        match (read(self.before)?, read(self.after)?) {
            (Some(old), Some(new)) if is_script => {
                script::compare(&**self.after.files(), &self.shell, &old, &new)
            }
            (Some(_), Some(_)) => self.recipes(&recipes, &users),
            _ => refuse(ViolationKind::Other, "a recipe or launch script may not be added or removed"),
        }
    }

    fn changelog(&self, path: &str) -> Result<Vec<Violation>, Problem> {
        let before = Source::read(&**self.before.files(), path)?;
        let faults = match Source::read(&**self.after.files(), path)? {
            Some(after) => {
                changelog::tail_faults(before.as_ref().map_or("", Source::text), &after, self.families)
            }
            None => vec![Problem::in_file(path, "the changelog is removed")],
        };
        Ok(faults.into_iter().map(|problem| ViolationKind::Changelog.because(problem)).collect())
    }

    fn master(&self, old: &Document) -> Result<Vec<Violation>, Problem> {
        let in_file = |problem: &&Problem| problem.location().file() == old.path();
        let Some(new) = self.after.masters().find(|master| master.path() == old.path()) else {
            let removed = || Problem::in_file(old.path(), "the master config is removed");
            return Err(self.after.problems().iter().rfind(in_file).cloned().unwrap_or_else(removed));
        };
        let mut found = master::compare(old, new, self.families);
        if found.is_empty() {
            let broken = self.families.iter().filter(|name| self.before.family(name).is_ok());
            let broken = broken.filter_map(|name| self.after.family(name).err());
            found.extend(broken.map(|error| unreadable(Problem::in_file(old.path(), error.to_string()))));
        }
        Ok(found)
    }

    /// Compares the recipes that are, or extend, one edited file.
    fn recipes(&self, recipes: &[&Recipe<'_>], users: &[&Family]) -> Result<Vec<Violation>, Problem> {
        let images = |repo: &Repository| {
            users.iter().filter_map(|user| repo.family(user.name()).ok()?.image().ok()).collect()
        };
        let single_node = users.iter().any(|user| !user.is_multinode());
        let owners =
            recipe::Owners { old_images: images(self.before), images: images(self.after), single_node };
        let read = |old: &Document| {
            let removed = || Problem::in_file(old.path(), "the recipe is removed");
            Document::read(&**self.after.files(), old.path())?.ok_or_else(removed)
        };
        let mut found = Vec::new();
        for old in recipes.iter().map(|recipe| recipe.documents()) {
            found.extend(recipe::compare(
                old,
                &old.iter().map(read).collect::<Result<Vec<_>, _>>()?,
                &owners,
            ));
        }
        Ok(found)
    }
}

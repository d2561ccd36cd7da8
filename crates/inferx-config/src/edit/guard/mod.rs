//! The scope guard: proves that an edit is a refresh of the named families and nothing more.

mod config_file;
mod master;
mod model_table;
mod outline;
mod protected;
mod recipe;
mod script;
mod violation;

use std::collections::{BTreeSet, HashMap};

use inferx_registry::ImageRef;
pub use violation::{OutOfScope, Violation, ViolationKind};

use super::{Group, changelog};
use crate::{
    files::{Changes, Files},
    launch::{Index, Launch, Launches, ModelTable, Picker, Recipe},
    repo::{Family, Repository},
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
    Group::new(repo, families.iter().filter_map(|name| repo.family(name).ok())).guard(changes)
}

impl Group<'_> {
    /// Proves that `changes` are a refresh of these families and nothing more; see [`guard`].
    pub fn guard(&self, changes: &Changes) -> Result<(), OutOfScope> {
        let after = changes.over(self.repo.files().clone());
        let compared = |master: &Document| {
            let removed = || Problem::in_file(master.path(), "the master config is removed");
            let text = changes.get(master.path())?.after().ok_or_else(removed);
            Some(text.and_then(|text| master.excerpts(Source::new(master.path(), text)?, &[])))
        };
        let guard = Guard {
            before: self.repo,
            masters: self.repo.masters().filter_map(|it| Some((it.path(), compared(it)?))).collect(),
            launches: Launches::of_families(self.repo, self.families.iter().copied()),
            families: &self.names(),
            shell: Shell::new(after.clone()),
            after: &*after,
        };
        let judge = |path| guard.file(path).unwrap_or_else(|problem| vec![unreadable(problem)]);
        let (mut found, mut seen) = (Vec::from_iter(changes.paths().flat_map(judge)), BTreeSet::new());
        // Variants that share a block find the same fault in it.
        found.retain(|violation| seen.insert(violation.to_string()));
        if found.is_empty() { Ok(()) } else { Err(OutOfScope(found)) }
    }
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

struct Guard<'g> {
    before: &'g Repository,
    after: &'g dyn Files,
    /// The entries that are edited in each master config, before and after.
    masters: HashMap<&'g str, Result<[Document; 2], Problem>>,
    launches: Launches<'g>,
    families: &'g [&'g str],
    /// Over the new tree. It parses a library once for all the scripts that source it.
    shell: Shell,
}

impl Guard<'_> {
    fn file(&self, path: &str) -> Result<Vec<Violation>, Problem> {
        let refuse =
            |kind: ViolationKind, message: &str| Ok(vec![kind.because(Problem::in_file(path, message))]);
        if path == changelog::path(self.before)? {
            return self.changelog(path);
        }
        if let Some(master) = self.masters.get(path) {
            let [old, new] = master.as_ref().map_err(Problem::clone)?;
            return Ok(master::compare(old, new, self.families));
        }
        if let Some(table) = ModelTable::read(self.before, path)? {
            return self.model_table(&table);
        }
        let index = Index::of(self.before).map_err(|error| Problem::unread(path, error))?;
        let (users, others) = (index.users(path), index.shared_with(path, self.families));
        let foreign = "this is no recipe or launch script of the named families";
        if users.is_empty() {
            let is_patch = [".patch", ".diff", ".py", ".whl"].iter().any(|end| path.ends_with(end));
            let is_new = self.before.files().read(path).map_err(|it| Problem::unread(path, it))?.is_none();
            return refuse(
                if is_patch && is_new { ViolationKind::EnginePatch } else { ViolationKind::Other },
                foreign,
            );
        }
        if !others.is_empty() {
            return refuse(ViolationKind::OtherFamily, &format!("this is launched by {}", others.join(", ")));
        }
        self.before.lost_master().cloned().map_or(Ok(()), Err)?;
        let (Some(old), Some(new)) =
            (Source::read(&**self.before.files(), path)?, Source::read(self.after, path)?)
        else {
            return refuse(ViolationKind::Other, "a recipe or launch script may not be added or removed");
        };
        if index.is_script(path) {
            return script::compare(self.after, &self.shell, &old, &new);
        }
        let launches: Vec<_> = users.iter().map(|user| self.launches.recipes_of(user)).collect();
        let holds_it = |recipe: &&Recipe<'_>| recipe.documents().iter().any(|it| it.path() == path);
        let recipes: Vec<_> = launches.iter().flat_map(Launch::recipes).filter(holds_it).collect();
        // A recipe that cannot be read may be this one, or extend it.
        match launches.iter().flat_map(Launch::problems).min_by_key(|it| it.outage().is_none()) {
            Some(problem) => Err(problem.clone()),
            None if recipes.is_empty() => refuse(ViolationKind::Other, foreign),
            None => self.recipes(&recipes, &users),
        }
    }

    fn changelog(&self, path: &str) -> Result<Vec<Violation>, Problem> {
        let before = Source::read(&**self.before.files(), path)?;
        let faults = match Source::read(self.after, path)? {
            Some(after) => {
                changelog::tail_faults(before.as_ref().map_or("", Source::text), &after, self.families)
            }
            None => vec![Problem::in_file(path, "the changelog is removed")],
        };
        Ok(faults.into_iter().map(|problem| ViolationKind::Changelog.because(problem)).collect())
    }

    fn image_after(&self, family: &Family) -> Option<ImageRef> {
        let edited = self.masters.get(family.file()).and_then(|it| it.as_ref().ok());
        let entry = edited.and_then(|[_, new]| new.root().get(family.name())).unwrap_or(family.node());
        entry.get("image")?.text()?.parse().ok()
    }

    /// Compares the recipes that are, or extend, one edited file.
    fn recipes(&self, recipes: &[&Recipe<'_>], users: &[&Family]) -> Result<Vec<Violation>, Problem> {
        let owners = recipe::Owners {
            old_images: users.iter().filter_map(|user| user.image().ok()).collect(),
            images: users.iter().filter_map(|user| self.image_after(user)).collect(),
            picker: users
                .iter()
                .any(|user| !user.is_multinode())
                .then(|| Picker::of(self.before))
                .transpose()?,
        };
        let read = |old: &Document| {
            let removed = || Problem::in_file(old.path(), "the recipe is removed");
            Document::read(self.after, old.path())?.ok_or_else(removed)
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

//! Which families launch each file.

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError},
};

use indexmap::IndexSet;
use inferx_registry::PortError;
use memchr::memmem;

use super::{
    extends::{EXTENDS, read_recipe},
    script,
};
use crate::{
    files::Files,
    repo::{Family, LaunchedFiles, Repository},
    shell::Shell,
    yaml::{Node, Problem},
};

/// Which families launch each recipe and script of a repository. Paths are from the repository root,
/// with links followed. A family also launches the files that its own extend, source or run.
#[derive(Clone, Debug)]
pub struct Index<'r> {
    repo: &'r Repository,
    files: Arc<LaunchedFiles>,
}

impl<'r> Index<'r> {
    /// The first call reads every launch file, and the repository keeps the result for later ones.
    ///
    /// It fails only in an outage. A broken file is only its own families' problem.
    pub fn of(repo: &'r Repository) -> Result<Self, PortError> {
        let mut kept = repo.index.lock().unwrap_or_else(PoisonError::into_inner);
        let files = kept.clone().map_or_else(|| build(repo).map(Arc::new), Ok)?;
        Ok(Self { repo, files: kept.insert(files).clone() })
    }

    /// The families that launch the file.
    pub fn users(&self, path: &str) -> Vec<&'r Family> {
        let users = self.files.get(path).into_iter().flat_map(|file| &file.users);
        users.map(|&at| &self.repo.families()[at]).collect()
    }

    /// The families outside `group` that launch the file, with the malformed ones that seem to name it.
    pub fn shared_with(&self, path: &str, group: &[&str]) -> Vec<&'r str> {
        let mut names: Vec<_> = self.users(path).into_iter().map(Family::name).collect();
        if !self.repo.problems().is_empty() {
            let entries = self.repo.masters().flat_map(|master| master.root().entries());
            let malformed = entries.filter(|entry| self.repo.family(entry.name()).is_err());
            names.extend(malformed.filter(|entry| may_launch(entry.value, path)).map(|entry| entry.name()));
        }
        names.retain(|name| !group.contains(name));
        names
    }

    /// Whether a launcher starts the file as some family's script.
    pub(crate) fn is_script(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|file| file.is_script)
    }
}

fn build(repo: &Repository) -> Result<LaunchedFiles, PortError> {
    let shell = Shell::new(repo.files().clone());
    let (mut files, mut reached) = (LaunchedFiles::new(), HashMap::new());
    for (at, family) in repo.families().iter().enumerate() {
        let recipes = family.recipes().filter_map(|recipe| Some((repo.path(recipe.path())?, false)));
        let own = Problem::unless_broken(script::pick(repo, family))?
            .into_iter()
            .flatten()
            .filter_map(|it| Some((repo.path(&it.ok()?)?, true)));
        let mut launched = IndexSet::new();
        for (path, is_script) in recipes.chain(own) {
            if !reached.contains_key(&path) {
                reached.insert(path.clone(), reach(&**repo.files(), &shell, &path, is_script)?);
            }
            if let Some(real) = reached[&path].first() {
                files.entry(real.clone()).or_default().is_script |= is_script;
            }
            launched.extend(reached[&path].iter().cloned());
        }
        launched.into_iter().for_each(|path| files.entry(path).or_default().users.push(at));
    }
    Ok(files)
}

/// The real path of a recipe or script, then those of the files that it brings in.
fn reach(files: &dyn Files, shell: &Shell, path: &str, is_script: bool) -> Result<Vec<String>, PortError> {
    let unread = |error| Problem::unread(path, error);
    let Some(real) = Problem::unless_broken(files.real_path(path).map_err(unread))? else {
        return Ok(Vec::new());
    };
    let bytes = Problem::unless_broken(files.read(&real).map_err(unread))?.flatten().unwrap_or_default();
    let mut reached = vec![real];
    // Few files name another, and only those are worth parsing here.
    if is_script && names_a_script(&bytes) {
        let script = Problem::unless_broken(shell.follow(&reached[0]))?;
        reached.extend(script.iter().flat_map(|script| script.files()).cloned());
    } else if !is_script && memmem::find(&bytes, EXTENDS.as_bytes()).is_some() {
        let documents = Problem::unless_broken(read_recipe(files, path))?.flatten().unwrap_or_default();
        reached.extend(documents.iter().map(|document| document.path().to_owned()));
    }
    Ok(reached)
}

/// Whether its code names another script than the library that all of them source.
fn names_a_script(text: &[u8]) -> bool {
    let mut code =
        text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    code.any(|line| memmem::find_iter(line, b".sh").any(|at| !line[..at].ends_with(b"benchmark_lib")))
}

/// Whether an entry that cannot be read has the file's name and folder, or a script's model and precision.
fn may_launch(entry: Node<'_>, path: &str) -> bool {
    let text = serde_json::to_string(&entry).unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or(path);
    match name.strip_suffix(".sh") {
        Some(stem) => stem.split('_').take(3).all(|part| text.contains(part)),
        None => path.rsplit('/').take(2).all(|part| text.contains(part)),
    }
}

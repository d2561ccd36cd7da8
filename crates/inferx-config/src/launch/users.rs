//! Which families launch each file.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use memchr::memmem;

use super::{
    extends::{EXTENDS, read_recipe},
    script::Scripts,
};
use crate::{
    files::Files,
    repo::{Family, Repository},
    shell::Shell,
    yaml::Problem,
};

/// The families that launch each recipe and script, by its real path.
#[derive(Debug, Default)]
pub(super) struct Users<'r> {
    families: HashMap<String, Vec<&'r Family>>,
    scripts: HashSet<String>,
}

impl<'r> Users<'r> {
    /// It fails only in an outage. A broken file is a problem of the families that launch it.
    pub(super) fn find(repo: &'r Repository, scripts: &Scripts, shell: &Shell) -> Result<Self, Problem> {
        let (files, mut users) = (&**repo.files(), Self::default());
        let mut reached: HashMap<String, Vec<String>> = HashMap::new();
        for family in repo.families() {
            let recipes = family.recipes().filter_map(|recipe| Some((repo.path(recipe.path())?, false)));
            let own =
                scripts.of(repo, family).into_iter().filter_map(|it| Some((repo.path(&it.ok()?)?, true)));
            let mut launched = IndexSet::new();
            for (path, is_script) in recipes.chain(own) {
                if !reached.contains_key(&path) {
                    reached.insert(path.clone(), reach(files, shell, &path, is_script)?);
                }
                users.scripts.extend(reached[&path].first().filter(|_| is_script).cloned());
                launched.extend(reached[&path].iter().cloned());
            }
            for path in launched {
                users.families.entry(path).or_default().push(family);
            }
        }
        Ok(users)
    }

    pub(super) fn of(&self, path: &str) -> &[&'r Family] {
        self.families.get(path).map_or(&[], Vec::as_slice)
    }

    /// Whether a launcher starts this file for some family.
    pub(super) fn is_script(&self, path: &str) -> bool {
        self.scripts.contains(path)
    }
}

/// The real path of a recipe or script, then those of the files that it brings in.
fn reach(files: &dyn Files, shell: &Shell, path: &str, is_script: bool) -> Result<Vec<String>, Problem> {
    let unread = |error| Problem::unread(path, error);
    let Some(real) = unless_broken(files.real_path(path).map_err(unread))? else { return Ok(Vec::new()) };
    let bytes = unless_broken(files.read(&real).map_err(unread))?.flatten().unwrap_or_default();
    let mut reached = vec![real];
    // Few files name another, and only those are worth parsing here.
    if is_script && names_a_script(&bytes) {
        let script = unless_broken(shell.follow(&reached[0]).map_err(Problem::from))?;
        reached.extend(script.iter().flat_map(|script| script.files()).cloned());
    } else if !is_script && memmem::find(&bytes, EXTENDS.as_bytes()).is_some() {
        let documents = unless_broken(read_recipe(files, path))?.flatten().unwrap_or_default();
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

fn unless_broken<T>(read: Result<T, Problem>) -> Result<Option<T>, Problem> {
    match read {
        Err(problem) if problem.outage().is_some() => Err(problem),
        read => Ok(read.ok()),
    }
}

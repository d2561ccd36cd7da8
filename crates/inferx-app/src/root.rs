//! Finds the repository's root.

use std::{
    fs,
    path::{Path, PathBuf},
};

use inferx_config::repo::LoadError;

use crate::exit::{Failure, Result};

pub(crate) const PROJECT: &str = "inferencex-e2e";

/// The root of the repository that holds `given`, or the current folder.
pub(crate) fn find_root(given: Option<&Path>) -> Result<PathBuf> {
    let given = given.unwrap_or(Path::new("."));
    let unreadable = |cause| Failure::bad_input(format_args!("{}: {cause}", given.display()));
    let start = given.canonicalize().map_err(unreadable)?;
    for folder in start.ancestors() {
        if has_masters(&folder.join("configs")) {
            // The parent of `.github` or of the project folder is the root.
            let is_nested = folder.ends_with(PROJECT) || folder.ends_with(".github");
            let parent = folder.parent().filter(|_| is_nested && !folder.join(".git").exists());
            return Ok(parent.unwrap_or(folder).to_owned());
        }
        if [PROJECT, ".github"].iter().any(|name| has_masters(&folder.join(name).join("configs"))) {
            return Ok(folder.to_owned());
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    Err(Failure::bad_input(format_args!("{}: {} (name one with -C)", start.display(), LoadError::NoConfigs)))
}

fn has_masters(configs: &Path) -> bool {
    let mut entries = fs::read_dir(configs).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().ends_with("-master.yaml"))
}

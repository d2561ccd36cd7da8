//! Every file of the repository that a family's run depends on.

use std::{collections::BTreeSet, sync::LazyLock};

use inferx_registry::PortError;
use regex::bytes::Regex;

use super::Launches;
use crate::{
    edit::changelog,
    files::normalize,
    repo::{Family, Repository},
    yaml::Problem,
};

/// What looks like the path of a script or of a file of settings.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)[\w./-]+\.(?:sh|bash|sbatch|slurm|py|ya?ml|json|toml|jinja2?|env|cfg|conf)\b")
        .expect("the pattern is valid")
});

/// The family's launch files, the files that they or the words of `command` name, and those that such
/// shell scripts name in turn. A file that `is_left_out` is neither listed nor read.
///
/// Master configs and the changelog are never listed, since most of what they hold is other families'.
pub fn inputs(
    repository: &Repository,
    family: &Family,
    command: &[String],
    is_left_out: impl Fn(&str) -> bool,
) -> Result<BTreeSet<String>, PortError> {
    let mut found = BTreeSet::from_iter(Launches::of_families(repository, [family]).of(family).files()?);
    let mut due: Vec<_> = found.iter().cloned().map(Some).chain([None]).collect();
    let changelog = Problem::unless_broken(changelog::path(repository))?;
    let is_shared = |path: &str| {
        changelog.as_deref() == Some(path) || repository.masters().any(|master| master.path() == path)
    };
    while let Some(source) = due.pop() {
        let text = match &source {
            Some(path) => repository.files().read(path)?.unwrap_or_default(),
            None => command.join(" ").as_bytes().into(),
        };
        let folder = source.as_deref().and_then(|path| Some(path.rsplit_once('/')?.0)).unwrap_or(".");
        let code =
            text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii_start().starts_with(b"#"));
        let words: BTreeSet<_> = code.flat_map(|line| PATH.find_iter(line)).map(|it| it.as_bytes()).collect();
        for word in words {
            let named = resolve(repository, folder, &String::from_utf8_lossy(word))?;
            if let Some(path) = named.filter(|path| !is_shared(path) && !is_left_out(path))
                && found.insert(path.clone())
                && [".sh", ".bash", ".sbatch", ".slurm"].iter().any(|ending| path.ends_with(ending))
            {
                due.push(Some(path));
            }
        }
    }
    Ok(found)
}

/// A path often starts with a variable or a mount point, so its longest end that is a file counts,
/// beside the file that names it or in the project's root.
fn resolve(repository: &Repository, folder: &str, word: &str) -> Result<Option<String>, PortError> {
    let ends = [word].into_iter().chain(word.match_indices('/').map(|(slash, _)| &word[slash + 1..]));
    for path in ends.flat_map(|end| [normalize(&format!("{folder}/{end}")), repository.path(end)]).flatten() {
        match repository.files().read(&path) {
            Ok(Some(_)) => return Ok(Some(path)),
            Err(error) if error.is_transient() => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}

//! The files that the readers are given.

use std::collections::BTreeMap;

use super::{Engine, Origin};

/// The files of a wheel, an installed package or a checkout.
pub trait Source {
    /// Every path from the top, with `/` between its parts. Those that [`is_source`] refuses may be
    /// left out.
    fn paths(&self) -> Vec<String>;

    /// The text of one of those files.
    fn read(&self, path: &str) -> Result<String, ReadError>;
}

/// Paths and their texts.
impl Source for BTreeMap<String, String> {
    fn paths(&self) -> Vec<String> {
        self.keys().cloned().collect()
    }

    fn read(&self, path: &str) -> Result<String, ReadError> {
        self.get(path).cloned().ok_or_else(|| ReadError::Unreadable(path.to_owned(), "no such file".into()))
    }
}

/// Why source could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// This file cannot be had or understood, for this reason.
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    /// This line is not Python, for this reason.
    #[error("{0}: {1}")]
    Syntax(Origin, String),
    /// The declarations are not where, or not what, the reader knows. A partial list would make
    /// good settings look removed, so none is given.
    #[error("the layout is not recognised: {0}")]
    Layout(String),
}

/// Where a package's folder lies: in a wheel, and in the repositories of SGLang and Dynamo.
pub(super) const ROOTS: &[&str] = &["", "python/", "components/src/"];

pub(super) const REQUIREMENTS: [&str; 3] =
    ["requirements.txt", "requirements/common.txt", "requirements/cuda.txt"];
const NATIVE: &[&str] = &["c", "cc", "cpp", "cu", "cuh", "h", "hpp", "rs"];

/// Whether a reader may want the file at this path. A folder, written with a final `/`, is wanted
/// if it may hold such a file.
///
/// ```
/// use inferx_audit::engine::is_source;
///
/// assert!(is_source("python/") && is_source("python/sglang/srt/environ.py"));
/// assert!(!is_source("docs/") && !is_source("vllm/_C.abi3.so"));
/// ```
pub fn is_source(path: &str) -> bool {
    let is_folder = path.ends_with('/');
    // Bundled libraries' headers are half of vLLM's text, and read none of its variables.
    let native = if path.contains("/third_party/") { &[] } else { NATIVE };
    let is_code =
        || path.rsplit_once('.').is_some_and(|(_, end)| matches!(end, "py" | "pyi") || native.contains(&end));
    let is_package =
        |name: &str| name == "dynamo" || Engine::ALL.iter().any(|it| it.profile().module == name);
    let in_package = |rest: &str| rest.split_once('/').is_some_and(|(folder, _)| is_package(folder));
    let wanted_under = |root: &&str| match path.strip_prefix(root) {
        Some("" | "pyproject.toml" | "requirements/") => true,
        Some(rest) => REQUIREMENTS.contains(&rest) || in_package(rest) && (is_folder || is_code()),
        None => is_folder && root.starts_with(path),
    };
    let is_metadata = path
        .split_once('/')
        .is_some_and(|(folder, rest)| folder.ends_with(".dist-info") && matches!(rest, "" | "METADATA"));
    is_metadata || ROOTS.iter().any(wanted_under)
}

//! Versions of an engine, and lines of its source.

use std::{fmt, str::FromStr, sync::LazyLock};

use inferx_registry::CommitId;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::pattern;

/// A Python package's version, ordered as PEP 440 says. Safe to put in a file name or a command.
///
/// ```
/// use inferx_audit::engine::Version;
///
/// let nightly: Version = "1.5.0.dev20260904".parse()?;
/// assert!(nightly < "v1.5.0".parse()?);
/// # Ok::<(), inferx_audit::engine::InvalidVersion>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(pep440_rs::Version);

/// Text that is not a version.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a version such as 0.5.19 or 1.3.0rc14")]
pub struct InvalidVersion(String);

impl Version {
    /// Whether it is an alpha, a beta, a release candidate or a development build.
    pub fn is_prerelease(&self) -> bool {
        self.0.any_prerelease()
    }

    /// The preview that a tag of Dynamo's repository or images names. The name of a model in it becomes the
    /// version's local part.
    ///
    /// ```
    /// use inferx_audit::engine::Version;
    ///
    /// let preview = Version::of_preview("1.3.0-deepseek-v4-dev.1-cuda13").unwrap();
    /// assert_eq!(preview.to_string(), "1.3.0.dev1+deepseek.v4");
    /// assert_eq!(preview.git_tags()[0], "v1.3.0-deepseek-v4-dev.1");
    /// ```
    pub fn of_preview(tag: &str) -> Option<Self> {
        static PREVIEW: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\Av?([0-9]+(?:\.[0-9]+)+)-(?:([a-z0-9.-]+)-)?dev\.([0-9]+)(?:-|\z)"));
        let found = PREVIEW.captures(tag)?;
        let model = found.get(2).map_or(String::new(), |model| format!("+{}", model.as_str()));
        format!("{}.dev{}{model}", &found[1], &found[3]).parse().ok()
    }

    /// The names that its git tag may have, the likeliest first: `v1.3.0rc14`, `v0.1.4-rc0`, `v1.3.0-dev.1`.
    pub fn git_tags(&self) -> Vec<String> {
        static IN_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern("([0-9])-([0-9])"));
        let text = self.to_string();
        let (public, model) = text.split_once('+').map_or((&*text, String::new()), |(public, model)| {
            (public, format!("-{}", model.replace('.', "-")))
        });
        let mut tags = match public.split_once(".dev") {
            Some((base, number)) => vec![
                format!("v{base}{model}-dev.{number}"),
                format!("v{base}{}-dev.{number}", IN_NUMBER.replace_all(&model, "$1.$2")),
                format!("v{text}"),
            ],
            None => vec![format!("v{text}"), format!("v{}", text.replacen("rc", "-rc", 1))],
        };
        tags.dedup();
        tags
    }

    /// The version without a local part such as `+cu130`.
    #[must_use]
    pub fn public(&self) -> Self {
        Self(self.0.clone().without_local())
    }
}

impl FromStr for Version {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self).map_err(|_| InvalidVersion(text.chars().take(80).collect()))
    }
}

impl TryFrom<String> for Version {
    type Error = InvalidVersion;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One state of an engine's or Dynamo's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Revision {
    /// A published version.
    Release(Version),
    /// A commit of its repository.
    Commit(CommitId),
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(version) => version.fmt(f),
            Self::Commit(commit) => commit.fmt(f),
        }
    }
}

/// A line of source, such as `sglang/srt/environ.py:305`. The path starts at the Python package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub struct Origin {
    /// The file.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
}

impl Origin {
    /// A line of a file.
    pub fn new(file: impl Into<String>, line: u32) -> Self {
        Self { file: file.into(), line }
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parts = text.rsplit_once(':').and_then(|(file, line)| Some(Self::new(file, line.parse().ok()?)));
        parts.ok_or_else(|| format!("{text:?} is not FILE:LINE"))
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.to_string()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

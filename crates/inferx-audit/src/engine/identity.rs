//! Versions of an engine, and lines of its source.

use std::{fmt, str::FromStr};

use inferx_registry::CommitId;
use serde::{Deserialize, Serialize};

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
    pub(crate) fn is_prerelease(&self) -> bool {
        self.0.any_prerelease()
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

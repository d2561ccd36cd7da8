//! What a tag says: its version, date and commit, and the variant that is left around them.

mod catalog;
mod date;
mod general;
mod moves;
mod project;
mod scheme;
#[cfg(test)]
mod tests;
mod variant;
mod words;

use std::{cmp::Ordering, fmt, ops::Range};

pub use catalog::Catalog;
use date::Date;
pub use moves::Rename;
pub(crate) use moves::{beyond_fork, beyond_trials, releases_of};
use pep440_rs::Version;
pub use project::Project;
pub use scheme::Scheme;
use serde::{Deserialize, Serialize};
pub(crate) use variant::{Likeness, Variant};
pub(crate) use words::{Vendor, is_binding, is_unknown, marks_preview};

use crate::{CommitId, Timestamp, Toolkit};

/// What sort of build a tag names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TagKind {
    /// Exactly one version, final or not: `v0.5.19-cu130`, `1.3.0rc14`.
    Release,
    /// A build from around a version: `v0.5.17-rocm720-mi35x-20260818`.
    Snapshot,
    /// A build of the main branch, named by date or commit: `nightly-dev-cu13-20260907-30705c00`.
    Nightly,
    /// A build for one model or purpose: `deepseek-v4-hopper`.
    Preview,
    /// A name that is pushed over and over: `latest`, `nightly-aarch64`.
    Moving,
}

/// A tag, as [`Catalog::read`] understands it. It prints as it was written.
///
/// The order is total: by variant, then version, date and build number, then spelling. It is the
/// order of age only where [`is_newer_than`](Self::is_newer_than) says so.
///
/// ```
/// use inferx_registry::{Catalog, TagKind};
///
/// let read = |image: &str| Catalog::default().read(&image.parse().unwrap()).unwrap();
/// let tag = read("lmsysorg/sglang:v0.5.15.post1-cu130");
/// assert_eq!((tag.kind(), tag.version()), (TagKind::Release, Some("0.5.15.post1")));
/// assert_eq!(tag.variant(), "v{version}-cu130");
/// assert!(tag.is_newer_than(&read("lmsysorg/sglang:v0.5.9-cu130")));
/// assert!(!tag.is_newer_than(&read("lmsysorg/sglang:v0.5.9-rocm720-mi35x")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    text: String,
    variant: String,
    kind: TagKind,
    version: Option<(Version, Range<usize>)>,
    date: Option<Date>,
    build: u64,
    commit: Option<CommitId>,
    /// Whether a scheme has read it, whose author knows what its other words mean.
    has_scheme: bool,
}

/// How far a version is from being final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Maturity {
    Development,
    Candidate,
    Final,
}

/// Versions compare only within one of these: neither `2026.9.1` nor `0.29` succeeds `0.25.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Numbering {
    /// It starts with a year.
    Calendar,
    /// It has two numbers, and is often an alias that moves.
    Series,
    Full,
}

/// The parts that a scheme has found in a tag, and where.
#[derive(Default)]
struct Parts {
    version: Option<(Version, Range<usize>)>,
    date: Option<(Date, Range<usize>)>,
    build: Option<(u64, Range<usize>)>,
    commit: Option<(CommitId, Range<usize>)>,
}

impl Parts {
    fn into_tag(self, text: &str, kind: TagKind) -> Tag {
        Tag {
            text: text.to_owned(),
            variant: self.variant(text),
            kind,
            version: self.version,
            date: self.date.map(|(date, _)| date),
            build: self.build.map_or(0, |(build, _)| build),
            commit: self.commit.map(|(commit, _)| commit),
            has_scheme: false,
        }
    }

    /// The tag with a placeholder for each part.
    fn variant(&self, text: &str) -> String {
        let mut holes = [
            self.version.as_ref().map(|(version, span)| (span.clone(), Numbering::of(version).placeholder())),
            self.date.as_ref().map(|(date, span)| (span.clone(), date.placeholder())),
            self.commit.as_ref().map(|(_, span)| (span.clone(), "{commit}")),
            // A first build often has no number, so a number after a separator leaves no trace.
            self.build.as_ref().map(|(_, span)| match text[..span.start].ends_with(['-', '_']) {
                true => (span.start - 1..span.end, ""),
                false => (span.clone(), "{build}"),
            }),
        ];
        holes.sort_by_key(|hole| hole.as_ref().map(|(span, _)| span.start));
        let (mut variant, mut copied) = (String::with_capacity(text.len() + 8), 0);
        for (span, placeholder) in holes.into_iter().flatten() {
            variant.extend([text.get(copied..span.start).unwrap_or_default(), placeholder]);
            copied = span.end.max(copied);
        }
        variant + &text[copied..]
    }
}

impl Numbering {
    fn of(version: &Version) -> Self {
        match version.release() {
            [major, ..] if *major >= 2000 => Self::Calendar,
            [_] | [_, _] => Self::Series,
            _ => Self::Full,
        }
    }

    fn placeholder(self) -> &'static str {
        match self {
            Self::Calendar => "{calendar}",
            Self::Series => "{series}",
            Self::Full => "{version}",
        }
    }
}

impl Tag {
    /// When its source was taken, given when its image was made: on the day that stands beside its version, if one
    /// does. An image may be made again later.
    pub(crate) fn built_by(&self, created: Timestamp) -> Timestamp {
        self.date.filter(|_| self.version.is_some()).and_then(|it| it.last_until(created)).unwrap_or(created)
    }

    /// The tag as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What sort of build it names.
    pub fn kind(&self) -> TagKind {
        self.kind
    }

    /// Its version as it is spelled, without a leading `v`. PEP 440 can read it.
    pub fn version(&self) -> Option<&str> {
        self.version.as_ref().map(|(_, span)| &self.text[span.clone()])
    }

    /// The commit that it names.
    pub fn commit(&self) -> Option<&CommitId> {
        self.commit.as_ref()
    }

    /// The date that it names, if that has a year.
    pub fn date(&self) -> Option<Timestamp> {
        self.date.and_then(Date::instant)
    }

    /// What stays the same from one build to the next, such as `v{version}-rocm720-mi35x-{date}`.
    pub fn variant(&self) -> &str {
        &self.variant
    }

    /// Whether the two names alone prove that this is a later build of the same variant.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        self.variant == other.variant && self.rank() > other.rank() && !self.may_be_a_year_before(other)
    }

    /// Whether it only looks later, by a date without a year. Under one version, half a year is
    /// trusted. With no version, the digits may as well be part of a model's name.
    fn may_be_a_year_before(&self, other: &Self) -> bool {
        match (self.date, other.date) {
            (Some(Date::Yearless(day)), Some(Date::Yearless(other_day))) => {
                self.number() == other.number()
                    && day != other_day
                    && (self.version.is_none() || day.abs_diff(other_day) > 183)
            }
            _ => false,
        }
    }

    pub(crate) fn has_scheme(&self) -> bool {
        self.has_scheme
    }

    /// The CUDA or ROCm version that it names.
    pub(crate) fn toolkit(&self) -> Option<Toolkit> {
        Variant::of(self, &variant::Defaults::default()).toolkit
    }

    pub(crate) fn is_final_release(&self) -> bool {
        self.kind == TagKind::Release && self.maturity() == Maturity::Final
    }

    pub(crate) fn rank(&self) -> (Option<&Version>, Option<Date>, u64) {
        (self.number(), self.date, self.build)
    }

    pub(crate) fn number(&self) -> Option<&Version> {
        self.version.as_ref().map(|(version, _)| version)
    }

    pub(crate) fn numbering(&self) -> Option<Numbering> {
        self.number().map(Numbering::of)
    }

    pub(crate) fn maturity(&self) -> Maturity {
        match self.number() {
            Some(version) if version.is_dev() => Maturity::Development,
            Some(version) if version.is_pre() => Maturity::Candidate,
            _ => Maturity::Final,
        }
    }
}

impl Ord for Tag {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.variant, self.rank(), &self.text).cmp(&(&other.variant, other.rank(), &other.text))
    }
}

impl PartialOrd for Tag {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

//! Why there is no baseline.

use std::fmt;

use inferx_registry::PortError;

/// Why there is no baseline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BaselineError {
    /// The dashboard or the repository gave no answer. Another try may work.
    #[error(transparent)]
    Port(#[from] PortError),
    /// The answers do not make a baseline that can be trusted.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// What is wrong with the published results.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail} ({reason})")]
#[non_exhaustive]
pub struct Refusal {
    /// The kind of fault.
    pub reason: Reason,
    /// What was found, in English. It quotes outside text.
    pub detail: String,
}

/// A kind of fault. It prints as its [code](Reason::code).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// No result of this family and image was found.
    Unpublished,
    /// Nothing proves which run, commit or family a result is from.
    ProvenanceUnverified,
    /// A result fits several points, has another fingerprint, or is one of several for its point.
    PointMismatch,
    /// One eval of one run has two scores.
    EvalUnverified,
    /// A service gave no answer.
    ApiUnavailable,
    /// Anything else, such as a family whose points cannot be generated.
    Other,
}

impl BaselineError {
    /// The kind of fault.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Port(_) => Reason::ApiUnavailable,
            Self::Refused(refusal) => refusal.reason,
        }
    }

    /// Whether the dashboard has no results, as opposed to ones that cannot be had or trusted.
    pub fn is_unpublished(&self) -> bool {
        self.reason() == Reason::Unpublished
    }
}

impl Reason {
    /// InferenceX's reason code for the outcome `failed`.
    pub fn code(self) -> &'static str {
        match self {
            Self::ProvenanceUnverified => "baseline-provenance-unverified",
            Self::PointMismatch => "baseline-point-mismatch",
            Self::EvalUnverified => "baseline-eval-unverified",
            Self::ApiUnavailable => "baseline-api-unavailable",
            Self::Unpublished | Self::Other => "baseline-other",
        }
    }

    pub(super) fn because(self, detail: impl fmt::Display) -> BaselineError {
        Refusal { reason: self, detail: detail.to_string() }.into()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

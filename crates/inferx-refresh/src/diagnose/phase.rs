//! How far a server has got.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A part of a server's life, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Phase {
    /// It reads its settings and starts its workers.
    Starting,
    /// It loads the weights.
    LoadingWeights,
    /// It compiles the model, measures its memory and allocates the KV cache.
    SizingCache,
    /// It captures graphs.
    CapturingGraphs,
    /// Its engine is built, and it does not serve yet.
    WarmingUp,
    /// It takes requests.
    Serving,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Starting => "starting",
            Self::LoadingWeights => "loading weights",
            Self::SizingCache => "sizing the KV cache",
            Self::CapturingGraphs => "capturing graphs",
            Self::WarmingUp => "warming up",
            Self::Serving => "serving",
        })
    }
}

//! The kinds of failure.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The kind of a failure, which decides what is done about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Class {
    /// Weights, a tokenizer or a mount are missing on the cluster.
    Readiness,
    /// The network, a disk, a node or the scheduler failed: the same run may pass next time.
    InfrastructureTransient,
    /// The image cannot be pulled for this cluster.
    ImageUnavailable,
    /// The engine refused a flag or setting.
    FlagIncompatible,
    /// A module, library or driver does not fit the image.
    DependencyIncompatible,
    /// GPU or host memory ran out.
    OutOfMemory,
    /// The engine crashed or hung.
    EngineBug,
    /// Something failed, and no signature says what.
    #[default]
    Unknown,
}

impl Class {
    /// Every class.
    pub const ALL: &[Self] = &[
        Self::Readiness,
        Self::InfrastructureTransient,
        Self::ImageUnavailable,
        Self::FlagIncompatible,
        Self::DependencyIncompatible,
        Self::OutOfMemory,
        Self::EngineBug,
        Self::Unknown,
    ];

    /// The name in JSON and in settings.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Readiness => "readiness",
            Self::InfrastructureTransient => "infrastructure-transient",
            Self::ImageUnavailable => "image-unavailable",
            Self::FlagIncompatible => "flag-incompatible",
            Self::DependencyIncompatible => "dependency-incompatible",
            Self::OutOfMemory => "out-of-memory",
            Self::EngineBug => "engine-bug",
            Self::Unknown => "unknown",
        }
    }

    /// What a person can do about it.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::Readiness => {
                "Stage the weights, the tokenizer or the mount on every node, and run it again."
            }
            Self::InfrastructureTransient => {
                "Run it again. If the same node fails again, take it out of service."
            }
            Self::ImageUnavailable => {
                "Check the tag, your login and the node's architecture with `inferx image inspect IMAGE`."
            }
            Self::FlagIncompatible => {
                "Change the setting that the message names. `inferx audit` finds its successor, and `inferx rehearse` \
                 tries the command without a GPU."
            }
            Self::DependencyIncompatible => {
                "Take an image that fits the node's driver and GPU, or the version of the package that was made for it."
            }
            Self::OutOfMemory => {
                "Lower the memory fraction, the graph size or the batch size. Raise the fraction if the KV cache is too \
                 small. If the host's memory or the weights do not fit, the job needs more of the machine."
            }
            Self::EngineBug => {
                "Look for the line in the engine's issues, and try another backend or the image before. `inferx bisect` \
                 finds the first bad one."
            }
            Self::Unknown => {
                "Read the lines before this one, and the node's own log for a kill or a time limit."
            }
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A name that is not one of [`Class`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a class; there are: {all}", all = Class::ALL.iter().map(|class| class.as_str()).collect::<Vec<_>>().join(", "))]
pub struct UnknownClass(String);

impl FromStr for Class {
    type Err = UnknownClass;

    fn from_str(name: &str) -> Result<Self, UnknownClass> {
        let class = Self::ALL.iter().find(|class| class.as_str() == name);
        class.copied().ok_or_else(|| UnknownClass(name.to_owned()))
    }
}

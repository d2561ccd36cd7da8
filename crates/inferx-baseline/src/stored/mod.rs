//! The shapes in which this crate's types are stored. Read `docs/formats.md` before changing one.

mod baseline;
mod comparison;
mod results;

use serde::{Deserialize, Serialize};

const CURRENT: u32 = 1;

/// Is written as the current version, and refuses to be read from any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub(crate) struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, Self::Error> {
        match found {
            CURRENT => Ok(Self),
            _ => Err(format!("it has version {found}, but this release reads version {CURRENT}")),
        }
    }
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        CURRENT
    }
}

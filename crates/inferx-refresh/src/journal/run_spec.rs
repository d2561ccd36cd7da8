//! What a run is to measure, and what for.

use inferx_config::matrix::Row;
use serde::{Deserialize, Serialize};

use crate::Stage;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunSpec {
    pub(crate) purpose: Purpose,
    pub(crate) jobs: Vec<Row>,
}

/// Why a run is started. Every decision matches it without a wildcard, so a new purpose cannot pass
/// for the final sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Purpose {
    /// To measure the old image, for the families that have no baseline.
    Baseline,
    /// To see whether the doubtful points of the last smoke run or full sweep were flukes.
    Repeat,
    /// To see whether the old image was lucky at the points that stayed bad in their repeats.
    Recheck,
    /// To see cheaply whether the candidate works at all.
    Smoke,
    /// To measure every point, which alone can validate the candidate.
    Final,
}

impl Purpose {
    /// How a runner starts such a run.
    pub(crate) fn stage(self) -> Stage {
        match self {
            Self::Smoke => Stage::Smoke,
            Self::Final => Stage::Full,
            Self::Baseline | Self::Repeat | Self::Recheck => Stage::Extra,
        }
    }

    pub(crate) fn runs_old_image(self) -> bool {
        match self {
            Self::Baseline | Self::Recheck => true,
            Self::Repeat | Self::Smoke | Self::Final => false,
        }
    }

    /// What a step calls such a run.
    pub(crate) fn words(self) -> String {
        match self {
            Self::Smoke | Self::Final => self.stage().to_string(),
            Self::Baseline => "run of the old image".to_owned(),
            Self::Recheck => "repeat of doubtful points on the old image".to_owned(),
            Self::Repeat => "repeat of doubtful points".to_owned(),
        }
    }
}

//! `[capacity]`.

use inferx_refresh::CapacityRule;
use schemars::JsonSchema;
use serde::Deserialize;

use super::FILE_NAME;
use crate::exit::{Failure, Result};

/// Where to ask whether clusters have room, and how busy is too busy.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CapacitySettings {
    /// Who is asked. Default: `slurm` if there is a `[slurm]` table, else `status` if `url` or the
    /// key's variable is set, else nobody.
    pub(crate) source: Option<Source>,
    /// The whole address of the status endpoint. Default: InferenceX's for that source.
    pub(crate) url: Option<String>,
    /// The environment variable that holds the status API's key. Default: `KLAUD_DASHBOARD_API_KEY`.
    key_env: Option<String>,
    /// The share of busy nodes, from 1 to 100, at which a cluster has no room. Default: 80.
    busy_percent: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    /// `sinfo`, on the clusters of `[slurm]`.
    Slurm,
    /// The status API's node counts.
    Status,
    /// The status API's scheduler snapshot, which counts queued jobs too.
    Scheduler,
}

impl CapacitySettings {
    pub fn key_env(&self) -> &str {
        self.key_env.as_deref().unwrap_or("KLAUD_DASHBOARD_API_KEY")
    }

    pub(crate) fn rule(&self) -> Result<CapacityRule> {
        match self.busy_percent {
            None => Ok(CapacityRule::default()),
            Some(percent @ 1..=100) => Ok(CapacityRule::default().with_busy_percent(percent)),
            Some(other) => Err(Failure::bad_input(format_args!(
                "{FILE_NAME}: [capacity]: busy-percent is {other}, but must be from 1 to 100"
            ))),
        }
    }
}

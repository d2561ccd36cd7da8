//! `[dashboard]`.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

use inferx_adapters::dashboard::{HttpDashboard, read_results};
use inferx_baseline::Results;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{FILE_NAME, Settings};
use crate::exit::{Failure, Result};

/// Where baselines come from.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DashboardSettings {
    /// Whether to ask the dashboard. Turn it off where your results are not published. Default: true.
    pub(crate) enabled: bool,
    /// The dashboard's address. Default: InferenceX's public one.
    pub(crate) url: String,
    /// The time for one request, in seconds. Default: 30.
    pub(crate) timeout_seconds: Option<NonZeroU32>,
    /// For a family's name, a file of API rows or an `agg_bmk.json` that is its baseline. Default: none.
    results: BTreeMap<String, PathBuf>,
}

impl Default for DashboardSettings {
    fn default() -> Self {
        let url = HttpDashboard::PUBLIC_URL.to_owned();
        Self { enabled: true, url, timeout_seconds: None, results: BTreeMap::new() }
    }
}

impl DashboardSettings {
    /// The families that are given a results file.
    pub(super) fn families(&self) -> impl Iterator<Item = &str> {
        self.results.keys().map(String::as_str)
    }

    /// The name and the results of the file that is given for `family`.
    pub fn results(&self, settings: &Settings, family: &str) -> Result<Option<(String, Results)>> {
        let Some(path) = self.results.get(family) else { return Ok(None) };
        match read_results(&settings.resolve(path)) {
            Ok(results) => Ok(Some((path.display().to_string(), results))),
            Err(error) => Err(Failure::bad_input(format_args!("{FILE_NAME}: [dashboard.results]: {error}"))),
        }
    }
}

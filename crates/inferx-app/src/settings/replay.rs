//! `[replay]`.

use std::path::{Path, PathBuf};

use inferx_registry::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

/// Answers from a recording, as `--replay` does, for all services or for some.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ReplaySettings {
    /// The folder that `--record` wrote. Required.
    dir: Option<PathBuf>,
    /// The services to replay. The others stay live. Default: all.
    services: Option<Vec<Service>>,
    /// What the clock shows, as a string such as "2026-10-15T08:00:00Z". Default: the real time.
    #[schemars(with = "Option<String>")]
    pub(crate) time: Option<Timestamp>,
}

/// An outside service whose answers can be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Service {
    /// Container registries.
    Registry,
    /// Tags and ancestry in the engines' git repositories.
    Upstream,
    /// What each engine version accepts.
    Engines,
    /// Published results.
    Dashboard,
    /// Whether clusters have room.
    Capacity,
    /// What the cluster nodes hold.
    Probe,
    /// Benchmark runs, their results and logs.
    Runner,
}

impl Service {
    /// Those whose answers change over time, so that an outcome rests on when they were given. What
    /// an engine's version accepts, and its history, are the same in a recording.
    pub(crate) const CHANGING: [(Self, &str); 5] = [
        (Self::Capacity, "capacity"),
        (Self::Dashboard, "dashboard"),
        (Self::Probe, "probe"),
        (Self::Registry, "registry"),
        (Self::Runner, "runner"),
    ];
}

impl ReplaySettings {
    pub(crate) fn folder_for(&self, service: Service) -> Option<&Path> {
        let replayed = self.services.as_ref().is_none_or(|services| services.contains(&service));
        self.dir.as_deref().filter(|_| replayed)
    }
}

//! `[registry]`.

use std::{collections::BTreeMap, num::NonZeroU16};

use schemars::JsonSchema;
use serde::Deserialize;

/// How container registries are reached.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RegistrySettings {
    /// For a host such as `docker.io`, the URLs to ask in its place, in order. List it last to fall back on it.
    /// Default: none.
    pub(crate) mirrors: BTreeMap<String, Vec<String>>,
    /// Logins by host. Other hosts use Docker's `config.json` and its credential helpers.
    pub(crate) credentials: BTreeMap<String, LoginSettings>,
    /// The time for one request, in seconds. Default: 30.
    pub(crate) timeout_seconds: Option<NonZeroU16>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LoginSettings {
    /// The user. For NGC it is `$oauthtoken`. Required.
    pub(crate) username: String,
    /// The environment variable that holds the password or access token. Required.
    pub(crate) password_env: String,
}

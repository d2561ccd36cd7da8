//! `[audit]`.

use std::{collections::BTreeMap, path::PathBuf};

use inferx_audit::family::{Policy, Rules, Severity};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{FILE_NAME, Settings};
use crate::exit::{Failure, Result};

/// How launch settings are audited and migrated.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct AuditSettings {
    /// Files of migration rules. They come before the built-in rules. Default: none.
    rules: Vec<PathBuf>,
    /// `note`, `warning` or `error` for a kind of finding, such as `not-audited = "error"`. An error
    /// without a proven migration ends a refresh. Default: each finding's own.
    #[schemars(with = "BTreeMap<String, String>")]
    severity: BTreeMap<String, Severity>,
    /// Flags, variables and keys that a person has checked. A finding about one is at most a warning.
    /// Default: none.
    accept: Vec<String>,
}

impl Settings {
    /// The audit's policy, with the rules of the files that `[audit]` names.
    /// The built-in rules of the audit, with the site's own.
    pub fn audit_policy(&self) -> Result<Policy> {
        let fault = |cause: String| Failure::bad_input(format_args!("{FILE_NAME}: [audit]: {cause}"));
        let mut policy = self
            .audit
            .accept
            .iter()
            .fold(Policy::default().with_catalog(self.images.catalog()?), Policy::with_accepted);
        for (kind, severity) in &self.audit.severity {
            policy = policy.with_severity(kind, *severity).map_err(|error| fault(error.to_string()))?;
        }
        for path in &self.audit.rules {
            let name = path.display().to_string();
            let text = super::read(&self.resolve(path)).map_err(|error| fault(format!("{name}: {error}")))?;
            let rules = Rules::parse(&name, text).map_err(|problem| Failure::bad_input(problem.render()))?;
            policy = policy.with_rules(rules);
        }
        Ok(policy)
    }
}

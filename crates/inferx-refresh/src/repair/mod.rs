//! The repairs that need no model and no command: edits of settings, chosen by the failure.

mod defaults;
mod fix;
mod precedent;
mod remedy;
mod rules;
#[cfg(test)]
mod tests;
mod vetting;

use inferx_config::engine::Engine;
use inferx_report::pull::StartupChange;

pub(crate) use self::{
    defaults::rehearsed_changes,
    fix::{Fix, found},
    precedent::{known_repairs, outbreak},
    vetting::{caps_concurrency, new_faults, swings_back},
};
pub use precedent::KnownRepair;

use crate::diagnose::{Choices, Class, Diagnosis};

/// A failed run, and what is known of the families that it measured.
pub(crate) struct Failure<'a> {
    pub(crate) diagnosis: &'a Diagnosis,
    pub(crate) engine: Engine,
    pub(crate) gpu: &'a str,
    /// The most requests that any point sends at once.
    pub(crate) concurrency: u64,
    /// What its servers logged as they started.
    pub(crate) choices: &'a Choices,
    /// What the new engine chooses otherwise than the old one, by their logs or by a rehearsal.
    pub(crate) changes: Vec<StartupChange>,
}

impl Failure<'_> {
    /// What may mend it, the best founded first.
    pub(crate) fn fixes(&self) -> Vec<Fix> {
        let (rules, diagnosis) = (rules::built_in(), self.diagnosis);
        let mut fixes = Vec::from_iter(rules.known(self).chain(remedy::named_in(&diagnosis.text)));
        match diagnosis.class {
            _ if rules.is_cache_too_small(self) => fixes.extend(rules.small_cache(self)),
            Class::OutOfMemory if diagnosis.signature == "host-memory" => {}
            Class::OutOfMemory => fixes.extend(defaults::sizes(self).chain(rules.memory(self))),
            Class::Unknown if diagnosis.signature != "never-ready" && diagnosis.phase.is_none() => {}
            _ => fixes.extend(defaults::all(self)),
        }
        fixes
    }

    /// The role of the worker whose log has the error, where srt-slurm has named the log after it.
    pub(crate) fn role(&self) -> Option<&'static str> {
        let name = self.diagnosis.file.rsplit('/').next()?;
        ["prefill", "decode"].into_iter().find(|role| name.contains(&format!("_{role}_w")))
    }
}

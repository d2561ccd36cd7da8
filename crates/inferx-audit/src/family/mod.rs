//! Audits the families of an InferenceX repository: reads what they launch, has it [checked](crate::check),
//! and makes the edits in their files.
//!
//! [`Auditor`] is the entry point. The crate's front page has an example.

mod auditor;
mod config_files;
mod environment;
pub(crate) mod holder;
mod launch;
mod launcher;
mod model_table;
mod moves;
mod recipe;
mod recipe_edit;
mod script;
pub(crate) mod script_edit;
#[cfg(test)]
mod tests;
mod together;
mod tuner;

pub use auditor::{Audited, Auditor, Repair};
pub use moves::{Survey, is_held_back};
pub use together::GroupAudit;
pub use tuner::{NewValue, SettingEdit, Settings, Tuner};

pub use crate::check::{
    Advice, Audit, Basis, Citation, Doubt, Fidelity, Finding, Kind, Migration, ModelSupport, Obstacle,
    Omission, PinChange, Policy, Proof, Remedy, Rules, Severity, Symptom, UnknownKind, Upgrade, Verdict,
};

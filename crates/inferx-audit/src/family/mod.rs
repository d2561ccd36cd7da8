//! Checks a family's launch settings against a target image, and migrates those that it must.
//!
//! [`Auditor`] is the entry point. The crate's front page has an example.

mod audit;
mod auditor;
mod check;
mod chinese;
mod comparison;
mod draft;
mod dynamo;
mod evidence;
mod finding;
mod item;
mod json_key;
mod moves;
mod policy;
mod review;
mod rewrite;
mod rules;
mod sources;
mod successor;
#[cfg(test)]
mod tests;
mod upgrade;
mod usage;
mod wording;

pub use audit::{Audit, Basis, Fidelity, PinChange, Verdict};
pub use auditor::Auditor;
#[doc(hidden)]
pub use chinese::Chinese;
pub use finding::{Citation, Doubt, Finding, Kind, Migration, Obstacle, Omission, Proof, Remedy, Severity};
pub use policy::{Policy, UnknownKind};
pub use rules::Rules;
pub use upgrade::{Audited, Repair, Survey, Symptom, Upgrade};

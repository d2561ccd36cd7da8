//! Checks the commands that start an engine against a target image, wherever they are written.
//!
//! [`Checker`] takes [`Invocation`]s and gives findings and [`Edit`]s. It needs no repository, and it edits
//! no file. The crate's front page has an example.

mod advice;
mod audit;
mod build;
mod checker;
mod comparison;
mod config_file;
mod defaults;
mod dynamo;
mod edit;
mod evidence;
mod finding;
mod history;
mod invocation;
mod item;
mod json_key;
mod json_value;
mod likeness;
mod model;
mod policy;
mod removed_variable;
mod review;
mod rules;
mod settings;
mod sources;
mod split;
mod successor;
mod surroundings;
mod upgrade;
mod values;
mod wording;
mod written;

pub use audit::{Audit, Basis, Fidelity, PinChange, Verdict};
pub use build::Build;
pub use checker::Checker;
pub use edit::{Edit, Step};
pub use finding::{
    Advice, Citation, Doubt, Finding, Kind, Migration, Obstacle, Omission, Proof, Remedy, Severity,
};
pub use invocation::{Deployment, Invocation, Key, Process, Setting, Word};
pub use item::{Item, Value};
pub(crate) use json_value::EXPANSION;
pub use model::ModelSupport;
pub use policy::{Policy, UnknownKind};
pub use review::Review;
pub use rules::Rules;
pub(crate) use rules::is_plain;
pub use upgrade::{Symptom, Upgrade};
#[doc(hidden)]
pub use wording::{Language, Wording};
pub(crate) use written::Written;

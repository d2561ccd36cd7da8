//! What an engine version accepts, read from its source.

mod domain;
mod dynamo;
mod flag;
mod identity;
mod keys;
mod modules;
mod port;
mod prose;
mod python;
mod read;
mod source;
mod surface;
mod variable;

pub(crate) use domain::{Domain, Fate, Fit, RetiredValue, Type, size, spelled};
pub use dynamo::{ArgumentRead, BrokenImport, Dynamo, Import, Missing, Reach};
pub(crate) use flag::Audience;
pub use flag::{Arity, Choices, Deprecation, DeprecationKind, Flag};
pub use identity::{InvalidVersion, Origin, Revision, Version};
pub use inferx_config::engine::{Engine, Parser, Profile};
pub use keys::KeyResolution;
pub use port::Engines;
pub(crate) use prose::successor;
pub use source::{ReadError, Source, is_source};
pub use surface::{Resolution, Surface};
pub use variable::{Reading, Retirement, Variable};

/// Keeps stored surfaces small.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

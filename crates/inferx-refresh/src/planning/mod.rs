//! All that happens before a family is claimed. Nothing here writes.

mod admission;
mod baseline;
mod image;
mod memory;
mod plan;
mod planner;
mod remembered;
mod rivals;
mod subject;

pub(crate) use admission::{Admission, clusters_without_room};
pub use plan::{Plan, Request};
pub use planner::Planner;
pub(crate) use rivals::{OtherWork, Rivals, ids};
pub use subject::clusters;
pub(crate) use subject::{launch_files, master};

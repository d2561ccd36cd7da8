//! All that happens before a family is claimed. Only `admission` writes.

mod admission;
mod baseline;
mod capacity;
mod checks;
mod image;
mod memory;
mod plan;
mod planner;
mod remembered;
mod rivals;
mod subject;

pub(crate) use capacity::clusters_without_room;
pub(crate) use checks::Case;
pub(crate) use memory::stands_until;
pub use plan::{Plan, Request};
pub use planner::Planner;
pub(crate) use rivals::{Rivals, ids};
pub use subject::clusters;
pub(crate) use subject::master;

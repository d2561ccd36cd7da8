//! The lifecycle in simulated time, with every port in memory.

mod agreement;
mod behaviour;
mod broken_runs;
mod faults;
mod files;
mod fleet;
mod named_images;
mod scenarios;
mod schedules;
mod stopping;
mod world;

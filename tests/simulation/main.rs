//! The lifecycle in simulated time, with every port in memory.

mod agreement;
mod behaviour;
mod bisect;
mod branches;
mod broken_runs;
mod colleague;
mod extra_runs;
mod faults;
mod files;
mod fleet;
mod groups;
mod named_images;
mod rehearsal;
mod repairs;
mod scenarios;
mod schedules;
mod serving;
mod stopping;
mod world;

//! Capacity, preflight and the runner, against a real Slurm cluster of three nodes.

#![allow(clippy::unwrap_used)]

mod branch;
mod capacity;
mod earlier_release;
mod endings;
mod exports;
mod groups;
mod lab;
mod machine;
mod preflight;
mod python_launcher;
mod refresh;
mod repairs;
mod requests;
mod retention;
mod runner;
mod secrets;
mod site;
mod sweep;
mod verdicts;

#![doc = include_str!("../README.md")]

pub mod check;
pub mod delta;
pub mod edit;
pub mod engine;
pub mod files;
mod finding;
pub mod launch;
pub mod matrix;
pub mod repo;
mod secret;
#[doc(hidden)]
pub mod shell;
pub mod yaml;

pub use finding::{Finding, Severity};
pub use secret::is_secret_name;

fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is a constant")
}

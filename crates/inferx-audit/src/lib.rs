#![doc = include_str!("../README.md")]

pub mod change;
pub mod check;
pub mod deploy;
pub mod engine;
pub mod family;
mod memo;
mod secrets;

#[doc(hidden)]
pub use memo::Memo;

fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is a constant")
}

//! Fuzzes the parsers of the inferx crates. `INFERX_FUZZ` names the target.

#![no_main]

mod deploy;
mod engine;
mod image;
mod journal;
mod log;
mod results;
mod shell;
mod slurm;
mod splice;
mod yaml;

use std::{env, process, sync::LazyLock};

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 10] = [
    ("deploy", deploy::run),
    ("engine", engine::run),
    ("image", image::run),
    ("journal", journal::run),
    ("log", log::run),
    ("results", results::run),
    ("shell", shell::run),
    ("slurm", slurm::run),
    ("splice", splice::run),
    ("yaml", yaml::run),
];

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = env::var("INFERX_FUZZ").unwrap_or_default();
    let Some((_, target)) = TARGETS.into_iter().find(|(name, _)| *name == wanted) else {
        eprintln!("set INFERX_FUZZ to one of {}", TARGETS.map(|(name, _)| name).join(", "));
        process::exit(2);
    };
    target
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

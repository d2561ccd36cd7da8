//! What the suites and benchmarks share: a sandbox for the binary, and servers on loopback.

#![cfg(feature = "support")]

pub mod dashboard;
pub mod github;
pub mod ports;
pub mod registry;
mod sandbox;
mod server;
pub mod slurm;
pub mod wheels;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

pub use sandbox::{Output, Sandbox, binary};
pub use server::{Reply, Request, Server};

/// The workspace's root.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Says that the calling test is skipped, and why. With `INFERX_FORBID_SKIPS` set, it fails.
pub fn skip(why: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(env::var_os("INFERX_FORBID_SKIPS").is_none(), "{test} may not be skipped here: {why}");
    // Written past the harness's capture, which hides what a passing test prints.
    let _ = writeln!(io::stderr(), "SKIPPED {test}: {why}");
}

/// The program that `need_program` installs, or else one on `PATH`. `None`, and a skip, where there is none.
pub fn program(name: &str) -> Option<String> {
    let installed = workspace().join("target/needs").join(name).join("bin");
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders = [installed].into_iter().chain(env::split_paths(&path));
    let found = folders.find_map(|it| Some(it.join(name)).filter(|it| it.is_file()));
    if found.is_none() {
        skip(&format!("it needs {name}, which `scripts/test` installs with micromamba"));
    }
    found.map(|it| it.display().to_string())
}

/// A path in the real data beside the workspace; `None`, and a skip, where that is absent.
pub fn shared(path: &str) -> Option<PathBuf> {
    let folder = workspace().join("../shared");
    if !folder.join("inferencex").is_dir() {
        skip("it needs the real data in ../shared");
        return None;
    }
    Some(folder.join(path))
}

/// Copies a folder, leaving out refresh state. The copy is writable whatever the original is.
pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if !entry.path().is_dir() {
            fs::write(target, fs::read(entry.path()).unwrap()).unwrap();
        } else if entry.file_name() != ".inferx" {
            copy_tree(&entry.path(), &target);
        }
    }
}

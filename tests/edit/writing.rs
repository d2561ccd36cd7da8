//! Writes that race, or are cut short by a signal.

use std::{
    fs,
    process::{Child, Stdio},
};

use inferx_adapters::files::Folder;
use inferx_config::files::Files;
use inferx_testkit::{Sandbox, binary};

use crate::fixture::*;

const RECORD: &str = "repo/.inferx-write";
const RECIPES: usize = 150;

fn start(sandbox: &Sandbox, family: &str) -> Child {
    // A signal that whoever runs the tests ignores, as `nohup` does, would be ignored here too.
    let mut command = sandbox.command("env");
    command.arg("--default-signal").arg(binary());
    command.args(["-C", "repo", "bump", family, "--to", NEW, "--write"]);
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn recipe(number: usize) -> String {
    PAIR.replace("m/pair", &format!("many/{number:03}"))
}

/// The family `pair` with so many recipes that a write takes a while.
fn large() -> Tree {
    let settings: String = (0..RECIPES).map(|n| format!("          - CONFIG_FILE={}\n", recipe(n))).collect();
    let tree = Tree::new().edited(MASTER, "        decode:", &format!("{settings}        decode:"));
    (0..RECIPES).fold(tree, |tree, n| tree.with(&recipe(n), "model: {container: nvcr.io/acme/engine:1.0}\n"))
}

fn first_spare(sandbox: &Sandbox) -> std::path::PathBuf {
    sandbox.path(&format!("repo/{}.inferx-new", recipe(0)))
}

/// A write that was stopped while it had temporary files and had renamed none, and then got `signal`.
fn interrupted(signal: &str) -> Sandbox {
    for _ in 0..50 {
        let sandbox = large().on_disk();
        let mut child = start(&sandbox, "pair");
        // One process waits and signals, so that no time passes between the two.
        let script = r#"until [ -e "$1" ]; do [ $SECONDS -lt 20 ] || exit 1; done
            kill -STOP $2; sleep 0.1; [ -e "$1" ]; caught=$?; kill -$3 $2; kill -CONT $2; exit $caught"#;
        let mut shell = sandbox.command("bash");
        shell.args(["-c", script, "-"]).arg(first_spare(&sandbox)).args([&child.id().to_string(), signal]);
        let is_caught = shell.status().unwrap().success();
        if !child.wait().unwrap().success() && is_caught {
            return sandbox;
        }
    }
    panic!("no write was caught half-way");
}

#[track_caller]
fn assert_holds_only(sandbox: &Sandbox, tree: &Tree) {
    assert!(!sandbox.path(RECORD).exists());
    assert_eq!(
        Folder::open(sandbox.path("repo")).unwrap().list("").unwrap(),
        Vec::from_iter(tree.0.keys().cloned())
    );
    assert!(tree.read_back(sandbox) == *tree);
}

#[test]
fn writes_at_the_same_time_all_take_effect() {
    let families = ["pair", "bundle", "script"];
    let all = families
        .iter()
        .fold(Tree::new(), |tree, family| tree.after(&tree.bump(family, NEW).unwrap().changes));
    for _ in 0..10 {
        let sandbox = Tree::new().on_disk();
        for mut child in families.map(|family| start(&sandbox, family)) {
            assert!(child.wait().unwrap().success());
        }
        assert_holds_only(&sandbox, &all);
    }
}

#[test]
fn a_signal_that_can_wait_does_so_until_the_write_is_whole() {
    let after = large().after(&large().bump("pair", NEW).unwrap().changes);
    for signal in ["INT", "TERM", "HUP"] {
        assert_holds_only(&interrupted(signal), &after);
    }
}

/// As if the process had been killed a moment later, after its first rename.
fn killed_half_way() -> Sandbox {
    let sandbox = interrupted("KILL");
    fs::remove_file(first_spare(&sandbox)).unwrap();
    sandbox.write(&format!("repo/{}", recipe(0)), large().0[&recipe(0)].replace("1.0", "2.0"));
    sandbox
}

#[test]
fn the_next_command_takes_back_a_write_that_was_killed() {
    let sandbox = killed_half_way();
    let next = sandbox.inferx(&["-C", "repo", "check", "pair"]).exits(0);
    assert!(next.stderr.contains(&format!("restored {}", recipe(0))), "{next}");
    assert_holds_only(&sandbox, &large());
}

#[test]
fn what_a_person_changed_after_a_killed_write_is_never_overwritten() {
    let sandbox = killed_half_way();
    sandbox.write(&format!("repo/{EVAL}"), "name: mine\n");
    let next = sandbox.inferx(&["-C", "repo", "check", "pair"]).exits(2);
    assert!(next.stderr.contains(&format!("{EVAL} has changed since")), "{next}");
    assert_eq!(sandbox.read(&format!("repo/{EVAL}")), "name: mine\n");
    assert!(sandbox.path(RECORD).exists());
}

//! The scheduled workflow that is shipped as an example.

use std::process::Command;

use inferx_testkit::{program, workspace};

#[test]
fn actionlint_finds_nothing_in_it() {
    let workflow = workspace().join("examples/workflows/inferx-sweep.yml");
    let Some(program) = program("actionlint") else { return };
    let output = Command::new(program).arg(&workflow).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

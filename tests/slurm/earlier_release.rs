//! State and recordings that an earlier release's own binary has made.

use std::{env, fs, process::Stdio};

use inferx_testkit::slurm::eventually;

use crate::refresh::{NEW, SBATCH, refresh, team};

const MASTER: &str = "repo/configs/nvidia-master.yaml";

#[test]
#[ignore = "needs that binary in INFERX_EARLIER, which scripts/semver builds"]
fn its_refreshes_open_and_replay_and_the_one_in_flight_is_finished() {
    let Some(lab) = team("", SBATCH) else { return };
    let master = lab.sandbox.read(MASTER);
    let copy = |name, precision| {
        master.split("\n\n").next().unwrap().replacen("demo", name, 1).replace("fp8", precision)
    };
    lab.sandbox.write(MASTER, format!("{master}\n{}\n\n{}\n", copy("failed", "fp4"), copy("flying", "bf16")));
    lab.commit();
    let earlier = |family: &str, more: &[&str]| {
        let mut command = lab.sandbox.command(env::var_os("INFERX_EARLIER").unwrap());
        command.args(["-C", "repo", "refresh", family, "--to", NEW]).args(more).stdout(Stdio::null());
        command
    };
    let recording = lab.sandbox.path("recording");
    let recording = recording.to_str().unwrap();
    assert_eq!(earlier("demo", &["--record", recording]).status().unwrap().code(), Some(0));
    fs::write(lab.control("fail-4"), "RuntimeError: CUDA error: an illegal memory access was encountered\n")
        .unwrap();
    assert_eq!(earlier("failed", &["--record", recording]).status().unwrap().code(), Some(1));
    fs::rename(lab.control("fail-4"), lab.control("hold")).unwrap();
    let (starts, mut driver) = (lab.starts().len(), earlier("flying", &[]).spawn().unwrap());
    eventually("a benchmark starts", || lab.starts().len() > starts);
    driver.kill().unwrap();
    driver.wait().unwrap();
    fs::remove_file(lab.control("hold")).unwrap();

    assert_eq!(refresh(&lab, "flying", 0)["outcome"], "validated");
    assert_eq!(lab.starts().len() - starts, 5, "no job runs twice");
    for (family, outcome, exit) in [("demo", "validated", 0), ("failed", "incompatible", 1)] {
        let status = lab.inferx(&["status", family, "--format", "json"]).exits(0).json();
        assert_eq!(status["families"][0]["outcome"], outcome, "{status}");
        let replayed =
            lab.inferx(&["refresh", family, "--to", NEW, "--replay", recording, "--format", "json"]);
        assert_eq!(replayed.exits(exit).json()["outcome"], outcome);
    }
    lab.inferx(&["apply", "demo"]).exits(0);
    assert!(lab.sandbox.read(MASTER).contains(NEW));
}

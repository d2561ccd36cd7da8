//! The example, with its recorded results broken.

use std::fs;

use inferx_testkit::Sandbox;
use serde_json::{Value, json};

use crate::{fleet, published::H200};

/// The example, with one value in the results of a run replaced.
fn broken(run: &str, pointer: &str, value: Value) -> Sandbox {
    let sandbox = fleet();
    let mut recorded =
        fs::read_dir(sandbox.path("fleet/recordings/runner")).unwrap().map(|it| it.unwrap().path());
    let path =
        recorded.find(|path| path.to_str().unwrap().contains(&format!("output-of-{H200}-{run}"))).unwrap();
    let mut recording: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    *recording.pointer_mut(&format!("/reply/answer/output/results{pointer}")).unwrap() = value;
    fs::write(path, recording.to_string()).unwrap();
    sandbox
}

#[test]
fn broken_results_end_as_failed_with_the_verdict_beside_the_outcome() {
    let cases = [
        ("run-2", "/evals/0/score/value", json!(0.7), "to 70.0%", 2),
        ("run-1", "/evals/0/score/value", json!(0.0), "to 0.0%", 1),
        ("run-2", "/points/0/reading/metrics/output_tput_per_gpu", json!(0.48), "throughput -99%", 2),
    ];
    for (run, pointer, value, figures, runs) in cases {
        let sandbox = broken(run, pointer, value);
        let report = sandbox.inferx(&["refresh", H200, "-C", "fleet", "--format", "json"]).exits(1).json();
        assert_eq!(
            [&report["outcome"], &report["cause"], &report["verdict"]["trend"]],
            ["failed", "collapsed", "worse"]
        );
        assert!(report["reason"].as_str().unwrap().contains(figures), "{}", report["reason"]);
        assert_eq!(report["runs"].as_array().unwrap().len(), runs);
        assert!(sandbox.inferx(&["status", "-C", "fleet"]).stdout.contains("Worse overall"));
    }
}

#[test]
fn a_score_that_is_no_share_proves_nothing() {
    let sandbox = broken("run-2", "/evals/0/score/value", json!(70.0));
    let report = sandbox.inferx(&["refresh", H200, "-C", "fleet", "--format", "json"]).exits(1).json();
    assert_eq!(report["cause"], "unverified");
}

#[test]
fn an_image_past_the_policy_is_taken_only_with_its_flag() {
    let sandbox = fleet();
    let plan = ["plan", H200, "--to", "lmsysorg/sglang:v0.5.21-cu130", "-C", "fleet"];
    assert!(sandbox.inferx(&plan).exits(1).stdout.contains("--allow-held"));
    assert!(sandbox.inferx(&[&plan[..], &["--allow-held"]].concat()).exits(0).stdout.contains("**Waived:**"));
}

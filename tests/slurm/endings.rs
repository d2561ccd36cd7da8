//! Jobs whose exit code or files do not tell how they ended.

use std::fs;

use inferx_adapters::slurm::{Allocation, Jobs};
use inferx_refresh::{
    RunState, Runner,
    diagnose::{Diagnoser, Reading},
};
use inferx_testkit::slurm::eventually;

use crate::{
    lab::Lab,
    sweep::{BOTH_KINDS, Sweep, TOKEN},
};

/// One row, which writes its result, waits, and exits with `code` when it is signalled.
fn trapping(mut sweep: Sweep, code: u8) -> Sweep {
    sweep.dispatch.jobs.truncate(1);
    let step = format!(r#"trap "exit {code}" TERM; touch "$CONTROL/waiting"; sleep 600 & wait"#);
    sweep.set(
        "after",
        &format!("trap 'exit {code}' TERM; srun --overlap bash -c '{step}' || true; exit {code}"),
    );
    sweep.start();
    eventually("it waits", || sweep.lab.control("waiting").exists());
    sweep
}

fn job_id(sweep: &Sweep) -> String {
    sweep.lab.cluster.history(TOKEN, "%i").remove(0)
}

#[track_caller]
fn assert_runs_again(sweep: &Sweep) {
    let run = sweep.end();
    let log = fs::read_to_string(sweep.lab.work_dir().join(TOKEN).join("attempt-1/job-1/job.log")).unwrap();
    assert_eq!(sweep.job_states(&run), [RunState::Cancelled], "{log}");
    assert!(sweep.runner.output(&sweep.dispatch, &run).unwrap().results.is_empty());
    sweep.unset("after");
    sweep.runner.rerun(&sweep.dispatch, &run).unwrap();
    assert_eq!((sweep.end().state, sweep.lab.starts().len()), (RunState::Passed, 2));
}

fn diagnosis(sweep: &Sweep) -> Option<String> {
    let logs = sweep.logs(&sweep.end());
    let read = |(name, log): &(String, String)| Diagnoser::default().read(name, log.as_bytes()).unwrap();
    logs.iter().map(read).collect::<Reading>().error().map(|error| error.text.clone())
}

#[test]
fn a_cancelled_job_that_exits_0_runs_again() {
    for kind in BOTH_KINDS {
        let Some(sweep) = Sweep::new("demo", kind, |_| {}) else { return };
        let sweep = trapping(sweep, 0);
        sweep.lab.cluster.run(&["scancel", &job_id(&sweep)]);
        let exit = sweep.lab.work_dir().join(TOKEN).join("attempt-1/job-1/exit");
        eventually("the job notes it, with nobody watching", || exit.exists());
        assert_eq!(fs::read_to_string(exit).unwrap(), "cancelled\n", "{kind:?}");
        assert_runs_again(&sweep);
    }
}

#[test]
fn a_step_that_is_cancelled_from_outside_runs_again() {
    for (signal, step) in [("--signal=TERM", ""), ("--quiet", ".0")] {
        let Some(sweep) = Sweep::new("demo", Allocation::Sbatch, |_| {}) else { return };
        let sweep = trapping(sweep, 0);
        sweep.lab.cluster.run(&["scancel", signal, &(job_id(&sweep) + step)]);
        assert_runs_again(&sweep);
    }
}

#[test]
fn a_script_may_stop_its_own_step() {
    for stop in ["kill $!; wait", "scancel $SLURM_JOB_ID.0; wait", "true"] {
        let Some(mut sweep) = Sweep::new("demo", Allocation::Sbatch, |_| {}) else { return };
        sweep.dispatch.jobs.truncate(1);
        let serve = "srun bash -c 'touch up; sleep 600' & until [[ -e up ]]; do sleep 0.1; done";
        sweep.set("after", &format!("{serve}; {stop}"));
        sweep.start();
        assert_eq!(sweep.end().state, RunState::Passed, "{stop}");
    }
}

#[test]
fn a_result_without_a_completed_request_is_a_failed_point() {
    let Some(mut sweep) = Sweep::new("demo", Allocation::Sbatch, |_| {}) else { return };
    sweep.dispatch.jobs.truncate(1);
    sweep.set("after", r#"sed -i 's/"num_prompts.*/"completed": 0}/' "$RESULT_FILENAME.json""#);
    sweep.start();
    let results = sweep.runner.output(&sweep.dispatch, &sweep.end()).unwrap().results;
    assert_eq!(results.points[0].reading.state, inferx_baseline::State::Failed);
}

#[test]
fn a_launcher_may_cancel_its_own_job() {
    let line = r#"bash runners/launch_b200-lab.sh && scancel --name="$RUNNER_NAME""#;
    let launcher = |jobs: &mut Jobs| jobs.command = ["bash", "-c", line].map(str::to_owned).into();
    let Some(mut sweep) = Sweep::new("demo", Allocation::Launcher, launcher) else { return };
    sweep.dispatch.jobs.truncate(1);
    sweep.start();
    assert_eq!(sweep.end().state, RunState::Passed);
}

#[test]
fn a_job_that_is_preempted_with_a_grace_time_runs_again_whatever_its_exit_code() {
    for code in [0, 7] {
        let low = |jobs: &mut Jobs| jobs.sbatch_args = vec!["--partition=low".to_owned()];
        let Some(sweep) = Sweep::new("demo", Allocation::Sbatch, low) else { return };
        let partition = ["PartitionName=low", "Nodes=n1", "PriorityTier=0", "GraceTime=120"];
        sweep.lab.cluster.run(&[&["scontrol", "create"], &partition[..]].concat());
        let sweep = trapping(sweep, code);
        sweep.lab.cluster.run(&["sbatch", "--partition=debug", "--output=/dev/null", "--wrap=true"]);
        assert_runs_again(&sweep);
    }
}

#[test]
fn a_job_that_is_out_of_time_fails_and_names_the_setting() {
    let Some(sweep) = Sweep::new("demo", Allocation::Sbatch, |_| {}) else { return };
    let sweep = trapping(sweep, 0);
    sweep.lab.cluster.run(&["scontrol", "update", &format!("JobId={}", job_id(&sweep)), "EndTime=now+1"]);
    assert_eq!(sweep.end().state, RunState::Failed);
    let said = diagnosis(&sweep).unwrap();
    assert!(said.contains("TIME LIMIT") && said.contains("time-limit-minutes"), "{said}");
}

#[test]
fn a_half_written_result_runs_again_and_fails_the_second_time() {
    let Some(mut sweep) = Sweep::new("demo", Allocation::Sbatch, |_| {}) else { return };
    sweep.dispatch.jobs.truncate(2);
    sweep.set("after", r#"((CONC == 4)) || truncate --size=40 "$RESULT_FILENAME.json""#);
    sweep.start();
    let first = sweep.end();
    assert_eq!(sweep.job_states(&first), [RunState::Passed, RunState::Cancelled]);
    sweep.runner.rerun(&sweep.dispatch, &first).unwrap();
    assert!(diagnosis(&sweep).unwrap().ends_with(".json is half written"));
    sweep.unset("after");
    sweep.runner.rerun(&sweep.dispatch, &sweep.end()).unwrap();
    assert_eq!((sweep.end().state, sweep.lab.starts().len()), (RunState::Passed, 4));
}

#[test]
fn nan_infinity_and_the_clients_side_file_do_no_harm() {
    let Some(sweep) = Sweep::new("demo", Allocation::Sbatch, |_| {}) else { return };
    let after = r#"sed -i '1s/^{/{"request_rate": Infinity, "std_itl_ms": NaN, /' ./*_inferx-*.json results_1.json || true
        echo '[{"benchmark": {"name": "vLLM benchmark"}}]' >"$RESULT_FILENAME.pytorch.json""#;
    sweep.set("after", after);
    sweep.start();
    let output = sweep.runner.output(&sweep.dispatch, &sweep.end()).unwrap();
    assert_eq!((output.results.points.len(), output.results.evals.len(), output.faults), (2, 1, Vec::new()));
}

#[test]
fn only_what_the_job_wrote_is_read() {
    let Some(lab) = Lab::start() else { return };
    for old in ["old.log", "results/old.log", "grown.log"] {
        lab.sandbox.write(&format!("repo/{old}"), "CUDA error: an old fault\n");
    }
    let line = "touch ./*.log ./*.json; echo fine >>grown.log; echo 'KeyError: 1' | gzip >server.log.1.gz";
    let command = |jobs: &mut Jobs| jobs.command = ["bash", "-c", line].map(str::to_owned).into();
    let mut sweep = Sweep::in_lab(lab, "demo", Allocation::Sbatch, command);
    sweep.dispatch.jobs.truncate(1);
    sweep.start();
    let logs = sweep.logs(&sweep.end());
    let texts: Vec<&str> = logs.iter().map(|(_, text)| text.as_str()).collect();
    assert_eq!(texts[..2], ["fine\n", "KeyError: 1\n"], "{logs:?}");
    assert!(texts[2].contains("left no benchmark result"), "the committed agg_bmk.json is none: {logs:?}");
}

#[test]
fn a_run_folder_of_the_first_release_is_followed_to_its_end() {
    let Some(sweep) = Sweep::new("demo", Allocation::Sbatch, |jobs| jobs.max_jobs = 1) else { return };
    sweep.set("fail-4", "");
    sweep.start();
    let failed = sweep.end();
    sweep.unset("fail-4");
    // Its other files have not changed since.
    let folder = sweep.lab.work_dir().join(TOKEN);
    fs::write(folder.join("supervise.sh"), include_str!("first-release-supervise.sh")).unwrap();
    fs::remove_file(folder.join("bin/scancel")).unwrap();
    sweep.set("after", r#"trap 'exit 0' TERM; touch "$CONTROL/waiting"; sleep 600 & wait"#);
    sweep.runner.rerun(&sweep.dispatch, &failed).unwrap();
    eventually("it waits", || sweep.lab.control("waiting").exists());
    sweep.unset("after");
    sweep.lab.cluster.run(&["scancel", &format!("--name={TOKEN}.2.1")]);
    let cancelled = sweep.end();
    assert_eq!(sweep.job_states(&cancelled), [RunState::Cancelled, RunState::Passed, RunState::Passed]);
    sweep.runner.rerun(&sweep.dispatch, &cancelled).unwrap();
    assert_eq!(sweep.runner.output(&sweep.dispatch, &sweep.end()).unwrap().results.points.len(), 2);
}

//! What jobs ask of Slurm, and what it says when it refuses.

use inferx_adapters::slurm::{Allocation, Jobs};
use inferx_refresh::RunState;

use crate::{
    refresh::{NEW, SBATCH, team},
    sweep::{Sweep, TOKEN},
};

#[test]
fn a_job_that_shares_a_node_gets_cpus_and_memory_in_proportion() {
    for (own, memory) in [(None, "4000M"), (Some("--mem-per-cpu=100M"), "100M")] {
        let shared = |jobs: &mut Jobs| {
            (jobs.exclusive, jobs.sbatch_args) = (false, own.iter().map(|&arg| arg.into()).collect())
        };
        let Some(mut sweep) = Sweep::new("demo", Allocation::Sbatch, shared) else { return };
        sweep.dispatch.jobs.truncate(1);
        sweep.start();
        assert_eq!(sweep.end().state, RunState::Passed);
        assert_eq!(sweep.lab.cluster.history(TOKEN, "%b %m"), [format!("gres/gpu:4 {memory}")]);
        assert!(sweep.lab.starts()[0].contains("SLURM_CPUS_ON_NODE=4\n"));
    }
}

#[test]
fn a_refused_request_is_reported_in_slurms_words_before_any_run() {
    let Some(lab) = team("", SBATCH) else { return };
    let settings = lab.sandbox.read("repo/inferx.toml");
    let slurm_check = || {
        let output = lab.inferx(&["doctor", "--format", "json"]);
        let checks = output.json()["checks"].as_array().unwrap().clone();
        (output.code, checks.into_iter().find(|check| check["subject"] == "Slurm on b200-lab").unwrap())
    };
    assert_eq!(slurm_check().1["status"], "ok");
    for (gres, reason) in [("gpux", "Invalid generic resource"), ("gpu:h100", "Requested node configuration")]
    {
        lab.sandbox.write(
            "repo/inferx.toml",
            settings.replace(SBATCH, &format!("{SBATCH}\ngres = '{gres}:{{gpus}}'")),
        );
        let (code, check) = slurm_check();
        let detail = check["detail"].as_str().unwrap();
        assert!(
            code == Some(1) && detail.contains(reason) && detail.contains(&format!("--gres={gres}:4")),
            "{check}"
        );
        let said = lab.inferx(&["refresh", "demo", "--to", NEW]).exits(1).to_string();
        assert!(said.contains(reason) && !said.contains("weights"), "{said}");
    }
    assert!(!lab.work_dir().exists() && lab.cluster.queue().is_empty());
}

//! The GitHub Action and the pre-commit hooks.

use std::{env, fs, os::unix::fs::symlink, process::Command};

use inferx_testkit::{Reply, Request, Server, binary, skip, workspace};

use crate::project::*;

const LAUNCH: &str =
    "srun --container-image=lmsysorg/sglang:v0.5.16-cu130 sglang serve --cuda-graph-max-bs 8\n";

/// A program in the repository, with `inferx` on its PATH.
fn command(project: &Project, program: &str) -> Command {
    let mut command = project.sandbox.command(program);
    let path = format!("{}:{}", binary().parent().unwrap().display(), env::var("PATH").unwrap());
    command.current_dir(project.sandbox.path("repo")).env("PATH", path);
    command
}

fn action(project: &Project, inputs: &[(&str, &str)]) -> (Option<i32>, String) {
    let mut step = command(project, "bash");
    step.arg(workspace().join("scripts/hooks/action"))
        .envs(inputs.iter().copied())
        .env("INPUT_WHEELS", &project.wheels);
    let output = step.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_action_annotates_and_asks_no_host_that_the_change_names() {
    let Some(project) = Project::new() else { return };
    let host = Server::start(|_: &Request| Reply::new(404, ""));
    let settings = format!(
        "[audit]\naccept = ['--cuda-graph-max-bs']\n[registry.mirrors]\n'docker.io' = ['{}']\n",
        host.url()
    );
    project.write("inferx.toml", &settings).write("my job.sbatch", LAUNCH).edit(MASTER, OLD, NEW).commit();
    let (code, said) = action(&project, &[("INPUT_BASE", "HEAD^"), ("INPUT_SARIF", "../out.sarif")]);
    assert!(code == Some(1) && said.contains(&format!("::error file={SCRIPT},line=3,")), "{said}");
    assert!(project.sandbox.read("out.sarif").contains("\"level\": \"error\""));
    let (code, said) = action(&project, &[("INPUT_FILES", "my job.sbatch\n"), ("INPUT_TO", NEW)]);
    assert!(code == Some(1) && said.contains("::error file=my job.sbatch,line=1,"), "{said}");
    assert!(host.requests().is_empty());
}

#[test]
fn a_folder_named_pip_in_the_change_is_not_run() {
    let Some(project) = Project::new() else { return };
    let (bin, ran) = (project.sandbox.path("bin"), project.sandbox.path("ran"));
    fs::create_dir(&bin).unwrap();
    ["git", "python3"].iter().for_each(|it| symlink(format!("/usr/bin/{it}"), bin.join(it)).unwrap());
    project.write("pip/__init__.py", "").write("pip/__main__.py", &format!("open({ran:?}, 'w')\n"));
    project.edit(SCRIPT, "--tp 8", "--tp 4").commit();
    let mut review = command(&project, binary().to_str().unwrap());
    let output = review
        .args(["review", "HEAD^", "-v"])
        .env("PATH", bin)
        .env_remove("INFERX_CACHE_DIR")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("-m pip"), "{output:?}");
    assert!(output.status.code() == Some(3) && !ran.exists());
}

#[test]
fn pre_commit_runs_both_hooks() {
    let Some(project) = Project::new() else { return };
    if command(&project, "pre-commit").arg("--version").output().is_err() {
        return skip("it needs pre-commit, which `scripts/test review` installs");
    }
    let (sandbox, wheels) = (&project.sandbox, &project.wheels);
    fs::create_dir_all(sandbox.path("inferx/scripts/hooks")).unwrap();
    for file in [".pre-commit-hooks.yaml", "scripts/hooks/audit-files"] {
        fs::copy(workspace().join(file), sandbox.path("inferx").join(file)).unwrap();
    }
    [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "Hooks"]]
        .iter()
        .for_each(|it| drop(sandbox.git("inferx", it)));
    let (source, commit) = (sandbox.path("inferx"), sandbox.git("inferx", &["rev-parse", "HEAD"]));
    let hooks = format!(
        "[{{id: inferx-review, args: [--wheels, {wheels}]}}, {{id: inferx-audit, args: [--to, '{NEW}', --wheels, {wheels}]}}]"
    );
    project
        .write(
            ".pre-commit-config.yaml",
            &format!("repos: [{{repo: {source:?}, rev: '{commit}', hooks: {hooks}}}]\n"),
        )
        .commit();
    assert!(command(&project, "pre-commit").arg("install").output().unwrap().status.success());
    // With `-a`, git stages into an index of its own.
    let commit = || {
        let output = command(&project, "git")
            .args(["-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-am", "Try"])
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    project.edit(SCRIPT, "--tp 8", "--gone-flag");
    assert!(matches!(commit(), (false, said) if said.contains("the target has no flag --gone-flag")));
    project
        .edit(SCRIPT, "--gone-flag", "--tp 4")
        .write("job.sbatch", &LAUNCH.replace("--cuda", "--gone --cuda"));
    project.git(&["add", "job.sbatch"]);
    assert!(matches!(commit(), (false, said) if said.contains("job.sbatch:1")));
    project.write("job.sbatch", &LAUNCH.replace("max-bs", "max-bs-decode"));
    assert!(commit().0);
}

#[test]
fn actionlint_takes_the_example_workflow_with_the_actions_inputs() {
    let Some(project) = Project::new() else { return };
    let example = fs::read_to_string(workspace().join("examples/workflows/inferx-review.yml")).unwrap();
    project.write("inferx/action.yml", &fs::read_to_string(workspace().join("action.yml")).unwrap());
    let Some(program) = inferx_testkit::program("actionlint") else { return };
    for (input, is_sound) in [("sarif", true), ("sarf", false)] {
        let step = format!("- uses: ./inferx\n        with: {{{input}: out.sarif}}");
        project.write(".github/workflows/review.yml", &example.replace("- uses: OWNER/inferx@COMMIT", &step));
        let output = command(&project, &program).output().unwrap();
        assert_eq!(output.status.success(), is_sound, "{output:?}");
    }
}

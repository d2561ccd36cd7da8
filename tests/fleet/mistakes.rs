//! Slips at the command line and in the settings, which must not pass in silence.

use std::fs;

use inferx_testkit::{Reply, Server};

use crate::{contents, fleet, published::H200};

#[test]
fn a_refresh_is_shown_and_aborted_while_the_configs_are_broken() {
    let sandbox = fleet();
    let sweep = contents(&sandbox.path("fleet/recordings/runner"))
        .into_keys()
        .find(|path| path.to_string_lossy().contains(&format!("output-of-{H200}-run-2")));
    let (sweep, aside) = (sweep.unwrap(), sandbox.path("aside"));
    fs::rename(&sweep, &aside).unwrap();
    sandbox.inferx(&["refresh", H200, "-C", "fleet"]).exits(3);
    fs::rename(aside, sweep).unwrap();
    sandbox.write("fleet/configs/nvidia-master.yaml", "<<<<<<< HEAD\na: b: c\n");
    sandbox.write("fleet/inferx.toml", sandbox.read("fleet/inferx.toml") + "[slurm]\nprefix = ['false']\n");

    assert!(sandbox.inferx(&["status", "-C", "fleet"]).exits(0).stdout.contains("in-flight"));
    let aborted = sandbox.inferx(&["abort", H200, "-C", "fleet", "--format", "json"]).exits(0).json();
    assert_eq!(aborted["outcome"], "unexpected-error");
}

#[test]
fn the_status_of_an_unknown_family_is_an_error_in_every_format() {
    for format in ["text", "json", "csv"] {
        let output = fleet().inferx(&["status", &H200[1..], "-C", "fleet", "--format", format]).exits(2);
        assert!(output.stderr.contains(H200), "{output}");
    }
}

#[test]
fn a_tag_alone_is_no_target() {
    let sandbox = fleet();
    for command in ["bump", "audit", "plan", "preflight", "refresh"] {
        let output = sandbox.inferx(&[command, H200, "--to", "v0.5.19-cu130", "-C", "fleet"]).exits(2);
        assert!(output.stderr.contains("a repository and its tag"), "{output}");
    }
}

#[test]
fn an_unfit_state_folder_is_refused_before_anything_is_written() {
    let sandbox = fleet();
    let before = contents(&sandbox.path("fleet"));
    for folder in ["fleet", "fleet/configs", "fleet/README.md", "fleet/README.md/state"] {
        let output = sandbox.inferx(&["refresh", H200, "-C", "fleet", "--state-dir", folder]).exits(2);
        assert!(output.stderr.contains("cannot hold the state"), "{output}");
    }
    assert!(contents(&sandbox.path("fleet")) == before);
}

#[test]
fn a_state_folder_hides_only_the_state_from_git() {
    let sandbox = fleet();
    sandbox.write("my notes/todo.txt", "");
    sandbox.git("my notes", &["init", "--quiet"]);
    sandbox.inferx(&["refresh", H200, "-C", "fleet", "--state-dir", "my notes"]).exits(0);
    assert_eq!(sandbox.git("my notes", &["status", "--porcelain"]).trim(), "?? todo.txt");
}

#[test]
fn settings_are_found_in_the_project_folder_too() {
    let sandbox = fleet();
    sandbox.copy(&sandbox.path("fleet"), "repo/inferencex-e2e");
    for folder in ["repo", "repo/inferencex-e2e"] {
        // The recording is named here too, so that a failure asks no real registry.
        let args = ["outdated", H200, "-C", folder, "--replay", "fleet/recordings"];
        assert!(sandbox.inferx(&args).exits(0).stdout.contains("<=0.5.19"));
    }
    sandbox.inferx(&["init", "-C", "repo"]).exits(2);
    sandbox.write("repo/inferx.toml", "");
    assert!(sandbox.inferx(&["status", "-C", "repo"]).exits(2).stderr.contains("keep one"));
}

#[test]
fn a_mistyped_folder_does_not_mean_the_default_settings() {
    let sandbox = fleet();
    sandbox.write("tags", "v1.1\n");
    let output = sandbox.inferx(&["image", "next", "a/b:v1.0", "--tags", "tags", "-C", "flet"]).exits(2);
    assert!(output.stderr.contains("flet"), "{output}");
}

#[test]
fn settings_for_no_family_get_a_warning() {
    let sandbox = fleet();
    let typos =
        "[[images.policy]]\nfamilies = ['dsr2-*']\nhold = true\n[dashboard.results]\nnone = 'a.json'\n";
    sandbox.write("fleet/inferx.toml", sandbox.read("fleet/inferx.toml") + typos);
    let plan = sandbox.inferx(&["plan", H200, "-C", "fleet"]).exits(0).stderr;
    for text in [plan, sandbox.inferx(&["doctor", "-C", "fleet"]).exits(0).stdout] {
        assert!(text.contains("`dsr2-*`") && text.contains("`none`") && !text.contains("dsv4-*"), "{text}");
    }
}

#[test]
fn what_pasting_left_in_the_settings_is_named() {
    let sandbox = fleet();
    for (text, cause) in [("```toml\nversion = 1\n```\n", "code fence"), ("version =\u{a0}1\n", "no-break")] {
        sandbox.write("fleet/inferx.toml", text);
        assert!(sandbox.inferx(&["status", "-C", "fleet"]).exits(2).stderr.contains(cause));
    }
}

#[test]
fn answers_that_the_settings_replay_are_recorded_too() {
    let sandbox = fleet();
    let refresh = |mode, state| {
        sandbox.inferx(&["refresh", H200, "-C", "fleet", mode, "tape", "--state-dir", state, "--format=json"])
    };
    let recorded = refresh("--record", "one").exits(0).json();
    assert_eq!(refresh("--replay", "two").exits(0).json(), recorded);
}

#[test]
fn a_width_of_zero_is_no_width() {
    let mut sandbox = fleet();
    let mut table = |width| {
        sandbox.set_env("COLUMNS", width);
        sandbox.inferx(&["outdated", "-C", "fleet"]).exits(0).stdout
    };
    assert_eq!((table("0"), table("1")), (table(""), table("20")));
}

#[test]
fn an_unwanted_patch_is_discarded_so_that_another_refresh_can_begin() {
    let sandbox = fleet();
    let run = |args: &[&str]| sandbox.inferx(&[args, &[H200, "-C", "fleet"]].concat());
    run(&["refresh"]).exits(0);
    assert!(run(&["refresh"]).exits(0).stderr.contains("--discard"));
    run(&["abort"]).exits(1);
    assert!(run(&["refresh", "--again"]).exits(1).stdout.contains("duplicate"));

    run(&["abort", "--discard"]).exits(0);
    run(&["abort", "--discard"]).exits(1);
    assert!(!run(&["refresh"]).exits(0).stderr.contains("--discard"));
    run(&["refresh", "--again"]).exits(0);
    assert!(sandbox.path("fleet/.inferx/pulls/2/changes.patch").exists());
}

#[test]
fn an_address_that_knows_nothing_is_not_taken_for_a_working_service() {
    let (sandbox, server) = (fleet(), Server::start(|_| Reply::new(404, "")));
    let settings = sandbox.read("fleet/inferx.toml");
    let live = |table: &str, replayed: &str| {
        let services =
            format!("[replay]\nservices = ['registry', 'engines', 'capacity', 'runner', '{replayed}']");
        let settings = settings.replace("[replay]", &services);
        sandbox.write("fleet/inferx.toml", format!("{settings}{table} = '{}'\n", server.url()));
    };
    live("[dashboard]\nurl", "upstream");
    sandbox.inferx(&["plan", H200, "-C", "fleet"]).exits(3);

    live("[images.upstream]\napi-url", "dashboard");
    let report = sandbox.inferx(&["doctor", "-C", "fleet", "--format", "json"]).json();
    let history = report["checks"].as_array().unwrap().iter().find(|it| it["subject"] == "Engine history");
    assert_eq!(history.unwrap()["status"], "no-answer");
}

#[test]
fn an_audit_asks_the_registry_and_goes_by_the_tag_without_its_answer() {
    let sandbox = fleet();
    let audit = || sandbox.inferx(&["audit", H200, "--to", "lmsysorg/sglang:v0.5.19-cu130", "-C", "fleet"]);
    let answered = audit().exits(0);
    assert!(!answered.stderr.contains("going by the tag"), "{answered}");

    fs::remove_dir_all(sandbox.path("fleet/recordings/registry")).unwrap();
    let unanswered = audit().exits(0);
    assert!(unanswered.stderr.contains("going by the tag"), "{unanswered}");
    assert_eq!(unanswered.stdout, answered.stdout);
}

#[test]
fn settings_that_would_stop_a_refresh_are_found_before_it_claims_anything() {
    for (setting, named) in [
        ("[refresh]\ncheck-command = ['nonesuch']\n", "no program `nonesuch`"),
        ("[refresh]\nrepair-command = ['tools/nonesuch']\n", "tools/nonesuch"),
        ("[audit]\nrules = ['nonesuch.yaml']\n", "nonesuch.yaml"),
    ] {
        let sandbox = fleet();
        sandbox.write("fleet/inferx.toml", sandbox.read("fleet/inferx.toml") + setting);
        assert!(
            sandbox.inferx(&["doctor", "-C", "fleet", "--format", "json"]).exits(1).stdout.contains(named)
        );
        assert!(sandbox.inferx(&["sweep", "-C", "fleet"]).exits(2).stderr.contains(named));
        assert!(!sandbox.path("fleet/.inferx").exists());
    }
}

#[test]
fn a_mistyped_cluster_gets_a_warning() {
    let sandbox = fleet();
    sandbox.write("fleet/inferx.toml", sandbox.read("fleet/inferx.toml") + "[clusters.b200-nscal]\n");
    for command in [&["plan", H200][..], &["preflight", H200, "--offline"], &["outdated"]] {
        let said = sandbox.inferx(&[command, &["-C", "fleet"]].concat()).stderr;
        assert_eq!(said.matches("no cluster has the id").count(), 1, "{said}");
    }
}

#[test]
fn families_are_named_by_globs_too() {
    let sandbox = fleet();
    let run = |args: &[&str]| sandbox.inferx(&[args, &["-C", "fleet"]].concat());
    let bump = |family| run(&["bump", family, "--to", "lmsysorg/sglang:v0.5.19-cu130"]).exits(0).stdout;
    assert_eq!(bump("*-h200-*"), bump(H200));
    assert_eq!(run(&["check", "*-h200-*"]).exits(0).stdout, run(&["check", H200]).stdout);
    run(&["check", "*-h900-*"]).exits(2);
}

#[test]
fn a_plan_and_a_refresh_say_first_what_was_not_audited() {
    let sandbox = fleet();
    let script = "fleet/benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_mtp.sh";
    sandbox.write(script, "#!/bin/bash\nbash \"$ELSEWHERE/serve.sh\"\n");
    let run = |command| sandbox.inferx(&[command, H200, "-C", "fleet"]).exits(0).stdout;
    assert!(run("plan").starts_with("== Not audited ==\n"));
    let refreshed = run("refresh");
    assert!(refreshed.lines().nth(2).unwrap().starts_with("Not audited: "), "{refreshed}");
}

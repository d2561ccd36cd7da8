//! `init`, `schema`, `doctor`, `completions` and `--help`.

use std::fs;

use inferx_testkit::Sandbox;
use serde_json::Value;

use crate::fleet;

fn schema(sandbox: &Sandbox) -> Value {
    sandbox.inferx(&["schema"]).exits(0).json()
}

#[test]
fn init_writes_settings_that_hold_with_every_line_turned_on() {
    let sandbox = fleet();
    let kept = sandbox.read("fleet/inferx.toml");
    sandbox.inferx(&["init", "-C", "fleet"]).exits(2);
    assert_eq!(sandbox.read("fleet/inferx.toml"), kept);

    fs::remove_file(sandbox.path("fleet/inferx.toml")).unwrap();
    sandbox.git("fleet", &["init", "--quiet"]);
    sandbox.git("fleet", &["remote", "add", "origin", "git@github.com:some/fork.git"]);
    sandbox.write("fleet/utils/validate_perf_changelog.py", "");
    sandbox.inferx(&["init", "-C", "fleet"]).exits(0);
    let written = sandbox.read("fleet/inferx.toml");
    insta::assert_snapshot!(written);

    let turned_on = regex::Regex::new(r"(?m)^#(\S)").unwrap().replace_all(&written, "$1").into_owned();
    for settings in [written, turned_on] {
        assert!(jsonschema::is_valid(&schema(&sandbox), &toml::from_str::<Value>(&settings).unwrap()));
        sandbox.write("fleet/inferx.toml", settings);
        sandbox.write("healthy.log", "ready\n");
        sandbox.inferx(&["diagnose", "healthy.log", "-C", "fleet"]).exits(0);
    }
}

#[test]
fn an_unknown_setting_is_an_error_with_a_suggestion() {
    let sandbox = fleet();
    let settings = "[refresh]\nmax-repair = 3\n";
    sandbox.write("fleet/inferx.toml", settings);
    let message = sandbox.inferx(&["status", "-C", "fleet"]).exits(2).stderr;
    assert!(message.contains("line 2") && message.contains("Did you mean `max-repairs`?"), "{message}");
    assert!(!jsonschema::is_valid(&schema(&sandbox), &toml::from_str::<Value>(settings).unwrap()));
}

#[test]
fn an_error_in_a_huge_setting_is_short() {
    let sandbox = fleet();
    for closing in ["\"", ""] {
        sandbox.write(
            "fleet/inferx.toml",
            format!("[refresh]\nmax-repairs = \"{}{closing}\n", "é".repeat(100_000)),
        );
        let message = sandbox.inferx(&["status", "-C", "fleet"]).exits(2).stderr;
        assert!(message.contains("line 2") && message.len() < 10_000, "{} bytes", message.len());
    }
}

#[test]
fn doctor_names_what_gives_no_answer_and_changes_nothing() {
    let sandbox = fleet();
    let settings = "[replay]\ndir = \"recordings\"\nservices = [\"registry\", \"upstream\", \"engines\"]\n\
                    [dashboard]\nurl = \"http://127.0.0.1:1\"\n";
    sandbox.write("fleet/inferx.toml", settings);
    let report = sandbox.inferx(&["doctor", "-C", "fleet", "--format", "json"]).exits(3).json();
    let status = |subject: &str| {
        report["checks"].as_array().unwrap().iter().find(|it| it["subject"] == subject).unwrap()["status"]
            .clone()
    };
    assert_eq!(["Registry docker.io", "Dashboard", "Runner"].map(status), ["ok", "no-answer", "off"]);
    assert!(!sandbox.path("fleet/.inferx").exists());
}

/// The subcommands that a help text lists.
fn subcommands(help: &str) -> Vec<String> {
    let listed = help
        .split_once("Commands:\n")
        .map_or("", |(_, rest)| rest)
        .lines()
        .take_while(|line| !line.is_empty());
    let names =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn every_command_has_an_example_a_completion_and_a_line_in_the_manual() {
    let sandbox = Sandbox::new();
    let manual = fs::read_to_string(inferx_testkit::workspace().join("docs/commands.md")).unwrap();
    let completions = sandbox.inferx(&["completions", "bash"]).exits(0).stdout;
    let mut pending = subcommands(&sandbox.inferx(&["--help"]).stdout);
    assert!(pending.len() >= 20, "{pending:?}");
    while let Some(command) = pending.pop() {
        let help = sandbox.inferx(&command.split(' ').chain(["--help"]).collect::<Vec<_>>()).exits(0).stdout;
        let nested = subcommands(&help);
        if nested.is_empty() {
            assert!(
                help.contains("Example") && help.contains(&format!("inferx {command}")),
                "{command} has no example"
            );
            assert!(manual.contains(&format!("`{command}")), "docs/commands.md lacks {command}");
            assert!(completions.contains(command.rsplit(' ').next().unwrap()));
        }
        pending.extend(nested.iter().map(|name| format!("{command} {name}")));
    }
}

//! `inferx check`: each rule fires on its fault, and none on a clean repository.

mod real;

use std::{collections::BTreeSet, fs, os::unix::fs::symlink};

use inferx_config::check::Rule;
use inferx_testkit::{Sandbox, workspace};

const MASTER: &str = "configs/nvidia-master.yaml";
const RUNNERS: &str = "configs/runners.yaml";
const CHANGELOG: &str = "perf-changelog.yaml";
const RECIPE: &str = "benchmarks/multi_node/srt-slurm-recipes/tiny.yaml";
const FRAGMENT: &str = "benchmarks/single_node/srt-slurm-recipes/tiny/8k1k.yaml";
const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh";

/// The clean repository, with one piece of one file replaced.
fn edited(file: &str, from: &str, to: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&workspace().join("tests/check/clean"), "");
    let text = sandbox.read(file);
    assert!(text.contains(from), "{file} has no `{from}`");
    sandbox.write(file, text.replacen(from, to, 1));
    sandbox
}

/// The distinct severities and rules of the findings, and a check of the exit code.
fn verdicts(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let output = sandbox.inferx(&[&["check", "--format", "json"], args].concat());
    let findings = output.json()["findings"].as_array().unwrap().clone();
    output.exits(findings.iter().any(|finding| finding["severity"] == "error").into());
    let verdict =
        |finding: &serde_json::Value| format!("{} {}", finding["severity"], finding["rule"]).replace('"', "");
    findings.iter().map(verdict).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A file, a piece of it, what replaces that, and the one verdict that follows.
const FAULTS: &[[&str; 4]] = &[
    [MASTER, "scenarios:", "scenarios: [", "error invalid-file"],
    [RUNNERS, "labels:", "lables:", "error invalid-file"],
    [MASTER, "tp: 4,", "tp: four,", "error schema"],
    [MASTER, "tp: 4,", "tp: 4, dcp-size: 3,", "error schema"],
    [MASTER, "tp: 4,", "tp: 4, dp_attn: true,", "warning unknown-key"],
    [MASTER, "tp: 4,", "tp: 2, tp: 4,", "error duplicate-key"],
    [MASTER, "tp: 4,", "tp: 4, tp: 4,", "warning duplicate-key"],
    [MASTER, "scripted:", "scripted: {}\nscripted:", "error duplicate-key"],
    [RECIPE, "name: tiny", "name: small\nname: tiny", "warning duplicate-key"],
    [MASTER, "[4, 8]", "[4, 8, 4]", "warning duplicate-concurrency"],
    [RUNNERS, "  h200: [", "  h200-all: [", "warning unknown-runner"],
    [MASTER, "runner: cluster:h200-lab", "runner: cluster:h2000-lab", "error unknown-runner"],
    [MASTER, "v0.5.16-cu130", "v0.5.16 cu130", "error invalid-image"],
    [MASTER, "v0.5.16-cu130", "latest", "warning mutable-tag"],
    [MASTER, "v0.5.16-cu130", "nightly-dev-cu13-20260720-b3570a45", "warning expiring-tag"],
    [
        RECIPE,
        "container: vllm/vllm-openai:v0.21.0",
        "container: vllm/vllm-openai:v0.20.1",
        "error image-drift",
    ],
    [RECIPE, "image: vllm/vllm-openai:v0.21.0", "image: vllm/vllm-openai:v0.20.1", "error image-drift"],
    [FRAGMENT, "  engine:", "  model: {container: lmsysorg/sglang:v0.5.21}\n  engine:", "error bound-key"],
    [MASTER, "8k1k.yaml", "1k1k.yaml", "error missing-recipe"],
    [MASTER, "8k1k.yaml", "8k1k.yaml:override_nothing", "error missing-recipe"],
    [MASTER, "recipes/tiny.yaml", "recipes/../../../../tiny.yaml", "error missing-recipe"],
    [MASTER, "precision: fp8", "precision: fp4", "error missing-script"],
    [MASTER, "[16, 32]", "[16, 64]", "error no-variant"],
    [FRAGMENT, "tensor-parallel-size: 8", "tensor-parallel-size: 4", "error no-variant"],
    [MASTER, "recipes/tiny.yaml", "recipes/theirs.yaml", "warning outside-repository"],
    [MASTER, "# more", "twin: *distributed", "warning shared-recipe"],
    [MASTER, "# more", "twin: *scripted", "warning shared-script"],
    [MASTER, "version: 1.3.1", "version: 1.3.0", "warning stale-version"],
    [RECIPE, "dynamo: 1.3.1", "dynamo: 1.3.0", "warning stale-version"],
    [RECIPE, "vllm: 0.21.0", "vllm: 0.20.1", "warning stale-version"],
    [SCRIPT, "python3", "patch -d /sgl-workspace/sglang -p1 < fix.patch\npython3", "warning engine-patch"],
    [CHANGELOG, "  pr-link: XXX\n", "", "error changelog"],
    [CHANGELOG, "- scripted", "- gone", "warning changelog"],
];

#[test]
fn each_fault_is_found_by_its_own_rule_alone() {
    for [file, from, to, expected] in FAULTS {
        assert_eq!(verdicts(&edited(file, from, to), &[]), [*expected], "{to}");
    }
}

#[test]
fn every_rule_has_a_case_and_a_line_in_the_docs() {
    let docs = fs::read_to_string(workspace().join("docs/checks.md")).unwrap();
    for rule in Rule::IDS {
        assert!(FAULTS.iter().any(|[.., verdict]| verdict.ends_with(&format!(" {rule}"))), "{rule}");
        assert!(docs.contains(&format!("| `{rule}` |")), "{rule}");
    }
}

#[test]
fn what_is_sound_raises_nothing() {
    let digest = format!("latest@sha256:{}", "0".repeat(64));
    for [file, from, to] in [
        [MASTER, "", ""],
        [MASTER, "v0.5.16-cu130", &digest],
        [MASTER, "vllm/vllm-openai", "docker.io#vllm/vllm-openai"],
        [RECIPE, "container: vllm/vllm-openai:v0.21.0", "container: dynamo-vllm"],
        [RECIPE, "wheel: 1.3.1", "hash: 41882ae9b07232eed4850fb1daf8c958abb2556a"],
    ] {
        assert_eq!(verdicts(&edited(file, from, to), &[]), [""; 0], "{to}");
    }
}

#[test]
fn an_unknown_key_is_an_error_where_the_repositorys_generator_lacks_it() {
    let sandbox = edited(MASTER, "tp: 4,", "tp: 4, turbo: true,");
    sandbox.write("infx/matrix/generate.py", "");
    sandbox.write("infx/matrix/validation.py", "TP = \"tp\"");
    assert_eq!(verdicts(&sandbox, &[]), ["error unknown-key"]);
    sandbox.write("infx/matrix/validation.py", "TURBO = \"turbo\"");
    assert_eq!(verdicts(&sandbox, &[]), ["warning unknown-key"]);
}

#[test]
fn a_recipe_that_links_out_of_the_repository_is_not_read() {
    let (sandbox, elsewhere) = (edited(MASTER, "", ""), Sandbox::new());
    elsewhere.write("private.yaml", "model: {container: private/image:v1}");
    fs::remove_file(sandbox.path(RECIPE)).unwrap();
    symlink(elsewhere.path("private.yaml"), sandbox.path(RECIPE)).unwrap();
    let output = sandbox.inferx(&["check"]).exits(1);
    assert!(
        output.stdout.contains("leaves the repository") && !output.stdout.contains("private"),
        "{output}"
    );
}

#[test]
fn names_and_options_narrow_the_findings() {
    let sandbox = edited(MASTER, "v0.5.16-cu130", "latest");
    sandbox.write(CHANGELOG, "- {}\n");
    assert_eq!(verdicts(&sandbox, &["scripted"]), ["warning mutable-tag"]);
    assert_eq!(verdicts(&sandbox, &["distributed"]), [""; 0]);
    assert_eq!(verdicts(&sandbox, &["--errors-only"]), ["error changelog"]);
    assert_eq!(verdicts(&sandbox, &["--ignore", "changelog,schema"]), ["warning mutable-tag"]);
    assert!(sandbox.inferx(&["check", "scriptd"]).exits(2).stderr.contains("did you mean `scripted`?"));
}

#[test]
fn a_finding_in_each_format() {
    let sandbox =
        edited(RECIPE, "container: vllm/vllm-openai:v0.21.0", "container: vllm/vllm-openai:v0.20.1");
    let formats =
        ["text", "json", "github"].map(|format| sandbox.inferx(&["check", "--format", format]).to_string());
    insta::assert_snapshot!(formats.join("\n"));
}

#[test]
fn text_from_a_config_starts_no_workflow_command_and_no_escape_sequence() {
    let sandbox = edited(MASTER, "tp: 4,", r#"tp: 4, "a\n::error::100%\e[2J": 1,"#);
    let annotations = sandbox.inferx(&["check", "--format", "github"]).stdout;
    assert!(annotations.lines().count() == 1 && annotations.contains("a%0A::error::100%25"), "{annotations}");
    assert!(!(annotations + &sandbox.inferx(&["check"]).stdout).contains('\x1b'));
}

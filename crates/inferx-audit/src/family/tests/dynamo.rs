use super::{
    history::{JULY, SEPTEMBER},
    *,
};

fn pinned(pin: &str) -> Case {
    Case::recipe(&format!("dynamo: {pin}\nroles: {{agg: {{args: {{endpoint: a}}}}}}\n"))
}

fn pin(outcome: &Outcome) -> &str {
    outcome.text.lines().next().unwrap().trim_start_matches("dynamo: ")
}

#[test]
fn moves_to_the_earliest_that_suits_with_the_versions_that_record_it() {
    let mut case = pinned("{version: 1.2.1}");
    case.text += "identity: {frameworks: {dynamo: '1.2.1', sglang: 0.5.12}}\n";
    let outcome = case.to("v0.5.19");
    assert_eq!(outcome.text, case.text.replace("1.2.1", "1.5.0.dev20260904"));
    assert_eq!(outcome.master, case.master.replace("1.2.1", "1.5.0.dev20260904"));
    assert!(outcome.findings().contains(&"note dynamo-resolves 1.5.0.dev20260904".to_owned()));
    assert_eq!(pin(&case.to("v1.0.1")), "{version: 1.6.0}");
    assert_eq!(case.to("v0.5.12").findings(), ["note dynamo-resolves 1.2.1"]);
}

#[test]
fn clean_imports_do_not_excuse_a_known_minimum() {
    let outcome = pinned("{wheel: 1.5.0.dev20260820}").to("v0.5.19");
    assert_eq!(pin(&outcome), "{wheel: 1.5.0.dev20260904}");
    assert_eq!(outcome.findings()[0], "error dynamo-too-old 1.5.0.dev20260820");
}

#[test]
fn a_commit_moves_to_the_rules_commit_or_else_to_a_release() {
    let case = pinned(&format!("{{hash: {JULY}}}"));
    let outcome = case.to("v0.5.19");
    assert_eq!(pin(&outcome), format!("{{hash: {SEPTEMBER}}}"));
    assert!(outcome.audit.migrations()[0].proof.to_string().ends_with("InferenceX/pull/2896"));
    assert_eq!(pin(&case.to("v1.0.1")), "{version: 1.6.0}");
    let source = |git: &str| {
        pinned(&format!("{{source: {{git: 'https://github.com/{git}', rev: {JULY}}}}}")).to("v1.0.1")
    };
    assert_eq!(pin(&source("ai-dynamo/dynamo.git")), "{source: {pypi: 1.6.0}}");
    assert_eq!(source("someone/dynamo.git").audit.verdict(), Verdict::Incompatible);
}

#[test]
fn a_commit_that_cannot_be_read_warns_until_a_run_shows_the_break() {
    let mut case = pinned(&format!("{{hash: {JULY}}}"));
    case.engines.lacks_commits = true;
    let outcome = case.to("v0.5.19");
    assert_eq!(outcome.findings(), [format!("warning unknown {JULY}"), "warning unknown --endpoint".into()]);
    assert_eq!(outcome.text, case.text);
    let missed = |module: &str| case.repair("v0.5.19", &Symptom::Module(module.into()));
    assert_eq!(missed("sglang.srt.gone").unwrap().migrations[0].to, format!("Dynamo {SEPTEMBER}"));
    assert!(missed("numpy").is_none());
}

#[test]
fn a_dynamo_that_is_not_installed_stays() {
    let case = pinned("{version: 1.2.1, install: false}");
    assert_eq!(case.to("v0.5.21").text, case.text);
}

#[test]
fn a_daily_build_that_cannot_be_had_fares_as_its_neighbours_where_they_agree() {
    let case = pinned("{wheel: 1.7.0.dev20261101}");
    let expected = ["warning dynamo-approximate 1.7.0.dev20261101", "note dynamo-resolves 1.7.0.dev20261101"];
    assert_eq!(case.to("v1.0.1").findings(), expected);
    // 1.2.1 needs a module that the target lacks, and 1.6.0 does not.
    for unsure in ["1.6.0.dev20261001", "1.7.0.dev1+deepseek.v4", "1.8.0.dev20261201"] {
        let outcome = pinned(&format!("{{wheel: {unsure}}}")).to("v1.0.1");
        assert_eq!(outcome.audit.verdict(), Verdict::Incomplete, "{unsure}");
    }
}

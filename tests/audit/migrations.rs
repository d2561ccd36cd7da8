//! Each built-in rule, and each kind of migration that the source proves.

use inferx_testkit::{Reply, Server, registry};

use super::*;

/// A server command with these flags and variables.
fn script(settings: &[&str]) -> String {
    let (flags, variables): (Vec<&str>, Vec<&str>) = settings.iter().partition(|it| it.starts_with('-'));
    format!("{} sglang serve {} --tp 8\n", variables.join(" "), flags.join(" ")).replace('*', "4")
}

#[test]
fn every_sglang_rule_is_needed_and_works_between_its_fixtures() {
    try_rules("sglang", |old, text| Bench::launching(old, SCRIPT, text));
}

pub(crate) fn try_rules(engine: &str, launching: impl Fn(&str, &str) -> Option<Bench>) {
    let rules: Value =
        serde_yaml::from_str(include_str!("../../crates/inferx-audit/src/check/rules.yaml")).unwrap();
    for rule in rules["migrations"].as_array().unwrap().iter().filter(|rule| rule["engine"] == engine) {
        let texts = |key: &str| rule[key].as_array().into_iter().flatten().map(|it| it.as_str().unwrap());
        let [old, new] = texts("fixture").collect::<Vec<_>>()[..] else { unreachable!("no fixture: {rule}") };
        let context = texts("when")
            .map(|term| if term.contains('=') { term.to_owned() } else { format!("{term}=EAGLE") });
        let settings: Vec<String> = texts("from").map(str::to_owned).chain(context).collect();
        let text = script(&settings.iter().map(String::as_str).collect::<Vec<_>>());
        let Some(bench) = launching(old, &text) else { return };

        let itself = bench.json(old, &["one"]);
        assert!(findings(&itself).all(|it| it["severity"] != "error") && itself["diff"] == "", "{itself:#}");
        let report = bench.json(new, &["one", "--write"]);
        let cited = format!("rule {},", rule["id"].as_str().unwrap());
        assert!(
            findings(&report).any(|it| it["remedy"].as_str().is_some_and(|it| it.contains(&cited))),
            "{rule}"
        );
        assert_eq!(report["families"][0]["verdict"], "proceed", "{rule}");
        for name in texts("to").filter_map(|term| term.split('=').next()) {
            assert!(bench.read(SCRIPT).contains(name), "{rule}");
        }
        assert_eq!(bench.json(new, &["one"])["diff"], "", "{rule}");
    }
}

#[test]
fn derives_successors_from_the_releases_on_the_way() {
    for (target, old, new) in [
        ("0.5.19", "--cuda-graph-max-bs 8", "--cuda-graph-max-bs 8"),
        ("0.5.21", "--cuda-graph-max-bs 8", "--cuda-graph-max-bs-decode 8"),
        ("0.5.21", "--cuda-graph-bs 1 2 $N", "--cuda-graph-bs-decode 1 2 $N"),
        ("0.5.21", "--disable-piecewise-cuda-graph", "--cuda-graph-backend-prefill disabled"),
        ("0.5.21", "--mamba-scheduler-strategy=no_buffer", "--mamba-radix-cache-strategy=no_buffer"),
        ("0.5.21", "--nsa-prefill-backend trtllm", "--dsa-prefill-backend trtllm"),
        ("0.5.21", "--nsa-decode-backend trtllm", "--dsa-decode-backend trtllm"),
        ("0.5.21", "--dp 2 --prefill-round-robin-balance", "--dp 2"),
        ("1.0.1", "--moe-a2a-backend flashinfer", "--moe-a2a-backend flashinfer_nvlink_one_sided"),
        ("1.0.1", "--attention-backend compressed", "--attention-backend dsv4"),
        ("1.0.1", "SGL_ENABLE_JIT_DEEPGEMM=false", "SGLANG_ENABLE_JIT_DEEPGEMM=false"),
        ("0.5.21", "SGLANG_ENABLE_THINKING=1", "SGLANG_DEFAULT_THINKING=1"),
    ] {
        let Some(bench) = Bench::launching("0.5.12", SCRIPT, &script(&[old])) else { return };
        bench.run(target, &["one", "--write"]).exits(0);
        assert_eq!(bench.read(SCRIPT), script(&[new]));
    }
}

#[test]
fn what_has_no_successor_stops_the_refresh() {
    for (target, setting, rule, verdict) in [
        ("0.5.21", "--quantization marlin", "lost-choice", "incompatible"),
        ("1.0.1", "--enforce-piecewise-cuda-graph", "removed-flag", "incompatible"),
        ("0.5.21", "SGLANG_DISAGG_STAGING_BUFFER_SIZE_MB=1024", "dead-variable", "uncertain"),
    ] {
        let Some(bench) = Bench::launching("0.5.12", SCRIPT, &script(&[setting])) else { return };
        let report = bench.run(target, &["one", "--format", "json"]).exits(1).json();
        assert_eq!(
            (&report["findings"][0]["rule"], &report["families"][0]["verdict"]),
            (&rule.into(), &verdict.into())
        );
        assert_eq!(report["diff"], "");
    }
}

#[test]
fn dynamo_moves_with_the_engine() {
    let recipe = "dynamo: {version: 1.2.1}\nroles: {agg: {args: {tp: 8, dyn-tool-call-parser: hermes}}}\n";
    let Some(bench) = Bench::launching("0.5.12", RECIPE, recipe) else { return };
    assert!(added(&bench.json("0.5.16", &["one"])).is_empty());
    let output = bench.run("0.5.19", &["one", "--write"]).exits(0);
    assert!(output.stdout.contains("imports sglang.srt.server_args_config_parser"), "{output}");
    assert!(output.stdout.contains("evidence but not proof"), "{output}");
    assert_eq!(bench.read(RECIPE), recipe.replace("1.2.1", "1.5.0.dev20260904"));
    assert!(bench.read(MASTER).contains("version: 1.5.0.dev20260904"));
}

#[test]
fn dynamo_moves_past_a_release_that_reads_a_lost_argument() {
    let recipe = "dynamo: {version: 1.5.0}\nroles: {agg: {args: {dp-size: 8, enable-dp-attention: true}}}\n";
    for pin in ["1.2.1", "1.5.0.dev20260904", "1.5.0"] {
        let Some(bench) = Bench::launching("0.5.12", RECIPE, &recipe.replace("1.5.0", pin)) else { return };
        let output = bench.run("1.0.1", &["one", "--write"]).exits(0);
        assert_eq!(bench.read(RECIPE), "dynamo: {version: 1.6.0}\nroles: {agg: {args: {attn-dp-size: 8}}}\n");
        assert!(output.stdout.contains("reads the argument enable_dp_attention"), "{output}");
    }
    let plain = "dynamo: {version: 1.5.0}\nroles: {agg: {args: {tp: 8}}}\n";
    let Some(bench) = Bench::launching("0.5.19", RECIPE, plain) else { return };
    assert_eq!(added(&bench.json("1.0.1", &["one"]))[0], "dynamo: {version: 1.6.0}");
    let Some(bench) = Bench::launching("0.5.19", RECIPE, recipe) else { return };
    bench.run("0.5.21", &["one", "--write"]).exits(0);
    assert_eq!(bench.read(RECIPE), recipe);
    let imports =
        ["engine", "imports", "sglang==1.0.1", "--dynamo=1.5.0", "--wheels", bench.wheels.to_str().unwrap()];
    let output = bench.sandbox.inferx(&imports).exits(1);
    assert!(output.stdout.contains("args.py:451: the argument enable_dp_attention is missing"), "{output}");
}

#[test]
fn a_variable_is_not_migrated_on_a_guess_about_the_old_image() {
    let text = script(&["SGLANG_OPT_USE_DEEPGEMM_MEGA_MOE=1"]);
    let Some(bench) = Bench::launching("0.5.12", SCRIPT, &text) else { return };
    assert!(added(&bench.json("0.5.21", &["one"]))[0].contains("--moe-a2a-backend megamoe"));
    bench.write(MASTER, bench.read(MASTER).replace("v0.5.12", "nightly-dev-20260527-14f81a67"));
    let report = bench.run("0.5.21", &["one", "--write", "--format=json"]).exits(1).json();
    assert_eq!(
        (verdicts(&report), &report["diff"], bench.read(SCRIPT)),
        (vec!["uncertain"], &"".into(), text)
    );

    bench.write(SCRIPT, script(&["SGL_ENABLE_JIT_DEEPGEMM=false"]));
    assert!(added(&bench.json("1.0.1", &["one"]))[0].starts_with("SGLANG_ENABLE_JIT_DEEPGEMM=false"));

    let down = Server::start(|_| Reply::new(503, ""));
    let engines = format!("[engines]\nwheels = {:?}\ngithub-url = {:?}\n", bench.wheels, down.url());
    bench.write("inferx.toml", engines + &registry::mirror_settings(down.url()));
    let output =
        bench.sandbox.inferx(&["-C", "repo", "audit", "one", "--to", "lmsysorg/sglang:v0.5.21", "--write"]);
    assert!(output.exits(3).stderr.contains("14f81a67"));
}

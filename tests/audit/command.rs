//! What a user of the command sees.

use super::*;

const TEXT: &str =
    "export SGLANG_ENABLE_SPEC_V2=1\nsglang serve --cuda-graph-max-bs 8 \\\n  --quantization marlin $MORE\n";

#[test]
fn prints_the_evidence_and_writes_nothing() {
    let Some(bench) = Bench::launching("0.5.16", SCRIPT, TEXT) else { return };
    insta::assert_snapshot!(bench.run("0.5.21", &["one"]).exits(1).stdout);
    assert_eq!(bench.read(SCRIPT), TEXT);
}

#[test]
fn settings_add_rules_and_regrade_findings() {
    let Some(bench) = Bench::launching("0.5.16", SCRIPT, TEXT) else { return };
    let rule = "{id: mine, engine: sglang, from: ['--site-queue=*'], to: ['--max-queued-requests=*'], evidence: 'https://example.com'}";
    let text = TEXT.replace("--quantization marlin", "--site-queue 4");
    bench.sandbox.write(&format!("repo/{SCRIPT}"), text);
    bench.sandbox.write("repo/rules.yaml", format!("\u{feff}version: 1\r\nmigrations:\r\n- {rule}\r\n"));
    bench.sandbox.write("repo/inferx.toml", "[audit]\nrules = ['rules.yaml']\n");
    assert!(bench.run("0.5.21", &["one"]).exits(0).stdout.contains("+  --max-queued-requests 4 $MORE"));
    bench
        .sandbox
        .write("repo/inferx.toml", "[audit]\nrules = ['rules.yaml']\nseverity = {unknown = 'error'}\n");
    bench.run("0.5.21", &["one"]).exits(1);
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let Some(bench) = Bench::launching("0.5.16", SCRIPT, TEXT) else { return };
    let refusal = |version, family| bench.run(version, &[family, "--write"]).exits(2).stderr;
    assert!(refusal("0.5.21", "won").contains("won"));
    assert!(refusal("9.9.9", "one").contains("9.9.9"));
    for (settings, cause) in
        [("rules = ['absent.yaml']", "absent.yaml"), ("severity = {dead = 'note'}", "dead-variable")]
    {
        bench.sandbox.write("repo/inferx.toml", format!("[audit]\n{settings}\n"));
        assert!(refusal("0.5.21", "one").contains(cause));
    }
    assert_eq!(bench.read(SCRIPT), TEXT);
}

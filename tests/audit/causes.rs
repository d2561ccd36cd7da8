//! What breaks an upgrade beside a flag's name: on SGLang's wheels, and on a stand-in for vLLM's source.

use super::*;

const TABLE: &str = "benchmarks/multi_node/amd_utils/models.yaml";

/// With releases 0.1.0, 0.2.0 and 0.3.0 of the stand-in. The family has the first.
fn vllm(path: &str, text: &str) -> Option<Bench> {
    let bench = Bench::launching("0.1.0", path, &text.replace("SERVE", "vllm serve m"))?;
    let (arguments, registries) = (include_str!("vllm/arg_utils.py"), include_str!("vllm/registries.py"));
    let reads = "envs.is_set('VLLM_ASKED')  # 1\nenvs.VLLM_KEPT, envs.VLLM_OFF, envs.VLLM_ON, envs.VLLM_FLIPS, envs.VLLM_USE_TRACE";
    let files = [
        ("vllm/engine/arg_utils.py", arguments),
        ("vllm/entrypoints/cli/serve.py", "from vllm.engine.arg_utils import make_arg_parser"),
        ("vllm/envs.py", registries),
        ("vllm/kv_parsers.py", registries.split("environment_variables").next().unwrap()),
        ("vllm/worker/gpu.py", "  # 1"),
        ("vllm/v1/gpu.py", reads),
        ("requirements/common.txt", "torch==2.9\nray>=2.48  # 1"),
    ];
    for (release, (file, text)) in ["1", "2", "3"].into_iter().flat_map(|it| files.map(|file| (it, file))) {
        let is_kept = |line: &&str| line.split_once("  # ").is_none_or(|(_, only)| only.contains(release));
        let text = Vec::from_iter(text.lines().filter(is_kept)).join("\n");
        if !text.is_empty() {
            bench.sandbox.write(&format!("sources/vllm-0.{release}.0/{file}"), text);
        }
    }
    let sources = bench.sandbox.path("sources");
    Some(bench.running("vllm", "vllm/vllm-openai:v", sources))
}

/// Each case is a launch file, its first finding as `severity rule` or nothing, and a part of the remedy.
fn check(bench: impl Fn(&str) -> Option<Bench>, target: &str, cases: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (text, expected, remedy) in cases {
        let Some(bench) = bench(text) else { return };
        let report = bench.json(target, &["one"]);
        let first = findings(&report).find(|it| it["rule"] != "changed-default").unwrap_or(&Value::Null);
        let [severity, rule, said] =
            ["severity", "rule", "remedy"].map(|key| first[key].as_str().unwrap_or_default());
        let lacks_link = severity == "error" && !first["source"]["url"].is_string();
        if format!("{severity} {rule}").trim() != *expected || !said.contains(remedy) || lacks_link {
            wrong.push(format!("{text}: {first}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn vllm_script(target: &str, cases: &[(&str, &str, &str)]) {
    check(|text| vllm(SCRIPT, text), target, cases);
}

#[test]
fn values_are_held_to_their_types_and_ranges() {
    vllm_script(
        "0.2.0",
        &[
            ("SERVE --max-num-seqs 0", "error wrong-value", "int >= 1"),
            ("SERVE --max-num-seqs 4K", "error wrong-value", "int"),
            (r#"SERVE --executor """#, "error lost-choice", "ray"),
            (r#"X=; t && X=mp; [ -n "$X" ] && SERVE --executor "$X""#, "", ""),
            (r#"X=; A=(); [ -n "$X" ] && A+=(--max-num-seqs "$X"); SERVE "${A[@]}""#, "", ""),
            ("SERVE --speculative-config.tokens 1K", "error wrong-value", "int"),
            ("SERVE --max-num-batched-tokens 4K --max-num-seqs $N --attention-backend flash", "", ""),
            ("SERVE --speculative-config 3", "error wrong-value", "JSON object"),
            (r#"SERVE --speculative-config '{"tokens": 0}'"#, "error wrong-value", "> 0"),
            (r#"SERVE --speculative-config "{\"tokens\": $N, \"sampling\": \"$S\"}""#, "", ""),
            (
                r#"SERVE --speculative-config '{"sampling": "strict"}'"#,
                "error lost-choice",
                "standard, block",
            ),
            ("SERVE --speculative-config.sampling strict", "error lost-choice", "standard, block"),
            ("SERVE --speculative-config.enable_fast_path true", "error undeclared-key", "try fast_path"),
            ("VLLM_KEPT=true SERVE", "error wrong-value", "int"),
            ("SERVE --all2all-backend pplx", "error falls-back", "write gather"),
        ],
    );
    vllm_script(
        "0.3.0",
        &[
            ("SERVE --max-num-batched-tokens 4K --max-model-len auto", "", ""),
            ("SERVE --max-num-batched-tokens auto", "error wrong-value", "int"),
            ("SERVE --max-model-len 1G", "error wrong-value", "int"),
            ("SERVE --max-num-batched-tokens 0K", "error wrong-value", ">= 1"),
            (r#"SERVE --speculative-config '{"tokens": 1.5k}'"#, "", ""),
            (r#"SERVE --speculative-config '{"tokens": 0k}'"#, "error wrong-value", "> 0"),
            (r#"SERVE --speculative-config '{"tokens": "1k"}'"#, "error wrong-value", "int"),
            ("SERVE --speculative-config.tokens 1K", "", ""),
            ("SERVE --speculative-config.tokens 1.5K", "error wrong-value", "int"),
        ],
    );
    let sglang = |text: &str| Bench::launching("0.5.16", SCRIPT, &format!("sglang serve {text}"));
    check(
        sglang,
        "0.5.21",
        &[
            ("--page-size abc", "error wrong-value", "int"),
            ("--mem-fraction-static 80%", "error wrong-value", "float"),
            ("--page-size 1_024 --mem-fraction-static .8 --chunked-prefill-size -1", "", ""),
            ("--context-length 32k --max-total-tokens 1Mi --max-prefill-tokens 25.6k", "", ""),
            (r#"--page-size """#, "error wrong-value", "int"),
            ("--context-length 32K", "error wrong-value", "int"),
            ("--context-length auto", "error wrong-value", "int"),
            ("--fp8-gemm-runner-backend cutlass", "error removed-flag", "try --fp8-gemm-backend"),
        ],
    );
}

#[test]
fn a_lost_name_is_an_error_and_a_plugins_name_is_unknown() {
    let nested = r#"{"kv_connector_extra_config": {"connectors": [{"kv_connector": "P2pConnector"}]}}"#;
    vllm_script(
        "0.2.0",
        &[
            ("SERVE --tool-call-parser minimax", "error lost-name", "write minimax_m2"),
            ("SERVE --tool-call-parser minimax --tool-parser-plugin p.py", "warning unknown", ""),
            ("SERVE --tool-call-parser mine", "warning unknown", ""),
            ("SERVE --tool-call-parser hermes --quantization fp8", "", ""),
            ("SERVE --quantization gguf", "error lost-name", "awq, fp8"),
            ("pip install vllm-gguf-plugin; SERVE --quantization gguf", "warning unknown", ""),
            ("SERVE --attention-backend TREE", "error lost-choice", "write FLASH"),
            ("SERVE --kv-transfer-config.kv_connector P2pConnector", "error lost-name", "NixlConnector"),
            (&format!("SERVE --kv-transfer-config '{nested}'"), "error lost-name", "NixlConnector"),
        ],
    );
}

#[test]
fn programs_and_modules_that_the_image_has_lost_are_found() {
    vllm_script(
        "0.2.0",
        &[
            ("ray start --head; SERVE", "error dropped-dependency", "pip install 'ray>=2.48'"),
            ("SERVE --executor ray", "warning dropped-dependency", "pip install"),
            ("uv pip install 'ray[default]'; ray start --head; SERVE --executor ray", "", ""),
            ("SERVE & python3 -m vllm.worker.gpu", "error missing-module", ""),
            ("SERVE --worker-cls vllm.worker.gpu.Worker", "error missing-module", ""),
            ("python3 -m vllm.entrypoints.openai.api_server --model m", "error missing-module", "vllm serve"),
            ("SERVE --worker-cls vllm.v1.gpu.Worker & python3 -m http.server", "", ""),
        ],
    );
}

#[test]
fn a_removed_variable_that_was_off_is_not_called_harmless() {
    vllm_script(
        "0.3.0",
        &[
            ("VLLM_ASKED=0 SERVE", "error dead-variable", "by hand"),
            ("VLLM_FLIPS=0 SERVE", "error dead-variable", "by hand"),
            ("VLLM_USE_TRACE=0 SERVE", "error dead-variable", "try --use-trace"),
            ("VLLM_OFF=0 SERVE", "warning dead-variable", "old default"),
            ("VLLM_ON=1 SERVE", "note dead-variable", "harmless"),
        ],
    );
}

#[test]
fn a_dynamo_worker_is_held_to_its_own_parser() {
    let recipe = |text: &str| {
        vllm(RECIPE, &format!("backend:\n  type: vllm\n  vllm_config: {{decode: {{model: m, {text}}}}}\n"))
    };
    check(
        recipe,
        "0.2.0",
        &[
            ("enable-auto-tool-choice: true", "error server-only-flag", "delete"),
            ("tool_call_parser: hermes", "error server-only-flag", ""),
            ("headless: true", "warning unknown", ""),
            ("max-num-seqs: 4", "", ""),
        ],
    );
    let served = "frontend: {type: vllm}\nroles: {agg: {args: {enable-auto-tool-choice: true}}}\n";
    check(|text| vllm(RECIPE, text), "0.2.0", &[(served, "", "")]);
}

#[test]
fn the_launchers_own_flags_and_an_uninstalled_dynamo_are_checked() {
    let recipe = |text: &str| {
        vllm(RECIPE, &format!("{text}\n  type: vllm\n  vllm_config: {{decode: {{model: m}}}}\n"))
    };
    check(
        recipe,
        "0.1.0",
        &[
            ("backend:", "warning launcher-flag", "set_cuda_visible_devices: true"),
            ("backend:\n  set_cuda_visible_devices: true", "", ""),
        ],
    );
    check(recipe, "0.3.0", &[("backend:", "error launcher-flag", "srt-slurm")]);
    let Some(bench) = recipe("dynamo: {install: false}\nbackend:") else { return };
    assert_eq!(verdicts(&bench.json("0.2.0", &["one"])), ["incomplete"]);
}

#[test]
fn a_config_file_is_read_wherever_the_script_has_it() {
    let bench = |text: &str| {
        let bench = vllm(SCRIPT, text)?;
        bench.write(&SCRIPT.replace("dsr1_fp8_h200.sh", "beside.yaml"), "\u{feff}max_num_seqs: 0\r\n");
        Some(bench)
    };
    let written = |yaml: &str| format!("cat > c.yaml <<EOF\n{yaml}\nEOF\nSERVE --config ./c.yaml");
    check(
        bench,
        "0.2.0",
        &[
            (&written("speculative-config:\n  tokens: $N\n  sampling: strict"), "error lost-choice", ""),
            (&written("speculative-config: '{\"tokens\": $N, \"gone\": 1}'"), "error undeclared-key", ""),
            (&written("max-num-seqs: ${N}\ngone: false"), "", ""),
            (&written("$MORE"), "warning unknown", ""),
            ("echo 'gone: 1' >> c.yaml; SERVE --config c.yaml", "error removed-flag", ""),
            ("SERVE --config \"$(dirname \"$0\")/beside.yaml\"", "error wrong-value", ""),
            ("SERVE --config /etc/beside.yaml", "warning unknown", ""),
        ],
    );
}

#[test]
fn the_keys_of_a_written_config_file_are_migrated() {
    let script = |yaml: &str| format!("cat > c.yaml <<EOF\n{yaml}EOF\nsglang serve --config c.yaml\n");
    let before = "cuda-graph-max-bs: $N  # as many as run\ndisable-piecewise-cuda-graph: true\nprefill-round-robin-balance: false\n";
    let Some(bench) = Bench::launching("0.5.12", SCRIPT, &script(before)) else { return };
    let report = bench.json("0.5.21", &["one", "--write"]);
    let after = "cuda-graph-max-bs-decode: $N  # as many as run\ncuda-graph-backend-prefill: disabled\n";
    assert_eq!(bench.read(SCRIPT), script(after), "{}", report["findings"]);
}

#[test]
fn a_parser_is_never_changed_unattended() {
    let Some(bench) = vllm(SCRIPT, "SERVE --tool-call-parser minimax") else { return };
    let rule = "{id: a, engine: vllm, from: [--tool-call-parser=minimax], to: [--tool-call-parser=minimax_m2], evidence: 'https://example.com'}";
    bench.write("rules.yaml", format!("version: 1\nmigrations: [{rule}]\n"));
    bench.write("inferx.toml", "[audit]\nrules = ['rules.yaml']\n");
    let report = bench.json("0.2.0", &["one"]);
    assert_eq!((added(&report), verdicts(&report)), (vec![], vec!["incompatible"]));
    assert!(report["findings"][0]["remedy"].as_str().unwrap().contains("never changed unattended"));
}

#[test]
fn only_defaults_that_can_touch_the_family_are_shown() {
    let shown = |text: &str, args: &[&str]| {
        let report = vllm(SCRIPT, text)?.json("0.2.0", args);
        let has_note = findings(&report).any(|it| it["subject"] == "--lora-rank");
        Some((has_note, report["families"][0]["unrelated_defaults"].as_u64().unwrap()))
    };
    let Some(plain) = shown("SERVE", &["one"]) else { return };
    assert_eq!(plain, (false, 1));
    assert_eq!(shown("SERVE", &["one", "--notes"]), Some((true, 0)));
    assert_eq!(shown("VLLM_LORA=1 SERVE", &["one"]), Some((true, 0)));
}

#[test]
fn amds_table_is_read_and_migrated_by_model() {
    let table = |flag: &str| {
        format!(
            "R1:\n  base_flags: \"--tp 8 {flag} 16 --log-level \\\"info\\\"\"\nOther:\n  dp_flags: --gone\n"
        )
    };
    let submit = "cd benchmarks/multi_node/amd_utils\n";
    let Some(bench) =
        Bench::launching("0.5.12", "benchmarks/multi_node/dsr1_fp8_mi355x_sglang-disagg.sh", submit)
    else {
        return;
    };
    let master =
        bench.read(MASTER).replace("DeepSeek-R1-0528", "R1").replace("dynamo-sglang", "sglang-disagg");
    let master =
        master.replace("h200", "mi355x").replace(", additional-settings: [CONFIG_FILE=recipes/one.yaml]", "");
    bench.write(MASTER, master.replace("v0.5.12", "v0.5.12-rocm720-mi35x"));
    bench.add_family("two", &[]);
    let loader = "eval \"$(python3 -c \"load('$MODELS_YAML'); print(f'MODEL_BASE_FLAGS={flags}')\")\"";
    bench.write(
        &TABLE.replace("models.yaml", "server.sh"),
        format!("{loader}\nsglang serve $MODEL_BASE_FLAGS\n"),
    );
    bench.write(TABLE, table("--cuda-graph-max-bs"));

    let alone = bench.json("0.5.21-rocm720-mi35x", &["one", "--write"]);
    assert!(alone["findings"][0]["remedy"].as_str().unwrap().contains("shared with two"), "{alone:#}");
    assert_eq!(bench.read(TABLE), table("--cuda-graph-max-bs"));
    let both = bench.json("0.5.21-rocm720-mi35x", &["one", "two", "--write"]);
    assert_eq!(bench.read(TABLE), table("--cuda-graph-max-bs-decode"), "{both:#}");
}

#[test]
fn the_guard_holds_config_files_and_tables_to_what_a_command_may_change() {
    use inferx_config::{
        edit::guard_changes,
        files::{Changes, MemoryFiles},
        repo::Repository,
    };

    let single = include_str!("single-node.yaml").replace("VERSION", "0.5.12");
    let multi = include_str!("multi-node.yaml")
        .replace("VERSION", "0.5.12")
        .replace("dynamo-sglang", "sglang-disagg");
    let multi = multi.replace(", additional-settings: [CONFIG_FILE=recipes/one.yaml]", "");
    let script = "cat > c.yaml <<EOF\ntp-size: 8\npage-size: 1\nEOF\nsglang serve --config c.yaml\n";
    let table = "DeepSeek-R1-0528:\n  base_flags: --tp-size 8 --page-size 1\n  size: 3\nOther:\n  base_flags: --x 4\n";
    for (master, path, text) in [(single, SCRIPT, script), (multi, TABLE, table)] {
        let files = MemoryFiles::new().with(MASTER, master).with(path, text);
        let repo = Repository::load(std::sync::Arc::new(files)).unwrap();
        let passes = |old: &str, new: &str| {
            let changes = Changes::new().with_edit(path, text, text.replacen(old, new, 1));
            guard_changes(&repo, &changes, &["one"]).is_ok()
        };
        assert!(passes(" 1\n", " 64\n"), "{path}");
        for (old, new) in
            [(" 8", " 4"), (" 1\n", " $(id)\n"), (" 1\n", " 1`id`\n"), (": 3", ": 5"), ("x 4", "x 5")]
        {
            assert!(!text.contains(old) || !passes(old, new), "{path}: {new}");
        }
    }
}

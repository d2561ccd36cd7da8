//! vLLM on its real wheels, and TensorRT-LLM and ATOM on stand-ins for their source.

use super::*;

const TRT_SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_trt.sh";

fn vllm(version: &str, path: &str, text: &str) -> Option<Bench> {
    let wheels = wheels::folder(&["vllm==0.25.1", "vllm==0.35.0"])?;
    let bench = Bench::launching(
        version,
        path,
        &text.replace("sglang serve", "vllm serve m").replace("--tp", "-tp"),
    )?;
    Some(bench.running("vllm", "vllm/vllm-openai:v", wheels))
}

/// The second version lacks the key `enable_padding`.
fn tensorrt_llm(path: &str, text: &str) -> Option<Bench> {
    let bench = Bench::launching("1.3.0rc14", path, text)?;
    for (file, text) in wheels::tensorrt_llm() {
        bench.sandbox.write(&format!("sources/tensorrt_llm-1.3.0rc14/{file}"), text);
        let later = text.replace("rc14", "rc24").replace("enable_padding", "padding");
        bench.sandbox.write(&format!("sources/tensorrt_llm-1.3.0rc24/{file}"), later);
    }
    let sources = bench.sandbox.path("sources");
    Some(bench.running("trt", "nvcr.io/nvidia/tensorrt-llm/release:", sources))
}

fn summary(report: &Value) -> Vec<String> {
    let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
    let shown = findings(report).filter(|it| it["severity"] != "note");
    shown.map(|it| ["severity", "rule", "subject", "line"].map(|key| text(&it[key])).join(" ")).collect()
}

#[test]
#[ignore = "needs 1 GB of wheels: INFERX_LARGE_WHEELS=1 scripts/test audit --ignored"]
fn every_vllm_rule_is_needed_and_works_between_its_fixtures() {
    migrations::try_rules("vllm", |old, text| vllm(old, SCRIPT, text));
}

#[test]
#[ignore = "needs 1 GB of wheels: INFERX_LARGE_WHEELS=1 scripts/test audit --ignored"]
fn finds_a_planted_vllm_flag_and_key_and_migrates_inside_json() {
    let json = r#"'{"use_fp4_indexer_cache": true,"backend":"FLASHINFER"}'"#;
    let migrated =
        |text: &str| text.replace(r#""use_fp4_indexer_cache": true"#, r#""indexer_kv_dtype": "mxfp4""#);
    let script = format!(
        "vllm serve m --max_num_seqs 8 --attention-config {json} \\\n--planted \\\n--speculative-config \"{{\\\"metod\\\": $M}}\"\n"
    );
    let Some(bench) = vllm("0.25.1", SCRIPT, &script) else { return };
    let report = bench.json("0.35.0", &["one", "--write"]);
    assert_eq!(
        summary(&report)[..2],
        ["error removed-flag --planted 2", "error undeclared-key --speculative-config.metod 3"]
    );
    assert_eq!(
        (bench.read(SCRIPT), added(&report)[0]),
        (script.clone(), migrated(&script).lines().next().unwrap())
    );

    let recipe = format!("engine: vllm\nroles:\n  agg:\n    args:\n      attention-config: {json}\n");
    let Some(bench) = vllm("0.25.1", RECIPE, &recipe) else { return };
    bench.run("0.35.0", &["one", "--write"]).exits(0);
    assert_eq!(bench.read(RECIPE), migrated(&recipe));
}

#[test]
fn checks_the_keys_of_a_tensorrt_llm_recipe() {
    let recipe = "backend:
  type: trtllm
  trtllm_config:
    decode:
      kv_cache_config: {dtype: fp8, planted: 1}
      cuda_graph_config: {enable_padding: true}
";
    let Some(bench) = tensorrt_llm(RECIPE, recipe) else { return };
    assert_eq!(
        summary(&bench.json("1.3.0rc24", &["one"])),
        [
            "error undeclared-key cuda_graph_config.enable_padding 6",
            "warning undeclared-key kv_cache_config.planted 5"
        ]
    );
}

#[test]
fn checks_the_options_file_that_a_tensorrt_llm_script_writes() {
    let script = "FILE=options.yml
cat > $FILE << EOF
max_batch_size: $CONC
cuda_graph_config:
    enable_padding: true
EOF
mpirun -n 1 trtllm-serve $MODEL --tp_size=$TP --planted --extra_llm_api_options=$FILE
";
    let Some(bench) = tensorrt_llm(SCRIPT, script) else { return };
    bench.sandbox.write(&format!("repo/{TRT_SCRIPT}"), script);
    assert_eq!(
        summary(&bench.json("1.3.0rc24", &["one"])),
        ["error undeclared-key cuda_graph_config.enable_padding 5", "warning removed-flag --planted 7"]
    );
}

#[test]
fn checks_the_keys_that_a_variable_brings_into_that_file() {
    let script = "GRAPHS=
if t; then GRAPHS=\"cuda_graph_config:
    enable_padding: true\"; fi
cat > options.yml << EOF
max_batch_size: 8
$GRAPHS
EOF
trtllm-serve $MODEL --extra_llm_api_options=options.yml
";
    let Some(bench) = tensorrt_llm(SCRIPT, script) else { return };
    bench.sandbox.write(&format!("repo/{TRT_SCRIPT}"), script);
    assert_eq!(
        summary(&bench.json("1.3.0rc24", &["one"])),
        ["error undeclared-key cuda_graph_config.enable_padding 3"]
    );
}

#[test]
fn atom_is_read_at_a_release_or_a_commit_and_a_snapshot_with_neither_is_unknown() {
    let script = "export ATOM_FUSE=1\npython3 -u -m atom.entrypoints.openai_server --model $MODEL -tp $TP --kv-cache-dtype fp8 --level 3\n";
    let Some(bench) = Bench::launching("0.1.3", SCRIPT, "") else { return };
    bench.write(&SCRIPT.replace("h200", "mi355x_atom"), script);
    for (file, text) in wheels::atom() {
        bench.sandbox.write(&format!("sources/ATOM-0.1.3/{file}"), text);
        bench.sandbox.write(&format!("sources/ATOM-0.1.4/{file}"), text);
        let later = text.replace("--level", "--tier").replace("ATOM_FUSE", "ATOM_JOIN");
        bench.sandbox.write(&format!("sources/ATOM-abc1234/{file}"), later);
    }
    bench.write(MASTER, bench.read(MASTER).replace("h200", "mi355x"));
    let sources = bench.sandbox.path("sources");
    let bench = bench.running("atom", "rocm/atom:rocm7.2.4_ubuntu24.04_py3.12_atom", sources);
    assert_eq!(verdicts(&bench.json("0.1.4", &["one"])), ["proceed"]);
    assert_eq!(
        summary(&bench.json("20260820-abc1234", &["one"])),
        ["error dead-variable ATOM_FUSE 1", "error removed-flag --level 2"]
    );
    // Snapshots are months ahead of the releases, so the newest release does not stand in.
    assert!(bench.run("20260820", &["one"]).exits(2).stdout.starts_with("one was not audited: "));
}

#[test]
fn a_preview_of_dynamos_image_holds_the_engine_that_its_own_tag_asks_for() {
    let recipe = "backend: {type: trtllm, trtllm_config: {decode: {max_batch_size: 1}}}\n";
    let Some(bench) = tensorrt_llm(RECIPE, recipe) else { return };
    for (tag, engine) in [("1.3.0", "rc1"), ("1.3.0-dev.1", "rc14"), ("1.3.0-deepseek-v4-dev.1", "rc24")] {
        let project = format!("[project.optional-dependencies]\ntrtllm = ['tensorrt-llm==1.3.0{engine}']\n");
        bench.sandbox.write(&format!("sources/dynamo-{tag}/pyproject.toml"), project);
        bench.sandbox.write(&format!("sources/dynamo-{tag}/components/src/dynamo/trtllm/main.py"), "");
    }
    let bench = Bench { images: "nvcr.io/nvidia/ai-dynamo/tensorrtllm-runtime:", ..bench };
    for (tag, engine) in [("1.3.0-dev.1-cuda13", "1.3.0rc14"), ("1.3.0-deepseek-v4-dev.1", "1.3.0rc24")] {
        assert_eq!(bench.json(tag, &["one"])["families"][0]["new"]["revision"], engine);
    }
}

#[test]
#[ignore = "needs 1 GB of wheels: INFERX_LARGE_WHEELS=1 scripts/test audit --ignored"]
fn vllms_words_are_cut_as_its_parser_cuts_them() {
    let cases = [
        ("m -O3", None),
        ("m -O 2 --enforce-eager", None),
        ("m -O=3", None),
        ("m -O$LEVEL", None),
        ("m -qfp8", None),
        ("--enforce-eager m", None),
        ("m --served-model-name a b", None),
        ("m --enforce-eager $FLAG value", None),
        ("m -tp $(t && echo 1 || echo 2)", None),
        ("m -O.mode=3", Some("removed-flag")),
        ("m -O", Some("removed-flag")),
        ("m --enable-prefix-caching false", Some("wrong-arity")),
        ("m --enable-prefix-caching=false", Some("wrong-arity")),
        ("--model m --trust-remote-code true", Some("wrong-arity")),
        ("m --max-num-seqs --port 1", Some("wrong-arity")),
        ("m extra", Some("stray-word")),
        (r#"m --port 1 """#, Some("stray-word")),
        (r#"m --root-path """#, None),
        ("$MODEL --port 1 extra", Some("stray-word")),
        ("m -O3 extra", Some("stray-word")),
        ("m --model other", Some("stray-word")),
        ("--enforce-eager m --trust-remote-code true", Some("stray-word")),
    ];
    let mut wrong = Vec::new();
    for (words, rule) in cases {
        let Some(bench) = vllm("0.25.1", SCRIPT, &format!("vllm serve {words}\n")) else { return };
        let report = bench.json("0.35.0", &["one"]);
        let errors = findings(&report).filter(|it| it["severity"] == "error");
        if !errors.map(|it| it["rule"].as_str().unwrap()).eq(rule) {
            wrong.push(format!("{words}: {:?}", summary(&report)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

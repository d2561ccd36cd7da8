//! The real SGLang and vLLM, in the installation that `scripts/needs/rehearsal` sets up.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::PathBuf};

use inferx_adapters::{
    engines::EngineSources,
    rehearsal::{self, Installation},
};
use inferx_registry::Catalog;
use inferx_rehearsal::{Rehearser, Verdict};
use inferx_testkit::{Output, Sandbox, shared, wheels, workspace};
use serde_json::Value;

use crate::{NEW, case};

const VLLM: &str = "vllm/vllm-openai:v0.35.0";

struct Bench {
    sandbox: Sandbox,
    cache: PathBuf,
    wheels: PathBuf,
}

impl Bench {
    /// With the model `org/model` in `models`.
    fn new() -> Option<Self> {
        let (cache, mut sandbox) = (wheels::rehearsal_cache()?, Sandbox::new());
        sandbox.set_env("INFERX_CACHE_DIR", cache.to_str().unwrap());
        sandbox.copy(&workspace().join("tests/rehearsal/model"), "models/org/model");
        Some(Self {
            sandbox,
            cache,
            wheels: wheels::folder(&["sglang==0.5.19", "sglang==1.0.1", "vllm==0.35.0"])?,
        })
    }

    fn rehearse(&self, words: &str) -> Output {
        let common = ["rehearse", "--models", "models", "--wheels", self.wheels.to_str().unwrap()];
        self.sandbox.inferx(&Vec::from_iter(common.into_iter().chain(words.split(' '))))
    }

    /// Each file's command, by the file's name.
    fn verdicts(&self, words: &str) -> BTreeMap<String, Value> {
        let document = self.rehearse(&format!("--format json {words}")).json();
        let commands = document["commands"].as_array().unwrap().iter();
        commands
            .map(|it| (it["file"].as_str().unwrap().rsplit('/').next().unwrap().to_owned(), it.clone()))
            .collect()
    }
}

#[track_caller]
fn assert_says(command: &Value, verdict: &str, words: &str, line: u64) {
    let said = format!("{} {}", command["message"], command["reason"]);
    assert!(command["verdict"] == verdict && said.contains(words) && command["line"] == line, "{command:#}");
}

#[test]
fn sglang_judges_commands_and_its_releases_are_compared() {
    let Some(bench) = Bench::new() else { return };
    let write = |name: &str, model: &str, flags: &str| {
        let script = format!(
            "python3 -m sglang.launch_server --model-path {model} --trust-remote-code \\\n  {flags}\n"
        );
        bench.sandbox.write(&format!("in/{name}.sh"), script);
    };
    write("good", "org/model", "--tp $TP --port $PORT");
    write("clash", "/mnt/model", "--enable-hierarchical-cache --disable-radix-cache");
    write("absent", "org/absent", "--tp 2");
    write("coded", "org/coded", "--tp 2");
    bench.sandbox.write(
        "models/org/coded/config.json",
        r#"{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}"#,
    );
    bench.sandbox.write("models/org/coded/own.py", "raise SystemExit('the code of a model ran')");
    let all =
        bench.verdicts(&format!("--file in --gpu h200 --set TP=2 --from lmsysorg/sglang:v0.5.19 --to {NEW}"));
    assert_says(&all["good.sh"], "accepted", "", 1);
    assert!(all["good.sh"]["changes"].as_array().is_some_and(|it| !it.is_empty()), "{:#}", all["good.sh"]);
    assert_says(&all["clash.sh"], "rejected", "mutually exclusive", 2);
    assert_says(&all["absent.sh"], "unknown", "no config of org/absent", 1);
    assert_says(&all["coded.sh"], "unknown", "custom code", 1);
}

#[test]
fn vllm_judges_commands_and_their_variables() {
    let Some(bench) = Bench::new() else { return };
    bench.sandbox.write("in/good.sh", "vllm serve org/model --max-num-seqs 8\n");
    bench.sandbox.write("in/long.sh", "vllm serve org/model \\\n  --max-model-len 65536\n");
    bench.sandbox.write(
        "in/allowed.sh",
        "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 vllm serve org/model --max-model-len 65536\n",
    );
    bench.sandbox.write(
        "in/dropped.sh",
        "export VLLM_ALLOW_LONG_MAX_MODEL_LEN=1\nenv -i vllm serve org/model --max-model-len 65536\n",
    );
    let headless = "vllm serve org/model --headless --data-parallel-size 2";
    bench.sandbox.write("in/headless.sh", format!("{headless} --data-parallel-size-local 1\n"));
    bench.sandbox.write("in/counted.sh", format!("{headless} --api-server-count 2\n"));
    bench.sandbox.write("in/idle.sh", format!("{headless} --data-parallel-size-local 0\n"));
    bench
        .sandbox
        .write("in/several.sh", "vllm serve org/model --data-parallel-size 2 --api-server-count 2\n");
    let ranks = "vllm serve org/model --data-parallel-size 2";
    bench.sandbox.write("in/lora.sh", format!("VLLM_ALLOW_RUNTIME_LORA_UPDATING=1 {ranks}\n"));
    bench.sandbox.write("in/empty.sh", "vllm serve org/model --root-path \"${ROOT:-}\"\n");
    bench.sandbox.write("in/extra.sh", "vllm serve org/model --seed 1 \"${EXTRA:-}\"\n");
    let all = bench.verdicts(&format!("--file in --gpu b200 --to {VLLM}"));
    assert_says(&all["lora.sh"], "rejected", "cannot be used with api_server_count > 1", 1);
    assert_says(&all["empty.sh"], "accepted", "", 1);
    assert_says(&all["extra.sh"], "rejected", "unrecognized arguments", 1);
    assert_says(&all["dropped.sh"], "unknown", "VLLM_ALLOW_LONG_MAX_MODEL_LEN is not known", 2);
    assert_says(&all["headless.sh"], "accepted", "", 1);
    assert_says(&all["several.sh"], "accepted", "", 1);
    assert_says(&all["counted.sh"], "rejected", "cannot be used with --headless", 1);
    assert_says(&all["idle.sh"], "rejected", "must be > 0 in headless mode", 1);
    assert_says(&all["good.sh"], "accepted", "", 1);
    assert_says(&all["allowed.sh"], "accepted", "", 1);
    assert_says(&all["long.sh"], "rejected", "max_model_len (65536)", 2);
}

/// A stand-in for SGLang, whose import says what it can reach.
const PRYING: &str = r#"
import os, socket
with socket.socket() as client:
    connects = client.connect_ex(("127.0.0.1", PORT)) == 0
raise ValueError(f"variable={'HF_TOKEN' in os.environ} file={os.path.exists('FILE')} port={connects}")
"#;

#[test]
fn engine_code_reaches_no_variable_file_or_port_of_the_users() {
    let Some(mut bench) = Bench::new() else { return };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    bench.sandbox.write("a.sh", "sglang serve --model-path org/model\n");
    bench.sandbox.set_env("HF_TOKEN", "not-a-real-token");
    let code = PRYING.replace("PORT", &listener.local_addr().unwrap().port().to_string());
    let code = code.replace("FILE", bench.sandbox.path("a.sh").to_str().unwrap());
    bench.wheels = bench.sandbox.path("");
    let mut wheel =
        zip::ZipWriter::new(fs::File::create(bench.wheels.join("sglang-0.0.1-py3-none-any.whl")).unwrap());
    for (name, text) in
        [("sglang/__init__.py", &*code), ("sglang-0.0.1.dist-info/METADATA", "Name: sglang\n")]
    {
        wheel.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut wheel, text.as_bytes()).unwrap();
    }
    wheel.finish().unwrap();
    let all = bench.verdicts("--file a.sh --gpu h200 --to lmsysorg/sglang:v0.0.1");
    fs::remove_dir_all(bench.cache.join("rehearsal/releases/sglang-0.0.1")).unwrap();
    assert_says(&all["a.sh"], "unknown", "variable=False file=False port=False", 1);
}

#[test]
fn without_isolation_nothing_is_run() {
    let Some(mut bench) = Bench::new() else { return };
    bench.sandbox.write(
        "bin/bwrap",
        "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n",
    );
    fs::set_permissions(bench.sandbox.path("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = bench.sandbox.path("bin");
    bench.sandbox.set_env("PATH", path.to_str().unwrap());
    bench.sandbox.write("a.sh", "vllm serve org/model\n");
    let output = bench.rehearse(&format!("--file a.sh --gpu b200 --to {VLLM}")).exits(3);
    assert!(output.stdout.contains("unknown: rehearsal: engine code cannot be isolated here"), "{output}");
}

#[test]
fn a_cap_on_memory_gives_unknown() {
    let Some(bench) = Bench::new() else { return };
    let installation = Installation::in_folder(bench.cache.join("rehearsal"));
    let stage = rehearsal::Sandbox::new(installation, EngineSources::default().with_folder(&bench.wheels));
    let stage = stage.with_models(bench.sandbox.path("models")).with_limits(60, 40 << 20);
    let rehearsed =
        Rehearser::new(&stage, &Catalog::default()).rehearse(vec![case("--model-path org/model")]);
    assert!(
        matches!(&rehearsed[0].verdict, Verdict::Unknown(why) if why.contains("ended early")),
        "{rehearsed:?}"
    );
}

#[test]
fn it_says_how_to_set_it_up() {
    let mut sandbox = Sandbox::new();
    let output = sandbox.inferx(&["rehearse", "--file", ".", "--gpu", "h200", "--to", VLLM]).exits(2);
    assert!(output.stderr.contains("run `inferx rehearse --setup`"), "{output}");
    sandbox.set_env("PATH", "");
    assert!(sandbox.inferx(&["rehearse", "--setup"]).exits(2).stderr.contains("neither micromamba nor uv"));
}

#[test]
#[ignore = "it takes about five minutes"]
fn the_verdicts_on_real_commands_are_the_engines_own() {
    let (Some(bench), Some(data)) = (Bench::new(), shared("rehearsal")) else { return };
    bench.sandbox.copy(&data.join("models"), "models");
    let text = fs::read_to_string(data.join("commands.jsonl")).unwrap();
    let known = Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let quoted = |word: &Value| format!("'{}'", word.as_str().unwrap().replace('\'', r"'\''"));
    for (index, it) in known.iter().enumerate() {
        let exports = it["env"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("export {name}={}\n", quoted(value)));
        let program = if it["engine"] == "vllm" { "vllm serve" } else { "python3 -m sglang.launch_server" };
        let words = it["argv"].as_array().unwrap().iter().map(|word| format!(" \\\n  {}", quoted(word)));
        let script = String::from_iter(exports.chain([program.to_owned()]).chain(words));
        bench.sandbox.write(&format!("{}/{index}.sh", it["gpu"].as_str().unwrap()), script + "\n");
    }
    let mut counts = BTreeMap::<_, f64>::new();
    for gpu in inferx_rehearsal::Gpu::ALL.iter().map(|it| it.name) {
        for (file, found) in bench.verdicts(&format!("--file {gpu} --gpu {gpu} --to {NEW} --to {VLLM}")) {
            let case = &known[file.trim_end_matches(".sh").parse::<usize>().unwrap()];
            let (is_good, verdict) =
                (case["accepted"] == true, found["verdict"].as_str().unwrap().to_owned());
            if verdict != if is_good { "accepted" } else { "rejected" } {
                println!("{}: {verdict} {} {}", case["id"], found["message"], found["reason"]);
            }
            *counts.entry((is_good, verdict)).or_default() += 1.0;
        }
    }
    println!("{counts:?}");
    let share = |is_good, verdict: &str| {
        let all = known.iter().filter(|it| it["accepted"] == is_good).count() as f64;
        counts.get(&(is_good, verdict.to_owned())).unwrap_or(&0.0) / all
    };
    assert!(
        share(true, "rejected") == 0.0 && share(true, "accepted") >= 0.9 && share(false, "rejected") >= 0.85
    );
}

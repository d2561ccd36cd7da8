//! What is believed of an exception, and what is asked of the engine.

use std::sync::Arc;

use inferx_audit::deploy::Reading;
use inferx_config::{files::MemoryFiles, shell::Given, yaml::Location};
use inferx_rehearsal::{Case, Gpu, Phase, Start, Variable, Verdict};
use serde_json::{Value, json};

use crate::{NEW, case, moved, passed, raised, rehearse};

const WORDS: &str =
    "--model-path org/model --tensor-parallel-size 8 --attention-backend trtllm_mla --nnodes 3";

/// The model alone passes, and anything more gets this reply.
fn verdict(case: Case, reply: &Value) -> Verdict {
    let is_bare = |words: &str| words == "--model-path org/model";
    rehearse(case, |_, words, _| if is_bare(words) { passed() } else { reply.clone() }).0.verdict
}

#[track_caller]
fn assert_unknown(verdict: Verdict, reason: &str) {
    assert!(matches!(&verdict, Verdict::Unknown(why) if why.contains(reason)), "{verdict:?}");
}

#[test]
fn a_rejection_quotes_the_engine_and_points_at_the_setting() {
    for (message, line) in [
        ("tp_size must be divisible by number of nodes", 4),
        ("TRTLLM MLA backend is only supported on Blackwell GPUs", 7),
        ("argument --nnodes: invalid choice", 8),
        ("SGLANG_OLD was removed", 20),
        ("This will not do", 1),
    ] {
        let mut case = case(WORDS);
        case.command.environment.push(Variable::new(
            "SGLANG_OLD",
            Some("1"),
            Some(Location::new("serve.sh", 20, 0..0)),
        ));
        let Verdict::Rejected(rejection) = verdict(case, &raised("resolve", message)) else {
            panic!("{message}")
        };
        assert_eq!((&*rejection.message, rejection.location.line()), (message, line));
    }
}

#[test]
fn a_fault_of_the_harness_is_unknown() {
    let with = |key: &str, value: Value| {
        let mut reply = raised("resolve", "no");
        reply["raised"][key] = value;
        reply
    };
    for (reply, reason) in [
        (json!({"fault": "it ran out of time"}), "out of time"),
        (with("types", json!(["ValueError", "MemoryError"])), "out of memory"),
        (with("types", json!(["ValueError", "ModuleNotFoundError", "ImportError"])), "lacks"),
        (with("types", json!(["FileNotFoundError", "OSError"])), "lacks"),
        (with("is_deliberate", json!(false)), "lacks"),
        (raised("import", "no"), "lacks"),
        (raised("resolve", "Unknown backend <stub>"), "lacks"),
        (raised("resolve", "This backend needs deep_ep. Please install it."), "lacks"),
        (raised("resolve", "Please pass trust_remote_code=True"), "lacks"),
    ] {
        assert_unknown(verdict(case(WORDS), &reply), reason);
    }
    let with_file = case("--model-path org/model --lora-paths /mnt/adapter");
    assert_unknown(verdict(with_file, &raised("resolve", "Nothing is in /mnt/adapter")), "lacks");
    assert_unknown(rehearse(case(WORDS), |_, _, _| raised("resolve", "no")).0.verdict, "the model alone");
}

#[test]
fn the_cold_process_has_the_last_word() {
    let when_cold = |cold: Value| {
        let answer = move |_: &str, words: &str, start| match start {
            Start::Cold => cold.clone(),
            _ if words.contains("--nnodes") => raised("resolve", "no"),
            _ => passed(),
        };
        rehearse(case(WORDS), answer).0.verdict
    };
    assert_eq!(when_cold(passed()), Verdict::Accepted);
    assert_unknown(when_cold(json!({"fault": "it died"})), "it died");
    assert_eq!(when_cold(raised("resolve", "no")).as_str(), "rejected");
}

#[test]
fn an_old_image_that_refuses_what_has_run_discredits_the_harness() {
    let (mut of_family, reply) = (moved(case(WORDS)), raised("resolve", "no"));
    assert_eq!(verdict(of_family.clone(), &reply).as_str(), "rejected");
    of_family.family = Some("one".into());
    assert_unknown(verdict(of_family, &reply), "SGLang 0.5.12 refuses the command too");
}

#[test]
fn a_build_or_a_patched_engine_may_take_what_its_release_refuses() {
    let (mut snapshot, mut patched, reply) = (case(WORDS), case(WORDS), raised("resolve", "no"));
    snapshot.target = "lmsysorg/sglang-rocm:v0.5.17-rocm720-mi35x-20260818".parse().unwrap();
    assert_unknown(verdict(snapshot, &reply), "is not exactly SGLang 0.5.17");
    patched.command.patch = Some(Location::new("serve.sh", 9, 0..0));
    assert_unknown(verdict(patched, &reply), "serve.sh:9 changes the engine");
}

#[test]
fn a_command_with_a_gap_is_never_accepted_and_only_the_parser_can_reject_it() {
    for (words, reason) in [
        ("--model-path org/model --tp $TP", "--tp is `$TP`"),
        ("--model-path org/model --tp=$TP", "--tp is `$TP`"),
        ("--model-path org/model $EXTRA", "`$EXTRA`"),
        ("--model-path org/model --port 80 $EXTRA", "`$EXTRA`"),
        ("--model-path org/model --config a.yaml", "`a.yaml` are not read"),
        ("--model-path $MODEL --tp 8", "the model is `$MODEL`"),
        ("--model-path org/other --tp 8", "no config of org/other"),
        ("--tp 8", "names no model"),
    ] {
        let (rehearsed, jobs) = rehearse(case(words), |_, _, _| passed());
        assert_unknown(rehearsed.verdict, reason);
        assert!(jobs.iter().all(|job| job.until == Phase::Parse), "{words}");
    }
    let guessed = || case("--model-path org/model --dtype $DTYPE --page-size x");
    assert_unknown(verdict(guessed(), &raised("parse", "argument --dtype: invalid choice: '1'")), "$DTYPE");
    assert_eq!(
        verdict(guessed(), &raised("parse", "argument --page-size: invalid int")).as_str(),
        "rejected"
    );
    assert_eq!(
        verdict(guessed(), &raised("parse", "unrecognized arguments: --dtype=1")).as_str(),
        "rejected"
    );
}

#[test]
fn secrets_and_what_belongs_to_the_machine_reach_no_job() {
    let mut case =
        case("--api-key hunter2 --model=org/model --port $PORT --disaggregation-ib-device mlx5_0 $@");
    let names = ["HF_TOKEN", "VLLM_API_KEY", "MY_SECRET_1", "LD_PRELOAD", "PYTHONPATH", "SGLANG_A"];
    case.command.environment.extend(names.map(|name| Variable::new(name, Some("hunter2"), None)));
    let (rehearsed, jobs) = rehearse(case, |_, _, _| passed());
    assert_eq!(rehearsed.verdict, Verdict::Accepted);
    assert_eq!(jobs[0].argv.join(" "), "--model-path org/model --port 8000");
    assert_eq!(Vec::from_iter(jobs[0].environment.keys()), ["SGLANG_A"]);
}

#[test]
fn a_rejection_shows_no_secret() {
    for message in [
        "unrecognized arguments: --api-kee planted-value --tp 8",
        "unrecognized arguments: --api-keys=planted-value",
        r#"argument --nnodes: bad input_value='{"extra_con...ssword":"planted"},}'"#,
    ] {
        let Verdict::Rejected(it) = verdict(case(WORDS), &raised("parse", message)) else {
            panic!("{message}")
        };
        assert!(it.message.starts_with(&message[..33]) && !it.message.contains("planted"), "{}", it.message);
    }
}

#[test]
fn a_branch_that_may_be_another_gpus_is_not_rejected() {
    let launch = format!("python3 -m sglang.launch_server {WORDS}");
    let verdict_of = |script: String| {
        let (files, names) = (Arc::new(MemoryFiles::new().with("serve.sh", script)), ["serve.sh".to_owned()]);
        let (reading, gpu) = (Reading::given(files, &names, Given::some([])), Gpu::named("h200").unwrap());
        let case = Case::of_files(&reading, &names, gpu, None, |_| NEW.parse().unwrap()).remove(0);
        verdict(case, &raised("resolve", "only on Blackwell"))
    };
    assert_unknown(
        verdict_of(format!("if is_b200; then {launch}; else {launch} --other; fi")),
        "this branch",
    );
    assert_eq!(verdict_of(format!("ready || exit\n{launch}")).as_str(), "rejected");
}

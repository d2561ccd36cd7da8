use inferx_audit::family::SettingEdit;

use super::*;
use crate::diagnose::Diagnoser;

/// What each fix would make of a setting that has `value`, in order.
fn tried(engine: Engine, log: &str, value: Option<&str>, changes: &[[&str; 3]]) -> Vec<String> {
    let reading = Diagnoser::default().read("server.log", log.as_bytes()).unwrap();
    let changes = changes.iter().map(|[name, old, new]| StartupChange::new(*name, *old, *new)).collect();
    let (diagnosis, choices) = (reading.error().unwrap(), reading.choices());
    let failure = Failure { diagnosis, engine, gpu: "b300", concurrency: 64, choices, changes };
    let edits = failure.fixes().into_iter().flat_map(|fix| fix.edits);
    let moved =
        edits.filter_map(|(names, turn)| Some((names, turn.of(value).filter(|it| Some(&**it) != value)?)));
    moved.map(|(names, new)| format!("{} {new}", names[0])).collect()
}

const OOM: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";

#[test]
fn each_rule_fits_its_own_example() {
    let rules = rules::built_in();
    for rule in rules.known.iter().chain(&rules.small_cache) {
        let example = rule.example.as_ref().unwrap();
        let reading = Diagnoser::default().read("log", example.as_bytes()).unwrap();
        assert!(rule.stated(&reading.error().unwrap().text).is_some(), "{}", rule.id);
    }
}

#[test]
fn the_fraction_goes_down_in_steps_to_its_floor() {
    let next = |value| tried(Engine::Sglang, OOM, Some(value), &[]).into_iter().next();
    assert_eq!(next("0.92").unwrap(), "--mem-fraction-static 0.87");
    assert_eq!(next("0.82").unwrap(), "--mem-fraction-static 0.8");
    assert_eq!(next("0.72").unwrap(), "--mem-fraction-static 0.7");
    assert_eq!([next("0.7"), next("0.6"), next("$X")], [None, None, None]);
}

#[test]
fn a_fraction_that_is_not_set_starts_from_what_the_engine_took() {
    let logged = format!("server_args=ServerArgs(mem_fraction_static=0.861)\n{OOM}");
    assert_eq!(tried(Engine::Sglang, &logged, None, &[])[0], "--mem-fraction-static 0.811");
    assert_eq!(tried(Engine::Sglang, OOM, None, &[]), [""; 0]);
    assert_eq!(tried(Engine::Vllm, OOM, None, &[])[0], "--gpu-memory-utilization 0.85");
}

#[test]
fn the_phase_chooses_the_setting() {
    let first = |engine, line: &str, value| {
        tried(engine, &format!("{line}\n{OOM}"), Some(value), &[]).into_iter().next()
    };
    assert_eq!(
        first(Engine::Sglang, "Capture cuda graph begin.", "512").unwrap(),
        "--cuda-graph-max-bs-decode 256"
    );
    assert_eq!(
        first(Engine::Sglang, "Capture cuda graph begin.", "96").unwrap(),
        "--cuda-graph-max-bs-decode 64"
    );
    assert_eq!(
        first(Engine::Vllm, "Model loading took 9 GiB", "32768").unwrap(),
        "--max-num-batched-tokens 16384"
    );
    assert_eq!(first(Engine::Vllm, "Starting to load model m", "0.9"), None);
    assert_eq!(
        tried(Engine::Vllm, "slurmstepd: error: Detected 1 oom_kill event", Some("0.9"), &[]),
        [""; 0]
    );
}

#[test]
fn a_small_cache_raises_the_fraction_and_never_lowers_it() {
    let small = "ValueError: 4.1 GiB KV cache is needed, which is larger than the available KV cache memory (4.0 GiB).";
    let estimate = "VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS 0";
    assert_eq!(tried(Engine::Vllm, small, Some("0.9"), &[]), ["--gpu-memory-utilization 0.93", estimate]);
    assert_eq!(tried(Engine::Vllm, small, Some("0.95"), &[]), [estimate]);
    let taken = "ValueError: Free memory on device (2/121 GiB) on startup is less than desired GPU memory utilization";
    assert_eq!(tried(Engine::Vllm, taken, Some("0.9"), &[])[0], "--gpu-memory-utilization 0.85");
}

#[test]
fn room_for_requests_never_falls_below_a_points_concurrency() {
    let stated = |most| {
        format!(
            "ValueError: it exceeds available Mamba cache blocks. Please lower max_num_seqs to at most {most}"
        )
    };
    assert_eq!(tried(Engine::Vllm, &stated(856), None, &[])[0], "--max-num-seqs 856");
    assert!(tried(Engine::Vllm, &stated(32), None, &[]).iter().all(|it| !it.contains("seqs")));
}

#[test]
fn a_message_may_name_a_backend_but_no_way_around_a_check() {
    let asked = |advice: &str| {
        tried(Engine::Sglang, &format!("ValueError: it is not supported. {advice}"), None, &[])
    };
    assert_eq!(
        asked("Please use --attention-backend triton and set SGLANG_X=1."),
        ["--attention-backend triton", "SGLANG_X 1"]
    );
    for advice in [
        "Set SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1",
        "Set SGLANG_SKIP_SGL_KERNEL_VERSION_CHECK=1",
        "Use --trust-remote-code true",
        "Set --attention-backend to another",
        "It fails when using --attention-backend fa3",
        "Use --attention-backend $(id)",
    ] {
        assert_eq!(asked(advice), [""; 0], "{advice}");
    }
}

#[test]
fn a_changed_default_gets_its_old_value_unless_the_family_chose_it() {
    let changes = [
        ["max_prefill_tokens", "16384", "65536"],
        ["attention_backend", "fa3", "fa4"],
        ["kv_cache_dtype", "a", "b"],
    ];
    let crash = "RuntimeError: CUDA error: an illegal memory access was encountered";
    assert_eq!(
        tried(Engine::Sglang, crash, None, &changes),
        ["--attention-backend fa3", "--max-prefill-tokens 16384"]
    );
    assert_eq!(tried(Engine::Sglang, crash, Some("own"), &changes), [""; 0]);
    assert_eq!(tried(Engine::Sglang, OOM, None, &changes), ["--max-prefill-tokens 16384"]);
}

fn edit(old: &str, new: &str) -> SettingEdit {
    let [old, new] = [old, new].map(|it| Some(it.to_owned()).filter(|it| it != "-"));
    SettingEdit::new("--a", old, new)
}

#[test]
fn a_siblings_number_moves_a_setting_only_its_own_way() {
    let fix = Fix::like(&[edit("0.92", "0.87")], Default::default());
    let of = |value| fix.edits[0].1.of(value).unwrap();
    assert_eq!([of(Some("0.95")), of(Some("0.8")), of(None)], ["0.87", "0.8", "0.87"]);
}

#[test]
fn going_on_is_no_swing_and_going_back_is() {
    let swings = |[a, b, c]: [&str; 3]| swings_back(&edit(b, c), &edit(a, b));
    assert!(swings(["0.9", "0.85", "0.88"]) && swings(["x", "y", "x"]) && swings(["-", "y", "-"]));
    assert!(!swings(["0.9", "0.85", "0.8"]) && !swings(["x", "y", "z"]));
}

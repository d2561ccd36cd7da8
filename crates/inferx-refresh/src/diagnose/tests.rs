use std::io::{self, Read};

use proptest::{prelude::*, test_runner::RngSeed};

use super::{signature::entries, *};

/// Reads a log, and checks on the way that its excerpt reads the same.
fn read_named(name: &str, log: &str) -> Reading {
    let diagnoser = Diagnoser::default();
    let reading = diagnoser.read(name, log.as_bytes()).unwrap();
    let excerpt = diagnoser.excerpt(name, log.as_bytes()).unwrap();
    assert_eq!(diagnoser.read(name, excerpt.as_bytes()).unwrap(), reading, "from the excerpt:\n{excerpt}");
    reading
}

fn read(log: &str) -> Reading {
    read_named("job.log", log)
}

#[track_caller]
fn error(log: &str) -> Diagnosis {
    read(log).error().expect("an error").clone()
}

#[track_caller]
fn check(log: &str, expected: Option<(Class, u64)>) {
    let reading = read(log);
    assert_eq!(reading.error().map(|error| (error.class, error.line)), expected, "{:?}", reading.error());
}

fn traceback(exception: &str) -> String {
    format!(
        "Traceback (most recent call last):\n  File \"/opt/e/run.py\", line 9, in main\n    load()\n{exception}\n"
    )
}

#[test]
fn each_signature_decides_its_own_example() {
    let catalogue = Catalogue::built_in();
    for entry in entries() {
        let matched = catalogue.matches(entry.example.as_bytes()).and_then(|matches| matches.pattern);
        assert_eq!(matched.map(|pattern| &pattern.id), Some(&entry.id), "{}", entry.example);
    }
}

#[test]
fn classes_are_named_as_in_json() {
    for class in Class::ALL {
        assert_eq!(serde_json::to_value(class).unwrap(), class.as_str());
        assert_eq!(class.as_str().parse(), Ok(*class));
    }
}

#[test]
fn sees_through_stamps_colours_and_rank_prefixes() {
    let stamp = "2026-09-10T00:50:38.1234567Z";
    let line = "\x1b[1;36m(Worker pid=7)\x1b[0;0m \x1b[35mModuleNotFoundError\x1b[0m: No module named 'a.b'";
    for prefix in [format!("\u{feff}{stamp} "), format!("bench\tLaunch\t{stamp} ")] {
        let error = error(&format!("{prefix}+ echo 'CUDA error'\r\n{prefix}{line}\r\n"));
        assert_eq!(error.text, "(Worker pid=7) ModuleNotFoundError: No module named 'a.b'");
        assert_eq!((error.line, error.module.as_deref()), (2, Some("a.b")));
    }
}

#[test]
fn a_printed_script_is_not_its_output() {
    check("##[group]Run bench\necho 'Run failed: No space left on device'\n##[endgroup]\nok", None);
    check(
        "##[group]Run bench\n##[endgroup]\nNo space left on device",
        Some((Class::InfrastructureTransient, 3)),
    );
}

#[test]
fn warnings_are_not_errors_but_errors_may_mention_levels() {
    check("WARNING 09-10 00:50:38 [ops.py:20] Failed to import with ImportError: libcuda.so.1", None);
    check("gpu-1:7:7 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file", None);
    check("RuntimeError: NCCL error: invalid usage (run with NCCL_DEBUG=WARN)", Some((Class::EngineBug, 1)));
}

#[test]
fn a_cause_beats_the_fallout_that_was_printed_before_it() {
    let log =
        "RuntimeError: Connection closed by peer\nError: worker 2 is gone\nHIP out of memory\nCUDA error: x";
    check(log, Some((Class::OutOfMemory, 3)));
}

#[test]
fn a_failure_without_a_cause_is_unknown() {
    check("working\n##[error]Process completed with exit code 1.", Some((Class::Unknown, 2)));
}

#[test]
fn a_chained_exception_explains_a_bare_one() {
    let (first, second) = (
        traceback("KeyError: 'new_moe'"),
        traceback("ValueError: Transformers does not recognize this architecture"),
    );
    let chain = "\nDuring handling of the above exception, another exception occurred:\n\n";
    check(&format!("{first}{chain}{second}"), Some((Class::DependencyIncompatible, 11)));
    check(&format!("{first}{second}"), Some((Class::EngineBug, 4)));
}

#[test]
fn what_the_server_survived_counts_only_if_the_run_fails() {
    let survived = traceback("ImportError: no optional kernels") + "Application startup complete.\n";
    check(&survived, None);
    check(&format!("{survived}CUDA error: out of memory"), Some((Class::OutOfMemory, 6)));
    check(&format!("{survived}Process completed with exit code 1"), Some((Class::DependencyIncompatible, 4)));
}

#[test]
fn an_exception_of_the_code_that_checks_settings_is_a_rejected_setting() {
    let raised = |files: &[&str], exception: &str| {
        let frames: String = files.iter().map(|it| format!("  File \"/opt/{it}\", line 9, in f\n")).collect();
        error(&format!("Traceback (most recent call last):\n{frames}{exception}\n")).class
    };
    let (settings, model) = ("vllm/config/speculative.py", "vllm/models/m.py");
    assert_eq!(
        raised(&[model, settings], "ValueError: the draft needs a block size"),
        Class::FlagIncompatible
    );
    assert_eq!(raised(&[settings, model], "ValueError: the draft needs a block size"), Class::EngineBug);
    assert_eq!(raised(&[settings], "AttributeError: 'list' object has no attribute 'to'"), Class::EngineBug);
}

#[test]
fn an_import_that_the_engine_can_do_without_hides_nothing() {
    let optional =
        "ERROR 09-10 00:50:38 [config.py:29] Failed to import kernels. Error: No module named 'k'\n";
    check(&format!("{optional}Application startup complete."), None);
    check(&format!("{optional}CUDA error: out of memory"), Some((Class::OutOfMemory, 2)));
    check(&format!("{optional}Process completed with exit code 1"), Some((Class::DependencyIncompatible, 1)));
}

#[test]
fn the_reason_that_pyxis_passes_on_beats_its_own_lines() {
    let log = |reason: &str| {
        [
            "failed to import docker image",
            "printing enroot log file:",
            "    [INFO] Fetching",
            reason,
            "couldn't start container",
        ]
        .map(|line| format!("slurmstepd: error: pyxis: {line}\n"))
        .concat()
    };
    check(&log("    mkdir: cannot create directory '/run/e'"), Some((Class::InfrastructureTransient, 4)));
    check(
        &log("    [ERROR] URL https://r/v2/a/manifests/1 returned error code: 404"),
        Some((Class::ImageUnavailable, 4)),
    );
}

#[test]
fn an_exception_whose_name_is_in_lower_case_is_one() {
    check(&traceback("transfers._bindings.linkError: no route"), Some((Class::Unknown, 4)));
}

#[test]
fn a_retried_download_is_not_the_cause() {
    let retried = "curl: (6) Could not resolve host: example.org\nattempt 1 failed; retrying in 60s\n";
    check(retried, None);
    check(&format!("{retried}x: error: unrecognized arguments: --a"), Some((Class::FlagIncompatible, 3)));
}

#[test]
fn teardown_is_not_a_failure() {
    let noise = traceback("RuntimeError: the loop is gone") + "BrokenPipeError: [Errno 32] Broken pipe\n";
    check(&format!("##[error]The operation was canceled.\n{noise}"), None);
    check(&format!("Exception ignored in: <function f>\n{}", traceback("TypeError: x")), None);
    check(&noise, Some((Class::EngineBug, 4)));
}

#[test]
fn names_the_node_and_the_path() {
    let missing =
        "slurmstepd: error: pyxis: --container-mounts: source path does not exist: /scratch/m-1.5\n";
    let failed = error(&format!(
        "{missing}srun: error: n0: task 1: Killed\nsrun: error: n1: task 0: Exited with exit code 1"
    ));
    assert_eq!((failed.node.as_deref(), failed.path.as_deref()), (Some("n1"), Some("/scratch/m-1.5")));
    assert_eq!(error(&format!("salloc: Nodes n2 are ready for job\n{missing}")).node.as_deref(), Some("n2"));
    let named = read_named("logs/gpu-11_decode_w0.out", missing);
    assert_eq!(named.error().unwrap().node.as_deref(), Some("gpu-11"));
    assert_eq!(error(missing).node, None);
}

#[test]
fn names_what_was_rejected() {
    assert_eq!(error("x: error: unrecognized arguments: --a-b=-1 -2 --c d-e").flags, ["--a-b", "--c"]);
    assert_eq!(error("x: error: ambiguous option: --bs could match --bs-a, --bs-b").flags, ["--bs"]);
    assert_eq!(error("x: error: argument --kind/-k: invalid choice: 'z'").flags, ["--kind", "-k"]);
    let import = error("ImportError: cannot import name 'Parser' from 'engine.args' (/opt/args.py)");
    assert_eq!((import.module.as_deref(), import.name.as_deref()), (Some("engine.args"), Some("Parser")));
}

#[test]
fn the_same_failure_is_known_again() {
    let same = |a, b| error(a).is_same_failure(&error(b));
    assert!(same(
        "[rank0]: OutOfMemoryError: CUDA out of memory. Tried to allocate 32.00 MiB. GPU 0",
        "[2026-09-10 01:02:03 TP5] OutOfMemoryError: CUDA out of memory. Tried to allocate 1.5 GiB. GPU 5",
    ));
    assert!(!same("KeyError: 'gate'", "KeyError: 'router'"));
    assert!(!same("error: unrecognized arguments: --fp4-gemm", "error: unrecognized arguments: --fp8-gemm"));
}

#[test]
fn across_logs_the_earliest_cause_wins() {
    let logs = [
        ("job.log", "2026-09-10T00:00:01.0000000Z Server died before becoming healthy".to_owned()),
        ("late.log", "ERROR 09-10 00:09:00 [core.py:1] CUDA error: misaligned address".to_owned()),
        ("early.log", format!("[2026-09-10 00:08:00 TP1] hit: {}", traceback("MemoryError"))),
    ];
    let all: Reading = logs.iter().map(|(name, log)| read_named(name, log)).collect();
    assert_eq!(all.error().unwrap().file, "early.log");
}

#[test]
fn a_passing_log_gives_its_deprecations_and_accept_length() {
    let old = "/opt/a.py:7: FutureWarning: pynvml is deprecated\n  warnings.warn('deprecated')\n";
    let reading = read(&format!(
        "{old}[2026-09-10 00:00:01 TP0] --bs is deprecated\n[2026-09-10 00:00:02 TP1] --bs is deprecated\n\
         Decode batch, accept len: 2.00, accept rate: 0.5\nINFO Mean acceptance length: 3.00, Accepted: 1\n"
    ));
    assert_eq!(reading.deprecations(), ["FutureWarning: pynvml is deprecated", "--bs is deprecated"]);
    assert_eq!(reading.deprecations_since(&read(old)), ["--bs is deprecated"]);
    assert_eq!((reading.error(), reading.accept_length()), (None, Some(2.5)));
    assert_eq!(read(old).accept_length(), None);
}

#[test]
fn secrets_are_never_quoted() {
    let diagnoser = Diagnoser::default().with_secret("plantedplain");
    for secret in [
        "plantedplain",
        "hf_plantedABCDEFGHIJKLMNOP",
        "ghp_planted0123456789",
        "https://me:planted@example.org/x",
        "Authorization: Bearer planted",
        "MODAL_TOKEN_SECRET=planted",
        "'api_key': 'planted'",
        "--hf-token planted",
        "https://example.org/x?sig=planted",
    ] {
        let log = format!("{secret} is deprecated\nRuntimeError: refused {secret} today");
        let reading = diagnoser.read("job.log", log.as_bytes()).unwrap();
        let shown = format!("{reading:?}{diagnoser:?}").replace(['\\', '"'], "");
        let excerpt = diagnoser.excerpt("job.log", log.as_bytes()).unwrap();
        assert!(!shown.contains("planted") && !excerpt.contains("planted"), "{excerpt}");
        assert!(reading.error().unwrap().text.ends_with(" today"));
    }
}

#[test]
fn an_endless_line_is_read_to_its_end() {
    for length in [(64 << 10) - 10, 1 << 20] {
        let log = io::repeat(b'.')
            .take(length)
            .chain(&b" No space left on device "[..])
            .chain(io::repeat(0xff).take(9999));
        let reading = Diagnoser::default().read("job.log", log).unwrap();
        let error = reading.error().unwrap();
        assert!(error.line == 1 && error.text.contains("No space left") && error.text.chars().count() <= 600);
    }
}

#[test]
fn an_archive_is_not_a_healthy_log() {
    for head in [&b"\x28\xb5\x2f\xfd"[..], b"PK\x03\x04", b"E\0r\0r\0", b"\0\0\0\0"] {
        assert_eq!(Diagnoser::default().read("x", head).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}

#[test]
fn custom_signatures_come_first() {
    let signatures = vec![
        Signature::harmless("probe", "^selftest: ").unwrap(),
        Signature::new("quota", Class::Readiness, "WARNING quota of (?<path>\\S+)").unwrap(),
    ];
    let diagnoser = Diagnoser::default().with_signatures(signatures).unwrap();
    let reading = diagnoser.read("x", &b"selftest: CUDA error: x\nWARNING quota of home"[..]).unwrap();
    let error = reading.error().unwrap();
    assert_eq!((error.signature.as_str(), error.path.as_deref()), ("quota", Some("home")));
    assert!(Signature::harmless("open", "(").is_err() && Signature::harmless("all", ".*").is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_mix_of_lines_reads_the_same_from_its_excerpt(picks in prop::collection::vec(any::<prop::sample::Index>(), 0..12)) {
        static LINES: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
            let cues = ["Traceback (most recent call last):", "srun: error: n1: task 0: Exited with exit code 1", "Node: n2"];
            entries().into_iter().map(|entry| entry.example).chain(cues.map(String::from)).collect()
        });
        read(&picks.iter().map(|pick| pick.get(&LINES).as_str()).collect::<Vec<_>>().join("\n"));
    }

    #[test]
    fn any_bytes_around_an_error_leave_it_printable(noise in prop::collection::vec(any::<u8>(), 0..900)) {
        let log = [b"start\nKeyError: ", &noise[..]].concat();
        let reading = Diagnoser::default().read("x", &log[..]).unwrap();
        prop_assert!(!reading.error().unwrap().text.contains(char::is_control));
    }
}

//! `inferx diagnose` on long logs in the shape of a GitHub job's.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use inferx_refresh::diagnose::Diagnoser;
use inferx_testkit::{Sandbox, shared};
use serde_json::{Value, json};

const STARTUP: &str = include_str!("startup.log");
const SERVING: &str = include_str!("serving.log");
const TEARDOWN: &str = include_str!("teardown.log");
const FAILED: &str = "Received sigquit from a child process. It usually means the child failed.\n\
                      srun: error: gpu-07: task 0: Exited with exit code 1\n\
                      ##[error]Process completed with exit code 1.\n";

fn stamped(parts: &[&str]) -> String {
    parts
        .iter()
        .flat_map(|part| part.lines())
        .map(|line| format!("2026-09-10T00:50:38.1234567Z {line}\n"))
        .collect()
}

#[test]
fn every_real_failure_is_found_inside_a_long_log() {
    let Some(cases) = shared("cases") else { return };
    let serving = SERVING.repeat(200);
    let before = STARTUP.lines().count() + serving.lines().count();
    let read = |name| fs::read_to_string(cases.join(name)).unwrap();
    let cases = read("failure-lines.jsonl") + &read("failure-lines-engines.jsonl");
    assert!(cases.lines().count() > 50);
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        for prefix in
            ["", "[rank5]: ", "\x1b[1;36m(Worker_TP1 pid=77)\x1b[0;0m ERROR 09-10 00:55:00 [core.py:9] "]
        {
            let failure = format!("{prefix}{}", case["log"].as_str().unwrap());
            let log = stamped(&[STARTUP, &serving, &failure, SERVING, FAILED, TEARDOWN]);
            let reading = Diagnoser::default().read("job.log", log.as_bytes()).unwrap();
            let error = reading.error().unwrap();
            assert_eq!(json!(error.class), case["class"], "{error:?}");
            assert!((1..=failure.lines().count()).contains(&(error.line as usize - before)), "{error:?}");
            assert_eq!(error.node.as_deref(), Some("gpu-07"));
        }
    }
}

#[test]
fn a_real_server_that_never_became_ready_is_not_healthy() {
    let Some(logs) = shared("server-logs") else { return };
    let diagnose =
        |name| Sandbox::new().inferx(&["diagnose", logs.join(name).to_str().unwrap(), "--format", "json"]);
    for name in ["dead-while-loading.log", "dead-at-debug-level.log"] {
        let document = diagnose(name).exits(1).json();
        assert!(document["phase"].is_string() && document["next_step"].is_string(), "{document}");
    }
    for name in ["sglang-0.5.19.log", "sglang-1.0.1.log", "vllm-backend-before.log", "vllm-backend-after.log"]
    {
        assert_eq!(diagnose(name).exits(0).json()["class"], Value::Null);
    }
}

#[test]
fn a_server_that_dies_after_it_was_ready_is_not_healthy_and_a_prompt_is_no_error() {
    let error = |line: &str| {
        let log = format!("The server is fired up and ready to roll!\n{line}\n");
        Diagnoser::default().read("server.log", log.as_bytes()).unwrap().error().map(|it| it.text.clone())
    };
    for line in [
        "SIGQUIT received. signum=None, frame=None. It usually means one child failed.",
        "Subprocess scheduler_0 (pid=123) crashed with exit code -9. Triggering SIGQUIT for cleanup...",
        "mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 9 (Killed).",
        "MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD",
        "RuntimeError: bad args Namespace(model=1)",
        "RuntimeError: Command '['sglang', '--api-key', 'planted-key']' failed",
        "RuntimeError: curl -u bob:planted-key failed",
    ] {
        assert!(error(line).is_some_and(|it| !it.contains("planted")), "{line}");
    }
    assert_eq!(error("Finish: obj=GenerateReqInput(text='why RuntimeError: CUDA out of memory')"), None);
}

#[test]
fn a_healthy_log_matches_nothing_and_reports_what_is_new() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", stamped(&[STARTUP, &SERVING.repeat(500), TEARDOWN]));
    sandbox.write("old.log", "/usr/lib/cuda.py:1: FutureWarning: The pynvml package is deprecated.");
    let document = sandbox.inferx(&["diagnose", "job.log", "--format", "json"]).exits(0).json();
    for key in ["class", "file", "line", "text"] {
        assert_eq!(document.get(key), Some(&Value::Null), "{document}");
    }
    insta::assert_snapshot!(sandbox.inferx(&["diagnose", "job.log", "--since", "old.log"]), @r"
    --- stderr
    note: the start-ups were not compared, since the logs on one side show none
    --- stdout
    No error found.
    Mean speculative accept length: 2.50
    Deprecation warnings:
      --cuda-graph-max-bs is deprecated and will be removed in a later release.
    --- exit 0
    ");
}

#[test]
fn the_cause_in_a_server_log_beats_the_job_log_and_a_cancelled_sibling() {
    let sandbox = Sandbox::new();
    sandbox.write("run/a-sibling.txt", stamped(&["##[error]The operation was canceled.", TEARDOWN]));
    sandbox.write("run/job.txt", stamped(&[FAILED]));
    sandbox.write("run/logs/gpu-11_decode_w0.out", "FileNotFoundError: Model path does not exist: /raid/m\n");
    insta::assert_snapshot!(sandbox.inferx(&["diagnose", "run"]), @r"
    --- stdout
    run/logs/gpu-11_decode_w0.out:1: readiness
      FileNotFoundError: Model path does not exist: /raid/m
      node: gpu-11
      path: /raid/m
      signature: missing-weights
    Next: Stage the weights, the tokenizer or the mount on every node, and run it again.
    --- exit 1
    ");
    sandbox.inferx(&["diagnose", "run/a-sibling.txt"]).exits(0);
}

#[test]
fn settings_add_signatures() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", "selftest: CUDA error: planted\nclient evicted by oss-3\n");
    let settings = |pattern| {
        let signature =
            format!("{{ id = 'lustre', class = 'infrastructure-transient', pattern = '{pattern}' }}");
        sandbox.write(
            "inferx.toml",
            format!("[diagnose]\nharmless = ['^selftest']\nsignatures = [{signature}]"),
        );
        sandbox.inferx(&["diagnose", "job.log", "--format", "json"])
    };
    let document = settings(r"evicted by (?<node>\S+)").exits(1).json();
    assert_eq!(
        (&document["class"], &document["node"]),
        (&json!("infrastructure-transient"), &json!("oss-3"))
    );
    assert!(settings("evicted (").exits(2).stderr.contains("inferx.toml: [diagnose]: signature `lustre`"));
}

const ERROR: &str = "torch.OutOfMemoryError: CUDA out of memory.\n";
/// `ready` and a line break, through `bzip2`.
const BZIP2: &[u8] = b"BZh91AY\x26SY\x3a\xa15\xd0\x00\x00\x02A\x80\x00\x10\x26\x00\x10\x20\x20\x00\x22\x18h0\x02\xc2\x98\x5d\xc9\x14\xe1B\x40\xea\x84\xd7\x40";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn what_cannot_be_read_is_never_healthy() {
    let sandbox = Sandbox::new();
    let packed = gzip(STARTUP);
    let utf16: Vec<u8> = ERROR.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes, cause) in [
        ("empty.log", &b""[..], "empty"),
        ("blank.log", b"\xef\xbb\xbf \r\n\n", "empty"),
        ("empty.log.gz", &gzip(""), "empty"),
        ("server.log.bz2", BZIP2, "binary"),
        ("headless.log", &packed[4..], "binary"),
        ("zeros.log", &[0; 100_000], "binary"),
        ("unmarked.log", &utf16, "binary"),
        ("cut.log.gz", &packed[..packed.len() / 2], "cannot read"),
    ] {
        let (folder, file) = (format!("of-{name}"), format!("of-{name}/{name}"));
        sandbox.write(&file, bytes);
        for path in [folder, file] {
            let stderr = sandbox.inferx(&["diagnose", &path]).exits(2).stderr;
            assert!(stderr.contains(&path) && stderr.contains(cause), "{stderr}");
        }
    }
    sandbox.write("none/weights.bin", "");
    for (path, cause) in
        [("gone.log", "No such file"), ("none", "no .log"), ("/bin/sh", "binary"), ("-", "empty")]
    {
        assert!(sandbox.inferx(&["diagnose", path]).exits(2).stderr.contains(cause), "{path}");
    }
}

#[test]
fn an_unread_log_spoils_only_a_clean_result() {
    let sandbox = Sandbox::new();
    sandbox.write("run/job.err", "");
    sandbox.write("run/server.log", SERVING);
    sandbox.inferx(&["diagnose", "run"]).exits(0);
    sandbox.write("run/server.log.1.bz2", BZIP2);
    sandbox.inferx(&["diagnose", "run"]).exits(2);
    sandbox.write("run/server.log", ERROR);
    assert!(sandbox.inferx(&["diagnose", "run"]).exits(1).stderr.contains("server.log.1.bz2"));
}

#[test]
fn rotated_logs_are_read_oldest_first() {
    for (older, newer) in [
        ("server.log.1", "server.log"),
        ("server.log.old", "server.log"),
        ("server.log.10.gz", "server.log.2"),
        ("a.LOG-20260101.gz", "a.LOG-20260102"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write(&format!("run/{older}"), if older.ends_with(".gz") { gzip(ERROR) } else { ERROR.into() });
        sandbox.write(&format!("run/{newer}"), "KeyError: 'later'\n");
        let document = sandbox.inferx(&["diagnose", "run", "--format", "json"]).exits(1).json();
        assert_eq!(document["file"], format!("run/{older}"));
    }
}

#[test]
fn byte_order_marks_and_stray_bytes_change_nothing() {
    for (last, expected) in [(ERROR, Some(2)), ("ready\n", None)] {
        let text = format!("loading the weights\r\n{last}");
        let marked = format!("\u{feff}{text}");
        for log in [
            marked.clone().into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            [b"caf\xe9 \xff\0", text.as_bytes()].concat(),
            [&[0; 200_000], text.as_bytes()].concat(),
        ] {
            let reading = Diagnoser::default().read("job.log", &log[..]).unwrap();
            assert_eq!(reading.error().map(|error| error.line), expected);
        }
    }
}

#[test]
fn a_variable_that_is_named_like_a_secret_is_hidden_by_value() {
    for (name, value, printed) in [
        ("WANDB_API_KEY", "planted0123", "planted0123"),
        ("PGPASSWORD", r"planted\it's", r"planted\\it\'s"),
        ("db_pass", "planted/a b", "planted%2Fa%20b"),
        ("DEPLOY_KEY", "planted-one\nplanted-two\n", r"planted-one\nplanted-two\n"),
        ("SITE_TOKEN", "shared-planted", "shared-planted"),
    ] {
        let mut sandbox = Sandbox::new();
        let plain = [("MAX_TOKENS", "131072"), ("HF_TOKEN_PATH", "/etc/hub"), ("USE_AUTH", "true")];
        for (name, value) in plain.into_iter().chain([("A_TOKEN", "shared"), (name, value)]) {
            sandbox.set_env(name, value);
        }
        sandbox.write("job.log", format!("RuntimeError: ['login', '{printed}'] 131072 /etc/hub true"));
        let shown = sandbox.inferx(&["diagnose", "job.log"]).exits(1).stdout;
        assert!(!shown.contains("planted") && shown.contains("'] 131072 /etc/hub true"), "{name}: {shown}");
    }
}

#[test]
fn the_benchmarks_own_verdict_is_quoted_unless_a_cause_explains_it() {
    let verdict = "FAIL: request failure rate 100.0% exceeds 5% threshold (0/40 completed)";
    let first_error = |cause: &str| {
        let log =
            stamped(&[STARTUP, SERVING, cause, verdict, "##[error]Process completed with exit code 1."]);
        let reading = Diagnoser::default().read("job.log", log.as_bytes()).unwrap();
        reading.error().map(|error| (json!(error.class), error.text.clone())).unwrap()
    };
    assert_eq!(first_error(""), (json!("unknown"), verdict.to_owned()));
    assert_eq!(first_error("TypeError: enable_x was removed in Engine 1.0; use --y").0, "flag-incompatible");
}

#[test]
fn a_secrets_name_needs_no_underscore() {
    let secret = ["SSHPASS", "DBPASS", "NGCKEY", "BASICAUTH", "DBPWD", "BYPASS_TOKEN"];
    let plain = ["TOKENIZERS_PARALLELISM", "MAX_TOKENS", "BYPASS_CACHE", "OLDPWD", "GIT_AUTHOR_NAME"];
    for name in secret.iter().chain(&plain) {
        let mut sandbox = Sandbox::new();
        sandbox.set_env(name, "planted");
        sandbox.write("job.log", "RuntimeError: bad planted\n");
        let said = sandbox.inferx(&["diagnose", "job.log"]).exits(1).stdout;
        assert_eq!(said.contains("planted"), plain.contains(name), "{name}: {said}");
    }
}

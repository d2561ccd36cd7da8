//! Runs `inferx outdated` on the real snapshot, and prints its time, peak memory and requests:
//! against a real registry, then a stand-in with 10,000 tags a repository and 50 ms a request.
//!
//! `cargo build --release -p inferx-cli && cargo bench --bench outdated`

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

use std::{
    collections::BTreeSet,
    fs,
    ops::Bound,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use inferx_testkit::{
    Reply, Request, Sandbox, Server, binary,
    registry::{Auth, DockerRegistry, History, Snapshot, mirror_settings},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const RUNS: usize = 5;
const TAGS: usize = 10_000;
const LATENCY: Duration = Duration::from_millis(50);

fn main() {
    let sandbox = Sandbox::new();
    let Some(mut snapshot) = Snapshot::install(&sandbox) else { return };
    let Some(registry) = DockerRegistry::start(Auth::Anonymous) else { return };
    snapshot.mirror_to(&registry);
    let github = snapshot.history.clone().serve();
    sandbox.write("inferx.toml", registry.as_mirror() + &History::settings(&github));
    measure("docker-registry", &sandbox, || [registry.requests().len(), github.requests().len()]);

    snapshot.tags.values_mut().for_each(pad);
    let history = snapshot.history.clone();
    let github = slow(move |request| history.answer(request));
    let registry = slow(move |request| answer(&snapshot, request));
    sandbox.write("inferx.toml", mirror_settings(registry.url()) + &History::settings(&github));
    measure("10,000 tags, 50 ms", &sandbox, || [registry.requests().len(), github.requests().len()]);
}

/// The median time and the highest peak of several runs, each with an empty cache.
fn measure(name: &str, sandbox: &Sandbox, requests: impl Fn() -> [usize; 2]) {
    let mut runs: Vec<_> = (0..RUNS).map(|_| run(sandbox)).collect();
    runs.sort();
    let peak = runs.iter().map(|&(_, peak)| peak).max().unwrap() as f64 / 1024.0;
    let (seconds, [registry, github]) =
        (runs[RUNS / 2].0.as_secs_f64(), requests().map(|count| count / RUNS));
    println!(
        "{name:<20} {seconds:>6.3} s  peak {peak:>5.1} MiB  {registry} registry and {github} GitHub requests"
    );
}

/// The time, and the peak in KiB as last seen before the process ended.
fn run(sandbox: &Sandbox) -> (Duration, u64) {
    let cache = tempfile::tempdir().unwrap();
    let mut command = sandbox.command(binary());
    command.args(["outdated", "--format", "json"]).env("INFERX_CACHE_DIR", cache.path());
    let started = Instant::now();
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let watcher = thread::spawn(move || {
        let mut highest = 0;
        while let Some(peak) = peak(&status) {
            highest = peak;
            thread::sleep(Duration::from_millis(1));
        }
        highest
    });
    let output = child.wait_with_output().unwrap();
    let elapsed = started.elapsed();
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && document["families"].as_array().unwrap().len() == 208);
    (elapsed, watcher.join().unwrap())
}

fn peak(status: &str) -> Option<u64> {
    let text = fs::read_to_string(status).ok()?;
    text.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

fn slow(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(move |request| {
        thread::sleep(LATENCY);
        answer(request)
    })
}

/// Adds old releases, dated builds and nightlies.
fn pad(tags: &mut BTreeSet<String>) {
    let old = (0..).map(|number: usize| {
        let (patch, month, day) = (number / 4, 1 + number % 12, 1 + number % 28);
        match number % 4 {
            0 => format!("v0.1.{patch}-cu130"),
            1 => format!("v0.1.{patch}-rocm720-mi35x-2025{month:02}{day:02}"),
            2 => format!("nightly-dev-cu13-2025{month:02}{day:02}-a{number:07x}"),
            _ => format!("0.1.0rc{patch}"),
        }
    });
    tags.extend(old.take(TAGS - tags.len()));
}

/// Pages of tags, and one image under every tag.
fn answer(snapshot: &Snapshot, request: &Request) -> Reply {
    let mut parts = request.url.path().trim_start_matches("/v2/").rsplitn(3, '/');
    let [name, collection, repository] = [(); 3].map(|()| parts.next().unwrap());
    let tags = &snapshot.tags[repository];
    let digest = |text: &str| format!("sha256:{}", hex::encode(Sha256::digest(text)));
    let config = json!({"os": "linux", "architecture": "amd64", "config": {"Env": ["CUDA_VERSION=13.0.3"]}});
    let (media_type, text) = ("application/vnd.oci.image.config.v1+json", config.to_string());
    let descriptor = json!({"mediaType": media_type, "digest": digest(&text), "size": text.len()});
    let manifest = json!({"schemaVersion": 2, "config": descriptor, "layers": []}).to_string();
    match collection {
        "tags" => page(tags, request),
        "blobs" => Reply::json(200, &config),
        _ if tags.contains(name) || name == digest(&manifest) => {
            Reply::new(200, manifest.as_str()).header("Docker-Content-Digest", &digest(&manifest))
        }
        _ => Reply::new(404, r#"{"errors": [{"code": "MANIFEST_UNKNOWN"}]}"#),
    }
}

fn page(tags: &BTreeSet<String>, request: &Request) -> Reply {
    let size = request.query("n").map_or(100, |size| size.parse().unwrap());
    let after = Bound::Excluded(request.query("last").unwrap_or_default());
    let page: Vec<_> = tags.range((after, Bound::Unbounded)).take(size).collect();
    let reply = Reply::json(200, &json!({"tags": page}));
    match page.last().filter(|&&last| Some(last) != tags.last()) {
        Some(last) => {
            reply.header("Link", &format!("<{}?n={size}&last={last}>; rel=\"next\"", request.url.path()))
        }
        None => reply,
    }
}

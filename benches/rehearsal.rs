//! `inferx rehearse --all` on the real snapshot, once for each engine: its time, and the peak memory of all its
//! processes together. It prints the report's table of changes.
//!
//! `scripts/test rehearsal && cargo build --release -p inferx-cli && cargo bench --bench rehearsal`
//!
//! The snapshot has no scripts: name a checkout of its commit in `INFERENCEX_CHECKOUT` to include them. Only the
//! families' releases that are among the wheels are compared, and the first run also installs their libraries.

mod snapshot;

use std::{
    env, fs,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use inferx_testkit::{binary, shared, wheels};

const TARGETS: [[&str; 2]; 2] = [
    ["lmsysorg/sglang:v1.0.1-cu130", "lmsysorg/sglang:v1.0.1-rocm720"],
    ["vllm/vllm-openai:v0.35.0", "vllm/vllm-openai-rocm:v0.35.0"],
];

fn main() {
    let (Some(sandbox), Some(models)) = (snapshot::scaled(1), shared("rehearsal/models")) else { return };
    let (Some(cache), Some(wheels)) =
        (wheels::rehearsal_cache(), wheels::folder(&["sglang==1.0.1", "vllm==0.35.0"]))
    else {
        return;
    };
    if let Some(checkout) = env::var_os("INFERENCEX_CHECKOUT").map(PathBuf::from) {
        ["benchmarks", "runners"].into_iter().for_each(|folder| sandbox.copy(&checkout.join(folder), folder));
    }
    for [nvidia, amd] in TARGETS {
        // With this process's own environment, in which an installer finds its index.
        let mut command = std::process::Command::new(binary());
        command.current_dir(sandbox.path("")).env("INFERX_CACHE_DIR", &cache);
        command
            .args(["rehearse", "--all", "--to", nvidia, "--to", amd])
            .arg("--models")
            .arg(&models)
            .arg("--wheels")
            .arg(&wheels);
        let (start, mut peak) = (Instant::now(), 0);
        let mut child = command.stdout(fs::File::create(sandbox.path("report")).unwrap()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            peak = peak.max(kibibytes(&child.id().to_string()));
            thread::sleep(Duration::from_millis(250));
        }
        println!("{}", sandbox.read("report").split_once("\n\n").unwrap_or_default().1);
        println!("{nvidia:<30}{:>6.0} s {:>6} MiB\n", start.elapsed().as_secs_f64(), peak >> 10);
    }
}

/// The memory of a process and its descendants, with each shared page counted once.
fn kibibytes(process: &str) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let own = read("smaps_rollup")
        .lines()
        .find_map(|it| it.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok());
    // Each thread lists the children that it started.
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
    own.unwrap_or(0) + children.split_whitespace().map(kibibytes).sum::<u64>()
}

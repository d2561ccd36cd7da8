//! `inferx audit --all` as a whole process with its surfaces cached, on the real snapshot and on ten
//! times its families; then one recipe of 1,000 variants and of 10,000. It needs GNU time.
//!
//! `scripts/test audit && cargo build --release -p inferx-cli && cargo bench --bench audit`
//!
//! The snapshot has no scripts: name a checkout of its commit in `INFERENCEX_CHECKOUT` to include them.
//! Copies of a family share its files, so at ten times every migration is proven and then withheld.

mod snapshot;

use std::{env, path::PathBuf};

use inferx_testkit::{Sandbox, wheels};

const TARGETS: [(&str, &str); 2] =
    [("lmsysorg/sglang:v0.5.21-cu130", "sglang==0.5.21"), ("vllm/vllm-openai:v0.35.0", "vllm==0.35.0")];

fn main() {
    if env::args().all(|argument| argument != "variants") {
        fleet();
    }
    [1000, 10_000].into_iter().for_each(variants);
}

fn fleet() {
    for copies in [1, 10] {
        let Some(mut sandbox) = snapshot::scaled(copies) else { return };
        if let Some(checkout) = env::var_os("INFERENCEX_CHECKOUT").map(PathBuf::from) {
            ["benchmarks", "runners"]
                .into_iter()
                .for_each(|folder| sandbox.copy(&checkout.join(folder), folder));
        }
        sandbox.set_env("INFERX_CACHE_DIR", wheels::cache().to_str().unwrap());
        for (image, release) in TARGETS {
            let Some(wheels) = wheels::folder(&[release]) else { continue };
            measure(
                &sandbox,
                &["audit", "--all", "--to", image, "--wheels", wheels.to_str().unwrap(), "--format", "json"],
            );
        }
    }
}

/// Every variant has a flag to migrate. `cargo bench --bench audit -- variants` runs this alone.
fn variants(count: usize) {
    let Some(wheels) = wheels::folder(&["sglang==0.5.16", "sglang==0.5.21"]) else { return };
    let mut sandbox = Sandbox::new();
    sandbox.set_env("INFERX_CACHE_DIR", wheels::cache().to_str().unwrap());
    let master = include_str!("../tests/audit/multi-node.yaml").replace("VERSION", "0.5.16");
    sandbox.write("configs/nvidia-master.yaml", master);
    let base = "schema: 2\nbase:\n  engine: sglang\n  frontend: {type: sglang}\n".to_owned();
    let variant =
        |n| format!("override_{n}:\n  roles:\n    agg:\n      args:\n        cuda-graph-max-bs: {n}\n");
    sandbox.write(
        "benchmarks/multi_node/srt-slurm-recipes/one.yaml",
        base + &String::from_iter((1..=count).map(variant)),
    );
    println!("{count} variants");
    let wheels = wheels.to_str().unwrap();
    measure(&sandbox, &["audit", "--all", "--to", TARGETS[0].0, "--wheels", wheels, "--format", "json"]);
}

fn measure(sandbox: &Sandbox, args: &[&str]) {
    let report = sandbox.inferx(args).json();
    let count = |key: &str| report[key].as_array().unwrap().len();
    let ([cpu, peak], families, files) = (snapshot::cost(sandbox, args), count("families"), count("files"));
    println!(
        "{:<30}{families:>5} families {files:>4} files edited {cpu:>7.2} s CPU {peak:>5.0} MiB",
        args[3]
    );
}

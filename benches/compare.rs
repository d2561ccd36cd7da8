//! Times `inferx compare` on two files of 90 rows (a real artifact's size), 10,000 and 100,000 rows.
//!
//! `cargo build --release -p inferx-cli && cargo bench --bench compare`

use std::process::Stdio;

use divan::{Bencher, counter::ItemsCount};
use inferx_baseline::{Comparison, Results, Thresholds};
use inferx_testkit::{Sandbox, binary};

const ROWS: [usize; 3] = [90, 10_000, 100_000];

fn main() {
    divan::main();
}

/// An artifact's row: 28 metrics of full length, in curves of 100 points. `noise` moves each value
/// by up to that share.
fn row(number: usize, noise: f64) -> String {
    let (curve, tp, concurrency) = (number / 100, 1 << (number % 4), 1 + number % 100 / 4);
    let mut row = format!(
        r#"{{"hw": "h200", "conc": {concurrency}, "image": "lmsysorg/sglang:v0.5.19-cu130", "model": "org/model",
"infmax_model_prefix": "model{curve}", "framework": "sglang", "precision": "fp8", "spec_decoding": "none",
"disagg": false, "isl": 8192, "osl": 1024, "is_multinode": false, "tp": {tp}, "ep": 1, "dp_attention": "false""#
    );
    let statistics = ["mean", "median", "std", "p90", "p99"].into_iter();
    let latencies =
        statistics.flat_map(|it| ["ttft", "tpot", "itl", "e2el", "intvty"].map(|of| format!("{it}_{of}")));
    let throughputs = ["tput_per_gpu", "output_tput_per_gpu", "input_tput_per_gpu"].map(String::from);
    for (place, key) in latencies.chain(throughputs).enumerate() {
        let wobble = ((number * 31 + place) as f64).sin();
        row += &format!(", \"{key}\": {}", (2.0 + wobble) * (1.0 + noise * wobble) * concurrency as f64);
    }
    row + "}"
}

fn measure(bencher: Bencher<'_, '_>, rows: usize, format: &str) {
    let sandbox = Sandbox::new();
    // The new rows are in another order, and about one point in five has a regression.
    let old: Vec<_> = (0..rows).map(|number| row(number, 0.0)).collect();
    let new: Vec<_> = (0..rows).map(|number| row(number * 7919 % rows, 0.052)).collect();
    sandbox.write("old.json", format!("[{}]", old.join(",\n")));
    sandbox.write("new.json", format!("[{}]", new.join(",\n")));
    drop((old, new));
    bencher.counter(ItemsCount::new(rows)).bench_local(|| {
        let mut command = sandbox.command(binary());
        command.args(["compare", "--baseline", "old.json", "--results", "new.json", "--format", format]);
        assert!(command.stdout(Stdio::null()).status().is_ok_and(|status| status.success()));
    });
}

#[divan::bench(args = ROWS, sample_count = 3, sample_size = 1)]
fn json(bencher: Bencher<'_, '_>, rows: usize) {
    measure(bencher, rows, "json");
}

#[divan::bench(args = ROWS, sample_count = 3, sample_size = 1)]
fn text(bencher: Bencher<'_, '_>, rows: usize) {
    measure(bencher, rows, "text");
}

/// Evals of one task, of which none has a partner at its own concurrency.
#[divan::bench(args = [2_000, 20_000], sample_count = 3, sample_size = 1)]
fn evals_without_a_partner(bencher: Bencher<'_, '_>, evals: usize) {
    let read = |first: usize| {
        let eval = |number: usize| {
            format!(
                r#"{{"hw": "h200", "model": "m", "framework": "sglang", "precision": "fp8", "tp": 8,
"conc": {}, "task": "gsm8k", "em_strict": 0.95, "n_eff": 1319}}"#,
                first + number * 2
            )
        };
        Results::from_json((0..evals).map(eval).collect::<String>().as_bytes()).unwrap_or_default()
    };
    let (old, new) = (read(1), read(2));
    assert_eq!(old.evals.len(), evals);
    bencher
        .counter(ItemsCount::new(evals))
        .bench_local(|| Comparison::new(&old, &new, Thresholds::default()));
}

//! The real snapshot, at any multiple of its families.

use inferx_testkit::{Sandbox, binary, shared};
use regex::Regex;

pub const MASTERS: [&str; 2] = ["configs/nvidia-master.yaml", "configs/amd-master.yaml"];

/// Each copy has its own names and models, so that its evals are chosen apart from the others'.
pub fn scaled(copies: usize) -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    sandbox.copy(&shared("inferencex/2026-08-22")?, "");
    let names = Regex::new(r"(?m)^(  model: )(\w)|^(\w)").unwrap();
    for master in MASTERS {
        let text = sandbox.read(master);
        let copy = |number| names.replace_all(&text, format!("${{1}}copy{number}-$2$3")).into_owned();
        let all: Vec<_> = [text.clone()].into_iter().chain((1..copies).map(copy)).collect();
        sandbox.write(master, all.join("\n"));
    }
    Some(sandbox)
}

/// As [`scaled`], but each copy has its own recipes and published curves, so that it can be refreshed alone.
#[allow(dead_code, reason = "not every benchmark uses it")]
pub fn separate(copies: usize) -> Option<Sandbox> {
    let (sandbox, recipes) = (scaled(copies)?, "benchmarks/multi_node/srt-slurm-recipes");
    for number in 1..copies {
        sandbox.copy(&shared("inferencex/2026-08-22")?.join(recipes), &format!("{recipes}/copy{number}"));
    }
    let key = Regex::new(r"^(copy\d+)-").unwrap();
    for master in MASTERS {
        let mut copy = None;
        let line = |line: &str| {
            if let Some(found) = key.captures(line) {
                copy = Some(found[1].to_owned());
            }
            let Some(copy) = &copy else { return line.to_owned() };
            line.replace("=recipes/", &format!("=recipes/{copy}/"))
                .replace("  model-prefix: ", &format!("  model-prefix: {copy}"))
        };
        sandbox.write(master, sandbox.read(master).split_inclusive('\n').map(line).collect::<String>());
    }
    Some(sandbox)
}

/// Runs the binary several times. Gives the median of its CPU seconds and of its peak MiB, by GNU time.
#[allow(dead_code, reason = "not every benchmark uses it")]
pub fn cost(sandbox: &Sandbox, args: &[&str]) -> [f64; 2] {
    let run = |_| {
        let mut time = sandbox.command("time");
        let output = time.args(["-f", "%U %S %M"]).arg(binary()).args(args).output().expect("GNU time");
        let last = String::from_utf8(output.stderr).unwrap().lines().last().unwrap().to_owned();
        let figures: Vec<f64> = last.split(' ').map(|figure| figure.parse().unwrap()).collect();
        [figures[0] + figures[1], figures[2] / 1024.0]
    };
    let runs: Vec<_> = (0..if cfg!(debug_assertions) { 1 } else { 5 }).map(run).collect();
    [0, 1].map(|figure| {
        let mut values: Vec<_> = runs.iter().map(|run| run[figure]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

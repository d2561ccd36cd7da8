//! Against upstream's configs, and what its generator printed for them.

use std::{fs, sync::Arc};

use flate2::read::GzDecoder;
use inferx_adapters::files::Folder;
use inferx_config::{
    matrix::{self, Row},
    repo::{Layout, Repository},
};
use inferx_registry::Architecture;
use inferx_testkit::{Sandbox, shared};
use serde_json::{Map, Value};

use crate::columns;

const DSR1: &str = "dsr1-fp4-b200-sglang-mtp";

fn sample(name: &str) -> Option<Repository> {
    let folder = Folder::open(shared(&format!("inferencex/{name}"))?).unwrap();
    Some(Repository::load(Arc::new(folder)).unwrap())
}

#[test]
fn every_recorded_case_is_equal() {
    let Some(data) = shared("inferencex") else { return };
    let cases = fs::read(data.join("expected/matrix-cases.json")).unwrap();
    let cases: Map<_, _> = serde_json::from_slice(&cases).unwrap();
    assert_eq!(cases.len(), 11);
    let snapshot = data.join("2026-08-22");
    for (name, case) in cases {
        let mut args = vec!["-C", snapshot.to_str().unwrap(), "matrix"];
        args.extend(case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
        let output = Sandbox::new().inferx(&args).exits(0);
        let file = fs::File::open(data.join("expected").join(case["file"].as_str().unwrap())).unwrap();
        let expected: Vec<Value> =
            serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(file))).unwrap();
        let rows: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!(
            (rows.len(), &*output.stderr, output.stdout.lines().count()),
            (expected.len(), "", 1),
            "{name}"
        );
        rows.iter().zip(&expected).for_each(|(row, expected)| assert_eq!(row, expected, "{name}"));
    }
}

#[test]
fn every_family_of_the_snapshot_has_a_smoke_run_a_sweep_and_a_node_count() {
    let Some(repository) = sample("2026-08-22") else { return };
    assert_eq!((repository.families().len(), repository.problems()), (208, &[][..]));
    for family in repository.families() {
        let (smoke, sweep) =
            (matrix::smoke(&repository, family).unwrap(), matrix::sweep(&repository, family).unwrap());
        assert!(!smoke.is_empty() && smoke.len() <= sweep.len(), "{}", family.name());
        assert!(smoke.iter().all(|job| job.concurrencies().len() == 1), "{}", family.name());
        assert!(matrix::node_count(&repository, &smoke[0]).unwrap().is_some(), "{}", family.name());
        let stored = serde_json::to_string(&sweep).unwrap();
        assert_eq!(serde_json::from_str::<Vec<Row>>(&stored).unwrap(), sweep);
    }
}

#[test]
fn the_point_keys_of_a_real_pull_request_match() {
    let Some(repository) = sample("october-layout") else { return };
    assert_eq!(repository.layout(), Layout::Recipes);
    let rows = matrix::rows(&repository, repository.family(DSR1).unwrap()).unwrap();
    let suffixes: Vec<_> =
        rows.iter().map(|row| row.point_key(row.concurrencies()[0])[..6].to_owned()).collect();
    assert_eq!(
        suffixes,
        ["1ecad2", "b79296", "d56e03", "298215", "c2ec41", "fb2b10", "6b9bd7", "c02deb", "98a050"]
    );
    assert_eq!(rows[0].point_key(1), "1ecad2df3bcfaa5fe8d969cfed1869c4c099860206697ba7c7d8c5a68187ec4a");
}

#[test]
fn the_fingerprint_of_a_real_pull_request_matches() {
    let Some(repository) = sample("2026-08-22") else { return };
    let rows = matrix::rows(&repository, repository.family("dsr1-fp8-h200-sglang-mtp").unwrap()).unwrap();
    let long: Vec<_> = rows.into_iter().filter(|row| row.number("isl") == Some(8192)).collect();
    assert!(long.iter().any(Row::runs_eval));
    for row in long {
        let fingerprint = row.with("image", "lmsysorg/sglang:v0.5.19-cu130").fingerprint();
        assert_eq!(fingerprint, "f5fa3b86cd4d5e2ce15e7fc0398b77e6f990eb3cd146ef76e8c8b1a3eb108de5");
    }
}

#[test]
fn the_smoke_run_is_the_real_one() {
    for name in ["october-layout", "newest-layout/inferencex-e2e"] {
        let Some(folder) = shared(&format!("inferencex/{name}")) else { return };
        let args =
            ["-C", folder.to_str().unwrap(), "matrix", "test-config", "--config-keys", DSR1, "--smoke"];
        let rows = Sandbox::new().inferx(&args).exits(0).json();
        assert_eq!(
            columns(rows.as_array().unwrap(), &["conc", "eval-only", "eval-framework"])[..],
            ["1 - -", "64 - -", "32 true lm-eval", "128 true lm-eval"]
        );
    }
}

#[test]
fn the_newest_layout_has_recipe_paths_node_counts_and_clusters() {
    let Some(repository) = sample("newest-layout") else { return };
    assert_eq!((repository.layout(), repository.project_root()), (Layout::Fragments, "inferencex-e2e"));
    let family = repository.family("glm5.2-fp4-gb300-dynamo-sglang-agentic-agg").unwrap();
    let jobs = serde_json::to_value(matrix::sweep(&repository, family).unwrap()).unwrap();
    let recipe = "benchmarks/multi_node/srt-slurm-recipes/glm5.2/sglang/gb300-fp4/agentx/agg-variants.yaml";
    assert_eq!(
        columns(jobs.as_array().unwrap(), &["exp-name", "node-count", "eval-conc", "srt-recipe"]),
        [
            format!("glm5.2_p1x4_d0x4_conc1_kvdram-hicache 1 - {recipe}:override_tp4_c1"),
            format!("glm5.2_p1x8_d0x8_conc1_kvdram-hicache 2 - {recipe}:override_tp8_c1"),
            format!("glm5.2_p1x4_d0x4_conc1_kvdram-hicache 1 1 {recipe}:override_tp4_c1"),
        ]
    );
    assert_eq!((jobs[0].get("total-cpu-dram-gb"), jobs[0].get("recipe-fingerprint")), (None, None));
    assert_eq!(repository.clusters(family)[0].architecture(), Some(Architecture::Arm64));

    let dsr1 = repository.family(DSR1).unwrap();
    let weights = repository.clusters(dsr1)[0].staged_model(dsr1.model()).unwrap();
    assert_eq!((&*weights.path, weights.is_node_local), ("/scratch/models/DeepSeek-R1-0528-NVFP4-v2", true));
}

//! InferenceX's real configs. The snapshot has no scripts: name a checkout of its commit, 843c6254f, in
//! `INFERENCEX_CHECKOUT` to include them.

use std::{collections::BTreeSet, env, fs, sync::Arc};

use inferx_adapters::files::Folder;
use inferx_config::{
    launch::{Index, Launches},
    repo::{Family, Repository},
};
use inferx_testkit::shared;

use super::*;

fn sample(name: &str) -> Option<Bench> {
    let (from, bench) = (shared(&format!("inferencex/{name}"))?, Bench::empty()?);
    bench.sandbox.copy(&from, "repo");
    Some(bench)
}

fn snapshot() -> Option<Bench> {
    let bench = sample("2026-08-22")?;
    if let Some(checkout) = env::var_os("INFERENCEX_CHECKOUT").map(PathBuf::from) {
        bench.sandbox.copy(&checkout.join("benchmarks"), "repo/benchmarks");
        bench.sandbox.copy(&checkout.join("runners"), "repo/runners");
    }
    Some(bench)
}

/// The files, with the flags and variables, that would stop a launch.
fn rejected(report: &Value) -> BTreeSet<(&str, &str)> {
    let kinds = ["removed-flag", "ambiguous-flag", "rejected", "lost-choice", "wrong-arity"];
    let fatal = findings(report).filter(|it| kinds.iter().any(|kind| it["rule"] == *kind));
    fatal.map(|it| (it["file"].as_str().unwrap(), it["subject"].as_str().unwrap())).collect()
}

/// The real parser's verdicts: the files, with the flags and variables, that `version` rejects.
fn labelled(bench: &Bench, version: &str) -> Option<BTreeSet<(String, String)>> {
    let labels: Value =
        serde_json::from_slice(&fs::read(shared("engines/rejections.json")?).unwrap()).unwrap();
    let mut found = BTreeSet::new();
    for (file, label) in labels.as_object().unwrap() {
        let names = ["flags", "env"].into_iter().flat_map(|key| label[version][key].as_array().unwrap());
        let names = names.map(|name| name.as_str().unwrap().split(' ').next().unwrap().to_owned());
        found.extend(names.map(|name| (file.clone(), name)));
    }
    found.retain(|(file, _)| bench.sandbox.path("repo").join(file).exists());
    Some(found)
}

#[test]
fn finds_what_the_real_parser_rejects() {
    let Some(bench) = snapshot() else { return };
    for version in ["0.5.21", "1.0.1"] {
        let reports = ["cu130", "rocm720-mi30x", "rocm720-mi35x"]
            .map(|it| bench.json(&format!("{version}-{it}"), &["--all"]));
        let found: BTreeSet<_> = reports.iter().flat_map(rejected).collect();
        let mut missed = labelled(&bench, version).unwrap();
        assert!(missed.len() > 100);
        missed.retain(|(file, name)| !found.contains(&(file, name)));
        assert_eq!(missed, BTreeSet::new());
    }
}

#[test]
fn after_a_write_no_family_has_settings_that_its_own_image_rejects() {
    for version in ["0.5.21", "1.0.1"] {
        let Some(bench) = snapshot() else { return };
        let load = || Repository::load(Arc::new(Folder::open(bench.sandbox.path("repo")).unwrap())).unwrap();
        let (before, target) = (load(), format!("{version}-cu130"));
        let report = bench.json(&target, &["--all", "--write"]);
        let after = load();
        let has_moved =
            |family: &Family| family.image_text() != before.family(family.name()).unwrap().image_text();
        let moved: Vec<_> = after.families().iter().filter(|it| has_moved(it)).map(Family::name).collect();
        let files: Vec<_> =
            report["files"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        println!(
            "{version}: {} of {} families moved, in {} files",
            moved.len(),
            verdicts(&report).len(),
            files.len()
        );
        assert_eq!(moved.len(), verdicts(&report).iter().filter(|it| **it == "proceed").count());
        assert!(!moved.is_empty() && files.iter().all(|it| !it.contains("amd") && !it.contains("_mi3")));

        if version == "1.0.1" {
            let pinned = after.family("qwen3.5-fp4-gb300-dynamo-sglang").unwrap();
            let launches = Launches::new(&after);
            let pins: BTreeSet<_> = launches
                .of(pinned)
                .variants()
                .map(|it| it.dynamo().unwrap().setting.text().unwrap().to_owned())
                .collect();
            assert_eq!(pins, ["1.6.0".to_owned()].into());
        }

        let own_image = format!("--from=lmsysorg/sglang:v{target}");
        let again =
            bench.run(&target, &[&moved[..], &[&own_image, "--format=json"]].concat()).exits(0).json();
        assert_eq!((rejected(&again), &again["diff"]), (BTreeSet::new(), &"".into()));
        let index = Index::of(&after).unwrap();
        for (file, name) in labelled(&bench, version).unwrap() {
            let is_set = |line: &str| {
                let mut words = line
                    .split('#')
                    .next()
                    .unwrap()
                    .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
                words.any(|word| word.trim_start_matches('-') == name.trim_start_matches('-'))
            };
            let is_choice = name.ends_with("-backend");
            let is_left = !is_choice && bench.read(&file).lines().any(is_set);
            assert!(!is_left || !index.users(&file).into_iter().any(has_moved), "{file}: {name}");
        }
        for stayer in files.iter().flat_map(|file| index.users(file)).filter(|it| !has_moved(it)) {
            let own = stayer.image_text().strip_prefix(bench.images).unwrap();
            assert_eq!(rejected(&bench.json(own, &[stayer.name()])), BTreeSet::new());
        }
    }
}

#[test]
fn neither_guesses_for_a_nightly_nor_passes_an_unread_dynamo() {
    let Some(bench) = snapshot() else { return };
    let audit = |from: &[&str]| bench.json("0.5.19", &[&["dsv4-fp4-b300-dynamo-sglang"], from].concat());
    assert_eq!(verdicts(&audit(&[])), ["uncertain"]);
    let report = audit(&["--from=lmsysorg/sglang:v0.5.16"]);
    assert_eq!(verdicts(&report), ["incomplete"]);
    assert_eq!(added(&report), ["enable-w4a4-mxfp4-megamoe: true"; 8]);
    let pin = findings(&report).find(|it| it["subject"].as_str().unwrap().starts_with("41882ae9")).unwrap();
    assert!(["b1c5147f", "pull/2896"].iter().all(|it| pin["remedy"].as_str().unwrap().contains(it)));
}

#[test]
fn migrates_the_later_layouts() {
    for layout in ["october-layout", "newest-layout"] {
        let Some(bench) = sample(layout) else { return };
        let report = bench.json("0.5.21", &["dsr1-fp4-b200-sglang-mtp"]);
        assert_eq!(added(&report), ["cuda-graph-max-bs-decode: 256", "cuda-graph-backend-prefill: disabled"]);
        let report = bench.json("1.0.1", &["dsr1-fp4-b200-sglang-mtp"]);
        let blockers: Vec<_> = findings(&report).filter(|it| it["blocks"] == true).collect();
        let [blocker] = blockers[..] else { unreachable!("{blockers:#?}") };
        assert!(blocker["remedy"].as_str().unwrap().contains("the launcher reads --enable-dp-attention"));
    }
}

#[test]
fn finds_the_flag_that_a_recipe_inherits() {
    let Some((from, bench)) = shared("cases/extends").zip(Bench::empty()) else { return };
    bench.sandbox.copy(&from, "repo");
    let report = bench.json("0.5.21", &["demo-fp8-h100-sglang"]);
    let [(file, _)] = Vec::from_iter(rejected(&report))[..] else { unreachable!("{report:#}") };
    assert!(!bench.read(file).contains("extends:"));
}

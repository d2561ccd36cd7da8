//! Recipes that inherit from other files.

use inferx_config::{
    check::{Rule, check},
    edit::{Refusal, ViolationKind::*},
    launch::Launches,
};
use inferx_registry::Catalog;

use crate::fixture::*;

const FOLDER: &str = "benchmarks/multi_node/srt-slurm-recipes/m";
const COMMON: &str = "benchmarks/multi_node/srt-slurm-recipes/m/common.yaml";

/// The family `pair`, whose recipe has moved to the file that it extends.
fn inheriting() -> Tree {
    let child = "extends: [common.yaml]\nbackend: {sglang_config: {prefill: {mem-fraction-static: 0.7}}}\n";
    Tree::new().with(COMMON, &Tree::new().0[PAIR]).with(PAIR, child)
}

fn rules(tree: &Tree) -> Vec<(&'static str, String)> {
    let findings = check(&tree.repo(), &Catalog::default(), &["pair"]).unwrap();
    findings.into_iter().map(|it| (it.rule, it.snippet.unwrap().to_string())).collect()
}

#[test]
fn later_files_win_and_the_variant_wins_over_all() {
    let args = |text: &str| format!("roles: {{agg: {{args: {{{text}}}}}}}");
    let at = |name: &str| format!("benchmarks/single_node/srt-slurm-recipes/{name}.yaml");
    let bundle = format!(
        "extends: [a.yaml, ../b.yaml]\nbase: {{{}}}\noverride_x: {{{}}}\n",
        args("c: 4"),
        args("d: null")
    );
    let repo = Tree::new()
        .with(&at("root"), &args("r: 1, a: 1, b: 1, c: 1, d: 1"))
        .with(&at("m/a"), &format!("extends: ../root.yaml\n{}", args("a: 2, b: 2")))
        .with(&at("b"), &args("b: 3, c: 3"))
        .with(BUNDLE, &bundle)
        .repo();
    let launches = Launches::new(&repo);
    let launch = launches.of(repo.family("bundle").unwrap());
    let flags = &launch.variants().next().unwrap().roles()[0].flags;
    let flags = flags.iter().map(|it| (it.name(), it.text().unwrap(), it.location().file().to_owned()));
    assert_eq!(
        Vec::from_iter(flags),
        [("r", "1", at("root")), ("a", "2", at("m/a")), ("b", "3", at("b")), ("c", "4", at("m/bundle"))]
    );
    assert_eq!(launch.files().unwrap(), ["b", "m/a", "m/bundle", "root"].map(at));
}

#[test]
fn an_inherited_image_is_bumped_unless_another_family_inherits_it_too() {
    let bump = inheriting().bump("pair", NEW).unwrap();
    assert_eq!(Vec::from_iter(bump.changes.paths()), [COMMON, EVAL, MASTER]);
    assert!(!inheriting().after(&bump.changes).0[COMMON].contains("engine:1.0"));

    let shared = inheriting().with(BUNDLE, "extends: ../../../multi_node/srt-slurm-recipes/m/common.yaml\n");
    let refusal = shared.bump("pair", NEW).unwrap_err();
    assert!(
        matches!(refusal, Refusal::Shared { path, families, .. } if path == COMMON && families == ["bundle"])
    );
    assert!(
        rules(&shared).iter().any(|(rule, text)| *rule == Rule::SharedRecipe.id() && text.contains(COMMON))
    );
    let tuned = shared.clone().edited(COMMON, "max-bs: 256", "max-bs: 128");
    assert_eq!(shared.violations(&tuned, &["pair"])[0].0, OtherFamily);
}

#[test]
fn the_guard_compares_what_is_merged() {
    let first = |after: Tree| inheriting().violations(&after, &["pair"]).first().map(|it| it.0);
    assert_eq!(first(inheriting().edited(COMMON, "cuda-graph-max-bs", "cuda-graph-max-bs-decode")), None);
    assert_eq!(first(inheriting().edited(COMMON, "tp-size: 4", "tp-size: 2")), Some(Topology));
    assert_eq!(first(inheriting().edited(PAIR, "0.7", "0.7, tp-size: null")), Some(Topology));
    assert_eq!(first(inheriting().edited(PAIR, "0.7", "0.7, tp-size: 4")), None);
    assert_eq!(
        first(inheriting().edited(COMMON, "name: pair", "name: pair\nextends: eval.yaml")),
        Some(Other)
    );
}

#[test]
fn checks_see_what_is_inherited() {
    let drifted = rules(&inheriting().edited(COMMON, "engine:1.0", "engine:0.9"));
    assert!(drifted.iter().any(|(rule, text)| *rule == Rule::ImageDrift.id() && text.starts_with(COMMON)));
}

#[test]
fn what_cannot_be_followed_is_refused_with_its_cause() {
    let link =
        |tree: Tree, n: usize| tree.with(&format!("{FOLDER}/{n}.yaml"), &format!("extends: {}.yaml", n + 1));
    let chain = (0..40).fold(inheriting(), link);
    let many = (0..70).fold(inheriting(), |tree, n| tree.with(&format!("{FOLDER}/{n}.yaml"), "{}"));
    let names = Vec::from_iter((0..70).map(|n| format!("{n}.yaml"))).join(", ");
    for (tree, cause) in [
        (inheriting().with(COMMON, "extends: pair.yaml"), "forms a cycle"),
        (inheriting().with(COMMON, "extends: gone.yaml"), "gone.yaml, which is missing"),
        (inheriting().with(COMMON, "extends: ../../../../../x.yaml"), "leaves the repository"),
        (inheriting().with(COMMON, "extends: {file: x.yaml}"), "takes a file's name"),
        (inheriting().with(COMMON, "base: {}"), "has variants"),
        (inheriting().with(COMMON, "a: ["), "invalid YAML"),
        (chain.with(COMMON, "extends: 0.yaml"), "limit of 16 levels"),
        (many.with(COMMON, &format!("extends: [{names}]")), "64 files"),
    ] {
        let refusal = tree.bump("pair", NEW).unwrap_err();
        assert!(matches!(&refusal, Refusal::Unreadable(it) if it.message().contains(cause)), "{refusal}");
        assert!(
            rules(&tree).iter().any(|(rule, text)| *rule == Rule::MissingRecipe.id() && text.contains(cause))
        );
    }
}

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use inferx_config::edit::{NoteKind, Refusal};
use inferx_testkit::{Output, Sandbox};
use proptest::prelude::*;

use crate::fixture::*;

pub(crate) fn run(sandbox: &Sandbox, args: &[&str]) -> Output {
    sandbox.inferx(&[&["-C", "repo", "bump", "--to", NEW], args].concat())
}

fn bumped_pair(tree: Tree) -> Tree {
    let edits = [MASTER, PAIR, PAIR, EVAL];
    edits.into_iter().fold(tree, |tree, path| tree.edited(path, "engine:1.0", "engine:2.0"))
}

#[test]
fn the_diff_is_one_that_git_applies_and_write_gives_the_same_files() {
    let (tree, sandbox) = (Tree::new(), Tree::new().on_disk());
    let diff = run(&sandbox, &["pair"]).exits(0).stdout;
    assert_eq!(tree.read_back(&sandbox), tree);
    sandbox.write("bump.diff", &diff);
    sandbox.git("repo", &["init", "-q"]);
    sandbox.git("repo", &["apply", "../bump.diff"]);
    assert_eq!(tree.read_back(&sandbox), bumped_pair(Tree::new()));

    let sandbox = tree.on_disk();
    let json = run(&sandbox, &["pair", "--write", "--format", "json"]).exits(0).json();
    assert_eq!((&json["files"], &json["diff"]), (&serde_json::json!([EVAL, PAIR, MASTER]), &diff.into()));
    assert_eq!(tree.read_back(&sandbox), bumped_pair(Tree::new()));
    let again = run(&sandbox, &["pair", "--write"]).exits(0);
    assert!(again.stdout.is_empty() && again.stderr.contains("Nothing to change"), "{again}");
}

#[test]
fn an_image_of_another_engine_or_for_other_gpus_is_refused() {
    for (framework, runner, image, refusal) in [
        ("sglang", "h200", "vllm/vllm-openai:v0.35.0", "for vLLM, and `script` runs on SGLang"),
        ("dynamo-trt", "gb200", "nvcr.io#nvidia/ai-dynamo/sglang-runtime:1.0.0", "for SGLang"),
        ("vllm", "mi355x", "rocm/atom:rocm7.2_atom0.1.2", "for ATOM"),
        ("sglang", "h200", "lmsysorg/sglang:v0.5.21-rocm720-mi35x", "for AMD GPUs"),
        ("sglang", "h200", "lmsysorg/sglang:v0.5.21-cann8.3-a3", "for other hardware"),
        ("vllm", "rtx6000pro", "vllm/vllm-openai-rocm:v0.35.0", "for AMD GPUs"),
        ("sglang", "cluster:mi355x-amds", "lmsysorg/sglang:v1.0.1-cu130", "for NVIDIA GPUs"),
        ("sglang-disagg", "mi300x", "lmsysorg/sglang:v1.0.1", "for NVIDIA GPUs"),
        ("vllm", "mi325x", "mirror.example/vllm/vllm-openai:v0.35.0", "for NVIDIA GPUs"),
        ("sglang", "mi355x", "lmsysorg/sglang:v0.5.21-rocm720-mi30x", "for MI300"),
        ("sglang", "mi325x", "lmsysorg/sglang:v0.5.21-rocm720-mi30x", ""),
        ("sglang", "mi355x", "rocm/sgl-dev:v0.5.21", ""),
        ("dynamo-sglang", "gb300", "lmsysorg/sglang:v0.5.21", ""),
        ("sglang", "gaudi", "lmsysorg/sglang:v0.5.21-rocm720-mi35x", "for AMD GPUs"),
        ("sglang", "lab", "lmsysorg/sglang:v0.5.21-rocm720-mi35x", ""),
        ("sglang", "mi355x", "vllm.example/team/serving:7", ""),
    ] {
        let family = format!("runner: {runner}\n  precision: fp8\n  framework: {framework}");
        let tree = Tree::new().edited(MASTER, "runner: h200\n  precision: fp8\n  framework: sglang", &family);
        let sandbox = tree.on_disk();
        let output = sandbox.inferx(&["-C", "repo", "bump", "script", "--to", image, "--write"]);
        let output = output.exits(i32::from(!refusal.is_empty()));
        assert!(output.stderr.contains(refusal), "{output}");
        assert_eq!(tree.read_back(&sandbox) == tree, !refusal.is_empty());
    }
}

#[test]
fn an_anchored_image_is_edited_once() {
    let after = Tree::new().after(&Tree::new().bump("bundle", NEW).unwrap().changes);
    assert_eq!(
        after,
        Tree::new().edited(MASTER, "1.0\"\n  model", "2.0\"\n  model").edited(BUNDLE, ":1.0", ":2.0")
    );
}

#[test]
fn an_anchor_that_another_family_uses_is_refused() {
    let tree = Tree::new().edited(MASTER, "image: \"", "image: &both \"").edited(
        MASTER,
        "'nvcr.io/acme/engine:1.0'",
        "*both",
    );
    let refused = run(&tree.on_disk(), &["bundle"]).exits(1);
    assert!(refused.stderr.contains("would also change `script.image`, through an anchor"), "{refused}");
    assert!(
        run(&tree.on_disk(), &["bundle", "script"])
            .exits(0)
            .stdout
            .contains("+  image: &both \"nvcr.io/acme/engine:2.0\"")
    );
}

#[test]
fn an_image_that_comes_from_another_family_by_merge_is_overridden_in_place() {
    let tree = Tree::new().edited(MASTER, "script:", "script: &script");
    let tree =
        tree.clone().with(MASTER, &format!("{}\nheir:\n  <<: *script\n  runner: h100\n", tree.0[MASTER]));
    let after = tree.after(&tree.bump("heir", NEW).unwrap().changes);
    assert_eq!(after, tree.clone().edited(MASTER, "h100\n", &format!("h100\n  image: {NEW}\n")));
    assert!(matches!(tree.bump("script", NEW), Err(Refusal::Entangled(_))));
}

#[test]
fn a_shared_recipe_needs_both_families_named() {
    let tree = Tree::new().with_twin("pair");
    let sandbox = tree.on_disk();
    let refused = run(&sandbox, &["pair", "--write", "--format", "json"]).exits(1);
    assert!(refused.stderr.contains(&format!("{PAIR} is shared with twin")), "{refused}");
    assert!(refused.json()["refusal"].as_str().unwrap().contains("twin"));
    assert_eq!(tree.read_back(&sandbox), tree);
    run(&sandbox, &["pair", "twin", "pair", "--write"]).exits(0);
    assert_eq!(
        tree.read_back(&sandbox),
        bumped_pair(tree.clone()).edited(MASTER, "#acme/engine:1.0", "#acme/engine:2.0")
    );
}

#[test]
fn a_shared_file_that_does_not_hold_the_image_is_no_obstacle() {
    let fragment = Tree::new().with(BUNDLE, "schema: 2\nengine: sglang\n");
    for family in ["bundle", "script"] {
        let bump = fragment.clone().with_twin(family).bump(family, NEW).unwrap();
        assert_eq!(Vec::from_iter(bump.changes.paths()), [MASTER]);
    }
}

#[test]
fn a_family_that_cannot_be_read_may_share_a_recipe() {
    let malformed = Tree::new().with_twin("pair").edited(MASTER, "twin:\n  image:", "twin:\n  imag:");
    assert!(
        matches!(malformed.bump("pair", NEW), Err(Refusal::Shared { families, .. }) if families == ["twin"])
    );
    assert!(malformed.bump("bundle", NEW).is_ok());
    let unparsed = Tree::new().with("configs/amd-master.yaml", "a: [\n");
    assert!(unparsed.bump("pair", NEW).unwrap_err().to_string().starts_with("configs/amd-master.yaml:"));
    assert!(unparsed.bump("script", NEW).is_ok());
}

#[test]
fn drift_an_outside_recipe_and_a_leftover_are_noted() {
    let tree = Tree::new().edited(PAIR, "engine:1.0", "engine:0.9").edited(
        MASTER,
        "recipes/m/eval.yaml\"",
        "recipes/theirs.yaml\"\n          - CLIENT_IMAGE=nvcr.io/acme/engine:1.0",
    );
    let bump = tree.bump("pair", NEW).unwrap();
    let notes: Vec<_> =
        bump.notes.iter().map(|it| (it.kind, it.location.file(), it.location.line())).collect();
    assert_eq!(
        notes,
        [(NoteKind::LeftBehind, MASTER, 27), (NoteKind::Drifted, PAIR, 4), (NoteKind::Outside, MASTER, 26)]
    );
    assert!(tree.after(&bump.changes).0[PAIR].contains("container: \"nvcr.io#acme/engine:2.0\" # as"));
    let shown = run(&tree.on_disk(), &["pair"]).exits(0);
    assert!(
        shown.stderr.contains(&format!("warning: {MASTER}:26: the recipe `recipes/theirs.yaml` is outside")),
        "{shown}"
    );
}

#[test]
fn no_server_is_left_on_the_old_image() {
    let old = "nvcr.io/acme/engine:1.0";
    let own = format!("      container: {old}\n      nodes: 1");
    let tree = Tree::new().edited(BUNDLE, "      nodes: 1", &own);
    let tree = tree.edited(
        BUNDLE,
        "  engine: sglang",
        &format!("  frontend: {{container_image: {old}}}\n  engine: sglang"),
    );
    assert_eq!(
        tree.after(&tree.bump("bundle", NEW).unwrap().changes).0[BUNDLE],
        tree.0[BUNDLE].replace(old, NEW)
    );
    for tree in [
        Tree::new().edited(PAIR, "nvcr.io#acme/engine:1.0", "/images/engine.sqsh"),
        Tree::new().edited(PAIR, "name: pair", &format!("services: [{{container: {old}}}]")),
        Tree::new().edited(MASTER, "eval.yaml\"", &format!("eval.yaml\"\n          - PREFILL_IMAGE={old}")),
    ] {
        assert!(matches!(tree.bump("pair", NEW), Err(Refusal::LeftBehind(_))));
    }
}

#[test]
fn identity_keeps_the_slash_on_a_move_to_another_registry() {
    let hub = Tree::new().after(&Tree::new().bump("pair", "acme/engine:1").unwrap().changes);
    let back = hub.after(&hub.bump("pair", "nvcr.io#acme/engine:1.0").unwrap().changes);
    assert_eq!(back, Tree::new());
}

#[test]
fn a_file_that_cannot_be_written_leaves_all_as_they_were() {
    let sandbox = Tree::new().on_disk();
    fs::set_permissions(sandbox.path("repo").join(MASTER), fs::Permissions::from_mode(0o444)).unwrap();
    let failed = run(&sandbox, &["pair", "--write"]).exits(1);
    assert!(failed.stderr.contains(MASTER) && failed.stdout.is_empty(), "{failed}");
    assert_eq!(Tree::new().read_back(&sandbox), Tree::new());
}

#[test]
fn a_recipe_path_cannot_leave_the_repository() {
    let climbing = Tree::new().edited(MASTER, "recipes/m/pair.yaml", "../../../../outside.yaml").on_disk();
    let linked = Tree::new().on_disk();
    fs::remove_file(linked.path("repo").join(PAIR)).unwrap();
    symlink(linked.path("outside.yaml"), linked.path("repo").join(PAIR)).unwrap();
    for sandbox in [climbing, linked] {
        sandbox.write("outside.yaml", &Tree::new().0[PAIR]);
        let refused = run(&sandbox, &["pair", "--write"]).exits(2);
        assert!(refused.stderr.contains("the repository"), "{refused}");
        assert_eq!(sandbox.read("outside.yaml"), Tree::new().0[PAIR]);
        assert!(!sandbox.read(&format!("repo/{MASTER}")).contains("engine:2.0"));
    }
}

#[test]
fn bad_input_is_named() {
    let sandbox = Tree::new().edited(MASTER, "bundle.yaml", "bundle.yaml:override_ep").on_disk();
    assert!(run(&sandbox, &["scrip"]).exits(2).stderr.contains("`script`"));
    assert!(run(&sandbox, &["bundle"]).exits(2).stderr.contains("has no variant `override_ep`"));
    assert!(sandbox.inferx(&["-C", "repo", "bump", "pair", "--to", "a b"]).exits(2).stderr.contains("a b"));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_bump_changes_only_the_image_and_its_inverse_restores_the_bytes(
        family in prop::sample::select(&["pair", "bundle", "script"][..]),
        tag in "[a-z0-9_][a-zA-Z0-9_.-]{3,20}(@sha256:[0-9a-f]{64})?",
        save in prop::sample::select(&crate::saved::WAYS[..]),
    ) {
        let before = crate::saved::saved(&Tree::new(), save.1);
        let after = before.after(&before.bump(family, &format!("nvcr.io/acme/engine:{tag}")).unwrap().changes);
        prop_assert_ne!(&after, &before);
        for (path, text) in &after.0 {
            prop_assert_eq!(&text.replace(&format!("engine:{tag}"), "engine:1.0"), &before.0[path]);
        }
        prop_assert_eq!(after.after(&after.bump(family, "nvcr.io#acme/engine:1.0").unwrap().changes), before);
    }
}

#[test]
fn the_diff_of_a_long_file_has_its_line_numbers_and_its_context() {
    let numbered: String = (1..=900).map(|line| format!("line {line}\n")).collect();
    let repeated = format!("{numbered}{}{numbered}", "same\n".repeat(900));
    let edits = [
        (&numbered, numbered.replace("line 450\n", "other\n")),
        (&numbered, numbered.replace("line 2\n", "").replace("line 899\n", "a\nb\n")),
        (&repeated, repeated.replacen("same\n", "", 1)),
    ];
    for (before, after) in edits {
        let diff = inferx_config::files::Changes::new().with_edit("file", before, &after).diff();
        let sandbox = inferx_testkit::Sandbox::new();
        sandbox.write("repo/file", before);
        sandbox.git("repo", &["init", "-q"]);
        sandbox.git("repo", &["add", "file"]);
        sandbox.write("repo/file", after);
        let hunks = |diff: &str| {
            Vec::from_iter(
                diff.lines()
                    .skip_while(|it| !it.starts_with("@@"))
                    .map(|it| it.split(" @@").next().unwrap().to_owned()),
            )
        };
        assert_eq!(hunks(&diff), hunks(&sandbox.git("repo", &["diff"])));
    }
}

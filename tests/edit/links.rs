//! Configs, recipes and scripts that are symbolic links, in a folder and in git.

use std::{fs, os::unix::fs::symlink, sync::Arc};

use inferx_adapters::{files::Folder, git::Checkout};
use inferx_config::{
    edit::{self, Refusal, ViolationKind, changelog},
    files::Changes,
    launch::Index,
    repo::Repository,
};
use inferx_testkit::Sandbox;

use crate::{bump::run, fixture::*};

/// Moves a file or folder to `to`, and leaves a link in its place.
fn relocate(sandbox: &Sandbox, path: &str, to: &str) {
    let repo = sandbox.path("repo");
    fs::rename(repo.join(path), repo.join(to)).unwrap();
    symlink("../".repeat(path.matches('/').count()) + to, repo.join(path)).unwrap();
}

fn from_folder_and_git(sandbox: &Sandbox) -> [Repository; 2] {
    for command in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "all"]] {
        sandbox.git("repo", command);
    }
    let git = Checkout::open(&sandbox.path("repo")).unwrap().unwrap().files("HEAD").unwrap().unwrap();
    [Arc::new(Folder::open(sandbox.path("repo")).unwrap()), git].map(|files| Repository::load(files).unwrap())
}

fn bump(repo: &Repository, family: &str) -> Result<edit::Bump, Refusal> {
    edit::bump(repo, &[repo.family(family).unwrap()], &NEW.parse().unwrap())
}

#[test]
fn edits_go_to_the_files_that_links_lead_to() {
    let sandbox = Tree::new().on_disk();
    for (path, to) in [(MASTER, "all.yml"), (PAIR, "pair.yml"), (CHANGELOG, "log.yml"), ("configs", "kept")] {
        relocate(&sandbox, path, to);
    }
    symlink("nvidia-master.yaml", sandbox.path("repo/configs/amd-master.yaml")).unwrap();
    for repo in from_folder_and_git(&sandbox) {
        assert_eq!((repo.families().len(), repo.problems()), (3, &[][..]));
        let entry = changelog::append(&repo, "pair", &["Update."], None).unwrap();
        let changes = bump(&repo, "pair").unwrap().changes.then(entry);
        assert_eq!(Vec::from_iter(changes.paths()), ["all.yml", EVAL, "log.yml", "pair.yml"]);
        assert_eq!(edit::guard_changes(&repo, &changes, &["pair"]), Ok(()));
        assert!(bump(&repo.with_changes(&changes).unwrap(), "pair").unwrap().changes.is_empty());
    }
    sandbox.write("bump.diff", run(&sandbox, &["pair"]).exits(0).stdout);
    sandbox.git("repo", &["apply", "../bump.diff"]);
    assert!(sandbox.read(&format!("repo/{MASTER}")).contains("engine:2.0"));
}

#[test]
fn families_share_a_file_that_they_reach_by_different_names() {
    let twin = Tree::new().with_twin("pair").0[MASTER]
        .trim_end()
        .split("\n\n")
        .last()
        .unwrap()
        .replace("/m/", "/n/");
    let other = Tree::new().with_twin("script").0[MASTER]
        .trim_end()
        .split("\n\n")
        .last()
        .unwrap()
        .replace("h200", "h100");
    let sandbox = Tree::new()
        .with("configs/amd-master.yaml", &(twin + "\n" + &other.replace("twin", "other")))
        .on_disk();
    relocate(&sandbox, "configs/amd-master.yaml", "amd.yaml");
    symlink("m", sandbox.path("repo/benchmarks/multi_node/srt-slurm-recipes/n")).unwrap();
    symlink("m_fp8_h200_mtp.sh", sandbox.path("repo").join(SCRIPT.replace("h200", "h100"))).unwrap();
    for repo in from_folder_and_git(&sandbox) {
        assert!(matches!(bump(&repo, "pair"), Err(Refusal::Shared { families, .. }) if families == ["twin"]));
        assert_eq!(Index::of(&repo).unwrap().shared_with(SCRIPT, &["script"]), ["other"]);
    }
}

#[test]
fn a_master_config_that_cannot_be_followed_may_share_any_file() {
    for (target, cause) in
        [("../../amd.yaml", "leaves the repository"), ("gone", "no file"), ("amd-master.yaml", "links")]
    {
        let sandbox = Tree::new().on_disk();
        sandbox.write("amd.yaml", "{}");
        symlink(target, sandbox.path("repo/configs/amd-master.yaml")).unwrap();
        for repo in from_folder_and_git(&sandbox) {
            let refusal = bump(&repo, "pair").unwrap_err().to_string();
            assert!(refusal.contains("amd-master.yaml") && refusal.contains(cause), "{refusal}");
            assert!(bump(&repo, "script").is_ok());
        }
    }
}

#[test]
fn a_script_that_another_familys_script_runs_is_shared() {
    let other = Tree::new().with_twin("script").0[MASTER]
        .trim_end()
        .split("\n\n")
        .last()
        .unwrap()
        .replace("h200", "h100");
    let wrapper = "exec bash \"$(dirname \"$0\")/m_fp8_h200_mtp.sh\"\n";
    let tree =
        Tree::new().with("configs/amd-master.yaml", &other).with(&SCRIPT.replace("h200", "h100"), wrapper);
    let changes =
        Changes::new().with_edit(SCRIPT, &tree.0[SCRIPT], tree.0[SCRIPT].replace("max-bs", "max-bs-decode"));
    let refusal = edit::guard_changes(&tree.repo(), &changes, &["script"]).unwrap_err();
    assert_eq!(refusal.violations()[0].kind, ViolationKind::OtherFamily);
}

use inferx_adapters::{git::GitStore, local::LocalForge};
use inferx_refresh::{
    Append, BranchMove, Comment, CommentKey, Forge, NewPull, Pull, PullChange, PullState, Store,
};
use inferx_registry::PortErrorKind;

use super::*;

const PATCH: &str = "work/.inferx/pulls/1/changes.patch";
const PAGE: &str = "work/.inferx/pulls/1/pull-request.md";

fn forge(sandbox: &Sandbox) -> LocalForge {
    LocalForge::new(sandbox.path("work"), beside(sandbox, "work/.inferx").into())
}

fn push(forge: &LocalForge, from: Option<&CommitId>, request: &NewCommit) -> CommitId {
    let commit = forge.commit(request).unwrap();
    forge.move_branch(&BranchMove::new("bot/a", from.cloned(), Some(commit.clone()))).unwrap();
    commit
}

fn propose(forge: &LocalForge) -> Pull {
    push(forge, None, &edit(&forge.base().unwrap(), MASTER, OLD, NEW));
    forge.open_pull(&NewPull::new("bot/a", "[Bot] Update <a>", "The goal.")).unwrap()
}

fn apply(sandbox: &Sandbox) {
    sandbox.git("work", &["am", sandbox.path(PATCH).to_str().unwrap()]);
}

fn base_files(forge: &LocalForge) -> Arc<dyn Files> {
    forge.files(&forge.base().unwrap()).unwrap().unwrap()
}

#[test]
fn a_checkout_is_left_alone_and_takes_the_patch() {
    let sandbox = checkout();
    let before = contents(&sandbox.path("work"));
    let forge = forge(&sandbox);
    assert_eq!(forge.base().unwrap(), head(&sandbox));
    let pull = propose(&forge);
    push(&forge, Some(&pull.head), &edit(&pull.head, "run.sh", "echo 1\n", "echo 2\n"));
    forge.set_pull(1, PullChange::Ready).unwrap();

    let mut after = contents(&sandbox.path("work"));
    after.retain(|path, _| !path.starts_with(sandbox.path("work/.inferx")));
    assert_eq!(after, before);
    assert_eq!(sandbox.git("work", &["status", "--porcelain"]), "");
    assert_eq!(forge.pull_diff(&forge.open_pulls().unwrap()[0]).unwrap().paths, [MASTER, "run.sh"]);

    apply(&sandbox);
    assert_eq!(
        (sandbox.read("work/configs/master.yaml"), sandbox.read("work/run.sh")),
        (NEW.into(), "echo 2\n".into())
    );
    assert_eq!(forge.pull(1).unwrap().state, PullState::Merged);
    assert_eq!(forge.open_pulls().unwrap(), []);
}

#[test]
fn the_patch_follows_a_merge_of_the_main_branch() {
    let sandbox = checkout();
    let forge = forge(&sandbox);
    let pull = propose(&forge);
    sandbox.write("work/run.sh", "echo main\n");
    let main = commit_all(&sandbox);
    let mut merge = edit(&forge.base().unwrap(), MASTER, OLD, NEW);
    merge.parents.insert(0, pull.head.clone());
    push(&forge, Some(&pull.head), &merge);

    let diff = forge.pull_diff(&forge.pull(1).unwrap()).unwrap();
    assert_eq!((diff.merge_base, diff.paths), (main, vec![MASTER.to_owned()]));
    apply(&sandbox);
    assert_eq!(sandbox.read("work/configs/master.yaml"), NEW);
}

#[test]
fn a_plain_folder_has_the_same_base_anywhere_even_inside_another_repository() {
    let (alone, nested) = (folder(), folder());
    nested.write(".gitignore", "*.yaml\n");
    nested.git("", &["init"]);
    assert_eq!(forge(&alone).base().unwrap(), forge(&nested).base().unwrap());

    alone.write("work/.gitignore", "*.log\n");
    alone.write("work/big.log", "");
    alone.git("work", &["init", "vendor"]);
    let forge = forge(&alone);
    assert_eq!(base_files(&forge).list("").unwrap(), [".gitignore", MASTER, "link.sh", "run.sh"]);
    alone.write("work/run.sh", "echo 22\n");
    assert_eq!(text(&base_files(&forge), "link.sh").unwrap(), "echo 22\n");
}

#[test]
fn uncommitted_changes_are_part_of_the_base() {
    let unborn = folder();
    unborn.git("work", &["init"]);
    assert_eq!(forge(&unborn).base().unwrap(), forge(&folder()).base().unwrap());

    let sandbox = checkout();
    sandbox.write("work/configs/master.yaml", NEW);
    fs::remove_file(sandbox.path("work/run.sh")).unwrap();
    sandbox.write("work/run.sh/new file", "");
    let files = base_files(&forge(&sandbox));
    assert_eq!(text(&files, MASTER).unwrap(), NEW);
    assert_eq!(files.list("").unwrap(), [MASTER, "run.sh/new file"]);
}

#[test]
fn shallow_clones_worktrees_and_sha256_serve_as_checkouts() {
    let ways: [&[&[&str]]; 3] = [
        &[&["clone", "--no-local", "--depth=1", "origin", "work"]],
        &[&["-C", "origin", "worktree", "add", "../work"]],
        &[
            &["init", "--object-format=sha256", "work"],
            &["-C", "work", "--work-tree=../origin", "add", "--all"],
            &["-C", "work", "commit", "--message=Start"],
            &["-C", "work", "reset", "--hard"],
        ],
    ];
    for commands in ways {
        let sandbox = checkout();
        sandbox.write("work/second", "");
        commit_all(&sandbox);
        fs::rename(sandbox.path("work"), sandbox.path("origin")).unwrap();
        for command in commands {
            sandbox.git("", command);
        }
        propose(&forge(&sandbox));
        apply(&sandbox);
        assert_eq!(sandbox.read("work/configs/master.yaml"), NEW);
    }
}

#[test]
fn a_closed_pull_request_stays_readable() {
    let sandbox = folder();
    let forge = forge(&sandbox);
    let pull = propose(&forge);
    let again = forge.open_pull(&NewPull::new("bot/a", "Again", ""));
    assert_eq!(again.unwrap_err().kind(), PortErrorKind::Conflict);
    let report = |text| Comment::new(CommentKey::Marker("<!-- run -->".into()), text);
    for comment in [report("Running"), Comment::new(CommentKey::Text, "/use 1"), report("Failed")] {
        forge.put_comment(1, &comment).unwrap();
        forge.put_comment(1, &comment).unwrap();
    }
    forge.set_pull(1, PullChange::Close).unwrap();
    forge.move_branch(&BranchMove::new("bot/a", Some(pull.head.clone()), None)).unwrap();

    insta::assert_snapshot!(sandbox.read(PAGE).replace(pull.head.short(), "HEAD"), @r"
    # \[Bot\] Update \<a>

    **Closed** · `bot/a` at `HEAD` · [changes.patch](changes.patch)

    The goal.

    ---

    <!-- run -->
    Failed

    ---

    /use 1
    ");
    assert!(sandbox.read(PATCH).contains("\n+  image: engine:2\n"));
    assert_eq!(forge.set_pull(1, PullChange::Ready).unwrap_err().kind(), PortErrorKind::Rejected);
    assert_eq!(propose(&forge).number, 2);
}

#[test]
fn a_record_from_a_newer_release_is_left_untouched() {
    let sandbox = folder();
    let forge = forge(&sandbox);
    propose(&forge);
    sandbox.write("work/.inferx/pulls/1/pull.json", r#"{"version": 2}"#);
    let error = forge.set_pull(1, PullChange::Close).unwrap_err();
    assert!(error.message().ends_with("pull.json: it has version 2, but this release reads version 1"));
}

#[test]
fn a_scratch_copy_sees_the_state_and_changes_nothing() {
    let sandbox = folder();
    let scratch = || Arc::new(beside(&sandbox, "work/.inferx").with_scratch_copy());
    let preview = || base_files(&LocalForge::new(sandbox.path("work"), scratch()));
    assert_eq!(text(&preview(), MASTER).unwrap(), OLD);
    assert!(!sandbox.path("work/.inferx").exists());

    GitStore::new(beside(&sandbox, "work/.inferx").into()).append(&Append::new("a", None, b"1\n")).unwrap();
    sandbox.write("work/configs/master.yaml", NEW);
    let before = contents(&sandbox.path("work"));
    assert_eq!(text(&preview(), MASTER).unwrap(), NEW);
    assert_eq!(GitStore::new(scratch()).load("a").unwrap().unwrap().bytes, b"1\n");
    assert_eq!(contents(&sandbox.path("work")), before);
}

#[test]
fn a_folder_past_the_limit_is_refused_by_its_largest_file() {
    let sandbox = folder();
    fs::File::create(sandbox.path("work/weights.bin")).unwrap().set_len(600 << 20).unwrap();
    sandbox.write("work/runners/launch.sh", "serve weights.bin\n");
    assert!(forge(&sandbox).base().unwrap_err().message().ends_with("the largest is weights.bin"));
}

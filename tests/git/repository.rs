use std::fs;

use inferx_adapters::http::Secret;
use inferx_refresh::BranchMove;
use inferx_registry::PortErrorKind;
use inferx_testkit::{Reply, Server};

use super::*;

#[test]
fn a_checkout_is_read_at_any_revision() {
    let sandbox = checkout();
    sandbox.write("work/configs/master.yaml", NEW);
    sandbox.write("work/configs-old/é \"x\".yaml", "");
    symlink("configs", sandbox.path("work/alias")).unwrap();
    symlink("../outside", sandbox.path("work/escape")).unwrap();
    commit_all(&sandbox);

    let checkout = Checkout::open(&sandbox.path("work")).unwrap().unwrap();
    let [old, new] = ["HEAD~", "HEAD"].map(|revision| checkout.files(revision).unwrap().unwrap());
    assert_eq!(text(&old, MASTER).unwrap(), OLD);
    assert_eq!(text(&new, "alias/master.yaml").unwrap(), NEW);
    assert_eq!(text(&new, "link.sh").unwrap(), "echo 1\n");
    assert!(new.read("escape").unwrap_err().message().contains("leaves the repository"));
    assert_eq!(new.real_path("alias/master.yaml").unwrap(), MASTER);
    assert_eq!(new.list("alias").unwrap(), ["alias/master.yaml"]);
    for absent in ["configs", "alias/nothing", "nothing", "alias/a\nHEAD"] {
        assert_eq!(text(&new, absent), None, "{absent}");
    }
    assert_eq!(new.list("configs").unwrap(), [MASTER]);
    assert_eq!(new.list("").unwrap(), ["configs-old/é \"x\".yaml", MASTER, "escape", "link.sh", "run.sh"]);
    assert!(checkout.files("0123456789").unwrap().is_none());
    assert!(Checkout::open(&sandbox.path("work/configs")).unwrap().is_none());
}

#[test]
fn a_commit_depends_on_its_request_alone_and_keeps_modes() {
    let sandbox = checkout();
    let request = edit(&head(&sandbox), "run.sh", "echo 1\n", "echo 2\r\n");
    let git = beside(&sandbox, "one");
    let commit = git.commit(&request).unwrap();
    assert_eq!(beside(&sandbox, "two").commit(&request).unwrap(), commit);
    assert_eq!(sandbox.git("one/repository.git", &["for-each-ref"]), "", "nobody sees it yet");
    let changed =
        sandbox.git("one/repository.git", &["show", "--raw", "--format=%an %at %s", commit.as_str()]);
    assert!(changed.starts_with("inferx 1073741824 Edit run.sh\n\n:100755 100755 "), "{changed}");
    assert_eq!(text(&git.files(&commit).unwrap().unwrap(), "run.sh").unwrap(), "echo 2\r\n");
}

#[test]
fn a_commit_refuses_stale_edits_links_and_paths_outside() {
    let sandbox = checkout();
    let (git, base) = (beside(&sandbox, "state"), head(&sandbox));
    let refusal = |path, before| git.commit(&edit(&base, path, before, "new")).unwrap_err().kind();
    assert_eq!(refusal(MASTER, NEW), PortErrorKind::Conflict);
    for path in ["link.sh", "../up", ".GIT/config", "/root"] {
        assert_eq!(refusal(path, "echo 1\n"), PortErrorKind::Rejected, "{path}");
    }
}

#[test]
fn a_branch_moves_only_from_where_it_is_expected() {
    let sandbox = served();
    for git in [beside(&sandbox, "local"), client(&sandbox, "cache")] {
        let base = head(&sandbox);
        let [one, two] = ["1", "2"].map(|new| git.commit(&edit(&base, MASTER, OLD, new)).unwrap());
        let step = |from: Option<&CommitId>, to: Option<&CommitId>| {
            git.move_branch(&BranchMove::new("bot/x", from.cloned(), to.cloned()))
                .map_err(|error| error.kind())
        };
        assert_eq!(step(Some(&base), Some(&one)), Err(PortErrorKind::Conflict));
        assert_eq!(step(None, Some(&base)), Ok(()));
        assert_eq!(step(None, Some(&base)), Ok(()), "a repeat");
        assert_eq!(step(None, Some(&one)), Err(PortErrorKind::Conflict), "even a fast-forward");
        assert_eq!(step(Some(&base), Some(&one)), Ok(()));
        assert_eq!(step(Some(&base), Some(&two)), Err(PortErrorKind::Conflict));
        assert_eq!(step(Some(&two), None), Err(PortErrorKind::Conflict));
        assert_eq!(git.branches("bot/").unwrap(), [inferx_refresh::Branch::new("bot/x", one.clone())]);
        assert_eq!(step(Some(&one), None), Ok(()));
        assert_eq!(step(Some(&one), None), Ok(()), "a repeat");
        assert_eq!(git.branch("bot/x").unwrap(), None);
        assert_eq!(git.branch("a:b").unwrap_err().kind(), PortErrorKind::Rejected);
    }
}

#[test]
fn a_commit_is_fetched_when_asked_for() {
    let sandbox = served();
    let git = client(&sandbox, "cache");
    assert_eq!(text(&git.files(&head(&sandbox)).unwrap().unwrap(), MASTER).unwrap(), OLD);
    assert!(git.files(&"1".repeat(40).parse().unwrap()).unwrap().is_none());

    fs::remove_dir_all(sandbox.path("server.git")).unwrap();
    assert!(git.files(&"1".repeat(40).parse().unwrap()).is_err(), "no answer is not absence");
    assert!(git.branch("main").is_err());
}

#[test]
fn a_cache_outlives_the_checkout_that_it_began_with() {
    let sandbox = served();
    let cache =
        || client(&sandbox, "cache").with_objects_of(Checkout::open(&sandbox.path("work")).unwrap().unwrap());
    let main = cache().branch("main").unwrap().unwrap();
    sandbox.write("work/configs/master.yaml", NEW);
    sandbox.git("work", &["commit", "--all", "--amend", "--message", "Amended"]);
    sandbox.git("work", &["reflog", "expire", "--expire=now", "--all"]);
    sandbox.git("work", &["gc", "--prune=now"]);
    fs::remove_dir_all(sandbox.path("server.git")).unwrap();
    assert_eq!(text(&cache().files(&main).unwrap().unwrap(), MASTER).unwrap(), OLD);
}

#[test]
fn locks_that_a_killed_git_left_are_cleared() {
    let sandbox = checkout();
    let (git, base) = (beside(&sandbox, "state"), head(&sandbox));
    git.move_branch(&BranchMove::new("x", None, Some(base.clone()))).unwrap();
    sandbox.write("state/repository.git/refs/heads/x.lock", "");
    sandbox.write("state/repository.git/packed-refs.lock", "");
    git.move_branch(&BranchMove::new("x", Some(base), None)).unwrap();
    assert_eq!(git.branches("").unwrap(), []);
}

#[test]
fn an_export_has_the_exact_bytes_modes_and_links() {
    let sandbox = checkout();
    let base = head(&sandbox);
    sandbox.write("work/.gitattributes", "* text eol=crlf export-ignore\n");
    let (commit, git) = (commit_all(&sandbox), beside(&sandbox, "state"));

    git.export(&commit, &sandbox.path("out")).unwrap();
    assert_eq!(sandbox.read("out/configs/master.yaml"), OLD);
    assert_ne!(fs::metadata(sandbox.path("out/run.sh")).unwrap().permissions().mode() & 0o100, 0);
    assert!(sandbox.path("out/link.sh").is_symlink() && !sandbox.path("out/.git").exists());

    git.check_out(&commit, &base, &sandbox.path("clone")).unwrap();
    assert_eq!(sandbox.git("clone", &["diff", "--name-only", "origin/main", "HEAD"]), ".gitattributes");
    assert_eq!(sandbox.git("clone", &["status", "--porcelain"]), "");
}

#[test]
fn the_token_reaches_the_server_and_nothing_else() {
    let elsewhere = Server::start(|_| Reply::new(404, ""));
    let target = format!("{}/moved.git/info/refs?service=git-upload-pack", elsewhere.url());
    let server = Server::start(move |request| match request.url.path() {
        "/moved.git/info/refs" => Reply::new(301, "").header("Location", &target),
        _ => Reply::new(403, request.header("Authorization").unwrap()).header("Content-Type", "text/plain"),
    });
    let sandbox = Sandbox::new();
    let ask = |name| {
        let remote = Remote::new(format!("{}/{name}", server.url())).with_token(Secret::new("t0ken"));
        let git = Git::in_state_folder(sandbox.path("state")).with_remote(remote);
        (git.branch("main").unwrap_err(), format!("{git:?}"))
    };
    let encoded = "eC1hY2Nlc3MtdG9rZW46dDBrZW4=";

    let (error, debug) = ask("echo.git");
    assert_eq!(error.kind(), PortErrorKind::Forbidden);
    assert!(error.message().contains("Basic ***"), "{error}");
    assert_eq!(server.requests()[0].header("Authorization").unwrap(), format!("Basic {encoded}"));
    let stored =
        contents(&sandbox.path("state")).into_values().map(|bytes| String::from_utf8(bytes).unwrap());
    for text in stored.chain([error.to_string(), debug]) {
        assert!(!text.contains("t0ken") && !text.contains(encoded), "{text}");
    }

    assert_eq!(ask("moved.git").0.kind(), PortErrorKind::Rejected);
    assert!(elsewhere.requests().is_empty());
}

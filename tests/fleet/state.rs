//! The state: what a replay leaves in it, and damage to it.

use std::{fs, path::Path};

use inferx_testkit::{Output, Reply, Sandbox, Server};

use crate::{
    apply::commit_all,
    contents, fleet,
    published::{B200, B300, H200},
};

const GIT: &str = "fleet/.inferx/repository.git";
const PULL: &str = "fleet/.inferx/pulls/1/pull.json";

fn run(sandbox: &Sandbox, args: &[&str]) -> Output {
    sandbox.inferx(&[args, &["-C", "fleet"]].concat())
}

fn journal_branch(sandbox: &Sandbox) -> String {
    sandbox.git(GIT, &["for-each-ref", "--format=%(refname)", "refs/heads/inferx/state"])
}

/// Commits another text of the only journal.
fn rewrite_journal(sandbox: &Sandbox, change: impl Fn(&str) -> String) {
    let branch = journal_branch(sandbox);
    sandbox.git("", &["clone", "--quiet", "--branch", &branch["refs/heads/".len()..], GIT, "journal"]);
    sandbox.write("journal/journal.jsonl", change(&sandbox.read("journal/journal.jsonl")));
    sandbox.git("journal", &["commit", "--quiet", "--all", "--message", "Edit"]);
    sandbox.git("journal", &["push", "--quiet"]);
}

/// Takes out what the first release did not write.
fn as_the_first_release_left_it(sandbox: &Sandbox) {
    fs::remove_file(sandbox.path(GIT).join("inferx-answers")).unwrap();
    fs::remove_dir_all(sandbox.path(GIT).join("refs/inferx/journals")).unwrap();
}

/// Replays only these services. The others are not set up, or are a server that refuses everything.
fn replay_only(sandbox: &Sandbox, services: &str) -> Server {
    let server = Server::start(|_| Reply::new(403, ""));
    let settings = fs::read_to_string(crate::example().join("inferx.toml")).unwrap();
    let settings = settings.replace("[replay]", &format!("[replay]\nservices = [{services}]"));
    let url = server.url();
    let live = format!(
        "[registry.mirrors]\n'docker.io' = ['{url}']\n[dashboard]\nurl = '{url}'\n\
         [images.upstream]\napi-url = '{url}'\n[engines]\ndownload = false\n"
    );
    sandbox.write("fleet/inferx.toml", settings + &live);
    server
}

#[test]
fn a_replay_leaves_nothing_that_a_live_refresh_trusts() {
    for is_old in [false, true] {
        let sandbox = fleet();
        run(&sandbox, &["sweep"]).exits(1);
        is_old.then(|| as_the_first_release_left_it(&sandbox));
        let replayed = run(&sandbox, &["status"]).exits(0).stdout;
        assert!(replayed.contains("validated") && replayed.contains("readiness-blocked"), "{replayed}");

        let with_a_live_runner = "'registry', 'upstream', 'engines', 'dashboard', 'capacity', 'probe'";
        for (services, code) in [(with_a_live_runner, 2), ("'engines'", 3)] {
            let _live = replay_only(&sandbox, services);
            assert_eq!(run(&sandbox, &["status"]).exits(0).stdout, "No refresh has begun.\n");
            for family in [H200, B300] {
                assert_eq!(run(&sandbox, &["refresh", family]).exits(code).stdout, "");
            }
            assert!(run(&sandbox, &["apply", H200]).exits(1).stderr.contains("no validated refresh"));
        }
        assert_eq!(run(&sandbox, &["status", "--replay", "fleet/recordings"]).exits(0).stdout, replayed);
    }
}

#[test]
fn a_replay_keeps_out_of_live_state() {
    let sandbox = fleet();
    let _live = replay_only(&sandbox, "");
    run(&sandbox, &["refresh", H200]).exits(3);
    let live = contents(&sandbox.path(GIT));
    let replayed = run(&sandbox, &["refresh", H200, "--replay", "fleet/recordings"]).exits(0).stdout;
    assert!(
        replayed.contains(".inferx/replay/pulls/1/") && replayed.contains("--replay fleet/"),
        "{replayed}"
    );
    assert!(contents(&sandbox.path(GIT)) == live && !sandbox.path(PULL).exists());
}

#[test]
fn replays_are_taken_out_of_old_state_that_also_has_live_refreshes() {
    let sandbox = fleet();
    run(&sandbox, &["refresh", B200]).exits(1);
    // Slurm names a run after its dispatch as it starts it.
    rewrite_journal(&sandbox, |journal| {
        let token =
            regex::Regex::new(r#""token":"([^"]+)""#).unwrap().captures(journal).unwrap()[1].to_owned();
        let run =
            format!(r#"{{"id":"{token}.lab","attempt":1,"state":"queued","token":"{token}","url":null}}"#);
        let found =
            format!("{{\"version\":1,\"at\":\"2026-10-15T08:00:00Z\",\"event\":{{\"run-found\":{run}}}}}\n");
        let id = regex::Regex::new(r#""run":\{"id":"[^"]+""#).unwrap();
        let live = |line: &str| match line.contains("\"run-ended\"") {
            true => found.clone() + &id.replace(line, format!(r#""run":{{"id":"{token}.lab""#)),
            false => line.to_owned(),
        };
        journal.split_inclusive('\n').map(live).collect()
    });
    run(&sandbox, &["refresh", H200]).exits(0);
    as_the_first_release_left_it(&sandbox);

    let _live = replay_only(&sandbox, "");
    for _ in ["before any write", "after one"] {
        let status = run(&sandbox, &["status"]).exits(0).stdout;
        assert!(status.contains(B200) && !status.contains(H200), "{status}");
        assert_eq!(run(&sandbox, &["refresh", H200]).exits(3).stdout, "");
    }
    assert!(sandbox.read("fleet/.inferx/pulls/2/pull.json").contains("\"closed\""));
}

fn rewrite_history(sandbox: &Sandbox) {
    sandbox.write("fleet/README.md", "Amended.\n");
    sandbox.git("fleet", &["commit", "--quiet", "--all", "--amend", "--message", "Amended"]);
    sandbox.git("fleet", &["reflog", "expire", "--expire=now", "--all"]);
    sandbox.git("fleet", &["gc", "--quiet", "--prune=now"]);
}

/// Makes the state read the checkout's objects in place, as the first release did.
fn borrow_objects(sandbox: &Sandbox) {
    let objects = sandbox.path("fleet/.git/objects");
    sandbox.write(&format!("{GIT}/objects/info/alternates"), format!("{}\n", objects.display()));
    fs::remove_file(sandbox.path(GIT).join("shallow")).unwrap();
    sandbox.git(GIT, &["repack", "-a", "-d", "-l", "--quiet", "--no-write-bitmap-index"]);
}

#[test]
fn the_state_outlives_a_rewritten_history() {
    for is_old in [false, true] {
        let sandbox = fleet();
        commit_all(&sandbox);
        run(&sandbox, &["refresh", H200]).exits(0);
        if is_old {
            borrow_objects(&sandbox);
            run(&sandbox, &["refresh", H200]).exits(0);
        }
        rewrite_history(&sandbox);
        assert!(run(&sandbox, &["refresh", B200]).exits(1).stdout.contains("readiness-blocked"));
        run(&sandbox, &["doctor"]).exits(0);
        run(&sandbox, &["apply", H200]).exits(0);
        sandbox.git(GIT, &["fsck", "--connectivity-only"]);
    }
}

type Damage = fn(&Sandbox);

/// Each with a word that `doctor` must say.
const DAMAGE: [(&str, Damage); 9] = [
    ("was deleted", |it| it.write(&format!("{GIT}/{}", journal_branch(it)), "")),
    ("cut short", |it| rewrite_journal(it, |text| text[..text.len() - 9].to_owned())),
    ("cut short", |it| rewrite_journal(it, |text| text.split_inclusive('\n').take(3).collect())),
    ("line 2", |it| rewrite_journal(it, |text| text.replacen('\n', "\n{\n", 1))),
    ("was deleted", |it| drop(it.git(GIT, &["update-ref", "-d", &journal_branch(it)]))),
    ("no journal knows", |it| {
        as_the_first_release_left_it(it);
        it.git(GIT, &["update-ref", "-d", &journal_branch(it)]);
    }),
    ("pulls/1/pull.json", |it| it.write(PULL, "")),
    ("has no pull.json", |it| fs::remove_file(it.path(PULL)).unwrap()),
    ("no longer has", |it| {
        borrow_objects(it);
        rewrite_history(it);
    }),
];

fn heals(prepare: impl Fn(&Sandbox)) {
    for (word, damage) in DAMAGE {
        let sandbox = fleet();
        commit_all(&sandbox);
        prepare(&sandbox);
        let before = sandbox.git(GIT, &["rev-parse", &journal_branch(&sandbox)]);
        damage(&sandbox);

        let report = run(&sandbox, &["doctor", "--format", "json"]).exits(1).json();
        let failed =
            Vec::from_iter(report["checks"].as_array().unwrap().iter().filter(|it| it["status"] == "failed"));
        let said = failed[0]["detail"].as_str().unwrap();
        assert!(failed.len() == 1 && said.contains(word) && said.contains(H200), "{word}: {failed:?}");
        assert!(run(&sandbox, &["refresh", B200]).exits(1).stdout.contains("readiness-blocked"), "{word}");

        run(&sandbox, &["abort", H200, "--discard"]).exits(0);
        run(&sandbox, &["doctor"]).exits(0);
        run(&sandbox, &["apply", H200]).exits(1);
        assert!(run(&sandbox, &["refresh", H200, "--again"]).exits(0).stdout.contains("pulls/3/"), "{word}");
        let is_kept = sandbox.git(GIT, &["rev-list", "--branches=inferx/state"]).contains(&before);
        assert!(is_kept || word == "no journal knows", "{word}");
        assert_eq!(
            Path::exists(&sandbox.path(&format!("{PULL}.damaged"))),
            word.contains("/pull.json") || word == "no longer has"
        );
    }
}

#[test]
fn damage_to_a_validated_refresh_is_named_holds_up_no_other_and_heals() {
    heals(|sandbox| drop(run(sandbox, &["refresh", H200]).exits(0)));
}

#[test]
fn damage_to_a_refresh_in_flight_is_named_holds_up_no_other_and_heals() {
    heals(|sandbox| {
        let mut answers = contents(&sandbox.path("fleet/recordings/runner")).into_iter();
        let is_the_sweep = |path: &Path| path.to_string_lossy().contains(&format!("output-of-{H200}-run-2"));
        let (path, bytes) = answers.find(|(path, _)| is_the_sweep(path)).unwrap();
        fs::remove_file(&path).unwrap();
        sandbox.git("fleet", &["commit", "--quiet", "--all", "--message", "Lose an answer"]);
        run(sandbox, &["refresh", H200]).exits(3);
        fs::write(path, bytes).unwrap();
    });
}

#[test]
fn a_deleted_state_repository_heals() {
    let sandbox = fleet();
    run(&sandbox, &["refresh", H200]).exits(0);
    fs::remove_dir_all(sandbox.path(GIT)).unwrap();
    run(&sandbox, &["status"]).exits(0);
    assert!(run(&sandbox, &["refresh", B200]).exits(1).stdout.contains("readiness-blocked"));
    for command in ["refresh", "apply"] {
        run(&sandbox, &[command, H200]).exits(0);
    }
}

#[test]
fn a_failed_check_outweighs_a_service_without_an_answer() {
    let sandbox = fleet();
    drop(replay_only(&sandbox, "'runner'"));
    run(&sandbox, &["doctor"]).exits(3);
    sandbox.write(
        "fleet/configs/nvidia-master.yaml",
        sandbox.read("fleet/configs/nvidia-master.yaml") + "\nbroken: 1\n",
    );
    run(&sandbox, &["doctor"]).exits(1);
}

#[test]
fn private_files_are_stored_only_if_they_are_named_themselves() {
    let by_name = "conf/hf_token conf/api_key.txt conf/tls.key conf/kubeconfig conf/service-account.json \
        site/prod.env configs/creds.yaml configs/wandb-api-key.yaml";
    for (chmod, by_mode) in [("600 conf/mine conf/named configs/mine.yaml", true), ("-R go= .", false)] {
        let sandbox = fleet();
        let write = |path: &str, text: &str| sandbox.write(&format!("fleet/{path}"), text);
        by_name.split(' ').for_each(|path| write(path, "planted"));
        ["conf/mine", "configs/mine.yaml"].iter().for_each(|path| write(path, "owned-alone"));
        ["conf/named", "conf/tokenizer.json"].iter().for_each(|path| write(path, &format!("in {path}")));
        write("runners/setup.sh", "ls site/ conf/; cat conf/named $HOME/api_key.txt");
        let script = format!("cd fleet && chmod {chmod}");
        assert!(sandbox.command("sh").args(["-c", &script]).status().unwrap().success());
        assert!(run(&sandbox, &["refresh", H200]).exits(0).stderr.contains("conf/tls.key may hold"));
        let stored =
            sandbox.command("git").args(["-C", GIT, "cat-file", "--batch-all-objects", "--batch"]).output();
        let stored = String::from_utf8_lossy(&stored.unwrap().stdout).into_owned();
        let has = ["planted", "owned-alone", "in conf/named", "in conf/tokenizer.json"]
            .map(|it| stored.contains(it));
        assert_eq!(has, [false, !by_mode, true, true], "{chmod}");
    }
}

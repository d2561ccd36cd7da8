//! What reaches a job, and what comes back from it.

use std::{fs, os::unix::fs::MetadataExt};

use inferx_testkit::slurm::eventually;

use crate::{
    lab::Lab,
    refresh::{LAUNCHER, NEW, SBATCH, refresh, team_in},
};

/// The prefix sets these on the login node, as a profile would.
fn with_profile(variables: &[&str]) -> Option<Lab> {
    let mut lab = Lab::start()?;
    lab.prefix.extend(["env"].iter().chain(variables).map(|&word| word.to_owned()));
    Some(lab)
}

#[test]
fn jobs_inherit_only_the_allowlist_even_where_the_site_exports_nothing() {
    for kind in [SBATCH, LAUNCHER] {
        let profile = ["-u", "SITE_ONE", "SBATCH_EXPORT=NONE", "SLURM_EXPORT_ENV=NONE", "THERE=planted"];
        let Some(lab) = with_profile(&profile) else { return };
        let mut lab = team_in(lab, "", &format!("{kind}\npass-env = ['SITE_*']"));
        for (name, value) in
            [("AWS_SECRET_ACCESS_KEY", "planted"), ("SITE_ONE", "a 'b' $(c)"), ("HF_TOKEN", "hub")]
        {
            lab.sandbox.set_env(name, value);
        }
        assert_eq!(refresh(&lab, "demo", 0)["outcome"], "validated");
        for environment in lab.starts() {
            let has = |line| environment.lines().any(|other| other == line);
            assert!(
                has("SITE_ONE=a 'b' $(c)") && has("HF_TOKEN=hub") && !environment.contains("planted"),
                "{environment}"
            );
        }
        for run in fs::read_dir(lab.work_dir()).unwrap() {
            assert_eq!(run.unwrap().metadata().unwrap().mode() & 0o777, 0o700);
        }
    }
}

#[test]
fn a_secret_in_a_traceback_is_stored_and_shown_nowhere() {
    let Some(lab) = with_profile(&["HF_TOKEN=planted-there"]) else { return };
    let mut lab = team_in(lab, "", &format!("{SBATCH}\npass-env = ['SITE_LICENSE']"));
    lab.sandbox.set_env("SITE_LICENSE", "planted-here");
    let after = r#"echo "RuntimeError: Command '['login', '$SITE_LICENSE', '$HF_TOKEN']' failed"; exit 1"#;
    fs::write(lab.control("after"), after).unwrap();
    let output =
        lab.inferx(&["refresh", "demo", "--to", NEW, "--format", "json", "--record", "tape"]).exits(1);
    assert!(output.stdout.contains("'login', '[redacted]', '[redacted]'"), "{output}");

    let script = "cat repo/.inferx/pulls/*/*; find tape -type f -exec cat {} +
        git --git-dir=$(echo repo/.inferx/*.git) log --all -p --text -- ':!inferx.toml'";
    let stored = lab.sandbox.command("sh").args(["-ec", script]).output().unwrap();
    let stored = String::from_utf8_lossy(&stored.stdout);
    assert!(stored.matches("'login', '[redacted]'").count() >= 3, "{stored}");
    assert!(!format!("{stored}{output}").contains("planted"), "{stored}{output}");
}

#[test]
fn a_secret_that_has_changed_since_the_job_began_is_still_hidden() {
    let Some(lab) = Lab::start() else { return };
    let mut lab = team_in(lab, "", &format!("{SBATCH}\npass-env = ['WANDB_API_KEY']"));
    lab.sandbox.set_env("WANDB_API_KEY", "planted/one");
    lab.sandbox.set_env("HF_TOKEN", "planted-two");
    fs::write(lab.control("hold"), "").unwrap();
    let after = r#"echo "RuntimeError: bad x$WANDB_API_KEY ${WANDB_API_KEY/\//%2F} $HF_TOKEN"; exit 1"#;
    fs::write(lab.control("after"), after).unwrap();
    eventually("both jobs start", || {
        lab.inferx(&["refresh", "demo", "--to", NEW, "--no-wait"]).exits(4);
        lab.starts().len() == 2
    });
    lab.sandbox.set_env("WANDB_API_KEY", "rotated");
    lab.sandbox.set_env("HF_TOKEN", "");
    fs::remove_file(lab.control("hold")).unwrap();
    let report = refresh(&lab, "demo", 1).to_string();
    assert!(report.contains("bad x[redacted] [redacted] [redacted]"), "{report}");

    let script = r#"cat repo/.inferx/pulls/*/* "$0"/*/fingerprints
        git --git-dir=repo/.inferx/repository.git cat-file --batch-all-objects --batch"#;
    let stored = lab.sandbox.command("sh").args(["-ec", script]).arg(lab.work_dir()).output().unwrap();
    assert!(stored.status.success() && !String::from_utf8_lossy(&stored.stdout).contains("planted"));
}

#[test]
fn a_check_command_cannot_publish_a_secret_that_it_was_not_given() {
    let Some(lab) = Lab::start() else { return };
    let mut lab = team_in(lab, "", SBATCH);
    // So long that shortening the output would cut it in two.
    let secret = "planted".repeat(100);
    lab.sandbox.set_env("SITE_PASSWORD", &secret);
    lab.sandbox.write("home/stored", secret);
    let check = "[refresh]\ncheck-command = ['sh', '-c', 'cat $HOME/stored; exit 1']";
    lab.sandbox.write("repo/inferx.toml", lab.sandbox.read("repo/inferx.toml").replace("[refresh]", check));
    let report = refresh(&lab, "demo", 1).to_string();
    assert!(report.contains("[redacted]") && !report.contains("planted"), "{report}");
}

#[test]
fn untracked_files_are_shipped_and_stored_only_if_the_run_refers_to_them() {
    for is_checkout in [true, false] {
        let Some(lab) = Lab::start() else { return };
        let lab = team_in(lab, "", SBATCH);
        let write = |path: &str, text: &str| lab.sandbox.write(&format!("repo/{path}"), text);
        if is_checkout {
            write("staged.txt", "");
            lab.sandbox.git("repo", &["add", "staged.txt"]);
        } else {
            fs::remove_dir_all(lab.sandbox.path("repo/.git")).unwrap();
        }
        for private in
            [".env", "site/.env.local", "notes.txt", "site/keys.sh", "runners/token", "data/rows.csv"]
        {
            write(private, "planted");
        }
        let needs = "source site/lib.sh # Not .env\n# Nor notes.txt\n";
        write("site/benchmark.sh", &(lab.sandbox.read("repo/site/benchmark.sh") + needs));
        write(
            "site/lib.sh",
            r#"cat "$PWD/site/tuning/$PRECISION.json" ./prompts/a/b.txt; ls /data prompts/ || true"#,
        );
        ["site/tuning/fp8.json", "prompts/a/b.txt", "prompts/c.txt"].iter().for_each(|path| write(path, ""));
        assert_eq!(refresh(&lab, "demo", 0)["outcome"], "validated");

        let script = r#"for run in "$0"/*; do tar -tzf "$run/tree.tar.gz"; tar -xzOf "$run/tree.tar.gz"; done
            git --git-dir=$(echo repo/.inferx/*.git) cat-file --batch-all-objects --batch"#;
        let stored = lab.sandbox.command("sh").args(["-ec", script]).arg(lab.work_dir()).output().unwrap();
        assert!(stored.status.success());
        let stored = String::from_utf8_lossy(&stored.stdout);
        assert!(!stored.contains("planted") && stored.contains("prompts/c.txt"), "{stored}");
        assert_eq!(stored.contains("staged.txt"), is_checkout);
    }
}

//! After a bump, the earlier image comes from git.

use super::*;

const TEXT: &str = "export SGLANG_DISAGG_STAGING_BUFFER_SIZE_MB=1024\nsglang serve --cuda-graph-max-bs 8\n";

impl Bench {
    fn commit(&self) {
        for args in [&["init"][..], &["add", "."], &["commit", "-m", "Change"]] {
            self.sandbox.git("repo", args);
        }
    }

    fn bump(&self, family: &str, version: &str) {
        let image = format!("{}{version}", self.images);
        self.sandbox.inferx(&["-C", "repo", "bump", family, "--to", &image, "--write"]).exits(0);
    }
}

#[test]
fn either_order_of_bump_and_audit_gives_the_same_findings() {
    let Some(bench) = Bench::launching("0.5.16", SCRIPT, TEXT) else { return };
    bench.add_family("two", &[("fp8", "fp4")]);
    bench.commit();
    let audit = || bench.run("0.5.21", &["one", "--format=json"]).exits(1).json();
    let first = audit();
    assert_eq!(first["findings"][0]["rule"], "dead-variable");
    bench.bump("one", "0.5.19");
    assert_eq!(audit(), first, "on the way");
    bench.bump("one", "0.5.21");
    assert_eq!(audit(), first, "bumped");
    bench.commit();
    assert_eq!(audit(), first, "committed");
    bench.bump("two", "0.5.21");
    bench.commit();
    assert_eq!(audit(), first, "after another family's bump");

    // A shallow clone has lost the earlier image.
    let url = format!("file://{}", bench.sandbox.path("whole").display());
    std::fs::rename(bench.sandbox.path("repo"), bench.sandbox.path("whole")).unwrap();
    bench.sandbox.git("", &["clone", "--depth=1", &url, "repo"]);
    assert_eq!(verdicts(&audit()), ["incomplete"]);
}

#[test]
fn with_no_earlier_image_nothing_passes_as_if_compared() {
    let Some(bench) = Bench::launching("0.5.21", SCRIPT, "SGLANG_ENABLE_THINKING=1 sglang serve\n") else {
        return;
    };
    let output = bench.run("0.5.21", &["one"]).exits(1);
    assert!(
        output.stdout.starts_with("one was not audited in full") && output.stderr.contains("--from"),
        "{output}"
    );
    let report = bench.json("0.5.21", &["one", "--from", "lmsysorg/sglang:v0.5.12"]);
    assert_eq!(added(&report), ["SGLANG_DEFAULT_THINKING=1 sglang serve"]);

    // A dated build is only near its release, but nothing shows that it ever took this flag.
    let Some(dated) = Bench::launching("0.5.21-20261001", SCRIPT, "sglang serve --cuda-graph-max-bs 8\n")
    else {
        return;
    };
    assert_eq!(verdicts(&dated.json("0.5.21-20261001", &["one"])), ["incomplete"]);

    // Git shows that the family never had another image.
    bench.commit();
    assert!(bench.run("0.5.21", &["one"]).exits(0).stdout.contains("already-dead"));
}

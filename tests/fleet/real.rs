//! Refreshes of the real configs.

use std::fs;

use inferx_adapters::replay::{Tape, Taped};
use inferx_audit::engine::{Engine, Engines, Revision};
use inferx_refresh::{Policy, Refresher};
use inferx_registry::{ImagePolicies, ImagePolicy, PolicyRule};
use inferx_testkit::{
    Sandbox,
    ports::Recorder,
    registry::{Auth, DockerRegistry, Image},
    shared,
};

use crate::{
    example, load,
    published::{DYNAMO_B300, H200},
};

const NEW: &str = "lmsysorg/sglang:v0.5.19-cu130";
const DYNAMO_PIN: &str = "41882ae9b07232eed4850fb1daf8c958abb2556a";
const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_mtp.sh";

/// A refresher whose sweep begins these families alone.
pub fn only(families: &[&str]) -> Refresher {
    let held = PolicyRule::new(ImagePolicy::default().with_hold("not under test"));
    let wanted = PolicyRule::new(ImagePolicy::default().without_hold()).for_families(families).unwrap();
    Refresher::new(Policy::default().with_images(ImagePolicies::default().with_rule(held).with_rule(wanted)))
}

#[test]
fn the_snapshot_is_planned_and_refreshed_against_a_real_registry_and_a_dashboard_over_http() {
    let Some(snapshot) = shared("inferencex/2026-08-22") else { return };
    let Some(registry) = DockerRegistry::start(Auth::Anonymous) else { return };
    let sandbox = Sandbox::new();
    sandbox.copy(&snapshot, "repo");
    sandbox.write(&format!("repo/{SCRIPT}"), fs::read(example().join(SCRIPT)).unwrap());
    registry.push("lmsysorg/sglang", "v0.5.12-cu130", &Image::built_from("127b9e3"));
    registry.push("lmsysorg/sglang", "v0.5.19-cu130", &Image::built_from("0bcd822"));
    let inspect = [
        "inspect",
        "--tls-verify=false",
        "--format",
        "{{.Digest}}",
        &format!("docker://{}/{NEW}", registry.host()),
    ];
    let digest = String::from_utf8(sandbox.command("skopeo").args(inspect).output().unwrap().stdout).unwrap();
    let pinned = format!("{NEW}@{}", digest.trim());

    // Only the runs, the capacity and the git tags are recorded. The engines come from the example.
    let (repository, recorder) = (load(&sandbox.path("repo")), Recorder::default());
    recorder.images.push("lmsysorg/sglang:v0.5.12-cu130", Some("127b9e3"));
    recorder.images.push(&pinned, Some("0bcd822"));
    recorder.publish_all(&repository);
    recorder.sweep(&only(&[H200]), &repository, &sandbox.path("tape"));
    sandbox.copy(&example().join("recordings/engines"), "tape/engines");
    // The real recipes pin Dynamo by commit, and with no source for that the audit warns.
    let engines =
        Taped::<dyn Engines>::record(recorder.engines.clone(), Tape::new(sandbox.path("tape")).into());
    engines.dynamo(Engine::Sglang, &Revision::Commit(DYNAMO_PIN.parse().unwrap())).unwrap_err();
    let replay =
        "[replay]\ndir = \"../tape\"\nservices = [\"upstream\", \"engines\", \"capacity\", \"runner\"]\n";
    sandbox.write("repo/inferx.toml", [replay, &registry.as_mirror(), &recorder.site.settings()].join("\n"));

    let plan =
        sandbox.inferx(&["plan", DYNAMO_B300, "--to", NEW, "-C", "repo", "--format", "json"]).exits(0).json();
    assert_eq!(plan["image"], pinned);
    let files: Vec<_> = plan["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap()).collect();
    let shapes = ["1p1d-dep4-dep8", "1p1d-tp4-tp4", "2p1d-dep4-dep8", "4p1d-dep4-dep8", "6p1d-dep4-dep8"];
    let recipes = shapes.map(|it| {
        format!("benchmarks/multi_node/srt-slurm-recipes/sglang/deepseek-v4/8k1k/disagg-b300-{it}.yaml")
    });
    assert_eq!(files, [&recipes[..], &["configs/nvidia-master.yaml".into()]].concat());
    assert_eq!(plan["diff"].as_str().unwrap().matches(&pinned).count(), 6);

    let asked = (registry.requests().len(), recorder.site.requests().len());
    let report = sandbox.inferx(&["refresh", H200, "-C", "repo", "--format", "json"]).exits(0).json();
    assert_eq!((&report["outcome"], &report["image"]), (&"validated".into(), &pinned.into()));
    assert!(registry.requests().len() > asked.0 && recorder.site.requests().len() > asked.1);
}

#[test]
fn the_newest_layout_is_refreshed_in_replay_with_agentx_and_multi_node_families() {
    let Some(sample) = shared("inferencex/newest-layout") else { return };
    let sandbox = Sandbox::new();
    sandbox.copy(&sample, "repo");
    sandbox.write(
        "repo/inferencex-e2e/perf-changelog.yaml",
        fs::read(example().join("perf-changelog.yaml")).unwrap(),
    );
    let (repository, recorder) = (load(&sandbox.path("repo")), Recorder::default());
    repository.families().iter().for_each(|family| recorder.images.push(family.image_text(), None));
    for image in ["lmsysorg/sglang:v0.5.23-cu130", "lmsysorg/sglang:nightly-dev-20261101-0a1b2c3d"] {
        recorder.images.push(image, None);
    }
    recorder.publish_all(&repository);
    recorder.sweep(&Refresher::default(), &repository, &sandbox.path("tape"));

    for (family, pull) in
        [H200, "glm5.3flash-fp8-h200-sglang-agentic-mtp", "glm5.2-fp4-gb300-dynamo-sglang-agentic-agg"]
            .into_iter()
            .zip(1..)
    {
        let output =
            sandbox.inferx(&["refresh", family, "-C", "repo/inferencex-e2e", "--replay", "tape"]).exits(0);
        assert!(output.stdout.starts_with(&format!("{family}: validated")), "{output}");
        let patch = sandbox.read(&format!("repo/.inferx/pulls/{pull}/changes.patch"));
        let files: Vec<_> =
            patch.lines().filter_map(|line| line.strip_prefix("+++ b/inferencex-e2e/")).collect();
        assert_eq!(files, ["configs/nvidia-master.yaml", "perf-changelog.yaml"]);
    }
}

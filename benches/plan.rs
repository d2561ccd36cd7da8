//! `inferx plan` as a whole process with every service replayed: one family and all of them, on the
//! real snapshot and on five copies of it. It needs GNU time.
//!
//! `scripts/test fleet && cargo build --release -p inferx-cli && cargo bench --bench plan`
//!
//! Every released SGLang image moves to 0.5.21 and is audited against the real wheels. The other
//! releases move to a made-up one, and nightlies stay, as no history is at hand to order them.

mod snapshot;

use std::sync::Arc;

use inferx_adapters::{engines::EngineSources, files::Folder};
use inferx_config::repo::Repository;
use inferx_refresh::{Refresher, Request};
use inferx_registry::{Catalog, TagKind};
use inferx_testkit::{Sandbox, ports::Recorder, wheels};

/// One that needs only its image changed, and one whose recipes are all migrated.
const FAMILIES: [&str; 2] = ["dsr1-fp8-h200-sglang-mtp", "dsr1-fp4-b200-dynamo-sglang-mtp"];

fn main() {
    let Some(wheels) = wheels::folder(&["sglang==0.5.21"]) else { return };
    let engines = Arc::new(EngineSources::default().with_folder(wheels));
    let mut costs = Vec::new();
    for copies in [1, 5] {
        let Some(sandbox) = snapshot::separate(copies) else { return };
        record(&sandbox, Recorder { engines: engines.clone(), ..Recorder::default() });
        for family in FAMILIES {
            measure(&sandbox, family);
        }
        costs.push(measure(&sandbox, "--all"));
    }
    let [cpu, memory] = [0, 1].map(|figure| costs[1][figure] / costs[0][figure]);
    println!("five copies take {cpu:.1} times the CPU and {memory:.1} times the memory");
}

fn record(sandbox: &Sandbox, recorder: Recorder) {
    let repository = Repository::load(Arc::new(Folder::open(sandbox.path("")).unwrap())).unwrap();
    let catalog = Catalog::default();
    for image in repository.families().iter().map(|family| family.image().unwrap()) {
        recorder.images.push(&image.to_string(), None);
        let tag = catalog.read(&image).filter(|tag| tag.kind() == TagKind::Release);
        if let Some((tag, version)) = tag.as_ref().and_then(|tag| Some((tag.as_str(), tag.version()?))) {
            let next = if image.repository() == "lmsysorg/sglang" { "0.5.21" } else { "9.9.9" };
            recorder.images.push(&format!("{}:{}", image.name(), tag.replacen(version, next, 1)), None);
        }
    }
    recorder.publish_all(&repository);
    let (refresher, ports) = (Refresher::default(), recorder.ports(&repository, &sandbox.path("tape")));
    let planner = refresher.planner(&ports, &repository);
    for family in repository.names() {
        planner.plan(&Request::new(family), recorder.clock.now()).unwrap();
    }
}

fn measure(sandbox: &Sandbox, which: &str) -> [f64; 2] {
    let args = &["plan", which, "--replay", "tape", "--format", "json"];
    let output = sandbox.inferx(args);
    assert!(matches!(output.code, Some(0 | 1)), "{}", output.stderr);
    let report = output.json();
    let plans = report["plans"].as_array().cloned().unwrap_or(vec![report]);
    let count = |key: &str| plans.iter().filter(|plan| !plan[key].is_null()).count();
    let [cpu, peak] = snapshot::cost(sandbox, args);
    let (planned, images, whole) = (plans.len(), count("image"), count("pull_request"));
    println!(
        "{planned:>5} planned, {images:>4} with an image, {whole:>4} whole {cpu:>7.2} s CPU {peak:>5.0} MiB"
    );
    [cpu, peak]
}

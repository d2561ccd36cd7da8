//! Builds the example's recordings: a real refresh of each family, recorded, against stand-ins that
//! answer with the published figures and against the real wheels.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use inferx_adapters::{
    engines::EngineSources,
    replay::{Tape, Taped},
};
use inferx_audit::{
    engine::{Engine, Engines, Revision},
    family::{Auditor, Upgrade},
};
use inferx_config::{matrix, repo::Repository};
use inferx_refresh::{Capacity, CapacityRequest, Dispatch, Policy, Refresher, RunState, Stage, UpcomingStep};
use inferx_registry::{ImagePolicies, ImagePolicy, ImageRef, PolicyRule, Registry};
use inferx_testkit::{
    dashboard,
    ports::{Clock, Images, Recorder, Rooms, Script, measured, points},
    wheels,
};

use crate::{example, load, published::*};

const PUBLIC_DASHBOARD: &str = "https://inferencex.semianalysis.com";
/// The July pin, and the first build that works with SGLang 0.5.19.
const DYNAMO_RELEASES: [&str; 2] = ["1.3.0.post1", "1.5.0.dev20260904"];

#[test]
fn recordings_are_what_the_published_figures_and_the_real_wheels_give() {
    // Exactly these, since the list of releases is recorded too.
    let sglang = (12..=21).map(|patch| format!("sglang==0.5.{patch}"));
    let wheels = tempfile::tempdir().unwrap();
    for release in sglang.chain(DYNAMO_RELEASES.map(|version| format!("ai-dynamo=={version}"))) {
        let Some(wheel) = wheels::wheel(&release) else { return };
        std::os::unix::fs::symlink(&wheel, wheels.path().join(wheel.file_name().unwrap())).unwrap();
    }
    // The July nightly has no wheel, so the release before it stands in for its commit.
    let stand_in = wheels::wheel("sglang==0.5.15").unwrap();
    std::os::unix::fs::symlink(stand_in, wheels.path().join("sglang-8905cbd4.whl")).unwrap();
    let fresh = tempfile::tempdir().unwrap();
    let dashboard_url = record(fresh.path(), wheels.path());
    let mut built = files(fresh.path());
    for text in built.values_mut() {
        *text =
            text.replace(&dashboard_url, PUBLIC_DASHBOARD).replace(wheels.path().to_str().unwrap(), "wheels");
    }

    let folder = example().join("recordings");
    if env::var_os("INFERX_RECORD").is_some() {
        let _ = fs::remove_dir_all(&folder);
        for (path, text) in &built {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
    }
    let kept = files(&folder);
    let differing: Vec<_> =
        built.keys().chain(kept.keys()).filter(|path| built.get(*path) != kept.get(*path)).collect();
    assert!(
        differing.is_empty(),
        "run `INFERX_RECORD=1 scripts/test fleet recordings`; these differ: {differing:#?}"
    );
}

fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let paths =
        fs::read_dir(folder).unwrap().flat_map(|service| fs::read_dir(service.unwrap().path()).unwrap());
    let read =
        |path: PathBuf| (path.strip_prefix(folder).unwrap().to_owned(), fs::read_to_string(&path).unwrap());
    paths.map(|entry| read(entry.unwrap().path())).collect()
}

/// Records into `folder`, and gives the address of the dashboard's stand-in.
fn record(folder: &Path, wheels: &Path) -> String {
    let repository = load(&example());
    let images = Images::default().with_ancestor("f825d729", 631).with_ancestor("8905cbd4", 1000);
    IMAGES.iter().for_each(|(tag, commit)| images.push(&format!("lmsysorg/sglang:{tag}"), *commit));
    let fills_up = |request: &CapacityRequest| {
        request.upcoming != Some(UpcomingStep::new(DYNAMO_B200, Some(Stage::Smoke)))
    };
    let recorder = Recorder {
        images: Arc::new(images),
        site: publish(&repository),
        engines: Arc::new(EngineSources::default().with_folder(wheels).with_cache(wheels::cache())),
        capacity: Arc::new(Rooms(fills_up)),
        script,
        clock: Clock::default(),
    };
    let september = PolicyRule::new(ImagePolicy::default().with_allowed("<=0.5.19").unwrap());
    let policies =
        ImagePolicies::default().with_rule(september.for_families([H200, B300, "dsv4-*"]).unwrap());
    recorder.sweep(&Refresher::new(Policy::default().with_images(policies)), &repository, folder);
    record_other_commands(&recorder, &repository, Arc::new(Tape::new(folder)));
    recorder.site.url().to_owned()
}

/// What `audit`, `engine imports`, `image inspect` and `check-capacity` ask on their own, and what
/// is asked about a family once its patch has been applied.
fn record_other_commands(recorder: &Recorder, repository: &Repository, tape: Arc<Tape>) {
    let registry = Taped::<dyn Registry>::record(recorder.images.clone(), tape.clone());
    let engines = Taped::record(recorder.engines.clone(), tape.clone());
    let policy = inferx_audit::family::Policy::default();
    let release = |version: &str| Revision::Release(version.parse().unwrap());
    for version in ["0.5.19", "0.5.21"] {
        let image: ImageRef = format!("lmsysorg/sglang:v{version}-cu130").parse().unwrap();
        registry.inspect(&image).unwrap();
        let pinned = image.with_digest(registry.digest(&image).unwrap());
        registry.inspect(&pinned).unwrap();
        registry.digest(&pinned).unwrap();
        for family in repository.families() {
            Auditor::new(repository, &engines, &policy).audit(family, &Upgrade::to(image.clone())).unwrap();
        }
    }
    for dynamo in DYNAMO_RELEASES.map(release) {
        engines.dynamo(Engine::Sglang, &dynamo).unwrap();
        engines.broken_imports(Engine::Sglang, &release("0.5.19"), &dynamo).unwrap();
    }
    let capacity = Taped::record(recorder.capacity.clone(), tape);
    for cluster in repository.runners().clusters() {
        capacity.room(&CapacityRequest::new(vec![cluster.id().into()], recorder.clock.now())).unwrap();
    }
}

/// A dashboard with each family's baseline.
fn publish(repository: &Repository) -> dashboard::Dashboard {
    let site = dashboard::Dashboard::start();
    for curve in CURVES {
        let jobs = matrix::rows(repository, repository.family(curve.family).unwrap()).unwrap();
        let mut run = dashboard::Run::new(
            curve.run,
            curve.date,
            curve.commit,
            curve.family,
            &serde_json::to_value(jobs).unwrap(),
        );
        (run.rows, run.evals) = curve.figures.fill(run.rows);
        run.pull_request = curve.pull_request;
        site.publish(run);
    }
    site.edit(|published| published.releases = serde_json::json!({"sglang": "v0.5.21", "vllm": null}));
    site
}

fn script(dispatch: &Dispatch) -> Script {
    let passing = |id, figures: &Figures, log: &str| {
        let throughput: Vec<_> = dispatch.jobs.iter().filter(|job| !job.is_eval_only()).cloned().collect();
        let (rows, evals) = figures.fill(points(&throughput));
        let logs = vec![("server.log".into(), log.into())];
        Script { id: Some(id), logs, ..Script::passing(measured(&[rows, evals].concat())) }
    };
    let failing = |id, concurrency, name: &str, log: &str| {
        let mut script =
            Script { id: Some(id), logs: vec![(name.into(), log.into())], ..Script::failing(dispatch, "") };
        let fails = dispatch
            .jobs
            .iter()
            .rposition(|job| !job.is_eval_only() && job.concurrencies().contains(&concurrency));
        let state = |job| Some(if Some(job) == fails { RunState::Failed } else { RunState::Cancelled });
        script.output.jobs = (0..dispatch.jobs.len()).map(state).collect();
        script
    };
    match (dispatch.candidate.family.as_str(), dispatch.stage) {
        (H200, Stage::Smoke) => passing(34_446_190_942, &H200_SMOKE, include_str!("logs/h200.log")),
        (H200, _) => passing(34_450_728_410, &H200_SWEEP, "The server is fired up and ready to roll!\n"),
        (B300, _) => failing(34_422_578_516, 1, "server.log", include_str!("logs/b300.log")),
        (B200, _) => failing(38_682_595_271, 64, "srt-setup.log", include_str!("logs/b200.log")),
        (DYNAMO_B300, _) => failing(
            34_281_233_059,
            768,
            "dsxe-sa-b300-prd0-gpu-01_decode_w0.out",
            include_str!("logs/dynamo-b300.log"),
        ),
        (family, _) => panic!("{family} should never be dispatched"),
    }
}

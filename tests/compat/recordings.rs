//! Recordings. `v1/recordings` has each kind of question that the repository's own recording lacks.

use std::{fs, io::Read, sync::Arc};

use inferx_adapters::replay::{Tape, Taped, TapedRunner};
use inferx_audit::engine::{Engine, Engines, Origin, Revision};
use inferx_baseline::Dashboard;
use inferx_refresh::{
    Candidate, Capacity, CapacityRequest, Dispatch, Runner, Stage, UpcomingStep,
    diagnose::{Diagnoser, Reading},
    preflight::{Checkpoint, Probe, ProbeRequest, Storage},
};
use inferx_registry::{CommitId, CommitRange, PortErrorKind, Timestamp, Upstream};
use inferx_testkit::Sandbox;
use serde_json::Value;

use crate::frozen::{FAMILY, assert_kept, files, repository, v1};

const IMAGE: &str =
    "lmsysorg/sglang:v0.5.21-cu130@sha256:b1259f3ea3275f66237c498ea388919729018bc9f01c3d638391e06e2cf3f469";

fn replay<P: ?Sized>() -> Taped<P> {
    Taped::replay(Arc::new(Tape::new(v1("recordings"))))
}

fn commit(digit: &str) -> CommitId {
    digit.repeat(40).parse().unwrap()
}

fn release(version: &str) -> Revision {
    Revision::Release(version.parse().unwrap())
}

fn dispatch(stage: Stage, number: u32) -> Dispatch {
    let (image, since) = (IMAGE.parse().unwrap(), Timestamp::from_unix(0));
    let candidate = Candidate::new(FAMILY, "configs/nvidia-master.yaml", image, commit("1"), "branch", since);
    let mut dispatch = Dispatch::new(candidate, "token", stage, commit("2"), Vec::new());
    dispatch.number = number;
    dispatch
}

fn read_logs(runner: &dyn Runner, dispatch: &Dispatch) -> Reading {
    let run = runner.runs(&dispatch.candidate, std::slice::from_ref(dispatch)).unwrap().remove(0);
    let mut reading = Reading::default();
    let mut visit =
        |name: &str, log: &mut dyn Read| reading.merge(Diagnoser::default().read(name, log).unwrap());
    runner.logs(dispatch, &run, &mut visit).unwrap();
    reading
}

pub fn ask_services(
    upstream: &dyn Upstream,
    dashboard: &dyn Dashboard,
    engines: &dyn Engines,
    probe: &dyn Probe,
) {
    upstream.compare(&CommitRange::new("vllm-project/vllm", commit("1"), commit("2"))).unwrap();

    dashboard.model_names().unwrap();
    dashboard.dataset(11).unwrap();
    assert_eq!(dashboard.dataset(12).unwrap_err().kind(), PortErrorKind::NotFound);

    let (vllm, dynamo) = (release("0.30.0"), release("1.3.0.post1"));
    engines.surface(Engine::Vllm, &vllm).unwrap();
    engines.surface(Engine::TensorrtLlm, &Revision::Commit(commit("1"))).unwrap();
    engines.dynamo_releases().unwrap();
    engines.dynamo(Engine::Vllm, &dynamo).unwrap();
    engines.broken_imports(Engine::Vllm, &vllm, &dynamo).unwrap();

    let checkpoints =
        ["/models/Model", "/models/Draft"].map(|path| Checkpoint::new(path, Storage::NodeLocal));
    assert!(probe.survey(&ProbeRequest::new("b200-nscale", checkpoints[..1].into(), 1)).unwrap().is_some());
    assert!(probe.survey(&ProbeRequest::new("h200-cw", checkpoints.into(), 2)).unwrap().is_none());
}

fn ask_about_runs(runner: &dyn Runner, capacity: &dyn Capacity) {
    let recorded = files(&v1("recordings/runner"));
    for (stage, number) in [(Stage::Smoke, 1), (Stage::Full, 2)] {
        let mut dispatch = dispatch(stage, number);
        // The commit is part of an output, so the same one is asked about.
        let of_this_run = format!("output-of-{FAMILY}-run-{number}");
        let (_, output) = recorded.iter().find(|(name, _)| name.starts_with(&of_this_run)).unwrap();
        dispatch.head = parse(output)["reply"]["answer"]["head"].as_str().unwrap().parse().unwrap();

        runner.prepare(&dispatch.candidate).unwrap();
        let run = runner.runs(&dispatch.candidate, std::slice::from_ref(&dispatch)).unwrap().remove(0);
        runner.output(&dispatch, &run).unwrap();
        read_logs(runner, &dispatch);
    }
    for clusters in [vec!["b200-nscale".to_owned()], vec!["h200-cw".to_owned(), "h200-dgxc".to_owned()]] {
        let mut request = CapacityRequest::new(clusters, Timestamp::from_unix(0));
        request.upcoming = Some(UpcomingStep::new(FAMILY, Some(Stage::Full)));
        capacity.room(&request).unwrap();
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn each_answer_is_found_and_is_recorded_again_as_it_was() {
    let sandbox = Sandbox::new();
    let tape = Arc::new(Tape::new(sandbox.path("again")));
    ask_services(
        &Taped::<dyn Upstream>::record(Arc::new(replay::<dyn Upstream>()), tape.clone()),
        &Taped::<dyn Dashboard>::record(Arc::new(replay::<dyn Dashboard>()), tape.clone()),
        &Taped::<dyn Engines>::record(Arc::new(replay::<dyn Engines>()), tape.clone()),
        &Taped::<dyn Probe>::record(Arc::new(replay::<dyn Probe>()), tape.clone()),
    );
    let runner: Arc<dyn Runner> = Arc::new(TapedRunner::new(replay(), Diagnoser::default()));
    ask_about_runs(
        &TapedRunner::new(Taped::record(runner, tape.clone()), Diagnoser::default()),
        &Taped::<dyn Capacity>::record(Arc::new(replay::<dyn Capacity>()), tape),
    );

    for service in ["capacity", "dashboard", "engines", "probe", "runner", "upstream"] {
        for (name, then) in files(&v1("recordings").join(service)) {
            let now = sandbox.read(&format!("again/{service}/{name}"));
            assert_kept(&parse(&then), &parse(&now), &name);
        }
    }
}

#[test]
fn a_bare_line_number_is_in_the_file_that_was_named_last() {
    let surface = replay::<dyn Engines>().surface(Engine::Vllm, &release("0.30.0")).unwrap();
    assert_eq!(surface.resolve("--backend").flag().unwrap().origin, Origin::new("vllm/args.py", 2));
    assert_eq!(surface.variable("VLLM_B").unwrap().origin, Origin::new("vllm/envs.py", 10));
}

/// A note that cannot be read is taken for a line of the log, so only its effect shows that it was.
#[test]
fn the_notes_in_a_log_are_understood() {
    let runner = TapedRunner::new(replay(), Diagnoser::default());
    let passed = read_logs(&runner, &dispatch(Stage::Smoke, 1));
    assert_eq!((passed.accept_length(), passed.deprecations().len()), (Some(2.5), 1));

    let failed = read_logs(&runner, &dispatch(Stage::Full, 2));
    let error = failed.error().unwrap();
    assert_eq!((error.line, error.node.as_deref()), (4, Some("gpu-1")));
}

#[test]
fn a_file_of_a_later_version_is_neither_replayed_nor_recorded_over() {
    let (sandbox, file) = (repository(), "capacity/check-on-b200-nscale-18fc64fc96d5.json");
    let ask = |option| sandbox.inferx(&["check-capacity", "--cluster", "b200-nscale", "-C", "repo", option]);
    ask("--record=tape").exits(0);
    let path = sandbox.path("tape").join(file);
    let later = fs::read_to_string(&path).unwrap().replace("\"version\": 1", "\"version\": 2");
    fs::write(&path, &later).unwrap();

    for option in ["--record=tape", "--replay=tape"] {
        let output = ask(option);
        assert!(output.code != Some(0) && output.stderr.contains("recording format 2"), "{output}");
        assert_eq!(fs::read_to_string(&path).unwrap(), later);
    }
}

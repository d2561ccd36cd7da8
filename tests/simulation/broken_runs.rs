//! A run that passes with broken results is never validated, and no verdict rests on another tuning.

use inferx_baseline::Trend;
use inferx_refresh::{Cause, Error, Outcome, Policy, Progress, Request, RunState, Stage};
use inferx_report::figures;
use inferx_testkit::ports::{Script, measured, points};
use serde_json::{Value, json};

use crate::world::*;

type Damage = fn(&mut Value);
type Fault = fn(&mut Script);

fn scale(row: &mut Value, ending: &str, factor: f64) {
    for (_, value) in
        row["metrics"].as_object_mut().unwrap().iter_mut().filter(|(key, _)| key.ends_with(ending))
    {
        *value = json!(value.as_f64().unwrap() * factor);
    }
}

fn score(row: &mut Value, score: f64) {
    if row.get("task").is_some() {
        row["metrics"] = json!({"em_strict": score, "n_eff": 1318});
    }
}

fn completed(row: &mut Value, of_100: u32) {
    row["benchmark_outcome"] = json!({"requested": 100, "completed": of_100});
}

fn world(stage: Stage, damage: Damage) -> World {
    World::new(move |dispatch, _| {
        let mut rows = points(&dispatch.jobs);
        rows.iter_mut().filter(|_| dispatch.stage == stage).for_each(damage);
        Script::passing(measured(&rows))
    })
}

#[test]
fn a_collapse_fails_the_refresh_with_its_figures_and_in_the_smoke_run_costs_no_sweep() {
    let cases: [(Damage, &str); 10] = [
        (|row| scale(row, "output_tput_per_gpu", -1.0), "cannot be compared"),
        (
            |row| {
                row["metrics"]["em_strict"].take();
                (row["score"], row["score_name"]) = (json!(0.1), json!("em_flexible"));
            },
            "fell from 95.0% to 10.0%",
        ),
        (|row| score(row, 0.0), "fell from 95.0% to 0.0%"),
        (|row| score(row, 0.7), "fell from 95.0% to 70.0%"),
        (|row| scale(row, "tput_per_gpu", 0.01), "output throughput -99%"),
        (|row| scale(row, "tput_per_gpu", 0.7), "output throughput -30%"),
        (|row| scale(row, "output_tput_per_gpu", 0.0), "output throughput -100%"),
        (|row| scale(row, "tput_per_gpu", f64::NAN), "cannot be compared"),
        (|row| completed(row, 3), "97.0% of the requests failed"),
        (|row| completed(row, 94), "6.0% of the requests failed"),
    ];
    for (damage, figures) in cases {
        for (stage, runs) in [(Stage::Smoke, 1), (Stage::Full, 2)] {
            let world = world(stage, damage).with_policy(|policy| policy.with_guard(None));
            let summary = world.refresh(FAMILY);
            let cause = summary.cause.unwrap();
            assert!(matches!(cause, Cause::Collapsed(_)) && cause.outcome() == Outcome::Failed, "{cause:?}");
            assert!(cause.sentence().en.contains(figures), "{}", cause.sentence().en);
            assert_eq!(
                (world.runs.attempts().0, summary.comparison.unwrap().verdict().trend),
                (runs, Trend::Worse)
            );
        }
    }
}

#[test]
fn what_stops_short_of_a_collapse_is_validated() {
    let cases: [Damage; 4] = [
        |row| score(row, 0.91),
        |row| scale(row, "tput_per_gpu", 0.71),
        |row| scale(row, "ttft", 9.0),
        |row| completed(row, 95),
    ];
    for damage in cases {
        assert_eq!(world(Stage::Full, damage).refresh(FAMILY).outcome(), Some(Outcome::Validated));
    }
}

#[test]
fn failed_requests_and_no_output_need_no_baseline() {
    let cases: [Damage; 3] =
        [|row| completed(row, 3), |row| scale(row, "output_tput_per_gpu", 0.0), |row| score(row, 0.0)];
    for damage in cases {
        let world =
            world(Stage::Full, damage).with_policy(|_| Policy::default().with_required_baseline(false));
        assert!(matches!(world.refresh(FAMILY).cause, Some(Cause::Collapsed(_))));
    }
}

#[test]
fn a_launch_file_that_was_tuned_since_the_baseline_leaves_no_verdict() {
    type Edit = fn(&str) -> String;
    let edits: [(Edit, bool); 2] = [
        (|recipe| recipe.replace("LAST: \"1\"", "LAST: \"2\""), true),
        (|recipe| format!("# A comment.\n\n{recipe}"), false),
    ];
    for (edit, is_tuned) in edits {
        let world = World::healthy().with_policy(|_| Policy::default().with_required_baseline(false));
        world.refresh(FAMILY);
        world.merge(1);
        world.commit("main", RECIPE, edit);
        world.images.push("lmsysorg/sglang:v0.5.21-cu130", None);

        let summary = world.run(&Request::new(FAMILY), |_| false).unwrap();
        assert_eq!(summary.outcome(), Some(Outcome::Validated));
        let comparison = summary.comparison.unwrap();
        let verdict = comparison.verdict();
        assert_eq!(verdict.trend, if is_tuned { Trend::Unknown } else { Trend::Same });
        assert_eq!(figures::headline(&comparison, &verdict).en.contains(RECIPE), is_tuned);
        assert_eq!(summary.pull_request.unwrap().body.contains("deltas and no verdict"), is_tuned);
    }
}

#[test]
fn a_change_to_how_jobs_are_started_leaves_no_verdict() {
    let policy = |variable: &str| {
        let words = ["bash", "configs/runners.yaml", variable].map(str::to_owned);
        Policy::default().with_required_baseline(false).with_job_settings("h200-lab", words.into())
    };
    for (variable, suffix, retuned) in [
        ("A=1", "", &[][..]),
        ("A=2", "", &["the runner's settings"]),
        ("A=1", "more: 1\n", &["configs/runners.yaml"]),
    ] {
        let world = World::healthy().with_policy(|_| policy("A=1"));
        world.refresh(FAMILY);
        world.merge(1);
        world.commit("main", "configs/runners.yaml", |text| format!("# Edited.\n{text}{suffix}"));
        world.images.push("lmsysorg/sglang:v0.5.21-cu130", None);
        assert_eq!(
            world.with_policy(|_| policy(variable)).refresh(FAMILY).comparison.unwrap().retuned,
            retuned
        );
    }
}

#[test]
fn a_run_that_passed_over_a_fault_is_not_validated() {
    let reason = |change: Fault| {
        let world = World::new(move |dispatch, _| {
            let mut script = Script::passing(measured(&points(&dispatch.jobs)));
            change(&mut script);
            script
        });
        let summary = world.refresh(FAMILY);
        (summary.outcome() == Some(Outcome::Failed)).then(|| summary.cause.unwrap().sentence().en)
    };
    let cases: [(Fault, &str); 4] = [
        (|it| it.output.jobs = vec![Some(RunState::Failed)], "1 of its jobs failed"),
        (
            |it| {
                let log = |line| format!("The server is fired up and ready to roll!\n{line}\n");
                it.logs = vec![
                    ("a.log".into(), log("ImportError: cannot import name 'x' from 'y'")),
                    (
                        "b.log".into(),
                        log("RuntimeError: CUDA error: an illegal memory access was encountered"),
                    ),
                ]
            },
            "a fault on a GPU while it served",
        ),
        (
            |it| {
                let reading = &mut it.output.results.points[0].reading;
                (reading.request_errors, reading.requests) = (Some(900), None)
            },
            "900 requests failed",
        ),
        (
            |it| {
                it.output.results.evals.iter_mut().for_each(|it| it.score.as_mut().unwrap().samples = Some(5))
            },
            "5 samples cannot be held against",
        ),
    ];
    for (change, cause) in cases {
        assert!(reason(change).unwrap().contains(cause), "{cause}");
    }
    let at_its_end =
        "The server is fired up and ready to roll!\nSIGTERM received\nCUDA error: driver shutting down\n";
    let world =
        World::new(move |it, _| Script { logs: vec![("a.log".into(), at_its_end.into())], ..passing(it) });
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Validated));
}

#[test]
fn a_log_that_breaks_off_is_asked_for_again() {
    let logs = vec![("server.log".to_owned(), "The server is fired up and ready to roll!\n".to_owned())];
    let world = World::new(move |it, _| Script { logs: logs.clone(), are_logs_cut: true, ..passing(it) });
    let (refresher, ports) = (world.refresher(), world.ports());
    let error = loop {
        match refresher.tick(&ports, FAMILY, world.clock.now()) {
            Ok(Progress::Advanced(_)) => {}
            Ok(Progress::Waiting(until, _)) => world.clock.jump_to(until),
            Ok(Progress::Done(outcome, _)) => panic!("it ended as {outcome}"),
            Err(error) => break error,
        }
    };
    assert!(matches!(&error, Error::Port(it) if it.is_transient()), "{error}");
}

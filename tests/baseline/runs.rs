//! A run against its baseline: deltas, coverage and the guard.

use inferx_baseline::{
    Breach, Comparison, Gap, Guard, Metric, Reason, Results, Source, Statistic, Thresholds,
    coverage::{self, Shortfall},
};
use inferx_report::figures::{self, ComparisonFigures};

use super::*;

/// A baseline, and a later run that measured the same.
struct Rerun {
    baseline: Baseline,
    jobs: Vec<Row>,
    run: Run,
}

impl Rerun {
    fn of(master: &str) -> Self {
        let mut world = World::new();
        world.publish(1, DAY, master, |_| {});
        let baseline = world.fetch(master).unwrap();
        Self { baseline, jobs: sweep(&load(files(master))), run: world.run(2, DAY, master) }
    }

    fn new() -> Self {
        Self::of(&master(FAMILY, &[LONG]))
    }

    fn scale(&mut self, row: usize, metric: &str, factor: f64) {
        let value = &mut self.run.rows[row]["metrics"][metric];
        *value = (value.as_f64().unwrap() * factor).into();
    }

    fn results(&self) -> Results {
        Results::from_json(json!([self.run.rows, self.run.evals]).to_string().as_bytes()).unwrap()
    }

    fn compare(&self, states: &[State]) -> Comparison {
        Comparison::of_run(&self.baseline, &self.jobs, states, &self.results(), Thresholds::default())
    }

    fn shortfalls(&self) -> Vec<String> {
        let found = coverage::measured(&self.jobs, &self.results(), &IMAGE.parse().unwrap());
        found.iter().map(|one| one.to_string().replace("dsr1 fp8 h200 sglang ", "")).collect()
    }
}

#[test]
fn a_report_leads_with_the_verdict_in_both_languages() {
    let mut rerun = Rerun::new();
    (0..3).for_each(|row| {
        ["tput_per_gpu", "output_tput_per_gpu"].iter().for_each(|it| rerun.scale(row, it, 1.1))
    });
    rerun.scale(2, "p99_ttft", 5.49);
    rerun.run.rows[0]["benchmark_outcome"] = json!({"status": "passed", "requested": 40, "completed": 39});
    rerun.run.evals[0]["metrics"]["em_strict"] = 0.955.into();
    let comparison = rerun.compare(&[]);
    assert_eq!(serde_json::from_value::<Comparison>(json!(comparison)).unwrap(), comparison);

    let figures = ComparisonFigures::new(&comparison);
    let lines = [figures.settings()].into_iter().chain(figures.verdict());
    let (english, chinese): (Vec<_>, Vec<_>) = lines.map(|line| (line.en, line.zh)).unzip();
    insta::assert_snapshot!(
        [english, chinese, figures.blocks(60_000)].map(|part| part.join("\n")).join("\n\n")
    );
}

#[test]
fn a_point_without_a_result_takes_the_state_of_its_job() {
    let mut rerun = Rerun::new();
    (rerun.run.rows, rerun.run.evals) = (vec![], vec![]);
    let comparison = rerun.compare(&[State::Failed, State::Cancelled, State::Passed, State::Pending]);
    let states: Vec<_> = comparison.points.iter().map(|pair| pair.new.as_ref().unwrap().state).collect();
    assert_eq!(states, [State::Failed, State::Cancelled, State::Unavailable]);
    assert_eq!(comparison.evals[0].state, State::Pending);
    assert_eq!(ComparisonFigures::new(&comparison).verdict(), []);
    let screen = ComparisonFigures::new(&comparison).terminal(Some(80), false);
    assert!(
        screen.starts_with("8k/1k · TP8/EP1 · Mean latency\n") && screen.contains("c16: cancelled."),
        "{screen}"
    );
}

#[test]
fn long_reports_split_without_losing_a_point() {
    let concurrencies: Vec<_> = (1..=150).map(|at| at.to_string()).collect();
    let scenario = LONG.replace("4, 16, 64", &concurrencies.join(", "));
    let mut rerun = Rerun::of(&master(FAMILY, &[&scenario, SHORT]));
    (0..150).for_each(|row| rerun.scale(row, "mean_tpot", 2.0));
    rerun.run.rows.truncate(75);
    let comparison = rerun.compare(&[]);
    let blocks = ComparisonFigures::new(&comparison).blocks(700);
    assert!(blocks.iter().all(|block| block.len() <= 700));
    let text = blocks.join("\n\n");
    for at in 1..=150 {
        // Its row, and then its regression or its two notes.
        let mentions = text.matches(&format!("8k/1k c{at} TP8 EP1 ")).count();
        assert_eq!(mentions, if at <= 75 { 2 } else { 3 }, "c{at}");
    }
}

#[test]
fn an_agentx_delta_needs_the_same_known_dataset_and_the_guard_does_not() {
    let mut rerun = Rerun::of(&agentic_master());
    rerun.scale(0, "output_tput_per_gpu", 0.5);
    let mut outcome = |dataset: Value| {
        rerun.run.rows[0]["dataset"] = json!({"hf_dataset_name": dataset});
        let comparison = rerun.compare(&[]);
        (comparison.points[0].gap.as_ref().map(Gap::to_string), Guard::default().check(&comparison).len())
    };
    assert_eq!(outcome("semianalysisai/cc-traces-weka-062126".into()), (None, 1));
    assert_eq!(outcome("a/later".into()), (Some("dataset cc-traces-weka-062126 vs later".into()), 0));
    assert_eq!(outcome(Value::Null), (Some("dataset unknown".into()), 1));
}

#[test]
fn the_guard_blocks_past_its_limits_and_not_at_them() {
    let mut rerun = Rerun::new();
    rerun.scale(0, "output_tput_per_gpu", 0.7);
    rerun.scale(0, "median_ttft", 1.1);
    rerun.scale(0, "p99_ttft", 9.0);
    rerun.run.rows[0]["benchmark_outcome"] = json!({"requested": 40, "failed": 2});
    assert_eq!(Guard::default().check(&rerun.compare(&[])), []);

    rerun.scale(0, "median_ttft", 1.01);
    rerun.run.rows[0]["benchmark_outcome"]["failed"] = 3.into();
    rerun.run.rows[1]["metrics"]["output_tput_per_gpu"] = Value::Null;
    rerun.scale(2, "output_tput_per_gpu", 0.69);
    rerun.run.evals[0]["metrics"]["em_strict"] = 0.49.into();
    let breaches = Guard::default().check(&rerun.compare(&[]));
    let [
        Breach::Regression(_, first, _),
        Breach::RequestErrors(..),
        Breach::Incomparable(_),
        Breach::Regression(_, second, _),
        Breach::EvalFloor(..),
    ] = &breaches[..]
    else {
        panic!("{breaches:?}")
    };
    assert_eq!([*first, *second], [Metric::Ttft(Statistic::Median), Metric::OutputThroughput]);
    assert!(figures::breach(&breaches[0]).zh.ends_with("中位 TTFT +11.1%"));

    rerun.run.evals[0]["metrics"]["em_strict"] = 0.4.into();
    assert!(matches!(Guard::default().check(&rerun.compare(&[])).last(), Some(Breach::EvalDrop(..))));
}

#[test]
fn coverage_names_what_is_missing_extra_or_of_another_image() {
    let mut rerun = Rerun::new();
    assert_eq!(rerun.shortfalls(), [""; 0]);
    rerun.run.rows[0]["conc"] = 5.into();
    rerun.run.rows[1]["benchmark_outcome"] = json!({"status": "failed"});
    rerun.run.rows[1]["image"] = "lmsysorg/sglang:latest".into();
    rerun.run.rows.push(rerun.run.rows[2].clone());
    rerun.run.evals[0]["infrastructure_success"] = false.into();
    let expected = [
        "8k/1k c4 TP8/EP1: no result",
        "8k/1k c16 TP8/EP1: failed",
        "8k/1k c64 TP8/EP1: more than one result could be its own",
        "8k/1k c5 TP8/EP1: a result that no job was to measure",
        "results are of another image: lmsysorg/sglang:latest",
        "gsm8k c64 TP8/EP1: no score",
    ];
    assert_eq!(rerun.shortfalls(), expected);
}

#[test]
fn coverage_checks_a_stated_fingerprint_and_the_baselines_points() {
    let mut rerun = Rerun::new();
    rerun.jobs[0] = rerun.jobs[0].clone().with("recipe-fingerprint", "f".repeat(64));
    assert_eq!(rerun.shortfalls(), ["8k/1k c4 TP8/EP1: the result is of another config"]);
    let first = rerun.baseline.points[0].key.clone();
    assert_eq!(coverage::planned(&rerun.baseline, &rerun.jobs[1..]), [Shortfall::Unplanned(first)]);
}

#[test]
fn results_at_hand_make_a_baseline_only_for_the_familys_image() {
    let (rerun, config) = (Rerun::new(), master(FAMILY, &[LONG]));
    let from = |config: &str| {
        let repository = load(files(config));
        Baseline::from_results(
            &repository,
            &repository.families()[0],
            &rerun.results(),
            Source::Refresh(2.into()),
        )
    };
    let baseline = from(&config).unwrap();
    assert_eq!((baseline.results().points, baseline.evals.len()), (rerun.baseline.results().points, 1));
    assert_eq!(from(&config.replace("v0.5.12", "v0.5.13")).unwrap_err().reason(), Reason::Unpublished);
}

#[test]
fn of_two_results_that_a_config_asks_for_the_worse_one_is_judged() {
    let mut rerun = Rerun::new();
    rerun.jobs.push(rerun.jobs[0].clone());
    rerun.run.rows.push(rerun.run.rows[0].clone());
    rerun.run.evals.push(rerun.run.evals[0].clone());
    assert!(rerun.shortfalls().is_empty() && rerun.compare(&[]).collapses().is_empty());

    rerun.scale(0, "output_tput_per_gpu", 0.1);
    rerun.run.evals[0]["metrics"]["em_strict"] = 0.1.into();
    let collapses = rerun.compare(&[]).collapses();
    assert!(matches!(collapses[..], [Breach::Regression(..), Breach::EvalFall(..)]), "{collapses:?}");
}

#[test]
fn an_eval_of_another_image_proves_nothing() {
    let mut rerun = Rerun::new();
    rerun.run.evals[0]["image"] = "lmsysorg/sglang:v0.5.8".into();
    assert_eq!(rerun.shortfalls(), ["results are of another image: lmsysorg/sglang:v0.5.8"]);
}

//! Runs beside the smoke run and the full sweep: the old image's, and repeats of doubtful points.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use inferx_baseline::{Confidence, Trend};
use inferx_refresh::{Cause, Dispatch, Forge, Outcome, Policy, Request, Stage, Summary};
use inferx_testkit::{
    ports::{Script, measured, points},
    shared,
};

use crate::world::{FAMILY, NEW, OLD, World, passing};

/// The world with no baseline, on a team's own runner.
pub fn unmeasured(world: World) -> World {
    let policy = Policy::default().with_poll(Duration::from_mins(20)).with_reuse_command(Some("/use".into()));
    world.with_policy(|_| policy.with_measured_baseline(true).with_max_repeats(6))
}

/// A passing run whose throughput at each concurrency is multiplied.
pub fn scaled(dispatch: &Dispatch, factor: impl Fn(u64) -> f64) -> Script {
    let mut results = measured(&points(&dispatch.jobs));
    for point in &mut results.points {
        let factor = factor(point.key.concurrency.into());
        let scale = |(metric, value): (inferx_baseline::Metric, f64)| {
            (metric, if metric.statistic().is_none() { value * factor } else { value })
        };
        point.reading.metrics = point.reading.metrics.iter().map(scale).collect();
    }
    Script::passing(results)
}

pub fn slowed(factor: impl Fn(&Dispatch, u64) -> f64 + Send + Sync + 'static) -> World {
    World::new(move |dispatch, _| scaled(dispatch, |at| factor(dispatch, at)))
        .with_policy(|it| it.with_max_repeats(6))
}

/// The refresh, and the concurrencies of its extra runs.
fn repeated(factor: fn(Stage, u64) -> f64) -> (Summary, Vec<u64>) {
    let extra = Arc::new(Mutex::new(Vec::new()));
    let seen = extra.clone();
    let summary = slowed(move |dispatch, at| {
        seen.lock().unwrap().extend((dispatch.stage == Stage::Extra).then_some(at));
        factor(dispatch.stage, at)
    })
    .refresh(FAMILY);
    let extra = extra.lock().unwrap().clone();
    (summary, extra)
}

fn verdict(summary: &Summary) -> (Option<Outcome>, Trend, Option<Confidence>) {
    let verdict = summary.comparison.as_ref().unwrap().verdict();
    (summary.outcome(), verdict.trend, verdict.regressions.iter().map(|it| it.confidence).max())
}

#[test]
fn a_fluke_is_run_again_alone_and_cleared() {
    let slow: fn(Stage, u64) -> f64 = |stage, at| if (stage, at) == (Stage::Full, 16) { 0.8 } else { 1.0 };
    let collapsed: fn(Stage, u64) -> f64 =
        |stage, at| if (stage, at) == (Stage::Smoke, 8) { 0.4 } else { 1.0 };
    for (factor, point) in [(slow, 16), (collapsed, 8)] {
        let (summary, extra) = repeated(factor);
        assert_eq!(
            (verdict(&summary), extra),
            ((Some(Outcome::Validated), Trend::Same, None), vec![point; 2])
        );
        let comments = summary.pull_request.unwrap().comments.join("\n");
        assert!(
            comments.contains("the medians of 3 runs") && comments.contains("重测存疑的点"),
            "{comments}"
        );
    }
}

#[test]
fn what_comes_again_is_confirmed_or_a_collapse() {
    let worse = (Some(Outcome::Validated), Trend::Worse, Some(Confidence::Confirmed));
    let (summary, extra) = repeated(|_, at| if at == 16 { 0.8 } else { 1.0 });
    assert_eq!((verdict(&summary), extra), (worse, vec![16]));
    assert!(summary.pull_request.unwrap().comments.contains(&"/use 2".to_owned()), "the sweep is reused");
    let (summary, extra) = repeated(|_, _| 0.8);
    assert_eq!((verdict(&summary), extra), (worse, vec![]), "the curve confirms it");
    let (summary, extra) = repeated(|_, at| if at == 16 { 0.5 } else { 1.0 });
    assert!(matches!(summary.cause, Some(Cause::Collapsed(_))) && extra == [16], "{:?}", summary.cause);
}

#[test]
fn a_collapse_stands_without_the_budget_or_a_sound_repeat() {
    let fluke = |dispatch: &Dispatch, at| if dispatch.stage == Stage::Full && at == 16 { 0.5 } else { 1.0 };
    let world = slowed(fluke).with_policy(|it| it.with_max_repeats(1));
    assert!(matches!(world.refresh(FAMILY).cause, Some(Cause::Collapsed(_))) && world.runs.attempts().0 == 2);
    let endings: [fn(&Dispatch) -> Script; 2] =
        [|_| Script::passing(measured(&[])), |it| Script::failing(it, "CUDA error")];
    for ending in endings {
        let script = move |it: &Dispatch, _| {
            if it.stage == Stage::Extra { ending(it) } else { scaled(it, |at| fluke(it, at)) }
        };
        let summary = World::new(script).with_policy(|it| it.with_max_repeats(6)).refresh(FAMILY);
        assert_ne!(summary.outcome(), Some(Outcome::Validated));
    }
}

fn is_old(dispatch: &Dispatch) -> bool {
    dispatch.jobs.iter().all(|job| job.image() == OLD)
}

#[test]
fn a_family_without_a_baseline_is_measured_on_its_old_image_once() {
    let world = unmeasured(World::new(|it, _| scaled(it, |_| if is_old(it) { 1.0 } else { 0.8 })));
    let summary = world.refresh(FAMILY);
    assert_eq!(verdict(&summary), (Some(Outcome::Validated), Trend::Worse, Some(Confidence::Confirmed)));
    let first = &summary.pull_request.unwrap().comments[0];
    assert!(
        first.contains("Baseline on the old image · Passed") && first.contains(OLD) && !first.contains(NEW),
        "{first}"
    );

    let world =
        unmeasured(World::new(
            |it, _| if is_old(it) { passing(it) } else { Script::failing(it, "CUDA error") },
        ));
    assert_eq!(world.refresh(FAMILY).runs.len(), 2);
    world.images.push("lmsysorg/sglang:v0.5.20-cu130", None);
    world.clock.advance(Duration::from_hours(48));
    assert_eq!(world.refresh(FAMILY).runs.len(), 1, "the baseline is at hand");
}

/// The old image's runs at one concurrency are scaled by these factors in turn, where 0 fails. The new image's are not.
fn with_old_runs(at: u64, factors: &'static [f64]) -> (Summary, usize) {
    let runs = Arc::new(Mutex::new(0));
    let count = runs.clone();
    let world = unmeasured(World::new(move |it, _| {
        if !is_old(it) {
            return passing(it);
        }
        let mut count = count.lock().unwrap();
        *count += 1;
        match factors[*count - 1] {
            0.0 => Script::failing(it, "CUDA error"),
            factor => scaled(it, |concurrency| if concurrency == at { factor } else { 1.0 }),
        }
    }));
    (world.refresh(FAMILY), *runs.lock().unwrap())
}

#[test]
fn one_lucky_run_of_the_old_image_is_no_regression() {
    for (at, factors) in [(16, &[1.25, 1.0, 1.0]), (16, &[2.5, 1.0, 1.0]), (8, &[2.5, 1.0, 1.0])] {
        let (summary, old_runs) = with_old_runs(at, factors);
        assert_eq!((verdict(&summary), old_runs), ((Some(Outcome::Validated), Trend::Same, None), 3));
        assert!(
            summary.pull_request.unwrap().comments.join("\n").contains("Doubtful points on the old image")
        );
    }
}

#[test]
fn one_unlucky_or_failed_run_of_the_old_image_excuses_nothing() {
    for factors in [&[2.5, 2.5][..], &[2.5, 1.0, 2.5], &[2.5, 0.0], &[2.5, 1.0, 0.0]] {
        let (summary, old_runs) = with_old_runs(16, factors);
        assert!(matches!(summary.cause, Some(Cause::Collapsed(_))), "{factors:?}: {:?}", summary.cause);
        assert_eq!(old_runs, factors.len());
    }
}

#[test]
fn an_old_image_that_cannot_be_measured_gives_no_baseline() {
    let endings: [fn(&Dispatch) -> Script; 3] = [
        |it| Script::failing(it, "CUDA error"),
        |it| Script::passing(measured(&points(&it.jobs)[1..])),
        |it| scaled(it, |_| 0.0),
    ];
    for ending in endings {
        let world = unmeasured(World::new(move |it, _| if is_old(it) { ending(it) } else { passing(it) }));
        let summary = world.refresh(FAMILY);
        assert!(
            matches!(summary.cause, Some(Cause::NoBaseline(_))) && summary.runs.len() == 1,
            "{:?}",
            summary.cause
        );
    }
}

#[test]
fn the_body_gets_the_verdict_and_keeps_what_a_person_added() {
    let world = slowed(|_, _| 0.8);
    world.run_until_attempt(2);
    world.forge.edit_pull(1, |pull| pull.body += "\r\nMine.").unwrap();
    let summary = world.run(&Request::new(FAMILY), |_| false).unwrap();
    for body in [world.forge.pull(1).unwrap().body, summary.pull_request.unwrap().body] {
        assert!(
            body.contains("**Verdict (validated):** Worse overall")
                && body.contains("**结论（validated）：** 总体更差"),
            "{body}"
        );
    }
    assert!(world.forge.pull(1).unwrap().body.ends_with("\nMine."));
}

#[test]
fn each_pair_of_start_up_logs_is_explained_in_both_languages() {
    let Some(folder) = shared("server-logs") else { return };
    let pairs = [
        (
            ["vllm-backend-before.log", "vllm-backend-after.log"],
            "**Start-up differs:** NvFp4 MoE backend `MARLIN` → `VLLM_CUTLASS`; KV cache tokens `900,000` → `610,000` (-32%).",
            "**启动差异：** NvFp4 MoE 后端 `MARLIN` → `VLLM_CUTLASS`；KV 缓存 token 数 `900,000` → `610,000`（-32%）。",
        ),
        (
            ["sglang-0.5.19.log", "sglang-1.0.1.log"],
            "**Start-up differs:** `mem_fraction_static` `0.88` → `0.95`.",
            "**启动差异：** `mem_fraction_static` `0.88` → `0.95`。",
        ),
    ];
    for (names, english, chinese) in pairs {
        let logs = names.map(|name| fs::read_to_string(folder.join(name)).unwrap());
        let script = move |it: &Dispatch, _| {
            let (log, factor) = if is_old(it) { (&logs[0], 1.0) } else { (&logs[1], 0.8) };
            Script { logs: vec![("server.log".into(), log.clone())], ..scaled(it, |_| factor) }
        };
        let comments = unmeasured(World::new(script)).refresh(FAMILY).pull_request.unwrap().comments;
        let sweep = comments.iter().find(|it| it.contains("Final full sweep")).unwrap();
        assert!(sweep.contains(english) && sweep.contains(chinese), "{sweep}");
    }
}

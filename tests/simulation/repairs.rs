//! The repairs that need no command, and the checks that every repair passes.

use std::sync::{Arc, Mutex};

use inferx_config::repo::Repository;
use inferx_refresh::{Disposition, Forge, Outcome, Request, Skip, Stage as Sweep};
use inferx_registry::PortError;
use inferx_rehearsal::{Job, Release, Reply, Stage, Start};
use inferx_testkit::ports::{Runs, Script};
use serde_json::json;

use crate::world::{FAMILY, MASTER, Rewriter, SIBLING, World, passing, read};

const NO_MEMORY: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";
const SMALL_CACHE: &str = "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.";
const KERNEL: &str = "RuntimeError: CUDA error: an illegal memory access was encountered";

/// The recipe of each smoke run.
type Seen = Arc<Mutex<Vec<String>>>;

/// Both recipes get these `args`. A run fails with the log that `fault` finds for its recipe.
fn world(args: &[&str], fault: fn(&str) -> Option<&'static str>) -> (World, Seen) {
    let (mut world, seen) = (World::healthy(), Seen::default());
    let args = String::from_iter(args.iter().map(|it| format!("      {it}\n")));
    for family in [FAMILY, SIBLING] {
        let add = |text: &str| text.replace("    env:", &format!("{args}    env:"));
        world.commit("main", &format!("recipes/{family}.yaml"), add);
    }
    let (forge, recipes) = (world.forge.clone(), seen.clone());
    world.runs = Arc::new(Runs::new(&world.clock, move |dispatch| {
        let recipe = read(&*forge, &dispatch.head, &format!("recipes/{}.yaml", dispatch.candidate.family));
        recipes.lock().unwrap().extend((dispatch.stage == Sweep::Smoke).then(|| recipe.clone()));
        fault(&recipe).map_or_else(|| passing(dispatch), |log| Script::failing(dispatch, log))
    }));
    (world, seen)
}

fn value<'a>(recipe: &'a str, key: &str) -> Option<&'a str> {
    recipe.lines().find_map(|line| Some(line.trim().strip_prefix(key)?.trim_matches([':', ' ', '"', '\''])))
}

fn fraction(recipe: &str) -> f64 {
    value(recipe, "mem-fraction-static").unwrap().parse().unwrap()
}

fn fractions(seen: &Seen) -> Vec<f64> {
    seen.lock().unwrap().drain(..).map(|it| fraction(&it)).collect()
}

fn main(world: &World) -> Repository {
    Repository::load(world.forge.files(&world.forge.base().unwrap()).unwrap().unwrap()).unwrap()
}

#[test]
fn memory_is_freed_in_steps_and_a_sibling_takes_them_in_one() {
    let (world, seen) =
        world(&["mem-fraction-static: 0.92"], |it| (fraction(it) > 0.85).then_some(NO_MEMORY));
    let summary = world.refresh(FAMILY);
    assert_eq!((summary.outcome(), fractions(&seen)), (Some(Outcome::Validated), vec![0.92, 0.87, 0.82]));
    let body = summary.pull_request.unwrap().body;
    assert!(
        ["may cost speed", "0.87 → 0.82", "GPU memory ran out"].iter().all(|it| body.contains(it)),
        "{body}"
    );

    let (refresher, ports, main) = (world.refresher(), world.ports(), main(&world));
    let plan = refresher.planner(&ports, &main).plan(&Request::new(SIBLING), world.clock.now()).unwrap();
    assert!(plan.known_repairs[0].sentence().en.contains("0.92 → 0.82 mended"), "{:?}", plan.known_repairs);
    let summary = world.refresh(SIBLING);
    assert_eq!((summary.outcome(), fractions(&seen)), (Some(Outcome::Validated), vec![0.92, 0.82]));
}

#[test]
fn memory_that_never_suffices_ends_at_the_floor_and_teaches_nothing() {
    let (world, seen) = world(&["mem-fraction-static: 0.8"], |_| Some(NO_MEMORY));
    for family in [FAMILY, SIBLING] {
        assert_eq!(world.refresh(family).outcome(), Some(Outcome::Failed));
        assert_eq!(fractions(&seen), [0.8, 0.75, 0.7]);
    }
}

#[test]
fn a_repair_never_swings_back() {
    let fault = |it: &str| Some(if fraction(it) > 0.9 { NO_MEMORY } else { SMALL_CACHE });
    let (world, seen) = world(&["mem-fraction-static: 0.92"], fault);
    let summary = world.refresh(FAMILY);
    assert_eq!((summary.outcome(), fractions(&seen)), (Some(Outcome::Failed), vec![0.92, 0.87]));
    let said = summary.cause.unwrap().sentence().en;
    assert!(said.contains("It would go back on"), "{said}");
}

#[test]
fn no_repair_holds_the_server_below_a_points_concurrency() {
    let fault = |it: &str| value(it, "max-running-requests").is_none().then_some(KERNEL);
    let caps = Rewriter(|_, it| it.replace("    env:", "      max-running-requests: 15\n    env:"));
    let said = world(&[], fault).0.with_repairer(caps).refresh(FAMILY).cause.unwrap().sentence().en;
    assert!(said.contains("below the concurrency of 16"), "{said}");

    let suffices = Rewriter(|_, it| it.replace("    env:", "      max-running-requests: 16\n    env:"));
    let body = world(&[], fault).0.with_repairer(suffices).refresh(FAMILY).pull_request.unwrap().body;
    assert!(body.contains("(validated)") && body.contains("max-running-requests 16"), "{body}");
}

#[test]
fn a_server_that_ran_out_of_memory_is_not_validated_by_its_jobs_exit_code() {
    let log = format!("The server is fired up and ready to roll!\n{NO_MEMORY}");
    let world =
        World::new(move |it, _| Script { logs: vec![("server.log".into(), log.clone())], ..passing(it) });
    let summary = world.refresh(FAMILY);
    assert_eq!(summary.outcome(), Some(Outcome::Failed));
    assert!(summary.cause.unwrap().sentence().en.contains("ran out of memory while it served"));
}

#[test]
fn a_kernels_fault_gets_no_repair_of_memory() {
    let (world, seen) = world(&["mem-fraction-static: 0.92"], |_| Some(KERNEL));
    assert_eq!(
        (world.refresh(FAMILY).outcome(), fractions(&seen)),
        (Some(Outcome::Incompatible), vec![0.92])
    );
}

/// The old release chooses `triton`, the new one `fa4`. Both refuse a page size.
struct StandIn;

impl Stage for StandIn {
    fn model(&self, name: &str) -> Result<String, PortError> {
        Ok(name.to_owned())
    }

    fn run(&self, release: &Release, jobs: &[&Job], _: Start) -> Result<Vec<Reply>, PortError> {
        let chosen = if release.version.to_string() == "0.5.12" { "triton" } else { "fa4" };
        let raised =
            json!({"phase": "resolve", "message": "page_size is odd", "types": [], "is_deliberate": true});
        let reply = |job: &&Job| match job.argv.iter().any(|it| it == "--page-size") {
            true => json!({"raised": raised}),
            false => json!({"passed": {"attention_backend": chosen}}),
        };
        Ok(jobs.iter().map(|job| serde_json::from_value(reply(job)).unwrap()).collect())
    }
}

#[test]
fn a_repair_that_the_engine_rejects_is_not_run_and_the_old_default_is_tried() {
    let (mut world, seen) =
        world(&[], |it| (value(it, "attention-backend") != Some("triton")).then_some(KERNEL));
    world.stage = Some(Arc::new(StandIn));
    let world = world.with_repairer(Rewriter(|_, it| it.replace("    env:", "      page-size: 3\n    env:")));
    let summary = world.refresh(FAMILY);
    assert_eq!((summary.outcome(), summary.repairs), (Some(Outcome::Validated), 1));
    assert!(seen.lock().unwrap().iter().all(|it| !it.contains("page-size")));
    assert!(summary.pull_request.unwrap().body.contains("The old engine chose triton"));
}

#[test]
fn a_sweep_holds_the_rest_when_two_families_fail_alike() {
    let (mut world, _) = world(&[], |_| Some(KERNEL));
    let recipe = read(&*world.forge, &world.forge.base().unwrap(), &format!("recipes/{FAMILY}.yaml"));
    world.add("recipes/third.yaml", &recipe);
    world.commit("main", MASTER, |text| {
        let first = text.split_inclusive("\n\n").next().unwrap();
        text.to_owned() + &first.replace(FAMILY, "third").replace("fp8", "fp4")
    });
    world.give_baseline("third");
    let third = |world: &World| {
        let ports = world.ports();
        let pass = world.refresher().sweep_where(&ports, &|| world.clock.now(), &|it| it == "third").unwrap();
        pass.lines.into_iter().find(|it| it.family == "third").unwrap().disposition
    };
    for family in [FAMILY, SIBLING] {
        assert_eq!(world.refresh(family).outcome(), Some(Outcome::Incompatible));
    }
    let held = third(&world);
    assert!(
        matches!(&held, Disposition::Skipped(Skip::Held(failed, _)) if failed == &[FAMILY, SIBLING]),
        "{held:?}"
    );
    assert_eq!(world.runs.attempts().0, 2);
}

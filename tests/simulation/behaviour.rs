//! One rule of the lifecycle a test.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use inferx_adapters::dashboard::HttpDashboard;
use inferx_baseline::{Guard, Thresholds};
use inferx_config::{matrix, repo::Repository};
use inferx_refresh::{
    Append, BranchMove, Cause, CheckRequest, Checked, Checker, Error, Forge, Manifest, NewPull, Outcome,
    Ports, Progress, PullState, Request, Stage, Store, Summary,
};
use inferx_registry::{ImagePolicies, ImagePolicy, PolicyRule, PortError, PortErrorKind};
use inferx_report::pull::{Rival, Stop, Takeover};
use inferx_testkit::{
    dashboard::{Dashboard, Run},
    ports::{Script, measured, points},
};

use crate::{
    faults::{self, Call, Interference},
    scenarios::{NO_WEIGHTS, rejects},
    world::*,
};

const DAY: Duration = Duration::from_hours(24);

fn why(summary: &Summary) -> String {
    summary.cause.as_ref().unwrap().sentence().en
}

fn journal(world: &World) -> Vec<u8> {
    world.store.load(FAMILY).unwrap().map(|journal| journal.bytes).unwrap_or_default()
}

/// Runs before each call of this name, and may fail it.
struct Before<F>(&'static str, F);

impl<F: Fn() -> Result<(), PortError> + Send + Sync> Interference for Before<F> {
    fn before(&self, call: Call) -> Result<(), PortError> {
        if call.name == self.0 { (self.1)() } else { Ok(()) }
    }

    fn after(&self, _: Call) -> Result<(), PortError> {
        Ok(())
    }
}

fn interfering(world: &World, interference: impl Interference + 'static) -> Ports {
    faults::ports(world, &(Arc::new(interference) as Arc<dyn Interference>))
}

/// Ticks through errors, and gives the cause if the refresh ends.
fn persist(world: &World, ports: &Ports) -> Option<Cause> {
    for _ in 0..200 {
        match world.refresher().tick(ports, FAMILY, world.clock.now()) {
            Ok(Progress::Done(_, summary)) => return summary.cause,
            Ok(Progress::Waiting(until, _)) => world.clock.jump_to(until),
            _ => {}
        }
    }
    None
}

struct Checks<F>(F);

impl<F: Fn() -> Checked + Send + Sync> Checker for Checks<F> {
    fn check(&self, _: &CheckRequest) -> Result<Checked, PortError> {
        Ok((self.0)())
    }
}

#[test]
fn an_outcome_stands_until_the_cooldown_ends_or_it_is_asked_for_again() {
    let world = World::new(|dispatch, _| Script::failing(dispatch, "CUDA error: an illegal memory access\n"));
    let world = world.with_policy(|policy| policy.with_max_repairs(0));
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Failed));
    let written = journal(&world);

    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Failed));
    assert_eq!((journal(&world), world.runs.attempts().0), (written, 1));

    world.run(&Request::new(FAMILY).with_again(true), |_| false).unwrap();
    assert_eq!(world.runs.attempts().0, 2);
    world.clock.advance(DAY);
    world.refresh(FAMILY);
    assert_eq!(world.runs.attempts().0, 3);
}

#[test]
fn a_validated_refresh_stands_while_it_awaits_review_and_is_the_next_baseline() {
    let world = World::healthy();
    world.refresh(FAMILY);
    world.clock.advance(30 * DAY);
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Validated));

    world.merge(1);
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::AlreadyUpdated));

    world.images.push("lmsysorg/sglang:v0.5.21-cu130", None);
    let world = world.with_policy(|_| inferx_refresh::Policy::default());
    let next = world.refresh(FAMILY);
    assert_eq!(next.outcome(), Some(Outcome::Validated), "{}", why(&next));
    assert!(next.pull_request.unwrap().body.contains("v0.5.19-cu130"));
    assert_eq!(world.refresh(SIBLING).cause.unwrap().code(), Some("baseline-other"));
}

#[test]
fn missing_weights_block_the_siblings_until_that_expires() {
    let world = World::new(|dispatch, _| Script::failing(dispatch, NO_WEIGHTS));
    world.refresh(FAMILY);

    let sibling = world.refresh(SIBLING);
    assert!(matches!(sibling.cause, Some(Cause::KnownUnready(_))), "{}", why(&sibling));
    assert_eq!((world.runs.attempts().0, world.forge.pulls().len()), (1, 1));

    world.clock.advance(3 * DAY);
    assert_eq!(world.refresh(SIBLING).runs.len(), 1);
}

#[test]
fn an_incompatible_image_is_not_tried_again_but_the_next_one_is() {
    let world = World::new(|dispatch, _| Script::failing(dispatch, &rejects("old")));
    assert!(matches!(world.refresh(FAMILY).cause, Some(Cause::RunFailed(Some(_), Stop::NoRepair))));
    for _ in 0..2 {
        world.clock.advance(30 * DAY);
        assert!(matches!(world.refresh(FAMILY).cause, Some(Cause::KnownIncompatible(_))));
    }
    world.images.push("lmsysorg/sglang:v0.5.21-cu130", None);
    assert_eq!(world.refresh(FAMILY).runs.len(), 1);
}

#[test]
fn a_dip_in_capacity_is_waited_out() {
    let world = World::healthy();
    world.run_until_attempt(1);
    world.has_room.store(false, Ordering::SeqCst);
    let is_waiting = |world: &World| String::from_utf8_lossy(&journal(world)).contains("\"waiting\"");
    assert!(world.run(&Request::new(FAMILY), is_waiting).is_none());

    world.has_room.store(true, Ordering::SeqCst);
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Validated));
    assert_eq!(world.runs.attempts(), (2, 2));
}

#[test]
fn a_smoke_run_that_passed_is_not_repeated_after_a_deferral() {
    let world = World::healthy();
    world.run_until_attempt(1);
    world.has_room.store(false, Ordering::SeqCst);
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::CapacityDeferred));
    assert_eq!(world.runs.attempts(), (1, 1), "a busy cluster cancels nothing");

    world.has_room.store(true, Ordering::SeqCst);
    world.clock.advance(Duration::from_hours(1));
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Validated));
    assert_eq!(world.runs.attempts(), (2, 2));
}

#[test]
fn the_changelog_entry_follows_a_moving_main() {
    let world = World::healthy();
    world.run_until_attempt(1);
    world.move_main();
    world.has_room.store(false, Ordering::SeqCst);
    let is_waiting = |world: &World| String::from_utf8_lossy(&journal(world)).contains("\"waiting\"");
    world.run(&Request::new(FAMILY), is_waiting);
    world.move_main();
    world.has_room.store(true, Ordering::SeqCst);

    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::Validated));
    let main = read(&*world.forge, &world.forge.base().unwrap(), CHANGELOG);
    let candidate = read(&*world.forge, &world.branch("inferx/auto-").unwrap().1, CHANGELOG);
    let added = candidate.strip_prefix(&main).expect("main's bytes come first");
    assert_eq!(added.matches("- config-keys:").count(), 1);
}

#[test]
fn a_family_that_main_changes_meanwhile_is_given_up() {
    let world = World::healthy();
    world.run_until_attempt(1);
    world.commit("main", RECIPE, |recipe| recipe.replace("LAST", "OTHER"));
    assert_eq!(world.refresh(FAMILY).cause, Some(Cause::Superseded));
    assert_eq!((world.runs.attempts().0, world.branch("inferx/auto-")), (1, None));
}

#[test]
fn other_work_on_the_family_is_respected_and_other_work_on_its_sibling_is_not_in_the_way() {
    let open = |world: &World, path: &str, edit: fn(&str) -> String| {
        world.commit("theirs", path, edit);
        world.forge.open_pull(&NewPull::new("theirs", "Theirs", "")).unwrap();
    };
    let first_entry: fn(&str) -> String = |master| master.replacen("conc-end: 16", "conc-end: 32", 1);
    let broken: fn(&str) -> String = |master| format!("{master}: [");
    for (path, edit) in [(MASTER, first_entry), (MASTER, broken), (RECIPE, |recipe| format!("{recipe}# x\n"))]
    {
        let world = World::healthy();
        open(&world, path, edit);
        assert_eq!(world.refresh(FAMILY).cause, Some(Cause::Contested(Rival::Pull(1))));
        assert_eq!(journal(&world), b"");
    }
    let world = World::healthy();
    open(&world, MASTER, first_entry);
    assert_eq!(world.refresh(SIBLING).outcome(), Some(Outcome::Validated));
}

#[test]
fn a_claim_of_the_existing_bot_is_respected_even_if_it_comes_late() {
    let probe = World::healthy();
    probe.run_until_attempt(1);
    let claim =
        format!("klaud/claim-{}", &probe.branch("inferx/auto-").unwrap().0["inferx/auto-".len()..][..16]);

    let world = World::healthy();
    let claimed = world.refresher().tick(&world.ports(), FAMILY, world.clock.now()).unwrap();
    assert!(matches!(claimed, Progress::Advanced(_)));
    world.forge.move_branch(&BranchMove::new(&claim, None, world.forge.base().ok())).unwrap();

    assert_eq!(world.refresh(FAMILY).cause, Some(Cause::Contested(Rival::Branch(claim))));
    assert_eq!((world.forge.pulls().len(), world.branch("inferx/auto-")), (0, None));
}

#[test]
fn a_merge_hands_over_and_closing_cleans_up() {
    for (state, cause, live) in
        [(PullState::Merged, Cause::TakenOver(Takeover::Merged), 1), (PullState::Closed, Cause::Withdrawn, 0)]
    {
        let world = World::healthy();
        world.run_until_attempt(1);
        world.forge.edit_pull(1, |pull| pull.state = state).unwrap();
        assert_eq!((world.refresh(FAMILY).cause, world.runs.live()), (Some(cause), live));
    }
}

#[test]
fn a_repair_outside_the_scope_is_refused() {
    let halves_the_gpus =
        Rewriter(|_, recipe| recipe.replace("tensor-parallel-size: 8", "tensor-parallel-size: 4"));
    let patches_the_engine = Rewriter(|_, recipe| format!("{recipe}setup_script: patch-sglang.sh\n"));
    let goes_back = Rewriter(|request, recipe| recipe.replace(&request.image.to_string(), OLD));
    for repairer in [halves_the_gpus, goes_back, patches_the_engine, Rewriter(|_, recipe| recipe.to_owned())]
    {
        let world =
            World::new(|dispatch, _| Script::failing(dispatch, &rejects("old"))).with_repairer(repairer);
        let summary = world.refresh(FAMILY);
        assert_eq!((summary.outcome(), summary.repairs), (Some(Outcome::Incompatible), 0));
    }
}

#[test]
fn a_bare_tag_that_moves_fails_verification() {
    let bare = ImagePolicies::default().with_rule(PolicyRule::new(ImagePolicy::default().with_pin(false)));
    let world = World::healthy().with_policy(|policy| policy.with_images(bare));
    world.run_until_attempt(2);
    world.images.push(&format!("{NEW}@sha256:{}", "1".repeat(64)), None);

    let summary = world.refresh(FAMILY);
    assert_eq!(summary.image.as_ref().unwrap().to_string(), NEW);
    assert!(why(&summary).contains("tag has moved"), "{}", why(&summary));
}

#[test]
fn a_manifest_must_be_of_this_run_this_family_and_this_matrix() {
    type Spoil = fn(&mut Manifest);
    let cases: [(Spoil, &str); 6] = [
        (|_| {}, "has a result"),
        (|manifest| manifest.attempt = 2, "another head, run or attempt"),
        (|manifest| manifest.full_sweep = false, "trimmed"),
        (|manifest| manifest.selections[0].push(SIBLING.into()), "exactly this family"),
        (|manifest| drop(manifest.jobs.pop()), "not the family's matrix"),
        (|manifest| manifest.jobs[0] = manifest.jobs[0].clone().with("tp", 4_u32), "not the family's matrix"),
    ];
    for (spoil, expected) in cases {
        let world = World::new(move |dispatch, _| {
            let jobs = dispatch.jobs.iter().map(|job| job.clone().with("priority", 1_u32)).collect();
            let mut manifest =
                Manifest::new(dispatch.head.clone(), u64::from(dispatch.number).into(), 1, jobs);
            (manifest.full_sweep, manifest.selections) = (true, vec![vec![FAMILY.into()]]);
            spoil(&mut manifest);
            let mut script = passing(dispatch);
            script.output.manifest = Some(manifest);
            script
        });
        let summary = world.refresh(FAMILY);
        assert!(why(&summary).contains(expected), "{}", why(&summary));
    }
}

#[test]
fn a_regression_blocks_only_if_the_policy_says_so() {
    for (guard, outcome) in [(None, Outcome::Validated), (Some(Guard::default()), Outcome::Failed)] {
        let world = World::new(|dispatch, _| {
            let mut rows = points(&dispatch.jobs);
            if dispatch.stage == Stage::Full {
                rows[0]["metrics"]["median_ttft"] = 30.into();
            }
            Script::passing(measured(&rows))
        });
        let summary = world.with_policy(|policy| policy.with_guard(guard)).refresh(FAMILY);
        assert_eq!(summary.outcome(), Some(outcome));
        assert!(summary.pull_request.unwrap().comments[1].contains("**Regressions"));
    }
}

#[test]
fn numbers_that_json_cannot_hold_leave_the_journal_readable() {
    let world = World::new(|dispatch, _| {
        let mut results = measured(&points(&dispatch.jobs));
        for score in results.evals.iter_mut().flat_map(|eval| &mut eval.score) {
            score.value = f64::NAN;
        }
        Script::passing(results)
    });
    let world = world.with_policy(|it| it.with_thresholds(Thresholds::default().with_percent(f64::INFINITY)));
    assert!(matches!(world.refresh(FAMILY).cause, Some(Cause::Unverified(_))));
    assert!(world.refresher().summary(&world.ports(), FAMILY).is_ok());
}

#[test]
fn an_image_for_another_makers_gpus_is_never_run() {
    const ROCM: &str = "lmsysorg/sglang:v0.5.19-rocm720-mi35x";
    let world = World::healthy();
    world.images.push(ROCM, None);
    let summary = world.run(&Request::new(FAMILY).with_target(ROCM.parse().unwrap()), |_| false).unwrap();
    assert_eq!((summary.outcome(), world.runs.attempts()), (Some(Outcome::Incompatible), (0, 0)));
    assert!(summary.cause.unwrap().sentence().en.contains("ROCm 7.2.0"));
}

#[test]
fn a_run_that_never_ends_is_cancelled() {
    let world = World::healthy().with_policy(|policy| policy.with_run_timeout(Duration::from_mins(10)));
    assert_eq!(world.refresh(FAMILY).cause, Some(Cause::TimedOut));
    assert_eq!((world.runs.attempts(), world.runs.live()), ((1, 0), 0));
}

#[test]
fn a_failed_check_pushes_nothing_and_publishes_no_secret() {
    let refuses = Checks(|| Checked::Failed("bad recipe: password=planted".into()));
    let world = World::healthy();
    let (refresher, ports) = (world.refresher(), world.ports().with_checker(Arc::new(refuses)));
    while let Progress::Advanced(_) = refresher.tick(&ports, FAMILY, world.clock.now()).unwrap() {}

    assert_eq!(
        world.refresh(FAMILY).cause,
        Some(Cause::CheckFailed("bad recipe: password=[redacted]".into()))
    );
    assert_eq!((world.forge.pulls().len(), world.branch("inferx/auto-")), (0, None));
}

#[test]
fn a_preview_writes_nothing_and_another_image_is_refused_in_flight() {
    let world = World::healthy();
    let (refresher, ports, now) = (world.refresher(), world.ports(), world.clock.now());
    assert_eq!(refresher.preview(&ports, FAMILY, now).unwrap(), None);
    refresher.tick(&ports, FAMILY, now).unwrap();
    let written = journal(&world);

    assert_eq!(refresher.preview(&ports, FAMILY, now).unwrap().unwrap().to_string(), "push the candidate");
    let other = Request::new(FAMILY).with_target(OLD.parse().unwrap());
    assert!(matches!(refresher.tick_with(&ports, &other, now), Err(Error::InFlight(_))));
    assert_eq!((journal(&world), world.branch("inferx/auto-")), (written, None));
}

#[test]
fn a_journal_that_is_damaged_or_newer_is_left_untouched_and_blocks_no_other_family() {
    let newer = "{\"version\":99,\"at\":\"2027-01-01T00:00:00Z\",\"event\":\"teleported\"}\n";
    let orphan = "{\"version\":1,\"at\":\"2026-01-01T00:00:00Z\",\"event\":\"released\"}\n";
    for (text, cause) in [
        (newer, "format 99"),
        (orphan, "no refresh"),
        (orphan.trim_end(), "cut short"),
        ("\u{0}\n", "expected"),
    ] {
        let world = World::healthy();
        world.store.append(&Append::new(FAMILY, None, text.as_bytes())).unwrap();
        let error = world.refresher().tick(&world.ports(), FAMILY, world.clock.now()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        match text == newer {
            true => assert!(matches!(error, inferx_refresh::Error::NewerJournal { version: 99, .. })),
            false => assert!(matches!(error, inferx_refresh::Error::Journal { line: 1, .. })),
        }

        let pass = world.refresher().sweep(&world.ports(), &|| world.clock.now()).unwrap();
        assert_eq!((pass.errors().count(), world.runs.attempts().0), (1, 1));
        assert_eq!(journal(&world), text.as_bytes());
    }
}

#[test]
fn a_handoff_during_the_checks_stops_the_push() {
    let world = World::healthy();
    world.run_until_attempt(1);
    let (forge, branch) = (world.forge.clone(), world.branch("inferx/auto-"));
    let checks = Checks(move || {
        forge.edit_pull(1, |pull| pull.labels.push("inferx-handoff".into())).unwrap();
        Checked::Passed
    });
    let cause = persist(&world, &world.ports().with_checker(Arc::new(checks)));
    assert_eq!((cause, world.branch("inferx/auto-")), (Some(Cause::TakenOver(Takeover::Labelled)), branch));
}

#[test]
fn a_report_that_is_refused_ends_the_refresh_and_its_runs() {
    let world = World::healthy();
    let refuse = || Err(PortError::new(PortErrorKind::Rejected, "forge", "too long"));
    let cause = persist(&world, &interfering(&world, Before("put_comment", refuse)));
    assert!(matches!(cause, Some(Cause::Refused(_))), "{cause:?}");
    assert_eq!((world.runs.attempts(), world.branch("inferx/auto-")), ((1, 0), None));
}

#[test]
fn an_abort_cancels_the_runs_although_no_comment_gets_through() {
    let world = World::healthy();
    world.run_until_attempt(1);
    world.refresher().abort(&world.ports(), FAMILY, world.clock.now()).unwrap();
    let forbid = || Err(PortError::new(PortErrorKind::Forbidden, "forge", "locked"));
    assert_eq!(persist(&world, &interfering(&world, Before("put_comment", forbid))), None);
    assert_eq!(world.runs.attempts(), (1, 0));
    assert_eq!(world.refresh(FAMILY).cause, Some(Cause::Aborted));
}

#[test]
fn an_abort_during_a_push_leaves_no_branch() {
    let world = Arc::new(World::healthy());
    let (other, is_first) = (world.clone(), AtomicBool::new(true));
    let abort = move || {
        if is_first.swap(false, Ordering::SeqCst) {
            other.refresher().abort(&other.ports(), FAMILY, other.clock.now()).unwrap();
            other.run(&Request::new(FAMILY), |_| true);
        }
        Ok(())
    };
    let cause = persist(&world, &interfering(&world, Before("move_branch", abort)));
    assert_eq!((cause, world.branch("inferx/auto-")), (Some(Cause::Aborted), None));
}

#[test]
fn a_pull_request_that_is_closed_before_it_is_ready_is_not_validated() {
    let world = World::healthy();
    let forge = world.forge.clone();
    let close = Before("set_pull", move || forge.edit_pull(1, |pull| pull.state = PullState::Closed));
    assert_eq!(persist(&world, &interfering(&world, close)), Some(Cause::Withdrawn));
    assert_eq!(world.branch("inferx/auto-"), None);
    assert!(!world.forge.pulls()[0].1.concat().contains("/use "));
}

#[test]
fn the_branch_of_a_closed_pull_request_claims_the_family_only_if_somebody_moved_it() {
    for (is_moved, outcome) in [(false, Outcome::Validated), (true, Outcome::Duplicate)] {
        let world = World::healthy();
        world.refresh(FAMILY);
        world.forge.edit_pull(1, |pull| pull.state = PullState::Closed).unwrap();
        if is_moved {
            world.commit(&world.branch("inferx/auto-").unwrap().0, RECIPE, |recipe| format!("{recipe}# x\n"));
        }
        world.clock.advance(DAY);
        assert_eq!(world.refresh(FAMILY).outcome(), Some(outcome));
        assert_eq!(world.forge.pulls().len(), if is_moved { 1 } else { 2 });
    }
}

#[test]
fn missing_weights_are_not_taken_for_a_changelog_that_moved() {
    let world = World::new(|dispatch, _| {
        let mut script = Script::failing(dispatch, NO_WEIGHTS);
        script.output.jobs.clear();
        if dispatch.stage == Stage::Full { script } else { passing(dispatch) }
    });
    world.run_until_attempt(2);
    world.move_main();
    assert_eq!(world.refresh(FAMILY).outcome(), Some(Outcome::ReadinessBlocked));
    assert_eq!(world.runs.attempts().0, 2);
}

#[test]
fn a_smoke_run_without_results_says_why() {
    let world = World::new(|_, _| {
        let mut script = Script::passing(measured(&[]));
        script.output.faults.push("the artifact has expired".into());
        script
    });
    assert!(why(&world.refresh(FAMILY)).contains("the artifact has expired"));
}

#[test]
fn a_baseline_point_that_the_family_has_lost_is_found_before_any_run() {
    let world = World::healthy().with_policy(|_| inferx_refresh::Policy::default());
    world.commit("main", MASTER, |master| master.replace("model-prefix: demo", "model-prefix: dsr1"));
    let published = world.forge.base().unwrap();
    let repository = Repository::load(world.forge.files(&published).unwrap().unwrap()).unwrap();
    let mut jobs = matrix::sweep(&repository, repository.family(FAMILY).unwrap()).unwrap();
    jobs.retain(|job| !job.is_eval_only());
    let dashboard = Dashboard::start();
    dashboard.publish(Run::new(1, "2026-08-01", published.as_str(), FAMILY, &serde_json::json!(jobs)));
    world.commit("main", MASTER, |master| master.replace("conc-end: 16", "conc-end: 8"));

    let ports = world.ports().with_dashboard(Arc::new(HttpDashboard::new(dashboard.url())));
    let cause = persist(&world, &ports).unwrap();
    assert_eq!(cause.code(), Some("baseline-point-mismatch"), "{cause:?}");
    assert!(cause.sentence().en.contains("c16"), "{cause:?}");
    assert_eq!((world.runs.attempts().0, world.forge.pulls().len()), (0, 0));
}

#[test]
fn copies_of_a_repository_that_begin_at_one_time_share_no_run() {
    let tokens = Arc::new(std::sync::Mutex::new(std::collections::BTreeSet::new()));
    for origin in ["one", "two"] {
        let seen = tokens.clone();
        let world = World::new(move |it, _| {
            seen.lock().unwrap().insert(it.token.clone());
            passing(it)
        });
        world.with_policy(|it| it.with_origin(origin)).refresh(FAMILY);
    }
    assert_eq!(tokens.lock().unwrap().len(), 4);
}

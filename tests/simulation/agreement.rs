//! What a plan foresees is how the refresh ends, wherever no run is needed to know.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use inferx_config::repo::Repository;
use inferx_refresh::{CapacityRequest, Forge, NewPull, Policy, Request};
use inferx_registry::{ImagePolicies, ImagePolicy, PolicyRule};
use inferx_testkit::ports::{Rooms, Script};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::{
    scenarios::{NO_WEIGHTS, rejects},
    world::*,
};

/// Something that happens before the plan is made. `runs` selects how later runs go.
fn happen(event: usize, world: &mut World, runs: &AtomicUsize) {
    let refresh = |family, how| {
        runs.store(how, Ordering::SeqCst);
        world.refresh(family);
    };
    match event {
        0..=2 => refresh(FAMILY, event),
        3 => refresh(SIBLING, 1),
        4 => world.clock.advance(Duration::from_hours(25)),
        5 => {
            let branch = format!("somebody-{}", world.forge.open_pulls().unwrap().len());
            world.commit(&branch, RECIPE, |recipe| format!("{recipe}      THEIRS: \"1\"\n"));
            world.forge.open_pull(&NewPull::new(&branch, "Tune", "")).unwrap();
        }
        6 => world.capacity = Arc::new(Rooms(|_: &CapacityRequest| false)),
        7 => world.policy = Policy::default(),
        8 => {
            let hold = PolicyRule::new(ImagePolicy::default().with_hold(""));
            world.policy = world.policy.clone().with_images(ImagePolicies::default().with_rule(hold));
        }
        9 => world.commit("main", CHANGELOG, |_| "not: a list\n".to_owned()),
        _ => world.commit("main", RECIPE, |recipe| format!("# Tuned.\n{recipe}")),
    }
}

#[test]
fn a_plan_and_the_refresh_after_it_agree() {
    let targets = prop::option::weighted(0.4, prop::sample::select(vec![NEW, NEW, OLD]));
    let cases = (prop::collection::vec(0..11_usize, 0..5), targets, prop::bool::weighted(0.2));
    let config =
        Config { cases: 200, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() };
    let seen = std::cell::RefCell::new(BTreeSet::new());
    let result = TestRunner::new(config).run(&cases, |(events, target, again)| {
        let runs = Arc::new(AtomicUsize::new(0));
        let how = runs.clone();
        let mut world = World::new(move |dispatch, _| match how.load(Ordering::SeqCst) {
            0 => passing(dispatch),
            1 => Script::failing(dispatch, NO_WEIGHTS),
            _ => Script::failing(dispatch, &rejects("old")),
        });
        events.iter().for_each(|&event| happen(event, &mut world, &runs));
        let request = Request::new(FAMILY).with_again(again);
        let request = target.into_iter().fold(request, |it, image| it.with_target(image.parse().unwrap()));

        let repository =
            Repository::load(world.forge.files(&world.forge.base().unwrap()).unwrap().unwrap()).unwrap();
        let (refresher, ports) = (world.refresher(), world.ports());
        let plan = refresher.planner(&ports, &repository).plan(&request, world.clock.now()).unwrap();
        let before = world.runs.attempts().0;
        let summary = world.run(&request, |_| false).unwrap();
        let has_run = world.runs.attempts().0 > before;

        let foreseen = plan.outcome().and(plan.obstacles.first());
        prop_assert_eq!(foreseen, summary.cause.as_ref().filter(|_| !has_run));
        seen.borrow_mut().insert((foreseen.map(|cause| cause.id()), plan.obstacles.len() > 1));
        Ok(())
    });
    result.unwrap();
    let seen = seen.into_inner();
    let causes = [
        "verified",
        "run-failed",
        "contested",
        "no-room",
        "no-baseline",
        "no-successor",
        "image-in-doubt",
        "up-to-date",
        "edit-refused",
        "known-unready",
        "known-incompatible",
    ];
    for cause in causes.map(Some).into_iter().chain([None]) {
        assert!(seen.iter().any(|(seen, _)| *seen == cause), "no case ended as {cause:?}");
    }
    assert!(seen.iter().filter(|(_, has_several)| *has_several).count() > 3);
}

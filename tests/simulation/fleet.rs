//! `sweep` over the real families.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use inferx_adapters::{fakes::MemoryForge, files::Folder};
use inferx_config::{matrix, repo::Repository};
use inferx_refresh::{Disposition, Outcome, Pass, Policy, Skip, Store};
use inferx_registry::{Catalog, PortError, Status, TagKind};
use inferx_testkit::{
    ports::{Runs, measured, points},
    shared,
};

use crate::{
    faults::{self, Call, Interference},
    world::{World, passing},
};

#[derive(Default)]
struct Tally(Mutex<Vec<Call>>);

impl Interference for Tally {
    fn before(&self, call: Call) -> Result<(), PortError> {
        self.0.lock().unwrap().push(call);
        Ok(())
    }

    fn after(&self, _: Call) -> Result<(), PortError> {
        Ok(())
    }
}

/// The snapshot, with a newer release of each released image, and each nightly deleted.
fn real_world(repository: &Repository) -> World {
    let mut world = World::healthy();
    world.forge = Arc::new(MemoryForge::new(repository.files().clone()).unwrap());
    world.runs = Arc::new(Runs::new(&world.clock, passing));
    world.policy = Policy::default().with_poll(std::time::Duration::from_hours(1)).with_max_active(40);
    for family in repository.families() {
        let image = family.image().unwrap();
        let tag = Catalog::default().read(&image).filter(|tag| tag.kind() == TagKind::Release);
        if let Some((tag, version)) = tag.as_ref().and_then(|tag| Some((tag.as_str(), tag.version()?))) {
            world.images.push(&image.to_string(), None);
            world.images.push(&format!("{}:{}", image.name(), tag.replacen(version, "9.9.9", 1)), None);
        }
        let rows = matrix::rows(repository, family).unwrap();
        world.policy = world.policy.with_baseline(family.name(), "baseline.json", measured(&points(&rows)));
    }
    world
}

#[test]
fn the_real_fleet_settles_and_a_pass_over_it_then_writes_nothing() {
    let Some(snapshot) = shared("inferencex/2026-08-22") else { return };
    let repository = Repository::load(Arc::new(Folder::open(snapshot).unwrap())).unwrap();
    let (world, tally) = (real_world(&repository), Arc::new(Tally::default()));
    let (refresher, ports) =
        (world.refresher(), faults::ports(&world, &(tally.clone() as Arc<dyn Interference>)));
    let sweep = || -> Pass {
        let pass = refresher.sweep(&ports, &|| world.clock.now()).unwrap();
        assert_eq!(pass.errors().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
        assert_eq!(pass.lines.len(), repository.families().len());
        assert!(pass.lines.iter().all(|line| !line.reason().is_empty()));
        assert!(world.runs.live() <= 40);
        pass
    };

    let mut pass = sweep();
    let due = pass
        .lines
        .iter()
        .filter_map(|line| line.standing.as_ref())
        .filter(|standing| standing.next.is_some());
    assert!(due.map(|standing| standing.status != Status::Gone).is_sorted(), "vanished images come first");
    let mut passes = 1;
    while pass.wake().is_some() {
        while let Some(until) = pass.wake() {
            world.clock.jump_to(until);
            pass = refresher.recover(&ports, &|| world.clock.now()).unwrap();
            assert_eq!(pass.errors().count(), 0);
        }
        (pass, passes) = (sweep(), passes + 1);
        assert!(passes < 20, "the fleet never settles");
    }

    let journals = world.store.list().unwrap();
    tally.0.lock().unwrap().clear();
    let last = sweep();
    assert!(tally.0.lock().unwrap().iter().all(|call| !call.writes && call.name != "append"));
    assert_eq!(world.store.list().unwrap(), journals);
    assert!(last.lines.iter().all(
        |line| matches!(&line.disposition, Disposition::Skipped(skip) if !matches!(skip, Skip::NoSlot))
    ));

    let mut outcomes = BTreeMap::<_, usize>::new();
    for summary in refresher.summaries(&ports).unwrap().into_iter().map(Result::unwrap) {
        *outcomes.entry(summary.outcome().unwrap().as_str()).or_default() += 1;
        // Every run passes here, so a refresh that got as far as one has no reason to fail.
        let why = summary.cause.as_ref().unwrap().sentence().en;
        assert!(
            summary.runs.is_empty() || summary.outcome() == Some(Outcome::Validated),
            "{}: {why}",
            summary.family
        );
        if summary.runs.is_empty() {
            println!("{}: {why}", summary.family);
        }
    }
    println!("{passes} passes: {outcomes:?}");
    assert!(outcomes["validated"] >= 80, "{outcomes:?}");
    assert_eq!(world.runs.live(), 0);
}

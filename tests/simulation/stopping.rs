//! A run with a failed job that neither stops by itself nor heeds a cancel.

use std::sync::{Arc, Mutex};

use inferx_baseline::RunId;
use inferx_refresh::*;
use inferx_registry::PortError;

use crate::world::{FAMILY, World};

/// Keeps how many minutes each request to cancel says that the run has had.
struct Stubborn(Arc<dyn Runner>, Mutex<Vec<u64>>);

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> Result<$answer, PortError> { self.0.$name($($argument),*) })*
    };
}

impl Runner for Stubborn {
    fn should_stop(&self, _: &Run) -> Result<bool, PortError> {
        Ok(true)
    }

    fn cancel(&self, request: &Cancellation) -> Result<(), PortError> {
        self.1.lock().unwrap().push(request.waited.as_secs() / 60);
        Ok(())
    }

    pass_on! {
        prepare(candidate: &Candidate) -> SweepProof;
        start(dispatch: &Dispatch) -> Option<RunId>;
        runs(candidate: &Candidate, dispatches: &[Dispatch]) -> Vec<Run>;
        tend(dispatch: &Dispatch, run: &Run) -> ();
        rerun(dispatch: &Dispatch, run: &Run) -> ();
        stand_down(candidate: &Candidate) -> ();
        output(dispatch: &Dispatch, run: &Run) -> RunOutput;
        logs(dispatch: &Dispatch, run: &Run, visit: &mut LogVisitor<'_>) -> ();
    }
}

#[test]
fn the_journal_tells_every_driver_how_long_it_has_ignored_the_cancel() {
    let world = World::healthy();
    let runner = Arc::new(Stubborn(world.runs.clone(), Mutex::default()));
    for _ in 0..200 {
        let ports = world.ports().with_runner(runner.clone());
        if let Progress::Waiting(until, _) =
            world.refresher().tick(&ports, FAMILY, world.clock.now()).unwrap()
        {
            world.clock.jump_to(until);
        }
        if runner.1.lock().unwrap().len() == 2 {
            break;
        }
    }
    assert_eq!(*runner.1.lock().unwrap(), [0, 20], "the world looks every twenty minutes");
}

//! The time, and waiting for it.

use std::{cell::Cell, time::Duration};

use inferx_registry::Timestamp;

use crate::{context::Context, exit::Result, settings::replay::Service};

/// The clock of one command. In a replay nothing is worth waiting for, so it jumps instead.
#[derive(Debug)]
pub(crate) struct Clock<'a> {
    context: &'a Context,
    is_replay: bool,
    /// The time that has been waited for. It counts where the context's own clock stands still.
    reached: Cell<Timestamp>,
}

impl<'a> Clock<'a> {
    pub(crate) fn new(context: &'a Context) -> Result<Self> {
        let is_replay = context.recording(Service::Runner)?.is_some();
        Ok(Self { context, is_replay, reached: Cell::new(context.now()) })
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.context.now().max(self.reached.get())
    }

    /// Whether waiting takes no time.
    pub(crate) fn jumps(&self) -> bool {
        self.is_replay
    }

    /// Waits until then, and for a second at least, so that no setting can make a loop spin.
    pub(crate) fn wait_until(&self, until: Timestamp) {
        let pause = until.since(self.now()).max(Duration::from_secs(1));
        self.reached.set(self.now() + pause);
        if !self.is_replay {
            self.context.host.sleep(pause);
        }
    }
}

//! Makes the signals that end a process wait.

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

/// While it lives, this thread takes none of them. A thread that it starts meanwhile never does.
pub(crate) struct HeldSignals(Option<SigSet>);

impl HeldSignals {
    pub(crate) fn new() -> Self {
        let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT]);
        Self(signals.thread_swap_mask(SigmaskHow::SIG_BLOCK).ok())
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        _ = self.0.map(|mask| mask.thread_set_mask());
    }
}

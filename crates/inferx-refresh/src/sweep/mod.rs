//! The whole fleet: recover what is in flight, then begin what is due.

mod pass;
mod selection;

use inferx_registry::Timestamp;

pub use pass::{Disposition, Line, Pass, Skip};

use crate::{Error, Ports, Progress, Refresher, journal::Journal};

/// A refresh takes a few dozen steps between two waits. More than this means that another
/// driver keeps overtaking this one, and can be left to it.
const MAX_STEPS: usize = 200;

/// Tells the time. A pass may take minutes, so it asks before each step.
pub type Clock<'a> = dyn Fn() -> Timestamp + 'a;

impl Refresher {
    /// Advances every refresh in flight until it ends or has to wait. It begins none.
    pub fn recover(&self, ports: &Ports, clock: &Clock<'_>) -> Result<Pass, Error> {
        Ok(self.recover_journals(ports, clock)?.0)
    }

    /// Recovers, then begins refreshes while the policy has room for more: vanished images
    /// first, then outdated ones, each by name. Every family gets a line.
    pub fn sweep(&self, ports: &Ports, clock: &Clock<'_>) -> Result<Pass, Error> {
        let (mut pass, mut journals) = self.recover_journals(ports, clock)?;
        if let Err(error) = self.select(ports, &mut journals, &mut pass, clock) {
            pass.selection_error = Some(error);
        }
        Ok(pass)
    }

    fn recover_journals(&self, ports: &Ports, clock: &Clock<'_>) -> Result<(Pass, Vec<Journal>), Error> {
        let mut stored = ports.store.list()?;
        stored.sort_by(|a, b| a.family.cmp(&b.family));
        let (mut pass, mut journals) = (Pass::default(), Vec::new());
        for stored in stored {
            let family = stored.family.clone();
            match Journal::read(stored) {
                Ok(mut journal) => {
                    if journal.in_flight().is_some() {
                        pass.lines.push(Line::new(family, self.run(ports, &mut journal, clock)));
                    }
                    journals.push(journal);
                }
                Err(error) => pass.lines.push(Line::new(family, Disposition::Failed(error))),
            }
        }
        Ok((pass, journals))
    }

    /// Steps one refresh until it ends, has to wait, or meets an error. One family's trouble
    /// does not stop the others.
    fn run(&self, ports: &Ports, journal: &mut Journal, clock: &Clock<'_>) -> Disposition {
        for _ in 0..MAX_STEPS {
            let progress = Journal::load(&*ports.store, journal.family()).and_then(|fresh| {
                *journal = fresh;
                self.advance(ports, journal, clock())
            });
            match progress {
                Ok(Some(Progress::Advanced(_))) => {}
                Ok(Some(Progress::Waiting(until, step))) => return Disposition::Waiting(until, step),
                Ok(Some(Progress::Done(_, summary))) => return Disposition::Ended(summary),
                Ok(None) => break,
                Err(error) => return Disposition::Failed(error),
            }
        }
        Disposition::Waiting(clock() + self.policy.pace.settle, crate::Step::overtaken())
    }
}

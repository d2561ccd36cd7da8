//! `inferx refresh` and `inferx abort`: ticking one refresh, and sleeping in between.

use clap::Args;
use inferx_refresh::{Cause, Error, Outcome, Progress, Summary};
use inferx_registry::Timestamp;
use inferx_report::pull::Rival;

use super::{Places, StateDir, Wanted, outages::Outages, summary};
use crate::{
    clock::Clock,
    context::Context,
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
    wiring::refresher::{Purpose, Wired},
};

#[derive(Debug, Args)]
pub(crate) struct Refresh {
    /// The family's key in its master config
    family: String,
    #[command(flatten)]
    wanted: Wanted,
    /// Exit with 4 as soon as there is something to wait for
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Debug, Args)]
pub(crate) struct Abort {
    /// The family's key in its master config
    family: String,
    /// Exit with 4 as soon as there is something to wait for; a later refresh or sweep finishes
    #[arg(long)]
    no_wait: bool,
    /// Also close the pull request of a refresh that has ended, and heal damaged state, so that another
    /// can begin
    #[arg(long)]
    discard: bool,
    #[command(flatten)]
    state: StateDir,
    #[command(flatten)]
    format: FormatArg,
}

impl Refresh {
    pub(super) fn run(self, context: &Context) -> Result {
        let (wired, clock) = (self.places.open(context, Purpose::Run)?, Clock::new(context)?);
        // The folder can tell at once what the forge would, and no state is made for a mistyped name.
        if let Err(error) = wired.repository()?.family(&self.family)
            && wired.hosting.local.is_some()
            && !wired.hosting.git.folder().exists()
            && !wired.repository()?.is_archived(&self.family)?
        {
            return Err(error.into());
        }
        wired.hosting.reserve()?;
        let request = self.wanted.request(&self.family);
        let mut first = wired.refresher.tick_with(&wired.ports, &request, clock.now())?;
        if let Progress::Done(_, summary) = &first
            && let Some(ended) =
                summary.ended.filter(|_| summary.pull_request.is_some() || !summary.runs.is_empty())
        {
            let way = way_to_another(&wired, summary);
            output::note(format_args!("This refresh ended at {}. To begin another, {way}.", ended.minute()));
        }
        if let Progress::Done(_, summary) = &first
            && matches!(summary.cause, Some(Cause::Contested(Rival::Pull(_))))
            && wired.hosting.local.is_some()
        {
            output::note(
                "Run `inferx apply FAMILY` or `inferx abort FAMILY --discard` for that pull request's family.",
            );
        }
        let resume = |now| wired.refresher.resume(&wired.ports, &self.family, now);
        let summary = loop {
            match drive(&wired, &clock, &self.family, first, self.no_wait, &resume)? {
                Some(summary) => break summary,
                None => first = wired.refresher.tick_with(&wired.ports, &request, clock.now())?,
            }
        };
        summary::print(&wired, &summary, self.format.format)?;
        if wired.hosting.local.is_some()
            && summary.ended.and(summary.outcome()) == Some(Outcome::Validated)
            && open_pull(&wired, &summary)?.is_some()
        {
            let command =
                context.command_line(&["apply", &self.family], self.places.state.state_dir.as_deref());
            match self.format.format {
                Format::Text => {
                    output::print(format_args!("Next step    {}\n", output::printable(&command)))?
                }
                Format::Json => output::note(format_args!("Next step: {command}")),
            }
        }
        Ok(match summary.outcome().filter(|_| summary.ended.is_some()) {
            Some(outcome) => Exit::unless(!outcome.is_success()),
            None => Exit::Unfinished,
        })
    }
}

impl Abort {
    pub(super) fn run(self, context: &Context) -> Result {
        let (wired, clock) = (self.state.open(context, Purpose::Abort)?, Clock::new(context)?);
        let (Wired { refresher, ports, .. }, family) = (&wired, self.family.as_str());
        // Without waiting, no run can be watched for.
        let since = if self.no_wait { Timestamp::from_unix(0) } else { clock.now() };
        let step = |now| match self.discard {
            true => refresher.discard(ports, family, since, now),
            false => refresher.resume(ports, family, now),
        };
        let has_work = if self.discard {
            wired.hosting.local.is_none() || wired.hosting.git.folder().exists()
        } else {
            refresher.abort(ports, family, clock.now())?
        };
        let Some(first) = has_work.then(|| step(clock.now())).transpose()?.flatten() else {
            wired.repository()?.family(family)?;
            let nothing = if self.discard { ", and it has no open pull request" } else { "" };
            return Err(Failure::new(Exit::No, format_args!("no refresh of {family} is in flight{nothing}")));
        };
        let summary = drive(&wired, &clock, family, first, self.no_wait, &step)?;
        let Some(summary) = summary else { return Ok(Exit::Unfinished) };
        summary::print(&wired, &summary, self.format.format)?;
        if self.discard && summary.ended.is_some() {
            output::note(format_args!("Discarded. To begin again, run `inferx refresh {family} --again`."));
        }
        Ok(if summary.ended.is_some() { Exit::Done } else { Exit::Unfinished })
    }
}

/// The number of the refresh's pull request, if that is open.
fn open_pull(wired: &Wired, summary: &Summary) -> Result<Option<u64>> {
    let Some(pull) = &summary.pull_request else { return Ok(None) };
    Ok(wired.hosting.forge.pull(pull.number)?.state.is_open().then_some(pull.number))
}

/// An open pull request would make the next refresh a duplicate.
fn way_to_another(wired: &Wired, summary: &Summary) -> String {
    let first = match (open_pull(wired, summary), &wired.hosting.local) {
        (Ok(None), _) => String::new(),
        (Err(_), _) => "see that its pull request is not open, and then ".to_owned(),
        (Ok(Some(_)), None) => "merge or close its pull request, and then ".to_owned(),
        (Ok(Some(_)), Some(_)) => {
            format!("run `inferx apply {0}` or `inferx abort {0} --discard`, and then ", summary.family)
        }
    };
    format!("{first}add --again")
}

/// Ticks until the refresh has ended, or has to wait and may not. `None` if the family has no
/// refresh after all.
fn drive(
    wired: &Wired,
    clock: &Clock<'_>,
    family: &str,
    first: Progress,
    no_wait: bool,
    step: &dyn Fn(Timestamp) -> std::result::Result<Option<Progress>, Error>,
) -> Result<Option<Summary>> {
    let Wired { refresher, ports, .. } = wired;
    let (mut progress, mut awaited, mut outages) = (Ok::<_, Error>(Some(first)), None, Outages::default());
    loop {
        let retry = awaited.as_ref().and_then(|_| outages.retry(progress.as_ref().err(), clock.now()));
        match progress {
            Ok(None) => return Ok(None),
            Ok(Some(Progress::Done(_, summary))) => return Ok(Some(*summary)),
            Ok(Some(Progress::Advanced(step))) => output::note(format_args!("{family}: {step}")),
            Ok(Some(Progress::Waiting(until, step))) => {
                if awaited.as_ref() != Some(&step) && !clock.jumps() {
                    output::note(format_args!("{family}: {step} (next look at {})", until.minute()));
                }
                if no_wait && !clock.jumps() {
                    return match refresher.summary(ports, family) {
                        Err(Error::Journal { .. } | Error::Damaged { .. }) => Ok(None),
                        summary => Ok(summary?.filter(|summary| summary.ended.is_none())),
                    };
                }
                awaited = Some(step);
                clock.wait_until(until);
            }
            Err(error) => clock.wait_until(retry.ok_or(error)?),
        }
        progress = step(clock.now());
    }
}

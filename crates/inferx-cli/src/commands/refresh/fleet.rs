//! `inferx sweep` and `inferx status`.

use clap::Args;
use inferx_refresh::{Cause, Disposition, Error, Line, Outcome, Pass, Skip, Summary};
use inferx_registry::{ImageRef, Timestamp};
use inferx_report::{
    figures,
    fleet::{Fleet, Row},
    text::Tone,
};
use serde::Serialize;

use super::{Places, StateDir, outages::Outages, summary};
use crate::{
    clock::Clock,
    context::Context,
    exit::{Exit, Failure, Result},
    output::{self, ReportFormat},
    wiring::refresher::{Purpose, Wired},
};

#[derive(Debug, Args)]
pub(crate) struct Sweep {
    /// Advance everything as far as it goes now, and exit with 4 if anything is still in flight
    #[arg(long)]
    no_wait: bool,
    /// Only advance what is in flight, and begin nothing
    #[arg(long)]
    recover: bool,
    #[command(flatten)]
    places: Places,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Debug, Args)]
pub(crate) struct Status {
    /// Show this family alone, with its latest results
    family: Option<String>,
    #[command(flatten)]
    state: StateDir,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Serialize)]
struct Document<T> {
    families: Vec<T>,
    errors: Vec<String>,
}

#[derive(Serialize)]
struct LineDocument<'a> {
    family: &'a str,
    status: &'static str,
    outcome: Option<Outcome>,
    cause: Option<&'static str>,
    reason: String,
    image: Option<&'a ImageRef>,
    next: Option<&'a ImageRef>,
    latest_release: Option<&'a str>,
    /// When there is something to do again.
    until: Option<Timestamp>,
    refresh: Option<summary::Document<'a>>,
}

impl Sweep {
    pub(super) fn run(self, context: &Context) -> Result {
        let (wired, clock) = (self.places.open(context, Purpose::Run)?, Clock::new(context)?);
        let Wired { refresher, ports, .. } = &wired;
        wired.hosting.reserve()?;
        let now = || clock.now();
        let mut pass =
            if self.recover { refresher.recover(ports, &now) } else { refresher.sweep(ports, &now) }?;
        if !self.no_wait || clock.jumps() {
            wait_for(&mut pass, &wired, &clock)?;
        }
        let errors = || pass.selection_error.iter().map(ToString::to_string).collect();
        let document =
            || Document { families: pass.lines.iter().map(LineDocument::new).collect(), errors: errors() };
        let fleet = || Fleet::new("Sweep", pass.lines.iter().map(|line| line_row(&wired, line)).collect());
        output::fleet(self.format, || fleet().with_time(context.now()), document)?;

        let failure = pass.errors().map(|error| Failure::from(error.clone())).max_by_key(Failure::exit);
        match (failure, pass.wake()) {
            (Some(failure), _) => Err(failure),
            (None, Some(_)) => Ok(Exit::Unfinished),
            (None, None) => {
                let ended_badly =
                    |line: &Line| line_outcome(line).is_some_and(|outcome| !outcome.is_success());
                Ok(Exit::unless(pass.lines.iter().any(ended_badly)))
            }
        }
    }
}

/// Advances what is in flight until nothing is, or until a service has been out for too long.
fn wait_for(pass: &mut Pass, wired: &Wired, clock: &Clock<'_>) -> Result<()> {
    let (mut wake, mut outages, mut said) = (pass.wake(), Outages::default(), 0);
    while let Some(until) = wake {
        let waiting =
            pass.lines.iter().filter(|line| matches!(line.disposition, Disposition::Waiting(..))).count();
        if std::mem::replace(&mut said, waiting) != waiting && !clock.jumps() {
            output::note(format_args!("{waiting} in flight (next look at {})", until.minute()));
        }
        clock.wait_until(until);
        let later = wired.refresher.recover(&wired.ports, &|| clock.now());
        wake = match &later {
            Ok(later) => outages.retry(later.errors(), clock.now()),
            Err(error) => outages.retry([error], clock.now()),
        };
        match later {
            Ok(later) => {
                wake = wake.or(later.wake());
                pass.update(later);
                if wake.is_none() {
                    note_ended_elsewhere(pass, wired)?;
                }
            }
            Err(error) if wake.is_none() => return Err(error.into()),
            Err(_) => {}
        }
    }
    Ok(())
}

/// A refresh that another process finished is no longer in any pass.
fn note_ended_elsewhere(pass: &mut Pass, wired: &Wired) -> Result<()> {
    for line in pass.lines.iter_mut().filter(|line| matches!(line.disposition, Disposition::Waiting(..))) {
        if let Some(summary) =
            wired.refresher.summary(&wired.ports, &line.family)?.filter(|it| it.ended.is_some())
        {
            line.disposition = Disposition::Ended(summary.into());
        }
    }
    Ok(())
}

impl Status {
    pub(super) fn run(self, context: &Context) -> Result {
        let wired = self.state.open(context, Purpose::Status)?;
        let read = match &self.family {
            Some(family) => wired.refresher.summary(&wired.ports, family).transpose().into_iter().collect(),
            None => wired.refresher.summaries(&wired.ports)?,
        };
        let (mut summaries, mut errors) = (Vec::new(), Vec::<Error>::new());
        for summary in read {
            match summary {
                Ok(summary) => summaries.push(summary),
                Err(error) => errors.push(error),
            }
        }
        summaries.sort_by_key(|summary| summary.ended.is_some());
        if let Some(family) = self.family.as_ref().filter(|_| summaries.is_empty() && errors.is_empty()) {
            wired.repository()?.family(family)?;
        }
        match (&self.family, &summaries[..], self.format) {
            (Some(_), [summary], ReportFormat::Text) => {
                summary::print(&wired, summary, output::Format::Text)?
            }
            (_, [], ReportFormat::Text) if errors.is_empty() => output::print("No refresh has begun.\n")?,
            _ => {
                let rows = || summaries.iter().map(|summary| summary_row(&wired, summary)).collect();
                let document = || Document {
                    families: summaries.iter().map(summary::Document::new).collect(),
                    errors: errors.iter().map(ToString::to_string).collect(),
                };
                output::fleet(
                    self.format,
                    || Fleet::new("Refreshes", rows()).with_time(context.now()),
                    document,
                )?;
            }
        }
        Ok(errors.into_iter().map(|error| Failure::from(error).report()).max().unwrap_or(Exit::Done))
    }
}

fn tone(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::Validated | Outcome::AlreadyUpdated => Tone::Good,
        Outcome::Duplicate | Outcome::Retired | Outcome::Handoff => Tone::Plain,
        Outcome::CapacityDeferred | Outcome::Uncertain => Tone::Warning,
        _ => Tone::Bad,
    }
}

fn summary_row(wired: &Wired, summary: &Summary) -> Row {
    let outcome = summary.ended.and(summary.outcome());
    let image = summary.old_image.as_ref().map(ToString::to_string).unwrap_or_default();
    let (status, tone) =
        outcome.map_or(("in-flight", Tone::Warning), |outcome| (outcome.as_str(), tone(outcome)));
    let mut row = Row::new(&summary.family, image, status, tone);
    row.next = summary.image.as_ref().map(|image| image.without_digest().to_string());
    row.reason = match (&summary.cause, outcome) {
        (Some(cause), Some(_)) => cause.sentence().en,
        _ => format!("Now: {}.", summary.step),
    };
    if let Some(comparison) = summary::measured(summary).filter(|_| outcome.is_some()) {
        row.reason =
            format!("Verdict: {} {}", figures::headline(comparison, &comparison.verdict()).en, row.reason);
    }
    row.link = summary::place(wired, summary, "pull-request.md").filter(|_| wired.hosting.local.is_none());
    row
}

fn line_outcome(line: &Line) -> Option<Outcome> {
    match &line.disposition {
        Disposition::Ended(summary) => summary.outcome(),
        _ => None,
    }
}

fn line_status(line: &Line) -> (&'static str, Tone) {
    match &line.disposition {
        Disposition::Waiting(..) => ("in-flight", Tone::Warning),
        Disposition::Ended(_) => {
            line_outcome(line).map_or(("ended", Tone::Plain), |it| (it.as_str(), tone(it)))
        }
        Disposition::Skipped(_) => ("skipped", Tone::Plain),
        _ => ("error", Tone::Bad),
    }
}

fn line_row(wired: &Wired, line: &Line) -> Row {
    if let Disposition::Ended(summary) = &line.disposition {
        return summary_row(wired, summary);
    }
    let (status, tone) = line_status(line);
    let mut row = Row::new(
        &line.family,
        line.image.as_ref().map(ToString::to_string).unwrap_or_default(),
        status,
        tone,
    );
    row.next = line.standing.as_ref().and_then(|standing| standing.next.as_ref()).map(ToString::to_string);
    row.reason = line.reason();
    row
}

impl<'a> LineDocument<'a> {
    fn new(line: &'a Line) -> Self {
        let (until, refresh) = match &line.disposition {
            Disposition::Waiting(until, _) | Disposition::Skipped(Skip::CoolingDown(_, until)) => {
                (Some(*until), None)
            }
            Disposition::Ended(summary) => (None, Some(summary::Document::new(summary))),
            _ => (None, None),
        };
        let cause = match &line.disposition {
            Disposition::Skipped(Skip::Declined(cause)) => Some(&**cause),
            Disposition::Ended(summary) => summary.cause.as_ref(),
            _ => None,
        };
        Self {
            family: &line.family,
            status: if refresh.is_some() { "ended" } else { line_status(line).0 },
            outcome: cause.map(Cause::outcome),
            cause: cause.map(Cause::id),
            reason: line.reason(),
            image: line.image.as_ref(),
            next: line.standing.as_ref().and_then(|standing| standing.next.as_ref()),
            latest_release: line.latest_release.as_deref(),
            until,
            refresh,
        }
    }
}

//! `inferx refresh` and `inferx abort`.

use clap::{Args, ValueEnum, builder::NonEmptyStringValueParser};
use inferx_app::{Context, Options, Purpose, Refreshed};
use inferx_refresh::{Cause, Request};
use inferx_report::pull::Rival;

use super::{Places, StateDir, Wanted, summary};
use crate::{
    exit::{Exit, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Args)]
pub(crate) struct Refresh {
    /// The family's key in its master config
    family: String,
    #[command(flatten)]
    wanted: Wanted,
    /// Measure the family on this branch as it is, and never write to the branch
    #[arg(long, value_name = "NAME", conflicts_with = "to", value_parser = NonEmptyStringValueParser::new())]
    branch: Option<String>,
    /// Exit with 4 as soon as there is something to wait for
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    places: Places,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: RefreshFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
enum RefreshFormat {
    #[default]
    Text,
    Json,
    /// One page, with the plots
    Html,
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
        let session = self.places.open(context, Purpose::Run)?;
        let request = self.branch.iter().fold(self.wanted.request(&self.family), Request::with_branch);
        let refreshed = session.refresh(&request, !self.no_wait)?;
        if let Some(advice) = advice(&refreshed).filter(|_| refreshed.took_no_step) {
            output::note(advice);
        }
        match self.format {
            RefreshFormat::Text => summary::print(&session, &refreshed.summary, Format::Text)?,
            RefreshFormat::Json => summary::print(&session, &refreshed.summary, Format::Json)?,
            RefreshFormat::Html => output::print(summary::page(&session, &refreshed.summary))?,
        }
        let pull = refreshed.summary.pull_request.as_ref().filter(|_| refreshed.awaits_review);
        if pull.is_some_and(|pull| session.pull_folder(pull.number).is_some()) {
            let line = format!("Next step    {}", output::printable(&self.apply_command(context.options())));
            match self.format {
                RefreshFormat::Text => output::print(line + "\n")?,
                RefreshFormat::Json | RefreshFormat::Html => output::note(line),
            }
        }
        Ok(refreshed.exit())
    }

    /// With the options that make it find this repository and its state.
    fn apply_command(&self, Options { directory, replay, .. }: &Options) -> String {
        let options =
            [("-C", directory), ("--replay", replay), ("--state-dir", &self.places.state.state_dir)];
        let options = options.into_iter().filter_map(|(name, path)| Some([name, path.as_ref()?.to_str()?]));
        shlex::try_join(["inferx", "apply", &self.family].into_iter().chain(options.flatten()))
            .unwrap_or_default()
    }
}

/// How to get a new refresh, when an old one stands in its way.
fn advice(Refreshed { summary, awaits_review, .. }: &Refreshed) -> Option<String> {
    if matches!(summary.cause, Some(Cause::Contested(Rival::Pull(_)))) && summary.runs.is_empty() {
        return Some("If that pull request is inferx's own, `apply` it or `abort --discard` it.".to_owned());
    }
    let ended = summary.ended.filter(|_| summary.pull_request.is_some() || !summary.runs.is_empty())?;
    let first = format!("merge or apply it, or run `inferx abort {} --discard`, and then ", summary.family);
    let first = if *awaits_review { first.as_str() } else { "" };
    Some(format!("This refresh ended at {}. To begin another, {first}add --again.", ended.minute()))
}

impl Abort {
    pub(super) fn run(self, context: &Context) -> Result {
        let (session, family) = (self.state.open(context, Purpose::Abort)?, &self.family);
        if let Some(search) = session.abort_bisect(family, !self.no_wait)? {
            let refresh = session.refresher.summary(&session.ports, family)?;
            if !self.discard && refresh.is_none_or(|refresh| refresh.ended.is_some()) {
                super::bisect::print(&search, self.format.format)?;
                return Ok(if search.outcome.is_some() { Exit::Done } else { Exit::Unfinished });
            }
        }
        let summary = match self.discard {
            true => session.discard(family, !self.no_wait)?,
            false => session.abort(family, !self.no_wait)?,
        };
        let (is_discarded, is_validated) =
            (self.discard && summary.ended.is_some(), summary.cause == Some(Cause::Verified));
        if !(is_discarded && is_validated && self.format.format == Format::Text) {
            summary::print(&session, &summary, self.format.format)?;
        }
        if is_discarded {
            let wanted = family.replacen('@', " --branch ", 1);
            output::note(format_args!("Discarded. To begin again, run `inferx refresh {wanted} --again`."));
        }
        Ok(if summary.ended.is_some() { Exit::Done } else { Exit::Unfinished })
    }
}

//! `inferx bisect`.

use clap::Args;
use inferx_app::{Context, Purpose, json};
use inferx_refresh::{BisectOutcome, BisectSummary, Request};
use inferx_registry::ImageRef;
use inferx_report::text::{self, Table};

use super::Places;
use crate::{
    commands::target_image,
    exit::{Exit, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Args)]
pub(crate) struct Bisect {
    /// The family's key in its master config
    family: String,
    /// The image that is slower than the family's own, or fails
    #[arg(long, value_name = "IMAGE", value_parser = target_image)]
    to: ImageRef,
    /// Say what it may cost, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Search again, although the same search has ended
    #[arg(long)]
    again: bool,
    /// Exit with 4 as soon as there is something to wait for
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    format: FormatArg,
}

impl Bisect {
    pub(super) fn run(self, context: &Context) -> Result {
        let request = Request::new(&self.family).with_target(self.to).with_again(self.again);
        if self.dry_run {
            let search = self.places.open(context, Purpose::Plan)?.plan_bisect(&request)?;
            return print(&search, self.format.format).map(|()| Exit::Done);
        }
        let search = self.places.open(context, Purpose::Run)?.bisect(&request, !self.no_wait)?;
        print(&search, self.format.format)?;
        let is_answer = |outcome| matches!(outcome, BisectOutcome::Found | BisectOutcome::NotWorse);
        Ok(search.outcome.map_or(Exit::Unfinished, |outcome| Exit::unless(!is_answer(outcome))))
    }
}

pub(super) fn print(search: &BisectSummary, format: Format) -> Result<()> {
    match format {
        Format::Json => output::json(&json::bisect(search)),
        Format::Text => output::print(words(search)),
    }
}

fn words(search: &BisectSummary) -> String {
    let width = output::width();
    let state = search.outcome.map_or("not ended", BisectOutcome::as_str);
    let skipped = search.skipped.iter().map(|(image, why)| {
        format!("{} could not be tried, and may be the first bad one: {why}", image.selector())
    });
    let head =
        [format!("{}: {state}", search.family), search.reason.clone().unwrap_or_else(|| search.cost())];
    let head = head.into_iter().chain(skipped).chain(search.notes.iter().cloned());
    let head: String = head.map(|line| text::wrap(&text::terminal(&line), width)).collect();

    let facts = [
        ("Last good", search.last_good.as_ref().map(ToString::to_string)),
        ("First bad", search.first_bad.as_ref().map(ToString::to_string)),
        ("Commits", search.commits_url.clone()),
        ("Point", search.point.clone()),
        ("Jobs", Some(search.jobs().to_string())),
    ];
    let fact =
        |(name, value): (&str, Option<String>)| Some(format!("{name:<11}{}\n", text::terminal(&value?)));
    let facts: String = facts.into_iter().filter_map(fact).collect();

    let measured = search.metric.map(|it| format!("{it} ({})", if it.is_latency() { "s" } else { "tok/s" }));
    let mut table = Table::new(["Image".to_owned(), measured.unwrap_or("Result".to_owned())]);
    for trial in &search.trials {
        let value = trial.value.map(|value| format!("{value:.*}", if value < 10.0 { 4 } else { 1 }));
        table.push([
            trial.image.selector().to_owned(),
            trial.fault.clone().or(value).unwrap_or("ran".to_owned()),
        ]);
    }
    match table.is_empty() {
        true => head,
        false => [head, facts, table.terminal(width, output::colour())].join("\n"),
    }
}

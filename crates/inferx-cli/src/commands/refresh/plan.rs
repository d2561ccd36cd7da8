//! `inferx plan`.

use clap::Args;
use inferx_app::{Context, Purpose, json, wiring};
use inferx_refresh::{Member, Planner};
use inferx_registry::{ImageRef, PortErrorKind, Timestamp, in_parallel};
use inferx_report::{
    figures::BaselineFigures,
    provenance,
    text::{self, Cell, Table},
};

use super::{Places, Wanted, company};
use crate::{
    commands::{audit::text::FamilyText, rehearse},
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
};

/// Most of a plan is waiting for services, so more families are planned at once than there are cores.
const THREADS: usize = 4;
/// A plan holds its edited master config, so only this many are kept at a time.
const BATCH: usize = 16;

#[derive(Debug, Args)]
pub(crate) struct Plan {
    /// Family keys or globs; a glob, or more than one key, prints a line for each family
    #[arg(value_name = "FAMILY", required_unless_present = "all")]
    families: Vec<String>,
    /// Plan every family, and print a line for each
    #[arg(long, conflicts_with_all = ["families", "to"])]
    all: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    format: FormatArg,
}

impl Plan {
    pub(super) fn run(self, context: &Context) -> Result {
        let session = self.places.open(context, Purpose::Plan)?;
        let repository = session.repository()?;
        let names = match self.all {
            true => repository.names().collect(),
            false => wiring::repo::select(repository, &self.families)?,
        };
        // What is printed depends on what was typed, and not on how many families a glob finds.
        let family = match names.as_slice() {
            [family] if self.families == [*family] => family,
            _ => {
                // Each family would start its engines anew. `rehearse` starts them once for all.
                let ports = session.ports.clone().with_rehearsal(None);
                let planner = session.refresher.planner(&ports, repository);
                return plan_all(&planner, &self.wanted, &names, context.now(), self.format.format);
            }
        };
        let planner = session.refresher.planner(&session.ports, repository);
        let plan = planner.plan(&self.wanted.request(family), context.now())?;
        if let (None, None, Some(error)) = (plan.image(), plan.outcome(), plan.unanswered.first()) {
            return Err(error.clone().into());
        }
        match self.format.format {
            Format::Json => output::json(&json::plan(&plan))?,
            Format::Text => output::print(words(&plan))?,
        }
        let unanswered = plan.unanswered.iter().map(|error| crate::exit::report(error.clone()));
        // With the image in hand, even "not found" means that a service did not tell what was asked.
        let unanswered = unanswered.map(|exit| if exit == Exit::No { Exit::NoAnswer } else { exit });
        Ok(unanswered.max().unwrap_or(exit(&plan)))
    }
}

fn exit(plan: &inferx_refresh::Plan) -> Exit {
    let unanswered = plan.unanswered.iter().map(|error| Failure::from(error.clone()).exit());
    unanswered.max().unwrap_or(Exit::unless(plan.outcome().is_some_and(|outcome| !outcome.is_success())))
}

/// Such a family is listed as unknown, and does not fail the plans of all the others.
fn is_image_forbidden(plan: &inferx_refresh::Plan) -> bool {
    plan.image().is_none()
        && matches!(&plan.unanswered[..], [only] if only.kind() == PortErrorKind::Forbidden)
        && plan.outcome().is_none()
}

fn plan_all(
    planner: &Planner<'_>,
    wanted: &Wanted,
    families: &[&str],
    now: Timestamp,
    format: Format,
) -> Result {
    let worst = std::cell::Cell::new(Exit::Done);
    let plan = |family: &&str| planner.plan(&wanted.request(family), now);
    let plans =
        families.chunks(BATCH).flat_map(|batch| in_parallel(THREADS, batch, plan)).filter_map(|plan| {
            let exit = |plan| if is_image_forbidden(plan) { Exit::Done } else { exit(plan) };
            worst.set(
                worst.get().max(plan.as_ref().map_or_else(|error| crate::exit::report(error.clone()), exit)),
            );
            plan.ok()
        });
    match format {
        Format::Json => output::json(&json::plans(plans))?,
        Format::Text => output::print(overview(plans).terminal(output::width(), output::colour()))?,
    }
    Ok(worst.get())
}

fn overview(plans: impl Iterator<Item = inferx_refresh::Plan>) -> Table {
    let mut table = Table::new(["Family", "Next", "Would", "Why"]);
    for plan in plans {
        let (would, why) = match (plan.outcome().and(plan.obstacles.first()), plan.unanswered.first()) {
            _ if plan.is_in_flight => ("resume", "A refresh is in flight.".to_owned()),
            (Some(cause), _) => (cause.outcome().as_str(), cause.sentence().en),
            (None, Some(error)) => ("unknown", error.to_string()),
            (None, None) => ("run", plan.passed_over.clone().or(plan.reason.clone()).unwrap_or_default().en),
        };
        let next = plan.image().and_then(ImageRef::tag).unwrap_or_default();
        let why = match company(&plan.family, &names(&plan)) {
            alone if alone.is_empty() => why,
            company => format!("{}.{company}", why.trim_end_matches('.')),
        };
        table.push([Cell::code(&plan.family), Cell::code(next), would.into(), why.into()]);
    }
    table
}

fn names(plan: &inferx_refresh::Plan) -> Vec<&str> {
    plan.members.iter().map(|member| member.family.as_str()).collect()
}

fn words(plan: &inferx_refresh::Plan) -> String {
    let width = output::width();
    let list = |items: Vec<String>| {
        let item = |item: &String| text::wrap(&text::terminal(item), width.map(|it| it.saturating_sub(2)));
        items
            .iter()
            .map(|it| format!("- {}\n", item(it).trim_end().replace('\n', "\n  ")))
            .collect::<String>()
    };
    let verbatim =
        |block: &str| block.lines().map(|line| format!("{}\n", output::printable(line))).collect::<String>();

    let is_group = plan.members.len() > 1;
    let whose = |member: &Member| if is_group { format!(" ({})", member.family) } else { String::new() };
    let baseline = |member: &Member| {
        let figures = BaselineFigures::new(member.baseline.as_ref()?).terminal(width, output::colour());
        Some(if is_group { format!("{}\n{figures}\n", text::terminal(&member.family)) } else { figures })
    };
    let images = plan
        .members
        .iter()
        .map(|it| format!("Old: {}{}", it.old_image, whose(it)))
        .chain(plan.image().map(|it| format!("New: {it}")));
    let reason = plan.reason.iter().filter(|_| !plan.is_suggested).cloned();
    let facts = reason.chain(plan.cautions()).chain(plan.provenance.iter().flat_map(provenance::facts));
    let findings = plan.readiness.iter().flat_map(|readiness| readiness.findings());
    let pull = plan.description.as_ref().map(|it| format!("{}\n\n{}", it.title, it.body));
    let rehearsal = match plan.rehearsed[..] {
        [] if plan.is_clear() && !plan.is_in_flight => {
            "Nothing was rehearsed: see `inferx rehearse --help`.".to_owned()
        }
        _ => rehearse::text::report(&plan.rehearsed, false),
    };
    let sections = [
        ("Not audited", list(plan.not_audited().into_iter().map(|unread| unread.en).collect())),
        ("Image", list(images.chain(facts.map(|fact| fact.en)).collect())),
        (
            "Launch settings",
            plan.audits().map(|audit| FamilyText { audit, notes: false }.to_string()).collect(),
        ),
        ("Rehearsal", rehearsal),
        ("Known repairs", list(plan.known_repairs.iter().map(|it| it.sentence().en).collect())),
        (
            "Clusters",
            list(
                [plan.clusters.join(", ")].into_iter().chain(findings.map(|it| it.message.clone())).collect(),
            ),
        ),
        ("Diff", verbatim(&plan.changes.diff()) + &list(plan.notes.clone())),
        ("Baseline", plan.members.iter().filter_map(baseline).collect()),
        ("Waived", list(plan.waivers.iter().map(|waiver| waiver.en.clone()).collect())),
        ("Pull request", verbatim(&pull.unwrap_or_default())),
        ("In the way", list(plan.obstacles.iter().map(|cause| cause.sentence().en).collect())),
    ];
    let verdict = match plan.outcome() {
        Some(outcome) if let Some(ended) = plan.repeats => {
            format!(
                "the refresh that ended as {outcome} at {} still stands, unless you add --again",
                ended.minute()
            )
        }
        Some(outcome) => format!("a refresh would end as {outcome}, with no run"),
        None if plan.is_in_flight => "a refresh is in flight, and would be resumed".to_owned(),
        None if plan.is_clear() => "nothing known stands in the way of a refresh".to_owned(),
        None => "this plan is incomplete, since a service gave no answer".to_owned(),
    };
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let sections: String =
        sections.map(|(heading, body)| format!("== {heading} ==\n{}\n\n", body.trim_end())).collect();
    format!("{sections}{}: {verdict}.\n", text::terminal(&names(plan).join(", ")))
}

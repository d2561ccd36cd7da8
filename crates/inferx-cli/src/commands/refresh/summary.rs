//! One refresh, as text and as JSON.

use inferx_baseline::Comparison;
use inferx_refresh::{Cause, Outcome, PullText, Summary};
use inferx_registry::{ImageRef, Timestamp};
use inferx_report::{figures::ComparisonFigures, pull::RunLink, text};
use serde::Serialize;

use crate::{
    commands::compare::json,
    exit::Result,
    output::{self, Format},
    wiring::refresher::Wired,
};

#[derive(Serialize)]
pub(super) struct Document<'a> {
    family: &'a str,
    /// Null until the refresh has ended.
    outcome: Option<Outcome>,
    /// On the latest results; null if nothing was measured.
    verdict: Option<json::Summary<'a>>,
    waivers: Vec<&'a str>,
    state: String,
    cause: Option<&'static str>,
    reason: Option<String>,
    reason_code: Option<&'a str>,
    old_image: Option<&'a ImageRef>,
    image: Option<&'a ImageRef>,
    began: Timestamp,
    ended: Option<Timestamp>,
    repairs: u32,
    runs: Vec<RunDocument<'a>>,
    pull_request: Option<PullDocument<'a>>,
}

#[derive(Serialize)]
struct RunDocument<'a> {
    id: &'a str,
    url: Option<&'a str>,
}

#[derive(Serialize)]
struct PullDocument<'a> {
    number: u64,
    url: Option<&'a str>,
    title: &'a str,
    body: &'a str,
    comments: &'a [String],
}

impl<'a> Document<'a> {
    pub(super) fn new(summary: &'a Summary) -> Self {
        let run = |run: &'a RunLink| RunDocument { id: run.id.as_str(), url: run.url.as_deref() };
        let pull = |pull: &'a PullText| PullDocument {
            number: pull.number,
            url: pull.url.as_deref(),
            title: &pull.title,
            body: &pull.body,
            comments: &pull.comments,
        };
        Self {
            family: &summary.family,
            outcome: summary.ended.and(summary.outcome()),
            verdict: measured(summary).map(json::Summary::new),
            waivers: summary.waivers.iter().map(|waiver| waiver.en.as_str()).collect(),
            state: summary.step.to_string(),
            cause: summary.cause.as_ref().map(Cause::id),
            reason: summary.cause.as_ref().map(|cause| cause.sentence().en),
            reason_code: summary.cause.as_ref().and_then(|cause| cause.code()),
            old_image: summary.old_image.as_ref(),
            image: summary.image.as_ref(),
            began: summary.began,
            ended: summary.ended,
            repairs: summary.repairs,
            runs: summary.runs.iter().map(run).collect(),
            pull_request: summary.pull_request.as_ref().map(pull),
        }
    }
}

/// The latest run against the baseline, if it measured anything.
pub(super) fn measured(summary: &Summary) -> Option<&Comparison> {
    summary.comparison.as_ref().filter(|comparison| comparison.has_results())
}

pub(super) fn print(wired: &Wired, summary: &Summary, format: Format) -> Result<()> {
    match format {
        Format::Json => output::json(&Document::new(summary)),
        Format::Text => output::print(words(wired, summary)),
    }
}

fn words(wired: &Wired, summary: &Summary) -> String {
    let width = output::width();
    let mut head = vec![format!("{}: {}", text::terminal(&summary.family), summary.step)];
    head.extend(
        summary.cause.as_ref().map(|cause| text::wrap(&cause.sentence().en, width).trim_end().to_owned()),
    );
    let waived = summary.waivers.iter().map(|waiver| format!("Waived: {}.", text::terminal(&waiver.en)));
    head.extend(waived.map(|line| text::wrap(&line, width).trim_end().to_owned()));

    let runs: Vec<_> = summary.runs.iter().map(|run| run.id.as_str()).collect();
    let facts = [
        (
            "Old image",
            summary.old_image.as_ref().filter(|_| summary.image.is_some()).map(ToString::to_string),
        ),
        ("New image", summary.image.as_ref().map(ToString::to_string)),
        ("Reason code", summary.cause.as_ref().and_then(|cause| cause.code()).map(str::to_owned)),
        ("Runs", Some(if runs.is_empty() { "none".to_owned() } else { runs.join(", ") })),
        ("Repairs", Some(summary.repairs.to_string()).filter(|_| !runs.is_empty())),
        ("Pull request", place(wired, summary, "pull-request.md")),
        ("Patch", place(wired, summary, "changes.patch").filter(|_| is_patch_ready(wired, summary))),
    ];
    let facts =
        facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<13}{}", text::terminal(&value?))));

    let figures =
        summary.comparison.as_ref().map(|it| ComparisonFigures::new(it).terminal(width, output::colour()));
    let parts = [Some(head.join("\n")), figures, Some(facts.collect::<Vec<_>>().join("\n"))];
    parts.iter().flatten().map(|part| format!("{}\n", part.trim_end())).collect::<Vec<_>>().join("\n")
}

fn is_patch_ready(wired: &Wired, summary: &Summary) -> bool {
    wired.hosting.local.is_some() && summary.outcome() == Some(Outcome::Validated)
}

/// The pull request's address, or one of its files on the local forge.
pub(super) fn place(wired: &Wired, summary: &Summary, file: &str) -> Option<String> {
    let pull = summary.pull_request.as_ref()?;
    let Some(local) = &wired.hosting.local else { return pull.url.clone() };
    let path = local.pull_folder(pull.number).join(file);
    let here = std::env::current_dir().unwrap_or_default();
    Some(path.strip_prefix(here).unwrap_or(&path).display().to_string())
}

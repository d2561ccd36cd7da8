//! `inferx check`: offline lints.

use std::sync::Arc;

use clap::{Args, Subcommand, ValueEnum, builder::PossibleValuesParser};
use inferx_app::{Context, wiring};
use inferx_config::{
    Finding, Severity,
    check::{self, Rule},
    repo::{LoadError, Repository},
};
use inferx_report::findings;

use crate::{
    exit::{Exit, Result},
    output,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Lint the configs, recipes and changelog, offline
    #[command(
        after_help = "Exits 1 if there is an error.\n\nExamples:\n  inferx check --errors-only\n  inferx check dsr1-fp4-b200-sglang-mtp --format github"
    )]
    Check(Check),
}

#[derive(Debug, Args)]
pub(crate) struct Check {
    /// Family keys or globs [default: all, and the changelog]
    #[arg(value_name = "FAMILY")]
    families: Vec<String>,
    /// Leave out the findings of these rules (with commas, or repeat the option)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(Rule::IDS))]
    ignore: Vec<String>,
    /// Leave out the warnings
    #[arg(long)]
    errors_only: bool,
    /// How to print the findings; github makes annotations in GitHub Actions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Github,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let Self::Check(args) = self;
        let mut findings = match Repository::load(Arc::new(wiring::repo::folder(context)?)) {
            Err(LoadError::Unreadable(problem)) => {
                vec![Finding::of(Rule::InvalidFile.id(), Severity::Error, problem)]
            }
            loaded => {
                let repository = loaded?;
                // A key that may be in a broken master config is a finding, and no bad usage.
                let names = match wiring::repo::select(&repository, &args.families) {
                    Ok(names) => names.into_iter().map(str::to_owned).collect(),
                    Err(_) => args.families.clone(),
                };
                check::check(&repository, &context.settings()?.images.catalog()?, &names)?
            }
        };
        if let Some(outage) = findings.iter().find_map(|it| it.snippet.as_ref()?.outage()) {
            return Err(outage.clone().into());
        }
        findings
            .retain(|it| (it.blocks() || !args.errors_only) && !args.ignore.iter().any(|id| id == it.rule));
        match args.format {
            Format::Text => output::print(text(&findings)),
            Format::Json => output::json(&serde_json::json!({ "findings": findings })),
            Format::Github => output::print(findings.iter().map(findings::annotation).collect::<String>()),
        }?;
        Ok(Exit::unless(findings.iter().any(Finding::blocks)))
    }
}

/// Errors come last, where a terminal leaves them in view.
fn text(findings: &[Finding]) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.blocks());
    let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let summary = format!("{}, {}\n", count(errors.len(), "error"), count(warnings.len(), "warning"));
    findings::text(warnings.into_iter().chain(errors), output::colour()) + &summary
}

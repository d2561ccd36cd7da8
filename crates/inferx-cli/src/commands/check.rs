//! `inferx check`: offline lints.

use std::{
    io::{self, Write},
    sync::Arc,
};

use clap::{Args, Subcommand, ValueEnum, builder::PossibleValuesParser};
use inferx_app::{Context, wiring};
use inferx_config::{
    check::{self, Finding, Rule, Severity},
    repo::{LoadError, Repository},
};
use inferx_report::text;
use serde::Serialize;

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
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_ids())]
    ignore: Vec<String>,
    /// Leave out the warnings
    #[arg(long)]
    errors_only: bool,
    /// How to print the findings; github makes annotations in GitHub Actions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn rule_ids() -> PossibleValuesParser {
    PossibleValuesParser::new(Rule::ALL.iter().map(|rule| rule.id()))
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Github,
}

#[derive(Serialize)]
struct JsonReport<'a> {
    findings: Vec<JsonFinding<'a>>,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    rule: &'a str,
    severity: &'a str,
    family: Option<&'a str>,
    file: &'a str,
    line: usize,
    message: &'a str,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let Self::Check(args) = self;
        let mut findings = match Repository::load(Arc::new(wiring::repo::folder(context)?)) {
            Err(LoadError::Unreadable(problem)) => vec![Finding::invalid_file(problem)],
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
        findings.retain(|finding| args.shows(finding));
        match args.format {
            Format::Text => output::write(|out| write_text(out, &findings)),
            Format::Json => {
                output::json(&JsonReport { findings: findings.iter().map(JsonFinding::of).collect() })
            }
            Format::Github => {
                output::write(|out| findings.iter().try_for_each(|finding| annotate(out, finding)))
            }
        }?;
        Ok(Exit::unless(findings.iter().any(is_error)))
    }
}

impl Check {
    fn shows(&self, finding: &Finding) -> bool {
        (is_error(finding) || !self.errors_only) && !self.ignore.iter().any(|id| id == finding.rule.id())
    }
}

impl<'a> JsonFinding<'a> {
    fn of(finding: &'a Finding) -> Self {
        let location = finding.problem.location();
        Self {
            rule: finding.rule.id(),
            severity: finding.severity.as_str(),
            family: finding.family.as_deref(),
            file: location.file(),
            line: location.line(),
            message: finding.problem.message(),
        }
    }
}

fn is_error(finding: &Finding) -> bool {
    finding.severity == Severity::Error
}

/// Errors come last, where a terminal leaves them in view.
fn write_text(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    let (errors, warnings): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| is_error(finding));
    let colour = output::colour();
    for finding in warnings.iter().chain(&errors) {
        let snippet = finding.problem.render_as(finding.severity.as_str(), Some(finding.rule.id()), colour);
        writeln!(out, "{snippet}")?;
        if let Some(family) = &finding.family {
            let gutter = finding.problem.location().line().to_string().len();
            writeln!(out, "{:gutter$} = family: {}", "", text::terminal(family))?;
        }
        writeln!(out)?;
    }
    let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    writeln!(out, "{}, {}", count(errors.len(), "error"), count(warnings.len(), "warning"))
}

/// A workflow command. Its escapes keep text from a config from starting another.
fn annotate(out: &mut dyn Write, finding: &Finding) -> io::Result<()> {
    let data = |text: &str| {
        text::terminal(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let location = finding.problem.location();
    let file = data(location.file()).replace(':', "%3A").replace(',', "%2C");
    let family = finding.family.as_ref().map(|family| format!("{family}: ")).unwrap_or_default();
    let message = data(&(family + finding.problem.message()));
    let (severity, line) = (finding.severity.as_str(), location.line());
    writeln!(out, "::{severity} file={file},line={line},title={}::{message}", finding.rule)
}

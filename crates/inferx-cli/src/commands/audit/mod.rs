//! `inferx audit`.

mod files;
mod history;
mod overview;
mod targets;
pub(super) mod text;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use inferx_app::{Context, wiring};
use inferx_audit::family::{Audit, Auditor, Kind, Omission, Survey, Verdict};
use inferx_config::{Severity, repo::Repository};
use inferx_registry::{ImageRef, Status};

use self::{overview::Overview, targets::Targets, text::Text};
use crate::{
    commands::target_image,
    exit::{Exit, Failure, Result},
    output::{self, FindingFormat},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check launch settings against a target image, and migrate those that it has lost
    #[command(after_help = "Examples:\n  \
                            inferx audit --file compose.yaml --to lmsysorg/sglang:v0.5.21-cu130\n  \
                            inferx audit --all\n  \
                            inferx audit dsr1-fp4-b200-sglang-mtp --to lmsysorg/sglang:v0.5.21-cu130\n  \
                            inferx audit 'dsr1-*-sglang' --to lmsysorg/sglang:v0.5.21-cu130 --wheels wheels --write")]
    Audit(Arguments),
}

#[derive(Debug, Args)]
pub(crate) struct Arguments {
    /// Family keys or globs
    #[arg(value_name = "FAMILY", required_unless_present_any = ["all", "files"])]
    families: Vec<String>,
    /// Audit every family; with --to, those that run the target's engine on the target's kind of GPU
    #[arg(long, conflicts_with = "families")]
    all: bool,
    /// Audit a script, compose file, Dockerfile or manifest, a folder of them, or - for stdin; may be repeated
    #[arg(long = "file", value_name = "PATH", conflicts_with_all = ["families", "all"], requires = "to")]
    files: Vec<PathBuf>,
    /// With --file, take this flag, variable, unread part or file of a folder as checked by you; may be repeated
    #[arg(long, value_name = "SUBJECT", requires = "files", allow_hyphen_values = true)]
    accept: Vec<String>,
    /// The target image [default: each family's successor]
    #[arg(long, value_name = "IMAGE", value_parser = target_image)]
    to: Option<ImageRef>,
    /// The image that the settings were written for [default: each family's own or, after a bump, the one before it in git]
    #[arg(long, value_name = "IMAGE")]
    from: Option<ImageRef>,
    /// Read the engines from the wheels in DIR alone; with --to, open no connection
    #[arg(long, value_name = "DIR")]
    wheels: Option<PathBuf>,
    /// Move the image, settings and pins of each family that can proceed, and leave the others alone
    #[arg(long)]
    write: bool,
    /// With --all or a glob, print each family's findings and the diff instead of a line for each cause
    #[arg(long)]
    details: bool,
    /// As --details, with every note, and the changed defaults that cannot touch a family
    #[arg(long)]
    notes: bool,
    /// Exit 1 also for a fault that --write would migrate, as a hook or a CI job needs
    #[arg(long, conflicts_with = "write")]
    check: bool,
    /// How to print the result; github makes annotations in GitHub Actions
    #[arg(long, value_enum, default_value_t)]
    format: FindingFormat,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let Self::Audit(args) = self;
        match args.to.as_ref().filter(|_| !args.files.is_empty()) {
            Some(to) => args.audit_files(context, to),
            None => args.audit_families(context),
        }
    }
}

impl Arguments {
    fn audit_families(&self, context: &Context) -> Result {
        let repo = wiring::repo::load(context)?;
        let policy = context.settings()?.audit_policy()?;
        let engines = wiring::engines::open(context, self.wheels.as_deref())?;
        let Targets { upgrades, without_successor, omitted } = Targets::find(context, &repo, self)?;
        let upstream = (!self.is_offline()).then(|| wiring::registry::upstream(context)).transpose()?;
        let auditor = upstream
            .as_deref()
            .into_iter()
            .fold(Auditor::new(&repo, &*engines, &policy), Auditor::with_upstream);
        let mut survey = auditor.audit_all(&upgrades);
        survey.audits.extend(omitted);
        survey.without_successor = without_successor;
        if self.notes {
            survey.audits.iter_mut().for_each(|audit| audit.findings.append(&mut audit.unrelated));
        }
        for note in &survey.notes {
            output::note(format_args!("{}: {note}", if note.is_warning() { "warning" } else { "note" }));
        }
        if self.write {
            let folder = wiring::repo::folder(context)?;
            folder.write(&survey.changes).map_err(|error| Failure::new(Exit::No, error))?;
            let moved = survey.audits.iter().filter(|audit| audit.verdict() == Verdict::Proceed);
            wiring::repo::note_curves(context, &repo, &Vec::from_iter(moved.map(|it| it.family.as_str())));
        }
        self.print(&survey, self.is_fleet(&repo, &survey))?;
        self.exit(&survey)
    }

    /// Only a registry can name a successor, so `--wheels` alone does not keep every connection shut.
    fn is_offline(&self) -> bool {
        self.wheels.is_some() && self.to.is_some()
    }

    /// Whether there are several families, and not each was asked for by its name.
    fn is_fleet(&self, repo: &Repository, survey: &Survey) -> bool {
        let is_named = !self.all && self.families.iter().all(|name| repo.family(name).is_ok());
        !is_named && survey.audits.len() + survey.without_successor.len() > 1
    }

    fn print(&self, survey: &Survey, is_fleet: bool) -> Result<()> {
        let (written, notes) = (self.write, self.notes);
        match self.format {
            FindingFormat::Github | FindingFormat::Sarif => self.annotate(survey),
            FindingFormat::Json => output::json(&inferx_app::json::audit(survey, written)),
            FindingFormat::Text if is_fleet && !self.details && !notes => {
                output::print(Overview { survey, written, command: self.words(), width: output::width() })
            }
            FindingFormat::Text => {
                output::print(Text { survey, written, notes, names_targets: self.to.is_none() })
            }
        }
    }

    fn annotate(&self, survey: &Survey) -> Result<()> {
        let mut findings = Vec::new();
        for audit in &survey.audits {
            findings.extend(audit.findings.iter().map(|it| it.report(&audit.family)));
        }
        findings.retain(|it| self.notes || it.severity > Severity::Note);
        // A fault stays one until its migration is written.
        findings.iter_mut().for_each(|it| it.is_migrated &= self.write && !survey.changes.is_empty());
        let is_complete = survey.audits.iter().flat_map(Audit::unread).next().is_none();
        output::findings(self.format, (&findings, is_complete), "", || ())
    }

    /// The families and the options as a shell takes them, with a space before each word.
    fn words(&self) -> [String; 2] {
        let quoted = |word: &str| format!(" {}", shlex::try_quote(word).unwrap_or_default());
        let families = self.families.iter().map(String::as_str).chain(self.all.then_some("--all"));
        let options = [
            ("--to", self.to.as_ref().map(ImageRef::to_string)),
            ("--from", self.from.as_ref().map(ImageRef::to_string)),
            ("--wheels", self.wheels.as_ref().map(|folder| folder.display().to_string())),
        ];
        let options =
            options.into_iter().filter_map(|(flag, value)| Some(format!(" {flag}{}", quoted(&value?))));
        [families.map(quoted).collect(), options.collect()]
    }

    fn exit(&self, survey: &Survey) -> Result {
        for finding in survey.audits.iter().flat_map(Audit::unread) {
            let exit = match finding.kind {
                Kind::NotAudited(Omission::NoSource(_)) if self.wheels.is_some() => Exit::BadInput,
                Kind::NotAudited(Omission::NoSource(_) | Omission::Unreachable(_)) => Exit::NoAnswer,
                _ => continue,
            };
            let unread = survey.audits.iter().filter(|it| it.unread().next().is_some()).count();
            let more = if unread > 1 {
                format!(" ({unread} families were not audited in full)")
            } else {
                String::new()
            };
            return Err(Failure::new(exit, format_args!("{finding}{more}")));
        }
        let mut standings = survey.without_successor.iter();
        if let Some((family, why)) = standings.clone().find(|(_, it)| it.failure().is_some()) {
            return Err(Failure::new(
                Exit::NoAnswer,
                format_args!("the successor of {family} is unknown: {why}"),
            ));
        }
        let waits = standings.any(|(_, it)| !matches!(it.status, Status::Current | Status::Held));
        let mut findings = survey.audits.iter().flat_map(|audit| &audit.findings);
        let is_faulty = self.check && findings.any(|it| it.severity == Severity::Error);
        Ok(Exit::unless(
            waits || is_faulty || survey.audits.iter().any(|audit| audit.verdict() != Verdict::Proceed),
        ))
    }
}

//! `inferx audit`.

mod history;
pub(super) mod text;

use std::{collections::HashMap, path::PathBuf};

use clap::{Args, Subcommand};
use indexmap::IndexSet;
use inferx_app::{Context, wiring};
use inferx_audit::{
    engine::Engine,
    family::{Audit, Auditor, Kind, Omission, Upgrade, Verdict},
};
use inferx_config::{
    edit,
    repo::{Family, FamilyError, Repository},
    yaml::Problem,
};
use inferx_registry::{Catalog, CommitId, ImagePolicy, ImageRef, Resolver};

use self::text::Text;
use crate::{
    commands::target_image,
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check launch settings against a target image, and migrate those that it has lost
    #[command(after_help = "Examples:\n  \
                            inferx audit dsr1-fp4-b200-sglang-mtp --to lmsysorg/sglang:v0.5.21-cu130\n  \
                            inferx audit --all --to lmsysorg/sglang:v0.5.21-cu130 --wheels wheels --write")]
    Audit(Arguments),
}

#[derive(Debug, Args)]
pub(crate) struct Arguments {
    /// Family keys or globs
    #[arg(value_name = "FAMILY", required_unless_present = "all")]
    families: Vec<String>,
    /// Audit every family that runs the target's engine on the target's kind of GPU
    #[arg(long, conflicts_with = "families")]
    all: bool,
    /// The target image
    #[arg(long, value_name = "IMAGE", value_parser = target_image)]
    to: ImageRef,
    /// The image that the settings were written for [default: each family's own or, after a bump, the one before it in git]
    #[arg(long, value_name = "IMAGE")]
    from: Option<ImageRef>,
    /// Read the engines from the wheels in DIR, and open no connection
    #[arg(long, value_name = "DIR")]
    wheels: Option<PathBuf>,
    /// Move the image, settings and pins of each family that can proceed, and leave the others alone
    #[arg(long)]
    write: bool,
    /// List the notes too, such as changed defaults; JSON always has them
    #[arg(long)]
    notes: bool,
    #[command(flatten)]
    format: FormatArg,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let Self::Audit(args) = self;
        let repo = wiring::repo::load(context)?;
        let (policy, catalog) = (context.settings()?.audit_policy()?, context.settings()?.images.catalog()?);
        let engines = wiring::engines::open(context, args.wheels.as_deref())?;
        let auditor = Auditor::new(&repo, &*engines, &policy);
        let families = args.select(&repo, &catalog)?;
        let mut survey = auditor.audit_all(&args.upgrades(context, &catalog, families)?);
        if args.all {
            survey.audits.extend(malformed(&repo));
        }
        for note in &survey.notes {
            output::note(format_args!("{}: {note}", if note.is_warning() { "warning" } else { "note" }));
        }
        if args.write {
            let folder = wiring::repo::folder(context)?;
            folder.write(&survey.changes).map_err(|error| Failure::new(Exit::No, error))?;
        }
        match args.format.format {
            Format::Text => output::print(Text { survey: &survey, written: args.write, notes: args.notes })?,
            Format::Json => output::json(&inferx_app::json::audit(&survey, args.write))?,
        }
        for finding in survey.audits.iter().flat_map(Audit::unread) {
            let exit = match finding.kind {
                Kind::NotAudited(Omission::NoSource(_)) if args.wheels.is_some() => Exit::BadInput,
                Kind::NotAudited(Omission::NoSource(_) | Omission::Unreachable(_)) => Exit::NoAnswer,
                _ => continue,
            };
            return Err(Failure::new(exit, finding));
        }
        Ok(Exit::unless(survey.audits.iter().any(|audit| audit.verdict() != Verdict::Proceed)))
    }
}

/// The entries and the master configs that cannot be read. Any of them may run the target's engine.
fn malformed(repo: &Repository) -> Vec<Audit> {
    let omitted = |name: &str, problem: &Problem| {
        Audit::omitted(name, Omission::Malformed(problem.message().to_owned()), problem.location())
    };
    let entries = repo.names().filter_map(|name| match repo.family(name) {
        Err(FamilyError::Malformed { problem, .. }) => Some(omitted(name, &problem)),
        _ => None,
    });
    let is_lost = |file: &str| file.ends_with("-master.yaml") && repo.masters().all(|it| it.path() != file);
    let files = repo.problems().iter().filter(|it| is_lost(it.location().file()));
    entries.chain(files.map(|it| omitted(it.location().file(), it))).collect()
}

impl Arguments {
    fn select<'a>(&self, repo: &'a Repository, catalog: &Catalog) -> Result<Vec<&'a Family>> {
        if !self.all {
            return wiring::repo::families(repo, &self.families);
        }
        let (to, project) = (&self.to, catalog.project(&self.to).and_then(|it| Engine::named(it.name())));
        let unknown =
            || Failure::bad_input(format!("cannot tell which engine {to} holds: name the families"));
        let engine = project.or_else(|| Engine::named(to.repository())).ok_or_else(unknown)?;
        let mut families: Vec<_> = repo.families().iter().collect();
        families.retain(|family| Engine::named(family.framework()) == Some(engine));
        let skipped = families.extract_if(.., |family| edit::misfit(family, to).is_some()).count();
        if families.is_empty() && malformed(repo).is_empty() {
            return Err(Failure::bad_input(format_args!("no family can run on {to}")));
        }
        if skipped > 0 {
            output::note(format_args!("note: {engine} families on other GPUs, which are skipped: {skipped}"));
        }
        Ok(families)
    }

    fn upgrades<'a>(
        &self,
        context: &Context,
        catalog: &Catalog,
        families: Vec<&'a Family>,
    ) -> Result<Vec<(&'a Family, Upgrade)>> {
        let upgrade = Upgrade::to(self.to.clone());
        let olds = match &self.from {
            Some(image) => vec![Some(image.clone()); families.len()],
            None => history::earlier_images(context.root()?, &families, &upgrade),
        };
        let commits = match self.wheels {
            Some(_) => HashMap::new(),
            None => source_commits(context, catalog, [&self.to].into_iter().chain(olds.iter().flatten()))?,
        };
        let commit = |image: &ImageRef| commits.get(image).cloned().flatten();
        let upgrade = upgrade.with_new_commit(commit(&self.to));
        let upgrade = |old: Option<ImageRef>| match old {
            Some(old) => upgrade.clone().with_old_commit(commit(&old)).with_old_image(old),
            None => upgrade.clone(),
        };
        Ok(families.into_iter().zip(olds.into_iter().map(upgrade)).collect())
    }
}

/// What the registry proves of each image. For the others, the audit goes by the tag.
fn source_commits<'a>(
    context: &Context,
    catalog: &Catalog,
    images: impl Iterator<Item = &'a ImageRef>,
) -> Result<HashMap<ImageRef, Option<CommitId>>> {
    let (registry, upstream) = (wiring::registry::registry(context)?, wiring::registry::upstream(context)?);
    let resolver = Resolver::new(&*registry, &*upstream, catalog);
    let mut commits = HashMap::new();
    for image in images.collect::<IndexSet<_>>() {
        match resolver.resolve(image, &ImagePolicy::default()) {
            Ok(provenance) => _ = commits.insert(image.clone(), provenance.source_commit().cloned()),
            Err(error) => {
                output::note(format_args!("note: going by the tag of {image}: {error}"));
                if error.is_transient() {
                    break;
                }
            }
        }
    }
    Ok(commits)
}

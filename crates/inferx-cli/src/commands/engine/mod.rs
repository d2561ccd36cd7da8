//! `inferx engine`.

mod surface;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::{Args, Subcommand};
use inferx_app::{Context, wiring};
use inferx_audit::engine::{ArgumentRead, BrokenImport, Engine, Reach, Revision, Surface};
use inferx_registry::{PortError, PortErrorKind};
use inferx_report::text::terminal;
use serde_json::json;

use crate::{
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Read an engine's source, without running it
    #[command(subcommand, after_help = "Example:\n  inferx engine surface sglang==0.5.21")]
    Engine(Question),
}

#[derive(Debug, Subcommand)]
pub(crate) enum Question {
    /// List the flags and environment variables that an engine version accepts
    #[command(after_help = "Examples:\n  inferx engine surface sglang==0.5.21\n  \
                            inferx engine surface vllm@4080263bb2c5 --format json\n  \
                            inferx engine surface ~/src/sglang")]
    Surface {
        /// A wheel, a source archive, a folder, NAME==VERSION or NAME@COMMIT
        #[arg(value_name = "ENGINE")]
        engine: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    /// Check that an engine version has everything that a version of Dynamo imports from it
    #[command(after_help = "Example:\n  inferx engine imports sglang==0.5.19 --dynamo 1.2.1")]
    Imports {
        /// NAME==VERSION or NAME@COMMIT
        #[arg(value_name = "ENGINE")]
        engine: String,
        /// Dynamo's version or commit
        #[arg(long, value_name = "REVISION")]
        dynamo: String,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Common {
    /// Take source from this folder of wheels and archives alone, offline
    #[arg(long, value_name = "DIR")]
    wheels: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArg,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        match self {
            Self::Engine(Question::Surface { engine, common }) => {
                let (surface, is_release) = read_surface(context, &engine, &common)?;
                match common.format.format {
                    Format::Text => output::print(surface::text(&surface, is_release))?,
                    Format::Json => output::json(&surface::Document::new(&surface))?,
                }
                Ok(Exit::Done)
            }
            Self::Engine(Question::Imports { engine, dynamo, common }) => {
                imports(context, &engine, &dynamo, &common)
            }
        }
    }
}

/// The surface, and whether it is that of a release.
fn read_surface(context: &Context, given: &Path, common: &Common) -> Result<(Arc<Surface>, bool)> {
    let named =
        given.to_str().filter(|text| !given.exists() && !text.contains('/') && text.contains(['=', '@']));
    let Some(named) = named else {
        if !given.exists() {
            let forms = "name a wheel, a folder, NAME==VERSION or NAME@COMMIT";
            return Err(Failure::bad_input(format_args!("{} does not exist: {forms}", given.display())));
        }
        let surface = wiring::engines::local(context).surface_at(given).map_err(failure)?;
        return Ok((Arc::new(surface), given.extension().is_some_and(|extension| extension == "whl")));
    };
    let (engine, revision) = parse_named(named)?;
    let engines = wiring::engines::open(context, common.wheels.as_deref())?;
    Ok((engines.surface(engine, &revision).map_err(failure)?, matches!(revision, Revision::Release(_))))
}

fn imports(context: &Context, named: &str, dynamo: &str, common: &Common) -> Result {
    let (engine, revision) = parse_named(named)?;
    let dynamo = if dynamo.contains('.') { release(dynamo) } else { commit(dynamo) }?;
    let engines = wiring::engines::open(context, common.wheels.as_deref())?;
    let needs = engines.dynamo(engine, &dynamo).map_err(failure)?;
    let broken = engines.broken_imports(engine, &revision, &dynamo).map_err(failure)?;
    let surface = (!needs.arguments.is_empty())
        .then(|| engines.surface(engine, &revision))
        .transpose()
        .map_err(failure)?;
    let mut arguments = surface.map_or(Vec::new(), |surface| needs.missing_arguments(&surface));
    arguments.retain(|read| read.reach == Reach::Startup);
    let at_startup = |broken: &BrokenImport| broken.import.reach == Reach::Startup;
    match common.format.format {
        Format::Json => {
            let row = |broken: &BrokenImport| {
                let origin = &broken.import.origin;
                json!({"missing": broken.to_string(), "file": origin.file, "line": origin.line, "at_startup": at_startup(broken)})
            };
            let arguments = arguments.iter().map(|read| {
                json!({"missing": read.name, "file": read.origin.file, "line": read.origin.line, "at_startup": true})
            });
            let broken: Vec<_> = broken.iter().map(row).chain(arguments).collect();
            output::json(
                &json!({"imports": needs.imports.len(), "engine_pin": needs.engine_pin, "broken": broken}),
            )?;
        }
        Format::Text => output::write(|out| {
            let mut listed = broken.clone();
            listed.dedup_by_key(|broken| (broken.to_string(), broken.import.origin.clone()));
            for broken in &listed {
                let when = if at_startup(broken) { "at start-up" } else { "on some paths" };
                writeln!(
                    out,
                    "{}",
                    terminal(&format!("{}: {broken} is missing ({when})", broken.import.origin))
                )?;
            }
            for ArgumentRead { name, origin, .. } in &arguments {
                writeln!(
                    out,
                    "{}",
                    terminal(&format!("{origin}: the argument {name} is missing (at start-up)"))
                )?;
            }
            let (all, served) = (needs.imports.len(), needs.imports.len().saturating_sub(broken.len()));
            writeln!(
                out,
                "{engine} {revision} has {served} of the {all} things that Dynamo {dynamo} imports."
            )?;
            writeln!(out, "Imports that resolve are evidence that the two work together, not proof.")
        })?,
    }
    Ok(Exit::unless(!broken.is_empty() || !arguments.is_empty()))
}

fn parse_named(text: &str) -> Result<(Engine, Revision)> {
    let (name, revision) = match (text.split_once("=="), text.split_once('@')) {
        (Some((name, version)), _) => (name, release(version)?),
        (_, Some((name, id))) => (name, commit(id)?),
        _ => {
            return Err(Failure::bad_input(format_args!(
                "{text:?} is neither NAME==VERSION nor NAME@COMMIT"
            )));
        }
    };
    let package = name.trim().to_ascii_lowercase().replace('_', "-");
    let engine = Engine::ALL.iter().find(|engine| engine.package() == package).ok_or_else(|| {
        let known: Vec<_> = Engine::ALL.iter().map(|engine| engine.package()).collect();
        Failure::bad_input(format_args!("there is no reader for {name:?}, only for {}", known.join(", ")))
    })?;
    Ok((*engine, revision))
}

fn release(text: &str) -> Result<Revision> {
    text.trim().parse().map(Revision::Release).map_err(Failure::bad_input)
}

fn commit(text: &str) -> Result<Revision> {
    text.trim().parse().map(Revision::Commit).map_err(Failure::bad_input)
}

/// Source that cannot be read is bad input, wherever it came from.
fn failure(error: PortError) -> Failure {
    match error.kind() {
        PortErrorKind::Malformed => Failure::bad_input(error.message()),
        _ => error.into(),
    }
}

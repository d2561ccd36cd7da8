//! `inferx engine`.

mod surface;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::{Args, Subcommand};
use inferx_app::{Context, wiring};
use inferx_audit::engine::{Engine, Reach, Revision, Surface};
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
                    Format::Json => output::json(&surface::document(&surface))?,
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
    let imports =
        broken.iter().map(|it| (it.to_string(), "", &it.import.origin, it.import.reach == Reach::Startup));
    let mut missing: Vec<_> = imports.collect();
    if !needs.arguments.is_empty() {
        let arguments = needs.missing_arguments(&*engines.surface(engine, &revision).map_err(failure)?);
        let at_startup = arguments.into_iter().filter(|read| read.reach == Reach::Startup);
        missing.extend(at_startup.map(|read| (read.name.clone(), "the argument ", &read.origin, true)));
    }
    let (all, exit) = (needs.imports.len(), Exit::unless(!missing.is_empty()));
    if common.format.format == Format::Json {
        let rows = missing.iter().map(|(name, _, origin, at_startup)| {
            json!({"missing": name, "file": origin.file, "line": origin.line, "at_startup": at_startup})
        });
        output::json(
            &json!({"imports": all, "engine_pin": needs.engine_pin, "broken": Vec::from_iter(rows)}),
        )?;
        return Ok(exit);
    }
    missing.dedup();
    output::write(|out| {
        for (name, kind, origin, at_startup) in &missing {
            let when = if *at_startup { "at start-up" } else { "on some paths" };
            writeln!(out, "{}", terminal(&format!("{origin}: {kind}{name} is missing ({when})")))?;
        }
        let served = all.saturating_sub(broken.len());
        writeln!(out, "{engine} {revision} has {served} of the {all} things that Dynamo {dynamo} imports.")?;
        writeln!(out, "Imports that resolve are evidence that the two work together, not proof.")
    })?;
    Ok(exit)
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

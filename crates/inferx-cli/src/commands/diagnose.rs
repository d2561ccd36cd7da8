//! `inferx diagnose`.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use clap::{Args, Subcommand};
use inferx_app::{Context, wiring};
use inferx_refresh::diagnose::{Class, Diagnoser, Phase, Reading};
use inferx_report::pull::StartupChange;
use serde::Serialize;

use crate::{
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Find the first real error in job and server logs
    #[command(after_help = "Examples:\n  inferx diagnose job.log server.log\n  \
                            gh run view 123 --log-failed | inferx diagnose -")]
    Diagnose(Diagnose),
}

#[derive(Debug, Args)]
pub(crate) struct Diagnose {
    /// A log, a folder of .log, .out, .err and .txt files (also rotated or gzipped), or - for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// Show what the server chose differently from the one in this earlier log, and leave out its deprecation warnings
    #[arg(long, value_name = "LOG")]
    since: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatArg,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let Self::Diagnose(args) = self;
        let diagnoser = wiring::hooks::diagnoser(context)?;
        let reading = read_all(&diagnoser, &args.logs)?;
        if reading.is_blank() {
            let names: Vec<_> = args.logs.iter().map(|path| path.to_string_lossy()).collect();
            return Err(Failure::bad_input(format_args!(
                "nothing to read in {}: it is empty",
                names.join(", ")
            )));
        }
        let earlier = read_all(&diagnoser, &args.since)?;
        if !args.since.is_empty() && (earlier.choices().is_empty() || reading.choices().is_empty()) {
            output::note("note: the start-ups were not compared, since the logs on one side show none");
        }
        let document = Document::new(&reading, &earlier);
        match args.format.format {
            Format::Text => output::print(&document)?,
            Format::Json => output::json(&document)?,
        }
        Ok(Exit::unless(reading.error().is_some()))
    }
}

/// A log that cannot be read may hold the error, so it is a failure unless another log has one.
fn read_all(diagnoser: &Diagnoser, paths: &[PathBuf]) -> Result<Reading> {
    let mut logs = Vec::new();
    for path in paths {
        let found = if path.is_dir() { logs_in(path) } else { Ok(vec![path.clone()]) };
        match found.map_err(|error| unreadable(path, error))? {
            found if found.is_empty() => {
                return Err(unreadable(path, "it has no .log, .out, .err or .txt file"));
            }
            found => logs.extend(found),
        }
    }
    let (mut all, mut failures) = (Reading::default(), Vec::new());
    for path in &logs {
        match open(path).and_then(|log| diagnoser.read(&path.to_string_lossy(), log)) {
            Ok(reading) => all.merge(reading),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(unreadable(path, error)),
            Err(error) => failures.push(unreadable(path, error)),
        }
    }
    if all.error().is_none() && !failures.is_empty() {
        return Err(failures.remove(0));
    }
    failures.iter().for_each(|failure| output::note(format_args!("warning: {failure}")));
    Ok(all)
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

fn unreadable(path: &Path, cause: impl fmt::Display) -> Failure {
    Failure::bad_input(format_args!("cannot read {}: {cause}", path.display()))
}

/// By name, and the parts of a rotated log oldest first. Links to folders may loop, and are not followed.
fn logs_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut logs = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            logs.extend(logs_in(&path)?);
        } else if log_part(&path).is_some() {
            logs.push(path);
        }
    }
    logs.sort_by_cached_key(|path| (log_part(path), path.clone()));
    Ok(logs)
}

/// If the name is a log's: the log that it was rotated from, and its place among the parts.
fn log_part(path: &Path) -> Option<(PathBuf, i64)> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let unpacked =
        [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    let older = [".old", ".bak", ".prev", ".previous", "~"].iter().find_map(|end| unpacked.strip_suffix(end));
    let unpacked = older.unwrap_or(unpacked);
    let log = unpacked.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c));
    let place = match unpacked[log.len()..].replace(['.', '-', '_'], "").parse::<i64>() {
        Ok(count @ ..10_000) => -count,
        Ok(date) => date,
        Err(_) if older.is_some() => i64::MIN,
        Err(_) => i64::MAX,
    };
    let is_log = [".log", ".out", ".err", ".txt", "logs.tar"].iter().any(|end| log.ends_with(end));
    is_log.then(|| (path.with_file_name(log), place))
}

/// Every key is always there, null where the logs do not say.
#[derive(Default, Serialize)]
struct Document<'a> {
    class: Option<Class>,
    file: Option<&'a str>,
    line: Option<u64>,
    text: Option<&'a str>,
    signature: Option<&'a str>,
    identity: Option<&'a str>,
    phase: Option<Phase>,
    next_step: Option<&'a str>,
    node: Option<&'a str>,
    path: Option<&'a str>,
    flags: &'a [String],
    module: Option<&'a str>,
    name: Option<&'a str>,
    deprecations: Vec<String>,
    accept_length: Option<f64>,
    #[serde(serialize_with = "changes")]
    startup_changes: Vec<StartupChange>,
}

fn changes<S: serde::Serializer>(
    changes: &[StartupChange],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    inferx_app::json::startup_changes(changes).serialize(serializer)
}

impl<'a> Document<'a> {
    fn new(reading: &'a Reading, earlier: &Reading) -> Self {
        let healthy = Self {
            deprecations: reading.deprecations_since(earlier),
            accept_length: reading.accept_length(),
            startup_changes: reading.choices().changes_since(earlier.choices()),
            ..Self::default()
        };
        let Some(error) = reading.error() else { return healthy };
        Self {
            class: Some(error.class),
            file: Some(&error.file),
            line: Some(error.line),
            text: Some(&error.text),
            signature: Some(&error.signature),
            identity: Some(&error.identity),
            phase: error.phase,
            next_step: Some(error.class.next_step()),
            node: error.node.as_deref(),
            path: error.path.as_deref(),
            flags: &error.flags,
            module: error.module.as_deref(),
            name: error.name.as_deref(),
            ..healthy
        }
    }
}

impl fmt::Display for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self { class: Some(class), file: Some(file), line: Some(line), text: Some(text), .. } = self {
            writeln!(f, "{file}:{line}: {class}\n  {text}")?;
        } else {
            writeln!(f, "No error found.")?;
        }
        let flags = self.flags.iter().map(|flag| ("flag", Some(flag.as_str())));
        let phase = self.phase.map(|it| it.to_string());
        let facts = [
            ("while", phase.as_deref()),
            ("node", self.node),
            ("path", self.path),
            ("module", self.module),
            ("name", self.name),
        ];
        for (label, value) in flags.chain(facts).chain([("signature", self.signature)]) {
            value.map_or(Ok(()), |value| writeln!(f, "  {label}: {value}"))?;
        }
        self.next_step.map_or(Ok(()), |step| writeln!(f, "Next: {step}"))?;
        if let Some(sentence) = StartupChange::sentence(&self.startup_changes) {
            writeln!(f, "{}", sentence.en)?;
        }
        if let Some(length) = self.accept_length {
            writeln!(f, "Mean speculative accept length: {length:.2}")?;
        }
        if !self.deprecations.is_empty() {
            writeln!(f, "Deprecation warnings:")?;
        }
        self.deprecations.iter().try_for_each(|warning| writeln!(f, "  {warning}"))
    }
}

//! `inferx apply`.

use std::sync::Arc;

use clap::Args;
use inferx_config::repo::Repository;
use inferx_refresh::{Application, ApplyError};
use inferx_registry::{ImageRef, PortErrorKind};
use serde::Serialize;

use super::StateDir;
use crate::{
    context::Context,
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
    wiring::{
        self,
        refresher::{Purpose, Wired},
    },
};

/// Each try that fails has lost to another process's write.
const MAX_TRIES: usize = 100;

#[derive(Debug, Args)]
pub(crate) struct Apply {
    /// The family's key in its master config
    family: String,
    #[command(flatten)]
    state: StateDir,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Default, Serialize)]
struct Document<'a> {
    family: &'a str,
    image: Option<&'a ImageRef>,
    pull_request: Option<u64>,
    written: bool,
    files: Vec<&'a str>,
    diff: String,
    /// The services whose answers came from a recording.
    replayed: Vec<&'static str>,
    refusal: Option<String>,
    changed: &'a [String],
}

impl Apply {
    pub(super) fn run(self, context: &Context) -> Result {
        let wired = self.state.open(context, Purpose::Apply)?;
        wired.repository()?.family(&self.family)?;
        let applied = apply(context, &wired, &self.family)?;
        let mut document =
            Document { family: &self.family, replayed: context.replayed()?, ..Document::default() };
        match &applied {
            Ok(Application { image, pull, changes, .. }) => {
                (document.image, document.pull_request) = (Some(image), Some(*pull));
                (document.files, document.diff) = (changes.paths().collect(), changes.diff());
                document.written = !changes.is_empty();
            }
            Err(refusal) => {
                document.refusal = Some(refusal.to_string());
                if let ApplyError::Changed(files) = refusal {
                    document.changed = files;
                }
            }
        }
        match (self.format.format, &applied) {
            (Format::Json, _) => output::json(&document)?,
            (Format::Text, Ok(application)) => {
                output::print(output::printable(&words(&document, application)))?
            }
            (Format::Text, Err(_)) => {}
        }
        let Err(refusal) = applied else { return Ok(Exit::Done) };
        let family = &self.family;
        let advice = match refusal {
            ApplyError::NotValidated(_) => {
                "See `inferx status`. A replay's outcome counts only in a replay.".to_owned()
            }
            _ => format!(
                "To measure again, run `inferx abort {family} --discard` and `inferx refresh {family} --again`."
            ),
        };
        Err(Failure::new(
            Exit::No,
            format_args!("nothing was applied: {}.\n{advice}", refusal.to_string().trim_end_matches('.')),
        ))
    }
}

fn apply(
    context: &Context,
    wired: &Wired,
    family: &str,
) -> Result<std::result::Result<Application, ApplyError>> {
    let mut tries = 0;
    let application = loop {
        let folder = wiring::repo::folder(context)?;
        let application =
            match wired.refresher.apply(&wired.ports, family, &Repository::load(Arc::new(folder.clone()))?) {
                Err(ApplyError::Failed(error)) => return Err(error.into()),
                // Another process may have been writing while the files were read.
                Err(ApplyError::Changed(_)) if tries == 0 => {
                    tries += 1;
                    continue;
                }
                Err(refusal) => return Ok(Err(refusal)),
                Ok(application) => application,
            };
        match folder.write(&application.changes) {
            Err(error) if error.kind() == PortErrorKind::Conflict && tries < MAX_TRIES => tries += 1,
            written => break written.map(|()| application)?,
        }
    };
    if let Some(local) = &wired.hosting.local {
        local.mark_merged(application.pull, &application.head)?;
    }
    Ok(Ok(application))
}

fn words(document: &Document<'_>, application: &Application) -> String {
    let state = if document.written { "applied" } else { "already applied" };
    let mut text = format!("{}: {state} {}\n", document.family, application.image);
    text.extend(document.files.iter().map(|file| format!("  {file}\n")));
    if document.replayed.contains(&"runner") {
        text += "Nothing was measured: this refresh's results were replayed from a recording.\n";
    } else if !document.replayed.is_empty() {
        text += &format!("These answers were replayed from a recording: {}.\n", document.replayed.join(", "));
    }
    text
}

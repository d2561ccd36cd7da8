//! `inferx apply`.

use clap::Args;
use inferx_app::{Context, Purpose, json};
use inferx_refresh::{Application, ApplyError};

use super::StateDir;
use crate::{
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Args)]
pub(crate) struct Apply {
    /// The family's key in its master config
    family: String,
    #[command(flatten)]
    state: StateDir,
    #[command(flatten)]
    format: FormatArg,
}

impl Apply {
    pub(super) fn run(self, context: &Context) -> Result {
        let (family, replayed) = (&self.family, context.replayed()?);
        let applied = self.state.open(context, Purpose::Apply)?.apply(family)?;
        match (self.format.format, &applied) {
            (Format::Json, _) => output::json(&json::apply(family, &applied, &replayed))?,
            (Format::Text, Ok(it)) => output::print(output::printable(&words(family, it, &replayed)))?,
            (Format::Text, Err(_)) => {}
        }
        let Err(refusal) = applied else { return Ok(Exit::Done) };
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

fn words(family: &str, Application { image, changes, .. }: &Application, replayed: &[&str]) -> String {
    let state = if changes.is_empty() { "already applied" } else { "applied" };
    let mut text = format!("{family}: {state} {image}\n");
    text.extend(changes.paths().map(|file| format!("  {file}\n")));
    if replayed.contains(&"runner") {
        text += "Nothing was measured: this refresh's results were replayed from a recording.\n";
    } else if !replayed.is_empty() {
        text += &format!("These answers were replayed from a recording: {}.\n", replayed.join(", "));
    }
    text
}

//! `inferx doctor`.

use std::path::PathBuf;

use clap::Args;
use inferx_app::{
    Context,
    doctor::{self, Check, Status},
};
use inferx_report::text::{Cell, Table, Tone};

use crate::{
    exit::{Exit, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// The state folder to look at [default: .inferx in the repository]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArg,
}

impl Doctor {
    pub(super) fn run(self, context: &Context) -> Result {
        let checks = doctor::examine(context, self.state_dir.as_deref())?;
        match self.format.format {
            Format::Json => output::json(&serde_json::json!({ "checks": checks }))?,
            Format::Text => output::print(table(&checks).terminal(output::width(), output::colour()))?,
        }
        let any = |status| checks.iter().any(|check| check.status == status);
        Ok(if any(Status::NoAnswer) && !any(Status::Failed) {
            Exit::NoAnswer
        } else {
            Exit::unless(any(Status::Failed))
        })
    }
}

fn table(checks: &[Check]) -> Table {
    let mut table = Table::new(["Check", "Status", "Detail"]);
    for check in checks {
        let (word, tone) = match check.status {
            Status::Ok => ("ok", Tone::Good),
            Status::Off => ("off", Tone::Plain),
            Status::Warning => ("warning", Tone::Warning),
            Status::NoAnswer => ("no answer", Tone::Bad),
            _ => ("failed", Tone::Bad),
        };
        table.push([
            check.subject.as_str().into(),
            Cell::from(word).with_tone(tone),
            check.detail.as_str().into(),
        ]);
    }
    table
}

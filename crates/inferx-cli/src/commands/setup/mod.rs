//! `inferx init`, `doctor`, `schema` and `completions`.

mod doctor;
mod init;

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;
use inferx_app::{Context, settings::Settings};

use crate::{
    Cli,
    exit::{Exit, Result},
    output,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a commented inferx.toml from what the repository holds
    #[command(after_help = "Examples:\n  inferx init\n  inferx init --stdout | less")]
    Init(init::Init),
    /// Tell which services and permissions work, and change nothing
    #[command(after_help = "Example:\n  inferx doctor")]
    Doctor(doctor::Doctor),
    /// Print the JSON Schema of inferx.toml
    #[command(after_help = "Example:\n  inferx schema > inferx.schema.json")]
    Schema,
    /// Print the completions for a shell
    #[command(
        after_help = "Example:\n  inferx completions bash > ~/.local/share/bash-completion/completions/inferx"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        match self {
            Self::Init(init) => return init.run(context),
            Self::Doctor(doctor) => return doctor.run(context),
            Self::Schema => output::json(&schemars::schema_for!(Settings))?,
            Self::Completions { shell } => {
                // The generator panics if it cannot write, so it does not get the pipe itself.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "inferx", &mut script);
                output::write(|out| out.write_all(&script))?;
            }
        }
        Ok(Exit::Done)
    }
}

//! The `inferx` command: parses arguments, calls `inferx-app` and prints.

mod commands;
mod exit;
mod host;
mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::{commands::Command, host::Options};

/// Loading configs and results is mostly small allocations, which this makes cheaper.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Refreshes the container images of InferenceX benchmark configs, with evidence.
#[derive(Debug, Parser)]
#[command(name = "inferx", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    output::log_requests(cli.options.verbose);
    ExitCode::from(cli.command.run(&cli.options.context()).unwrap_or_else(exit::report) as u8)
}

//! `inferx image` and `inferx outdated`.

pub(super) mod inspect;
mod next;
mod outdated;

use clap::Subcommand;
use inferx_app::Context;

use crate::exit::Result;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show every family's image against its registry
    #[command(after_help = "Examples:\n  inferx outdated\n  inferx outdated '*-b200-*' --fail-on gone\n  \
                            inferx outdated --format html > fleet.html")]
    Outdated(outdated::Outdated),
    /// Choose an image's successor, or see where an image came from
    #[command(subcommand, after_help = "Example:\n  inferx image next lmsysorg/sglang:v0.5.12-cu130")]
    Image(Image),
}

#[derive(Debug, Subcommand)]
pub(crate) enum Image {
    /// Choose the image to move to, and say why
    #[command(after_help = "Examples:\n  inferx image next lmsysorg/sglang:v0.5.12-cu130\n  \
                            inferx image next vllm/vllm-openai:v0.25.1 --tags tags.txt")]
    Next(next::Next),
    /// Show an image's digest, platforms, labels and source commit
    #[command(after_help = "Examples:\n  inferx image inspect lmsysorg/sglang:v0.5.19-cu130\n  \
                            inferx image inspect vllm/vllm-openai:v0.29.0 --arch arm64")]
    Inspect(inspect::Inspect),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        match self {
            Self::Outdated(args) => args.run(context),
            Self::Image(Image::Next(args)) => args.run(context),
            Self::Image(Image::Inspect(args)) => args.run(context),
        }
    }
}

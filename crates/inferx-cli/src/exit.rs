//! How a command ends.

pub(crate) use inferx_app::{Exit, Failure};

use crate::output;

pub(crate) type Result<T = Exit> = std::result::Result<T, Failure>;

/// Prints the failure, and gives its exit code.
pub(crate) fn report(failure: impl Into<Failure>) -> Exit {
    let failure = failure.into();
    let message = failure.to_string();
    output::note(format_args!("error: {}", message.trim_end().trim_start_matches("error: ")));
    failure.exit()
}

//! Exit codes, and failures that carry one.

use std::fmt::Display;

use inferx_config::matrix::MatrixError;
use inferx_registry::{PortError, PortErrorKind};

/// The exit codes that scripts depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Exit {
    /// Done, and nothing is wrong.
    Done = 0,
    /// It ran, and the answer is no.
    No = 1,
    /// Bad usage or input.
    BadInput = 2,
    /// An outside service gave no answer.
    NoAnswer = 3,
    /// Not finished yet: run it again later.
    Unfinished = 4,
}

impl Exit {
    /// `No` if something is wrong, else `Done`.
    pub fn unless(wrong: bool) -> Self {
        if wrong { Self::No } else { Self::Done }
    }
}

/// What ended a command early.
#[derive(Clone, Debug)]
pub struct Failure {
    exit: Exit,
    message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// A failure whose message is for people.
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string() }
    }

    /// Bad usage or input.
    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }

    /// What kind of failure it is.
    pub fn exit(&self) -> Exit {
        self.exit
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<PortError> for Failure {
    fn from(error: PortError) -> Self {
        let exit = match error.kind() {
            PortErrorKind::NotFound | PortErrorKind::Conflict | PortErrorKind::Rejected => Exit::No,
            PortErrorKind::Unsupported => Exit::BadInput,
            _ => Exit::NoAnswer,
        };
        Self::new(exit, error)
    }
}

impl From<MatrixError> for Failure {
    fn from(error: MatrixError) -> Self {
        match error {
            MatrixError::Family(error) => error.into(),
            MatrixError::Config(problem) => problem.into(),
            other => Self::bad_input(other),
        }
    }
}

//! A site's own commands: one that checks each candidate, and one that proposes repairs.

mod check;
mod repair;

use std::{ffi::OsString, time::Duration};

pub use check::CheckCommand;
pub use repair::RepairCommand;

use inferx_refresh::diagnose::Secrets;
use inferx_registry::{PortError, PortErrorKind};

use crate::process::Process;

const PLAIN_VARIABLES: [&str; 3] = ["PATH", "LANG", "HOME"];
/// Shorter values, such as `1` or `true`, occur in any text.
const MIN_SECRET_BYTES: usize = 8;

/// A program and its arguments. No shell is involved, and it sees only the variables that it is given.
#[derive(Clone)]
pub struct Hook {
    program: OsString,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    secrets: Secrets,
    timeout: Duration,
}

impl Hook {
    /// Runs `program` with `arguments`, an empty environment, and 15 minutes at most.
    pub fn new(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self {
            program: program.into(),
            arguments,
            environment: Vec::new(),
            secrets: Secrets::default(),
            timeout: Duration::from_secs(15 * 60),
        }
    }

    /// Gives it one variable. Unless that is `PATH`, `LANG` or `HOME`, a value of 8 bytes or more is
    /// taken for a secret, and kept out of whatever is published of the command's output.
    #[must_use]
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        let (name, value) = (name.into(), value.into());
        if value.len() >= MIN_SECRET_BYTES && !PLAIN_VARIABLES.iter().any(|plain| name == *plain) {
            self.secrets = self.secrets.with_value(&value.to_string_lossy());
        }
        self.environment.push((name, value));
        self
    }

    /// Keeps these out of its output too. It is not given them, but may read them from a file.
    #[must_use]
    pub fn with_secrets(mut self, secrets: Secrets) -> Self {
        self.secrets = self.secrets.and(secrets);
        self
    }

    /// Sets when it is stopped, with whatever it has started.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn process(&self, service: &str) -> Process {
        let process = Process::new(service, &self.program).args(&self.arguments).timeout(self.timeout);
        process.own_group().max_output(4 << 20).env_clear().envs(self.environment.iter().cloned())
    }
}

impl std::fmt::Debug for Hook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hook").field("program", &self.program).finish_non_exhaustive()
    }
}

/// Whether the command went past its time or its output limit, as it would on every later try.
fn exceeded_a_limit(error: &PortError) -> bool {
    matches!(error.kind(), PortErrorKind::Unavailable | PortErrorKind::Malformed)
}

fn scratch_folder(service: &str) -> Result<tempfile::TempDir, PortError> {
    tempfile::TempDir::with_prefix("inferx-").map_err(|error| {
        let kind = PortErrorKind::Unavailable;
        PortError::new(kind, service, format!("cannot make a temporary folder: {error}"))
    })
}

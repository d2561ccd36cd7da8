//! Runs a child process with a deadline and bounded output.

#![cfg_attr(
    not(all(
        feature = "engines",
        feature = "github",
        feature = "hooks",
        feature = "local",
        feature = "oci",
        feature = "slurm"
    )),
    allow(dead_code, reason = "which parts are used depends on the enabled features")
)]

mod group;

use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    mem,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

use inferx_registry::{PortError, PortErrorKind};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use wait_timeout::ChildExt;

use self::group::Group;

/// How long a process gets to stop when asked, and its pipes to close once it has.
const GRACE: Duration = Duration::from_secs(2);

/// A program to run. No shell is involved. Its arguments are logged, so secrets go in the
/// environment or on stdin.
pub(crate) struct Process {
    service: String,
    command: Command,
    stdin: Option<Vec<u8>>,
    timeout: Duration,
    max_output: usize,
    own_group: bool,
}

/// What a process left behind, whatever its exit code.
#[derive(Debug)]
pub(crate) struct Finished {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
    service: String,
    program: String,
}

impl Process {
    /// Errors name `service`. By default: this process's environment, no stdin, two minutes, and
    /// 64 MiB of each stream.
    pub(crate) fn new(service: &str, program: impl AsRef<OsStr>) -> Self {
        Self {
            service: service.to_owned(),
            command: Command::new(program),
            stdin: None,
            timeout: Duration::from_secs(120),
            max_output: 64 << 20,
            own_group: false,
        }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Starts from an empty environment, dropping the variables set so far.
    pub(crate) fn env_clear(mut self) -> Self {
        self.command.env_clear();
        self
    }

    pub(crate) fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub(crate) fn envs(
        mut self,
        all: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        self.command.envs(all);
        self
    }

    pub(crate) fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    pub(crate) fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    pub(crate) fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    pub(crate) fn max_output(mut self, bytes: usize) -> Self {
        self.max_output = bytes;
        self
    }

    /// Makes the deadline, or the death of this process, end its children too. It cannot read the terminal.
    pub(crate) fn own_group(mut self) -> Self {
        self.own_group = true;
        self
    }

    /// Runs it to its end. A missing program is `Unsupported`, a missed deadline `Unavailable`,
    /// and too much output `Malformed`. A failing exit code is no error here.
    pub(crate) fn run(mut self) -> Result<Finished, PortError> {
        let program = self.command.get_program().to_string_lossy().into_owned();
        let service = mem::take(&mut self.service);
        let fail = |kind, cause: String| PortError::new(kind, &service, format!("`{program}` {cause}"));
        log::debug!("{service}: {program} {}", self.shown_args());

        let (mut child, group) = self.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => {
                fail(PortErrorKind::Unsupported, format!("cannot be run: {error}"))
            }
            _ => fail(PortErrorKind::Unavailable, format!("did not start: {error}")),
        })?;
        let stdout = Capture::start(child.stdout.take(), self.max_output);
        let stderr = Capture::start(child.stderr.take(), self.max_output);
        let Ok(Some(status)) = child.wait_timeout(self.timeout) else {
            stop(&mut child, group.as_ref());
            return Err(fail(PortErrorKind::Unavailable, format!("did not finish in {:?}", self.timeout)));
        };
        let (stdout, stderr) = (stdout.finish(), stderr.finish());
        if stdout.len().max(stderr.len()) > self.max_output {
            return Err(fail(
                PortErrorKind::Malformed,
                format!("printed more than {} bytes", self.max_output),
            ));
        }
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        Ok(Finished { code: status.code(), stdout, stderr, service, program })
    }

    fn shown_args(&self) -> String {
        self.command.get_args().map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
    }

    fn spawn(&mut self) -> io::Result<(Child, Option<Group>)> {
        let group = self.own_group.then(Group::new).transpose()?;
        if let Some(group) = &group {
            self.command.process_group(group.id());
        }
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut child = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some((mut pipe, bytes)) = child.stdin.take().zip(self.stdin.take()) {
            // A program may exit without reading its input; its exit code tells the rest.
            thread::spawn(move || pipe.write_all(&bytes));
        }
        Ok((child, group))
    }
}

/// Sends SIGTERM before SIGKILL, so that `srun` releases its allocation and git its locks.
fn stop(child: &mut Child, group: Option<&Group>) {
    let target = Pid::from_raw(group.map_or(child.id().cast_signed(), |group| -group.id()));
    // These calls fail only if the process is gone already.
    let _ = kill(target, Signal::SIGTERM);
    let _ = child.wait_timeout(GRACE);
    if group.is_some() {
        let _ = kill(target, Signal::SIGKILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

impl Finished {
    pub(crate) fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Its stdout, with invalid UTF-8 replaced.
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Itself if it exited with 0, else an error of that kind.
    pub(crate) fn success(self, otherwise: PortErrorKind) -> Result<Self, PortError> {
        if self.succeeded() { Ok(self) } else { Err(self.error(otherwise)) }
    }

    /// An error that gives the exit code and the start of stderr.
    pub(crate) fn error(&self, kind: PortErrorKind) -> PortError {
        let ending = self.code.map_or("was killed".to_owned(), |code| format!("exited with {code}"));
        let said: String = self
            .stderr
            .split_whitespace()
            .flat_map(|word| [" ", word])
            .flat_map(str::chars)
            .take(400)
            .collect();
        let colon = if said.is_empty() { "" } else { ":" };
        PortError::new(kind, &self.service, format!("`{}` {ending}{colon}{said}", self.program))
    }
}

/// A pipe being read on a thread of its own. It is closed just past the limit.
struct Capture {
    bytes: SharedBytes,
    closed: mpsc::Receiver<()>,
}

#[derive(Clone, Default)]
struct SharedBytes(Arc<Mutex<Vec<u8>>>);

impl Capture {
    fn start(pipe: Option<impl Read + Send + 'static>, limit: usize) -> Self {
        let bytes = SharedBytes::default();
        let (open, closed) = mpsc::channel();
        let mut sink = bytes.clone();
        thread::spawn(move || {
            let _open = open;
            pipe.map(|pipe| io::copy(&mut pipe.take((limit as u64).saturating_add(1)), &mut sink))
        });
        Self { bytes, closed }
    }

    /// A daemon that the process left behind, such as ssh's master, may hold the pipe for ever.
    fn finish(self) -> Vec<u8> {
        let _ = self.closed.recv_timeout(GRACE);
        mem::take(&mut self.bytes.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Write for SharedBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sh(script: &str) -> Process {
        Process::new("test", "/bin/sh").args(["-c", script])
    }

    #[test]
    fn passes_input_and_only_the_given_environment() {
        let process = sh("read -r line; echo \"$line $A ${HOME-unset}\"").env_clear().env("A", "b");
        assert_eq!(process.stdin("in\n").run().unwrap().text(), "in b unset\n");
    }

    #[test]
    fn a_failure_quotes_stderr() {
        let error = sh("echo 'no\nway' >&2; exit 3").run().unwrap().success(PortErrorKind::Rejected);
        assert_eq!(error.unwrap_err().to_string(), "test: `/bin/sh` exited with 3: no way");
    }

    #[test]
    fn limits_are_errors() {
        let kind = |process: Process| process.run().unwrap_err().kind();
        assert_eq!(
            kind(sh("sleep 60; :").own_group().timeout(Duration::from_millis(50))),
            PortErrorKind::Unavailable
        );
        assert_eq!(kind(sh("exec yes").max_output(1000)), PortErrorKind::Malformed);
        assert_eq!(kind(Process::new("test", "/no/such/program")), PortErrorKind::Unsupported);
    }
}

//! Runs scripts on a cluster's login node.
//!
//! The prefix only ever sees `bash -s`. The script and its quoted arguments travel on standard
//! input, so it makes no difference whether the prefix passes words through a shell, as ssh does.

use std::{env, time::Duration};

use inferx_refresh::diagnose::Secrets;
use inferx_registry::{PortError, PortErrorKind};

use super::{
    cluster::Cluster,
    nodes::{LIST_NODES, Nodes},
};
use crate::process::Process;

const SECRET_PREFIXES: [&str; 5] = ["GITHUB_", "GH_", "ACTIONS_", "KLAUD_", "INFERX_"];

/// These frame what a script prints, since a shell's profile may print before and after it.
const START: &str = "--inferx-output--\n";
const END: &str = "--inferx-end--\n";
const START_OF_ERRORS: &str = "--inferx-errors--\n";

/// Unsets the variables of an allocation that inferx itself runs in, and those that filter Slurm's
/// listings or change a job's name, log, cluster or environment. Defaults such as `SBATCH_ACCOUNT` stay.
const PREAMBLE: &str = r#"set +Cefu -o pipefail
unset "${!SINFO_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SACCT_@}" "${!SLURM_JOB@}" "${!SLURM_STEP@}" \
  "${!SLURM_MEM_@}" "${!SLURM_CPU@}" "${!SLURM_GPU@}" "${!SLURM_NTASKS@}" "${!SLURM_TRES_@}" \
  "${!SBATCH_GPUS@}" SLURM_NNODES SLURM_NPROCS SBATCH_WAIT SBATCH_ARRAY_INX SBATCH_JOB_NAME \
  SBATCH_OUTPUT SBATCH_ERROR SBATCH_CLUSTERS SALLOC_CLUSTERS CDPATH \
  SBATCH_EXPORT SBATCH_GET_USER_ENV SLURM_EXPORT_ENV SRUN_EXPORT_ENV
"#;

/// Without Slurm there is no queue to list.
const NO_QUEUE: &str = "squeue() { :; }\nscontrol() { :; }\n";

/// The exit code by which a script says that trying again will not help.
const REFUSED: i32 = 78;

#[derive(Clone, Copy)]
pub(super) struct Login<'a> {
    pub(super) id: &'a str,
    pub(super) cluster: &'a Cluster,
    pub(super) secrets: &'a [String],
}

/// A script and what it is given.
pub(super) struct Call<'a> {
    login: &'a Login<'a>,
    script: &'static str,
    args: Vec<String>,
    input: Vec<u8>,
    timeout: Duration,
}

impl Login<'_> {
    /// Only fixed text is ever code: everything else is an argument.
    pub(super) fn script(&self, script: &'static str) -> Call<'_> {
        Call { login: self, script, args: Vec::new(), input: Vec::new(), timeout: Duration::from_secs(120) }
    }

    pub(super) fn nodes(&self) -> Result<Nodes, PortError> {
        let lists = [self.cluster.partitions.join(","), self.cluster.exclude.join(",")];
        let listing = self.script(LIST_NODES).args(lists).text()?;
        let unreadable = "sinfo printed a line that is not in the format it was asked for";
        Nodes::parse(&listing).ok_or_else(|| self.error(PortErrorKind::Malformed, unreadable))
    }

    pub(super) fn error(&self, kind: PortErrorKind, message: impl Into<String>) -> PortError {
        PortError::new(kind, self.service(), message)
    }

    /// Words as bash reads them back unchanged.
    pub(super) fn quote(&self, words: &[String]) -> Result<String, PortError> {
        shlex::try_join(words.iter().map(String::as_str))
            .map_err(|_| self.error(PortErrorKind::Rejected, "a name or setting holds a NUL character"))
    }

    /// Whether a variable may hold one of inferx's own credentials, which Slurm never gets.
    pub(super) fn withholds(&self, name: &str) -> bool {
        SECRET_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || self.secrets.iter().any(|secret| secret == name)
    }

    fn service(&self) -> String {
        if self.cluster.is_this_machine() {
            "local runner".to_owned()
        } else {
            format!("Slurm ({})", self.id)
        }
    }

    fn shell(&self) -> Process {
        let mut words = self.cluster.prefix.iter().map(String::as_str).chain(["bash", "-s"]);
        let shell = Process::new(&self.service(), words.next().unwrap_or("bash")).args(words);
        let names = env::vars_os().map(|(name, _)| name);
        names
            .filter(|name| name.to_str().is_some_and(|name| self.withholds(name)))
            .fold(shell, Process::env_remove)
    }
}

impl Call<'_> {
    pub(super) fn arg(self, arg: impl ToString) -> Self {
        self.args([arg])
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl ToString>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.to_string()));
        self
    }

    /// What the script reads on standard input.
    pub(super) fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    pub(super) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(super) fn text(self) -> Result<String, PortError> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// What the script printed. Any failure of it is an error.
    pub(super) fn bytes(self) -> Result<Vec<u8>, PortError> {
        let (login, script) = (self.login, self.script);
        let args = login.quote(&self.args)?;
        let queue = if login.cluster.is_this_machine() { NO_QUEUE } else { "" };
        // Bash reads a whole block before it runs any of it, and not a byte past it.
        let block = format!(
            "{{\nset -- {args}\n{PREAMBLE}{queue}>&2 echo {START_OF_ERRORS}echo {START}(\n{script}\n)\n\
             code=$?\necho {END}exit $code\n}}\n"
        );
        let stdin = [block.as_bytes(), &self.input].concat();
        let mut finished = login.shell().stdin(stdin).timeout(self.timeout).run()?;
        if !finished.succeeded() {
            if let Some((_, said)) = finished.stderr.split_once(START_OF_ERRORS) {
                finished.stderr = said.to_owned();
            }
            let refused = finished.code == Some(REFUSED);
            let kind = if refused { PortErrorKind::Rejected } else { PortErrorKind::Unavailable };
            return Err(match finished.stderr.lines().rfind(|line| !line.trim().is_empty()) {
                Some(last) => {
                    let said = Secrets::of_variables(env::vars_os()).hide(last.trim());
                    login.error(kind, said.chars().take(400).collect::<String>())
                }
                None => finished.error(kind),
            });
        }
        let mut output = finished.stdout;
        let start = output.windows(START.len()).position(|bytes| bytes == START.as_bytes());
        let not_run =
            "the prefix did not run the command: it must pass standard input on, without a terminal";
        output.drain(..start.ok_or_else(|| login.error(PortErrorKind::Malformed, not_run))? + START.len());
        let end = output.windows(END.len()).rposition(|bytes| bytes == END.as_bytes());
        output.truncate(
            end.ok_or_else(|| login.error(PortErrorKind::Unavailable, "the answer was cut short"))?,
        );
        Ok(output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_prefix<T>(prefix: &[&str], test: impl FnOnce(&Login<'_>) -> T) -> T {
        let prefix = prefix.iter().map(|&word| word.to_owned()).collect();
        test(&Login { id: "lab", cluster: &Cluster { prefix, ..Cluster::default() }, secrets: &[] })
    }

    #[test]
    fn arguments_and_input_arrive_as_data_through_any_prefix() {
        let words = ["a b", "it's \"so\"", "$(echo no)", "`id`", "x,y;z", "", "-n", "two\nlines", "模型*\\"];
        let like_ssh = ["sh", "-c", r#"echo Welcome; sh -c "$*"; echo Goodbye"#, "ssh"];
        for prefix in [&[][..], &["env"], &like_ssh] {
            let echoed = with_prefix(prefix, |login| {
                login.script(r#"printf '<%s>' "$@"; cat"#).args(words).input(b"exit 9\n\0".to_vec()).text()
            });
            assert_eq!(echoed.unwrap(), words.map(|word| format!("<{word}>")).concat() + "exit 9\n\0");
        }
    }

    #[test]
    fn a_prefix_that_drops_the_script_is_no_empty_answer() {
        let error = with_prefix(&["true"], |login| login.script("echo").text()).unwrap_err();
        assert_eq!(error.kind(), PortErrorKind::Malformed);
    }

    #[test]
    fn half_an_answer_is_none() {
        let cutting = ["sh", "-c", r#""$@" | sed 2q"#, "cut"];
        let error = with_prefix(&cutting, |login| login.script("echo a; echo b").text()).unwrap_err();
        assert_eq!(error.to_string(), "Slurm (lab): the answer was cut short");
    }

    #[test]
    fn a_banner_is_not_the_cause_of_a_failure() {
        let greeting = ["sh", "-c", r#"echo 'Authorised use only' >&2; exec "$@""#, "ssh"];
        let error = with_prefix(&greeting, |login| login.script("exit 3").text()).unwrap_err();
        assert_eq!(error.to_string(), "Slurm (lab): `sh` exited with 3");
    }

    #[test]
    fn a_failure_gives_the_last_thing_said() {
        let script = "echo banner >&2; echo 'sinfo: no controller' >&2; exit 1";
        let error = with_prefix(&[], |login| login.script(script).text()).unwrap_err();
        assert_eq!(error.to_string(), "Slurm (lab): sinfo: no controller");
        assert!(error.is_transient());
    }
}

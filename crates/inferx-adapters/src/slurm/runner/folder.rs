//! One run's folder on a cluster, and the commands that act on it.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    time::Duration,
};

use inferx_refresh::diagnose::Secrets;
use inferx_registry::{PortError, PortErrorKind};

use super::{
    results::{self, Files},
    site::Site,
    snapshot::{JobKey, Snapshot},
};
use crate::slurm::login::Call;

/// Without slurmdbd, only the job completion log can answer. Unlike the other commands, `sacct`
/// does not read `SLURM_CLUSTERS`.
const ACCOUNTING: &str = r#"fields=(--noheader --parsable2 --jobs="$2" --format=JobID,State,NodeList,JobName)
timeout 30 sacct --allocations ${SLURM_CLUSTERS:+"--clusters=$SLURM_CLUSTERS"} "${fields[@]}" 2>/dev/null ||
  timeout 30 sacct --completion "${fields[@]}" 2>/dev/null
exit 0"#;
const NEXT_ATTEMPT: &str = r#"cd -- "$1" && mkdir -p "attempt-$2""#;
const RESULTS: &str = r#"cd -- "$1" || exit
[[ ! -d $2 ]] || tar -chf - -- "$2""#;
/// Takes a job's folder, its true exit code if the noted one is wrong, and a line for its log.
const MARK_CHECKED: &str = r#"cd -- "$1/$2" || exit
[[ -z $4 ]] || printf '\n%s\n' "$4" >>job.log
[[ -z $3 ]] || { echo "$3" >"exit.$$" && mv -- "exit.$$" exit; } || exit
mkdir -p checked"#;
const LIST_LOGS: &str = r#"cd -- "$1" || exit
[[ ! -d $2/logs ]] || find "$2/logs" -type f -regextype posix-extended \
  -regex '.*\.(log|out|err)([.-][0-9]+|\.old)*(\.gz)?' -print0 | sort -z"#;
/// The first error is near a log's start, and the last words at its end.
const READ_LOG: &str = r#"cd -- "$1" || exit
[[ -f $2 ]] || exit 0
if [[ $2 == *.gz ]]; then gzip -dc -- "$2" | head -c 48M || true
elif (($(stat -c %s -- "$2") <= 48 << 20)); then cat -- "$2"; else head -c 32M -- "$2" && echo && tail -c 16M -- "$2"; fi"#;
const FINGERPRINTS: &str = r#"cd -- "$1" || exit
[[ ! -e fingerprints ]] || sort -u fingerprints"#;

const MAX_LOGS_A_JOB: usize = 64;
pub(super) const TRANSFER_TIME: Duration = Duration::from_secs(900);

pub(super) struct RunFolder<'a> {
    pub(super) site: Site<'a>,
    pub(super) token: &'a str,
}

impl<'a> RunFolder<'a> {
    pub(super) fn new(site: Site<'a>, token: &'a str) -> Result<Self, PortError> {
        site.check_work_dir()?;
        if token.is_empty() || !token.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(site.rejected(format!("{token:?} is not a dispatch's token")));
        }
        Ok(Self { site, token })
    }

    /// `None` if there is neither a folder nor a job. It writes nothing.
    pub(super) fn read(&self) -> Result<Option<Snapshot>, PortError> {
        let listing = self.call(include_str!("look.sh")).arg(self.token).text()?;
        let unreadable = || self.error(PortErrorKind::Malformed, "holds files that the runner did not write");
        let mut snapshot = Snapshot::parse(&listing, self.token).ok_or_else(unreadable)?;
        let forgotten = snapshot.forgotten_jobs();
        if !forgotten.is_empty() {
            snapshot.add_accounting(&self.call(ACCOUNTING).arg(forgotten.join(",")).text()?, self.token);
        }
        Ok((snapshot.attempt > 0).then_some(snapshot))
    }

    /// Like [`read`](Self::read), after checking each job that has ended since the last look.
    pub(super) fn look(&self) -> Result<Option<Snapshot>, PortError> {
        let Some(snapshot) = self.read()? else { return Ok(None) };
        let unchecked = snapshot.unchecked();
        for &(key, correction) in &unchecked {
            self.check(key, correction)?;
        }
        if unchecked.is_empty() { Ok(Some(snapshot)) } else { self.read() }
    }

    /// Corrects a job's `exit` file where Slurm, which soon forgets, or a half-written result
    /// contradicts it.
    fn check(&self, key: JobKey, correction: Option<&str>) -> Result<(), PortError> {
        let (mut exit, mut line) = (correction.unwrap_or_default(), String::new());
        if correction.is_none() {
            match self.results(key).map(|files| results::half_written(&files)) {
                Ok(Some(name)) => {
                    log::warn!(
                        "warning: {}: the result {name} is half written, and does not count",
                        key.folder()
                    );
                    // A failure stops the other rows, but gives the refresh a reason to report.
                    exit = if key.attempt == 1 { "cancelled" } else { "1" };
                    line = format!("inferx: error: the result {name} is half written");
                }
                Err(error) if error.is_transient() => return Err(error),
                Ok(None) | Err(_) => {}
            }
        }
        // A full disk must not keep a run from being stopped.
        if let Err(error) = self.call(MARK_CHECKED).args([&key.folder(), exit, &line]).bytes() {
            log::warn!("warning: {error}");
        }
        Ok(())
    }

    pub(super) fn expect(&self) -> Result<Snapshot, PortError> {
        let snapshot = self.look()?.filter(|snapshot| !snapshot.folder_is_gone);
        snapshot.ok_or_else(|| self.error(PortErrorKind::NotFound, "is gone"))
    }

    pub(super) fn create(&self, bundle: Vec<u8>) -> Result<(), PortError> {
        self.call(include_str!("upload.sh")).input(bundle).timeout(TRANSFER_TIME).bytes().map(drop)
    }

    /// Submits what is due, or stops the rest if a job has failed.
    pub(super) fn advance(&self, snapshot: &Snapshot) -> Result<(), PortError> {
        let due = snapshot.due(self.site.jobs.max_jobs);
        if snapshot.must_stop() {
            self.stop(snapshot)
        } else if due.is_empty() {
            Ok(())
        } else {
            let submit = self.call(include_str!("submit.sh")).arg(self.token).arg(snapshot.attempt);
            let fingerprints = self.site.secrets(|name| self.site.hands_on(name))?.fingerprints(self.token);
            let submit = submit.args(self.site.inheritance()?).arg(fingerprints);
            submit.args(due).timeout(TRANSFER_TIME).bytes().map(drop)
        }
    }

    pub(super) fn stop(&self, snapshot: &Snapshot) -> Result<(), PortError> {
        if snapshot.state().has_ended() {
            return Ok(());
        }
        let stop = self.call(include_str!("stop.sh")).arg(self.token).arg(snapshot.attempt);
        stop.args(snapshot.failures().into_iter().map(JobKey::folder)).bytes().map(drop)
    }

    pub(super) fn open_attempt(&self, attempt: u32) -> Result<(), PortError> {
        self.call(NEXT_ATTEMPT).arg(attempt).bytes().map(drop)
    }

    /// The files in one job's `results`.
    pub(super) fn results(&self, key: JobKey) -> Result<Files, PortError> {
        let archive = self.call(RESULTS).arg(key.folder() + "/results").timeout(TRANSFER_TIME).bytes()?;
        unpack(&archive)
            .map_err(|error| self.error(PortErrorKind::Malformed, &format!("gave no archive: {error}")))
    }

    /// The paths of the logs that a job's command wrote.
    pub(super) fn server_logs(&self, key: JobKey) -> Result<Vec<String>, PortError> {
        let listing = self.call(LIST_LOGS).arg(key.folder()).text()?;
        Ok(listing.split_terminator('\0').take(MAX_LOGS_A_JOB).map(str::to_owned).collect())
    }

    pub(super) fn log(&self, path: &str) -> Result<Vec<u8>, PortError> {
        self.call(READ_LOG).arg(path).timeout(TRANSFER_TIME).bytes()
    }

    /// What gives the secrets in a job's text, also those that were set only when it was submitted.
    pub(super) fn secrets(&self) -> Result<impl Fn(&[u8]) -> Secrets, PortError> {
        let (present, fingerprints) = (self.site.secrets(|_| true)?, self.call(FINGERPRINTS).text()?);
        Ok(move |text: &[u8]| present.and_found(text, &fingerprints, self.token))
    }

    fn path(&self) -> String {
        format!("{}/{}", self.site.jobs.work_dir.trim_end_matches('/'), self.token)
    }

    fn call(&self, script: &'static str) -> Call<'_> {
        self.site.login.script(script).arg(self.path())
    }

    fn error(&self, kind: PortErrorKind, what: &str) -> PortError {
        self.site.login.error(kind, format!("the run's folder {} {what}", self.path()))
    }
}

fn unpack(archive: &[u8]) -> io::Result<Files> {
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if entry.header().entry_type().is_file() {
            entry.read_to_end(files.entry(name).or_default())?;
        }
    }
    Ok(files)
}

//! Reads objects through one long-lived `git cat-file`.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, ChildStdout},
    sync::{Mutex, PoisonError},
};

use inferx_registry::{CommitId, PortError, PortErrorKind};
use tempfile::TempDir;

use super::{command::Launcher, commit_id, error};

const MAX_OBJECT_BYTES: usize = 256 << 20;

/// The objects of one repository. The process starts with the first question.
pub(super) struct Objects {
    pub(super) launcher: Launcher,
    batch: Mutex<Option<Batch>>,
    /// A temporary repository lasts as long as anything that reads from it.
    _scratch: Option<TempDir>,
}

struct Object {
    id: String,
    kind: String,
    bytes: Vec<u8>,
}

struct Batch {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub(super) fn new(launcher: Launcher, scratch: Option<TempDir>) -> Self {
        Self { launcher, batch: Mutex::default(), _scratch: scratch }
    }

    /// The commit that a revision names.
    pub(super) fn commit(&self, revision: &str) -> Result<Option<CommitId>, PortError> {
        self.get(&format!("{revision}^{{commit}}"))?.map(|object| commit_id(&object.id)).transpose()
    }

    /// The file that an object id or `COMMIT:PATH` names, following links within the tree.
    pub(super) fn blob(&self, name: &str) -> Result<Option<Vec<u8>>, PortError> {
        Ok(self.get(name)?.filter(|object| object.kind == "blob").map(|object| object.bytes))
    }

    fn get(&self, name: &str) -> Result<Option<Object>, PortError> {
        if name.contains(char::is_control) {
            return Ok(None);
        }
        let mut slot = self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        // After half an answer the next one would be misread, so the process is then not used again.
        let batch = slot.take().map_or_else(|| Batch::start(&self.launcher), Ok);
        let answer = batch.and_then(|mut batch| batch.ask(name).inspect(|_| *slot = Some(batch)));
        answer.map_err(|cause| {
            let kind = match cause.kind() {
                io::ErrorKind::NotFound => PortErrorKind::Unsupported,
                io::ErrorKind::FileTooLarge => PortErrorKind::Malformed,
                _ => PortErrorKind::Unavailable,
            };
            error(kind, format_args!("`git cat-file` cannot read {name}: {cause}"))
        })
    }
}

impl Batch {
    fn start(launcher: &Launcher) -> io::Result<Self> {
        let mut child = launcher.piped(&["cat-file", "--batch", "--follow-symlinks"]).spawn()?;
        let (questions, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, questions, answers: BufReader::new(answers) })
    }

    fn ask(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.questions.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        match header.split_whitespace().collect::<Vec<_>>()[..] {
            [.., "missing" | "ambiguous" | "submodule"] => Ok(None),
            [id, kind, size] => {
                Ok(Some(Object { id: id.to_owned(), kind: kind.to_owned(), bytes: self.body(size)? }))
            }
            // A link that dangles, loops or leaves the tree.
            [_, size] => self.body(size).map(|_| None),
            _ => Err(io::Error::other("it ended without an answer")),
        }
    }

    fn body(&mut self, size: &str) -> io::Result<Vec<u8>> {
        let size: usize = size.parse().map_err(io::Error::other)?;
        if size > MAX_OBJECT_BYTES {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 256 MiB"));
        }
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // It only reads, so nothing is lost. These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Leaves out the environment, which holds secrets.
impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objects").finish_non_exhaustive()
    }
}

//! Makes commits with `git fast-import`, which needs no index, working tree or identity.

use inferx_config::files::Files;
use inferx_refresh::NewCommit;
use inferx_registry::{CommitId, PortError, PortErrorKind, Timestamp};

use super::{
    Git,
    command::text,
    commit_id,
    entry::{Mode, quoted},
    error,
    repository::no_such_commit,
};

const IDENTITY: &str = "inferx <inferx@localhost>";

/// `fast-import` needs a reference for each commit. This one is reset, so it is never written.
const UNWRITTEN: &str = "refs/inferx/draft";

/// The files of a commit to be: those of a base commit, if any, and then edits.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    edits: Vec<u8>,
}

impl Draft {
    pub(crate) fn put(&mut self, path: &[u8], mode: Mode, bytes: &[u8]) {
        self.edits.extend(format!("M {} inline {}\n", mode.octal(), quoted(path)).bytes());
        self.edits.extend(data(bytes));
    }

    pub(crate) fn remove(&mut self, path: &[u8]) {
        self.edits.extend(format!("D {}\n", quoted(path)).bytes());
    }
}

impl Git {
    /// Makes a commit whose name depends on the request alone. Files keep their modes. It is a
    /// `Conflict` if the base does not hold what the changes replace.
    pub fn commit(&self, request: &NewCommit) -> Result<CommitId, PortError> {
        let base = self.tree(&request.base)?.ok_or_else(|| no_such_commit(&request.base))?;
        let mut draft = self.draft_on(&request.base)?;
        for (path, change) in request.changes.iter() {
            let escapes =
                path.split('/').any(|name| matches!(&*name.to_lowercase(), "" | "." | ".." | ".git"));
            if escapes || base.is_linked(path) {
                let why = "is a symbolic link, or outside the repository's files";
                return Err(error(PortErrorKind::Rejected, format_args!("{path:?} {why}")));
            }
            if base.read(path)?.as_deref() != change.before() {
                let message = format!("{path} at {} is not what was edited", request.base.short());
                return Err(error(PortErrorKind::Conflict, message));
            }
            match change.after() {
                Some(bytes) => draft.put(path.as_bytes(), base.mode(path).unwrap_or(Mode::Plain), bytes),
                None => draft.remove(path.as_bytes()),
            }
        }
        self.import(&draft, &request.parents, &request.message, request.time)
    }

    /// A draft that holds the files of `base`.
    pub(crate) fn draft_on(&self, base: &CommitId) -> Result<Draft, PortError> {
        self.require(base)?;
        let tree = text(self.open()?.git(&["rev-parse", &format!("{base}^{{tree}}")]))?;
        Ok(Draft { edits: format!("M 040000 {} \"\"\n", tree.trim()).into() })
    }

    pub(crate) fn import(
        &self,
        draft: &Draft,
        parents: &[CommitId],
        message: &str,
        time: Timestamp,
    ) -> Result<CommitId, PortError> {
        let time = time.unix();
        let mut stream =
            format!("commit {UNWRITTEN}\nmark :1\ncommitter {IDENTITY} {time} +0000\n").into_bytes();
        stream.extend(data(format!("{}\n", message.replace('\0', "").trim_end()).as_bytes()));
        for (index, parent) in parents.iter().enumerate() {
            self.require(parent)?;
            stream.extend(format!("{} {parent}\n", if index == 0 { "from" } else { "merge" }).bytes());
        }
        stream.extend(b"deleteall\n");
        stream.extend(&draft.edits);
        stream.extend(format!("\nget-mark :1\nreset {UNWRITTEN}\n\ndone\n").bytes());
        let import = self.open()?.git(&["fast-import", "--quiet", "--done", "--depth=0"]);
        commit_id(&text(import.stdin(stream))?)
    }
}

fn data(bytes: &[u8]) -> Vec<u8> {
    [format!("data {}\n", bytes.len()).as_bytes(), bytes, b"\n"].concat()
}

//! The reader of scripts, and what it finds in one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use inferx_registry::{PortError, PortErrorKind};

use super::{
    Server, Span, Word, lower,
    machine::Machine,
    syntax::{File, Name},
};
use crate::{
    files::Files,
    yaml::{Problem, Source},
};

/// Follows the scripts of one repository. A file that many of them source is parsed once.
#[derive(Debug)]
pub struct Shell {
    files: Arc<dyn Files>,
    parsed: Mutex<HashMap<String, Option<Included>>>,
}

/// Why a script cannot be followed at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShellError {
    /// It is missing, not text, or past a limit. So may be a file that it brings in.
    #[error(transparent)]
    Unreadable(Problem),
    /// The repository gave no answer.
    #[error(transparent)]
    Files(#[from] PortError),
}

impl Shell {
    /// A reader that finds scripts, and what they source, in `files`.
    pub fn new(files: Arc<dyn Files>) -> Self {
        Self { files, parsed: Mutex::default() }
    }

    /// Follows the script at `path`.
    pub fn follow(&self, path: &str) -> Result<Script, ShellError> {
        let file = self.parse(path)?.ok_or_else(|| Problem::in_file(path, "there is no such file"))?;
        Ok(Machine::follow(self, path, &file)?)
    }

    /// Follows `text` as if it were the script at `path`.
    pub fn follow_text(&self, path: &str, text: &str) -> Result<Script, ShellError> {
        Ok(Machine::follow(self, path, &lower::parse(path, text)?)?)
    }

    /// A file that a script brings in, with its real path; `None` if the repository does not hold it.
    pub(super) fn file(&self, path: &str) -> Result<Option<Included>, Problem> {
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = parsed.get(path) {
            return Ok(known.clone());
        }
        let file = match self.files.real_path(path) {
            Ok(real) => self.parse(&real)?.map(|file| (real, Arc::new(file))),
            Err(error) if error.kind() == PortErrorKind::Rejected => None,
            Err(error) => return Err(Problem::unread(path, error)),
        };
        parsed.insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn parse(&self, path: &str) -> Result<Option<File>, Problem> {
        Source::read(&*self.files, path)?.map(|source| lower::parse(path, source.text())).transpose()
    }
}

type Included = (String, Arc<File>);

impl From<Problem> for ShellError {
    fn from(problem: Problem) -> Self {
        problem.outage().cloned().map_or(Self::Unreadable(problem), Self::Files)
    }
}

impl From<ShellError> for Problem {
    fn from(error: ShellError) -> Self {
        match error {
            ShellError::Unreadable(problem) => problem,
            ShellError::Files(error) => Self::unread(".", error),
        }
    }
}

/// What a script does, with the functions it calls and the files it sources or runs.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(super) commands: Vec<Command>,
    pub(super) servers: Vec<Server>,
    pub(super) arrays: HashMap<Name, Vec<Word>>,
    pub(super) assignments: Vec<Assignment>,
    pub(super) files: Vec<String>,
    pub(super) gaps: Vec<Gap>,
}

impl Script {
    /// Every command that runs on some path, in order.
    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// The commands that start an inference server. Routers and clients are not among them.
    pub fn servers(&self) -> &[Server] {
        &self.servers
    }

    /// Every element that is put in the array `name` on some path; `None` if there is no such array.
    pub fn array(&self, name: &str) -> Option<&[Word]> {
        self.arrays.get(name).map(Vec::as_slice)
    }

    /// Every assignment that is made on some path, in order.
    pub fn assignments(&self) -> &[Assignment] {
        &self.assignments
    }

    /// The paths of the script and of the files it brings in.
    pub fn files(&self) -> &[String] {
        &self.files
    }

    /// The places that could not be followed.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }
}

/// One run of a program, builtin or function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    /// The command as written.
    pub span: Span,
    /// The program and its arguments, expanded.
    pub words: Vec<Word>,
    /// Whether it runs only on some paths.
    pub conditional: bool,
    /// The file that its output is sent to.
    pub output: Option<Word>,
    /// The here-document that it reads, unexpanded.
    pub input: Option<Span>,
}

/// One assignment to a variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// The variable's name, where it is assigned.
    pub name: Span,
    /// What is assigned or appended. An array's elements are joined by blanks.
    pub value: Word,
}

/// A place that could not be followed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gap {
    /// Why not.
    pub kind: GapKind,
    /// Where.
    pub span: Span,
}

/// Why a place could not be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GapKind {
    /// The parser does not understand it.
    Syntax,
    /// It sources or runs a file that cannot be read from the repository.
    Outside,
    /// It runs code that a program prints.
    Generated,
    /// Calls nest too deeply, or the script does too much.
    Limit,
}

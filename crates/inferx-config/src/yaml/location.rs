//! Places in a file, and problems found there.

use std::{
    fmt,
    ops::Range,
    sync::{Arc, OnceLock},
};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use inferx_registry::PortError;
use serde::{Deserialize, Serialize};

use crate::files::Files;

/// A range of bytes in a file. It prints as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    file: Arc<str>,
    line: usize,
    start: usize,
    end: usize,
}

impl Location {
    /// `line` counts from 1.
    pub fn new(file: impl Into<Arc<str>>, line: usize, span: Range<usize>) -> Self {
        Self { file: file.into(), line, start: span.start, end: span.end }
    }

    /// The path from the repository root.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line on which the range starts, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The bytes, counted from the very start of the file, a byte-order mark included.
    pub fn span(&self) -> Range<usize> {
        self.start..self.end
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The text of a file of any kind, with its path.
#[derive(Clone)]
pub struct Source {
    path: Arc<str>,
    text: Arc<str>,
    line_starts: OnceLock<Arc<[usize]>>,
}

impl Source {
    /// The largest file that is read, in bytes.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Checks that `bytes` are UTF-8 text, and no more than [`Self::MAX_BYTES`].
    pub fn new(path: &str, bytes: impl AsRef<[u8]>) -> Result<Self, Problem> {
        let bytes = bytes.as_ref();
        if bytes.len() > Self::MAX_BYTES {
            let limit = Self::MAX_BYTES >> 20;
            return Err(Problem::in_file(path, format!("the file is larger than the limit of {limit} MiB")));
        }
        let of = |text: &str| Self { path: path.into(), text: text.into(), line_starts: OnceLock::new() };
        let source = str::from_utf8(bytes).map(of).map_err(|error| {
            let at = error.valid_up_to();
            let message = format!("byte {:#04x} is not UTF-8: save the file as UTF-8", bytes[at]);
            of(str::from_utf8(&bytes[..at]).unwrap_or_default()).problem(at..at, message)
        })?;
        match source.text.find('\0') {
            Some(at) => Err(source.problem(at..at, "a NUL byte is no text: save the file as UTF-8")),
            None => Ok(source),
        }
    }

    /// Reads a file; `None` if there is none.
    pub fn read(files: &dyn Files, path: &str) -> Result<Option<Self>, Problem> {
        let bytes = files.read(path).map_err(|error| Problem::unread(path, error))?;
        bytes.map(|bytes| Self::new(path, bytes)).transpose()
    }

    /// The path from the repository root.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The whole text, with its byte-order mark if it has one.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where a range of bytes is.
    pub fn locate(&self, span: Range<usize>) -> Location {
        let later_lines = self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line = |&at: &usize| !bytes[at..].starts_with(b"\r\n");
            memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line).map(|at| at + 1).collect()
        });
        let line = 1 + later_lines.partition_point(|&start| start <= span.start);
        Location::new(self.path.clone(), line, span)
    }

    /// A problem with a range of bytes.
    pub fn problem(&self, span: Range<usize>, message: impl Into<String>) -> Problem {
        Problem::new(self.locate(span), message, Some(self.text.clone()))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Something wrong in a file. It prints as `file:line: message`; [`Self::render`] adds the snippet.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}")]
pub struct Problem {
    location: Location,
    message: String,
    text: Option<Arc<str>>,
    outage: Option<Box<PortError>>,
}

impl Problem {
    fn new(location: Location, message: impl Into<String>, text: Option<Arc<str>>) -> Self {
        Self { location, message: message.into(), text, outage: None }
    }

    /// A file that the tree did not give.
    pub fn unread(path: &str, error: PortError) -> Self {
        let problem = Self::in_file(path, error.message());
        Self { outage: error.is_transient().then(|| error.into()), ..problem }
    }

    /// The failed read behind it, if another try may work. Such a problem says nothing about the file.
    pub fn outage(&self) -> Option<&PortError> {
        self.outage.as_deref()
    }

    /// A problem with a file as a whole.
    pub(crate) fn in_file(path: &str, message: impl Into<String>) -> Self {
        Self::new(Location::new(path, 1, 0..0), message, None)
    }

    /// A problem at a known place, whose snippet is read from `files` if it can be.
    pub fn at(files: &dyn Files, location: Location, message: impl Into<String>) -> Self {
        let text = Source::read(files, location.file()).ok().flatten().map(|source| source.text);
        Self::new(location, message, text)
    }

    /// `None` in place of a fault of the file, for a reader that can do without it. An outage is still an error.
    pub fn unless_broken<T>(read: Result<T, Self>) -> Result<Option<T>, PortError> {
        match read {
            Err(Self { outage: Some(error), .. }) => Err(*error),
            read => Ok(read.ok()),
        }
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The problem as an error in a compiler's style, with the line that it is about.
    pub fn render(&self) -> String {
        self.render_as("error", None, false)
    }

    /// As [`Self::render`], headed `level[rule]`. The levels `error` and `warning` have their own colours.
    #[doc(hidden)]
    pub fn render_as(&self, level: &str, rule: Option<&str>, colour: bool) -> String {
        let level = match level {
            "error" => Level::ERROR,
            "warning" => Level::WARNING,
            other => Level::NOTE.with_name(other),
        };
        let title = level.primary_title(&self.message);
        let group = Group::with_title(if let Some(rule) = rule { title.id(rule) } else { title });
        let group = match self.excerpt() {
            Some((line, span)) => group.element(
                Snippet::source(line)
                    .path(self.location.file())
                    .line_start(self.location.line)
                    .annotation(AnnotationKind::Primary.span(span)),
            ),
            None => group.element(Origin::path(self.location.file())),
        };
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    /// The first line of the range, and the range within that line.
    fn excerpt(&self) -> Option<(&str, Range<usize>)> {
        let text = self.text.as_deref()?;
        let Range { start, end } = self.location.span();
        let (before, after) = text.split_at_checked(start)?;
        let lead = before.rsplit(['\n', '\r']).next()?.trim_start_matches('\u{feff}').len();
        let rest = after.split(['\n', '\r']).next()?;
        let marked = rest.floor_char_boundary(end.saturating_sub(start));
        Some((&text[start - lead..start + rest.len()], lead..lead + marked))
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Problem({self})")
    }
}

//! A pull request on disk.

use std::{fs, io, path::Path};

use inferx_refresh::{NewPull, Pull, PullState};
use inferx_registry::{CommitId, PortError, PortErrorKind};
use serde::{Deserialize, Serialize};

use super::error;
use crate::git::{at, commit_id, replace};

const VERSION: u32 = 1;
const RECORD_FILE: &str = "pull.json";
const DAMAGED_FILE: &str = "pull.json.damaged";
const PAGE_FILE: &str = "pull-request.md";
const PATCH_FILE: &str = "changes.patch";

/// What `pull.json` holds. The page and the patch beside it are made from this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    pub(super) number: u64,
    pub(super) state: PullState,
    pub(super) branch: String,
    pub(super) base: CommitId,
    pub(super) head: CommitId,
    title: String,
    pub(super) body: String,
    pub(super) comments: Vec<String>,
}

impl Record {
    pub(super) fn draft(number: u64, request: &NewPull, base: CommitId, head: CommitId) -> Self {
        let (branch, title, body) = (request.branch.clone(), request.title.clone(), request.body.clone());
        let (state, comments) = (PullState::Draft, Vec::new());
        Self { version: VERSION, number, state, branch, base, head, title, body, comments }
    }

    /// `None` if the folder holds no record: it is written last, so an interrupted opening has none.
    pub(super) fn load(folder: &Path) -> Result<Option<Self>, PortError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let path = folder.join(RECORD_FILE);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(at(&path))?,
        };
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let fault = |kind, cause: String| error(kind, format!("{}: {cause}", path.display()));
        match serde_json::from_slice(json) {
            Ok(Header { version }) if version > VERSION => Err(fault(
                PortErrorKind::Unsupported,
                format!("it has version {version}, but this release reads version {VERSION}"),
            )),
            _ => serde_json::from_slice(json)
                .map(Some)
                .map_err(|cause| fault(PortErrorKind::Malformed, format!("it is damaged ({cause})"))),
        }
    }

    /// Puts a closed record in the place of one that is damaged or gone. The old bytes, the page and
    /// the patch stay in the folder.
    pub(super) fn close_lost(folder: &Path, number: u64) -> Result<(), PortError> {
        if let Ok(damaged) = fs::read(folder.join(RECORD_FILE)) {
            replace(&folder.join(DAMAGED_FILE), &damaged)?;
        }
        let nothing = commit_id(&"0".repeat(40))?;
        let blank = Self::draft(number, &NewPull::new("", "", ""), nothing.clone(), nothing);
        Self { state: PullState::Closed, ..blank }.write(folder)
    }

    /// Writes the record and its page, and the patch if there is a new one.
    pub(super) fn save(&self, folder: &Path, patch: Option<&[u8]>) -> Result<(), PortError> {
        patch.map(|patch| replace(&folder.join(PATCH_FILE), patch)).transpose()?;
        replace(&folder.join(PAGE_FILE), self.page().as_bytes())?;
        self.write(folder)
    }

    fn write(&self, folder: &Path) -> Result<(), PortError> {
        let json = serde_json::to_string_pretty(self);
        let json = json.map_err(|cause| error(PortErrorKind::Malformed, cause.to_string()))?;
        replace(&folder.join(RECORD_FILE), format!("{json}\n").as_bytes())
    }

    pub(super) fn pull(&self) -> Pull {
        let mut pull = Pull::new(self.number, self.state, &self.branch, self.head.clone());
        (pull.ours, pull.body) = (true, self.body.clone());
        pull
    }

    fn page(&self) -> String {
        let state = match self.state {
            PullState::Draft => "Draft",
            PullState::Ready => "Ready for review",
            PullState::Merged => "Applied",
            _ => "Closed",
        };
        let heading = format!(
            "# {}\n\n**{state}** · `{}` at `{}` · [{PATCH_FILE}]({PATCH_FILE})\n\n{}",
            literal(&self.title),
            self.branch,
            self.head.short(),
            self.body
        );
        let parts: Vec<_> =
            [&heading].into_iter().chain(&self.comments).map(|part| part.trim_end()).collect();
        parts.join("\n\n---\n\n") + "\n"
    }
}

/// A title is plain text, unlike the body.
fn literal(title: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '&' | '~' | '#' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    title.chars().map(escape).collect()
}

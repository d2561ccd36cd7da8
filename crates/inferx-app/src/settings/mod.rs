//! `inferx.toml`: a module for each table. Doc comments here become the JSON Schema.

pub(crate) mod audit;
pub(crate) mod capacity;
pub(crate) mod clusters;
pub(crate) mod dashboard;
pub(crate) mod diagnose;
pub(crate) mod engines;
pub(crate) mod github;
pub(crate) mod images;
pub(crate) mod local;
pub(crate) mod refresh;
pub(crate) mod registry;
pub(crate) mod replay;
pub mod report;
pub(crate) mod slurm;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use glob::Pattern;
use inferx_config::repo::Repository;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    exit::{Failure, Result},
    input,
};

pub const FILE_NAME: &str = "inferx.toml";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const MAX_QUOTED_CHARS: usize = 1000;

/// The settings of inferx for one repository. Paths are relative to this file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// The version of this file's format: 1.
    version: Option<u32>,
    pub(crate) audit: audit::AuditSettings,
    pub capacity: capacity::CapacitySettings,
    pub clusters: clusters::ClustersSettings,
    pub dashboard: dashboard::DashboardSettings,
    pub(crate) diagnose: diagnose::DiagnoseSettings,
    pub(crate) engines: engines::EnginesSettings,
    pub(crate) github: Option<github::GithubSettings>,
    pub images: images::ImagesSettings,
    pub(crate) local: Option<local::LocalSettings>,
    pub(crate) refresh: refresh::RefreshSettings,
    pub(crate) registry: registry::RegistrySettings,
    pub(crate) replay: replay::ReplaySettings,
    pub report: report::ReportSettings,
    pub(crate) slurm: Option<slurm::SlurmSettings>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Settings {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        match read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::of(&path, Ok(String::new())),
            text => Self::of(&path, text),
        }
    }

    /// A file that was named has to be there.
    pub(crate) fn load_file(path: &Path) -> Result<Self> {
        Self::of(path, read(path))
    }

    /// The settings in these bytes, as if they were the file at `path`.
    pub(crate) fn of_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::of(path, input::read_text(bytes, MAX_BYTES))
    }

    fn of(path: &Path, text: io::Result<String>) -> Result<Self> {
        let folder = path.parent().unwrap_or(path).to_owned();
        let settings = text.map_err(|error| error.to_string()).and_then(|text| Self::parse(&text));
        settings
            .map(|settings| Self { folder, ..settings })
            .map_err(|cause| Failure::bad_input(format_args!("{}: {cause}", path.display())))
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: Option<u32>,
        }
        let header: Header = toml::from_str(text).map_err(|error| quote(&error) + paste_hint(text))?;
        match header.version {
            None | Some(VERSION) => toml::from_str(text).map_err(explain),
            Some(other) => Err(format!("it has version {other}, but this release reads version {VERSION}")),
        }
    }

    /// What names no family or cluster of the repository, and so has no effect.
    pub(crate) fn strays(&self, repository: &Repository) -> Vec<String> {
        let selects = |glob: &str| {
            Pattern::new(glob).is_ok_and(|glob| repository.names().any(|name| glob.matches(name)))
        };
        let rules = self.images.family_globs().filter(|glob| !selects(glob));
        let results = self.dashboard.families().filter(|name| repository.names().all(|known| known != *name));
        let listed = repository.runners().clusters().iter().map(|cluster| cluster.id().to_owned());
        let used =
            repository.families().iter().flat_map(|family| inferx_refresh::clusters(repository, family));
        let known: Vec<_> = listed.chain(used).collect();
        let clusters = self.clusters.0.keys().filter(|id| !known.contains(id));
        rules
            .map(|glob| format!("[[images.policy]]: no family matches `{glob}`"))
            .chain(results.map(|name| format!("[dashboard.results]: no family is named `{name}`")))
            .chain(
                clusters
                    .map(|id| format!("[clusters]: no cluster has the id `{id}` (an id has no `cluster:`)")),
            )
            .collect()
    }

    /// A path from the settings, which is relative to their file.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }
}

fn read(path: &Path) -> io::Result<String> {
    input::read_text(File::open(path)?, MAX_BYTES)
}

/// What pasting leaves in a file, and the parser's message does not name.
fn paste_hint(text: &str) -> &'static str {
    if text.lines().any(|line| line.starts_with("```")) {
        "The file has a Markdown code fence."
    } else if text.contains('\u{a0}') {
        "The file has no-break spaces."
    } else {
        ""
    }
}

/// The parser's message, with the nearest known name when it refused an unknown one.
fn explain(error: toml::de::Error) -> String {
    let message = error.message();
    let mut names = message.split('`').skip(1).step_by(2);
    let nearest = names.next().filter(|_| message.starts_with("unknown ")).and_then(|unknown| {
        let scored = names.map(|name| (strsim::jaro_winkler(unknown, name), name));
        scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0))
    });
    match nearest {
        Some((_, name)) => format!("{}Did you mean `{name}`?", quote(&error)),
        None => quote(&error),
    }
}

/// The parser's message. It repeats the file's line, which may be as long as the file.
fn quote(error: &toml::de::Error) -> String {
    let cut = |line: &str| match line.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}…\n", line[..end].trim_end()),
        None => format!("{line}\n"),
    };
    error.to_string().lines().map(cut).collect()
}

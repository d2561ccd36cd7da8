//! A user's own repository, which is only ever read.

use std::{
    fs,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use inferx_config::files::Files;
use inferx_registry::{CommitId, PortError};

use super::{
    at,
    command::{Launcher, text},
    objects::Objects,
    tree::Tree,
};

/// A git checkout, read without taking a lock or refreshing its index.
#[derive(Clone, Debug)]
pub struct Checkout {
    #[cfg(feature = "local")]
    root: PathBuf,
    /// Where its objects are kept: for a linked worktree, that is in the main one.
    common_dir: PathBuf,
    pub(super) object_format: String,
    pub(super) objects: Arc<Objects>,
}

impl Checkout {
    /// The checkout whose top folder is `root`. `None` for a plain folder, also one that lies
    /// somewhere inside a repository.
    pub fn open(root: &Path) -> Result<Option<Self>, PortError> {
        let root = path::absolute(root).map_err(at(root))?;
        if !root.join(".git").exists() {
            return Ok(None);
        }
        let launcher = Launcher::reading().with("GIT_DIR", root.join(".git")).with("GIT_WORK_TREE", &root);
        let question = ["rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir"];
        let answer = text(launcher.git(&question))?;
        let (object_format, common_dir) = answer.trim_end_matches('\n').split_once('\n').unwrap_or_default();
        Ok(Some(Self {
            #[cfg(feature = "local")]
            root,
            common_dir: common_dir.into(),
            object_format: object_format.to_owned(),
            objects: Arc::new(Objects::new(launcher, None)),
        }))
    }

    /// The commit that a revision such as `HEAD`, a tag or an abbreviation names, if any.
    pub fn commit(&self, revision: &str) -> Result<Option<CommitId>, PortError> {
        self.objects.commit(revision)
    }

    /// The files at a revision, or `None` if the checkout has no such commit.
    pub fn files(&self, revision: &str) -> Result<Option<Arc<dyn Files>>, PortError> {
        Ok(Tree::open(&self.objects, revision)?.map(|tree| Arc::new(tree) as _))
    }

    /// The commits on `HEAD`'s first-parent line that add or remove a line with `text`, in a file that
    /// matches the glob `paths`. The newest comes first.
    pub fn commits_that_edit(&self, text: &str, paths: &str) -> Result<Vec<CommitId>, PortError> {
        let pattern: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '.' }).collect();
        let log = [
            "log",
            "--first-parent",
            "-m",
            "--root",
            "--no-patch",
            "--no-textconv",
            "--no-follow",
            "--no-show-signature",
        ];
        let log = self.objects.launcher.git(&log).args(["--format=%H", "-G", &pattern, "HEAD", "--"]);
        let lines = super::command::text(log.arg(format!(":(top){paths}")))?;
        Ok(lines.lines().filter_map(|line| line.parse().ok()).collect())
    }

    /// Whether its history stops before the first commit.
    pub fn is_shallow(&self) -> bool {
        self.shallow_file().exists()
    }

    /// The paths that differ from `HEAD`, new files included.
    #[cfg(feature = "local")]
    pub(crate) fn uncommitted(&self) -> Result<Vec<Vec<u8>>, PortError> {
        let status =
            self.objects.launcher.git(&["-c", "core.fsmonitor=false", "status", "--porcelain", "-z"]);
        let status = status.args(["--untracked-files=all", "--no-renames", "--ignore-submodules=all"]);
        let lines = super::command::output(status.dir(&self.root))?;
        Ok(super::names(&lines).filter_map(|line| line.get("XY ".len()..)).map(Vec::from).collect())
    }

    /// The paths in the index, each ended by a NUL.
    #[cfg(feature = "local")]
    pub(crate) fn tracked(&self) -> Result<Vec<u8>, PortError> {
        let list = self.objects.launcher.git(&["-c", "core.fsmonitor=false", "ls-files", "-z"]);
        super::command::output(list.dir(&self.root))
    }

    pub(super) fn objects_dir(&self) -> PathBuf {
        self.common_dir.join("objects")
    }

    /// The list of commits at which a shallow clone's history stops.
    pub(super) fn shallow_file(&self) -> PathBuf {
        self.common_dir.join("shallow")
    }

    /// Whether it has all that its commits refer to: it is neither a shallow nor a partial clone.
    pub(super) fn is_complete(&self) -> bool {
        !self.shallow_file().exists() && self.has_all_files()
    }

    /// Whether it is no partial clone.
    pub(super) fn has_all_files(&self) -> bool {
        let mut packs = fs::read_dir(self.objects_dir().join("pack")).into_iter().flatten().flatten();
        !packs.any(|pack| pack.path().extension().is_some_and(|extension| extension == "promisor"))
    }
}

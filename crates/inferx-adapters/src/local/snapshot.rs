//! The base commit: what the user's folder holds now.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use inferx_config::{launch::Launches, repo::Repository};
use inferx_registry::{CommitId, PortError, PortErrorKind, Timestamp};

use super::error;
use crate::{
    files::Folder,
    git::{BASES, Draft, Git, Mode, at, names},
};

const MAX_BYTES: u64 = 512 << 20;

/// A folder that is turned into commits.
#[derive(Debug)]
pub(super) struct Source {
    root: PathBuf,
    latest: Mutex<Option<Latest>>,
}

#[derive(Debug)]
struct Latest {
    look: Look,
    launched: BTreeSet<PathBuf>,
    base: CommitId,
}

/// Enough of a folder's state to tell that it has not changed.
#[derive(Debug, PartialEq)]
struct Look {
    head: Option<CommitId>,
    /// The paths that `head` does not account for, and what is at each.
    paths: Vec<(PathBuf, Option<Stat>)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Stat {
    mode: Mode,
    size: u64,
    changed: (i64, i64),
}

impl Source {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, latest: Mutex::default() }
    }

    /// `HEAD` of a clean checkout. Otherwise a commit of the files as they are, on top of `HEAD`
    /// if there is one, whose name depends on nothing else.
    pub(super) fn base(&self, git: &Git) -> Result<CommitId, PortError> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Latest { look, launched, base }) = &*latest
            && *look == self.look(git, launched)?
        {
            return Ok(base.clone());
        }
        let index = git.checkout().map(|checkout| checkout.tracked()).transpose()?.unwrap_or_default();
        let tracked: HashSet<&Path> = names(&index).map(|name| Path::new(OsStr::from_bytes(name))).collect();
        let mut launched = self.launch_files()?;
        launched.retain(|path| !tracked.contains(path.as_path()));
        let look = self.look(git, &launched)?;
        let needed = self.needed(&look, tracked, &launched);
        let base = match (&needed.head, &needed.paths[..]) {
            (Some(head), []) => head.clone(),
            _ => self.snapshot(git, &needed)?,
        };
        git.keep(&format!("{BASES}/{base}"), &base)?;
        *latest = Some(Latest { look, launched, base: base.clone() });
        Ok(base)
    }

    /// The families' scripts and recipes, which a base needs even if git ignores them.
    fn launch_files(&self) -> Result<BTreeSet<PathBuf>, PortError> {
        let mut paths = BTreeSet::new();
        // Whoever reads the base reports configs that cannot be read.
        let Ok(repository) = Repository::load(Arc::new(Folder::open(&self.root)?)) else { return Ok(paths) };
        let launches = Launches::new(&repository);
        for family in repository.families() {
            for path in launches.of(family).files()? {
                paths.insert(repository.files().real_path(&path)?.into());
            }
        }
        Ok(paths)
    }

    fn look(&self, git: &Git, launched: &BTreeSet<PathBuf>) -> Result<Look, PortError> {
        let root = self.root.canonicalize().map_err(at(&self.root))?;
        let head = git.checkout().map(|checkout| checkout.commit("HEAD")).transpose()?.flatten();
        let listed = match git.checkout() {
            Some(checkout) => checkout.uncommitted()?,
            None => names(&git.unignored(&root)?).map(Vec::from).collect(),
        };
        let state = git.state_folder().canonicalize().ok();
        let mut paths = Vec::new();
        for name in listed.into_iter().chain(launched.iter().map(|path| path.as_os_str().as_bytes().to_vec()))
        {
            let path = Path::new(OsStr::from_bytes(&name));
            // A name that ends in a slash is a repository of its own.
            if !name.ends_with(b"/") && state.as_ref().is_none_or(|state| !root.join(path).starts_with(state))
            {
                paths.push((path.to_owned(), Stat::of(&root.join(path))?));
            }
        }
        // Removals go first, since a folder may have taken a file's place.
        paths.sort_by(|a, b| (a.1.is_some(), &a.0).cmp(&(b.1.is_some(), &b.0)));
        paths.dedup();
        Ok(Look { head, paths })
    }

    /// Leaves out the untracked files that no run refers to, which may be private.
    fn needed(&self, look: &Look, tracked: HashSet<&Path>, launched: &BTreeSet<PathBuf>) -> Look {
        let present = look.paths.iter().filter(|(_, stat)| stat.is_some()).map(|(path, _)| path.as_path());
        let untracked: Vec<&Path> = present.filter(|path| !tracked.contains(path)).collect();
        let launched = launched.iter().map(PathBuf::as_path).collect();
        let unneeded = super::needed::unneeded(&self.root, &Vec::from_iter(tracked), &untracked, &launched);
        unneeded
            .iter()
            .for_each(|path| log::debug!("{} is untracked, and no run refers to it", path.display()));
        let paths = look.paths.iter().filter(|(path, _)| !unneeded.contains(path.as_path()));
        Look { head: look.head.clone(), paths: paths.cloned().collect() }
    }

    fn snapshot(&self, git: &Git, look: &Look) -> Result<CommitId, PortError> {
        look.check_size(&self.root)?;
        let mut draft = look.head.as_ref().map_or_else(|| Ok(Draft::default()), |head| git.draft_on(head))?;
        for (path, stat) in &look.paths {
            let (name, file) = (path.as_os_str().as_bytes(), self.root.join(path));
            let Some(Stat { mode, .. }) = *stat else {
                draft.remove(name);
                continue;
            };
            let bytes = match mode {
                Mode::Link => fs::read_link(&file).map(|target| target.as_os_str().as_bytes().to_vec()),
                Mode::Plain | Mode::Executable => fs::read(&file),
            };
            draft.put(name, mode, &bytes.map_err(at(&file))?);
        }
        if let (Some(_), [(first, _), rest @ ..]) = (&look.head, &look.paths[..]) {
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            log::warn!("note: the base includes your uncommitted changes to {}{more}", first.display());
        }
        git.import(&draft, look.head.as_slice(), "Snapshot of the working folder", Timestamp::from_unix(0))
    }
}

impl Look {
    fn check_size(&self, root: &Path) -> Result<(), PortError> {
        let sizes = self.paths.iter().filter_map(|(path, stat)| Some((stat.as_ref()?.size, path)));
        let total = sizes.clone().fold(0, |total, (size, _)| size.saturating_add(total));
        sizes.max().filter(|_| total > MAX_BYTES).map_or(Ok(()), |(_, largest)| {
            let (root, largest) = (root.display(), largest.display());
            let message = format!(
                "{root} has over 512 MiB of files that are in no commit. \
                 List those that no benchmark needs in a .gitignore; the largest is {largest}"
            );
            Err(error(PortErrorKind::Unsupported, message))
        })
    }
}

impl Stat {
    /// `None` if nothing that git can store is there.
    fn of(path: &Path) -> Result<Option<Self>, PortError> {
        match fs::symlink_metadata(path) {
            Ok(about) => Ok(mode(&about).map(|mode| Self {
                mode,
                size: about.len(),
                changed: (about.ctime(), about.ctime_nsec()),
            })),
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Ok(None)
            }
            Err(cause) => Err(at(path)(cause)),
        }
    }
}

fn mode(about: &Metadata) -> Option<Mode> {
    if about.is_symlink() {
        return Some(Mode::Link);
    }
    about.is_file().then(|| if about.mode() & 0o100 == 0 { Mode::Plain } else { Mode::Executable })
}

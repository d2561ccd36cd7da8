//! The files that `--file` names, wherever they are.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use inferx_adapters::files::Folder;
use inferx_audit::deploy::Reading;
use inferx_config::{
    files::{Changes, Files},
    yaml::Source,
};
use inferx_registry::{PortError, PortErrorKind};

use crate::{
    exit::{Exit, Failure, Result},
    input::read_text,
};

/// What findings call standard input.
pub const STDIN: &str = "<stdin>";
/// The most bytes that are read of one file.
pub const MAX_BYTES: u64 = Source::MAX_BYTES as u64;
/// The most files and folders that are looked at below one folder.
const MAX_ENTRIES: usize = 200_000;
/// Folders that hold other people's files.
const SKIPPED: [&str; 4] = [".git", "node_modules", "site-packages", "__pycache__"];

/// The files that were asked for, under the paths that were given, with those that lie around them.
#[derive(Debug, Default)]
pub struct Inputs {
    /// The files that were named.
    files: Vec<String>,
    /// Each folder that was named, with its files that may start an engine.
    folders: Vec<(String, Vec<String>)>,
    /// Nothing outside these is read, whatever a file or a link names.
    roots: Vec<PathBuf>,
    /// Standard input, and any pipe that was named.
    piped: Vec<(String, Arc<[u8]>)>,
}

impl Inputs {
    /// `stdin` stands for the path `-`.
    pub fn open(paths: &[PathBuf], stdin: Option<String>) -> Result<Self> {
        let (mut inputs, mut seen) = (Self::default(), HashMap::new());
        // A file that has several paths goes by the first.
        let mut first = |real: PathBuf, name: String| seen.entry(real).or_insert(name).clone();
        inputs.roots.extend(Path::new(".").canonicalize());
        inputs.files.extend(stdin.is_some().then(|| STDIN.to_owned()));
        inputs.piped.extend(stdin.map(|text| (STDIN.to_owned(), text.as_bytes().into())));
        for path in paths.iter().filter(|it| *it != Path::new("-")) {
            let fail = |error: io::Error| Failure::bad_input(format_args!("{}: {error}", path.display()));
            let name = plain(path.to_str().ok_or_else(|| fail(io::Error::other("the path is not UTF-8")))?);
            let kind = fs::metadata(path).map_err(fail)?;
            if kind.is_dir() {
                inputs.roots.push(path.canonicalize().map_err(fail)?);
                let files = walk(path)?.into_iter().map(|it| Ok(first(Path::new(&it).canonicalize()?, it)));
                let files = files.collect::<io::Result<_>>().map_err(fail)?;
                inputs.folders.push((if name.is_empty() { ".".into() } else { name }, files));
            } else if kind.is_file() {
                let real = path.canonicalize().map_err(fail)?;
                inputs.roots.extend(real.parent().map(Path::to_owned));
                inputs.files.push(first(real, name));
            } else {
                let text = File::open(path).and_then(|it| read_text(it, MAX_BYTES)).map_err(fail)?;
                inputs.piped.push((name.clone(), text.as_bytes().into()));
                inputs.files.push(name);
            }
        }
        Ok(inputs)
    }

    /// The files that were named, and each folder with its files.
    pub fn paths(&self) -> (Vec<String>, Vec<(String, Vec<String>)>) {
        (self.files.clone(), self.folders.clone())
    }

    /// Makes all the changes or none, but for that of standard input.
    pub fn write(&self, changes: &Changes) -> Result<()> {
        let fail = |path: &str, why: &dyn ToString| {
            Failure::new(Exit::No, format_args!("{path}: {}; nothing was written", why.to_string()))
        };
        let mut real = Vec::new();
        for (path, change) in changes.iter().filter(|(path, _)| *path != STDIN) {
            if self.piped.iter().any(|(name, _)| name == path) {
                return Err(fail(path, &"a pipe cannot be written: give it as `--file -`"));
            }
            real.push((Path::new(path).canonicalize().map_err(|it| fail(path, &it))?, change));
        }
        let Some((first, _)) = real.first() else { return Ok(()) };
        let holds_all = |folder: &&Path| real.iter().all(|(path, _)| path.starts_with(folder));
        let root = first.ancestors().skip(1).find(holds_all).unwrap_or(Path::new("/"));
        let mut below = Changes::new();
        for (path, change) in &real {
            let path = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            if below.get(&path).is_some_and(|other| other != *change) {
                return Err(fail(&path, &"it has two paths, and two edits"));
            }
            below.insert(path, change.before().map(Into::into), change.after().map(Into::into));
        }
        Folder::open(root).and_then(|it| it.write(&below)).map_err(|error| Failure::new(Exit::No, error))
    }
}

impl Files for Inputs {
    fn read(&self, path: &str) -> std::result::Result<Option<Arc<[u8]>>, PortError> {
        if let Some((_, bytes)) = self.piped.iter().find(|(name, _)| name == path) {
            return Ok(Some(Arc::clone(bytes)));
        }
        let refusal = |why: String| PortError::new(PortErrorKind::Rejected, "files", why);
        let is_inside = |real: &Path| self.roots.iter().any(|root| real.starts_with(root));
        let Some(real) = Path::new(path).canonicalize().ok().filter(|it| it.is_file()) else {
            return Ok(None);
        };
        if !is_inside(&real) {
            let folder = Path::new(".").join(path).parent().and_then(|it| it.canonicalize().ok());
            return match folder.is_some_and(|it| is_inside(&it)) {
                true => {
                    Err(refusal("it is a link that leaves the folders: name its target's folder too".into()))
                }
                false => Ok(None),
            };
        }
        // One byte past the limit is enough for the reader to refuse it.
        let mut bytes = Vec::new();
        let read = File::open(real).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map(|_| Some(bytes.into())).map_err(|error| refusal(error.to_string()))
    }

    fn list(&self, _: &str) -> std::result::Result<Vec<String>, PortError> {
        Err(PortError::new(PortErrorKind::Unsupported, "files", "these files are no tree"))
    }

    fn real_path(&self, path: &str) -> std::result::Result<String, PortError> {
        Ok(plain(path))
    }
}

/// Without `.` and, where a name comes before it, `..`.
fn plain(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/').filter(|it| !matches!(*it, "" | ".")) {
        if name != ".." || names.pop_if(|last| *last != "..").is_none() {
            names.push(name);
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, names.join("/"))
}

/// The files below a folder that may start an engine, sorted. No link is followed.
fn walk(folder: &Path) -> Result<Vec<String>> {
    let (mut pending, mut files, mut count) = (vec![folder.to_owned()], Vec::new(), 0);
    while let Some(next) = pending.pop() {
        let fail = |error: io::Error| Failure::bad_input(format_args!("{}: {error}", next.display()));
        for entry in fs::read_dir(&next).map_err(fail)? {
            let (kind, path) = entry.and_then(|it| Ok((it.file_type()?, it.path()))).map_err(fail)?;
            count += 1;
            if count > MAX_ENTRIES {
                let why = format_args!(
                    "{} holds more than {MAX_ENTRIES} files: name a smaller folder",
                    folder.display()
                );
                return Err(Failure::bad_input(why));
            }
            let name = plain(&path.to_string_lossy());
            if kind.is_dir() && !SKIPPED.iter().any(|it| path.ends_with(it)) {
                pending.push(path);
            } else if kind.is_file() && Reading::may_be_wanted(&name) && is_wanted(&path, &name) {
                files.push(name);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// A file that cannot be opened is wanted, so that the audit says so. A larger one than the limit is data.
fn is_wanted(path: &Path, name: &str) -> bool {
    let is_small = fs::metadata(path).is_ok_and(|it| it.len() <= MAX_BYTES);
    // Without its NUL bytes, UTF-16 shows what it is about too, and is then refused by name.
    is_small
        && fs::read(path)
            .map_or(true, |it| Reading::is_wanted(name, &String::from_utf8_lossy(&it).replace('\0', "")))
}

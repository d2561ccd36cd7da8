//! A wheel, an archive or a folder, as the readers' [`Source`]. Nothing is unpacked to disk.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use inferx_audit::engine::{ReadError, Source, is_source};
use inferx_registry::PortError;
use sha2::{Digest, Sha256};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::malformed;
use crate::bounded::read_at_most;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_TOTAL_BYTES: u64 = 1 << 30;

/// Source on disk, with a hash of its content.
#[derive(Clone, Debug)]
pub(super) struct Tree {
    path: PathBuf,
    form: Form,
    fingerprint: [u8; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Folder,
    Zip,
    Tar,
}

impl Tree {
    pub(super) fn of(path: &Path) -> Result<Self, PortError> {
        let (form, fingerprint) = identify(path).map_err(|cause| malformed(path, cause))?;
        Ok(Self { path: path.to_owned(), form, fingerprint })
    }

    pub(super) fn fingerprint(&self) -> &[u8] {
        &self.fingerprint
    }

    pub(super) fn is_whole_zip(&self) -> bool {
        File::open(&self.path)
            .and_then(|mut file| zip_directory(&mut file))
            .is_ok_and(|found| found.is_some())
    }

    pub(super) fn read<T>(
        &self,
        reader: impl FnOnce(&dyn Source) -> Result<T, ReadError>,
    ) -> Result<T, PortError> {
        let source = self.open().map_err(|cause| malformed(&self.path, cause))?;
        reader(&*source).map_err(|cause| malformed(&self.path, cause))
    }

    fn open(&self) -> io::Result<Box<dyn Source>> {
        Ok(match self.form {
            Form::Folder => Box::new(Folder::open(&self.path)?),
            Form::Zip => Box::new(Zip::open(&self.path)?),
            Form::Tar => {
                let mut files = BTreeMap::new();
                each_in_tar(File::open(&self.path)?, |path, text| {
                    files.insert(path.to_owned(), text);
                    Ok(())
                })?;
                Box::new(files)
            }
        })
    }
}

fn identify(path: &Path) -> io::Result<(Form, [u8; 32])> {
    let mut hash = Sha256::new();
    let kind = fs::metadata(path)?;
    if kind.is_dir() {
        for (name, file) in Folder::open(path)?.0 {
            hash.update(format!("{name}\0{}\0", fs::metadata(&file)?.len()));
            absorb(&mut hash, File::open(file)?.take(MAX_FILE_BYTES))?;
        }
        return Ok((Form::Folder, hash.finalize().into()));
    }
    let unknown = || io::Error::other("it is not a wheel, a .zip or .tar.gz archive, or a folder");
    let mut file = kind.is_file().then(|| File::open(path)).ok_or_else(unknown)??;
    let mut magic = [0; 2];
    let form = match file.read_exact(&mut magic).map(|()| magic) {
        Ok([b'P', b'K']) => Form::Zip,
        Ok([0x1f, 0x8b]) => Form::Tar,
        _ => return Err(unknown()),
    };
    // A zip file's directory has the checksum of every member, and spares reading 200 MB of binaries.
    let start = if form == Form::Zip { zip_directory(&mut file)? } else { None };
    file.seek(SeekFrom::Start(start.unwrap_or(0)))?;
    absorb(&mut hash, file)?;
    Ok((form, hash.finalize().into()))
}

/// Where a zip file's directory starts, going by the record at its end.
fn zip_directory(file: &mut File) -> io::Result<Option<u64>> {
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(256)))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    let record = tail.array_windows::<22>().rfind(|record| record.starts_with(b"PK\x05\x06"));
    let start = record.map(|&[.., a, b, c, d, _, _]| u64::from(u32::from_le_bytes([a, b, c, d])));
    Ok(start.filter(|start| *start < length))
}

fn absorb(hash: &mut Sha256, mut reader: impl Read) -> io::Result<()> {
    let mut buffer = [0; 1 << 14];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(()),
            count => hash.update(&buffer[..count]),
        }
    }
}

/// A member's path as the readers know it: without the `NAME-VERSION/` that wraps an archive.
fn wanted(name: &str) -> Option<&str> {
    let name = name.trim_start_matches("./");
    let unwrapped = name.split_once('/').filter(|(top, _)| top.contains('-')).map(|(_, rest)| rest);
    [name]
        .into_iter()
        .chain(unwrapped)
        .find(|path| !path.is_empty() && !path.ends_with('/') && is_source(path))
}

fn text(reader: impl Read, size: u64) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_at_most(reader, size, MAX_FILE_BYTES)?).into_owned())
}

fn add_to_total(total: &mut u64, size: u64) -> io::Result<()> {
    *total = total.saturating_add(size);
    match *total > MAX_TOTAL_BYTES {
        true => Err(io::Error::other(format!("its source is larger than {} MiB", MAX_TOTAL_BYTES >> 20))),
        false => Ok(()),
    }
}

fn unreadable(path: &str, cause: io::Error) -> ReadError {
    ReadError::Unreadable(path.to_owned(), cause.to_string())
}

struct Zip {
    archive: RefCell<ZipArchive<BufReader<File>>>,
    members: BTreeMap<String, usize>,
}

impl Zip {
    fn open(path: &Path) -> io::Result<Self> {
        let archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
        let (mut members, mut total) = (BTreeMap::new(), 0);
        for index in 0..archive.len() {
            let member = archive.by_index_data(index)?;
            if let Some(path) = wanted(&member.name()?) {
                add_to_total(&mut total, member.size())?;
                members.insert(path.to_owned(), index);
            }
        }
        Ok(Self { archive: RefCell::new(archive), members })
    }
}

impl Source for Zip {
    fn paths(&self) -> Vec<String> {
        self.members.keys().cloned().collect()
    }

    fn read(&self, path: &str) -> Result<String, ReadError> {
        let mut archive = self.archive.borrow_mut();
        let mut read = || {
            let member = archive.by_index(*self.members.get(path).ok_or(io::ErrorKind::NotFound)?)?;
            let size = member.size();
            text(member, size)
        };
        read().map_err(|cause| unreadable(path, cause))
    }
}

struct Folder(BTreeMap<String, PathBuf>);

impl Folder {
    /// Takes a checkout, an unpacked wheel, or an installed package's own folder.
    fn open(top: &Path) -> io::Result<Self> {
        let real = top.canonicalize()?;
        let name = format!("{}/", real.file_name().unwrap_or_default().to_string_lossy());
        let mut pending = vec![(String::new(), real.clone())];
        if let Some(parent) = real.parent().filter(|_| real.join("__init__.py").is_file() && is_source(&name))
        {
            let is_metadata =
                |entry: &String| entry.starts_with(&name.replace('/', "-")) && entry.ends_with(".dist-info");
            let siblings =
                fs::read_dir(parent)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
            pending =
                siblings.filter(is_metadata).map(|entry| (format!("{entry}/"), parent.join(entry))).collect();
            pending.push((name, real.clone()));
        }
        let (mut files, mut total) = (BTreeMap::new(), 0);
        while let Some((prefix, folder)) = pending.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
                // A link to a folder is not followed, since it may loop.
                if entry.file_type()?.is_dir() {
                    pending.extend(Some((path + "/", entry.path())).filter(|(path, _)| is_source(path)));
                } else if is_source(&path) && entry.path().is_file() {
                    add_to_total(&mut total, entry.metadata()?.len())?;
                    files.insert(path, entry.path());
                }
            }
        }
        Ok(Self(files))
    }
}

impl Source for Folder {
    fn paths(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    fn read(&self, path: &str) -> Result<String, ReadError> {
        let file = self.0.get(path).ok_or(io::ErrorKind::NotFound.into()).and_then(File::open);
        file.and_then(|file| text(&file, file.metadata()?.len())).map_err(|cause| unreadable(path, cause))
    }
}

fn each_in_tar(file: File, mut take: impl FnMut(&str, String) -> io::Result<()>) -> io::Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(file));
    let mut total = 0;
    for entry in archive.entries()? {
        let entry = entry?;
        let (name, size) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        if let Some(path) = wanted(&name).filter(|_| entry.header().entry_type().is_file()) {
            add_to_total(&mut total, size)?;
            take(path, text(entry, size).map_err(|cause| io::Error::other(unreadable(path, cause)))?)?;
        }
    }
    // The checksum comes last, and only it shows that nothing was cut off.
    io::copy(&mut archive.into_inner().take(MAX_FILE_BYTES), &mut io::sink()).map(drop)
}

/// Copies the source in a `.tar.gz` archive to a zip file, whose members can be read one by one.
pub(super) fn repack_tar(archive: File, target: &Path) -> io::Result<()> {
    let mut zip = ZipWriter::new(BufWriter::new(File::create(target)?));
    each_in_tar(archive, |path, text| {
        zip.start_file(path, SimpleFileOptions::default().compression_level(Some(2)))?;
        zip.write_all(text.as_bytes())
    })?;
    zip.finish()?.flush()
}

/// Copies the source in a wheel, and leaves its binaries behind.
pub(super) fn repack_zip(wheel: &Path, target: &Path) -> io::Result<()> {
    let Zip { archive, members } = Zip::open(wheel)?;
    let mut archive = archive.into_inner();
    let mut zip = ZipWriter::new(BufWriter::new(File::create(target)?));
    for index in members.into_values() {
        zip.raw_copy_file(archive.by_index_raw(index)?)?;
    }
    zip.finish()?.flush()
}

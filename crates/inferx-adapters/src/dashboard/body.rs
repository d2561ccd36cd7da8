//! Bytes that may be gzipped.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use flate2::read::MultiGzDecoder;
use inferx_baseline::Results;

use crate::bounded::read_at_most;

/// The largest file: over a million rows.
const MAX_FILE_BYTES: u64 = 2 << 30;
/// The most that a gzipped file may hold, since a small one can hold a thousand times its size.
const MAX_UNZIPPED_BYTES: u64 = 256 << 20;
const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";

/// A file that gives no results.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: String,
}

/// Reads a file of at most 2 GiB, or a gzipped one that holds at most 256 MiB, as
/// [`Results::from_json`] does. `-` is standard input.
pub fn read_results(path: &Path) -> Result<Results, ReadError> {
    let failure = |cause: String| ReadError { path: path.to_owned(), cause };
    let bytes = read(path).map_err(|error| failure(error.to_string()))?;
    let bytes = unzipped(&bytes, MAX_UNZIPPED_BYTES).map_err(|error| failure(error.to_string()))?;
    if bytes.starts_with(ZIP) {
        return Err(failure("it is a zip archive: unpack it, and name the JSON inside".into()));
    }
    Results::from_json(&bytes).map_err(|error| failure(error.to_string()))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path == "-" {
        return read_at_most(io::stdin().lock(), 0, MAX_FILE_BYTES);
    }
    if path.is_dir() {
        return Err(io::Error::other("it is a folder: name the JSON files in it"));
    }
    let file = File::open(path)?;
    read_at_most(&file, file.metadata()?.len(), MAX_FILE_BYTES)
}

pub(super) fn unzipped(bytes: &[u8], limit: u64) -> io::Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(GZIP) {
        return Ok(bytes.into());
    }
    // It is measured first, so that one past the limit takes no memory.
    let size = io::copy(&mut MultiGzDecoder::new(bytes).take(limit + 1), &mut io::sink());
    let unzipped = size.and_then(|size| read_at_most(MultiGzDecoder::new(bytes), size, limit));
    unzipped.map(Cow::Owned).map_err(|error| io::Error::other(format!("cannot unzip it: {error}")))
}

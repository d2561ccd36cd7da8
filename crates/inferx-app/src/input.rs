//! Text that users give in a file or on standard input.

use std::io::{self, Read};

/// All of `source` as UTF-8, or an error past `limit`, which is a whole number of MiB.
pub fn read_text(source: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("larger than {} MiB", limit >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("not UTF-8: save it as UTF-8"))
}

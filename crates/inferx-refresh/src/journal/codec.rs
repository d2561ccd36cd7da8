//! The journal's format: one JSON object a line, each with the format's version.

use inferx_registry::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Event, migrate::STEPS};

const VERSION: u32 = STEPS.len() as u32 + 1;
const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Record<E> {
    version: u32,
    at: Timestamp,
    event: E,
}

/// Why a line cannot be read.
#[derive(Debug)]
pub(super) enum Fault {
    Damaged(String),
    /// It has this version, of a later release.
    Newer(u32),
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub(super) fn encode(at: Timestamp, event: &Event) -> Result<Vec<u8>, Fault> {
    let mut line = serde_json::to_vec(&Record { version: VERSION, at, event })?;
    within_limit(&line)?;
    line.push(b'\n');
    Ok(line)
}

/// Reads one line; a blank one holds nothing.
pub(super) fn decode(line: &[u8]) -> Result<Option<(Timestamp, Event)>, Fault> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    if line.trim_ascii().is_empty() {
        return Ok(None);
    }
    within_limit(line)?;
    // Whatever was appended to such a line would be lost with it.
    if !line.ends_with(b"\n") {
        return Err(Fault::Damaged("it has no line end, so it may have been cut short".to_owned()));
    }
    match serde_json::from_slice::<Header>(line)?.version {
        VERSION => Ok(serde_json::from_slice(line).map(|Record { at, event, .. }| Some((at, event)))?),
        0 => Err(Fault::Damaged("there is no format 0".to_owned())),
        later if later > VERSION => Err(Fault::Newer(later)),
        earlier => {
            let Record { at, mut event, .. } = serde_json::from_slice(line)?;
            STEPS.iter().skip(earlier as usize - 1).for_each(|step| step(&mut event));
            Ok(Some((at, serde_json::from_value(event)?)))
        }
    }
}

fn within_limit(line: &[u8]) -> Result<(), Fault> {
    if line.len() > MAX_LINE_BYTES {
        return Err(Fault::Damaged(format!("a record is larger than {} MiB", MAX_LINE_BYTES >> 20)));
    }
    Ok(())
}

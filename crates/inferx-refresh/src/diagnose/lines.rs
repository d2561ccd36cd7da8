//! Cuts a stream into lines, in bounded memory and without colours.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr, memchr2_iter};

/// A longer line is handed over in pieces of this size.
const PIECE: usize = 64 << 10;
/// How much of a piece the next one repeats, so that no error is cut in two.
const OVERLAP: usize = 1 << 10;
const ESCAPE: u8 = 0x1b;

/// A line, a piece of a long one, or one frame of a progress bar.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) number: u64,
    pub(super) text: &'a [u8],
}

/// How much of a log's start is text.
#[derive(Default)]
pub(super) struct Sample {
    text_bytes: usize,
    other_bytes: usize,
    pub(super) starts_as_text: bool,
}

impl Sample {
    /// Half of compressed data is not text, and a few percent of a log in a legacy encoding.
    pub(super) fn is_binary(&self) -> bool {
        self.other_bytes * 4 > self.text_bytes
    }

    fn add(&mut self, line: &[u8]) {
        let is_first = self.text_bytes + self.other_bytes == 0;
        let is_text = |byte: &&u8| !byte.is_ascii_control() || b"\t\x08\x1b".contains(byte);
        let text: usize =
            line.utf8_chunks().map(|it| it.valid().as_bytes().iter().filter(is_text).count()).sum();
        // A file that was truncated while open has one long run of NULs, which counts as one byte.
        let repeated_nuls = line.windows(2).filter(|pair| pair == &[0, 0]).count();
        self.text_bytes += text;
        self.other_bytes += line.len() - text - repeated_nuls;
        self.starts_as_text |= is_first && self.other_bytes == 0;
    }
}

pub(super) fn for_each(log: impl Read, visit: &mut dyn FnMut(Line<'_>)) -> io::Result<Sample> {
    let mut log = BufReader::new(log);
    let is_gzip = log.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let log: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(log)) } else { Box::new(log) };
    let mut log = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(log);
    let (mut plain, mut sample) = (Vec::new(), Sample::default());
    let mut emit = |number, text: &[u8]| {
        if !text.is_empty() {
            if sample.text_bytes + sample.other_bytes < PIECE {
                sample.add(text);
            }
            visit(Line { number, text: without_colours(text, &mut plain) });
        }
    };
    let mut buffer = Vec::with_capacity(PIECE);
    let damaged = |error: io::Error| match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidInput if is_gzip => {
            io::Error::new(ErrorKind::InvalidData, error)
        }
        _ => error,
    };
    let mut at_end = fill(&mut log, &mut buffer).map_err(damaged)?;
    let mut number = 1;
    loop {
        let mut start = 0;
        for end in memchr2_iter(b'\n', b'\r', &buffer) {
            emit(number, &buffer[start..end]);
            number += u64::from(buffer[end] == b'\n');
            start = end + 1;
        }
        if at_end {
            emit(number, &buffer[start..]);
            return Ok(sample);
        }
        if start == 0 {
            emit(number, &buffer);
            start = PIECE - OVERLAP;
        }
        buffer.drain(..start);
        at_end = fill(&mut log, &mut buffer).map_err(damaged)?;
    }
}

/// Fills the buffer up to a piece, and says whether the log ended first.
fn fill(log: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<bool> {
    log.take((PIECE - buffer.len()) as u64).read_to_end(buffer)?;
    Ok(buffer.len() < PIECE)
}

fn without_colours<'a>(mut text: &'a [u8], plain: &'a mut Vec<u8>) -> &'a [u8] {
    if memchr(ESCAPE, text).is_none() {
        return text;
    }
    plain.clear();
    while let Some(at) = memchr(ESCAPE, text) {
        plain.extend_from_slice(&text[..at]);
        text = &text[at + 1..];
        if let Some(sequence) = text.strip_prefix(b"[") {
            let last = sequence.iter().position(|byte| !(0x20..0x40).contains(byte));
            text = last.map_or(&[], |last| &sequence[last + 1..]);
        }
    }
    plain.extend_from_slice(text);
    plain
}

/// Month, day and time of day as `MMDDhhmmss`. Some engines print no year, so none is kept.
pub(super) type Clock = u64;

/// Reads `MM-DD hh:mm:ss` at the start of `text`.
fn clock(text: &[u8]) -> Option<Clock> {
    let &[a, b, b'-' | b'/', c, d, b'T' | b' ' | b'-', e, f, b':', g, h, b':', i, j, ..] = text else {
        return None;
    };
    let digit = |sum: u64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0'));
    [a, b, c, d, e, f, g, h, i, j].iter().try_fold(0, digit)
}

/// The time that a line starts with, after whatever short prefix.
pub(super) fn time_of(text: &[u8]) -> Option<Clock> {
    let head = &text[..text.len().min(80)];
    memchr::memchr_iter(b':', head).find_map(|colon| clock(&text[colon.checked_sub(8)?..]))
}

/// Drops what GitHub puts before each line: a timestamp, after the job and step if `gh` printed it.
pub(super) fn without_stamp(text: &[u8]) -> &[u8] {
    fn after_stamp(text: &[u8]) -> Option<&[u8]> {
        // `gh` joins the logs of several steps, each with its own byte-order mark.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        (text.get(10) == Some(&b'T') && text.get(27) == Some(&b'Z'))
            .then(|| text.get(29..).unwrap_or_default())
    }
    let after_names = || after_stamp(&text[memchr::memchr_iter(b'\t', text).nth(1)? + 1..]);
    after_stamp(text).or_else(after_names).unwrap_or(text)
}

//! Where two versions of a file differ, and git's format for it.

use std::{fmt::Write, ops::Range};

use diffy::{HunkRange, Line};

/// How many equal lines stay on each side of the difference: room for context, and for a hunk to slide.
const MARGIN: usize = 64;

/// The bytes of `before` that `after` replaces. All before and after them is equal.
pub(crate) fn replaced(before: &[u8], after: &[u8]) -> Range<usize> {
    let is_same = |(old, new): &(&[u8], &[u8])| old == new;
    // Whole blocks go first, since a master config is large and its edits are small.
    let mut start = 0;
    for size in [4096, 1] {
        start += size
            * before[start..]
                .chunks_exact(size)
                .zip(after[start..].chunks_exact(size))
                .take_while(is_same)
                .count();
    }
    let (mut old, mut new) = (&before[start..], &after[start..]);
    for size in [4096, 1] {
        let same = size * old.rchunks_exact(size).zip(new.rchunks_exact(size)).take_while(is_same).count();
        (old, new) = (&old[..old.len() - same], &new[..new.len() - same]);
    }
    start..start + old.len()
}

/// The diff of one file. `None` is no file.
pub(super) fn unified(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let (old_name, new_name) = (name("a", path), name("b", path));
    // A tab ends a name that holds a space.
    let end = if path.contains(' ') { "\t" } else { "" };
    let header = match (before, after) {
        (None, _) => format!("new file mode 100644\n--- /dev/null\n+++ {new_name}{end}"),
        (_, None) => format!("deleted file mode 100644\n--- {old_name}{end}\n+++ /dev/null"),
        _ => format!("--- {old_name}{end}\n+++ {new_name}{end}"),
    };
    let hunks = hunks(before.unwrap_or_default(), after.unwrap_or_default());
    format!("diff --git {old_name} {new_name}\n{header}\n{hunks}")
}

fn hunks(before: &[u8], after: &[u8]) -> String {
    let range = replaced(before, after);
    let head = memchr::memrchr_iter(b'\n', &before[..range.start]).nth(MARGIN).map_or(0, |at| at + 1);
    let rest = &before[range.end..];
    let tail = memchr::memchr_iter(b'\n', rest).nth(MARGIN).map_or(0, |at| rest.len() - at - 1);
    let skipped = memchr::memchr_iter(b'\n', &before[..head]).count();
    let lines = |range: HunkRange| match range.len() {
        1 => format!("{}", skipped + range.start()),
        count => format!("{},{count}", skipped + range.start()),
    };
    let patch =
        diffy::create_patch_bytes(&before[head..before.len() - tail], &after[head..after.len() - tail]);
    let mut out = String::new();
    for hunk in patch.hunks() {
        _ = writeln!(out, "@@ -{} +{} @@", lines(hunk.old_range()), lines(hunk.new_range()));
        for line in hunk.lines() {
            let (sign, text) = match line {
                Line::Context(text) => (' ', text),
                Line::Delete(text) => ('-', text),
                Line::Insert(text) => ('+', text),
            };
            let end = if text.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
            _ = write!(out, "{sign}{}{end}", String::from_utf8_lossy(text));
        }
    }
    out
}

fn name(side: &str, path: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    if !path.contains(is_special) {
        return format!("{side}/{path}");
    }
    let escape = |c: char| if is_special(c) { format!("\\{:03o}", u32::from(c)) } else { c.to_string() };
    format!("\"{side}/{}\"", path.chars().map(escape).collect::<String>())
}

//! Where two versions of a file differ, and git's format for it.

use std::{fmt::Write, ops::Range};

use imara_diff::{Algorithm, Diff, InternedInput, Token};
use memchr::{memchr_iter, memrchr_iter};

/// How many equal lines stand on each side of a change.
const CONTEXT: u32 = 3;
/// How many are compared on each side of an edit, so that its place is chosen as in the whole file.
const MARGIN: usize = 100;

/// The bytes of `before` that `after` replaces. All before and after them is equal.
fn replaced(before: &[u8], after: &[u8]) -> Range<usize> {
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

/// Only the lines around the edit are compared, since a master config is large and its edits are small.
fn hunks(before: &[u8], after: &[u8]) -> String {
    let edit = replaced(before, after);
    let start = memrchr_iter(b'\n', &before[..edit.start]).nth(MARGIN).map_or(0, |at| at + 1);
    let rest = &before[edit.end..];
    let tail = memchr_iter(b'\n', rest).nth(MARGIN).map_or(0, |at| rest.len() - at - 1);
    hunks_between(before, after, start, tail)
        .or_else(|| hunks_between(before, after, 0, 0))
        .unwrap_or_default()
}

/// The hunks of the texts without their first `start` and last `tail` bytes, which are whole and equal
/// lines. `None` if a change among repeated lines has come so near a cut that it lacks its context.
///
/// `diffy` would do this too, but takes quadratic time when most variants of a recipe change.
fn hunks_between(before: &[u8], after: &[u8], start: usize, tail: usize) -> Option<String> {
    let skipped = memchr_iter(b'\n', &before[..start]).count() as u32;
    let input = InternedInput::new(&before[start..before.len() - tail], &after[start..after.len() - tail]);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let marked = |sign: char, lines: &[Token], range: Range<u32>| -> String {
        let line = |&line: &Token| {
            let text = input.interner[line];
            let end = if text.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
            format!("{sign}{}{end}", String::from_utf8_lossy(text))
        };
        lines[range.start as usize..range.end as usize].iter().map(line).collect()
    };
    let (changes, mut out) = (Vec::from_iter(diff.hunks()), String::new());
    for near in changes.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let lead = CONTEXT.min(first.before.start);
        let trail = CONTEXT.min(input.before.len() as u32 - last.before.end);
        if (lead < CONTEXT && start > 0) || (trail < CONTEXT && tail > 0) {
            return None;
        }
        let span = |first: &Range<u32>, last: &Range<u32>| match (
            skipped + first.start - lead,
            skipped + last.end + trail,
        ) {
            (start, end) if end == start => format!("{start},0"),
            (start, end) if end == start + 1 => format!("{end}"),
            (start, end) => format!("{},{}", start + 1, end - start),
        };
        _ = writeln!(
            out,
            "@@ -{} +{} @@",
            span(&first.before, &last.before),
            span(&first.after, &last.after)
        );
        let mut at = first.before.start - lead;
        for change in near {
            out += &marked(' ', &input.before, at..change.before.start);
            out += &marked('-', &input.before, change.before.clone());
            out += &marked('+', &input.after, change.after.clone());
            at = change.before.end;
        }
        out += &marked(' ', &input.before, at..at + trail);
    }
    Some(out)
}

fn name(side: &str, path: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    if !path.contains(is_special) {
        return format!("{side}/{path}");
    }
    let escape = |c: char| if is_special(c) { format!("\\{:03o}", u32::from(c)) } else { c.to_string() };
    format!("\"{side}/{}\"", path.chars().map(escape).collect::<String>())
}

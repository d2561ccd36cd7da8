//! Reads the diffs that `git diff`, `git format-patch` and `diff -u` write.

use diffy::{
    Line,
    patch_set::{FileOperation, ParseOptions, PatchSet},
};

use crate::{files::normalize, yaml::Source};

/// Headers for what [`crate::files::Changes`] cannot hold, and so must not be skipped.
const UNSUPPORTED: [(&str, &str); 7] = [
    ("rename from ", "renames a file"),
    ("copy from ", "copies a file"),
    ("old mode ", "changes a file's mode"),
    ("new file mode 12", "creates a link"),
    ("new file mode 1007", "creates an executable"),
    ("GIT binary patch", "changes a binary file"),
    ("Binary files ", "changes a binary file"),
];

pub(super) struct FilePatch {
    pub(super) path: String,
    pub(super) creates: bool,
    pub(super) deletes: bool,
    pub(super) hunks: Vec<Hunk>,
}

pub(super) struct Hunk {
    /// The index of its first old line.
    pub(super) start: usize,
    pub(super) old: Vec<Vec<u8>>,
    pub(super) new: Vec<Vec<u8>>,
    /// Context before it and none after it means that the file ended there.
    pub(super) ends_file: bool,
    /// How many of its lines add or remove.
    changes: usize,
}

pub(super) fn patches(diff: &str) -> Result<Vec<FilePatch>, String> {
    let diff = diff.trim_start_matches('\u{feff}');
    if diff.len() > Source::MAX_BYTES {
        return Err("it is larger than 16 MiB".into());
    }
    if let Some((_, what)) =
        UNSUPPORTED.iter().find(|(header, _)| diff.lines().any(|it| it.starts_with(header)))
    {
        return Err(format!("it {what}"));
    }
    let body: Vec<_> = diff.lines().skip_while(|line| !line.starts_with("--- ")).collect();
    match body[..] {
        [] if diff.trim().is_empty() => return Ok(Vec::new()),
        [] => return Err("it is no unified diff: there are no `---` and `+++` lines".into()),
        [.., last] if !diff.ends_with('\n') && last.starts_with([' ', '+', '-']) => {
            return Err("it is cut short".into());
        }
        _ => {}
    }
    let parsed = PatchSet::parse(diff, ParseOptions::unidiff());
    let patches: Vec<_> =
        parsed.map(|it| file(&it.map_err(|it| it.to_string())?)).collect::<Result<_, _>>()?;
    if patches.iter().any(|it| it.hunks.is_empty())
        || format!("\n{diff}").split("\ndiff --git ").skip(1).any(|file| !file.contains("\n--- "))
    {
        return Err("a file has a header and no hunks".into());
    }
    // The parser passes over what follows a hunk, which would apply half of a patch with wrong counts.
    let read: usize =
        patches.iter().map(|it| 2 + it.hunks.iter().map(|it| 1 + it.changes).sum::<usize>()).sum();
    let is_odd = |line: &str| line.starts_with('\\') && !line.starts_with("\\ No newline at end of file");
    if body.into_iter().filter(|it| is_change(it) || it.starts_with("@@ ") || is_odd(it)).count() != read {
        return Err("a line is outside every hunk; the counts after `@@` may be wrong".into());
    }
    Ok(patches)
}

/// A mail has lines of two and three dashes, which change nothing.
fn is_change(line: &str) -> bool {
    line.starts_with(['+', '-']) && !matches!(line.trim_end(), "--" | "---")
}

fn file(patch: &diffy::patch_set::FilePatch<'_, str>) -> Result<FilePatch, String> {
    let path = |name: &str, side: &str| {
        let is_content =
            |path: &String| !path.split('/').any(|it| it.is_empty() || it.eq_ignore_ascii_case(".git"));
        let path = normalize(name.strip_prefix(side).unwrap_or(name)).filter(is_content);
        path.ok_or_else(|| format!("{name:?} is no file of the repository"))
    };
    let operation = patch.operation();
    let path = match operation {
        FileOperation::Create(name) => path(name, "b/")?,
        FileOperation::Delete(name) => path(name, "a/")?,
        FileOperation::Modify { original, modified } if path(original, "a/")? == path(modified, "b/")? => {
            path(original, "a/")?
        }
        _ => return Err("it renames a file".into()),
    };
    let hunks = patch.patch().as_text().into_iter().flat_map(|it| it.hunks()).map(hunk).collect();
    Ok(FilePatch { path, creates: operation.is_create(), deletes: operation.is_delete(), hunks })
}

fn hunk(parsed: &diffy::Hunk<'_, str>) -> Hunk {
    let start = parsed.old_range().start().saturating_sub(1);
    let (mut hunk, mut has_context) =
        (Hunk { start, old: Vec::new(), new: Vec::new(), ends_file: false, changes: 0 }, false);
    for line in parsed.lines() {
        let (sign, text) = match line {
            Line::Context(text) => (' ', text),
            Line::Delete(text) => ('-', text),
            Line::Insert(text) => ('+', text),
        };
        hunk.old.extend((sign != '+').then(|| text.as_bytes().to_vec()));
        hunk.new.extend((sign != '-').then(|| text.as_bytes().to_vec()));
        hunk.changes += usize::from(is_change(&format!("{sign}{text}")));
        has_context |= sign == ' ';
        hunk.ends_file = has_context && sign != ' ';
    }
    hunk
}

//! The result of an audit of files, and its diff.

use inferx_config::files::{Change, Changes};

use crate::{family::Survey, secrets::masked};

/// What an audit of files found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FileSurvey {
    /// An audit for each file and image. Unless all can proceed, every migration is among the `unfinished`.
    pub survey: Survey,
    /// What was left alone, what moves unchecked, and what is left for a person to move. They are plain text.
    pub notes: Vec<String>,
}

impl FileSurvey {
    /// The changes, or the migrations that are left to finish, as a diff. It shows no unchanged line, and what
    /// looks like a secret is `…`.
    pub fn diff(&self) -> String {
        self.survey.changes.iter().chain(self.survey.unfinished.iter()).map(changed_lines).collect()
    }
}

/// The lines are those of the masked texts, since what names a secret may stand on the line above it.
fn changed_lines((path, change): (&str, &Change)) -> String {
    let [before, after] = [change.before(), change.after()].map(Option::unwrap_or_default);
    let diff = Changes::new().with_edit(path, before, after).diff();
    let texts = [before, after].map(|it| masked(&String::from_utf8_lossy(it)));
    let sides = texts.each_ref().map(|it| Vec::from_iter(it.split_inclusive('\n')));
    let mut hunks = diff.split("\n@@ ");
    let mut shown = format!("{}\n", hunks.next().unwrap_or_default());
    for hunk in hunks {
        let mut lines = hunk.lines().filter(|it| !it.starts_with('\\'));
        let mut starts = lines.next().unwrap_or_default().split(' ').map(|it| {
            it.trim_start_matches(['-', '+']).split(',').next().and_then(|it| it.parse::<usize>().ok())
        });
        let mut at = [starts.next(), starts.next()].map(|it| it.flatten().unwrap_or(1).saturating_sub(1));
        for run in Vec::from_iter(lines).chunk_by(|a, b| a.starts_with(' ') == b.starts_with(' ')) {
            let counts = ['+', '-'].map(|other| run.iter().filter(|it| !it.starts_with(other)).count());
            if !run[0].starts_with(' ') {
                let [old, new] = [0, 1].map(|side| match counts[side] {
                    0 => format!("{},0", at[side]),
                    1 => format!("{}", at[side] + 1),
                    count => format!("{},{count}", at[side] + 1),
                });
                shown += &format!("@@ -{old} +{new} @@\n");
                for (side, sign) in ['-', '+'].into_iter().enumerate() {
                    for line in sides[side].iter().skip(at[side]).take(counts[side]) {
                        let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                        shown += &format!("{sign}{line}{end}");
                    }
                }
            }
            at = [at[0] + counts[0], at[1] + counts[1]];
        }
    }
    shown
}

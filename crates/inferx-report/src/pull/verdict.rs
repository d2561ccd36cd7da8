//! The verdict, in a pull request's body.

use inferx_baseline::Comparison;

use super::{Change, Outcome, layout::MAX_BYTES, voice::Voice};
use crate::{figures::headline, text::Bilingual};

/// Stands on the line before each verdict, so that a later one can replace it.
const MARKER: &str = "<!-- inferx:verdict -->\n";
const CHINESE: &str = "<summary>中文</summary>\n\n";

/// `body` with the verdict at the start of each of its languages, and all its other text as it was. Of the
/// `repairs`, it names those that may cost speed, which are all but proven migrations.
///
/// A body that has no room under upstream's limit of 60,000 bytes stays as it is.
pub fn with_verdict(body: &str, outcome: Outcome, comparison: &Comparison, repairs: &[&Change]) -> String {
    // GitHub's editor saves a body with other line endings.
    let lines = body.replace("\r\n", "\n");
    let mut parts = lines.split(MARKER);
    let first = parts.next().unwrap_or_default().to_owned();
    let mut text =
        parts.fold(first, |text, part| text + part.split_once("\n\n").map_or("", |(_, rest)| rest));

    let verdict = Voice::Markdown.prose(&headline(comparison, &comparison.verdict()));
    let costly = repairs.iter().filter(|it| !matches!(it, Change::Migrations(_))).map(|it| {
        let Bilingual { en, zh, .. } = it.told(Voice::Markdown);
        Bilingual::new(format!("- Repair that may cost speed: {en}"), format!("- 可能影响速度的修复：{zh}"))
    });
    let verdict = Bilingual::join([verdict].into_iter().chain(costly), "\n", "\n");
    if let Some(at) = text.rfind(CHINESE) {
        text.insert_str(at + CHINESE.len(), &format!("{MARKER}**结论（{outcome}）：** {}\n\n", verdict.zh));
    }
    let markers = text.split_inclusive('\n').take_while(|line| line.starts_with("<!--")).map(str::len).sum();
    text.insert_str(markers, &format!("{MARKER}**Verdict ({outcome}):** {}\n\n", verdict.en));
    if text.len() <= MAX_BYTES { text } else { body.to_owned() }
}

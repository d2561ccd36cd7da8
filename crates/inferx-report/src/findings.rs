//! Findings as terminal text and as GitHub annotations. Their JSON is their `Serialize`.

use std::fmt::Write;

use indexmap::IndexMap;
use inferx_config::{Finding, Severity, yaml::Location};

use crate::text::{Bilingual, terminal};

/// Findings for a terminal. One with a snippet shows its source line, and those that differ only in
/// their place are worded once.
pub fn text<'a>(findings: impl IntoIterator<Item = &'a Finding>, colour: bool) -> String {
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::new();
    for it in findings {
        let place = it.snippet.as_ref().map(|snippet| snippet.location());
        groups.entry((level(it), it.rule, &it.family, &it.message, &it.notes, place)).or_default().push(it);
    }
    let mut out = String::new();
    for ((level, rule, family, message, notes, _), group) in groups {
        if let Some(snippet) = &group[0].snippet {
            _ = writeln!(out, "{}", snippet.render_as(&level, Some(rule), colour));
            let gutter = snippet.location().line().to_string().len();
            out.extend(
                family.iter().map(|family| format!("{:gutter$} = family: {}\n", "", terminal(family))),
            );
            out.push('\n');
            continue;
        }
        let mut places: IndexMap<_, Vec<_>> = IndexMap::new();
        for location in group.iter().filter_map(|finding| finding.location.as_ref()) {
            places.entry(location.file()).or_default().push(location.line().to_string());
        }
        let places = places.iter().map(|(file, lines)| format!("at {file}:{}", lines.join(", ")));
        _ = writeln!(out, "{level}[{rule}]: {}", terminal(message));
        out.extend(places.chain(notes.iter().cloned()).map(|line| format!("  {}\n", terminal(&line))));
    }
    out
}

/// A finding's message in both languages, for a pull request.
pub fn sentence(finding: &Finding) -> Bilingual {
    Bilingual::new(&finding.message, finding.chinese.as_ref().unwrap_or(&finding.message))
}

fn level(finding: &Finding) -> String {
    if finding.is_migrated { "migrated".to_owned() } else { finding.severity.to_string() }
}

/// A workflow command for GitHub Actions. Its escapes keep text from a config from starting another.
pub fn annotation(finding: &Finding) -> String {
    let data = |text: &str| {
        terminal(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let place = |at: &Location| {
        format!("file={},line={},", data(at.file()).replace(':', "%3A").replace(',', "%2C"), at.line())
    };
    let level = match finding.severity {
        _ if finding.blocks() => "error",
        Severity::Warning => "warning",
        _ => "notice",
    };
    let family = finding.family.as_ref().map(|family| format!("{family}: ")).unwrap_or_default();
    let (place, message) =
        (finding.location.as_ref().map(place).unwrap_or_default(), data(&(family + &finding.message)));
    format!("::{level} {place}title={}::{message}\n", finding.rule)
}

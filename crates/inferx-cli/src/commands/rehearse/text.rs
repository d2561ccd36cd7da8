//! Rehearsed commands, for people.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use inferx_rehearsal::{Change, Rehearsed, Summary};
use inferx_report::text::{Cell, Table, terminal};

use crate::output;

/// With more families or files than this, the changes are told by kind.
const FEW: usize = 5;
/// An engine may list hundreds of choices.
const MAX_CHARS: usize = 400;

pub(crate) fn report(all: &[Rehearsed], details: bool) -> String {
    let groups = Vec::from_iter(all.chunk_by(|a, b| name(a) == name(b)));
    let is_brief = groups.len() > FEW && !details;
    let mut text = String::from_iter(groups.iter().map(|it| block(it, is_brief, details)));
    if is_brief {
        text += &overview(all);
    }
    if groups.len() > 1 {
        text += &format!("\nIn all: {}.\n", counts(all));
    }
    text
}

fn name(rehearsed: &Rehearsed) -> &str {
    rehearsed.case.family.as_ref().unwrap_or(&rehearsed.case.command.file)
}

fn counts(all: &[Rehearsed]) -> String {
    let counts = Summary::of(all).counts().into_iter().zip(["accepted", "rejected", "unknown"]);
    Vec::from_iter(counts.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")))
        .join(", ")
}

fn block(all: &[Rehearsed], is_brief: bool, details: bool) -> String {
    let (summary, mut text) = (Summary::of(all), format!("{}: {}", terminal(name(&all[0])), counts(all)));
    if let Some((first, release)) = all.iter().find_map(|it| Some((it, it.release.as_ref()?))) {
        let old = first.old_release.as_ref().map(|it| format!(", from {}", it.version)).unwrap_or_default();
        let gpu = first.case.command.gpu.map_or("", |it| it.name);
        text += &format!(
            " ({release} on {gpu}{old}{})",
            if first.is_approximate { ", approximately" } else { "" }
        );
    }
    let mut others = summary.changes(false);
    if !details && !others.is_empty() {
        let changes = all.iter().flat_map(|it| it.changes.iter().flatten()).filter(|it| !it.is_notable);
        let count = IndexSet::<_>::from_iter(changes.map(|it| &it.setting)).len();
        others = vec![format!("{count} more, which `inferx rehearse --details` shows")];
    }
    let sections = [
        ("rejected", summary.rejections()),
        ("unknown", summary.unknowns()),
        ("changes", summary.changes(true)),
        ("other changes", others),
        ("not compared", summary.not_compared()),
    ];
    for (heading, lines) in &sections[..if is_brief { 2 } else { sections.len() }] {
        for line in lines {
            let end = line.char_indices().nth(MAX_CHARS).filter(|_| !details).map(|(end, _)| end);
            let line = end.map_or(line.clone(), |end| format!("{}…", &line[..end]));
            text += &format!("\n  {heading}: {}", terminal(&line));
        }
    }
    text + "\n"
}

/// Each kind of notable change, with the families or files that it touches.
fn overview(all: &[Rehearsed]) -> String {
    let kind = |change: &Change| match (change.old.parse::<f64>(), change.new.parse::<f64>()) {
        (Ok(old), Ok(new)) => format!("{} {}", change.setting, if old < new { "grows" } else { "shrinks" }),
        _ => change.to_string(),
    };
    let mut kinds = IndexMap::<_, IndexSet<_>>::new();
    for rehearsed in all {
        for change in rehearsed.changes.iter().flatten().filter(|it| it.is_notable) {
            kinds.entry(kind(change)).or_default().insert(name(rehearsed));
        }
    }
    kinds.sort_by_cached_key(|_, names| Reverse(names.len()));
    let mut table = Table::new(["Change", "Count", "Such as"]);
    for (kind, names) in &kinds {
        table.push([kind.as_str().into(), names.len().to_string().into(), Cell::code(names[0])]);
    }
    let compared = all.iter().filter(|it| it.changes.is_ok()).count();
    let table = if kinds.is_empty() {
        String::new()
    } else {
        table.terminal(output::width(), output::colour()) + "\n"
    };
    match compared {
        0 => "\nNo settings could be compared. --details shows why.\n".to_owned(),
        _ => format!(
            "\n{table}Commands whose settings were compared: {compared}. --details shows each change.\n"
        ),
    }
}

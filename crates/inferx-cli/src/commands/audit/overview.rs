//! The audit of a fleet on one screen: a line for each cause.

use std::{cmp::Reverse, collections::BTreeSet, fmt};

use indexmap::IndexMap;
use inferx_audit::family::{Finding, Kind, Omission, Severity, Survey};
use inferx_report::text::{Cell, Table, terminal};

use super::text::{Totals, Written};

/// With the totals and the commands, this many causes fill a screen.
const MAX_CAUSES: usize = 16;
/// Of those, this many are kept for each part, if it has as many.
const MIN_CAUSES: usize = 4;
const MAX_CHARS: usize = 90;

pub(super) struct Overview<'a> {
    pub(super) survey: &'a Survey,
    pub(super) written: bool,
    /// The words of the command that choose the families, and those that follow them.
    pub(super) command: [String; 2],
    pub(super) width: Option<u16>,
}

/// What several families have in common.
#[derive(Default)]
struct Cause<'a> {
    families: BTreeSet<&'a str>,
    /// The families in which some finding of it is not migrated.
    left: BTreeSet<&'a str>,
    is_unread: bool,
    /// The first thing that it kept from being checked.
    example: Option<&'a str>,
}

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Left,
    Unread,
    Mended,
}

impl Cause<'_> {
    fn part(&self) -> Part {
        match (self.is_unread, self.left.is_empty()) {
            (true, _) => Part::Unread,
            (_, false) => Part::Left,
            (_, true) => Part::Mended,
        }
    }

    fn mended(&self) -> String {
        match self.families.len() - self.left.len() {
            _ if self.is_unread => "not read".to_owned(),
            0 => "no".to_owned(),
            _ if self.left.is_empty() => "yes".to_owned(),
            some => format!("in {some}"),
        }
    }
}

/// The finding without what is particular to one family.
fn headline(finding: &Finding) -> String {
    let name = &finding.subject;
    match &finding.kind {
        Kind::Removed => format!("{name} is gone"),
        Kind::Ambiguous(_) => format!("{name} is ambiguous"),
        Kind::Rejected(_) => format!("{name} is refused"),
        Kind::DeadVariable => format!("{name} is no longer read"),
        Kind::DynamoImports(_) => "the pinned Dynamo imports what is gone".to_owned(),
        Kind::DynamoArguments(_) => "the pinned Dynamo reads an argument that is gone".to_owned(),
        Kind::DynamoTooOld(_) => "the pinned Dynamo is too old".to_owned(),
        Kind::ImageStuck(_) => "the image cannot be changed".to_owned(),
        Kind::Unknown(doubt) => doubt.to_string(),
        Kind::NotAudited(Omission::NoSource(_)) => "the target's source could not be had".to_owned(),
        Kind::NotAudited(Omission::Malformed(_)) => "an entry or a master config cannot be read".to_owned(),
        Kind::NotAudited(reason) => reason.to_string(),
        _ => finding.to_string(),
    }
}

impl Overview<'_> {
    /// The errors and what was not read, in their parts, the commonest first.
    fn causes(&self) -> Vec<(String, Cause<'_>)> {
        let mut causes = IndexMap::<String, Cause<'_>>::new();
        for audit in &self.survey.audits {
            for finding in audit.findings.iter().filter(|it| it.severity == Severity::Error || it.is_unread())
            {
                let is_unread = finding.is_unread() && !finding.blocks();
                let engine = audit.engine.map_or(String::new(), |engine| format!("{engine}: "));
                let cause = causes.entry(engine + &headline(finding)).or_default();
                cause.is_unread |= is_unread;
                if matches!(finding.kind, Kind::Unknown(_)) {
                    cause.example.get_or_insert(&finding.subject);
                }
                cause.families.insert(&audit.family);
                cause.left.extend(finding.migration().is_none().then_some(&*audit.family));
            }
        }
        let mut causes = Vec::from_iter(causes);
        causes.sort_by_key(|(_, it)| (it.part(), Reverse((it.left.len(), it.families.len()))));
        causes
    }
}

/// Takes the causes that fit the screen out of `causes`.
fn commonest<'a>(causes: &mut Vec<(String, Cause<'a>)>) -> Vec<(String, Cause<'a>)> {
    let count = |part| causes.iter().filter(|(_, it)| it.part() == part).count();
    let counts = [Part::Left, Part::Unread, Part::Mended].map(count);
    let mut spare = MAX_CAUSES - counts.iter().map(|count| MIN_CAUSES.min(*count)).sum::<usize>();
    let mut room = counts.map(|count| {
        let more = count.saturating_sub(MIN_CAUSES).min(spare);
        spare -= more;
        MIN_CAUSES + more
    });
    let fits = |(_, cause): &mut (String, Cause<'a>)| {
        let room = &mut room[cause.part() as usize];
        room.checked_sub(1).map(|less| *room = less).is_some()
    };
    causes.extract_if(.., fits).collect()
}

impl fmt::Display for Overview<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", Totals(self.survey))?;
        let mut rest = self.causes();
        let shown = commonest(&mut rest);
        let mut table = Table::new(["Families", "Mended", "Cause", "Left in"]);
        for (headline, cause) in &shown {
            let longer = cause.example.map(|it| format!("{headline}, as for `{it}`"));
            let headline = longer.filter(|it| it.chars().count() <= MAX_CHARS).unwrap_or(headline.clone());
            let cut = headline.char_indices().nth(MAX_CHARS).map(|(at, _)| format!("{}…", &headline[..at]));
            let example = match (cause.left.first(), cause.left.len()) {
                (None, _) => String::new(),
                (Some(name), 1) => (*name).to_owned(),
                (Some(name), count) => format!("{name} +{}", count - 1),
            };
            let row = [cause.families.len().to_string(), cause.mended(), cut.unwrap_or(headline), example];
            table.push(row.map(Cell::from));
        }
        if !table.is_empty() {
            write!(f, "{}", table.terminal(self.width, false))?;
            if !rest.is_empty() {
                let mended = rest.iter().filter(|(_, it)| it.part() == Part::Mended).count();
                writeln!(f, "Rarer causes: {}, of which {mended} are mended.", rest.len())?;
            }
            writeln!(f)?;
        }
        let [families, options] = &self.command;
        let first_left = shown.iter().find_map(|(_, it)| it.left.first());
        if let Some(name) = first_left.and_then(|name| shlex::try_quote(name).ok()) {
            writeln!(f, "{}", terminal(&format!("One family: inferx audit {name}{options}")))?;
        }
        writeln!(
            f,
            "{}",
            terminal(&format!("Every finding and the diff: inferx audit{families}{options} --details"))
        )?;
        Written(self.survey, self.written).fmt(f)
    }
}

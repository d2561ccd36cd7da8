//! What speaks against a repair that is within the family's scope.

use inferx_audit::family::{Audit, Doubt, Finding, Kind, SettingEdit, Severity};

use super::{fix::number, rules};

/// Whether an edit undoes an earlier one, or moves its number the other way.
pub(crate) fn swings_back(edit: &SettingEdit, earlier: &SettingEdit) -> bool {
    let is_up = |it: &SettingEdit| Some(number(it.old.as_deref())? < number(it.new.as_deref())?);
    let is_reversed = is_up(edit).zip(is_up(earlier)).is_some_and(|(now, before)| now != before);
    edit.name == earlier.name && edit.old == earlier.new && (edit.new == earlier.old || is_reversed)
}

/// Whether an edit leaves a server that had room for the highest concurrency with room for fewer requests.
pub(crate) fn caps_concurrency(edit: &SettingEdit, concurrency: u64) -> bool {
    let is_short =
        |value: &Option<String>| number(value.as_deref()).is_some_and(|it| it < concurrency as f64);
    let is_slots =
        rules::built_in().names_of("slots").any(|it| it.starts_with(&edit.name) && edit.name.len() > 2);
    is_slots && is_short(&edit.new) && !is_short(&edit.old)
}

/// The findings that a repair has brought in, and for which it is not run. The audit lets a setting pass that it
/// cannot place, since the family has run with it; a repair's new setting has no such record.
///
/// A variable that the engine does not read does no harm, but it is no reason for a run.
pub(crate) fn new_faults<'a>(
    before: &[Audit],
    after: &'a [Audit],
    edits: &[SettingEdit],
) -> Vec<&'a Finding> {
    let findings = |audits: &'a [Audit]| audits.iter().flat_map(|audit| &audit.findings);
    let is_new = |found: &&Finding| {
        let mut known = before.iter().flat_map(|audit| &audit.findings);
        !known.any(|it| it.kind == found.kind && it.subject == found.subject)
    };
    let is_all_it_does = |found: &Finding| edits.iter().all(|edit| edit.name == found.subject);
    let is_fault = |found: &&Finding| match found.kind {
        Kind::Unknown(Doubt::Undeclared) => found.subject.starts_with('-'),
        Kind::Removed
        | Kind::UndeclaredKey(_)
        | Kind::Unknown(Doubt::Syntax | Doubt::Broken | Doubt::LoneFlag | Doubt::NotJson) => true,
        Kind::AlreadyDead => is_all_it_does(found),
        _ => found.severity == Severity::Error,
    };
    findings(after).filter(is_new).filter(is_fault).collect()
}

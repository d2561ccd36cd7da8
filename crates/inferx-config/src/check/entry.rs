//! Lints of a master entry on its own.

use std::collections::HashSet;

use super::{Rule, report::Report};
use crate::{
    matrix::{self, Row},
    repo::{self, Family, Repository},
    yaml::{Duplicate, Problem},
};

/// Gives the family's rows, or none if the generator would reject it.
pub(super) fn check(repository: &Repository, family: &Family, report: &mut Report<'_>) -> Vec<Row> {
    unknown_keys(repository, family, report);
    duplicates(family, report);
    runner(repository, family, report);
    let faults = repo::faults(repository, family);
    if !faults.is_empty() {
        faults.into_iter().for_each(|fault| report.error(Rule::Schema, fault));
        return Vec::new();
    }
    matrix::rows(repository, family).unwrap_or_else(|problem| {
        // Without its runner config nearly every family would fail here, for a fault that is not its own.
        if repository.runners().document().is_some() {
            report.error(Rule::Schema, problem);
        }
        Vec::new()
    })
}

/// The repository's own generator decides, where it has one: its schema may be newer than ours.
fn unknown_keys(repository: &Repository, family: &Family, report: &mut Report<'_>) {
    for key in repo::unknown_keys(family) {
        let is_rejected = repository.dialect().knows(key.name) == Some(false);
        report.error_if(is_rejected, Rule::UnknownKey, key.problem);
    }
}

fn duplicates(family: &Family, report: &mut Report<'_>) {
    let own = family.location().span().start..family.node().span().end;
    for duplicate in family.node().document().duplicates() {
        if own.contains(&duplicate.kept.key.span().start) {
            duplicate_in_config(duplicate, report);
        }
    }
    for list in family.items().filter_map(|item| item.node().get("conc-list")) {
        let mut seen = HashSet::new();
        if let Some(again) = list.items().find(|concurrency| !seen.insert(concurrency.text())) {
            report.warn(Rule::DuplicateConcurrency, again.problem("this concurrency is in the list twice"));
        }
    }
}

/// An error where the later key silently replaces another value.
pub(super) fn duplicate_in_config(duplicate: Duplicate<'_>, report: &mut Report<'_>) {
    report.error_if(
        duplicate.lost.value != duplicate.kept.value,
        Rule::DuplicateKey,
        duplicate_problem(duplicate),
    );
}

pub(super) fn duplicate_problem(Duplicate { lost, kept, .. }: Duplicate<'_>) -> Problem {
    let outcome = if lost.value == kept.value { "the same value" } else { "a value that this one replaces" };
    let line = lost.key.location().line();
    kept.key.problem(format!("`{}` is also set on line {line}, to {outcome}", kept.name()))
}

fn runner(repository: &Repository, family: &Family, report: &mut Report<'_>) {
    let (runners, label) = (repository.runners(), family.runner());
    if runners.document().is_none() || runners.with_label(label).is_some() {
        return;
    }
    // Real runners carry labels that the file leaves out, so only unheard-of hardware is a sure fault.
    let may_exist = runners.has_hardware(family.hardware());
    let node = family.node().get("runner").unwrap_or(family.node());
    report.error_if(!may_exist, Rule::UnknownRunner, node.problem(runners.unknown_label(label)));
}

//! Runs every lint.

use glob::Pattern;
use indexmap::IndexSet;
use inferx_registry::Catalog;

use super::{Rule, entry, image, launch, report::Report, variants, versions};
use crate::{
    Finding,
    edit::changelog,
    launch::Launches,
    repo::{FamilyError, Repository},
    yaml::{Document, Node},
};

/// Lints the families that are named, or with none the whole repository and its changelog.
///
/// A malformed family is a finding; only a name that the repository does not have is an error.
pub fn check(
    repository: &Repository,
    catalog: &Catalog,
    families: &[impl AsRef<str>],
) -> Result<Vec<Finding>, FamilyError> {
    let names: IndexSet<_> = match families {
        [] => repository.names().collect(),
        named => named.iter().map(AsRef::as_ref).collect(),
    };
    let mut report = Report::on(None);
    repository.lost_files().iter().for_each(|problem| report.error(Rule::InvalidFile, problem.clone()));
    let mut findings = report.finish();
    let launches = Launches::new(repository);
    for name in names {
        let mut report = Report::on(Some(name));
        match repository.family(name) {
            Ok(family) => {
                let launch = launches.of(family);
                let rows = entry::check(repository, family, &mut report);
                image::check(catalog, family, &launch, &mut report);
                launch::check(repository, &launches, family, &launch, &mut report);
                versions::check(catalog, family, &launch, &mut report);
                variants::check(repository, family, &rows, &mut report);
            }
            Err(FamilyError::Malformed { problem, .. }) if repository.lost_files().contains(&problem) => {}
            Err(FamilyError::Malformed { problem, .. }) => report.error(Rule::Schema, problem),
            Err(unknown) => return Err(unknown),
        }
        findings.extend(report.finish());
    }
    if families.is_empty() {
        findings.extend(other_files(repository));
    }
    Ok(findings)
}

fn other_files(repository: &Repository) -> Vec<Finding> {
    let mut report = Report::on(None);
    for duplicate in repository.runners().document().into_iter().flat_map(Document::duplicates) {
        entry::duplicate_in_config(duplicate, &mut report);
    }
    changelog::faults(repository).into_iter().for_each(|fault| report.error(Rule::Changelog, fault));
    if let Ok(Some(changelog)) =
        changelog::path(repository).and_then(|it| Document::read(&**repository.files(), &it))
    {
        // Older entries name families that have gone since.
        let keys = changelog.root().items().next_back().and_then(|entry| entry.get("config-keys"));
        for key in keys.into_iter().flat_map(Node::items).filter(|key| !names_a_family(repository, *key)) {
            let message =
                format!("the newest entry names `{}`, which is no family", key.text().unwrap_or_default());
            report.warn(Rule::Changelog, key.problem(message));
        }
    }
    report.finish()
}

fn names_a_family(repository: &Repository, key: Node<'_>) -> bool {
    let pattern = Pattern::new(key.text().unwrap_or_default());
    !repository.lost_files().is_empty()
        || pattern.is_ok_and(|pattern| repository.names().any(|name| pattern.matches(name)))
}

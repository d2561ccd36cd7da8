//! Lints of the files that a family launches.

use super::{Rule, entry::duplicate_problem, report::Report};
use crate::{
    launch::{Index, Launch, Launches, Recipe},
    repo::{Family, RecipeRef, Repository},
    yaml::{Document, Problem},
};

pub(super) fn check(
    repository: &Repository,
    launches: &Launches<'_>,
    family: &Family,
    launch: &Launch<'_>,
    report: &mut Report<'_>,
) {
    let of_recipes = launches.recipes_of(family);
    for problem in launch.problems() {
        let rule =
            if of_recipes.problems().contains(problem) { Rule::MissingRecipe } else { Rule::MissingScript };
        report.error(rule, problem.clone());
    }
    for duplicate in launch.recipes().iter().flat_map(Recipe::documents).flat_map(Document::duplicates) {
        report.warn(Rule::DuplicateKey, duplicate_problem(duplicate));
    }
    outside(repository, family, launch, report);
    match Index::of(repository) {
        Ok(index) => sharing(repository, &index, family, launch, report),
        Err(error) => report.error(Rule::MissingScript, Problem::unread(family.file(), error)),
    }
    patches(repository, launches, family, report);
}

/// One finding for the family: it often has dozens.
fn outside(repository: &Repository, family: &Family, launch: &Launch<'_>, report: &mut Report<'_>) {
    let [first, others @ ..] = launch.outside() else { return };
    let more =
        if others.is_empty() { String::new() } else { format!(" (one of {} such files)", others.len() + 1) };
    let message = format!("{first}{more}; it cannot be checked or refreshed");
    let problem = match first.location.file() == family.file() {
        true => family.node().document().source().problem(first.location.span(), message),
        false => Problem::at(&**repository.files(), first.location.clone(), message),
    };
    report.warn(Rule::OutsideRepository, problem);
}

fn sharing(
    repository: &Repository,
    index: &Index<'_>,
    family: &Family,
    launch: &Launch<'_>,
    report: &mut Report<'_>,
) {
    let message = |path: &str| {
        let others = index.shared_with(path, &[family.name()]);
        (!others.is_empty())
            .then(|| format!("{path} is also launched by {}, so an edit changes them too", others.join(", ")))
    };
    for recipe in launch.recipes() {
        let real = |path: String| repository.files().real_path(&path).ok();
        let names_it =
            |it: &RecipeRef<'_>| repository.path(it.path()).and_then(real).as_deref() == Some(recipe.path());
        for message in recipe.documents().iter().filter_map(|document| message(document.path())) {
            let place = family.recipes().find(names_it).map_or(family.node(), |it| it.node());
            report.warn(Rule::SharedRecipe, place.problem(message));
        }
    }
    for message in launch.scripts().iter().filter_map(|script| message(&script.path)) {
        report.warn(Rule::SharedScript, family.problem(message));
    }
}

/// One finding for the family, at its first patch that surely runs.
fn patches(repository: &Repository, launches: &Launches<'_>, family: &Family, report: &mut Report<'_>) {
    let patches = match launches.patches_engine(family) {
        Ok(patches) => patches,
        Err(problem) => return report.error(Rule::MissingScript, problem),
    };
    let Some(first) = patches.iter().min_by_key(|patch| patch.conditional) else { return };
    let branch = if first.conditional { " in a branch" } else { "" };
    let more =
        if patches.len() > 1 { format!(" (one of {} such steps)", patches.len()) } else { String::new() };
    let message = format!("the launch {}{branch}{more}, which a new image can break", first.what);
    report.warn(Rule::EnginePatch, Problem::at(&**repository.files(), first.location.clone(), message));
}

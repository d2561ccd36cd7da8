//! Whether the launcher will find a variant for each point of a single-node recipe.

use std::collections::HashSet;

use super::{Rule, report::Report};
use crate::{
    matrix::{Recipes, Row, conflict},
    repo::{Family, Repository},
};

pub(super) fn check(repository: &Repository, family: &Family, rows: &[Row], report: &mut Report<'_>) {
    let (mut recipes, mut reported) = (Recipes::new(repository), HashSet::new());
    for row in rows.iter().filter(|row| !row.is_multinode()) {
        let Ok(Some(recipe)) = recipes.of(row) else { continue };
        let conflicts: Option<Vec<_>> =
            recipe.variants().iter().map(|variant| conflict(variant, row)).collect();
        let Some([first, ..]) = conflicts.as_deref() else { continue };
        let reference = family.recipes().find(|named| Some(&*named.in_row()) == row.text("srt-recipe"));
        if let Some(reference) = reference.filter(|reference| reported.insert(reference.written())) {
            let field = |key| row.get(key).map(ToString::to_string).unwrap_or_default();
            let point = format!("tp {}, ep {} at concurrency {}", field("tp"), field("ep"), field("conc"));
            report.error(
                Rule::NoVariant,
                reference.node().problem(format!("nothing in the recipe fits {point}: {first}")),
            );
        }
    }
}

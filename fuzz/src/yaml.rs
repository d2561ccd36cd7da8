//! A YAML document, as a recipe and as a master config.

use std::sync::{Arc, LazyLock};

use inferx_config::{
    check::check,
    files::MemoryFiles,
    launch::Recipe,
    matrix,
    repo::Repository,
    yaml::{Document, Node},
};
use inferx_registry::Catalog;

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::default);
const RUNNERS: &str = include_str!("../../examples/fleet/configs/runners.yaml");

pub fn run(bytes: &[u8]) {
    let document = match Document::parse("input.yaml", bytes) {
        Ok(document) => document,
        Err(problem) => return drop(problem.render()),
    };
    check_spans(document.root());
    read_variants(&Recipe::whole(&document));
    read_as_master(bytes);
}

fn check_spans(node: Node<'_>) {
    assert!(node.document().text().get(node.span()).is_some(), "{:?} is no span of the text", node.span());
    let _ = (node.scalar(), node.location());
    node.entries().flat_map(|entry| [entry.key, entry.value]).chain(node.items()).for_each(check_spans);
}

fn read_variants(recipe: &Recipe<'_>) {
    for variant in recipe.variants() {
        let _ = (variant.roles(), variant.environment(), variant.dynamo(), variant.recorded_versions());
        let _ = (variant.images(), serde_json::to_string(variant));
    }
}

fn read_as_master(bytes: &[u8]) {
    let files =
        MemoryFiles::new().with("configs/input-master.yaml", bytes).with("configs/runners.yaml", RUNNERS);
    let Ok(repository) = Repository::load(Arc::new(files)) else { return };
    for family in repository.families() {
        let _ = (matrix::smoke(&repository, family), matrix::sweep(&repository, family));
    }
    let every_family: [&str; 0] = [];
    for finding in check(&repository, &CATALOG, &every_family).unwrap_or_default().iter().take(3) {
        finding.snippet.as_ref().map(|problem| problem.render());
    }
}

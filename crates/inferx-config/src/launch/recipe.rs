//! A recipe file, and the variants that a family takes from it.

use super::{Variant, bundle};
use crate::yaml::Document;

/// One recipe file, with the files that it extends and some of its variants.
#[derive(Clone, Debug)]
pub struct Recipe<'a> {
    /// Never empty.
    documents: &'a [Document],
    variants: Vec<Variant<'a>>,
    pub(super) is_eval_only: bool,
}

impl<'a> Recipe<'a> {
    /// The variants that `selector` names. Without one, those are all but `base`.
    pub(crate) fn select(documents: &'a [Document], selector: Option<&str>) -> Option<Self> {
        Some(Self::of(documents, &bundle::select(documents.first()?, selector).ok()?))
    }

    /// Every variant of a file on its own, whatever it extends.
    pub fn whole(document: &'a Document) -> Self {
        Self::of(std::slice::from_ref(document), &bundle::every(document))
    }

    /// Every variant that some selector could name, given what [`Self::documents`] gives or an edit of it.
    pub fn every_variant(documents: &'a [Document]) -> Vec<Variant<'a>> {
        documents.first().map(|own| Self::of(documents, &bundle::every(own)).variants).unwrap_or_default()
    }

    pub(super) fn of<'p>(
        documents: &'a [Document],
        picks: impl IntoIterator<Item = &'p Option<bundle::Pick>>,
    ) -> Self {
        let variant = |pick: &Option<_>| Variant::new(&documents[0], &documents[1..], pick.as_ref());
        Self { documents, variants: picks.into_iter().map(variant).collect(), is_eval_only: false }
    }

    /// The file's path from the repository root, with links followed.
    pub fn path(&self) -> &'a str {
        self.document().path()
    }

    /// The file as it is written.
    pub fn document(&self) -> &'a Document {
        &self.documents[0]
    }

    /// The file, then those that it extends, each before the ones that it overrides.
    pub fn documents(&self) -> &'a [Document] {
        self.documents
    }

    /// The selected variants, each once. A file without `base` is its own only variant.
    pub fn variants(&self) -> &[Variant<'a>] {
        &self.variants
    }

    /// Whether only the family's eval jobs launch it.
    pub fn is_eval_only(&self) -> bool {
        self.is_eval_only
    }
}

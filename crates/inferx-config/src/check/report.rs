//! The lints, and the collector of their findings.

use crate::{Finding, Severity, yaml::Problem};

/// A lint. Its id is its name in lower case with dashes, and is stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// A master config or the runner config cannot be read at all.
    InvalidFile,
    /// The generator would reject an entry.
    Schema,
    /// A key means nothing where it stands.
    UnknownKey,
    /// A mapping has a key twice, and the later one wins.
    DuplicateKey,
    /// A list has a concurrency twice.
    DuplicateConcurrency,
    /// `runners.yaml` lacks a family's label.
    UnknownRunner,
    /// A family's image is no image reference.
    InvalidImage,
    /// An image has no digest, and a tag that gets pushed again.
    MutableTag,
    /// An image has no digest, and a nightly's tag, which the registry may delete.
    ExpiringTag,
    /// A recipe names another image than its family.
    ImageDrift,
    /// A recipe fragment sets what the launcher fills in.
    BoundKey,
    /// A recipe or its selector is missing, unreadable, or outside the repository by its path.
    MissingRecipe,
    /// A launch script is missing or unreadable.
    MissingScript,
    /// No variant of a single-node recipe fits a point.
    NoVariant,
    /// A recipe or script is kept elsewhere, where it cannot be checked or edited.
    OutsideRepository,
    /// Several families launch one recipe.
    SharedRecipe,
    /// Several families launch one script.
    SharedScript,
    /// A version that is kept by hand disagrees with what is launched.
    StaleVersion,
    /// A launch changes the engine inside its container.
    EnginePatch,
    /// The changelog's validator would reject it.
    Changelog,
}

impl Rule {
    /// Every rule's id.
    pub const IDS: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// Such as `image-drift`.
    pub fn id(self) -> &'static str {
        self.into()
    }
}

/// Collects the findings about one family, or about none.
pub(super) struct Report<'a> {
    family: Option<&'a str>,
    findings: Vec<Finding>,
}

impl<'a> Report<'a> {
    pub(super) fn on(family: Option<&'a str>) -> Self {
        Self { family, findings: Vec::new() }
    }

    pub(super) fn error_if(&mut self, is_error: bool, rule: Rule, problem: Problem) {
        let severity = if is_error { Severity::Error } else { Severity::Warning };
        self.findings.push_mut(Finding::of(rule.id(), severity, problem)).family =
            self.family.map(str::to_owned);
    }

    pub(super) fn error(&mut self, rule: Rule, problem: Problem) {
        self.error_if(true, rule, problem);
    }

    pub(super) fn warn(&mut self, rule: Rule, problem: Problem) {
        self.error_if(false, rule, problem);
    }

    /// By place, and each once: the variants of a recipe share the lines of its base.
    pub(super) fn finish(mut self) -> Vec<Finding> {
        fn order(finding: &Finding) -> impl Ord {
            (&finding.location, finding.rule, &finding.message)
        }
        self.findings.sort_by(|a, b| order(a).cmp(&order(b)));
        self.findings.dedup_by(|a, b| order(a) == order(b));
        self.findings
    }
}

//! A pull request's title and body.

use inferx_audit::family::Audit;
use inferx_baseline::Baseline;
use inferx_config::{engine::Names, repo::Family};
use inferx_registry::ImageRef;

use super::{
    Languages, evidence,
    layout::{Layout, MAX_BLOCK_BYTES, lines},
    voice::{Voice, say, stopped},
};
use crate::{
    figures::BaselineFigures,
    text::{self, Bilingual},
};

const VOICE: Voice = Voice::Markdown;
/// GitHub's limit.
const MAX_TITLE_CHARS: usize = 256;
/// Upstream's limit for a refresh's line in the changelog.
const MAX_SUMMARY_CHARS: usize = 120;

/// What a refresh sets out to do, and on what evidence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// The family.
    pub family: &'a Family,
    /// The image that it has.
    pub old_image: &'a ImageRef,
    /// The image that it is to have.
    pub image: &'a ImageRef,
    /// The results to compare with.
    pub baseline: &'a Baseline,
    /// Why the image was chosen and where it came from, as plain text.
    pub image_facts: Vec<Bilingual>,
    /// The launch settings against the new engine.
    pub audit: Option<&'a Audit>,
    /// The checks that the image failed and an operator waived, as plain text.
    pub waivers: &'a [Bilingual],
    /// Whatever else a reviewer should know, as plain text.
    pub notes: Vec<Bilingual>,
    /// Whether the full sweep will be verified without a manifest of its own.
    pub has_no_manifest: bool,
}

/// A proposal in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The pull request's title.
    pub title: String,
    /// Its body, in Markdown.
    pub body: String,
    /// Comments with the tables for which the body had no room.
    pub continuations: Vec<String>,
    /// The first commit's subject.
    pub subject: String,
    /// The sentence for the changelog.
    pub summary: String,
}

impl<'a> Proposal<'a> {
    /// A proposal with no evidence. Set that by field.
    pub fn new(
        family: &'a Family,
        old_image: &'a ImageRef,
        image: &'a ImageRef,
        baseline: &'a Baseline,
    ) -> Self {
        let (image_facts, notes) = (Vec::new(), Vec::new());
        Self {
            family,
            old_image,
            image,
            baseline,
            image_facts,
            audit: None,
            waivers: &[],
            notes,
            has_no_manifest: false,
        }
    }

    /// Its words. `title_prefix` goes before the title, with a space.
    pub fn describe(&self, title_prefix: &str, languages: Languages) -> Description {
        let (family, engine, tag) =
            (as_word(self.family.name()), as_word(engine(self.family)), short_name(self.image));
        let title =
            say!("Update {family} {engine} image to {tag}", "将 {family} 的 {engine} 镜像更新至 {tag}");
        let both = format!("{} / {}", title.en, title.zh);
        let words = if languages == Languages::English { &title.en } else { &both };
        let prefixed = format!("{} {words}", title_prefix.trim());
        let summaries = [
            format!("Update {engine} image from {} to {tag}.", short_name(self.old_image)),
            format!("Update {engine} image to {tag}."),
        ];
        let summary = summaries.into_iter().find(|summary| summary.chars().count() <= MAX_SUMMARY_CHARS);
        let (body, continuations) = self.layout().render(languages);
        Description {
            title: prefixed.trim().chars().take(MAX_TITLE_CHARS).collect(),
            body,
            continuations,
            subject: title.en,
            summary: summary.unwrap_or_else(|| "Update the image.".to_owned()),
        }
    }

    fn layout(&self) -> Layout {
        let figures = BaselineFigures::new(self.baseline);
        let engine = text::markdown(engine(self.family));
        let (old, new) = (VOICE.name(self.old_image), VOICE.name(self.image));
        let goal = say!(
            "**Goal:** Update {engine} image from {old} to {new}.",
            "**目标：** 将 {engine} 镜像从 {old} 更新至 {new}。"
        );
        let unmanifested = self.has_no_manifest.then(|| {
            say!(
                "**Note:** The workflow uploads no sweep manifest for this account, so the results will be verified against the regenerated matrix.",
                "**说明：** 工作流不会为此账号上传 sweep manifest，因此结果将对照重新生成的矩阵进行验证。"
            )
        });
        let prose =
            |facts: &[Bilingual]| facts.iter().map(|fact| VOICE.prose(&stopped(fact))).collect::<Vec<_>>();
        let waived =
            prose(self.waivers).into_iter().map(|it| say!("**Waived:** {it}", "**已豁免：** {it}", it = it));
        let audited = self.audit.map(evidence::of_audit).unwrap_or_default();
        let goal = lines([goal].into_iter().chain(waived).chain([figures.headline()]));
        Layout {
            lead: self.audit.and_then(evidence::unread).into_iter().chain([goal]).collect(),
            blocks: figures.blocks(MAX_BLOCK_BYTES),
            close: self.audit.and_then(evidence::migrations).into_iter().chain(unmanifested).collect(),
            evidence: [prose(&self.image_facts), figures.provenance(), prose(&self.notes), audited].concat(),
        }
    }
}

fn engine(family: &Family) -> &str {
    Names::find(family.framework()).map_or(family.framework(), |(_, names)| names.title)
}

/// The tag, or the start of the digest.
fn short_name(image: &ImageRef) -> &str {
    image.tag().or(image.digest().map(|digest| digest.short())).unwrap_or("latest")
}

/// Outside text for a title, where nothing can be escaped and a mention or a reference would act.
fn as_word(text: &str) -> String {
    text.chars().map(|c| if c.is_alphanumeric() || "-._".contains(c) { c } else { '_' }).collect()
}

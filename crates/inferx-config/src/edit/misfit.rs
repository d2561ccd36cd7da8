//! Tells from an image's name whether a family can run on it.

use std::sync::LazyLock;

use inferx_registry::ImageRef;
use regex::Regex;

use crate::{engine::Names, repo::Family};

const OTHER: &str = "other hardware";
/// Each table gives a name, and the words that stand for it in a runner or an image.
/// The first that fits counts. SGLang and vLLM mark every build but the one for CUDA.
const MAKERS: &[(&str, &str)] = &[
    ("AMD GPUs", r"rocm|mi\d{2,3}x|gfx\d+"),
    ("NVIDIA GPUs", r"cu\d+|cuda|tensorrt|tensorrtllm|trtllm|g?[abh][123]00|rtx|l40s?"),
    (OTHER, "cann|npu|xpu|tpu|musa|xeon|cpu|gaudi"),
    ("NVIDIA GPUs", "lmsysorg/sglang:[^@]+|vllm/vllm-openai"),
];
/// SGLang has one ROCm build for each of these.
const GENERATIONS: &[(&str, &str)] =
    &[("MI300 and MI325 GPUs", "mi30x|mi300x|mi325x"), ("MI350 and MI355 GPUs", "mi35x|mi350x|mi355x")];

/// Why a family cannot run on an image.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{image} is an image for {built_for}, and `{family}` runs on {needed}")]
#[non_exhaustive]
pub struct Misfit {
    /// What differs.
    pub kind: MisfitKind,
    /// The family's name.
    pub family: String,
    /// The image, as text.
    pub image: String,
    /// What the image is for, such as `vLLM` or `AMD GPUs`.
    pub built_for: &'static str,
    /// What the family runs on.
    pub needed: &'static str,
}

/// What differs between an image and a family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MisfitKind {
    /// The image holds another engine.
    Engine,
    /// It is built for another maker's GPUs, or for another generation of them.
    Gpu,
}

/// Why `family` cannot run on `image`, going by their names. A name that does not say fits every family.
pub fn misfit(family: &Family, image: &ImageRef) -> Option<Misfit> {
    let old = family.image().as_ref().map(name).unwrap_or_default();
    between([family.name(), family.framework(), family.hardware()], &old, image)
}

/// Why what runs on `old` cannot run on `image`, going by their names. It is called by the name of `old`.
pub fn image_misfit(old: &ImageRef, image: &ImageRef) -> Option<Misfit> {
    between([&old.to_string(), "", ""], &name(old), image)
}

fn between([family, framework, hardware]: [&str; 3], old: &str, image: &ImageRef) -> Option<Misfit> {
    static TABLES: LazyLock<[Table; 3]> = LazyLock::new(|| {
        let engines: Vec<_> = Names::all().map(|(_, it)| (it.title, it.words.join("|"))).collect();
        [Table::new(&engines), Table::new(MAKERS), Table::new(GENERATIONS)]
    });
    let [engines, makers, generations] = &*TABLES;
    let new = name(image);
    let differ = |kind, offered: &[&'static str], wanted: &[&'static str]| {
        let (built_for, needed) = (*offered.first()?, *wanted.first()?);
        let (family, image) = (family.to_owned(), image.to_string());
        (!offered.iter().any(|it| wanted.contains(it))).then_some(Misfit {
            kind,
            family,
            image,
            built_for,
            needed,
        })
    };
    // Some engines are installed on top of another one's image, so the present image counts too.
    let wanted = engines.find(&Names::spelled(&format!("{framework} {old}")));
    let maker = |text: &str| Vec::from_iter(makers.find(text).first().copied());
    let mut own_maker = maker(hardware);
    // A GPU's image may serve on a CPU too, and the family's present one shows that.
    if own_maker.iter().all(|it| *it == OTHER) {
        own_maker.extend(maker(old));
    }
    let own_generation = generations.find(&format!("{hardware} {old}"));
    differ(MisfitKind::Engine, &engines.find(&Names::spelled(&new)), &wanted)
        .or_else(|| differ(MisfitKind::Gpu, &maker(&new), &own_maker))
        .or_else(|| differ(MisfitKind::Gpu, &generations.find(&new), &own_generation))
}

/// Without the registry, whose name says nothing about the image.
fn name(image: &ImageRef) -> String {
    image.tag().map_or_else(|| image.repository().to_owned(), |tag| format!("{}:{tag}", image.repository()))
}

struct Table(Vec<(&'static str, Regex)>);

impl Table {
    /// A version may follow a word, as in `rocm720`.
    fn new(rows: &[(&'static str, impl AsRef<str>)]) -> Self {
        let word = |words| Regex::new(&format!("(?:^|[^a-z0-9])(?:{words})(?:$|[^a-z])"));
        Self(
            rows.iter()
                .map(|(name, words)| (*name, word(words.as_ref()).expect("the pattern is valid")))
                .collect(),
        )
    }

    fn find(&self, text: &str) -> Vec<&'static str> {
        let text = text.to_ascii_lowercase();
        self.0.iter().filter(|(_, word)| word.is_match(&text)).map(|(name, _)| *name).collect()
    }
}

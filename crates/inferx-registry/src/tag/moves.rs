//! Repositories whose builds go on in another.

use super::{Tag, Vendor, words};
use crate::{ImageRef, InvalidRule, rule::Globs};

/// A project's repository for trials, and that of its releases.
const TRIALS: &[(&str, &str)] = &[
    ("lmsysorg/sglang-staging", "lmsysorg/sglang"),
    ("rocm/sgl-dev", "lmsysorg/sglang-rocm"),
    ("rocm/vllm-dev", "vllm/vllm-openai-rocm"),
    ("rocm/atom-dev", "rocm/atom"),
];
/// Where each engine's releases are.
const RELEASES: &[(&str, Vendor, &str)] = &[
    ("sglang", Vendor::Nvidia, "lmsysorg/sglang"),
    ("sglang", Vendor::Amd, "lmsysorg/sglang-rocm"),
    ("vllm", Vendor::Nvidia, "vllm/vllm-openai"),
    ("vllm", Vendor::Amd, "vllm/vllm-openai-rocm"),
    ("trtllm", Vendor::Nvidia, "nvcr.io/nvidia/tensorrt-llm/release"),
    ("atom", Vendor::Amd, "rocm/atom"),
];

/// A repository that has been renamed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rename {
    from: Globs,
    to: ImageRef,
}

impl Rename {
    /// A glob for the old repository, with or without its host, and the new one.
    pub fn new(from: &str, to: &str) -> Result<Self, InvalidRule> {
        let invalid = |problem: &dyn ToString| InvalidRule::new(to, "a repository", problem.to_string());
        let to: ImageRef = to.parse().map_err(|error| invalid(&error))?;
        if to.tag().is_some() || to.digest().is_some() {
            return Err(invalid(&"leave out the tag and the digest"));
        }
        Ok(Self { from: Globs::of_repositories([from])?, to })
    }

    pub(super) fn of(&self, image: &ImageRef) -> Option<ImageRef> {
        let applies = self.from.matches_repository(image) && image.name() != self.to.name();
        applies.then(|| self.to.spelled_like(image))
    }
}

/// The repository of releases, for an image of a project's trials. A copy under a prefix keeps that prefix.
pub(crate) fn beyond_trials(image: &ImageRef) -> Option<ImageRef> {
    let written = image.with_tag("t").ok()?.to_string();
    let moved = |(trials, releases): &(&str, &str)| {
        let prefix = written.strip_suffix(":t")?.strip_suffix(trials)?;
        (prefix.is_empty() || prefix.ends_with(['/', '#'])).then(|| format!("{prefix}{releases}"))
    };
    TRIALS.iter().find_map(moved)?.parse().ok()
}

/// The engine's own repository, for a build of somebody's branch: `acme/sglang:fix-1a2b3c4`, or
/// `acme/trtllm-kimi:kimi-1a2b3c4`. A name that says more than the tag, as `vllm-omni` does, is another product's.
pub(crate) fn beyond_fork(
    image: &ImageRef,
    tag: &Tag,
    vendor: impl Fn() -> Option<Vendor>,
) -> Option<ImageRef> {
    tag.commit()?;
    let (name, text) = (image.repository().rsplit('/').next()?, tag.as_str().to_ascii_lowercase());
    let name = name.replace("tensorrt-llm", "trtllm");
    let mut parts = words::spans(&name).map(|span| &name[span]);
    let engine = parts.next().filter(|word| words::ENGINES.contains(word))?;
    if !parts.all(|part| words::spans(&text).any(|span| text[span] == *part)) {
        return None;
    }
    releases_of(engine, vendor()?, image)
}

/// The repository of an engine's releases for one maker's GPUs, spelled as `image` is.
pub(crate) fn releases_of(engine: &str, vendor: Vendor, image: &ImageRef) -> Option<ImageRef> {
    let (.., releases) = RELEASES.iter().find(|(own, maker, _)| (*own, *maker) == (engine, vendor))?;
    Some(releases.parse::<ImageRef>().ok()?.spelled_like(image))
}

//! The software in an image, and where its source is.

use crate::{GitTag, ImageRef, InvalidRule, rule::Globs};

/// Name, source and repositories. The leading `*` admits a copy under another registry's prefix.
const KNOWN: &[(&str, &str, &[&str])] = &[
    ("sglang", "sgl-project/sglang", &["*lmsysorg/sglang*", "*rocm/sgl-dev"]),
    (
        "vllm",
        "vllm-project/vllm",
        &["*vllm/vllm-openai*", "*/vllm-openai", "*/vllm-openai-rocm", "*rocm/vllm*"],
    ),
    ("tensorrt-llm", "NVIDIA/TensorRT-LLM", &["*nvidia/tensorrt-llm/*"]),
    ("ai-dynamo", "ai-dynamo/dynamo", &["*nvidia/ai-dynamo/*"]),
    ("atom", "ROCm/ATOM", &["*rocm/atom", "*rocm/atom-dev"]),
];

/// The software whose versions and commits the tags of some repositories name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    name: String,
    source: String,
    git_tag: String,
    repositories: Globs,
}

impl Project {
    /// A package, its GitHub repository as `owner/name`, and globs for its image repositories.
    pub fn new(
        name: &str,
        source: &str,
        repositories: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, InvalidRule> {
        let is_part = |part: &str| {
            part.contains(|c| c != '.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !source.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name)) {
            return Err(InvalidRule::new(source, "a GitHub repository", "expected owner/name"));
        }
        Ok(Self {
            name: name.to_owned(),
            source: source.to_owned(),
            git_tag: "v{version}".to_owned(),
            repositories: Globs::of_repositories(repositories)?,
        })
    }

    /// Sets how a release's git tag is named. Default: `v{version}`.
    pub fn with_git_tag(self, template: &str) -> Result<Self, InvalidRule> {
        if !template.contains("{version}") {
            return Err(InvalidRule::new(template, "a template for git tags", "it lacks {version}"));
        }
        Ok(Self { git_tag: template.to_owned(), ..self })
    }

    /// The name of its Python package, such as `sglang` or `ai-dynamo`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its GitHub repository, as `owner/name`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The word by which tags name it.
    pub(crate) fn word(&self) -> &str {
        match self.name.as_str() {
            "tensorrt-llm" => "trtllm",
            "ai-dynamo" => "dynamo",
            name => name,
        }
    }

    pub(crate) fn git_tag(&self, version: &str) -> GitTag {
        GitTag::new(&self.source, self.git_tag.replace("{version}", version))
    }

    pub(super) fn known() -> Vec<Self> {
        KNOWN.iter().flat_map(|(name, source, repositories)| Self::new(name, source, *repositories)).collect()
    }

    pub(super) fn builds(&self, image: &ImageRef) -> bool {
        self.repositories.matches_repository(image)
    }
}

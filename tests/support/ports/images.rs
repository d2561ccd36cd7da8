//! A registry and the engines' git history.

use std::{collections::BTreeMap, sync::Mutex};

use inferx_registry::{
    Ancestry, CommitId, CommitRange, Digest, GitTag, ImageRef, Inspection, PlatformImage, PortError,
    PortErrorKind, Registry, Upstream,
};

/// Images for amd64 and arm64. A release with a commit has a git tag on that commit.
#[derive(Default)]
pub struct Images {
    images: Mutex<BTreeMap<ImageRef, (Digest, Option<CommitId>)>>,
    /// How many commits each release is ahead of this commit.
    behind_releases: BTreeMap<String, u64>,
}

impl Images {
    /// Pushes an image, or moves its tag. Without a digest in `image`, it gets one made of its name.
    pub fn push(&self, image: &str, commit: Option<&str>) {
        let parsed: ImageRef = image.parse().unwrap();
        let digest = parsed.digest().cloned().unwrap_or_else(|| Digest::of(image.as_bytes()));
        let commit = commit.map(|commit| commit.parse().unwrap());
        self.images.lock().unwrap().insert(parsed.without_digest(), (digest, commit));
    }

    pub fn with_ancestor(mut self, commit: &str, behind: u64) -> Self {
        self.behind_releases.insert(commit.into(), behind);
        self
    }

    fn find(&self, image: &ImageRef) -> Result<(Digest, Option<CommitId>), PortError> {
        let images = self.images.lock().unwrap();
        let mut alike = images.iter().filter(|(known, _)| known.name() == image.name());
        let found = alike.find(|(known, (digest, _))| match image.digest() {
            Some(wanted) => wanted == digest,
            None => known.tag() == image.tag(),
        });
        found.map(|(_, found)| found.clone()).ok_or_else(|| missing("registry", image))
    }
}

fn missing(service: &str, what: impl std::fmt::Display) -> PortError {
    PortError::new(PortErrorKind::NotFound, service, format!("{what} does not exist"))
}

impl Registry for Images {
    fn tags(&self, image: &ImageRef) -> Result<Vec<String>, PortError> {
        let images = self.images.lock().unwrap();
        let alike = images.keys().filter(|known| known.name() == image.name());
        let tags: Vec<_> = alike.filter_map(|known| known.tag().map(str::to_owned)).collect();
        let unknown = || PortError::new(PortErrorKind::NotFound, "registry", format!("no {}", image.name()));
        Some(tags).filter(|tags| !tags.is_empty()).ok_or_else(unknown)
    }

    fn digest(&self, image: &ImageRef) -> Result<Digest, PortError> {
        Ok(self.find(image)?.0)
    }

    fn inspect(&self, image: &ImageRef) -> Result<Inspection, PortError> {
        let (digest, commit) = self.find(image)?;
        let platform = |name: &str| {
            let mut platform = PlatformImage::new(name, Digest::of(format!("{digest} {name}").as_bytes()));
            let label = commit.iter().map(|it| ("org.opencontainers.image.revision".into(), it.to_string()));
            platform.labels.extend(label);
            platform
        };
        Ok(Inspection::new(digest.clone(), vec![platform("linux/amd64"), platform("linux/arm64")]))
    }
}

impl Upstream for Images {
    fn tag_commit(&self, tag: &GitTag) -> Result<CommitId, PortError> {
        let images = self.images.lock().unwrap();
        let released =
            |image: &ImageRef| image.tag().is_some_and(|it| it.split('-').next() == Some(&tag.name));
        let commit =
            images.iter().find(|(image, _)| released(image)).and_then(|(_, (_, commit))| commit.clone());
        commit.ok_or_else(|| missing("upstream", &tag.name))
    }

    fn compare(&self, range: &CommitRange) -> Result<Ancestry, PortError> {
        let ahead = self.behind_releases.get(range.base.as_str());
        ahead.map(|&ahead| Ancestry::new(ahead, 0)).ok_or_else(|| missing("upstream", &range.base))
    }
}

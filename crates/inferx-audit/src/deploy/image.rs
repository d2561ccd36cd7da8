//! An image as a file names it, and what becomes of that name.

use inferx_config::edit::image_misfit;
use inferx_registry::ImageRef;

use super::{command::Word, text::Text};

const FILE_ENDINGS: [&str; 5] = [".sif", ".simg", ".img", ".sqsh", ".squashfs"];

#[derive(Clone, Debug)]
pub(super) struct Image {
    /// Without a scheme or a user, and without a registry that is given from outside.
    pub(super) text: Text,
    /// `None` for an image file, and where a part of the name is given from outside.
    pub(super) reference: Option<ImageRef>,
    /// The repository, which may be known where the tag is not.
    pub(super) repository: Option<ImageRef>,
}

impl Image {
    pub(super) fn new(word: &Word) -> Self {
        let name = word.text.trim();
        let name = name.split_once("://").map_or(name, |(_, it)| it);
        // enroot takes a user before the registry.
        let name = name.rsplit_once('@').filter(|(_, it)| it.contains(['#', '/'])).map_or(name, |(_, it)| it);
        let after_registry =
            name.split_once('/').filter(|(host, rest)| host.starts_with('$') && rest.contains('/'));
        let word = word.part(after_registry.map_or(name, |(_, it)| it));
        let parse = |it: &str| it.parse().ok().filter(|_| !is_file(&word.text));
        let reference = parse(&word.text);
        let repository = word.known().rsplit_once([':', '@']).filter(|(_, tag)| !tag.contains('/'));
        let repository = reference.clone().or_else(|| parse(repository?.0));
        Self { text: word.text, reference, repository }
    }
}

pub(super) fn is_file(name: &str) -> bool {
    FILE_ENDINGS.iter().any(|it| name.ends_with(it))
}

/// Whether one is the other's repository or a mirror of it, and is built for the same GPUs.
pub(super) fn are_alike(own: &ImageRef, other: &ImageRef) -> bool {
    (mirrors(own, other) || mirrors(other, own))
        && (own.tag().is_none() || image_misfit(own, other).is_none())
}

fn mirrors(copy: &ImageRef, original: &ImageRef) -> bool {
    copy.repository().strip_suffix(original.repository()).is_some_and(|it| it.is_empty() || it.ends_with('/'))
}

/// The target, as a file that names `own` is to name it. A mirror of a public image stays that mirror.
pub(super) fn destination(own: &ImageRef, target: &ImageRef) -> ImageRef {
    let is_mirror = mirrors(own, target) && matches!(target.host(), "docker.io" | "nvcr.io");
    match target.tag().filter(|_| is_mirror).and_then(|tag| own.with_tag(tag).ok()) {
        Some(moved) => target.digest().map_or_else(|| moved.clone(), |it| moved.with_digest(it.clone())),
        None => target.spelled_like(own),
    }
}

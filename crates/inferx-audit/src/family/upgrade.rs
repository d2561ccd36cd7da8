//! What an audit is asked, and what it gives back.

use inferx_config::{edit::Note, files::Changes};
use inferx_registry::{CommitId, ImageRef};

use super::{Audit, Migration};

/// A move from a family's image to another.
#[derive(Clone, Debug)]
pub struct Upgrade {
    pub(super) old_image: Option<ImageRef>,
    pub(super) old_commit: Option<CommitId>,
    pub(super) new_image: ImageRef,
    pub(super) new_commit: Option<CommitId>,
}

impl Upgrade {
    /// From the image that the family has now, to `target`.
    pub fn to(target: ImageRef) -> Self {
        Self { old_image: None, old_commit: None, new_image: target, new_commit: None }
    }

    /// Names the image that the settings were written for, when the family has been bumped already.
    /// Without it, a family that has the target already has nothing to be compared with.
    #[must_use]
    pub fn with_old_image(self, image: ImageRef) -> Self {
        Self { old_image: Some(image), ..self }
    }

    /// Whether `image` is the target, with or without its digest.
    pub fn leads_to(&self, image: &ImageRef) -> bool {
        let target = &self.new_image;
        let one_is_bare = image.digest().is_none() || target.digest().is_none();
        image == target || one_is_bare && image.without_digest() == target.without_digest()
    }

    /// Gives the engine's commit in the old image. Without it, the tag says which source to read.
    #[must_use]
    pub fn with_old_commit(self, old_commit: Option<CommitId>) -> Self {
        Self { old_commit, ..self }
    }

    /// Gives the engine's commit in the target.
    #[must_use]
    pub fn with_new_commit(self, new_commit: Option<CommitId>) -> Self {
        Self { new_commit, ..self }
    }
}

/// The audit of one family, with its edits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audited {
    /// What was found.
    pub audit: Audit,
    /// The proven migrations. They have passed the scope guard, and leave the image as it is.
    pub changes: Changes,
}

/// The audits of several families, with their edits as one set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// What was found, in the order asked.
    pub audits: Vec<Audit>,
    /// The image, the migrations and the coupled pins of each family that can proceed, and nothing of
    /// the others.
    pub changes: Changes,
    /// The migrations of the others, for a person to finish. Alone they may break a family.
    pub unfinished: Changes,
    /// What a reviewer should know about the image edits.
    pub notes: Vec<Note>,
}

/// What a failed run's log says went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// The server rejected these flags or variables.
    Flags(Vec<String>),
    /// Python could not import this module, or a name from it.
    Module(String),
}

/// Proven edits that remove a [`Symptom`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The edits. They have passed the scope guard.
    pub changes: Changes,
    /// What they do, and why.
    pub migrations: Vec<Migration>,
}

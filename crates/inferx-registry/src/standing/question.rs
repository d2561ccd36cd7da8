//! Where an image stands: in its own repository, or in the one where its builds go on.

use pep440_rs::Version;

use super::{Listing, Reason, Standing, Status, choice::Chooser};
use crate::{
    Catalog, ImagePolicy, ImageRef, PortError, PortErrorKind, Timestamp, Toolkit,
    lookups::Lookups,
    tag::{beyond_fork, beyond_trials, releases_of},
};

/// An image, and what its successor is chosen with.
pub(crate) struct Question<'a> {
    pub(crate) image: &'a ImageRef,
    pub(crate) catalog: &'a Catalog,
    pub(crate) policy: &'a ImagePolicy,
    pub(crate) now: Timestamp,
    /// `None` if there is only a list of tags.
    pub(crate) lookups: Option<&'a Lookups<'a>>,
    /// Only lower versions than this are looked at.
    pub(crate) ceiling: Option<&'a Version>,
}

impl Question<'_> {
    /// The standing, given the tags of the image's repository.
    pub(crate) fn among(&self, listing: &Listing) -> Standing {
        self.or_beyond(self.choose(self.image, listing))
    }

    /// The standing among the tags of the repository's new name, if it has one.
    pub(crate) fn renamed(&self) -> Option<Standing> {
        let home = self.catalog.renamed(self.image).filter(|_| self.policy.hold().is_none())?;
        let listing = match self.lookups?.listing(self.catalog, &home) {
            Ok(listing) => listing,
            Err(error) => return Some(Standing::unknown(error)),
        };
        let (mut standing, tag) = (self.choose(&home, &listing), self.catalog.read(self.image)?);
        if standing.status == Status::Current && self.ceiling.is_none() {
            standing = match home.with_tag(tag.as_str()).ok().filter(|_| listing.contains(&tag)) {
                None => Standing::new(Status::NeedsDecision, Reason::NotListed),
                next => Standing { status: Status::Behind, next, suggestion: None, reasons: Vec::new() },
            };
        }
        standing.reasons.push(Reason::Renamed { repository: home.name() });
        Some(standing)
    }

    /// `own`, unless that leads nowhere and the project's repository of releases has something to suggest.
    pub(crate) fn or_beyond(&self, mut own: Standing) -> Standing {
        let is_open = own.next.is_none() && own.suggestion.is_none() && own.status != Status::Held;
        let Some((lookups, home)) =
            self.lookups.filter(|_| is_open).and_then(|it| Some((it, self.beyond(it)?)))
        else {
            return own;
        };
        let mut there = match lookups.listing(self.catalog, &home) {
            Ok(listing) => self.choose(&home, &listing),
            Err(error) => {
                own.reasons
                    .extend(tells(&error).then(|| Reason::NotAsked { repository: home.name(), error }));
                return own;
            }
        };
        let Some(suggestion) = there.next.clone().or_else(|| there.suggestion.clone()) else { return own };
        there.reasons.push(Reason::OtherRepository { repository: home.name() });
        there.next = there.next.filter(|_| self.policy.follows_suggestions());
        match &there.next {
            Some(next) if !there.is_suggested() => {
                there.reasons.insert(0, Reason::Suggested { tag: next.selector().to_owned() });
            }
            None if there.status == Status::Behind => {
                there.status = Status::NeedsDecision;
                there.reasons.push(Reason::NearestRelease { tag: suggestion.selector().to_owned() });
            }
            _ => {}
        }
        Standing { suggestion: Some(suggestion), ..there }
    }

    fn beyond(&self, lookups: &Lookups<'_>) -> Option<ImageRef> {
        let tag = self.catalog.read(self.image);
        if let Some(project) = self.catalog.publisher(self.image) {
            // A release that one of a project's repositories lacks may be in the other.
            let other = || {
                releases_of(
                    project.word(),
                    self.catalog.variants(self.image)(tag.as_ref()?).vendor,
                    self.image,
                )
            };
            let other = || self.ceiling.and_then(|_| other()).filter(|it| it.name() != self.image.name());
            return beyond_trials(self.image).or_else(other);
        }
        let tag = tag?;
        let vendor = || {
            let toolkit = tag.toolkit().or_else(|| Toolkit::in_image(&lookups.inspect(self.image).ok()?))?;
            Some(self.catalog.variants(self.image)(&tag).with_toolkit(toolkit).vendor)
        };
        beyond_fork(self.image, &tag, vendor)
    }

    /// The choice among the tags of `home`.
    fn choose(&self, home: &ImageRef, listing: &Listing) -> Standing {
        if let Some(note) = self.policy.hold() {
            return Standing::new(Status::Held, Reason::Hold { note: note.to_owned() });
        }
        let Some(tag) = &self.catalog.read(self.image) else {
            return Standing::new(Status::NeedsDecision, Reason::NoTag);
        };
        let lower = self.ceiling.map(|ceiling| listing.below(ceiling));
        Chooser::new(self, tag, home, lower.as_ref().unwrap_or(listing)).standing()
    }
}

/// Whether an error says more than that there is no such thing to ask about.
fn tells(error: &PortError) -> bool {
    !matches!(error.kind(), PortErrorKind::NotFound | PortErrorKind::NotRecorded)
}

//! The entry point: finds the source of both images, and has a deployment reviewed between them.

use std::{cell::RefCell, collections::BTreeSet, fmt};

use inferx_registry::{CommitId, ImageRef, PortError, TagKind, Upstream};

use super::{
    Deployment, Doubt, Finding, Item, ModelSupport, Omission, Policy, Process, Review, Upgrade,
    comparison::Comparison,
    history::History,
    sources::{self, ImageName, Side, Sources},
};
use crate::engine::{Engine, Engines, Revision, Version};

/// Checks deployments. It remembers the sources that it reads, so use one for many.
pub struct Checker<'a> {
    sources: Sources<'a>,
    pub(crate) policy: &'a Policy,
}

impl<'a> Checker<'a> {
    /// A checker that reads the engines' source through `engines`.
    pub fn new(engines: &'a dyn Engines, policy: &'a Policy) -> Self {
        Self { sources: Sources::new(engines), policy }
    }

    /// Lets it ask where a commit lies in its history: a pinned Dynamo's, or a nightly's whose source cannot be had.
    #[must_use]
    pub fn with_upstream(mut self, upstream: &'a dyn Upstream) -> Self {
        self.sources.history = History::new(upstream);
        self
    }

    /// Checks a deployment's settings against the target, and finds the edits that it needs. The error says
    /// why nothing could be checked.
    pub fn review<'r>(
        &'r self,
        mut deployment: Deployment,
        upgrade: &'r Upgrade,
    ) -> Result<Review<'r>, Omission> {
        let engine = deployment.engine;
        let target = self.name(engine, &upgrade.new_image, upgrade.new_commit.as_ref(), Some(upgrade))?;
        if let Some(other) = target.engine.filter(|other| *other != engine) {
            return Err(Omission::Misfit(format!("the target is an image of another engine, {other}")));
        }
        let new = self.sources.target(engine, &target).map_err(|error| match sources::must_wait(&error) {
            true => Omission::Unreachable(error),
            false => Omission::NoSource(error.message().to_owned()),
        })?;
        if deployment.invocations.iter().all(|it| it.is_idle || it.process == Process::Frontend) {
            return Err(Omission::NoLaunchFile);
        }
        let old_image = upgrade.old_image.as_ref().or(deployment.image.as_ref());
        let is_same_image = old_image.is_some_and(|it| upgrade.leads_to(it));
        let (old_name, old) = match old_image {
            Some(image) if !is_same_image => {
                let (name, side) = self.read(engine, image, upgrade.old_commit.as_ref(), Some(upgrade))?;
                (Some(name), side)
            }
            _ => (None, is_same_image.then(|| new.clone())),
        };
        let (old_release, old_commit) = old_name.map(|it| (it.version, it.commit)).unwrap_or_default();
        let mut interim =
            old_commit.filter(|_| old.is_none()).map_or(Vec::new(), |it| self.sources.around(&it, &new));
        let has_one_neighbour = interim.len() == 1;
        let old = old.or_else(|| (!interim.is_empty()).then(|| interim.remove(0)));
        let knows_old_variables = old.is_some() && !has_one_neighbour;
        let is_untold = |image: &&ImageRef| {
            old.is_none() && old_release.is_none() && self.policy.catalog().publisher(image).is_none()
        };
        if let Some(image) = old_image.filter(is_untold) {
            let subject = image.without_digest().to_string();
            deployment.doubts.push(Finding::unknown(Doubt::VendorsImage, &subject, &deployment.location));
        }
        let mut has_unread_drift = false;
        let present = deployment.image.iter().chain(&deployment.drifted);
        for image in present.filter(|it| Some(*it) != old_image && !upgrade.leads_to(it)) {
            let (_, side) = self.read(engine, image, None, Some(upgrade))?;
            has_unread_drift |= side.is_none() && deployment.drifted.contains(image);
            interim.extend(side);
        }
        let required = &new.surface.requirements;
        let before = old.iter().filter(|_| !required.is_empty()).map(|old| &old.surface.requirements);
        let dropped = before.flat_map(|it| it.difference(required)).cloned().collect();
        let old_tag = old_image.and_then(|it| self.policy.catalog().read(it));
        let is_branch_build =
            old_tag.is_some_and(|it| it.kind() == TagKind::Preview || it.commit().is_some());
        let mut comparison = Comparison {
            dropped,
            shipped_dynamo: target.dynamo.clone().map(Revision::Release),
            engine,
            upgrade,
            policy: self.policy,
            leaves_preview: (old_release.is_none() || is_branch_build) && !is_same_image,
            old_version: old
                .as_ref()
                .filter(|_| knows_old_variables)
                .map_or(old_release, |it| it.version.clone()),
            knows_old_variables,
            is_same_image,
            is_unplaced: target.version.is_none() && new.is_approximate(),
            old,
            interim,
            has_unread_drift,
            new,
            given: BTreeSet::new(),
            sources: &self.sources,
            earlier: Default::default(),
            failure: RefCell::default(),
        };
        for invocation in &mut deployment.invocations {
            let doubts = comparison.split(invocation);
            if !invocation.is_idle {
                deployment.doubts.extend(doubts);
                comparison.given.extend(invocation.settings.iter().map(|it| it.item.name.clone()));
            }
        }
        Ok(Review::new(comparison, deployment)?)
    }

    /// The release that is nearest before a nightly's commit, or else after it. It needs
    /// [the history](Self::with_upstream), and is `None` for a branch's commit.
    pub fn release_near(&self, engine: Engine, commit: &CommitId) -> Option<Version> {
        self.sources.releases_around(engine, commit, None).into_iter().next()
    }

    /// Whether an image's own source shows that all these settings work there.
    pub(crate) fn takes(&self, engine: Engine, image: &ImageRef, settings: &[Item]) -> bool {
        let side = self.read(engine, image, None, None).ok().and_then(|(_, side)| side);
        side.is_some_and(|side| !side.is_approximate() && settings.iter().all(|it| side.takes(it)))
    }

    /// Whether an image's source registers a model, given its name and its short name.
    pub(crate) fn model_support(
        &self,
        engine: Engine,
        image: &ImageRef,
        model: &str,
        prefix: &str,
    ) -> ModelSupport {
        let side = self.read(engine, image, None, None).ok().and_then(|(_, side)| side);
        side.map_or(ModelSupport::Unknown, |side| ModelSupport::of(self.policy, None, &side, model, prefix))
    }

    fn name(
        &self,
        engine: Engine,
        image: &ImageRef,
        commit: Option<&CommitId>,
        upgrade: Option<&Upgrade>,
    ) -> Result<ImageName, PortError> {
        let name = ImageName::read(&self.sources, self.policy.catalog(), engine, image, commit)?;
        Ok(name.with_contents(engine, upgrade.and_then(|it| it.contents.get(image))))
    }

    /// What an image's name says, and its source. A source that is only unreachable is an error.
    fn read(
        &self,
        engine: Engine,
        image: &ImageRef,
        commit: Option<&CommitId>,
        upgrade: Option<&Upgrade>,
    ) -> Result<(ImageName, Option<Side>), PortError> {
        let name = self.name(engine, image, commit, upgrade)?;
        match self.sources.image(engine, &name) {
            Err(error) if sources::must_wait(&error) => Err(error),
            side => Ok((name, side.ok())),
        }
    }
}

impl fmt::Debug for Checker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker").field("policy", self.policy).finish_non_exhaustive()
    }
}

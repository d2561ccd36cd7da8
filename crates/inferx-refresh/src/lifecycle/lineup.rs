//! The images that could have served a run, and what is known of each.

use inferx_audit::{
    check::Build,
    engine::{Engine, Revision, Version},
};
use inferx_config::{engine::Names, launch::Launches, repo::Repository};
use inferx_registry::{CommitId, Digest, ImageRef, PortError};
use inferx_report::pull::Serving;

use super::{Acted, Driver};
use crate::{
    Dispatch,
    diagnose::Sightings,
    journal::{Purpose, Refresh},
    serving::Lineup,
};

/// An image, and the commit of its engine if that is known.
type Image<'a> = (&'a ImageRef, Option<&'a CommitId>);

/// The images of one run.
struct Cast<'a> {
    /// The one that should have served it.
    target: Image<'a>,
    digest: Option<Digest>,
    /// Those that should have served other families in it.
    beside: Vec<Image<'a>>,
    /// Those that it is compared with.
    rivals: Vec<Image<'a>>,
}

impl Driver<'_> {
    /// Whether the target served the run.
    pub(super) fn serving(&self, refresh: &Refresh, dispatch: &Dispatch, seen: &Sightings) -> Acted<Serving> {
        let claim = &refresh.claim;
        let mut rivals: Vec<_> = dispatch.candidate.families().map(|it| old_image(refresh, it)).collect();
        let is_group = rivals.len() > 1;
        rivals.retain(|(old, _)| **old != claim.image && !(is_group && is_target(refresh, old)));
        let target = (&claim.image, claim.new_commit.as_ref());
        let cast = Cast { target, digest: Some(claim.digest.clone()), beside: Vec::new(), rivals };
        self.served(refresh, dispatch, cast, seen)
    }

    /// Whether the old images served the run that measures them.
    pub(super) fn baseline_serving(
        &self,
        refresh: &Refresh,
        purpose: Purpose,
        dispatch: &Dispatch,
        seen: &Sightings,
    ) -> Acted<Serving> {
        let (claim, repository) = (&refresh.claim, self.ports.repository_at(&dispatch.head)?);
        let families = if purpose == Purpose::Baseline {
            self.unmeasured(refresh, &repository)?
        } else {
            self.families(refresh, &repository)?
        };
        let mut beside: Vec<_> = families.iter().map(|it| old_image(refresh, it.name())).collect();
        let has_new = beside.iter().any(|(old, _)| is_target(refresh, old));
        let rivals = Vec::from_iter((!has_new).then_some((&claim.image, claim.new_commit.as_ref())));
        let Some(target) = beside.pop() else { return Ok(Serving::Unproven) };
        beside.retain(|(old, _)| *old != target.0);
        let digest = if seen.pulls.is_empty() { None } else { self.digest_of(target.0)? };
        self.served(refresh, dispatch, Cast { target, digest, beside, rivals }, seen)
    }

    /// Only what the logs give a use for is looked up.
    fn served(
        &self,
        refresh: &Refresh,
        dispatch: &Dispatch,
        cast: Cast<'_>,
        seen: &Sightings,
    ) -> Acted<Serving> {
        let Cast { target: (image, commit), digest, beside, rivals } = cast;
        let repository = self.ports.repository_at(&dispatch.head)?;
        let families = self.families(refresh, &repository)?;
        let engine =
            Names::find(families.first().map_or("", |it| it.framework())).and_then(|(engine, _)| engine);
        let mut lineup = Lineup::new(engine, image.clone(), digest);
        for (rival, _) in rivals.iter().filter(|_| !seen.pulls.is_empty()) {
            lineup.old_digests.extend(self.digest_of(rival)?);
        }
        if engine.is_none() || seen.startups.is_empty() {
            return Ok(lineup.judge(seen));
        }

        let lines = self.launch_lines(refresh, &repository)?;
        let mut named = named_images(&lines);
        // A file that still names the old image is how the old engine comes to serve.
        let own = rivals.iter().map(|(rival, _)| *rival).chain([image]);
        own.for_each(|own| named.retain(|it| it.without_digest() != own.without_digest()));
        let names = named.iter().chain([image]).map(ImageRef::repository);
        let names = names.chain(families.iter().map(|it| it.framework()));
        lineup.partners = names.filter_map(Engine::named).chain(started_engines(&lines)).collect();

        if let Some(engine) = engine.filter(|&engine| seen.startups.iter().any(|it| it.engine == engine)) {
            let build = |(image, commit): Image<'_>| {
                Build::of(&*self.ports.engines, &self.policy.catalog, engine, image, commit)
            };
            lineup.target = build((image, commit))?;
            lineup.old = rivals.iter().map(|&it| build(it)).collect::<Result<_, _>>()?;
            let project =
                |image: &ImageRef| self.policy.catalog.project(image).map(|it| it.name().to_owned());
            named.retain(|it| {
                it.name() == image.name() || project(it).is_some_and(|it| Some(it) == project(image))
            });
            for role in named.iter().map(|it| (it, None)).chain(beside.iter().copied()) {
                lineup.roles.push(build(role)?);
            }
            let has_whole_list = seen.startups.iter().any(|it| it.lists_every_setting);
            if let Some(version) =
                lineup.target.version.as_ref().filter(|_| has_whole_list && lineup.target.is_release)
            {
                lineup.neighbours = self.neighbours(engine, version)?;
            }
        }
        Ok(lineup.judge(seen))
    }

    fn digest_of(&self, image: &ImageRef) -> Result<Option<Digest>, PortError> {
        let asked = || unless_lasting(self.ports.registry.digest(image));
        image.digest().map_or_else(asked, |it| Ok(Some(it.clone())))
    }

    /// The families' entries and launch files, without their comments.
    fn launch_lines(&self, refresh: &Refresh, repository: &Repository) -> Acted<Vec<String>> {
        let (families, mut texts) = (self.families(refresh, repository)?, Vec::new());
        let launches = Launches::of_families(repository, families.iter().copied());
        for family in families {
            texts.push(serde_json::to_string(&family.node()).unwrap_or_default());
            for path in launches.of(family).files()? {
                texts.extend(
                    repository.files().read(&path)?.map(|it| String::from_utf8_lossy(&it).into_owned()),
                );
            }
        }
        let lines = texts.iter().flat_map(|it| it.lines()).filter(|line| !line.trim_start().starts_with('#'));
        Ok(lines.map(str::to_owned).collect())
    }

    /// The plain releases before and after `version`, as far as they can be had.
    fn neighbours(&self, engine: Engine, version: &Version) -> Result<Vec<Build>, PortError> {
        let mut releases = unless_lasting(self.ports.engines.releases(engine))?.unwrap_or_default();
        releases.retain(|it| !it.to_string().contains(char::is_alphabetic));
        let nearest = [releases.iter().rfind(|&it| it < version), releases.iter().find(|&it| it > version)];
        let build = |release: &Version| {
            let mut build = Build::default();
            build.surface =
                unless_lasting(self.ports.engines.surface(engine, &Revision::Release(release.clone())))?;
            (build.version, build.is_release, build.is_exact) = (Some(release.clone()), true, true);
            Ok(build)
        };
        nearest.into_iter().flatten().map(build).collect()
    }
}

fn old_image<'a>(refresh: &'a Refresh, family: &str) -> Image<'a> {
    let claim = &refresh.claim;
    (claim.subject.old_image_of(family), claim.sibling_commits.get(family).or(claim.old_commit.as_ref()))
}

/// Whether `image` is the new one, with or without its digest.
fn is_target(refresh: &Refresh, image: &ImageRef) -> bool {
    let claim = &refresh.claim;
    image
        .digest()
        .map_or_else(|| image.without_digest() == claim.image.without_digest(), |it| *it == claim.digest)
}

fn named_images(lines: &[String]) -> Vec<ImageRef> {
    let words =
        lines.iter().flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'=,{}[]".contains(c)));
    let mut images = Vec::new();
    for image in words.filter(|word| word.contains(':')).filter_map(|word| word.parse::<ImageRef>().ok()) {
        if !images.contains(&image) {
            images.push(image);
        }
    }
    images
}

/// The engines that a command starts, or that a recipe gives as an `engine`.
fn started_engines(lines: &[String]) -> impl Iterator<Item = Engine> {
    Engine::ALL.iter().copied().filter(move |&engine| {
        lines.iter().any(|line| {
            let given = line
                .trim()
                .strip_prefix("engine:")
                .and_then(|it| Engine::named(it.trim_matches([' ', '"', '\''])));
            given == Some(engine) || engine.profile().names.commands.iter().any(|it| line.contains(it))
        })
    })
}

fn unless_lasting<T>(answer: Result<T, PortError>) -> Result<Option<T>, PortError> {
    match answer {
        Err(error) if error.is_transient() => Err(error),
        answer => Ok(answer.ok()),
    }
}

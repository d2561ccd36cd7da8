//! Finds the source that stands for an image.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use inferx_registry::{Catalog, CommitId, Contents, ImageRef, PortError, PortErrorKind, TagKind};

use super::{Basis, Citation, Fidelity, defaults::Change, history::History, likeness::Lookalike};
use crate::{
    Memo,
    engine::{
        Dynamo, Engine, Engines, Flag, Origin, Reach, Resolution, Revision, Surface, Variable, Version,
    },
};

pub(super) type Imports = Vec<(Reach, String)>;
type Answers<K, V> = Memo<K, Result<V, PortError>>;

/// What has been looked up in one surface. A fleet asks the same few things thousands of times.
#[derive(Default)]
pub(super) struct Lookups {
    /// The flag that each spelling names, by its index, with the index of the option among its own.
    spellings: Memo<String, Option<(usize, usize)>>,
    /// Each variable's index.
    variables: OnceLock<HashMap<String, usize>>,
    pub(super) lookalikes: Memo<String, Option<Lookalike>>,
    /// The defaults that have changed since each earlier revision.
    pub(super) defaults: Memo<Revision, Arc<[Change]>>,
}

/// The port, with each question asked once. That matters most for those that fail slowly.
pub(super) struct Sources<'a> {
    pub(super) engines: &'a dyn Engines,
    pub(super) history: History<'a>,
    surfaces: Answers<(Engine, Revision), (Arc<Surface>, Arc<Lookups>)>,
    releases: Answers<Engine, Arc<[Version]>>,
    dynamos: Answers<(Engine, Revision), Arc<Dynamo>>,
    broken: Answers<(Engine, Revision, Revision), Imports>,
}

/// An engine's source at one revision.
#[derive(Clone)]
pub(super) struct Side {
    pub(super) surface: Arc<Surface>,
    pub(super) lookups: Arc<Lookups>,
    pub(super) basis: Basis,
    /// The release that it is or follows, if known.
    pub(super) version: Option<Version>,
}

/// What an image's name says about the engine in it.
pub(super) struct ImageName {
    pub(super) engine: Option<Engine>,
    pub(super) version: Option<Version>,
    /// The release of Dynamo that it holds, if it is one of Dynamo's own images.
    pub(super) dynamo: Option<Version>,
    pub(super) commit: Option<CommitId>,
    /// Whether it is a nightly, a preview or a vendor's build, and so differs from any release.
    pub(super) is_build: bool,
    /// Whether its tag has a version of its own, and not the engine's.
    pub(super) is_vendors: bool,
}

impl Side {
    /// The flag that a spelling names, and the option that it stands for.
    pub(super) fn flag(&self, spelling: &str) -> Option<(&Flag, &str)> {
        let flags = &self.surface.flags;
        let find = || {
            let Resolution::Flag { flag, option } = self.surface.resolve(spelling) else { return None };
            let at = flags.iter().position(|other| std::ptr::eq(other, flag))?;
            Some((at, flag.options.iter().position(|other| other == option)?))
        };
        let (at, option) = self.lookups.spellings.get(spelling.to_owned(), find)?;
        Some((&flags[at], &flags[at].options[option]))
    }

    /// The flag that a spelling names, unless that stops the launch.
    pub(super) fn accepted(&self, spelling: &str) -> Option<&Flag> {
        self.flag(spelling).map(|(flag, _)| flag).filter(|flag| flag.rejection.is_none())
    }

    /// The variable of just this name.
    pub(super) fn variable(&self, name: &str) -> Option<&Variable> {
        let all = &self.surface.variables;
        let index =
            self.lookups.variables.get_or_init(|| all.iter().map(|it| it.name.clone()).zip(0..).collect());
        all.get(*index.get(name)?)
    }

    /// The first line of a module's file, or of a package's.
    pub(super) fn cite_module(&self, name: &str, is_package: bool) -> Citation {
        let end = if is_package { "/__init__.py" } else { ".py" };
        self.cite(&Origin::new(name.replace('.', "/") + end, 1))
    }

    /// The file of the engine's repository that lists what it requires.
    pub(super) fn cite_requirements(&self) -> Citation {
        let file =
            if self.surface.engine == Engine::Vllm { "requirements/cuda.txt" } else { "pyproject.toml" };
        self.cite(&Origin::new(format!("{}/../{file}", self.surface.engine.profile().module), 1))
    }

    pub(super) fn cite(&self, origin: &Origin) -> Citation {
        Citation { revision: self.basis.revision.clone(), origin: origin.clone() }
    }

    pub(super) fn is_approximate(&self) -> bool {
        self.basis.fidelity == Fidelity::Approximate
    }
}

/// Whether asking again later may bring the answer, so that going on without it would be a guess.
pub(super) fn must_wait(error: &PortError) -> bool {
    error.is_transient() || error.kind() == PortErrorKind::NotRecorded
}

impl<'a> Sources<'a> {
    pub(super) fn new(engines: &'a dyn Engines) -> Self {
        let (surfaces, releases, dynamos, broken) = Default::default();
        Self { engines, history: History::default(), surfaces, releases, dynamos, broken }
    }

    pub(super) fn releases(&self, engine: Engine) -> Result<Arc<[Version]>, PortError> {
        self.releases.get(engine, || self.engines.releases(engine).map(Arc::from))
    }

    pub(super) fn release(&self, engine: Engine, version: &Version) -> Result<Side, PortError> {
        self.read(engine, Revision::Release(version.clone()), Fidelity::Release, Some(version))
    }

    fn read(
        &self,
        engine: Engine,
        revision: Revision,
        fidelity: Fidelity,
        version: Option<&Version>,
    ) -> Result<Side, PortError> {
        let read = || Ok((self.engines.surface(engine, &revision)?, Arc::default()));
        let (surface, lookups) = self.surfaces.get((engine, revision.clone()), read)?;
        let version = version.or(surface.version.as_ref()).cloned();
        Ok(Side { surface, lookups, basis: Basis { revision, fidelity }, version })
    }

    pub(super) fn dynamo(&self, engine: Engine, revision: &Revision) -> Result<Arc<Dynamo>, PortError> {
        self.dynamos.get((engine, revision.clone()), || self.engines.dynamo(engine, revision))
    }

    /// What Dynamo imports and the engine lacks, each once, with when it is first needed.
    pub(super) fn broken(
        &self,
        engine: Engine,
        revision: &Revision,
        dynamo: &Revision,
    ) -> Result<Imports, PortError> {
        self.broken.get((engine, revision.clone(), dynamo.clone()), || {
            let all = self.engines.broken_imports(engine, revision, dynamo)?;
            let mut imports: Imports = all.iter().map(|it| (it.import.reach, it.to_string())).collect();
            imports.sort_by(|a, b| (&a.1, a.0).cmp(&(&b.1, b.0)));
            imports.dedup_by(|later, first| later.1 == first.1);
            Ok(imports)
        })
    }

    /// The image's commit, else its release, else the release that its `.postN` mends.
    pub(super) fn image(&self, engine: Engine, name: &ImageName) -> Result<Side, PortError> {
        let named = if name.is_build { Fidelity::Approximate } else { Fidelity::Release };
        let choices = [
            (name.commit.clone().map(Revision::Commit), Fidelity::Exact),
            (name.version.clone().map(Revision::Release), named),
            (name.version.as_ref().and_then(without_post).map(Revision::Release), Fidelity::Approximate),
        ];
        let mut failure: Option<PortError> = None;
        for (revision, fidelity) in choices.into_iter().filter_map(|(it, fidelity)| Some((it?, fidelity))) {
            match self.read(engine, revision, fidelity, name.version.as_ref()) {
                Ok(side) => return Ok(side),
                Err(error) => failure = failure.filter(must_wait).or(Some(error)),
            }
        }
        let unnamed = match name.is_vendors {
            true => format!(
                "it is a vendor's image, and no label, variable or build step of it is known to name a version of \
                 {engine}; if its tags do, declare it under [[images.projects]]"
            ),
            false => format!("the image names neither a version nor a commit of {engine}"),
        };
        Err(failure.unwrap_or_else(|| PortError::new(PortErrorKind::NotFound, "engines", unnamed)))
    }

    /// The releases next to a nightly whose own source cannot be had, the earlier first. The target alone
    /// would show no change, and so stands in for nothing.
    pub(super) fn around(&self, commit: &CommitId, target: &Side) -> Vec<Side> {
        let (engine, last) = (target.surface.engine, target.version.as_ref());
        let read = |it: &Version| {
            self.read(engine, Revision::Release(it.clone()), Fidelity::Approximate, Some(it)).ok()
        };
        let sides = Vec::from_iter(self.releases_around(engine, commit, last).iter().filter_map(read));
        if sides.iter().all(|it| it.version.as_ref() == last) { Vec::new() } else { sides }
    }

    /// The releases next to a commit, the earlier first. None is later than `last`.
    pub(super) fn releases_around(
        &self,
        engine: Engine,
        commit: &CommitId,
        last: Option<&Version>,
    ) -> Vec<Version> {
        let all = engine.profile().has_regular_releases.then(|| self.releases(engine).ok()).flatten();
        let is_step = |it: &&Version| {
            !it.is_prerelease() && without_post(it).is_none() && last.is_none_or(|last| *it <= last)
        };
        let steps = Vec::from_iter(all.iter().flat_map(|all| all.iter()).filter(is_step));
        self.history.around(engine, commit, &steps).into_iter().cloned().collect()
    }

    /// As [`Self::image`]. A target that names no release is a new build: the newest release stands in.
    pub(super) fn target(&self, engine: Engine, name: &ImageName) -> Result<Side, PortError> {
        self.image(engine, name).or_else(|error| {
            if name.version.is_some()
                || name.is_vendors
                || must_wait(&error)
                || !engine.profile().has_regular_releases
            {
                return Err(error);
            }
            let newest =
                self.releases(engine)?.iter().rfind(|it| !it.is_prerelease()).cloned().ok_or(error)?;
            self.read(engine, Revision::Release(newest.clone()), Fidelity::Approximate, Some(&newest))
        })
    }
}

impl ImageName {
    pub(super) fn read(
        sources: &Sources<'_>,
        catalog: &Catalog,
        engine: Engine,
        image: &ImageRef,
        commit: Option<&CommitId>,
    ) -> Result<Self, PortError> {
        let (tag, project) = (catalog.read(image), catalog.project(image).map(|it| it.name()));
        let preview = image.tag().and_then(Version::of_preview);
        let version = preview.or_else(|| tag.as_ref()?.version()?.parse().ok());
        // Such an image is numbered as Dynamo is, and holds the engine that its Dynamo asks for.
        if project == Some("ai-dynamo") {
            let own: Option<Version> = version;
            let dynamo = match own.clone().map(|it| sources.dynamo(engine, &Revision::Release(it))) {
                Some(Err(error)) if must_wait(&error) => return Err(error),
                found => found.and_then(Result::ok),
            };
            let version = dynamo.and_then(|dynamo| pinned_version(dynamo.engine_pin.as_deref()?));
            return Ok(Self {
                engine: Engine::named(image.repository()),
                version,
                dynamo: own,
                commit: None,
                is_build: true,
                is_vendors: true,
            });
        }
        let is_vendors = catalog.publisher(image).and_then(|it| Engine::named(it.name())).is_none();
        Ok(Self {
            engine: project.and_then(Engine::named),
            version: version.filter(|_| !is_vendors),
            dynamo: None,
            commit: commit.or_else(|| tag.as_ref()?.commit()).cloned(),
            is_build: is_vendors || tag.is_none_or(|tag| tag.kind() != TagKind::Release),
            is_vendors,
        })
    }

    /// Adds what the image says of itself. In the engine's own images, only a commit adds to the tag.
    pub(super) fn with_contents(mut self, engine: Engine, contents: Option<&Contents>) -> Self {
        let Some(stated) = contents.and_then(|it| it.of(engine.package())) else { return self };
        if self.is_vendors {
            self.version = stated.version.as_ref().and_then(|it| it.parse().ok()).or(self.version);
            self.commit = stated.commit.clone().or(self.commit);
        } else if self.is_build {
            self.commit = self.commit.or_else(|| stated.commit.clone());
        }
        self
    }
}

/// The version in a constraint such as `==0.5.18`.
pub(super) fn pinned_version(constraint: &str) -> Option<Version> {
    constraint.trim_start_matches(['=', '>', '~', ' ']).split(',').next()?.trim().parse().ok()
}

pub(super) fn without_post(version: &Version) -> Option<Version> {
    version.to_string().split_once(".post")?.0.parse().ok()
}

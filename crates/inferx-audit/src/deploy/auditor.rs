//! The entry point: picks the containers that move, has their commands checked, and edits the files.

use std::{collections::HashSet, fmt, slice, sync::Arc};

use indexmap::{IndexMap, IndexSet};
use inferx_config::{
    files::{Changes, Files},
    yaml::Location,
};
use inferx_registry::ImageRef;

use super::{
    command::{Command, Variable, Word},
    edit::{self, Splice},
    image::{are_alike, destination},
    invocation::invocation,
    reader::{Container, Found},
    reading::{Reading, has_maps},
    survey::FileSurvey,
};
use crate::{
    check::{Audit, Checker, Deployment, Doubt, Finding, Kind, Omission, Policy, Upgrade, Verdict},
    engine::{Engine, Engines},
    family::Survey,
};

/// By file and image.
type Groups<'a> = IndexMap<(&'a str, Option<ImageRef>), Group<'a>>;

/// What is to be audited.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The files that were named. Each must start the engine.
    pub files: Vec<String>,
    /// Each folder that was named, with the files in it. One of those must start the engine.
    pub folders: Vec<(String, Vec<String>)>,
    /// The target image.
    pub to: ImageRef,
    /// The image that the settings were written for. Containers of its repository move too.
    pub from: Option<ImageRef>,
}

/// Audits deployment files, and migrates them.
pub struct FileAuditor<'a> {
    files: Arc<dyn Files>,
    checker: Checker<'a>,
    complete: &'a dyn Fn(Upgrade, Option<&ImageRef>) -> Upgrade,
}

/// The containers of one file that run one image.
#[derive(Default)]
struct Group<'a> {
    containers: Vec<&'a Container>,
    /// Each with its place among the commands of its file.
    commands: Vec<(usize, &'a Command)>,
    /// What its containers run that may start an engine, and was not read.
    unread: Vec<Finding>,
}

/// One audit in progress.
struct Run<'a> {
    auditor: &'a FileAuditor<'a>,
    request: &'a Request,
    paths: &'a [String],
    found: &'a Found,
}

impl Request {
    /// Files and folders are set by field.
    pub fn to(target: ImageRef) -> Self {
        Self { files: Vec::new(), folders: Vec::new(), to: target, from: None }
    }

    fn engine(&self) -> Option<Engine> {
        [&self.to].into_iter().chain(&self.from).find_map(|it| Engine::named(it.repository()))
    }

    fn read(&self, files: Arc<dyn Files>, paths: &[String], context: &[String]) -> Found {
        let vllm = self.from.clone().filter(|_| self.engine() == Some(Engine::Vllm));
        Reading::with(files, paths, context, vllm).0
    }
}

impl<'a> FileAuditor<'a> {
    /// An auditor that reads the engines' source through `engines`.
    pub fn new(files: Arc<dyn Files>, engines: &'a dyn Engines, policy: &'a Policy) -> Self {
        Self { files, checker: Checker::new(engines, policy), complete: &|upgrade, _| upgrade }
    }

    /// Lets `complete` add what a registry knows to each upgrade. It is given the old image too.
    #[must_use]
    pub fn with_provenance(self, complete: &'a dyn Fn(Upgrade, Option<&ImageRef>) -> Upgrade) -> Self {
        Self { complete, ..self }
    }

    /// Checks the files against the target, and migrates the settings that it must and can.
    pub fn audit(&self, request: &Request) -> FileSurvey {
        let in_folders = request.folders.iter().flat_map(|(_, files)| files);
        let paths =
            Vec::from_iter(IndexSet::<String>::from_iter(request.files.iter().chain(in_folders).cloned()));
        let found = request.read(Arc::clone(&self.files), &paths, &paths);
        Run { auditor: self, request, paths: &paths, found: &found }.survey()
    }
}

impl fmt::Debug for FileAuditor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checker.fmt(f)
    }
}

impl<'a> Run<'a> {
    fn survey(&self) -> FileSurvey {
        let (groups, mut notes) = self.groups();
        let (mut audits, mut migrations, mut images) = (Vec::new(), Vec::new(), Vec::new());
        let audited = groups.iter().filter(|(_, it)| !it.commands.is_empty());
        let audited: HashSet<_> = audited.filter_map(|((_, image), _)| image.as_ref()).collect();
        let mut moving = Vec::<&'a Container>::new();
        for ((file, image), group) in &groups {
            let is_idle = group.commands.is_empty() && group.unread.is_empty();
            let at = &group.containers[0].location;
            let name = match (image, groups.keys().filter(|(other, _)| other == file).count()) {
                (Some(image), 2..) => name_with_image(file, image),
                _ => (*file).to_owned(),
            };
            match image {
                Some(image) if is_idle && !audited.contains(image) => {
                    notes.extend(
                        (!self.has_target(image))
                            .then(|| format!("{at}: {image} starts no server, and is left alone")),
                    );
                    continue;
                }
                Some(image) if is_idle => {
                    notes.extend(
                        (!self.has_target(image)).then(|| {
                            format!("{at}: {image} starts no server here, and moves with the others")
                        }),
                    );
                }
                None if is_idle => continue,
                _ => {
                    let (audit, splices) = self.audit(&name, file, image.as_ref(), group);
                    audits.push(((*file).to_owned(), audit));
                    migrations.extend(splices);
                }
            }
            for container in &group.containers {
                match self.move_image(container, &mut notes) {
                    Ok(splice) => images.extend(splice),
                    Err(why) => self.stop(&mut audits, container, why),
                }
            }
            moving.extend(&group.containers);
        }
        self.add_patches(&moving, &mut audits);
        self.add_unread(&mut audits);
        let commands = Vec::from_iter(groups.values().flat_map(|it| &it.commands).map(|(_, it)| *it));
        let whole = edit::apply(self.found, migrations.iter().chain(&images));
        let harm = match &whole {
            Ok(changes) => self.harm(changes, &moving, &commands),
            Err(why) => {
                let fails = |own: &&&Container| {
                    let splices = migrations.iter().chain(&images).filter(|it| it.file() == own.file);
                    edit::apply(self.found, splices).is_err()
                };
                Some((moving.iter().find(fails).copied(), why.clone()))
            }
        };
        if let Some((cause, why)) = harm
            && let Some(container) = cause.or(moving.first().copied())
        {
            self.stop(&mut audits, container, why);
        }
        audits.sort_by_key(|(file, _)| self.paths.iter().position(|it| it == file));
        let targets = audits.iter().map(|(_, it)| (it.family.clone(), self.request.to.clone())).collect();
        let mut survey =
            Survey { audits: audits.into_iter().map(|(_, it)| it).collect(), targets, ..Survey::default() };
        match survey.audits.iter().all(|it| it.verdict() == Verdict::Proceed) {
            true => survey.changes = whole.unwrap_or_default(),
            false => survey.unfinished = edit::apply(self.found, &migrations).unwrap_or_default(),
        }
        FileSurvey { survey, notes: Vec::from_iter(IndexSet::<String>::from_iter(notes)) }
    }

    /// The containers that the request is about, by file and image, and a note for each engine that it is not.
    fn groups(&self) -> (Groups<'a>, Vec<String>) {
        let (Request { to, from, .. }, engine) = (self.request, self.request.engine());
        let (mut groups, mut notes) = (IndexMap::<_, Group<'a>>::new(), Vec::new());
        let is_from =
            |it: &ImageRef| from.as_ref().is_some_and(|from| Upgrade::to(from.clone()).leads_to(it));
        let references = self.found.containers.iter().filter_map(|it| it.image.as_ref()?.reference.as_ref());
        let has_from = references.clone().any(is_from);
        let mut commands = vec![Vec::new(); self.found.containers.len()];
        for same_file in self.found.commands.chunk_by(|a, b| a.file == b.file) {
            same_file.iter().enumerate().for_each(|it| commands[it.1.container].push(it));
        }
        for (container, mut commands) in self.found.containers.iter().zip(commands) {
            let (image, had_commands) = (container.image.as_ref(), !commands.is_empty());
            let has_engine = commands.iter().any(|(_, it)| engine.is_none_or(|engine| it.engine == engine));
            let reference = image.and_then(|it| it.reference.clone());
            let repository = image.and_then(|it| it.repository.as_ref());
            let is_chosen = match (&reference, repository) {
                (Some(own), _) if has_from => is_from(own) || self.has_target(own),
                (_, Some(own)) => [to].into_iter().chain(from).any(|it| are_alike(own, it)),
                _ => {
                    commands.retain(|(_, it)| engine.is_none_or(|engine| it.engine == engine));
                    !commands.is_empty()
                }
            };
            if !is_chosen {
                let other = image.filter(|_| has_engine);
                notes.extend(other.map(|it| format!("{}: {} is left alone", container.location, &*it.text)));
                continue;
            }
            let group = groups.entry((container.file.as_str(), reference)).or_default();
            let matters = |it: &&Finding| !had_commands || it.kind == Kind::Unknown(Doubt::OtherProgram);
            group.unread.extend(container.unread.iter().filter(matters).cloned());
            group.containers.push(container);
            group.commands.extend(commands);
        }
        (groups, notes)
    }

    fn has_target(&self, image: &ImageRef) -> bool {
        let target = destination(image, &self.request.to);
        let is_old = self.request.from.as_ref().is_some_and(|it| it.digest() == image.digest());
        let is_kept = are_alike(image, &self.request.to) && image.digest().is_some() && !is_old;
        *image == target || is_kept && Upgrade::to(target).leads_to(image)
    }

    fn audit(
        &self,
        name: &str,
        file: &str,
        image: Option<&ImageRef>,
        group: &Group<'_>,
    ) -> (Audit, Vec<Splice>) {
        let (Request { to, from, .. }, at) = (self.request, &group.containers[0].location);
        let mut doubts = Vec::from_iter(
            group.commands.iter().flat_map(|(_, it)| &it.doubts).chain(&group.unread).cloned(),
        );
        let Some(engine) = group.commands.first().map(|(_, it)| it.engine) else {
            return (self.omitted(name, Omission::NoCommand, at, doubts), Vec::new());
        };
        doubts.extend(self.found.problems.iter().filter(|(own, _)| own == file).map(|(_, it)| it.clone()));
        for pin in group.commands.iter().flat_map(|(_, it)| &it.installs) {
            let version = pin.rsplit('=').next().unwrap_or_default();
            let is_target =
                to.tag().is_some_and(|tag| tag.trim_start_matches('v').split('-').next() == Some(version));
            if pin.starts_with(engine.package()) && !is_target {
                let finding =
                    Finding::new(Kind::ImageStuck(format!("{} is installed over it", &**pin)), file);
                doubts.push(finding.at(pin.location().as_ref().unwrap_or(at)));
            }
        }
        // A mirror holds what its original does.
        let image = image.map(|own| if self.has_target(own) { to.clone() } else { own.clone() });
        let upgrade = from.iter().cloned().fold(Upgrade::to(to.clone()), Upgrade::with_old_image);
        let upgrade = (self.auditor.complete)(upgrade, from.as_ref().or(image.as_ref()));
        let invocations = group.commands.iter().map(|(index, it)| invocation(self.found, *index, it));
        let mut deployment = Deployment::new(name, engine, at.clone(), invocations.collect());
        (deployment.image, deployment.doubts) = (image, doubts);
        let mut review = match self.auditor.checker.review(deployment, &upgrade) {
            Ok(review) => review,
            Err(reason) => return (self.omitted(name, reason, at, Vec::new()), Vec::new()),
        };
        let has_maps = |path: &&String| self.found.sources.get(*path).is_some_and(|it| has_maps(it));
        let splices = review.make(|review, edits| {
            let mut splices = Vec::new();
            for (at, step) in edits.iter().flat_map(|it| it.steps.iter().map(|step| (it.invocation, step))) {
                let settings = &review.deployment.invocations[at].settings;
                let command = group.commands[at].1;
                let own = edit::splices(self.found, command, step, settings)
                    .ok_or("the setting is not written out where it can be edited")?;
                own.iter().try_for_each(|it| it.spare_other_uses(self.found, command, step))?;
                splices.extend(own);
            }
            let files = edit::apply(self.found, &splices)?.over(Arc::clone(&self.auditor.files));
            let context = Vec::from_iter(self.paths.iter().filter(has_maps).cloned());
            let after = self.request.read(files, slice::from_ref(&file.to_owned()), &context);
            let again = |(index, old): &(usize, &Command)| {
                let new = after.commands.get(*index).filter(|new| new.doubts.len() == old.doubts.len())?;
                Some(invocation(&after, *index, new))
            };
            let invocations: Option<_> = group.commands.iter().map(again).collect();
            Ok((splices, invocations.ok_or("after the edit, the file would not parse as before")?))
        });
        let mut audit = review.finish();
        // A word that may hold flags, and for which the files have no value, has not been read.
        for finding in audit.findings.iter_mut().filter(|it| it.kind == Kind::Unknown(Doubt::Computed)) {
            let word = Word::new(finding.subject.as_str().into());
            if !word.is_known() && !word.has_default() {
                finding.kind =
                    Kind::Unknown(if word.text().contains('$') { Doubt::Elsewhere } else { Doubt::Template });
            }
        }
        for finding in audit.findings.iter_mut().filter(|it| it.kind == Kind::Unknown(Doubt::MaybeDynamo)) {
            finding.kind = Kind::Unknown(Doubt::UnknownDynamo);
        }
        (self.auditor.checker.policy.grade(audit), splices.unwrap_or_default())
    }

    fn omitted(&self, name: &str, reason: Omission, at: &Location, doubts: Vec<Finding>) -> Audit {
        let mut audit = Audit::omitted(name, reason, at);
        audit.findings.extend(doubts);
        self.auditor.checker.policy.grade(audit)
    }

    fn move_image(&self, container: &Container, notes: &mut Vec<String>) -> Result<Option<Splice>, String> {
        let (at, to) = (&container.location, &self.request.to);
        let Some((image, own)) = container.image.as_ref().and_then(|it| Some((it, it.reference.as_ref()?)))
        else {
            notes.push(match &container.image {
                Some(image) => format!("{at}: no tag is written for {}: make it {to} yourself", &*image.text),
                None => format!("{} names no image: run it on {to}", container.file),
            });
            return Ok(None);
        };
        if self.has_target(own) {
            return Ok(None);
        }
        notes.extend(
            container
                .saved_as
                .iter()
                .map(|file| format!("{at}: {file} holds the old image until it is made again")),
        );
        let splice = Splice::change(&image.text, &destination(own, to).to_string());
        splice
            .map(Some)
            .ok_or_else(|| format!("{own} is put together from parts, and more than one would change"))
    }

    /// A file that is merged into a moving container has settings that only the merged result shows.
    fn add_patches(&self, moving: &[&Container], audits: &mut Vec<(String, Audit)>) {
        for patch in self.found.containers.iter().filter(|it| it.is_patch) {
            let is_base =
                |it: &&&Container| it.file != patch.file && (patch.name.is_none() || it.name == patch.name);
            let is_audited = audits.iter().any(|(file, _)| *file == patch.file);
            if let Some(base) =
                moving.iter().filter(|it| it.name.is_some()).find(is_base).filter(|_| !is_audited)
            {
                let why = format!(
                    "it may change the container at {}, so audit what `docker compose config` or `kustomize build` prints",
                    base.location
                );
                let audit = self.omitted(&patch.file, Omission::Malformed(why), &patch.location, Vec::new());
                audits.push((patch.file.clone(), audit));
            }
        }
    }

    /// An audit for each file and folder that gave none, and should have.
    fn add_unread(&self, audits: &mut Vec<(String, Audit)>) {
        let Found { commands, problems, .. } = self.found;
        let audited: HashSet<_> = audits.iter().map(|(file, _)| file.clone()).collect();
        let is_used = |file: &String| {
            let mut all = commands.iter().filter(|it| audited.contains(&it.file));
            audited.contains(file)
                || all.any(|it| it.configs.iter().chain([&it.location]).any(|at| at.file() == file))
        };
        let reason = |files: &[String]| match commands.iter().find(|it| files.contains(&it.file)) {
            Some(Command { image: Some(image), .. }) => Omission::OtherImage(image.to_string()),
            Some(other) => Omission::OtherImage(other.engine.to_string()),
            None => Omission::NoCommand,
        };
        let mut add = |name: &String, reason, doubts| {
            audits.push((name.clone(), self.omitted(name, reason, &Location::new(&**name, 1, 0..0), doubts)));
        };
        let mut broken = HashSet::new();
        for file in self.paths.iter().filter(|it| !is_used(it)) {
            let own =
                Vec::from_iter(problems.iter().filter(|(own, _)| own == file).map(|(_, it)| it.clone()));
            let source = self.found.sources.get(file);
            // In a folder, a file that does not parse matters only if it speaks of the engine.
            let words = self.request.engine().map_or(&[""][..], |it| it.profile().names.words);
            let is_of_engine =
                source.is_none_or(|it| words.iter().any(|word| it.text().to_lowercase().contains(word)));
            let is_named = self.request.files.contains(file);
            match own.first() {
                Some(first) if is_named || is_of_engine => {
                    let why = if first.kind == Kind::Unknown(Doubt::Template) {
                        Doubt::Template.to_string()
                    } else {
                        first.subject.clone()
                    };
                    let line = first.location.as_ref().map_or(1, Location::line);
                    add(file, Omission::Malformed(format!("line {line}: {why}")), Vec::new());
                    broken.insert(file);
                }
                // A file of ConfigMaps is named for the sake of the others.
                _ if is_named
                    && (audited.is_empty()
                        || !source.is_some_and(|it| it.text().contains("ConfigMap") && has_maps(it))) =>
                {
                    add(file, reason(slice::from_ref(file)), Vec::new());
                }
                _ => {}
            }
        }
        for (folder, files) in &self.request.folders {
            if !files.iter().any(|it| is_used(it) || broken.contains(it)) {
                add(folder, reason(files), Vec::new());
            }
        }
    }

    /// What the changes would do besides moving these containers and migrating these commands, with the moving
    /// container that is the cause.
    fn harm(
        &self,
        changes: &Changes,
        moving: &[&'a Container],
        migrated: &[&Command],
    ) -> Option<(Option<&'a Container>, String)> {
        if changes.is_empty() {
            return None;
        }
        let after = self.request.read(changes.over(Arc::clone(&self.auditor.files)), self.paths, self.paths);
        let counts = |it: &Found| [it.commands.len(), it.containers.len(), it.problems.len()];
        if counts(&after) != counts(self.found) {
            let count = |found: &Found, file: &String| {
                let commands = found.commands.iter().filter(|it| it.file == *file).count();
                let containers = found.containers.iter().filter(|it| it.file == *file).count();
                [commands, containers, found.problems.iter().filter(|(own, _)| own == file).count()]
            };
            let cause = moving.iter().find(|it| count(&after, &it.file) != count(self.found, &it.file));
            return Some((cause.copied(), "after the edit, the files would not parse as before".to_owned()));
        }
        let origins = |it: &Container| Vec::from_iter(it.image.iter().flat_map(|it| it.text.origins()));
        let name = |it: &Container| it.image.as_ref().map(|it| it.text.to_string());
        for (old, new) in self.found.containers.iter().zip(&after.containers) {
            let reference = old.image.as_ref().and_then(|it| it.reference.as_ref());
            let moved =
                reference.filter(|it| !self.has_target(it) && moving.iter().any(|it| std::ptr::eq(*it, old)));
            if moved.map(|it| destination(it, &self.request.to).to_string()).or_else(|| name(old))
                != name(new)
            {
                let shares = |it: &&&Container| origins(it).iter().any(|at| origins(old).contains(at));
                let cause = moving.iter().find(shares).or(moving.iter().find(|it| it.file == old.file));
                let (at, new) = (&old.location, name(new).unwrap_or_default());
                return Some((cause.copied(), format!("the edit would make the image at {at} {new}")));
            }
        }
        let settings = |it: &Command| {
            let variables = it.environment.iter().map(|it| format!("{}={:?}", it.name(), it.value()));
            Vec::from_iter(it.arguments.iter().map(|it| it.text().to_owned()).chain(variables))
        };
        let mut others = self.found.commands.iter().zip(&after.commands);
        let harmed = others.find(|(old, new)| {
            !migrated.iter().any(|it| std::ptr::eq(*it, *old)) && settings(old) != settings(new)
        });
        let places = |it: &Command| {
            let variables = it.environment.iter().filter_map(Variable::location);
            HashSet::<Location>::from_iter(it.arguments.iter().filter_map(Word::location).chain(variables))
        };
        let (container, own) = match harmed {
            Some((old, _)) => (&self.found.containers[old.container], places(old)),
            None => {
                let old = self.changed_container(&after, moving)?;
                (old, old.lines.iter().flat_map(|(_, places)| places.clone()).collect())
            }
        };
        let cause = migrated.iter().find(|it| !places(it).is_disjoint(&own));
        let why = format!(
            "its settings are shared with the container at {}, which stays as it is",
            container.location
        );
        Some((cause.map(|it| &self.found.containers[it.container]), why))
    }

    /// A container that keeps its image, and runs other words `after` the edit.
    fn changed_container(&self, after: &Found, moving: &[&Container]) -> Option<&'a Container> {
        let stays = |it: &Container| it.image.is_some() && !moving.iter().any(|own| std::ptr::eq(*own, it));
        let differs = |old: &Container, new: &Container| {
            old.lines.iter().map(|it| &it.0).ne(new.lines.iter().map(|it| &it.0))
        };
        let mut pairs = self.found.containers.iter().zip(&after.containers);
        pairs.find(|(old, new)| stays(old) && differs(old, new)).map(|(old, _)| old)
    }

    /// Keeps the files from being written, since the container's image cannot be changed.
    fn stop(&self, audits: &mut Vec<(String, Audit)>, container: &Container, why: String) {
        let Container { file, location, image, .. } = container;
        let finding = Finding::new(Kind::ImageStuck(why), file).at(location);
        let name = image.as_ref().and_then(|it| it.reference.as_ref()).map(|it| name_with_image(file, it));
        let at = audits.iter().position(|(_, it)| Some(&it.family) == name.as_ref());
        match at.or_else(|| audits.iter().position(|(own, _)| own == file)) {
            Some(at) => audits[at].1.findings.insert(0, finding),
            None => {
                audits.push((file.clone(), self.omitted(file, Omission::NoCommand, location, vec![finding])))
            }
        }
    }
}

/// What an audit is called where its file has several images.
fn name_with_image(file: &str, image: &ImageRef) -> String {
    format!("{file} ({})", image.without_digest())
}

//! The entry point: audits families of one repository.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use inferx_config::{
    edit,
    files::Changes,
    launch::{Container, Index, Picker, Recipe},
    repo::{Family, Repository},
    yaml::{Node, Problem, Route},
};
use inferx_registry::{ImageRef, PortError, Upstream};

use super::{
    launch::{EditError, Project, Reader, Reading, Site},
    recipe,
    recipe_edit::Editors,
};
use crate::{
    check::{
        Audit, Checker, Deployment, Edit, Finding, Kind, Migration, ModelSupport, Obstacle, Omission, Policy,
        Review, Step, Symptom, Upgrade,
    },
    engine::{Engine, Engines},
};

/// Audits the families of one repository. It remembers what it reads, so use one for many families.
///
/// Its methods fail only when a source may answer later. One that cannot be had is a finding.
#[derive(Debug)]
pub struct Auditor<'a> {
    pub(super) project: Project<'a>,
    pub(super) checker: Checker<'a>,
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

/// Proven edits that remove a [`Symptom`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The edits. They have passed the scope guard.
    pub changes: Changes,
    /// What they do, and why.
    pub migrations: Vec<Migration>,
}

/// A family and where it is to go.
pub(super) type Move<'a> = (&'a Family, &'a Upgrade);
type Movers<'a> = Option<&'a [Move<'a>]>;

/// A family's audit, with its edits apart from those of the master config, which many families share.
pub(super) struct Draft<'a> {
    pub(super) asked: Move<'a>,
    pub(super) audit: Audit,
    pub(super) changes: Changes,
    /// The new values of its `router.version` keys.
    routers: Vec<(Route, String)>,
}

impl<'a> Auditor<'a> {
    /// An auditor that reads the engines' source through `engines`.
    pub fn new(repository: &'a Repository, engines: &'a dyn Engines, policy: &'a Policy) -> Self {
        Self { project: Project::new(repository), checker: Checker::new(engines, policy) }
    }

    /// Lets it ask where a commit lies in its history: a pinned Dynamo's, or a nightly's whose source cannot be had.
    #[must_use]
    pub fn with_upstream(self, upstream: &'a dyn Upstream) -> Self {
        Self { checker: self.checker.with_upstream(upstream), ..self }
    }

    /// Checks a family's settings against the target, and migrates those that it must and can.
    pub fn audit(&self, family: &Family, upgrade: &Upgrade) -> Result<Audited, PortError> {
        let mut draft = self.draft(&self.project, (family, upgrade), None);
        for finding in &draft.audit.findings {
            if let Kind::NotAudited(Omission::Unreachable(error)) = &finding.kind {
                return Err(error.clone());
            }
        }
        let master = router_edits(self.project.repository, &[&draft]).map_err(|reason| draft.stop(&reason));
        Ok(Audited { audit: draft.audit, changes: draft.changes.then(master.unwrap_or_default()) })
    }

    /// The proven edits that remove what stopped a run, if there are any.
    pub fn repair(
        &self,
        family: &Family,
        upgrade: &Upgrade,
        symptom: &Symptom,
    ) -> Result<Option<Repair>, PortError> {
        self.repair_together(&[(family, upgrade.clone())], symptom)
    }

    /// Whether the engine in `image` registers the architecture of a family's model.
    pub fn model_support(&self, family: &Family, image: &ImageRef) -> ModelSupport {
        let support =
            |engine| self.checker.model_support(engine, image, family.model(), family.model_prefix());
        Engine::named(family.framework()).map_or(ModelSupport::Unknown, support)
    }

    /// `movers` are the families that move together. `None` leaves every shared file alone.
    pub(super) fn draft<'f>(&self, project: &Project<'_>, asked: Move<'f>, movers: Movers<'_>) -> Draft<'f> {
        let ((family, upgrade), policy) = (asked, self.checker.policy);
        let omit = |reason| self.omit(asked, reason, Vec::new());
        let Some(engine) = Engine::named(family.framework()) else { return omit(Omission::NoReader) };
        if family.has_video() {
            return omit(Omission::VideoServer);
        }
        let reader = match Index::of(project.repository) {
            Ok(index) => {
                Reader { project, family, engine, policy, launch: project.launches.of(family), index }
            }
            Err(outage) => return omit(outage.into()),
        };
        let recipes = reader.launch.recipes().iter().map(Recipe::documents);
        let Reading { invocations, sites, doubts } = match reader.read(recipes, &Changes::new()) {
            Ok(reading) => reading,
            Err(outage) => return omit(outage.into()),
        };
        let place = family.image_node().location();
        let mut deployment = Deployment::new(family.name(), engine, place, invocations);
        deployment.hardware = Some(family.hardware().to_owned());
        deployment.model = Some((family.model().to_owned(), family.model_prefix().to_owned()));
        (deployment.image, deployment.doubts) = (family.image().ok(), doubts.clone());
        for (_, container) in reader.launch.variants().flat_map(|it| it.images()) {
            if let Container::Image(image) = container
                && !deployment.image.iter().chain(&deployment.drifted).any(|it| *it == image)
            {
                deployment.drifted.push(image);
            }
        }
        let mut review = match self.checker.review(deployment, upgrade) {
            Ok(review) => review,
            Err(Omission::NoLaunchFile) => return self.omit(asked, Omission::NoLaunchFile, doubts),
            Err(reason) => return omit(reason),
        };
        let picker = match Problem::unless_broken(Picker::of(project.repository)) {
            Ok(picker) => picker.unwrap_or_default(),
            Err(outage) => return omit(outage.into()),
        };
        review.withhold(|edit| match &sites[edit.invocation] {
            Site::Recipe(..) if !family.is_multinode() => recipe::lost_pick(edit, &picker, engine, policy),
            site => site.forbids(edit),
        });
        review.withhold(|edit| self.harm(&reader, edit, upgrade, movers));
        let attempt = |review: &Review<'_>, edits: &[&Edit]| {
            let (changes, after) = reader.edit(&sites, review, edits)?;
            if after.doubts.len() != doubts.len() {
                return Err("after the edit, the file would not parse as before".to_owned().into());
            }
            // What an edit does to the other users of a file has been judged above.
            project.guard(&changes)?;
            Ok((changes, after.invocations))
        };
        let outage = OnceCell::new();
        let changes = review.make(|review, edits| {
            attempt(review, edits).map_err(|error| match error {
                EditError::Refused(why) => why,
                EditError::Outage(error) => outage.get_or_init(|| error).to_string(),
            })
        });
        if let Some(outage) = outage.into_inner() {
            return omit(outage.into());
        }
        let routers = new_router_versions(family, &review);
        Draft { asked, audit: review.finish(), changes: changes.unwrap_or_default(), routers }
    }

    pub(super) fn omit<'f>(&self, asked: Move<'f>, reason: Omission, doubts: Vec<Finding>) -> Draft<'f> {
        let (family, _) = asked;
        let mut audit = Audit::omitted(family.name(), reason, &family.location());
        audit.engine = Engine::named(family.framework());
        audit.findings.extend(doubts);
        Draft { asked, audit: self.checker.policy.grade(audit), changes: Changes::new(), routers: Vec::new() }
    }

    /// The other users of a file that an edit of it could break.
    fn harm(&self, reader: &Reader<'_, '_>, edit: &Edit, to: &Upgrade, all: Movers<'_>) -> Option<Obstacle> {
        let Project { repository, launches, .. } = reader.project;
        let files: BTreeSet<_> = edit.steps.iter().map(|step| step.location().file()).collect();
        let settings: Vec<_> = edit.steps.iter().flat_map(Step::exchange).flatten().collect();
        let is_replacement = edit.steps.iter().any(|step| matches!(step, Step::Change(..) | Step::Add(..)));
        // A recipe that extends the file and sets the same key would no longer override it.
        let overrides = |recipe: &Recipe<'_>| {
            let mut heirs =
                recipe.documents().iter().rev().skip_while(|it| !files.contains(it.path())).skip(1);
            let key = |name: &str| format!("{}:", name.trim_start_matches('-').replace('_', "-"));
            heirs.any(|heir| settings.iter().any(|it| heir.text().replace('_', "-").contains(&key(&it.name))))
        };
        let is_unharmed = |name: &str| {
            let Some((all, other)) = all.zip(repository.family(name).ok()) else { return false };
            let moves =
                all.iter().any(|(it, upgrade)| it.name() == name && upgrade.new_image == to.new_image);
            let takes = |it: &ImageRef| is_replacement && self.checker.takes(reader.engine, it, &settings);
            (moves || other.image().is_ok_and(|it| to.leads_to(&it) || takes(&it)))
                && !launches.of(other).recipes().iter().any(overrides)
        };
        let others: BTreeSet<_> = files.iter().flat_map(|file| reader.others(file)).collect();
        let harmed: Vec<_> = others.into_iter().filter(|it| !is_unharmed(it)).map(str::to_owned).collect();
        (!harmed.is_empty()).then_some(Obstacle::Shared(harmed))
    }
}

/// A version that records a moved pin follows it. A stale one follows when all pins move to one place.
fn new_router_versions(family: &Family, review: &Review<'_>) -> Vec<(Route, String)> {
    let steps = review.edits().iter().flat_map(|edit| &edit.steps);
    let moves: BTreeMap<_, _> = steps
        .filter_map(|it| if let Step::MoveDynamo(_, old, new) = it { Some((old, new)) } else { None })
        .collect();
    let pins = review.deployment.invocations.iter().filter(|it| !it.is_idle).flat_map(|it| &it.dynamo);
    let targets: BTreeSet<_> = pins.map(|(pin, _)| moves.get(pin)).collect();
    let only = targets.first().copied().flatten().filter(|_| targets.len() == 1);
    let follow = |(route, version): (Route, Node<'_>)| {
        let recorded =
            moves.iter().find(|(old, _)| Some(&*old.to_string()) == version.text()).map(|(_, new)| new);
        Some((route, recorded.or(only)?.to_string()))
    };
    family.dynamo_versions().into_iter().filter_map(follow).collect()
}

impl Draft<'_> {
    /// Keeps the family from moving, since its master entry or its image cannot be edited.
    pub(super) fn stop(&mut self, reason: &str) {
        let finding = Finding::new(Kind::ImageStuck(reason.to_owned()), &self.audit.family);
        self.audit.findings.insert(0, finding.at(&self.asked.0.image_node().location()));
    }
}

/// The edits of the master configs that record these families' new pins.
pub(super) fn router_edits(repository: &Repository, drafts: &[&Draft<'_>]) -> Result<Changes, String> {
    let mut masters = Editors::default();
    for Draft { asked: (family, _), routers, .. } in drafts {
        routers.iter().try_for_each(|(route, new)| masters.set(family.node().document(), route, new))?;
    }
    let (changes, names) = (masters.finish()?, Vec::from_iter(drafts.iter().map(|it| &*it.audit.family)));
    edit::guard_changes(repository, &changes, &names).map(|()| changes).map_err(|it| it.to_string())
}

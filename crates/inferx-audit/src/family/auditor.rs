//! The entry point: audits families of one repository.

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    fmt, slice,
};

use inferx_config::{
    edit,
    files::Changes,
    repo::{Family, Repository},
    yaml::Scalar,
};
use inferx_registry::{CommitId, ImageRef, PortError};

use super::{
    Audit, Audited, Doubt, Finding, Kind, Obstacle, Omission, Policy, Remedy, Repair, Rules, Severity,
    Symptom, Upgrade,
    comparison::Comparison,
    draft::{Draft, Drafter, Guarding, Project},
    item::Item,
    rewrite::{Operation, edit_yaml},
    sources::{self, Label, Side, Sources},
};
use crate::engine::{Engine, Engines};

/// Audits the families of one repository. It remembers what it reads, so use one for many families.
///
/// Its methods fail only when a source may answer later. One that cannot be had is a finding.
pub struct Auditor<'a> {
    pub(super) project: Project<'a>,
    sources: Sources<'a>,
    policy: &'a Policy,
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) family: &'a Family,
    pub(super) upgrade: &'a Upgrade,
    pub(super) symptom: Option<&'a Symptom>,
}

/// The families that move together, each with its target. `None` leaves every shared file alone.
pub(super) type Movers<'a> = Option<&'a [(&'a str, &'a ImageRef)]>;

/// A family's audit while its edits may still be refused.
pub(super) struct Pending<'a> {
    pub(super) request: Request<'a>,
    pub(super) audit: Audit,
    pub(super) draft: Draft,
}

impl<'a> Auditor<'a> {
    /// An auditor that reads the engines' source through `engines`.
    pub fn new(repository: &'a Repository, engines: &'a dyn Engines, policy: &'a Policy) -> Self {
        Self { project: Project::new(repository), sources: Sources::new(engines), policy }
    }

    /// The engine that a family runs, if there is a reader for it.
    pub fn engine_of(&self, family: &Family) -> Option<Engine> {
        Engine::named(family.framework())
    }

    /// Checks a family's settings against the target, and migrates those that it must and can.
    pub fn audit(&self, family: &Family, upgrade: &Upgrade) -> Result<Audited, PortError> {
        self.audit_alone(Request { family, upgrade, symptom: None })
    }

    /// The proven edits that remove what stopped a run, if there are any.
    pub fn repair(
        &self,
        family: &Family,
        upgrade: &Upgrade,
        symptom: &Symptom,
    ) -> Result<Option<Repair>, PortError> {
        let Audited { audit, changes } =
            self.audit_alone(Request { family, upgrade, symptom: Some(symptom) })?;
        let explains = |finding: &&Finding| match (symptom, &finding.kind) {
            (Symptom::Module(module), Kind::DynamoImports(names)) => names.contains(module),
            (Symptom::Flags(names), kind) if kind.stops_launch() => {
                names.iter().any(|name| name.split('=').next() == Some(&finding.subject))
            }
            _ => false,
        };
        let causes: Vec<_> = audit.findings.iter().filter(explains).collect();
        let is_mended = !causes.is_empty() && causes.iter().all(|finding| finding.migration().is_some());
        Ok(is_mended
            .then(|| Repair { changes, migrations: audit.migrations().into_iter().cloned().collect() }))
    }

    fn audit_alone(&self, request: Request<'_>) -> Result<Audited, PortError> {
        let mut pending = self.draft(&self.project, request, None, Guarding::Later)?;
        let mut changes = self.project.guarded(&[&pending]);
        if changes.is_err() {
            self.approve(&self.project, slice::from_mut(&mut pending), None)?;
            changes = self.project.guarded(&[&pending]);
        }
        let changes = changes.unwrap_or_default();
        Ok(Audited { audit: pending.conclude(), changes })
    }

    /// What an image's name says, and its source. A source that is only unreachable is an error.
    fn read_image(
        &self,
        engine: Engine,
        image: &ImageRef,
        commit: Option<&CommitId>,
    ) -> Result<(Label, Option<Side>), PortError> {
        let label = Label::read(&self.sources, self.policy.catalog(), engine, image, commit)?;
        match self.sources.image(engine, &label) {
            Err(error) if sources::must_wait(&error) => Err(error),
            side => Ok((label, side.ok())),
        }
    }

    /// Whether a family that stays behind works alike with all these settings.
    fn takes(&self, family: &Family, settings: &[&Item]) -> bool {
        let image = self.engine_of(family).zip(family.image().ok());
        let side = image.and_then(|(engine, image)| self.read_image(engine, &image, None).ok()?.1);
        side.is_some_and(|side| !side.is_approximate() && settings.iter().all(|it| side.takes(it)))
    }

    pub(super) fn draft<'f>(
        &self,
        project: &Project<'_>,
        request: Request<'f>,
        movers: Movers<'_>,
        guarding: Guarding,
    ) -> Result<Pending<'f>, PortError> {
        let Request { family, upgrade, symptom } = request;
        let Some(engine) = self.engine_of(family) else { return Ok(self.omit(request, Omission::NoReader)) };
        let (new_image, present) = (&upgrade.new_image, family.image().ok());
        let target = Label::read(
            &self.sources,
            self.policy.catalog(),
            engine,
            new_image,
            upgrade.new_commit.as_ref(),
        )?;
        if let Some(other) = target.engine.filter(|other| *other != engine) {
            return Ok(self.omit(request, Omission::OtherEngine(other)));
        }
        let new = match self.sources.target(engine, &target) {
            Ok(side) => side,
            Err(error) if sources::must_wait(&error) => return Err(error),
            Err(error) => return Ok(self.omit(request, Omission::NoSource(error.message().to_owned()))),
        };
        let old_image = upgrade.old_image.as_ref().or(present.as_ref());
        let is_standstill = old_image.is_some_and(|it| upgrade.leads_to(it));
        let (current, old) = match old_image {
            Some(image) if !is_standstill => {
                let (label, side) = self.read_image(engine, image, upgrade.old_commit.as_ref())?;
                (label.version, side)
            }
            _ => (None, is_standstill.then(|| new.clone())),
        };
        let interim = present.as_ref().filter(|it| Some(*it) != old_image && !upgrade.leads_to(it));
        let mut audit = Audit { engine: Some(engine), ..Audit::new(family.name()) };
        (audit.old, audit.new) = (old.as_ref().map(|old| old.basis.clone()), Some(new.basis.clone()));
        let leaves_preview = current.is_none() && !is_standstill;
        let mut comparison = Comparison {
            engine,
            old_version: old.as_ref().map_or(current, |old| old.version.clone()),
            is_standstill,
            is_unplaced: target.version.is_none() && new.is_approximate(),
            old,
            interim: interim.map(|it| self.read_image(engine, it, None)).transpose()?.and_then(|it| it.1),
            new,
            rules: [self.policy.rules(), Rules::built_in()],
            symptom,
            long_dead: BTreeSet::new(),
            sources: &self.sources,
            earlier: Default::default(),
            failure: RefCell::default(),
        };
        let sharing = |path: &str, old: Option<&Item>, successors: &[Item]| {
            let settings: Vec<_> = old.into_iter().chain(successors).collect();
            let is_unharmed = |name: &str| {
                let Some((movers, other)) = movers.zip(project.repository.family(name).ok()) else {
                    return false;
                };
                movers.contains(&(name, new_image))
                    || other.image().is_ok_and(|it| upgrade.leads_to(&it))
                    || !successors.is_empty() && self.takes(other, &settings)
            };
            let others = project.launches.shared_with(path, family).into_iter();
            let harmed: Vec<_> = others.filter(|it| !is_unharmed(it)).map(str::to_owned).collect();
            (!harmed.is_empty()).then_some(Obstacle::Shared(harmed))
        };
        let mut draft = Drafter::draft(project, family, &comparison, guarding, &sharing);
        // Only all that the family sets, in any of its files, tells how old its image is at least.
        let dead =
            draft.findings.iter().filter(|it| it.kind == Kind::DeadVariable).map(|it| it.subject.clone());
        let mut long_dead: BTreeSet<_> = dead.collect();
        long_dead.retain(|variable| comparison.postdates(variable, &draft.set));
        if !long_dead.is_empty() {
            comparison.long_dead = long_dead;
            draft = Drafter::draft(project, family, &comparison, guarding, &sharing);
        }
        let (image, mut findings) = (family.image_node().location(), std::mem::take(&mut draft.findings));
        let doubt = |doubt, subject: String| Finding::new(Kind::Unknown(doubt), subject).at(&image);
        if leaves_preview {
            findings.extend(comparison.architecture(family).map(|finding| finding.at(&image)));
        }
        let is_uncompared = |it: &&Finding| {
            (&it.kind, it.severity) == (&Kind::DeadVariable, Severity::Warning)
                && !comparison.knows_past_of(&it.subject)
        };
        let uncompared = findings.iter().filter(is_uncompared).map(|it| Finding {
            location: it.location.clone(),
            ..doubt(Doubt::Uncompared, it.subject.clone())
        });
        findings.extend(uncompared.collect::<Vec<_>>());
        if is_standstill && upgrade.old_image.is_none() {
            audit.old = None;
            let was_read = |it: &Finding| comparison.latest(|side| side.reads(&it.subject)).is_some();
            for finding in findings.iter_mut().filter(|it| it.kind == Kind::AlreadyDead && was_read(it)) {
                finding.kind = Kind::Unknown(Doubt::NoEarlierImage);
            }
        }
        if !draft.has_read_a_launch {
            (audit.old, audit.new) = (None, None);
            findings
                .extend(Audit::omitted(family.name(), Omission::NoLaunchFile, &family.location()).findings);
        } else {
            let named =
                old_image.map_or(family.image_text().to_owned(), |it| it.without_digest().to_string());
            findings.extend(comparison.old.is_none().then(|| doubt(Doubt::OldSource, named)));
            let unplaced = || doubt(Doubt::UnplacedTarget, new_image.without_digest().to_string());
            findings.extend(comparison.is_unplaced.then(unplaced));
        }
        findings.iter_mut().for_each(|finding| self.policy.grade(finding));
        (audit.findings, audit.pins) = (findings, comparison.changed_pins());
        comparison.failure.into_inner().map_or(Ok(Pending { request, audit, draft }), Err)
    }

    pub(super) fn omit<'f>(&self, request: Request<'f>, reason: Omission) -> Pending<'f> {
        let family = request.family;
        let mut audit = Audit {
            engine: self.engine_of(family),
            ..Audit::omitted(family.name(), reason, &family.location())
        };
        audit.findings.iter_mut().for_each(|finding| self.policy.grade(finding));
        Pending { request, audit, draft: Draft::default() }
    }

    /// Leaves only edits that pass the scope guard. They nearly always do, so it sees them all at once. Only
    /// a family that it refuses is drafted again, to find which of its migrations must stay out.
    pub(super) fn approve(
        &self,
        project: &Project<'_>,
        pending: &mut [Pending<'_>],
        movers: Movers<'_>,
    ) -> Result<(), PortError> {
        if project.guarded(&Vec::from_iter(&*pending)).is_ok() {
            return Ok(());
        }
        for one in pending.iter_mut().filter(|one| project.guarded(&[one]).is_err()) {
            *one = self.draft(project, one.request, movers, Guarding::EachEdit)?;
            if let Err(reason) = project.guarded(&[one]) {
                one.withdraw(&reason);
            }
        }
        Ok(())
    }
}

impl Project<'_> {
    /// `changes`, with the versions in the master configs that record these families' pins.
    pub(super) fn with_records(
        &self,
        mut changes: Changes,
        pending: &[&Pending<'_>],
    ) -> Result<Changes, String> {
        for master in self.repository.masters() {
            let records = pending
                .iter()
                .filter(|it| it.request.family.file() == master.path())
                .flat_map(|it| &it.draft.records);
            let operations: Vec<_> =
                records.map(|(route, new)| Operation::Set(route.clone(), Scalar::Str(new))).collect();
            if !operations.is_empty() {
                changes = changes.with_edit(master.path(), master.text(), edit_yaml(master, &operations)?);
            }
        }
        Ok(changes)
    }

    fn guarded(&self, pending: &[&Pending<'_>]) -> Result<Changes, String> {
        let changes = pending.iter().fold(Changes::new(), |all, it| all.then(it.draft.changes.clone()));
        if changes.is_empty() {
            return Ok(changes);
        }
        // What an edit does to the other users of a file has been judged already.
        let users: Vec<_> =
            changes.paths().flat_map(|path| self.launches.users(path)).map(Family::name).collect();
        let changes = self.with_records(changes, pending)?;
        edit::guard_changes(self.repository, &changes, &users).map_err(|refusal| refusal.to_string())?;
        Ok(changes)
    }
}

impl Pending<'_> {
    fn withdraw(&mut self, reason: &str) {
        self.draft = Draft::default();
        for finding in &mut self.audit.findings {
            if let Some(migration) = finding.migration().cloned() {
                finding.remedy = Some(Remedy::Withheld(migration, Obstacle::Refused(reason.to_owned())));
            }
        }
    }

    pub(super) fn conclude(self) -> Audit {
        let mut audit = self.audit;
        let place =
            |it: &Finding| it.location.as_ref().map(|at| (at.file().to_owned(), at.line(), at.span().start));
        audit.findings.sort_by_cached_key(|it| (Reverse((it.blocks(), it.severity)), place(it)));
        // Variants and branches that share a line find the same thing.
        let mut seen = HashSet::new();
        audit.findings.retain(|it| seen.insert((it.to_string(), place(it))));
        audit
    }
}

impl fmt::Debug for Auditor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auditor").field("policy", self.policy).finish_non_exhaustive()
    }
}

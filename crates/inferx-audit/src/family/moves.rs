//! Moves several families: the image, the settings and the coupled pins of each, or nothing of it.

use std::mem;

use inferx_config::{
    edit::{self, Bump, Refusal},
    files::Changes,
    repo::{Family, Repository},
};
use inferx_registry::{ImageRef, PortError, in_parallel};

use super::{
    Auditor, Finding, Kind, Omission, Survey, Upgrade, Verdict,
    auditor::{Pending, Request},
    draft::{Guarding, Project},
};

const THREADS: usize = 4;

/// The families that cannot move after all, by name, each with the reason.
type Stuck = Vec<(String, String)>;

impl Auditor<'_> {
    /// Audits several families, and moves each one that can proceed to its target.
    ///
    /// A file that a family which stays launches too is edited only in ways that its image accepts. A family
    /// whose source gives no answer is not audited, and the others go on.
    pub fn audit_all(&self, upgrades: &[(&Family, Upgrade)]) -> Result<Survey, PortError> {
        let requests: Vec<_> =
            upgrades.iter().map(|(family, upgrade)| Request { family, upgrade, symptom: None }).collect();
        let mut moving = self.draft_all(&self.project, &requests, &requests)?;
        let mut staying = Vec::new();
        let (changes, notes) = loop {
            let stopped: Vec<_> =
                moving.extract_if(.., |it| it.audit.verdict() != Verdict::Proceed).collect();
            if stopped.is_empty() {
                match self.edits(&moving) {
                    Ok(edits) => break edits,
                    Err(stuck) => moving.iter_mut().for_each(|it| it.stop_if_among(&stuck)),
                }
                continue;
            }
            // These edits counted on a family that now stays.
            let movers: Vec<_> = moving.iter().map(|it| it.request).collect();
            let shares = |it: &mut Pending<'_>| {
                let mut users = it.draft.changes.paths().flat_map(|path| self.project.launches.users(path));
                users.any(|user| stopped.iter().any(|it| it.audit.family == user.name()))
            };
            let again: Vec<_> = moving.extract_if(.., shares).map(|it| it.request).collect();
            moving.extend(self.draft_all(&self.project, &again, &movers)?);
            staying.extend(stopped);
        };
        let mut unfinished = Changes::new();
        for (path, change) in staying.iter().flat_map(|it| it.draft.changes.iter()) {
            if let (None, Some(before), Some(after)) = (changes.get(path), change.before(), change.after()) {
                unfinished = unfinished.with_edit(path, before, after);
            }
        }
        let mut audits: Vec<_> = moving.into_iter().chain(staying).map(Pending::conclude).collect();
        audits.sort_by_cached_key(|audit| upgrades.iter().position(|(it, _)| it.name() == audit.family));
        Ok(Survey { audits, changes, unfinished, notes })
    }

    fn draft_all<'f>(
        &self,
        project: &Project<'_>,
        requests: &[Request<'f>],
        movers: &[Request<'_>],
    ) -> Result<Vec<Pending<'f>>, PortError> {
        let movers: Vec<_> = movers.iter().map(|it| (it.family.name(), &it.upgrade.new_image)).collect();
        let mut pending = in_parallel(THREADS, requests, |&request| {
            if let Some(misfit) = edit::misfit(request.family, &request.upgrade.new_image) {
                return self.omit(request, Omission::Misfit(misfit.to_string()));
            }
            self.draft(project, request, Some(&movers), Guarding::Later)
                .unwrap_or_else(|error| self.omit(request, Omission::Unreachable(error.to_string())))
        });
        self.approve(project, &mut pending, Some(&movers))?;
        Ok(pending)
    }

    /// The migrations and the image edits of all these families.
    fn edits(&self, moving: &[Pending<'_>]) -> Result<(Changes, Vec<edit::Note>), Stuck> {
        let all = |reason: String| {
            moving.iter().map(|it| (it.audit.family.clone(), reason.clone())).collect::<Stuck>()
        };
        let mut changes = Changes::new();
        for one in moving {
            let own =
                self.on_top_of(&changes, one, moving).map_err(|it| vec![(one.audit.family.clone(), it)])?;
            changes = changes.then(own);
        }
        changes = self.project.with_records(changes, &Vec::from_iter(moving)).map_err(all)?;
        let (mut notes, mut left) = (Vec::new(), Vec::from_iter(moving));
        while let Some(&first) = left.first() {
            let target = &first.request.upgrade.new_image;
            let group = left.extract_if(.., |it| it.request.upgrade.new_image == *target);
            // A family that has the target by its digest keeps that.
            let has_moved = |it: &&Pending<'_>| {
                it.request
                    .family
                    .image()
                    .is_ok_and(|own| own.digest().is_some() && it.request.upgrade.leads_to(&own))
            };
            let names: Vec<_> =
                group.filter(|it| !has_moved(it)).map(|it| it.audit.family.as_str()).collect();
            let repository =
                self.project.repository.with_changes(&changes).map_err(|it| all(it.to_string()))?;
            let bump = self.bump(&repository, &names, target)?;
            notes.extend(bump.notes);
            changes = changes.then(bump.changes);
        }
        Ok((changes, notes))
    }

    /// A family's migrations. If an earlier family has edited a shared file otherwise, they are made on its result.
    fn on_top_of(
        &self,
        earlier: &Changes,
        one: &Pending<'_>,
        moving: &[Pending<'_>],
    ) -> Result<Changes, String> {
        if one.draft.changes.iter().all(|(path, own)| earlier.get(path).is_none_or(|other| other == own)) {
            return Ok(one.draft.changes.clone());
        }
        let repository = self.project.repository.with_changes(earlier).map_err(|it| it.to_string())?;
        let family = repository.family(&one.audit.family).map_err(|it| it.to_string())?;
        let movers: Vec<_> = moving.iter().map(|it| it.request).collect();
        let again = self.draft_all(&Project::new(&repository), &[Request { family, ..one.request }], &movers);
        let again =
            again.map_err(|it| it.to_string())?.pop().filter(|it| it.audit.verdict() == Verdict::Proceed);
        let clash = "its migrations do not fit those of a family that shares its files";
        again.map(|mut it| mem::take(&mut it.draft.changes)).ok_or_else(|| clash.to_owned())
    }

    /// A refusal names at least one of the families.
    fn bump(&self, repository: &Repository, names: &[&str], target: &ImageRef) -> Result<Bump, Stuck> {
        let families: Vec<_> = repository.families().iter().filter(|it| names.contains(&it.name())).collect();
        edit::bump(repository, &families, target).map_err(|refusal| {
            let fault = |family: &&Family| match &refusal {
                Refusal::Shared { path, .. } => {
                    let is_user =
                        self.project.launches.users(path).iter().any(|it| it.name() == family.name());
                    is_user.then(|| refusal.to_string())
                }
                _ => match edit::bump(repository, &[family], target) {
                    Ok(_) | Err(Refusal::Shared { .. }) => None,
                    Err(own) => Some(own.to_string()),
                },
            };
            let stuck: Stuck =
                families.iter().filter_map(|it| Some((it.name().to_owned(), fault(it)?))).collect();
            if stuck.is_empty() {
                names.iter().map(|&it| (it.to_owned(), refusal.to_string())).collect()
            } else {
                stuck
            }
        })
    }
}

impl Pending<'_> {
    fn stop_if_among(&mut self, stuck: &Stuck) {
        let (family, place) = (&self.audit.family, self.request.family.image_node().location());
        let reasons = stuck.iter().filter(|(name, _)| name == family);
        self.audit
            .findings
            .extend(reasons.map(|(_, it)| Finding::new(Kind::ImageStuck(it.clone()), family).at(&place)));
    }
}

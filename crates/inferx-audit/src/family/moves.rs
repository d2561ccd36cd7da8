//! Moves several families: the image, the settings and the coupled pins of each, or nothing of it.

use std::collections::HashMap;

use inferx_config::{
    edit::{self, Bump, Note, Refusal},
    files::Changes,
    repo::{Family, Repository},
};
use inferx_registry::{Catalog, ImagePolicy, ImageRef, Standing, in_parallel};

use super::{
    auditor::{Auditor, Draft, Move, router_edits},
    launch::Project,
};
use crate::{
    check::{Audit, Omission, Upgrade, Verdict},
    engine::Version,
};

const THREADS: usize = 4;

/// The audits of several families, with their edits as one set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// What was found, in the order asked.
    pub audits: Vec<Audit>,
    /// The image, the migrations and the coupled pins of each family that can proceed, and nothing of the others.
    pub changes: Changes,
    /// The migrations of the others, for a person to finish. Alone they may break a family.
    pub unfinished: Changes,
    /// What a reviewer should know about the image edits.
    pub notes: Vec<Note>,
    /// The target of each family, by its name.
    pub targets: HashMap<String, ImageRef>,
    /// The families that were not audited since they have no successor. Whoever chose the targets fills it in.
    pub without_successor: Vec<(String, Standing)>,
}

/// The families that cannot move after all, by name, each with the reason. It is never empty.
type Stuck<'a> = HashMap<&'a str, String>;

/// Whether what runs on `own` should not move to `target` unasked: its policy forbids that, or it has a later release.
pub fn is_held_back(catalog: &Catalog, policy: &ImagePolicy, own: &ImageRef, target: &ImageRef) -> bool {
    let release = |image: &ImageRef| {
        let version = catalog.read(image)?.version()?.parse::<Version>().ok()?;
        Some((catalog.project(image)?.name().to_owned(), version))
    };
    let is_later = release(own).zip(release(target)).is_some_and(|(own, to)| own.0 == to.0 && own.1 > to.1);
    is_later || !policy.objections(catalog.read(target).as_ref()).is_empty()
}

impl Auditor<'_> {
    /// Audits several families, and moves each one that can proceed to its target.
    ///
    /// A file that a family which stays launches too is edited only in ways that its image accepts. A family
    /// whose source gives no answer is not audited, and the others go on.
    pub fn audit_all(&self, upgrades: &[(&Family, Upgrade)]) -> Survey {
        let asked: Vec<_> = upgrades.iter().map(|(family, upgrade)| (*family, upgrade)).collect();
        let (mut moving, mut staying) = (self.draft_all(&asked, &[]), Vec::new());
        let mut survey = loop {
            let stopped = Vec::from_iter(moving.extract_if(.., |it| it.audit.verdict() != Verdict::Proceed));
            // Edits that counted on a family which now stays are drafted again.
            let shares = |it: &mut Draft<'_>| {
                let mut users = it.changes.paths().flat_map(|path| self.users(path));
                users.any(|user| stopped.iter().any(|it| it.audit.family == user.name()))
            };
            let again: Vec<_> = moving.extract_if(.., shares).map(|it| it.asked).collect();
            moving.extend(self.draft_all(&again, &moving));
            staying.extend(stopped);
            let stuck = match again.is_empty().then(|| self.move_all(&moving)) {
                Some(Ok(survey)) => break survey,
                Some(Err(stuck)) => stuck,
                None => continue,
            };
            moving
                .iter_mut()
                .for_each(|it| stuck.get(&*it.audit.family).into_iter().for_each(|why| it.stop(why)));
        };
        let left = staying.iter().flat_map(|it| it.changes.iter());
        for (path, change) in left.filter(|(path, _)| survey.changes.get(path).is_none()) {
            survey.unfinished.insert(path, change.before().map(Into::into), change.after().map(Into::into));
        }
        survey.audits = moving.into_iter().chain(staying).map(|it| it.audit).collect();
        survey.audits.sort_by_cached_key(|audit| asked.iter().position(|(it, _)| it.name() == audit.family));
        survey.targets = asked.iter().map(|(it, to)| (it.name().to_owned(), to.new_image.clone())).collect();
        survey
    }

    /// The families that launch a file which some draft has edited. That draft has built the index.
    fn users(&self, path: &str) -> Vec<&Family> {
        self.project.users(path)
    }

    /// Drafts families that move with each other and with `others`.
    fn draft_all<'f>(&self, asked: &[Move<'f>], others: &[Draft<'f>]) -> Vec<Draft<'f>> {
        let movers: Vec<_> = others.iter().map(|it| it.asked).chain(asked.iter().copied()).collect();
        in_parallel(THREADS, asked, |&one| match edit::misfit(one.0, &one.1.new_image) {
            Some(misfit) => self.omit(one, Omission::Misfit(misfit.to_string()), Vec::new()),
            None => self.draft(&self.project, one, Some(&movers)),
        })
    }

    /// The migrations and the image edits of all these families.
    fn move_all<'f>(&self, moving: &[Draft<'f>]) -> Result<Survey, Stuck<'f>> {
        let (before, mut left) = (self.project.repository, Vec::from_iter(moving.iter().map(|it| it.asked)));
        let all = |why: String| Stuck::from_iter(moving.iter().map(|it| (it.asked.0.name(), why.clone())));
        let mut changes = router_edits(before, &Vec::from_iter(moving)).map_err(all)?;
        for one in moving {
            let own = self.on_top_of(&changes, one, &left).map_err(|why| [(one.asked.0.name(), why)])?;
            changes = changes.then(own);
        }
        // A family that has the target by its digest keeps that.
        left.retain(|(it, to)| !it.image().is_ok_and(|own| own.digest().is_some() && to.leads_to(&own)));
        let mut notes = Vec::new();
        while let Some(target) = left.first().map(|(_, to)| &to.new_image) {
            let names = left.extract_if(.., |(_, to)| to.new_image == *target).map(|(it, _)| it.name());
            let repository = before.with_changes(&changes).map_err(|it| all(it.to_string()))?;
            let bump = self.bump(&repository, &Vec::from_iter(names), target)?;
            notes.extend(bump.notes);
            changes = changes.then(bump.changes);
        }
        Ok(Survey { changes, notes, ..Survey::default() })
    }

    /// A family's migrations. If an earlier family has edited a shared file otherwise, they are made on its result.
    pub(super) fn on_top_of(
        &self,
        earlier: &Changes,
        one: &Draft<'_>,
        movers: &[Move<'_>],
    ) -> Result<Changes, String> {
        if one.changes.iter().all(|(path, own)| earlier.get(path).is_none_or(|other| other == own)) {
            return Ok(one.changes.clone());
        }
        let repository = self.project.repository.with_changes(earlier).map_err(|it| it.to_string())?;
        let family = repository.family(&one.audit.family).map_err(|it| it.to_string())?;
        let again = self.draft(&Project::new(&repository), (family, one.asked.1), Some(movers));
        let clash = || "its migrations do not fit those of a family that shares its files".to_owned();
        (again.audit.verdict() <= one.audit.verdict()).then_some(again.changes).ok_or_else(clash)
    }

    fn bump<'f>(&self, repo: &Repository, names: &[&'f str], target: &ImageRef) -> Result<Bump, Stuck<'f>> {
        let families: Vec<_> = names.iter().filter_map(|name| repo.family(name).ok()).collect();
        edit::bump(repo, &families, target).map_err(|refusal| {
            let fault = |name: &str| match &refusal {
                Refusal::Shared { path, .. } => {
                    self.users(path).iter().any(|it| it.name() == name).then(|| refusal.clone())
                }
                _ => edit::bump(repo, &[repo.family(name).ok()?], target)
                    .err()
                    .filter(|it| !matches!(it, Refusal::Shared { .. })),
            };
            let stuck: Stuck<'f> =
                names.iter().filter_map(|&it| Some((it, fault(it)?.to_string()))).collect();
            if stuck.is_empty() { names.iter().map(|&it| (it, refusal.to_string())).collect() } else { stuck }
        })
    }
}

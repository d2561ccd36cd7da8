//! The checks that every repair passes before it is run, whoever offers it.

use std::cell::OnceCell;

use inferx_audit::family::{Audit, Auditor, SettingEdit, Tuner};
use inferx_config::repo::{Family, Repository};
use inferx_report::{
    pull::{Change, finding_sentence},
    text::Bilingual,
};

use super::Acted;
use crate::{
    Policy, Ports,
    journal::{Edit, Refresh},
    rehearsal, repair,
    tree::{Tree, TreeError},
};

pub(super) struct Vetter<'a> {
    pub(super) policy: &'a Policy,
    pub(super) ports: &'a Ports,
    pub(super) refresh: &'a Refresh,
    pub(super) names: &'a [&'a str],
    /// The most requests that any point sends at once.
    pub(super) concurrency: u64,
    /// The candidate as it failed, and its files.
    pub(super) tree: &'a Tree,
    pub(super) repository: &'a Repository,
    /// The audits of that candidate, once an offer has got as far as to need them.
    pub(super) audited: OnceCell<Vec<Audit>>,
}

impl Vetter<'_> {
    /// The repair as the journal keeps it, or why it is not run.
    pub(super) fn vet(&self, diff: String, change: Change) -> Acted<Result<Edit, Bilingual>> {
        let (tree, repository) = match self.in_scope(&diff) {
            Ok(Ok(made)) => made,
            Ok(Err(why)) => return Ok(Err(why)),
            Err(error) => return Ok(Err(error.cause()?.sentence())),
        };
        let settings = |it: &Repository| Tuner::new(it, &self.policy.audit).settings(&self.families(it));
        let edits = settings(&repository)?.edits_since(&settings(self.repository)?);
        let edits = Vec::from_iter(edits.into_iter().filter(|it| self.is_public(it)));
        let mut earlier = self.refresh.repairs.iter().flat_map(|it| &it.settings);
        if let Some(undone) = earlier.find(|before| edits.iter().any(|it| repair::swings_back(it, before))) {
            return Ok(Err(Bilingual::new(
                format!("It would go back on {undone}"),
                format!("它会撤销 {undone}"),
            )));
        }
        if let Some(cap) = edits.iter().find(|it| repair::caps_concurrency(it, self.concurrency)) {
            let most = self.concurrency;
            return Ok(Err(Bilingual::new(
                format!("{cap} would hold the server below the concurrency of {most}"),
                format!("{cap} 会使服务端的并发低于 {most}"),
            )));
        }
        let (change, settings) = match change {
            Change::Settings(..) if edits.is_empty() => {
                return Ok(Err(Bilingual::new(
                    "Its edit does not reach the server",
                    "该修改无法传递到服务端",
                )));
            }
            Change::Settings(_, reason) => (Change::Settings(edits.clone(), reason), edits.clone()),
            Change::Migrations(_) => (change, Vec::new()),
            Change::Patch(summary) if !edits.is_empty() => {
                let named = Vec::from_iter(edits.iter().map(SettingEdit::to_string)).join(", ");
                (Change::Patch(format!("{} ({named})", summary.trim_end_matches('.'))), edits.clone())
            }
            change => (change, edits.clone()),
        };
        let before = match self.audited.get() {
            Some(audits) => audits,
            None => self.audits(self.repository).map(|it| self.audited.get_or_init(|| it))?,
        };
        if let Some(fault) = repair::new_faults(before, &self.audits(&repository)?, &edits).first() {
            return Ok(Err(finding_sentence(fault)));
        }
        let (base, image) = (tree.base(), &self.refresh.claim.image);
        let rehearsed =
            rehearsal::rehearse((self.policy, self.ports), base, &self.families(base), &tree.changes, image)?;
        Ok(rehearsal::rejections(&rehearsed)
            .into_iter()
            .next()
            .map_or(Ok(Edit { diff, change, settings }), Err))
    }

    /// It must pass the scope guard, be new, and leave the image and the changelog to the refresh.
    fn in_scope(&self, diff: &str) -> Result<Result<(Tree, Repository), Bilingual>, TreeError> {
        let after = self.tree.clone().patched(diff)?;
        let why = if self.was_tried(&after)? {
            Bilingual::new("The files would be as in an earlier run", "文件将与此前某次运行相同")
        } else if after.touches_changelog()? || !after.has_image(&self.refresh.claim.image)? {
            Bilingual::new("It changes the image or the changelog", "它修改了镜像或 changelog")
        } else if after.long_intervals()? > self.tree.long_intervals()? {
            Bilingual::new(
                "It sets a stream interval that AgentX does not allow",
                "它设置了 AgentX 不允许的流式间隔",
            )
        } else {
            return Ok(Ok((after.clone(), after.repository()?)));
        };
        Ok(Err(why))
    }

    fn was_tried(&self, tree: &Tree) -> Result<bool, TreeError> {
        let (mut earlier, diff) = (self.refresh.clone(), tree.changes.diff());
        let mut is_known = self.tree.changes.diff() == diff;
        while !is_known && earlier.repairs.pop().is_some() {
            is_known = Tree::of(tree.base(), self.names[0], &earlier)?.changes.diff() == diff;
        }
        Ok(is_known)
    }

    /// Edits are published, and offered to other families.
    fn is_public(&self, edit: &SettingEdit) -> bool {
        let text = edit.to_string();
        self.policy.diagnoser.redact(&text) == text
    }

    fn families<'r>(&self, repository: &'r Repository) -> Vec<&'r Family> {
        repair::found(repository, self.names)
    }

    fn audits(&self, repository: &Repository) -> Acted<Vec<Audit>> {
        let upgrades =
            self.families(repository).into_iter().map(|it| (it, self.refresh.claim.upgrade(it.name())));
        let auditor = Auditor::new(repository, &*self.ports.engines, &self.policy.audit)
            .with_upstream(&*self.ports.upstream);
        Ok(auditor.audit_together(&Vec::from_iter(upgrades))?.audits)
    }
}

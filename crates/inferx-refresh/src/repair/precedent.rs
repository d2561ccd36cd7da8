//! What other families have met on the same image.

use std::collections::{BTreeMap, BTreeSet};

use inferx_audit::family::SettingEdit;
use inferx_config::repo::Repository;
use inferx_registry::{Digest, Timestamp};
use inferx_report::{pull::Cause, text::Bilingual};

use super::Fix;
use crate::{
    Policy,
    diagnose::{Class, Diagnosis},
    journal::{Journals, Refresh},
};

/// The edits with which another family got past a failure and was validated, on the same image and GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KnownRepair {
    /// That family.
    pub family: String,
    /// Its failure.
    pub failure: Diagnosis,
    /// What mended it.
    pub edits: Vec<SettingEdit>,
}

impl KnownRepair {
    /// What it is, and when it is used, as plain text.
    pub fn sentence(&self) -> Bilingual {
        let (family, error) = (&self.family, &self.failure.text);
        let edits = Vec::from_iter(self.edits.iter().map(SettingEdit::to_string)).join(", ");
        Bilingual::new(
            format!(
                "{edits} mended {family} on this image and GPU, and is tried if a run fails in the same way: {error}"
            ),
            format!("{edits} 曾在此镜像和 GPU 上修复 {family}；若运行以同样方式失败，将尝试该修复：{error}"),
        )
    }

    pub(crate) fn fix(&self) -> Fix {
        let family = &self.family;
        let reason = Bilingual::new(
            format!("It mended the same failure of {family}, on this image and GPU"),
            format!("它曾在此镜像和 GPU 上修复 {family} 的相同故障"),
        );
        Fix::like(&self.edits, reason)
    }
}

/// Those of every validated refresh of this image on `gpu`, the latest first.
pub(crate) fn known_repairs(
    journals: &Journals,
    repository: &Repository,
    digest: &Digest,
    gpu: &str,
) -> Vec<KnownRepair> {
    let mut validated = Vec::from_iter(on_image(journals, digest).filter(|(family, refresh)| {
        refresh.cause == Some(Cause::Verified)
            && repository.family(family).is_ok_and(|it| it.hardware() == gpu)
    }));
    validated.sort_by_key(|(_, refresh)| std::cmp::Reverse(refresh.began));
    let mut all = Vec::<KnownRepair>::new();
    for (family, refresh) in validated {
        for repair in of_refresh(family, refresh) {
            let is_known =
                |it: &KnownRepair| it.failure.is_same_failure(&repair.failure) && it.edits == repair.edits;
            all.extend((!all.iter().any(is_known)).then_some(repair));
        }
    }
    all
}

/// The repairs that answered one failure count as one, from the first value to the last.
fn of_refresh(family: &str, refresh: &Refresh) -> Vec<KnownRepair> {
    let mut all = Vec::<KnownRepair>::new();
    for (failure, repair) in refresh.answered().filter(|(_, repair)| !repair.settings.is_empty()) {
        let known = match all.iter().position(|it| it.failure.is_same_failure(failure)) {
            Some(at) => &mut all[at],
            None => all.push_mut(KnownRepair {
                family: family.to_owned(),
                failure: failure.clone(),
                edits: Vec::new(),
            }),
        };
        for edit in &repair.settings {
            match known.edits.iter_mut().find(|it| it.name == edit.name && it.new == edit.old) {
                Some(earlier) => earlier.new.clone_from(&edit.new),
                None => known.edits.push(edit.clone()),
            }
        }
    }
    all
}

/// The families that one failure has stopped on this image, with its line, while none of them has got past it.
pub(crate) fn outbreak(
    policy: &Policy,
    journals: &Journals,
    digest: &Digest,
    now: Timestamp,
) -> Option<(Vec<String>, String)> {
    let is_the_images = |it: &&Diagnosis| {
        matches!(
            it.class,
            Class::FlagIncompatible | Class::DependencyIncompatible | Class::OutOfMemory | Class::EngineBug
        )
    };
    let mut failures = BTreeMap::<_, (&str, BTreeSet<_>)>::new();
    for (family, refresh) in on_image(journals, digest)
        .filter(|(_, it)| it.released.is_none_or(|at| now < at + policy.pace.memory))
    {
        for failure in refresh.ended_on_target().filter_map(|it| it.diagnosis.as_ref()).filter(is_the_images)
        {
            failures.entry(&failure.identity).or_insert((&failure.text, BTreeSet::new())).1.insert(family);
        }
    }
    // Until its refresh has an outcome, a repair is no other family's to take.
    let has_recovered = |family: &&str| {
        let last = on_image(journals, digest)
            .find(|(name, it)| name == family && it.ended_on_target().next().is_some());
        last.is_some_and(|(_, it)| {
            it.cause.is_some()
                && it
                    .ended_on_target()
                    .next_back()
                    .is_some_and(|it| it.diagnosis.is_none() && it.proves_itself())
        })
    };
    let (text, families) = failures
        .into_values()
        .find(|(_, families)| families.len() > 1 && !families.iter().any(has_recovered))?;
    Some((families.into_iter().map(str::to_owned).collect(), text.to_owned()))
}

/// Each refresh to this image with its first family. A journal's latest comes first.
fn on_image<'j>(journals: &'j Journals, digest: &Digest) -> impl Iterator<Item = (&'j str, &'j Refresh)> {
    let all =
        journals.iter().flat_map(|journal| journal.refreshes().map(|refresh| (journal.family(), refresh)));
    all.filter(move |(_, refresh)| refresh.claim.digest == *digest && !refresh.is_read_only())
}

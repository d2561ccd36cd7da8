//! Whether a pinned Dynamo works with the target, and which one would.

use std::{collections::BTreeSet, sync::Arc};

use inferx_registry::{PortError, PortErrorKind};

use super::{
    Citation, Doubt, Finding, Kind, Migration, Proof, Remedy, Severity, Symptom,
    comparison::Comparison,
    rules::{Minimum, Term},
    sources::{self, Side},
};
use crate::engine::{Dynamo, Import, Origin, Reach, Revision, Version};

/// What the audit makes of one pin.
pub(super) struct Assessment {
    /// They have no location yet. Each error among them is mended by `successor`.
    pub(super) findings: Vec<Finding>,
    pub(super) successor: Option<(Revision, Migration)>,
    /// The Dynamo that will run, if it could be read.
    pub(super) dynamo: Option<Arc<Dynamo>>,
}

impl Comparison<'_> {
    pub(super) fn assess(&self, pin: &Revision) -> Assessment {
        self.assess_by_neighbours(pin).unwrap_or_else(|| self.assess_alone(pin))
    }

    /// A daily build that cannot be had fares as the releases on both sides of it do, where those agree.
    fn assess_by_neighbours(&self, pin: &Revision) -> Option<Assessment> {
        let Revision::Release(daily) = pin else { return None };
        // A local part names a model's branch.
        if !daily.is_prerelease() || daily.public() != *daily || self.dynamo(pin).is_some() {
            return None;
        }
        let mut releases = self.sources.engines.dynamo_releases().ok()?;
        releases.retain(|it| !it.is_prerelease());
        let next = releases.partition_point(|it| it < daily);
        let sides = [releases.get(next.checked_sub(1)?)?, releases.get(next)?]
            .map(|it| Revision::Release(it.clone()));
        let [before, after] = sides.each_ref().map(|it| self.dynamo(it).map(|_| self.assess_alone(it)));
        let (before, mut after) = before.zip(after)?;
        let starts = |it: &Assessment| !it.findings.iter().any(Finding::blocks);
        if starts(&before) != starts(&after) {
            return None;
        }
        let [earlier, later] = sides.map(|it| it.to_string());
        after
            .findings
            .iter_mut()
            .filter(|it| it.subject == later)
            .for_each(|it| it.subject = pin.to_string());
        after.successor.iter_mut().for_each(|(_, migration)| migration.from = format!("Dynamo {pin}"));
        after.findings.push(Finding::new(Kind::DynamoBetween([earlier, later]), pin.to_string()));
        Some(after)
    }

    fn assess_alone(&self, pin: &Revision) -> Assessment {
        let dynamo = self.dynamo(pin);
        let found = |kind| {
            let cited = dynamo.as_ref().and_then(|it| fault_in(it, &kind)).cloned();
            Finding::new(kind, pin.to_string())
                .citing(cited.map(|origin| Citation { revision: pin.clone(), origin }))
        };
        let fatal = self.fatal_imports(pin, dynamo.as_deref());
        let mut findings = Vec::from_iter((!fatal.is_empty()).then(|| found(Kind::DynamoImports(fatal))));
        let mut lost = BTreeSet::from_iter(dynamo.iter().flat_map(|it| self.overlooked(it)));
        lost.extend(dynamo.iter().flat_map(|it| self.lost_arguments(it, Reach::Startup)));
        findings.extend((!lost.is_empty()).then(|| found(Kind::DynamoArguments(Vec::from_iter(lost)))));
        let minimum = self.minimum().map(|it| (it, self.is_older(pin, dynamo.as_deref(), it)));
        if let Some((minimum, Some(true))) = minimum {
            // An old image that is past the rule's release has run with this pin.
            let has_run = self.old_version.as_ref().is_some_and(|old| *old >= minimum.since);
            let finding = found(Kind::DynamoTooOld(minimum.revision_like(pin).to_string()));
            findings.push(finding.at_most(if has_run { Severity::Warning } else { Severity::Error }));
        }
        if findings.iter().any(Finding::blocks) {
            return self.moved(pin, dynamo, findings);
        }
        if dynamo.is_none() || matches!(minimum, Some((_, None))) {
            let hint = minimum.filter(|(_, older)| older.is_none()).map(|(it, _)| it.hint(pin));
            findings.push(found(Kind::Unknown(Doubt::DynamoSource)).with_remedy(hint));
        }
        findings.extend(dynamo.iter().flat_map(|dynamo| self.evidence(pin, dynamo)));
        Assessment { findings, successor: None, dynamo }
    }

    fn moved(&self, pin: &Revision, pinned: Option<Arc<Dynamo>>, mut findings: Vec<Finding>) -> Assessment {
        let Some((successor, proof)) = self.successor(pin, pinned.as_deref()) else {
            let older = self.minimum().filter(|it| self.is_older(pin, pinned.as_deref(), it) != Some(false));
            findings.iter_mut().for_each(|finding| finding.remedy = older.map(|it| it.hint(pin)));
            return Assessment { findings, successor: None, dynamo: pinned };
        };
        let migration = Migration { from: format!("Dynamo {pin}"), to: format!("Dynamo {successor}"), proof };
        findings.retain(Finding::blocks);
        let dynamo = self.dynamo(&successor);
        findings.extend(match &dynamo {
            Some(dynamo) => self.evidence(&successor, dynamo),
            None => vec![Finding::new(Kind::Unknown(Doubt::DynamoSource), successor.to_string())],
        });
        Assessment { findings, successor: Some((successor, migration)), dynamo }
    }

    /// What is left to say of a Dynamo that starts.
    fn evidence(&self, revision: &Revision, dynamo: &Dynamo) -> Vec<Finding> {
        let found = |kind| Finding::new(kind, revision.to_string()).at_most(Severity::Warning);
        let Some(broken) = self.broken(&self.new, revision) else {
            return vec![found(Kind::Unknown(Doubt::DynamoSource))];
        };
        let starts = broken.iter().all(|(reach, _)| *reach != Reach::Startup);
        let names: Vec<String> = broken.into_iter().map(|(_, name)| name).collect();
        let differs =
            |pin: &String| self.new.version.is_some() && sources::pinned_version(pin) != self.new.version;
        let lost = self.lost_arguments(dynamo, Reach::OnDemand);
        let kinds = [
            (!lost.is_empty()).then_some(Kind::DynamoArguments(lost)),
            (!names.is_empty()).then_some(Kind::DynamoImports(names)),
            dynamo.engine_pin.clone().filter(differs).map(Kind::DynamoWantsEngine),
            starts.then_some(Kind::DynamoResolves),
        ];
        kinds.into_iter().flatten().map(found).collect()
    }

    /// What stops Dynamo from starting. An import that was broken in the old image too is evidently not reached.
    fn fatal_imports(&self, pin: &Revision, dynamo: Option<&Dynamo>) -> Vec<String> {
        let broken = |side| dynamo.and_then(|_| self.broken(side, pin)).unwrap_or_default();
        let mut fatal = broken(&self.new);
        fatal.retain(|(reach, _)| *reach == Reach::Startup);
        if let Some(old) = self.old.as_ref().filter(|_| !fatal.is_empty()) {
            let before = broken(old);
            fatal.retain(|import| !before.contains(import));
        }
        let mut names: Vec<String> = fatal.into_iter().map(|(_, name)| name).collect();
        let missed = self.missed_module().filter(|module| dynamo.is_none_or(|it| imports(it, module)));
        names.extend(missed.map(str::to_owned).filter(|module| !names.contains(module)));
        names
    }

    /// The attributes that Dynamo reads and that only the target lacks. After start-up it also reads
    /// attributes that no flag ever filled, so those count only if the old image had them.
    fn lost_arguments(&self, dynamo: &Dynamo, reach: Reach) -> Vec<String> {
        let before = self.old.as_ref().map(|old| dynamo.missing_arguments(&old.surface));
        let was_there = |read| before.as_ref().map_or(reach == Reach::Startup, |it| !it.contains(&read));
        let missing = dynamo.missing_arguments(&self.new.surface).into_iter();
        missing.filter(|read| read.reach == reach && was_there(*read)).map(|read| read.name.clone()).collect()
    }

    /// The attributes that a rule replaces among the deployment's flags, where Dynamo reads the old one and no
    /// successor. Even with a default to fall back on, it would take the setting to be off.
    fn overlooked(&self, dynamo: &Dynamo) -> Vec<String> {
        let attribute = |term: &Term| term.name.trim_start_matches('-').replace('-', "_");
        let is_read = |term: &Term| dynamo.arguments.iter().any(|read| read.name == attribute(term));
        let is_lost = |term: &&Term| term.is_flag() && self.new.accepted(&term.name).is_none();
        let rules = self.migrations().filter(|rule| !rule.to.is_empty() && !rule.to.iter().any(is_read));
        let lost = rules.flat_map(|rule| {
            let has_successor = rule.to.iter().all(|term| self.given.contains(&term.name));
            rule.from.iter().filter(move |term| has_successor || self.given.contains(&term.name))
        });
        lost.filter(|term| is_read(term)).filter(is_lost).map(attribute).collect()
    }

    /// The earliest Dynamo after the pinned one that meets the minimum and finds all it needs to start.
    fn successor(&self, pin: &Revision, pinned: Option<&Dynamo>) -> Option<(Revision, Proof)> {
        let minimum = self.minimum();
        let suits = |candidate: &Revision| {
            let dynamo = self.dynamo(candidate)?;
            let is_older = pinned.is_some_and(|pinned| age(&dynamo).is_some() && age(&dynamo) < age(pinned));
            let misses = self.missed_module().is_some_and(|module| imports(&dynamo, module));
            let imports = self.broken(&self.new, candidate)?.into_iter().map(|(reach, _)| reach);
            let arguments = dynamo.missing_arguments(&self.new.surface).into_iter().map(|it| it.reach);
            let starts =
                !dynamo.imports.is_empty() && imports.chain(arguments).all(|it| it != Reach::Startup);
            Some(starts && !is_older && !misses && self.overlooked(&dynamo).is_empty())
        };
        if let Some(minimum) = minimum.filter(|it| self.is_older(pin, pinned, it) != Some(false)) {
            // For the release that it names, a rule is evidence even without Dynamo's source.
            let candidate = minimum.revision_like(pin);
            if suits(&candidate).unwrap_or(self.new.version.as_ref() == Some(&minimum.since)) {
                return Some((candidate, minimum.proof()));
            }
        }
        let releases = self.answer(self.sources.engines.dynamo_releases(), sources::must_wait)?;
        let is_later = |it: &Version| !matches!(pin, Revision::Release(pinned) if it <= pinned);
        let allowed =
            releases.into_iter().filter(|it| is_later(it) && minimum.is_none_or(|min| *it >= min.release));
        let candidates: Vec<_> = allowed.map(Revision::Release).collect();
        let earliest = earliest(&candidates, |candidate| suits(candidate) == Some(true))?;
        let is_minimum = |it: &&Minimum| *earliest == Revision::Release(it.release.clone());
        Some((earliest.clone(), minimum.filter(is_minimum).map_or(Proof::Imports, Minimum::proof)))
    }

    fn minimum(&self) -> Option<&Minimum> {
        let all = self.policy.rules().flat_map(|rules| rules.minimums(self.engine));
        all.filter(|it| self.new.version.as_ref().is_some_and(|new| *new >= it.since))
            .max_by_key(|it| &it.release)
    }

    /// The engine version that each commit asks for gives a coarse order. Where it gives none, the history is asked.
    fn is_older(&self, pin: &Revision, pinned: Option<&Dynamo>, minimum: &Minimum) -> Option<bool> {
        let commit = match pin {
            Revision::Release(version) => return Some(*version < minimum.release),
            Revision::Commit(commit) => commit,
        };
        if minimum.commit.as_ref().is_some_and(|it| it.names_same_commit(commit)) {
            return Some(false);
        }
        let by_engine = || {
            let oldest = self.dynamo(&Revision::Release(minimum.release.clone()))?;
            let (own, oldest) = (age(pinned?)?, age(&oldest)?);
            (own != oldest).then_some(own < oldest)
        };
        pinned
            .and_then(|_| by_engine())
            .or_else(|| self.sources.history.precedes(commit, minimum.commit.as_ref()?))
    }

    pub(super) fn dynamo(&self, revision: &Revision) -> Option<Arc<Dynamo>> {
        self.answer(self.sources.dynamo(self.engine, revision), stops_the_audit)
    }

    fn broken(&self, side: &Side, dynamo: &Revision) -> Option<Vec<(Reach, String)>> {
        self.answer(self.sources.broken(self.engine, &side.basis.revision, dynamo), stops_the_audit)
    }

    /// The engine's module that a run could not import.
    fn missed_module(&self) -> Option<&str> {
        let Symptom::Module(module) = self.upgrade.symptom.as_ref()? else { return None };
        (module.split('.').next() == Some(self.engine.profile().module)).then_some(module)
    }
}

impl Minimum {
    /// A recipe that builds Dynamo from a commit goes on doing so, where the rule allows it.
    fn revision_like(&self, pin: &Revision) -> Revision {
        match (pin, &self.commit) {
            (Revision::Commit(_), Some(commit)) => Revision::Commit(commit.clone()),
            _ => Revision::Release(self.release.clone()),
        }
    }

    fn hint(&self, pin: &Revision) -> Remedy {
        Remedy::Suggested(format!("Dynamo >= {} ({})", self.revision_like(pin), self.proof()))
    }
}

/// An outage of Dynamo's source only leaves the audit incomplete, since a run can still show the fault.
fn stops_the_audit(error: &PortError) -> bool {
    sources::must_wait(error) && error.kind() != PortErrorKind::Unavailable
}

/// The engine version that a Dynamo asks for, which is later for a later Dynamo.
fn age(dynamo: &Dynamo) -> Option<Version> {
    sources::pinned_version(dynamo.engine_pin.as_deref()?)
}

/// The first line of Dynamo that needs what a finding says the target lacks.
fn fault_in<'d>(dynamo: &'d Dynamo, kind: &Kind) -> Option<&'d Origin> {
    match kind {
        Kind::DynamoImports(names) => {
            dynamo.imports.iter().find(|it| names.iter().any(|name| is_of(it, name))).map(|it| &it.origin)
        }
        Kind::DynamoArguments(names) => {
            dynamo.arguments.iter().find(|it| names.contains(&it.name)).map(|it| &it.origin)
        }
        _ => None,
    }
}

fn is_of(import: &Import, path: &str) -> bool {
    import.module == path
        || import.name.as_ref().is_some_and(|name| path == format!("{}.{name}", import.module))
}

fn imports(dynamo: &Dynamo, path: &str) -> bool {
    dynamo.imports.iter().any(|it| is_of(it, path))
}

/// Dynamo publishes a build a day, and each test is a download. So this takes ever longer strides
/// to one that suits, then halves its way back.
fn earliest<T>(candidates: &[T], suits: impl Fn(&T) -> bool) -> Option<&T> {
    let (mut untried, mut at, last) = (0, 0, candidates.len().checked_sub(1)?);
    while !suits(&candidates[at]) {
        if at == last {
            return None;
        }
        (untried, at) = (at + 1, (at + 1 + at / 2).min(last));
    }
    candidates.get(untried + candidates[untried..at].partition_point(|candidate| !suits(candidate)))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    #[test]
    fn finds_the_earliest_build_in_few_downloads() {
        let builds: Vec<usize> = (0..300).collect();
        for first in 0..=300 {
            let tests = Cell::new(0);
            let found = super::earliest(&builds, |build| {
                tests.set(tests.get() + 1);
                *build >= first
            });
            assert_eq!(found, builds.get(first));
            assert!(tests.get() <= 22);
        }
    }
}

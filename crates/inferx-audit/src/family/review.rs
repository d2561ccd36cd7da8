//! Checks the commands of one file, and migrates in it what can be.

use super::{
    Finding, Kind, Obstacle, Remedy, Severity,
    check::Front,
    comparison::Comparison,
    item::Item,
    rewrite::Rewrite,
    successor::Succession,
    usage::{Command, Process, Use},
};

/// Collects the findings of a file's commands, and the edits that they call for.
pub(super) struct Review<'a> {
    comparison: &'a Comparison<'a>,
    /// Why a setting may not give way to these successors, if it may not.
    obstacle: &'a dyn Fn(&Use<'_>, &[Item]) -> Option<Obstacle>,
    findings: Vec<Finding>,
    plans: Vec<Plan<'a>>,
}

struct Plan<'a> {
    command: &'a Command<'a>,
    succession: Succession,
    /// The finding that it mends. There is none in a variant that the family does not launch.
    finding: Option<Finding>,
}

impl<'a> Review<'a> {
    pub(super) fn new(
        comparison: &'a Comparison<'a>,
        obstacle: &'a dyn Fn(&Use<'_>, &[Item]) -> Option<Obstacle>,
    ) -> Self {
        Self { comparison, obstacle, findings: Vec::new(), plans: Vec::new() }
    }

    /// A command that is not launched gives no findings, but is migrated along with those that are.
    pub(super) fn add(&mut self, command: &'a Command<'a>, front: Front<'_>, is_launched: bool) {
        for (at, setting) in command.uses.iter().enumerate() {
            let Some(finding) = self.comparison.check(&setting.item, front) else { continue };
            let is_lost = is_dead(&finding)
                || finding.kind.stops_launch()
                || matches!(finding.kind, Kind::ChangedMeaning(_));
            let found = is_lost.then(|| self.comparison.succession(&command.uses, at, &finding)).flatten();
            self.note(command, finding.at(&setting.location()), found, is_launched);
        }
        for key in &command.keys {
            let Some(finding) = self.comparison.check_key(key) else { continue };
            let found = finding.blocks().then(|| self.comparison.key_succession(command, key)).flatten();
            self.note(command, finding.at(&key.location), found, is_launched);
        }
    }

    fn note(
        &mut self,
        command: &'a Command<'a>,
        finding: Finding,
        found: Option<Succession>,
        is_launched: bool,
    ) {
        let (finding, succession) = self.mend(command, finding, found);
        let finding = is_launched.then_some(finding);
        match succession {
            Some(succession) => self.plans.push(Plan { command, succession, finding }),
            None => self.findings.extend(finding),
        }
    }

    /// The finding with its remedy, or else with the succession still to be tried on the file.
    fn mend(
        &self,
        command: &Command<'_>,
        finding: Finding,
        found: Option<Succession>,
    ) -> (Finding, Option<Succession>) {
        let is_dead = is_dead(&finding);
        if is_dead && command.process == Process::Frontend {
            return (finding.at_most(Severity::Warning), None);
        }
        let Some(mut succession) = found else { return (finding, None) };
        let migration = succession.describe(&command.uses);
        let comparison = self.comparison;
        let is_a_guess = comparison.is_unplaced
            && !comparison.was_rejected(&finding.subject)
            && !comparison.suit_the_old_image(&succession.new);
        let conflict = self.drop_repeats(command, &mut succession);
        if is_dead && conflict.is_none() && succession.new.is_empty() {
            return (
                finding.at_most(Severity::Note).with_remedy(Some(Remedy::Harmless(succession.proof))),
                None,
            );
        }
        if finding.kind == Kind::AlreadyDead {
            return (finding.with_remedy(Some(Remedy::Suggested(migration.to))), None);
        }
        let is_variable = !finding.subject.starts_with('-');
        // A build that ran with a variable did not refuse it, so it read it if the last release did.
        let was_read =
            || comparison.latest(|side| Some(side.reads(&finding.subject).is_some())) == Some(true);
        if is_variable
            && !succession.new.is_empty()
            && !comparison.was_rejected(&finding.subject)
            && !comparison.knows_past_of(&finding.subject)
            && (is_dead || !was_read())
        {
            let remedy = Some(Remedy::Withheld(migration, Obstacle::UnknownOldSource));
            return (Finding { severity: Severity::Error, remedy, ..finding }, None);
        }
        let in_file =
            || succession.old.iter().find_map(|&at| (self.obstacle)(&command.uses[at], &succession.new));
        match is_a_guess.then_some(Obstacle::UnplacedTarget).or(conflict).or_else(in_file) {
            Some(obstacle) => (finding.with_remedy(Some(Remedy::Withheld(migration, obstacle))), None),
            None => (finding, Some(succession)),
        }
    }

    /// Leaves out the successors that the command has already. One with another value is a conflict.
    fn drop_repeats(&self, command: &Command<'_>, succession: &mut Succession) -> Option<Obstacle> {
        let condition = &command.uses[succession.old[0]].condition;
        let kept = command.uses.iter().enumerate().filter(|(at, _)| !succession.old.contains(at));
        let kept: Vec<_> = kept.map(|(_, it)| it).filter(|it| !it.condition.excludes(condition)).collect();
        let mut conflict = None;
        succession.new.retain(|new: &Item| {
            let rivals: Vec<_> =
                kept.iter().filter(|it| self.comparison.are_same(&it.item.name, &new.name)).collect();
            let agrees =
                |it: &Item| it.values == new.values || new.value().is_some_and(|value| it.has_value(value));
            if !rivals.iter().all(|it| agrees(&it.item)) {
                conflict = Some(Obstacle::Conflict(new.name.clone()));
            }
            !rivals.iter().any(|it| condition.implies(&it.condition))
        });
        conflict
    }

    /// The findings, and the file's new text if it changes. `attempt` makes and verifies an edit. A
    /// setting is migrated everywhere in the file or nowhere, and one that fails spares the others.
    pub(super) fn finish(
        mut self,
        attempt: impl Fn(&[Rewrite<'_>]) -> Result<String, String>,
    ) -> (Vec<Finding>, Option<String>) {
        let mut needed: Vec<&str> =
            self.plans.iter().filter(|it| it.finding.is_some()).map(Plan::topic).collect();
        needed.sort_unstable();
        needed.dedup();
        let attempt = |topics: &[&str]| attempt(&rewrites(&self.plans, topics));
        let mut text = (!needed.is_empty()).then(|| attempt(&needed).ok()).flatten();
        let mut refused: Vec<(&str, String)> = Vec::new();
        if text.is_none() {
            let mut done = Vec::new();
            for topic in needed {
                match attempt(&[&done[..], &[topic]].concat()) {
                    Ok(edited) => {
                        text = Some(edited);
                        done.push(topic);
                    }
                    Err(reason) => refused.push((topic, reason)),
                }
            }
        }
        for plan in &self.plans {
            let migration = plan.succession.describe(&plan.command.uses);
            let remedy = match refused.iter().find(|(topic, _)| *topic == plan.topic()) {
                Some((_, reason)) => Remedy::Withheld(migration, Obstacle::Refused(reason.clone())),
                None => Remedy::Migrated(migration),
            };
            self.findings.extend(plan.finding.clone().map(|finding| finding.with_remedy(Some(remedy))));
        }
        (self.findings, text)
    }
}

impl<'a> Plan<'a> {
    fn topic(&self) -> &'a str {
        &self.command.uses[self.succession.old[0]].item.name
    }
}

fn is_dead(finding: &Finding) -> bool {
    matches!(finding.kind, Kind::DeadVariable | Kind::AlreadyDead)
}

/// Settings that go together each have a plan, but make one rewrite.
fn rewrites<'a>(plans: &'a [Plan<'a>], topics: &[&str]) -> Vec<Rewrite<'a>> {
    let mut rewrites: Vec<Rewrite<'_>> = Vec::new();
    for Plan { command, succession, .. } in plans.iter().filter(|plan| topics.contains(&plan.topic())) {
        if !rewrites.iter().any(|it| it.command.id == command.id && it.succession.old == succession.old) {
            rewrites.push(Rewrite { command, succession });
        }
    }
    rewrites
}

//! Audits a recipe: its flags and variables, then its Dynamo pin.

use std::collections::{BTreeMap, BTreeSet};

use inferx_config::{
    launch::{Recipe, Variant},
    yaml::{Document, Location},
};

use super::{Drafter, front};
use crate::{
    engine::Revision,
    family::{
        Doubt, Migration, Obstacle, Remedy,
        dynamo::{self, Assessment},
        item::Item,
        review::Review,
        rewrite,
        usage::{self, Command, Process, Use},
    },
};

impl Drafter<'_, '_> {
    pub(super) fn commands<'d>(&self, variant: &Variant<'d>) -> Vec<Command<'d>> {
        let (engine, rules) = (self.comparison.engine, self.comparison.rules);
        let mut commands = usage::of_variant(variant, engine, self.family.framework().contains("dynamo"));
        for command in &mut commands {
            command.uses.retain(|it| !rules.iter().any(|rules| rules.launcher_takes(engine, &it.item.name)));
        }
        commands
    }

    pub(super) fn recipe(&mut self, recipe: &Recipe<'_>) {
        let (document, comparison) = (recipe.document(), self.comparison);
        let whole = Recipe::whole(document);
        let variants: Vec<_> = whole.variants().iter().map(|it| (self.commands(it), it)).collect();
        let is_launched =
            |variant: &Variant<'_>| recipe.variants().iter().any(|it| it.name() == variant.name());
        let pins: BTreeMap<_, _> = recipe.variants().iter().filter_map(|it| self.assess(it)).collect();
        for (commands, variant) in variants.iter().filter(|(_, it)| is_launched(it)) {
            let servers = commands.iter().filter(|it| it.process != Process::Frontend).count();
            self.draft.has_read_a_launch |= servers > 0;
            if servers < variant.roles().len().max(1) {
                self.doubt(Doubt::NoServer, recipe.path(), &document.root().location());
            }
        }

        let (sharing, is_single_node) = (self.sharing, !self.family.is_multinode());
        let obstacle = |setting: &Use<'_>, successors: &[Item]| {
            let name = &setting.item.name;
            let is_read = is_single_node
                && comparison.rules.iter().any(|it| it.launcher_reads(comparison.engine, name));
            sharing(recipe.path(), Some(&setting.item), successors)
                .or_else(|| is_read.then(|| Obstacle::ReadByLauncher(name.clone())))
        };
        let mut review = Review::new(comparison, &obstacle);
        for (commands, variant) in &variants {
            let pin = variant.dynamo().filter(|pin| pin.installed).and_then(|pin| dynamo::revision_of(&pin));
            let dynamo = pin.and_then(|pin| self.assessed.get(&pin)?.dynamo.clone());
            for command in commands {
                review.add(
                    command,
                    front(command, dynamo.as_ref().map(|it| &it.options[..])),
                    is_launched(variant),
                );
            }
        }
        let (findings, text) = review.finish(|rewrites| {
            let text = rewrite::edit_recipe(document, rewrites)?;
            let edited = Document::parse(recipe.path(), &text).map_err(|it| it.message().to_owned())?;
            let after: Vec<_> =
                Recipe::whole(&edited).variants().iter().flat_map(|it| self.commands(it)).collect();
            rewrite::verify(variants.iter().flat_map(|(commands, _)| commands), rewrites, &after)?;
            self.guarded(recipe.path(), document.text(), text)
        });
        self.draft.findings.extend(findings);
        let mut text = text.unwrap_or_else(|| document.text().to_owned());
        for (pin, location) in &pins {
            self.repin(pin, location, &mut text);
        }
        self.change(recipe.path(), document.text(), &text);
    }

    /// The variant's pin and where it is written, once it is in `assessed`.
    fn assess(&mut self, variant: &Variant<'_>) -> Option<(Revision, Location)> {
        let pin = variant.dynamo().filter(|pin| pin.installed)?;
        let Some(revision) = dynamo::revision_of(&pin) else {
            self.doubt(Doubt::DynamoSource, pin.setting.text()?, &pin.setting.location());
            return None;
        };
        self.assessed
            .entry(revision.clone())
            .or_insert_with(|| self.comparison.assess(&revision, &self.draft.set));
        Some((revision, pin.setting.location()))
    }

    fn repin(&mut self, pin: &Revision, location: &Location, text: &mut String) {
        let Assessment { findings, successor, .. } = self.assessed[pin].clone();
        let remedy = successor.map(|(new, proof)| {
            let edit = |text: &str| {
                let document =
                    Document::parse(location.file(), text).map_err(|it| it.message().to_owned())?;
                self.guarded(
                    location.file(),
                    &self.text(location.file()),
                    dynamo::move_pin(&document, pin, &new)?,
                )
            };
            let migration = Migration { from: format!("Dynamo {pin}"), to: format!("Dynamo {new}"), proof };
            let is_a_guess = self.comparison.is_unplaced && self.comparison.symptom.is_none();
            let obstacle =
                (self.sharing)(location.file(), None, &[]).or(is_a_guess.then_some(Obstacle::UnplacedTarget));
            match obstacle.map_or_else(|| edit(text).map_err(Obstacle::Refused), Err) {
                Ok(edited) => {
                    *text = edited;
                    self.moved.insert(pin.clone(), new);
                    Remedy::Migrated(migration)
                }
                Err(obstacle) => Remedy::Withheld(migration, obstacle),
            }
        });
        for finding in findings {
            let remedy = remedy.clone().filter(|_| finding.blocks()).or_else(|| finding.remedy.clone());
            self.draft.findings.push(finding.with_remedy(remedy).at(location));
        }
    }

    /// A version that records a moved pin follows it. A stale one follows when all pins move to one place.
    pub(super) fn record_router(&mut self) {
        let targets: BTreeSet<_> = self.moved.values().collect();
        let only = targets
            .first()
            .copied()
            .filter(|_| targets.len() == 1 && self.moved.len() == self.assessed.len());
        for (route, version) in dynamo::router_versions(self.family) {
            let recorded = self.moved.iter().find(|(old, _)| old.to_string() == version).map(|(_, new)| new);
            self.draft.records.extend(recorded.or(only).map(|new| (route, new.to_string())));
        }
    }
}

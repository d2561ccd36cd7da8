//! Finds what takes the place of a setting that the target has lost, and proves it.

use super::{
    Finding, Item, Kind, Migration, Proof, Setting, Value,
    comparison::Comparison,
    invocation::Form,
    rules::{self, Rule, Term, TermValue},
    settings::Wrapper,
    sources::Side,
    values::Place,
};
use crate::engine::{Arity, DeprecationKind, Fate, Flag, Parser, Retirement};

/// How often a successor may itself have been replaced.
const MAX_STEPS: usize = 4;

/// Settings of one command, and those that do the same in the target.
#[derive(Clone, Debug)]
pub(super) struct Succession {
    /// Places among the command's settings, in order.
    pub(super) old: Vec<usize>,
    pub(super) new: Vec<Item>,
    pub(super) proof: Proof,
    /// What to call the old and the new, where the settings themselves would say too much.
    pub(super) wording: Option<[String; 2]>,
}

impl Succession {
    /// A value that only moves along is left out, so that one migration describes many files.
    pub(super) fn describe(&self, settings: &[Setting]) -> Migration {
        let old: Vec<&Item> = self.old.iter().map(|&at| &settings[at].item).collect();
        let new: Vec<&Item> = self.new.iter().collect();
        let spell = |items: &[&Item], others: &[&Item]| {
            let is_kept = |item: &Item| others.iter().any(|other| other.values == item.values);
            let spelled = items.iter().map(|it| if is_kept(it) { it.name.clone() } else { it.to_string() });
            spelled.collect::<Vec<_>>().join(" ")
        };
        let [from, to] = self.wording.clone().unwrap_or_else(|| [spell(&old, &new), spell(&new, &old)]);
        Migration { from, to, proof: self.proof.clone() }
    }
}

impl Comparison<'_> {
    /// The first proven way to do without `settings[at]` that the target accepts.
    pub(super) fn succession(
        &self,
        settings: &[Setting],
        at: usize,
        finding: &Finding,
    ) -> Option<Succession> {
        let item = &settings[at].item;
        let alone = |(new, proof)| Succession { old: vec![at], new, proof, wording: None };
        let settled =
            |found: Succession| Some(Succession { new: self.settle(found.new, MAX_STEPS)?, ..found });
        if settings[at].form == Form::SwitchedOff && finding.kind == Kind::Removed {
            let old = self.old.as_ref()?;
            let switch = old.accepted(&item.name).filter(|flag| !flag.takes_value())?;
            return Some(alone((Vec::new(), Proof::Source(old.cite(&switch.origin)))));
        }
        // Dropping what did nothing in the old image keeps behaviour, whatever a rule would make of it.
        let idle = self.idle_before(item, finding).map(|proof| alone((Vec::new(), proof)));
        // What `--switch false` was meant to say is for its author to tell.
        let is_misused = |&at: &usize| {
            let Setting { item, form, .. } = &settings[at];
            let has_value = *form == Form::Word && item.is_flag() && item.value().is_some();
            has_value && self.arity(&item.name) == Some(Arity::Zero)
        };
        idle.or_else(|| self.migrations().filter_map(|rule| self.apply(rule, settings, at)).find_map(settled))
            .or_else(|| self.derived(item).into_iter().map(alone).find_map(settled))
            .filter(|found| !found.old.iter().any(is_misused))
    }

    pub(super) fn migrations(&self) -> impl Iterator<Item = &Rule> {
        self.policy.rules().flat_map(|rules| rules.migrations(self.engine))
    }

    fn idle_before(&self, item: &Item, finding: &Finding) -> Option<Proof> {
        let old = self.old.as_ref().filter(|old| !old.is_approximate() && !item.is_flag())?;
        let is_rejected = |it: &Option<Retirement>| matches!(it, Some(Retirement::Rejected(_)));
        let before = old.surface.variable(&item.name);
        let was_idle = before.is_none_or(|it| !it.has_effect() && !is_rejected(&it.retirement));
        finding
            .citation
            .clone()
            .filter(|_| was_idle && matches!(finding.kind, Kind::Rejected(_)))
            .map(Proof::Source)
    }

    /// The items, each replaced until the target accepts it.
    fn settle(&self, items: Vec<Item>, steps: usize) -> Option<Vec<Item>> {
        let settle_one = |item: Item| {
            let accepted = |finding: Finding| {
                // A value that was wrong before is no worse under the new name.
                matches!(finding.kind, Kind::WrongValue(_)) && !finding.blocks()
                    || matches!(
                        finding.kind,
                        Kind::Deprecated
                            | Kind::Unknown(
                                super::Doubt::Choices | super::Doubt::Computed | super::Doubt::Registry
                            )
                    )
            };
            if self.check(&item, Wrapper::None).is_none_or(accepted) {
                return Some(vec![item]);
            }
            let left = steps.checked_sub(1)?;
            let simple = self.migrations().filter(|rule| rule.when.is_empty() && rule.unless.is_empty());
            let ruled = simple.filter(|rule| matches!(&rule.from[..], [term] if self.matches(term, &item)));
            let ruled = ruled.map(|rule| rule.items(&item.values));
            ruled
                .chain(self.derived(&item).into_iter().map(|(new, _)| new))
                .find_map(|new| self.settle(new, left))
        };
        Some(items.into_iter().map(settle_one).collect::<Option<Vec<_>>>()?.concat())
    }

    fn matches(&self, term: &Term, item: &Item) -> bool {
        let has_value = match &term.value {
            TermValue::Fixed(value) => item.has_value(value),
            TermValue::Absent | TermValue::Carried => true,
        };
        has_value && self.are_same(&term.name, &item.name)
    }

    /// In a script, the settings that a rule joins must be on the same branches.
    fn apply(&self, rule: &Rule, settings: &[Setting], at: usize) -> Option<Succession> {
        let own = &settings[at];
        rule.from.iter().find(|term| self.matches(term, &own.item))?;
        let beside = || settings.iter().enumerate().filter(|(_, it)| !it.condition.excludes(&own.condition));
        let is_set = |term| beside().any(|(_, it)| self.matches(term, &it.item));
        let holds = |term| {
            beside().any(|(_, it)| self.matches(term, &it.item) && own.condition.implies(&it.condition))
        };
        if rule.unless.iter().any(is_set) || !rule.when.iter().all(holds) {
            return None;
        }
        let partner = |term: &Term| {
            if self.matches(term, &own.item) {
                return Some(at);
            }
            match beside().filter(|(_, it)| self.are_same(&term.name, &it.item.name)).collect::<Vec<_>>()[..]
            {
                [(index, it)] if it.condition == own.condition && self.matches(term, &it.item) => Some(index),
                _ => None,
            }
        };
        let old = rule.from.iter().map(partner).collect::<Option<Vec<_>>>()?;
        let carrier = rule.from.iter().zip(&old).find(|(term, _)| term.value == TermValue::Carried);
        let carried = carrier.map_or(&[][..], |(_, &index)| &settings[index].item.values);
        Some(Succession { new: rule.items(carried), old, proof: rule.proof(), wording: None })
    }

    /// What the source itself shows to be the same, best first. Nothing here is checked against the target.
    fn derived(&self, item: &Item) -> Vec<(Vec<Item>, Proof)> {
        if !item.is_flag() {
            return self.variable_successors(item);
        }
        let name = &item.name;
        let now = self.new.accepted(name);
        if let Some((flag, value)) = now.zip(item.value())
            && let Some(word) = flag.removed_choices.get(value).filter(|word| rules::is_plain(word))
        {
            return vec![(vec![Item::new(name, Some(word))], Proof::Source(self.new.cite(&flag.origin)))];
        }
        // A value that the engine last took for an old name of another.
        let renamed = |side: &Side| {
            let retired = side.domain(Place::Flag(name))?.0.retires(&item.value()?.into())?;
            let new = retired
                .instead
                .as_deref()
                .filter(|it| retired.fate == Fate::Renamed && rules::is_plain(it))?;
            Some((vec![Item::new(name, Some(new))], Proof::Source(side.cite(&retired.origin))))
        };
        if let Some(found) = now.and_then(|_| self.latest(renamed)) {
            return vec![found];
        }
        // An abbreviation means what it meant in the old image.
        let spelled_out =
            |side: &Side| side.accepted(name).and(side.flag(name)).map(|(_, option)| option.to_owned());
        let option = self.old.as_ref().and_then(spelled_out).or_else(|| self.latest(spelled_out));
        let option = option.unwrap_or_else(|| name.clone());
        let in_side = |side: &Side| {
            let flag = side.accepted(&option).filter(|flag| flag.options.contains(&option))?;
            let proof = Proof::Source(side.cite(&flag.origin));
            let found = self.flag_successors(item, &option, flag, side);
            Some(found.into_iter().map(|new| (new, proof.clone())).collect::<Vec<_>>())
        };
        in_side(&self.new).or_else(|| self.latest(in_side)).unwrap_or_default()
    }

    fn flag_successors(&self, item: &Item, option: &str, flag: &Flag, side: &Side) -> Vec<Vec<Item>> {
        let dest = flag.dest();
        let mut found = vec![vec![item.renamed(option)]];
        let peers = |side: &Side| -> Vec<Flag> {
            let is_live = |other: &Flag| other.deprecation.is_none() && other.rejection.is_none();
            side.surface
                .flags
                .iter()
                .filter(|other| is_live(other) && other.dest() == dest)
                .cloned()
                .collect()
        };
        let storing = |side| peers(side).into_iter().filter(|other| other.arity == flag.arity);
        match flag.deprecation.as_ref().map(|deprecation| &deprecation.kind) {
            Some(DeprecationKind::Ignored) => found.push(Vec::new()),
            Some(DeprecationKind::Alias) => {
                found.extend(storing(side).map(|it| vec![item.renamed(it.name())]))
            }
            Some(DeprecationKind::Constant(constant)) => {
                let storing = |other: Flag| match other.takes_value() {
                    true => rules::is_plain(constant).then(|| Item::new(other.name(), Some(constant))),
                    false => (constant == "True").then(|| Item::new(other.name(), None)),
                };
                found.extend(peers(side).into_iter().filter_map(storing).map(|new| vec![new]));
            }
            // Two switches may fill one attribute with opposite values, so these need a value.
            _ if flag.takes_value() => {
                found.extend(flag.options.iter().map(|other| vec![item.renamed(other)]));
                found.extend(storing(&self.new).map(|other| vec![item.renamed(other.name())]));
            }
            _ if self.engine.profile().parser == Parser::Argparse
                && !flag.options.iter().any(|it| it.starts_with("--no-")) =>
            {
                found.extend(flag.options.iter().map(|other| vec![item.renamed(other)]));
            }
            _ => {}
        }
        found.retain(|new| new.as_slice() != std::slice::from_ref(item));
        found
    }

    fn variable_successors(&self, item: &Item) -> Vec<(Vec<Item>, Proof)> {
        let in_side = |side: &Side| {
            let variable = side.surface.variable(&item.name).filter(|variable| variable.has_effect())?;
            let Some(Retirement::Alias(name)) = &variable.retirement else { return Some(None) };
            Some(Some((vec![item.renamed(name)], Proof::Source(side.cite(&variable.origin)))))
        };
        let last = in_side(&self.new).or_else(|| self.latest(in_side)).flatten();
        let aliases = last.into_iter().chain(self.old.as_ref().and_then(in_side).flatten());
        aliases.chain(self.asked_for_default(item).map(|proof| (Vec::new(), proof))).collect()
    }
}

impl Rule {
    fn items(&self, carried: &[Value]) -> Vec<Item> {
        let item = |term: &Term| match &term.value {
            TermValue::Absent => Item::new(&term.name, None),
            TermValue::Fixed(value) => Item::new(&term.name, Some(value)),
            TermValue::Carried => Item { name: term.name.clone(), values: carried.to_vec() },
        };
        self.to.iter().map(item).collect()
    }
}

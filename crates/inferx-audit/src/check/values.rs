//! What the target makes of the value of a flag, a key or a variable.

use inferx_config::yaml::Location;
use serde_json::Value;

use super::{
    Advice, Doubt, Finding, Invocation, Item, Kind, Remedy, Severity, comparison::Comparison, likeness,
    sources::Side,
};
use crate::engine::{Choices, Domain, Fate, Fit, Origin, RetiredValue, spelled};

/// What a value is given to.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Flag(&'a str),
    /// A key of a flag's JSON value or, with no flag, of the engine's configuration.
    Key(Option<&'a str>, &'a [&'a str]),
    Variable(&'a str),
}

impl Comparison<'_> {
    /// The first fault among a flag's or a variable's known values. A switch has the value `true`.
    pub(super) fn check_values(&self, item: &Item) -> Option<Finding> {
        let name = &item.name;
        let place = if item.is_flag() { Place::Flag(name) } else { Place::Variable(name) };
        // In `--flag.key value` the value is the key's, and vLLM rewrites `-O 3` before it parses it.
        if name.contains('.') || name.starts_with("-O") || *self.new.domain(place)?.0 == Domain::default() {
            return None;
        }
        let switch = (item.values.is_empty() && !name.starts_with("--no-")).then_some(Value::Bool(true));
        let known = item.values.iter().filter(|it| it.is_known && (item.is_flag() || !it.text.is_empty()));
        // The follower joins what the branches of a `$(…)` print, with a blank after each.
        let words = known
            .flat_map(|it| it.text.strip_suffix(' ').map_or(vec![&*it.text], |it| it.split(' ').collect()));
        let mut values = words.map(Value::from).chain(switch);
        values.find_map(|value| self.check_value(place, name, &value))
    }

    pub(super) fn check_value(&self, place: Place<'_>, subject: &str, value: &Value) -> Option<Finding> {
        let (domain, origin) = self.new.domain(place)?;
        if let Some(retired) = domain.retires(value) {
            return Some(self.retired(place, subject, value, retired));
        }
        let fit = Some(domain.judge(value)).filter(|fit| *fit != Fit::Fits)?;
        let text = spelled(value);
        let found = |kind| Finding::new(kind, subject).citing(origin.map(|it| self.new.cite(it)));
        let way_out = Some(choose(&text, &domain.names));
        let finding = match fit {
            Fit::Unlisted if self.has_lost(place, &text, domain) => {
                return Some(found(Kind::LostName(text)).with_remedy(way_out));
            }
            Fit::Unlisted => {
                let unknown = found(Kind::Unknown(Doubt::Registry));
                let near = likeness::nearest(&text, domain.names.iter().map(String::as_str));
                let subject = format!("{subject} {text}");
                return Some(Finding { subject, ..unknown }.with_remedy(near.map(Remedy::Suggested)));
            }
            Fit::NoChoice => found(Kind::LostChoice(text)).with_remedy(way_out),
            _ => found(Kind::WrongValue(text))
                .with_remedy(Some(Remedy::Advised(Advice::Value(domain.wanted())))),
        };
        let took = |old: &Side| old.domain(place).is_some_and(|(it, _)| it.judge(value) == Fit::Fits);
        // A variable is converted only when code comes to read it.
        let must_stop = self.is_conclusive() && !matches!(place, Place::Variable(_));
        let is_shown = must_stop || self.old.as_ref().is_some_and(took);
        Some(finding.at_most(if is_shown { Severity::Error } else { Severity::Warning }))
    }

    /// A flag with a value for each branch may be passed on only some, as with `if (( N > 0 ))`. So a
    /// value that the old image refuses too is taken for one that never gets there.
    pub(super) fn spare_branches(&self, finding: Finding, place: Place<'_>, values: usize) -> Finding {
        let Kind::WrongValue(text) = &finding.kind else { return finding };
        let refuses =
            |old: &Side| old.domain(place).is_none_or(|(it, _)| it.judge(&text.as_str().into()) != Fit::Fits);
        let is_unreached = values > 1 && self.old.as_ref().is_none_or(refuses);
        if is_unreached { finding.at_most(Severity::Warning) } else { finding }
    }

    /// Whether the engine itself had a name that its registry now lacks. If most of the names went with
    /// it, they have only moved to where they were not read.
    fn has_lost(&self, place: Place<'_>, name: &str, now: &Domain) -> bool {
        let before = self
            .latest(|side| side.listed(place).filter(|it| it.iter().any(|it| it == name)).map(<[_]>::to_vec));
        before.is_some_and(|names| names.iter().filter(|it| now.lists(it)).count() * 2 >= names.len())
    }

    fn retired(&self, place: Place<'_>, subject: &str, value: &Value, retired: &RetiredValue) -> Finding {
        let found = |kind| Finding::new(kind, subject).citing(Some(self.new.cite(&retired.origin)));
        let instead = retired.instead.clone();
        let worked = |old: &Side| old.domain(place).is_some_and(|(it, _)| it.retires(value).is_none());
        match &retired.fate {
            Fate::Refused(message) => found(Kind::Rejected(message.clone())),
            Fate::Renamed => {
                let finding =
                    Finding { subject: format!("{subject} {}", spelled(value)), ..found(Kind::Deprecated) };
                finding.with_remedy(instead.map(Remedy::Suggested)).at_most(Severity::Note)
            }
            Fate::Ignored => {
                let is_new = retired.value.is_some() && self.old.as_ref().is_some_and(worked);
                let remedy = Remedy::Advised(instead.clone().map_or(Advice::Delete, Advice::Accept));
                let finding =
                    found(Kind::FallsBack { value: spelled(value), instead }).with_remedy(Some(remedy));
                finding.at_most(if is_new { Severity::Error } else { Severity::Warning })
            }
        }
    }
}

impl Invocation {
    /// How many values the flag that is written there has, over all branches.
    pub(super) fn values_at(&self, location: &Location) -> usize {
        self.settings.iter().filter(|it| it.location == *location).map(|it| it.item.values.len()).sum()
    }

    /// Whether it brings a plugin that may register names for this flag or key: with a setting such as
    /// `--tool-parser-plugin` or `kv_connector_module_path`, or by installing one.
    pub(super) fn may_register(&self, subject: &str) -> bool {
        let topic = |name: &str| {
            let last = name.rsplit('.').next().unwrap_or(name);
            last.trim_start_matches('-').split(['-', '_']).next().map(str::to_owned)
        };
        let flags = self.settings.iter().filter(|it| it.item.is_flag()).map(|it| &it.item.name);
        let mut names = flags.chain(self.keys.iter().filter_map(|key| key.path.last()));
        let is_plugin = |name: &str| name.contains("plugin") || name.contains("module_path");
        names.any(|name| is_plugin(name) && topic(name) == topic(subject))
            || self.surroundings.installs.iter().any(|package| is_plugin(package))
    }
}

impl Side {
    /// The values that the place takes, and where that is declared. `None` if it has no such place.
    pub(super) fn domain(&self, place: Place<'_>) -> Option<(&Domain, Option<&Origin>)> {
        let (domain, own) = match place {
            Place::Flag(name) => self.accepted(name).map(|flag| (&flag.domain, Some(&flag.origin)))?,
            Place::Key(None, path) => (self.surface.key_domain(None, path)?, None),
            Place::Key(Some(flag), path) => {
                (self.surface.key_domain(Some(self.accepted(flag)?), path)?, None)
            }
            Place::Variable(name) => self.variable(name).map(|it| (&it.domain, Some(&it.origin)))?,
        };
        Some((domain, domain.origin.as_ref().or(own)))
    }

    /// The words that the source lists for the place.
    fn listed(&self, place: Place<'_>) -> Option<&[String]> {
        if let Place::Flag(name) = place
            && let Choices::Only(choices) = &self.accepted(name)?.choices
        {
            return Some(choices);
        }
        Some(&self.domain(place)?.0.names)
    }
}

/// The way out of a lost value: the choices that are like it, or else all.
pub(super) fn choose(lost: &str, choices: &[String]) -> Remedy {
    let choices = || choices.iter().filter(|it| *it != "None");
    let (plain, near) = (lost.to_lowercase(), likeness::nearest(lost, choices().map(String::as_str)));
    let is_like = |it: &&String| it.to_lowercase().contains(&plain) || near.as_ref() == Some(*it);
    let alike = Vec::from_iter(choices().filter(is_like).cloned());
    Remedy::Advised(Advice::OneOf(if alike.is_empty() { choices().cloned().collect() } else { alike }))
}

//! What the target makes of one flag, variable or key.

use std::borrow::Cow;

use super::{
    Advice, Citation, Doubt, Finding, Item, Key, Kind, Remedy, Severity,
    comparison::Comparison,
    likeness::{most_alike, nearest},
    sources::Side,
    values::Place,
};
use crate::engine::{
    Arity, Audience, Choices, Dynamo, Fit, Flag, KeyResolution, Parser, Resolution, Retirement, Revision,
    Variable,
};

/// Who reads the command line before the engine does.
#[derive(Clone, Copy)]
pub(super) enum Wrapper<'a> {
    None,
    /// Dynamo, which takes its own options first.
    Dynamo(&'a Dynamo, &'a Revision),
    UnreadDynamo,
}

impl Comparison<'_> {
    /// What is wrong with a setting, or doubtful about it.
    pub(super) fn check(&self, item: &Item, wrapper: Wrapper<'_>) -> Option<Finding> {
        let finding = if item.is_flag() { self.check_flag(item, wrapper) } else { self.check_variable(item) };
        if self.was_rejected(&item.name) && !finding.as_ref().is_some_and(|it| it.kind.stops_launch()) {
            return Some(Finding::new(Kind::Rejected("a run stopped on it".to_owned()), &item.name));
        }
        finding.map(|it| self.temper(it))
    }

    /// The image may run these settings already, so a source that only approximates it proves no error. But
    /// no build of the engine gives its server's flags to Dynamo.
    fn temper(&self, finding: Finding) -> Finding {
        let is_guess = self.is_same_image && self.new.is_approximate() && self.upgrade.symptom.is_none();
        let doubt = if self.lacks_earlier_image() { Doubt::NoEarlierImage } else { Doubt::Undeclared };
        match finding.kind {
            _ if !is_guess || finding.severity < Severity::Error => finding,
            Kind::ServerOnly => finding,
            Kind::LostChoice(_) | Kind::LostName(_) | Kind::WrongValue(_) => {
                finding.at_most(Severity::Warning)
            }
            _ => Finding::new(Kind::Unknown(doubt), finding.subject),
        }
    }

    /// A flag of the engine's own server, on Dynamo's worker. That reads a config file as the server does.
    fn server_only(&self, name: &str, flag: &Flag, wrapper: Wrapper<'_>) -> Option<Finding> {
        let own = format!("--dyn-{}", flag.name().trim_start_matches('-'));
        let remedy = match (wrapper, flag.audience) {
            (Wrapper::None, _) | (_, Audience::Engine) => return None,
            _ if self.engine.profile().config_flags.contains(&name) => return None,
            (Wrapper::UnreadDynamo, Audience::Command) => {
                return Some(Finding::new(Kind::Unknown(Doubt::MaybeDynamo), name));
            }
            (Wrapper::Dynamo(dynamo, _), _) if dynamo.options.contains(&own) => Remedy::Suggested(own),
            _ => Remedy::Advised(Advice::Delete),
        };
        Some(
            Finding::new(Kind::ServerOnly, name)
                .citing(Some(self.new.cite(&flag.origin)))
                .with_remedy(Some(remedy)),
        )
    }

    fn check_flag(&self, item: &Item, wrapper: Wrapper<'_>) -> Option<Finding> {
        let name = &item.name;
        if let Wrapper::Dynamo(dynamo, revision) = wrapper
            && dynamo.options.contains(&name.replace('_', "-"))
        {
            let (message, origin) = dynamo.rejections.get(name)?.clone();
            let cited = Citation { revision: revision.clone(), origin };
            let remedy = crate::engine::successor(&message, &[name]).map(Remedy::Suggested);
            return Some(Finding::new(Kind::Rejected(message), name).citing(Some(cited)).with_remedy(remedy));
        }
        let Some((flag, option)) = self.new.flag(name) else { return Some(self.unresolved(name, wrapper)) };
        let found = |kind| Finding::new(kind, name).citing(Some(self.new.cite(&flag.origin)));
        let suggestion = || flag.replacement().map(Remedy::Suggested);
        let before = self.old.as_ref().and_then(|old| old.accepted(name));
        if let Some(message) = &flag.rejection {
            return Some(found(Kind::Rejected(message.clone())).with_remedy(suggestion()));
        }
        if let Some(finding) = self.server_only(name, flag, wrapper) {
            return Some(finding);
        }
        let is_other = |old: &Flag| !old.options.iter().any(|it| it == option) && old.dest() != flag.dest();
        if option.starts_with(name) && option != name && before.is_some_and(is_other) {
            return Some(found(Kind::ChangedMeaning(option.to_owned())));
        }
        if !fits(item, flag) {
            // Click's options are read less surely, and vLLM takes any word after `--flag.key` for its value.
            let is_unsure = self.engine.profile().parser == Parser::Click || name.contains('.');
            let misread = is_unsure && before.is_some_and(|old| !fits(item, old));
            let severity = if misread { Severity::Warning } else { Severity::Error };
            return Some(found(Kind::WrongArity).at_most(severity));
        }
        if let Some(lost) =
            item.values.iter().find(|value| value.is_known && flag.accepts(&value.text) == Some(false))
        {
            let successor = flag.removed_choices.get(&lost.text).cloned().map(Remedy::Suggested);
            return Some(found(Kind::LostChoice(lost.text.clone())).with_remedy(successor));
        }
        if let Some(finding) = self.check_values(item) {
            return Some(finding);
        }
        if flag.deprecation.is_some() {
            return Some(found(Kind::Deprecated).with_remedy(suggestion()));
        }
        let is_computed = item.values.iter().any(|value| !value.is_known);
        match &flag.choices {
            Choices::Only(_) if is_computed => Some(found(Kind::Unknown(Doubt::Computed))),
            Choices::Unknown if !item.values.is_empty() => Some(found(Kind::Unknown(Doubt::Choices))),
            _ => None,
        }
    }

    /// A flag that no source ever had may be Dynamo's, or a build's that a release only approximates.
    fn unresolved(&self, name: &str, wrapper: Wrapper<'_>) -> Finding {
        if let Resolution::Ambiguous(options) = self.new.surface.resolve(name) {
            let first = options.first().and_then(|option| self.new.flag(option));
            let kind = Kind::Ambiguous(options.into_iter().map(str::to_owned).collect());
            return Finding::new(kind, name).citing(first.map(|(flag, _)| self.new.cite(&flag.origin)));
        }
        let last = self.latest(|side| Some(side.cite(&side.accepted(name)?.origin)));
        let kind = match wrapper {
            _ if last.is_some() => Kind::Removed,
            Wrapper::UnreadDynamo => Kind::Unknown(Doubt::MaybeDynamo),
            _ if self.new.is_approximate() => Kind::Unknown(Doubt::Undeclared),
            _ => Kind::Removed,
        };
        let nearest = || self.nearest_flag(name).map(Remedy::Suggested);
        let remedy = (kind == Kind::Removed && last.is_none()).then(nearest).flatten();
        let severity =
            if last.is_some() || self.is_conclusive() { Severity::Error } else { Severity::Warning };
        Finding::new(kind, name).citing(last).with_remedy(remedy).at_most(severity)
    }

    /// Whether a name that no source declares must stop the launch. Where options are keys of a file, code may
    /// take some out before the engine's classes see them, so there only a lost name does.
    pub(super) fn is_conclusive(&self) -> bool {
        !self.new.is_approximate() && !self.engine.profile().options_are_keys
    }

    fn nearest_flag(&self, name: &str) -> Option<String> {
        let live = self.new.surface.flags.iter().filter(|flag| flag.rejection.is_none());
        nearest(name, live.flat_map(|flag| &flag.options).map(String::as_str))
    }

    fn check_variable(&self, item: &Item) -> Option<Finding> {
        let name = &item.name;
        let now = self.new.effective(name);
        let cited = now.as_ref().map(|variable| self.new.cite(&variable.origin));
        let suggestion = now.as_ref().and_then(|variable| variable.replacement()).map(Remedy::Suggested);
        let found = |kind| Finding::new(kind, name).citing(cited.clone()).with_remedy(suggestion.clone());
        match now.as_deref() {
            Some(Variable { retirement: Some(Retirement::Rejected(message)), .. }) => {
                return Some(found(Kind::Rejected(message.clone())));
            }
            Some(variable) if variable.has_effect() => {
                return self
                    .check_values(item)
                    .or_else(|| variable.retirement.is_some().then(|| found(Kind::Deprecated)));
            }
            Some(Variable { retirement: Some(_), .. }) => {}
            // Another library in the image may read a name that lacks the engine's prefix.
            _ if !self.engine.owns_variable(name) => return None,
            _ => {}
        }
        if self.postdates(name) {
            return Some(found(Kind::AlreadyDead));
        }
        let reads = |side: &Side| side.reads(name);
        let was_unread =
            self.knows_old_variables && self.old.iter().chain(&self.interim).all(|it| reads(it).is_none());
        let last = (!was_unread).then(|| self.latest(reads).or_else(|| self.interim.iter().find_map(reads)));
        let Some(last) = last.flatten() else {
            // A build may read any variable that its release does not, unless the engine has dropped it.
            let named = |side: &Side| side.variable(name).map(drop);
            let may_be_read = || self.new.is_approximate() && self.latest(named).is_none();
            let finding = found(match now {
                None if !self.knows_old_variables || self.has_unread_drift => {
                    Kind::Unknown(Doubt::Uncompared)
                }
                None if may_be_read() => Kind::Unknown(Doubt::Undeclared),
                _ => Kind::AlreadyDead,
            });
            let twin =
                || self.new.lookalike(name).filter(|it| it.is_twin).map(|it| Remedy::Suggested(it.name));
            return Some(finding.with_remedy(suggestion.or_else(twin)));
        };
        let finding = found(Kind::DeadVariable).citing(cited.clone().or(Some(last)));
        Some(finding.at_most(if self.knows_past_of(name) { Severity::Error } else { Severity::Warning }))
    }

    /// What is wrong with a key of the engine's configuration, or of a flag's JSON value.
    pub(super) fn check_key(&self, key: &Key) -> Option<Finding> {
        let path: Vec<&str> = key.path.iter().map(String::as_str).collect();
        let subject = |depth: usize| {
            let keys = key.flag.iter().map(String::as_str).chain(path.iter().copied().take(depth + 1));
            keys.collect::<Vec<_>>().join(".")
        };
        let (depth, class, origin, declared) = match self.new.key(key.flag.as_deref(), &path)? {
            KeyResolution::Accepted => {
                let place = Place::Key(key.flag.as_deref(), &path);
                return self
                    .check_value(place, &subject(path.len()), key.value.as_ref()?)
                    .map(|it| self.temper(it));
            }
            KeyResolution::Unknown => {
                return Some(Finding::new(Kind::Unknown(Doubt::Undeclared), subject(path.len())));
            }
            KeyResolution::Undeclared { depth, class, origin, declared } => (depth, class, origin, declared),
        };
        let before = self.old.as_ref().and_then(|old| old.key(key.flag.as_deref(), &path[..=depth]));
        let is_shown = self.is_conclusive() || before == Some(KeyResolution::Accepted);
        let near = nearest(path[depth], declared.iter().copied());
        let takes_value = |other: &&str| {
            let path = [&path[..depth], &[*other]].concat();
            let domain = self.new.domain(Place::Key(key.flag.as_deref(), &path));
            domain.zip(key.value.as_ref()).is_none_or(|((it, _), value)| it.judge(value) == Fit::Fits)
        };
        let alike =
            || most_alike(path[depth], declared.iter().copied().filter(takes_value)).map(str::to_owned);
        let finding = Finding::new(Kind::UndeclaredKey(class.to_owned()), subject(depth))
            .citing(Some(self.new.cite(origin)))
            .with_remedy(near.or_else(alike).map(Remedy::Suggested));
        Some(finding.at_most(if is_shown { Severity::Error } else { Severity::Warning }))
    }
}

impl Side {
    /// Whether the setting works there.
    pub(super) fn takes(&self, item: &Item) -> bool {
        match self.accepted(&item.name) {
            Some(flag) => item.values.iter().all(|it| !it.is_known || flag.accepts(&it.text) != Some(false)),
            None => !item.is_flag() && self.reads(&item.name).is_some(),
        }
    }

    /// Where it reads the variable, if setting that has an effect.
    pub(super) fn reads(&self, name: &str) -> Option<Citation> {
        self.effective(name).filter(|it| it.has_effect()).map(|it| self.cite(&it.origin))
    }

    /// What it does with a variable. Only a name with an old prefix needs the surface's search.
    fn effective(&self, name: &str) -> Option<Cow<'_, Variable>> {
        match self.surface.engine.profile().variable_prefixes.iter().skip(1).any(|it| name.starts_with(it)) {
            true => self.surface.variable(name),
            false => self.variable(name).map(Cow::Borrowed),
        }
    }

    /// `None` inside a flag whose value fills no class.
    fn key(&self, flag: Option<&str>, path: &[&str]) -> Option<KeyResolution<'_>> {
        let Some(flag) = flag else { return Some(self.surface.key(path)) };
        let flag = self.accepted(flag).filter(|flag| !flag.classes.is_empty())?;
        Some(self.surface.key_of(flag, path))
    }
}

/// Whether the flag has a value if it needs one, and none if it takes none.
fn fits(item: &Item, flag: &Flag) -> bool {
    match flag.arity {
        Arity::Zero => item.values.iter().all(|value| !value.is_known),
        Arity::One | Arity::OneOrMore | Arity::Exactly(_) => !item.values.is_empty(),
        _ => true,
    }
}

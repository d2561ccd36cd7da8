//! The rules of `rules.yaml`.

use std::{collections::BTreeMap, sync::LazyLock};

use inferx_config::engine::Engine;
use inferx_report::text::Bilingual;
use regex::RegexBuilder;
use serde::Deserialize;

use super::{
    Failure, Fix,
    fix::{Turn, number},
};
use crate::diagnose::Phase;

/// What vLLM and ATOM take of the GPU unless they are told. Later releases take a little more.
const USUAL_FRACTION: f64 = 0.9;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Rules {
    settings: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    pub(super) known: Vec<Rule>,
    pub(super) small_cache: Vec<Rule>,
    memory: Vec<Rule>,
}

/// An empty list allows any engine, GPU or phase.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub(super) id: String,
    /// A pattern for the error's line. Its group `value` is a number that the message states.
    says: Option<String>,
    #[serde(default)]
    engines: Vec<String>,
    #[serde(default)]
    gpus: Vec<String>,
    #[serde(default)]
    phases: Vec<Phase>,
    setting: String,
    value: Value,
    why: Bilingual,
    evidence: Option<String>,
    #[cfg_attr(not(test), expect(dead_code))]
    pub(super) example: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    To {
        to: String,
    },
    By {
        by: f64,
        limit: f64,
    },
    /// Down to this floor. What counts requests never goes below the concurrency of a point.
    Halve {
        halve: u64,
    },
    Stated(Stated),
}

/// The number that the message states.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stated {
    Stated,
}

pub(super) fn built_in() -> &'static Rules {
    static RULES: LazyLock<Rules> = LazyLock::new(|| {
        serde_yaml::from_str(include_str!("rules.yaml")).expect("the built-in rules are valid")
    });
    &RULES
}

impl Rules {
    pub(super) fn known<'a>(&'a self, failure: &'a Failure<'_>) -> impl Iterator<Item = Fix> + 'a {
        self.known.iter().filter_map(|rule| self.fix(rule, failure))
    }

    /// The spellings of a setting in every engine.
    pub(super) fn names_of(&self, setting: &str) -> impl Iterator<Item = &String> {
        self.settings.get(setting).into_iter().flat_map(BTreeMap::values).flatten()
    }

    pub(super) fn is_cache_too_small(&self, failure: &Failure<'_>) -> bool {
        self.small_cache.iter().any(|rule| rule.stated(&failure.diagnosis.text).is_some())
    }

    pub(super) fn small_cache<'a>(&'a self, failure: &'a Failure<'_>) -> impl Iterator<Item = Fix> + 'a {
        self.small_cache.iter().filter_map(|rule| self.fix(rule, failure))
    }

    pub(super) fn memory<'a>(&'a self, failure: &'a Failure<'_>) -> impl Iterator<Item = Fix> + 'a {
        let can_help = failure.diagnosis.phase != Some(Phase::LoadingWeights);
        self.memory.iter().filter(move |_| can_help).filter_map(|rule| self.fix(rule, failure))
    }

    fn fix(&self, rule: &Rule, failure: &Failure<'_>) -> Option<Fix> {
        let is_own = |name: &String| Engine::named(name) == Some(failure.engine);
        let fits = (rule.engines.is_empty() || rule.engines.iter().any(is_own))
            && (rule.gpus.is_empty() || rule.gpus.iter().any(|gpu| gpu == failure.gpu))
            && (rule.phases.is_empty()
                || failure.diagnosis.phase.is_some_and(|it| rule.phases.contains(&it)));
        let stated = rule.stated(&failure.diagnosis.text).filter(|_| fits)?;
        let (_, names) = self.settings.get(&rule.setting)?.iter().find(|(engine, _)| is_own(engine))?;
        let logged = number(failure.choices.value(&names.first()?.trim_start_matches('-').replace('-', "_")));
        let least = if matches!(&*rule.setting, "graph" | "slots") { failure.concurrency } else { 0 };
        let turn = match &rule.value {
            Value::To { to } => Turn::To(Some(to.clone())),
            Value::By { by, limit } => {
                let usual = (failure.engine != Engine::Sglang).then_some(USUAL_FRACTION);
                Turn::By { step: *by, limit: *limit, unset: logged.or(usual) }
            }
            Value::Halve { halve } => {
                Turn::Halve { floor: least.max(*halve), unset: stated.or(logged.map(|it| it as u64)) }
            }
            Value::Stated(Stated::Stated) => {
                Turn::Toward { value: stated.filter(|it| *it >= least)? as f64, is_up: false }
            }
        };
        let Bilingual { en, zh, .. } = &rule.why;
        let source = rule.evidence.as_ref().map_or(rule.id.clone(), |link| format!("{}, {link}", rule.id));
        Some(Fix::new(
            names.clone(),
            turn,
            Bilingual::new(format!("{en} (rule {source})"), format!("{zh}（规则 {source}）")),
        ))
    }
}

impl Rule {
    /// `None` unless the line fits, and else the number that it states, if any.
    pub(super) fn stated(&self, line: &str) -> Option<Option<u64>> {
        let Some(says) = &self.says else { return Some(None) };
        // YAML folds a long pattern with a blank before each bar.
        let pattern = RegexBuilder::new(&says.replace(" |", "|")).case_insensitive(true).build().ok()?;
        Some(pattern.captures(line)?.name("value").and_then(|it| it.as_str().parse().ok()))
    }
}

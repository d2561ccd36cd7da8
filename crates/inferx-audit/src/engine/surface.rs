//! Everything that one version of an engine accepts.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, Serialize};

use super::{
    Domain, Engine, Flag, KeyResolution, Origin, Parser, Reading, Retirement, Variable, Version, is_default,
    keys::{self, Classes},
    modules::Modules,
    variable::LegacyPrefix,
};

/// Everything that one version of an engine accepts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Surface {
    /// The engine.
    pub engine: Engine,
    /// The version that the source gives itself. A checkout often gives none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<Version>,
    /// The server's flags.
    pub flags: Vec<Flag>,
    /// The variables that the source names.
    pub variables: Vec<Variable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) legacy_prefix: Option<LegacyPrefix>,
    /// Each dependency that has a version constraint, by normalized name: `torch` to `==2.13.0`.
    pub pins: BTreeMap<String, String>,
    /// The model architectures that it registers. Empty means that they could not be read.
    pub architectures: BTreeSet<String>,
    /// The classes that the engine's own configuration file fills.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) root_classes: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) classes: Classes,
    /// Every dependency that is always installed, by normalized name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) requirements: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) modules: Modules,
    /// The attributes that the command line may set and a `--config` file may not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refused_keys: BTreeMap<String, Origin>,
    /// The flags whose JSON may hold a size such as `80m`. If there are any, the value of every dotted key may be one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sized_json: BTreeSet<String>,
}

/// What the engine's parser makes of a spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolution<'a> {
    /// It names one flag, which may still be [rejected](Flag::rejection).
    #[non_exhaustive]
    Flag {
        /// The flag.
        flag: &'a Flag,
        /// The declared option that the spelling is, or abbreviates.
        option: &'a str,
    },
    /// It abbreviates all these options, so the parser stops.
    Ambiguous(Vec<&'a str>),
    /// It names nothing, so the parser stops.
    Unrecognized,
}

impl<'a> Resolution<'a> {
    /// The flag, if exactly one is named.
    pub fn flag(&self) -> Option<&'a Flag> {
        match self {
            Self::Flag { flag, .. } => Some(flag),
            _ => None,
        }
    }
}

impl Surface {
    /// A surface with these flags and variables, and nothing else.
    pub fn new(engine: Engine, flags: Vec<Flag>, variables: Vec<Variable>) -> Self {
        let (version, legacy_prefix, pins, architectures, root_classes, classes) = Default::default();
        let (requirements, modules, refused_keys, sized_json) = Default::default();
        Self {
            engine,
            version,
            flags,
            variables,
            legacy_prefix,
            pins,
            architectures,
            root_classes,
            classes,
            requirements,
            modules,
            refused_keys,
            sized_json,
        }
    }

    /// Resolves a spelling such as `--tp` or `--tp=8` as the engine's parser does: an exact match,
    /// else the only option that starts with it.
    pub fn resolve(&self, spelling: &str) -> Resolution<'_> {
        let name = self.normalized(spelling);
        let options = || self.flags.iter().flat_map(|flag| flag.options.iter().map(move |o| (flag, o)));
        if let Some((flag, option)) = options().find(|(_, option)| **option == name) {
            return Resolution::Flag { flag, option };
        }
        if self.engine.profile().parser == Parser::Click || name.trim_start_matches('-').is_empty() {
            return Resolution::Unrecognized;
        }
        // A one-letter option may have its value attached, as in `-O3`.
        let attached = |flag: &Flag, option: &str| flag.takes_value() && name.get(..2) == Some(option);
        let matches = options().filter(|(flag, option)| option.starts_with(&*name) || attached(flag, option));
        match matches.collect::<Vec<_>>()[..] {
            [] => Resolution::Unrecognized,
            [(flag, option)] => Resolution::Flag { flag, option },
            ref several => Resolution::Ambiguous(several.iter().map(|(_, option)| option.as_str()).collect()),
        }
    }

    /// The name that argparse sees.
    fn normalized<'a>(&self, spelling: &'a str) -> Cow<'a, str> {
        let before = |text: &'a str, end| text.split_once(end).map_or(text, |(name, _)| name);
        match (self.engine.profile().parser, before(spelling, '=')) {
            (Parser::Rewriting, name) if name.starts_with("--") => before(name, '.').replace('_', "-").into(),
            (Parser::Rewriting, name) => before(name, '.').into(),
            (Parser::Argparse | Parser::Click, name) => name.into(),
        }
    }

    /// What the engine does with a variable, a legacy prefix included. `None` if it never names it.
    pub fn variable(&self, name: &str) -> Option<Cow<'_, Variable>> {
        let named = |name: &str| self.variables.iter().find(|variable| variable.name == name);
        let own = named(name);
        let by_prefix = || {
            let prefix = self.legacy_prefix.as_ref()?;
            let successor = named(&format!("{}{}", prefix.new, name.strip_prefix(&prefix.old)?))?;
            let retirement = match (prefix.rejected, successor.reading) {
                (true, Reading::Declared | Reading::Unused) => {
                    Retirement::Rejected(format!("use {}", successor.name))
                }
                (false, _) if successor.has_effect() => Retirement::Alias(successor.name.clone()),
                _ => return None,
            };
            let reading = own.map_or(Reading::Never, |own| own.reading);
            Some(Variable {
                retirement: Some(retirement),
                ..Variable::new(name, reading, prefix.origin.clone())
            })
        };
        match own {
            Some(own) if own.retirement.is_some() => Some(Cow::Borrowed(own)),
            _ => by_prefix().map(Cow::Owned).or(own.map(Cow::Borrowed)),
        }
    }

    /// Checks a key of TensorRT-LLM's YAML options, such as `["kv_cache_config", "dtype"]`.
    pub fn key(&self, path: &[&str]) -> KeyResolution<'_> {
        keys::resolve(&self.classes, &self.root_classes, path)
    }

    /// Checks a key inside a flag's JSON value, such as `["method"]` of `--speculative-config`.
    pub fn key_of<'a>(&'a self, flag: &'a Flag, path: &[&str]) -> KeyResolution<'a> {
        keys::resolve(&self.classes, &flag.classes, path)
    }

    /// The values of a key of a flag's JSON value or, with no flag, of the engine's configuration.
    pub(crate) fn key_domain<'a>(&'a self, flag: Option<&'a Flag>, path: &[&str]) -> Option<&'a Domain> {
        keys::domain(&self.classes, flag.map_or(&self.root_classes, |flag| &flag.classes), path)
    }

    /// The keys at the top of a flag's JSON value.
    pub(crate) fn keys_of<'a>(&'a self, flag: &'a Flag) -> impl Iterator<Item = &'a String> {
        flag.classes.iter().filter_map(|name| self.classes.get(name)).flat_map(|class| class.fields.keys())
    }
}

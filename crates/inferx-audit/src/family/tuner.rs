//! Reads and edits a family's settings by name, whichever script or recipe holds them.

use std::{collections::BTreeMap, fmt, ops::Range};

use indexmap::{IndexMap, IndexSet};
use inferx_config::{
    files::Changes,
    launch::{Index, Recipe},
    repo::{Family, Repository},
};
use inferx_registry::PortError;
use serde::{Deserialize, Serialize};

use super::{
    launch::{EditError, Project, Reader, Reading, Site},
    recipe_edit::Editors,
    script_edit::{self, Splice},
};
use crate::{
    check::{Item, Policy, Process, Setting, Step, Written, is_plain},
    engine::Engine,
};

/// Reads and edits settings. It needs no source of the engine, and so proves nothing: have its edits guarded
/// and audited.
#[derive(Debug)]
pub struct Tuner<'a> {
    project: Project<'a>,
    policy: &'a Policy,
}

/// What some families pass to their servers.
#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<(String, String), Vec<String>>);

/// One flag, variable or key that was added, changed or removed. A switch has the empty value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SettingEdit {
    /// Such as `--mem-fraction-static`, `VLLM_USE_X` or `kv_cache_config.free_gpu_memory_fraction`.
    pub name: String,
    /// `None` if it was not set.
    pub old: Option<String>,
    /// `None` if it is no longer set.
    pub new: Option<String>,
}

/// From a setting's value to the one that it is to have. `None` stands for not being set.
pub type NewValue<'a> = dyn Fn(Option<&str>) -> Option<String> + 'a;

impl<'a> Tuner<'a> {
    /// A tuner for the families of `repository`.
    pub fn new(repository: &'a Repository, policy: &'a Policy) -> Self {
        Self { project: Project::new(repository), policy }
    }

    /// The settings of each server that these families start.
    pub fn settings(&self, families: &[&Family]) -> Result<Settings, PortError> {
        let mut all = BTreeMap::new();
        for family in families {
            self.read(family, |reading| {
                for invocation in reading.invocations.iter().filter(|it| !it.is_idle) {
                    let mut own = BTreeMap::<_, Vec<_>>::new();
                    for Written { setting: Setting { item, .. }, .. } in invocation.written() {
                        let values = Vec::from_iter(item.values.iter().map(|it| it.text.as_str()));
                        own.entry((invocation.id.clone(), spelled(&item.name)))
                            .or_default()
                            .push(values.join(" "));
                    }
                    all.extend(own);
                }
            })?;
        }
        Ok(Settings(all))
    }

    /// Gives a setting its new value in each of the family's servers. `names` are its spellings, and the first is
    /// added where none is set. With a `role`, such as `decode`, a family that has that role keeps its others.
    ///
    /// The changes are empty if there is nothing to do, or if the setting is not written where it can be edited.
    pub fn set(
        &self,
        family: &Family,
        (names, role): (&[String], Option<&str>),
        value: &NewValue<'_>,
    ) -> Result<Changes, PortError> {
        match self.read(family, |reading| self.edit(reading, (names, role), value))? {
            Some(Ok(changes)) => Ok(changes),
            Some(Err(EditError::Outage(error))) => Err(error),
            Some(Err(EditError::Refused(_))) | None => Ok(Changes::new()),
        }
    }

    fn read<T>(&self, family: &Family, with: impl FnOnce(&Reading<'_>) -> T) -> Result<Option<T>, PortError> {
        let Some(engine) = Engine::named(family.framework()) else { return Ok(None) };
        let (project, index) = (&self.project, Index::of(self.project.repository)?);
        let reader = Reader {
            project,
            family,
            engine,
            policy: self.policy,
            launch: project.launches.of(family),
            index,
        };
        let reading = reader.read(reader.launch.recipes().iter().map(Recipe::documents), &Changes::new())?;
        Ok(Some(with(&reading)))
    }

    fn edit(
        &self,
        Reading { invocations, sites, .. }: &Reading<'_>,
        (names, role): (&[String], Option<&str>),
        value: &NewValue<'_>,
    ) -> Result<Changes, EditError> {
        let servers =
            invocations.iter().zip(sites).filter(|(it, _)| !it.is_idle && it.process != Process::Frontend);
        let role = role.filter(|role| servers.clone().any(|(it, _)| it.id.ends_with(role)));
        let (mut recipes, mut splices) = (Editors::default(), IndexMap::<String, IndexSet<Splice>>::new());
        let text = |path: &str| self.project.text(path).map_err(|it| EditError::new(&it, it.outage()));
        for (invocation, site) in servers.filter(|(it, _)| role.is_none_or(|role| it.id.ends_with(role))) {
            let all = invocation.written();
            let is_named =
                |it: &&Written| names.iter().any(|name| spelled(name) == spelled(&it.setting.item.name));
            for (written, step) in all.iter().filter(is_named).filter_map(|it| Some((it, change(it, value)?)))
            {
                let path = written.value_at.as_ref().unwrap_or(&written.setting.location).file();
                match site {
                    Site::Recipe(variant, role) if !written.is_path => {
                        recipes.step(variant, role.as_ref(), &step)?
                    }
                    Site::Script(own) if own != path => return Err(unwritten()),
                    _ => {
                        let splice = replacement(&text(path)?, written, &step).ok_or_else(unwritten)?;
                        splices.entry(path.to_owned()).or_default().insert(splice);
                    }
                }
            }
            let absent =
                names.first().filter(|name| !name.contains('.') && !all.iter().any(|it| is_named(&it)));
            let Some(new) = absent.and_then(|name| Some(item(name, &value(None)?))) else { continue };
            let is_anchor = |it: &&Setting| !it.condition.is_conditional() && !it.has_other_reader;
            let mut anchors =
                all.iter().rev().filter(|it| !it.is_path).map(|it| &it.setting).filter(is_anchor);
            match site {
                Site::Recipe(variant, role) => {
                    let like = anchors.clone().find(|it| it.item.is_flag());
                    let anchor = like.or(anchors.next()).ok_or_else(unwritten)?;
                    recipes.step(variant, role.as_ref(), &Step::Add(anchor.clone(), new))?;
                }
                Site::Script(path) => {
                    let anchors = anchors.filter(|it| it.item.is_flag() && it.location.file() == path);
                    let splice = addition(&text(path)?, anchors, &new).ok_or_else(unwritten)?;
                    splices.entry(path.clone()).or_default().insert(splice);
                }
            }
        }
        let mut changes = recipes.finish()?;
        for (path, splices) in splices {
            let before = text(&path)?;
            changes = changes.with_edit(&path, &before, script_edit::spliced(&before, splices)?);
        }
        Ok(changes)
    }
}

fn unwritten() -> EditError {
    EditError::Refused("the setting is not written out where it can be edited".to_owned())
}

fn spelled(name: &str) -> String {
    if name.starts_with('-') { name.replace('_', "-") } else { name.to_owned() }
}

fn item(name: &str, value: &str) -> Item {
    Item::new(name, Some(value).filter(|it| !it.is_empty()))
}

/// `None` if the setting stays, as one whose value is not known does.
fn change(Written { setting, .. }: &Written, value: &NewValue<'_>) -> Option<Step> {
    let old = if setting.item.values.is_empty() { "" } else { setting.item.value()? };
    match value(Some(old)) {
        None => Some(Step::Delete(setting.clone())),
        Some(new) => (new != old).then(|| Step::Change(setting.clone(), item(&setting.item.name, &new))),
    }
}

/// A value is changed where it is written, which may be in a variable of the script's.
fn replacement(text: &str, written: &Written, step: &Step) -> Option<Splice> {
    let old = written.setting.item.value();
    let place = match &written.value_at {
        None if written.is_path => value_after(text, written.setting.location.span().end, old?),
        place => place.as_ref().map(|it| it.span()).filter(|it| text.get(it.clone()) == old),
    };
    match (step, place) {
        (Step::Change(_, new), Some(range)) => {
            Some(Splice { range, text: new.value().filter(|it| is_plain(it))?.to_owned() })
        }
        _ if written.is_path => None,
        _ => script_edit::splice(text, step, &[]),
    }
}

/// Where `value` stands right after the YAML key that ends at `end`.
fn value_after(text: &str, end: usize, value: &str) -> Option<Range<usize>> {
    let rest = text.get(end..)?.trim_start_matches(['"', '\'', ':', ' ']);
    let number = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let start = text.len() - rest.len();
    (number.parse::<f64>().ok()? == value.parse::<f64>().ok()?).then(|| start..start + number.len())
}

/// A flag goes after the last one that takes it. A variable is exported before the script's first command.
fn addition<'s>(text: &str, mut anchors: impl Iterator<Item = &'s Setting>, new: &Item) -> Option<Splice> {
    if new.is_flag() {
        return anchors.find_map(|it| script_edit::splice(text, &Step::Add(it.clone(), new.clone()), &[]));
    }
    let is_preamble =
        |line: &&str| line.trim().is_empty() || line.trim_start_matches(['\u{feff}', ' ']).starts_with('#');
    let at = text.split_inclusive('\n').take_while(is_preamble).map(str::len).sum();
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    new.value().is_some_and(is_plain).then(|| Splice { range: at..at, text: format!("export {new}{ending}") })
}

impl Settings {
    /// How these differ from `before`, each difference once.
    pub fn edits_since(&self, before: &Self) -> Vec<SettingEdit> {
        let mut edits = IndexSet::new();
        for key in before.0.keys().chain(self.0.keys()) {
            let [olds, news] = [before, self].map(|it| it.0.get(key).map_or(&[][..], Vec::as_slice));
            let only = |these: &[String], those: &[String]| {
                Vec::from_iter(these.iter().filter(|it| !those.contains(it)).cloned())
            };
            // Values that differ by branch keep their order, unless some were added or removed.
            let (olds, news) = if olds.len() == news.len() {
                (olds.to_vec(), news.to_vec())
            } else {
                (only(olds, news), only(news, olds))
            };
            let pairs =
                (0..olds.len().max(news.len())).map(|at| (olds.get(at).cloned(), news.get(at).cloned()));
            edits.extend(
                pairs.filter(|(old, new)| old != new).map(|(old, new)| SettingEdit::new(&key.1, old, new)),
            );
        }
        edits.into_iter().collect()
    }
}

impl SettingEdit {
    /// An edit of `name` from `old` to `new`.
    pub fn new(name: impl Into<String>, old: Option<String>, new: Option<String>) -> Self {
        Self { name: name.into(), old, new }
    }
}

/// Without words, so that it reads the same in any language: `--a 1 → 2`, `+ --b 3`, `− C=4`.
impl fmt::Display for SettingEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => write!(f, "{} → {new}", item(&self.name, old)),
            (None, new) => write!(f, "+ {}", item(&self.name, new.as_deref().unwrap_or_default())),
            (Some(old), None) => write!(f, "− {}", item(&self.name, old)),
        }
    }
}

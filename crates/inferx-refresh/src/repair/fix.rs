//! A repair as edits of settings, which fits any script or recipe.

use inferx_audit::family::{Policy, SettingEdit, Tuner};
use inferx_config::{
    files::Changes,
    repo::{Family, Repository},
};
use inferx_registry::PortError;
use inferx_report::text::Bilingual;

#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// The spellings of each setting, and what becomes of its value.
    pub(super) edits: Vec<(Vec<String>, Turn)>,
    /// Why it is tried, as plain text.
    pub(crate) reason: Bilingual,
}

/// What becomes of a setting's value.
#[derive(Clone, Debug)]
pub(super) enum Turn {
    /// It is this, or is removed.
    To(Option<String>),
    /// It is this, unless the family has chosen one.
    Default(String),
    /// It is this number, unless it is further that way already.
    Toward {
        value: f64,
        is_up: bool,
    },
    /// It moves by a step, and no further than the limit. `unset` is what the engine takes if nothing is given.
    By {
        step: f64,
        limit: f64,
        unset: Option<f64>,
    },
    Halve {
        floor: u64,
        unset: Option<u64>,
    },
}

impl Fix {
    pub(super) fn new(names: Vec<String>, turn: Turn, reason: Bilingual) -> Self {
        Self { edits: vec![(names, turn)], reason }
    }

    /// What another family's edits come to for any family.
    pub(super) fn like(edits: &[SettingEdit], reason: Bilingual) -> Self {
        let turn = |edit: &SettingEdit| match (number(edit.old.as_deref()), number(edit.new.as_deref())) {
            (Some(old), Some(value)) if edit.name.contains(['-', '.']) => {
                Turn::Toward { value, is_up: old < value }
            }
            (None, Some(value)) if edit.old.is_none() && edit.name.starts_with('-') => {
                Turn::Default(value.to_string())
            }
            _ => Turn::To(edit.new.clone()),
        };
        Self { edits: edits.iter().map(|edit| (vec![edit.name.clone()], turn(edit))).collect(), reason }
    }

    /// Its edits of these families' files. They are empty if it has nothing to change there.
    pub(crate) fn changes(
        &self,
        (repository, policy): (&Repository, &Policy),
        families: &[&str],
        role: Option<&str>,
    ) -> Result<Changes, PortError> {
        let mut all = Changes::new();
        for (names, turn) in &self.edits {
            let Ok(edited) = repository.with_changes(&all) else { return Ok(Changes::new()) };
            let (tuner, mut step) = (Tuner::new(&edited, policy), Changes::new());
            for family in found(&edited, families) {
                let own = tuner.set(family, (names, role), &|old| turn.of(old))?;
                // A file that two of them share takes one step, not two.
                if own.paths().all(|path| step.get(path).is_none()) {
                    step = step.then(own);
                }
            }
            all = all.then(step);
        }
        Ok(all)
    }
}

pub(crate) fn found<'r>(repository: &'r Repository, families: &[&str]) -> Vec<&'r Family> {
    families.iter().filter_map(|name| repository.family(name).ok()).collect()
}

pub(super) fn number(text: Option<&str>) -> Option<f64> {
    text?.parse().ok().filter(|it: &f64| it.is_finite())
}

impl Turn {
    pub(super) fn of(&self, old: Option<&str>) -> Option<String> {
        let kept = || old.map(str::to_owned);
        let from = |unset: Option<f64>| if old.is_some() { number(old) } else { unset };
        let moved = match *self {
            Self::To(ref new) => return new.clone(),
            Self::Default(ref new) => return kept().or(Some(new.clone())),
            Self::Toward { value, is_up } => (old.is_none()
                || number(old).is_some_and(|own| if is_up { own < value } else { own > value }))
            .then_some(value),
            Self::By { step, limit, unset } => {
                from(unset).filter(|own| (limit - own) * step > 1e-9).map(|own| {
                    let next = ((own + step) * 1000.0).round() / 1000.0;
                    if step < 0.0 { next.max(limit) } else { next.min(limit) }
                })
            }
            Self::Halve { floor, unset } => {
                let floor = floor as f64;
                from(unset.map(|it| it as f64))
                    .filter(|own| *own > floor)
                    .map(|own| (own / 2.0).floor().max(floor))
            }
        };
        moved.map(|it| it.to_string()).or_else(kept)
    }
}

//! The edits that a check asks for. Whoever read the settings makes them in the files.

use inferx_config::yaml::Location;

use super::{Finding, Item, Migration, Setting};
use crate::engine::Revision;

/// One proven migration of one invocation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edit {
    /// The invocation, by its place in the deployment.
    pub invocation: usize,
    /// What it does, and why that keeps behaviour.
    pub migration: Migration,
    /// What to change.
    pub steps: Vec<Step>,
    /// The findings that it mends. An idle invocation has none.
    pub(super) findings: Vec<Finding>,
}

/// One change in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// The setting gets another name, another value, or both.
    Change(Setting, Item),
    /// The setting goes.
    Delete(Setting),
    /// A flag is added wherever this setting applies.
    Add(Setting, Item),
    /// The invocation's Dynamo, which is written there, moves from one revision to another.
    MoveDynamo(Location, Revision, Revision),
}

impl Step {
    /// A new setting takes the place of an old one of its kind where it can, so that comments stay by it.
    pub(super) fn replacing(mut old: Vec<Setting>, new: Vec<Item>) -> Vec<Self> {
        let (mut steps, mut last) = (Vec::new(), old[0].clone());
        for item in new {
            let of_kind = old.iter().enumerate().filter(|(_, old)| old.item.is_flag() == item.is_flag());
            match of_kind.min_by_key(|(_, old)| old.item.values != item.values).map(|(at, _)| at) {
                Some(at) => {
                    last = old.remove(at);
                    steps.push(Self::Change(last.clone(), item));
                }
                None => steps.push(Self::Add(last.clone(), item)),
            }
        }
        steps.into_iter().chain(old.into_iter().map(Self::Delete)).collect()
    }

    /// Where it is made.
    pub fn location(&self) -> &Location {
        match self {
            Self::Change(old, _) | Self::Delete(old) | Self::Add(old, _) => &old.location,
            Self::MoveDynamo(location, ..) => location,
        }
    }

    /// What goes, and what comes.
    pub(crate) fn exchange(&self) -> [Option<Item>; 2] {
        match self {
            Self::Change(old, new) => [Some(old.item.clone()), Some(new.clone())],
            Self::Delete(old) => [Some(old.item.clone()), None],
            Self::Add(_, new) => [None, Some(new.clone())],
            Self::MoveDynamo(_, old, new) => [old, new].map(|it| Some(dynamo_item(it))),
        }
    }
}

pub(super) fn dynamo_item(revision: &Revision) -> Item {
    Item::new("Dynamo", Some(&revision.to_string()))
}

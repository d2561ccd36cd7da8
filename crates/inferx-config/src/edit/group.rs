//! Families that move together.

use crate::repo::{Family, Repository};

/// Families of one repository that move together: an edit may reach the files that they share with each
/// other, and no file that they share with anyone else.
#[derive(Clone, Debug)]
pub struct Group<'r> {
    pub(super) repo: &'r Repository,
    pub(super) families: Vec<&'r Family>,
}

impl<'r> Group<'r> {
    /// `families` must be of `repo`.
    pub fn new(repo: &'r Repository, families: impl IntoIterator<Item = &'r Family>) -> Self {
        Self { repo, families: families.into_iter().collect() }
    }

    /// The names of its families.
    pub fn names(&self) -> Vec<&'r str> {
        self.families.iter().map(|family| family.name()).collect()
    }
}

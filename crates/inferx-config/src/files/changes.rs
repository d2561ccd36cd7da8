//! Changes to a tree of files, held in memory until an adapter writes them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use inferx_registry::PortError;

use super::{Files, diff, port::is_below};

/// One file before and after. The two always differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    before: Option<Arc<[u8]>>,
    after: Option<Arc<[u8]>>,
}

impl Change {
    /// The bytes that the change expects to find; `None` if it creates the file.
    pub fn before(&self) -> Option<&[u8]> {
        self.before.as_deref()
    }

    /// The bytes that it leaves; `None` if it deletes the file.
    pub fn after(&self) -> Option<&[u8]> {
        self.after.as_deref()
    }
}

/// Changes to any number of files, by path from the repository root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Changes(BTreeMap<String, Change>);

impl Changes {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records a change, where `None` is no file. A path that has one already keeps its first `before`.
    pub fn insert(&mut self, path: impl Into<String>, before: Option<Arc<[u8]>>, after: Option<Arc<[u8]>>) {
        let path = path.into();
        let before = self.0.remove(&path).map_or(before, |earlier| earlier.before);
        if before != after {
            self.0.insert(path, Change { before, after });
        }
    }

    /// Records an edit of a file that exists.
    #[must_use]
    pub fn with_edit(
        mut self,
        path: impl Into<String>,
        before: impl AsRef<[u8]>,
        after: impl AsRef<[u8]>,
    ) -> Self {
        self.insert(path, Some(before.as_ref().into()), Some(after.as_ref().into()));
        self
    }

    /// These changes followed by `later`, which was made on their result.
    #[must_use]
    pub fn then(mut self, later: Self) -> Self {
        for (path, change) in later.0 {
            self.insert(path, change.before, change.after);
        }
        self
    }

    /// Whether no file changes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The change to one file.
    pub fn get(&self, path: &str) -> Option<&Change> {
        self.0.get(path)
    }

    /// The changed paths, sorted.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Each path with its change, sorted by path.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Change)> {
        self.0.iter().map(|(path, change)| (path.as_str(), change))
    }

    /// A unified diff that `git apply` takes. Bytes that are not UTF-8 are replaced.
    pub fn diff(&self) -> String {
        self.iter().map(|(path, change)| diff::unified(path, change.before(), change.after())).collect()
    }

    /// The tree that `base` would be with these changes.
    pub fn over(&self, base: Arc<dyn Files>) -> Arc<dyn Files> {
        Arc::new(Overlay { base, changes: self.clone() })
    }
}

#[derive(Debug)]
struct Overlay {
    base: Arc<dyn Files>,
    changes: Changes,
}

impl Files for Overlay {
    fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, PortError> {
        let real = self.base.real_path(path)?;
        let change = self.changes.get(path).or_else(|| self.changes.get(&real));
        change.map_or_else(|| self.base.read(path), |change| Ok(change.after.clone()))
    }

    fn real_path(&self, path: &str) -> Result<String, PortError> {
        self.base.real_path(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, PortError> {
        let mut paths: BTreeSet<_> = self.base.list(folder)?.into_iter().collect();
        for (path, change) in self.changes.iter().filter(|(path, _)| is_below(path, folder)) {
            match change.after {
                Some(_) => paths.insert(path.to_owned()),
                None => paths.remove(path),
            };
        }
        Ok(paths.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::MemoryFiles;

    #[test]
    fn a_change_and_its_inverse_cancel() {
        let there = Changes::new().with_edit("a", "1", "2").with_edit("b", "1", "2");
        let both = there.then(Changes::new().with_edit("a", "2", "1").with_edit("b", "2", "3"));
        assert_eq!(both, Changes::new().with_edit("b", "1", "3"));
    }

    #[test]
    fn an_overlay_lists_created_files_and_hides_deleted_ones() {
        let base = MemoryFiles::from_iter([("d/old", "x"), ("d/kept", "x"), ("dx/other", "x")]);
        let mut changes = Changes::new();
        changes.insert("d/old", Some(b"x"[..].into()), None);
        changes.insert("d/new", None, Some(b"y"[..].into()));
        let after = changes.over(Arc::new(base));
        assert_eq!(after.list("d").unwrap(), ["d/kept", "d/new"]);
        assert_eq!(after.read("d/old").unwrap(), None);
    }

    #[test]
    fn the_diff_keeps_line_ends_and_marks_a_missing_one() {
        let diff = Changes::new().with_edit("a b", "one\r\ntwo", "one\r\nthree").diff();
        let missing = "\n\\ No newline at end of file\n";
        let header = "diff --git a/a b b/a b\n--- a/a b\t\n+++ b/a b\t\n@@ -1,2 +1,2 @@\n";
        assert_eq!(diff, format!("{header} one\r\n-two{missing}+three{missing}"));
    }
}

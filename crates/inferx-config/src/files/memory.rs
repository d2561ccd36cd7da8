//! Files held in memory.

use std::{collections::BTreeMap, sync::Arc};

use inferx_registry::PortError;

use super::{Files, port::is_below};

/// A tree of files in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryFiles(BTreeMap<String, Arc<[u8]>>);

impl MemoryFiles {
    /// An empty tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a file.
    #[must_use]
    pub fn with(mut self, path: impl Into<String>, contents: impl AsRef<[u8]>) -> Self {
        self.0.insert(path.into(), contents.as_ref().into());
        self
    }
}

impl<P: Into<String>, C: AsRef<[u8]>> FromIterator<(P, C)> for MemoryFiles {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        files.into_iter().fold(Self::new(), |tree, (path, contents)| tree.with(path, contents))
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, PortError> {
        Ok(self.0.get(path).cloned())
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, PortError> {
        Ok(self.0.keys().filter(|path| is_below(path, folder)).cloned().collect())
    }
}

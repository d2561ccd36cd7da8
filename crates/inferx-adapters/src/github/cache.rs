//! Answers kept for conditional requests. One that GitHub confirms costs none of the hourly limit.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Once, PoisonError},
    time::Duration,
};

use inferx_registry::Digest;
use serde::{Deserialize, Serialize};

use crate::cache;

/// The version of the files' format.
const FOLDER: &str = "v1";
const MAX_AGE: Duration = Duration::from_secs(7 * 86_400);
const MAX_IN_MEMORY: usize = 1000;

/// The body of one answer, and the address of the page after it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Page {
    pub(super) etag: String,
    pub(super) next: Option<String>,
    pub(super) body: String,
}

/// No answer here is used unconfirmed, so losing or spoiling it costs only requests and time.
#[derive(Debug)]
pub(super) struct Cache {
    pages: Mutex<HashMap<String, Arc<Page>>>,
    disk: cache::Cache,
    folder: Option<PathBuf>,
    pruned: Once,
}

impl Cache {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        let folder = folder.map(|folder| folder.join(FOLDER));
        let disk = folder.clone().map(cache::Cache::new).unwrap_or_default();
        Self { pages: Mutex::default(), disk, folder, pruned: Once::new() }
    }

    pub(super) fn get(&self, url: &str) -> Option<Arc<Page>> {
        let remembered = self.pages.lock().unwrap_or_else(PoisonError::into_inner).get(url).cloned();
        remembered.or_else(|| serde_json::from_slice(&self.disk.get(&Digest::of(url.as_bytes()))?).ok())
    }

    pub(super) fn put(&self, url: &str, page: Arc<Page>) {
        if let Some(folder) = &self.folder {
            self.pruned.call_once(|| prune(folder));
            if let Ok(bytes) = serde_json::to_vec(&page) {
                self.disk.put(&Digest::of(url.as_bytes()), &bytes);
            }
        }
        let mut pages = self.pages.lock().unwrap_or_else(PoisonError::into_inner);
        if pages.len() >= MAX_IN_MEMORY {
            pages.clear();
        }
        pages.insert(url.to_owned(), page);
    }
}

fn prune(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > MAX_AGE) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

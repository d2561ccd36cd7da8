//! Answers kept in memory, since an audit asks the same for many families.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

/// Asks each question once. Only callers with the same question wait for each other.
#[derive(Debug)]
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The answer that is kept for `key`, or else that of `ask`.
    pub fn get(&self, key: K, ask: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        cell.get_or_init(ask).clone()
    }

    /// Drops the answers that are stale.
    pub fn forget(&self, is_stale: impl Fn(&V) -> bool) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|_, it| !it.get().is_some_and(&is_stale));
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

//! Values that are costly to make, kept within a budget of bytes. A miss changes the time, never a result.

use crate::control::lock;
use crate::error::Result;
use lru::LruCache;
use std::hash::Hash;
use std::sync::Mutex;

pub(crate) struct Cache<K, V> {
    budget: usize,
    entries: Mutex<Entries<K, V>>,
}

/// Each value with its bytes, and their sum.
type Entries<K, V> = (LruCache<K, (V, usize)>, usize);

impl<K: Hash + Eq, V> Cache<K, V> {
    /// Holds `megabytes`, or less where memory is short, and always the latest value.
    pub fn new(megabytes: usize) -> Self {
        let budget = (megabytes << 20).min(crate::memory::available() as usize / 16);
        Self { budget, entries: Mutex::new((LruCache::unbounded(), 0)) }
    }

    /// Removes a value, to be changed and [put](Self::put) back.
    pub fn take(&self, key: &K) -> Option<V> {
        let (entries, total) = &mut *lock(&self.entries);
        let (value, bytes) = entries.pop(key)?;
        *total -= bytes;
        Some(value)
    }

    pub fn put(&self, key: K, value: V, bytes: usize) {
        const OVERHEAD: usize = 256;
        // Declared first, so that they are freed after the lock is.
        let mut evicted = Vec::new();
        let (entries, total) = &mut *lock(&self.entries);
        *total += bytes + OVERHEAD;
        *total -= entries.put(key, (value, bytes + OVERHEAD)).map_or(0, |replaced| replaced.1);
        while *total > self.budget && entries.len() > 1 {
            let Some((_, (oldest, bytes))) = entries.pop_lru() else { break };
            *total -= bytes;
            evicted.push(oldest);
        }
    }

    /// `make` gives the value and its bytes. It runs outside the lock, because a thread that waits
    /// for help may take up a job that needs the same value.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<(V, usize)>) -> Result<V>
    where
        V: Clone,
    {
        if let Some((value, _)) = lock(&self.entries).0.get(&key) {
            return Ok(value.clone());
        }
        let (value, bytes) = make()?;
        self.put(key, value.clone(), bytes);
        Ok(value)
    }
}

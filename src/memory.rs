//! Asking before allocating. A failed allocation aborts the process, and passing a cgroup's limit kills it.

use crate::error::{Error, Result};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Smaller requests are not worth asking about.
const SMALL: f64 = 1.6e7;
/// What must be left for those, in bytes and as a share of the request.
const HEADROOM: (f64, f64) = (6e7, 0.15);

/// Bytes that threads were granted, and may not have allocated yet.
static PROMISED: AtomicU64 = AtomicU64::new(0);

/// Keeps other threads from counting on the same free memory. Hold it until the memory is in use.
#[must_use]
pub(crate) struct Reservation(u64);

impl Drop for Reservation {
    fn drop(&mut self) {
        PROMISED.fetch_sub(self.0, Relaxed);
    }
}

/// Refuses unless `bytes` more fit the machine, the cgroup and the address space.
pub(crate) fn reserve(bytes: f64, what: &str, advice: &'static str) -> Result<Reservation> {
    if bytes < SMALL {
        return Ok(Reservation(0));
    }
    let reservation = Reservation(bytes.min(1e15) as u64);
    let wanted = PROMISED.fetch_add(reservation.0, Relaxed) as f64 + bytes * (1.0 + HEADROOM.1) + HEADROOM.0;
    if wanted <= available() && std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(wanted as usize).is_ok() {
        return Ok(reservation);
    }
    let problem = format!("{what} would need {:.2} GB, more than is available", bytes / 1e9);
    Err(Error::TooLarge { problem, advice })
}

/// Refuses with [`Error::TooLarge`] unless `bytes` more would fit. `what` needs them, and `advice` says what to change.
pub fn require_memory(bytes: f64, what: &str, advice: &'static str) -> Result<()> {
    reserve(bytes, what, advice).map(drop)
}

/// The bytes that this process can still fill.
pub(crate) fn available() -> f64 {
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
    let free = system.map_or(u64::MAX, |system| system.available_memory() + system.free_swap());
    let memberships = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_room(&memberships, Path::new("/sys/fs/cgroup")).map_or(free, |room| room.min(free)) as f64
}

/// The least room in the process's cgroup and those above it, not counting file cache, which gives way.
///
/// `sysinfo` counts that cache as used, so it would refuse work after a large file was read.
fn cgroup_room(memberships: &str, root: &Path) -> Option<u64> {
    let rooms = memberships.lines().filter_map(|line| {
        let (folder, limit, in_use, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("", "memory.max", ["anon", "shmem"], group),
            [_, "memory", group] => ("memory", "memory.limit_in_bytes", ["total_rss", "total_shmem"], group),
            _ => return None,
        };
        let room = |group: &Path| {
            let read = |file: &str| std::fs::read_to_string(root.join(folder).join(group).join(file)).ok();
            let (limit, stat): (u64, _) = (read(limit)?.trim().parse().ok()?, read("memory.stat")?);
            let counts = stat.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| in_use.contains(name));
            Some(limit.saturating_sub(counts.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()))
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(room).min()
    });
    rooms.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_counts_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon 300\nfile 600\nshmem 50\n"),
            ("job/step/memory.max", "max\n"),
            ("job/step/memory.stat", "anon 200\n"),
            ("memory/job/memory.limit_in_bytes", "500\n"),
            ("memory/job/memory.stat", "rss 10\ntotal_cache 350\ntotal_rss 100\n"),
        ];
        for (name, text) in files {
            std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(name), text).unwrap();
        }
        assert_eq!(cgroup_room("0::/job/step\n", root.path()), Some(650));
        assert_eq!(cgroup_room("5:cpu:/\n4:memory:/job/step\n0::/\n", root.path()), Some(400));
        assert_eq!(cgroup_room("0::/other\n", root.path()), None);
    }
}

//! Divides `--memory-mb` among the tables that are sized at start-up.

use crate::settings::Settings;

const MIB: usize = 1 << 20;
/// The page reader, the scorer, the compressors and the buffers of the pile's files.
const FIXED_BYTES: usize = 9 * MIB / 4;
/// Buffers of one connection under TLS.
const CONNECTION_BYTES: usize = 96 * 1024;

/// The size of each table.
#[derive(Clone, Copy, Debug)]
pub struct MemoryPlan {
    /// Requests in flight: fewer than the setting if they would take over a third of the memory.
    pub connections: usize,
    /// Bodies in flight, and a page's links.
    pub spool_bytes: usize,
    /// Links that wait.
    pub frontier_bytes: usize,
    /// URLs and texts that have been seen.
    pub index_bytes: usize,
    /// What is known of hosts.
    pub hosts_bytes: usize,
    /// Their robots.txt rules.
    pub robots_bytes: usize,
}

impl MemoryPlan {
    /// The plan for a pile's settings.
    pub fn new(settings: &Settings) -> Self {
        let fixed = FIXED_BYTES + settings.shard.map_or(0, crate::fleet::memory_bytes);
        let shared = (settings.memory_mb as usize * MIB).saturating_sub(fixed);
        let connections = (shared / 3 / CONNECTION_BYTES).clamp(1, settings.connections as usize);
        let percent = shared.saturating_sub(connections * CONNECTION_BYTES) / 100;
        Self {
            connections,
            spool_bytes: 16 * percent,
            frontier_bytes: 42 * percent,
            index_bytes: 16 * percent,
            hosts_bytes: 8 * percent,
            robots_bytes: 10 * percent,
        }
    }
}

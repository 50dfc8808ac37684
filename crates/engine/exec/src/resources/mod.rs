//! Memory and disk, which all of an engine's queries share.

mod blocks;
pub(crate) mod buckets;
pub(crate) mod pool;
pub(crate) mod size;
pub(crate) mod spill;
pub(crate) mod spool;

const MB: usize = 1 << 20;
pub(crate) const MIN_MEMORY: usize = 16 * MB;

/// How a memory budget is divided.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MemoryBudget {
    /// For what operators account. The rest covers the program itself, batches on their way
    /// between operators, tables while they grow, and what the allocator keeps.
    pub pool: usize,
    pub footers: usize,
    pub partitions: usize,
    pub batch_rows: usize,
    pub batch_bytes: usize,
    /// A batch above this is accounted.
    pub max_batch: usize,
    pub max_value: usize,
    /// Kept by each sort for merging its runs.
    pub sort_merge: usize,
    /// What a partition of an ordered scan may read ahead of its turn.
    pub read_ahead: usize,
}

impl MemoryBudget {
    pub fn of(total: usize, threads: usize) -> MemoryBudget {
        let program = (total / 8).min(64 * MB);
        let pool = (total - program) / 5 * 3;
        let partitions = threads.min(pool / (32 * MB)).max(1);
        let each = pool / partitions;
        MemoryBudget {
            pool,
            footers: (total / 32).min(256 * MB),
            partitions,
            batch_rows: if each < 32 * MB { 2048 } else { 8192 },
            batch_bytes: (each / 64).min(4 * MB),
            max_batch: (each / 12).min(32 * MB),
            max_value: (each / 4).min(256 * MB),
            sort_merge: (each / 16).min(16 * MB),
            read_ahead: (each / 8).min(32 * MB),
        }
    }
}

/// Keeps glibc from giving each page's buffer back to the system, only to fault it in again.
///
/// Once it has freed a large block, it keeps up to twice that much for each thread (see the dynamic
/// thresholds in `mallopt(3)`). The block is never touched, so to other allocators this is nothing.
pub(crate) fn let_freed_memory_be_reused(total: usize, threads: usize) {
    let bytes = (total / 16 / threads).min(30 * MB);
    drop(std::hint::black_box(Vec::<u8>::with_capacity(bytes)));
}

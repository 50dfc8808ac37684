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
pub(crate) struct Plenty {
    /// For what operators account. The rest covers the program itself, batches on their way
    /// between operators, tables while they grow, and what the allocator keeps.
    pub pool: usize,
    pub footers: usize,
    pub partitions: usize,
    pub batch_rows: usize,
    pub batch_bytes: usize,
    /// A batch above this is accounted.
    pub largest_batch: usize,
    pub largest_value: usize,
    /// Kept by each sort for merging its runs.
    pub merge: usize,
    /// How far a partition may run ahead of its turn.
    pub lead: usize,
}

impl Plenty {
    pub fn of(budget: usize, threads: usize) -> Plenty {
        let program = (budget / 8).min(64 * MB);
        let pool = (budget - program) / 5 * 3;
        let partitions = threads.min(pool / (32 * MB)).max(1);
        let each = pool / partitions;
        Plenty {
            pool,
            footers: (budget / 32).min(256 * MB),
            partitions,
            batch_rows: if each < 32 * MB { 2048 } else { 8192 },
            batch_bytes: (each / 64).min(4 * MB),
            largest_batch: (each / 12).min(32 * MB),
            largest_value: (each / 4).min(256 * MB),
            merge: (each / 16).min(16 * MB),
            lead: (each / 8).min(32 * MB),
        }
    }
}

/// Keeps glibc from giving each page's buffer back to the system, only to fault it in again.
///
/// Once it has freed a large block, it keeps up to twice that much for each thread (see the dynamic
/// thresholds in `mallopt(3)`). The block is never touched, so to other allocators this is nothing.
pub(crate) fn let_freed_memory_be_reused(budget: usize, threads: usize) {
    let bytes = (budget / 16 / threads).min(30 * MB);
    drop(std::hint::black_box(Vec::<u8>::with_capacity(bytes)));
}

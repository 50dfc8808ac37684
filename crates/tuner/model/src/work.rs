//! The kinds of work that a plan's time is made of, and what one unit of each takes.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    /// Sending a statement, and starting it.
    Statement,
    /// A row of the result.
    Send,
    /// Compiling a plan's expressions.
    Compile,
    /// Starting parallel workers.
    Launch,
    ScanPage,
    ScanRow,
    /// One term of a filter, on one row.
    Test,
    /// Finding a key in an index.
    Descend,
    IndexRow,
    /// Fetching the row that an index entry points to.
    Fetch,
    /// What a fetch takes beside, if the row is not next to the last one.
    Scatter,
    BitmapRow,
    HashBuild,
    HashProbe,
    HashMatch,
    /// Reaching into a hash table that the processor's caches do not hold.
    HashMiss,
    /// Writing a row to disk, and reading it back.
    Spill,
    MergeStep,
    MergeMatch,
    /// One comparison of a sort.
    Compare,
    /// Starting the inner side of a nested loop again.
    Rescan,
    /// A pair of rows that a nested loop looks at.
    Pair,
    MemoProbe,
    /// Putting a row into a buffer.
    Store,
    /// Reading a row from a buffer.
    Replay,
    /// A row that goes into an aggregate without groups.
    Accumulate,
    /// A row that goes into any other step.
    Step,
}

impl Work {
    pub const COUNT: usize = Work::Step as usize + 1;
}

/// Milliseconds for one unit of each kind of work.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prices(pub [f64; Work::COUNT]);

impl Prices {
    /// Work that is not listed is free.
    pub fn in_nanoseconds(listed: &[(Work, f64)]) -> Prices {
        let mut prices = Prices::default();
        listed.iter().for_each(|&(work, price)| prices.0[work as usize] = price / 1e6);
        prices
    }

    pub fn of(&self, work: Work) -> f64 {
        self.0[work as usize]
    }
}

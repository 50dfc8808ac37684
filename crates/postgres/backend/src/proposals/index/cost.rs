//! Rough costs, in rows read by a sequential scan. They only choose what is built and measured.

/// Finding a page in the buffers.
pub const PAGE: f64 = 5.0;
/// What the planner charges for a row of a sequential scan, with its share of the page.
pub const PLANNER_COST_OF_ROW: f64 = 0.02;
pub const SORTED_ROW: f64 = 2.0;
/// From the root of an index to a leaf.
pub const DESCENT: f64 = 3.0 * PAGE;

const INDEX_ENTRY: f64 = 0.7;
const ENTRY_HEADER_BYTES: f64 = 12.0;
pub const PAGE_BYTES: f64 = 8192.0;

/// Of reading rows through an index. A bitmap visits each of the table's pages at most once.
pub fn fetched(rows: f64, pages: f64) -> f64 {
    rows * (INDEX_ENTRY + 1.0) + PAGE * rows.min(pages)
}

pub fn index_only(rows: f64, entry_bytes: f64) -> f64 {
    rows * (INDEX_ENTRY + PAGE * (entry_bytes + ENTRY_HEADER_BYTES) / PAGE_BYTES)
}

//! The passes that share rows, keep an order, pack columns and drop overflow checks.

mod checks;
mod duplicates;
mod flow;
pub(crate) mod ids;
mod order;
mod pack;
mod share;
mod sharing_cost;

pub(crate) use checks::Ranges;
pub use checks::drop_proven_checks;
pub use duplicates::merge as merge_duplicates;
pub use order::keep_order_through_joins;
pub use pack::pack;
pub use share::inline_ctes;
pub(crate) use sharing_cost::{is_plain_read, is_selective, largest_table};

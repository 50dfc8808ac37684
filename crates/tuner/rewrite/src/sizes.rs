//! How large the statement's joins really are. It guides a rule's choices, never its validity.

/// Tables are named by their aliases in the statement, and are joined and filtered as they are there.
pub trait Sizes {
    fn rows(&mut self, aliases: &[&str]) -> Option<f64>;

    /// Of a join column, among the rows of that join.
    fn key(&mut self, aliases: &[&str], alias: &str, column: &str) -> Option<KeySize>;
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct KeySize {
    pub non_null_share: f64,
    pub distinct: f64,
}

/// Leaves the rules to guess from the catalog.
pub struct Uncounted;

impl Sizes for Uncounted {
    fn rows(&mut self, _: &[&str]) -> Option<f64> {
        None
    }

    fn key(&mut self, _: &[&str], _: &str, _: &str) -> Option<KeySize> {
        None
    }
}

//! How long a plan will take: its work, counted, at prices fitted to this server.

mod belief;
pub mod operators;
mod place;
mod regression;
mod tally;

pub use self::belief::{Belief, PriceFit, Priced};
pub use self::tally::Tally;

//! The cost model: a plan's work, counted, at prices fitted to this server.

mod model;
mod node_sets;
pub mod operators;
mod plan_cost;
mod regression;

pub use self::model::{MIN_MS, PriceFit, Priced, TimeModel};
pub use self::plan_cost::PlanCost;
pub use self::regression::Normal;

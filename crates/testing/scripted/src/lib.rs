//! A backend without a server, for the tuner's tests.
//!
//! A test declares [`Query`]s over small tables. A toy planner plans them from estimated rows, and
//! obeys hints. A run advances a fake clock by what the plan takes on the true rows. Each call goes
//! into a [`Trace`], which the test compares with a golden file. To accept new traces:
//!
//! ```sh
//! UPDATE_EXPECT=1 cargo test -p planwright-proof -p planwright-search
//! ```
//!
//! Internal to planwright. It opens no socket, and never sleeps.

mod backend;
mod cardinality;
mod clock;
mod explain;
mod facts;
mod planner;
mod query;
mod server;
mod trace;

pub use clock::FakeClock;
pub use explain::node;
pub use query::{Effect, NULL, Query, Table};
pub use server::Scripted;
pub use trace::{Trace, number};

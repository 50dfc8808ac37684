//! The options with which `export` and `check` accept what no proof covers.

use clap::Args;
use planwright_store::Allowed;

#[derive(Args)]
#[command(next_help_heading = "Without proof")]
pub struct AllowOptions {
    /// Accept a hint table's row for values and list lengths that were not tried
    #[arg(long)]
    allow_single_sample: bool,
    /// Accept a plan that may return other rows, as where ORDER BY leaves ties
    #[arg(long)]
    allow_varying_rows: bool,
}

impl AllowOptions {
    pub fn allowed(&self) -> Allowed {
        Allowed { unjudged: self.allow_single_sample, varying_rows: self.allow_varying_rows }
    }
}

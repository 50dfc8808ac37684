//! Functions and operators of dates, times and intervals.

mod arithmetic;
mod bucket;
mod difference;
mod local_time;
mod make;
mod part;
mod pattern;
mod strftime;
mod strptime;
mod trunc;

pub use arithmetic::{add_interval, add_zoned};

use super::registry::Registry;

pub fn register(registry: &mut Registry) {
    arithmetic::register(registry);
    bucket::register(registry);
    difference::register(registry);
    make::register(registry);
    part::register(registry);
    strftime::register(registry);
    strptime::register(registry);
    trunc::register(registry);
}

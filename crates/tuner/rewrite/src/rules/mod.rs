//! The rules, one to a file. Each opens with the condition under which it is valid, and with a
//! counterexample. Its cases are in `cases/NAME.sql`.
//!
//! A rule turns one select into others that can stand wherever it does: with the same rows, order,
//! names and types for any data and any values of outer columns and parameters. No expression that
//! can fail may meet a row that it did not meet before.

use crate::context::Context;
use crate::tree::Select;

pub struct Rule {
    /// For users, in a sentence or two.
    pub why_valid: &'static str,
    pub orm: Option<Orm>,
    /// The select may be anywhere in the statement, and may be correlated.
    pub apply: fn(&Context, &Select) -> Vec<Change>,
}

/// What to change in code that makes an ORM write the pattern.
pub struct Orm {
    pub django: &'static str,
    pub rails: &'static str,
    pub sqlalchemy: &'static str,
}

pub struct Change {
    pub select: Select,
    /// For users, such as "counts votes before the join". It quotes no value.
    pub what: String,
    /// A guess at the speed-up, which decides what is run first. About 1 for a step that only
    /// opens the way for another.
    pub promise: f64,
}

macro_rules! rules {
    ($($name:ident),* $(,)?) => {
        pub const RULES: &[(&str, &Rule)] = &[$((stringify!($name), &$name::RULE)),*];

        #[cfg(test)]
        mod cases {
            $(#[test]
            fn $name() {
                crate::cases::check(stringify!($name));
            })*
        }
    };
}

// Aggregates and joins.
mod aggregate_before_join;
mod aggregate_picked_parents;
mod split_fan_out;

// Subqueries and OR.
mod aggregate_to_window;
mod count_to_exists;
mod decorrelate_aggregate;
mod decorrelate_exists;
mod decorrelate_lookup;
mod join_to_exists;
mod join_to_lateral;
mod not_in_to_not_exists;
mod or_to_in_union;
mod or_to_union;

// What ORMs write, and what hides an index.
mod cast_to_range;
mod cursor_to_row_comparison;
mod distinct_keys_first;
mod distinct_over_key;
mod first_of_each_parent;
mod group_by_key;
mod limit_before_join;
mod stable_call_once;
mod top_n_of_parents;
mod unused_columns;
mod unused_join;
mod unused_order;

// CTEs, repeated scans and filters.
mod hide_cte_filter;
mod implied_filter;
mod inline_cte;
mod key_range;
mod materialize_cte;
mod merge_scans;
mod push_filter_into_cte;
mod semi_join_reduction;
mod share_subquery;

// In place of a hint.
mod hide_correlated_filters;
mod hide_order_index;

/// These only lead the planner to a plan that a hint could ask for.
pub const IN_PLACE_OF_HINTS: [&str; 2] = ["hide_correlated_filters", "hide_order_index"];

rules! {
    // Aggregates and joins.
    aggregate_before_join,
    aggregate_picked_parents,
    split_fan_out,

    // Subqueries and OR.
    aggregate_to_window,
    count_to_exists,
    decorrelate_aggregate,
    decorrelate_exists,
    decorrelate_lookup,
    join_to_exists,
    join_to_lateral,
    or_to_in_union,
    or_to_union,
    not_in_to_not_exists,

    // What ORMs write, and what hides an index.
    cast_to_range,
    cursor_to_row_comparison,
    distinct_keys_first,
    distinct_over_key,
    first_of_each_parent,
    group_by_key,
    limit_before_join,
    stable_call_once,
    top_n_of_parents,
    unused_columns,
    unused_join,
    unused_order,

    // CTEs, repeated scans and filters.
    hide_cte_filter,
    implied_filter,
    inline_cte,
    key_range,
    materialize_cte,
    merge_scans,
    push_filter_into_cte,
    semi_join_reduction,
    share_subquery,

    // In place of a hint.
    hide_correlated_filters,
    hide_order_index,
}

//! The planner settings that an action may change.
//!
//! Each acts at planning time, which is all that a hint's `Set` lasts for, and none can change a
//! statement's rows. `work_mem` is absent on purpose: a hint would promise the planner memory
//! that the executor never gets.

use itertools::Itertools;
use planwright_base::problem::Problem;

use crate::action::{JoinMethod, ScanMethod, SettingValue};
use crate::advice;
use crate::validate::require;

/// The settings that the tuner turns by itself, by what they do. A backend declares which it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Knob {
    NestedLoop,
    HashJoin,
    MergeJoin,
    SeqScan,
    IndexScan,
    IndexOnlyScan,
    BitmapScan,
    Memoize,
    Materialize,
    HashAggregate,
    Sort,
    IncrementalSort,
    Jit,
    RandomPageCost,
    MaxWorkers,
    JoinCollapseLimit,
    FromCollapseLimit,
    GeneticSearch,
    GeneticThreshold,
    GeneticEffort,
    GeneticSeed,
}

impl Knob {
    pub fn of_scan(method: ScanMethod) -> Knob {
        match method {
            ScanMethod::Seq => Knob::SeqScan,
            ScanMethod::Index => Knob::IndexScan,
            ScanMethod::IndexOnly => Knob::IndexOnlyScan,
            ScanMethod::Bitmap => Knob::BitmapScan,
        }
    }

    pub fn of_join(method: JoinMethod) -> Knob {
        match method {
            JoinMethod::Hash => Knob::HashJoin,
            JoinMethod::Merge => Knob::MergeJoin,
            JoinMethod::NestLoop => Knob::NestedLoop,
        }
    }

    /// As an action names it.
    pub const fn name(self) -> &'static str {
        match self {
            Knob::NestedLoop => "enable_nestloop",
            Knob::HashJoin => "enable_hashjoin",
            Knob::MergeJoin => "enable_mergejoin",
            Knob::SeqScan => "enable_seqscan",
            Knob::IndexScan => "enable_indexscan",
            Knob::IndexOnlyScan => "enable_indexonlyscan",
            Knob::BitmapScan => "enable_bitmapscan",
            Knob::Memoize => "enable_memoize",
            Knob::Materialize => "enable_material",
            Knob::HashAggregate => "enable_hashagg",
            Knob::Sort => "enable_sort",
            Knob::IncrementalSort => "enable_incremental_sort",
            Knob::Jit => "jit",
            Knob::RandomPageCost => "random_page_cost",
            Knob::MaxWorkers => "max_parallel_workers_per_gather",
            Knob::JoinCollapseLimit => "join_collapse_limit",
            Knob::FromCollapseLimit => "from_collapse_limit",
            Knob::GeneticSearch => "geqo",
            Knob::GeneticThreshold => "geqo_threshold",
            Knob::GeneticEffort => "geqo_effort",
            Knob::GeneticSeed => "geqo_seed",
        }
    }
}

const SWITCHES: [&str; 22] = [
    "enable_bitmapscan",
    "enable_gathermerge",
    "enable_hashagg",
    "enable_hashjoin",
    "enable_incremental_sort",
    "enable_indexonlyscan",
    "enable_indexscan",
    "enable_material",
    "enable_memoize",
    "enable_mergejoin",
    "enable_nestloop",
    "enable_parallel_append",
    "enable_parallel_hash",
    "enable_partition_pruning",
    "enable_partitionwise_aggregate",
    "enable_partitionwise_join",
    "enable_presorted_aggregate",
    "enable_seqscan",
    "enable_sort",
    "enable_tidscan",
    "geqo",
    "jit",
];

const COSTS: [&str; 7] = [
    "cpu_index_tuple_cost",
    "cpu_operator_cost",
    "cpu_tuple_cost",
    "parallel_setup_cost",
    "parallel_tuple_cost",
    "random_page_cost",
    "seq_page_cost",
];

/// Whole numbers, with their minimum and maximum.
const COUNTS: [(&str, u32, u32); 5] = [
    ("from_collapse_limit", 1, 100),
    ("geqo_effort", 1, 10),
    ("geqo_threshold", 2, 100),
    ("join_collapse_limit", 1, 100),
    ("max_parallel_workers_per_gather", 0, MAX_WORKERS),
];

const SEED: &str = Knob::GeneticSeed.name();

pub const MAX_WORKERS: u32 = 64;

pub fn allowed_names() -> impl Iterator<Item = &'static str> {
    SWITCHES.into_iter().chain(COSTS).chain(COUNTS.map(|(name, ..)| name)).chain([SEED])
}

pub fn is_about_workers(name: &str) -> bool {
    name.contains("parallel")
}

/// Whether it could be set for every statement. A switch that bans a kind of node could not.
pub fn suits_whole_server(name: &str) -> bool {
    COSTS.contains(&name)
        || name.ends_with("_limit")
        || [Knob::Jit, Knob::GeneticSearch].map(Knob::name).contains(&name)
}

/// The command that makes a fix's setting. Only advice needs quotes: see [`check`].
pub fn set_local(name: &str, value: &str) -> String {
    if name != advice::SETTING {
        return format!("SET LOCAL {name} = {value};");
    }
    let escapes = if value.contains('\\') { "E" } else { "" };
    format!("SET LOCAL {name} = {escapes}'{}';", value.replace('\\', "\\\\").replace('\'', "''"))
}

/// Passes only names and values that are safe to write into a hint or a `SET` as they are.
pub fn check(name: &str, value: &SettingValue) -> Result<(), Problem> {
    let text = value.to_string();
    let (valid, wanted) = if SWITCHES.contains(&name) {
        (["on", "off", "true", "false"].contains(&text.as_str()), "true or false".to_owned())
    } else if COSTS.contains(&name) {
        let in_range = text.parse().is_ok_and(|cost: f64| (0.0..=1e9).contains(&cost));
        (in_range, "a number from 0 to 1e9".to_owned())
    } else if name == SEED {
        let in_range = text.parse().is_ok_and(|seed: f64| (0.0..=1.0).contains(&seed));
        (in_range, "a number from 0 to 1".to_owned())
    } else if let Some((_, min, max)) = COUNTS.into_iter().find(|count| count.0 == name) {
        let in_range = text.parse().is_ok_and(|count: u32| (min..=max).contains(&count));
        (in_range, format!("a whole number from {min} to {max}"))
    } else {
        return Err(Problem::new(
            format!("{name} is not a planner setting that an action may change"),
            format!("use one of {}", allowed_names().join(", ")),
        ));
    };
    require(valid, format!("{name} cannot be {text}"), format!("give {wanted}"))
}

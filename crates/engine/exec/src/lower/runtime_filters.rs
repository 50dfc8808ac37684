//! Runtime filters: scans leave out the rows whose keys a join above them lacks on its build side.
//!
//! Valid where the join drops a probing row without a match, and the key comes unchanged from the
//! scan through operators that treat rows with different keys apart.
//!
//! Counterexamples: under a LIMIT, other rows would take the places of those left out. On the right
//! of a LEFT JOIN, leaving a row out makes a row of NULLs. And a scan may leave out only some of a
//! key's rows, so an aggregate drops those groups before anything sees their wrong totals.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use planwright_base::locked;
use planwright_hashing::gather;
use planwright_planner::{JoinKind, Op, Rel};
use planwright_storage::RuntimeFilterSlot;
use planwright_types::{Column, ColumnId, CompareOp, Expr, Kind, Type};

use super::stage::{Builder, Stage};
use crate::operator::batch;

/// A smaller table is read sooner than a filter is made.
const MIN_ROWS: u64 = 8192;

/// Where a join puts its filter, which some scan would use.
pub(crate) struct RuntimeFilterTarget {
    /// The position among the join's keys.
    pub key: usize,
    pub slot: RuntimeFilterSlot,
    /// Of the largest of those tables.
    pub rows: u64,
}

/// The filters that wait for the operator that defines their column.
#[derive(Clone, Default)]
pub(super) struct RuntimeFilters(Arc<Mutex<HashMap<ColumnId, Vec<RuntimeFilterSlot>>>>);

impl RuntimeFilters {
    pub fn push_down(&self, probe: &Rel, key: usize, expr: &Expr) -> Option<RuntimeFilterTarget> {
        let mut users = Vec::new();
        let rows = reach(probe, BTreeSet::from([source(expr)?]), &mut users);
        let (slot, mut waiting) = (RuntimeFilterSlot::default(), locked(&self.0));
        users.iter().for_each(|&column| waiting.entry(column).or_default().push(slot.clone()));
        (rows > 0).then_some(RuntimeFilterTarget { key, slot, rows })
    }

    /// Each with the position of its column.
    pub fn take<'a>(
        &self,
        columns: impl Iterator<Item = &'a Column>,
    ) -> Vec<(usize, RuntimeFilterSlot)> {
        let mut waiting = locked(&self.0);
        let slots = columns.map(|column| waiting.remove(&column.id).unwrap_or_default());
        slots
            .enumerate()
            .flat_map(|(at, slots)| slots.into_iter().map(move |it| (at, it)))
            .collect()
    }
}

/// The column that a filter can test in place of the expression.
fn source(expr: &Expr) -> Option<ColumnId> {
    match &expr.kind {
        Kind::Cast { .. }
            if expr.ty.fits_in(&Type::BigInt) && expr.args[0].ty.fits_in(&expr.ty) =>
        {
            source(&expr.args[0])
        }
        _ => expr.as_column(),
    }
}

/// Adds the columns at which to test `columns`. Tells the rows of the largest table, or zero.
fn reach(rel: &Rel, mut columns: BTreeSet<ColumnId>, users: &mut Vec<ColumnId>) -> u64 {
    let sources = |outputs: &[(Column, Expr)]| -> BTreeSet<ColumnId> {
        outputs
            .iter()
            .filter(|it| columns.contains(&it.0.id))
            .filter_map(|it| source(&it.1))
            .collect()
    };
    match &rel.op {
        _ if columns.is_empty() => 0,
        Op::Scan { table, columns: read, .. } if table.rows > MIN_ROWS => {
            let before = users.len();
            users.extend(read.iter().map(|it| it.column.id).filter(|id| columns.contains(id)));
            if users.len() > before { table.rows } else { 0 }
        }
        Op::Project(outputs) => reach(&rel.inputs[0], sources(outputs), users),
        Op::Aggregate { groups, .. } => {
            let rows = reach(&rel.inputs[0], sources(groups), users);
            users.extend(
                groups.iter().map(|it| it.0.id).filter(|id| rows > 0 && columns.contains(id)),
            );
            rows
        }
        Op::Union(united) => {
            let branch = |input: &Rel| {
                let own = united.iter().zip(input.columns());
                reach(
                    input,
                    own.filter(|it| columns.contains(&it.0.id)).map(|it| it.1.id).collect(),
                    users,
                )
            };
            rel.inputs.iter().map(branch).max().unwrap_or(0)
        }
        Op::Join { kind: JoinKind::Inner | JoinKind::Semi, on, .. } => {
            for term in on.iter().filter(|term| term.kind == Kind::Compare(CompareOp::Eq)) {
                let sides: Option<Vec<ColumnId>> = term.args.iter().map(source).collect();
                let tied = sides.filter(|sides| sides.iter().any(|side| columns.contains(side)));
                columns.extend(tied.into_iter().flatten());
            }
            rel.inputs.iter().map(|side| reach(side, columns.clone(), users)).max().unwrap_or(0)
        }
        Op::Join { kind: JoinKind::Left | JoinKind::Anti | JoinKind::Mark(_), .. }
        | Op::Filter(_)
        | Op::Unnest(_)
        | Op::Sort(_)
        | Op::Named(_) => reach(&rel.inputs[0], columns, users),
        Op::With { .. } => reach(&rel.inputs[1], columns, users),
        _ => 0,
    }
}

impl Builder {
    /// Unlike a scan, it leaves out every row that fails.
    pub(super) fn apply_runtime_filter(
        &self,
        stage: Stage,
        (position, slot): (usize, RuntimeFilterSlot),
    ) -> Stage {
        let columns = stage.columns.clone();
        self.map("RuntimeFilter", stage, columns, move |input, schema, _| {
            let Some(filter) = slot.get() else {
                return Ok(batch(schema, input.columns().to_vec(), input.num_rows())?);
            };
            let rows = filter.passing(input.column(position))?;
            let arrays = input.columns().iter().map(|array| gather::rows(array, &rows));
            Ok(batch(schema, arrays.collect::<Result<_, _>>()?, rows.len())?)
        })
    }
}

//! Makes a statement's samples from rows that join, so that each sample matches its row.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use planwright_model::statement::Sample;

use super::by_type::{fits, is_date, is_number};
use super::roles::{Limited, Role};
use super::rows::Row;
use super::{parts, row_counts};
use crate::analysis::probes::picks;
use crate::analysis::probes::uses::{Comparison, Operand, Test};
use crate::analysis::probes::values::{self, Values};

/// With no more combinations of values than this, each is a candidate.
const MAX_ROWS: usize = 12;

/// How many rows the ranges, patterns and arrays of a sample match.
struct Width {
    percent: usize,
    items: usize,
    days: usize,
    /// The letters of a pattern.
    letters: usize,
    /// What a computed number, such as a count, must be above and below.
    bounds: [usize; 2],
}

const WIDTHS: [Width; 5] = [
    Width { percent: 0, items: 1, days: 1, letters: 30, bounds: [100, 2] },
    Width { percent: 2, items: 5, days: 7, letters: 8, bounds: [10, 5] },
    Width { percent: 10, items: 20, days: 30, letters: 5, bounds: [2, 10] },
    Width { percent: 40, items: 50, days: 365, letters: 3, bounds: [1, 100] },
    Width { percent: 100, items: 200, days: 36500, letters: 1, bounds: [0, 10_000] },
];
const USUAL_WIDTH: usize = 2;
const OFFSETS: [usize; 4] = [0, 100, 1000, 10_000];

pub struct Parameter {
    pub role: Role,
    pub type_name: String,
    /// For when no column gives it a value.
    pub by_type: Option<String>,
}

/// Which row, width and offset a sample has.
pub type Choice = [usize; 3];

pub struct Candidates<'a> {
    parameters: &'a [Parameter],
    comparisons: &'a [Comparison],
    /// From the most common values to the rarest.
    rows: Vec<Row<'a>>,
    columns: HashMap<&'a Operand, Column>,
    mean_rows: Option<f64>,
    has_rows: bool,
}

struct Column {
    /// Those of the rows that join best come first, from common to rare.
    distinct: Vec<String>,
    in_order: Vec<String>,
}

impl<'a> Candidates<'a> {
    pub fn new(
        (parameters, comparisons): (&'a [Parameter], &'a [Comparison]),
        rows: Vec<Row<'a>>,
        statistics: HashMap<&'a Operand, Values>,
        mean_rows: Option<f64>,
    ) -> Candidates<'a> {
        let column = |(operand, known): (&'a Operand, Values)| {
            let read = rows.iter().filter_map(|it| it.values.get(operand));
            let best = rows.iter().take_while(|it| it.misses == rows[0].misses);
            let counts = best.filter_map(|it| it.values.get(operand)).counts();
            let all = read.clone().chain(&known.common).chain(&known.bounds).unique();
            let distinct =
                all.sorted_by_cached_key(|it| Reverse(counts.get(it))).cloned().collect();
            let in_order = match known.bounds.len() > 2 || read.clone().next().is_none() {
                true => known.in_order(),
                false => values::sorted(read.cloned().collect()),
            };
            (operand, Column { distinct, in_order })
        };
        let columns = statistics.into_iter().map(column).collect();
        let (has_rows, rows) = (!rows.is_empty(), common_to_rare(rows, comparisons));
        Candidates { parameters, comparisons, rows, columns, mean_rows, has_rows }
    }

    /// How many rows, widths and offsets there are.
    pub fn extent(&self) -> Choice {
        [self.rows.len(), WIDTHS.len(), OFFSETS.len()]
    }

    pub fn usual(&self) -> Choice {
        [self.rows.len() / 2, USUAL_WIDTH, 0]
    }

    /// The first comparison with a column, if no compared table shows a row or statistics.
    pub fn without_data(&self) -> Option<(usize, &Operand)> {
        let mut compared = self.comparisons.iter();
        let first = compared.find_map(|it| Some((it.parameters[0], it.operand.as_ref()?)));
        first.filter(|_| !self.has_rows && self.columns.values().all(|it| it.distinct.is_empty()))
    }

    /// A parameter is `None` if no value can be made for it.
    pub fn sample(&self, [row, width, offset]: Choice) -> Sample {
        let (row, width) = (&self.rows[row], &WIDTHS[width]);
        let mut sample: Sample = vec![None; self.parameters.len()];
        for comparison in self.comparisons {
            for (item, &at) in comparison.parameters.iter().enumerate() {
                if sample[at].is_none() {
                    let value = self.of_column(comparison, item, row, width);
                    sample[at] = value.filter(|it| fits(&self.parameters[at].type_name, it));
                }
            }
        }
        let value = |(at, found): (usize, Option<String>)| {
            let Parameter { role, type_name, by_type } = &self.parameters[at];
            match role {
                Role::Limit(Limited::OneRow) => Some("1".to_owned()),
                Role::Limit(limited) => {
                    Some(row_counts::limit(*limited, self.mean_rows).to_string())
                }
                Role::Offset => Some(OFFSETS[offset].to_string()),
                Role::Days => Some(width.days.to_string()),
                _ if found.is_none() && type_name == "interval" => {
                    Some(format!("{} days", width.days))
                }
                _ => found.or_else(|| self.bound(at, width)).or_else(|| by_type.clone()),
            }
        };
        sample.into_iter().enumerate().map(value).collect()
    }

    /// For the parameter at `item` of a comparison's list.
    fn of_column(&self, of: &Comparison, item: usize, row: &Row, width: &Width) -> Option<String> {
        let (operand, at) = (of.operand.as_ref()?, of.parameters[item]);
        let (column, Parameter { role, type_name, .. }) =
            (self.columns.get(operand)?, &self.parameters[at]);
        let own = row.values.get(operand).or(column.distinct.first())?;
        // As in `due < now() - $1`, where the column holds no interval.
        if type_name == "interval" && !of.is_direct {
            return None;
        }
        // The other items of a list are about as common as the row's own value.
        let place = column.distinct.iter().position(|it| it == own).unwrap_or(0);
        let (commoner, rest) = column.distinct.split_at(place);
        let listed = rest.iter().chain(commoner.iter().rev());
        let listed = listed.skip(usize::from(of.is_negated)).collect_vec();
        let value = *listed.get(if of.is_direct { item % listed.len().max(1) } else { 0 })?;
        Some(match of.test {
            Test::Equal if type_name.ends_with("[]") && !value.starts_with('{') => {
                picks::array(&listed.into_iter().take(width.items).cloned().collect_vec())
            }
            Test::Equal if value.starts_with('{') && operand.expression.ends_with(')') => {
                parts::element(value, type_name)
            }
            Test::Equal => value.clone(),
            Test::Above | Test::Below => self.range_end(of, at, own, &column.in_order, width)?,
            Test::Like if *role == Role::Fragment => parts::start(value, width.letters),
            Test::Like => parts::pattern(value, width.letters),
            Test::Matches => parts::start(value, width.letters),
            Test::Other => parts::contained(value, type_name),
        })
    }

    /// A closed range lies around the row's own value, and an open one starts at the column's end.
    fn range_end(
        &self,
        of: &Comparison,
        parameter: usize,
        own: &str,
        in_order: &[String],
        width: &Width,
    ) -> Option<String> {
        let is_lower = of.test == Test::Above;
        let opposite = if is_lower { Test::Below } else { Test::Above };
        let mut opposites = self.comparisons.iter().filter(|it| it.test == opposite);
        // As in `$1 BETWEEN first AND last`.
        if opposites.clone().any(|it| it.parameters.contains(&parameter)) {
            return Some(own.to_owned());
        }
        if !opposites.any(|it| it.operand == of.operand) {
            let percent = width.percent.max(1);
            return picks::percentile(in_order, if is_lower { 100 - percent } else { percent });
        }
        let steps = in_order.len() * width.percent / if width.percent < 100 { 200 } else { 100 };
        let is_before = |it: &String| values::compare(it, own).is_le();
        let (before, after) = in_order.split_at(in_order.partition_point(is_before));
        let end = match is_lower {
            true if steps == 0 => None,
            true => before.iter().rev().nth(steps).or(before.first()),
            false => after.get(steps).or(after.last()),
        };
        Some(end.map_or(own, String::as_str).to_owned())
    }

    /// For a range on what no table holds, as in `HAVING count(*) > $1`.
    fn bound(&self, parameter: usize, width: &Width) -> Option<String> {
        let of = self.comparisons.iter().find(|it| it.parameters.contains(&parameter))?;
        let side = [Test::Above, Test::Below].iter().position(|it| *it == of.test)?;
        match &*self.parameters[parameter].type_name {
            number if is_number(number) => Some(width.bounds[side].to_string()),
            date if is_date(date) => picks::extremes(date, "").into_iter().nth(side),
            _ => None,
        }
    }
}

/// A few of the rows that join best, each with other values. There is at least one.
fn common_to_rare<'a>(rows: Vec<Row<'a>>, comparisons: &[Comparison]) -> Vec<Row<'a>> {
    let fewest_misses = rows.first().map_or(0, |it| it.misses);
    let best = rows.iter().filter(|it| it.misses == fewest_misses).collect_vec();
    let operands = |is_wanted: fn(&&Comparison) -> bool| {
        comparisons.iter().filter(is_wanted).flat_map(|it| &it.operand).unique().collect_vec()
    };
    let equated = Some(operands(|it| it.test == Test::Equal)).filter(|it| !it.is_empty());
    let operands = equated.unwrap_or_else(|| operands(|_| true));
    let key = |row: &Row| operands.iter().map(|it| row.values.get(it).cloned()).collect_vec();
    let counts = best.iter().map(|it| key(it)).counts();
    let distinct = best.into_iter().unique_by(|it| key(it));
    let distinct = distinct.sorted_by_cached_key(|it| Reverse(counts[&key(it)])).collect_vec();
    let Some(last) = distinct.len().checked_sub(1) else { return vec![Row::default()] };
    // The few most common values often hold most of the rows, so the steps start small.
    let spread = (0..MAX_ROWS).map(|step| step.max(last * step.pow(3) / (MAX_ROWS - 1).pow(3)));
    spread.filter_map(|at| distinct.get(at).copied().cloned()).collect()
}

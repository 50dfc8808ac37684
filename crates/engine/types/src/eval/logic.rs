//! AND, OR and filters, which leave decided rows out of later terms.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::input::Input;
use super::node::{Node, Op};
use crate::{Datum, Error, Kind, Result};

pub fn booleans(datum: &Datum) -> Result<&BooleanArray> {
    datum.held().as_boolean_opt().ok_or_else(|| Error::internal("a condition is not BOOLEAN"))
}

pub fn filled(rows: usize, value: bool) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) }
}

/// The rows for which the datum is `wanted`, and so not NULL.
fn rows_that_are(wanted: bool, datum: &Datum, rows: usize) -> Result<BooleanBuffer> {
    let array = booleans(datum)?;
    if datum.stands_for_all() {
        return Ok(filled(rows, array.is_valid(0) && array.value(0) == wanted));
    }
    let matching = if wanted { array.values().clone() } else { !array.values() };
    Ok(array.nulls().map_or(matching.clone(), |valid| &matching & valid.inner()))
}

/// Moves one bit for each set bit of `mask` to that bit's place.
pub fn spread(bits: &BooleanBuffer, mask: &BooleanBuffer) -> BooleanBuffer {
    let mut spread = BooleanBufferBuilder::new(mask.len());
    spread.append_n(mask.len(), false);
    mask.set_indices().zip(bits).filter(|it| it.1).for_each(|(row, _)| spread.set_bit(row, true));
    spread.finish()
}

/// The rows that the condition is true of.
pub fn select(condition: &Node, input: &Input) -> Result<BooleanBuffer> {
    let Op::Other(kind @ (Kind::And | Kind::Or)) = &condition.op else {
        return rows_that_are(true, &condition.evaluate(input)?, input.rows);
    };
    let mut open = filled(input.rows, true);
    for term in &condition.args {
        let passed = select_among(term, &open, input)?;
        open = if *kind == Kind::And { passed } else { &open ^ &passed };
    }
    Ok(if *kind == Kind::And { open } else { !&open })
}

/// The `open` rows that the condition is true of.
pub fn select_among(
    condition: &Node,
    open: &BooleanBuffer,
    input: &Input,
) -> Result<BooleanBuffer> {
    Ok(match open.count_set_bits() {
        0 => open.clone(),
        needed if condition.narrows(needed, input.rows) => {
            spread(&select(condition, &input.subset(open))?, open)
        }
        _ => &select(condition, input)? & open,
    })
}

/// An OR if TRUE is `decisive`, and an AND if FALSE is.
pub fn connect(terms: &[Node], decisive: bool, input: &Input) -> Result<Datum> {
    let mut open = filled(input.rows, true);
    let mut known = open.clone();
    for term in terms {
        let needed = open.count_set_bits();
        if needed == 0 {
            break;
        }
        let subset = term.narrows(needed, input.rows).then(|| input.subset(&open));
        let rows = subset.as_ref().unwrap_or(input);
        let value = term.evaluate(rows)?;
        let placed = |wanted| -> Result<_> {
            let bits = rows_that_are(wanted, &value, rows.rows)?;
            Ok(if subset.is_some() { spread(&bits, &open) } else { &bits & &open })
        };
        if value.held().null_count() > 0 {
            known = &known & &placed(!decisive)?;
        }
        let decided = placed(decisive)?;
        drop(subset);
        open = &open ^ &decided;
    }
    let decided = !&open;
    let nulls = Some(NullBuffer::new(&decided | &known)).filter(|it| it.null_count() > 0);
    Ok(Datum::Array(Arc::new(BooleanArray::new(if decisive { decided } else { open }, nulls))))
}

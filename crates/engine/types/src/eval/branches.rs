//! CASE and COALESCE, where each row takes its value from one branch.

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use arrow::compute::interleave;

use super::input::Input;
use super::logic::{filled, select_among, spread};
use super::node::Node;
use crate::{Datum, Result, rows};

struct Branch {
    /// The rows that it was evaluated for. A later branch may take some of them over.
    rows: BooleanBuffer,
    values: Datum,
    /// The values are those of `rows` alone.
    narrowed: bool,
}

impl Branch {
    fn new(node: &Node, rows: BooleanBuffer, input: &Input) -> Result<Option<Branch>> {
        let needed = rows.count_set_bits();
        if needed == 0 {
            return Ok(None);
        }
        let narrowed = node.narrows(needed, input.rows);
        let values =
            if narrowed { node.evaluate(&input.subset(&rows)) } else { node.evaluate(input) }?;
        Ok(Some(Branch { rows, values, narrowed }))
    }

    fn null_rows(&self) -> BooleanBuffer {
        match self.values.held().nulls().filter(|nulls| nulls.null_count() > 0) {
            None => filled(self.rows.len(), false),
            Some(_) if self.values.stands_for_all() => self.rows.clone(),
            Some(valid) if self.narrowed => spread(&!valid.inner(), &self.rows),
            Some(valid) => &self.rows & &!valid.inner(),
        }
    }
}

pub fn case(args: &[Node], input: &Input) -> Result<Datum> {
    let (mut open, mut branches) = (filled(input.rows, true), Vec::new());
    for pair in args.chunks(2) {
        let taken = match pair {
            [condition, _] => select_among(condition, &open, input)?,
            _ => open.clone(),
        };
        open = &open ^ &taken;
        branches.extend(Branch::new(&pair[pair.len() - 1], taken, input)?);
    }
    merge(branches, input)
}

pub fn coalesce(args: &[Node], input: &Input) -> Result<Datum> {
    let (mut open, mut branches) = (filled(input.rows, true), Vec::new());
    for arg in args {
        let Some(branch) = Branch::new(arg, open, input)? else { break };
        open = branch.null_rows();
        branches.push(branch);
    }
    merge(branches, input)
}

fn merge(branches: Vec<Branch>, input: &Input) -> Result<Datum> {
    if let Some(last) = branches.last().filter(|it| it.rows.count_set_bits() == input.rows) {
        return Ok(last.values.clone());
    }
    let mut picks = vec![(0, 0); input.rows];
    for (index, branch) in branches.iter().enumerate() {
        let rows = branch.rows.set_indices();
        match branch.values {
            Datum::Scalar(_) => rows.for_each(|row| picks[row] = (index, 0)),
            _ if branch.narrowed => rows.enumerate().for_each(|(at, row)| picks[row] = (index, at)),
            _ => rows.for_each(|row| picks[row] = (index, row)),
        }
    }
    let arrays: Vec<&dyn Array> = branches.iter().map(|it| it.values.held().as_ref()).collect();
    // Sizes are added up row by row only if a quick bound does not settle it.
    let bound = branches.iter().zip(&arrays).map(|(branch, array)| {
        let copies = if branch.values.stands_for_all() { input.rows } else { 1 };
        rows::payload(*array, 0..array.len()) * copies
    });
    if rows::check_size(bound.sum(), input.context.max_bytes).is_err() {
        let sizes = picks.iter().map(|&(index, row)| rows::payload(arrays[index], row..row + 1));
        rows::check_size(sizes.sum(), input.context.max_bytes)?;
    }
    Ok(Datum::Array(interleave(&arrays, &picks)?))
}

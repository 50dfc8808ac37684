//! A few rows of two results as a table, for `prove` and `gate`.

use planwright_base::cut_to;
use planwright_proof::compare::differing::Values;

use crate::figures::counted;
use crate::text::{aligned, lines};

const MAX_COLUMNS: usize = 8;
const MAX_VALUE_CHARACTERS: usize = 40;

pub(crate) struct RowsTable {
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
    pub columns_left_out: usize,
}

impl RowsTable {
    /// Each row has cells of its own before its values. A wide one shows its first column, and then
    /// those in which `pair` differs.
    pub fn new(
        header: &[&str],
        rows: Vec<(Vec<String>, &Values)>,
        columns: &[String],
        pair: Option<[&Values; 2]>,
    ) -> RowsTable {
        let mut shown = Vec::from_iter(0..columns.len());
        shown.sort_by_key(|&at| {
            at > 0 && pair.is_some_and(|[one, other]| one.get(at) == other.get(at))
        });
        shown.truncate(MAX_COLUMNS);
        shown.sort_unstable();
        let cell = |value: Option<&Option<String>>| match value.and_then(Option::as_deref) {
            None => "NULL".to_owned(),
            // Without quotes, these would look like other values.
            Some(text) if text.is_empty() || text == "NULL" || text.trim() != text => {
                format!("'{}'", cut_to(text, MAX_VALUE_CHARACTERS))
            }
            Some(text) => cut_to(text, MAX_VALUE_CHARACTERS),
        };
        let names = shown.iter().map(|&at| columns[at].clone());
        let mut table = vec![Vec::from_iter(header.iter().map(|it| it.to_string()).chain(names))];
        for (mut cells, values) in rows {
            cells.extend(shown.iter().map(|&at| cell(values.get(at))));
            table.push(cells);
        }
        RowsTable { rows: table, columns_left_out: columns.len() - shown.len() }
    }

    pub fn as_text(&self) -> String {
        let more = Some(self.columns_left_out).filter(|&more| more > 0);
        let more = more.map(|more| format!("--json has {}.", counted(more, "more column")));
        let table = aligned(&self.rows, usize::MAX).into_iter().chain(more);
        lines(table.map(|line| format!("  {}", line.trim_end())))
    }
}

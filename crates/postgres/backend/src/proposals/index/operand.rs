//! A column or an expression that an index may hold, with what is known of its values.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_model::backend::BackendError;

use super::catalog::{Catalog, Column, DataType, Table};
use super::constants::Constants;
use super::expression::{self, Checked};
use super::nodes::without_extra_parentheses;
use crate::analysis::expression::Expression;
use crate::link::Link;
use crate::survey::if_permitted;

/// The planner's own guess.
const UNKNOWN_DISTINCT: f64 = 200.0;
const UNKNOWN_WIDTH: f64 = 32.0;
/// A column with values this long may soon get one that a B-tree refuses.
const WIDE_BYTES: f64 = 400.0;
/// A column with no more values than this holds states or kinds, and no free text.
const MAX_LABELS: f64 = 30.0;
/// For a number, an address or a range, none of which grows long in practice.
const SMALL_BYTES: u32 = 64;
const BYTES_PER_CHARACTER: u32 = 4;
/// `varchar(n)` has the modifier n + 4.
const MODIFIER_OFFSET: i32 = 4;
/// The width of their argument says nothing of their result's.
const SHORTENING: [&str; 6] = ["jsonb_", "left", "md5", "right", "split_part", "substr"];

#[derive(Clone)]
pub struct Operand {
    /// A column, or an expression in parentheses.
    pub sql: String,
    /// Those that it reads, quoted.
    pub columns: Vec<String>,
    pub data_type: DataType,
    pub sorts_by_bytes: bool,
    pub distinct: f64,
    pub null_share: f64,
    pub correlation: f64,
    /// In bytes, on average.
    pub width: f64,
    pub is_wide: bool,
    /// If its type sets a limit.
    pub max_bytes: Option<u32>,
    pub caveats: Vec<String>,
}

impl Operand {
    pub fn of_column(column: &Column, catalog: &Catalog, rows: f64) -> Option<Operand> {
        let data_type = catalog.types.iter().find(|it| it.oid == column.type_oid)?.clone();
        let characters = u32::try_from(column.modifier - MODIFIER_OFFSET).ok();
        let characters = characters.filter(|_| matches!(&*data_type.name, "varchar" | "bpchar"));
        let max_bytes = max_bytes(&data_type).or(characters.map(|it| it * BYTES_PER_CHARACTER));
        let statistics = column.statistics;
        let distinct = match statistics.map_or(0.0, |it| it.n_distinct) {
            _ if data_type.category == 'B' => 2.0,
            0.0 => UNKNOWN_DISTINCT,
            share if share < 0.0 => -share * rows,
            count => count,
        };
        Some(Operand {
            sql: column.sql.clone(),
            columns: vec![column.sql.clone()],
            sorts_by_bytes: column.sorts_by_bytes,
            distinct: distinct.max(1.0),
            null_share: statistics.map_or(0.5, |it| it.null_share),
            correlation: statistics.map_or(0.0, |it| it.correlation),
            width: statistics.map_or(usual_width(&data_type), |it| it.width),
            is_wide: max_bytes.is_none_or(|it| f64::from(it) > WIDE_BYTES)
                && statistics.is_some_and(|it| it.longest.max(it.width) > WIDE_BYTES),
            max_bytes,
            data_type,
            caveats: Vec::new(),
        })
    }

    fn of_expression(checked: Checked, inputs: &[Operand]) -> Operand {
        let Checked { sql, data_type, functions, own_functions } = checked;
        let calls = |name: &str| functions.iter().any(|it| it.starts_with(name));
        let keeps_width = max_bytes(&data_type).is_none() && !SHORTENING.into_iter().any(calls);
        // A change of case can lengthen a character by half.
        let input_bytes: Option<u32> = inputs.iter().map(|it| Some(it.max_bytes? / 2 * 3)).sum();
        let may_grow = calls("replace") || !own_functions.is_empty();
        let own = own_functions.iter().map(|function| {
            format!(
                "each write calls {function}: a write fails if that fails, and the index goes \
                 wrong if the function is not truly IMMUTABLE"
            )
        });
        let parsed =
            calls("to_tsvector").then(|| "a write fails if its tsvector passes 1 MB".into());
        Operand {
            sql: format!("({})", without_own_parentheses(&sql)),
            columns: inputs.iter().map(|it| it.sql.clone()).collect(),
            sorts_by_bytes: inputs.iter().all(|it| it.sorts_by_bytes),
            distinct: if data_type.category == 'B' { 2.0 } else { UNKNOWN_DISTINCT },
            null_share: 0.5,
            correlation: 0.0,
            width: if keeps_width {
                inputs.iter().map(|it| it.width).sum()
            } else {
                usual_width(&data_type)
            },
            is_wide: keeps_width && inputs.iter().any(|it| it.is_wide),
            max_bytes: max_bytes(&data_type).or(input_bytes.filter(|_| !may_grow)),
            data_type,
            caveats: own.chain(parsed).collect(),
        }
    }

    pub fn is_column(&self) -> bool {
        self.columns == [self.sql.as_str()]
    }

    pub fn is_label(&self) -> bool {
        self.distinct <= MAX_LABELS
    }

    /// Geometric types have no order, and nor do most of the user-defined category.
    pub fn fits_btree(&self) -> bool {
        let DataType { name, category, .. } = &self.data_type;
        let is_ordered = "ABDEINRSTV".contains(*category)
            || matches!(name.as_str(), "uuid" | "bytea" | "jsonb" | "macaddr" | "pg_lsn");
        is_ordered && !self.is_wide
    }
}

pub fn without_own_parentheses(sql: &str) -> &str {
    super::nodes::inside_parentheses(sql).unwrap_or(sql)
}

fn max_bytes(data_type: &DataType) -> Option<u32> {
    let is_small = "INR".contains(data_type.category) && !data_type.name.contains("multirange");
    u32::try_from(data_type.length).ok().or(is_small.then_some(SMALL_BYTES))
}

fn usual_width(data_type: &DataType) -> f64 {
    if data_type.length > 0 { data_type.length.into() } else { UNKNOWN_WIDTH }
}

/// Turns the expressions of a plan into operands, and asks the server once about each.
pub struct Operands<'a> {
    pub link: &'a mut Link,
    pub catalog: &'a Catalog,
    pub constants: &'a Constants<'a>,
    pub checked: HashMap<(u32, String), Option<Checked>>,
}

impl Operands<'_> {
    /// `None` if no index may hold it. All of its columns must be the table's, which has `rows`.
    pub fn read(
        &mut self,
        table: &Table,
        rows: f64,
        text: Expression,
    ) -> Result<Option<Operand>, BackendError> {
        let text = Expression(without_extra_parentheses(text.0));
        let names = text.references().into_iter().map(|it| it.column.name()).unique();
        let input =
            |name: Option<String>| Operand::of_column(table.column(&name?)?, self.catalog, rows);
        let Some(inputs) = names.map(input).collect::<Option<Vec<_>>>() else { return Ok(None) };
        let text = text.with_prefix("r.");
        if let [column] = &inputs[..]
            && is_unchanged(column, &text)
        {
            return Ok(Some(column.clone()));
        }
        if inputs.is_empty() || !self.constants.allow_key(&text) {
            return Ok(None);
        }
        let key = (table.oid, text);
        if !self.checked.contains_key(&key) {
            let check = self.link.transaction(|db| Ok(expression::check(db, &table.name, &key.1)?));
            // It may call an aggregate, or name a schema that the role reaches only through a view.
            self.checked.insert(key.clone(), if_permitted(check)?.flatten());
        }
        Ok(self.checked[&key].clone().map(|checked| Operand::of_expression(checked, &inputs)))
    }
}

/// Whether the text is the column, perhaps under a cast that an index on the column sees through.
fn is_unchanged(column: &Operand, text: &str) -> bool {
    let Some(cast) = text.strip_prefix(&format!("(r.{})::", column.sql)) else {
        return text == format!("r.{}", column.sql);
    };
    let own = &column.data_type;
    cast == own.sql || matches!((&*own.name, cast), ("varchar", "text") | ("cidr", "inet"))
}

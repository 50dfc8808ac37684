//! The engine's values as PostgreSQL writes them, in text and in binary.

mod array;
mod decode;
mod encode;
mod numeric;
mod temporal;
mod types;

use arrow::datatypes::Schema;
use pgwire::messages::data::{FieldDescription, RowDescription};
use planwright_types::{Type, external};

use super::error::{PgError, Result};
pub use array::{MAX_ITEMS as MAX_ARRAY_ITEMS, read_text as read_text_array};
pub use decode::{check_declared, check_literals, literal, needs_type, placeholder};
pub use encode::data_rows;
pub use temporal::could_be_misread;
pub use types::{PgType, is_undeclared, sql_name};

/// From 1970, where the engine counts from, to 2000, where PostgreSQL does.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

pub struct Column {
    pub name: String,
    pub ty: PgType,
    pub is_binary: bool,
    pub modifier: i32,
}

impl Column {
    pub fn new(name: &str, ty: &Type) -> Column {
        let modifier = match *ty {
            Type::Decimal { precision, scale } => {
                (i32::from(precision) << 16 | i32::from(scale)) + 4
            }
            _ => -1,
        };
        Column { name: name.replace('\0', "\\0"), ty: PgType::of(ty), is_binary: false, modifier }
    }
}

pub fn columns_of(schema: &Schema) -> Result<Vec<Column>> {
    let fields = schema.fields().iter();
    let typed = fields.map(|field| Ok((field.name().clone(), external::import_type(field)?)));
    columns_named(typed.collect::<Result<_>>()?)
}

pub fn columns_named(columns: Vec<(String, Type)>) -> Result<Vec<Column>> {
    if i16::try_from(columns.len()).is_err() {
        let cause = format!("the result passes the protocol's limit of {} columns", i16::MAX);
        return Err(PgError::new("54011", cause, "select fewer"));
    }
    Ok(columns.iter().map(|(name, ty)| Column::new(name, ty)).collect())
}

/// A client reads a prepared statement's rows by the types that it was told once.
pub fn conform_to_described(columns: &mut [Column], described: &[PgType]) -> Result<()> {
    let fits = |(column, described): (&Column, &PgType)| described.holds(column.ty);
    if columns.len() != described.len() || !columns.iter().zip(described).all(fits) {
        let cause = "the types of the result have changed since the statement was prepared";
        return Err(PgError::new(
            "0A000",
            cause,
            "prepare it again, with a cast on each parameter",
        ));
    }
    columns.iter_mut().zip(described).for_each(|(column, described)| column.ty = *described);
    Ok(())
}

pub fn description(columns: &[Column]) -> RowDescription {
    let field = |Column { name, ty, is_binary, modifier }: &Column| {
        let format = i16::from(*is_binary);
        FieldDescription::new(name.clone(), 0, 0, ty.oid(), ty.size(), *modifier, format)
    };
    RowDescription::new(columns.iter().map(field).collect())
}

//! What a footer proves about a column's values.

use std::sync::Arc;

use arrow::array::{
    ArrayData, ArrayRef, BinaryArray, BooleanArray, Float64Array, StringArray, make_array,
};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;
use parquet::basic::Type as Physical;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;
use planwright_types::cast::cast;
use planwright_types::range::Range;
use planwright_types::{Type, Value};

use crate::in_utc;
use crate::layout::StoredColumn;

/// A bound as the file has it. These are much cheaper to gather than `Value`s.
#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub enum Bound {
    Integer(i128),
    Float(f64),
    Bytes(Vec<u8>),
}

/// The default is that of no rows.
#[derive(Debug, Clone, Default)]
pub struct Bounds {
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub may_be_null: bool,
    pub may_have_value: bool,
}

/// False where the row group holds only NULLs, and so need not be read.
pub fn may_have_value(column: &StoredColumn, group: &RowGroupMetaData) -> bool {
    let rows = group.num_rows() as u64;
    rows > 0 && column.ty != Ok(Type::Null) && null_count(column, group) != Some(rows)
}

fn null_count(column: &StoredColumn, group: &RowGroupMetaData) -> Option<u64> {
    let [chunk] = &group.columns()[column.leaves.clone()] else { return None };
    match chunk.column_descr() {
        // The statistics of a list or a struct are about what is inside it.
        leaf if leaf.max_rep_level() > 0 || leaf.path().parts().len() > 1 => None,
        leaf if leaf.max_def_level() == 0 => Some(0),
        _ => chunk.statistics()?.null_count_opt(),
    }
}

impl Bounds {
    pub fn of(column: &StoredColumn, group: &RowGroupMetaData) -> Bounds {
        if !may_have_value(column, group) {
            return Bounds { may_be_null: group.num_rows() > 0, ..Bounds::default() };
        }
        let [min, max] = ends(column, group).unwrap_or_default();
        Bounds { min, max, may_be_null: null_count(column, group) != Some(0), may_have_value: true }
    }

    pub fn include(&mut self, other: &Bounds) {
        self.may_be_null |= other.may_be_null;
        if !other.may_have_value {
            return;
        }
        // `None` is less than any bound, which suits `min` alone.
        if !self.may_have_value || other.min < self.min {
            self.min.clone_from(&other.min);
        }
        if !self.may_have_value
            || other.max.is_none()
            || (self.max.is_some() && other.max > self.max)
        {
            self.max.clone_from(&other.max);
        }
        self.may_have_value = true;
    }

    /// In the table's type, which holds the column's.
    pub fn range(&self, column: &StoredColumn, ty: &Type) -> Range {
        let value = |bound: &Option<Bound>| {
            let array =
                column.import(&array_of(bound.as_ref()?, column.field.data_type())?).ok()?;
            let array = cast(&array, column.ty.as_ref().ok()?, ty, false, &in_utc()).ok()?;
            Some(Value { ty: ty.clone(), array }).filter(|value| !value.is_null())
        };
        let Bounds { may_be_null, may_have_value, .. } = *self;
        Range { min: value(&self.min), max: value(&self.max), may_be_null, may_have_value }
    }
}

fn ends(column: &StoredColumn, group: &RowGroupMetaData) -> Option<[Option<Bound>; 2]> {
    let ty = column.ty.as_ref().ok()?;
    let statistics = group.column(column.leaves.start).statistics()?;
    let is_decimal = matches!(column.field.data_type(), DataType::Decimal128(..));
    let is_bytes =
        matches!(statistics.physical_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let is_unsigned = ty.is_unsigned_integer();
    // The old fields were filled in by signed comparison, whatever the type.
    if matches!(ty, Type::List(_))
        || (statistics.is_min_max_deprecated() && (is_bytes || is_unsigned))
    {
        return None;
    }
    let bound = |bytes: &[u8]| {
        Some(match statistics {
            Statistics::Boolean(_) => Bound::Integer(i128::from(*bytes.first()?)),
            Statistics::Int32(_) | Statistics::Int64(_) => {
                Bound::Integer(integer(bytes.iter().rev(), is_unsigned)?)
            }
            Statistics::Float(_) => Bound::Float(f32::from_le_bytes(bytes.try_into().ok()?).into()),
            Statistics::Double(_) => Bound::Float(f64::from_le_bytes(bytes.try_into().ok()?)),
            _ if is_bytes && is_decimal => Bound::Integer(integer(bytes.iter(), false)?),
            _ if matches!(ty, Type::Varchar | Type::Blob) => Bound::Bytes(bytes.to_vec()),
            _ => return None,
        })
    };
    let (min, mut max) = (bound(statistics.min_bytes_opt()?)?, bound(statistics.max_bytes_opt()?)?);
    if let (Bound::Bytes(bytes), false) = (&mut max, statistics.max_is_exact()) {
        // It may be the mere beginning of the greatest value.
        bytes.extend(if *ty == Type::Blob {
            [0xff; 4].as_slice()
        } else {
            "\u{10ffff}".as_bytes()
        });
    }
    // Writers leave NaN out, and it is above every other float.
    (min <= max).then(|| [Some(min), Some(max).filter(|_| !ty.is_float())])
}

/// From its bytes, greatest first.
fn integer<'a>(bytes: impl ExactSizeIterator<Item = &'a u8>, is_unsigned: bool) -> Option<i128> {
    let mut bytes = bytes.peekable();
    let sign = if !is_unsigned && **bytes.peek()? >= 0x80 { -1 } else { 0 };
    (bytes.len() <= 16).then(|| bytes.fold(sign, |number, &byte| number << 8 | i128::from(byte)))
}

fn array_of(bound: &Bound, ty: &DataType) -> Option<ArrayRef> {
    Some(match (bound, ty) {
        (Bound::Integer(number), DataType::Boolean) => {
            Arc::new(BooleanArray::from(vec![*number != 0]))
        }
        (Bound::Integer(number), _) => {
            let bytes = Buffer::from_slice_ref(number.to_le_bytes().get(..ty.primitive_width()?)?);
            make_array(ArrayData::builder(ty.clone()).len(1).add_buffer(bytes).build().ok()?)
        }
        (Bound::Float(number), _) => Arc::new(Float64Array::from(vec![*number])),
        (Bound::Bytes(bytes), DataType::Utf8) => {
            Arc::new(StringArray::from(vec![str::from_utf8(bytes).ok()?]))
        }
        (Bound::Bytes(bytes), DataType::Binary) => {
            Arc::new(BinaryArray::from(vec![bytes.as_slice()]))
        }
        _ => return None,
    })
}

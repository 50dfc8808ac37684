//! Values in Parquet's PLAIN encoding, gathered into an array.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BinaryArray, NullBufferBuilder, StringArray, make_array};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::DataType;
use parquet::basic::Type as Physical;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;
use planwright_hashing::gather;

use super::malformed;

/// How the file holds a value.
#[derive(Clone, Copy)]
pub enum Form {
    /// In this many bytes, as Arrow does.
    Same(usize),
    Decimal32,
    Decimal64,
    /// A decimal of this many bytes, greatest first.
    DecimalBytes(usize),
    /// Its length, then its bytes.
    Text,
}

impl Form {
    pub fn of(leaf: &ColumnDescriptor, ty: &DataType) -> Option<Form> {
        use DataType as Arrow;
        Some(match (leaf.physical_type(), ty) {
            (Physical::INT32, Arrow::Int32 | Arrow::UInt32 | Arrow::Date32)
            | (Physical::FLOAT, Arrow::Float32) => Form::Same(4),
            (Physical::INT64, Arrow::Int64 | Arrow::UInt64 | Arrow::Timestamp(..))
            | (Physical::DOUBLE, Arrow::Float64) => Form::Same(8),
            (Physical::INT32, Arrow::Decimal128(..)) => Form::Decimal32,
            (Physical::INT64, Arrow::Decimal128(..)) => Form::Decimal64,
            (Physical::FIXED_LEN_BYTE_ARRAY, Arrow::Decimal128(..))
                if (1..=16).contains(&leaf.type_length()) =>
            {
                Form::DecimalBytes(leaf.type_length() as usize)
            }
            (Physical::BYTE_ARRAY, Arrow::Utf8 | Arrow::Binary) => Form::Text,
            _ => return None,
        })
    }

    pub fn min_bytes(self) -> usize {
        match self {
            Form::Same(width) | Form::DecimalBytes(width) => width,
            Form::Decimal32 | Form::Text => 4,
            Form::Decimal64 => 8,
        }
    }
}

pub struct Plain {
    form: Form,
    /// Texts, and values that need no change.
    bytes: Vec<u8>,
    decimals: Vec<i128>,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Plain {
    pub fn new(form: Form, rows: usize) -> Plain {
        let (mut bytes, mut decimals, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
        match form {
            Form::Same(width) => bytes.reserve_exact(rows * width),
            Form::Text => offsets.reserve_exact(rows),
            _ => decimals.reserve_exact(rows),
        }
        Plain { form, bytes, decimals, offsets, nulls: NullBufferBuilder::new(rows) }
    }

    /// Takes `count` values off the front of `page`.
    pub fn append(&mut self, page: &mut &[u8], count: usize) -> Result<()> {
        self.nulls.append_n_non_nulls(count);
        let mut next = |width: usize| page.split_off(..count * width).ok_or_else(too_short);
        match self.form {
            Form::Same(width) => self.bytes.extend_from_slice(next(width)?),
            Form::Decimal32 => {
                let values = next(4)?.as_chunks().0.iter();
                self.decimals.extend(values.map(|&it| i128::from(i32::from_le_bytes(it))));
            }
            Form::Decimal64 => {
                let values = next(8)?.as_chunks().0.iter();
                self.decimals.extend(values.map(|&it| i128::from(i64::from_le_bytes(it))));
            }
            Form::DecimalBytes(width) => {
                let mut rest = next(width)?;
                self.decimals.extend((0..count).map(|_| {
                    let head = rest.first_chunk().copied().unwrap_or_else(|| {
                        std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default())
                    });
                    rest = &rest[width..];
                    i128::from_be_bytes(head) >> (128 - 8 * width)
                }));
            }
            Form::Text => return self.append_texts(page, count),
        }
        Ok(())
    }

    fn append_texts(&mut self, page: &mut &[u8], count: usize) -> Result<()> {
        let (source, first, mut end) = (*page, self.offsets.len() - 1, self.bytes.len());
        let mut rest = source;
        for _ in 0..count {
            let (length, after) = rest.split_first_chunk().ok_or_else(too_short)?;
            let length = u32::from_le_bytes(*length) as usize;
            rest = after.get(length..).ok_or_else(too_short)?;
            end = end.wrapping_add(length);
            self.offsets.push(end as i32);
        }
        i32::try_from(end).map_err(|_| malformed("a few rows hold more than 2 GB of text"))?;
        self.bytes.resize(end, 0);
        let mut at = 0usize;
        for bounds in self.offsets[first..].windows(2) {
            let length = bounds[1].wrapping_sub(bounds[0]) as usize;
            at = at.wrapping_add(4);
            gather::copy(&source[at..], &mut self.bytes[bounds[0] as usize..], length);
            at = at.wrapping_add(length);
        }
        *page = rest;
        Ok(())
    }

    pub fn append_nulls(&mut self, count: usize) {
        self.nulls.append_n_nulls(count);
        match self.form {
            Form::Same(width) => self.bytes.resize(self.bytes.len() + count * width, 0),
            Form::Text => self.offsets.resize(self.offsets.len() + count, self.bytes.len() as i32),
            _ => self.decimals.resize(self.decimals.len() + count, 0),
        }
    }

    pub fn finish(mut self, ty: &DataType) -> Result<ArrayRef> {
        let (rows, nulls) = (self.nulls.len(), self.nulls.finish());
        self.bytes.shrink_to_fit();
        let values = match self.form {
            Form::Same(_) => Buffer::from_vec(self.bytes),
            Form::Text => {
                let offsets = OffsetBuffer::new(self.offsets.into());
                let texts = BinaryArray::try_new(offsets, self.bytes.into(), nulls)?;
                return Ok(match ty {
                    DataType::Utf8 => Arc::new(StringArray::try_from_binary(texts)?),
                    _ => Arc::new(texts),
                });
            }
            _ => Buffer::from_vec(self.decimals),
        };
        let data = ArrayData::builder(ty.clone()).len(rows).add_buffer(values).nulls(nulls);
        Ok(make_array(data.align_buffers(true).build()?))
    }
}

fn too_short() -> ParquetError {
    malformed("a page has fewer values than rows")
}

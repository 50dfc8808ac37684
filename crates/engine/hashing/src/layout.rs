//! Keys of any types as lanes of words, so that one set of loops serves them all.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};

use crate::{KeyTable, Result, text, words};

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const SEED: u64 = 0x243f_6a88_85a3_08d3;

pub struct Layout {
    columns: Vec<(DataType, Form)>,
}

enum Form {
    Words(usize),
    Text,
    /// A list is the text that Arrow's row format makes of it, NULL included.
    Encoded(RowConverter),
}

/// The keys of a batch. A NULL has words of zero, and a bit in `nulls`.
pub struct Keys {
    pub(crate) lanes: Vec<Lane>,
    /// A lane for each 64 columns, up to the last that has a NULL.
    pub(crate) nulls: Vec<Vec<u64>>,
    pub(crate) hashes: Vec<u64>,
}

pub(crate) struct Lane {
    pub words: ScalarBuffer<u64>,
    /// Set if any of them is a long text.
    pub text: Option<Buffer>,
}

impl Layout {
    pub fn new(types: impl IntoIterator<Item = DataType>) -> Result<Layout> {
        let column = |ty: DataType| {
            let form = match (words::count(&ty), &ty) {
                (Some(count), _) => Form::Words(count),
                (None, DataType::Utf8 | DataType::Binary) => Form::Text,
                _ => Form::Encoded(RowConverter::new(vec![SortField::new(ty.clone())])?),
            };
            Ok((ty, form))
        };
        Ok(Layout { columns: types.into_iter().map(column).collect::<Result<_>>()? })
    }

    pub fn lanes(&self) -> usize {
        self.columns.iter().map(|(_, form)| form.lanes()).sum()
    }

    pub fn encode(&self, arrays: &[ArrayRef], rows: usize) -> Result<Keys> {
        let (mut lanes, mut nulls) = (Vec::new(), Vec::new());
        for (number, (array, (_, form))) in arrays.iter().zip(&self.columns).enumerate() {
            let first = lanes.len();
            match form {
                Form::Words(count) => lanes.extend(
                    words::split(array, *count).into_iter().map(|words| Lane { words, text: None }),
                ),
                Form::Text => lanes.push(Lane::of_texts(&match array.as_string_opt::<i32>() {
                    Some(strings) => strings.clone().into(),
                    None => array.as_binary().clone(),
                })),
                Form::Encoded(converter) => {
                    let rows = converter.convert_columns(std::slice::from_ref(array))?;
                    lanes.push(Lane::of_texts(&rows.try_into_binary()?));
                }
            }
            let Some(valid) = array.nulls().filter(|it| it.null_count() > 0) else { continue };
            for lane in lanes[first..].iter_mut().filter(|_| !matches!(form, Form::Encoded(_))) {
                let words = lane.words.iter().zip(valid);
                lane.words =
                    words.map(|(&word, is_valid)| if is_valid { word } else { 0 }).collect();
            }
            nulls.resize_with(nulls.len().max(number / 64 + 1), || vec![0; rows]);
            for (bits, is_valid) in nulls[number / 64].iter_mut().zip(valid) {
                *bits |= u64::from(!is_valid) << (number % 64);
            }
        }
        let hashes = hash(&lanes, &nulls, rows);
        Ok(Keys { lanes, nulls, hashes })
    }

    /// The keys with these numbers, as they were given.
    pub fn decode(&self, table: &KeyTable, numbers: &[u32]) -> Result<Vec<ArrayRef>> {
        let (mut arrays, mut lane) = (Vec::new(), 0);
        for (column, (ty, form)) in self.columns.iter().enumerate() {
            let nulls = table.nulls.get(column / 64).map(|bits| {
                let is_valid = |&number: &u32| bits[number as usize] >> (column % 64) & 1 == 0;
                numbers.iter().map(is_valid).collect::<NullBuffer>()
            });
            let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
            let firsts = numbers.iter().map(|&number| table.key(number)[lane]);
            let texts = |nulls| {
                // Writing may pass a text's end.
                let room = firsts.clone().map(text::length).sum::<usize>() + 32;
                let mut bytes = Vec::with_capacity(room);
                let mut offsets = Vec::with_capacity(numbers.len() + 1);
                offsets.push(0);
                for word in firsts.clone() {
                    text::write(word, &table.text, &mut bytes);
                    offsets.push(bytes.len() as i32);
                }
                BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls)
            };
            arrays.push(match (form, ty) {
                (Form::Words(1), _) => words::join(firsts.collect(), ty, nulls)?,
                (Form::Words(count), _) => {
                    let values = numbers.iter().flat_map(|&it| &table.key(it)[lane..lane + count]);
                    words::join(values.copied().collect(), ty, nulls)?
                }
                (Form::Text, DataType::Utf8) => {
                    Arc::new(StringArray::try_from_binary(texts(nulls)?)?)
                }
                (Form::Text, _) => Arc::new(texts(nulls)?),
                (Form::Encoded(converter), _) => {
                    converter.convert_rows(&converter.from_binary(texts(None)?))?.swap_remove(0)
                }
            });
            lane += form.lanes();
        }
        Ok(arrays)
    }
}

impl Form {
    fn lanes(&self) -> usize {
        if let Form::Words(count) = self { *count } else { 1 }
    }
}

impl Keys {
    /// A table uses the upper half of each, so the lower is free for dividing keys among tables.
    pub fn hashes(&self) -> &[u64] {
        &self.hashes
    }
}

impl Lane {
    fn of_texts(texts: &BinaryArray) -> Lane {
        let words = text::words(texts);
        let has_long = text::is_long(words.iter().fold(0, |all, word| all | word));
        Lane { words: words.into(), text: has_long.then(|| texts.values().clone()) }
    }
}

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word).wrapping_mul(u128::from(MULTIPLIER));
    product as u64 ^ (product >> 64) as u64
}

fn hash(lanes: &[Lane], nulls: &[Vec<u64>], rows: usize) -> Vec<u64> {
    let mut hashes = vec![SEED; rows];
    for lane in lanes {
        let each = hashes.iter_mut().zip(lane.words.iter());
        match lane.text.as_deref() {
            None => each.for_each(|(hash, &word)| *hash = mix(*hash, word)),
            Some(bytes) => each.for_each(|(hash, &it)| *hash = mix(*hash, text::digest(it, bytes))),
        }
    }
    // A row without NULLs hashes the same, whether or not its batch has any.
    for (row, bits) in nulls.iter().flat_map(|lane| lane.iter().enumerate()) {
        hashes[row] = hashes[row].wrapping_add(bits.wrapping_mul(MULTIPLIER));
    }
    hashes
}

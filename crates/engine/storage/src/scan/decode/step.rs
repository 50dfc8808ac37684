//! A step of a column's rows, decoded as far as is needed to pick some of them.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;
use planwright_hashing::gather;
use planwright_types::{Error, Result};

/// It has several pieces where a writer gave up its dictionary.
pub struct Step(pub(super) Vec<Piece>);

pub(super) enum Piece {
    Coded(Coded),
    Plain(ArrayRef),
}

pub struct Coded {
    pub dictionary: Arc<Dictionary>,
    pub codes: Vec<u32>,
    pub(super) has_nulls: bool,
}

pub struct Dictionary {
    /// The file's entries, and then a NULL.
    pub values: ArrayRef,
    longest_text: usize,
    /// Whether its entries are texts of one length, as codes, flags and addresses are.
    has_one_width: bool,
}

impl Dictionary {
    pub(super) fn new(values: ArrayRef) -> Dictionary {
        let longest = match values.data_type() {
            DataType::Utf8 => values.as_string::<i32>().offsets().lengths().max(),
            DataType::Binary => values.as_binary::<i32>().offsets().lengths().max(),
            _ => None,
        };
        let all_text = longest.map(|_| values.to_data().buffers()[1].len());
        let longest_text = longest.unwrap_or(0);
        let has_one_width = all_text == Some(longest_text * (values.len() - 1));
        Dictionary { values, longest_text, has_one_width }
    }

    pub(super) fn null_code(&self) -> u32 {
        self.values.len() as u32 - 1
    }
}

impl Step {
    pub fn coded(&self) -> Option<&Coded> {
        if let [Piece::Coded(coded)] = &self.0[..] { Some(coded) } else { None }
    }

    /// `rows` ascend, and `None` is all. Looking up more than `room` bytes of text is refused.
    pub fn pick(&self, rows: Option<&[u32]>, room: usize) -> Result<ArrayRef> {
        if let [piece] = &self.0[..] {
            return piece.pick(rows, room);
        }
        let (mut arrays, mut first) = (Vec::new(), 0);
        for piece in &self.0 {
            let own = first..first + piece.rows() as u32;
            let own: Option<Vec<u32>> = rows.map(|rows| {
                rows.iter().filter(|it| own.contains(it)).map(|it| it - first).collect()
            });
            arrays.push(piece.pick(own.as_deref(), room)?);
            first += piece.rows() as u32;
        }
        Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }
}

impl Piece {
    fn rows(&self) -> usize {
        match self {
            Piece::Coded(coded) => coded.codes.len(),
            Piece::Plain(array) => array.len(),
        }
    }

    fn pick(&self, rows: Option<&[u32]>, room: usize) -> Result<ArrayRef> {
        Ok(match (self, rows) {
            (Piece::Coded(coded), _) => coded.look_up(rows, room)?,
            (Piece::Plain(array), None) => array.clone(),
            (Piece::Plain(array), Some(rows)) => match array.data_type() {
                ty if ty.is_primitive() || matches!(ty, DataType::Utf8 | DataType::Binary) => {
                    gather::rows(array, rows)?
                }
                _ => take(array, &UInt32Array::from(rows.to_vec()), None)?,
            },
        })
    }
}

impl Coded {
    fn look_up(&self, rows: Option<&[u32]>, room: usize) -> Result<ArrayRef> {
        let (all, Dictionary { values, longest_text, has_one_width }) =
            (&self.codes[..], &*self.dictionary);
        let codes: Cow<[u32]> = match rows {
            Some(rows) => rows.iter().map(|&row| all[row as usize]).collect(),
            None => all.into(),
        };
        if longest_text * codes.len() > room {
            let bytes = gather::bytes(values, &codes);
            if bytes > room {
                return Err(Error::too_large(bytes));
            }
        }
        if *has_one_width && !self.has_nulls {
            return Ok(gather::of_one_width(values, &codes, *longest_text)?);
        }
        let null = self.dictionary.null_code();
        let valid = || BooleanBuffer::collect_bool(codes.len(), |row| codes[row] != null);
        let nulls = self.has_nulls.then(valid).map(NullBuffer::new);
        Ok(gather::with_nulls(values, &codes, nulls.filter(|it| it.null_count() > 0))?)
    }
}

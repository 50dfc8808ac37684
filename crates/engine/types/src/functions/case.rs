//! Upper and lower case.

use std::sync::Arc;

use arrow::array::{Array, AsArray, StringArray};
use arrow::buffer::OffsetBuffer;
use itertools::Itertools;

use super::registry::{Call, Registry};
use super::rows::{Text, kernel};
use crate::{Datum, Expr, Kernel, Type};

pub fn register(registry: &mut Registry) {
    registry.typed("lower lcase", &[Type::Varchar], |call| {
        Ok(recase(call, lower, <[u8]>::make_ascii_lowercase))
    });
    registry.typed("upper ucase", &[Type::Varchar], |call| {
        Ok(recase(call, upper, <[u8]>::make_ascii_uppercase))
    });
}

/// The capitals that Unicode added after 15.1, which is DuckDB's version.
fn is_recent(capital: char) -> bool {
    matches!(capital as u32, 0x1c89 | 0xa7cb..=0xa7ce | 0xa7d2 | 0xa7d4 | 0xa7da | 0xa7dc | 0x10d50..=0x10d65 | 0x16ea0..=0x16eb8)
}

/// DuckDB maps each code point to exactly one.
pub fn lower(character: char) -> char {
    character.to_lowercase().next().filter(|_| !is_recent(character)).unwrap_or(character)
}

fn upper(character: char) -> char {
    let shifted = |by| char::from_u32(character as u32 + by).unwrap_or(character);
    match character {
        'ß' => 'ẞ',
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ => character
            .to_uppercase()
            .exactly_one()
            .ok()
            .filter(|it| !is_recent(*it))
            .unwrap_or(character),
    }
}

fn recase(call: Call, each: fn(char) -> char, ascii: fn(&mut [u8])) -> Expr {
    let any_text = kernel::<Text, Text>(move |text, row| row.collect(text.chars().map(each)));
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let Datum::Array(texts) = &args[0] else { return any_text(args, rows, context) };
        let texts = texts.as_string::<i32>();
        let (offsets, first) = (texts.offsets(), texts.offsets()[0]);
        let bytes = &texts.value_data()[first as usize..offsets[rows] as usize];
        if !bytes.is_ascii() {
            return any_text(args, rows, context);
        }
        let mut bytes = bytes.to_vec();
        ascii(&mut bytes);
        let offsets = OffsetBuffer::new(offsets.iter().map(|at| at - first).collect());
        Ok(Arc::new(StringArray::try_new(offsets, bytes.into(), texts.nulls().cloned())?))
    });
    call.strict(Type::Varchar, false, kernel)
}

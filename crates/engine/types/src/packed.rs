//! Text in a shorter form. Sealed segments hold these bytes, so they must never change.
//!
//! Every text has exactly one packed form, and gets it back, so packed values are equal exactly
//! when their texts are. An address in lower case is its 20 bytes, and a plainly written integer
//! of up to 256 bits is a BIGNUM. Any other text is kept as it is, behind a mark.

use arrow::array::{Array, BinaryArray, BinaryBuilder, StringArray};

use crate::{Error, ErrorKind, Packing, Result, bignum, rows};

const ADDRESS_BYTES: usize = 20;
/// No BIGNUM starts with this byte.
const MARK: u8 = 0xFF;
/// In front of a text that one mark would bring to the length of an address. No UTF-8 has `MARK`.
const LONG_MARK: [u8; 2] = [MARK, MARK];
const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";
const HEX_VALUES: [u8; 256] = {
    let (mut values, mut digit) = ([0xFF; 256], 0);
    while digit < 16 {
        values[HEX_DIGITS[digit] as usize] = digit as u8;
        digit += 1;
    }
    values
};

pub fn pack(texts: &StringArray, packing: Packing) -> BinaryArray {
    let expected = rows::payload(texts, 0..texts.len()) / 2;
    let mut packed = BinaryBuilder::with_capacity(texts.len(), expected);
    let mut bytes = Vec::new();
    for text in texts {
        bytes.clear();
        packed.append_option(text.map(|text| {
            pack_one(text.as_bytes(), packing, &mut bytes);
            &bytes
        }));
    }
    packed.finish()
}

fn pack_one(text: &[u8], packing: Packing, out: &mut Vec<u8>) {
    let short = match packing {
        Packing::Address => address(text).map(|bytes| out.extend_from_slice(&bytes)),
        Packing::Integer => {
            integer(text).map(|(negative, limbs)| bignum::encode_256(negative, limbs, out))
        }
    };
    if short.is_none() {
        let collides = packing == Packing::Address && text.len() + 1 == ADDRESS_BYTES;
        out.extend_from_slice(if collides { &LONG_MARK } else { &[MARK] });
        out.extend_from_slice(text);
    }
}

fn address(text: &[u8]) -> Option<[u8; ADDRESS_BYTES]> {
    let digits: &[u8; 2 * ADDRESS_BYTES] = text.strip_prefix(b"0x")?.try_into().ok()?;
    let mut seen = 0;
    let bytes = std::array::from_fn(|at| {
        let [high, low] = [2 * at, 2 * at + 1].map(|at| HEX_VALUES[usize::from(digits[at])]);
        seen |= high | low;
        (high << 4) | low
    });
    (seen < 16).then_some(bytes)
}

fn integer(text: &[u8]) -> Option<(bool, [u64; 4])> {
    match text {
        b"0" | [b'1'..=b'9', ..] => Some((false, bignum::parse_256(text)?)),
        [b'-', b'1'..=b'9', ..] => Some((true, bignum::parse_256(&text[1..])?)),
        _ => None,
    }
}

/// Whether these bytes are an address or an integer in its short form.
#[inline]
pub fn is_short(bytes: &[u8], packing: Packing) -> bool {
    match (packing, bytes) {
        (Packing::Address, _) => bytes.len() == ADDRESS_BYTES,
        (Packing::Integer, [0x80]) => true,
        (Packing::Integer, [header @ 0x81..=0xA0, 1..=0xFF, rest @ ..]) => {
            usize::from(header - 0x81) == rest.len()
        }
        (Packing::Integer, [header @ 0x5F..=0x7E, 0..=0xFE, rest @ ..]) => {
            usize::from(0x7E - header) == rest.len()
        }
        (Packing::Integer, _) => false,
    }
}

/// An error for bytes that `pack` cannot have made.
pub fn unpack(packed: &BinaryArray, packing: Packing) -> Result<StringArray> {
    unpack_within(packed, packing, usize::MAX)
}

pub(crate) fn unpack_within(
    packed: &BinaryArray,
    packing: Packing,
    max_bytes: usize,
) -> Result<StringArray> {
    let mut again = Vec::new();
    let texts = rows::binaries(packed, max_bytes, &mut |row, out| {
        let bytes = packed.value(row);
        match (is_short(bytes, packing), packing) {
            (true, Packing::Address) => write_address(bytes, out),
            (true, Packing::Integer) => bignum::write_text(bytes, out),
            (false, _) => {
                let text = &bytes[bytes.iter().take_while(|byte| **byte == MARK).count()..];
                again.clear();
                pack_one(text, packing, &mut again);
                if again != bytes {
                    return Err(damaged());
                }
                out.extend_from_slice(text);
            }
        }
        Ok(true)
    })?;
    StringArray::try_from_binary(texts).map_err(|_| damaged())
}

fn write_address(bytes: &[u8], out: &mut Vec<u8>) {
    let mut text = [*b"0x"; 1 + ADDRESS_BYTES];
    for (pair, byte) in text[1..].iter_mut().zip(bytes) {
        *pair = [HEX_DIGITS[usize::from(byte >> 4)], HEX_DIGITS[usize::from(byte & 15)]];
    }
    out.extend_from_slice(text.as_flattened());
}

fn damaged() -> Error {
    let cause = "a sealed address or integer column holds a damaged value";
    Error::new(ErrorKind::File, cause, "seal the table's data again")
}

//! Digests, and the written forms of bytes and integers.

use base64::engine::general_purpose::{GeneralPurpose, PAD};
use base64::{Engine, alphabet};
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::bits::{widened, width};
use super::registry::Registry;
use super::rows::{Blob, Row, Text, fits, kernel};
use crate::{Error, Result, Type, Value, bignum};

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// DuckDB ignores the spare bits of the last digit.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'~').remove(b'.');

pub fn register(registry: &mut Registry) {
    registry.add::<Text, Text>("md5", |text, row| digest(&Md5::digest(text), row));
    registry.add::<Blob, Text>("md5", |bytes, row| digest(&Md5::digest(bytes), row));
    registry.add::<Text, Text>("sha256", |text, row| digest(&Sha256::digest(text), row));
    registry.add::<Blob, Text>("sha256", |bytes, row| digest(&Sha256::digest(bytes), row));
    registry.add::<Blob, i64>("octet_length", |bytes, _| bytes.len() as i64);
    registry.typed("octet_length", &[Type::Varchar], |_| {
        Err(Error::invalid("octet_length takes a BLOB", "use strlen for a text"))
    });
    registry.add::<Text, Blob>("encode", |text, _| text.as_bytes());
    registry.add::<Blob, Result<Text>>("decode", |bytes, _| {
        str::from_utf8(bytes)
            .map_err(|_| Error::value("the blob is not UTF-8", "use hex to show it"))
    });
    registry.add::<Blob, Text>("hex to_hex", |bytes, row| row.collect(digits(bytes, 4)));
    registry.add::<Text, Text>("hex to_hex", |text, row| row.collect(digits(text.as_bytes(), 4)));
    registry.add::<Text, Result<Text>>("bin to_binary", |text, row| {
        fits(text.len() * 8, &row.context)?;
        Ok(row.collect(digits(text.as_bytes(), 1)))
    });
    for (names, bits) in [("hex to_hex", 4), ("bin to_binary", 1)] {
        for ty in [Type::BigInt, Type::UBigInt, Type::HugeInt, Type::UHugeInt] {
            let mask = u128::MAX >> (128 - width(&ty));
            registry.typed(names, &[ty], move |call| {
                let show = kernel::<i128, Text>(move |x, row| match bits {
                    4 => row.show(format_args!("{:X}", x as u128 & mask)),
                    _ => row.show(format_args!("{:b}", x as u128 & mask)),
                });
                Ok(widened(call, Type::Varchar, false, show))
            });
        }
        registry.typed(names, &[Type::BigNum], move |call| {
            Ok(call.rows::<Blob, Text>(move |bytes, row| {
                row.show(bignum::decode(bytes).to_str_radix(1 << bits).to_uppercase())
            }))
        });
    }
    registry.add::<Text, Result<Blob>>("from_hex unhex", |text, row| from_digits(text, 4, row));
    registry.add::<Text, Result<Blob>>("from_binary unbin", |text, row| from_digits(text, 1, row));
    let params = [Type::BigInt, Type::Integer, Type::Integer];
    for params in [&params[..2], &params] {
        registry.typed("to_base", params, |mut call| {
            call.args.resize(3, Value::integer(0).into());
            Ok(call.rows::<(i64, i32, i32), Result<Text>>(to_base))
        });
    }
    registry.add::<Blob, Text>("to_base64 base64", |bytes, row| {
        BASE64.encode_string(bytes, &mut row.text);
        &row.text
    });
    registry.add::<Text, Text>("url_encode", |text, row| {
        row.show(utf8_percent_encode(text, URL_ESCAPED))
    });
    registry.add::<Text, Result<Text>>("url_decode", |text, row| {
        row.bytes.extend(percent_decode_str(text));
        str::from_utf8(&row.bytes)
            .map_err(|_| Error::value("the decoded text is not UTF-8", "check its escapes"))
    });
    registry.add::<Text, Result<Blob>>("from_base64", |text, row| {
        BASE64.decode_vec(text, &mut row.bytes).map_err(|_| {
            Error::value("the text is not base64", "check its characters and padding")
        })?;
        Ok(&row.bytes)
    });
}

/// Each digit stands for `bits` bits.
fn digits(bytes: &[u8], bits: u8) -> impl Iterator<Item = char> {
    let digit =
        move |byte: u8, at: u8| DIGITS[usize::from(byte >> (at * bits) & ((1 << bits) - 1))].into();
    bytes.iter().flat_map(move |byte| (0..8 / bits).rev().map(move |at| digit(*byte, at)))
}

fn digest<'a>(bytes: &[u8], row: &'a mut Row) -> &'a str {
    row.collect(digits(bytes, 4).map(|digit| digit.to_ascii_lowercase()))
}

/// The first byte may be written short.
fn from_digits<'a>(text: &str, bits: usize, row: &'a mut Row) -> Result<&'a [u8]> {
    for group in text.as_bytes().rchunks(8 / bits).rev() {
        let byte = group
            .iter()
            .try_fold(0, |byte, it| Some(byte << bits | char::from(*it).to_digit(1 << bits)?));
        let cause = || format!("the text holds a character that is no digit in base {}", 1 << bits);
        row.bytes.push(byte.ok_or_else(|| Error::value(cause(), "remove it, and any 0x"))? as u8);
    }
    Ok(&row.bytes)
}

fn to_base((mut number, radix, min_length): (i64, i32, i32), row: &mut Row) -> Result<&str> {
    if number < 0 || !(2..=36).contains(&radix) || !(0..=64).contains(&min_length) {
        let next = "pass a number from 0, a radix from 2 to 36, and a length from 0 to 64";
        return Err(Error::value("an argument of to_base is out of range", next));
    }
    while number > 0 || row.bytes.len() < min_length.max(1) as usize {
        row.bytes.push(DIGITS[(number % i64::from(radix)) as usize]);
        number /= i64::from(radix);
    }
    row.text.extend(row.bytes.iter().rev().map(|digit| char::from(*digit)));
    Ok(&row.text)
}

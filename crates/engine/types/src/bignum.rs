//! BIGNUM as bytes whose order and equality are those of the numbers.
//!
//! A header gives the length of the magnitude, which follows with its highest byte first. The
//! header is `0x80 + length`, or `0xFE` and four bytes of length. A negative number has every byte
//! inverted. So no number starts with `0x00` or `0xFF`. Sealed segments hold these bytes.

use std::io::Write;

use arrow::datatypes::i256;
use num_bigint::{BigInt, BigUint, Sign};

const ZERO: u8 = 0x80;
const LONG: u8 = 0xFE;
/// The most decimal digits that always fit one limb.
const LIMB_DIGITS: usize = 19;

pub fn encode(number: &BigInt, out: &mut Vec<u8>) {
    encode_magnitude(number.sign() == Sign::Minus, &number.magnitude().to_bytes_be(), out);
}

/// The reverse of [`decode_256`].
pub fn encode_256(negative: bool, limbs: [u64; 4], out: &mut Vec<u8>) {
    let bytes = [limbs[3], limbs[2], limbs[1], limbs[0]].map(u64::to_be_bytes);
    let unused_limbs = limbs.iter().rev().take_while(|limb| **limb == 0).count();
    encode_magnitude(negative, bytes[unused_limbs..].as_flattened(), out);
}

pub(crate) fn encode_i256(number: i256, out: &mut Vec<u8>) {
    encode_magnitude(number.is_negative(), &number.wrapping_abs().to_be_bytes(), out);
}

fn encode_magnitude(negative: bool, magnitude: &[u8], out: &mut Vec<u8>) {
    let magnitude = &magnitude[magnitude.iter().take_while(|byte| **byte == 0).count()..];
    let start = out.len();
    if magnitude.len() < usize::from(LONG - ZERO) {
        out.push(ZERO + magnitude.len() as u8);
    } else {
        out.push(LONG);
        out.extend((magnitude.len() as u32).to_be_bytes());
    }
    out.extend_from_slice(magnitude);
    if negative && !magnitude.is_empty() {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

/// Whether it is negative, and the magnitude's bytes, which are still inverted if so.
#[inline]
pub(crate) fn split(bytes: &[u8]) -> (bool, &[u8]) {
    let header = bytes.first().copied().unwrap_or(ZERO);
    let start = if header == LONG || header == !LONG { 5 } else { 1 };
    (header < ZERO, bytes.get(start..).unwrap_or_default())
}

pub fn decode(bytes: &[u8]) -> BigInt {
    match split(bytes) {
        (false, magnitude) => BigInt::from_bytes_be(Sign::Plus, magnitude),
        (true, inverted) => {
            let magnitude: Vec<u8> = inverted.iter().map(|byte| !byte).collect();
            BigInt::from_bytes_be(Sign::Minus, &magnitude)
        }
    }
}

/// Whether it is negative, and its magnitude as eight-byte limbs, least first, if four hold it.
/// This allocates nothing.
#[inline]
pub fn decode_256(bytes: &[u8]) -> Option<(bool, [u64; 4])> {
    let (negative, magnitude) = split(bytes);
    if magnitude.len() > 32 {
        return None;
    }
    let flip = if negative { u8::MAX } else { 0 };
    let mut limbs = [0; 4];
    for (limb, chunk) in limbs.iter_mut().zip(magnitude.rchunks(8)) {
        *limb = match chunk.first_chunk::<8>() {
            Some(whole) => u64::from_be_bytes(whole.map(|byte| byte ^ flip)),
            None => chunk.iter().fold(0, |limb, byte| (limb << 8) | u64::from(byte ^ flip)),
        };
    }
    Some((negative, limbs))
}

pub(crate) fn decode_i256(bytes: &[u8]) -> Option<i256> {
    let (negative, limbs) = decode_256(bytes)?;
    let (low, high) = halves(limbs);
    let magnitude = i256::from_parts(low, i128::try_from(high).ok()?);
    Some(if negative { magnitude.wrapping_neg() } else { magnitude })
}

/// The low half and the high half.
#[inline]
pub(crate) fn halves(limbs: [u64; 4]) -> (u128, u128) {
    let join = |low: u64, high: u64| (u128::from(high) << 64) | u128::from(low);
    (join(limbs[0], limbs[1]), join(limbs[2], limbs[3]))
}

/// The value of up to 19 digits. `None` if a byte is no digit.
#[inline]
fn parse_limb(digits: &[u8]) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let (eights, rest) = digits.as_chunks::<8>();
    let mut value = 0u64;
    for eight in eights {
        let raw = u64::from_le_bytes(*eight);
        let ones = raw.wrapping_sub(0x30 * EACH);
        if (ones | raw.wrapping_add(0x46 * EACH)) & (0x80 * EACH) != 0 {
            return None;
        }
        // Neighbours merge into numbers of two, four and then eight digits.
        let twos = (ones.wrapping_mul(10).wrapping_add(ones >> 8)) & 0x00FF_00FF_00FF_00FF;
        let fours = (twos.wrapping_mul(100).wrapping_add(twos >> 16)) & 0x0000_FFFF_0000_FFFF;
        let all = (fours.wrapping_mul(10_000).wrapping_add(fours >> 32)) & 0xFFFF_FFFF;
        value = value.wrapping_mul(100_000_000).wrapping_add(all);
    }
    rest.iter().try_fold(value, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value.wrapping_mul(10).wrapping_add(digit.into()))
    })
}

/// `None` unless these are digits, and four limbs hold their value. No digits give zero.
#[inline]
pub(crate) fn parse_256(digits: &[u8]) -> Option<[u64; 4]> {
    let mut chunks = digits.rchunks(LIMB_DIGITS).rev();
    let mut limbs = [parse_limb(chunks.next().unwrap_or_default())?, 0, 0, 0];
    for chunk in chunks {
        let mut carry = parse_limb(chunk)?;
        for limb in &mut limbs {
            (*limb, carry) = limb.carrying_mul(10u64.pow(LIMB_DIGITS as u32), carry);
        }
        if carry != 0 {
            return None;
        }
    }
    Some(limbs)
}

/// Encodes the number with these decimal digits, plus one in magnitude if `round_up`.
pub(crate) fn encode_digits(
    negative: bool,
    digits: &[u8],
    round_up: bool,
    out: &mut Vec<u8>,
) -> Option<()> {
    match parse_256(digits) {
        Some(limbs) if !round_up => encode_256(negative, limbs, out),
        _ => {
            let values: Vec<u8> = digits.iter().map(|byte| byte.wrapping_sub(b'0')).collect();
            let magnitude = BigUint::from_radix_be(&values, 10)? + u8::from(round_up);
            encode_magnitude(negative, &magnitude.to_bytes_be(), out);
        }
    }
    Some(())
}

pub(crate) fn write_text(bytes: &[u8], out: &mut Vec<u8>) {
    let Some((negative, limbs)) = decode_256(bytes) else {
        // Writing to memory cannot fail.
        return write!(out, "{}", decode(bytes)).unwrap_or(());
    };
    if negative {
        out.push(b'-');
    }
    write_limbs(limbs, out);
}

fn write_limbs(mut limbs: [u64; 4], out: &mut Vec<u8>) {
    if limbs[1..] == [0; 3] {
        return write_digits(limbs[0], 1, out);
    }
    let (divisor, mut rest) = (10u128.pow(LIMB_DIGITS as u32), 0);
    for limb in limbs.iter_mut().rev().skip_while(|limb| **limb == 0) {
        let both = (rest << 64) | u128::from(*limb);
        (*limb, rest) = ((both / divisor) as u64, both % divisor);
    }
    write_limbs(limbs, out);
    write_digits(rest as u64, LIMB_DIGITS, out);
}

pub(crate) fn write_u128(number: u128, out: &mut Vec<u8>) {
    write_limbs([number as u64, (number >> 64) as u64, 0, 0], out);
}

/// With zeros in front, up to a `width` of at most 20.
pub(crate) fn write_digits(mut number: u64, width: usize, out: &mut Vec<u8>) {
    let (mut digits, mut start) = ([b'0'; 20], 20);
    while number > 0 {
        start -= 1;
        digits[start] += (number % 10) as u8;
        number /= 10;
    }
    out.extend_from_slice(&digits[start.min(20 - width)..]);
}

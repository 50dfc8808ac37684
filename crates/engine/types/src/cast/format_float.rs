//! The text form of FLOAT and DOUBLE.

use num_traits::Float;

use crate::bignum::write_digits;

pub fn write_double(value: f64, out: &mut Vec<u8>) {
    write_shortest(value, out);
}

/// DuckDB writes a FLOAT as it would the same DOUBLE when the choice of digits rests on a tie:
/// between two last digits, or between this FLOAT and its neighbour.
pub fn write_single(value: f32, out: &mut Vec<u8>) {
    let start = out.len();
    let Some(last) = write_shortest(value, out) else { return };
    let exact = f64::from(value);
    let written = || std::str::from_utf8(&out[start..]).ok()?.parse::<f64>().ok();
    let tied_with = |neighbour: f32| {
        let edge = exact.midpoint(neighbour.into());
        last_place(edge) > last || last_place(edge) == last && written() == Some(edge)
    };
    if last_place(exact) < last && last_place(2.0 * exact) >= last
        || [value.next_down(), value.next_up()]
            .into_iter()
            .filter(|it| it.is_finite())
            .any(tied_with)
    {
        out.truncate(start);
        write_double(exact, out);
    }
}

/// The greatest power of ten that divides the number exactly, as an exponent. It is not zero.
fn last_place(number: f64) -> i32 {
    let (mantissa, exponent, _) = number.integer_decode();
    let fives = (1..28).take_while(|count| mantissa.is_multiple_of(5u64.pow(*count))).count();
    (i32::from(exponent) + mantissa.trailing_zeros() as i32).min(fives as i32)
}

/// The shortest digits that give the value back, with an exponent below 1e-4 and from 1e16.
/// Gives the last digit's place, as a power of ten, unless the value is zero or not finite.
fn write_shortest<F: ryu::Float + Float>(value: F, out: &mut Vec<u8>) -> Option<i32> {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    if !value.is_finite() || value.is_zero() {
        let word = if value.is_zero() { b"0.0" } else { b"inf" };
        out.extend_from_slice(if value.is_nan() { b"nan" } else { word });
        return None;
    }
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format_finite(value.abs());
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    let zeros = all().take_while(|digit| *digit == b'0').count();
    let exponent = exponent.parse().unwrap_or(0) + whole.len() as i32 - 1 - zeros as i32;
    let start = out.len();
    out.extend(all().skip(zeros));
    while out.ends_with(b"0") {
        out.pop();
    }
    let last = exponent + 1 - (out.len() - start) as i32;
    match exponent {
        0..16 => {
            let point = start + exponent as usize + 1;
            out.resize(out.len().max(point + 1), b'0');
            out.insert(point, b'.');
        }
        -4..0 => {
            let prefix = &b"0.000"[..(1 - exponent) as usize];
            out.extend_from_slice(prefix);
            out[start..].rotate_right(prefix.len());
        }
        _ => {
            if out.len() > start + 1 {
                out.insert(start + 1, b'.');
            }
            out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
            write_digits(exponent.unsigned_abs().into(), 2, out);
        }
    }
    Some(last)
}

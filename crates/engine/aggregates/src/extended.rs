//! The 80-bit floats of x86, in which DuckDB divides an exact sum by its count.
//!
//! Rounding to 64 bits and then to 53 gives another last digit than rounding once does, for about
//! one quotient in two thousand.

/// `mantissa * 2^exponent`, with the mantissa's top bit set.
struct Float80 {
    mantissa: u64,
    exponent: i32,
}

impl Float80 {
    /// Rounds half to even. `value` is not zero.
    fn new(value: u128, exponent: i32) -> Float80 {
        let zeros = value.leading_zeros();
        let (high, low) = ((value << zeros >> 64) as u64, (value << zeros) as u64);
        let exponent = exponent + 64 - zeros as i32;
        let up = low > 1 << 63 || (low == 1 << 63 && high % 2 == 1);
        match high.checked_add(up.into()) {
            Some(mantissa) => Float80 { mantissa, exponent },
            None => Float80 { mantissa: 1 << 63, exponent: exponent + 1 },
        }
    }
}

/// `sum / (count * unit)`, where `count` is not zero and `unit` is a whole number.
pub(crate) fn average(sum: i128, count: u64, unit: f64) -> f64 {
    if sum == 0 {
        return 0.0;
    }
    let dividend = Float80::new(sum.unsigned_abs(), 0);
    let unit = Float80::new(unit as u128, 0);
    let divisor = Float80::new(u128::from(unit.mantissa) * u128::from(count), unit.exponent);
    let (above, below) = (u128::from(dividend.mantissa) << 64, u128::from(divisor.mantissa));
    // Two more bits, and a last one that says whether anything is left, decide the rounding.
    let rest = (above % below) << 2;
    let bits = ((above / below) << 3) | ((rest / below) << 1) | u128::from(rest % below != 0);
    let quotient = Float80::new(bits, dividend.exponent - divisor.exponent - 67);
    let magnitude = quotient.mantissa as f64 * 2f64.powi(quotient.exponent);
    if sum < 0 { -magnitude } else { magnitude }
}

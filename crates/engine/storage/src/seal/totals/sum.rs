//! Whether a number is the sum of others, and how unlikely that is to be chance.

/// Of the total, the most that rounding its terms is taken to explain.
const MAX_ROUNDING: f64 = 1e-3;
/// What adding floats may lose.
const PRECISION: f64 = 1e-11;

#[derive(Clone, Copy, Default)]
pub struct Sum {
    total: f64,
    /// These two are without signs.
    magnitude: f64,
    largest: f64,
    values: u64,
    /// The values that are not zero.
    pub terms: u64,
}

impl Sum {
    pub fn add(&mut self, value: f64) {
        self.total += value;
        self.magnitude += value.abs();
        self.largest = self.largest.max(value.abs());
        self.values += 1;
        self.terms += u64::from(value != 0.0);
    }

    /// If `value` is the sum of two terms or more: how many of its digits chance had to get right.
    /// None have to be in a series such as 10, 20, 30.
    pub fn digits_matched(&self, value: f64) -> Option<u32> {
        if self.terms < 2 || value == 0.0 || value.abs() == self.largest {
            return None;
        }
        let gap = (self.total - value).abs();
        // Each power of two is nearly the sum of those before it.
        let may_be_rounded = gap <= value.abs() * MAX_ROUNDING && value.abs() != 2.0 * self.largest;
        let is_rounded = || may_be_rounded && gap <= (self.terms + 1) as f64 * half_unit(value);
        if !self.equals(value) && !is_rounded() {
            return None;
        }
        let is_series = self.terms == 2 && self.is_near(3.0 * self.largest, 2.0 * self.magnitude);
        Some(if is_series { 0 } else { scientific(value).0 })
    }

    pub fn equals(&self, value: f64) -> bool {
        value != 0.0 && self.is_near(self.total, value)
    }

    /// As the total of more rows than are shown would be, or their mean.
    pub fn may_be_summarized_by(&self, value: f64) -> bool {
        let is_mean = (self.total / self.values as f64 - value).abs() <= half_unit(value);
        self.terms >= 2 && (is_mean || (self.has_one_sign() && value / self.total >= 1.0))
    }

    /// Such a sum soon outgrows any one value, where others keep returning to them.
    pub fn has_one_sign(&self) -> bool {
        self.is_near(self.total.abs(), self.magnitude)
    }

    fn is_near(&self, one: f64, other: f64) -> bool {
        (one - other).abs() <= self.magnitude * PRECISION
    }
}

/// The number of significant digits, and the power of ten of the first.
fn scientific(value: f64) -> (u32, i32) {
    let text = format!("{value:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.bytes().filter(u8::is_ascii_digit).count() as u32, exponent.parse().unwrap_or(0))
}

/// The most that rounding to its last digit, or to a whole number, has changed it.
fn half_unit(value: f64) -> f64 {
    let (digits, exponent) = scientific(value);
    10_f64.powi((exponent + 1 - digits as i32).min(0)) / 2.0
}

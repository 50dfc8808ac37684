//! The values of `--parameter-scan`, in decimal arithmetic: 0.1 and 0.2 make 0.3.

use planwright_base::problem::Problem;

use super::matrix::check_size;

const MAX_DIGITS: usize = 18;

/// From `min` up to `max`, each with as many decimals as `min` and the step need.
pub fn values(min: &str, max: &str, step: Option<&str>) -> Result<Vec<String>, Problem> {
    let decimals = |text: &str| text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let shown = decimals(min).max(step.map_or(0, decimals));
    let scale = shown.max(decimals(max));
    let [first, last, stride] = [min, max, step.unwrap_or("1")].map(|text| scaled(text, scale));
    let (first, last, stride) = (first?, last?, stride?);
    if step.is_none() && scale > 0 {
        return Err(Problem::new("a scan of fractions needs a step", "give one, as in -D 0.1"));
    }
    if stride <= 0 {
        return Err(Problem::new("the scan's step is not above 0", "give -D a positive number"));
    }
    if first > last {
        let cause = format!("the scan from {min} to {max} is empty");
        return Err(Problem::new(cause, "give the smaller number first"));
    }
    let count = (last - first) / stride + 1;
    check_size(usize::try_from(count).unwrap_or(usize::MAX), 1)?;
    let write = |value: i128| {
        let digits = format!("{:01$}", value.abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let (sign, point) = (if value < 0 { "-" } else { "" }, if shown > 0 { "." } else { "" });
        format!("{sign}{whole}{point}{}", &fraction[..shown])
    };
    Ok((0..count).map(|index| write(first + index * stride)).collect())
}

/// The number times ten to the power of `scale`.
fn scaled(text: &str, scale: usize) -> Result<i128, Problem> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fits = whole.len().max(scale) <= MAX_DIGITS;
    let is_number = text.bytes().any(|it| it.is_ascii_digit())
        && fraction.bytes().all(|it| it.is_ascii_digit());
    let number = (fits && is_number).then(|| format!("{whole}{fraction:0<scale$}").parse().ok());
    number.flatten().ok_or_else(|| {
        let next = format!("write a number such as 8 or 0.25, of up to {MAX_DIGITS} digits");
        Problem::new(format!("cannot scan with `{text}`"), next)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_exact_and_stop_at_the_maximum() {
        for (min, max, step, expected) in [
            ("1", "3", None, "1 2 3"),
            ("0.1", "0.3", Some("0.1"), "0.1 0.2 0.3"),
            ("-.5", "0.75", Some("0.5"), "-0.5 0.0 0.5"),
            ("0", "10.5", Some("5"), "0 5 10"),
        ] {
            assert_eq!(values(min, max, step).unwrap().join(" "), expected);
        }
    }

    #[test]
    fn what_is_no_range_is_refused() {
        for (min, max, step, cause) in [
            ("3", "1", None, "is empty"),
            ("0.1", "0.3", None, "needs a step"),
            ("1", "3", Some("0"), "not above 0"),
            ("1", "1e3", None, "`1e3`"),
            (".-1", "1", Some("1"), "`.-1`"),
            ("1", "999999999999999999", None, "over the limit"),
        ] {
            assert!(values(min, max, step).unwrap_err().cause.contains(cause), "{cause}");
        }
    }
}

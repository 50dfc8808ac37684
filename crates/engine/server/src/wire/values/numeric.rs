//! PostgreSQL's binary `numeric`: digits in base 10,000, with the place of the first.

use std::fmt::Write;

use bytes::{Buf, BufMut};

const NEGATIVE: u16 = 0x4000;
const WIDTH: usize = 4;

/// `text` is decimal digits, with a sign and a point at most. `None` if it has too many.
pub fn write(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let unsigned = text.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let whole_groups = whole.len().div_ceil(WIDTH);
    let mut padded = vec![b'0'; whole_groups * WIDTH - whole.len()];
    padded.extend(whole.bytes().chain(fraction.bytes()));
    padded.resize(padded.len().next_multiple_of(WIDTH), b'0');
    let value =
        |group: &[u8]| group.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'));
    let groups: Vec<u16> = padded.chunks(WIDTH).map(value).collect();
    let first = groups.iter().position(|&group| group != 0);
    let end = groups.iter().rposition(|&group| group != 0).map_or(0, |last| last + 1);
    let groups = &groups[first.unwrap_or(0)..end];

    out.put_i16(groups.len().try_into().ok()?);
    out.put_i16(first.map_or(0, |first| whole_groups as i64 - 1 - first as i64).try_into().ok()?);
    out.put_u16(if text.starts_with('-') { NEGATIVE } else { 0 });
    out.put_u16(fraction.len().try_into().ok()?);
    groups.iter().for_each(|&group| out.put_u16(group));
    Some(())
}

/// As decimal text. `None` if it is malformed or not finite.
pub fn read(mut bytes: &[u8]) -> Option<String> {
    let (count, weight) = (bytes.try_get_u16().ok()?, i32::from(bytes.try_get_i16().ok()?));
    let (sign, scale) = (bytes.try_get_u16().ok()?, usize::from(bytes.try_get_u16().ok()?));
    let groups: Vec<u16> = bytes.chunks_exact(2).map(|mut pair| pair.get_u16()).collect();
    let is_sound = bytes.len() == 2 * usize::from(count) && groups.iter().all(|&it| it < 10_000);
    if !is_sound || ![0, NEGATIVE].contains(&sign) {
        return None;
    }
    let digits = |places: &mut dyn Iterator<Item = i32>| {
        places.fold(String::new(), |mut text, place| {
            let group = usize::try_from(weight - place).ok().and_then(|at| groups.get(at));
            let _ = write!(text, "{:04}", group.unwrap_or(&0));
            text
        })
    };
    let whole = digits(&mut (0..=weight).rev());
    let whole = whole.trim_start_matches('0');
    let fraction = digits(&mut (1..=scale.div_ceil(WIDTH) as i32).map(|place| -place));
    let sign = if sign == NEGATIVE { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    Some(format!("{sign}{whole:0>1}{point}{}", &fraction[..scale]))
}

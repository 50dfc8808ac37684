//! Parquet's mix of repeated and bit-packed runs, which holds levels and dictionary codes.

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};

use super::malformed;

/// Eight values of up to 32 bits, and room to read the last as a whole word.
const GROUP_REACH: usize = 40;

pub struct Hybrid {
    bytes: Bytes,
    width: usize,
    /// Of the next run's header.
    next: usize,
    /// The values that remain of the run.
    left: usize,
    run: Run,
}

enum Run {
    Repeated(u32),
    /// From `start` on, of which `done` values were read.
    Packed {
        start: usize,
        done: usize,
    },
}

impl Hybrid {
    pub fn new(bytes: Bytes, width: u8) -> Result<Hybrid> {
        if width > 32 {
            return Err(malformed("a code is wider than 32 bits"));
        }
        Ok(Hybrid { bytes, width: width.into(), next: 0, left: 0, run: Run::Repeated(0) })
    }

    /// Passes over the next values if one run says that they all are `value`.
    pub fn skip_if_all(&mut self, value: u32, count: usize) -> Result<bool> {
        self.begin_run()?;
        let are_all = self.left >= count && matches!(self.run, Run::Repeated(it) if it == value);
        self.left -= if are_all { count } else { 0 };
        Ok(are_all)
    }

    pub fn read(&mut self, mut out: &mut [u32]) -> Result<()> {
        while !out.is_empty() {
            self.begin_run()?;
            let (now, rest) = out.split_at_mut(self.left.min(out.len()));
            match &mut self.run {
                Run::Repeated(value) => now.fill(*value),
                Run::Packed { start, done } => {
                    unpack(&self.bytes[*start..], self.width, *done, now)?;
                    *done += now.len();
                }
            }
            self.left -= now.len();
            out = rest;
        }
        Ok(())
    }

    fn begin_run(&mut self) -> Result<()> {
        while self.left == 0 {
            let header = self.varint()? as usize;
            let start = self.next;
            if header & 1 == 1 {
                self.next += header / 2 * self.width;
                (self.left, self.run) = (header / 2 * 8, Run::Packed { start, done: 0 });
            } else {
                self.next += self.width.div_ceil(8);
                let bytes = self.bytes.get(start..self.next).ok_or_else(too_short)?;
                let value = bytes.iter().rev().fold(0, |value, &it| value << 8 | u32::from(it));
                (self.left, self.run) = (header / 2, Run::Repeated(value));
            }
        }
        Ok(())
    }

    fn varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..35).step_by(7) {
            let byte = *self.bytes.get(self.next).ok_or_else(too_short)?;
            self.next += 1;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(malformed("a run is too long"))
    }
}

fn too_short() -> ParquetError {
    malformed("a page has fewer codes than rows")
}

/// Fills `out` with the values from number `first` on.
fn unpack(bytes: &[u8], width: usize, first: usize, out: &mut [u32]) -> Result<()> {
    if (first + out.len()) * width > bytes.len() * 8 {
        return Err(too_short());
    }
    let one_by_one = |out: &mut [u32], first: usize| {
        for (value, bit) in out.iter_mut().zip((first..).map(|number| number * width)) {
            let word =
                bytes[bit / 8..].iter().take(5).rev().fold(0, |all, &it| all << 8 | u64::from(it));
            *value = (word >> (bit % 8) & ((1 << width) - 1)) as u32;
        }
    };
    let (head, rest) = out.split_at_mut((first.next_multiple_of(8) - first).min(out.len()));
    one_by_one(head, first);
    let aligned = first + head.len();
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => groups::<$width>(&bytes[aligned / 8 * width..], rest),)*
                _ => {
                    rest.fill(0);
                    rest.len()
                }
            }
        };
    }
    let done = by_width!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
    );
    one_by_one(&mut rest[done..], aligned + done);
    Ok(())
}

/// Unpacks whole groups of eight while there is room to overread, and tells how many values.
fn groups<const WIDTH: usize>(mut bytes: &[u8], out: &mut [u32]) -> usize {
    let mut done = 0usize;
    for group in out.as_chunks_mut::<8>().0 {
        let Some(window) = bytes.first_chunk::<GROUP_REACH>() else { break };
        for (number, value) in group.iter_mut().enumerate() {
            let bit = number * WIDTH;
            let word = window[bit / 8..].first_chunk().map_or(0, |it| u64::from_le_bytes(*it));
            *value = (word >> (bit % 8) & ((1 << WIDTH) - 1)) as u32;
        }
        (bytes, done) = (&bytes[WIDTH..], done.wrapping_add(8));
    }
    done
}

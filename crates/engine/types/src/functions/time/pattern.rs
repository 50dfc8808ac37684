//! The formats of `strftime` and `strptime`.

use crate::{Error, Result};

pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Piece {
    Plain(char),
    Field { letter: char, padded: bool },
}

/// `letters` are the fields that the caller knows.
pub fn parse(format: &str, letters: &str) -> Result<Vec<Piece>> {
    if format.is_empty() {
        return Err(Error::invalid("the format is empty", "give one such as '%Y-%m-%d'"));
    }
    let (mut pieces, mut rest) = (Vec::new(), format.chars().peekable());
    while let Some(next) = rest.next() {
        if next != '%' {
            pieces.push(Piece::Plain(next));
            continue;
        }
        let padded = rest.next_if_eq(&'-').is_none();
        match rest.next().filter(|letter| padded || "dmbyHIMSj".contains(*letter)) {
            Some('%') => pieces.push(Piece::Plain('%')),
            Some('c') => pieces.extend(parse("%Y-%m-%d %H:%M:%S", letters)?),
            Some('x') => pieces.extend(parse("%Y-%m-%d", letters)?),
            Some('X' | 'T') => pieces.extend(parse("%H:%M:%S", letters)?),
            Some(letter) if letters.contains(letter) => {
                pieces.push(Piece::Field { letter, padded })
            }
            _ => return Err(Error::unsupported(format!("a specifier in the format {format:?}"))),
        }
    }
    Ok(pieces)
}

//! Stored JSON: a format number first, and a limit on its nesting.

use std::path::Path;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};

use super::{FileError, check_format, private, read_stored, write_atomically};

const MAX_BYTES: u64 = 256 << 20;
/// Enough for a stored plan, which takes two levels for each of its own.
pub const MAX_NESTING: usize = 4000;

/// As `serde_json::from_str`, whose own limit is too low for the plans of wide joins.
pub fn parse<T: DeserializeOwned>(text: &str, max_levels: usize) -> serde_json::Result<T> {
    if is_deeper(text, max_levels) {
        return Err(serde_json::Error::custom(format!("it is nested over {max_levels} deep")));
    }
    let mut input = serde_json::Deserializer::from_str(text);
    input.disable_recursion_limit();
    let value = T::deserialize(&mut input)?;
    input.end().map(|()| value)
}

/// For an error in a part of a file, where serde's line and column would mislead.
pub fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

fn is_deeper(text: &str, max_levels: usize) -> bool {
    let (mut levels, mut in_string, mut is_escaped) = (0_usize, false, false);
    text.bytes().any(|byte| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => levels += 1,
            b']' | b'}' if !in_string => levels = levels.saturating_sub(1),
            _ => {}
        }
        levels > max_levels
    })
}

#[derive(Deserialize)]
pub struct Format {
    pub format: u32,
}

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<Option<T>, FileError> {
    let Some(text) = read_stored(path, MAX_BYTES)? else { return Ok(None) };
    let damaged = |error| {
        let cause = format!("{} is damaged: {error}", path.display());
        FileError::bad_input(cause, "delete it, or choose another folder")
    };
    check_format(path, serde_json::from_str::<Format>(&text).map_err(damaged)?.format, newest)?;
    parse(&text, MAX_NESTING).map(Some).map_err(damaged)
}

pub fn write(path: &Path, format: u32, content: &impl Serialize) -> Result<(), FileError> {
    write_atomically(path, numbered(path, format, content)?.as_bytes())
}

/// For content with values from the data.
pub fn write_private(path: &Path, format: u32, content: &impl Serialize) -> Result<(), FileError> {
    private::write(path, numbered(path, format, content)?.as_bytes())
}

fn numbered(path: &Path, format: u32, content: &impl Serialize) -> Result<String, FileError> {
    #[derive(Serialize)]
    struct Numbered<T> {
        format: u32,
        #[serde(flatten)]
        content: T,
    }
    let json = serde_json::to_string_pretty(&Numbered { format, content })
        .map_err(|error| FileError::io("write", path, error.into()))?;
    Ok(json + "\n")
}

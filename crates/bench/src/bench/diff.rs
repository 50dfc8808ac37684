//! Shows where two outputs part.

use std::time::Duration;

use similar::TextDiff;

use super::output::Excerpt;
use crate::secrets::Secrets;

const MAX_LINES: usize = 24;
const LINE_CHARACTERS: usize = 160;
/// After this, the diff is still right, but may be longer than it need be.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// `None` if they differ only between the ends that were kept.
pub fn between(names: [&str; 2], excerpts: [&Excerpt; 2], secrets: &Secrets) -> Option<String> {
    let (heads, tails) = (excerpts.map(|it| &it.head[..]), excerpts.map(|it| it.tail.bytes()));
    let (note, [old, new]) = match heads[0] != heads[1] {
        true => ("", heads),
        false if tails[0] != tails[1] => ("(near the end)\n", aligned(tails)),
        false => return None,
    };
    // Before lines are cut, so that no half of a password is left.
    let [old, new] = [old, new].map(|bytes| secrets.redact(&readable(bytes)));
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
    let diff = diff.unified_diff().context_radius(2).header(names[0], names[1]).to_string();
    let column = common_column(&old, &new);
    let mut lines: Vec<String> = diff.lines().take(MAX_LINES).map(|it| cut(it, column)).collect();
    lines.extend(diff.lines().nth(MAX_LINES).map(|_| "…".to_owned()));
    (!lines.is_empty()).then(|| format!("{note}{}", lines.join("\n")))
}

/// Tails of outputs of unequal length start at different places. This finds one that both have.
fn aligned([a, b]: [&[u8]; 2]) -> [&[u8]; 2] {
    let find =
        |within: &[u8], start: &[u8]| memchr::memmem::find(within, &start[..start.len().min(256)]);
    match (find(a, b), find(b, a)) {
        (Some(at), _) => [&a[at..], b],
        (_, Some(at)) => [a, &b[at..]],
        _ => [a, b],
    }
}

/// Bytes that would not show, such as a carriage return, may be the whole difference.
fn readable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character != '\n' && character.is_control() {
                true => text.extend(character.escape_default()),
                false => text.push(character),
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

/// How far into its line the first difference is.
fn common_column(old: &str, new: &str) -> usize {
    let common = old.chars().zip(new.chars()).take_while(|(a, b)| a == b);
    common.fold(0, |column, (character, _)| if character == '\n' { 0 } else { column + 1 })
}

/// A long line keeps its sign, and what lies around `column`.
fn cut(line: &str, column: usize) -> String {
    let length = line.chars().count();
    if length <= LINE_CHARACTERS {
        return line.to_owned();
    }
    let skipped = column.min(length).saturating_sub(LINE_CHARACTERS / 2);
    let mut characters = line.chars();
    let sign: String = characters.next().into_iter().chain((skipped > 0).then_some('…')).collect();
    let shown: String = characters.skip(skipped).take(LINE_CHARACTERS).collect();
    format!("{sign}{shown}{}", if skipped + LINE_CHARACTERS + 1 < length { "…" } else { "" })
}

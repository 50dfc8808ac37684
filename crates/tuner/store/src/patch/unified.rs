//! A unified diff of bytes. `similar`'s own printer takes only UTF-8, and ends a line at a lone
//! carriage return, where `git apply` and `patch` do not.

use std::path::Path;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 3;

/// It has no `diff --git` line, so that `git apply` takes its paths from the current folder.
pub(super) fn diff(path: &Path, old: &[u8], new: &[u8]) -> Vec<u8> {
    let [old, new] = [old, new].map(|it| Vec::from_iter(it.split_inclusive(|&it| it == b'\n')));
    let mut diff = format!("--- {}\n+++ {}\n", quoted("a", path), quoted("b", path)).into_bytes();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        diff.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
        for change in hunk.iter().flat_map(|it| it.iter_changes(&old, &new)) {
            diff.push(match change.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            diff.extend(change.value());
            if !change.value().ends_with(b"\n") {
                diff.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    diff
}

/// As a C string, if it has a space or anything else that is odd.
fn quoted(side: &str, path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let escaped =
        String::from_iter(bytes.iter().map(|byte| match is_plain(byte) || *byte == b' ' {
            true => char::from(*byte).to_string(),
            false => format!("\\{byte:03o}"),
        }));
    if bytes.iter().all(is_plain) {
        format!("{side}/{escaped}")
    } else {
        format!("\"{side}/{escaped}\"")
    }
}

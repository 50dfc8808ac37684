//! Digests standard output as a stream, without the lines that are ignored.

use memchr::{memchr_iter, memmem, memrchr};
use regex::bytes::RegexSet;

use crate::process::Tail;

/// Output up to this size is digested only after the clock has stopped.
pub const DEFERRED_BYTES: usize = 4 << 20;
/// A longer line is never ignored, so it need not be held whole.
const MAX_IGNORED_LINE_BYTES: usize = 64 << 10;
const EXCERPT_BYTES: usize = 256 << 10;
const TIMING_LABEL: &str = "elapsed_ns:";

pub struct Output<'a> {
    ignored: &'a RegexSet,
    waiting: Vec<u8>,
    is_in_long_line: bool,
    hasher: blake3::Hasher,
    digested: Digested,
}

pub struct Digested {
    pub digest: String,
    /// Without the ignored lines, and with them.
    pub bytes: u64,
    pub raw_bytes: u64,
    pub excerpt: Excerpt,
    /// From the last timing line.
    pub elapsed_ns: Option<u64>,
}

/// Both ends of an output, for a diff.
pub struct Excerpt {
    pub head: Vec<u8>,
    pub tail: Tail,
}

impl<'a> Output<'a> {
    pub fn ignoring(ignored: &'a RegexSet) -> Output<'a> {
        let excerpt = Excerpt { head: Vec::new(), tail: Tail::of(EXCERPT_BYTES) };
        let digested =
            Digested { digest: String::new(), bytes: 0, raw_bytes: 0, excerpt, elapsed_ns: None };
        let hasher = blake3::Hasher::new();
        Output { ignored, waiting: Vec::new(), is_in_long_line: false, hasher, digested }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.digested.raw_bytes += bytes.len() as u64;
        self.waiting.extend_from_slice(bytes);
        if self.waiting.len() > DEFERRED_BYTES {
            let whole_lines = memrchr(b'\n', &self.waiting).map_or(0, |at| at + 1);
            let is_long = self.waiting.len() - whole_lines > MAX_IGNORED_LINE_BYTES;
            self.digest(if is_long { self.waiting.len() } else { whole_lines });
            self.is_in_long_line = is_long;
        }
    }

    /// In place of `push`, where only the length is wanted. No line is ignored.
    pub fn count(&mut self, bytes: &[u8]) {
        self.digested.bytes += bytes.len() as u64;
    }

    pub fn finish(mut self) -> Digested {
        self.digest(self.waiting.len());
        Digested { digest: self.hasher.finalize().to_hex().to_string(), ..self.digested }
    }

    fn digest(&mut self, length: usize) {
        let mut waiting = std::mem::take(&mut self.waiting);
        let text = &waiting[..length];
        let (mut start, mut kept_from) = (0, 0);
        if !self.ignored.is_empty() || memmem::find(text, TIMING_LABEL.as_bytes()).is_some() {
            for end in memchr_iter(b'\n', text).map(|at| at + 1).chain([length]) {
                let is_rest = start == 0 && self.is_in_long_line;
                if start < end && !is_rest && self.drops(&text[start..end]) {
                    self.keep(&text[kept_from..start]);
                    kept_from = end;
                }
                start = end;
            }
        }
        self.keep(&text[kept_from..]);
        waiting.drain(..length);
        self.waiting = waiting;
    }

    fn drops(&mut self, line: &[u8]) -> bool {
        if line.len() > MAX_IGNORED_LINE_BYTES {
            return false;
        }
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let elapsed = elapsed_ns(line);
        self.digested.elapsed_ns = elapsed.or(self.digested.elapsed_ns);
        elapsed.is_some() || self.ignored.is_match(line)
    }

    fn keep(&mut self, bytes: &[u8]) {
        let Digested { excerpt: Excerpt { head, tail }, bytes: count, .. } = &mut self.digested;
        self.hasher.update(bytes);
        *count += bytes.len() as u64;
        head.extend_from_slice(&bytes[..bytes.len().min(EXCERPT_BYTES - head.len())]);
        tail.push(bytes);
    }
}

/// The number in a timing line.
pub fn elapsed_ns(line: &[u8]) -> Option<u64> {
    str::from_utf8(line.strip_prefix(TIMING_LABEL.as_bytes())?).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digested(text: &[u8], chunk: usize) -> Digested {
        let ignored = RegexSet::new(["^took .*s$"]).unwrap();
        let mut output = Output::ignoring(&ignored);
        text.chunks(chunk).for_each(|chunk| output.push(chunk));
        output.finish()
    }

    #[test]
    fn timing_lines_go_and_their_lookalikes_stay() {
        let found = digested(b"a\ntook 3s\r\nelapsed_ns: 7\nelapsed_ns: x\n\xff\nelapsed_ns: 9", 3);
        assert_eq!(found.excerpt.head, b"a\nelapsed_ns: x\n\xff\n");
        assert_eq!(found.elapsed_ns, Some(9));
    }

    #[test]
    fn the_digest_does_not_depend_on_how_the_stream_was_cut() {
        let long_line = "x".repeat(DEFERRED_BYTES + 1) + "took 1s\n";
        let text = format!("{long_line}took 2s\nend\n");
        let expected = blake3::hash(format!("{long_line}end\n").as_bytes()).to_hex();
        for chunk in [DEFERRED_BYTES + 1, 65_536, text.len()] {
            assert_eq!(digested(text.as_bytes(), chunk).digest, expected.as_str());
        }
    }
}

//! The end of a stream of any length.

const SHORT_BYTES: usize = 8 << 10;

pub struct Tail {
    bytes: Vec<u8>,
    limit: usize,
    seen: u64,
}

impl Default for Tail {
    fn default() -> Tail {
        Tail::of(SHORT_BYTES)
    }
}

impl Tail {
    pub fn of(limit: usize) -> Tail {
        Tail { bytes: Vec::new(), limit, seen: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.seen += bytes.len() as u64;
        self.bytes.extend(&bytes[bytes.len().saturating_sub(self.limit)..]);
        if self.bytes.len() > 2 * self.limit {
            self.bytes.drain(..self.bytes.len() - self.limit);
        }
    }

    pub fn is_whole(&self) -> bool {
        self.seen <= self.limit as u64
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.bytes.len().saturating_sub(self.limit)..]
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).trim_end().to_owned()
    }

    /// What is worth showing beside a failure.
    pub fn last_lines(&self) -> Option<String> {
        const LINES: usize = 12;
        let text = Tail::text(self);
        let lines: Vec<&str> = text.lines().collect();
        let shown = lines[lines.len().saturating_sub(LINES)..].join("\n");
        let start = shown.ceil_char_boundary(shown.len().saturating_sub(SHORT_BYTES));
        (!shown.is_empty()).then(|| shown[start..].to_owned())
    }
}

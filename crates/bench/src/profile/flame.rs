//! Draws a profile as a flame graph, with each bucket at the foot of its stacks.

use inferno::flamegraph::{self, Options};
use planwright_base::printable;

use super::Profile;
use crate::BenchError;

/// One line of the folded format, without its count. `frames` start with the innermost.
pub fn fold<'a>(bucket: &str, frames: impl DoubleEndedIterator<Item = &'a str>) -> String {
    let plain = |name: &str| printable(name).replace(';', ",");
    let frames = frames.rev().map(plain);
    [format!("[{}]", plain(bucket))].into_iter().chain(frames).collect::<Vec<_>>().join(";")
}

impl Profile {
    /// As SVG. `None` if there is no sample to draw.
    pub fn flame_graph(&self, title: &str) -> Result<Option<Vec<u8>>, BenchError> {
        if self.folded.is_empty() {
            return Ok(None);
        }
        let lines: Vec<String> =
            self.folded.iter().map(|(stack, us)| format!("{stack} {us}")).collect();
        let mut options = Options::default();
        options.title = printable(title);
        options.subtitle = Some(format!("{:.1}% unattributed", self.summary.unattributed * 100.0));
        options.count_name = "µs".to_owned();
        options.deterministic = true;
        let mut svg = Vec::new();
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)
            .map_err(|error| BenchError::system("draw the flame graph", error))?;
        Ok(Some(svg))
    }
}

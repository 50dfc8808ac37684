//! Cuts a trainer's input into requests, one a line.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::SyncSender;

use planwright_base::problem::Problem;

const MAX_LINE_BYTES: u64 = 64 << 20;

/// Until the input ends or nobody listens. A line over the limit is skipped, and sent as a problem.
pub fn send_lines(
    mut input: impl BufRead,
    lines: &SyncSender<Result<Vec<u8>, Problem>>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        let is_too_long = length == MAX_LINE_BYTES && !line.ends_with(b"\n");
        let too_long =
            || Problem::new("the request is over the limit of 64 MiB", "send it in parts");
        if length == 0 || lines.send(if is_too_long { Err(too_long()) } else { Ok(line) }).is_err()
        {
            return Ok(());
        }
        if is_too_long {
            input.skip_until(b'\n')?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_line_over_the_limit_costs_no_other() {
        let input = [b"a\n", &vec![b'x'; MAX_LINE_BYTES as usize + 9][..], b"\nb"].concat();
        let (sender, lines) = mpsc::sync_channel(9);
        send_lines(&input[..], &sender).unwrap();
        let lines: Vec<_> = lines.try_iter().map(Result::ok).collect();
        assert_eq!(lines, [Some(b"a\n".to_vec()), None, Some(b"b".to_vec())]);
    }
}

//! Seeded fuzzing of the lexer, psql's commands and the decoder. `PROPTEST_CASES` runs more.

use std::io::Read;

use planwright_base::lexer::tokens;
use planwright_base::{psql, text};
use planwright_testbed::seeded;
use planwright_testbed::soup::{SQL, soup};
use proptest::prelude::*;
use proptest::sample::select;

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn tokens_are_in_order_and_only_white_space_is_between(sql in soup(SQL, 30)) {
        let mut end = 0;
        for token in tokens(&sql) {
            prop_assert!(!token.text.is_empty() && sql[end..token.start].trim().is_empty());
            prop_assert_eq!(&sql[token.start..token.end()], token.text);
            token.name();
            end = token.end();
        }
        prop_assert!(sql[end..].trim().is_empty());
    }

    #[test]
    fn psql_s_commands_leave_the_lines_as_they_were(text in soup(SQL, 30)) {
        let sql = psql::read(&text).sql;
        prop_assert!(sql.len() <= text.len());
        prop_assert_eq!(sql.matches('\n').count(), text.matches('\n').count());
    }

    #[test]
    fn a_stream_is_decoded_as_a_whole_file_is(
        bytes in prop::collection::vec(select(&b"\0\0aa\n\xff\xfe\xef\xbb\xbf\xc3\xab\xd8\xdc"[..]), 0..12),
    ) {
        if let Ok(whole) = text::decode(&bytes) {
            let (encoding, mut streamed) = (text::detect(&bytes[..], None)?.unwrap(), String::new());
            text::decoder(&bytes[..], encoding).read_to_string(&mut streamed)?;
            let unmarked = |text: &str| text.trim_start_matches('\u{feff}').to_owned();
            prop_assert_eq!(unmarked(&streamed), unmarked(&whole.text));
        }
    }
}

#[test]
fn a_no_break_space_that_would_open_a_string_stays() {
    assert_eq!(psql::read("\u{a0}$$ \u{a0}$1").sql, "\u{a0}$$  $1");
}

//! Which symbols belong to which bucket.

use planwright_base::problem::Problem;
use regex::RegexSet;
use serde::Deserialize;
use toml::Spanned;

use crate::toml_file::{TomlFile, bad_pattern};

#[derive(Debug, Clone)]
pub struct Rules {
    /// With none, each function is a bucket.
    pub(super) buckets: Vec<(String, RegexSet)>,
    pub(super) background_threads: RegexSet,
    pub(super) detect_background: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesFile {
    #[serde(default)]
    bucket: Vec<BucketRule>,
    background_threads: Option<Spanned<Vec<String>>>,
    detect_background: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BucketRule {
    name: Spanned<String>,
    symbols: Spanned<Vec<String>>,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules { buckets: vec![], background_threads: RegexSet::empty(), detect_background: true }
    }
}

impl Rules {
    pub fn of_engine() -> Rules {
        Rules::parse("engine.toml", include_str!("engine.toml")).expect("the rules are valid")
    }

    /// `name` is the file's.
    pub fn parse(name: &str, text: &str) -> Result<Rules, Problem> {
        let file = TomlFile { name, text };
        let shape: RulesFile = file.parse()?;
        let set = |patterns: &Spanned<Vec<String>>| {
            RegexSet::new(patterns.get_ref())
                .map_err(|it| file.place(patterns.span(), bad_pattern(&it)))
        };
        let mut rules = Rules::default();
        for BucketRule { name, symbols } in &shape.bucket {
            if rules.buckets.iter().any(|bucket| bucket.0 == *name.get_ref()) {
                let cause = format!("there is already a bucket `{}`", name.get_ref());
                return Err(
                    file.place(name.span(), Problem::new(cause, "put its symbols in one list"))
                );
            }
            rules.buckets.push((name.get_ref().clone(), set(symbols)?));
        }
        if let Some(threads) = &shape.background_threads {
            rules.background_threads = set(threads)?;
        }
        rules.detect_background = shape.detect_background.unwrap_or(true);
        Ok(rules)
    }

    /// The first whose rule matches.
    pub(super) fn bucket_of(&self, function: &str) -> Option<usize> {
        self.buckets.iter().position(|bucket| bucket.1.is_match(function))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_engine_s_rules_leave_helpers_to_their_callers() {
        let rules = Rules::of_engine();
        for (function, bucket) in [
            ("parquet::encodings::rle::RleDecoder::get_batch", Some("Parquet decoding")),
            ("<planwright_types::expr::Expr as core::clone::Clone>::clone", Some("expressions")),
            ("planwright_hashing::table::Table::find", Some("hashing and joins")),
            ("planwright_exec::grouping::hashed::update", Some("aggregation")),
            ("datafusion_physical_plan::sorts::sort::sort_batch", Some("sorting")),
            ("asm_exc_page_fault_[k]", Some("allocation")),
            ("_int_malloc", Some("allocation")),
            ("sqlparser::parser::Parser::parse_sql", Some("planning")),
            ("__memmove_avx_unaligned_erms", None),
            ("arrow_select::take::take_bytes", None),
            ("arrow_ord::cmp::compare_op", None),
            ("core::slice::sort::unstable::ipnsort", None),
        ] {
            let found = rules.bucket_of(function).map(|it| rules.buckets[it].0.as_str());
            assert_eq!(found, bucket, "{function}");
        }
    }
}

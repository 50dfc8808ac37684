//! What a run counted.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Default)]
pub struct Tally {
    /// Those that were bound and that ran.
    pub statements: u64,
    pub rules: BTreeMap<String, RuleCounts>,
    /// Why other statements do not count, with how many and the shortest.
    skipped: BTreeMap<String, (u64, String)>,
    pub differences: Vec<String>,
}

#[derive(Default)]
pub struct RuleCounts {
    /// Statements for which a rewrite that ends in the rule was run.
    pub fired: u64,
    /// Those of them that gave a row.
    pub with_rows: u64,
    pub compared: u64,
    /// Rewrites that the server rejected, or that have other columns or parameters.
    pub rejected: u64,
    pub undetermined: u64,
    pub different: u64,
}

impl Tally {
    pub fn rule(&mut self, name: &str) -> &mut RuleCounts {
        self.rules.entry(name.to_owned()).or_default()
    }

    pub fn skip(&mut self, why: String, sql: &str) {
        let (count, shortest) = self.skipped.entry(why).or_insert_with(|| (0, sql.to_owned()));
        *count += 1;
        if sql.len() < shortest.len() {
            *shortest = sql.to_owned();
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (why, (count, shortest)) in &self.skipped {
            writeln!(f, "{count:>7} {why}\n          {shortest}")?;
        }
        writeln!(f, "\n{:32}    fired with rows  rewrites  rejected   unfixed different", "rule")?;
        for (name, it) in &self.rules {
            write!(f, "{name:31}")?;
            for count in
                [it.fired, it.with_rows, it.compared, it.rejected, it.undetermined, it.different]
            {
                write!(f, "{count:>10}")?;
            }
            writeln!(f)?;
        }
        writeln!(f, "{} statements, {} differences", self.statements, self.differences.len())
    }
}

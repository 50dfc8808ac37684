//! Finds the rewrites that bear on a workload's statement, before its file is patched and after.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_model::statement::{Statement, statement_key};

use crate::Entry;

pub struct RewriteIndex<'a> {
    by_old_text: HashMap<&'a str, &'a Entry>,
    by_new_text: HashMap<String, Vec<&'a Entry>>,
}

impl<'a> RewriteIndex<'a> {
    pub fn of(rewrites: &[&'a Entry]) -> RewriteIndex<'a> {
        let new_keys = |&entry: &&'a Entry| keys(&entry.fixed_statement()).map(|key| (key, entry));
        RewriteIndex {
            by_old_text: rewrites
                .iter()
                .filter(|it| it.needs.is_empty())
                .map(|&it| (it.key.as_str(), it))
                .collect(),
            by_new_text: rewrites.iter().flat_map(new_keys).into_group_map(),
        }
    }

    /// The one that would replace the statement's text, and needs no change for that.
    pub fn pending(&self, statement: &Statement) -> Option<&'a Entry> {
        self.by_old_text.get(statement.key().as_str()).copied()
    }

    /// Those that led to the statement's text, the latest first. It rests on all their constraints.
    pub fn applied(&self, statement: &Statement) -> Vec<&'a Entry> {
        let (mut found, mut wanted) = (Vec::<&Entry>::new(), Vec::from(keys(statement)));
        while let Some(key) = wanted.pop() {
            for &entry in self.by_new_text.get(&key).into_iter().flatten() {
                if !found.iter().any(|it| std::ptr::eq(*it, entry)) {
                    found.push(entry);
                    wanted.extend(keys(&entry.statement()));
                }
            }
        }
        found
    }
}

/// A captured statement may have lost its literals, or got another name from a later capture.
fn keys(statement: &Statement) -> [String; 2] {
    [statement.key(), statement_key(&statement.sql)]
}

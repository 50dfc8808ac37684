//! Chains rules. Each step starts from the text of the last, so that it sees fresh facts.

use itertools::Itertools;
use planwright_model::rewrite::{OrmAdvice, Rewrite, Step};

use crate::apply::{self, Applied};
use crate::bind;
use crate::context::Context;
use crate::rules::Rule;

/// A rule may undo another, or feed itself.
const MAX_STEPS: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    /// As the printer gives it, and not yet checked by the server.
    pub rewrite: Rewrite,
    /// The rules' own guess at the speed-up.
    pub promise: f64,
}

/// Each further use of one rule, and for each rule with several, all of its uses together.
pub fn expand(cx: &Context, from: &Candidate, rules: &[(&str, &Rule)]) -> Vec<Candidate> {
    let mut found = Vec::new();
    let Ok(root) = bind::statement(cx, &from.rewrite.sql) else { return found };
    cx.learn(&root);
    for &(name, rule) in rules.iter().filter(|_| from.rewrite.steps.len() < MAX_STEPS) {
        let singles = Vec::from_iter(
            apply::everywhere(cx, rule, &root).into_iter().map(|it| then(from, name, rule, it)),
        );
        let repeated =
            best(&singles).filter(|_| singles.len() > 1).map(|first| repeat(cx, first, name, rule));
        found.extend(singles.into_iter().chain(repeated));
    }
    found
        .into_iter()
        .filter(|it| it.rewrite.sql != from.rewrite.sql)
        .unique_by(|it| it.rewrite.sql.clone())
        .collect()
}

fn repeat(cx: &Context, mut last: Candidate, name: &str, rule: &Rule) -> Candidate {
    while last.rewrite.steps.len() < MAX_STEPS
        && let Ok(root) = bind::statement(cx, &last.rewrite.sql)
    {
        cx.learn(&root);
        let next = Vec::from_iter(
            apply::everywhere(cx, rule, &root).into_iter().map(|it| then(&last, name, rule, it)),
        );
        let Some(next) = best(&next) else { break };
        last = next;
    }
    last
}

fn best(candidates: &[Candidate]) -> Option<Candidate> {
    candidates.iter().rev().max_by(|a, b| a.promise.total_cmp(&b.promise)).cloned()
}

fn then(from: &Candidate, name: &str, rule: &Rule, applied: Applied) -> Candidate {
    let orm = rule.orm.as_ref().map(|it| OrmAdvice {
        django: it.django.to_owned(),
        rails: it.rails.to_owned(),
        sqlalchemy: it.sqlalchemy.to_owned(),
    });
    let step = Step {
        rule: name.to_owned(),
        change: applied.what,
        why_valid: rule.why_valid.to_owned(),
        orm,
    };
    let steps = from.rewrite.steps.iter().cloned().chain([step]).collect();
    let rests_on =
        from.rewrite.rests_on.iter().cloned().chain(applied.rests_on).sorted().dedup().collect();
    Candidate {
        rewrite: Rewrite { sql: applied.sql, steps, rests_on },
        promise: from.promise * applied.promise,
    }
}

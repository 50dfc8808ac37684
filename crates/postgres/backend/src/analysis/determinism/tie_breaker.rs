//! Finds a few columns that would break the ties in an ordering.

use itertools::Itertools;

use super::closure::{Closure, Dependencies, Stage};
use super::rules::{Rules, Term};
use crate::analysis::tree::Tree;

/// `None` if `keys` suffice as they are; otherwise the words for what to add to them.
pub fn missing<'a>(
    dependencies: &Dependencies<'a>,
    rules: &Rules<'a>,
    stage: Stage,
    keys: &[Term<'a>],
    enough: impl Fn(&Closure<'a, '_>) -> bool,
) -> Option<String> {
    let suffices = |added: &[Vec<Term<'a>>]| {
        enough(&dependencies.close(rules, stage, &[keys, &added.concat()].concat()))
    };
    if suffices(&[]) {
        return None;
    }
    // The shortest prefix that suffices, less whatever a later candidate makes needless.
    let candidates = candidates(rules, stage);
    let Some(count) = (1..=candidates.len()).find(|&count| suffices(&candidates[..count])) else {
        return Some("a unique key".to_owned());
    };
    let mut added = candidates[..count].to_vec();
    for at in (0..count).rev() {
        let dropped = added.remove(at);
        if !suffices(&added) {
            added.insert(at, dropped);
        }
    }
    Some(added.concat().into_iter().filter_map(|term| name(rules, term)).join(", "))
}

/// Keys first, then output columns.
fn candidates<'a>(rules: &Rules<'a>, stage: Stage) -> Vec<Vec<Term<'a>>> {
    let query = rules.query;
    let grouped = query.has_any(&["hasAggs", "groupClause"]) && stage != Stage::From;
    // After a plain DISTINCT, an ORDER BY can name only output columns.
    let distinct = query["distinctClause"].is_set() && !query["hasDistinctOn"].is_set();
    let mut candidates = Vec::new();
    if grouped {
        candidates.extend(rules.group().into_iter().map(|key| vec![key]));
    } else if !(distinct && stage == Stage::Result) {
        let columns = |key: &[Term]| {
            let number = |term: &Term| match *term {
                Term::Column(_, column) | Term::Alike(_, column) => Some(column),
                _ => None,
            };
            key.iter().map(number).collect::<Option<Vec<i64>>>()
        };
        candidates.extend(rules.items.iter().filter_map(|item| {
            let keys = item.keys.iter().filter_map(|key| Some((columns(key)?, key)));
            Some(keys.min_by_key(|(columns, _)| (columns.len(), columns.clone()))?.1.clone())
        }));
    }
    let outputs = query.outputs().map(|output| rules.compared(output));
    let usable = outputs
        .filter(|it| stage == Stage::Result || matches!(it, Term::Column(..) | Term::Alike(..)));
    candidates.extend(usable.map(|output| vec![output]));
    candidates.retain(|terms| terms.iter().all(|&term| name(rules, term).is_some()));
    candidates
}

pub fn name<'a>(rules: &Rules<'a>, term: Term<'a>) -> Option<String> {
    let query = rules.query;
    if let Term::InSet(key) = term {
        return name(rules, rules.term(key)).map(|key| format!("GROUPING({key})"));
    }
    if let Term::Column(item, column @ 1..) | Term::Alike(item, column @ 1..) = term
        && !query["setOperations"].is_set()
    {
        let entry = query["rtable"].item(item);
        let column = entry["eref"]["colnames"].item(column).text();
        return Some(format!("{}.{}", quoted(entry.alias()), quoted(column)));
    }
    let is_term = |it: &'a Tree| rules.term(it) == term || rules.compared(it) == term;
    let target = query["targetList"].items().iter().find(|it| is_term(&it["expr"]))?;
    target["resname"].is_set().then(|| quoted(target["resname"].text()))
}

fn quoted(name: &str) -> String {
    let plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if plain { name.to_owned() } else { crate::quote::name(name) }
}

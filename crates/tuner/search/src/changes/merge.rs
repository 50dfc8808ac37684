//! One index that may do the work of two.

use itertools::Itertools;
use planwright_model::change::{Change, Definition, Index, Proposal};

/// `None` unless each is one B-tree on the same table, and they begin with the same key.
pub(super) fn merged(one: &Proposal, other: &Proposal) -> Option<Proposal> {
    let ([first], [second]) = (&one.changes[..], &other.changes[..]) else { return None };
    let index = overlap(first.index()?, second.index()?)?;
    Some(Proposal {
        changes: vec![Change::named(Definition::Index(index))],
        why: [&one.why, &other.why].into_iter().unique().join("; "),
        caveats: one.caveats.iter().chain(&other.caveats).unique().cloned().collect(),
        promise: one.promise.max(other.promise),
    })
}

fn overlap(one: &Index, other: &Index) -> Option<Index> {
    let is_alike = one.table == other.table && one.predicate == other.predicate;
    (is_alike && one.method == "btree" && other.method == "btree").then_some(())?;
    let (short, long) =
        if one.keys.len() <= other.keys.len() { (one, other) } else { (other, one) };
    (short.keys.first() == long.keys.first()).then_some(())?;
    let keys = long.keys.iter().chain(&short.keys).unique().cloned().collect_vec();
    let include = long.include.iter().chain(&short.include).filter(|it| !keys.contains(it));
    Some(Index { include: include.unique().cloned().collect(), keys, ..long.clone() })
}

#[cfg(test)]
mod tests {
    use planwright_model::change::TableName;

    use super::*;

    fn index(keys: &str, include: &str) -> Index {
        let list = |text: &str| text.split_whitespace().map(String::from).collect();
        Index {
            table: TableName { schema: "public".into(), name: "t".into() },
            method: "btree".into(),
            keys: list(keys),
            include: list(include),
            predicate: None,
            is_partitioned: false,
        }
    }

    #[test]
    fn indexes_with_the_same_first_key_become_one_that_holds_all_their_columns() {
        assert_eq!(overlap(&index("a", "b x"), &index("a b", "y")), Some(index("a b", "y x")));
        assert_eq!(overlap(&index("a", ""), &index("b a", "")), None);
        let partial = Index { predicate: Some("is_open".into()), ..index("a b", "") };
        assert_eq!(overlap(&index("a", ""), &partial), None);
    }
}

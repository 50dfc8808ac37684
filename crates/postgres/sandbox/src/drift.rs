//! How the schema of a sandbox differs from that of its source.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};
use planwright_postgres_client::Connection;
use serde::Deserialize;

use crate::error::Result;
use crate::sql::{self, RELATIONS};

#[derive(Deserialize)]
struct Object {
    rank: u8,
    name: String,
    /// The name of the table or view that it belongs to.
    relation: String,
    definition: String,
    /// As the server prints it, which changes between major versions.
    expression: Option<String>,
}

type Schema = BTreeMap<(u8, String), Object>;

fn read(db: &mut Connection) -> Result<Schema> {
    let query = format!("WITH relations AS {RELATIONS}, {}", include_str!("drift.sql"));
    let objects: Vec<Object> = sql::select(db, &query, &[])?;
    Ok(objects.into_iter().map(|it| ((it.rank, it.name.clone()), it)).collect())
}

/// Tables come first. What belongs to a missing table is not listed again.
pub fn differences(
    source: &mut Connection,
    sandbox: &mut Connection,
    is_same_version: bool,
) -> Result<Vec<String>> {
    let (theirs, ours) = (read(source)?, read(sandbox)?);
    let is_shared = |it: &Object| {
        let key = (0, it.relation.clone());
        it.rank == 0 || (theirs.contains_key(&key) && ours.contains_key(&key))
    };
    let differ = |a: &Object, b: &Object| {
        a.definition != b.definition || (is_same_version && a.expression != b.expression)
    };
    let pairs = theirs.iter().merge_join_by(&ours, |a, b| a.0.cmp(b.0));
    let found = pairs.filter_map(|pair| match pair {
        EitherOrBoth::Left((_, it)) => is_shared(it).then(|| format!("it lacks {}", it.name)),
        EitherOrBoth::Right((_, it)) => is_shared(it).then(|| format!("it alone has {}", it.name)),
        EitherOrBoth::Both((_, a), (_, b)) => differ(a, b).then(|| format!("{} differs", a.name)),
    });
    Ok(found.collect())
}

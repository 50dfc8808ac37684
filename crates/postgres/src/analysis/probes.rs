//! The values that a parameter may take, from the statistics of the column that it is compared with.

use itertools::Itertools;
use planwright_plan::backend::Probe;
use planwright_plan::lexer::{Kind, tokens};
use serde::Deserialize;
use serde_json::Value;

use super::explain::expression::{CONDITIONS, Expression};
use super::explain::{Explained, children};
use super::{AnalysisError, select};
use crate::client::Connection;

const MOST_PARAMETERS: usize = 8;

/// `common` goes by falling frequency, and `others` bounds the rest in their order.
#[derive(Deserialize)]
struct Values {
    common: Option<Vec<String>>,
    others: Option<Vec<String>>,
}

struct Compared<'a> {
    parameter: usize,
    /// With its schema and table.
    column: [String; 3],
    term: &'a str,
}

/// `generic` is the JSON of a verbose generic plan, in which the parameters still show.
pub fn read(
    conn: &mut Connection,
    generic: &str,
    types: &[String],
) -> Result<Vec<Probe>, AnalysisError> {
    let explained = Explained::parse(generic).map_err(AnalysisError::Refused)?;
    let mut compared = Vec::new();
    find(explained.root(), &mut compared);
    // The items of a list share their term, and one of them is enough.
    let compared = compared.into_iter().unique_by(|it| it.parameter).unique_by(|it| it.term);
    let mut probes = Vec::new();
    for Compared { parameter, column, .. } in compared.take(MOST_PARAMETERS) {
        let Some(ty) = types.get(parameter) else { continue };
        let sql = "SELECT most_common_vals::pg_catalog.text::pg_catalog.text[] AS common,
                          histogram_bounds::pg_catalog.text::pg_catalog.text[] AS others
                   FROM pg_catalog.pg_stats
                   WHERE (schemaname, tablename, attname) = ($1, $2, $3) AND most_common_elems IS NULL";
        let Some(Values { common, others }) = select(conn, sql, &column)?.pop() else { continue };
        let (common, others) = (common.unwrap_or_default(), others.unwrap_or_default());
        let picks = [
            (common.first(), "the most common value"),
            (others.get(others.len() / 2).or(common.last()), "a rare value"),
            (others.first(), "the lowest rare value"),
            (others.last(), "the highest rare value"),
        ];
        let picks = picks.into_iter().filter_map(|(value, what)| Some((value?, what)));
        probes.extend(picks.unique_by(|it| it.0).map(|(value, what)| Probe {
            parameter,
            value: match ty.ends_with("[]") {
                true => format!("{{\"{}\"}}", value.replace('\\', "\\\\").replace('"', "\\\"")),
                false => value.clone(),
            },
            what: format!("{what} of {}.{}", column[1], column[2]),
        }));
    }
    Ok(probes)
}

fn find<'a>(node: &'a Value, compared: &mut Vec<Compared<'a>>) {
    let conditions = CONDITIONS.iter().filter_map(|&field| node[field].as_str());
    for term in conditions.flat_map(|condition| Expression(condition).terms()) {
        let name = term.tested().column().and_then(|column| column.name());
        let (Some(schema), Some(table), Some(name)) =
            (node["Schema"].as_str(), node["Relation Name"].as_str(), name)
        else {
            continue;
        };
        let column = [schema.to_owned(), table.to_owned(), name];
        let parameters = tokens(term.0).filter(|token| token.kind == Kind::Parameter);
        let places = parameters.filter_map(|it| it.text[1..].parse::<usize>().ok()?.checked_sub(1));
        compared.extend(places.map(|parameter| Compared {
            parameter,
            column: column.clone(),
            term: term.0,
        }));
    }
    children(node).iter().for_each(|child| find(child, compared));
}

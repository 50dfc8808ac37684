//! Finds what could be mended in the views and the row-security policies that a statement reads.
//! No rewrite of the statement reaches into those, so this is only advice.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::printable;
use planwright_model::backend::BackendError;
use planwright_model::rewrite::Rewrite;
use planwright_model::semantics::{Policy, Semantics, Volatility};

use crate::context::{Context, Memory};
use crate::forms::VALUE_FUNCTIONS;
use crate::rules::RULES;
use crate::tree::{Expr, Select, Source};
use crate::{Candidate, bind, compose, print};

/// A change that promises less is not worth a migration.
const MIN_PROMISE: f64 = 2.0;

/// Where a plan would spend its time, if a definition were at fault. Tables go without their schema.
pub enum Suspect<'a> {
    /// On these tables, which a view reads.
    Tables(&'a BTreeSet<String>),
    /// On testing this table's rows.
    Filter(&'a str),
}

/// `relations` are all tables and views that the statement reaches. Each line is a SQL comment, and
/// quotes no value.
pub fn advice_on_definitions(
    server: &mut dyn Semantics,
    sql: &str,
    relations: &[String],
    takes_time: &dyn Fn(Suspect) -> bool,
) -> Result<Vec<String>, BackendError> {
    Context::with(server, &Memory::new(sql, Vec::new()), |cx| {
        let tables = relations.iter().filter_map(|name| cx.table(&parts(name))).collect_vec();
        // A table that only a view reads has the policies of that view's owner.
        let read = tables.iter().filter(|it| it.view.is_some() || cx.is_written(&last(&it.name)));
        let policies = read.flat_map(|table| &table.policies);
        let policies = policies.filter(|it| takes_time(Suspect::Filter(&last(&it.table))));
        let mut lines = policies.filter_map(|policy| on_policy(cx, policy)).collect_vec();

        let views: HashMap<&str, Select> = (tables.iter())
            .filter_map(|it| Some((&*it.name, bind::statement(cx, it.view.as_ref()?).ok()?)))
            .collect();
        for (&name, query) in views.iter().sorted_by_key(|it| it.0) {
            if takes_time(Suspect::Tables(&tables_under(query, &views))) {
                lines.extend(best_change(cx, query).map(|it| format!("the view {name} {it}")));
            }
        }
        let comment = |line: String| printable(&format!("-- {line}; this was not tried"));
        lines.into_iter().unique().map(comment).collect()
    })
}

fn parts(name: &str) -> Vec<String> {
    code_tokens(name).filter_map(|token| token.name()).collect()
}

fn last(name: &str) -> String {
    parts(name).pop().unwrap_or_default()
}

/// Through nested views too.
fn tables_under(query: &Select, views: &HashMap<&str, Select>) -> BTreeSet<String> {
    let (mut seen, mut pending) = (HashMap::new(), vec![query]);
    while let Some(query) = pending.pop() {
        for relation in query.descendants().into_iter().flat_map(|it| &it.from) {
            if let Source::Table(table) = &relation.source
                && seen.insert(table.facts.name.clone(), table.facts.clone()).is_none()
            {
                pending.extend(views.get(&*table.facts.name));
            }
        }
    }
    seen.values().filter(|it| it.view.is_none()).map(|it| last(&it.name)).collect()
}

fn on_policy(cx: &Context, Policy { name, table, using }: &Policy) -> Option<String> {
    let query = bind::statement(cx, &format!("SELECT 1 FROM {table} WHERE {using}")).ok()?;
    let calls = query.filter.iter().flat_map(repeated_calls).unique().collect_vec();
    let finding = match calls.first() {
        Some(first) => format!(
            "calls {} for each row; put it into a subquery, as in (SELECT {first}), so that it runs once",
            calls.join(" and ")
        ),
        None => best_change(cx, &query)?,
    };
    Some(format!("the policy {name} on {table} {finding}"))
}

/// The outermost stable calls that use no column, with their arguments left out. The server calls
/// those again for each row, but runs a subquery that uses no column only once.
fn repeated_calls(expr: &Expr) -> Vec<String> {
    let is_clock_or_role = |name: &str| name == "now" || VALUE_FUNCTIONS.contains(&name);
    match expr.as_call().filter(|_| expr.is_constant()) {
        Some(call) if is_clock_or_role(call.builtin()) => Vec::new(),
        Some(call) if call.function.volatility == Volatility::Stable => {
            let arguments = if call.args.is_empty() { "" } else { "..." };
            vec![format!("{}({arguments})", call.name.join("."))]
        }
        _ => expr.operands().into_iter().flat_map(repeated_calls).collect(),
    }
}

/// In words that follow the name of a view or a policy.
fn best_change(cx: &Context, query: &Select) -> Option<String> {
    let (sql, steps, rests_on) = (print::select(cx, query), Vec::new(), Vec::new());
    let original = Candidate { rewrite: Rewrite { sql, steps, rests_on }, promise: 1.0 };
    let found = compose::expand(cx, &original, RULES).into_iter();
    let best = found
        .filter(|it| it.promise >= MIN_PROMISE)
        .max_by(|a, b| a.promise.total_cmp(&b.promise))?;
    let changes = best.rewrite.steps.iter().map(|step| &step.change).unique().join(", and ");
    Some(format!("may be the cause; a change to its definition that {changes} may help"))
}

#[cfg(test)]
mod tests {
    use planwright_testbed::Server;

    use super::*;
    use crate::cases::connect;

    const SCHEMA: &str = "
        CREATE TABLE parts (id int PRIMARY KEY, tenant text);
        CREATE TABLE sold (part int NOT NULL);
        CREATE VIEW unsold AS SELECT id FROM parts WHERE id NOT IN (SELECT part FROM sold);
        CREATE VIEW listed AS SELECT id FROM unsold;
        ALTER TABLE parts ENABLE ROW LEVEL SECURITY;
        CREATE POLICY each_row ON parts USING (tenant = lower(current_setting('secret.name')));
        CREATE POLICY once ON parts USING (tenant = (SELECT current_setting('a.b')) OR tenant = current_user);
        CREATE VIEW owned AS SELECT id FROM parts;
        CREATE VIEW invoked WITH (security_invoker = on) AS SELECT id FROM parts;
        ALTER VIEW owned OWNER TO pg_read_all_data;
        ALTER VIEW invoked OWNER TO pg_read_all_data;";

    #[test]
    fn a_view_or_a_policy_is_named_only_where_it_applies_and_takes_time() {
        let db = Server::shared().database(SCHEMA);
        let mut server = connect(&db).0;
        let mut advice = |relations: &[&str], takes_time: &dyn Fn(Suspect) -> bool| {
            let (sql, relations) = (format!("TABLE {}", relations[0]), relations.iter());
            let relations = relations.map(|it| format!("public.{it}")).collect_vec();
            advice_on_definitions(&mut server, &sql, &relations, takes_time).unwrap()
        };
        let nested = ["listed", "unsold", "parts", "sold"];
        let found =
            advice(&nested, &|it| matches!(it, Suspect::Tables(all) if all.contains("sold")));
        assert!(
            matches!(&found[..], [line] if line.starts_with("-- the view public.unsold may be"))
        );
        assert_eq!(
            advice(&["owned", "parts"], &|it| matches!(it, Suspect::Filter("parts"))),
            [
                "-- the policy each_row on public.parts calls current_setting(...) for each row; put it \
              into a subquery, as in (SELECT current_setting(...)), so that it runs once; this was \
              not tried"
            ]
        );
        for relations in [&nested[..], &["owned", "parts"]] {
            assert_eq!(advice(relations, &|_| false), [""; 0]);
        }
        // The test's own role is not subject to row security.
        for relations in [&["invoked", "parts"][..], &["parts"]] {
            assert_eq!(advice(relations, &|_| true), [""; 0]);
        }
    }
}

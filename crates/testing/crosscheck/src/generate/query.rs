//! Queries whose columns have given sorts.

use itertools::Itertools;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::draw::{Column, Draw, Scope};
use super::source::Source;

impl<'g> Draw<'g> {
    pub fn query(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        match self.rng.random_range(0..100) {
            0..12 if scope.levels > 0 => self.with(sorts, scope),
            12..22 if scope.levels > 0 => self.set_operation(sorts, scope),
            22..42 => self.grouped(sorts, scope),
            42..48 => self.aggregated(sorts, scope),
            48..62 => self.windowed(sorts, scope),
            62..74 => {
                let query = self.plain(sorts, scope);
                let order =
                    self.fill("ORDER BY {order} {limit}", &Scope::only(query.columns.clone()), 0);
                Source { sql: format!("{} {order}", query.sql), ..query }
            }
            _ => self.plain(sorts, scope),
        }
    }

    pub fn single_row(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> String {
        if self.chance(65) {
            return self.aggregated(sorts, scope).sql;
        }
        let query = self.plain(sorts, scope);
        format!(
            "{} {}",
            query.sql,
            self.fill("ORDER BY {order} {one_row}", &Scope::only(query.columns), 0)
        )
    }

    fn with(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let (name, cte_sorts) = (self.name("w"), [sorts, &self.sorts_from(sorts[0])[1..]].concat());
        let cte = self.query(&cte_sorts, &Scope { room: scope.room.isqrt(), ..scope.nested() });
        let head = format!("WITH {name} AS {} ({})", self.form("materialized"), cte.sql);
        let mut scope = scope.clone();
        scope.ctes.push(Source { sql: name, ..cte });
        let body = if self.chance(40) {
            self.set_operation(sorts, &scope)
        } else {
            self.plain(sorts, &scope)
        };
        Source { sql: format!("{head} {}", body.sql), ..body }
    }

    fn set_operation(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let (left, right) =
            (self.query(sorts, &scope.nested()), self.query(sorts, &scope.nested()));
        let sql = format!("({}) {} ({})", left.sql, self.form("set_operator"), right.sql);
        Source { sql, columns: left.columns, rows: left.rows + right.rows }
    }

    fn plain(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let from = self.filtered(sorts, scope);
        let items = sorts.iter().map(|sort| self.rule(sort, &scope.over(&from))).collect();
        self.select(sorts, items, &from.sql, from.rows)
    }

    fn aggregated(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let from = self.filtered(sorts, scope);
        let items = sorts.iter().map(|sort| self.aggregate(sort, &from)).collect();
        let having = if self.chance(10) { self.having(&from) } else { String::new() };
        self.select(sorts, items, &(from.sql + &having), 1)
    }

    fn grouped(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let from = self.filtered(sorts, scope);
        let count = self.rng.random_range(1..=2);
        let keys = from.columns.choose_multiple(&mut self.rng, count).cloned().collect_vec();
        let groups = Scope { local: keys.clone(), ..scope.over(&from) };
        let items = sorts.iter().map(|sort| {
            match keys.iter().any(|it| it.sort == *sort) && self.chance(60) {
                true => self.rule(sort, &groups),
                false => self.aggregate(sort, &from),
            }
        });
        let items = items.collect();
        let grouping =
            self.form("grouping").replace("KEYS", &keys.iter().map(|it| &it.sql).join(", "));
        let having = if self.chance(25) { self.having(&from) } else { String::new() };
        self.select(sorts, items, &format!("{} GROUP BY {grouping}{having}", from.sql), from.rows)
    }

    fn having(&mut self, from: &Source<'g>) -> String {
        let aggregate = self.aggregate("small", from);
        format!(" HAVING {aggregate} {}", self.fill("{comparison} {small}", &Scope::default(), 0))
    }

    /// It reads no outer column, as that could make it an aggregate of the outer query.
    fn aggregate(&mut self, sort: &str, from: &Source<'g>) -> String {
        let form = self.call("aggregate", sort);
        let form =
            form.replace(" OVER", if self.chance(20) { " FILTER (WHERE {bool})" } else { "" });
        self.fill(&form, &Scope::only(from.columns.clone()), 1)
    }

    /// A form of `[kind.sort]`, or of `[kind]`, which suits every sort.
    fn call(&mut self, kind: &str, sort: &str) -> String {
        let special = format!("{kind}.{sort}");
        match self.grammar.forms(&special).choose(&mut self.rng) {
            Some(form) if self.chance(70) => form.clone(),
            _ => self.form(kind).replace('$', sort),
        }
    }

    /// Only one window may depend on a row's position: two could order identical rows differently.
    fn windowed(&mut self, sorts: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let from = self.filtered(sorts, &Scope { room: scope.room.isqrt() * 4, ..scope.clone() });
        let rows = Scope::only(from.columns.clone());
        let (mut items, mut tail) = (Vec::new(), from.sql.clone());
        let positional = self.rng.random_range(0..=sorts.len());
        for (at, sort) in sorts.iter().enumerate() {
            let form = match (at == positional, self.chance(50)) {
                (true, true) => self.call("positional", sort),
                (true, false) => {
                    self.call("framed", sort).replace(" OVER", " {filter} OVER ({rows_window})")
                }
                (false, true) => {
                    self.call("framed", sort).replace(" OVER", " {filter} OVER ({peer_window})")
                }
                (false, false) => self.call("peer", sort),
            };
            items.push(self.fill(&form, &rows, 1));
        }
        if positional == sorts.len() && self.chance(60) {
            tail += &self.fill(" QUALIFY {qualify}", &rows, 1);
        }
        self.select(sorts, items, &tail, from.rows)
    }

    /// A source and its WHERE, which mostly ties a subquery to the queries around it.
    fn filtered(&mut self, wanted: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let mut from = self.source(wanted, scope);
        let mut terms = Vec::new();
        for percent in [75, 20] {
            terms.extend(self.link(&from.columns, &scope.outer).filter(|_| self.chance(percent)));
        }
        if self.chance(if terms.is_empty() { 50 } else { 30 }) {
            let rule = if scope.levels > 0 && self.chance(45) { "subquery_test" } else { "bool" };
            terms.push(self.rule(rule, &scope.over(&from)));
        }
        if !terms.is_empty() {
            from.sql = format!(
                "{} WHERE {}",
                from.sql,
                terms.join(&format!(" {} ", self.form("connective")))
            );
        }
        from
    }

    fn select(
        &mut self,
        sorts: &[&'g str],
        items: Vec<String>,
        tail: &str,
        rows: usize,
    ) -> Source<'g> {
        let columns = sorts.iter().map(|sort| Column { sql: self.name("c"), sort }).collect_vec();
        let items = items
            .iter()
            .zip(&columns)
            .map(|(item, column)| format!("{item} AS {}", column.sql))
            .join(", ");
        let distinct = if self.chance(10) { "DISTINCT " } else { "" };
        Source { sql: format!("SELECT {distinct}{items} FROM {tail}"), columns, rows }
    }
}

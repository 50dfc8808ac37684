//! Decides which of the users' values a model or a client is shown.
//!
//! It is shown those of the columns that the statement filters on, and none that may be a secret.
//! A value can reach a secret column by many ways: a function, a subquery, an alias, a view. So
//! where a statement works on a secret at all, a value is shown only if it is plainly compared
//! with a column that is known to be none.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, code_tokens, tokens};
use planwright_base::secrets::{holds_a_secret, looks_secret};
use planwright_model::backend::BackendError;
use planwright_model::catalog::TableSchema;
use planwright_model::constant::Class;
use planwright_model::pattern::Pattern;
use planwright_model::redact::BLANK;
use planwright_model::statement::{Sample, Statement};
use planwright_model::text::spliced;
use planwright_plan::graph::RelationId;
use planwright_search::driven::DrivenEpisode;

use super::mentions::{compared_with, filtered, in_conditions, works_on_a_secret};

#[derive(Clone, Default)]
pub(crate) struct Disclosure {
    withholds_all: bool,
    /// Whether the literals are someone's data.
    is_captured: bool,
    /// If the statement works on a secret: the columns that are known to be none, in lower case.
    plain_columns: Option<HashSet<String>>,
    /// Those whose statistics are shown with their values.
    open_columns: HashSet<(RelationId, String)>,
}

impl Disclosure {
    pub fn of(episode: &mut DrivenEpisode, withholds_all: bool) -> Result<Self, BackendError> {
        let mut tables = Vec::new();
        for id in 0..episode.graph().relations.len() {
            let alias = episode.graph().relations[id].alias.clone();
            tables.extend(episode.inspect().schema(id)?.map(|schema| Table { id, alias, schema }));
        }
        Ok(Disclosure::over(episode.statement(), &tables, withholds_all))
    }

    /// For a statement whose tables are not known.
    pub fn of_text(statement: &Statement, withholds_all: bool) -> Disclosure {
        Disclosure::over(statement, &[], withholds_all)
    }

    fn over(statement: &Statement, tables: &[Table], withholds_all: bool) -> Disclosure {
        let pattern = Pattern::of(&statement.sql);
        let names = pattern.code().0.iter().filter_map(Token::name);
        let names: HashSet<String> = names.map(|name| name.to_lowercase()).collect();
        // A view may give a secret column any name.
        let hides_a_secret = |table: &Table| {
            !names.contains(&table.bare_name()) && table.columns().any(|(_, is_secret)| is_secret)
        };
        let has_secret = works_on_a_secret(pattern.code()) || tables.iter().any(hides_a_secret);
        let (secret, plain): (Vec<_>, Vec<_>) =
            tables.iter().flat_map(Table::columns).partition(|(_, is_secret)| *is_secret);
        let [secret, plain]: [HashSet<String>; 2] =
            [secret, plain].map(|columns| columns.into_iter().map(|it| it.0).collect());

        let mut open_columns = HashSet::new();
        let mentions = filtered(pattern.code()).into_iter().map(|it| (it.qualifier, it.name));
        for (qualifier, name) in mentions.unique().filter(|_| !withholds_all) {
            let name = name.to_lowercase();
            let owners = tables.iter().filter(|table| {
                qualifier.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(&table.alias))
                    && table.columns().any(|(own, _)| own == name)
            });
            // Which of several tables a name means depends on its scope, which is not known here.
            if !secret.contains(&name) && owners.clone().map(|it| &it.schema.sql_name).all_equal() {
                open_columns.extend(owners.map(|table| (table.id, name.clone())));
            }
        }
        Disclosure {
            withholds_all,
            is_captured: statement.traffic.captured,
            plain_columns: has_secret.then(|| &plain - &secret),
            open_columns,
        }
    }

    pub fn shows_values_of(&self, relation: RelationId, column: &str) -> bool {
        self.open_columns.contains(&(relation, column.to_lowercase()))
    }

    /// Whether [`Disclosure::sql`] leaves a literal out.
    pub fn hides_a_literal(&self, sql: &str) -> bool {
        self.hidden(sql).iter().any(|token| !token.is_comment())
    }

    /// Without comments, which cost tokens and may hold the samples, and with `?` for each literal
    /// that is not shown. A hint stays.
    pub fn sql(&self, sql: &str) -> String {
        let blanks = self
            .hidden(sql)
            .into_iter()
            .map(|token| (token.start..token.end(), if token.is_comment() { " " } else { BLANK }));
        spliced(sql, blanks).trim().to_owned()
    }

    /// With `?` for each value that is not shown. `None` if there is none to show.
    pub fn sample(&self, sql: &str, sample: &Sample) -> Option<Sample> {
        let guarded = self.guarded(sql);
        let uses = code_tokens(sql).filter(|it| it.kind == Kind::Parameter);
        let hidden = uses.filter(|it| guarded.contains(&it.start));
        let hidden: HashSet<usize> = hidden.filter_map(|it| it.text[1..].parse().ok()).collect();
        let shown = (1..).zip(sample).map(|(number, value): (usize, &Option<String>)| {
            let is_hidden =
                hidden.contains(&number) || value.as_deref().is_some_and(holds_a_secret);
            if is_hidden { Some(BLANK.to_owned()) } else { value.clone() }
        });
        (!sample.is_empty() && !self.withholds_all).then(|| shown.collect())
    }

    fn hidden<'a>(&self, sql: &'a str) -> Vec<Token<'a>> {
        let guarded = self.guarded(sql);
        let pattern = Pattern::of(sql);
        // Any other number is syntax, as in `ORDER BY 1`.
        let constants = pattern.constants.iter().flat_map(|it| &pattern.code().0[it.core.clone()]);
        let constants: HashSet<usize> = constants.map(|token| token.start).collect();
        let is_hidden = |token: &Token| match token.kind {
            Kind::LineComment | Kind::BlockComment => true,
            Kind::Number if !constants.contains(&token.start) => false,
            Kind::Number | Kind::String | Kind::Unterminated => {
                (self.withholds_all && self.is_captured)
                    || guarded.contains(&token.start)
                    || holds_a_secret(token.text)
            }
            _ => false,
        };
        tokens(sql).filter(is_hidden).collect()
    }

    /// Where the tokens start that may meet a secret, or that are someone's data and filter nothing.
    fn guarded(&self, sql: &str) -> HashSet<usize> {
        let pattern = Pattern::of(sql);
        let (code, constants) = (pattern.code(), &pattern.constants);
        let is_guarded = |(token, in_condition): &(&Token, bool)| {
            let is_data = self.is_captured || token.kind == Kind::Parameter;
            self.plain_columns.is_some() || (is_data && !in_condition)
        };
        let guarded = code.0.iter().zip(in_conditions(code)).filter(is_guarded);
        let mut guarded: HashSet<usize> = guarded.map(|(token, _)| token.start).collect();
        let lists = pattern.lists.iter().map(|list| {
            constants[list.items.start].whole.start..constants[list.items.end - 1].whole.end
        });
        let singles = constants.iter().filter(|it| it.class != Class::Other);
        for value in lists.chain(singles.map(|it| it.whole.clone())) {
            let counts_rows = code.is_any(value.start.wrapping_sub(1), &["limit", "offset"]);
            let column = compared_with(code, &value).zip(self.plain_columns.as_ref());
            if counts_rows || column.is_some_and(|(it, plain)| plain.contains(&it.to_lowercase())) {
                for token in &code.0[value] {
                    guarded.remove(&token.start);
                }
            }
        }
        guarded
    }
}

struct Table {
    id: RelationId,
    alias: String,
    schema: TableSchema,
}

impl Table {
    fn bare_name(&self) -> String {
        self.schema.name.rsplit('.').next().unwrap_or_default().to_lowercase()
    }

    /// Each name in lower case, with whether it looks secret. In `api_tokens`, all do.
    fn columns(&self) -> impl Iterator<Item = (String, bool)> {
        let is_secret = looks_secret(&self.schema.name);
        let names = self.schema.columns.iter().map(|column| &column.name);
        names.map(move |name| (name.to_lowercase(), is_secret || looks_secret(name)))
    }
}

#[cfg(test)]
mod tests {
    use planwright_model::catalog::{ColumnSchema, TypeFamily};
    use planwright_model::traffic::CAPTURED;
    use planwright_model::workload::split;

    use super::*;

    fn table(id: RelationId, alias: &str, name: &str, columns: &[&str]) -> Table {
        let column = |name: &&str| ColumnSchema {
            name: name.to_string(),
            sql_name: name.to_string(),
            type_name: "text".into(),
            family: TypeFamily::Label,
        };
        let schema = TableSchema {
            name: name.into(),
            sql_name: name.into(),
            columns: columns.iter().map(column).collect(),
            ..TableSchema::default()
        };
        Table { id, alias: alias.into(), schema }
    }

    fn disclosure(sql: &str) -> Disclosure {
        let users = table(0, "u", "users", &["id", "login", "password", "data"]);
        let tables = [users, table(1, "o", "orders", &["id", "login", "total"])];
        Disclosure::over(&split("q", "q", sql)[0], &tables, false)
    }

    #[test]
    fn no_way_to_a_secret_column_shows_its_value() {
        for condition in [
            "password = 'X'",
            "'X' = u.password",
            "password = md5(lower('X' || 777))",
            "password IN ('X', 'XX')",
            "password BETWEEN 'X' AND 'XX'",
            "password = ANY (ARRAY['X'])",
            "(login, password) = ('X', 'X')",
            "password || login = 'X'",
            "CASE password WHEN 'X' THEN true END",
            "'X' IN (SELECT password FROM users)",
            "EXISTS (SELECT FROM (SELECT password AS p FROM users) s WHERE p = 'X')",
            "data ->> 'token' = 'X'",
            r#"data @> '{"pin": "X"}'"#,
        ] {
            let sql = format!("SELECT 1 FROM users u WHERE total IN (5, 6) AND {condition} -- X");
            let shown = disclosure(&sql).sql(&sql).replace("EXISTS", "");
            assert!(shown.contains("total IN (5, 6)"), "{shown}");
            assert!(!shown.contains('X') && !shown.contains("777"), "{shown}");
        }
        let sql = "SELECT 1 FROM a_view WHERE renamed = 'X'";
        assert_eq!(disclosure(sql).sql(sql), "SELECT ? FROM a_view WHERE renamed = ?");
    }

    #[test]
    fn a_parameter_is_hidden_if_any_use_of_it_is() {
        let sql = "SELECT 1 FROM users WHERE login = $1 AND (login = $2 OR password = $2) LIMIT $3";
        let values = |texts: [&str; 3]| texts.map(|it| Some(it.to_owned())).to_vec();
        let shown = disclosure(sql).sample(sql, &values(["ann", "X", "5"]));
        assert_eq!(shown, Some(values(["ann", "?", "5"])));
    }

    #[test]
    fn an_applications_value_is_shown_only_in_a_condition() {
        let sql =
            "SELECT 'X' FROM users, orders, log_in($1) WHERE lower(login) = $2 || 'a' LIMIT $3";
        let values = |texts: [&str; 3]| texts.map(|it| Some(it.to_owned())).to_vec();
        let shown = disclosure(sql).sample(sql, &values(["X", "ann", "5"]));
        assert_eq!(shown, Some(values(["?", "ann", "5"])));
        assert_eq!(disclosure(sql).sql(sql), sql);
        let captured = disclosure(&format!("{CAPTURED}\n{sql}"));
        assert_eq!(captured.sql(sql), sql.replace("'X'", "?"));
    }

    #[test]
    fn a_filter_opens_only_its_own_tables_column() {
        let sql = "SELECT password FROM users u JOIN orders o ON o.id = u.id
                   WHERE o.login = 'a' AND total > 1 AND password <> ''";
        let open = disclosure(sql).open_columns;
        assert_eq!(open, [(1, "login".into()), (1, "total".into())].into());
    }
}

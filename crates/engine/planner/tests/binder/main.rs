//! What comparing answers with DuckDB's cannot show: refusals, messages, limits and tree shapes.

mod parameters;

use std::collections::HashSet;
use std::sync::Arc;

use planwright_planner::{Catalog, Op, Query, Relation, bind};
use planwright_types::range::Range;
use planwright_types::table::{ColumnInfo, TableInfo};
use planwright_types::{Context, Error, ErrorKind, Expr, Result, Type, Value};

struct Folder(Vec<(String, String)>);

impl Catalog for Folder {
    fn find(&self, name: &str) -> Result<Option<Relation>> {
        if let Some((name, sql)) = self.0.iter().find(|view| view.0.eq_ignore_ascii_case(name)) {
            return Ok(Some(Relation::View {
                sql: sql.clone(),
                file: format!("views/{name}.sql"),
            }));
        }
        let column = |name: &str, ty| ColumnInfo {
            name: name.into(),
            ty,
            logical: None,
            range: Range::ANY,
            distinct: None,
            bytes: 8.0,
            packing: None,
        };
        let columns = vec![
            column("Amount", Ok(Type::BigInt)),
            column("nested", Err(Error::unsupported("the type STRUCT"))),
            column("owner", Ok(Type::Varchar)),
        ];
        let table = TableInfo { name: "wallets".into(), rows: 10, columns };
        Ok(name.eq_ignore_ascii_case("wallets").then(|| Relation::Table(Arc::new(table))))
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|view| view.0.clone()).chain(["wallets".into()]).collect()
    }
}

fn bind_with(sql: &str, parameters: &[Expr], views: &[(&str, &str)]) -> Result<Query> {
    let folder =
        Folder(views.iter().map(|(name, sql)| (name.to_string(), sql.to_string())).collect());
    let context = Context { max_bytes: 1 << 24, ..Context::PLAIN };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20);
        thread
            .spawn_scoped(scope, || bind(sql, parameters, &folder, &context))
            .unwrap()
            .join()
            .unwrap()
    })
}

fn bound(sql: &str) -> Query {
    bind_with(sql, &[], &[]).unwrap()
}

fn failure(sql: &str) -> Error {
    bind_with(sql, &[], &[]).map(|query| query.names).unwrap_err()
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn only_queries_of_the_folder_are_allowed() {
    for sql in [
        "CREATE TABLE t AS SELECT 1",
        "create view v as select 1",
        "INSERT INTO wallets VALUES (1)",
        "/* first */ DROP TABLE wallets",
        "COPY wallets TO 'out.csv'",
        "SET threads = 1",
        "PRAGMA version",
        "ATTACH 'other.db'",
        "SELECT 1; DELETE FROM wallets",
        "WITH c AS (SELECT 1) DELETE FROM wallets",
        "WITH c AS (UPDATE wallets SET amount = 0) SELECT 1",
        "SELECT 1 INTO t",
        "SELECT * FROM read_csv('in.csv', header = true)",
        "WITH unused AS (FROM read_parquet('in.parquet')) SELECT 1",
        "SELECT * FROM 'in.parquet'",
        "SELECT * FROM \"in.csv\"",
    ] {
        assert_eq!(failure(sql).kind(), ErrorKind::Forbidden, "{sql}");
    }
    assert!(failure("SELECT 1; SELECT 2").cause().contains("more than one statement"));
    assert_eq!(failure(" -- nothing").cause(), "there is no statement");
    assert_eq!(bound("SELECT 1 AS one;; -- done").names, ["one"]);
}

#[test]
fn missing_forms_are_refused_by_name() {
    for (sql, form) in [
        ("PIVOT wallets ON owner", "PIVOT"),
        ("SELECT 1 FROM wallets POSITIONAL JOIN wallets w", "POSITIONAL JOIN"),
        ("SELECT owner COLLATE nocase FROM wallets", "COLLATE"),
        ("SELECT list_filter([1], lambda x: x > 1)", "LAMBDA"),
        ("SELECT 1::UUID", "the type UUID"),
        ("SELECT round(1.5, precision := 1)", "a named argument"),
        ("SELECT wallets FROM wallets", "the whole row"),
    ] {
        let error = failure(sql);
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{sql}: {error}");
        assert!(error.cause().contains(form), "{error}");
    }
}

#[test]
fn errors_give_the_place_and_the_nearest_name() {
    assert_eq!(
        failure("SELECT 1,\n  amonut FROM wallets").to_string(),
        "line 2, column 3: there is no column named amonut; did you mean Amount?"
    );
    assert_eq!(failure("FROM walets").next(), "did you mean wallets?");
    assert_eq!(
        failure("SELECT 1 +\nFROM wallets").cause(),
        "line 2, column 1: syntax error: expected an expression, found FROM"
    );
    assert!(failure("SELECT 0xab").next().contains("'0xab'"));
}

#[test]
fn an_unreadable_column_fails_only_when_used() {
    assert_eq!(bound("SELECT * EXCLUDE (nested) FROM wallets").names, ["Amount", "owner"]);
    assert!(failure("SELECT * FROM wallets").cause().contains("STRUCT"));
}

#[test]
fn columns_are_named_as_in_duckdb() {
    let sql = "SELECT w.amount, count(*), sum(amount), amount + 1, amount::int, 'x' FROM wallets w GROUP BY 1";
    let names =
        ["Amount", "count_star()", "sum(amount)", "(amount + 1)", "CAST(amount AS INTEGER)", "'x'"];
    assert_eq!(bound(sql).names, names);
}

#[test]
fn parameters_are_counted_and_checked() {
    assert!(failure("SELECT ?, '?', ? -- ?").cause().contains("takes 2 "));
    assert!(failure("SELECT $3, $1").cause().contains("takes 3 "));
    let given = [Value::text("a").into(), Value::bigint(1).into()];
    let columns = bind_with("SELECT $2, $1 LIMIT $2", &given, &[]).unwrap().root.columns();
    assert_eq!([&columns[0].ty, &columns[1].ty], [&Type::BigInt, &Type::Varchar]);
    assert!(failure("SELECT ?").cause().contains("takes 1"));
}

#[test]
fn views_stand_alone_and_errors_name_their_file() {
    let views = [
        ("rich", "CREATE OR REPLACE VIEW rich (who) AS SELECT owner, amount FROM wallets;"),
        ("first", "CREATE VIEW first AS FROM rich WHERE who = 'a'"),
        ("ping", "FROM pong"),
        ("pong", "FROM ping"),
        ("loose", "SELECT x"),
        ("user", "FROM loose"),
        ("writer", "CREATE VIEW writer AS SELECT 1; DROP TABLE wallets"),
    ];
    let bind = |sql| bind_with(sql, &[], &views).map(|query| query.names);
    assert_eq!(bind("WITH wallets AS (SELECT 1) FROM FIRST").unwrap(), ["who", "Amount"]);
    let cycle = "views/ping.sql -> views/pong.sql -> views/ping.sql";
    assert!(bind("FROM ping").unwrap_err().cause().ends_with(cycle));
    assert_eq!(
        bind("SELECT (FROM user) FROM (SELECT 1 AS x)").unwrap_err().cause(),
        "views/loose.sql: line 1, column 8: there is no column named x"
    );
    assert_eq!(bind("FROM writer").unwrap_err().kind(), ErrorKind::Forbidden);
}

#[test]
fn each_column_is_defined_once() {
    let mut root = bound(
        "WITH c AS (SELECT amount AS a, amount AS b, owner FROM wallets)
         SELECT x.a, x.a, (SELECT x.a), grouping(x.a) FROM c x ASOF JOIN c y USING (owner, b)
         GROUP BY ROLLUP (x.a) EXCEPT ALL SELECT DISTINCT a, a, b, 1 FROM c",
    )
    .root;
    let (mut defined, mut left) = (HashSet::new(), vec![&mut root]);
    while let Some(rel) = left.pop() {
        assert_eq!(rel.columns().len(), rel.column_ids().len());
        let passed: HashSet<_> = rel.inputs.iter().flat_map(|input| input.column_ids()).collect();
        for column in rel.op.own_columns_mut() {
            assert!(passed.contains(&column.id) || defined.insert(column.id));
        }
        left.extend(&mut rel.inputs);
    }
}

#[test]
fn only_a_correlated_right_side_is_lateral() {
    let applies = |sql| bound(sql).root.nodes().filter(|it| matches!(it.op, Op::Apply(_))).count();
    assert_eq!(applies("SELECT 1 FROM wallets, LATERAL (SELECT owner FROM wallets) w"), 0);
    assert_eq!(applies("SELECT 1 FROM wallets, (SELECT owner) w"), 1);
}

#[test]
fn long_statements_bind_flat() {
    let list = |count, each: &dyn Fn(usize) -> String, between| {
        (0..count).map(each).collect::<Vec<_>>().join(between)
    };
    let terms = list(5000, &|n| format!("amount = {n}"), " OR ");
    let query = bound(&format!("SELECT {terms} FROM wallets"));
    assert_eq!(query.root.op.exprs()[0].args.len(), 5000);
    let query = bound(&format!(
        "SELECT amount IN ({}) FROM wallets",
        list(20_000, &|n| n.to_string(), ",")
    ));
    assert_eq!(query.root.op.exprs()[0].args.len(), 20_001);
    assert_eq!(
        bound(&list(2000, &|n| format!("SELECT {n}"), " UNION ALL ")).root.inputs.len(),
        2000
    );
    assert_eq!(bound(&format!("SELECT {}", nest("(", "1", ")", 500))).names, ["1"]);
    assert_eq!(bound(&nest("SELECT * FROM (", "SELECT 1", ")", 300)).names, ["1"]);
}

#[test]
fn statements_past_a_limit_are_refused() {
    let doubling: String = (0..60).map(|n| format!(", a{n} + a{n} AS a{}", n + 1)).collect();
    for (sql, limit) in [
        (format!("SELECT 1{}", " ".repeat(1 << 20)), "bytes of text"),
        (format!("SELECT {}", nest("(", "1", ")", 100_000)), "nesting"),
        (format!("SELECT {}1", "NOT ".repeat(5000)), "nesting"),
        (format!("SELECT 1{}", "+1".repeat(2000)), "nesting"),
        (format!("SELECT (1{})[1]", "+1".repeat(100_000)), "nesting"),
        (format!("SELECT 1{}", ",1".repeat(200_000)), "tokens"),
        (format!("SELECT 1{}", "::INT".repeat(5000)), "nesting"),
        (format!("SELECT 'a'{}", "[1]".repeat(2000)), "nesting"),
        (format!("SELECT 1{}", " EXCEPT SELECT 1".repeat(2000)), "nesting"),
        (format!("SELECT 1 FROM wallets{}", ", wallets".repeat(5000)), "nesting"),
        (format!("SELECT {}", nest("1 IN ((SELECT ", "1", "), 1)", 2000)), "nesting"),
        (
            format!("SELECT {}", nest("CASE ", "1", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 100)),
            "nodes",
        ),
        (format!("SELECT {} FROM wallets", nest("nullif(", "amount", ", 1)", 100)), "nodes"),
        (format!("SELECT amount AS a0{doubling} FROM wallets"), "nodes"),
        (format!("SELECT 1{}", " OR 1".repeat(30_000)), "ANDs and ORs"),
        (format!("SELECT 1 FROM wallets GROUP BY CUBE ({})", "1, ".repeat(30)), "grouping sets"),
    ] {
        let error = failure(&sql);
        assert!(error.cause().contains(limit), "{}: {error}", &sql[..40]);
    }
    let views: Vec<_> =
        (0..40).map(|n| (format!("v{}", n + 1), format!("SELECT 1 FROM v{n} a, v{n} b"))).collect();
    let views: Vec<_> =
        views.iter().map(|(name, sql)| (&**name, &**sql)).chain([("v0", "SELECT 1")]).collect();
    let error = bind_with("FROM v40", &[], &views).map(|query| query.names).unwrap_err();
    assert!(error.cause().contains("tables and SELECTs"), "{error}");
}

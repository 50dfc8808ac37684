//! What functions promise beyond their answers in UTC, which are compared with DuckDB elsewhere.

use planwright_types::{
    ColumnIds, Context, ErrorKind, Expr, Kind, Result, Type, Value, Zone, build, eval, functions,
};

fn text(value: &str) -> Expr {
    build::string(value)
}

fn number(value: i32) -> Expr {
    build::number(&value.to_string()).unwrap()
}

fn typed(value: &str, ty: Type) -> Expr {
    build::cast(text(value), &ty, false).unwrap()
}

fn column(ty: Type) -> Expr {
    ColumnIds::default().column(ty).expr()
}

fn call(name: &str, args: Vec<Expr>) -> Expr {
    functions::call(name, args, &Context::PLAIN).unwrap()
}

fn shown(name: &str, args: Vec<Expr>, context: &Context) -> Result<String> {
    let expr = build::cast(functions::call(name, args, context)?, &Type::Varchar, false)?;
    Ok(eval::constant(&expr, context)?.as_text().unwrap_or("NULL").to_owned())
}

#[test]
fn a_result_past_the_budget_is_refused() {
    let small = Context { max_bytes: 1000, ..Context::PLAIN };
    let long = || text(&"a".repeat(600));
    let list = || call("list_value", vec![long()]);
    let calls = [
        ("repeat", vec![text("ab"), Value::bigint(i64::MAX).into()]),
        ("lpad", vec![text("a"), number(i32::MAX), text("é")]),
        ("replace", vec![long(), text("a"), long()]),
        ("regexp_replace", vec![long(), text("a"), long(), text("g")]),
        ("||", vec![long(), long()]),
        ("concat_ws", vec![long(), text("a"), text("b"), text("c")]),
        ("hex", vec![long()]),
        ("string_split", vec![long(), text("a")]),
        ("printf", vec![text("%60000d"), number(1)]),
        ("range", vec![Value::bigint(i64::MAX).into()]),
        ("list_concat", vec![list(), list()]),
        ("array_to_string", vec![call("range", vec![number(3)]), long()]),
    ];
    for (name, args) in calls {
        let expr = functions::call(name, args, &small).unwrap();
        assert_eq!(
            eval::constant(&expr, &small).unwrap_err().kind(),
            ErrorKind::Resources,
            "{name}"
        );
    }
}

#[test]
fn a_call_can_fail_only_if_some_row_could_make_it() {
    let (texts, integers) = (|| column(Type::Varchar), || column(Type::BigInt));
    assert!(!call("substring", vec![texts(), number(1), number(2)]).can_fail());
    assert!(call("substring", vec![texts(), integers()]).can_fail());
    assert!(!call("~~", vec![texts(), texts()]).can_fail());
    assert!(call("like_escape", vec![texts(), texts(), text("$")]).can_fail());
    assert!(!call("regexp_matches", vec![texts(), text("a+")]).can_fail());
    assert!(call("regexp_matches", vec![texts(), texts()]).can_fail());
    assert!(!call("year", vec![column(Type::Date)]).can_fail());
    assert!(call("abs", vec![integers()]).can_fail());
}

#[test]
fn a_call_that_can_answer_for_null_is_not_strict() {
    let is_strict = |name| {
        let expr = call(name, vec![column(Type::Varchar), column(Type::Varchar)]);
        matches!(expr.kind, Kind::Call(function) if function.strict)
    };
    assert!(is_strict("||"));
    for name in ["concat", "concat_ws", "greatest", "list_value", "string_split"] {
        assert!(!is_strict(name), "{name}");
    }
    assert!(call("random", vec![]).is_volatile());
}

#[test]
fn an_unknown_name_is_refused_with_the_nearest() {
    let error = functions::call("date_trnuc", vec![], &Context::PLAIN).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(
        error.cause().contains("date_trnuc") && error.next().ends_with("date_trunc"),
        "{error}"
    );
    assert!(functions::names().contains(&"date_trunc"));
}

/// The expected texts are DuckDB's. New York's clocks changed on 8 March and 1 November 2020.
#[test]
fn instants_follow_the_statements_zone() {
    let context = Context { zone: Zone::named("America/New_York").unwrap(), ..Context::PLAIN };
    let (at, span) = (|it| typed(it, Type::TimestampTz), |it| typed(it, Type::Interval));
    let cases = [
        ("+", vec![at("2020-03-07 02:30"), span("1 day")], "2020-03-08 03:30:00-04"),
        ("+", vec![at("2020-10-31 01:30"), span("1 day")], "2020-11-01 01:30:00-04"),
        ("-", vec![at("2020-03-09 12:00"), span("1 day 24 hours")], "2020-03-07 12:00:00-05"),
        ("-", vec![at("2020-03-09"), at("2020-03-07 01:00")], "1 day 22:00:00"),
        ("date_diff", vec![text("hour"), at("2020-03-08"), at("2020-03-09")], "23"),
        ("date_trunc", vec![text("hour"), at("2020-11-01 05:30:00+00")], "2020-11-01 01:00:00-05"),
        (
            "date_trunc",
            vec![text("minute"), at("2020-11-01 05:30:00+00")],
            "2020-11-01 01:30:00-04",
        ),
        ("time_bucket", vec![span("1 day"), at("2020-03-09 12:00")], "2020-03-08 20:00:00-04"),
        ("strftime", vec![at("2020-01-01"), text("%z %Z")], "-05 America/New_York"),
        ("current_date", vec![], "1969-12-31"),
    ];
    for (name, args, expected) in cases {
        assert_eq!(shown(name, args, &context).unwrap(), expected, "{name}");
    }
}

#[test]
fn the_manual_lists_every_function() {
    let manual = include_str!("../../../../../docs/engine-sql.md");
    let listed = manual.split("```text").nth(1).unwrap().split("```").next().unwrap();
    let mut names = planwright_types::functions::names();
    names.retain(|name| name.starts_with(char::is_alphabetic));
    assert_eq!(listed.split_whitespace().collect::<Vec<_>>().join(" "), names.join(" "));
}

//! What `export` refuses in every form, and what `check` then says.

use std::fs;

use planwright_base::problem::{Warning, WarningCode};
use planwright_store::{RowCheck, ValueCheck};
use planwright_testbed::program;

use crate::shop::{NEWEST, Shop, TWO_SAMPLES, server};
use crate::support::{Ended, warns};

const LOCK: &str = "planwright.lock";

fn tuned() -> Shop<'static> {
    Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"))
}

fn print(shop: &Shop, form: &str, more: &[&str]) -> Ended {
    shop.desk.run(&[&["export", "--as", form], more].concat())
}

#[track_caller]
fn assert_no_rows(shop: &Shop, more: &[&str], cause: &str) {
    assert_eq!(print(shop, "hint-table", more).exits(2).says(cause).stdout, "");
    assert!(!shop.export(more).exits(2).says(cause).stdout.contains("INSERT"));
    shop.export(&[more, &["--apply"]].concat()).exits(2).says(cause);
}

#[track_caller]
fn assert_refused(shop: &Shop, more: &[&str], cause: &str) {
    assert_eq!(print(shop, "sql", more).exits(2).says(cause).stdout, "");
    assert_no_rows(shop, more, cause);
    shop.check(more).exits(1).has_statuses(&["refused"]).says(cause);
}

#[test]
fn no_option_deploys_an_edited_or_a_harmful_plan() {
    const ALL: &[&str] = &["--allow-single-sample", "--allow-varying-rows"];
    let shop = tuned();
    let lock = shop.desk.read(LOCK);
    shop.desk.write(LOCK, lock.replace("hint = \"", "hint = \"Set(geqo off) "));
    assert_refused(&shop, ALL, "edited after its proof");

    shop.desk.write(LOCK, &lock);
    shop.forge(|entry| entry.evidence.other_parameters = ValueCheck::Harmed);
    assert_refused(&shop, ALL, "measured to do harm");
    assert_eq!(shop.hints(), "");

    // It was deployed before the harm was known.
    shop.desk.write(LOCK, &lock);
    shop.export(&["--apply"]).exits(0);
    shop.forge(|entry| entry.evidence.other_literals = ValueCheck::Harmed);
    assert_no_rows(&shop, ALL, "harms other values of its literals");
    shop.export(&["--apply"]).exits(2).says("rows of an earlier apply stay");
    shop.check(ALL).exits(1).has_statuses(&["refused"]).says("--undo");
    shop.export(&["--undo", "--apply"]).exits(0);
    shop.check(&[]).exits(0);
}

#[test]
fn a_row_for_one_set_of_constants_needs_the_flag_and_names_the_harm_to_others() {
    let shop = Shop::tuned(&crate::shop::NEWEST.replace("$1", "1"));
    shop.forge(|entry| {
        entry.evidence.other_literals = ValueCheck::Harmed;
        entry.warnings.push(Warning::new(WarningCode::HarmsConstant, "a common value is slower"));
    });
    assert_no_rows(&shop, &[], "harms other values of its literals");
    let applied = shop.export(&["--apply", "--allow-single-sample", "--json"]).exits(0);
    assert!(warns(&applied.queries()[0], "harms_constant"), "{}", applied.stdout);
    assert!(warns(&shop.check(&[]).exits(0).queries()[0], "harms_constant"));
}

#[test]
fn rows_that_may_vary_are_deployed_only_on_request_and_the_refusal_names_the_tie_breaker() {
    let shop = Shop::deployed();
    shop.forge(|entry| {
        entry.evidence.row_check = RowCheck::MayVary;
        entry.warnings.push(Warning::new(WarningCode::RowsMayVary, "add orders.id to ORDER BY"));
    });
    assert_refused(&shop, &[], "add orders.id to ORDER BY");
    let printed = print(&shop, "sql", &["--allow-varying-rows"]).exits(0).stdout;
    assert!(printed.contains("-- warning: its rows may depend on the plan"), "{printed}");
    shop.export(&["--apply", "--allow-varying-rows"]).exits(0);
    assert!(warns(&shop.check(&[]).exits(0).queries()[0], "rows_may_vary"));
}

#[test]
fn what_was_not_judged_is_said_and_needs_the_flag_for_the_table() {
    let shop = tuned();
    shop.forge(|entry| entry.evidence.other_parameters = ValueCheck::NotJudged);
    assert_no_rows(&shop, &[], "its parameters were not judged");
    assert!(print(&shop, "sql", &[]).exits(0).stdout.contains("its parameters were not judged"));
    shop.export(&["--apply", "--allow-single-sample"]).exits(0).says("were not judged");
    assert!(warns(&shop.check(&[]).exits(0).queries()[0], "values_not_judged"));

    let raced = &shop.check(&["--race"]).exits(0).queries()[0];
    assert!(raced["renewed"] == true && !warns(raced, "values_not_judged"), "{raced}");
}

#[test]
fn one_set_of_constants_is_refused_without_a_server_too_and_the_others_are_printed() {
    let single = NEWEST.replace("$1", "1").replace(", total", "");
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST};\n{single}"));
    shop.db.sql(&print(&shop, "hint-table", &[]).exits(1).says("q:2: it was proven on one").stdout);
    assert!(shop.is_steered(&NEWEST.replace("$1", "1")) && !shop.is_steered(&single));

    shop.db.sql(&print(&shop, "hint-table", &["--allow-single-sample"]).exits(0).stdout);
    assert!(shop.is_steered(&single));
    shop.check(&[]).exits(1).has_statuses(&["holds", "refused"]);
    shop.check(&["--allow-single-sample"]).exits(0);
}

/// Runs `script` after `setup`, in a transaction that never commits, and gives its error.
pub fn error_of(shop: &Shop, setup: &str, script: &str) -> String {
    let script = script.replacen("BEGIN;", "", 1).replace("COMMIT;", "");
    let ended = program("psql")
        .args(["-Xq", &shop.db.url(), "-c", &format!("BEGIN; {setup}; {script}")])
        .output();
    String::from_utf8(ended.unwrap().stderr).unwrap()
}

#[test]
fn the_printed_sql_makes_the_servers_refusals_where_it_runs() {
    let shop = tuned();
    let script = print(&shop, "hint-table", &[]).exits(0).stdout;
    assert_eq!(error_of(&shop, "", &script), "");
    let id = shop.query_id(&NEWEST.replace("$1", "1"));
    for (change, cause) in [
        ("ALTER TABLE orders ADD note text", "the definition of public.orders has changed"),
        ("DROP INDEX orders_warehouse_id_idx", "the indexes of public.orders have changed"),
        ("CREATE INDEX ON orders (total)", "the indexes of public.orders have changed"),
        ("DROP TABLE orders", "public.orders is gone"),
        ("SET random_page_cost = 1.1", "random_page_cost is 1.1, and was the default"),
        (
            "UPDATE pg_class SET reltuples = 9 WHERE relname = 'orders'",
            "public.orders has grown or shrunk",
        ),
        ("CREATE SCHEMA postgres; CREATE TABLE postgres.orders (LIKE orders)", "now another table"),
        (
            &format!("INSERT INTO hint_plan.hints VALUES (900, {id}, '', 'SeqScan(x)')"),
            "another hint",
        ),
    ] {
        let error = error_of(&shop, change, &script);
        assert!(error.contains(cause), "{change}: {error}");
    }

    let elsewhere = Shop::on(server(), "");
    for script in [&script, &shop.export(&[]).stdout] {
        assert!(error_of(&elsewhere, "", script).contains("proven on another database"));
    }

    shop.forge(|entry| entry.evidence.proven_at = "2020-01-01T00:00:00Z".into());
    let script = print(&shop, "hint-table", &[]).exits(0).stdout;
    assert!(error_of(&shop, "", &script).contains("public.orders was analyzed after the proof"));
}

#[test]
fn without_the_private_file_nothing_holds_but_the_rows_are_watched_and_can_be_undone() {
    let shop = Shop::deployed();
    fs::remove_file(shop.desk.path("planwright.lock.private")).unwrap();
    for more in [&[][..], &["--retire"]] {
        let checked = shop.check(more).exits(1).has_statuses(&["unchecked"]);
        assert_eq!(checked.says("no planwright.lock.private").queries()[0]["in_hint_table"], true);
    }
    assert_no_rows(&shop, &[], "no planwright.lock.private");
    let printed = print(&shop, "sql", &[]).exits(0).says("samples were not checked").stdout;
    assert!(printed.contains(NEWEST), "{printed}");

    shop.db.sql("DELETE FROM hint_plan.hints WHERE id = 1");
    shop.check(&[]).exits(1).has_statuses(&["not_applied"]);
    shop.db.sql("ALTER TABLE orders ADD note text");
    shop.check(&[]).exits(1).has_statuses(&["stale"]);
    shop.export(&["--undo", "--apply"]).exits(0);
    assert_eq!(shop.hints(), "");
}

#[test]
fn no_form_prints_a_captured_sample() {
    let sql = NEWEST.replace("ORDER", "AND status <> $2 AND status <> 'void' ORDER");
    let samples = "-- params: [1, \"MARK_a\"]\n-- params: [2, \"MARK_b\"]";
    let shop = Shop::tuned(&format!("-- captured by planwright\n{samples}\n{sql}"));
    shop.forge(|entry| entry.warnings.push(Warning::new(WarningCode::NoRows, "with \"MARK_row\"")));
    for ended in [
        print(&shop, "sql", &[]).exits(0),
        print(&shop, "hint-table", &["--allow-single-sample"]).exits(2).says("captured values"),
        shop.export(&["--allow-single-sample"]).exits(0),
        shop.export(&["--allow-single-sample", "--json"]).exits(0),
    ] {
        let printed = ended.stdout + &ended.stderr;
        assert!(!printed.contains("MARK") && !printed.contains("-- params"), "{printed}");
    }
    fs::remove_file(shop.desk.path("planwright.lock.private")).unwrap();
    assert_eq!(print(&shop, "sql", &[]).exits(2).says("lacks its literals").stdout, "");
}

#[cfg(feature = "engine")]
#[test]
fn the_engine_takes_no_plan_that_export_refuses() {
    let sql = "/*+ NestLoop(a b) */ SELECT count(*) FROM t a JOIN t b ON a.n = b.n";
    let desk = crate::support::Desk::with(sql);
    fs::create_dir(desk.path("db")).unwrap();
    desk.add_parquet("db/t.parquet", "SELECT n FROM generate_series(1, 3000) t(n)");
    desk.tune("db", &[]).has_statuses(&["tuned"]);
    let query = || desk.run(&["query", "--db", "db", "--lock", LOCK, sql]).exits(0);
    assert!(!query().stderr.contains("is not used"));
    let lock = desk.read(LOCK);
    for (from, to, cause) in [
        ("hint = \"", "hint = \"SeqScan(a) ", "edited"),
        ("other_parameters = \"unharmed\"", "other_parameters = \"harmed\"", "do harm"),
        ("row_check = \"same\"", "row_check = \"may_vary\"", "may change the rows"),
    ] {
        desk.write(LOCK, lock.replace(from, to));
        query().says("is not used").says(cause);
        desk.run(&["check", "--db", "db", "--json"]).exits(1).has_statuses(&["refused"]);
    }
}

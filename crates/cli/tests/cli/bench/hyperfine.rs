//! The options around a run: those that `bench` shares with hyperfine, and `--filter`.

use super::commands::bench;
use super::eventually;
use crate::support::{Desk, warns};

#[test]
fn ignoring_failure_still_compares_output_and_fails_a_crash() {
    let commands = ["echo 1; exit 2", "echo 1", "echo 2", "echo 1; kill -SEGV $$"];
    let ended = bench(&Desk::with(""), &[&commands[..], &["-i", "-r", "1"]].concat()).exits(1);
    let ended = ended.has_results(&["measured", "measured", "disqualified", "failed"]);
    ended.says("`echo 1; exit 2` exits with status 2, which is ignored");
    bench(&Desk::with(""), &["-i", "-r", "1", "cat missing", "head missing"])
        .exits(0)
        .says("nothing shows that the variants do the same work");
}

#[test]
fn a_scan_fills_its_parameter() {
    let scan = ["-P", "n", "-0.1", "0.1", "-D", "0.1", "-r", "1", "true {n}"];
    let variants = bench(&Desk::with(""), &scan).exits(0).of_results("variant");
    assert_eq!(variants, ["true -0.1", "true 0.0", "true 0.1"]);
}

#[test]
fn one_setup_and_its_cleanup_run_once_around_everything() {
    let desk = Desk::with("");
    let around = ["-s", "printf '(' >> log", "-c", "printf ')' >> log", "-r", "2"];
    bench(&desk, &[&around[..], &["printf x >> log"; 2]].concat()).exits(0);
    assert_eq!(desk.read("log"), "(xxxxxxx)");
}

#[test]
fn setups_that_overwrite_each_other_are_not_raced_against_themselves() {
    let desk = Desk::with("");
    let setup = "[ ! -e built ] && echo elapsed_ns: {n}000000 > built";
    let flags = ["-L", "n", "4,1", "-s", setup, "-c", "rm built", "--timing", "own", "cat built"];
    let ended = bench(&desk, &flags).exits(0);
    assert_eq!(ended.of_results("median_ms"), [4.0, 1.0]);
    ended.says("The setups differ");
    assert!(!desk.path("built").exists());
}

#[test]
fn a_failed_setup_fails_its_command_and_a_failed_cleanup_is_told() {
    let flags = ["-s", "true", "-s", "echo oops >&2; exit 4", "-c", "exit 5", "-r", "1", ":", ":"];
    let ended = bench(&Desk::with(""), &flags).exits(1).has_results(&["measured", "failed"]);
    ended.says("setup command exited with status 4").says("cleanup command exited with status 5");
}

#[test]
fn ctrl_c_still_cleans_up() {
    let desk = Desk::with("");
    let running = desk.start(&["bench", "-c", "rm stalled", "true", "touch stalled; sleep 600"]);
    eventually("it stalls", || desk.path("stalled").exists());
    running.press_ctrl_c();
    running.end().exits(130);
    assert!(!desk.path("stalled").exists());
}

#[test]
fn every_run_reads_the_input_from_its_start() {
    let desk = Desk::with("");
    desk.write("a b.txt", "line\n");
    bench(&desk, &["--input", "a b.txt", "-N", "-r", "2", "echo line", "cat"]).exits(0);
    bench(&desk, &["--input", "null", "-r", "1", "true", "cat"]).exits(0);
}

#[test]
fn shown_output_leaves_the_json_whole() {
    let desk = Desk::with("");
    let flags = ["--show-output", "-r", "1", "expr 40 + 2", "echo $((6 * 7)); expr 9 \\* 11 >&2"];
    let ended = desk.run(&[&["bench"], &flags[..]].concat()).exits(0);
    assert!(ended.stdout.starts_with(&"42\n".repeat(5)) && ended.stderr.contains("99\n"));
    assert!(bench(&desk, &flags).has_results(&["measured"; 2]).stderr.starts_with("42\n"));
}

#[test]
fn outputs_are_compared_through_a_filter() {
    let desk = Desk::with("");
    let commands = ["seq 9999 | gzip -1", "seq 9999 | gzip -9", "seq 9998 | gzip", "seq 9999"];
    bench(&desk, &[commands[0], commands[1], "-r", "1"]).exits(1);
    bench(&desk, &[&commands[..], &["--filter", "gzip -d", "-r", "2"]].concat())
        .has_results(&["measured", "measured", "disqualified", "failed"])
        .says("    -9999")
        .says("its filter command exited with status 1");
    let each = ["--filter", "gzip -d", "--filter", "cat", "-r", "1", commands[0], commands[3]];
    bench(&desk, &each).exits(0);
}

#[test]
fn a_large_output_goes_through_the_filter_in_timed_runs_too() {
    let stale = "if [ -e stale ]; then seq 900000 | tr 1 2; else seq 900000; fi; : > stale";
    let ended = bench(&Desk::with(""), &["--filter", "cksum", "-r", "1", "seq 900000", stale]);
    assert!(warns(&ended.has_results(&["measured", "disqualified"]).json(), "large_output"));
}

#[test]
fn a_bench_file_has_the_same_keys() {
    let desk = Desk::with("");
    let file = r#"
        runs = 1
        ignore_failure = true
        defaults = { setup = "seq 3 > in", cleanup = "rm in", input = "in", filter = "sort" }
        variant = [{ name = "up", run = "cat" }, { name = "down", run = "tac; exit 1" }]"#;
    desk.write("bench.toml", file);
    let ended = bench(&desk, &["-f", "bench.toml"]).exits(0).has_results(&["measured"; 2]);
    assert!(!warns(&ended.json(), "no_output") && !desk.path("in").exists());
}

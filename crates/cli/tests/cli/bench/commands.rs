//! `bench` on commands from the command line.

use serde_json::{Value, json};

use super::{eventually, has_ended};
use crate::support::{Desk, Ended, warns};

pub fn bench(desk: &Desk, arguments: &[&str]) -> Ended {
    desk.run(&[&["bench", "--json"], arguments].concat())
}

#[test]
fn a_variant_without_the_reference_s_answer_gets_no_figure() {
    let variants = ["echo 2", "echo 1; exit 3", "echo 1; kill -SEGV $$", "no-such-program"];
    let ended = bench(&Desk::with(""), &[&["echo 1"], &variants[..]].concat()).exits(1);
    let ended =
        ended.has_results(&["measured", "disqualified", "disqualified", "failed", "failed"]);
    for field in ["median_ms", "ratio", "peak_rss_bytes", "mean"] {
        let values = ended.of_results(field);
        assert!(values[0].is_number() && values[1..].iter().all(Value::is_null), "{field}");
    }
    ended.says("    -1\n    +2").says("(3, not 0)").says("SIGSEGV").says("was not found");
}

#[test]
fn a_wrong_answer_in_a_timed_run_takes_the_earlier_times_back() {
    let flaky = "echo >> runs; [ $(wc -l < runs) = 5 ] || echo 1";
    let ended = bench(&Desk::with(""), &["echo 1", flaky]).exits(1).says("in a later run");
    assert_eq!(ended.has_results(&["measured", "disqualified"]).of_results("runs")[1], 0);
}

#[test]
fn a_reference_that_varies_takes_the_blame_until_its_line_is_ignored() {
    let (desk, command) = (Desk::with(""), "echo 1; echo pid $$");
    let ended =
        bench(&desk, &[command, command]).exits(1).has_results(&["disqualified", "not_run"]);
    assert!(warns(&ended.json(), "reference_varies"));
    let ended = bench(&desk, &[command, "echo 1", "--ignore-lines", "^pid ", "--runs", "2"]);
    assert!(warns(&ended.exits(0).has_results(&["measured"; 2]).json(), "too_few_runs"));
}

#[test]
fn own_times_give_the_verdicts_and_are_never_mixed_with_the_wall_s() {
    let commands = [
        "echo elapsed_ns: 2000000",
        "echo elapsed_ns: 2600000",
        "echo elapsed_ns: 1000000 >&2",
        "echo elapsed_ns: 2020000",
        "true",
    ];
    let ended = bench(&Desk::with(""), &[&commands[..], &["--timing", "own"]].concat()).exits(1);
    assert_eq!(
        json!(ended.of_results("verdict")),
        json!([null, "slower", "faster", "equivalent", null])
    );
    assert_eq!(json!(ended.of_results("median_ms")), json!([2.0, 2.6, 1.0, 2.02, null]));
    assert_eq!(ended.of_results("ratio")[2], 0.5);
    ended.says("printed no line `elapsed_ns: N`");
}

#[test]
fn peak_memory_has_a_short_spike_and_none_of_ours() {
    let spike = "dd if=/dev/zero of=/dev/null bs=200M count=1";
    let ended = bench(&Desk::with(""), &["-N", "--runs", "1", "true", spike]).exits(0);
    let peaks = ended.of_results("peak_rss_bytes");
    let [idle, spike] = [0, 1].map(|at| peaks[at].as_u64().unwrap() >> 20);
    assert!(idle < 4 && (200..220).contains(&spike), "{idle} and {spike} MiB");
}

#[test]
fn a_command_that_hangs_is_ended_with_its_children() {
    let desk = Desk::with("");
    let hangs = "sleep 600 & echo $! > child; setsid sleep 600 & echo $! > escaped; wait";
    let ended = bench(&desk, &["true", hangs, "--timeout", "2s", "--runs", "1"]).exits(1);
    ended.has_results(&["measured", "failed"]).says("timeout of 2s");
    eventually("both end", || has_ended(&desk, "child") && has_ended(&desk, "escaped"));
}

#[test]
fn a_difference_at_the_end_of_a_large_output_is_shown() {
    let ends = ["a", "a", "b"].map(|end| format!("seq 900000; echo {end}"));
    let ended = bench(&Desk::with(""), &[&ends[0], &ends[1], &ends[2], "--runs", "1"]).exits(1);
    let ended = ended.has_results(&["measured", "measured", "disqualified"]);
    assert!(warns(&ended.says("     900000\n    -a\n    +b").json(), "large_output"));
}

#[test]
fn a_large_output_is_still_held_to_the_reference_while_it_is_timed() {
    let piped = "[ -p /dev/stdout ] && seq 900000";
    let lazy = "[ -e lazy ] || seq 900000; : > lazy";
    let stale = "if [ -e stale ]; then seq 900000 | tr 1 2; else seq 900000; fi; : > stale";
    bench(&Desk::with(""), &["seq 900000", piped, lazy, stale, "--runs", "1"])
        .exits(1)
        .has_results(&["measured", "measured", "disqualified", "disqualified"]);
}

#[test]
fn an_export_does_not_replace_a_link() {
    let desk = Desk::with("");
    std::os::unix::fs::symlink("target", desk.path("link")).unwrap();
    bench(&desk, &["true", "true", "--runs", "1", "--export-csv", "link"]).exits(0);
    assert!(desk.path("link").is_symlink() && desk.read("target").starts_with("command,"));
}

#[test]
fn commands_that_only_complain_are_not_raced() {
    let ended = bench(&Desk::with(""), &["cat missing", "head missing"]).exits(1);
    ended.has_results(&["failed", "not_run"]);
}

#[test]
fn ctrl_c_keeps_what_was_measured() {
    let desk = Desk::with("");
    let stalls = "echo >> runs; [ $(wc -l < runs) -lt 5 ] || { echo $$ > stalled; sleep 600; }";
    let running = desk.start(&["bench", "true", stalls, "--json", "--out", "run"]);
    eventually("it stalls", || desk.path("stalled").metadata().is_ok_and(|it| it.len() > 0));
    running.press_ctrl_c();
    running.press_ctrl_c();
    let ended = running.end().exits(130).has_results(&["measured"; 2]);
    assert_eq!(ended.of_results("runs")[1], 3);
    assert!(
        has_ended(&desk, "stalled")
            && desk.read("run/bench.json").contains("\"interrupted\": true")
    );
}

#[test]
fn hyperfine_s_flags_mean_the_same() {
    let desk = Desk::with("");
    let flags = ["-L", "n", r"1,2\,3", "--prepare", "echo {n} >> prepared", "-w", "2", "-r", "3"];
    let ended = bench(&desk, &[&flags[..], &["echo {n}", "printf '%s\\n' {n}"]].concat()).exits(0);
    assert_eq!(ended.of_results("program"), ["n=1", "n=1", "n=2,3", "n=2,3"]);
    assert_eq!(ended.of_results("runs"), [3; 4]);
    // For each value: three runs to verify, and five of each command.
    assert_eq!(desk.read("prepared").matches("2,3\n").count(), 13);
    let ended = bench(&desk, &["-N", "-L", "n", "1,2", "-r", "1", "echo {n} > file"]).exits(1);
    assert_eq!(ended.says("+2 > file").of_results("variant"), ["echo 1 > file", "echo 2 > file"]);
}

#[test]
fn names_stay_text_and_passwords_stay_out() {
    let desk = Desk::with("");
    let names = ["-n", "=1+1", "-n", "a|b <i>", "-r", "1", "--out", "run"];
    let files = ["--export-csv", "a.csv", "--export-markdown", "a.md", "--export-json", "a.json"];
    let commands = ["PGPASSWORD=hunter2 true", "echo postgres://me:hunter2@db/app '```'"];
    let ended = bench(&desk, &[&names[..], &files, &commands].concat()).exits(1);
    assert!(desk.read("a.csv").contains(",'=1+1,measured,"));
    assert!(desk.read("a.md").contains(r"| a\|b \<i\> | disqualified |"));
    assert!(desk.read("a.md").contains("\n    +postgres://me:***@db/app ```\n"));
    assert!(!desk.any_file_holds("hunter2") && !(ended.stdout + &ended.stderr).contains("hunter2"));
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let desk = Desk::with("");
    for (more, message) in [
        (&[][..], "nothing to compare"),
        (&[" "], "a command is empty"),
        (&["true", "--ignore-lines", "(a"], "unclosed group"),
        (&["echo 'a", "-N"], "open quote"),
        (&["true", "-L", "n", "1,2"], "no command uses the parameter n"),
        (&["true", "--input", "absent"], "cannot read"),
        (&["true", "--input", "."], "not a plain file"),
        (&["echo {n}", "-P", "n", "2", "1"], "is empty"),
        (&["true", "-s", "a", "-s", "b", "-s", "c"], "--setup does not match"),
        (&["true", "--export-csv", "no/a.csv"], "cannot write"),
    ] {
        bench(&desk, &[&["touch ran"], more].concat()).exits(2).says(message).has_results(&[]);
    }
    assert!(!desk.path("ran").exists());
}

//! `profile`

use std::process::Command;

use serde_json::Value;

use super::{each, eventually, has_ended};
use crate::support::{Desk, warns};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/profile");
/// The first is perf wherever that works.
const SAMPLERS: [&[&str]; 2] = [&["profile", "--json"], &["profile", "--json", "--sampler=ptrace"]];

fn share(profile: &Value, name: &str) -> f64 {
    let mut buckets = profile["buckets"].as_array().unwrap().iter();
    buckets.find(|bucket| bucket["name"] == name).unwrap()["share"].as_f64().unwrap()
}

#[test]
fn both_samplers_find_a_known_split_beside_a_thread_that_nothing_waits_for() {
    let desk = Desk::with("");
    let mut rustc = Command::new("rustc");
    rustc.args(["-O", &format!("{EXAMPLE}/split.rs"), "-o"]).arg(desk.path("split"));
    assert!(rustc.status().unwrap().success());
    let rules = std::fs::read_to_string(format!("{EXAMPLE}/rules.toml")).unwrap();
    let rules = rules.replace("printing", "<printing>; 1");
    desk.write("rules.toml", format!("background_threads = ['^helper$']\n{rules}"));
    for sampler in SAMPLERS {
        let flags = ["--rules=rules.toml", "--frequency=1499", "--flamegraph=a.svg", "--"];
        let command = ["sh", "-c", "./split --helper && ./split | cat"];
        let profile = desk.run(&[sampler, &flags, &command].concat()).exits(0).json();
        for (name, known) in [("parsing", 0.6), ("solving", 0.3), ("<printing>; 1", 0.1)] {
            assert!((share(&profile, name) - known).abs() < 0.1, "{name} in {profile:#}");
        }
        assert_eq!(each(&profile["background"], "thread"), ["helper"]);
        let svg = desk.read("a.svg");
        assert!(svg.contains("split::solve") && svg.contains("[&lt;printing&gt;, 1]"));
    }
}

#[test]
fn a_stripped_program_is_named_as_the_reason() {
    let desk = Desk::with("");
    desk.write("spin.c", "int main(void) { for (volatile int i = 0; i < 100000000; i++); }");
    let mut cc = Command::new("cc");
    cc.arg("-s").arg(desk.path("spin.c")).arg("-o").arg(desk.path("spin"));
    assert!(cc.status().unwrap().success());
    for sampler in SAMPLERS {
        let ended = desk.run(&[sampler, &["--", "./spin"]].concat()).exits(0);
        assert!(warns(&ended.says("`spin`, where no symbol").json(), "unattributed"));
    }
}

#[test]
fn ctrl_c_ends_the_command_and_keeps_its_samples() {
    let busy = "i=0; while :; do i=$((i + 1)); [ $i != 100000 ] || echo $$ > busy; done";
    for sampler in SAMPLERS {
        let desk = Desk::with("");
        let running = desk.start(&[sampler, &["--", "sh", "-c", busy]].concat());
        eventually("it works", || desk.path("busy").metadata().is_ok_and(|it| it.len() > 0));
        running.press_ctrl_c();
        assert!(running.end().exits(130).json()["samples"].as_u64().unwrap() > 0);
        assert!(has_ended(&desk, "busy") && desk.path("planwright-runs/profile.svg").exists());
    }
}

#[test]
fn a_command_that_fails_or_hangs_is_a_finding() {
    let desk = Desk::with("");
    for sampler in SAMPLERS {
        let ended = desk.run(&[sampler, &["--", "sh", "-c", "echo oops >&2; exit 7"]].concat());
        assert_eq!(ended.exits(1).says("oops").json()["exit_code"], 7);
        // The shorter one passes while the sampler is still starting.
        for timeout in ["1s", "1ms"] {
            let ended =
                desk.run(&[sampler, &["--timeout", timeout, "--", "sleep", "600"]].concat());
            let profile = ended.exits(1).says(&format!("timeout of {timeout}")).json();
            assert!(warns(&profile, "did_not_succeed"));
        }
    }
}

#[test]
fn bad_input_is_named() {
    let desk = Desk::with("");
    desk.run(&["profile", "--", "no-such-program"]).exits(2).says("there is no program");
    desk.run(&["profile", "--threads=2", "--", "true"]).exits(2).says("need --db");
    desk.write("rules.toml", "[[bucket]]\nname = 'a'\nsymbol = ['a']");
    let ended = desk.run(&["profile", "--rules=rules.toml", "--", "true"]).exits(2);
    ended.says("rules.toml:3: there is no key `symbol`").says("`symbols`");
}

#[cfg(feature = "engine")]
#[test]
fn the_engine_s_profile_states_its_limits_and_outlives_a_bad_statement() {
    let desk =
        Desk::with("SELECT n % 1000, count(*) FROM range(300000) t(n) GROUP BY 1;\nSELECT x;");
    let flags =
        ["profile", "q.sql", "--db=.", "--memory=256MB", "--threads=1", "--time=1s", "--json"];
    let profile = desk.run(&flags).exits(1).says("failed: q:2").json();
    assert_eq!(profile["engine"]["memory_bytes"], 256 << 20);
    assert_eq!(profile["engine"]["threads"], 1);
    assert!(share(&profile, "aggregation") > 0.0 && share(&profile, "expressions") > 0.0);
    desk.write("q.sql", "SELECT x");
    desk.run(&flags).exits(2).says("error: q: ");
}

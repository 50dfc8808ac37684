//! `bench -f`

use serde_json::{Value, json};

use super::each;
use crate::support::{Desk, Ended, warns};

/// Each build writes a script that prints its program's name and its variant's time.
const MATRIX: &str = r#"timing = "own"

[defaults]
toolchain = "sh"
build = "echo built {variant}; touch {out}/a.o; echo echo {program}\\; echo elapsed_ns: {ns} > {artifact}"
artifact = "{out}/script"
run = "echo >> runs; sh {artifact}"

[[program]]
name = "p"

[[program]]
name = "q"

[[variant]]
name = "base"
vars.ns = 1000

[[variant]]
name = "it's one; step"
vars.ns = 700

[[variant]]
name = "whole"
vars.ns = 600
"#;

fn desk(more: &str) -> Desk {
    let desk = Desk::with("");
    desk.write("bench.toml", format!("{MATRIX}\n{more}"));
    desk
}

fn bench(desk: &Desk, more: &[&str]) -> Ended {
    desk.run(&[&["bench", "-f", "bench.toml", "--out", "my run", "--json"], more].concat())
}

/// The folder of program `p` in a variant.
fn built(desk: &Desk, variant: &str) -> std::path::PathBuf {
    let mut folders = desk.path("my run/builds").read_dir().unwrap().map(|it| it.unwrap().path());
    folders.find(|it| it.to_string_lossy().contains(&format!("/p-{variant}-"))).unwrap()
}

#[test]
fn no_variant_vanishes_and_a_part_says_so() {
    let desk = desk(&format!(
        r#"[[variant]]
        name = "broken"
        vars.ns = 1
        env.DB_PASSWORD = "hunter2"
        build = "echo cannot log in with $DB_PASSWORD >&2; false"
        [[variant]]
        name = "absent"
        vars.ns = 1
        toolchain = "no-such-compiler"
        [[variant]]
        name = "pinned"
        vars.ns = 1
        toolchain_sha256 = "{}""#,
        "0".repeat(64)
    ));
    let ended = bench(&desk, &["--program", "q"]).exits(1).says("its pinned toolchain is absent");
    let ended =
        ended.has_results(&["measured", "measured", "measured", "failed", "not_run", "not_run"]);
    assert_eq!(ended.json()["partial"], true);
    assert!(
        desk.read(ended.of_results("build_log")[3].as_str().unwrap()).contains("log in with ***")
    );
    assert!(!desk.read("my run/bench.json").contains("hunter2"));

    let reason = ended.of_results("reason")[5].as_str().unwrap().to_owned();
    let pinned = desk.read("bench.toml").replace(&"0".repeat(64), &reason[reason.len() - 64..]);
    desk.write("bench.toml", pinned);
    bench(&desk, &["--variant", "pinned"]).exits(0).has_results(&["measured"; 4]);
}

#[test]
fn phases_run_apart_and_a_changed_artifact_is_verified_again() {
    let desk = desk("");
    let measure = || bench(&desk, &["--phase", "measure", "--runs", "1"]);
    measure().exits(3).says("it is not built");
    bench(&desk, &["--phase", "build"]).exits(0).has_results(&["not_run"; 6]);
    assert!(built(&desk, "base").join("a.o").exists() && !desk.path("runs").exists());
    let verified = bench(&desk, &["--phase", "verify", "--purge"]).exits(0);
    assert_eq!(verified.of_results("verified"), [true; 6]);
    assert!(!built(&desk, "base").join("a.o").exists());

    desk.write("runs", "");
    assert!(measure().exits(0).of_results("build_ms").iter().all(Value::is_number));
    assert_eq!(desk.read("runs").len(), 6);

    std::fs::write(built(&desk, "whole").join("script"), "echo x; echo elapsed_ns: 1").unwrap();
    let ended = measure().exits(1);
    assert!(warns(&ended.json(), "verified_again"));
    assert_eq!(ended.of_results("status")[2], "disqualified");

    desk.write("bench.toml", MATRIX.replace("600", "500"));
    measure().says("has changed since it was built");
}

#[test]
fn a_script_that_is_no_artifact_is_always_verified_again() {
    let desk = Desk::with("");
    let file = "runs = 1\ndefaults.run = 'sh script'\nvariant = [{ name = 'a' }, { name = 'b' }]";
    desk.write("bench.toml", file);
    desk.write("script", "echo 1");
    bench(&desk, &["--phase", "verify"]).exits(0);
    desk.write("script", "echo 2");
    bench(&desk, &["--phase", "measure"]).exits(0).has_results(&["measured"; 2]);
}

#[test]
fn a_folder_is_an_artifact_without_its_exclusions() {
    let desk = Desk::with("");
    let file = r#"runs = 1
        defaults.build = "cd {out}; mkdir -p app/cache; printf abc > app/a; printf de > app/b; echo > app/c.o"
        defaults.artifact = "{out}/app"
        defaults.run = "echo >> {artifact}/cache/runs"
        variant = [{ name = "a", exclude = ["cache/", "*.o"] }, { name = "b" }]"#;
    desk.write("bench.toml", file);
    let ended = bench(&desk, &[]).exits(1).says("its artifact changed after it was verified");
    assert_eq!(ended.has_results(&["measured", "failed"]).of_results("artifact_bytes")[0], 5);
}

#[test]
fn a_chain_shares_out_the_gain() {
    let desk = desk("[[chain]]\nname = 'c'\nsteps = ['base', \"it's one; step\"]\nwhole = 'whole'");
    let document = bench(&desk, &[]).exits(0).json();
    assert_eq!(json!(each(&document["attributions"], "program")), json!(["p", "q", null]));
    let overall = &document["attributions"][2];
    let shares = [&overall["steps"][0]["share"], &overall["unexplained"]];
    assert_eq!(shares.map(|it| (it.as_f64().unwrap() * 100.0).round()), [75.0, 25.0]);
}

#[test]
fn the_gate_has_three_outcomes_and_a_status_for_each() {
    let wrong = "[[variant]]\nname = 'wrong'\nvars.ns = '1; echo x'";
    for (gate, flags, outcome, exit) in [
        ("'whole'\ntime_down_at_least = '40%'\nsize_up_at_most = '0%'", &[][..], "met", 0),
        ("'whole'\ntime_down_at_least = '41%'", &[], "not_met", 1),
        ("'base'\nbaseline = 'whole'\nprogram_time_up_at_most = '66%'", &[], "not_met", 1),
        ("'base'\nbaseline = 'whole'\nsize_up_at_most = '1%'", &[], "not_met", 1),
        ("'whole'\ntime_down_at_least = '10%'", &["--runs", "6"], "inconclusive", 3),
        ("'whole'\ntime_down_at_least = '10%'", &["--program", "p"], "inconclusive", 3),
        (&format!("'wrong'\ntime_down_at_least = '10%'\n{wrong}"), &[], "not_met", 1),
    ] {
        let ended = bench(&desk(&format!("[gate]\ncandidate = {gate}")), flags).exits(exit);
        assert_eq!(ended.json()["gate"]["outcome"], outcome, "{gate}");
    }
}

#[test]
fn a_gate_is_not_met_by_programs_that_print_nothing_to_compare() {
    let desk = desk("");
    for (answer, outcome, exit) in [("", "inconclusive", 3), ("echo 42;", "met", 0)] {
        let file = format!(
            "timing = 'own'\ndefaults.run = '{answer} echo elapsed_ns: {{ns}}'\n\
             variant = [{{ name = 'a', vars.ns = 900 }}, {{ name = 'b', vars.ns = 100 }}]\n\
             gate = {{ candidate = 'b', time_down_at_least = '10%' }}"
        );
        desk.write("bench.toml", file);
        assert_eq!(bench(&desk, &[]).exits(exit).json()["gate"]["outcome"], outcome);
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_the_nearest_valid_word() {
    let desk = desk("");
    for (right, wrong, cause, next) in [
        ("artifact =", "artefact =", "bench.toml:6: there is no key `artefact`", "`artifact`"),
        ("\"own\"", "\"onw\"", "bench.toml:1: there is no value `onw`", "`own`"),
        ("sh {artifact}", "sh {artifcat}", "bench.toml:7: there is no placeholder", "`artifact`"),
        ("\"q\"", "\"p\"", "bench.toml:12: there is already a program `p`", "a name of its own"),
        ("{out}/script", "script", "both build", "{out}"),
        ("timing = \"own\"", "timeout = 30", "bench.toml:1: expected a number and a unit", "TOML"),
        ("600", "600\n[gate]\ncandidate = 'hole'", "bench.toml:27: there is no variant", "`whole`"),
    ] {
        desk.write("bench.toml", MATRIX.replace(right, wrong));
        bench(&desk, &[]).exits(2).says(cause).says(next);
    }
    assert!(!desk.path("my run").exists());
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    let desk = desk("");
    let text = format!("\u{feff}{}", MATRIX.replace('\n', "\r\n"));
    desk.write("bench.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    assert_eq!(bench(&desk, &["--runs", "1"]).exits(0).of_results("median_ms")[5], 0.0006);
}

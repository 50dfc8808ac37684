//! Reads `examples.txt`, which has a section for each command, in the order of `--help`.
//!
//! A line `= Heading` opens a group of commands.
//!
//! An example is a `# purpose` and its lines. A purpose that ends in `(engine)` or `(no engine)`
//! is for that build alone.

const EXAMPLES: &str = include_str!("examples.txt");

fn sections(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    text.split("\n\n").filter_map(|section| section.strip_prefix('[')?.split_once(']'))
}

/// Each group's heading, and the names of its commands.
pub fn groups() -> impl Iterator<Item = (&'static str, impl Iterator<Item = &'static str>)> {
    let groups = EXAMPLES.split("\n= ").skip(1).filter_map(|group| group.split_once("\n\n"));
    groups.map(|(heading, text)| (heading, sections(text).map(|(name, _)| name)))
}

/// Each example's purpose, and its lines.
pub fn of(command: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let (ours, theirs) = match cfg!(feature = "engine") {
        true => (" (engine)", " (no engine)"),
        false => (" (no engine)", " (engine)"),
    };
    sections(EXAMPLES)
        .filter(move |(name, _)| *name == command)
        .flat_map(|(_, examples)| examples.trim_end().split("\n# "))
        .filter_map(|example| example.split_once('\n'))
        .filter(move |(purpose, _)| !purpose.ends_with(theirs))
        .map(move |(purpose, lines)| (purpose.trim_end_matches(ours), lines))
}

//! A command's man page.

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::{EXIT_STATUSES, examples, groups, summary};

const ENVIRONMENT: [(&str, &str); 4] = [
    ("PGHOST, PGUSER, PGPASSWORD, ...", "What --db leaves out, as for psql"),
    ("NO_COLOR", "If it is not empty, nothing is printed in colour or in bold"),
    ("PLANWRIGHT_API_KEY", "The key for --model-url"),
    ("TMPDIR", "Where temporary files go"),
];

pub fn man_page(command: &Command) -> String {
    let man = Man::new(command.clone()).source(concat!("planwright ", env!("CARGO_PKG_VERSION")));
    // The library would list the commands in one group, and run the examples into one paragraph.
    let sections = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    let mut page = Vec::new();
    for render in sections {
        render(&man, &mut page).expect("writing to memory does not fail");
    }

    let mut roff = Roff::new();
    if command.has_subcommands() {
        roff.control("SH", ["COMMANDS"]);
    }
    // A command's own subcommands have no pages, and are in no group.
    let is_program = groups(command).next().is_some();
    for it in command.get_subcommands().filter(|_| !is_program) {
        let usage = it.clone().render_usage().to_string().replace("Usage: ", "");
        roff.control("TP", []).text([bold(usage)]).text([roman(summary(it))]);
    }
    for (heading, commands) in groups(command) {
        roff.control("SS", [heading]);
        for it in commands {
            let name = [bold(format!("planwright-{}", it.get_name())), roman("(1)")];
            roff.control("TP", []).text(name).text([roman(summary(it))]);
        }
    }
    roff.control("SH", ["EXAMPLES"]);
    for (purpose, lines) in examples::of(command.get_name()) {
        roff.control("TP", []).text([roman(purpose)]).control("nf", []);
        for line in lines.lines() {
            roff.text([bold(line)]);
        }
        roff.control("fi", []);
    }
    definitions(&mut roff, "EXIT STATUS", &EXIT_STATUSES);
    if is_program {
        definitions(&mut roff, "ENVIRONMENT", &ENVIRONMENT);
        roff.control("SH", ["VERSION"]).text([roman(concat!("v", env!("CARGO_PKG_VERSION")))]);
    } else {
        roff.control("SH", ["SEE ALSO"]).text([bold("planwright"), roman("(1)")]);
    }
    String::from_utf8_lossy(&page).into_owned() + &roff.render()
}

fn definitions(roff: &mut Roff, heading: &str, terms: &[(&str, &str)]) {
    roff.control("SH", [heading]);
    for &(term, meaning) in terms {
        roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}

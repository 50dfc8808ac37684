//! A command's man page.

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::{EXIT_STATUSES, examples};

const ENVIRONMENT: [(&str, &str); 4] = [
    ("PGHOST, PGUSER, PGPASSWORD, ...", "What --db leaves out, as for psql"),
    ("NO_COLOR", "If it is not empty, nothing is printed in colour or in bold"),
    ("PLANWRIGHT_API_KEY", "The key for --model-url"),
    ("TMPDIR", "Where temporary files go"),
];

pub fn man_page(command: &Command) -> String {
    // As text after the options, the examples would be run together into one paragraph.
    let bare = command.clone().after_help(None::<&str>);
    let mut page = Vec::new();
    let source = concat!("planwright ", env!("CARGO_PKG_VERSION"));
    Man::new(bare).source(source).render(&mut page).expect("writing to memory does not fail");

    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]);
    for (purpose, lines) in examples::of(command.get_name()) {
        roff.control("TP", []).text([roman(purpose)]).control("nf", []);
        for line in lines.lines() {
            roff.text([bold(line)]);
        }
        roff.control("fi", []);
    }
    definitions(&mut roff, "EXIT STATUS", &EXIT_STATUSES);
    if command.has_subcommands() {
        definitions(&mut roff, "ENVIRONMENT", &ENVIRONMENT);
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

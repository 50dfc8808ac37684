//! The command line as people see it: its groups, its examples and its man pages.

mod examples;
mod man;

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

pub use self::man::man_page;
use crate::arguments::Arguments;

const EXIT_STATUSES: [(&str, &str); 4] = [
    ("0", "Done"),
    ("1", "A finding, such as a failed gate or a stale plan"),
    ("2", "Bad usage or input"),
    ("3", "Could not run"),
];

pub fn command() -> Command {
    with_groups(with_examples(Arguments::command().mut_subcommands(with_examples)))
}

/// Each heading with its commands, of those that this build has.
fn groups(program: &Command) -> impl Iterator<Item = (&'static str, Vec<&Command>)> {
    examples::groups().filter_map(|(heading, names)| {
        let commands = Vec::from_iter(names.filter_map(|name| program.find_subcommand(name)));
        (!commands.is_empty()).then_some((heading, commands))
    })
}

fn summary(command: &Command) -> String {
    command.get_about().map(StyledStr::to_string).unwrap_or_default()
}

/// clap lists all commands under one heading.
fn with_groups(program: Command) -> Command {
    let (header, literal) =
        (*program.get_styles().get_header(), *program.get_styles().get_literal());
    let width = program.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (heading, commands) in groups(&program) {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for command in commands {
            let (name, summary) = (command.get_name(), summary(command));
            template += &format!("  {literal}{name:width$}{literal:#}  {summary}\n");
        }
    }
    program
        .help_template(format!("{template}\n{header}Options:{header:#}\n{{options}}{{after-help}}"))
}

/// Without the hidden commands, which the generator of completions would offer.
pub fn public_command() -> Command {
    let whole = command();
    Command::new(whole.get_name().to_owned())
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .subcommand_required(true)
        .subcommands(whole.get_subcommands().filter(|it| !it.is_hide_set()).cloned())
}

fn with_examples(command: Command) -> Command {
    if command.is_hide_set() {
        return command;
    }
    let header = *command.get_styles().get_header();
    let mut text = format!("{header}Examples:{header:#}\n");
    for (purpose, lines) in examples::of(command.get_name()) {
        text += &format!("  # {purpose}\n  {}\n", lines.replace('\n', "\n  "));
    }
    if groups(&command).next().is_some() {
        text += &format!("\n{header}Exit status:{header:#}\n");
        text.extend(EXIT_STATUSES.map(|(status, meaning)| format!("  {status}  {meaning}\n")));
        text += "\n'planwright COMMAND --help' has a command's options and examples.";
    }
    command.after_help(StyledStr::from(text))
}

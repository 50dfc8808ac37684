//! A matrix from commands on the command line.

use std::path::Path;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::short_hash;

use super::matrix::{Cell, Matrix, Options, Program, Script, Settings, check_size};
use super::scan;
use crate::process::open_input;
use crate::secrets::Secrets;

#[derive(Default)]
pub struct Quick<'a> {
    pub commands: &'a [String],
    /// For the first commands, in order.
    pub names: &'a [String],
    /// This and the next three have none, one for all, or one a command.
    pub prepare: &'a [String],
    pub setup: &'a [String],
    pub cleanup: &'a [String],
    pub filter: &'a [String],
    /// A file, or `null`.
    pub input: Option<&'a String>,
    /// A parameter's name, then its values with commas between, and so on.
    pub parameter_lists: &'a [String],
    /// None, or a parameter's name, its least value and its greatest.
    pub parameter_scan: &'a [String],
    pub parameter_step: Option<&'a str>,
}

type Binding<'a> = Vec<(&'a str, String)>;

impl Quick<'_> {
    /// With several commands, each set of parameter values is a program, because its output may be
    /// its own. With one command, the values are the variants.
    pub fn matrix(&self, folder: &Path, flags: &Options) -> Result<Matrix, Problem> {
        self.check()?;
        let (settings, bindings) = (Settings::of(flags, &Default::default())?, self.bindings()?);
        let cell = |command: usize, binding: &Binding| -> Result<Cell, Problem> {
            let fill = |text: &String| {
                let put = |text: String, (name, value): &(&str, String)| {
                    text.replace(&format!("{{{name}}}"), value)
                };
                binding.iter().fold(text.clone(), put)
            };
            let script = |text: &String| Script::new(fill(text), settings.shell);
            let run = script(&self.commands[command])?;
            let its = |all: &[String]| all.get(command).or(all.first()).map(script).transpose();
            let input = self.input.filter(|it| *it != "null").map(|it| folder.join(fill(it)));
            // Either of those might make the file.
            if let Some(input) =
                input.as_ref().filter(|_| self.setup.len() + self.prepare.len() == 0)
            {
                open_input(input).map_err(|cause| Problem::new(cause, "give --input a file"))?;
            }
            Ok(Cell {
                label: self.names.get(command).map_or(run.text.clone(), fill),
                key: short_hash([command.to_string(), describe(binding)]),
                left_out: false,
                run,
                prepare: its(self.prepare)?,
                setup: its(self.setup)?,
                cleanup: its(self.cleanup)?,
                filter: its(self.filter)?,
                input,
                build: None,
                artifact: None,
                toolchain: None,
                env: Default::default(),
            })
        };
        let (variants, programs) = if self.commands.len() == 1 {
            let mut cells: Vec<Cell> = bindings.iter().map(|it| cell(0, it)).try_collect()?;
            tell_apart(&mut cells, &bindings);
            let labels: Vec<String> = cells.iter().map(|cell| cell.label.clone()).collect();
            (labels, vec![Program { name: String::new(), cells }])
        } else {
            let program = |binding| -> Result<Program, Problem> {
                let cells = (0..self.commands.len()).map(|command| cell(command, binding));
                Ok(Program { name: describe(binding), cells: cells.collect::<Result<_, _>>()? })
            };
            let labels = self.names.iter().chain(&self.commands[self.names.len()..]).cloned();
            (labels.collect(), bindings.iter().map(program).collect::<Result<_, _>>()?)
        };
        if variants.len() < 2 {
            let next = "give two commands, each in quotes, or several values with -L or -P";
            return Err(Problem::new("there is nothing to compare the command with", next));
        }
        let mut secrets = Secrets::inherited();
        bindings.iter().flatten().for_each(|(name, value)| secrets.learn(name, value));
        let folder = folder.to_owned();
        Ok(Matrix { settings, folder, variants, programs, chains: vec![], gate: None, secrets })
    }

    /// The commands around a run, each with its flag.
    fn around(&self) -> [(&str, &[String]); 4] {
        let Quick { prepare, setup, cleanup, filter, .. } = *self;
        [("--prepare", prepare), ("--setup", setup), ("--cleanup", cleanup), ("--filter", filter)]
    }

    fn check(&self) -> Result<(), Problem> {
        for (flag, given) in self.around() {
            if given.len() > 1 && given.len() != self.commands.len() {
                let cause = format!("{flag} does not match the number of commands");
                return Err(Problem::new(cause, "give it once for all, or once for each"));
            }
        }
        if self.names.len() > self.commands.len() {
            return Err(Problem::new("there are more names than commands", "give one -n for each"));
        }
        Ok(())
    }

    /// Each parameter's name, with its values.
    fn parameters(&self) -> Result<Vec<(&str, Vec<String>)>, Problem> {
        let mut parameters = Vec::new();
        if let [name, min, max] = self.parameter_scan {
            parameters.push((&**name, scan::values(min, max, self.parameter_step)?));
        }
        for [name, values] in self.parameter_lists.as_chunks().0 {
            // No argument can hold a NUL, so it can stand for an escaped comma.
            let values = values.replace(r"\,", "\0");
            parameters.push((name, values.split(',').map(|it| it.replace('\0', ",")).collect()));
        }
        Ok(parameters)
    }

    /// Every combination of the parameters' values.
    fn bindings(&self) -> Result<Vec<Binding<'_>>, Problem> {
        let mut bindings = vec![Binding::new()];
        for (name, values) in self.parameters()? {
            let placeholder = format!("{{{name}}}");
            let around = self.around().into_iter().flat_map(|(_, given)| given);
            if !self
                .commands
                .iter()
                .chain(around)
                .chain(self.input)
                .any(|it| it.contains(&placeholder))
            {
                let next = format!("write {placeholder} where the value belongs");
                return Err(Problem::new(format!("no command uses the parameter {name}"), next));
            }
            if bindings[0].iter().any(|bound| bound.0 == name) {
                let cause = format!("the parameter {name} is given twice");
                return Err(Problem::new(cause, "put its values in one list"));
            }
            check_size(bindings.len() * values.len(), self.commands.len())?;
            let longer = bindings.into_iter().cartesian_product(values);
            bindings =
                longer.map(|(binding, value)| [binding, vec![(name, value)]].concat()).collect();
        }
        Ok(bindings)
    }
}

/// A name may leave a parameter out, and so may a command if `--prepare` or the like uses it.
fn tell_apart(cells: &mut [Cell], bindings: &[Binding]) {
    if cells.iter().map(|cell| &cell.label).unique().count() < bindings.iter().unique().count() {
        for (cell, binding) in cells.iter_mut().zip(bindings) {
            cell.label = format!("{} ({})", cell.label, describe(binding));
        }
    }
}

fn describe(binding: &Binding) -> String {
    binding.iter().map(|(name, it)| format!("{name}={it}")).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(command: &str, names: &[&str], prepare: &[&str], lists: &[&str]) -> Vec<String> {
        let [commands, names, prepare, parameter_lists] = &[&[command], names, prepare, lists]
            .map(|words| Vec::from_iter(words.iter().map(|it| it.to_string())));
        let quick = Quick { commands, names, prepare, parameter_lists, ..Quick::default() };
        quick.matrix(Path::new("."), &Options::default()).unwrap().variants
    }

    #[test]
    fn other_values_get_other_labels() {
        let list = ["n", "1,2"];
        assert_eq!(labels("ls {n}", &[], &[], &list), ["ls 1", "ls 2"]);
        assert_eq!(labels("ls {n}", &["x{n}"], &[], &list), ["x1", "x2"]);
        assert_eq!(labels("ls {n}", &["x"], &[], &list), ["x (n=1)", "x (n=2)"]);
        assert_eq!(labels("ls", &[], &["touch {n}"], &list), ["ls (n=1)", "ls (n=2)"]);
        assert_eq!(
            labels("ls {m} {n}", &["x{m}"], &[], &["m", "0", "n", "1,2"]),
            ["x0 (m=0, n=1)", "x0 (m=0, n=2)"]
        );
    }
}

//! A matrix from commands on the command line.

use std::path::Path;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::short_hash;

use super::matrix::{Cell, Matrix, Options, Program, Script, Settings, check_size};
use crate::secrets::Secrets;

pub struct Quick<'a> {
    pub commands: &'a [String],
    /// For the first commands, in order.
    pub names: &'a [String],
    /// None, one for all, or one a command.
    pub prepare: &'a [String],
    /// A parameter's name, then its values with commas between, and so on.
    pub parameter_lists: &'a [String],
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
            let prepare = self.prepare.get(command).or(self.prepare.first());
            Ok(Cell {
                label: self.names.get(command).map_or(run.text.clone(), fill),
                key: short_hash([command.to_string(), describe(binding)]),
                left_out: false,
                run,
                prepare: prepare.map(script).transpose()?,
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
            let next = "give two commands, each in quotes, or several values with -L";
            return Err(Problem::new("there is nothing to compare the command with", next));
        }
        let mut secrets = Secrets::inherited();
        bindings.iter().flatten().for_each(|(name, value)| secrets.learn(name, value));
        let folder = folder.to_owned();
        Ok(Matrix { settings, folder, variants, programs, chains: vec![], gate: None, secrets })
    }

    fn check(&self) -> Result<(), Problem> {
        if self.prepare.len() > 1 && self.prepare.len() != self.commands.len() {
            let next = "give it once for all, or once for each";
            return Err(Problem::new("--prepare does not match the number of commands", next));
        }
        if self.names.len() > self.commands.len() {
            return Err(Problem::new("there are more names than commands", "give one -n for each"));
        }
        Ok(())
    }

    /// Every combination of the lists' values.
    fn bindings(&self) -> Result<Vec<Binding<'_>>, Problem> {
        let mut bindings = vec![Binding::new()];
        for [name, values] in self.parameter_lists.as_chunks().0 {
            let placeholder = format!("{{{name}}}");
            if !self.commands.iter().chain(self.prepare).any(|it| it.contains(&placeholder)) {
                let next = format!("write {placeholder} where the value belongs");
                return Err(Problem::new(format!("no command uses the parameter {name}"), next));
            }
            if bindings[0].iter().any(|bound| bound.0 == name) {
                let cause = format!("the parameter {name} is given twice");
                return Err(Problem::new(cause, "put its values in one list"));
            }
            // No argument can hold a NUL, so it can stand for an escaped comma.
            let values = values.replace(r"\,", "\0");
            let values: Vec<String> = values.split(',').map(|it| it.replace('\0', ",")).collect();
            check_size(bindings.len() * values.len(), self.commands.len())?;
            let longer = bindings.into_iter().cartesian_product(values);
            bindings =
                longer.map(|(binding, value)| [binding, vec![(&**name, value)]].concat()).collect();
        }
        Ok(bindings)
    }
}

/// A name may leave a parameter out, and so may a command if `--prepare` uses it.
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
        let quick = Quick { commands, names, prepare, parameter_lists };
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

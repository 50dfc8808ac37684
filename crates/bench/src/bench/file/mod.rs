//! A matrix from `bench.toml`.

mod cell;
pub(super) mod shape;

use std::collections::BTreeMap;
use std::path::{self, Path};

use cell::Context;
use itertools::Itertools;
use planwright_base::problem::Problem;
use regex::bytes::RegexSet;
use shape::{BenchFile, Layer, Percent, Text};
use toml::Spanned;

use super::chain::Chain;
use super::gate::GateLimits;
use super::matrix::{Matrix, Options, Program, Settings, check_size, position};
use crate::secrets::Secrets;
use crate::toml_file::{TomlFile, bad_pattern};

impl Matrix {
    /// `text` is what the file at `path` holds, and builds go under `out`.
    pub fn parse(path: &Path, text: &str, out: &Path, flags: &Options) -> Result<Matrix, Problem> {
        let file = TomlFile { name: &path.display().to_string(), text };
        let shape: BenchFile = file.parse()?;
        if let Some(patterns) = &shape.ignore_lines {
            RegexSet::new(&patterns.get_ref().0)
                .map_err(|it| file.place(patterns.span(), bad_pattern(&it)))?;
        }
        let settings = Settings::of(flags, &shape)?;
        let variants = names(file, "variant", &shape.variant)?;
        let mut program_names = names(file, "program", &shape.program)?;
        if variants.is_empty() {
            let next = "add a [[variant]] with a name for each; the first is the reference";
            return Err(Problem::new("the file has no variant", next).at(file.name));
        }
        check_size(program_names.len().max(1), variants.len())?;
        let nameless = Layer::default();
        let mut layers: Vec<&Layer> = shape.program.iter().map(Spanned::get_ref).collect();
        if layers.is_empty() {
            layers.push(&nameless);
            program_names.push(String::new());
        }

        let absolute = |path: &Path| {
            path::absolute(path).map_err(|error| Problem::new(error.to_string(), "check the path"))
        };
        let mut folder = absolute(path)?;
        folder.pop();
        let builds = absolute(out)?.join("builds");
        let context = Context { file, settings: &settings, folder: &folder, builds: &builds };
        let (mut programs, mut secrets) = (Vec::new(), Secrets::inherited());
        for (name, program) in program_names.into_iter().zip(layers) {
            let cell = |variant| context.cell(&shape.defaults, program, variant, &mut secrets);
            let cells = shape.variant.iter().map(cell).collect::<Result<_, _>>()?;
            programs.push(Program { name, cells });
        }
        let variant = |name: &Text| {
            position("variant", name.get_ref(), &variants).map_err(|it| file.place(name.span(), it))
        };
        let chains = shape.chain.iter().map(|it| chain(file, it, variant)).try_collect()?;
        let gate = shape.gate.as_ref().map(|it| gate(file, it, variant)).transpose()?;
        let matrix = Matrix { settings, folder, variants, programs, chains, gate, secrets };
        check_artifacts(&matrix).map_err(|problem| problem.at(file.name))?;
        Ok(matrix)
    }
}

fn names(file: TomlFile, kind: &str, layers: &[Spanned<Layer>]) -> Result<Vec<String>, Problem> {
    let mut names = Vec::new();
    for layer in layers {
        let cause = match layer.get_ref().name.clone().filter(|name| !name.trim().is_empty()) {
            None => format!("this {kind} has no name"),
            Some(name) if names.contains(&name) => format!("there is already a {kind} `{name}`"),
            Some(name) => {
                names.push(name);
                continue;
            }
        };
        return Err(file.place(layer.span(), Problem::new(cause, "give it a name of its own")));
    }
    Ok(names)
}

fn chain(
    file: TomlFile,
    chain: &Spanned<shape::Chain>,
    variant: impl Fn(&Text) -> Result<usize, Problem>,
) -> Result<Chain, Problem> {
    let shape::Chain { name, steps, whole } = chain.get_ref();
    let steps: Vec<usize> = steps.iter().map(&variant).collect::<Result<_, _>>()?;
    let [_, .., last] = steps[..] else {
        let next = "list the variant to start from, then one for each change";
        return Err(file.place(chain.span(), Problem::new("a chain needs two steps", next)));
    };
    Ok(Chain { name: name.clone(), steps, whole: whole.as_ref().map_or(Ok(last), variant)? })
}

fn gate(
    file: TomlFile,
    gate: &Spanned<shape::Gate>,
    variant: impl Fn(&Text) -> Result<usize, Problem>,
) -> Result<GateLimits, Problem> {
    let shape = gate.get_ref();
    let share = |limit: Option<Percent>| limit.map(|it| it.0);
    let baseline = shape.baseline.as_ref().map_or(Ok(0), &variant)?;
    let candidate = variant(&shape.candidate)?;
    let limits = GateLimits {
        variants: [baseline, candidate],
        time_down: share(shape.time_down_at_least),
        program_time_up: share(shape.program_time_up_at_most),
        memory_up: share(shape.memory_up_at_most),
        size_up: share(shape.size_up_at_most),
        build_time_up: share(shape.build_time_up_at_most),
    };
    let GateLimits { time_down, program_time_up, memory_up, size_up, build_time_up, .. } = limits;
    let problem = if baseline == candidate {
        Problem::new("the gate's candidate is its baseline", "name another variant")
    } else if [time_down, program_time_up, memory_up, size_up, build_time_up] == [None; 5] {
        Problem::new("the gate asks nothing", "add a limit, such as time_down_at_least = \"10%\"")
    } else if time_down.is_some_and(|share| share >= 1.0) {
        Problem::new("a time cannot go down by 100%", "for twice as fast, write \"50%\"")
    } else {
        return Ok(limits);
    };
    Err(file.place(gate.span(), problem))
}

/// If one build overwrote another's artifact, the last would be raced against itself.
fn check_artifacts(matrix: &Matrix) -> Result<(), Problem> {
    for program in &matrix.programs {
        let mut builders = BTreeMap::new();
        for cell in program.cells.iter().filter(|cell| cell.build.is_some()) {
            let Some(artifact) = &cell.artifact else { continue };
            if let Some(other) = builders.insert(&artifact.path, &cell.label) {
                let path = artifact.path.display();
                let cause = format!("`{other}` and `{}` both build {path}", cell.label);
                return Err(Problem::new(
                    cause,
                    "build into {out}, which is each one's own folder",
                ));
            }
        }
    }
    Ok(())
}

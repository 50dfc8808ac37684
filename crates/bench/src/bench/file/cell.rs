//! Makes one cell of three layers: a variant's keys win over a program's, and those over the defaults.

use std::collections::BTreeMap;
use std::path::Path;

use planwright_base::problem::Problem;
use toml::Spanned;

use super::shape::{Layer, Text};
use crate::bench::artifact::Artifact;
use crate::bench::matrix::{Cell, Script, Settings, key};
use crate::bench::template::{Values, as_command, as_text};
use crate::bench::toolchain::Toolchain;
use crate::secrets::Secrets;
use crate::toml_file::TomlFile;

const BUILT_IN: [&str; 5] = ["program", "variant", "out", "artifact", "toolchain"];

pub struct Context<'a> {
    pub file: TomlFile<'a>,
    pub settings: &'a Settings,
    pub folder: &'a Path,
    pub builds: &'a Path,
}

#[derive(Clone, Copy)]
struct Layers<'a>([&'a Layer; 3]);

impl<'a> Layers<'a> {
    fn get<T>(self, key: impl Fn(&'a Layer) -> &'a Option<T>) -> Option<&'a T> {
        self.0.into_iter().rev().find_map(|layer| key(layer).as_ref())
    }
}

impl Context<'_> {
    pub fn cell(
        &self,
        defaults: &Layer,
        program: &Layer,
        variant: &Spanned<Layer>,
        secrets: &mut Secrets,
    ) -> Result<Cell, Problem> {
        let layers = Layers([defaults, program, variant.get_ref()]);
        let [program, label] =
            [program, variant.get_ref()].map(|it| it.name.clone().unwrap_or_default());
        let key = key(&program, &label);
        let out = self.builds.join(&key);
        let mut values = self.vars(layers)?;
        let word = |path: &Path| vec![path.display().to_string()];
        values.insert("program".into(), vec![program]);
        values.insert("variant".into(), vec![label.clone()]);
        values.insert("out".into(), word(&out));
        let toolchain = self.toolchain(layers, &values)?;
        values.extend(toolchain.iter().map(|it| ("toolchain".into(), vec![it.program.clone()])));
        let artifact = self.artifact(layers, &values)?;
        values.extend(artifact.iter().map(|it| ("artifact".into(), word(&it.path))));

        let mut env = BTreeMap::new();
        for (name, value) in layers.0.iter().flat_map(|layer| &layer.env) {
            let filled = as_text(&value.get_ref().0.join(" "), &values);
            env.insert(name.clone(), filled.map_err(|it| self.file.place(value.span(), it))?);
        }
        env.iter().for_each(|(name, value)| secrets.learn(name, value));
        values.iter().for_each(|(name, words)| secrets.learn(name, &words.join(" ")));

        let script = |text: Option<&Text>, has_shell| {
            let script = |text: &Text| {
                (as_command(text.get_ref(), &values).and_then(|it| Script::new(it, has_shell)))
                    .map_err(|problem| self.file.place(text.span(), problem))
            };
            text.map(script).transpose()
        };
        let lacks = |key: &str| {
            let next = format!("set `{key}` for it, for its program, or under [defaults]");
            self.file.place(variant.span(), Problem::new(format!("`{label}` has no `{key}`"), next))
        };
        let build = script(layers.get(|it| &it.build), true)?;
        // Nothing else would show that a build has changed.
        if build.is_some() && artifact.is_none() {
            return Err(lacks("artifact"));
        }
        let run = script(layers.get(|it| &it.run), self.settings.shell)?;
        let input = layers.get(|it| &it.input).map(|it| self.text(it, &values)).transpose()?;
        Ok(Cell {
            run: run.ok_or_else(|| lacks("run"))?,
            prepare: script(layers.get(|it| &it.prepare), self.settings.shell)?,
            setup: script(layers.get(|it| &it.setup), self.settings.shell)?,
            cleanup: script(layers.get(|it| &it.cleanup), self.settings.shell)?,
            filter: script(layers.get(|it| &it.filter), self.settings.shell)?,
            input: input.map(Into::into),
            build: build.map(|script| (script, out)),
            label,
            key,
            left_out: false,
            artifact,
            toolchain,
            env,
        })
    }

    fn vars(&self, layers: Layers) -> Result<Values, Problem> {
        let mut values = Values::new();
        for (name, words) in layers.0.iter().flat_map(|layer| &layer.vars) {
            if BUILT_IN.contains(&name.as_str()) {
                let problem = Problem::new(format!("{{{name}}} is built in"), "use another name");
                return Err(self.file.place(words.span(), problem));
            }
            values.insert(name.clone(), words.get_ref().0.clone());
        }
        Ok(values)
    }

    fn text(&self, text: &Text, values: &Values) -> Result<String, Problem> {
        as_text(text.get_ref(), values).map_err(|problem| self.file.place(text.span(), problem))
    }

    fn toolchain(&self, layers: Layers, values: &Values) -> Result<Option<Toolchain>, Problem> {
        let program = layers.get(|it| &it.toolchain);
        let pin = layers.get(|it| &it.toolchain_sha256);
        let sha256 = pin.map(|pin| pin.get_ref().trim().to_ascii_lowercase());
        let is_hash = |it: &String| it.len() == 64 && it.bytes().all(|it| it.is_ascii_hexdigit());
        if let Some(pin) = pin.filter(|_| program.is_none() || !sha256.iter().all(is_hash)) {
            let cause = "`toolchain_sha256` needs 64 hexadecimal digits, and a `toolchain`";
            let next = "name the program in `toolchain`, and copy what sha256sum prints for it";
            return Err(self.file.place(pin.span(), Problem::new(cause, next)));
        }
        let Some(program) = program else { return Ok(None) };
        let version = layers.get(|it| &it.toolchain_version).map(|words| words.0.clone());
        let version_arguments = version.unwrap_or_else(|| vec!["--version".to_owned()]);
        Ok(Some(Toolchain { program: self.text(program, values)?, sha256, version_arguments }))
    }

    fn artifact(&self, layers: Layers, values: &Values) -> Result<Option<Artifact>, Problem> {
        let Some(text) = layers.get(|it| &it.artifact) else { return Ok(None) };
        let path = self.folder.join(self.text(text, values)?);
        let exclude = layers.get(|it| &it.exclude);
        let artifact = Artifact::new(path, exclude.map_or(&[], |it| &it.get_ref().0));
        artifact
            .map(Some)
            .map_err(|it| self.file.place(exclude.map_or(text.span(), Spanned::span), it))
    }
}

//! Finds a variant's compiler or interpreter, and checks its pin.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use sha2::{Digest, Sha256};

use crate::process::Invocation;

#[derive(Debug, Clone)]
pub struct Toolchain {
    pub program: String,
    pub sha256: Option<String>,
    pub version_arguments: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Found {
    pub sha256: String,
    pub version: String,
}

/// Many cells share a toolchain. The environment counts, because it can steer a proxy such as rustup's.
#[derive(Default)]
pub struct Toolchains {
    hashes: BTreeMap<PathBuf, String>,
    versions: BTreeMap<(Vec<String>, BTreeMap<String, String>), String>,
}

impl Toolchains {
    /// The error says why it counts as absent.
    pub fn find(
        &mut self,
        toolchain: &Toolchain,
        env: &BTreeMap<String, String>,
        folder: &Path,
        interrupt: &AtomicBool,
    ) -> Result<Found, String> {
        let Toolchain { program, version_arguments, .. } = toolchain;
        let words = [program].into_iter().chain(version_arguments);
        let question = Invocation { env: env.clone(), ..Invocation::of(words, folder) };
        let path =
            question.program().ok_or_else(|| format!("its toolchain `{program}` is absent"))?;
        let name = path.display();
        let sha256 = match self.hashes.get(&path) {
            Some(known) => known.clone(),
            None => sha256(&path).map_err(|error| format!("cannot read {name}: {error}"))?,
        };
        self.hashes.insert(path.clone(), sha256.clone());
        if toolchain.sha256.as_ref().is_some_and(|pinned| *pinned != sha256) {
            return Err(format!("its pinned toolchain is absent: {name} has the SHA-256 {sha256}"));
        }
        let version =
            self.versions.entry((question.words.clone(), env.clone())).or_insert_with(|| {
                let answers = question.ask(interrupt).unwrap_or_default();
                answers.iter().find_map(|it| it.lines().next()).unwrap_or("unknown").to_owned()
            });
        Ok(Found { sha256, version: version.clone() })
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher) = (BufReader::new(File::open(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

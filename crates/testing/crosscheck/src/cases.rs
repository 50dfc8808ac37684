//! Files of statements, and the folder that they run on.

use std::fs;
use std::path::Path;

use planwright_engine::{Cancel, Engine, Options, Rewrites};
use tempfile::TempDir;

use crate::oracle::listing;
use crate::{Expected, Oracle};

pub struct Case {
    pub place: String,
    pub sql: String,
    /// An answer, unless the line before it is `-- refused` or `-- error`.
    pub expected: Expected,
}

/// A statement ends at a semicolon that ends a line.
pub fn cases_in(file: &Path) -> Vec<Case> {
    let text =
        fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let (mut cases, mut sql, mut expected, mut start) =
        (Vec::new(), String::new(), Expected::Answer, 0);
    for (index, line) in text.lines().chain([";"]).enumerate() {
        if sql.is_empty() && (line.trim_matches([' ', ';']).is_empty() || line.starts_with("--")) {
            (expected, start) = (mark(line), index + 1);
            continue;
        }
        sql.extend([line, "\n"]);
        if line.trim_end().ends_with(';') {
            let place = format!("{}:{}", file.display(), start + 1);
            cases.push(Case {
                place,
                sql: sql.trim_end_matches([';', '\n', ' ']).to_owned(),
                expected,
            });
            (sql, expected, start) = (String::new(), Expected::Answer, index + 1);
        }
    }
    cases
}

/// A mark may have a colon and a reason after it.
fn mark(line: &str) -> Expected {
    match line.split(':').next() {
        Some("-- refused") => Expected::Refusal,
        Some("-- error") => Expected::Error,
        _ => Expected::Answer,
    }
}

/// A folder with what the script writes, in which FOLDER stands for that folder.
pub fn written_by_duckdb(script: &str) -> TempDir {
    let folder = TempDir::new().expect("a folder");
    Oracle::default().set_up(&script.replace("FOLDER", &folder.path().to_string_lossy()));
    folder
}

/// The tables of `cases/folder.sql`, with `transfers` sealed, and the views of `views/`.
pub fn sample_folder() -> TempDir {
    let (here, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), TempDir::new().expect("a folder"));
    let root = folder.path();
    furnish(root).expect("a folder that can be written");
    for name in ["transfers", "_unsealed"] {
        fs::create_dir(root.join(name)).expect("a folder");
    }
    let script = fs::read_to_string(here.join("cases/folder.sql")).expect("a script");
    Oracle::default().set_up(&script.replace("FOLDER", &root.to_string_lossy()));
    let engine = Engine::open(root, Options::default()).expect("an engine");
    for part in listing(&root.join("_unsealed")) {
        engine.seal("transfers", &[part], &Cancel::default()).expect("a seal");
    }
    folder
}

/// Gives a folder the views on `transfers`, and that table's configuration.
pub(crate) fn furnish(folder: &Path) -> std::io::Result<()> {
    fs::create_dir(folder.join("views"))?;
    for view in listing(&Path::new(env!("CARGO_MANIFEST_DIR")).join("views")) {
        fs::copy(&view, folder.join("views").join(view.file_name().unwrap_or_default()))?;
    }
    fs::write(folder.join("planwright.toml"), include_str!("../cases/planwright.toml"))
}

/// `None` if a name is not that of a rewrite.
pub fn switched_off<S: AsRef<str>>(names: &[S]) -> Option<Rewrites> {
    let mut rewrites = Rewrites::default();
    for name in names {
        *match name.as_ref() {
            "addresses" => &mut rewrites.addresses,
            "sealed_integers" => &mut rewrites.sealed_integers,
            "sharing" => &mut rewrites.sharing,
            "proven_ranges" => &mut rewrites.proven_ranges,
            "pruning" => &mut rewrites.pruning,
            "sieves" => &mut rewrites.sieves,
            _ => return None,
        } = false;
    }
    Some(rewrites)
}

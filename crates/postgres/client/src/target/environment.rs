//! What the process's surroundings contribute, as a value that tests can make up.

use std::collections::HashMap;
use std::path::PathBuf;

#[derive(Default)]
pub struct Environment {
    pub variables: HashMap<String, String>,
    pub home: Option<PathBuf>,
    pub user: Option<String>,
}

impl Environment {
    pub fn of_process() -> Environment {
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
            .collect();
        Environment {
            variables,
            home: std::env::home_dir(),
            user: whoami::fallible::username().ok(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn in_home(&self, path: &str) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(path))
    }
}

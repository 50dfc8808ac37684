//! The settings that decide what the text of a function's body means.

use planwright_base::lexer::code_tokens;
use serde::Deserialize;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Scope {
    /// The setting, as it is written.
    pub search_path: String,
    /// Whom `$user` stands for.
    pub role: String,
    /// `standard_conforming_strings`
    pub has_standard_strings: bool,
}

impl Scope {
    pub fn schemas(&self) -> Vec<String> {
        let setting = &self.search_path;
        let mut schemas: Vec<String> = code_tokens(setting).filter_map(|it| it.name()).collect();
        // Unlike SQL, a setting needs no quotes around a name such as `my-schema`.
        schemas.extend(setting.split(',').map(|name| name.trim().to_ascii_lowercase()));
        let is_user = |name: &String| name == "$user";
        schemas.iter_mut().filter(|it| is_user(it)).for_each(|it| it.clone_from(&self.role));
        schemas.push("pg_catalog".to_owned());
        schemas
    }
}

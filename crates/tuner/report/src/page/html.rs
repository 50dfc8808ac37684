//! A page as one HTML file, which can load nothing and run no script but its own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use sha2::{Digest, Sha256};

use super::{OPEN_STEPS, Page};

/// The ending `.html` is what turns escaping on.
const TEMPLATES: [(&str, &str); 2] = [
    ("page.html", include_str!("../../templates/page.html")),
    ("blocks.html", include_str!("../../templates/blocks.html")),
];
const STYLE: &str = include_str!("../../templates/page.css");
const SCRIPT: &str = include_str!("../../templates/page.js");

impl Page {
    pub fn as_html(&self) -> Result<String, minijinja::Error> {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        for (name, source) in TEMPLATES {
            templates.add_template(name, source)?;
        }
        let [style_hash, script_hash] =
            [STYLE, SCRIPT].map(|it| STANDARD.encode(Sha256::digest(it)));
        let policy = format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; \
         style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'"
        );
        let [policy, style, script] =
            [policy.as_str(), STYLE, SCRIPT].map(|ours| Value::from_safe_string(ours.to_owned()));
        let (page, version) = (Value::from(Serde(self)), env!("CARGO_PKG_VERSION"));
        templates
            .get_template("page.html")?
            .render(context! { page, policy, style, script, version, open_steps => OPEN_STEPS })
    }
}

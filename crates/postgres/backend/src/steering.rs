//! The ways to steer PostgreSQL's planner, and the choice among them.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use planwright_model::backend::{Abilities, HintComment, Steering, Variant};
use planwright_plan::validate::ValidAction;

use crate::survey::Hints;

/// The most able way that the server has.
pub(crate) fn choose(
    hints: Option<&Hints>,
    settings: BTreeMap<String, String>,
) -> Box<dyn Steering + Send> {
    match hints {
        Some(hints) => Box::new(HintComment::new(hints.dialect, settings)),
        None => Box::new(SetLocal(Abilities { settings, ..Abilities::default() })),
    }
}

/// Planner settings, made before the statement.
struct SetLocal(Abilities);

impl Steering for SetLocal {
    fn abilities(&self) -> &Abilities {
        &self.0
    }

    fn encode(&self, valid: ValidAction) -> Result<Variant, Problem> {
        let action = valid.action();
        if !action.is_settings_only() {
            return Err(Problem::new("pg_hint_plan is not loaded", "use settings alone"));
        }
        let settings = action.settings.iter().map(|(name, to)| (name.clone(), to.to_string()));
        Ok(Variant { settings: settings.collect(), ..Variant::default() })
    }
}

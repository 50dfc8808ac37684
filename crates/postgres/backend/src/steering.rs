//! The ways to steer PostgreSQL's planner, and the choice among them.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use planwright_model::backend::{Abilities, HintComment, Steering, Variant};
use planwright_plan::action::PlanAction;
use planwright_plan::advice;
use planwright_plan::validate::ValidAction;

use crate::advice::{Addresses, Advice};
use crate::link::Link;
use crate::survey::Hints;

/// Hints can ask for more than advice, so they come first, unless the application's sessions take
/// only advice.
pub(crate) fn choose(
    link: &Link,
    hints: Option<&Hints>,
    advice: Option<&Advice>,
    settings: BTreeMap<String, String>,
) -> Box<dyn Steering + Send> {
    let only_advice_deploys = advice.is_some_and(|it| it.is_preloaded)
        && (link.loads_hints || hints.is_some_and(|it| it.were_off));
    match hints {
        Some(hints) if !only_advice_deploys => Box::new(
            HintComment::new(hints.dialect, settings).misplacing_memoize(hints.misplaces_memoize),
        ),
        _ if advice.is_some() => {
            let abilities = Abilities { relations: true, advice: true, settings };
            Box::new(PlanAdvice { abilities, addresses: None })
        }
        _ => Box::new(SetLocal(Abilities { settings, ..Abilities::default() })),
    }
}

/// Plan advice, which is one more setting to make before the statement.
pub(crate) struct PlanAdvice<'a> {
    pub abilities: Abilities,
    /// Only a session knows them, for one text.
    pub addresses: Option<&'a Addresses>,
}

impl Steering for PlanAdvice<'_> {
    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn encode(&self, valid: ValidAction) -> Result<Variant, Problem> {
        let mut variant = with_settings(valid.action());
        if valid.action().is_settings_only() {
            return Ok(variant);
        }
        let text = advice::compile(valid, self.addresses.unwrap_or(&Addresses::new()))?;
        if text.is_empty() {
            return Err(Problem::new("the plan reads none of those relations", "name others"));
        }
        variant.settings.insert(advice::SETTING.to_owned(), text);
        Ok(variant)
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
        Ok(with_settings(action))
    }
}

fn with_settings(action: &PlanAction) -> Variant {
    let settings = action.settings.iter().map(|(name, to)| (name.clone(), to.to_string()));
    Variant { settings: settings.collect(), ..Variant::default() }
}

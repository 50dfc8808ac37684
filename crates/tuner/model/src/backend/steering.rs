//! How a backend is told which plan to make.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use planwright_plan::action::{JoinMethod, PlanAction};
use planwright_plan::advice;
use planwright_plan::graph::JoinGraph;
use planwright_plan::hint::{self, Dialect, with_hint};
use planwright_plan::settings::Knob;
use planwright_plan::validate::{ValidAction, validate};

use super::Variant;
use crate::fix::Fix;

/// What a fix may ask of a backend.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Abilities {
    /// Whether an action can name relations: for join orders, methods, scans and row counts.
    pub relations: bool,
    /// Whether it names them in plan advice, which corrects no row count and leaves no choice open.
    pub advice: bool,
    /// The planner settings that an action can change, with their current values.
    pub settings: BTreeMap<String, String>,
}

impl Abilities {
    pub fn has(&self, knob: Knob) -> bool {
        self.settings.contains_key(knob.name())
    }

    /// The current value of a knob that is a number.
    pub fn value(&self, knob: Knob) -> Option<f64> {
        self.settings.get(knob.name())?.parse().ok()
    }

    pub fn allow(&self, action: &PlanAction) -> bool {
        self.unknown_setting(action).is_none()
            && (self.relations || action.is_settings_only())
            && (!self.advice || advice::can_express(action).is_ok())
    }

    /// A proposer's action, as near as it can be asked for here. Proposers write for hints, which
    /// cannot force memoizing: they leave it open, and overstate rows to bring it about.
    pub fn adapt(&self, mut action: PlanAction) -> PlanAction {
        if self.advice {
            action.row_corrections.clear();
            for join in action.joins.iter_mut().filter(|it| it.force == Some(JoinMethod::NestLoop))
            {
                join.memoize.get_or_insert(true);
            }
        }
        action
    }

    fn unknown_setting<'a>(&self, action: &'a PlanAction) -> Option<&'a String> {
        action.settings.keys().find(|name| !self.settings.contains_key(*name))
    }
}

pub trait Steering {
    fn abilities(&self) -> &Abilities;

    /// The hint and the settings that ask for the action, in a variant without text.
    fn encode(&self, action: ValidAction) -> Result<Variant, Problem>;
}

impl dyn Steering + '_ {
    /// Validates the fix against the join graph of its text, and turns it into what will be deployed.
    pub fn steer(&self, fix: &Fix, graph: &JoinGraph) -> Result<Variant, Problem> {
        let (valid, abilities) = (validate(&fix.action, graph)?, self.abilities());
        if let Some(name) = abilities.unknown_setting(&fix.action) {
            let cause = format!("this database has no setting {name}");
            return Err(Problem::new(cause, "leave it out"));
        } else if !fix.changes.is_empty() {
            return Err(Problem::new("this database is only read", "offer a fix without changes"));
        }
        let steered = self.encode(valid)?;
        Ok(Variant { sql: with_hint(&fix.sql, &steered.hint), ..steered })
    }
}

/// A comment at the start of the statement, which pg_hint_plan and the engine read.
#[derive(Debug, Clone)]
pub struct HintComment {
    dialect: Dialect,
    misplaces_memoize: bool,
    abilities: Abilities,
}

impl HintComment {
    pub fn new(dialect: Dialect, settings: BTreeMap<String, String>) -> HintComment {
        HintComment {
            dialect,
            misplaces_memoize: false,
            abilities: Abilities { relations: true, advice: false, settings },
        }
    }

    /// See [`hint::misplaces_memoize`].
    pub fn misplacing_memoize(self, misplaces_memoize: bool) -> HintComment {
        HintComment { misplaces_memoize, ..self }
    }
}

impl Steering for HintComment {
    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn encode(&self, action: ValidAction) -> Result<Variant, Problem> {
        let compile =
            if self.misplaces_memoize { hint::compile_memoize_first } else { hint::compile };
        Ok(Variant { hint: compile(action, self.dialect)?, ..Variant::default() })
    }
}

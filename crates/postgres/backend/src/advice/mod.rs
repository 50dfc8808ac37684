//! Steering by PostgreSQL 19's `pg_plan_advice`: what the server has of it, and what it says of a plan.

mod addresses;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Advised, BackendError, Variant};
use planwright_model::statement::Sample;
use planwright_plan::advice::{self, Item};

pub(crate) use self::addresses::{Addresses, addresses};
use crate::analysis::Explained;
use crate::link::{Link, OWN_LIMIT};
use crate::session::{PostgresSession, slow_planning};
use crate::survey::{if_permitted, load_unless_pooled, read_settings};

pub(crate) const MODULE: &str = "pg_plan_advice";
pub(crate) const STASH_NAME: &str = "pg_stash_advice.stash_name";
/// Without it, EXPLAIN has nothing to say of a prepared statement's advice.
const KEEP_DETAILS: &str = "pg_plan_advice.always_store_advice_details";
const FIRST_VERSION: u32 = 190_000;

/// A server on which plan advice works.
pub(crate) struct Advice {
    /// If not, it was loaded for this run alone.
    pub is_preloaded: bool,
    /// The stash that these sessions would read, which is empty for none. `None` if
    /// `pg_stash_advice` is not loaded.
    pub stash_name: Option<String>,
}

/// Loads the module if this role may. From then on, no transaction reads a stash, whose advice would
/// beat ours. The warnings say what would keep the application from getting advice.
pub(crate) fn enable(link: &mut Link) -> Result<(Option<Advice>, Vec<Warning>), BackendError> {
    let current = link.transaction(read_settings)?;
    let version = current.get("server_version_num").and_then(|it| it.value.parse::<u32>().ok());
    if version.is_none_or(|it| it < FIRST_VERSION) {
        return Ok((None, Vec::new()));
    }
    let is_preloaded = current.contains_key(advice::SETTING);
    link.loads_advice = !is_preloaded
        && if_permitted(link.transaction(|db| load_unless_pooled(db, MODULE)))? == Some(true);
    let stash_name = current.get(STASH_NAME).map(|it| it.value.clone());
    link.settings.extend(stash_name.is_some().then(|| (STASH_NAME.to_owned(), String::new())));
    let how = "It comes with PostgreSQL: a superuser adds pg_plan_advice to the role's \
               session_preload_libraries. planwright doctor --db DB prints the steps.";
    let warning = if link.loads_advice {
        let message = "pg_plan_advice was loaded for this run alone, so the application's \
                       sessions would ignore advice.";
        Warning::new(WarningCode::HintsNotEnabled, format!("{message} {how}"))
    } else {
        let message = "pg_plan_advice is not loaded, so only planner settings are tried.";
        Warning::new(WarningCode::NoPgHintPlan, format!("{message} {how}"))
    };
    let advice = (is_preloaded || link.loads_advice).then_some(Advice { is_preloaded, stash_name });
    Ok((advice, Vec::from_iter((!is_preloaded).then_some(warning))))
}

/// Plans the variant, and runs nothing.
pub(crate) fn explain(
    session: &mut PostgresSession,
    variant: &Variant,
    sample: &Sample,
) -> Result<Advised, BackendError> {
    let mut variant = variant.clone();
    variant.settings.insert(KEEP_DETAILS.to_owned(), "on".to_owned());
    let options = "PLAN_ADVICE, SUMMARY, FORMAT JSON";
    let json = session.explain_text(options, &variant, sample, OWN_LIMIT)?;
    let json = json.ok_or_else(slow_planning)?;
    let explained = Explained::parse(&json)?;
    let read = |field: &str| -> Result<Vec<Item>, Problem> {
        advice::items(explained.text(field)).ok_or_else(|| {
            let next = "report this with the statement and the server's version";
            Problem::new("the server's plan advice cannot be read", next)
        })
    };
    Ok(Advised {
        plan: session.read_plan(&variant, &json)?,
        generated: read("Generated Plan Advice")?,
        is_obeyed: read("Supplied Plan Advice")?.iter().all(Item::is_obeyed),
    })
}

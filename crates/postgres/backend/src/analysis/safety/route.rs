//! How the statement reaches an object, and so what to say if it is refused.

use planwright_base::problem::Problem;

use super::references::{Kind, Object};
use crate::analysis::AnalysisError;
use crate::analysis::scope::Scope;

#[derive(Clone)]
pub struct Route {
    /// A sentence up to its last verb: "the statement calls public.f(), which".
    pub sentence: String,
    pub context: Context,
}

/// An object is read once for each of these.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    pub scope: Scope,
    /// Whether the user vouches for an object on the way.
    pub trusted: bool,
    /// Whether it only serves a table's indexes, checks or partitions, and so gives no rows.
    pub is_incidental: bool,
}

impl Route {
    pub fn start(scope: &Scope) -> Route {
        let context = Context { scope: scope.clone(), trusted: false, is_incidental: false };
        Route { sentence: "the statement".to_owned(), context }
    }

    pub fn through(&self, object: &Object, trusted: &[String]) -> Route {
        let Object { noun, schema, name, .. } = object;
        let qualified = format!("{schema}.{name}");
        let shown = if schema == "pg_catalog" { name } else { &qualified };
        let mut route = self.clone();
        let context = &mut route.context;
        context.trusted |= trusted.iter().any(|it| it == name || *it == qualified);
        context.is_incidental |= object.kind == Kind::Table;
        if let Some(function) = &object.function {
            let scope = &mut context.scope;
            scope.search_path =
                function.setting("search_path").unwrap_or(&scope.search_path).into();
            if let Some(value) = function.setting("standard_conforming_strings") {
                scope.has_standard_strings = value == "on";
            }
            scope.role = function.runs_as.as_ref().unwrap_or(&scope.role).clone();
        }
        route.sentence += &match object.function {
            Some(_) => format!(" calls {shown}(), which"),
            None => format!(" uses the {noun} {shown}, which"),
        };
        route
    }

    pub fn refuse(&self, effect: &str) -> Result<(), AnalysisError> {
        let next = match self.context.is_incidental {
            true => {
                "merely planning a query on that table can run this, so tune on a copy without it"
            }
            false => {
                "planwright runs a statement many times, so tune a copy of it without that part"
            }
        };
        Err(AnalysisError::Refused(Problem::new(format!("{} {effect}", self.sentence), next)))
    }

    pub fn require_trust(&self, object: &Object, reason: &str) -> Result<(), AnalysisError> {
        if self.context.trusted {
            return Ok(());
        }
        Err(AnalysisError::Refused(Problem::new(
            format!("{} {reason}, so planwright cannot tell whether it writes", self.sentence),
            format!(
                "if you know that it only reads, pass --trust {}.{}",
                object.schema, object.name
            ),
        )))
    }
}

//! Refuses a statement that can write, lock or have another side effect, however indirectly.
//!
//! READ ONLY is no sandbox: it allows advisory locks, notifications and `dblink`. Declared
//! volatility proves nothing either, since an IMMUTABLE function can call one that writes. So
//! everything that the statement can reach is read, and what cannot be read is refused.

mod body;
mod builtins;
mod references;

use std::collections::BTreeSet;

use planwright_plan::lexer::code_tokens;
use planwright_plan::problem::Problem;

use self::builtins::Builtin;
use self::references::{Function, Kind, Object, Reference};
use super::AnalysisError;
use super::catalog::{FIRST_USER_OID, Server};
use super::tree::Tree;
use crate::client::Connection;

const LOCKS_ROWS: &str = "locks rows with FOR UPDATE or FOR SHARE";
const CREATES_TABLE: &str = "creates a table with SELECT INTO";
const RUNS_ARGUMENTS: &str = "runs queries that only its arguments name";

/// Volatile C functions of uuid-ossp and pgcrypto that only draw random numbers.
const RANDOM_IN_C: [&str; 5] =
    ["uuid_generate_v", "pg_random_", "pg_gen_salt", "pgp_sym_encrypt_", "pgp_pub_encrypt_"];

/// What else was learnt of a safe statement.
#[derive(Default)]
pub struct Findings {
    /// A sentence on each thing in it that differs from run to run.
    pub volatile: BTreeSet<String>,
    /// Whether it calls a function whose own queries the session may plan once and keep.
    pub caches_plans: bool,
}

pub fn check(
    conn: &mut Connection,
    query: &Tree,
    server: &Server,
    trusted: &[String],
) -> Result<Findings, AnalysisError> {
    let route = Route {
        told: "the statement".to_owned(),
        search_path: schemas(&server.search_path, &[&server.role]),
        trusted: false,
    };
    let mut check =
        Check { conn, server, trusted, seen: BTreeSet::new(), found: Findings::default() };
    check.tree(query, Kind::Table, &route)?;
    Ok(check.found)
}

struct Check<'a> {
    conn: &'a mut Connection,
    server: &'a Server,
    trusted: &'a [String],
    seen: BTreeSet<(Reference, Vec<String>, bool)>,
    found: Findings,
}

/// How the statement reaches the object at hand.
#[derive(Clone)]
struct Route {
    /// A sentence up to its last verb: "the statement calls public.f(), which".
    told: String,
    search_path: Vec<String>,
    /// Whether the user vouches for an object on the way.
    trusted: bool,
}

impl Route {
    fn refuse(&self, effect: &str) -> Result<(), AnalysisError> {
        Err(AnalysisError::Refused(Problem::new(
            format!("{} {effect}", self.told),
            "planwright runs a statement many times, so tune a copy of it without that part",
        )))
    }

    fn doubt(&self, object: &Object, reason: &str) -> Result<(), AnalysisError> {
        if self.trusted {
            return Ok(());
        }
        Err(AnalysisError::Refused(Problem::new(
            format!("{} {reason}, so planwright cannot tell whether it writes", self.told),
            format!(
                "if you know that it only reads, pass --trust {}.{}",
                object.schema, object.name
            ),
        )))
    }
}

impl Check<'_> {
    fn tree(&mut self, tree: &Tree, relations: Kind, route: &Route) -> Result<(), AnalysisError> {
        for node in tree.descendants() {
            if let Some(effect) = effect(node) {
                return route.refuse(effect);
            }
            if node.is("TABLESAMPLECLAUSE") && !node["repeatable"].is_set() {
                self.samples_randomly(route);
            }
        }
        self.follow(references::in_tree(tree, relations), route)
    }

    fn samples_randomly(&mut self, route: &Route) {
        let told = &route.told;
        self.found
            .volatile
            .insert(format!("{told} samples other rows on each run; add REPEATABLE (1)"));
    }

    fn follow(
        &mut self,
        references: impl IntoIterator<Item = Reference>,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        let unseen = |it: &Reference| {
            it.matters() && self.seen.insert((*it, route.search_path.clone(), route.trusted))
        };
        let wanted: Vec<Reference> = references.into_iter().filter(unseen).collect();
        let objects = references::look_up(self.conn, &wanted)?;
        objects.iter().try_for_each(|object| self.object(object, route))
    }

    fn object(&mut self, object: &Object, from: &Route) -> Result<(), AnalysisError> {
        let Object { noun, schema, name, .. } = object;
        let qualified = format!("{schema}.{name}");
        let shown = if schema == "pg_catalog" { name } else { &qualified };
        let mut route = from.clone();
        route.trusted |= self.trusted.iter().any(|it| it == name || *it == qualified);
        route.told += &match object.function {
            Some(_) => format!(" calls {shown}(), which"),
            None => format!(" uses the {noun} {shown}, which"),
        };
        if let Some(function) = &object.function {
            if function.oid < FIRST_USER_OID {
                return self.builtin(object, function, &route);
            }
            if let Some(setting) = &function.search_path {
                route.search_path = schemas(setting, &[&self.server.role, &function.owner]);
            }
            self.function(object, function, &route)?;
        } else if noun == "foreign table" {
            route.doubt(object, "is read by code outside this database")?;
        }
        for tree in &object.trees {
            self.tree(&Tree::parse(tree).map_err(AnalysisError::Refused)?, Kind::Relation, &route)?;
        }
        self.follow(object.uses.iter().copied(), &route)
    }

    fn builtin(
        &mut self,
        object: &Object,
        function: &Function,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        match builtins::classify(&object.name, function.volatile) {
            Builtin::Effect(effect) => route.refuse(effect),
            Builtin::Opaque => route.doubt(object, RUNS_ARGUMENTS),
            Builtin::Harmless => Ok(()),
            Builtin::Varies => self.varies(route),
        }
    }

    fn varies(&mut self, route: &Route) -> Result<(), AnalysisError> {
        let cure = "tune a copy with a fixed value in its place";
        self.found.volatile.insert(format!("{} differs on each run; {cure}", route.told));
        Ok(())
    }

    fn function(
        &mut self,
        object: &Object,
        function: &Function,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        let Function { language, source, .. } = function;
        self.found.caches_plans |= !matches!(language.as_str(), "c" | "internal");
        let is_random = function.volatile && RANDOM_IN_C.iter().any(|it| source.starts_with(it));
        match language.as_str() {
            "sql" | "plpgsql" => {
                let body = body::read(source, language == "plpgsql");
                body.effect.map_or(Ok(()), |effect| route.refuse(&effect))?;
                if body.samples_randomly {
                    self.samples_randomly(route);
                }
                let named = references::by_name(self.conn, &body.mentions, &route.search_path)?;
                let types = function.types.iter().map(|&oid| Reference { kind: Kind::Type, oid });
                self.follow(named.into_iter().chain(types), route)?;
                body.doubt.map_or(Ok(()), |reason| route.doubt(object, reason))
            }
            // An aggregate or a second name for a built-in: its `uses` say what it runs.
            "internal" => Ok(()),
            "c" if is_random => self.varies(route),
            "c" if function.volatile => route.doubt(object, "is VOLATILE and written in C"),
            // The tablefunc extension declares these STABLE.
            "c" if source.starts_with("crosstab") || source.starts_with("connectby") => {
                route.doubt(object, RUNS_ARGUMENTS)
            }
            "c" => Ok(()),
            _ => route.doubt(object, &format!("is written in {language}")),
        }
    }
}

fn effect(node: &Tree) -> Option<&'static str> {
    match (node.tag(), node["commandType"].number()) {
        ("NEXTVALUEEXPR", _) => Some("moves a sequence"),
        // Any other utility command has been refused by its first word.
        ("QUERY", _) if node["utilityStmt"].is_set() => Some(CREATES_TABLE),
        ("QUERY", 1) => node.has_any(&["hasForUpdate", "rowMarks"]).then_some(LOCKS_ROWS),
        ("QUERY", 2) => Some("runs UPDATE"),
        ("QUERY", 3) => Some("runs INSERT"),
        ("QUERY", 4) => Some("runs DELETE"),
        ("QUERY", 5) => Some("runs MERGE"),
        ("QUERY", _) => Some("runs a command that is not a SELECT"),
        _ => None,
    }
}

/// The schemas of a `search_path` setting, where `$user` may be any of `users`.
fn schemas(setting: &str, users: &[&String]) -> Vec<String> {
    let mut schemas: Vec<String> = code_tokens(setting).filter_map(|it| it.name()).collect();
    // Unlike SQL, a setting needs no quotes around a name such as `my-schema`.
    schemas.extend(setting.split(',').map(|name| name.trim().to_ascii_lowercase()));
    if setting.contains("$user") {
        schemas.extend(users.iter().map(|&user| user.clone()));
    }
    schemas.push("pg_catalog".to_owned());
    schemas
}

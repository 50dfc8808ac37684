//! Refuses a statement that can write, lock or have another side effect, however indirectly.
//!
//! READ ONLY is no sandbox: it allows advisory locks, notifications and `dblink`. Declared
//! volatility proves nothing either, since an IMMUTABLE function can call one that writes. So
//! everything that the statement can reach is read, and what cannot be read is refused.

mod body;
mod compiled;
mod mentions;
mod nodes;
mod references;
mod route;
pub mod writes;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use planwright_base::lexer::{self, Token};
use planwright_base::problem::Problem;
use planwright_postgres_client::Connection;

use self::compiled::Verdict;
use self::references::{Function, Kind, Object, Objects, Reference};
use self::route::{Context, Route};
use super::AnalysisError;
use super::catalog::FIRST_USER_OID;
use super::code::Code;
use super::scope::Scope;
use super::tree::{Oid, Tree};

const LOCKS_ROWS: &str = "locks rows with FOR UPDATE or FOR SHARE";
const CREATES_TABLE: &str = "creates a table with SELECT INTO";

/// Under a function's SET clause for one of these, its body may mean something else than is read.
const UNREADABLE_UNDER: [&str; 3] = ["role", "session_authorization", "transaction_read_only"];

/// What else was learnt of a safe statement.
#[derive(Default)]
pub struct Findings {
    /// A sentence on each thing in it that differs from run to run.
    pub volatile: BTreeSet<String>,
    /// Whether it calls a function whose own queries the session may plan once and keep.
    pub caches_plans: bool,
    /// The SQL and PL/pgSQL functions that it may call.
    pub functions: BTreeMap<Oid, Scope>,
}

/// To be called before the server sees the text. Merely parsing a literal of an array, a row or a
/// range runs the checks of the domains in it, as does SQL/JSON that returns a domain. So the text
/// is first read as a function's body is.
pub fn check_literals(
    conn: &mut Connection,
    sql: &str,
    scope: &Scope,
    trusted: &[String],
) -> Result<(), AnalysisError> {
    let code = Code::of(sql);
    let is_ambiguous = (0..code.tokens.len()).any(|at| body::is_ambiguous(&code, at, scope));
    if !is_ambiguous && !code.tokens.iter().any(may_run_checks) {
        return Ok(());
    }
    let types = if is_ambiguous {
        references::checked_domains(conn)?
    } else {
        let named = references::by_name(conn, &mentions::of(&code), scope)?.into_iter();
        let types = named.filter(|it| it.kind == Kind::CastType);
        types.map(|it| Reference { kind: Kind::InputType, ..it }).collect()
    };
    let mut check = Check::new(conn, trusted);
    check.follow(types, &Route::start(scope))?;
    check.follow_polymorphic_arguments()
}

fn may_run_checks(token: &Token) -> bool {
    matches!(token.name().as_deref(), Some("returning" | "json_table"))
        || (token.kind == lexer::Kind::String && token.text.contains(['{', '(', '[', '\\']))
}

pub fn check(
    conn: &mut Connection,
    query: &Tree,
    scope: &Scope,
    trusted: &[String],
) -> Result<Findings, AnalysisError> {
    let mut check = Check::new(conn, trusted);
    let route = Route::start(scope);
    // The server has already put in the views and the policies.
    let used = check.tree(query, &route)?.into_iter().map(|it| match it.kind {
        Kind::Relation => Reference { kind: Kind::Table, ..it },
        _ => it,
    });
    check.follow(used, &route)?;
    check.follow_polymorphic_arguments()?;
    Ok(check.found)
}

struct Check<'a> {
    conn: &'a mut Connection,
    trusted: &'a [String],
    objects: Objects,
    seen: BTreeSet<(Reference, Context)>,
    /// The routes into bodies that take values of any type.
    polymorphic: Vec<Route>,
    /// Those into built-ins that cast such a value to text.
    casting_to_text: Vec<Route>,
    found: Findings,
    /// Whether what a rollback undoes is allowed: see [`writes`].
    may_write: bool,
}

impl<'a> Check<'a> {
    fn new(conn: &'a mut Connection, trusted: &'a [String]) -> Check<'a> {
        let (objects, seen, polymorphic, casting_to_text, found) = Default::default();
        Check {
            conn,
            trusted,
            objects,
            seen,
            polymorphic,
            casting_to_text,
            found,
            may_write: false,
        }
    }

    /// Gives the objects that the tree refers to.
    fn tree(&mut self, tree: &Tree, route: &Route) -> Result<BTreeSet<Reference>, AnalysisError> {
        for node in tree.descendants() {
            let is_allowed = self.may_write && writes::allows_node(node);
            if let Some(effect) = effect(node).filter(|_| !is_allowed) {
                route.refuse(effect)?;
            }
            if node.is("TABLESAMPLECLAUSE") && !node["repeatable"].is_set() {
                self.samples_randomly(route);
            }
        }
        let with_route = |problem: Problem| match route.sentence.strip_suffix(", which") {
            Some(sentence) => problem.at(sentence),
            None => problem,
        };
        let used = nodes::references(tree).map_err(|it| AnalysisError::Refused(with_route(it)))?;
        Ok(used.into_iter().chain(writes::targets(tree)).collect())
    }

    fn samples_randomly(&mut self, route: &Route) {
        self.varies(route, "samples other rows on each run; add REPEATABLE (1)");
    }

    fn varies(&mut self, route: &Route, how: &str) {
        if !route.context.is_incidental {
            self.found.volatile.insert(format!("{} {how}", route.sentence));
        }
    }

    fn follow(
        &mut self,
        references: impl IntoIterator<Item = Reference>,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        let with_table = |it: Reference| {
            let table =
                (it.kind == Kind::Relation).then_some(Reference { kind: Kind::Table, ..it });
            table.into_iter().chain([it])
        };
        let unseen = |it: &Reference| it.oid != 0 && self.seen.insert((*it, route.context.clone()));
        let wanted = references.into_iter().flat_map(with_table).filter(unseen).collect_vec();
        let objects = self.objects.get(self.conn, &wanted)?;
        objects.iter().try_for_each(|it| self.object(it, &route.through(it, self.trusted)))
    }

    /// Such a function may cast any value that the statement has.
    fn follow_polymorphic_arguments(&mut self) -> Result<(), AnalysisError> {
        loop {
            let before = self.seen.len();
            let used = self.seen.iter().filter(|(_, context)| !context.is_incidental);
            let types = used.map(|it| it.0).filter(|it| it.kind.is_type());
            let types = types.map(|it| it.oid).collect_vec();
            for route in self.polymorphic.clone() {
                self.follow(cast_types(types.iter().copied()), &route)?;
            }
            for route in self.casting_to_text.clone() {
                let casts = references::casts_to_text(self.conn, &types)?;
                self.follow(casts, &route)?;
            }
            if self.seen.len() == before {
                return Ok(());
            }
        }
    }

    fn object(&mut self, object: &Object, route: &Route) -> Result<(), AnalysisError> {
        match &object.function {
            Some(function) if self.may_write && writes::allows_function(function) => return Ok(()),
            Some(function) if is_builtin(function) => {
                return self.compiled(object, compiled::builtin(&object.name, function), route);
            }
            Some(function) => self.function(object, function, route)?,
            None if object.noun == "foreign table" => {
                route.require_trust(object, "is read by code outside this database")?;
            }
            None => {}
        }
        let mut used = BTreeSet::from_iter(object.uses.iter().copied());
        for tree in &object.trees {
            used.extend(self.tree(&Tree::parse(tree).map_err(AnalysisError::Refused)?, route)?);
        }
        if object.function.is_some() {
            // The cast of a BEGIN ATOMIC body's result to the declared type is in no tree.
            let types = used.iter().filter(|it| it.kind.is_type()).map(|it| it.oid);
            used.extend(cast_types(types).collect_vec());
        }
        self.follow(used, route)
    }

    fn compiled(
        &mut self,
        object: &Object,
        verdict: Verdict,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        match verdict {
            Verdict::Effect(effect) => route.refuse(effect),
            Verdict::Unknown(reason) => route.require_trust(object, reason),
            Verdict::MakesAnyType => {
                let domains = references::checked_domains(self.conn)?;
                self.follow(domains, route)
            }
            Verdict::CastsToText => {
                self.casting_to_text.push(route.clone());
                Ok(())
            }
            Verdict::Varies => {
                let how = "differs on each run; tune a copy with a fixed value in its place";
                self.varies(route, how);
                Ok(())
            }
            Verdict::Harmless => Ok(()),
        }
    }

    fn function(
        &mut self,
        object: &Object,
        function: &Function,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        let language = function.language.as_str();
        let is_compiled = matches!(language, "c" | "internal");
        self.found.caches_plans |= !is_compiled && !route.context.is_incidental;
        match language {
            "sql" | "plpgsql" => self.body(object, function, route),
            "c" if function.is_in_extension => {
                self.compiled(object, compiled::of_extension(function), route)
            }
            // An aggregate, or a second name for another function: its `uses` say what it runs.
            _ if is_compiled && (function.is_aggregate || !object.uses.is_empty()) => Ok(()),
            "c" => route.require_trust(object, "is written in C and belongs to no extension"),
            _ => route.require_trust(object, &format!("is written in {language}")),
        }
    }

    fn body(
        &mut self,
        object: &Object,
        function: &Function,
        route: &Route,
    ) -> Result<(), AnalysisError> {
        let (code, context) = (Code::of(&function.source), &route.context);
        let body =
            body::read(&code, function.language == "plpgsql", &context.scope, self.may_write);
        body.effect.map_or(Ok(()), |effect| route.refuse(&effect))?;
        if body.samples_randomly {
            self.samples_randomly(route);
        }
        if !context.is_incidental {
            self.found.functions.entry(function.oid).or_insert_with(|| context.scope.clone());
        }
        if function.is_polymorphic && !self.polymorphic.iter().any(|it| it.context == *context) {
            self.polymorphic.push(route.clone());
        }
        let named = references::by_name(self.conn, &mentions::of(&code), &context.scope)?;
        self.follow(named.into_iter().chain(cast_types(function.types.iter().copied())), route)?;
        if body.writes {
            let written = writes::named_tables(self.conn, &code, &context.scope)?;
            self.follow(written, route)?;
        }
        if let Some(name) = UNREADABLE_UNDER.iter().find(|it| function.setting(it).is_some()) {
            route.require_trust(object, &format!("runs with its own {name}"))?;
        }
        body.unknown.map_or(Ok(()), |reason| route.require_trust(object, reason))
    }
}

fn cast_types(oids: impl Iterator<Item = Oid>) -> impl Iterator<Item = Reference> {
    oids.filter(|&oid| oid >= FIRST_USER_OID).map(|oid| Reference { kind: Kind::CastType, oid })
}

/// One that has been replaced by another language's is read as a user's.
fn is_builtin(function: &Function) -> bool {
    function.oid < FIRST_USER_OID && matches!(function.language.as_str(), "internal" | "c" | "sql")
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

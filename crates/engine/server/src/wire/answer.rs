//! Asks the engine, or else the catalog.

use std::collections::BTreeSet;

use planwright_exec::{Error, ErrorKind, Parameter, Query, serving};
use planwright_types::{Expr, Type, Value};

use super::catalog::{self, Asker};
use super::command::{self, Command};
use super::fault::{Fault, Result};
use super::portal::Statement;
use super::queue::Turn;
use super::results::Results;
use super::session::Session;
use super::values::{self, Column, PgType};

const PLAN_COLUMN: &str = "QUERY PLAN";

fn ambiguity(at: usize) -> Fault {
    let cause = format!("${} has one type in one place, and another type in another", at + 1);
    Fault::new("42P08", cause, "give each place its own parameter")
}

impl Session<'_> {
    pub fn results(&mut self, command: &Command, parameters: &[Expr]) -> Result<Results> {
        let server = self.server;
        match command {
            Command::Query(sql) if self.is_for_catalog(sql, parameters)? => {
                self.give_up_turns();
                let batch = server.catalog.answer(&self.asker(), sql, parameters)?;
                Results::whole(server, batch, self.settings.zone())
            }
            Command::Query(sql) => self.start(sql, parameters),
            Command::Explain(sql) => {
                let _turn = self.planning_turn()?;
                let plan = server.engine.explain(self.steered(sql, parameters)?)?;
                Results::of_texts(server, vec![(PLAN_COLUMN, plan.lines().collect())])
            }
            Command::Show(Some(name)) => {
                Results::of_texts(server, vec![(name, Vec::from_iter(self.settings.get(name)))])
            }
            Command::Show(None) => {
                let (names, values) = self.settings.all().unzip();
                Results::of_texts(server, vec![("name", names), ("setting", values)])
            }
            _ => Err(Fault::new("55000", "the cursor is not on a query", "declare one that is")),
        }
    }

    fn start(&mut self, sql: &str, parameters: &[Expr]) -> Result<Results> {
        let (server, client) = (self.server, self.client);
        self.give_up_turns();
        let mut turn = server.running.enter(&|| client.go_on())?;
        let query = self.steered(sql, parameters)?.cancel_by(client.switch());
        let attempt = || {
            let mut rows = server.engine.query(query.clone())?;
            Ok::<_, Error>((rows.next().transpose()?, rows))
        };
        let mut started = attempt();
        // The others may have had the memory that it lacked.
        if started.as_ref().is_err_and(|it| it.kind() == ErrorKind::Resources) && turn.was_shared()
        {
            turn = turn.alone(&|| client.go_on())?;
            started = attempt();
        }
        client.go_on()?;
        let (first, rows) = started?;
        for warning in rows.warnings() {
            self.warn(warning, "correct the hint, or remove it")?;
        }
        Ok(Results::running(first, rows, turn, self.settings.zone()))
    }

    /// A session that waited for a turn while it held one could wait for ever.
    fn give_up_turns(&mut self) {
        for results in self.portals.values_mut().filter_map(|portal| portal.results.as_mut()) {
            results.set_aside(self.server, self.client);
        }
    }

    fn planning_turn(&self) -> Result<Turn> {
        self.server.planning.enter(&|| self.client.go_on())
    }

    fn query(&self, sql: &str, parameters: &[Expr]) -> Query {
        // A client may declare more parameters than the statement uses.
        let used = parameters.iter().take(command::parameter_count(sql));
        let query = used.cloned().map(Parameter::Literal).fold(Query::new(sql), Query::parameter);
        serving::in_zone(query, self.settings.zone())
    }

    fn steered(&mut self, sql: &str, parameters: &[Expr]) -> Result<Query> {
        let steering =
            self.server.config.steer.as_ref().map(|steer| steer(sql)).unwrap_or_default();
        if let Some(warning) = &steering.warning {
            self.warn(&warning.cause, &warning.next)?;
        }
        Ok(steering.hint.into_iter().fold(self.query(sql, parameters), Query::hint))
    }

    fn warn(&mut self, cause: &str, next: &str) -> Result<()> {
        match self.settings.wants_warnings() {
            true => self.link.warn(&Fault::new("01000", cause, next)),
            false => Ok(()),
        }
    }

    /// What the engine can answer is never the catalog's, so a table may be named `pg_anything`.
    fn is_for_catalog(&self, sql: &str, parameters: &[Expr]) -> Result<bool> {
        if !catalog::is_mentioned(sql) {
            return Ok(false);
        }
        let _turn = self.planning_turn()?;
        let described = serving::describe(&self.server.engine, self.query(sql, parameters));
        Ok(described
            .is_err_and(|it| matches!(it.kind(), ErrorKind::Invalid | ErrorKind::Unsupported)))
    }

    fn asker(&self) -> Asker<'_> {
        Asker { engine: &self.server.engine, client: self.client, settings: &self.settings }
    }

    /// The types of the parameters that the client gave none.
    pub fn inferred<'s>(&self, statement: &'s Statement) -> Result<&'s [Option<PgType>]> {
        if let Some(known) = statement.inferred.get() {
            return Ok(known);
        }
        let sql = statement.command.sql().unwrap_or_default();
        let declared = &statement.declared[..command::parameter_count(sql)];
        let mut types = Vec::new();
        if declared.iter().any(|&oid| values::is_undeclared(oid)) {
            types = self.types_called_for(sql, declared)?;
        }
        types.resize(statement.declared.len(), None);
        Ok(statement.inferred.get_or_init(|| types))
    }

    /// The type for a parameter that came as text without one. `None` leaves it a quoted literal.
    pub fn type_of_text(
        &self,
        statement: &Statement,
        at: usize,
        text: &[u8],
    ) -> Result<Option<PgType>> {
        let ty = self.inferred(statement)?[at];
        if ty.is_none() || !self.ambiguous(statement)?.contains(&at) {
            return Ok(ty);
        }
        // A type would make `007` a `7` in the place that wants text. No place rounds an integer.
        if str::from_utf8(text).is_ok_and(|text| text.parse::<i128>().is_ok()) {
            return Ok(None);
        }
        Err(ambiguity(at))
    }

    /// The type of date or time that a text parameter is cast to, if it is cast to any.
    pub fn temporal_type(&self, statement: &Statement, at: usize) -> Result<Option<PgType>> {
        let types = match statement.types_by_use.get() {
            Some(known) => known,
            None => {
                let (sql, uses) =
                    command::with_uses_apart(statement.command.sql().unwrap_or_default());
                let is_text = |&oid: &u32| PgType::with_oid(oid) == Some(PgType::TEXT);
                let open = |&at: &usize| Some(statement.declared[at]).filter(|it| !is_text(it));
                let declared = Vec::from_iter(uses.iter().map(|at| open(at).unwrap_or(0)));
                let types = uses.into_iter().zip(self.types_called_for(&sql, &declared)?);
                statement.types_by_use.get_or_init(|| types.collect())
            }
        };
        let places = || types.iter().filter(|it| it.0 == at).map(|it| it.1);
        match places().flatten().find(|ty| ty.is_temporal()) {
            Some(ty) if places().any(|other| other != Some(ty)) => Err(ambiguity(at)),
            ty => Ok(ty),
        }
    }

    fn ambiguous<'s>(&self, statement: &'s Statement) -> Result<&'s BTreeSet<usize>> {
        if let Some(known) = statement.ambiguous.get() {
            return Ok(known);
        }
        let (sql, uses) = command::with_uses_apart(statement.command.sql().unwrap_or_default());
        let (mut typed, mut plain) = (BTreeSet::new(), BTreeSet::new());
        if BTreeSet::from_iter(&uses).len() < uses.len() {
            let declared = Vec::from_iter(uses.iter().map(|&at| statement.declared[at]));
            for (at, ty) in uses.into_iter().zip(self.types_called_for(&sql, &declared)?) {
                let is_plain = ty.is_none_or(|ty| ty == PgType::TEXT);
                let places = if is_plain { &mut plain } else { &mut typed };
                places.insert(at);
            }
        }
        Ok(statement.ambiguous.get_or_init(|| &typed & &plain))
    }

    fn types_called_for(&self, sql: &str, declared: &[u32]) -> Result<Vec<Option<PgType>>> {
        let sample = |&oid| (!values::is_undeclared(oid)).then(|| values::sample(oid));
        let known = declared.iter().map(|oid| sample(oid).map(Parameter::Literal)).collect();
        let _turn = self.planning_turn()?;
        let found = serving::parameter_types(&self.server.engine, sql, known)?;
        Ok(found.iter().map(|ty| ty.as_ref().map(PgType::of)).collect())
    }

    /// The columns of a statement whose parameters have these types, and no values yet.
    pub fn foreseen_columns(
        &mut self,
        statement: &Statement,
        oids: &[u32],
    ) -> Result<Option<Vec<Column>>> {
        let schema = match &statement.command {
            Command::Query(sql) => {
                let samples: Vec<Expr> = oids.iter().map(|&oid| values::sample(oid)).collect();
                if !self.is_for_catalog(sql, &samples)? {
                    return self.bound_columns(sql, &samples).map(Some);
                }
                let nulls = vec![Value::null(Type::Null).into(); oids.len()];
                self.server.catalog.describe(&self.asker(), sql, &nulls)?
            }
            Command::Explain(_) => return Ok(Some(vec![Column::new(PLAN_COLUMN, &Type::Varchar)])),
            show @ Command::Show(_) => self.results(show, &[])?.schema,
            Command::Fetch { name, is_move: false, .. } => {
                let results = self.portals.get(name).and_then(|cursor| cursor.results.as_ref());
                let Some(results) = results else { return Ok(None) };
                results.schema.clone()
            }
            _ => return Ok(None),
        };
        values::columns_of(&schema).map(Some)
    }

    fn bound_columns(&self, sql: &str, samples: &[Expr]) -> Result<Vec<Column>> {
        let _turn = self.planning_turn()?;
        let describe =
            |values: &[Expr]| serving::describe(&self.server.engine, self.query(sql, values));
        // A sample may not suit its place, as a unit of time or a pattern.
        let null = |sample: &Expr| Expr::from(Value::null(sample.ty.clone()));
        let columns = describe(samples)
            .or_else(|error| describe(&Vec::from_iter(samples.iter().map(null))).or(Err(error)))?;
        values::columns_named(columns)
    }
}

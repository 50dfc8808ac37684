//! Starts and describes queries, and infers the types of their parameters.

use std::collections::BTreeSet;

use planwright_exec::{Error, ErrorKind, Query, serving};
use planwright_types::{Expr, Type, Value};

use super::catalog::{self, Translation};
use super::command::{self, Command};
use super::error::{PgError, Result};
use super::portal::Statement;
use super::queue::Permit;
use super::results::Results;
use super::session::Session;
use super::values::{self, Column, PgType};

const PLAN_COLUMN: &str = "QUERY PLAN";

fn ambiguity(at: usize) -> PgError {
    let cause = format!("${} has one type in one place, and another type in another", at + 1);
    PgError::new("42P08", cause, "give each place its own parameter")
}

impl Session<'_> {
    pub fn results(&mut self, command: &Command, parameters: &[Expr]) -> Result<Results> {
        let server = self.server;
        match command {
            Command::Query(sql) => self.start(sql, parameters),
            Command::Explain(sql) => {
                let _permit = self.planning_permit()?;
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
            _ => Err(PgError::new("55000", "the cursor is not on a query", "declare one that is")),
        }
    }

    fn start(&mut self, sql: &str, parameters: &[Expr]) -> Result<Results> {
        if !self.is_for_catalog(sql, parameters)? {
            let permit = self.running_permit()?;
            let query = self.steered(sql, parameters)?;
            return self.start_with(query, permit);
        }
        let permit = self.running_permit()?;
        let has_rows = |probe: Translation| {
            let query =
                self.query(&probe.sql, &probe.parameters).cancel_by(self.client.cancel_token());
            for batch in self.server.engine.query(query)? {
                if batch?.num_rows() > 0 {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let translation = catalog::translate(self, sql, parameters, &has_rows);
        let Translation { sql, parameters } = self.client.check_interrupt().and(translation)?;
        let mut results = self
            .start_with(self.query(&sql, &parameters), permit)
            .map_err(catalog::restore_error)?;
        results.schema = catalog::restore_schema(&results.schema);
        Ok(results)
    }

    fn start_with(&mut self, query: Query, mut permit: Permit) -> Result<Results> {
        let (server, client) = (self.server, self.client);
        let query = query.cancel_by(client.cancel_token());
        let attempt = || {
            let mut rows = server.engine.query(query.clone())?;
            Ok::<_, Error>((rows.next().transpose()?, rows))
        };
        let mut started = attempt();
        // The others may have had the memory that it lacked.
        if started.as_ref().is_err_and(|it| it.kind() == ErrorKind::Resources)
            && permit.was_shared()
        {
            permit = permit.exclusive(&|| client.check_interrupt())?;
            started = attempt();
        }
        client.check_interrupt()?;
        let (first, rows) = started?;
        for warning in rows.warnings() {
            self.warn(warning, "correct the hint, or remove it")?;
        }
        Ok(Results::running(first, rows, permit, self.settings.zone()))
    }

    /// A session that waited for a permit while it held one could wait for ever, so its open
    /// cursors are spooled first.
    fn running_permit(&mut self) -> Result<Permit> {
        for results in self.portals.values_mut().filter_map(|portal| portal.results.as_mut()) {
            results.spool(self.server, self.client);
        }
        self.server.running.acquire(&|| self.client.check_interrupt())
    }

    fn planning_permit(&self) -> Result<Permit> {
        self.server.planning.acquire(&|| self.client.check_interrupt())
    }

    fn query(&self, sql: &str, parameters: &[Expr]) -> Query {
        // A client may declare more parameters than the statement uses.
        let used = parameters.iter().take(command::parameter_count(sql));
        let query = serving::with_literals(sql, used.cloned().collect());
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
            true => self.connection.warn(&PgError::new("01000", cause, next)),
            false => Ok(()),
        }
    }

    /// What the engine can answer is never the catalog's, so a table may be named `pg_anything`.
    fn is_for_catalog(&self, sql: &str, parameters: &[Expr]) -> Result<bool> {
        if !catalog::is_mentioned(sql) {
            return Ok(false);
        }
        let _permit = self.planning_permit()?;
        let bound = self.bound(sql, parameters);
        Ok(bound.is_err_and(|it| matches!(it.kind(), ErrorKind::Invalid | ErrorKind::Unsupported)))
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
            types = self.infer_types(sql, declared)?;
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
                    command::number_each_use(statement.command.sql().unwrap_or_default());
                let is_text = |&oid: &u32| PgType::with_oid(oid) == Some(PgType::TEXT);
                let open = |&at: &usize| Some(statement.declared[at]).filter(|it| !is_text(it));
                let declared = Vec::from_iter(uses.iter().map(|at| open(at).unwrap_or(0)));
                let types = uses.into_iter().zip(self.infer_types(&sql, &declared)?);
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
        let (sql, uses) = command::number_each_use(statement.command.sql().unwrap_or_default());
        let (mut typed, mut plain) = (BTreeSet::new(), BTreeSet::new());
        if BTreeSet::from_iter(&uses).len() < uses.len() {
            let declared = Vec::from_iter(uses.iter().map(|&at| statement.declared[at]));
            for (at, ty) in uses.into_iter().zip(self.infer_types(&sql, &declared)?) {
                let is_plain = ty.is_none_or(|ty| ty == PgType::TEXT);
                let places = if is_plain { &mut plain } else { &mut typed };
                places.insert(at);
            }
        }
        Ok(statement.ambiguous.get_or_init(|| &typed & &plain))
    }

    fn infer_types(&self, sql: &str, declared: &[u32]) -> Result<Vec<Option<PgType>>> {
        let placeholder = |&oid| (!values::is_undeclared(oid)).then(|| values::placeholder(oid));
        let known = declared.iter().map(placeholder).collect();
        let _permit = self.planning_permit()?;
        let found = serving::parameter_types(&self.server.engine, sql, known)?;
        Ok(found.iter().map(|ty| ty.as_ref().map(PgType::of)).collect())
    }

    /// The columns of a statement whose parameters have these types, and no values yet.
    pub fn describe_columns(
        &mut self,
        statement: &Statement,
        oids: &[u32],
    ) -> Result<Option<Vec<Column>>> {
        let schema = match &statement.command {
            Command::Query(sql) => {
                let parameters: Vec<Expr> =
                    oids.iter().map(|&oid| values::placeholder(oid)).collect();
                if !self.is_for_catalog(sql, &parameters)? {
                    let _permit = self.planning_permit()?;
                    return values::columns_named(self.bound(sql, &parameters)?).map(Some);
                }
                // Text stands for a literal, whose type is still open.
                let null = |parameter: &Expr| match &parameter.ty {
                    Type::Varchar => Value::null(Type::Null).into(),
                    ty => Value::null(ty.clone()).into(),
                };
                let nulls: Vec<Expr> = parameters.iter().map(null).collect();
                let _permit = self.planning_permit()?;
                let Translation { sql, parameters } =
                    catalog::translate(self, sql, &nulls, &|_| Ok(false))?;
                let columns = self.bound(&sql, &parameters);
                let columns = columns.map_err(|error| catalog::restore_error(error.into()))?;
                let restored =
                    columns.into_iter().map(|(name, ty)| (catalog::restore_name(&name), ty));
                return values::columns_named(restored.collect()).map(Some);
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

    fn bound(&self, sql: &str, parameters: &[Expr]) -> Result<Vec<(String, Type)>, Error> {
        serving::describe(&self.server.engine, self.query(sql, parameters))
    }
}

//! Whether a rewrite still gives the statement's result. No race can show that: equal rows on
//! today's data say nothing of tomorrow's.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_base::lexer::{Token, code_tokens};
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::semantics::{Semantics, Type};
use planwright_model::statement::Statement;
use planwright_store::{ColumnTypes, Entry, Lock, RewriteIndex};

/// Of the columns that a rewrite's statement may use. Steering needs none.
pub fn column_types(
    semantics: Option<&mut dyn Semantics>,
    entry: &Entry,
) -> Result<ColumnTypes, BackendError> {
    let mut types = ColumnTypes::new();
    let Some(semantics) = semantics.filter(|_| entry.rewrite.is_some()) else { return Ok(types) };
    let code = code_tokens(&entry.sql).chain(code_tokens(entry.text())).collect_vec();
    let names: HashSet<String> = code.iter().filter_map(Token::name).collect();
    let takes_all = code.iter().tuple_windows().any(|(star, next)| {
        star.text == "*" && (next.text == "," || next.text.eq_ignore_ascii_case("from"))
    });
    for facts in &entry.tables {
        let columns = semantics.table(&facts.name)?.into_iter().flat_map(|table| table.columns);
        let used = columns.filter(|column| takes_all || names.contains(&column.name));
        types.insert(facts.name.clone(), used.map(|it| (it.name, spelt(&it.ty))).collect());
    }
    Ok(types)
}

fn spelt(ty: &Type) -> String {
    match &ty.collation {
        Some(collation) => format!("{} COLLATE {collation}", ty.sql),
        None => ty.sql.clone(),
    }
}

/// Each ground of a rewrite that is gone. It runs nothing, and needs no private values.
pub fn why_invalid(backend: &mut dyn Backend, entry: &Entry) -> Result<Vec<Problem>, BackendError> {
    if entry.rewrite.is_none() {
        return Ok(Vec::new());
    }
    let mut causes = match backend.semantics() {
        Some(semantics) => of_catalog(semantics, entry)?,
        None => vec!["this database cannot tell which constraints hold".to_owned()],
    };
    if is_now_volatile(backend, entry)? {
        causes.push("the statement now calls a volatile function".to_owned());
    }
    let next = "undo that change; or go back to the statement's own text, which the lock holds, \
                and run check --retire";
    let problem = |cause| {
        Problem::new(format!("{cause}, so the rewritten text may now return wrong rows"), next)
    };
    Ok(causes.into_iter().map(problem).collect())
}

/// For the statements that hold a rewrite's text, although it is no longer valid.
pub fn warnings(
    backend: &mut dyn Backend,
    lock: &Lock,
    statements: &[Statement],
) -> Result<Vec<Warning>, BackendError> {
    let index = RewriteIndex::of(&lock.all_rewrites_for(backend.environment()));
    let mut warnings = Vec::new();
    for entry in statements.iter().flat_map(|statement| index.applied(statement)) {
        let told =
            |it: Problem| Warning::new(WarningCode::RewriteInvalid, it.at(&entry.name).to_string());
        let found =
            why_invalid(backend, entry).or_else(|error| unread(error).map(|it| vec![it]))?;
        warnings.extend(found.into_iter().map(told));
    }
    Ok(warnings)
}

/// For an error of [`why_invalid`] that concerns one statement alone.
pub fn unread(error: BackendError) -> Result<Problem, BackendError> {
    Ok(error.of_statement()?.at("its rewrite's constraints could not be read"))
}

fn of_catalog(semantics: &mut dyn Semantics, entry: &Entry) -> Result<Vec<String>, BackendError> {
    let constraints = entry.rewrite.iter().flat_map(|it| &it.rests_on);
    let typed = entry.column_types.keys().map(String::as_str);
    let mut causes = Vec::new();
    if !semantics.has_standard_operators()? {
        causes.push("an operator of the database's own may stand in for a built-in one".to_owned());
    }
    // A rewrite may spell a `*` out.
    if let [Some(old), Some(new)] =
        [semantics.describe(&entry.sql)?, semantics.describe(entry.text())?]
        && old.columns != new.columns
    {
        causes.push("the statement and its rewrite no longer have the same columns".to_owned());
    }
    for name in constraints.clone().map(|it| it.table()).chain(typed).unique() {
        let table = semantics.table(name)?;
        for constraint in constraints.clone().filter(|it| it.table() == name) {
            if !table.as_ref().is_some_and(|table| constraint.holds_in(table)) {
                causes.push(format!("it no longer holds that {constraint}"));
            }
        }
        for (column, old) in entry.column_types.get(name).into_iter().flatten() {
            // A statement that needs a column that is gone fails, and gives no wrong row.
            let new = table.as_ref().and_then(|it| it.column(column)).map(|it| spelt(&it.ty));
            if let Some(new) = new.filter(|new| new != old) {
                causes.push(format!("the type of {name}.{column} is {new}, and was {old}"));
            }
        }
    }
    Ok(causes)
}

/// A rewrite changes how often an expression is evaluated.
fn is_now_volatile(backend: &mut dyn Backend, entry: &Entry) -> Result<bool, BackendError> {
    if entry.missing_values.is_some() {
        return Ok(false);
    }
    match backend.open(&entry.statement()) {
        Ok(session) => Ok(session.analysis().volatile),
        // That is a finding of its own.
        Err(error) => error.of_statement().map(|_| false),
    }
}

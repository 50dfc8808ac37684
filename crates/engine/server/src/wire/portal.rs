//! A prepared statement, and one with its values.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use planwright_types::Expr;

use super::command::{self, Command};
use super::error::{PgError, Result};
use super::quota::Reservation;
use super::results::Results;
use super::values::{self, PgType};

#[derive(Default)]
pub struct Statement {
    pub command: Command,
    /// For each parameter, the type that the client gave, or 0.
    pub declared: Vec<u32>,
    /// For each parameter without one, the type that its place calls for.
    pub inferred: OnceCell<Vec<Option<PgType>>>,
    /// The parameters that have such a type in one place, and are plain text in another.
    pub ambiguous: OnceCell<BTreeSet<usize>>,
    /// For each use of a parameter, its index, and the type called for if it is text or has none.
    pub types_by_use: OnceCell<Vec<(usize, Option<PgType>)>>,
    /// The types of the columns, once the client has been told them for good.
    pub described: OnceCell<Vec<PgType>>,
    pub reservation: Option<Reservation>,
}

#[derive(Default)]
pub struct Portal {
    pub statement: Rc<Statement>,
    pub parameters: Vec<Expr>,
    /// None, one for all the columns, or one for each.
    pub formats: Vec<i16>,
    pub results: Option<Results>,
    pub with_hold: bool,
    pub reservation: Option<Reservation>,
}

impl Statement {
    pub fn new(command: Command, mut declared: Vec<u32>) -> Result<Statement> {
        let count = command.sql().map_or(0, command::parameter_count);
        if count > usize::from(u16::MAX) {
            let cause = format!("the statement passes the limit of {} parameters", u16::MAX);
            return Err(PgError::new("54000", cause, "number them from $1"));
        }
        command.sql().map_or(Ok(()), values::check_literals)?;
        declared.resize(count.max(declared.len()), 0);
        Ok(Statement { command, declared, ..Statement::default() })
    }
}

/// Whether each of `count` values is in binary.
pub fn formats(codes: &[i16], count: usize) -> Result<Vec<bool>> {
    match codes {
        _ if codes.iter().any(|code| !(0..=1).contains(code)) => {
            Err(PgError::protocol("a format is neither text nor binary"))
        }
        [] => Ok(vec![false; count]),
        [all] => Ok(vec![*all == 1; count]),
        each if each.len() == count => Ok(each.iter().map(|code| *code == 1).collect()),
        _ => {
            Err(PgError::protocol(format!("there are {} formats for {count} values", codes.len())))
        }
    }
}

//! A statement with all that goes with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use planwright_types::{Expr, Result, Type, Value, Zone, build, parameter};

use crate::fragment::Workers;

/// One statement to run. A plain string converts into one.
#[derive(Debug, Clone)]
pub struct Query {
    pub(crate) sql: String,
    /// The first parameters, for a caller that has them in the engine's own types.
    pub(crate) literals: Vec<Expr>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) hint: Option<String>,
    /// In place of the engine's.
    pub(crate) zone: Option<Zone>,
    pub(crate) cancel: Cancel,
    pub(crate) timeout: Option<Duration>,
    pub(crate) as_text: bool,
    pub(crate) workers: Option<Arc<dyn Workers>>,
}

impl Query {
    /// A `SELECT` in DuckDB's dialect.
    pub fn new(sql: impl Into<String>) -> Query {
        let (literals, parameters, hint, zone, cancel, timeout, as_text, workers) =
            Default::default();
        Query {
            sql: sql.into(),
            literals,
            parameters,
            hint,
            zone,
            cancel,
            timeout,
            as_text,
            workers,
        }
    }

    /// The value of the next of `$1`, `$2`, ..., or of the next `?`.
    pub fn parameter(mut self, value: impl Into<Parameter>) -> Query {
        self.parameters.push(value.into());
        self
    }

    /// Steers the plan, in place of any `/*+ ... */` comment in the statement. A hint that does not
    /// fit is ignored, with one of [`Rows::warnings`](crate::Rows::warnings).
    pub fn hint(self, hint: impl Into<String>) -> Query {
        Query { hint: Some(hint.into()), ..self }
    }

    /// Lets another thread stop the query. Dropping its rows stops it too.
    pub fn cancel_by(self, cancel: Cancel) -> Query {
        Query { cancel, ..self }
    }

    /// Cancels the query if it has not given its last row by then.
    pub fn timeout(self, timeout: Duration) -> Query {
        Query { timeout: Some(timeout), ..self }
    }

    /// Has every column come as `Utf8`, as DuckDB casts it to text.
    pub fn as_text(self) -> Query {
        Query { as_text: true, ..self }
    }
}

impl From<&str> for Query {
    fn from(sql: &str) -> Query {
        Query::new(sql)
    }
}

impl From<&String> for Query {
    fn from(sql: &String) -> Query {
        Query::new(sql)
    }
}

impl From<String> for Query {
    fn from(sql: String) -> Query {
        Query::new(sql)
    }
}

/// Stands for a literal. Like a quoted one, text takes the type that its context needs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Parameter {
    Null,
    Boolean(bool),
    Integer(i128),
    Double(f64),
    Text(String),
    /// As typed on a command line: a number if it looks like one and the statement can use one
    /// there, and otherwise text.
    Untyped(String),
}

impl Parameter {
    pub(crate) fn literal(&self) -> Result<Expr> {
        Ok(match self {
            Parameter::Null => Value::null(Type::Null).into(),
            Parameter::Boolean(value) => Value::boolean(*value).into(),
            Parameter::Integer(value) => build::number(&value.to_string())?,
            Parameter::Double(value) => Value::double(*value).into(),
            Parameter::Text(text) => build::string(text),
            Parameter::Untyped(text) => parameter::bare_text(text),
        })
    }
}

macro_rules! parameter_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Parameter {
            fn from(value: $from) -> Parameter {
                Parameter::$variant(value.into())
            }
        }
    )*};
}

parameter_from!(bool => Boolean, i32 => Integer, i64 => Integer, u64 => Integer, i128 => Integer);
parameter_from!(f64 => Double, &str => Text, String => Text);

impl<T: Into<Parameter>> From<Option<T>> for Parameter {
    fn from(value: Option<T>) -> Parameter {
        value.map_or(Parameter::Null, Into::into)
    }
}

/// Stops the work that it was given to. Clones are the same switch.
#[derive(Debug, Clone, Default)]
pub struct Cancel(pub(crate) Arc<AtomicBool>);

impl Cancel {
    /// Returns at once; the work ends soon after.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Cancel::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// For a flag that a signal handler sets.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Cancel {
        Cancel(flag)
    }
}

//! What a worker is sent. Only the same version of planwright reads it.

use std::sync::Arc;

use planwright_base::short_hash;
use planwright_planner::{Op, Rel};
use planwright_types::{Error, Result, Zone};
use serde::{Deserialize, Serialize};

use crate::catalog::Snapshot;
use crate::prepare::Moment;
use crate::{Engine, Parameter, Query, Rewrites};

#[derive(Serialize, Deserialize)]
pub struct Fragment {
    pub(crate) statement: Arc<Statement>,
    pub(crate) cut: Cut,
}

impl Fragment {
    /// Whether the shards must be read one after another.
    pub fn is_ordered(&self) -> bool {
        matches!(self.cut.form, Form::Rows { in_order: true, .. })
    }
}

/// All that planning depends on, beside the folder's files.
#[derive(Serialize, Deserialize)]
pub(crate) struct Statement {
    sql: String,
    parameters: Vec<Sent>,
    hint: Option<String>,
    now: i64,
    timezone: String,
    /// The release of the time zone rules, which each machine may take from its system.
    zone_rules: String,
    rewrites: [bool; 6],
}

#[derive(Serialize, Deserialize)]
struct Sent(#[serde(with = "ParameterForm")] Parameter);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Parameter")]
enum ParameterForm {
    Null,
    Boolean(bool),
    Integer(i128),
    Double(f64),
    Text(String),
    Untyped(String),
}

/// Where the plan is cut.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// The position among the root's `nodes()`.
    pub node: usize,
    pub form: Form,
    /// Of the plan from there down, and of the contents of the tables that it reads.
    pub digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Form {
    /// With these columns, by their ids.
    Rows { columns: Vec<u32>, in_order: bool },
    /// An aggregate's groups, not yet finished.
    States,
}

impl Statement {
    pub fn new(query: &Query, &Moment { context, mut rewrites, .. }: &Moment) -> Statement {
        Statement {
            sql: query.sql.clone(),
            parameters: query.parameters.iter().cloned().map(Sent).collect(),
            hint: query.hint.clone(),
            now: context.now,
            timezone: context.zone.name().to_owned(),
            zone_rules: Zone::release().to_owned(),
            rewrites: switches(&mut rewrites).map(|switch| *switch),
        }
    }

    pub fn query(&self) -> Query {
        let parameters = self.parameters.iter().map(|sent| sent.0.clone()).collect();
        Query { parameters, hint: self.hint.clone(), ..Query::new(&self.sql) }
    }

    /// The engine's files, with this statement's clock, time zone and rewrites.
    pub fn moment(&self, engine: &Engine) -> Result<Moment> {
        let (ours, theirs) = (Zone::release(), &self.zone_rules);
        if ours != theirs {
            let cause = format!("its time zone rules are {ours}, and the query's are {theirs}");
            return Err(Error::invalid(cause, "install the same tzdata on every machine"));
        }
        let mut moment = Moment::now(engine);
        moment.context.now = self.now;
        moment.context.zone = Zone::named(&self.timezone)?;
        for (switch, is_on) in switches(&mut moment.rewrites).into_iter().zip(self.rewrites) {
            *switch = is_on;
        }
        Ok(moment)
    }
}

fn switches(rewrites: &mut Rewrites) -> [&mut bool; 6] {
    let Rewrites { addresses, sealed_integers, sharing, proven_ranges, pruning, sieves, .. } =
        rewrites;
    [addresses, sealed_integers, sharing, proven_ranges, pruning, sieves]
}

impl Cut {
    pub fn digest(
        rel: &Rel,
        snapshot: &Snapshot,
        check_cancelled: &dyn Fn() -> Result<()>,
    ) -> Result<String> {
        let of_node = |node: &Rel| {
            // Debug shortens arrays, and so the lists among literals.
            let exprs: Vec<String> = node.op.exprs().iter().map(ToString::to_string).collect();
            let files = match &node.op {
                Op::Scan { table, columns, .. } => {
                    let columns: Vec<usize> = columns.iter().map(|it| it.index).collect();
                    snapshot.table(table)?.content_hash(&columns, check_cancelled)?
                }
                _ => String::new(),
            };
            Ok(format!("{:?} {} {exprs:?} {files}", node.op, node.inputs.len()))
        };
        Ok(short_hash(rel.nodes().map(of_node).collect::<Result<Vec<_>>>()?))
    }
}

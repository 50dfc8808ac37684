//! A statement as the advisor sees it: the texts that it could run as, and the tables that it reads.

use std::collections::BTreeSet;

use planwright_model::backend::{Backend, BackendError, Session, Variant};
use planwright_model::change::{Change, TableName};
use planwright_model::fix::Fix;
use planwright_model::rewrite::Rewrite;
use planwright_model::statement::{Sample, Statement};
use planwright_plan::action::PlanAction;
use planwright_store::{Entry, Outcome};

/// Candidates are timed on this many samples. The proof takes them all.
const MAX_SAMPLES: usize = 3;

/// The position of the text as it is written.
pub(super) const OWN: usize = 0;

pub(super) struct Subject<'a> {
    /// Its place in the workload.
    pub at: usize,
    pub statement: &'a Statement,
    pub texts: Vec<Text>,
    /// Those that need no change, the recommended one first.
    pub fixes: Vec<Entry>,
    /// The steering that the lock had before this run, which may be deployed.
    pub locked_text: Option<usize>,
    /// `None` if it may read any.
    tables: Option<BTreeSet<TableName>>,
    /// Whether its default plans on the sandbox are those that it has on the database.
    pub is_faithful: bool,
    /// Whether a fix for it could be proven at all.
    pub may_gain: bool,
}

#[derive(Clone)]
pub(super) struct Text {
    pub variant: Variant,
    pub action: PlanAction,
    pub rewrite: Option<Rewrite>,
    /// What it took on the database. With this, it is a way to run the statement with no change.
    pub proven_ms: Option<f64>,
}

impl Text {
    fn of_fix(entry: &Entry, statement: &Statement) -> Text {
        Text {
            variant: entry.variant_for(statement).with_generic(false),
            action: entry.action.clone(),
            rewrite: entry.rewrite.clone(),
            proven_ms: Some(entry.evidence.tuned_ms),
        }
    }

    pub fn of_rewrite(rewrite: Rewrite) -> Text {
        let variant = Variant { sql: rewrite.sql.clone(), ..Variant::default() };
        Text { variant, action: PlanAction::default(), rewrite: Some(rewrite), proven_ms: None }
    }

    pub fn is_steered(&self) -> bool {
        !self.variant.hint.is_empty() || !self.variant.settings.is_empty()
    }

    pub fn with(&self, changes: &[Change]) -> Variant {
        Variant { changes: changes.to_vec(), ..self.variant.clone() }
    }

    pub fn fix(&self, statement: &Statement, changes: &[Change]) -> Fix {
        let sql = self.rewrite.as_ref().map_or(&statement.sql, |it| &it.sql).clone();
        Fix { sql, action: self.action.clone(), changes: changes.to_vec() }
    }
}

impl<'a> Subject<'a> {
    pub fn new(
        database: &mut dyn Backend,
        (at, statement): (usize, &'a Statement),
        outcome: &Outcome,
        locked: Option<&Entry>,
    ) -> Result<Subject<'a>, BackendError> {
        let mut session = database.open(statement)?;
        let (variant, action) = (Variant::as_written(statement), PlanAction::default());
        let mut texts =
            vec![Text { variant, action, rewrite: None, proven_ms: outcome.default_ms }];
        let fixes = Vec::from_iter(outcome.fixes().into_iter().cloned());
        for fix in &fixes {
            texts.push(Text::of_fix(fix, statement));
            // Its hint was chosen without the index.
            texts.extend(fix.rewrite.clone().filter(|_| fix.is_steered()).map(Text::of_rewrite));
        }
        let locked_text = locked.map(|it| Text::of_fix(it, statement)).map(|text| {
            texts.iter().position(|it| it.variant == text.variant).unwrap_or_else(|| {
                texts.push(Text { proven_ms: None, ..text });
                texts.len() - 1
            })
        });
        let (tables, may_gain) = (session.tables_read()?, !session.analysis().volatile);
        Ok(Subject {
            at,
            statement,
            texts,
            fixes,
            locked_text,
            tables,
            is_faithful: true,
            may_gain,
        })
    }

    /// That of the fix which is recommended if no change is.
    pub fn recommended_text(&self) -> Option<usize> {
        (!self.fixes.is_empty()).then_some(OWN + 1)
    }

    /// Whether its samples' plans are all the plans that it can get.
    pub fn shows_all_plans(&self) -> bool {
        !self.statement.has_parameters() && !self.hides_queries()
    }

    pub fn weight(&self) -> f64 {
        self.statement.traffic.weight()
    }

    pub fn samples(&self) -> &'a [Sample] {
        &self.statement.samples[..self.statement.samples.len().min(MAX_SAMPLES)]
    }

    /// Whether equal plans would not show that a change leaves it alone.
    pub fn hides_queries(&self) -> bool {
        self.tables.is_none()
    }

    pub fn may_feel(&self, change: &Change) -> bool {
        self.tables.as_ref().zip(change.table()).is_none_or(|(read, table)| read.contains(table))
    }

    /// With each of its texts checked.
    pub fn open<'b>(
        &'b self,
        backend: &'b mut dyn Backend,
    ) -> Result<Box<dyn Session + 'b>, BackendError> {
        let mut session = backend.open(self.statement)?;
        for text in &self.texts {
            session.open(&text.fix(self.statement, &[]))?;
        }
        Ok(session)
    }

    /// The fingerprint of its default plan on each of the samples.
    pub fn default_plans(&self, backend: &mut dyn Backend) -> Result<Vec<String>, BackendError> {
        let (mut session, variant) = (backend.open(self.statement)?, &self.texts[OWN].variant);
        self.samples().iter().map(|it| Ok(session.explain(variant, it)?.fingerprint())).collect()
    }
}

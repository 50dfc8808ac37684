//! Judges a person's own rewrite: its columns and parameters, then its rows, then its time.
//!
//! No rule vouches for such a text, so equal rows hold only for this data and these samples.

mod race;
mod rows;

use std::time::Duration;

use itertools::Itertools;
use planwright_base::lexer::{Kind, tokens};
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_measure::{Arm, Race, TIE, Verdict, total_speedup};
use planwright_model::backend::{Analysis, Backend, BackendError, Session, Variant};
use planwright_model::fix::Fix;
use planwright_model::statement::{Sample, Statement, parameter_count};

pub use self::rows::{Difference, Rows};
use crate::compare::paging::Paging;
use crate::{Options, Watcher, caveats};

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Same,
    Tied,
    NotCompared,
    Different,
}

#[derive(Debug, Clone, Default)]
pub struct Judgement {
    /// The names of BEFORE's columns.
    pub columns: Vec<String>,
    /// How the columns or the parameters differ. If they do, nothing was run.
    pub mismatches: Vec<String>,
    pub samples: Vec<Judged>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone)]
pub struct Judged {
    pub rows: Rows,
    pub race: Option<Race>,
}

/// For one run of each sample.
#[derive(Debug, Clone, Copy)]
pub struct Speed {
    pub verdict: Verdict,
    pub speedup: f64,
    pub at_least: f64,
}

impl Judgement {
    pub fn status(&self) -> Status {
        self.samples.iter().map(|it| it.rows.status()).max().unwrap_or(Status::Different)
    }

    pub fn is_slower(&self) -> bool {
        self.speed().is_some_and(|speed| speed.verdict == Verdict::Slower)
    }

    /// `None` unless every sample was raced. To be slower on one is to be slower.
    pub fn speed(&self) -> Option<Speed> {
        let races: Vec<&Race> =
            self.samples.iter().map(|it| it.race.as_ref()).collect::<Option<_>>()?;
        let over_all = |ratio: fn(&Race) -> f64| {
            let before = |race: &Race| race.median_ms(Arm::Baseline).unwrap_or_default();
            total_speedup(
                &races.iter().map(|it| (before(it), before(it) / ratio(it))).collect_vec(),
            )
        };
        let (speedup, at_least) =
            (over_all(|it| it.estimate.speedup), over_all(|it| it.estimate.at_least));
        let verdicts = races.iter().map(|race| race.verdict).collect_vec();
        // A large gain on one sample must not hide what looks like harm on another.
        let may_harm = races.iter().any(|race| race.estimate.speedup * TIE < 1.0);
        let verdict = match verdicts.iter().all_equal_value() {
            Ok(&verdict) => verdict,
            Err(None) => return None,
            Err(_) if verdicts.contains(&Verdict::Slower) => Verdict::Slower,
            Err(_) if at_least > TIE && !may_harm => Verdict::Faster,
            Err(_) => Verdict::Inconclusive,
        };
        Some(Speed { verdict, speedup, at_least })
    }
}

/// The two texts. BEFORE's statement has the samples of both.
struct Texts {
    statements: [Statement; 2],
    variants: [Variant; 2],
    timeout: Duration,
}

impl Texts {
    fn new([before, after]: [&Statement; 2], timeout: Duration) -> Texts {
        let samples = before.samples.iter().chain(&after.samples).unique().cloned().collect();
        // Named as the variant's own, the hint is followed even where sessions ignore hints.
        let hint = tokens(&after.sql).find(|token| token.kind == Kind::Hint);
        let hint = hint.map_or("", |it| it.text["/*+".len()..it.text.len() - "*/".len()].trim());
        let hinted = Variant { hint: hint.to_owned(), ..Variant::as_written(after) };
        let variants = [Variant::as_written(before), hinted];
        Texts {
            statements: [Statement { samples, ..before.clone() }, after.clone()],
            variants,
            timeout,
        }
    }

    fn samples(&self) -> &[Sample] {
        &self.statements[0].samples
    }

    /// Checks that both are safe. Also gives AFTER's analysis.
    fn open<'a>(
        &'a self,
        backend: &'a mut dyn Backend,
    ) -> Result<(Box<dyn Session + 'a>, Analysis), BackendError> {
        let [before, after] = &self.statements;
        let mut session = backend.open(before).map_err(|it| self.placed(Arm::Baseline, it))?;
        let opened = session.open(&Fix::steering(after, Default::default()));
        let analysis = opened.map_err(|it| self.placed(Arm::Candidate, it))?.clone();
        Ok((session, analysis))
    }

    /// Puts the file and the line before an error that one of the texts raised.
    fn placed(&self, arm: Arm, error: BackendError) -> BackendError {
        let statement = &self.statements[arm.index()];
        let place = |problem: Problem, offset| problem.at(statement.place(offset));
        match error {
            BackendError::Refused(problem) => BackendError::Refused(place(problem, None)),
            BackendError::Rejected { problem, offset } => place(problem, offset).into(),
            other => other,
        }
    }
}

/// Races only if no sample shows other rows.
pub fn judge(
    backend: &mut dyn Backend,
    statements: [&Statement; 2],
    options: Options,
    watcher: &mut dyn Watcher,
) -> Result<Judgement, BackendError> {
    let [before, after] = statements.map(|it| parameter_count(&it.sql));
    if before != after {
        let mismatch = format!("the number of parameters is {before} before, and {after} after");
        return Ok(Judgement { mismatches: vec![mismatch], ..Judgement::default() });
    }
    let texts = &Texts::new(statements, options.timeout);
    let (session, after) = texts.open(backend)?;
    let analyses = [session.analysis().clone(), after];
    drop(session);
    let columns = analyses[0].columns.iter().map(|(name, _)| name.clone()).collect();
    let mut found =
        Judgement { columns, mismatches: mismatches(&analyses), ..Judgement::default() };
    if !found.mismatches.is_empty() {
        return Ok(found);
    }
    let rows = rows::compare_all(backend, texts, &analyses[0], watcher)?;
    found.samples = rows.into_iter().map(|rows| Judged { rows, race: None }).collect();
    found.warnings = weaknesses(texts, &analyses, &found);
    if found.status() != Status::Different {
        let session = &mut *texts.open(backend)?.0;
        found.warnings.extend(race::race_all(
            session,
            texts,
            &mut found.samples,
            options,
            watcher,
        )?);
    }
    Ok(found)
}

fn mismatches([before, after]: &[Analysis; 2]) -> Vec<String> {
    let differs = |what: String, old: &dyn ToString, new: &dyn ToString| {
        let (old, new) = (old.to_string(), new.to_string());
        (old != new).then(|| format!("{what} is {old} before, and {new} after"))
    };
    let (old, new) = (&before.columns, &after.columns);
    let mut found = Vec::from_iter(differs("the number of columns".into(), &old.len(), &new.len()));
    // Past a column that one of them lacks, all would differ.
    let max_columns = if found.is_empty() { usize::MAX } else { 1 };
    let columns = (1..).zip(old.iter().zip(new)).filter(|(_, (old, new))| old != new);
    for (number, (old, new)) in columns.take(max_columns) {
        found.extend(differs(format!("the name of column {number}"), &old.0, &new.0));
        found.extend(differs(format!("the type of column {number} ({})", old.0), &old.1, &new.1));
    }
    let parameters = (1..).zip(before.parameter_types.iter().zip(&after.parameter_types));
    found.extend(
        parameters.filter_map(|(number, it)| differs(format!("the type of ${number}"), it.0, it.1)),
    );
    found
}

/// Why the comparison of rows may say little.
fn weaknesses(texts: &Texts, analyses: &[Analysis; 2], found: &Judgement) -> Vec<Warning> {
    let [before, after] = &texts.statements;
    let reasons = analyses.iter().flat_map(|it| &it.may_vary).unique().cloned().collect_vec();
    let mut warnings = Vec::from_iter(caveats::rows_may_vary(&reasons));
    warnings.iter_mut().for_each(|it| it.message.insert_str(0, "the rows may vary: "));
    if found.status() > Status::Tied {
        return warnings;
    }
    let mut warn_if = |holds: bool, code: WarningCode, message: &str| {
        warnings.extend(holds.then(|| Warning::new(code, message)));
    };
    warn_if(
        Paging::of(&before.sql).is_sorted && !Paging::of(&after.sql).is_sorted,
        WarningCode::RowsMayVary,
        &format!("{} has no ORDER BY of its own, so its order may change; add one", after.file),
    );
    warn_if(
        found.samples.iter().all(|it| matches!(it.rows, Rows::Same(0))),
        WarningCode::NoRows,
        "no rows came back, so equal results say little; use values that match",
    );
    warn_if(
        before.has_parameters() && before.samples.len() == 1,
        WarningCode::SingleSample,
        "the rows and the times rest on one sample; add more '-- params:' lines",
    );
    warnings
}

//! Compares one statement's rows on the two sides, and finds out why they differ.
//!
//! A difference is excused only if it is shown to come from the clock, or to lie among rows that tie.

use std::time::Instant;

use planwright_base::problem::Problem;
use planwright_measure::Arm;
use planwright_model::backend::{Backend, RowSink, Session, Variant};
use planwright_model::digest::RowOrder;
use planwright_model::statement::Statement;
use planwright_proof::compare::columns::Columns;
use planwright_proof::compare::paging::Paging;
use planwright_proof::compare::ties::{Page, Runs};
use planwright_proof::compare::{Comparison, compare_fetched};
use planwright_proof::options::ms;
use planwright_store::gate::{RowComparison, RowDifference};

use super::{Setup, SideError, clock, on, on_both};

/// One sample of one statement.
pub(super) struct Fetcher<'a, 's> {
    pub statement: &'a Statement,
    pub variant: &'a Variant,
    pub sample: usize,
    pub sessions: &'a mut [Box<dyn Session + 's>; 2],
    pub setup: Setup<'a>,
    /// Of each side's latest fetch.
    pub took_ms: [f64; 2],
}

pub(super) struct Finding {
    pub rows: RowComparison,
    pub problem: Option<Problem>,
    pub difference: Option<RowDifference>,
}

const SAME: Finding = Finding { rows: RowComparison::Same, problem: None, difference: None };

fn finding(rows: RowComparison, cause: impl Into<String>, next: impl Into<String>) -> Finding {
    Finding { rows, problem: Some(Problem::new(cause, next)), difference: None }
}

impl Fetcher<'_, '_> {
    /// `None` if the two sides gave the same.
    pub fn difference(&mut self) -> Result<Option<Comparison>, SideError> {
        self.compare(Arm::BOTH, &Paging::of(&self.statement.sql).order_to_compare(self.order()))
    }

    pub fn explain(&mut self, found: &Comparison) -> Result<Finding, SideError> {
        let mut finding = self.find_cause(found)?;
        if finding.rows == RowComparison::Different && finding.difference.is_none() {
            // The verdict stands, even if the rows cannot be counted.
            match self.count_difference() {
                Ok(difference) => finding.difference = difference,
                Err(error) => drop(error.into_problem()?),
            }
        }
        Ok(finding)
    }

    fn find_cause(&mut self, found: &Comparison) -> Result<Finding, SideError> {
        match self.compare_at_one_instant() {
            Ok(Some(finding)) => return Ok(finding),
            Ok(None) => {}
            Err(error) => drop(error.into_problem()?),
        }
        let (paging, analysis) = (Paging::of(&self.statement.sql), self.sessions[0].analysis());
        if !(paging.may_tie(analysis) && found.has_same_count) {
            return self.blame(found);
        }
        let why = match self.look_for_ties(&paging, found.rows) {
            Ok(Some(finding)) => return Ok(finding),
            Ok(None) => "its text or its size does not allow that".to_owned(),
            Err(error) => error.into_problem()?.cause,
        };
        Ok(finding(
            RowComparison::Nondeterministic,
            format!("{}, and looking for ties failed: {why}", returned(found)),
            "add columns to its ORDER BY until no rows tie",
        ))
    }

    /// `None` if the text does not read the clock.
    fn compare_at_one_instant(&self) -> Result<Option<Finding>, SideError> {
        let instant = planwright_base::now();
        let [Some(sql), Some(sent)] =
            [&self.statement.sql, &self.variant.sql].map(|sql| clock::stopped(sql, &instant))
        else {
            return Ok(None);
        };
        let samples = vec![self.statement.samples[self.sample].clone()];
        let statement = &Statement { sql, samples, ..self.statement.clone() };
        let variant = &Variant { sql: sent, ..self.variant.clone() };
        self.in_place(&mut self.connect()?, statement, variant, |stopped| {
            let Some(found) = stopped.difference()? else { return Ok(Some(SAME)) };
            stopped.explain(&found).map(Some)
        })
    }

    /// Works on another form of the statement, with one sample, on connections of its own.
    fn in_place<T>(
        &self,
        backends: &mut [Box<dyn Backend>; 2],
        statement: &Statement,
        variant: &Variant,
        work: impl FnOnce(&mut Fetcher) -> Result<T, SideError>,
    ) -> Result<T, SideError> {
        let sessions = &mut on_both(backends.each_mut(), |it| it.open(statement))?;
        let Fetcher { setup, took_ms, .. } = *self;
        work(&mut Fetcher { statement, variant, sample: 0, sessions, setup, took_ms })
    }

    fn connect(&self) -> Result<[Box<dyn Backend>; 2], SideError> {
        on_both(self.setup.openers, |open| open())
    }

    pub fn order(&self) -> RowOrder {
        self.sessions[0].analysis().order.clone()
    }

    pub fn fetch(&mut self, arm: Arm, sink: &mut dyn RowSink) -> Result<(), SideError> {
        let (start, sample) = (Instant::now(), &self.statement.samples[self.sample]);
        let arms = &mut [(self.variant, sink)];
        let finished = self.sessions[arm.index()].fetch(arms, sample, self.setup.options.timeout);
        self.took_ms[arm.index()] = ms(start.elapsed());
        if finished.map_err(on(arm))? == 0 { Err(SideError::timeout(arm)) } else { Ok(()) }
    }

    /// How the rows of the second arm differ from the first's.
    fn compare(
        &mut self,
        arms: [Arm; 2],
        order: &RowOrder,
    ) -> Result<Option<Comparison>, SideError> {
        let mut failed = Arm::Baseline;
        let compared = compare_fetched(order, |first, second| {
            let fetched = self.fetch(arms[0], first).and_then(|()| self.fetch(arms[1], second));
            fetched.map(|()| arms.len()).map_err(|it| {
                failed = it.arm;
                it.error
            })
        });
        let compared = compared.map_err(on(failed))?.map_err(|_| SideError::timeout(failed))?;
        Ok(compared.difference.is_some().then_some(compared))
    }

    /// For a difference that no tie explains. None of these passes.
    fn blame(&mut self, found: &Comparison) -> Result<Finding, SideError> {
        if self.compare([Arm::Baseline; 2], &self.order())?.is_some() {
            return self.compare_steady_columns();
        }
        let (analysis, cause) = (self.sessions[0].analysis(), returned(found));
        let mut tables = analysis.tables.iter().map(|table| table.name.as_str());
        Ok(match tables.find(|name| self.setup.changed_tables.contains(name)) {
            Some(name) => {
                finding(RowComparison::Different, cause, format!("compare {name} on the two"))
            }
            None if analysis.may_vary.is_empty() || !found.has_same_count => {
                finding(RowComparison::Different, cause, "run it on both, and compare")
            }
            None => finding(
                RowComparison::Nondeterministic,
                format!("{cause}, which a tie may or may not explain"),
                analysis.may_vary.join(". "),
            ),
        })
    }

    fn compare_steady_columns(&mut self) -> Result<Finding, SideError> {
        let mut digests = |arm| {
            let mut columns = Columns::default();
            self.fetch(arm, &mut columns).map(|()| columns.digests())
        };
        let (before, candidate) = (digests(Arm::Baseline)?, digests(Arm::Candidate)?);
        let after = digests(Arm::Baseline)?;
        let differs = |&at: &usize| {
            before[at].is_some()
                && after.get(at) == before.get(at)
                && candidate.get(at) != before.get(at)
        };
        let (differing, names) =
            (Vec::from_iter((0..before.len()).filter(differs)), self.column_names());
        let columns = differing.iter().filter_map(|&at| names.get(at).cloned()).collect();
        Ok(match differing.first() {
            Some(at) => Finding {
                difference: Some(RowDifference { columns, ..RowDifference::default() }),
                ..finding(
                    RowComparison::Different,
                    format!("the candidate returned other values in column {}", at + 1),
                    "run it on both, and compare",
                )
            },
            None => finding(
                RowComparison::Nondeterministic,
                "the baseline's own rows differ from run to run",
                "gate a copy with fixed values and a total order, to have its rows compared",
            ),
        })
    }

    /// Compares the widened statement. `None` if there is none.
    fn look_for_ties(&mut self, paging: &Paging, rows: u64) -> Result<Option<Finding>, SideError> {
        let sample = &self.statement.samples[self.sample];
        let mut backends = self.connect()?;
        let widened = paging.widened_for(&mut *backends[0], self.statement, sample, rows);
        let Some((ref statement, offset)) = widened else {
            return Ok(None);
        };
        let mut page = Page::default();
        self.fetch(Arm::Candidate, &mut page)?;
        self.in_place(&mut backends, statement, &Variant::as_written(statement), |widened| {
            widened.judge_page(paging, &page, offset, rows)
        })
    }

    /// Of the widened statement. The page is the candidate's answer to the statement itself.
    fn judge_page(
        &mut self,
        paging: &Paging,
        page: &Page,
        offset: u64,
        rows: u64,
    ) -> Result<Option<Finding>, SideError> {
        let order = self.order();
        if let Some(found) = self.compare(Arm::BOTH, &order)? {
            let difference = Some("other rows, even when all that tie are counted".to_owned());
            return self.blame(&Comparison { difference, ..found }).map(Some);
        }

        // Those rows are the same, but the statement's own plan may still have picked wrongly.
        if !paging.shows_keys(&order, page.width()) || !page.has_rows(rows) {
            return Ok(None);
        }
        let mut runs = Runs::new(page, offset, &order);
        self.fetch(Arm::Baseline, &mut runs)?;
        if !runs.allow_the_page() {
            let difference = Some("rows that its ORDER BY and LIMIT do not allow".to_owned());
            return self.blame(&Comparison { rows, has_same_count: true, difference }).map(Some);
        }
        Ok(Some(match paging.is_cut() {
            true => finding(
                RowComparison::Tied,
                "the candidate picked or ordered tied rows otherwise, and both answers are right",
                "add columns to its ORDER BY if that matters",
            ),
            false => SAME,
        }))
    }
}

fn returned(found: &Comparison) -> String {
    format!("the candidate returned {}", found.difference.as_deref().unwrap_or_default())
}

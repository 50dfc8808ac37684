//! Compares the rows of the two texts for each sample, and finds out how they differ.

use planwright_base::problem::Problem;
use planwright_measure::Arm;
use planwright_model::backend::{Analysis, Backend, BackendError, RowSink, Session, Variant};
use planwright_model::digest::RowOrder;
use planwright_model::statement::Sample;

use super::{Status, Texts};
use crate::compare::compare_fetched;
use crate::compare::differing::{Differing, SpilledRows};
use crate::compare::paging::Paging;
use crate::compare::ties::{Page, Runs};
use crate::{Stage, Watcher};

/// What one sample showed. A number counts BEFORE's rows.
#[derive(Debug, Clone)]
pub enum Rows {
    Same(u64),
    /// AFTER picked other rows among those that tie at BEFORE's LIMIT or OFFSET.
    Tied(u64),
    Different(Difference),
    /// AFTER raised an error, and BEFORE did not.
    Failed(Problem),
    TimedOut(Arm),
}

#[derive(Debug, Clone)]
pub struct Difference {
    pub rows: u64,
    has_same_count: bool,
    /// What AFTER returned, such as "3 rows instead of 4".
    pub returned: String,
    /// Empty if a second run of both did not show the difference again.
    pub first: Differing,
    /// Whether rows that tie may explain it, although that could not be shown.
    pub may_tie: bool,
}

impl Rows {
    pub fn status(&self) -> Status {
        match self {
            Rows::Same(_) => Status::Same,
            Rows::Tied(_) => Status::Tied,
            Rows::TimedOut(_) => Status::NotCompared,
            Rows::Different(_) | Rows::Failed(_) => Status::Different,
        }
    }
}

pub(super) fn compare_all(
    backend: &mut dyn Backend,
    texts: &Texts,
    before: &Analysis,
    watcher: &mut dyn Watcher,
) -> Result<Vec<Rows>, BackendError> {
    watcher.stage(&texts.statements[1], Stage::Verifying);
    let paging = Paging::of(&texts.statements[0].sql);
    let order = paging.order_to_compare(before.order.clone());
    let mut session = texts.open(backend)?.0;
    let compared = texts.samples().iter().map(|it| compare(&mut *session, texts, it, &order));
    let mut all = compared.collect::<Result<Vec<Rows>, _>>()?;
    drop(session);
    for (rows, sample) in all.iter_mut().zip(texts.samples()).filter(|_| paging.may_tie(before)) {
        let Rows::Different(found @ Difference { has_same_count: true, .. }) = rows else {
            continue;
        };
        match ties_allow(backend, texts, &paging, sample, found.rows) {
            Ok(Some(true)) if paging.is_cut() && found.first.misplaced.is_none() => {
                *rows = Rows::Tied(found.rows);
            }
            Ok(Some(true)) => *rows = Rows::Same(found.rows),
            Ok(Some(false)) => {}
            Ok(None) => found.may_tie = true,
            Err(error) => found.may_tie = error.of_statement().map(|_| true)?,
        }
    }
    Ok(all)
}

fn compare(
    session: &mut dyn Session,
    texts: &Texts,
    sample: &Sample,
    order: &RowOrder,
) -> Result<Rows, BackendError> {
    let [before, after] = &texts.variants;
    let mut finished = 0;
    let mut fetch = |first: &mut dyn RowSink, second: &mut dyn RowSink| {
        let arms = &mut [(before, first as &mut dyn RowSink), (after, second)];
        finished = session.fetch(arms, sample, texts.timeout)?;
        Ok(finished)
    };
    let comparison = match compare_fetched(order, &mut fetch) {
        Ok(Ok(comparison)) => comparison,
        Ok(Err(_)) => return Ok(Rows::TimedOut(Arm::BOTH[finished])),
        Err(BackendError::Rejected { problem, offset }) => {
            // The error does not say which of the two raised it.
            let alone = session.time(before, sample, texts.timeout);
            alone.map_err(|error| texts.placed(Arm::Baseline, error))?;
            return Ok(Rows::Failed(problem.at(texts.statements[1].place(offset))));
        }
        Err(other) => return Err(other),
    };
    let (rows, has_same_count) = (comparison.rows, comparison.has_same_count);
    let Some(returned) = comparison.difference else { return Ok(Rows::Same(rows)) };
    let [mut first, mut second] = [(); 2].map(|()| SpilledRows::new(order));
    let first = match fetch(&mut first, &mut second)? {
        2 => first.differing(second)?,
        _ => Differing::default(),
    };
    Ok(Rows::Different(Difference { rows, has_same_count, returned, first, may_tie: false }))
}

/// Whether AFTER's rows are an answer that BEFORE could give too. `None` if that cannot be told.
fn ties_allow(
    backend: &mut dyn Backend,
    texts: &Texts,
    paging: &Paging,
    sample: &Sample,
    rows: u64,
) -> Result<Option<bool>, BackendError> {
    let widened = paging.widened_for(backend, &texts.statements[0], sample, rows);
    let Some((widened, offset)) = widened else { return Ok(None) };
    let mut page = Page::default();
    let arms = &mut [(&texts.variants[1], &mut page as &mut dyn RowSink)];
    let finished = texts.open(backend)?.0.fetch(arms, sample, texts.timeout)?;
    let mut session = backend.open(&widened)?;
    let order = session.analysis().order.clone();
    if finished == 0 || !page.has_rows(rows) || !paging.shows_keys(&order, page.width()) {
        return Ok(None);
    }
    let (variant, mut runs) = (Variant::as_written(&widened), Runs::new(&page, offset, &order));
    let finished =
        session.fetch(&mut [(&variant, &mut runs)], &widened.samples[0], texts.timeout)?;
    Ok((finished > 0).then(|| runs.allow_the_page()))
}

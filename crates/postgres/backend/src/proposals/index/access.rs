//! What a statement asks of one table, and what its plan spends on that.

use itertools::Itertools;
use planwright_model::backend::BackendError;

use super::catalog::Catalog;
use super::cost;
use super::lookup::Lookup;
use super::nodes::Nodes;
use super::operand::Operands;
use super::order::Order;
use super::source::Source;
use super::term::{Term, Test};
use crate::analysis::expression::CONDITIONS;

/// How far the guesses at the terms' shares may be bent to fit the rows that all of them keep.
const MAX_CORRECTION: f64 = 3.0;

pub struct Access<'a> {
    pub source: &'a Source<'a>,
    pub catalog: &'a Catalog,
    pub filters: Vec<Term>,
    /// The first is by the filters alone.
    pub lookups: Vec<Lookup>,
    pub orders: Vec<Order>,
    /// The columns that the rest of the plan needs, quoted.
    pub returned: Vec<String>,
    /// The share of the table's rows that pass all filters.
    pub kept: f64,
    pub work: f64,
}

impl<'a> Access<'a> {
    /// `plain` shows every filter and sort, which an index may hide in the plan that was `seen`.
    pub fn read(
        source: &'a Source<'a>,
        plain: &Nodes,
        seen: &Nodes,
        operands: &mut Operands<'a>,
    ) -> Result<Access<'a>, BackendError> {
        let (scan, ran) = (source.scans[0], source.scans_in(seen));
        let texts = scan.terms(&CONDITIONS);
        let is_correlated = texts.iter().any(|&text| source.looks_outside(text));
        let loops = ran.iter().map(|it| it.loops).fold(1.0, f64::max);
        let times = if is_correlated { loops } else { 1.0 };
        // A scan that a join repeats shows only the rows that match.
        let shows_all = ran.iter().all(|it| {
            it.was_run() && (is_correlated || it.loops <= 1.0 || it.json["Parallel Aware"] == true)
        });
        let matches: f64 = match shows_all {
            true => ran.iter().map(|it| it.rows() / times).sum(),
            false => source.scans.iter().map(|it| it.rows_per_loop).sum(),
        };
        let scans =
            [(plain, scan)].into_iter().chain(ran.first().map(|it| (seen, *it))).collect_vec();
        let mut lookups = vec![Lookup::of_filter(times)];
        lookups.extend(Lookup::of_joins(&scans, source, operands)?);
        let kept = (matches.max(1.0) / source.rows.max(1.0)).min(1.0);
        let mut filters: Vec<Term> =
            texts.into_iter().map(|it| Term::read(it, source, operands)).try_collect()?;
        // The statistics tell the share of one value, so the other terms are corrected first.
        let is_known = |term: &Term| {
            matches!(term.test, Test::Equal | Test::Among) && term.operands[0].is_column()
        };
        correct(&mut filters, kept, |term| !is_known(term));
        correct(&mut filters, kept, |_| true);
        let mut orders = Order::all(plain, source, operands)?;
        let above = ran.iter().take(1).flat_map(|scan| seen.above(scan));
        let mut limits = above.map(|(node, _)| node).filter(|node| node.kind() == "Limit");
        // A run that fell short of its limit had to read every match.
        if limits
            .next()
            .is_some_and(|it| it.loops == 1.0 && it.rows_per_loop < it.number("Plan Rows"))
        {
            orders
                .iter_mut()
                .flat_map(|it| &mut it.stops_after)
                .for_each(|rows| *rows = source.rows);
        }
        Ok(Access {
            source,
            catalog: operands.catalog,
            filters,
            lookups,
            orders,
            returned: source.returned(plain),
            kept,
            work: ran.iter().map(|it| seen.work(it)).sum(),
        })
    }

    /// The share of the table's rows that pass these of its filters.
    pub fn share(&self, used: &[&Term]) -> f64 {
        let used = self.filters.iter().filter(|it| is_among(it, used)).collect_vec();
        if used.len() == self.filters.len() && !used.is_empty() {
            return self.kept;
        }
        used.iter().map(|term| term.share).product::<f64>().max(self.kept)
    }

    /// The rows that one lookup finds with these terms, of its own or of the filter.
    pub fn rows(&self, lookup: &Lookup, used: &[&Term]) -> f64 {
        let joined = lookup.terms.iter().filter(|it| is_among(it, used));
        let joined: f64 = joined.map(|term| term.share).product();
        let rows = (self.source.rows * joined).max(1.0) * self.share(used);
        if lookup.stops_at_first && joined < 1.0 {
            rows.min(self.share(used) / self.kept)
        } else {
            rows
        }
    }

    /// Of all the lookups, if each fetches this many rows from the table.
    pub fn cost(&self, lookup: &Lookup, rows: f64) -> f64 {
        lookup.times * (cost::DESCENT + cost::fetched(rows, self.source.pages))
    }

    pub fn terms<'s>(&'s self, lookup: &'s Lookup) -> impl Iterator<Item = &'s Term> + Clone {
        lookup.terms.iter().chain(&self.filters)
    }
}

/// Bends the shares of the chosen terms, so that all terms together keep this share of the rows.
fn correct(terms: &mut [Term], kept: f64, is_chosen: impl Fn(&Term) -> bool) {
    let product = |chosen: bool| -> f64 {
        terms.iter().filter(|it| is_chosen(it) == chosen).map(|it| it.share).product()
    };
    let (guessed, wanted) = (product(true), kept / product(false));
    if guessed < 1.0 {
        let power = (wanted.ln() / guessed.ln()).clamp(0.0, MAX_CORRECTION);
        terms.iter_mut().filter(|it| is_chosen(it)).for_each(|it| it.share = it.share.powf(power));
    }
}

pub fn is_among(term: &Term, terms: &[&Term]) -> bool {
    terms.iter().any(|it| std::ptr::eq(*it, term))
}

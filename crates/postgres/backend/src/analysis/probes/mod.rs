//! Other values for a statement's parameters, from the data that they are compared with.

mod joins;
pub mod picks;
pub mod uses;
pub mod values;

use std::collections::HashMap;

use itertools::Itertools;
use planwright_model::backend::{Probe, Probes};
use planwright_model::redact::without_values;
use planwright_model::statement::Sample;
use planwright_postgres_client::Connection;

use self::joins::MostJoined;
use self::uses::{Comparison, Operand, Test, Uses};
use self::values::{SampledRows, Values};
use super::AnalysisError;
use super::explain::Explained;
use super::explain::expression::Expression;

/// The parameters of any further comparisons get no probes, and so are not judged.
const MAX_COMPARISONS: usize = 64;

pub struct Wanted<'a> {
    /// The JSON of a verbose generic plan, in which the parameters still show.
    pub generic_plan: &'a str,
    pub types: &'a [String],
    pub sample: &'a Sample,
    /// Earlier parameters keep their values.
    pub first: usize,
    /// Whether the statement's expressions may be evaluated on rows that it does not read.
    pub may_evaluate: bool,
}

pub fn read(conn: &mut Connection, wanted: &Wanted) -> Result<Probes, AnalysisError> {
    let explained = Explained::parse(wanted.generic_plan).map_err(AnalysisError::Refused)?;
    let Uses { mut comparisons, null_tested, only_returned, joins, .. } =
        Uses::of(explained.root());
    let is_wanted = |parameter: &usize| (wanted.first..wanted.types.len()).contains(parameter);
    comparisons.iter_mut().for_each(|it| it.parameters.retain(is_wanted));
    comparisons.retain(|it| !it.parameters.is_empty());
    let data = Data::read(conn, comparisons, joins, wanted)?;

    let mut series = data.comparisons.iter().map(|it| data.probes(it)).collect_vec();
    let all_at_once = |end: fn(&[Probe]) -> Option<&Probe>, what: &str| {
        let ends = series.iter().filter_map(|probes| end(probes)).flat_map(|it| it.values.clone());
        Probe { values: ends.unique_by(|it| it.0).collect(), what: what.to_owned() }
    };
    let mut others = vec![
        all_at_once(<[_]>::first, "values that each match the most rows"),
        all_at_once(<[_]>::last, "values that each match few rows"),
    ];
    others.extend(data.common_combinations());
    for parameter in wanted.first..wanted.types.len() {
        if wanted.types[parameter] == "boolean" {
            let flags = ["true", "false"].map(|flag| vec![(parameter, Some(flag.to_owned()))]);
            others.extend(flags.map(|values| Probe { values, what: "a flag flipped".to_owned() }));
        }
        if null_tested.contains(&parameter) {
            others.push(Probe { values: vec![(parameter, None)], what: "NULL".to_owned() });
        }
    }
    series.push(others);
    // In turns, so that each comparison's likeliest harm is tried early.
    let turns = series.into_iter().flat_map(|probes| probes.into_iter().enumerate());
    let probes = turns.sorted_by_key(|it| it.0).map(|it| it.1).filter(|it| !it.values.is_empty());
    let is_partial = |operand| data.most_joined.get(operand).is_some_and(|it| it.is_partial);
    let unread = data.comparisons.iter().filter(|it| it.operand.as_ref().is_some_and(is_partial));
    Ok(Probes {
        probes: probes.collect(),
        inert: only_returned.into_iter().collect(),
        unread: unread.flat_map(|it| it.parameters.clone()).collect(),
    })
}

struct Data<'a> {
    wanted: &'a Wanted<'a>,
    comparisons: Vec<Comparison>,
    values: HashMap<Operand, Values>,
    samples: HashMap<[String; 2], SampledRows>,
    most_joined: HashMap<Operand, MostJoined>,
}

impl<'a> Data<'a> {
    fn read(
        conn: &mut Connection,
        mut comparisons: Vec<Comparison>,
        mut joins: Vec<[Operand; 2]>,
        wanted: &'a Wanted<'a>,
    ) -> Result<Data<'a>, AnalysisError> {
        let tables = comparisons.iter().flat_map(|it| &it.operand).chain(joins.iter().flatten());
        let roots = values::roots(conn, tables.map(|it| &it.table))?;
        let compared = comparisons.iter_mut().flat_map(|it| &mut it.operand);
        for operand in compared.chain(joins.iter_mut().flatten()) {
            roots.get(&operand.table).inspect(|root| operand.table.clone_from(&root.name));
            // A table has the same values under each of its aliases.
            operand.alias.clear();
        }
        let comparisons = (comparisons.into_iter())
            .unique_by(|it| (it.parameters.clone(), it.test, it.operand.clone()))
            .take(MAX_COMPARISONS)
            .collect_vec();
        let (mut values, mut samples) = (HashMap::new(), HashMap::new());
        let operands = comparisons.iter().filter_map(|it| it.operand.clone()).unique();
        for (table, operands) in operands.into_group_map_by(|it| it.table.clone()) {
            let mut found: Vec<Values> =
                operands.iter().map(|it| values::from_statistics(conn, it)).try_collect()?;
            let mut rows = SampledRows::default();
            if operands.len() > 1 || found.iter().any(Values::is_empty) {
                let readable =
                    operands.iter().filter(|it| wanted.may_evaluate || it.column.is_some());
                let pages = roots.values().find(|it| it.name == table).map_or(0.0, |it| it.pages);
                rows = SampledRows::read(conn, readable.cloned().collect(), pages)?;
            }
            for (operand, found) in operands.iter().zip(&mut found).filter(|it| it.1.is_empty()) {
                *found = rows.values(operand);
            }
            values.extend(operands.into_iter().zip(found));
            samples.insert(table, rows);
        }
        let mut most_joined = HashMap::new();
        let equated = comparisons.iter().filter(|it| it.is_plain_equality());
        for operand in equated.flat_map(|it| &it.operand).unique() {
            if wanted.may_evaluate || operand.column.is_some() {
                most_joined.insert(operand.clone(), joins::most_joined(conn, &joins, operand)?);
            }
        }
        Ok(Data { wanted, comparisons, values, samples, most_joined })
    }

    /// Each column's most common value may never meet the others' in one row.
    fn common_combinations(&self) -> Vec<Probe> {
        let equated = self.comparisons.iter().filter(|it| it.is_plain_equality());
        let equated = equated.filter_map(|it| Some((it.operand.as_ref()?, &it.parameters)));
        let by_table = equated.into_group_map_by(|(operand, _)| &operand.table);
        let groups = by_table.into_iter().filter(|it| it.1.len() > 1).sorted_by_key(|it| it.0);
        let probes = groups.filter_map(|(table, group)| {
            let operands = group.iter().map(|it| it.0).collect_vec();
            let found = self.samples[table].most_common_tuple(&operands)?;
            let values =
                group.iter().zip(found).flat_map(|(it, value)| self.assign(it.1, &[value]));
            let what = format!("the most common combination of values in {}", table[1]);
            Some(Probe { values: values.collect(), what })
        });
        probes.collect()
    }

    fn probes(&self, comparison: &Comparison) -> Vec<Probe> {
        let of_column = comparison.operand.iter().flat_map(|it| self.of_column(comparison, it));
        let is_range = matches!(comparison.test, Test::Above | Test::Below);
        let needs_extremes = is_range && !(comparison.is_direct && comparison.operand.is_some());
        let bounds = comparison.parameters.iter().filter(|_| needs_extremes);
        let extremes = bounds.flat_map(|&parameter| {
            let values = picks::extremes(&self.wanted.types[parameter], self.sample(parameter));
            let what = "a far bound for a range";
            let probe = move |it| Probe { values: vec![(parameter, Some(it))], what: what.into() };
            values.into_iter().map(probe)
        });
        extremes.chain(of_column).collect()
    }

    fn of_column(&self, comparison: &Comparison, operand: &Operand) -> Vec<Probe> {
        let (values, parameters) = (&self.values[operand], &comparison.parameters);
        let unprefixed = || without_values(&Expression(&operand.expression).with_prefix(""));
        let name = operand.column.clone().unwrap_or_else(unprefixed);
        let probe = |values, what: &str| Probe {
            values,
            what: format!("{what} of {}.{name}", operand.table[1]),
        };
        let each = |picks: Vec<picks::Pick>| {
            picks
                .into_iter()
                .map(|(it, what)| probe(self.assign(parameters, &[it]), what))
                .collect()
        };
        let opposite = |test| {
            let mut alike = self.comparisons.iter().filter(|it| it.operand == comparison.operand);
            alike.find(|it| it.test == test && it.is_direct && comparison.is_direct)
        };
        match comparison.test {
            // No value of the column says what to give to `md5($1)`.
            Test::Equal if !comparison.is_direct => Vec::new(),
            Test::Equal | Test::Other => {
                let joined = self.most_joined.get(operand).into_iter().flat_map(|it| &it.values);
                let joined = joined.map(|it| (it.clone(), "a value with many joined rows"));
                let mut singles = picks::equal(values);
                // A common value stays first, since the first is tried with those of other columns.
                let place = values.common.len().min(1).min(singles.len());
                singles.splice(place..place, joined);
                let singles =
                    singles.into_iter().unique_by(|it| it.0.clone()).map(|(value, what)| {
                        let mut assigned = self.companions(comparison, operand, &value);
                        assigned.extend(self.assign(parameters, &[value]));
                        probe(assigned, what)
                    });
                let is_list = parameters.len() > 1 || self.is_array(parameters[0]);
                let many = Some(picks::many(values)).filter(|many| is_list && many.len() > 1);
                let many = many.map(|it| probe(self.assign(parameters, &it), "a list of values"));
                many.into_iter().chain(singles).collect()
            }
            Test::Above => match opposite(Test::Below) {
                None => each(picks::open_range(values, true)),
                Some(upper) => {
                    let span = |([low, high], what): picks::Pick<[String; 2]>| {
                        let low = self.assign(parameters, &[low]);
                        probe([low, self.assign(&upper.parameters, &[high])].concat(), what)
                    };
                    picks::closed_range(values).into_iter().map(span).collect()
                }
            },
            Test::Below if opposite(Test::Above).is_some() => Vec::new(),
            Test::Below => each(picks::open_range(values, false)),
            Test::Like | Test::Matches => {
                let is_like = comparison.test == Test::Like;
                each(picks::patterns(values, self.sample(parameters[0]), is_like))
            }
        }
    }

    /// A city's country changes with it. Left as it is, it would match no row and test nothing.
    fn companions(
        &self,
        comparison: &Comparison,
        operand: &Operand,
        value: &String,
    ) -> Vec<(usize, Option<String>)> {
        let rows = &self.samples[&operand.table];
        let others = self
            .comparisons
            .iter()
            .filter(|it| it.is_plain_equality() && it.parameters != comparison.parameters);
        let assigned = others.filter_map(|it| {
            let other = it.operand.as_ref().filter(|it| it.table == operand.table)?;
            let beside = rows.beside(operand, value, other).filter(|_| other != operand)?;
            let items = std::slice::from_ref(beside);
            rows.move_together(operand, other).then(|| self.assign(&it.parameters, items))
        });
        assigned.flatten().collect()
    }

    /// An array gets all of the items, and the parameters of a list get one each.
    fn assign(&self, parameters: &[usize], items: &[String]) -> Vec<(usize, Option<String>)> {
        let assigned = parameters.iter().zip(items.iter().cycle()).map(|(&parameter, item)| {
            let value = if self.is_array(parameter) { picks::array(items) } else { item.clone() };
            (parameter, Some(value))
        });
        assigned.collect()
    }

    fn is_array(&self, parameter: usize) -> bool {
        self.wanted.types[parameter].ends_with("[]")
    }

    fn sample(&self, parameter: usize) -> &str {
        self.wanted.sample.get(parameter).and_then(Option::as_deref).unwrap_or_default()
    }
}

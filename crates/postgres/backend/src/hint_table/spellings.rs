//! The ways in which clients send one statement. Each may have a query id of its own.

use itertools::Itertools;
use planwright_model::hint_table::Spelling;
use planwright_model::statement::Sample;

use super::placeholder::{Binding, INFERRED, Placeholder, ValueKind, placeholders};
use crate::quote;

/// The types that common drivers give an integer and a string. psycopg 3 takes the smallest
/// integer type that holds the value, and JDBC sends `varchar`.
const DRIVERS: [(Option<&str>, &str); 6] = [
    (Some(INFERRED), INFERRED),
    (None, INFERRED),
    (Some("integer"), INFERRED),
    (Some("bigint"), INFERRED),
    (Some("integer"), "varchar"),
    (Some("bigint"), "varchar"),
];

/// Each run of them is tried, so the spellings grow with the square of this.
const MAX_RETYPED: usize = 12;

/// A statement with one sample's values.
pub struct Speller<'a> {
    sql: &'a str,
    sample: &'a Sample,
    placeholders: Vec<Placeholder>,
}

impl<'a> Speller<'a> {
    /// `types` are those that the server infers for the parameters.
    pub fn new(sql: &'a str, types: &[String], sample: &'a Sample) -> Speller<'a> {
        Speller { sql, sample, placeholders: placeholders(sql, types, sample) }
    }

    pub fn as_written(&self) -> Spelling {
        let types = vec![INFERRED.to_owned(); self.sample.len()];
        let (sql, values) = (self.sql.to_owned(), self.sample.clone());
        Spelling { sql, types, values, style: "as written".into() }
    }

    pub fn list_lengths(&self) -> Vec<usize> {
        self.placeholders.iter().filter(|it| it.is_list).map(|it| it.items.len()).collect()
    }

    /// How the common drivers send the statement's own parameters, with IN lists of these lengths.
    pub fn usual(&self, lengths: &[usize]) -> Vec<Spelling> {
        self.usual_mixes().iter().map(|bindings| self.spell(bindings, lengths)).unique().collect()
    }

    /// For a text whose constants were made up, so that a number may stand where the application
    /// has a string, a fraction or a flag. Neighbours change together, as a CASE's results must.
    pub fn retyped(&self) -> impl Iterator<Item = Spelling> {
        let of_kind = |kind| self.placeholders.iter().positions(move |it| it.kind() == kind);
        let integers = of_kind(ValueKind::Integer).filter(|&at| !self.placeholders[at].is_bound());
        let integers = integers.take(MAX_RETYPED).collect_vec();
        let runs = (1..=integers.len()).flat_map(|length| integers.windows(length));
        let [fraction, flag, whole] =
            [ValueKind::Decimal, ValueKind::Other, ValueKind::Integer].map(Binding::Retyped);
        let changes = runs.map(<[_]>::to_vec).cartesian_product([Binding::Quoted, fraction, flag]);
        let changes = [(Vec::new(), whole)].into_iter().chain(changes).collect_vec();
        // `price > 50` gets a value such as 49.90 from the column.
        let mixes = self.usual_mixes().into_iter().flat_map(|mix| {
            let mut rounded = mix.clone();
            of_kind(ValueKind::Decimal)
                .filter(|&at| mix[at] == Binding::Literal)
                .for_each(|at| rounded[at] = whole);
            [mix, rounded]
        });
        let (mixes, lengths) = (mixes.collect_vec(), self.list_lengths());
        mixes.into_iter().cartesian_product(changes).map(move |(mut mix, (run, binding))| {
            run.into_iter().for_each(|at| mix[at] = binding);
            self.spell(&mix, &lengths)
        })
    }

    fn usual_mixes(&self) -> Vec<Vec<Binding>> {
        let bound = DRIVERS.map(|(integer, text)| {
            let binding = |placeholder: &Placeholder| match placeholder.kind() {
                _ if !placeholder.is_bound() => Binding::Literal,
                ValueKind::Integer => {
                    Binding::Bound(integer.unwrap_or_else(|| placeholder.smallest_integer()))
                }
                ValueKind::Text => Binding::Bound(text),
                _ => Binding::Bound(INFERRED),
            };
            self.placeholders.iter().map(binding).collect_vec()
        });
        let mixes = [vec![Binding::Literal; self.placeholders.len()]].into_iter().chain(bound);
        let mixes = mixes.filter(|mix| {
            self.placeholders.iter().zip(mix).all(|(placeholder, it)| placeholder.takes(*it))
        });
        mixes.collect()
    }

    /// Every mix of bindings, for the literals too. There may be far more than can be tried.
    pub fn unusual(&self) -> impl Iterator<Item = Spelling> {
        let lengths = self.list_lengths();
        let mixes = self.placeholders.iter().map(Placeholder::bindings).multi_cartesian_product();
        mixes.map(move |bindings| self.spell(&bindings, &lengths))
    }

    fn spell(&self, bindings: &[Binding], lengths: &[usize]) -> Spelling {
        let keeps_numbers = lengths == self.list_lengths()
            && self.placeholders.iter().zip(bindings).all(|(placeholder, binding)| {
                let is_bound = matches!(binding, Binding::Bound(_));
                placeholder.items.iter().all(|it| it.parameter.is_some() == is_bound)
            });
        let mut spelt =
            Spelling { sql: String::new(), style: style(bindings, lengths), ..self.as_written() };
        if !keeps_numbers {
            (spelt.types, spelt.values) = Default::default();
        }
        let (sql, mut copied, mut lengths) = (self.sql, 0, lengths.iter());
        for (Placeholder { items, is_list }, binding) in self.placeholders.iter().zip(bindings) {
            let length = is_list.then(|| lengths.next()).flatten().map_or(items.len(), |it| *it);
            let between =
                items.get(1).map_or(", ", |second| &sql[items[0].whole.end..second.whole.start]);
            spelt.sql.push_str(&sql[copied..items[0].whole.start]);
            for (place, item) in items.iter().cycle().take(length).enumerate() {
                let value = match (*binding, item.parameter) {
                    (Binding::Bound(ty), Some(index)) if keeps_numbers => {
                        spelt.types[index] = ty.to_owned();
                        sql[item.core.clone()].to_owned()
                    }
                    (Binding::Bound(ty), _) => {
                        spelt.types.push(ty.to_owned());
                        spelt.values.push(item.value.clone());
                        format!("${}", spelt.values.len())
                    }
                    (Binding::Literal, None) => sql[item.core.clone()].to_owned(),
                    (Binding::Literal, _) => item.literal(sql[..item.core.start].ends_with('-')),
                    (Binding::Retyped(kind), _) => item.retyped(kind),
                    (Binding::Quoted, _) => quote::value(&item.value),
                };
                let (before, after) =
                    (&sql[item.whole.start..item.core.start], &sql[item.core.end..item.whole.end]);
                spelt.sql.extend([if place > 0 { between } else { "" }, before, &value, after]);
            }
            copied = items[items.len() - 1].whole.end;
        }
        spelt.sql.push_str(&sql[copied..]);
        spelt
    }
}

fn style(bindings: &[Binding], lengths: &[usize]) -> String {
    let words = bindings.iter().map(|binding| match binding {
        Binding::Literal | Binding::Retyped(_) => "literal",
        Binding::Quoted => "quoted",
        Binding::Bound(INFERRED) => "untyped",
        Binding::Bound(ty) => ty,
    });
    let lists = lengths.iter().map(|length| format!("a list of {length}"));
    words.map(str::to_owned).chain(lists).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SQL: &str = "SELECT 9-$2 FROM t WHERE a = $1 AND b IN ($3,$4) LIMIT 20";

    fn spellings<T>(of: impl FnOnce(&Speller) -> T) -> T {
        let types = ["text", "integer", "bigint", "bigint"].map(String::from);
        let sample = ["O'N", "-5", "7", "70000"].map(|it| Some(it.to_owned())).to_vec();
        of(&Speller::new(SQL, &types, &sample))
    }

    #[test]
    fn the_usual_drivers_are_covered() {
        let usual = spellings(|it| it.usual(&[2]));
        assert_eq!(
            usual[0].sql,
            "SELECT 9- -5 FROM t WHERE a = 'O''N' AND b IN (7,70000) LIMIT 20"
        );
        assert_eq!(
            (&*usual[2].sql, usual[2].types.join(" ")),
            (SQL, "unknown smallint integer integer".into())
        );
        assert!(usual.iter().any(|it| it.types == ["varchar", "bigint", "bigint", "bigint"]));
    }

    #[test]
    fn another_list_length_numbers_the_parameters_afresh() {
        let longer = spellings(|it| it.usual(&[3])).remove(1);
        assert_eq!(longer.sql, "SELECT 9-$1 FROM t WHERE a = $2 AND b IN ($3,$4,$5) LIMIT 20");
        assert_eq!(longer.values.iter().flatten().join(" "), "-5 O'N 7 70000 7");
    }

    #[test]
    fn null_is_only_ever_bound() {
        let (sql, types, sample) =
            ("SELECT a IS DISTINCT FROM $1", ["text".to_owned()], vec![None]);
        let speller = Speller::new(sql, &types, &sample);
        assert!(speller.usual(&[]).into_iter().chain(speller.unusual()).all(|it| it.sql == sql));
    }

    #[test]
    fn a_literal_may_be_bound_in_the_application() {
        let limit =
            |it: &Spelling| it.sql.ends_with("b IN (7,70000) LIMIT $1") && it.types == ["bigint"];
        assert!(spellings(|it| it.unusual().any(|it| limit(&it))));
    }
}

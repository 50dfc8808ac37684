//! Which conditions a select implies for one of its relations: its own filters, those that
//! equalities carry over, and the keys of the filtered tables that it is joined to.

use std::collections::BTreeSet;

use planwright_model::semantics::Kind;

use super::{inner_conditions, rejects_nulls};
use crate::context::Context;
use crate::tree::{Column, Expr, Id, Join, Literal, Output, Relation, Select, Source};

/// A condition that follows from this one. `keep` gives one for each test under the ANDs and ORs,
/// or `None` to drop the test. The result is `TRUE` if nothing is left.
pub fn weaken(condition: &Expr, keep: &dyn Fn(&Expr) -> Option<Expr>) -> Expr {
    let (Expr::And(parts) | Expr::Or(parts)) = condition else {
        return keep(condition).unwrap_or(Expr::TRUE);
    };
    let is_and = matches!(condition, Expr::And(_));
    let [neutral, decisive] = [is_and, !is_and].map(|it| Expr::Literal(Literal::Bool(it)));
    let mut kept = Vec::new();
    for part in parts.iter().map(|it| weaken(it, keep)) {
        if part == decisive {
            return decisive;
        } else if part != neutral && !part.is_among(&kept) {
            kept.push(part);
        }
    }
    if is_and { Expr::and(kept) } else { Expr::or(kept) }
}

impl Expr {
    /// Whether one of the others is the same, up to the ids and aliases in subqueries.
    pub fn is_among<'a>(&self, others: impl IntoIterator<Item = &'a Expr>) -> bool {
        if !self.has_subquery() {
            return others.into_iter().any(|it| it == self);
        }
        let form = |it: &Expr| Select { filter: vec![it.clone()], ..Select::default() }.canonical();
        let own = form(self);
        others.into_iter().any(|it| form(it) == own)
    }

    /// The conjuncts of `self`, apart from `TRUE`.
    pub fn tests(self) -> Vec<Expr> {
        self.conjuncts().into_iter().filter(|it| *it != Expr::TRUE).collect()
    }

    /// The sides of an `=` between two columns.
    pub fn as_column_equality(&self) -> Option<[&Column; 2]> {
        let [left, right] = self.as_equality()?;
        Some([left.as_column()?, right.as_column()?])
    }
}

/// The conditions that a row of one relation must meet, with some partners, to affect the result.
pub struct Implied<'a, 'c> {
    cx: &'a Context<'c>,
    select: &'a Select,
    relation: &'a Relation,
    conditions: Vec<Expr>,
}

/// A table whose `key` equals the relation's `column`, and that is filtered, or is joined to
/// `lookups` that are.
pub struct Dimension<'a> {
    pub column: Expr,
    pub table: &'a Relation,
    pub key: Column,
    pub lookups: Vec<&'a Relation>,
    /// On the table and the lookups.
    pub filter: Vec<Expr>,
}

impl<'a, 'c> Implied<'a, 'c> {
    pub fn new(cx: &'a Context<'c>, select: &'a Select, relation: &'a Relation) -> Self {
        let conditions: Vec<Expr> = if select.has_right_or_full_join() {
            Vec::new()
        } else if is_always_matched(select, relation) {
            inner_conditions(select).into_iter().cloned().collect()
        } else {
            // A left join turns a lost match into NULLs, which only the earlier relations never see.
            let at = select.from.iter().take_while(|it| it.id != relation.id).count();
            let (earlier, rest) = select.from.split_at(at);
            let filter = select.filter.iter().filter(|it| !rest.iter().any(|to| it.uses(to.id)));
            let filter = filter.cloned().collect();
            let left = Select { from: earlier.to_vec(), filter, ..Select::default() };
            inner_conditions(&left).into_iter().chain(&relation.on).cloned().collect()
        };
        let conditions = conditions.into_iter().map(without_coalesce).collect();
        Implied { cx, select, relation, conditions }
    }

    /// Those written on the relation's columns alone. None can fail.
    pub fn own(&self) -> Vec<Expr> {
        self.on_columns_of(self.relation.id)
    }

    /// Those written on other columns that equal the relation's, apart from its [own](Self::own).
    pub fn carried(&self) -> Vec<Expr> {
        let own = self.own();
        let carry = |test: &Expr| {
            let mut carried = self.is_movable(test).then(|| test.clone())?;
            carried.replace(&mut |it| {
                let mut equals = self.equals(it.as_column()?).into_iter();
                let found = equals.find(|it| it.relation == self.relation.id)?;
                (!it.uses(self.relation.id)).then_some(Expr::Column(found))
            });
            (carried.relations() == BTreeSet::from([self.relation.id])).then_some(carried)
        };
        let all = weaken(&Expr::and(self.conditions.clone()), &carry);
        all.tests().into_iter().filter(|it| !own.contains(it)).collect()
    }

    /// Each table once for each of the relation's columns that it is joined on.
    pub fn dimensions(&self) -> Vec<Dimension<'a>> {
        let partners = self.partners().into_iter();
        partners.filter_map(|[column, key]| self.dimension(Expr::Column(column), key)).collect()
    }

    /// Each of the relation's columns, with each column of another that holds the very same value.
    pub fn partners(&self) -> Vec<[Column; 2]> {
        let joined = self.conditions.iter().filter_map(Expr::as_column_equality).flatten();
        let joined = BTreeSet::from_iter(joined.filter(|it| it.relation == self.relation.id));
        let pairs = joined.into_iter().flat_map(|column| {
            self.equals(column).into_iter().map(|other| [column.clone(), other])
        });
        pairs.filter(|[column, other]| column.relation != other.relation).collect()
    }

    /// The key's table must give a row to each row that meets the conditions.
    pub fn dimension(&self, column: Expr, key: Column) -> Option<Dimension<'a>> {
        let table_of = |column: &Column| {
            let relation = self.select.relation(column.relation)?;
            Some((relation, relation.table().filter(|it| it.view.is_none())?))
        };
        let table = table_of(&key)?.0;
        let (mut lookups, mut filter) = (Vec::new(), self.on_columns_of(table.id));
        let mut is_filtered = filter.iter().any(is_selective);
        for join in &self.conditions {
            if let Some([one, other]) = join.as_column_equality()
                && let (own, far) =
                    if one.relation == table.id { (one, other) } else { (other, one) }
                && own.relation == table.id
                && ![table.id, self.relation.id].contains(&far.relation)
                && !self.equals(&key).contains(far)
                && let Some((lookup, facts)) = table_of(far)
                && facts.keys.iter().any(|it| *it == [far.name.as_str()])
                && !lookups.contains(&lookup)
                && let tests = self.on_columns_of(lookup.id)
                && tests.iter().any(is_selective)
                && !self.cx.can_fail(join)
            {
                is_filtered = true;
                lookups.push(lookup);
                filter.extend([join.clone()].into_iter().chain(tests));
            }
        }
        is_filtered.then_some(Dimension { column, table, key, lookups, filter })
    }

    fn on_columns_of(&self, id: Id) -> Vec<Expr> {
        let keep = |test: &Expr| {
            (test.relations() == BTreeSet::from([id]) && self.is_movable(test))
                .then(|| test.clone())
        };
        weaken(&Expr::and(self.conditions.clone()), &keep).tests()
    }

    fn is_movable(&self, test: &Expr) -> bool {
        test.as_column_equality().is_none() && !test.has_subquery() && !self.cx.can_fail(test)
    }

    /// The columns that hold the very same value, itself among them.
    pub fn equals(&self, column: &Column) -> BTreeSet<Column> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![column]);
        while let Some(next) = pending.pop() {
            if found.insert(next.clone()) {
                let pairs = self.conditions.iter().filter_map(Expr::as_column_equality);
                pending.extend(
                    pairs.filter(|it| it.contains(&next) && self.cx.are_alike(it)).flatten(),
                );
            }
        }
        found
    }
}

/// As a conjunct, `coalesce(test, false)` is the test itself.
fn without_coalesce(condition: Expr) -> Expr {
    match condition.as_call().map(|it| (it.builtin(), &it.args[..])) {
        Some(("coalesce", [test, Expr::Literal(Literal::Bool(false))])) => test.clone(),
        _ => condition,
    }
}

/// `IS NOT NULL` seldom drops many rows.
pub fn is_selective(test: &Expr) -> bool {
    !matches!(test, Expr::IsNull { negated: true, .. })
}

impl Context<'_> {
    /// Whether no test can tell two equal values of the columns apart.
    pub fn are_alike(&self, columns: &[&Column; 2]) -> bool {
        let types = columns.map(|it| self.type_of(&Expr::Column(it.clone())));
        let [Some(one), Some(other)] = types else { return false };
        let is_padded = matches!(one.kind, Kind::Numeric | Kind::Bpchar | Kind::Enum);
        one.kind == other.kind
            && one.collation == other.collation
            && one.equal_is_identical()
            && (!is_padded || one.sql == other.sql)
    }
}

/// Whether every row of the result comes from a row of the relation. There must be no right or full join.
pub fn is_always_matched(select: &Select, relation: &Relation) -> bool {
    let rejects = |it: &&Expr| rejects_nulls(it, &|column| column.relation == relation.id);
    relation.join.is_inner() || inner_conditions(select).iter().any(rejects)
}

impl Dimension<'_> {
    /// `SELECT output FROM table, lookups WHERE filter`, with relations of its own.
    pub fn select(&self, cx: &Context, output: Output) -> Select {
        let listed =
            |it: &&Relation| Relation { join: Join::Comma, on: Vec::new(), ..(*it).clone() };
        let from = [self.table].iter().chain(&self.lookups).map(listed).collect();
        let filter = self.filter.clone();
        cx.copy(&Select { outputs: vec![output], from, filter, ..Select::default() })
    }
}

impl Context<'_> {
    /// The estimated rows of all the tables that the source reads.
    pub fn rows_read(&self, source: &Source) -> f64 {
        let in_select =
            |select: &Select| select.from.iter().map(|it| self.rows_read(&it.source)).sum();
        match source {
            Source::Table(table) => table.facts.rows,
            Source::Cte(id) => {
                let cte = self.cte(*id).filter(|it| !it.is_recursive && !self.is_vast(&it.select));
                cte.map_or(0.0, |it| in_select(&it.select))
            }
            _ => source.selects().into_iter().map(in_select).sum(),
        }
    }

    /// Whether it would be too large to walk with each CTE written out. A chain of CTEs that each
    /// read the last one twice doubles at every step.
    pub fn is_vast(&self, select: &Select) -> bool {
        const MAX_READINGS: usize = 64;
        let read_in = |select: &Select| {
            let relations = select.descendants().into_iter().flat_map(|it| &it.from);
            Vec::from_iter(relations.filter_map(|it| match it.source {
                Source::Cte(id) => self.cte(id).filter(|it| !it.is_recursive),
                _ => None,
            }))
        };
        let mut pending = read_in(select);
        for _ in 0..=MAX_READINGS {
            let Some(cte) = pending.pop() else { return false };
            pending.extend(read_in(&cte.select));
        }
        true
    }
}

impl Select {
    /// The columns that its own `WHERE` and those of its subqueries test, other than in a join.
    pub fn filtered_columns(&self) -> BTreeSet<&Column> {
        let tests = self.descendants().into_iter().flat_map(|it| &it.filter);
        let tests = tests.filter(|it| is_selective(it) && it.as_column_equality().is_none());
        tests.flat_map(Expr::columns).collect()
    }

    /// Each relation in it that reads the CTE, with the select whose `FROM` it is in.
    pub fn readers(&self, cte: Id) -> Vec<(&Select, &Relation)> {
        let all = self.descendants().into_iter();
        all.flat_map(|select| select.from.iter().map(move |relation| (select, relation)))
            .filter(|(_, relation)| relation.source == Source::Cte(cte))
            .collect()
    }
}

//! The inner joins of a grouped select, and how far up the join tree each column is needed.

use itertools::Itertools;
use planwright_model::semantics::Kind;
use planwright_plan::enumerate::Set;

use crate::context::Context;
use crate::edit::lookup::ungrouped_columns;
use crate::edit::measure::{Repeats, renamed, repeats};
use crate::facts::correlation::has_lateral;
use crate::facts::guards::guards_across_join;
use crate::tree::{Call, Column, Expr, Literal, Relation, Select};

/// The choice takes 3^n steps.
const MAX_RELATIONS: usize = 9;

/// Stands for the select's own level, which no grouped subquery covers.
pub const TOP: Set = Set(1 << (Set::CAPACITY - 1));

pub struct Graph<'a> {
    pub select: &'a Select,
    /// The inner-joined ones. A [`Set`] holds places in this list.
    pub relations: Vec<&'a Relation>,
    /// Columns that the joins make equal, and the equalities as written.
    pub classes: Vec<Class>,
    pub equalities: Vec<[Column; 2]>,
    /// The other conditions, each with what it needs.
    pub conditions: Vec<(Expr, Set)>,
    pub measures: Vec<Measure>,
    uses: Vec<Use>,
    /// Those that must stay in the select itself.
    pub pinned: Set,
}

pub struct Class {
    pub columns: Vec<Column>,
    pub relations: Set,
}

/// An aggregate, or the sum or the count of an `avg`.
pub struct Measure {
    pub written: Call,
    /// `written` without its guard. It is first computed where all of `home` is joined.
    pub call: Call,
    pub home: Set,
    pub repeats: Repeats,
    pub guard: Option<Guard>,
}

/// A `CASE` or a `FILTER` that needs other tables than the value does. It is tested at the top.
pub struct Guard {
    pub when: Expr,
    pub otherwise: Option<Expr>,
}

pub struct Use {
    pub column: Column,
    /// A subquery that covers this need not give the column.
    until: Set,
    /// Whether it is an aggregate's argument, which is likely to have many values.
    pub is_measured: bool,
}

impl<'a> Graph<'a> {
    pub fn of(cx: &Context, select: &'a Select) -> Option<Graph<'a>> {
        let relations = Vec::from_iter(select.from.iter().filter(|it| it.join.is_inner()));
        // A subquery that a rule has grouped has no counts to choose by.
        let is_folded = |it: &Relation| {
            !cx.is_written(&it.alias) && it.subquery().is_some_and(Select::is_grouped)
        };
        let is_fit = select.is_grouped()
            && (2..=MAX_RELATIONS).contains(&relations.len())
            && !select.has_right_or_full_join()
            && !has_lateral(select)
            && !select.from.iter().any(is_folded);
        is_fit.then_some(())?;
        let (classes, equalities, conditions, measures, uses, pinned) = Default::default();
        let mut graph =
            Graph { select, relations, classes, equalities, conditions, measures, uses, pinned };
        for aggregate in select.aggregates().into_iter().filter_map(Expr::as_call) {
            graph.add_aggregate(cx, aggregate)?;
        }
        graph.add_conditions(cx);
        graph.add_outer_uses();
        Some(graph)
    }

    pub fn all(&self) -> Set {
        (0..self.relations.len()).collect()
    }

    pub fn aliases(&self, set: Set) -> Vec<&str> {
        set.iter().map(|at| self.relations[at].alias.as_str()).collect()
    }

    /// [`TOP`] for a left-joined relation, and empty for an outer query's.
    pub fn owner(&self, column: &Column) -> Set {
        match self.relations.iter().position(|it| it.id == column.relation) {
            Some(at) => Set::of(at),
            None if self.select.relation(column.relation).is_some() => TOP,
            None => Set::EMPTY,
        }
    }

    /// Those that join the set to the rest.
    pub fn outward_classes(&self, set: Set) -> impl Iterator<Item = usize> {
        self.classes
            .iter()
            .positions(move |it| it.relations.meets(set) && !set.covers(it.relations))
    }

    /// The set's columns that are needed above it, other than for a class.
    pub fn outward_uses(&self, set: Set) -> impl Iterator<Item = &Use> {
        let is_outward =
            move |it: &&Use| self.owner(&it.column).meets(set) && !set.covers(it.until);
        self.uses.iter().filter(is_outward).unique_by(|it| &it.column)
    }

    /// The parts of the set that these classes hold together.
    pub fn components(&self, set: Set, is_link: impl Fn(&Class) -> bool) -> Vec<Set> {
        let mut parts = Vec::from_iter(set.iter().map(Set::of));
        for class in self.classes.iter().filter(|it| it.relations.meets(set) && is_link(it)) {
            let linked = parts.extract_if(.., |it| it.meets(class.relations));
            let joined = linked.fold(Set::EMPTY, |all, it| all | it);
            parts.push(joined);
        }
        parts.sort();
        parts
    }

    pub fn may_fold(&self, cx: &Context, set: Set) -> bool {
        let looks_alike = |it: &Use| {
            cx.type_of(&Expr::Column(it.column.clone())).is_some_and(|it| it.equal_is_identical())
        };
        // Without a key, a subquery of no rows would still give one.
        !set.meets(self.pinned)
            && self.outward_classes(set).next().is_some()
            && cx
                .requires("equal keys look alike", self.outward_uses(set).all(looks_alike))
                .is_some()
    }

    fn owners(&self, expr: &Expr) -> Set {
        expr.columns().into_iter().fold(Set::EMPTY, |all, it| all | self.owner(it))
    }

    /// The least that a subquery must cover to compute the expression.
    fn home(&self, cx: &Context, expr: &Expr) -> Set {
        let owners = self.owners(expr);
        let may_move = cx.requires("nothing that can fail is moved", !cx.can_fail(expr)).is_some();
        if may_move && !owners.is_empty() { owners } else { owners | TOP }
    }

    fn add_uses(&mut self, expr: &Expr, until: Set, is_measured: bool) {
        let columns = expr.columns().into_iter().cloned();
        self.uses.extend(columns.map(|column| Use { column, until, is_measured }));
    }

    fn add_aggregate(&mut self, cx: &Context, call: &Call) -> Option<()> {
        if call.builtin() == "grouping" || self.measures.iter().any(|it| it.written == *call) {
            return Some(());
        }
        let repeats = repeats(cx, call);
        cx.requires("each aggregate can be computed in parts", repeats != Repeats::Unknown)?;
        if call.builtin() == "avg" && repeats == Repeats::Additive {
            self.add_aggregate(cx, &renamed(cx, call, "sum")?)?;
            return self.add_aggregate(cx, &renamed(cx, call, "count")?);
        }
        let has_parts = matches!(repeats, Repeats::Additive | Repeats::Idempotent);
        let (inner, guard) = match self.unguarded(cx, call).filter(|_| has_parts) {
            Some((inner, guard)) => (inner, Some(guard)),
            None => (call.clone(), None),
        };
        let whole = Expr::from(inner.clone());
        let home = if has_parts && !whole.has_subquery() { self.home(cx, &whole) } else { TOP };
        self.add_uses(&whole, home, true);
        guard.iter().for_each(|it| self.add_uses(&it.when, TOP, false));
        self.measures.push(Measure { written: call.clone(), call: inner, home, repeats, guard });
        Some(())
    }

    /// Takes `sum(CASE WHEN day.is_holiday THEN sale.price END)` apart.
    fn unguarded(&self, cx: &Context, call: &Call) -> Option<(Call, Guard)> {
        let (value, guard) = match (&call.args[..], &call.filter) {
            ([value], Some(when)) => (value, Guard { when: when.clone(), otherwise: None }),
            ([Expr::Case { operand: None, arms, otherwise }], None) => {
                let [[when, value]] = &arms[..] else { return None };
                let otherwise = otherwise.as_deref().filter(|it| **it != Expr::NULL).cloned();
                let is_neutral = otherwise
                    .as_ref()
                    .is_none_or(|it| call.builtin() == "sum" && it.as_integer() == Some(0));
                cx.requires("the ELSE adds nothing", is_neutral)?;
                (value, Guard { when: when.clone(), otherwise })
            }
            _ => return None,
        };
        let inner = Call { args: vec![value.clone()], filter: None, ..call.clone() };
        let home = self.home(cx, &inner.clone().into());
        let is_apart = !home.meets(TOP)
            && !home.covers(self.owners(&guard.when))
            && !value.has_subquery()
            && !cx.has_failing_input(value)
            && !matches!(value, Expr::Literal(Literal::Text(_)));
        is_apart.then_some((inner, guard))
    }

    fn add_conditions(&mut self, cx: &Context) {
        let on = self.relations.clone().into_iter().flat_map(|it| &it.on);
        for condition in on.chain(&self.select.filter) {
            if let Some(pair) = self.join_columns(cx, condition) {
                self.add_equality(pair);
                continue;
            }
            let home = self.home(cx, condition);
            self.add_uses(condition, home, true);
            // The join may have kept the bad rows from it, which a subquery of its own would not.
            if (cx.can_fail(condition) && home.meets(TOP))
                || guards_across_join(cx, self.select, condition)
            {
                self.pinned = self.pinned | home;
            }
            self.conditions.push((condition.clone(), home));
        }
        let failing = self.relations.iter().positions(|it| cx.source_can_fail(it));
        self.pinned = self.pinned | failing.collect();
    }

    /// Only equalities that can be chained, and that treat all rows of a group alike.
    fn join_columns(&self, cx: &Context, condition: &Expr) -> Option<[Column; 2]> {
        let [left, right] = condition.as_equality()?;
        let pair = [left.as_column()?.clone(), right.as_column()?.clone()];
        (self.owners(condition).len() == 2 && !self.owners(condition).meets(TOP)).then_some(())?;
        let (one, other) = (cx.type_of(left)?, cx.type_of(right)?);
        (one.collation == other.collation && one.kind != Kind::Other).then_some(())?;
        cx.requires("a join's equality is exact", one.compares_exactly_with(&other))?;
        Some(pair)
    }

    fn add_equality(&mut self, pair: [Column; 2]) {
        let known = self.classes.extract_if(.., |it| pair.iter().any(|c| it.columns.contains(c)));
        let columns = known.flat_map(|it| it.columns).chain(pair.clone()).unique().collect_vec();
        let relations = columns.iter().fold(Set::EMPTY, |all, it| all | self.owner(it));
        self.classes.push(Class { columns, relations });
        self.equalities.push(pair);
    }

    /// Those of left joins, and of all that is computed for each group.
    fn add_outer_uses(&mut self) {
        let select = self.select;
        for on in select.from.iter().filter(|it| !it.join.is_inner()).flat_map(|it| &it.on) {
            self.add_uses(on, TOP, false);
        }
        select.group.iter().for_each(|it| self.add_uses(it, TOP, false));
        // A column that is not grouped leans on its table's primary key, which a subquery lacks.
        for column in ungrouped_columns(select) {
            self.pinned = self.pinned | self.owners(&column);
        }
    }
}

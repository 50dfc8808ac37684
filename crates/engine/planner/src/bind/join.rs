//! Joins, with USING, NATURAL and LATERAL, which needs no keyword.

use itertools::Itertools;
use planwright_types::{Column, CompareOp, Error, Expr, Result, Type, build, refuse};
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::Binder;
use super::expr::negated_if;
use super::frame::Frame;
use super::from::Table;
use super::scope::{Entry, Role, Scope, parts, same, unknown};
use crate::{Apply, JoinKind, Op, Rel};

/// The two inputs of a join, as written.
struct Sides {
    left: Rel,
    right: Rel,
    /// The right uses columns of the left.
    is_lateral: bool,
}

impl Binder<'_> {
    pub fn joined(&mut self, tables: &ast::TableWithJoins, unnamed: &mut usize) -> Result<Table> {
        let ast::TableWithJoins { relation, joins } = tables;
        let first = self.table(relation, unnamed)?;
        joins.iter().try_fold(first, |left, join| self.join(left, join, unnamed))
    }

    pub fn cross(
        &mut self,
        left: Table,
        right: impl FnOnce(&mut Self) -> Result<Table>,
    ) -> Result<Table> {
        let (sides, mut scope, right) = self.sides(left, right)?;
        scope.entries.extend(right.entries);
        Ok((self.connect(sides, JoinKind::Inner, Vec::new(), Frame::default())?, scope))
    }

    fn sides(
        &mut self,
        (left, scope): Table,
        right: impl FnOnce(&mut Self) -> Result<Table>,
    ) -> Result<(Sides, Scope, Scope)> {
        self.deepen(1)?;
        let frame = Frame { is_lateral: true, ..Frame::new(scope) };
        let ((right, right_scope), frame) = self.within(frame, right)?;
        Ok((Sides { left, right, is_lateral: frame.uses > 0 }, frame.scope, right_scope))
    }

    fn join(&mut self, left: Table, join: &ast::Join, unnamed: &mut usize) -> Result<Table> {
        use JoinOperator as J;
        let ast::Join { relation, global: is_asof, join_operator } = join;
        // DuckDB applies these to the whole join, and sqlparser to its last table.
        let is_pivot = matches!(relation, TableFactor::Pivot { .. } | TableFactor::Unpivot { .. });
        refuse(is_pivot, "PIVOT or UNPIVOT directly after a join")?;
        let (kind, constraint) = match join_operator {
            J::CrossJoin(JoinConstraint::None) if !is_asof => {
                return self.cross(left, |binder| binder.table(relation, unnamed));
            }
            J::Join(on) | J::Inner(on) => (JoinKind::Inner, on),
            J::Left(on) | J::LeftOuter(on) | J::Right(on) | J::RightOuter(on) => {
                (JoinKind::Left, on)
            }
            J::FullOuter(on) => (JoinKind::Full, on),
            J::Semi(on) => (JoinKind::Semi, on),
            J::Anti(on) => (JoinKind::Anti, on),
            _ => return Err(Error::unsupported("this kind of join")),
        };
        let is_right = matches!(join_operator, J::Right(_) | J::RightOuter(_));
        let (mut sides, left, right) =
            self.sides(left, |binder| binder.table(relation, unnamed))?;
        if sides.is_lateral && (is_right || !matches!(kind, JoinKind::Inner | JoinKind::Left)) {
            let cause = "the right side of this kind of join cannot use columns of the left";
            return Err(Error::invalid(cause, "use an inner or a LEFT join"));
        }
        let left_only = matches!(kind, JoinKind::Semi | JoinKind::Anti).then(|| left.clone());
        let (on, mut frame) = match constraint {
            JoinConstraint::On(condition) => {
                let frame = Frame::new(Scope { entries: [left.entries, right.entries].concat() });
                let (on, frame) = self.within(frame, |binder| binder.condition(condition))?;
                frame.forbid(.., [&on], "ON")?;
                (on.into_conjuncts(), frame)
            }
            _ => {
                let keys = key_names(constraint, &left, &right)?;
                let shown = match kind {
                    JoinKind::Full => None,
                    _ => Some(usize::from(is_right)),
                };
                let (on, scope) = using([left, right], &keys, shown, *is_asof)?;
                (on, Frame::new(scope))
            }
        };
        let both = std::mem::take(&mut frame.scope);
        let mut scope = left_only.unwrap_or(both);
        if is_right {
            std::mem::swap(&mut sides.left, &mut sides.right);
        }
        if *is_asof {
            refuse(is_right || kind == JoinKind::Full, "ASOF RIGHT or FULL JOIN")?;
            refuse(
                sides.is_lateral || !frame.pending.is_empty(),
                "ASOF JOIN with LATERAL or a subquery in ON",
            )?;
            return Ok((self.asof(sides.left, sides.right, kind, on, &mut scope)?, scope));
        }
        Ok((self.connect(sides, kind, on, frame)?, scope))
    }

    /// `frame` holds the subqueries of `on`.
    fn connect(
        &mut self,
        sides: Sides,
        kind: JoinKind,
        mut on: Vec<Expr>,
        mut frame: Frame,
    ) -> Result<Rel> {
        let Sides { mut left, mut right, mut is_lateral } = sides;
        let mut after = Vec::new();
        if kind == JoinKind::Inner {
            after.extend(on.extract_if(.., |term| frame.is_pending(term)));
        } else if !frame.pending.is_empty() {
            // A subquery that uses only one side is computed there, before the join.
            for id in frame.pending.keys().copied().collect_vec() {
                let needed = frame.needs([&Column { id, ty: Type::Null }.expr()]);
                if needed.is_disjoint(&right.column_ids()) {
                    left = frame.attach(left, needed);
                } else if needed.is_disjoint(&left.column_ids()) {
                    right = frame.attach(right, needed);
                }
            }
            is_lateral |= !frame.pending.is_empty();
        }
        let rel = match kind {
            _ if !is_lateral => left.join(kind, right, on),
            JoinKind::Inner | JoinKind::Left => {
                let late = on.extract_if(.., |term| frame.is_pending(term)).collect();
                let right = frame.filter(right, late);
                Rel::new(Op::Apply(Apply::Lateral { kind, on }), vec![left, right])
            }
            JoinKind::Semi | JoinKind::Anti => {
                let found = self.ids.column(Type::Boolean);
                let test = negated_if(kind == JoinKind::Anti, found.expr());
                let right = frame.filter(right, on);
                Rel::new(Op::Apply(Apply::Exists(found)), vec![left, right]).filter(vec![test])
            }
            _ => return Err(Error::unsupported("a subquery on both sides of a FULL join")),
        };
        Ok(frame.filter(rel, after))
    }
}

fn key_names(constraint: &JoinConstraint, left: &Scope, right: &Scope) -> Result<Vec<String>> {
    let names = match constraint {
        JoinConstraint::Using(keys) => {
            keys.iter().flat_map(parts).try_for_each(|key| super::parse::require_name(&key))?;
            let keys = keys.iter().map(|key| parts(key).into_iter().exactly_one().ok());
            keys.map(|key| Some(key?.value)).collect::<Option<_>>().unwrap_or_default()
        }
        JoinConstraint::Natural => (left.visible().map(|entry| entry.name.clone()))
            .filter(|name| right.visible().any(|other| same(&other.name, name)))
            .collect(),
        _ => Vec::new(),
    };
    if names.is_empty() {
        let next = "give ON or USING (column, ...), or write CROSS JOIN";
        return Err(Error::invalid("the join has no columns to join on", next));
    }
    Ok(names.into_iter().unique_by(|name| name.to_ascii_lowercase()).collect())
}

/// Each key becomes one column, in the place of the left's. It has the value of the side that is
/// `shown`. Without one, or if a FULL JOIN made that key, it is the first value that a table has.
fn using(
    mut sides: [Scope; 2],
    keys: &[String],
    shown: Option<usize>,
    is_asof: bool,
) -> Result<(Vec<Expr>, Scope)> {
    let mut on = Vec::new();
    for (index, key) in keys.iter().enumerate() {
        let mut tables = Vec::new();
        let (mut values, mut members, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for side in &mut sides {
            let at = side.position(None, key)?.ok_or_else(|| {
                unknown("column on both sides", key, side.visible().map(|entry| &*entry.name))
            })?;
            let entry = &mut side.entries[at];
            values.push(entry.value.clone()?);
            match std::mem::replace(&mut entry.role, Role::Merged) {
                Role::Key(earlier) => members.extend(earlier),
                _ => members.push(entry.value.clone()?),
            }
            places.push(at);
            tables.push(entry.table.to_ascii_lowercase());
        }
        if tables[0] == tables[1] && !tables[0].is_empty() {
            let cause = format!("two tables are named {}", tables[0]);
            return Err(Error::invalid(cause, "give each an alias of its own"));
        }
        let op = if is_asof && index + 1 == keys.len() { CompareOp::GtEq } else { CompareOp::Eq };
        on.push(build::compare(op, values[0].clone(), values[1].clone())?);
        let value = match shown {
            Some(side) if members.contains(&values[side]) => Ok(values.swap_remove(side)),
            _ => build::coalesce(members.clone()),
        };
        let name = sides[0].entries[places[0]].name.clone();
        let entry = Entry { table: String::new(), name, value, role: Role::Key(members) };
        sides[0].entries.insert(places[0], entry);
    }
    Ok((on, Scope { entries: sides.into_iter().flat_map(|side| side.entries).collect() }))
}

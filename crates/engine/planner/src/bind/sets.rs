//! UNION, INTERSECT and EXCEPT. All of them group rows, so NULLs are equal.

use itertools::Itertools;
use planwright_aggregates::aggregate;
use planwright_types::{Column, CompareOp, Error, Expr, Result, Value, build, refuse};
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};

use super::outer_order::Origins;
use super::rows::require_width;
use super::scope::same;
use super::{Binder, Bound, null};
use crate::{Op, Rel};

pub fn is_distinct(quantifier: SetQuantifier) -> bool {
    !matches!(quantifier, SetQuantifier::All | SetQuantifier::AllByName)
}

pub fn is_by_name(quantifier: SetQuantifier) -> bool {
    use SetQuantifier::{AllByName, ByName, DistinctByName};
    matches!(quantifier, ByName | AllByName | DistinctByName)
}

/// A chain of like unions, up to any parentheses, is one union with one set of types.
pub fn branches<'q>(
    mut first: &'q SetExpr,
    op: SetOperator,
    quantifier: SetQuantifier,
    last: &'q SetExpr,
) -> Vec<&'q SetExpr> {
    let kind = |quantifier| (is_distinct(quantifier), is_by_name(quantifier));
    let mut branches = vec![last];
    while let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } = first
        && op == SetOperator::Union
        && kind(*set_quantifier) == kind(quantifier)
    {
        branches.push(right);
        first = left;
    }
    branches.push(first);
    branches.reverse();
    branches
}

impl Binder<'_> {
    pub fn set_operation(
        &mut self,
        left: &SetExpr,
        op: SetOperator,
        quantifier: SetQuantifier,
        right: &SetExpr,
    ) -> Result<Bound> {
        let (distinct, by_name) = (is_distinct(quantifier), is_by_name(quantifier));
        refuse(by_name && op != SetOperator::Union, "BY NAME without UNION")?;
        let branches = branches(left, op, quantifier, right).into_iter();
        let mut branches = branches.map(|branch| self.body(branch)).try_collect()?;
        if op != SetOperator::Union {
            return self.compare_sets(branches, op == SetOperator::Intersect, distinct);
        }
        if by_name {
            branches = self.align_by_name(branches)?;
        }
        self.union(branches, distinct)
    }

    pub fn union(&mut self, branches: Vec<Bound>, distinct: bool) -> Result<Bound> {
        let mut bound = self.union_all(branches)?;
        if distinct {
            let groups = bound.rel.columns().iter().map(|it| self.ids.define(it.expr())).collect();
            bound.rel = bound.rel.then(Op::Aggregate { groups, aggregates: Vec::new() });
        }
        Ok(bound)
    }

    fn union_all(&mut self, branches: Vec<Bound>) -> Result<Bound> {
        let names = branches[0].names.clone();
        let mut types = branches[0].rel.columns().into_iter().map(|it| it.ty).collect_vec();
        for branch in &branches[1..] {
            require_width(types.len(), branch.names.len())?;
            for (ty, column) in types.iter_mut().zip(branch.rel.columns()) {
                *ty = build::union_type(ty, &column.ty)?;
            }
        }
        let columns = types.into_iter().map(|ty| self.ids.column(ty)).collect_vec();
        let (mut inputs, mut origins) = (Vec::new(), Vec::new());
        for branch in branches {
            origins.push(branch.origins);
            inputs.push(self.cast_to(branch.rel, &columns)?);
        }
        Ok(Bound {
            rel: Rel::new(Op::Union(columns), inputs),
            names,
            origins: Origins::of_set(origins),
        })
    }

    /// Gives `rel` the types of `wanted`, by position.
    pub fn cast_to(&mut self, rel: Rel, wanted: &[Column]) -> Result<Rel> {
        let pairs = rel.columns().into_iter().zip(wanted).collect_vec();
        if pairs.iter().all(|(column, wanted)| column.ty == wanted.ty) {
            return Ok(rel);
        }
        let outputs = pairs.into_iter().map(|(column, wanted)| match column.ty == wanted.ty {
            true => Ok((column.clone(), column.expr())),
            false => Ok(self.ids.define(build::cast(column.expr(), &wanted.ty, false)?)),
        });
        Ok(rel.then(Op::Project(outputs.collect::<Result<_>>()?)))
    }

    fn align_by_name(&mut self, branches: Vec<Bound>) -> Result<Vec<Bound>> {
        let all = branches.iter().flat_map(|branch| &branch.names);
        let names = all.unique_by(|name| name.to_ascii_lowercase()).cloned().collect_vec();
        let aligned = branches.into_iter().map(|branch| {
            if let Some(name) =
                branch.names.iter().duplicates_by(|it| it.to_ascii_lowercase()).next()
            {
                let cause = format!("a side of UNION BY NAME has two columns named {name}");
                return Err(Error::invalid(cause, "rename one"));
            }
            self.count_nodes(names.len())?;
            let columns = branch.rel.columns();
            let outputs = names.iter().map(|name| {
                match branch.names.iter().position(|other| same(other, name)) {
                    Some(at) => (columns[at].clone(), columns[at].expr()),
                    None => self.ids.define(null(&planwright_types::Type::Null)),
                }
            });
            let project = Op::Project(outputs.collect());
            let place = |name: &String| names.iter().position(|other| same(other, name));
            let origins =
                branch.origins.moved(&branch.names.iter().filter_map(place).collect_vec());
            Ok(Bound { rel: branch.rel.then(project), names: names.clone(), origins })
        });
        aligned.collect()
    }

    /// Groups the rows of both sides, and keeps a group by the sides that it has rows from.
    /// With ALL, each side first numbers its copies of a row, which makes them all different.
    fn compare_sets(
        &mut self,
        sides: Vec<Bound>,
        intersect: bool,
        distinct: bool,
    ) -> Result<Bound> {
        let Bound { rel: Rel { op: _, inputs }, names, origins } = self.union_all(sides)?;
        let mut marked = Vec::new();
        for (mut side, is_right) in inputs.into_iter().zip([0, 1]) {
            if !distinct {
                let row = side.columns().iter().map(Column::expr).collect();
                side = side.numbered(row, Vec::new(), &mut self.ids).0;
            }
            marked.push(side.extend(vec![self.ids.define(Value::integer(is_right).into())]));
        }
        let columns = self.ids.like(&marked[0].columns());
        let mut keys = columns.iter().map(Column::expr).collect_vec();
        let side: Vec<Expr> = keys.split_off(keys.len() - 1);
        let groups = keys.into_iter().map(|key| self.ids.define(key)).collect_vec();
        let kept = groups[..names.len()].iter().map(|(column, _)| column.clone()).collect_vec();

        let (mut aggregates, mut terms) = (Vec::new(), Vec::new());
        let wanted: &[_] = if intersect { &[("min", 0), ("max", 1)] } else { &[("max", 0)] };
        for (name, value) in wanted {
            let call = aggregate(name, side.clone(), Vec::new(), self.context)?;
            let column = self.ids.column(call.ty.clone());
            terms.push(build::compare(
                CompareOp::Eq,
                column.expr(),
                Value::integer(*value).into(),
            )?);
            aggregates.push((column, call));
        }
        let grouped =
            Rel::new(Op::Union(columns), marked).then(Op::Aggregate { groups, aggregates });
        Ok(Bound { rel: grouped.filter(terms).select(&kept), names, origins })
    }
}

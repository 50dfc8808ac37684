//! Walks and edits a tree.

use std::collections::BTreeSet;

use super::{Column, Distinct, Expr, Id, Relation, Select, Source};

/// Writes each walk once, for shared and for mutable references.
macro_rules! walks {
    ($operands:ident, $subquery:ident, $exprs:ident, $selects:ident, $children:ident, $iter:ident $(, $mut:tt)?) => {
        impl Expr {
            /// Those of a subquery are not among them.
            pub fn $operands(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match self {
                    Expr::Column(_) | Expr::Literal(_) | Expr::Parameter(_) => Vec::new(),
                    Expr::Exists(_) | Expr::Scalar(_) | Expr::Array(_) => Vec::new(),
                    Expr::And(all) | Expr::Or(all) | Expr::Row(all) | Expr::Form(_, all) => {
                        all.$iter().collect()
                    }
                    Expr::Not(expr) | Expr::Cast(expr, _) | Expr::In(expr, _) => vec![expr],
                    Expr::IsNull { expr, .. } | Expr::Quantified { expr, .. } => vec![expr],
                    Expr::Binary(left, _, right) => vec![left, right],
                    Expr::Between { expr, low, high, .. } => vec![expr, low, high],
                    Expr::InList { expr, list, .. } => [&$($mut)? **expr].into_iter().chain(list).collect(),
                    Expr::Grouping(_, sets) => sets.$iter().flatten().collect(),
                    Expr::Case { operand, arms, otherwise } => {
                        let [first, last] = [operand, otherwise].map(|it| it.$iter().map(|it| &$($mut)? **it));
                        first.chain(arms.$iter().flatten()).chain(last).collect()
                    }
                    Expr::Call(call) => {
                        let call = &$($mut)? **call;
                        let mut found = Vec::from_iter(call.args.$iter().chain(&$($mut)? call.filter));
                        let mut orders = vec![&$($mut)? call.order, &$($mut)? call.within_group];
                        if let Some(window) = &$($mut)? call.over {
                            found.extend(&$($mut)? window.partition);
                            orders.push(&$($mut)? window.order);
                        }
                        found.extend(orders.into_iter().flatten().map(|it| &$($mut)? it.expr));
                        found
                    }
                }
            }

            pub fn $subquery(&$($mut)? self) -> Option<&$($mut)? Select> {
                match self {
                    Expr::Exists(select) | Expr::Scalar(select) | Expr::Array(select) => Some(select),
                    Expr::In(_, select) | Expr::Quantified { select, .. } => Some(select),
                    _ => None,
                }
            }
        }

        impl Source {
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match self {
                    Source::Values { rows, .. } => rows.$iter().flatten().collect(),
                    Source::Function { call, .. } => vec![call],
                    _ => Vec::new(),
                }
            }

            pub fn $selects(&$($mut)? self) -> Vec<&$($mut)? Select> {
                match self {
                    Source::Select(select) => vec![select],
                    Source::SetOp { branches, .. } => branches.$iter().collect(),
                    _ => Vec::new(),
                }
            }
        }

        impl Select {
            /// The roots of all its own expressions.
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                let mut found = Vec::from_iter(self.outputs.$iter().map(|it| &$($mut)? it.expr));
                for relation in &$($mut)? self.from {
                    found.extend(relation.source.$exprs().into_iter().chain(&$($mut)? relation.on));
                }
                if let Distinct::On(exprs) = &$($mut)? self.distinct {
                    found.extend(exprs);
                }
                found.extend([&$($mut)? self.filter, &$($mut)? self.group, &$($mut)? self.having].into_iter().flatten());
                found.extend(self.order.$iter().map(|it| &$($mut)? it.expr));
                found.extend([&$($mut)? self.limit, &$($mut)? self.offset].into_iter().flatten());
                found
            }

            /// Those of its CTEs and of its `FROM`.
            fn $children(&$($mut)? self) -> Vec<&$($mut)? Select> {
                let ctes = self.with.$iter().map(|cte| &$($mut)? cte.select);
                ctes.chain(self.from.$iter().flat_map(|it| it.source.$selects())).collect()
            }
        }
    };
}

walks!(operands, subquery, exprs, selects, sources, iter);
walks!(operands_mut, subquery_mut, exprs_mut, selects_mut, sources_mut, iter_mut, mut);

impl Expr {
    /// Itself and all in it, parents first, without entering subqueries.
    pub fn nodes(&self) -> Vec<&Expr> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            found.push(expr);
            pending.extend(expr.operands().into_iter().rev());
        }
        found
    }

    /// Does not enter subqueries.
    pub fn any(&self, test: impl Fn(&Expr) -> bool) -> bool {
        self.nodes().into_iter().any(test)
    }

    /// Those that it takes from outside itself, in its subqueries too.
    pub fn columns(&self) -> BTreeSet<&Column> {
        let mut found = BTreeSet::new();
        for node in self.nodes() {
            found.extend(node.as_column());
            found.extend(node.subquery().into_iter().flat_map(Select::outer_columns));
        }
        found
    }

    /// Of [`Expr::columns`].
    pub fn relations(&self) -> BTreeSet<Id> {
        self.columns().into_iter().map(|column| column.relation).collect()
    }

    pub fn uses(&self, relation: Id) -> bool {
        self.relations().contains(&relation)
    }

    /// Puts in what `with` gives for a node, parents first, in subqueries too. What is put in is not
    /// searched again.
    pub fn replace(&mut self, with: &mut dyn FnMut(&Expr) -> Option<Expr>) {
        if let Some(new) = with(self) {
            *self = new;
            return;
        }
        self.operands_mut().into_iter().for_each(|operand| operand.replace(with));
        self.subquery_mut().into_iter().for_each(|select| select.replace(with));
    }

    /// As [`Expr::replace`], without entering subqueries, whose aggregates are their own.
    pub fn replace_here(&mut self, with: &mut dyn FnMut(&Expr) -> Option<Expr>) {
        match with(self) {
            Some(new) => *self = new,
            None => self.operands_mut().into_iter().for_each(|it| it.replace_here(with)),
        }
    }

    fn each_subquery_mut(&mut self, visit: &mut dyn FnMut(&mut Select)) {
        if let Some(select) = self.subquery_mut() {
            visit(select);
        }
        self.operands_mut().into_iter().for_each(|operand| operand.each_subquery_mut(visit));
    }
}

impl Relation {
    /// What its source takes from the relations before it, and from outer queries.
    pub fn lateral_columns(&self) -> BTreeSet<&Column> {
        let own = self.source.exprs().into_iter().flat_map(Expr::columns);
        own.chain(self.source.selects().into_iter().flat_map(Select::outer_columns)).collect()
    }
}

impl Select {
    /// The selects directly in it: in CTEs, in `FROM` and in expressions.
    pub fn children(&self) -> Vec<&Select> {
        let nodes = self.exprs().into_iter().flat_map(Expr::nodes);
        self.sources().into_iter().chain(nodes.filter_map(Expr::subquery)).collect()
    }

    /// In the order of [`Select::children`].
    pub fn each_child_mut(&mut self, visit: &mut dyn FnMut(&mut Select)) {
        self.sources_mut().into_iter().for_each(&mut *visit);
        self.exprs_mut().into_iter().for_each(|expr| expr.each_subquery_mut(visit));
    }

    /// Itself and every select in it, parents first.
    pub fn descendants(&self) -> Vec<&Select> {
        [self]
            .into_iter()
            .chain(self.children().into_iter().flat_map(Select::descendants))
            .collect()
    }

    /// In the order of [`Select::descendants`].
    pub fn each_descendant_mut(&mut self, visit: &mut dyn FnMut(&mut Select)) {
        visit(self);
        self.each_child_mut(&mut |child| child.each_descendant_mut(visit));
    }

    /// All that it refers to, of its own relations and of outer queries.
    pub fn columns(&self) -> BTreeSet<&Column> {
        let own = self.exprs().into_iter().flat_map(Expr::columns);
        own.chain(self.sources().into_iter().flat_map(Select::outer_columns)).collect()
    }

    /// Their numbers, from everywhere in it.
    pub fn parameters(&self) -> BTreeSet<usize> {
        let nodes = self.descendants().into_iter().flat_map(Select::exprs).flat_map(Expr::nodes);
        nodes.filter_map(|it| if let Expr::Parameter(n) = it { Some(*n) } else { None }).collect()
    }

    /// Empty unless it is correlated.
    pub fn outer_columns(&self) -> BTreeSet<&Column> {
        self.columns().into_iter().filter(|it| self.relation(it.relation).is_none()).collect()
    }

    /// As [`Expr::replace`], everywhere in it.
    pub fn replace(&mut self, with: &mut dyn FnMut(&Expr) -> Option<Expr>) {
        self.exprs_mut().into_iter().for_each(|expr| expr.replace(with));
        self.sources_mut().into_iter().for_each(|select| select.replace(with));
    }
}

//! What WHERE and ON add to the graph: edges, and the sublinks that become semi or anti joins.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_plan::graph::RelationSet;

use super::{Binding, Builder, Scope, flattening};
use crate::analysis::query::SublinkKind;
use crate::analysis::tree::Tree;

/// A value, with the relations that it is computed from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operand {
    relations: RelationSet,
    identity: Identity,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Column(i64),
    Expression(*const Tree),
}

impl Binding {
    /// Column 0 is the whole row.
    fn columns(&self, column: i64) -> Vec<Operand> {
        match self {
            Binding::Relation(id) => {
                vec![Operand { relations: [*id].into(), identity: Identity::Column(column) }]
            }
            Binding::Columns(columns) => {
                let wanted = columns.iter().zip(1..).filter(|(_, n)| column == 0 || column == *n);
                wanted.map(|(operand, _)| operand.clone()).collect()
            }
        }
    }
}

impl<'a> Builder<'a> {
    /// A sublink can become a join only if all that it refers to is in one of `hosts`.
    pub(super) fn condition(
        &mut self,
        scope: usize,
        condition: &'a Tree,
        hosts: &[RelationSet],
        inner: bool,
    ) {
        for term in condition.conjuncts() {
            if self.join_sublink(scope, term, hosts) {
                continue;
            }
            self.connect_all(&self.relations(scope, term));
            if let Some(sides) = self.catalog.equated(term).filter(|_| inner) {
                self.equate(sides.map(|side| self.operand(scope, side)));
            }
        }
    }

    fn join_sublink(&mut self, scope: usize, term: &'a Tree, hosts: &[RelationSet]) -> bool {
        let negated = term["boolop"].text() == "not";
        let sublink = if negated { term["args"].item(1) } else { term };
        let (query, kind) = (&sublink["subselect"], sublink.sublink_kind());
        let Scope { block, first_relation, .. } = self.scopes[scope];
        let (mut used, inner);
        match kind {
            SublinkKind::Any if !negated && flattening::joins_any(sublink, self.catalog) => {
                used = self.relations(scope, sublink);
                inner = None;
            }
            SublinkKind::Exists if flattening::joins_exists(query, self.catalog) => {
                let opened = self.open(query, Some(scope), block, true);
                self.scopes[opened].first_relation = first_relation;
                used = self.relations(opened, &query["jointree"]["quals"]);
                inner = Some(opened);
            }
            _ => return false,
        }
        used.retain(|&id| id >= first_relation);
        let host = hosts.iter().find(|host| !used.is_empty() && used.is_subset(host));
        let Some(host) = host else { return false };
        self.scopes[scope].joined_sublinks.insert(sublink);
        match inner {
            None => self.join_any(scope, sublink),
            Some(inner) => {
                let mut hosts = vec![self.join_list(inner, &query["jointree"]["fromlist"])];
                hosts.extend((!negated).then(|| host.clone()));
                self.condition(inner, &query["jointree"]["quals"], &hosts, !negated);
                self.subplans(inner, &["jointree", "rtable"]);
            }
        }
        true
    }

    fn join_any(&mut self, scope: usize, sublink: &'a Tree) {
        const SUBLINK_OUTPUT: i64 = 2;
        let alias =
            if self.catalog.version >= 190_000 { "unnamed_subquery" } else { "ANY_subquery" };
        let binding = self.subquery(scope, alias, &sublink["subselect"], scope, false);
        for test in sublink["testexpr"].conjuncts() {
            let outputs: Vec<Operand> = test
                .own_nodes()
                .filter(|node| node["paramkind"].number() == SUBLINK_OUTPUT)
                .flat_map(|parameter| binding.columns(parameter["paramid"].number()))
                .collect();
            let mut relations = self.relations(scope, test);
            relations.extend(outputs.iter().flat_map(|output| &output.relations));
            self.connect_all(&relations);
            if let (Some([tested, _]), [output]) = (self.catalog.equated(test), &outputs[..]) {
                self.equate([self.operand(scope, tested), output.clone()]);
            }
        }
    }

    pub(super) fn relations(&self, scope: usize, expression: &Tree) -> RelationSet {
        let variables = expression.free_variables().into_iter();
        let operands = variables.flat_map(|(up, variable)| self.variable(scope, up, variable));
        operands.flat_map(|operand| operand.relations).collect()
    }

    fn variable(&self, scope: usize, levels_up: i64, variable: &Tree) -> Vec<Operand> {
        let Some(home) = self.outer_scope(scope, levels_up) else { return Vec::new() };
        let Scope { query, bindings, .. } = &self.scopes[home];
        match bindings.get(&variable["varno"].number()) {
            Some(binding) => binding.columns(variable["varattno"].number()),
            None => vec![self.operand(home, query.behind(variable))],
        }
    }

    pub(super) fn operand(&self, scope: usize, expression: &Tree) -> Operand {
        let expression = self.scopes[scope].query.resolve(expression);
        if expression.is("VAR")
            && let [only] =
                &self.variable(scope, expression["varlevelsup"].number(), expression)[..]
        {
            return only.clone();
        }
        let relations = self.relations(scope, expression);
        Operand { relations, identity: Identity::Expression(expression) }
    }

    fn equate(&mut self, sides: [Operand; 2]) {
        let block =
            |side: &Operand| side.relations.first().map(|&id| self.graph.relations[id].block);
        if block(&sides[0]).is_none() || block(&sides[0]) != block(&sides[1]) {
            return;
        }
        let touched =
            self.classes.extract_if(.., |class| sides.iter().any(|it| class.contains(it)));
        let mut merged: BTreeSet<Operand> = touched.flatten().collect();
        merged.extend(sides);
        self.classes.push(merged);
    }

    pub(super) fn connect_equivalence_classes(&mut self) {
        for class in std::mem::take(&mut self.classes) {
            self.connect_all(&class.into_iter().flat_map(|operand| operand.relations).collect());
        }
    }

    fn connect_all(&mut self, relations: &RelationSet) {
        for (&a, &b) in relations.iter().tuple_combinations() {
            self.graph.connect(a, b);
        }
    }
}

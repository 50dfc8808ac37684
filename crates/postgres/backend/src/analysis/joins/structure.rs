//! Sorts the conditions of a verbose plan into filters, keys and the sides of outer joins.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_model::facts::{Attachment, AttachmentKind};
use planwright_plan::graph::{JoinGraph, RelationId, RelationSet};
use serde_json::Value;

use crate::analysis::explain::expression::{CONDITIONS, Expression};
use crate::analysis::explain::{Explained, Named, PlanNames, children, is_subplan, node_type};

#[derive(Default)]
pub struct Structure<'a> {
    pub relations: Vec<Scanned<'a>>,
    pub conditions: Vec<RelationSet>,
    pub attachments: Vec<Attachment>,
}

#[derive(Default, Clone)]
pub struct Scanned<'a> {
    pub estimated_rows: f64,
    pub filters: Vec<Expression<'a>>,
    pub keys: Vec<Key<'a>>,
    /// Those that the statement needs.
    pub columns: BTreeSet<String>,
    /// Whether its filters and keys are all known, and mean something outside the plan.
    pub stands_alone: bool,
}

#[derive(Clone)]
pub struct Key<'a> {
    pub class: usize,
    pub expression: Expression<'a>,
}

pub fn read<'a>(names: &PlanNames, graph: &JoinGraph, plan: &'a Explained) -> Structure<'a> {
    let relations = vec![Scanned::default(); graph.relations.len()];
    let mut reader = Reader {
        graph,
        named: names.find_in(graph, plan.root()),
        found: Structure { relations, ..Structure::default() },
        classes: Vec::new(),
        scanned: RelationSet::new(),
    };
    reader.node(plan.root(), true);
    let Reader { mut found, classes, .. } = reader;
    for (class, members) in classes.into_iter().enumerate() {
        for (id, expression) in members.into_iter().unique_by(|(id, _)| *id) {
            found.relations[id].stands_alone &= expression.stands_alone();
            found.relations[id].keys.push(Key { class, expression });
        }
    }
    found
}

struct Reader<'a, 'g> {
    graph: &'g JoinGraph,
    named: Named,
    found: Structure<'a>,
    classes: Vec<Vec<(RelationId, Expression<'a>)>>,
    scanned: RelationSet,
}

impl<'a> Reader<'a, '_> {
    /// Gives the outermost relations that feed the node. Under a join or an aggregate, a scan lists
    /// all of its table's columns, so its output is not `wanted`.
    fn node(&mut self, node: &'a Value, wanted: bool) -> RelationSet {
        let terms: Vec<Expression> = (CONDITIONS.iter().filter_map(|&field| node[field].as_str()))
            .flat_map(|condition| Expression(condition).terms())
            .collect();
        let relation = self.named.relation(node);
        let outputs = node["Output"].as_array().filter(|_| wanted || relation.is_none());
        let outputs = outputs.into_iter().flatten().filter_map(Value::as_str).map(Expression);
        for reference in outputs.chain(terms.iter().copied()).flat_map(Expression::references) {
            let id = reference.alias.name().and_then(|alias| self.named.aliases.get(&alias));
            if let Some(&id) = id {
                self.found.relations[id].columns.extend(reference.column.name());
            }
        }
        let is_join = node["Join Type"].is_string();
        let mut sides = Vec::new();
        for child in children(node) {
            let below = self.node(child, !is_join && node_type(node) != "Aggregate");
            if !is_subplan(child) {
                sides.push((below, child["Plan Rows"].as_f64().unwrap_or(1.0)));
            }
        }
        if let Some(id) = relation {
            self.scan(id, node, terms);
            return [id].into();
        }
        if let [(outer, outer_rows), (inner, inner_rows)] = &sides[..]
            && is_join
        {
            self.join(node, [(outer, *outer_rows), (inner, *inner_rows)], &terms);
        }
        sides.into_iter().flat_map(|(below, _)| below).collect()
    }

    /// Each partition has the same filters.
    fn scan(&mut self, id: RelationId, node: &Value, terms: Vec<Expression<'a>>) {
        self.found.relations[id].estimated_rows += node["Plan Rows"].as_f64().unwrap_or(0.0);
        if self.scanned.insert(id) {
            let (own, others): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| {
                term.stands_alone()
                    && self.used(*term).is_some_and(|it| it.iter().all(|&it| it == id))
            });
            self.found.relations[id].stands_alone = others.is_empty();
            self.found.relations[id].filters = own;
        }
    }

    fn join(&mut self, node: &Value, sides: [(&RelationSet, f64); 2], terms: &[Expression<'a>]) {
        let Some(joined) = self.graph.lift(&(sides[0].0 | sides[1].0)) else { return };
        let graph = self.graph;
        let lift = |set: &RelationSet| graph.lift_to(set, &joined);
        let [outer, inner] = sides.map(|(below, rows)| {
            let side = lift(below);
            if let Ok(&id) = side.iter().exactly_one()
                && graph.relations[id].table.is_none()
            {
                self.found.relations[id].estimated_rows = rows;
            }
            side
        });
        let mut needs = RelationSet::new();
        for &term in terms {
            let used = lift(&self.used(term).unwrap_or_default());
            let owner = |side: Expression<'a>| {
                Some((lift(&self.used(side)?).into_iter().exactly_one().ok()?, side))
            };
            match term.equated().map(|sides| sides.map(owner)) {
                Some([Some(a), Some(b)]) if a.0 != b.0 && !b.1.0.starts_with("ANY") => {
                    self.equate([a, b])
                }
                // A test of one relation stays at a join only where the join is outer.
                _ if !used.is_empty() => self.found.conditions.push(used.clone()),
                _ => {}
            }
            needs.extend(used);
        }
        let mut attach = |kind, relations: &RelationSet, other: &RelationSet| {
            let needs = Some(&needs & other).filter(|it| !it.is_empty()).unwrap_or(other.clone());
            self.found.attachments.push(Attachment { kind, relations: relations.clone(), needs });
        };
        match node["Join Type"].as_str().unwrap_or_default() {
            "Left" => attach(AttachmentKind::Outer, &inner, &outer),
            "Right" => attach(AttachmentKind::Outer, &outer, &inner),
            "Semi" => attach(AttachmentKind::Semi, &inner, &outer),
            "Right Semi" => attach(AttachmentKind::Semi, &outer, &inner),
            "Anti" => attach(AttachmentKind::Anti, &inner, &outer),
            "Right Anti" => attach(AttachmentKind::Anti, &outer, &inner),
            "Full" => {
                attach(AttachmentKind::Outer, &inner, &outer);
                attach(AttachmentKind::Outer, &outer, &inner);
            }
            _ => {}
        }
    }

    /// `None` if it names an alias that is not told apart.
    fn used(&self, expression: Expression) -> Option<RelationSet> {
        let references = expression.references().into_iter();
        references.map(|it| self.named.aliases.get(&it.alias.name()?).copied()).collect()
    }

    fn equate(&mut self, pair: [(RelationId, Expression<'a>); 2]) {
        let is_one_of_pair = |(id, member): &(RelationId, Expression)| {
            pair.iter().any(|it| it.0 == *id && it.1.with_prefix("") == member.with_prefix(""))
        };
        let touched = self.classes.extract_if(.., |class| class.iter().any(is_one_of_pair));
        let merged = touched.flatten().chain(pair).collect();
        self.classes.push(merged);
    }
}

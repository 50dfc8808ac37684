//! The join graph as the planner will see it, after it has flattened what it can.

mod conditions;
mod flattening;
pub mod layout;

use std::collections::{BTreeMap, BTreeSet};

use planwright_plan::graph::{JoinGraph, RelationId, RelationSet, Table};

use self::conditions::Operand;
use self::layout::{Block, Layout, Origin, Role, Source};
use super::catalog::Catalog;
use super::query::{EntryKind, JoinKind};
use super::tree::Tree;

/// CTEs that are NOT MATERIALIZED can double at each level. Beyond this the graph is left empty.
const MAX_QUERIES: usize = 2_000;

pub fn build(query: &Tree, catalog: &Catalog) -> (JoinGraph, Layout) {
    let (graph, layout, scopes, classes) = Default::default();
    let mut builder = Builder { catalog, graph, layout, scopes, classes };
    builder.layout.blocks.push(Block { parent: None, role: Role::Statement, inside: None });
    builder.query(query, None, 0, false);
    if builder.scopes.len() > MAX_QUERIES {
        return Default::default();
    }
    builder.connect_equivalence_classes();
    (builder.graph, builder.layout)
}

struct Builder<'a> {
    catalog: &'a Catalog,
    graph: JoinGraph,
    layout: Layout,
    scopes: Vec<Scope<'a>>,
    /// Sets of values that inner joins make equal.
    classes: Vec<BTreeSet<Operand>>,
}

/// One use of a query: an inlined CTE has a scope for each reference.
struct Scope<'a> {
    query: &'a Tree,
    parent: Option<usize>,
    block: usize,
    pulled_up: bool,
    /// Earlier relations belong to outer queries, and are mere parameters here.
    first_relation: RelationId,
    /// By position in the range table.
    bindings: BTreeMap<i64, Binding>,
    planned_ctes: BTreeSet<&'a str>,
    joined_sublinks: BTreeSet<*const Tree>,
}

enum Binding {
    Relation(RelationId),
    /// A flattened subquery's output columns.
    Columns(Vec<Operand>),
}

impl<'a> Builder<'a> {
    fn open(
        &mut self,
        query: &'a Tree,
        parent: Option<usize>,
        block: usize,
        pulled_up: bool,
    ) -> usize {
        self.scopes.push(Scope {
            query,
            parent,
            block,
            pulled_up,
            first_relation: self.graph.relations.len(),
            bindings: BTreeMap::new(),
            planned_ctes: BTreeSet::new(),
            joined_sublinks: BTreeSet::new(),
        });
        self.scopes.len() - 1
    }

    fn outer_scope(&self, scope: usize, levels_up: i64) -> Option<usize> {
        (0..levels_up).try_fold(scope, |scope, _| self.scopes[scope].parent)
    }

    fn query(
        &mut self,
        query: &'a Tree,
        parent: Option<usize>,
        block: usize,
        pulled_up: bool,
    ) -> usize {
        let scope = self.open(query, parent, block, pulled_up);
        if self.scopes.len() > MAX_QUERIES {
            return scope;
        }
        for arm in query["setOperations"].descendants().filter(|it| it.is("RANGETBLREF")) {
            let (arm, inside) = (query.entry(&arm["rtindex"]), self.layout.blocks[block].inside);
            self.own_block(&arm["subquery"], scope, Role::SetOperationArm, inside);
        }
        self.join(scope, &query["jointree"]);
        self.subplans(scope, &["targetList", "jointree", "havingQual", "limitCount", "rtable"]);
        scope
    }

    fn own_block(
        &mut self,
        query: &'a Tree,
        parent: usize,
        role: Role,
        inside: Option<RelationId>,
    ) {
        self.layout.blocks.push(Block { parent: Some(self.scopes[parent].block), role, inside });
        self.query(query, Some(parent), self.layout.blocks.len() - 1, false);
    }

    /// Gives a block to each sublink in these parts of the query that has not become a join.
    fn subplans(&mut self, scope: usize, parts: &[&str]) {
        let Scope { query, pulled_up: moved, .. } = self.scopes[scope];
        for node in parts.iter().flat_map(|&part| query[part].own_nodes()) {
            let joined = self.scopes[scope].joined_sublinks.contains(&std::ptr::from_ref(node));
            if node.is("SUBLINK") && !joined {
                self.own_block(&node["subselect"], scope, Role::Sublink { moved }, None);
            }
        }
    }

    /// Adds a part of a FROM clause, and gives its relations.
    fn join(&mut self, scope: usize, node: &'a Tree) -> RelationSet {
        let first = self.graph.relations.len();
        if node.is("RANGETBLREF") {
            let binding = self.entry(scope, self.scopes[scope].query.entry(&node["rtindex"]));
            self.scopes[scope].bindings.insert(node["rtindex"].number(), binding);
        } else if node.is("JOINEXPR") {
            let (left, right) = (self.join(scope, &node["larg"]), self.join(scope, &node["rarg"]));
            let hosts = match node.join_kind() {
                JoinKind::Inner => vec![&left | &right],
                JoinKind::Left => vec![right],
                JoinKind::Right => vec![left],
                JoinKind::Full => vec![],
            };
            self.condition(scope, &node["quals"], &hosts, node.join_kind() == JoinKind::Inner);
        } else {
            let all = self.join_list(scope, &node["fromlist"]);
            self.condition(scope, &node["quals"], &[all], true);
        }
        (first..self.graph.relations.len()).collect()
    }

    fn join_list(&mut self, scope: usize, list: &'a Tree) -> RelationSet {
        list.items().iter().flat_map(|item| self.join(scope, item)).collect()
    }

    fn entry(&mut self, scope: usize, entry: &'a Tree) -> Binding {
        let alias = entry.alias();
        let binding = match entry.entry_kind() {
            EntryKind::Table => Binding::Relation(self.table(scope, entry)),
            EntryKind::Subquery => {
                let barrier = entry["security_barrier"].is_set();
                self.subquery(scope, alias, &entry["subquery"], scope, barrier)
            }
            EntryKind::Cte => self.cte(scope, entry),
            _ => Binding::Relation(self.add(scope, alias, Source::Other)),
        };
        if let Binding::Relation(id) = binding {
            // A LATERAL item is joined to what it refers to.
            for other in self.relations(scope, entry) {
                self.graph.connect(id, other);
            }
        }
        binding
    }

    fn table(&mut self, scope: usize, entry: &Tree) -> RelationId {
        let oid = entry["relid"].oid();
        let id = self.add(scope, entry.alias(), Source::Table(oid));
        let Some(table) = self.catalog.tables.get(&oid) else { return id };
        let indexes = table.indexes.iter().map(|index| index.name.clone()).collect();
        self.graph.relations[id].table = Some(Table { name: table.name.clone(), indexes });
        // A view keeps a renamed table's old name as its alias, but EXPLAIN shows the new one.
        if !entry["alias"].is_set() && table.descendants.is_empty() {
            self.layout.origins[id].shown.clone_from(&table.name);
        }
        id
    }

    /// `home` is the scope that the subquery's outer references start from.
    fn subquery(
        &mut self,
        scope: usize,
        alias: &str,
        query: &'a Tree,
        home: usize,
        barrier: bool,
    ) -> Binding {
        let block = self.scopes[scope].block;
        if !barrier && flattening::flattens_subquery(query, self.catalog) {
            let inner = self.query(query, Some(home), block, true);
            return Binding::Columns(query.outputs().map(|it| self.operand(inner, it)).collect());
        }
        let id = self.add(scope, alias, Source::Subquery);
        let nested = Block { parent: Some(block), role: Role::Subquery, inside: Some(id) };
        self.layout.blocks.push(nested);
        self.query(query, Some(home), self.layout.blocks.len() - 1, false);
        Binding::Relation(id)
    }

    fn cte(&mut self, scope: usize, entry: &'a Tree) -> Binding {
        let home = self.outer_scope(scope, entry["ctelevelsup"].number()).unwrap_or(scope);
        let (cte, name) = (self.scopes[home].query.cte(entry), entry["ctename"].text());
        if flattening::inlines_cte(cte, self.catalog) {
            return self.subquery(scope, entry.alias(), &cte["ctequery"], home, false);
        }
        let id = self.add(scope, entry.alias(), Source::Cte(name.to_owned()));
        if self.scopes[home].planned_ctes.insert(name) {
            self.own_block(&cte["ctequery"], home, Role::Cte(name.to_owned()), Some(id));
        }
        Binding::Relation(id)
    }

    fn add(&mut self, scope: usize, alias: &str, source: Source) -> RelationId {
        let Scope { block, pulled_up, .. } = self.scopes[scope];
        self.layout.origins.push(Origin { source, shown: alias.to_owned(), pulled_up });
        self.graph.add(alias, block, self.layout.blocks[block].inside, None)
    }
}

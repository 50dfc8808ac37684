//! The parts of a `QUERY` node and of its expressions that several analyses read.

use super::tree::Tree;

/// What an entry of the range table stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Table,
    Subquery,
    Function,
    Cte,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SublinkKind {
    Exists,
    Any,
    Array,
    Other,
}

impl Tree {
    pub fn entry(&self, number: &Tree) -> &Tree {
        self["rtable"].item(number.number())
    }

    pub fn entry_kind(&self) -> EntryKind {
        match self["rtekind"].text() {
            "0" => EntryKind::Table,
            "1" => EntryKind::Subquery,
            "3" => EntryKind::Function,
            "6" => EntryKind::Cte,
            _ => EntryKind::Other,
        }
    }

    pub fn alias(&self) -> &str {
        self["eref"]["aliasname"].text()
    }

    pub fn join_kind(&self) -> JoinKind {
        match self["jointype"].text() {
            "0" => JoinKind::Inner,
            "1" => JoinKind::Left,
            "3" => JoinKind::Right,
            _ => JoinKind::Full,
        }
    }

    pub fn sublink_kind(&self) -> SublinkKind {
        match self["subLinkType"].text() {
            "0" => SublinkKind::Exists,
            "2" => SublinkKind::Any,
            "6" => SublinkKind::Array,
            _ => SublinkKind::Other,
        }
    }

    /// The CTE of this query's WITH that a range table entry names.
    pub fn cte(&self, entry: &Tree) -> &Tree {
        let named = self["cteList"].items().iter().find(|cte| cte["ctename"] == entry["ctename"]);
        named.unwrap_or(&Tree::Null)
    }

    /// The expressions of the query's output columns.
    pub fn outputs(&self) -> impl Iterator<Item = &Tree> {
        let visible = self["targetList"].items().iter().filter(|it| !it["resjunk"].is_set());
        visible.map(|target| &target["expr"])
    }

    /// The expressions in this target list that an ORDER BY, GROUP BY or like clause refers to.
    pub fn keys(&self, clause: &Tree) -> Vec<&Tree> {
        let target = |key: &Tree| {
            self.items().iter().find(|target| target["ressortgroupref"] == key["tleSortGroupRef"])
        };
        clause.items().iter().filter_map(target).map(|target| &target["expr"]).collect()
    }

    /// An expression of this query, without relabelling and without the detour through a join's
    /// merged column or, from PostgreSQL 18, a grouping key.
    pub fn resolve<'a>(&'a self, mut expression: &'a Tree) -> &'a Tree {
        loop {
            let behind = match expression.tag() {
                "RELABELTYPE" => &expression["arg"],
                "VAR" if expression["varlevelsup"].number() == 0 => self.behind(expression),
                _ => &Tree::Null,
            };
            if !behind.is_set() {
                return expression;
            }
            expression = behind;
        }
    }

    /// What a variable of this query stands for, if it is a merged column or a grouping key.
    pub fn behind(&self, variable: &Tree) -> &Tree {
        let entry = self.entry(&variable["varno"]);
        let list = if entry["groupexprs"].is_set() { "groupexprs" } else { "joinaliasvars" };
        entry[list].item(variable["varattno"].number())
    }

    /// The terms of a condition that AND joins.
    pub fn conjuncts(&self) -> impl Iterator<Item = &Tree> {
        let joins = |tree: &Tree| matches!(tree, Tree::List(_)) || tree["boolop"].text() == "and";
        self.walk(joins).filter(move |tree| !tree.tag().is_empty() && !joins(tree))
    }

    /// The nodes of an expression, without the insides of its subqueries.
    pub fn own_nodes(&self) -> impl Iterator<Item = &Tree> {
        self.walk(|tree| !tree.is("QUERY"))
    }

    /// The variables that refer to the query that holds this tree (0), or to one further out.
    pub fn free_variables(&self) -> Vec<(i64, &Tree)> {
        let (mut found, mut pending) = (Vec::new(), vec![(0, self)]);
        while let Some((depth, tree)) = pending.pop() {
            if !tree.is("VAR") {
                let depth = depth + i64::from(tree.is("QUERY"));
                pending.extend(tree.children().map(|child| (depth, child)));
            } else if tree["varlevelsup"].number() >= depth {
                found.push((tree["varlevelsup"].number() - depth, tree));
            }
        }
        found
    }

    /// The variables that refer to the query that holds this tree.
    pub fn local_variables(&self) -> impl Iterator<Item = &Tree> {
        self.free_variables().into_iter().filter(|(up, _)| *up == 0).map(|(_, variable)| variable)
    }

    /// The constant that a LIMIT or OFFSET is, under its cast to bigint.
    fn constant(&self) -> &Tree {
        const INT4_TO_INT8: i64 = 481;
        if self["funcid"].number() == INT4_TO_INT8 { self["args"].item(1) } else { self }
    }

    /// Whether a LIMIT or OFFSET is missing, ALL or NULL.
    pub fn is_unbounded(&self) -> bool {
        !self.is_set() || self.constant()["constisnull"].is_set()
    }

    /// The value of a LIMIT or OFFSET, if it is a constant that fits one byte.
    pub fn small_count(&self) -> Option<i64> {
        match self.constant()["constvalue"].items() {
            [_length, _bracket, low, high @ .., _] if high.iter().all(|it| it.number() == 0) => {
                Some(low.number().rem_euclid(256))
            }
            _ => None,
        }
    }
}

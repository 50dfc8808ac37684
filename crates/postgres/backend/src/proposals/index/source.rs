//! One mention of a table in a statement, which is one scan or a scan for each partition.

use itertools::Itertools;
use planwright_base::lexer::{Token, tokens};
use planwright_model::backend::BackendError;
use planwright_model::text::spliced;

use super::catalog::{Catalog, Table};
use super::nodes::{Node, Nodes};
use super::operand::{Operand, Operands};
use crate::analysis::expression::{CONDITIONS, Expression};

pub struct Source<'a> {
    pub table: &'a Table,
    /// The largest comes first, and stands for the others.
    pub scans: Vec<&'a Node<'a>>,
    /// What the first scan reads.
    pub relation: [&'a str; 2],
    aliases: Vec<String>,
    /// Of the partitions that it scans.
    pub rows: f64,
    pub pages: f64,
}

impl<'a> Source<'a> {
    pub fn all(plan: &'a Nodes<'a>, catalog: &'a Catalog) -> Vec<Source<'a>> {
        // No scan bears the alias of a partitioned table, but the nodes above use it.
        let texts =
            plan.0.iter().flat_map(|node| node.fields().flat_map(|field| node.texts(field)));
        let used =
            texts.flat_map(|text| Expression(text).references()).filter_map(|it| it.alias.name());
        let is_borne = |alias: &String| plan.0.iter().any(|node| node.text("Alias") == alias);
        let parents = used.unique().filter(|alias| !is_borne(alias)).collect_vec();

        let parts = plan.scans().filter_map(|scan| Some((scan, catalog.part(scan.relation()?)?)));
        let mut sources: Vec<(&Node, Source)> = Vec::new();
        for (scan, part) in parts.sorted_by(|one, other| other.1.rows.total_cmp(&one.1.rows)) {
            let table = catalog.tables.iter().find(|table| table.oid == part.root);
            let (Some(table), Some(relation)) = (table, scan.relation()) else { continue };
            let above = plan.above(scan).into_iter().map(|(node, _)| node);
            let append =
                above.take_while(|it| !it.is_join()).find(|it| it.kind().ends_with("Append"));
            let top = append.unwrap_or(scan);
            let alias = scan.text("Alias");
            // The arms of a UNION ALL may read one table in different ways.
            let is_same = |(other_top, it): &&mut (&Node, Source)| {
                std::ptr::eq(*other_top, top)
                    && it.table.oid == table.oid
                    && it.scans.iter().all(|other| other.relation() != Some(relation))
                    && filter(it.scans[0]) == filter(scan)
            };
            if let Some((_, source)) = sources.iter_mut().find(is_same) {
                source.scans.push(scan);
                source.aliases.push(alias.to_owned());
                (source.rows, source.pages) = (source.rows + part.rows, source.pages + part.pages);
                continue;
            }
            let parents = parents.iter().filter(|it| append.is_some() && stem(it) == stem(alias));
            let aliases = parents.cloned().chain([alias.to_owned()]).collect();
            let (scans, rows, pages) = (vec![scan], part.rows, part.pages);
            sources.push((top, Source { table, scans, relation, aliases, rows, pages }));
        }
        sources.into_iter().map(|(_, source)| source).collect()
    }

    /// The scans that do its work in another plan of the statement.
    pub fn scans_in<'p>(&self, plan: &'p Nodes<'p>) -> Vec<&'p Node<'p>> {
        let is_part = |scan: &&Node| self.scans.iter().any(|own| own.relation() == scan.relation());
        let (same, others): (Vec<_>, Vec<_>) =
            plan.scans().filter(is_part).partition(|scan| self.is_alias(scan.text("Alias")));
        // The planner numbers the aliases of the subplans that it adds, as for min and max.
        let own = stem(self.scans[0].text("Alias"));
        let renamed = others.into_iter().filter(|scan| stem(scan.text("Alias")) == own);
        if same.is_empty() { renamed.collect() } else { same }
    }

    fn is_alias(&self, alias: &str) -> bool {
        self.aliases.iter().any(|own| own == alias)
    }

    fn is_own(&self, alias: &Token) -> bool {
        alias.name().is_some_and(|alias| self.is_alias(&alias))
    }

    /// Whether it reads columns of this table, and of no other.
    pub fn owns(&self, text: Expression) -> bool {
        let references = text.references();
        !references.is_empty() && references.iter().all(|it| self.is_own(&it.alias))
    }

    /// Whether it reads a column of another table.
    pub fn looks_outside(&self, text: Expression) -> bool {
        text.references().iter().any(|it| !self.is_own(&it.alias))
    }

    /// Quoted. The whole row is `*`.
    pub fn columns_in(&self, text: &str) -> Vec<String> {
        let own = Expression(text).references().into_iter().filter(|it| self.is_own(&it.alias));
        own.map(|it| it.column.text.to_owned()).unique().collect()
    }

    pub fn column(&self, sql: &str, catalog: &Catalog) -> Option<Operand> {
        let column = self.table.columns.iter().find(|column| column.sql == sql)?;
        Operand::of_column(column, catalog, self.rows)
    }

    pub fn operand(
        &self,
        text: Expression,
        operands: &mut Operands,
    ) -> Result<Option<Operand>, BackendError> {
        if self.owns(text) { operands.read(self.table, self.rows, text) } else { Ok(None) }
    }

    /// A node's outputs. In the plan of one table they have no prefix, and get one here.
    pub fn outputs(&self, plan: &Nodes, node: &Node) -> Vec<String> {
        let is_alone = plan.0.iter().filter(|it| !it.text("Alias").is_empty()).count() == 1;
        let prefix = format!("{}.", crate::quote::name(self.scans[0].text("Alias")));
        let prefixed = |text: &str| {
            let all: Vec<Token> = tokens(text).collect();
            let word = |at: usize| all.get(at).map_or("", |token| token.text);
            let is_column = |&at: &usize| {
                is_alone
                    && !matches!(word(at.wrapping_sub(1)), "." | ":")
                    && !matches!(word(at + 1), "." | "(")
                    && self.table.columns.iter().any(|column| column.sql == word(at))
            };
            let starts = (0..all.len()).filter(is_column).map(|at| all[at].start);
            spliced(text, starts.map(|start| (start..start, &prefix)))
        };
        node.texts("Output").map(prefixed).collect()
    }

    /// The columns that the rest of the plan needs, quoted.
    pub fn returned(&self, plan: &Nodes) -> Vec<String> {
        let mut columns = Vec::new();
        for node in &plan.0 {
            let is_own = self.scans.iter().any(|scan| std::ptr::eq(*scan, node));
            // A scan hands whole rows to a node that picks its own columns.
            let picks = |it: &Node| {
                it.is_join() || matches!(it.kind(), "Aggregate" | "Group" | "ProjectSet" | "Result")
            };
            if !is_own || node.is_subplan() || !plan.parent(node).is_some_and(picks) {
                columns.extend(self.outputs(plan, node).iter().flat_map(|it| self.columns_in(it)));
            }
            let others = node.fields().filter(|field| !is_own && *field != "Output");
            let texts = others.flat_map(|field| node.texts(field));
            columns.extend(texts.flat_map(|text| self.columns_in(text)));
        }
        columns.into_iter().unique().collect()
    }
}

fn filter(scan: &Node) -> Vec<String> {
    scan.terms(&CONDITIONS).iter().map(|term| term.with_prefix("")).sorted().collect()
}

/// Without the number that EXPLAIN adds to tell equal aliases apart.
fn stem(alias: &str) -> &str {
    let stem = alias.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix('_');
    stem.unwrap_or(alias)
}

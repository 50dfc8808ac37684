//! Everything that two rows of a query agree on, once they agree on some terms.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::rules::{Rules, Term};
use crate::analysis::catalog::Catalog;
use crate::analysis::tree::Tree;

/// Which of a query's rows are meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    From,
    Grouped,
    Result,
}

/// The dependencies in every query of one statement.
pub struct Dependencies<'a> {
    pub catalog: &'a Catalog,
    /// The query that each subquery or CTE in a FROM clause stands for.
    nested: BTreeMap<*const Tree, &'a Tree>,
    rules: BTreeMap<*const Tree, Rules<'a>>,
    /// Without this, nested queries would take exponential time.
    answers: RefCell<BTreeMap<(*const Tree, Vec<Agreement>), Outputs>>,
}

/// How far two rows agree on a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Unknown,
    Alike,
    Same,
}

#[derive(Clone)]
struct Outputs {
    fixed: Vec<bool>,
    one_row: bool,
}

pub struct Closure<'a, 'd> {
    dependencies: &'d Dependencies<'a>,
    rules: &'d Rules<'a>,
    known: Vec<Term<'a>>,
    /// Grouping sets put NULLs where no rule expects them, and into each key by itself.
    is_after_sets: bool,
}

impl<'a> Dependencies<'a> {
    pub fn of(statement: &'a Tree, catalog: &'a Catalog) -> Dependencies<'a> {
        let (nested, rules, answers) = Default::default();
        let mut dependencies = Dependencies { catalog, nested, rules, answers };
        dependencies.register(statement, &mut Vec::new());
        dependencies
    }

    fn register(&mut self, query: &'a Tree, around: &mut Vec<&'a Tree>) {
        around.push(query);
        self.rules.insert(query, Rules::of(query, self.catalog));
        for entry in query["rtable"].items() {
            let home = around.iter().rev().nth(entry["ctelevelsup"].oid() as usize);
            let cte = home.map_or(&Tree::Null, |home| &home.cte(entry)["ctequery"]);
            if let Some(nested) = [&entry["subquery"], cte].into_iter().find(|it| it.is("QUERY")) {
                self.nested.insert(entry, nested);
            }
        }
        for nested in query.children().flat_map(Tree::own_nodes).filter(|it| it.is("QUERY")) {
            self.register(nested, around);
        }
        around.pop();
    }

    pub fn rules(&self, query: &Tree) -> Option<&Rules<'a>> {
        self.rules.get(&std::ptr::from_ref(query))
    }

    pub fn nested(&self, entry: &Tree) -> Option<&Rules<'a>> {
        self.rules(self.nested.get(&std::ptr::from_ref(entry))?)
    }

    pub fn close<'d>(
        &'d self,
        rules: &'d Rules<'a>,
        stage: Stage,
        known: &[Term<'a>],
    ) -> Closure<'a, 'd> {
        let is_after_sets = stage != Stage::From && rules.query["groupingSets"].is_set();
        let mut closure =
            Closure { dependencies: self, rules, known: known.to_vec(), is_after_sets };
        if is_after_sets {
            return closure;
        }
        loop {
            let before = closure.known.len();
            for rule in &rules.rules {
                if !closure.fixes(rule.then) && closure.fixes_all(&rule.given) {
                    closure.known.push(rule.then);
                }
            }
            (0..rules.items.len()).for_each(|at| closure.look_inside(at));
            if closure.known.len() == before {
                return closure;
            }
        }
    }

    /// What a nested query's finished rows agree on, once they agree on the `given` columns.
    fn outputs(&self, rules: &Rules<'a>, given: Vec<Agreement>) -> Outputs {
        let question = (std::ptr::from_ref(rules.query), given);
        if let Some(answer) = self.answers.borrow().get(&question) {
            return answer.clone();
        }
        let (query, outputs) = (rules.query, rules.terms(rules.query.outputs()));
        let known = query.outputs().zip(&question.1).filter_map(|(output, given)| match given {
            Agreement::Unknown => None,
            Agreement::Alike => Some(rules.compared(output)),
            Agreement::Same => Some(rules.term(output)),
        });
        let closure = self.close(rules, Stage::Result, &known.collect::<Vec<_>>());
        let one_row = closure.fixes_result_row()
            || (query["limitCount"].small_count() == Some(1) && !super::keeps_ties(query));
        let fixed = outputs.iter().map(|&term| one_row || closure.fixes(term)).collect();
        let answer = Outputs { fixed, one_row };
        self.answers.borrow_mut().insert(question, answer.clone());
        answer
    }
}

impl<'a> Closure<'a, '_> {
    fn look_inside(&mut self, at: usize) {
        let item = &self.rules.items[at];
        let Some(nested) = self.dependencies.nested(item.entry) else { return };
        if self.fixes(Term::Row(item.number)) || !self.fixes_all(&self.rules.context(at)) {
            return;
        }
        let columns = (1..).zip(nested.query.outputs()).map(|(n, _)| Term::Column(item.number, n));
        let columns: Vec<Term> = columns.collect();
        let agreement = |(n, &column): (i64, &Term<'a>)| match self.fixes(column) {
            true => Agreement::Same,
            false if self.fixes(Term::Alike(item.number, n)) => Agreement::Alike,
            false => Agreement::Unknown,
        };
        let given = (1..).zip(&columns).map(agreement).collect();
        let Outputs { fixed, one_row } = self.dependencies.outputs(nested, given);
        for (column, fixed) in columns.into_iter().zip(fixed) {
            if fixed && !self.fixes(column) {
                self.known.push(column);
            }
        }
        self.known.extend(one_row.then_some(Term::Row(item.number)));
    }

    pub fn fixes_all(&self, terms: &[Term<'a>]) -> bool {
        terms.iter().all(|&term| self.fixes(term))
    }

    pub fn fixes(&self, term: Term<'a>) -> bool {
        self.known.contains(&term)
            || match term {
                Term::Column(item, _) if self.known.contains(&Term::Row(item)) => true,
                Term::Column(item, 0) => {
                    let names = &self.rules.query["rtable"].item(item)["eref"]["colnames"];
                    (1..).zip(names.items()).all(|(n, _)| self.fixes(Term::Column(item, n)))
                }
                Term::Expression(_) if self.is_after_sets && self.is_group_key(term) => false,
                Term::Expression(expression) => self.fixes_expression(expression),
                Term::Alike(item, column) => self.fixes(Term::Column(item, column)),
                Term::AlikeExpression(expression) => self.fixes(self.rules.term(expression)),
                Term::InSet(key) => self.known.iter().any(|known| {
                    let Term::Expression(call) = known else { return false };
                    call.is("GROUPINGFUNC")
                        && self.rules.terms(call["args"].items()).contains(&self.rules.term(key))
                }),
                _ => false,
            }
    }

    fn is_group_key(&self, term: Term<'a>) -> bool {
        let query = self.rules.query;
        self.rules.terms(query["targetList"].keys(&query["groupClause"])).contains(&term)
    }

    fn fixes_expression(&self, expression: &'a Tree) -> bool {
        match expression.tag() {
            "AGGREF" | "GROUPINGFUNC" | "WINDOWFUNC" => self.fixes_input_row(),
            "QUERY" => self.fixes_all(&self.rules.inputs(expression)),
            _ if expression.has_any(&["funcretset", "opretset"]) => false,
            _ => expression.children().all(|child| self.fixes(self.rules.term(child))),
        }
    }

    /// Whether the two rows come from one row of FROM.
    fn fixes_from_row(&self) -> bool {
        !self.rules.query["setOperations"].is_set()
            && self.rules.items.iter().all(|item| self.fixes(Term::Row(item.number)))
    }

    /// Whether they are one row as window functions see it, which is after grouping.
    pub fn fixes_input_row(&self) -> bool {
        let query = self.rules.query;
        if !query.has_any(&["hasAggs", "groupClause", "groupingSets", "havingQual"]) {
            return self.fixes_from_row();
        }
        self.fixes_all(&self.rules.group())
    }

    /// Whether they are one row of the result, before any LIMIT.
    pub fn fixes_result_row(&self) -> bool {
        let query = self.rules.query;
        let (distinct, set_operation) = (&query["distinctClause"], &query["setOperations"]);
        if set_operation.is_set() {
            return !set_operation["all"].is_set()
                && query.outputs().all(|output| self.fixes(self.rules.compared(output)));
        }
        (distinct.is_set() && self.fixes_all(&self.rules.keys(distinct)))
            || (!query["hasTargetSRFs"].is_set()
                && (self.fixes_input_row() || self.fixes_row_number()))
    }

    fn fixes_row_number(&self) -> bool {
        self.known.iter().any(|term| {
            let Term::Expression(call) = term else { return false };
            let partition = &super::window(self.rules.query, call)["partitionClause"];
            self.dependencies.catalog.builtin(call) == "row_number"
                && self.fixes_all(&self.rules.keys(partition))
        })
    }

    /// Whether none of these outputs tells the two rows apart.
    pub fn fixes_outputs(&self, outputs: &[Term<'a>]) -> bool {
        self.fixes_result_row() || self.fixes_all(outputs)
    }
}

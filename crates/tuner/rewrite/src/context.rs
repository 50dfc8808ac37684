//! What a rule may ask and make: the catalog, the statement's relations, and new pieces of tree.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_model::backend::BackendError;
use planwright_model::rewrite::Constraint;
use planwright_model::semantics::{Description, Function, Semantics, Table, Type, Volatility};

use crate::bind;
use crate::forms::VALUE_FUNCTIONS;
use crate::print::quoted;
use crate::sizes::{Sizes, Uncounted};
use crate::tree::{Cte, Expr, Id, Join, Output, Relation, Select, Source, unused_name};

type Cache<T> = RefCell<HashMap<String, Option<Rc<T>>>>;

/// What is known of one statement, for all of its rewrites.
#[derive(Default)]
pub struct Memory {
    tables: Cache<Table>,
    functions: Cache<Function>,
    descriptions: Cache<Description>,
    pub parameters: Vec<Type>,
    /// Every word of the statement, and those that it quotes.
    words: HashSet<String>,
    quoted: HashSet<String>,
    /// The condition that a test has removed, and those that rules have asked about.
    #[cfg(test)]
    pub waived: Option<String>,
    #[cfg(test)]
    pub conditions: RefCell<BTreeSet<&'static str>>,
}

impl Memory {
    pub fn new(sql: &str, parameters: Vec<Type>) -> Memory {
        let mut memory = Memory { parameters, ..Memory::default() };
        for (token, name) in code_tokens(sql).filter_map(|token| Some((token.text, token.name()?)))
        {
            if token.starts_with('"') {
                memory.quoted.insert(name.clone());
            }
            memory.words.insert(name);
        }
        memory
    }
}

pub struct Context<'a> {
    server: RefCell<&'a mut dyn Semantics>,
    pub sizes: RefCell<&'a mut dyn Sizes>,
    pub memory: &'a Memory,
    /// The whole of the one that a rule is being applied to.
    pub statement: RefCell<Rc<Select>>,
    /// The first. From then on the catalog answers nothing, so every rule declines.
    error: RefCell<Option<BackendError>>,
    last_id: Cell<u32>,
    relations: RefCell<HashMap<Id, Known>>,
    ctes: RefCell<HashMap<Id, Rc<Cte>>>,
    constraints: RefCell<Vec<Constraint>>,
}

#[derive(Clone)]
pub struct Known {
    pub relation: Rc<Relation>,
    pub is_null_extended: bool,
}

impl<'a> Context<'a> {
    /// Gives the backend's error, if `work` met one.
    pub fn with<T>(
        server: &'a mut dyn Semantics,
        memory: &'a Memory,
        work: impl FnOnce(&Context) -> T,
    ) -> Result<T, BackendError> {
        Context::with_sizes(server, &mut Uncounted, memory, work)
    }

    pub fn with_sizes<T>(
        server: &'a mut dyn Semantics,
        sizes: &'a mut dyn Sizes,
        memory: &'a Memory,
        work: impl FnOnce(&Context) -> T,
    ) -> Result<T, BackendError> {
        let (error, last_id, relations, ctes, constraints) = Default::default();
        let cx = Context {
            server: RefCell::new(server),
            sizes: RefCell::new(sizes),
            memory,
            statement: RefCell::default(),
            error,
            last_id,
            relations,
            ctes,
            constraints,
        };
        let done = work(&cx);
        cx.error.take().map_or(Ok(done), Err)
    }

    pub fn ask<T>(
        &self,
        ask: impl FnOnce(&mut dyn Semantics) -> Result<Option<T>, BackendError>,
    ) -> Option<T> {
        if self.error.borrow().is_some() {
            return None;
        }
        ask(&mut **self.server.borrow_mut()).unwrap_or_else(|error| {
            self.error.replace(Some(error));
            None
        })
    }

    fn cached<T>(
        &self,
        cache: &Cache<T>,
        key: &str,
        ask: impl FnOnce(&mut dyn Semantics) -> Result<Option<T>, BackendError>,
    ) -> Option<Rc<T>> {
        cache
            .borrow_mut()
            .entry(key.to_owned())
            .or_insert_with(|| self.ask(ask).map(Rc::new))
            .clone()
    }

    pub fn table(&self, name: &[String]) -> Option<Rc<Table>> {
        let name = name.iter().map(|part| quoted(part)).join(".");
        self.cached(&self.memory.tables, &name, |server| server.table(&name))
    }

    pub fn function(&self, name: &[String]) -> Option<Rc<Function>> {
        let syntax = |is_aggregate, volatility| {
            Some(Rc::new(Function {
                is_aggregate,
                volatility,
                returns_set: false,
                is_builtin: true,
                is_strict: false,
            }))
        };
        match name.join(".").as_str() {
            "coalesce" | "nullif" | "greatest" | "least" => syntax(false, Volatility::Immutable),
            "grouping" => syntax(true, Volatility::Immutable),
            name if VALUE_FUNCTIONS.contains(&name) => syntax(false, Volatility::Stable),
            _ => {
                let name = name.iter().map(|part| quoted(part)).join(".");
                self.cached(&self.memory.functions, &name, |server| server.function(&name))
            }
        }
    }

    pub fn describe(&self, sql: &str) -> Option<Rc<Description>> {
        self.cached(&self.memory.descriptions, sql, |server| server.describe(sql))
    }

    pub fn is_written(&self, word: &str) -> bool {
        self.memory.words.contains(word)
    }

    pub fn is_quoted(&self, name: &str) -> bool {
        self.memory.quoted.contains(name)
    }

    /// Stops a rule, by `?`, unless a condition of its validity holds. Each condition has a case
    /// that shows a wrong result once it is removed.
    #[cfg_attr(not(test), expect(unused_variables))]
    pub fn requires(&self, condition: &'static str, holds: bool) -> Option<()> {
        #[cfg(test)]
        let holds = {
            self.memory.conditions.borrow_mut().insert(condition);
            holds || self.memory.waived.as_deref() == Some(condition)
        };
        holds.then_some(())
    }

    /// Takes a step of another rule, whose own cases show its conditions.
    pub fn shown_elsewhere<T>(&self, step: impl FnOnce() -> T) -> T {
        #[cfg(test)]
        let before = self.memory.conditions.borrow().clone();
        let done = step();
        #[cfg(test)]
        self.memory.conditions.replace(before);
        done
    }

    /// Notes that the rewrite being made is valid only while this holds. Always true.
    pub fn rests_on(&self, constraint: Constraint) -> bool {
        self.constraints.borrow_mut().push(constraint);
        true
    }

    /// Forgets the constraints that `test` noted, if it fails.
    pub fn proves(&self, test: impl FnOnce() -> bool) -> bool {
        let before = self.constraints.borrow().len();
        let holds = test();
        if !holds {
            self.constraints.borrow_mut().truncate(before);
        }
        holds
    }

    /// Forgets the constraints that `make` noted, if it gives nothing.
    pub fn attempt<T>(&self, make: impl FnOnce() -> Option<T>) -> Option<T> {
        let mut made = None;
        self.proves(|| {
            made = make();
            made.is_some()
        });
        made
    }

    pub fn take_constraints(&self) -> BTreeSet<Constraint> {
        self.constraints.take().into_iter().collect()
    }

    pub fn fresh_id(&self) -> Id {
        self.last_id.set(self.last_id.get() + 1);
        Id(self.last_id.get())
    }

    /// Makes the facts of every relation and CTE in the select known, in place of earlier ones.
    pub fn learn(&self, select: &Select) {
        for select in select.descendants() {
            select.with.iter().for_each(|cte| self.learn_cte(cte));
            for relation in &select.from {
                // A subquery in the outputs sees the NULLs of grouping sets too.
                let is_null_extended =
                    select.is_null_extended(relation.id) || select.has_grouping_sets();
                self.learn_relation(relation, is_null_extended);
            }
        }
    }

    pub fn learn_cte(&self, cte: &Cte) {
        self.ctes.borrow_mut().insert(cte.id, Rc::new(cte.clone()));
    }

    fn learn_relation(&self, relation: &Relation, is_null_extended: bool) {
        let known = Known { relation: Rc::new(relation.clone()), is_null_extended };
        self.relations.borrow_mut().insert(relation.id, known);
    }

    /// Any relation of the statement, such as that of an outer reference.
    pub fn known(&self, id: Id) -> Option<Known> {
        self.relations.borrow().get(&id).cloned()
    }

    pub fn cte(&self, id: Id) -> Option<Rc<Cte>> {
        self.ctes.borrow().get(&id).cloned()
    }

    /// A new relation, to be listed after a comma.
    pub fn relation(&self, alias: &str, source: Source) -> Relation {
        let relation = Relation {
            id: self.fresh_id(),
            alias: alias.to_owned(),
            source,
            join: Join::Comma,
            on: Vec::new(),
        };
        // Where it will be joined is not known yet.
        self.learn_relation(&relation, true);
        relation
    }

    pub fn derived(&self, alias: &str, select: Select) -> Relation {
        self.relation(alias, Source::Select(Box::new(select)))
    }

    /// A new CTE, whose name hides no other.
    pub fn new_cte(&self, wanted: &str, select: Select, materialized: Option<bool>) -> Cte {
        let is_taken = |name: &str| {
            self.is_written(name) || self.ctes.borrow().values().any(|it| it.name == name)
        };
        let cte = Cte {
            id: self.fresh_id(),
            name: unused_name(wanted, is_taken),
            select,
            materialized,
            is_recursive: false,
        };
        self.learn_cte(&cte);
        cte
    }

    /// The same select with relations of its own, so that it can stand inside or beside the original.
    pub fn copy(&self, select: &Select) -> Select {
        let mut copy = select.clone();
        copy.renumber(&mut || self.fresh_id());
        self.learn(&copy);
        copy
    }

    pub fn column_names(&self, relation: &Relation) -> Vec<String> {
        match &relation.source {
            Source::Table(table) => table.facts.columns.iter().map(|it| it.name.clone()).collect(),
            Source::Cte(id) => self.cte(*id).map_or(Vec::new(), |cte| cte.select.names()),
            Source::Values { names, .. } => names.clone(),
            Source::Function { columns, .. } => columns.iter().map(|it| it.0.clone()).collect(),
            source => source.selects().first().map_or(Vec::new(), |select| select.names()),
        }
    }

    /// `SELECT * FROM relation`. Of a union with the alias `""`, it prints as the bare union.
    pub fn select_all(&self, relation: Relation) -> Select {
        let outputs = Output::all(&relation, &self.column_names(&relation));
        Select { outputs, from: vec![relation], ..Select::default() }
    }

    /// Binds a template such as `coalesce(sum(_1), 0)`. `None` if a user's function may stand in
    /// for one that the template calls.
    pub fn expr(&self, template: &str, holes: &[&Expr]) -> Option<Expr> {
        let shape = bind::template(self, template, &vec![&Expr::NULL; holes.len()]).ok()?;
        let is_standard =
            !shape.any(|it| it.as_call().is_some_and(|call| !call.function.is_builtin));
        bind::template(self, template, holes).ok().filter(|_| is_standard)
    }
}

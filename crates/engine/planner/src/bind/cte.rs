//! WITH, recursive or not.

use planwright_types::{Column, Error, ErrorKind, Result, refuse};
use sqlparser::ast::{self, CteAsMaterialized, SetExpr, SetOperator, SetQuantifier};

use super::parse::{located, require_names};
use super::query::{Parts, bare};
use super::rows::require_width;
use super::scope::same;
use super::{Binder, Bound};
use crate::rewrite::ids::{new_id, read};
use crate::{Op, Rel, SharedId};

pub struct Cte {
    pub name: String,
    /// A CTE that cannot be bound fails only a statement that reads it.
    shape: Result<Shape>,
    is_read: bool,
}

#[derive(Clone)]
struct Shape {
    id: SharedId,
    names: Vec<String>,
    columns: Vec<Column>,
}

impl Binder<'_> {
    pub fn with(
        &mut self,
        with: Option<&ast::With>,
        body: impl FnOnce(&mut Self) -> Result<Bound>,
    ) -> Result<Bound> {
        let outer = self.text.ctes.len();
        let bound = self.nested(|binder| {
            let definitions = with.map_or(Ok(Vec::new()), |with| binder.define_ctes(with))?;
            let mut bound = body(binder)?;
            for (definition, cte) in definitions.into_iter().zip(&binder.text.ctes[outer..]).rev() {
                if let Some((op, rel)) = definition.filter(|_| cte.is_read) {
                    bound.rel = Rel::new(op, vec![rel, bound.rel]);
                }
            }
            Ok(bound)
        });
        self.text.ctes.truncate(outer);
        bound
    }

    fn define_ctes(&mut self, with: &ast::With) -> Result<Vec<Option<(Op, Rel)>>> {
        let ast::With { with_token: _, recursive, cte_tables } = with;
        let outer = self.text.ctes.len();
        let mut definitions = Vec::new();
        for ast::Cte { alias, query, from, materialized, closing_paren_token: _ } in cte_tables {
            let is_typed = alias.columns.iter().any(|column| column.data_type.is_some());
            refuse(from.is_some() || is_typed, "FROM or a type in the head of a CTE")?;
            require_names(alias)?;
            let name = alias.name.value.clone();
            if self.text.ctes[outer..].iter().any(|other| same(&other.name, &name)) {
                let error = Error::invalid(format!("two CTEs are named {name}"), "rename one");
                return Err(located(error, alias.name.span));
            }
            // Each is one more operator around the body.
            self.deepen(1)?;
            self.count_relation(0)?;
            let bound = if *recursive { self.recursive(alias, query) } else { self.query(query) };
            let (shape, definition) = match bound {
                Ok(bound) => {
                    let shape = self.shape(&bound, alias);
                    let materialized = materialized.map(|it| it == CteAsMaterialized::Materialized);
                    let op = Op::With { id: shape.id, name: name.clone(), materialized };
                    (Ok(shape), Some((op, bound.rel)))
                }
                Err(error) if error.kind() == ErrorKind::Forbidden => return Err(error),
                Err(error) => (Err(error), None),
            };
            self.text.ctes.push(Cte { name, shape, is_read: false });
            definitions.push(definition);
        }
        Ok(definitions)
    }

    fn shape(&mut self, bound: &Bound, alias: &ast::TableAlias) -> Shape {
        let mut names = bound.names.clone();
        for (name, given) in names.iter_mut().zip(&alias.columns) {
            name.clone_from(&given.name.value);
        }
        Shape { id: new_id(&mut self.ids), names, columns: bound.rel.columns() }
    }

    /// Only the right side of the last UNION sees the CTE, whose types are those of the left.
    fn recursive(&mut self, alias: &ast::TableAlias, query: &ast::Query) -> Result<Bound> {
        let parts = Parts::new(query)?;
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } =
            bare(parts.body)
        else {
            return self.query(query);
        };
        let distinct = match set_quantifier {
            SetQuantifier::All => false,
            SetQuantifier::None | SetQuantifier::Distinct => true,
            _ => return self.query(query),
        };
        if parts.has_modifiers() {
            let error = Error::invalid(
                "a UNION in WITH RECURSIVE cannot have ORDER BY, LIMIT or OFFSET",
                "move it to the query that reads the CTE",
            );
            return Err(located(error, alias.name.span));
        }
        self.with(parts.with, |binder| {
            let first = binder.body(left)?;
            let shape = binder.shape(&first, alias);
            let name = alias.name.value.clone();
            binder.text.ctes.push(Cte { name, shape: Ok(shape.clone()), is_read: false });
            let step = binder.body(right)?;
            let is_recursive = binder.text.ctes.pop().is_some_and(|itself| itself.is_read);
            require_width(first.names.len(), step.names.len())?;
            let columns = binder.ids.like(&shape.columns);
            let step = binder.cast_to(step.rel, &columns)?;
            if !is_recursive {
                let step = Bound::new(step, shape.names);
                return binder.union(vec![first, step], distinct);
            }
            let op = Op::Recursive { id: shape.id, columns, distinct };
            Ok(Bound::new(Rel::new(op, vec![first.rel, step]), first.names))
        })
    }

    pub fn read_cte(&mut self, name: &str) -> Result<Option<Bound>> {
        let Some(cte) = self.text.ctes.iter_mut().rfind(|cte| same(&cte.name, name)) else {
            return Ok(None);
        };
        cte.is_read = true;
        let Shape { id, names, columns } = cte.shape.clone()?;
        Ok(Some(Bound::new(read(id, self.ids.like(&columns)), names)))
    }
}

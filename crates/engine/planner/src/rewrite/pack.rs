//! Carries addresses and sealed integers in their packed forms.
//!
//! Valid because every text has exactly one packed form: two texts are equal exactly when their
//! packed forms are, and a cast of a packed value is the cast of its text. Any other use unpacks.
//!
//! Counterexample: `'0xa' < '0xab…'` as text, but the first is packed behind a mark and the second
//! as 20 bytes, in no such order. So sorts, `<` and `min` see the text.

use std::collections::{HashMap, HashSet};

use planwright_types::table::ScanColumn;
use planwright_types::{Column, ColumnId, ColumnIds, Context, Expr, Kind, Packing, Type, eval};

use super::flow::{casts_to_number, choose, counts, passes_on, tests_equality};
use crate::{Op, Rel};

/// It may leave columns that nothing uses.
pub fn pack(root: &mut Rel, ids: &mut ColumnIds, packing: Packing, context: &Context) {
    let mut packer = Packer { packing, packed: choose(root, packing), ids, context };
    packer.visit(root);
    let wanted = vec![Type::Varchar; root.columns().len()];
    packer.convert(root, wanted.iter());
}

struct Packer<'a> {
    packing: Packing,
    /// They keep their ids, and change their types.
    packed: HashSet<ColumnId>,
    ids: &'a mut ColumnIds,
    context: &'a Context,
}

impl Packer<'_> {
    fn ty(&self) -> Type {
        Type::Packed(self.packing)
    }

    fn visit(&mut self, rel: &mut Rel) {
        rel.inputs.iter_mut().for_each(|input| self.visit(input));
        for column in rel.op.own_columns_mut() {
            if self.packed.contains(&column.id) {
                column.ty = self.ty();
            }
        }
        for expr in rel.op.exprs_mut() {
            expr.rewrite(&mut |node| self.delay_unpacking(node));
        }
        if let Op::Project(outputs) | Op::Aggregate { groups: outputs, .. } = &mut rel.op {
            let packed = outputs.iter_mut().filter(|(column, _)| column.ty == self.ty());
            packed.for_each(|(_, expr)| self.pack(expr));
        }
        match &mut rel.op {
            Op::Scan { .. } => self.filter_on_text(rel),
            Op::Project(_) => self.cast_beside_text(rel),
            Op::Aggregate { aggregates, .. } => {
                let counts = aggregates.iter_mut().filter(|(_, call)| counts(call));
                counts.for_each(|(_, call)| self.keep_packed(&mut call.args[0]));
                self.cast_beside_text(rel);
            }
            Op::Window { partition, .. } => {
                partition.iter_mut().for_each(|it| self.keep_packed(it))
            }
            Op::Union(columns) | Op::Recursive { columns, .. } => {
                for input in &mut rel.inputs {
                    self.convert(input, columns.iter().map(|column| &column.ty));
                }
            }
            _ => {}
        }
    }

    /// Unpacks a packed column, and moves that above each expression which can do without it.
    fn delay_unpacking(&self, node: &mut Expr) {
        if node.as_column().is_some_and(|id| self.packed.contains(&id)) {
            return self.unpack(node);
        }
        if !node.args.iter().any(|arg| self.is_unpacked(arg)) {
            return;
        }
        if matches!(node.kind, Kind::Case | Kind::Coalesce) {
            for at in 0..node.args.len() {
                if passes_on(node, at) {
                    self.pack(&mut node.args[at]);
                }
            }
            self.unpack(node);
        } else if tests_equality(&node.kind)
            || node.kind == Kind::IsNull
            || (self.packing == Packing::Integer && casts_to_number(node))
        {
            node.args.iter_mut().for_each(|arg| self.pack(arg));
        }
    }

    fn is_unpacked(&self, expr: &Expr) -> bool {
        expr.kind == Kind::Unpack && expr.args[0].ty == self.ty()
    }

    fn unpack(&self, expr: &mut Expr) {
        let packed = Expr::new(expr.kind.clone(), std::mem::take(&mut expr.args), self.ty());
        *expr = Expr::new(Kind::Unpack, vec![packed], Type::Varchar);
    }

    fn keep_packed(&self, expr: &mut Expr) {
        if self.is_unpacked(expr) {
            *expr = expr.args.remove(0);
        }
    }

    fn pack(&self, expr: &mut Expr) {
        if self.is_unpacked(expr) {
            return self.keep_packed(expr);
        }
        *expr = Expr::new(Kind::Pack(self.packing), vec![expr.clone()], self.ty());
        if expr.is_constant()
            && let Ok(value) = eval::constant(expr, self.context)
        {
            *expr = value.into();
        }
    }

    /// Packs the columns that are wanted packed, and unpacks those that are wanted as text.
    fn convert<'t>(&mut self, rel: &mut Rel, wanted: impl Iterator<Item = &'t Type>) {
        let mut outputs = Vec::new();
        for (column, wanted) in rel.columns().into_iter().zip(wanted) {
            let mut expr = column.expr();
            match (column.ty == self.ty(), *wanted == self.ty()) {
                (true, false) => self.unpack(&mut expr),
                (false, true) => self.pack(&mut expr),
                _ => {}
            }
            let same = expr.ty == column.ty;
            outputs.push((if same { column } else { self.ids.column(expr.ty.clone()) }, expr));
        }
        if outputs.iter().any(|(_, expr)| expr.as_column().is_none()) {
            *rel = rel.take().then(Op::Project(outputs));
        }
    }

    /// A scan's filter that needs the text reads it, so that it can still rule segments out.
    fn filter_on_text(&mut self, rel: &mut Rel) {
        let output = rel.columns();
        let Op::Scan { columns, filters, .. } = &mut rel.op else { return };
        let mut texts = HashMap::new();
        for filter in filters {
            filter.rewrite(&mut |node| {
                if self.is_unpacked(node)
                    && let Some(id) = node.args[0].as_column()
                {
                    *node =
                        texts.entry(id).or_insert_with(|| self.ids.column(Type::Varchar)).expr();
                }
            });
        }
        if !texts.is_empty() {
            read_too(columns, texts);
            *rel = rel.take().select(&output);
        }
    }

    /// Where a column stays text, a cast of every row of its scan still reads the stored integer.
    fn cast_beside_text(&mut self, rel: &mut Rel) {
        let Op::Scan { table, columns, filters, .. } = &mut rel.inputs[0].op else { return };
        if self.packing != Packing::Integer || !filters.is_empty() {
            return;
        }
        let mut integers = HashMap::new();
        for expr in rel.op.exprs_mut() {
            expr.rewrite(&mut |node| {
                if casts_to_number(node)
                    && let Some(id) = node.args[0].as_column()
                    && let Some(text) = columns.iter().find(|it| it.column.id == id)
                    && text.column.ty == Type::Varchar
                    && table.columns[text.index].packing == Some(Packing::Integer)
                {
                    let new = || self.ids.column(Type::Packed(Packing::Integer));
                    node.args[0] = integers.entry(id).or_insert_with(new).expr();
                }
            });
        }
        read_too(columns, integers);
    }
}

/// Has a scan read some of its columns in their other form as well.
fn read_too(columns: &mut Vec<ScanColumn>, mut others: HashMap<ColumnId, Column>) {
    let other = |it: &ScanColumn| {
        Some(ScanColumn { column: others.remove(&it.column.id)?, index: it.index })
    };
    let more: Vec<_> = columns.iter().filter_map(other).collect();
    columns.extend(more);
}

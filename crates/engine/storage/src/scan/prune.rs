//! Judges filters by a row group's statistics.
//!
//! Statistics describe text, so a filter on packed values is first restated on their text. That
//! is valid because packed values are equal exactly when their texts are, and cast as they do.
//!
//! Text does not sort as numbers do ('9' > '10'), so a cast to a number is judged by the bounds
//! that `seal` recorded, which exist only where every value is a plainly written integer.

use arrow::array::AsArray;
use planwright_types::cast::cast;
use planwright_types::range::{Range, is_always_true, may_be_true};
use planwright_types::{
    Column, ColumnId, CompareOp, Expr, Kind, Packing, Result, Type, Value, packed,
};

use super::{RowGroup, Scan, ScanRequest};
use crate::footer::Footer;
use crate::statistics::{Bound, Bounds};
use crate::table::{Segment, Source, Table};

pub struct Pruner<'a> {
    table: &'a Table,
    request: &'a ScanRequest,
    /// The columns of the restated filters are positions in this.
    subjects: Vec<Subject>,
    /// Each filter as restated, and the subjects that it names.
    filters: Vec<Option<(Expr, Vec<usize>)>>,
}

/// A column of the table, or a cast of its text to a number.
#[derive(PartialEq)]
struct Subject {
    index: usize,
    cast: Option<Expr>,
}

impl<'a> Pruner<'a> {
    pub fn new(table: &'a Table, request: &'a ScanRequest) -> Result<Pruner<'a>> {
        let mut pruner = Pruner { table, request, subjects: Vec::new(), filters: Vec::new() };
        for filter in &request.filters {
            let restated = pruner.restate(filter)?.map(|restated| {
                let subjects = restated.columns().into_iter().map(|id| id.0 as usize).collect();
                (restated, subjects)
            });
            pruner.filters.push(restated);
        }
        Ok(pruner)
    }

    /// `None` if packed values are used in a way that has no equal on text.
    fn restate(&mut self, expr: &Expr) -> Result<Option<Expr>> {
        let is_packed = |expr: &Expr| matches!(expr.ty, Type::Packed(_));
        let ty = if is_packed(expr) { Type::Varchar } else { expr.ty.clone() };
        if let (Kind::Cast { .. }, true) = (&expr.kind, ty.is_numeric())
            && let Some(id) = text_column(&expr.args[0])
        {
            let cast = Expr::new(expr.kind.clone(), Vec::new(), ty.clone());
            return self.subject(id, Some(cast), ty).map(Some);
        }
        Ok(match (&expr.kind, &expr.ty) {
            (Kind::Column(id), _) => Some(self.subject(*id, None, ty)?),
            (Kind::Literal { value, .. }, Type::Packed(packing)) => {
                let array = std::sync::Arc::new(packed::unpack(value.array.as_binary(), *packing)?);
                Some(Value { ty, array }.into())
            }
            (Kind::Pack(_) | Kind::Unpack, _) => self.restate(&expr.args[0])?,
            (
                Kind::Call(_)
                | Kind::Compare(CompareOp::Lt | CompareOp::LtEq | CompareOp::Gt | CompareOp::GtEq),
                _,
            ) if expr.args.iter().any(is_packed) => None,
            _ => {
                let args =
                    expr.args.iter().map(|arg| self.restate(arg)).collect::<Result<Option<_>>>()?;
                args.map(|args| Expr::new(expr.kind.clone(), args, ty))
            }
        })
    }

    fn subject(&mut self, id: ColumnId, cast: Option<Expr>, ty: Type) -> Result<Expr> {
        let subject =
            Subject { index: self.request.columns[self.request.position(id)?].index, cast };
        let position =
            self.subjects.iter().position(|known| *known == subject).unwrap_or_else(|| {
                self.subjects.push(subject);
                self.subjects.len() - 1
            });
        Ok(Column { id: ColumnId(position as u32), ty }.expr())
    }

    /// The filters that are left to apply, or `None` if no row can pass them all.
    pub fn open_filters(
        &self,
        segment: &Segment,
        footer: &Footer,
        group: usize,
    ) -> Result<Option<Vec<usize>>> {
        let ranges =
            self.subjects.iter().map(|subject| self.range(subject, segment, footer, group));
        let ranges: Vec<Option<Range>> = ranges.collect::<Result<_>>()?;
        let range_of = |id: ColumnId| ranges[id.0 as usize].clone().unwrap_or(Range::ANY);
        let context = &self.request.context;
        let mut open = Vec::new();
        for (position, filter) in self.filters.iter().enumerate() {
            match filter
                .as_ref()
                .filter(|(_, subjects)| subjects.iter().all(|&it| ranges[it].is_some()))
            {
                Some((filter, _)) if !may_be_true(filter, &range_of, context) => return Ok(None),
                Some((filter, _)) if is_always_true(filter, &range_of, context) => {}
                _ => open.push(position),
            }
        }
        Ok(Some(open))
    }

    /// `None` for a cast that may raise an error, which pruning must not hide.
    fn range(
        &self,
        subject: &Subject,
        segment: &Segment,
        footer: &Footer,
        group: usize,
    ) -> Result<Option<Range>> {
        let ty = self.table.info.columns[subject.index].ty.clone()?;
        let (range, recorded) = match self.table.source(segment, subject.index)? {
            Source::Constant(value) => (Range::of(&value), None),
            Source::Stored(index) => {
                let column = &footer.layout.columns[index];
                let shadow = footer.shadow(index, Packing::Integer);
                let recorded = shadow.and_then(|shadow| shadow.bounds.get(group)?.as_ref());
                (Bounds::of(column, footer.metadata.row_group(group)).range(column, &ty), recorded)
            }
        };
        let Some(node) = subject.cast.as_ref().filter(|_| range.may_have_value) else {
            return Ok(Some(range));
        };
        let texts = match recorded {
            Some(bounds) => [0, 1].map(|end| Some(Value::text(&bounds[end]))),
            None if range.min == range.max => [range.min, range.max],
            None => [None, None],
        };
        let [min, max] = texts.map(|text| {
            let array = cast(&text?.array, &ty, &node.ty, false, &self.request.context).ok()?;
            Some(Value { ty: node.ty.clone(), array })
        });
        let fits = min.is_some() && max.is_some();
        let range =
            Range { min, max, may_be_null: range.may_be_null || !fits, may_have_value: true };
        Ok((fits || node.kind == Kind::Cast { or_null: true }).then_some(range))
    }
}

/// Whether the row group's range of whole numbers or dates lies outside that of a runtime filter.
pub fn fails_runtime_filter(scan: &Scan, part: &RowGroup) -> Result<bool> {
    let segment = &scan.table.segments[part.segment];
    for (position, slot) in &scan.request.runtime_filters {
        let wanted = &scan.request.columns[*position];
        let source = scan.table.source(segment, wanted.index)?;
        let (Some(filter), Source::Stored(index)) = (slot.get(), source) else { continue };
        let footer = scan.table.footers.get(&segment.file)?;
        let column = &footer.layout.columns[index];
        let is_word = |ty: &Type| ty.fits_in(&Type::BigInt);
        let is_comparable = column.ty.as_ref().is_ok_and(|ty| match &wanted.column.ty {
            Type::Date => *ty == Type::Date,
            wanted => is_word(wanted) && is_word(ty),
        });
        let Bounds { min, max, .. } = Bounds::of(column, footer.metadata.row_group(part.group));
        if let (true, Some(Bound::Integer(min)), Some(Bound::Integer(max))) =
            (is_comparable, min, max)
            && !filter.may_pass_any(min as i64, max as i64)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn text_column(expr: &Expr) -> Option<ColumnId> {
    match (&expr.kind, &expr.ty) {
        (Kind::Pack(_) | Kind::Unpack, _) => text_column(&expr.args[0]),
        (Kind::Column(id), Type::Varchar | Type::Packed(_)) => Some(*id),
        _ => None,
    }
}

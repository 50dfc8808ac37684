//! Calls, with their windows.

use planwright_aggregates::Exclude;
use sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, FunctionArguments, NullTreatment, WindowFrameBound,
    WindowFrameUnits, WindowType,
};

use super::{Printer, around, commas};
use crate::bind::calls::Call;
use crate::bind::scope::parts;
use crate::bind::window;

impl Printer<'_> {
    /// `receiver` is what stands before the period in `(a).f()`.
    pub(super) fn call(self, function: &ast::Function, receiver: Option<String>) -> Option<String> {
        let mut path = parts(&function.name);
        if path.pop()?.value.eq_ignore_ascii_case("columns") {
            return self.columns(function);
        }
        let call = Call::new(function).ok()?;
        if let ("array", [ast::Expr::Subquery(query)]) = (call.name.as_str(), &call.args[..]) {
            return self.array_of(query);
        }
        let is_window = function.over.is_some();
        let name = match call.name.as_str() {
            "first" | "last" if is_window => format!("{}_value", call.name),
            "percentile_cont" | "percentile_disc" => call.name.replace("percentile", "quantile"),
            name if is_window => name.into(),
            "count" if call.args.is_empty() && receiver.is_none() && path.is_empty() => {
                "count_star".into()
            }
            "coalesce" | "ifnull" if path.is_empty() && receiver.is_none() => "COALESCE".into(),
            "grouping" | "grouping_id" => "GROUPING".into(),
            "try" => "TRY".into(),
            name => self.name(name),
        };
        let args =
            commas(receiver.map(Some).into_iter().chain(call.args.iter().map(|it| self.expr(it))))?;
        let order = around(" ORDER BY ", self.sort_keys(call.order)?, "");
        let within = if args.is_empty() && !order.is_empty() { ") WITHIN GROUP (" } else { "" };
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let nulls =
            if call.nulls == Some(NullTreatment::IgnoreNulls) { " IGNORE NULLS" } else { "" };
        let filter = around(" FILTER (WHERE ", self.clause("", call.filter)?, ")");
        let over = function.over.as_ref().map_or(Some(String::new()), |over| self.over(over))?;
        let path = around("", self.names(&path, "."), ".");
        Some(format!("{path}{name}({distinct}{args}{within}{order}{nulls}){filter}{over}"))
    }

    fn columns(self, function: &ast::Function) -> Option<String> {
        let FunctionArguments::List(list) = &function.args else { return None };
        let [FunctionArg::Unnamed(arg)] = list.args.as_slice() else { return None };
        let chosen = match arg {
            FunctionArgExpr::Expr(pattern) => self.expr(pattern)?,
            FunctionArgExpr::Wildcard => "*".into(),
            FunctionArgExpr::WildcardWithOptions(options) => self.star(&[], options)?,
            FunctionArgExpr::QualifiedWildcard(table) => self.names(&parts(table), ".") + ".*",
        };
        Some(format!("COLUMNS({chosen})"))
    }

    fn over(self, over: &WindowType) -> Option<String> {
        let spec = window::resolved(over, self.windows).ok()?;
        let exclude = spec.window_name.and_then(|name| self.notes.excludes.get(&name.span.start));
        let clauses = [
            around("PARTITION BY ", self.list(&spec.partition_by)?, ""),
            around("ORDER BY ", self.sort_keys(&spec.order_by)?, ""),
            spec.window_frame.map_or(Some(String::new()), |frame| self.frame(&frame, exclude))?,
        ];
        Some(format!(
            " OVER ({})",
            itertools::join(clauses.iter().filter(|it| !it.is_empty()), " ")
        ))
    }

    fn frame(self, frame: &ast::WindowFrame, exclude: Option<&Exclude>) -> Option<String> {
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        let (start, end) = (&frame.start_bound, frame.end_bound.as_ref().unwrap_or(&CurrentRow));
        let exclude = match exclude {
            None | Some(Exclude::NoOthers) => "",
            Some(Exclude::CurrentRow) => " EXCLUDE CURRENT ROW",
            Some(Exclude::Group) => " EXCLUDE GROUP",
            Some(Exclude::Ties) => " EXCLUDE TIES",
        };
        let units = match (frame.units, start, end) {
            (WindowFrameUnits::Range, Preceding(None), CurrentRow) if exclude.is_empty() => {
                return Some(String::new());
            }
            (_, Preceding(None), Following(None)) => WindowFrameUnits::Rows,
            (units, ..) => units,
        };
        let bound = |bound: &WindowFrameBound| match bound {
            Preceding(Some(offset)) => Some(self.expr(offset)? + " PRECEDING"),
            Following(Some(offset)) => Some(self.expr(offset)? + " FOLLOWING"),
            fixed => Some(fixed.to_string()),
        };
        Some(format!("{units} BETWEEN {} AND {}{exclude}", bound(start)?, bound(end)?))
    }
}

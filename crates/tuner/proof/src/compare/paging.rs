//! A statement's outermost ORDER BY, LIMIT and OFFSET, read from its text.
//!
//! Its *widened* form shows what ties there are: it also returns the sort keys, and every row that
//! the LIMIT could have let through.

use std::ops::Range;

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, code_tokens, tokens};
use planwright_model::backend::{Analysis, Backend};
use planwright_model::constant::Code;
use planwright_model::digest::RowOrder;
use planwright_model::statement::{Sample, Statement};
use planwright_model::text::{parameter_index, spliced};

use super::ties::MAX_PAGE_ROWS;

const CUTS: [&str; 3] = ["limit", "offset", "fetch"];
const AFTER_SELECT_LIST: [&str; 7] =
    ["from", "where", "group", "having", "window", "qualify", "order"];

/// Positions and ranges count tokens.
pub struct Paging<'a> {
    sql: &'a str,
    tokens: Vec<Token<'a>>,
    /// Where the LIMIT, OFFSET or FETCH starts.
    cut: Option<usize>,
    offset: Option<Range<usize>>,
    pub is_sorted: bool,
    /// The sort keys that the select list lacks.
    hidden: Vec<Range<usize>>,
    select_list: Option<Range<usize>>,
}

impl<'a> Paging<'a> {
    pub fn of(sql: &'a str) -> Paging<'a> {
        let mut tokens = code_tokens(sql).collect_vec();
        let mut outer = outermost(&tokens);
        while outer.len() == 2 && tokens[0].text == "(" {
            tokens = tokens[1..tokens.len() - 1].to_vec();
            outer = outermost(&tokens);
        }
        let (code, end) = (Code(&tokens), tokens.len());
        let find = |within: Range<usize>, words: &[&str]| {
            let is_keyword = |at: usize| {
                let is_name = code.is_any(at.wrapping_sub(1), &[".", "as"]);
                let is_operator = code.is(at, "from") && code.is(at.wrapping_sub(1), "distinct");
                code.is_any(at, words) && !is_name && !is_operator
            };
            let rest = outer[outer.partition_point(|&at| at < within.start)..].iter().copied();
            rest.take_while(|&at| at < within.end).find(|&at| is_keyword(at))
        };
        let items = |list: Range<usize>| {
            let commas = outer.iter().copied().filter(|at| list.contains(at) && code.is(*at, ","));
            let ends = commas.chain([list.end]).collect_vec();
            let starts = [list.start].into_iter().chain(ends.iter().map(|end| end + 1));
            let items = starts.zip(&ends).map(|(start, &end)| start..end);
            items.filter(|it| !it.is_empty()).collect_vec()
        };
        let cut = find(0..end, &CUTS);
        let offset = find(0..end, &["offset"])
            .map(|at| at + 1..find(at + 1..end, &["limit", "fetch", "row", "rows"]).unwrap_or(end));
        let order_by = find(0..end, &["order"]);
        let select = find(0..end, &["select"]);
        let select_list = select.and_then(|at| Some(at + 1..find(at..end, &AFTER_SELECT_LIST)?));
        // These can sort only by what they return.
        let shows_all = find(0..end, &["union", "intersect", "except"]).is_some()
            || select.is_some_and(|at| code.is(at + 1, "distinct") && !code.is(at + 2, "on"));
        let keys = order_by.filter(|_| !shows_all).map(|at| items(at + 2..cut.unwrap_or(end)));
        let selected = select_list.clone().map(items);
        let hidden = keys.into_iter().flatten().map(|key| {
            key.start..find(key.clone(), &["asc", "desc", "nulls", "using"]).unwrap_or(key.end)
        });
        let hidden = hidden.filter(|key| !is_shown(code, key, selected.as_deref())).collect();
        Paging { sql, cut, offset, is_sorted: order_by.is_some(), hidden, select_list, tokens }
    }

    fn hidden_keys(&self) -> usize {
        self.hidden.len()
    }

    pub fn is_cut(&self) -> bool {
        self.cut.is_some()
    }

    /// The result does not show where rows tie on a key that it lacks, so then all of its order counts.
    pub fn order_to_compare(&self, fixed: RowOrder) -> RowOrder {
        if self.hidden_keys() > 0 { RowOrder::Total } else { fixed }
    }

    /// Whether rows that tie may explain a difference in [`Paging::order_to_compare`].
    pub fn may_tie(&self, analysis: &Analysis) -> bool {
        analysis.order != RowOrder::Total
            && (self.hidden_keys() > 0 || (self.is_cut() && !analysis.may_vary.is_empty()))
    }

    /// Whether the widened statement, which has this order, shows where rows of `width` columns tie.
    pub fn shows_keys(&self, order: &RowOrder, width: usize) -> bool {
        (width..width + self.hidden_keys()).all(|column| order.fixes(column))
            && (!self.is_sorted || *order != RowOrder::Columns(Vec::new()))
    }

    /// The widened statement for a page of `rows` rows, and where the page starts in its result.
    pub fn widened_for(
        &self,
        backend: &mut dyn Backend,
        statement: &Statement,
        sample: &Sample,
        rows: u64,
    ) -> Option<(Statement, u64)> {
        let offset = self.offset(sample).filter(|_| rows <= MAX_PAGE_ROWS)?;
        // A backend without WITH TIES gives all rows.
        let with_ties = (self.is_cut() && self.is_sorted)
            .then(|| self.widened(statement, sample, Some(offset.saturating_add(rows))));
        let with_ties = with_ties.flatten().filter(|it| backend.open(it).is_ok());
        Some((with_ties.or_else(|| self.widened(statement, sample, None))?, offset))
    }

    /// `None` unless it is a number or a parameter.
    fn offset(&self, sample: &Sample) -> Option<u64> {
        let Some(offset) = self.offset.clone() else { return Some(0) };
        let (value, cast) = self.tokens.get(offset)?.split_first()?;
        if !matches!(cast, [] | [Token { text: ":", .. }, _, _]) {
            return None;
        }
        let Some(index) = parameter_index(value) else { return value.text.parse().ok() };
        sample.get(index)?.as_ref().map_or(Some(0), |value| value.trim().parse().ok())
    }

    /// With the hidden keys as its last columns, and the first `rows` rows with their ties, or all.
    fn widened(
        &self,
        statement: &Statement,
        sample: &Sample,
        rows: Option<u64>,
    ) -> Option<Statement> {
        let text = |range: Range<usize>| {
            (!range.is_empty()).then(|| &self.sql[Code(&self.tokens).bytes(&range)])
        };
        let end = self.cut.unwrap_or(self.tokens.len());
        let mut sql = text(0..end)?.to_owned();
        if !self.hidden.is_empty() {
            let list = self.select_list.as_ref()?;
            let keys =
                self.hidden.iter().enumerate().map(|(at, key)| {
                    Some(format!("{} AS planwright_key_{at}", text(key.clone())?))
                });
            let keys = keys.collect::<Option<Vec<_>>>()?.join(", ");
            let comma = if list.is_empty() { "" } else { "," };
            sql = format!("{}{comma} {keys} {}", text(0..list.end)?, text(list.end..end)?);
        }
        if let Some(rows) = rows {
            sql += &format!(" FETCH FIRST {rows} ROWS WITH TIES");
        }
        let (sql, sample) = renumbered(&sql, sample)?;
        Some(Statement { sql, samples: vec![sample], ..statement.clone() })
    }
}

/// The tokens outside any brackets, and the outermost brackets.
fn outermost(tokens: &[Token]) -> Vec<usize> {
    let mut depth = 0;
    let is_outermost = |token: &Token| {
        depth -= i32::from(matches!(token.text, ")" | "]" | "}"));
        let is_outermost = depth == 0;
        depth += i32::from(matches!(token.text, "(" | "[" | "{"));
        is_outermost
    };
    tokens.iter().positions(is_outermost).collect()
}

/// Without a select list, all columns are returned.
fn is_shown(code: Code, key: &Range<usize>, selected: Option<&[Range<usize>]>) -> bool {
    let word = |at: usize| code.0.get(at).map(|it| it.name().unwrap_or(it.text.to_owned()));
    let is_column = key.clone().all(|at| code.is_name(at) || code.is(at, "."))
        && key.len() == 2 * key.clone().filter(|&at| code.is(at, ".")).count() + 1;
    let shows = |item: &Range<usize>| {
        let is_whole = item.len() == key.len() || code.is(item.start + key.len(), "as");
        let names_it = word(item.end - 1) == word(key.start)
            && (item.len() == 1
                || code.is_name(item.end - 2)
                || code.is_any(item.end - 2, &[".", ")"]));
        // `count(*)` is called `count`.
        let calls_it = word(item.start) == word(key.start) && code.is(item.start + 1, "(");
        (is_whole && key.clone().zip(item.start..).all(|(a, b)| word(a) == word(b)))
            || (is_column && key.len() == 1 && (names_it || calls_it))
            || (is_column && item.len() == 1 && code.is(item.start, "*"))
    };
    (key.len() == 1 && (code.kind(key.start) == Some(Kind::Number) || code.is(key.start, "all")))
        || selected.map_or(is_column, |items| items.iter().any(shows))
}

/// Closes the gaps that the parameters of a LIMIT leave.
fn renumbered(sql: &str, sample: &Sample) -> Option<(String, Sample)> {
    let parameters =
        || tokens(sql).filter_map(|it| Some((it.start..it.end(), parameter_index(&it)?)));
    let used = parameters().map(|it| it.1).sorted().dedup().collect_vec();
    let number = |index: usize| format!("${}", used.partition_point(|&it| it <= index));
    let values = used.iter().map(|&index| sample.get(index).cloned()).collect::<Option<_>>()?;
    Some((spliced(sql, parameters().map(|(bytes, index)| (bytes, number(index)))), values))
}

#[cfg(test)]
mod tests {
    use planwright_model::workload;

    use super::*;

    #[test]
    fn only_the_keys_that_the_result_lacks_are_hidden() {
        for (sql, hidden) in [
            (
                "SELECT a, t.b, c AS d, count(*), e + 1 FROM t ORDER BY 1, b, d DESC, count, e + 1, c",
                0,
            ),
            ("SELECT * FROM t ORDER BY t.a NULLS FIRST", 0),
            ("SELECT DISTINCT t.* FROM t ORDER BY a", 0),
            ("SELECT rank() OVER (ORDER BY b) FROM (SELECT * FROM t ORDER BY c) s", 0),
            ("SELECT 1 + a, b FROM t ORDER BY a, f(b, 1) USING <", 2),
            ("(SELECT a FROM t ORDER BY b)", 1),
            ("TABLE t ORDER BY a, -b", 1),
        ] {
            assert_eq!(Paging::of(sql).hidden_keys(), hidden, "{sql}");
        }
    }

    #[test]
    fn widening_shows_the_keys_and_drops_the_parameters_of_the_cut() {
        let text = "-- params: [5, 10, 7]\nSELECT a IS DISTINCT FROM b -- c\nFROM t WHERE c = $3 ORDER BY d DESC LIMIT $1 OFFSET $2::int";
        let statement = &workload::split("q.sql", "q", text)[0];
        let (paging, sample) = (Paging::of(&statement.sql), &statement.samples[0]);
        assert_eq!(paging.offset(sample), Some(10));
        let widened = paging.widened(statement, sample, Some(15)).unwrap();
        assert_eq!(
            widened.sql,
            "SELECT a IS DISTINCT FROM b, d AS planwright_key_0 FROM t WHERE c = $1 ORDER BY d DESC FETCH FIRST 15 ROWS WITH TIES"
        );
        assert_eq!(widened.samples, [[Some("7".to_owned())]]);
        assert_eq!(Paging::of("SELECT a FROM t OFFSET 2 * 3").offset(sample), None);
    }
}

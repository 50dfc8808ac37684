//! Which of TRUE, FALSE and NULL a condition can be, and which branches can be taken.

use std::cmp::Ordering;
use std::sync::LazyLock;

use super::{Range, order};
use crate::{CompareOp, Expr, Type, Value};

static BOOLEANS: LazyLock<[Value; 2]> = LazyLock::new(|| [false, true].map(Value::boolean));

impl Range {
    pub(super) fn truth(may_be_true: bool, may_be_false: bool, may_be_null: bool) -> Range {
        let may_have_value = may_be_true || may_be_false;
        let bound = |value: bool| may_have_value.then(|| BOOLEANS[usize::from(value)].clone());
        Range { min: bound(!may_be_false), max: bound(may_be_true), may_be_null, may_have_value }
    }

    pub(super) fn may_be(&self, truth: bool) -> bool {
        let bound = if truth { &self.max } else { &self.min };
        self.may_have_value && bound.as_ref().and_then(Value::as_bool) != Some(!truth)
    }
}

/// AND, which one FALSE decides, or OR, which one TRUE does.
pub(super) fn junction(terms: &[Range], deciding: bool) -> Range {
    let decided = terms.iter().any(|term| term.may_be(deciding));
    let undecided = terms.iter().all(|term| term.may_be(!deciding));
    let null = terms.iter().any(|term| term.may_be_null)
        && terms.iter().all(|term| term.may_be_null || term.may_be(!deciding));
    if deciding {
        Range::truth(decided, undecided, null)
    } else {
        Range::truth(undecided, decided, null)
    }
}

pub(super) fn compare(op: CompareOp, left: &Range, right: &Range, ty: &Type) -> Range {
    if matches!(ty, Type::List(_)) {
        return Range::ANY;
    }
    let both = left.may_have_value && right.may_have_value;
    let (lowest, highest) = (order(&left.min, &right.max), order(&left.max, &right.min));
    let less = both && lowest.is_none_or(Ordering::is_lt);
    let greater = both && highest.is_none_or(Ordering::is_gt);
    let equal = both && lowest.is_none_or(Ordering::is_le) && highest.is_none_or(Ordering::is_ge);
    let null = left.may_be_null || right.may_be_null;
    let same = equal || (left.may_be_null && right.may_be_null);
    let distinct = less
        || greater
        || (left.may_be_null && right.may_have_value)
        || (left.may_have_value && right.may_be_null);
    match op {
        CompareOp::Eq => Range::truth(equal, less || greater, null),
        CompareOp::NotEq => Range::truth(less || greater, equal, null),
        CompareOp::Lt => Range::truth(less, equal || greater, null),
        CompareOp::LtEq => Range::truth(less || equal, greater, null),
        CompareOp::Gt => Range::truth(greater, less || equal, null),
        CompareOp::GtEq => Range::truth(greater || equal, less, null),
        CompareOp::Distinct => Range::truth(distinct, same, false),
        CompareOp::NotDistinct => Range::truth(same, distinct, false),
    }
}

pub(super) fn among(value: &Range, list: &[Range], ty: &Type) -> Range {
    let terms: Vec<Range> =
        list.iter().map(|item| compare(CompareOp::Eq, value, item, ty)).collect();
    junction(&terms, true)
}

pub(super) fn case(args: &[Range]) -> Range {
    let mut range = Range::EMPTY;
    for branch in args.chunks(2) {
        let [condition, result] = branch else { return range.union(&branch[0]) };
        if condition.may_be(true) {
            range = range.union(result);
            if !condition.may_be(false) && !condition.may_be_null {
                return range;
            }
        }
    }
    range.union(&Range::NULL)
}

pub(super) fn coalesce(args: &[Range]) -> Range {
    let mut range = Range::EMPTY;
    for arg in args {
        range = range.union(arg);
        if !arg.may_be_null {
            return Range { may_be_null: false, ..range };
        }
    }
    range
}

/// For a call that is true only of texts with some beginning. Those are adjacent in byte order.
pub(super) fn prefix(function: &str, args: &[Expr], ranges: &[Range]) -> Option<Range> {
    let ([_, pattern], [text, _]) = (args, ranges) else { return None };
    let pattern = pattern.as_value()?.as_text()?;
    let (prefix, rest) = match function {
        "starts_with" | "prefix" | "^@" => (pattern, "%"),
        "~~" => pattern.split_at(pattern.find(['%', '_', '\\']).unwrap_or(pattern.len())),
        _ => return None,
    };
    let [min, max] = [&text.min, &text.max].map(|bound| bound.as_ref().and_then(Value::as_text));
    let some = max.is_none_or(|max| max >= prefix)
        && min.is_none_or(|min| min <= prefix || min.starts_with(prefix));
    let all =
        rest == "%" && [min, max].iter().all(|it| it.is_some_and(|it| it.starts_with(prefix)));
    Some(Range::truth(some, !all, text.may_be_null))
}

//! Takes several rules' steps in one, where one of them alone would gain little.

use crate::apply::leans_on_order;
use crate::context::Context;
use crate::rules::{Change, Rule};
use crate::tree::Select;

impl Change {
    /// No change yet.
    pub fn none(select: &Select) -> Change {
        Change { select: select.clone(), what: String::new(), promise: 1.0 }
    }

    pub fn then(self, next: Change) -> Change {
        let steps = [self.what, next.what].into_iter().filter(|it| !it.is_empty());
        let what = Vec::from_iter(steps).join(", and ");
        Change { select: next.select, what, promise: self.promise.max(next.promise) }
    }

    /// Adds the first change that each rule offers, if it offers any.
    pub fn followed_by(self, cx: &Context, rules: &[&Rule]) -> Change {
        rules.iter().fold(self, |change, rule| {
            let step = || {
                (!leans_on_order(cx, &change.select)).then_some(())?;
                cx.shown_elsewhere(|| (rule.apply)(cx, &change.select)).into_iter().next()
            };
            match cx.attempt(step) {
                Some(next) => change.then(next),
                None => change,
            }
        })
    }
}

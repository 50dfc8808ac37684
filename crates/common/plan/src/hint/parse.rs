//! Reads a hint back into an action, for the engine. It knows the hints that the engine can follow.

use std::iter::Peekable;
use std::sync::LazyLock;

use planwright_base::lexer::{Kind, tokens};
use planwright_base::problem::Problem;
use regex::Regex;

use crate::action::{
    CorrectionMode, JoinChoice, JoinMethod, JoinTree, PlanAction, RowCorrection, SettingValue,
};

const MAX_WORDS: usize = 20_000;
const MAX_DEPTH: usize = 200;

/// The text of the statement's first hint comment, without its marks.
pub fn find(sql: &str) -> Option<&str> {
    let hint = tokens(sql).find(|token| token.kind == Kind::Hint)?;
    hint.text.strip_prefix("/*+")?.strip_suffix("*/")
}

enum Item {
    Name(String),
    List(Vec<Item>),
}

pub fn parse(text: &str) -> Result<PlanAction, Problem> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:""|[^"])*"|[()]|[^\s()]+"#).expect("the pattern is valid")
    });
    let words: Vec<&str> =
        WORD.find_iter(text).map(|word| word.as_str()).take(MAX_WORDS + 1).collect();
    if words.len() > MAX_WORDS {
        let cause = format!("the hint is over the limit of {MAX_WORDS} names and brackets");
        return Err(Problem::new(cause, "keep the hints that change the plan"));
    }
    let mut words = words.into_iter().peekable();
    let mut action = PlanAction::default();
    while let Some(keyword) = words.next() {
        let understood = match item(&mut words, 0) {
            Some(Item::List(items))
                if keyword.eq_ignore_ascii_case("leading") && items.len() > MAX_DEPTH =>
            {
                let cause = format!("Leading is over the limit of {MAX_DEPTH} relations in a row");
                return Err(Problem::new(cause, "order the costly joins alone"));
            }
            Some(Item::List(items)) => add(&mut action, &keyword.to_ascii_lowercase(), items),
            _ => None,
        };
        understood.ok_or_else(|| {
            Problem::new(
                format!("the engine cannot read the hint {keyword}"),
                "write Leading, HashJoin, MergeJoin, NestLoop, their No... forms, Rows or Set",
            )
        })?;
    }
    Ok(action)
}

fn item<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Option<Item> {
    match words.next()? {
        "(" if depth < MAX_DEPTH => {
            let mut items = Vec::new();
            while words.next_if_eq(&")").is_none() {
                items.push(item(words, depth + 1)?);
            }
            Some(Item::List(items))
        }
        "(" | ")" => None,
        word => match word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => Some(Item::Name(quoted.replace("\"\"", "\""))),
            None => (!word.contains('"')).then(|| Item::Name(word.to_owned())),
        },
    }
}

fn tree(item: Item) -> Option<JoinTree> {
    match item {
        Item::Name(alias) => Some(JoinTree::Relation(alias)),
        Item::List(items) => {
            let [probe, build] = <[Item; 2]>::try_from(items).ok()?;
            Some(JoinTree::join(tree(probe)?, tree(build)?))
        }
    }
}

fn add(action: &mut PlanAction, keyword: &str, items: Vec<Item>) -> Option<()> {
    if keyword == "leading" {
        // `Leading(a b c)` joins them from left to right.
        let trees: Vec<JoinTree> = items.into_iter().map(tree).collect::<Option<_>>()?;
        action.leading.push(trees.into_iter().reduce(JoinTree::join)?);
        return Some(());
    }
    let name = |item| if let Item::Name(name) = item { Some(name) } else { None };
    let mut relations: Vec<String> = items.into_iter().map(name).collect::<Option<_>>()?;
    match keyword {
        "set" => {
            let [name, value] = <[String; 2]>::try_from(relations).ok()?;
            let value = match value.to_ascii_lowercase().as_str() {
                "on" | "true" => SettingValue::Switch(true),
                "off" | "false" => SettingValue::Switch(false),
                other => SettingValue::Number(other.parse().ok()?),
            };
            action.settings.insert(name.to_ascii_lowercase(), value);
        }
        "rows" => {
            let correction = relations.pop()?;
            let (mode, value) = match correction.split_at_checked(1)? {
                ("#", value) => (CorrectionMode::Absolute, value),
                ("+", value) => (CorrectionMode::Add, value),
                ("-", value) => (CorrectionMode::Subtract, value),
                ("*", value) => (CorrectionMode::Multiply, value),
                _ => return None,
            };
            let value = value.parse().ok()?;
            action.row_corrections.push(RowCorrection { relations, mode, value });
        }
        // The engine has no other scan, and no cache of inner rows.
        "seqscan" | "nomemoize" => {}
        _ => {
            let method = match keyword.strip_prefix("no").unwrap_or(keyword) {
                "hashjoin" => JoinMethod::Hash,
                "mergejoin" => JoinMethod::Merge,
                "nestloop" => JoinMethod::NestLoop,
                _ => return None,
            };
            let forbids = keyword.starts_with("no");
            let (force, forbid) =
                if forbids { (None, vec![method]) } else { (Some(method), vec![]) };
            action.joins.push(JoinChoice { relations, force, forbid, memoize: None });
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{action, shop};
    use crate::hint::{Dialect, compile, with_hint};
    use crate::validate::validate;

    #[test]
    fn a_compiled_hint_reads_back_as_its_action() {
        let action = action(
            r#"{"leading": {"left": "i#2", "right": "t"},
                "joins": [{"relations": ["s", "c"], "force": "nestloop"},
                          {"relations": ["t", "i#2"], "forbid": ["merge"]}],
                "row_corrections": [{"relations": ["o"], "mode": "multiply", "value": 0.5}],
                "settings": {"enable_hashjoin": false, "join_collapse_limit": 1}}"#,
        );
        let hint = compile(validate(&action, &shop()).unwrap(), Dialect::Engine).unwrap();
        let sql = with_hint("SELECT '/*+ Rows(x #1) */'", &hint);
        assert_eq!(parse(find(&sql).unwrap()), Ok(action));
    }

    #[test]
    fn a_hint_past_a_limit_is_refused_and_not_cut_short() {
        let leading = |count| parse(&format!("Leading({})", "a ".repeat(count)));
        assert_eq!(leading(200).unwrap().leading[0].leaves().len(), 200);
        assert!(leading(201).unwrap_err().cause.contains("limit of 200"));
        let joins = |count| parse(&"HashJoin(a b) ".repeat(count));
        assert_eq!(joins(4000).unwrap().joins.len(), 4000);
        assert!(joins(4001).unwrap_err().cause.contains("limit of 20000"));
    }

    #[test]
    fn a_hint_that_cannot_be_followed_is_an_error() {
        let deep = format!("Leading{}", "(".repeat(100_000));
        for text in
            ["IndexScan(a)", "HashJoin(a b", "Leading((a b c))", "Rows(a 5)", "Rows(é)", ")", &deep]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}

//! Which words mean something in DuckDB's grammar. sqlparser knows many other dialects' keywords
//! too (`top`, `minus`, `value`), which here are plain names.

use sqlparser::keywords::Keyword::{self, *};
use sqlparser::tokenizer::Token;

/// An operator that does nothing but show that the list after IN is not a query.
pub const LIST_MARK: &str = "list of values";

/// These end a list that has a trailing comma.
#[rustfmt::skip]
pub const CLAUSES: &[Keyword] = &[
    EXCEPT, FETCH, FOR, FROM, GROUP, HAVING, INTERSECT, INTO, LIMIT, OFFSET, ORDER, QUALIFY, SELECT,
    UNION, WHERE, WINDOW,
];

#[rustfmt::skip]
const RESERVED: &[Keyword] = &[
    ALL, AND, ANY, AS, ASC, BOTH, CASE, CAST, CHECK, COLUMN, CONSTRAINT, DEFAULT, DESC, DISTINCT,
    ELSE, END, FALSE, FOREIGN, IN, LATERAL, LEADING, NOT, NULL, ON, ONLY, OR, PIVOT, PRIMARY,
    REFERENCES, RETURNING, SOME, SYMMETRIC, TABLE, THEN, TO, TRAILING, TRUE, UNIQUE, UNPIVOT, USING,
    WHEN, WITH,
];

/// These can name a function, but not a table or a column.
#[rustfmt::skip]
pub const OPERATORS: &[Keyword] = &[
    ANTI, BY, CROSS, FULL, GLOBAL, ILIKE, INNER, IS, JOIN, LEFT, LIKE, NATURAL, NOTNULL, OUTER,
    RIGHT, SEMI, SIMILAR,
];

/// These are keywords in some places and names in the others.
#[rustfmt::skip]
const CONTEXTUAL: &[Keyword] = &[
    BETWEEN, CURRENT, ESCAPE, EXCLUDE, EXISTS, FILTER, FIRST, FOLLOWING, GROUPS, IGNORE, INCLUDE,
    LAST, MATERIALIZED, NAME, NEXT, NULLS, ORDINALITY, OVER, PARTITION, PRECEDING, RANGE, RECURSIVE,
    RENAME, REPLACE, RESPECT, ROW, ROWS, TRY_CAST, UNBOUNDED, UNKNOWN, VALUES, WITHIN,
];

/// The first words of statements that change data, files or settings.
pub const WRITES: &str = "abort alter analyze attach begin call checkpoint comment commit copy \
    create deallocate delete detach drop end execute export force import insert install load merge \
    pragma prepare reset rollback set start truncate update use vacuum";

/// These can name a result column only after AS.
pub const NO_BARE_ALIAS: &str = "centuries century day days decade decades \
    escape exclude export_state filter hour hours ignore microsecond microseconds millennia millennium \
    millisecond milliseconds minute minutes month months over precision quarter quarters \
    rename replace respect second seconds varying week weeks within without year years";

/// More reserved words. Each is in its place only where the token patcher allows it.
pub const ALSO_RESERVED: &str = "analyse analyze array asymmetric collate create deferrable \
    describe do initially lambda pivot_longer pivot_wider placing show summarize variadic";

/// More words that can name a function or a type, but not a table or a column.
pub const ALSO_OPERATORS: &str = "asof at authorization binary collation concurrently freeze glob \
    isnull overlaps positional tablesample unpack verbose";

/// Whether a table, column or window can have this name without quotes.
pub fn is_name(text: &str) -> bool {
    let word = Token::make_keyword(text);
    let is_taken =
        |keyword| is_reserved(keyword) || (OPERATORS.contains(&keyword) && keyword != GLOBAL);
    !(matches!(&word, Token::Word(word) if is_taken(word.keyword))
        || is(&word, ALSO_RESERVED)
        || is(&word, ALSO_OPERATORS))
}

pub fn is_reserved(keyword: Keyword) -> bool {
    CLAUSES.contains(&keyword) || RESERVED.contains(&keyword)
}

pub fn is_keyword(keyword: Keyword) -> bool {
    is_reserved(keyword)
        || CONTEXTUAL.contains(&keyword)
        || (OPERATORS.contains(&keyword) && keyword != GLOBAL)
}

/// Whether it is one of these words, which spaces divide, and is not quoted.
pub fn is(token: &Token, choices: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none()
        && choices.split(' ').any(|choice| choice.eq_ignore_ascii_case(&word.value)))
}

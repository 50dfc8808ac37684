//! Indexes that are no single B-tree: GIN, GiST, BRIN, hash, and one for each arm of an OR.

use itertools::Itertools;

use super::access::Access;
use super::btree;
use super::candidate::{Candidate, Key, Shape, Waste};
use super::lookup::Lookup;
use super::operand::Operand;
use super::term::{Term, Test};

/// A smaller table has too few of BRIN's ranges of 128 pages.
const MIN_BRIN_PAGES: f64 = 1_000.0;
const BRIN_RANGE_PAGES: f64 = 128.0;
const MIN_BRIN_CORRELATION: f64 = 0.9;
/// The intervals of a table seldom overlap much, so few hold any one point.
const INTERVAL_SHARE: f64 = 0.01;
const BTREE_GIST: Option<&str> = Some("btree_gist");
const BTREE_GIST_TYPES: &str =
    "int2 int4 int8 float4 float8 numeric date time timestamp timestamptz inet uuid";

#[derive(Clone, Copy, PartialEq)]
pub struct Method {
    name: &'static str,
    class: Option<&'static str>,
    extension: Option<&'static str>,
}

const GIN: Method = Method { name: "gin", class: None, extension: None };
const GIST: Method = Method { name: "gist", ..GIN };
const TRIGRAMS: Method = Method { class: Some("gin_trgm_ops"), extension: Some("pg_trgm"), ..GIN };

impl Method {
    fn on(self, operand: &Operand) -> Shape {
        let key = Key { class: self.class, ..Key::plain(operand) };
        Shape { extension: self.extension, ..Shape::new(self.name, vec![key]) }
    }
}

pub fn for_operator(operator: &str, operand: &Operand) -> Option<Method> {
    Some(match (&*operand.data_type.name, operand.data_type.category, operator) {
        ("text" | "varchar", _, "~~" | "~~*" | "~" | "~*" | "%" | "%>" | "%>>") => TRIGRAMS,
        ("jsonb", _, "@>" | "@?" | "@@") => Method { class: Some("jsonb_path_ops"), ..GIN },
        ("jsonb" | "hstore", _, "@>" | "?" | "?|" | "?&") => GIN,
        ("tsvector", _, "@@") | (_, 'A', "@>" | "<@" | "&&") => GIN,
        ("inet" | "cidr", _, "<<" | "<<=" | ">>" | ">>=" | "&&") => {
            Method { class: Some("inet_ops"), ..GIST }
        }
        (_, 'R', "@>" | "<@" | "&&" | "<<" | ">>" | "-|-") => GIST,
        (
            "point" | "box" | "polygon" | "circle" | "geometry" | "geography",
            _,
            "@>" | "<@" | "&&",
        ) => GIST,
        _ => return None,
    })
}

/// The class that orders text by its bytes, as a search for a prefix needs.
pub fn pattern_class(operand: &Operand) -> Option<&'static str> {
    match &*operand.data_type.name {
        _ if operand.is_wide => None,
        "text" | "varchar" => Some("text_pattern_ops"),
        "bpchar" => Some("bpchar_pattern_ops"),
        _ => None,
    }
}

pub fn candidates(access: &Access) -> Vec<Candidate> {
    let mut found = Vec::new();
    for lookup in &access.lookups {
        let is_join = !lookup.terms.is_empty();
        let mut add = |shapes: Vec<Shape>, rows: f64| {
            let waste = if is_join { Waste::Join } else { Waste::Filter };
            let (cost, is_doubtful) = (access.cost(lookup, rows), lookup.is_doubtful);
            found.push(Candidate { shapes, waste, cost, is_doubtful });
        };
        let terms = if is_join { &lookup.terms } else { &access.filters };
        for term in terms {
            let Some(shapes) = for_term(term) else { continue };
            if let [range] = &shapes[..]
                && range.method == GIST.name
                && let Some((shape, used)) =
                    after_equalities(access, lookup, range.clone(), vec![term])
            {
                add(vec![shape], access.rows(lookup, &used));
            }
            add(shapes, access.rows(lookup, &[term]));
        }
        if let Some((shape, bounds)) = interval(terms) {
            let wider = after_equalities(access, lookup, shape.clone(), bounds.clone());
            let (shape, used) = wider.unwrap_or((shape, bounds));
            add(
                vec![shape],
                access.rows(lookup, &used) * if is_join { INTERVAL_SHARE } else { 1.0 },
            );
        }
        if !is_join && let Some((shape, rows)) = brin(access, lookup) {
            add(vec![shape], rows);
        }
    }
    found.extend(nearest(access));
    found
}

/// For a term that no one B-tree serves.
fn for_term(term: &Term) -> Option<Vec<Shape>> {
    match (term.test, term.operand()) {
        (Test::Search(method), Some(operand)) => Some(vec![method.on(operand)]),
        // A hash index takes values of any length.
        (Test::Equal, Some(operand)) if operand.is_wide && operand.data_type.category == 'S' => {
            Some(vec![Shape::new("hash", vec![Key::plain(operand)])])
        }
        _ if term.arms.is_empty() => None,
        _ => term
            .arms
            .iter()
            .map(|arm| for_arm(arm))
            .collect::<Option<Vec<_>>>()
            .map(|it| it.concat()),
    }
}

fn for_arm(arm: &[Term]) -> Option<Vec<Shape>> {
    let narrowest = arm.iter().min_by(|one, other| one.share.total_cmp(&other.share))?;
    let btree = || btree::for_arm(arm).map(|shape| vec![shape]);
    for_term(narrowest).or_else(btree).or_else(|| arm.iter().find_map(for_term))
}

fn fits_btree_gist(term: &Term) -> bool {
    // Its operators take one type on both sides, and a bare number is an int4.
    let fits = |name: &str| {
        BTREE_GIST_TYPES.split(' ').contains(&name)
            && (!term.has_number || name == "int4" || name == "numeric")
    };
    matches!(&term.operands[..], [only] if fits(&only.data_type.name))
}

/// For `low <= x AND high >= y`, of which a B-tree can narrow only one side.
fn interval(terms: &[Term]) -> Option<(Shape, Vec<&Term>)> {
    let bounds = |test: Test| terms.iter().filter(move |it| it.test == test && fits_btree_gist(it));
    let is_one_sided = |term: &Term| {
        !terms.iter().any(|it| it.is_range() && it.test != term.test && it.columns == term.columns)
    };
    let (low, high) =
        bounds(Test::Below).cartesian_product(bounds(Test::Above)).find(|(low, high)| {
            is_one_sided(low)
                && is_one_sided(high)
                && low.operands[0].data_type.name == high.operands[0].data_type.name
        })?;
    let keys = [low, high].map(|term| Key::plain(&term.operands[0])).to_vec();
    Some((Shape { extension: BTREE_GIST, ..Shape::new(GIST.name, keys) }, vec![low, high]))
}

/// As for a room and the time for which it is booked.
fn after_equalities<'a>(
    access: &'a Access,
    lookup: &'a Lookup,
    shape: Shape,
    used: Vec<&'a Term>,
) -> Option<(Shape, Vec<&'a Term>)> {
    let equal = access.terms(lookup).filter(|it| it.test == Test::Equal && fits_btree_gist(it));
    let term = equal.min_by(|one, other| one.share.total_cmp(&other.share))?;
    let has_default_classes = shape.keys.iter().all(|key| key.class.is_none());
    let keys = [vec![Key::plain(&term.operands[0])], shape.keys].concat();
    let shape = Shape { extension: BTREE_GIST, ..Shape::new(GIST.name, keys) };
    has_default_classes.then(|| (shape, [used, vec![term]].concat()))
}

/// With the rows that it reads, which are those of whole ranges of pages.
fn brin(access: &Access, lookup: &Lookup) -> Option<(Shape, f64)> {
    let ranges = access.filters.iter().filter(|it| matches!(it.test, Test::Above | Test::Below));
    let operand = ranges.clone().filter_map(Term::operand).find(|it| {
        it.correlation.abs() >= MIN_BRIN_CORRELATION && "DN".contains(it.data_type.category)
    })?;
    let has_btree = Shape::new("btree", vec![Key::plain(operand)]).exists(access);
    let used = ranges.filter(|it| it.columns == operand.columns).collect_vec();
    let (rows, pages) = (access.source.rows, access.source.pages);
    let read = access.rows(lookup, &used) + rows * BRIN_RANGE_PAGES / pages.max(1.0);
    (pages >= MIN_BRIN_PAGES && !has_btree)
        .then(|| (Shape::new("brin", vec![Key::plain(operand)]), read))
}

/// For `ORDER BY x <-> value LIMIT n`.
fn nearest(access: &Access) -> Option<Candidate> {
    let order = access.orders.iter().find(|order| order.is_by_distance)?;
    let (operand, _) = order.keys.first()?;
    let method = match &*operand.data_type.name {
        "text" | "varchar" if !operand.is_wide => {
            Method { name: GIST.name, class: Some("gist_trgm_ops"), ..TRIGRAMS }
        }
        "point" | "box" | "polygon" | "circle" | "geometry" | "geography" => GIST,
        _ => return None,
    };
    let cost = access.cost(&access.lookups[0], order.stops_after? / access.kept);
    Some(Candidate {
        shapes: vec![method.on(operand)],
        waste: Waste::SortUnderLimit { unread: 1.0 },
        cost,
        is_doubtful: false,
    })
}

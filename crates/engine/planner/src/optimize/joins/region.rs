//! Takes a tree of joins apart, and puts it together in another order.
//!
//! Inner joins commute and associate. A left, semi, anti or mark join treats each left row by
//! itself, so it may come at any point after the relations that its ON uses. Its right side stays
//! whole: `a LEFT JOIN (b JOIN c)` keeps rows that `(a LEFT JOIN b) JOIN c` drops. A full join, or
//! one with a volatile term, is a region by itself.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_plan::enumerate::Set;
use planwright_types::{ColumnId, CompareOp, Expr, Kind};

use super::search::Tree;
use crate::optimize::terms::{condition, equated, in_order, is_selection};
use crate::{JoinKind, Op, Rel, Side, Strategy};

/// The right side of a join that is not freely reordered.
pub struct Attachment {
    pub kind: JoinKind,
    pub on: Vec<Expr>,
    /// What its left side must hold.
    pub needs: Set,
    pub has_key: bool,
}

pub struct Condition {
    pub expr: Expr,
    /// It is tested at the first join that has all of these.
    pub needs: Set,
    /// What each side uses, if it is an equality.
    pub sides: Option<(Set, Set)>,
}

/// Expressions that are all equal, each with its input.
#[derive(Default)]
pub struct EquivalenceClass {
    pub members: Vec<(usize, Expr)>,
    pub inputs: Set,
}

/// A join order, without its methods.
pub enum JoinOrder {
    Input(usize),
    Join(Box<JoinOrder>, Box<JoinOrder>),
}

#[derive(Default)]
pub struct Region {
    pub inputs: Vec<Rel>,
    pub attachments: Vec<Option<Attachment>>,
    pub conditions: Vec<Condition>,
    pub classes: Vec<EquivalenceClass>,
    owners: HashMap<ColumnId, usize>,
    /// The columns of join keys that can fail. A view's own joins may be what guards them.
    fragile: BTreeSet<ColumnId>,
    joins: usize,
}

impl Region {
    /// Also gives the order as it was written.
    pub fn new(join: Rel) -> (Region, JoinOrder) {
        let mut region = Region::default();
        let (written, _) = region.add_operator(join);
        (region, written)
    }

    fn add(&mut self, rel: Rel) -> (JoinOrder, Set) {
        if self.extends_into(&rel) { self.add_operator(rel) } else { self.add_input(rel) }
    }

    fn extends_into(&self, rel: &Rel) -> bool {
        let passes = match &rel.op {
            Op::Join { .. } => return !is_fixed(&rel.op) && self.joins + 1 < Set::CAPACITY,
            Op::Filter(terms) => !terms.iter().any(Expr::is_volatile),
            Op::Named(_) => self.fragile.is_empty() || self.fragile.is_disjoint(&rel.column_ids()),
            op => is_selection(op),
        };
        passes && self.extends_into(&rel.inputs[0])
    }

    fn add_input(&mut self, rel: Rel) -> (JoinOrder, Set) {
        let at = self.inputs.len();
        self.owners.extend(rel.columns().iter().map(|column| (column.id, at)));
        self.inputs.push(rel);
        self.attachments.push(None);
        (JoinOrder::Input(at), Set::of(at))
    }

    fn add_operator(&mut self, Rel { op, mut inputs }: Rel) -> (JoinOrder, Set) {
        let (is_fixed, first) = (is_fixed(&op), inputs.remove(0));
        let Op::Join { kind, on, .. } = op else {
            let (shape, below) = self.add(first);
            if let Op::Filter(terms) = op {
                terms.into_iter().for_each(|term| self.add_condition(term, below));
            }
            return (shape, below);
        };
        self.joins += 1;
        let is_free = kind == JoinKind::Inner && !is_fixed;
        let fallible_keys =
            on.iter().filter(|it| is_free && equated(it).is_some() && it.can_fail());
        self.fragile.extend(fallible_keys.flat_map(Expr::columns));
        let (left_shape, left) = if is_fixed { self.add_input(first) } else { self.add(first) };
        let second = inputs.remove(0);
        let (right_shape, right) = if is_free { self.add(second) } else { self.add_input(second) };
        if is_free {
            on.into_iter().for_each(|term| self.add_condition(term, left | right));
        } else {
            self.attach(kind, on, left, right);
        }
        (JoinOrder::Join(Box::new(left_shape), Box::new(right_shape)), left | right)
    }

    /// Makes the newest input the right side of such a join.
    fn attach(&mut self, kind: JoinKind, on: Vec<Expr>, left: Set, right: Set) {
        let at = self.inputs.len() - 1;
        if let JoinKind::Mark(mark) = &kind {
            self.owners.insert(mark.id, at);
        }
        let used = on.iter().fold(Set::EMPTY, |set, term| set | self.used_by(term)) & left;
        let needs = if used.is_empty() || on.iter().any(Expr::can_fail) { left } else { used };
        let has_key =
            on.iter().filter_map(|it| self.sides(it)).any(|it| separates(it, left, right));
        self.attachments[at] = Some(Attachment { kind, on, needs, has_key });
    }

    fn used_by(&self, expr: &Expr) -> Set {
        expr.nodes().filter_map(|node| self.owners.get(&node.as_column()?).copied()).collect()
    }

    fn sides(&self, term: &Expr) -> Option<(Set, Set)> {
        let (a, b) = equated(term)?;
        Some((self.used_by(a), self.used_by(b))).filter(|(a, b)| !a.meets(*b))
    }

    /// `below` is what the term had under it, which is where one that can fail must stay.
    fn add_condition(&mut self, expr: Expr, below: Set) {
        let (used, sides) = (self.used_by(&expr), self.sides(&expr));
        let free = |side: Set| side.only().filter(|&at| self.attachments[at].is_none());
        if let Some((a, b)) = sides.and_then(|(a, b)| free(a).zip(free(b)))
            && expr.kind == Kind::Compare(CompareOp::Eq)
            && !expr.can_fail()
        {
            return self.equate([a, b].into_iter().zip(expr.args).collect());
        }
        let stays = used.len() < 2 || (sides.is_none() && expr.can_fail());
        self.conditions.push(Condition { expr, needs: if stays { below } else { used }, sides });
    }

    fn equate(&mut self, pair: Vec<(usize, Expr)>) {
        let touched =
            |class: &mut EquivalenceClass| pair.iter().any(|member| class.members.contains(member));
        let known = self.classes.extract_if(.., touched).flat_map(|it| it.members).collect_vec();
        let members = known.into_iter().chain(pair).unique().collect_vec();
        self.classes.push(EquivalenceClass {
            inputs: members.iter().map(|(at, _)| *at).collect(),
            members,
        });
    }

    /// The attachment, if the set is nothing else.
    pub fn attachment(&self, set: Set) -> Option<&Attachment> {
        self.attachments[set.only()?].as_ref()
    }

    /// Those that are tested where the two are joined.
    pub fn conditions_between(&self, a: Set, b: Set) -> impl Iterator<Item = &Condition> {
        let is_due = move |needs: Set| (a | b).covers(needs) && needs.meets(a) && needs.meets(b);
        self.conditions.iter().filter(move |condition| is_due(condition.needs))
    }

    /// Each set of inputs that something connects.
    pub fn links(&self) -> impl Iterator<Item = Set> {
        let attached = self.attachments.iter().enumerate();
        (attached.filter_map(|(at, it)| Some(it.as_ref()?.needs | Set::of(at))))
            .chain(self.conditions.iter().map(|condition| condition.needs))
            .chain(self.classes.iter().map(|class| class.inputs))
    }

    /// Takes the inputs from `inputs`.
    pub fn assemble(&self, tree: &Tree, inputs: &mut [Rel]) -> Rel {
        let Some((probe, build, method)) = &tree.join else {
            return tree.set.only().map_or_else(Rel::unit, |at| inputs[at].take());
        };
        let (left, right, side) = match self.attachment(probe.set) {
            Some(_) => (build, probe, Side::Left),
            None => (probe, build, Side::Right),
        };
        let keys = self.classes.iter().flat_map(|class| class.equalities(left.set, right.set));
        let due = self.conditions_between(left.set, right.set).map(|it| it.expr.clone());
        let due = in_order(keys.chain(due).collect());
        let (kind, on, above) = match self.attachment(right.set) {
            Some(attached) => (attached.kind.clone(), attached.on.clone(), due),
            None => (JoinKind::Inner, due, Vec::new()),
        };
        let strategy = Some(Strategy { method: *method, build: side });
        let sides = vec![self.assemble(left, inputs), self.assemble(right, inputs)];
        Rel::new(Op::Join { kind, on, strategy }, sides).filter(above)
    }
}

impl EquivalenceClass {
    /// Enough to make all its members in the two sets equal.
    fn equalities(&self, left: Set, right: Set) -> Vec<Expr> {
        let still_apart = |set: Set| {
            let members = self.members.iter().filter(|(at, _)| set.has(*at)).map(|(_, expr)| expr);
            // A join within the set has made them equal already.
            members.take(if (self.inputs & set).len() > 1 { 1 } else { usize::MAX }).collect_vec()
        };
        let pairs = still_apart(left).into_iter().cartesian_product(still_apart(right));
        pairs
            .map(|(a, b)| condition(Kind::Compare(CompareOp::Eq), vec![a.clone(), b.clone()]))
            .collect()
    }
}

/// Whether an equality with these sides has one in each set.
pub fn separates((a, b): (Set, Set), left: Set, right: Set) -> bool {
    (left.covers(a) && right.covers(b)) || (left.covers(b) && right.covers(a))
}

fn is_fixed(op: &Op) -> bool {
    matches!(op, Op::Join { kind, on, .. }
        if *kind == JoinKind::Full || on.iter().any(Expr::is_volatile))
}

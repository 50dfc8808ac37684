//! Finds the cheapest order for a region's joins, and the side that each builds.

use std::rc::Rc;

use planwright_plan::action::{JoinChoice, JoinMethod};
use planwright_plan::enumerate::{self, Joiner, Links, Set};

use super::region::{JoinOrder, Region, separates};
use super::sizes::{Size, Sizes};
use super::steering::Settings;

/// What a hash table takes for each row, beside the row.
const ENTRY_BYTES: f64 = 24.0;

// Costs are in probes of a hash table.
/// A built row is copied, hashed and held, so even an empty one costs two probes.
const BYTES_BUILT_PER_PROBE: f64 = 12.0;
/// An output row is only copied, which is cheaper for each byte than building.
const BYTES_OUTPUT_PER_PROBE: f64 = 48.0;
/// A nested loop tests its pairs in batches, with no hashing and no random access.
const PAIRS_PER_PROBE: f64 = 4.0;
/// A merge join sorts both sides first, which takes many comparisons for each row.
const PROBES_PER_SORTED_ROW: f64 = 8.0;

pub struct Tree {
    pub set: Set,
    pub size: Size,
    /// The probe side, the build side and the method.
    pub join: Option<(Rc<Tree>, Rc<Tree>, JoinMethod)>,
    cost: f64,
    /// A cross product is ruinous if an estimate is low, so no cost makes up for one.
    cross_products: usize,
}

impl Tree {
    /// The side that takes less memory is the one built.
    fn bytes(&self) -> f64 {
        self.size.rows * (self.size.width + ENTRY_BYTES)
    }

    fn beats(&self, other: &Tree) -> bool {
        (self.cross_products, self.cost) < (other.cross_products, other.cost)
    }
}

pub struct Search<'a> {
    region: &'a Region,
    sizes: Sizes,
    choices: Vec<(Set, &'a JoinChoice)>,
    settings: &'a Settings,
    allows_cross_products: bool,
}

impl Joiner for Search<'_> {
    type Plans = Rc<Tree>;
    type Rank = (bool, f64, f64);

    fn input(&mut self, at: usize) -> Rc<Tree> {
        let set = Set::of(at);
        Rc::new(Tree { set, size: self.sizes.of(set), join: None, cost: 0.0, cross_products: 0 })
    }

    fn join(&mut self, a: &Rc<Tree>, b: &Rc<Tree>, kept: &mut Option<Rc<Tree>>) {
        if let Some(tree) = self.join_either_way(a, b)
            && (self.allows_cross_products || tree.cross_products == 0)
            && kept.as_ref().is_none_or(|best| tree.beats(best))
        {
            *kept = Some(Rc::new(tree));
        }
    }

    /// The join that gives the fewest rows, unless it is a cross product.
    fn rank(&self, tree: &Rc<Tree>) -> Self::Rank {
        let below = tree.join.as_ref().map_or(0, |(a, b, _)| a.cross_products + b.cross_products);
        (tree.cross_products > below, tree.size.rows, tree.cost)
    }
}

/// Each search gives `None` if the action leaves no way.
impl<'a> Search<'a> {
    pub fn new(
        region: &'a Region,
        sizes: Sizes,
        choices: Vec<(Set, &'a JoinChoice)>,
        settings: &'a Settings,
    ) -> Self {
        Search { region, sizes, choices, settings, allows_cross_products: true }
    }

    /// Keeps the order. With `keeps_sides`, the second side of each join is the one built.
    pub fn follow(&mut self, shape: &JoinOrder, keeps_sides: bool) -> Option<Rc<Tree>> {
        let (a, b) = match shape {
            JoinOrder::Input(at) => return Some(self.input(*at)),
            JoinOrder::Join(a, b) => (self.follow(a, keeps_sides)?, self.follow(b, keeps_sides)?),
        };
        if keeps_sides { self.join_as_given(&a, &b) } else { self.join_either_way(&a, &b) }
            .map(Rc::new)
    }

    /// Takes to cross products only if there is no tree without one.
    pub fn exhaustive(&mut self) -> Option<Rc<Tree>> {
        let inputs = self.inputs();
        let linked = Links::new(inputs, self.region.links());
        self.allows_cross_products = false;
        enumerate::exhaustive(self, &linked).or_else(|| {
            self.allows_cross_products = true;
            enumerate::exhaustive(self, &Links::new(inputs, [inputs]))
        })
    }

    pub fn greedy(&mut self) -> Option<Rc<Tree>> {
        let inputs = self.inputs();
        enumerate::greedy(self, inputs, None)
    }

    fn inputs(&self) -> Set {
        (0..self.region.attachments.len()).collect()
    }

    fn join_either_way(&mut self, a: &Rc<Tree>, b: &Rc<Tree>) -> Option<Tree> {
        if b.bytes() <= a.bytes() { self.join_as_given(a, b) } else { self.join_as_given(b, a) }
    }

    fn join_as_given(&mut self, probe: &Rc<Tree>, build: &Rc<Tree>) -> Option<Tree> {
        let set = probe.set | build.set;
        let (is_linked, has_key) = self.link(probe.set, build.set)?;
        let is_inner = [probe, build].iter().all(|side| self.region.attachment(side.set).is_none());
        let method = self.method(set, has_key, is_inner)?;
        let size = self.sizes.of(set);
        let (probed, built) = (probe.size.rows, build.size.rows);
        let work = match method {
            JoinMethod::Hash => probed + build.bytes() / BYTES_BUILT_PER_PROBE,
            JoinMethod::Merge => (probed + built) * PROBES_PER_SORTED_ROW,
            JoinMethod::NestLoop => probed + probed * built / PAIRS_PER_PROBE,
        };
        let output = size.rows * (1.0 + size.width / BYTES_OUTPUT_PER_PROBE);
        Some(Tree {
            set,
            size,
            join: Some((probe.clone(), build.clone(), method)),
            cost: probe.cost + build.cost + work + output,
            cross_products: probe.cross_products + build.cross_products + usize::from(!is_linked),
        })
    }

    /// Whether a condition connects the two, and whether an equality does. `None` if joining them
    /// would change the answer.
    fn link(&self, a: Set, b: Set) -> Option<(bool, bool)> {
        let region = self.region;
        match ((region.attachment(a), b), (region.attachment(b), a)) {
            ((Some(_), _), (Some(_), _)) => None,
            ((Some(right), left), _) | (_, (Some(right), left)) => {
                left.covers(right.needs).then_some((true, right.has_key))
            }
            _ if region.classes.iter().any(|it| it.inputs.meets(a) && it.inputs.meets(b)) => {
                Some((true, true))
            }
            _ => Some(region.conditions_between(a, b).fold((false, false), |(_, has_key), it| {
                (true, has_key || it.sides.is_some_and(|sides| separates(sides, a, b)))
            })),
        }
    }

    fn method(&self, set: Set, has_key: bool, is_inner: bool) -> Option<JoinMethod> {
        // To force a method is to ask for that join, so no other may take part of it.
        let mut forced = self.choices.iter().filter(|(_, it)| it.force.is_some()).map(|it| it.0);
        if forced.any(|forced| set.meets(forced) && !set.covers(forced) && !forced.covers(set)) {
            return None;
        }
        let choice = self.choices.iter().find(|(chosen, _)| *chosen == set);
        [JoinMethod::Hash, JoinMethod::Merge, JoinMethod::NestLoop]
            .into_iter()
            .filter(|method| has_key || *method == JoinMethod::NestLoop)
            .filter(|method| is_inner || *method != JoinMethod::Merge)
            .filter(|method| choice.is_none_or(|(_, choice)| choice.allowed().contains(method)))
            .min_by_key(|method| self.settings.disabled.contains(method))
    }
}

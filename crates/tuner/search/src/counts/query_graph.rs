//! A statement's joins as bit sets, which is how the counts and the enumeration address them.

use itertools::Itertools;
use planwright_model::facts::{AttachmentKind, JoinFacts, Key};
use planwright_plan::enumerate::{Links, Set};
use planwright_plan::graph::{JoinGraph, RelationId, RelationSet};
use planwright_plan::tree::Join;

use super::keys::stable_hash;

pub struct QueryGraph {
    pub graph: JoinGraph,
    pub facts: JoinFacts,
    pub links: Links,
    /// The relations with a key in each equivalence class.
    classes: Vec<Set>,
    conditions: Vec<Set>,
    attachments: Vec<AttachedSets>,
}

/// An [`Attachment`](planwright_model::facts::Attachment).
struct AttachedSets {
    kind: AttachmentKind,
    whole: Set,
    needs: Set,
}

/// `None` if a relation is past what a set can hold.
pub fn set_of(relations: &RelationSet) -> Option<Set> {
    let fits = relations.last().is_some_and(|&last| last < Set::CAPACITY);
    fits.then(|| relations.iter().copied().collect())
}

/// The probe side, and the build side.
pub fn sides_of(join: &Join) -> Option<(Set, Set)> {
    set_of(&join.probe).zip(set_of(&join.build))
}

pub fn links_in(graph: &JoinGraph, block: Set) -> Links {
    Links::new(block, graph.edges.iter().filter_map(|&(a, b)| set_of(&[a, b].into())))
}

impl QueryGraph {
    pub fn new(graph: JoinGraph, mut facts: JoinFacts) -> QueryGraph {
        facts.relations.resize_with(graph.relations.len(), Default::default);
        let all: Set = (0..graph.relations.len().min(Set::CAPACITY)).collect();
        let mut classes = Vec::new();
        for (id, relation) in all.iter().zip(&facts.relations) {
            for key in &relation.keys {
                classes.resize(classes.len().max(key.class + 1), Set::EMPTY);
                classes[key.class] = classes[key.class] | Set::of(id);
            }
        }
        let attachments = facts.attachments.iter().filter_map(|it| {
            let (whole, needs) = (set_of(&it.relations)?, set_of(&it.needs)?);
            Some(AttachedSets { kind: it.kind, whole, needs })
        });
        let attachments = attachments.collect();
        let conditions = facts.conditions.iter().filter_map(set_of).collect();
        QueryGraph { links: links_in(&graph, all), graph, facts, classes, conditions, attachments }
    }

    /// The query blocks that join something.
    pub fn blocks(&self) -> Vec<Set> {
        let inputs = self.links.inputs().iter();
        let blocks = inputs.filter_map(|id| set_of(&self.graph.block_of(id)));
        blocks.unique().filter(|block| block.len() > 1).collect()
    }

    pub fn names(&self, set: Set) -> Vec<String> {
        self.graph.names(&set.iter().collect())
    }

    /// The classes with a key in each of the two.
    pub fn shared(&self, a: Set, b: Set) -> impl Iterator<Item = usize> + Clone {
        self.classes.iter().positions(move |members| members.meets(a) && members.meets(b))
    }

    /// Whether a later join will use the key.
    pub fn is_open(&self, class: usize, set: Set) -> bool {
        !set.covers(self.classes[class])
    }

    pub fn key(&self, id: RelationId, class: usize) -> Option<&Key> {
        self.facts.relations[id].keys.iter().find(|key| key.class == class)
    }

    /// Whether something other than an equality of keys is tested where the two meet.
    pub fn has_condition(&self, a: Set, b: Set) -> bool {
        let is_attached = self.attachment(a).or(self.attachment(b)).is_some();
        let is_here = |it: Set| (it.meets(a) && it.meets(b)) || (it.len() == 1 && is_attached);
        self.conditions.iter().any(|&it| (a | b).covers(it) && is_here(it))
    }

    /// How `side` is joined, if not by an inner join.
    pub fn attachment(&self, side: Set) -> Option<AttachmentKind> {
        self.attachments.iter().find(|it| it.whole == side).map(|it| it.kind)
    }

    /// Whether the planner may join the two.
    pub fn may_join(&self, a: Set, b: Set) -> bool {
        self.attachments.iter().all(|&AttachedSets { whole, needs, .. }| {
            [(a, b), (b, a)].into_iter().all(|(side, other)| match whole.covers(side) {
                true => whole.covers(other) || (side == whole && other.covers(needs)),
                false => true,
            })
        })
    }

    /// Equal for the same inner join of the same filtered tables, in any statement.
    pub fn identity(&self, set: Set) -> Option<u64> {
        let is_plain = !self.conditions.iter().any(|it| it.len() > 1 && set.covers(*it))
            && !self.attachments.iter().any(|it| set.len() > 1 && it.whole.meets(set));
        let relation = |id: RelationId| self.facts.relations[id].identity.as_ref();
        let relations: Vec<&String> = set.iter().map(relation).collect::<Option<_>>()?;
        let classes = self.classes.iter().enumerate().filter(|(_, it)| (**it & set).len() > 1);
        let classes = classes.map(|(class, members)| {
            let key = |id| (relation(id), self.key(id, class).map(|key| &key.identity));
            (*members & set).iter().map(key).sorted().collect_vec()
        });
        let parts = || (relations.iter().sorted().collect_vec(), classes.sorted().collect_vec());
        is_plain.then(|| stable_hash(parts()))
    }
}

//! Pairs the atoms of two texts. A pairing gives, for each atom of the second, one of the first.

use std::hash::Hash;
use std::time::{Duration, Instant};

use itertools::Itertools;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::atoms::Text;

/// Only huge texts that differ throughout take this long. They then get a coarser pairing.
const DIFF_LIMIT: Duration = Duration::from_secs(2);
/// Fewer atoms in a row are alike by chance.
const MIN_COPY: usize = 3;
/// Bounds the work on a text that repeats itself.
const MAX_STARTS: usize = 64;

pub type Pairing = Vec<Option<usize>>;

/// The longest common subsequence.
fn in_order<T: Eq + Hash + Ord>(first: &[T], second: &[T]) -> Pairing {
    let (mut pairing, deadline) = (vec![None; second.len()], Instant::now() + DIFF_LIMIT);
    for op in capture_diff_slices_deadline(Algorithm::Myers, first, second, Some(deadline)) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            (0..len).for_each(|at| pairing[new_index + at] = Some(old_index + at));
        }
    }
    pairing
}

/// For two spellings of one statement. Parentheses are paired only if they enclose the same atoms.
pub fn spellings(first: &Text, second: &Text) -> Pairing {
    let others = |text: &Text| {
        text.atoms.iter().positions(|it| !matches!(it.syntax(), "(" | ")")).collect_vec()
    };
    let (ours, theirs) = (others(first), others(second));
    let paired = in_order(
        &ours.iter().map(|&at| &first.atoms[at].key).collect_vec(),
        &theirs.iter().map(|&at| &second.atoms[at].key).collect_vec(),
    );
    let (ours, theirs): (Vec<usize>, Vec<usize>) =
        paired.into_iter().zip(theirs).filter_map(|(our, their)| Some((ours[our?], their))).unzip();
    let (first_marks, second_marks) = (marks(first, &ours, 0), marks(second, &theirs, 1));
    let paired = in_order(&first_marks, &second_marks);
    let is_whole = |at: usize, our: usize| match second.places[at].partner {
        Some(partner) => paired[partner] == first.places[our].partner,
        None => true,
    };
    paired.iter().enumerate().map(|(at, our)| our.filter(|&our| is_whole(at, our))).collect()
}

/// Equal for atoms that are to be paired.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Mark {
    Anchor(usize),
    /// It encloses those anchors, and so many pairs around it enclose the same.
    Parenthesis {
        opens: bool,
        anchors: (usize, usize),
        nesting: usize,
    },
    Unpaired {
        side: u8,
    },
}

/// `anchors` are the atoms that are paired already, in order.
fn marks(text: &Text, anchors: &[usize], side: u8) -> Vec<Mark> {
    let before = |at: usize| anchors.partition_point(|&anchor| anchor < at);
    let enclosed = |open: usize| Some((before(open), before(text.places[open].partner?)));
    let mark = |at: usize| match (anchors.binary_search(&at), text.places[at].partner) {
        (Ok(number), _) => Some(Mark::Anchor(number)),
        (_, Some(partner)) if matches!(text.atoms[at].syntax(), "(" | ")") => {
            let open = at.min(partner);
            let around = std::iter::successors(Some(open), |&it| text.places[it].within);
            let nesting = around.take_while(|&it| enclosed(it) == enclosed(open)).count();
            Some(Mark::Parenthesis { opens: at == open, anchors: enclosed(open)?, nesting })
        }
        _ => None,
    };
    (0..text.atoms.len()).map(|at| mark(at).unwrap_or(Mark::Unpaired { side })).collect()
}

/// Where an atom of a rewrite comes from.
#[derive(Clone, Copy)]
pub struct Source {
    pub atom: usize,
    /// False if it was moved or copied.
    pub is_in_place: bool,
}

/// For a statement and its rewrite, both as the printer gives them.
pub fn sources(old: &Text, new: &Text) -> Vec<Option<Source>> {
    let [old, new] = [old, new].map(|text| text.atoms.iter().map(|it| &*it.key).collect_vec());
    let in_place = in_order(&old, &new);
    let starts = old.windows(MIN_COPY).zip(0..).into_group_map();
    let mut found = Vec::with_capacity(new.len());
    while found.len() < new.len() {
        let at = found.len();
        let run = |from: usize| {
            (old[from..].iter().zip(&new[at..]).take_while(|(a, b)| a == b).count(), from)
        };
        let copies = new.get(at..at + MIN_COPY).and_then(|keys| starts.get(keys));
        let copies = copies.map_or(&[][..], Vec::as_slice).iter().take(MAX_STARTS).rev().copied();
        // The last of the longest wins: the run in place, or else the earliest.
        let longest = copies.chain(in_place[at]).map(run).max_by_key(|&(length, _)| length);
        let Some((length, from)) = longest else {
            found.push(None);
            continue;
        };
        // A run that goes on by chance must not take the start of a longer one that stays in place.
        let gives_way = |step: &usize| {
            let stays = in_place[at + step].filter(|&atom| atom != from + step);
            let rest = length - step;
            stays.is_some_and(|atom| {
                (0..=rest).all(|more| in_place.get(at + step + more) == Some(&Some(atom + more)))
            })
        };
        found.extend((0..(1..length).find(gives_way).unwrap_or(length)).map(|step| {
            let atom = from + step;
            Some(Source { atom, is_in_place: in_place[at + step] == Some(atom) })
        }));
    }
    found
}

//! The words of a rewrite, and the edits that would spell them as the user does.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;

use super::align::{self, Pairing, Source};
use super::atoms::{Atom, Text};
use super::style::Vocabulary;

#[derive(Clone)]
pub struct Word<'a> {
    pub text: Cow<'a, str>,
    pub atom: &'a Atom<'a>,
    /// Whether that is an atom of the user's text, and not of the printed rewrite.
    pub is_edited: bool,
    /// The user's atom that it stands for.
    pub origin: Option<usize>,
    /// False if it is new, moved or copied.
    pub is_in_place: bool,
}

/// Its splices stand or fall together, as two parentheses do.
pub type Edit<'a> = Vec<Splice<'a>>;

pub struct Splice<'a> {
    /// Of the draft's words.
    replaces: Range<usize>,
    words: Vec<Word<'a>>,
    opens: bool,
}

/// A place where the user's text and its printed form differ.
#[derive(Clone)]
struct Hunk {
    user: Range<usize>,
    old: Range<usize>,
    /// Whether what the user adds belongs to the atom after it, and not to the one before.
    opens: bool,
}

pub struct Draft<'a> {
    /// One for each atom of the printed rewrite.
    words: Vec<Word<'a>>,
    /// Each brings back something of the user's: a star, an ordinal, a `CAST`, parentheses.
    pub respellings: Vec<Edit<'a>>,
    /// Each drops the qualifier of one column, throughout one query.
    pub bare_columns: Vec<Edit<'a>>,
}

impl<'a> Draft<'a> {
    /// `old` is the user's text as the printer gives it, and `new` is its rewrite.
    pub fn new(user: &'a Text, old: &Text, new: &'a Text) -> Draft<'a> {
        let (origins, sources) = (align::spellings(user, old), align::sources(old, new));
        let vocabulary = Vocabulary::of(user, new);
        let word = |(at, source): (usize, &Option<Source>)| {
            let (atom, origin) = (&new.atoms[at], source.and_then(|it| origins[it.atom]));
            let text = match origin.map(|it| &user.atoms[it]).filter(|it| it.means_the_same(atom)) {
                Some(written) => written.text.into(),
                None => vocabulary.spell(at).into(),
            };
            let is_in_place = source.is_some_and(|it| it.is_in_place);
            Word { text, atom, is_edited: false, origin, is_in_place }
        };
        let words = sources.iter().enumerate().map(word).collect_vec();
        let mut uses = vec![Vec::new(); old.atoms.len()];
        for (at, source) in sources.iter().enumerate() {
            source.iter().for_each(|source| uses[source.atom].push(at));
        }
        let merge = Merge { user, new, sources, uses };
        let groups = linked(user, old, hunks(user, &origins));
        let respellings = groups.iter().flat_map(|group| merge.edits(group)).collect();
        Draft { bare_columns: bare_columns(user, old, new, &origins, &words), respellings, words }
    }

    /// A splice that overlaps an earlier or a larger one is left out.
    pub fn words(&self, edits: &[&Edit<'a>]) -> Vec<Word<'a>> {
        let splices = edits.iter().copied().flatten().sorted_by_key(|it| {
            let (Range { start, end }, first) = (it.replaces.clone(), it.words.first());
            (start, start < end, Reverse(end), it.opens, first.map(|it| (!it.is_edited, it.origin)))
        });
        let (mut words, mut copied) = (Vec::new(), 0);
        for Splice { replaces, words: new, .. } in splices {
            if copied <= replaces.start {
                words.extend(self.words[copied..replaces.start].iter().chain(new).cloned());
                copied = replaces.end;
            }
        }
        words.extend_from_slice(&self.words[copied..]);
        words
    }
}

fn hunks(user: &Text, origins: &Pairing) -> Vec<Hunk> {
    let paired = origins.iter().enumerate().filter_map(|(old, user)| Some(((*user)?, old)));
    let (mut hunks, mut from) = (Vec::new(), (0, 0));
    for to in paired.chain([(user.atoms.len(), origins.len())]) {
        let (added, old) = (from.0..to.0, from.1..to.1);
        from = (to.0 + 1, to.1 + 1);
        if !old.is_empty() {
            hunks.push(Hunk { user: added, old, opens: false });
            continue;
        }
        // Each parenthesis whose partner is elsewhere is a hunk, with any word that it follows.
        let (mut start, mut opens) = (added.start, false);
        for at in added.clone() {
            let partner = user.places[at].partner.filter(|it| !added.contains(it));
            if partner.is_some() || at + 1 == added.end {
                opens |= partner > Some(at) || matches!(user.atoms[at].syntax(), "inner" | "as");
                hunks.push(Hunk { user: start..at + 1, old: old.clone(), opens });
                start = at + 1;
            }
        }
    }
    hunks
}

/// Groups the hunks that hold the two ends of a pair of parentheses, or the parts of one `CAST`.
fn linked(user: &Text, old: &Text, hunks: Vec<Hunk>) -> Vec<Vec<Hunk>> {
    let holder = |side: fn(&Hunk) -> &Range<usize>, atom: usize| {
        let at = hunks.partition_point(|it| side(it).end <= atom);
        Some(at).filter(|&at| hunks.get(at).is_some_and(|it| side(it).contains(&atom)))
    };
    let opening = |at: usize| match user.places[at].within {
        Some(open @ 1..) if [open - 1, at].map(|it| user.atoms[it].syntax()) == ["cast", "as"] => {
            Some(open)
        }
        _ => user.places[at].partner,
    };
    // Each hunk points to an earlier one of its group, or to itself.
    let mut parents = (0..hunks.len()).collect_vec();
    let root = |parents: &[usize], mut at: usize| {
        while parents[at] != at {
            at = parents[at];
        }
        at
    };
    for (at, hunk) in hunks.iter().enumerate() {
        let ours = hunk.user.clone().filter_map(|atom| holder(|it| &it.user, opening(atom)?));
        let theirs =
            hunk.old.clone().filter_map(|atom| holder(|it| &it.old, old.places[atom].partner?));
        for other in ours.chain(theirs) {
            let (one, two) = (root(&parents, at), root(&parents, other));
            parents[one.max(two)] = one.min(two);
        }
    }
    let groups = hunks.iter().enumerate().map(|(at, it)| (root(&parents, at), it.clone()));
    groups.into_group_map().into_iter().sorted_by_key(|it| it.0).map(|it| it.1).collect()
}

struct Merge<'a> {
    user: &'a Text<'a>,
    new: &'a Text<'a>,
    sources: Vec<Option<Source>>,
    /// For each atom of the old text, where the new one has it.
    uses: Vec<Vec<usize>>,
}

impl<'a> Merge<'a> {
    /// One for each place where the rewrite has all that the hunks replace or lean on.
    fn edits(&self, hunks: &[Hunk]) -> Vec<Edit<'a>> {
        let is_pair = hunks.len() == 2 && hunks.iter().all(|it| it.user.len() == 1);
        let sites = hunks.iter().map(|it| self.sites(it, is_pair)).collect_vec();
        let edit = |first: &(Range<usize>, usize)| {
            let mut from = first.0.start;
            let within = |atom: usize| self.new.places[atom].within;
            let splices = hunks.iter().zip(&sites).map(|(hunk, sites)| {
                let later = &sites[sites.partition_point(|it| it.0.start < from)..];
                // What replaces the end of a call may begin inside its parentheses.
                let may_be_deeper = hunks.len() > 2 || !hunk.old.is_empty();
                let (replaces, atom) =
                    later.first().filter(|it| may_be_deeper || within(it.1) == within(first.1))?;
                from = replaces.end;
                Some(self.splice(hunk, replaces.clone(), *atom))
            });
            splices.collect::<Option<Edit>>()
        };
        sites[0].iter().filter_map(edit).collect()
    }

    /// What the hunk may replace in the rewrite, in order, each with the atom by which it was found.
    fn sites(&self, hunk: &Hunk, may_lean_outwards: bool) -> Vec<(Range<usize>, usize)> {
        let uses = |atom: usize| self.uses.get(atom).into_iter().flatten().copied();
        let Range { start, end } = hunk.old;
        if start < end {
            let source = |at: usize| Some(self.sources.get(at)?.as_ref()?.atom);
            let is_whole =
                |&at: &usize| (start..end).zip(at..).all(|it| source(it.1) == Some(it.0));
            return uses(start).filter(is_whole).map(|at| (at..at + end - start, at)).collect();
        }
        let before_next = uses(start).map(|at| (at..at, at)).collect_vec();
        let after_last = uses(start.wrapping_sub(1)).map(|at| (at + 1..at + 1, at)).collect_vec();
        let [own, other] =
            if hunk.opens { [before_next, after_last] } else { [after_last, before_next] };
        // Parentheses around a condition outlive its first or last part.
        if own.is_empty() && may_lean_outwards { other } else { own }
    }

    fn splice(&self, hunk: &Hunk, replaces: Range<usize>, found_by: usize) -> Splice<'a> {
        let is_in_place = self.sources[found_by].is_some_and(|it| it.is_in_place);
        let word = |at: usize| {
            let atom = &self.user.atoms[at];
            Word { text: atom.text.into(), atom, is_edited: true, origin: Some(at), is_in_place }
        };
        Splice { replaces, words: hunk.user.clone().map(word).collect(), opens: hunk.opens }
    }
}

/// A column is written as the user wrote it there. A new one is bare if the user always writes it
/// so, unless it belongs to an outer query or to a new relation.
fn bare_columns<'a>(
    user: &'a Text,
    old: &Text,
    new: &Text,
    origins: &Pairing,
    words: &[Word<'a>],
) -> Vec<Edit<'a>> {
    let columns = old.atoms.iter().zip(origins).filter_map(|(atom, origin)| {
        Some(((atom.qualifier()?, &atom.key), &user.atoms[(*origin)?]))
    });
    let spellings = columns.into_group_map();
    let placed = || new.atoms.iter().zip(&new.places);
    let named: HashSet<_> = placed().map(|(atom, place)| (place.query, &*atom.key)).collect();
    let column = |at: usize| {
        let (word, query) = (&words[at], new.places[at].query);
        let qualifier = word.atom.qualifier()?;
        let is_local = named.contains(&(query, &*qualifier));
        let is_bare = |written: &Atom| written.parts.len() == 1;
        let written = match word.origin.map(|it| &user.atoms[it]) {
            Some(written) if written.qualifier().as_ref() == Some(&qualifier) => written,
            Some(written) if is_bare(written) && (is_local || word.is_in_place) => written,
            Some(_) => return None,
            None => {
                let all = spellings.get(&(qualifier.clone(), &word.atom.key))?;
                *all.first().filter(|_| is_local && all.iter().all(|it| is_bare(it)))?
            }
        };
        let words = vec![Word { text: written.text.into(), ..word.clone() }];
        let splice = Splice { replaces: at..at + 1, words, opens: false };
        (written.text != word.text).then_some(((query, qualifier, &word.atom.key), splice))
    };
    let groups = (0..words.len()).filter_map(column).into_group_map();
    // A name that one query takes from two relations is likely to fail, so those are tried last.
    let relations =
        placed().filter_map(|(it, place)| Some(((place.query, &it.key), it.qualifier()?)));
    let relations = relations.unique().map(|it| it.0).counts();
    let sorted = groups.into_iter().sorted_by_key(|((query, _, name), splices)| {
        (relations.get(&(*query, *name)) > Some(&1), splices[0].replaces.start)
    });
    sorted.map(|(_, splices)| splices).collect()
}

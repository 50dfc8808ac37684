//! Finds a place for each of the user's comments, so that none is lost or repeated.

use planwright_base::lexer::tokens;

use super::atoms::Text;
use super::respell::Word;

pub struct Comment<'a> {
    pub text: &'a str,
    pub has_own_line: bool,
}

pub struct Comments<'a> {
    /// For each word, whether the gap before its origin is written there with its comments.
    pub stay: Vec<bool>,
    /// For each word and for the end, the comments before it that have lost their own gap.
    pub strays: Vec<Vec<Comment<'a>>>,
}

/// Whether the user's text has the word after the same one as here.
pub fn follows_on(words: &[Word], at: usize) -> bool {
    at > 0
        && words[at].origin.is_some()
        && words[at - 1].origin.map(|it| it + 1) == words[at].origin
}

impl<'a> Comments<'a> {
    pub fn of(user: &Text<'a>, words: &[Word]) -> Comments<'a> {
        // Of an atom's uses, the best is one that has its gap, then one in place, then the first.
        let mut homes: Vec<Option<usize>> = vec![None; user.atoms.len()];
        let rank = |at: usize| (follows_on(words, at), words[at].is_in_place);
        for (at, word) in words.iter().enumerate() {
            if let Some(origin) = word.origin
                && homes[origin].is_none_or(|home| rank(at) > rank(home))
            {
                homes[origin] = Some(at);
            }
        }
        let mut stay = vec![false; words.len()];
        let mut strays = Vec::from_iter((0..=words.len()).map(|_| Vec::new()));
        let mut after_last = 0;
        // What comes before the first atom stays there.
        for (origin, atom) in user.atoms.iter().enumerate().skip(1) {
            after_last = homes[origin - 1].map_or(after_last, |at| at + 1);
            if let Some(home) = homes[origin].filter(|&it| follows_on(words, it)) {
                stay[home] = true;
                continue;
            }
            for comment in tokens(atom.gap) {
                let has_own_line = atom.gap[..comment.start].contains('\n');
                let is_comma = words.get(after_last).is_some_and(|it| it.text == ",");
                let at = homes[origin].filter(|_| has_own_line);
                let at = at.unwrap_or(after_last + usize::from(is_comma));
                strays[at].push(Comment { text: comment.text, has_own_line });
            }
        }
        Comments { stay, strays }
    }
}

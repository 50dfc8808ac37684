//! Gives a rewrite the user's own spelling, so that its diff shows only what the rules changed.
//!
//! It is a merge of three texts. The user's statement and its printed form differ only in spelling,
//! and that form and the printed rewrite differ only in substance. Each difference of the first
//! kind is carried over to the rewrite, and kept if the text still binds to the same tree.

mod align;
mod atoms;
mod comments;
mod layout;
mod outline;
mod respell;
mod style;
#[cfg(test)]
mod tests;

use planwright_plan::hint::with_hint;

use self::atoms::Text;
use self::respell::{Draft, Edit};
use crate::context::Context;
use crate::{bind, print};

/// The atoms that may be bound in all, to try edits. Those that are not tried by then are left out.
const MAX_ATOMS_BOUND: usize = 100_000;

/// `printed` is a rewrite of `original`, as the printer gives it.
pub fn restore(cx: &Context, original: &str, printed: &str) -> String {
    // A hint names the relations of the old text.
    merge(cx, &with_hint(original, ""), printed).unwrap_or_else(|| printed.to_owned())
}

fn merge(cx: &Context, original: &str, printed: &str) -> Option<String> {
    let wanted = bind::statement(cx, printed).ok()?.canonical();
    let is_same = |sql: &str| bind::statement(cx, sql).is_ok_and(|it| it.canonical() == wanted);
    let reprinted = print::select(cx, &bind::statement(cx, original).ok()?);
    let [user, old, new] = [original, &reprinted, printed].map(Text::of);
    let draft = Draft::new(&user, &old, &new);
    let mut kept = Kept { edits: Vec::new(), trials: MAX_ATOMS_BOUND / new.atoms.len().max(1) };
    let is_sound = |edits: &[&_]| is_same(&layout::on_one_line(&user, &draft.words(edits)));
    let failed = kept.add(&Vec::from_iter(&draft.respellings), &is_sound);
    kept.add(&Vec::from_iter(&draft.bare_columns), &is_sound);
    // Some need a bare column, or a later edit.
    kept.add(&failed, &is_sound);
    Some(layout::like(&user, &draft.words(&kept.edits))).filter(|sql| is_same(sql))
}

struct Kept<'e, 'a> {
    edits: Vec<&'e Edit<'a>>,
    trials: usize,
}

impl<'e, 'a> Kept<'e, 'a> {
    /// Most edits are sound, so they are tried together, and halved only if they fail. Gives those
    /// that failed.
    fn add(
        &mut self,
        edits: &[&'e Edit<'a>],
        is_sound: &dyn Fn(&[&Edit<'a>]) -> bool,
    ) -> Vec<&'e Edit<'a>> {
        if edits.is_empty() || self.trials == 0 {
            return Vec::new();
        }
        self.trials -= 1;
        self.edits.extend(edits);
        if is_sound(&self.edits) {
            return Vec::new();
        }
        self.edits.truncate(self.edits.len() - edits.len());
        match edits.split_at(edits.len() / 2) {
            ([], _) => edits.to_vec(),
            (first, second) => [self.add(first, is_sound), self.add(second, is_sound)].concat(),
        }
    }
}

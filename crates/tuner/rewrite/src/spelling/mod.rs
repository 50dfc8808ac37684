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
    let mut trials = MAX_ATOMS_BOUND / new.atoms.len().max(1);
    let mut kept: Vec<&Edit> = Vec::new();
    // Most edits are sound, so they are tried together, and halved only if they fail.
    let mut untried = vec![&draft.bare_columns[..], &draft.respellings[..]];
    while let Some(edits) = untried.pop().filter(|_| trials > 0) {
        trials -= 1;
        let before = kept.len();
        kept.extend(edits);
        if !is_same(&layout::on_one_line(&user, &draft.words(&kept))) {
            kept.truncate(before);
            if edits.len() > 1 {
                let (first, second) = edits.split_at(edits.len() / 2);
                untried.extend([second, first]);
            }
        }
    }
    Some(layout::like(&user, &draft.words(&kept))).filter(|sql| is_same(sql))
}

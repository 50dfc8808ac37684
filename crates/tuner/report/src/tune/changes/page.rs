//! The changes, for a page.

use planwright_model::change::Change;
use planwright_store::{ChangeSet, History, ProvenChange};

use super::{Listing, OTHERS, Totals, UNTESTED, commands_to_prove, proven_together};
use crate::Values;
use crate::page::{Block, Section};
use crate::redact::{ChangeRedactor, for_report};

pub(crate) struct Changes<'a> {
    pub set: &'a ChangeSet,
    redactor: ChangeRedactor,
}

impl<'a> Changes<'a> {
    pub fn of(history: &'a History, values: Values) -> Changes<'a> {
        let outcomes = history.statements.iter().filter_map(|it| it.outcome.as_ref());
        let hidden = outcomes.filter(|_| values == Values::Hidden);
        Changes { set: &history.changes, redactor: ChangeRedactor::new(hidden, for_report) }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.set.warnings.iter().map(|it| format!("Warning: {}", self.redactor.prose(&it.message)))
    }

    pub fn recommended(&self, totals: &Totals) -> Option<Section> {
        let how = format!(
            "They were {}. Make them in this order, or with the migration that planwright export \
             --as migration writes.",
            proven_together(self.set)
        );
        let opening = [totals.in_words(self.set), how].map(Block::text);
        Section::of(
            "Recommended changes",
            opening.into_iter().chain(self.proven(&self.set.changes)),
        )
    }

    pub fn untested(&self) -> Option<Section> {
        self.set.untested.first()?;
        let commands = Block::code(&commands_to_prove(self.set, None).join("\n"));
        let closing = [Block::text("To prove them:"), commands];
        let all =
            self.set.untested.iter().map(|it| Listing::untested(it, usize::MAX, &self.redactor));
        let listed = all.flat_map(|it| blocks(it, false));
        let blocks = [Block::text(UNTESTED)].into_iter().chain(listed).chain(closing);
        Section::of("Untested candidates", blocks)
    }

    pub fn others(&self) -> Option<Section> {
        let listed = self.proven(&self.set.other_changes);
        let opening = listed.first().map(|_| Block::text(OTHERS));
        Section::of("Changes that only other fixes need", opening.into_iter().chain(listed))
    }

    pub fn rejected(&self) -> Option<Section> {
        let all = Listing::rejected(self.set, &self.redactor);
        let opening = all.first().map(|_| Block::text("They were tried, and are not offered."));
        let listed = all.into_iter().flat_map(|it| blocks(it, false));
        Section::of("Rejected changes", opening.into_iter().chain(listed))
    }

    /// `None` if one would not run as it is shown, or would lock a partitioned table meanwhile.
    pub fn to_copy(&self, changes: &[&Change]) -> Option<Block> {
        let listing = Listing::new(changes.iter().copied(), Vec::new(), &self.redactor);
        let is_partitioned = changes.iter().filter_map(|it| it.index()).any(|it| it.is_partitioned);
        (!listing.is_blanked && !is_partitioned)
            .then(|| Block::to_copy(&listing.sql.join("\n"), "Copy"))
    }

    /// What one fix needs.
    pub fn needed(&self, needs: &[Change]) -> Vec<Block> {
        blocks(Listing::new(needs, Vec::new(), &self.redactor), false)
    }

    fn proven(&self, changes: &[ProvenChange]) -> Vec<Block> {
        let listing = |proven: &ProvenChange| {
            let mut listing = Listing::proven(proven, usize::MAX, &self.redactor);
            listing.facts.extend(proven.change.undo().map(|sql| ("Undo", sql + ";")));
            blocks(listing, true)
        };
        changes.iter().flat_map(listing).collect()
    }
}

fn blocks(Listing { sql, is_blanked, mut facts }: Listing, may_copy: bool) -> Vec<Block> {
    let code = match may_copy && !is_blanked {
        true => Block::to_copy(&sql.join("\n"), "Copy change"),
        false => Block::code(&sql.join("\n")),
    };
    facts.extend(is_blanked.then(|| ("Values", "left out; --show-values shows them".to_owned())));
    let code = (!sql.is_empty()).then_some(code);
    code.into_iter().chain((!facts.is_empty()).then(|| Block::facts(facts))).collect()
}

//! Finds the rows that a statement needs: one for each query id that it is sent under.
//!
//! An id is used only if a spelling of the statement gives it here, and has the two plans that were
//! raced. The same text may have another id because it reads another schema's tables.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_model::backend::BackendError;
use planwright_model::hint_table::{Slot, Spelling};
use planwright_model::statement::Statement;
use planwright_model::traffic::Values;

use super::Lookup;
use super::layout::Layout;
use super::planner::{HintFrom, plan};
use super::spellings::Speller;
use super::text_key::{kept_literals, key_on_server};
use crate::link::Link;
use crate::survey::if_permitted;

const MAX_SAMPLES: usize = 8;
/// For the ids that the usual spellings do not give.
const SEARCH_TIME: Duration = Duration::from_secs(5);
/// So that a busy server finds the likely ones too.
const MIN_TRIES: usize = 128;
const MAX_GUESSED_LIST: usize = 100;

/// What the application was seen to send.
pub struct Observed {
    pub ids: BTreeSet<i64>,
    /// `None` if the lists must keep their lengths.
    pub list_lengths: Option<Vec<Vec<usize>>>,
}

/// The outlines of the default plan and of the hinted one.
type Raced = [String; 2];

pub struct Finder<'a> {
    pub link: &'a mut Link,
    pub lookup: &'a Lookup,
    pub hint: &'a str,
}

impl Finder<'_> {
    /// Without `observed`, only the statement as written.
    pub fn find(
        &mut self,
        statement: &Statement,
        types: &[String],
        observed: Option<Observed>,
    ) -> Result<Vec<Slot>, BackendError> {
        let mut spellers = Vec::new();
        for sample in statement.samples.iter().take(MAX_SAMPLES) {
            let speller = Speller::new(&statement.sql, types, sample);
            let [plain, hinted] = [HintFrom::Nowhere, HintFrom::Client(self.hint)]
                .map(|from| plan(self.link, self.lookup, &speller.as_written(), (from, false)));
            let (plain, hinted) = (plain?, hinted?);
            spellers.push((speller, hinted.query_id, [plain.outline, hinted.outline]));
        }
        // Only a sample whose plan the hint changes can show that the row is read.
        spellers.sort_by_key(|(.., [plain, hinted])| plain == hinted);
        let Some((first, query_id, raced)) = spellers.first() else { return Ok(Vec::new()) };
        let mut found = vec![(*query_id, first.as_written())];
        if let Some(mut observed) = observed {
            for (speller, _, raced) in &spellers {
                for spelling in speller.usual(&speller.list_lengths()) {
                    found.extend(self.id_of(&spelling, raced)?.map(|id| (id, spelling)));
                }
            }
            observed.ids.retain(|id| found.iter().all(|it| it.0 != *id));
            let is_made_up = statement.traffic.values == Values::MadeUp;
            found.extend(self.search((first, is_made_up), raced, observed)?);
        }
        let slots: Vec<Slot> =
            found.into_iter().map(|(id, it)| self.slots(id, it)).flatten_ok().try_collect()?;
        // A key that keeps a sample's value would fit no other call, and show that value to all.
        let own = slots.first().map(|it| kept_literals(&it.key)).unwrap_or_default();
        let is_by_text = self.lookup.is_by_text();
        let slots = slots.into_iter().filter(|it| !is_by_text || kept_literals(&it.key) == own);
        Ok(slots.unique_by(|slot| (slot.key.clone(), slot.query_id)).collect())
    }

    /// An id is a hash, so the spelling behind it can only be guessed.
    fn search(
        &mut self,
        (speller, is_made_up): (&Speller, bool),
        raced: &Raced,
        Observed { mut ids, list_lengths }: Observed,
    ) -> Result<Vec<(i64, Spelling)>, BackendError> {
        let lists = speller.list_lengths().len();
        let may_guess = lists > 0 && list_lengths.is_some();
        let seen = list_lengths.into_iter().flatten().flat_map(|lengths| speller.usual(&lengths));
        let guessed = (1..=MAX_GUESSED_LIST).filter(|_| may_guess);
        let guessed = guessed.flat_map(|length| speller.usual(&vec![length; lists]));
        let retyped = is_made_up.then(|| speller.retyped()).into_iter().flatten();
        let (end, mut found) = (Instant::now() + SEARCH_TIME, Vec::new());
        for (tried, spelling) in seen
            .chain(retyped.interleave(speller.unusual().interleave(guessed)))
            .unique()
            .enumerate()
        {
            if ids.is_empty() || (tried >= MIN_TRIES && Instant::now() > end) {
                break;
            }
            let id = self.id_of(&spelling, raced)?.filter(|id| ids.remove(id));
            found.extend(id.map(|id| (id, spelling)));
        }
        Ok(found)
    }

    /// `None` if the server turns the spelling down, or gives it another plan with the hint or without.
    fn id_of(&mut self, spelling: &Spelling, raced: &Raced) -> Result<Option<i64>, BackendError> {
        let mut id = None;
        for (from, outline) in [HintFrom::Nowhere, HintFrom::Client(self.hint)].iter().zip(raced) {
            let planned = if_permitted(plan(self.link, self.lookup, spelling, (*from, false)))?;
            let Some(planned) = planned.filter(|it| it.outline == *outline) else {
                return Ok(None);
            };
            id = Some(planned.query_id);
        }
        Ok(id)
    }

    fn slots(&mut self, query_id: i64, spelling: Spelling) -> Result<Vec<Slot>, BackendError> {
        let key = match self.lookup {
            Lookup::Table(Layout::ById) => query_id.to_string(),
            Lookup::Stash(stash) => stash.key(query_id),
            Lookup::Table(Layout::ByText) => key_on_server(self.link, &spelling.sql)?,
        };
        let ended = self.lookup.is_by_text().then(|| {
            let spelling = Spelling { sql: format!("{};", spelling.sql), ..spelling.clone() };
            Slot { key: format!("{key};"), query_id, spelling }
        });
        Ok([Slot { key, query_id, spelling }].into_iter().chain(ended).collect())
    }
}

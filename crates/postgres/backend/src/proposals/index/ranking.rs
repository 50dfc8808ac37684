//! Picks the candidates that are worth the seconds of a build.

use itertools::Itertools;
use planwright_model::change::Proposal;

use super::access::Access;
use super::candidate::{Candidate, Waste};
use super::{btree, cost, methods};

const MAX_PROPOSALS: usize = 8;
/// The share of a table's work that an index must be expected to save.
const MIN_GAIN: f64 = 0.25;
const MIN_PROMISE: f64 = 0.01;
/// Each further candidate for one table counts for less, so that other tables get their turn.
const NEXT_CANDIDATE: f64 = 0.8;
const DOUBTFUL: f64 = 0.5;
const MAX_TABLES_TOGETHER: usize = 4;
/// Indexes on several tables take longer to build, so the best single one goes first.
const TOGETHER: f64 = 0.95;

struct Ranked {
    proposal: Proposal,
    opens_a_path: bool,
}

/// `work` is that of all the plan's scans.
pub fn proposals(accesses: &[Access], work: f64) -> Vec<Proposal> {
    let by_table = accesses.iter().map(|access| for_access(access, work)).collect_vec();
    let paths = by_table.iter().filter_map(|ranked| ranked.iter().find(|it| it.opens_a_path));
    let together = together(paths.map(|it| &it.proposal));
    let mut all = by_table.into_iter().flatten().map(|it| it.proposal).collect_vec();
    all.retain(|it| it.promise >= MIN_PROMISE);
    all.extend(together);
    all.sort_by(|one, other| other.promise.total_cmp(&one.promise));
    all.into_iter().unique_by(|it| it.changes.clone()).take(MAX_PROPOSALS).collect()
}

/// The likeliest first.
fn for_access(access: &Access, all_work: f64) -> Vec<Ranked> {
    let candidates = btree::candidates(access).into_iter().chain(methods::candidates(access));
    let rank = |it: Candidate| {
        Some(Ranked {
            proposal: proposal(&it, access, all_work)?,
            opens_a_path: it.opens_a_path(access),
        })
    };
    let sorted = candidates
        .filter_map(rank)
        .sorted_by(|one, other| other.proposal.promise.total_cmp(&one.proposal.promise));
    let mut ranked = sorted.unique_by(|it| it.proposal.changes.clone()).collect_vec();
    for (ranked, earlier) in ranked.iter_mut().zip(0..) {
        ranked.proposal.promise *= NEXT_CANDIDATE.powi(earlier);
    }
    ranked
}

fn proposal(candidate: &Candidate, access: &Access, all_work: f64) -> Option<Proposal> {
    let sort = cost::SORTED_ROW * access.kept * access.source.rows * access.lookups[0].times;
    let (scans, sort) = match candidate.waste {
        // Stopping early saves the scans of the other tables too.
        Waste::SortUnderLimit { unread } => (access.work + unread * (all_work - access.work), sort),
        Waste::Sort => (access.work, sort),
        _ => (access.work, 0.0),
    };
    let (gain, share) = (1.0 - candidate.cost / (scans + sort).max(1.0), scans / all_work);
    let missing = candidate.shapes.iter().filter(|shape| !shape.exists(access)).collect_vec();
    if gain < MIN_GAIN || missing.is_empty() {
        return None;
    }
    let changes: Vec<_> = missing.iter().map(|it| it.changes(access)).collect::<Option<_>>()?;
    Some(Proposal {
        changes: changes.concat().into_iter().unique().sorted_by_key(|it| it.stage()).collect(),
        why: candidate.why(access),
        caveats: missing.iter().flat_map(|shape| shape.caveats(access)).unique().collect(),
        promise: (gain * share).min(1.0) * if candidate.is_doubtful { DOUBTFUL } else { 1.0 },
    })
}

/// The planner may turn to lookups only once each table on the way has its index.
fn together<'a>(best: impl Iterator<Item = &'a Proposal>) -> Option<Proposal> {
    let sorted = best.sorted_by(|one, other| other.promise.total_cmp(&one.promise));
    let parts = sorted.unique_by(|it| &it.changes).take(MAX_TABLES_TOGETHER).collect_vec();
    let [first, _, ..] = parts[..] else { return None };
    let changes = parts.iter().flat_map(|it| it.changes.clone()).unique();
    (first.promise >= MIN_PROMISE).then(|| Proposal {
        changes: changes.sorted_by_key(|it| it.stage()).collect(),
        why: parts.iter().map(|it| &it.why).unique().join("; "),
        caveats: parts.iter().flat_map(|it| it.caveats.clone()).unique().collect(),
        promise: first.promise * TOGETHER,
    })
}

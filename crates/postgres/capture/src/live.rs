//! The workload of `tune` when it is given none: one role's heaviest queries, by `pg_stat_statements`.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::BackendError;
use planwright_postgres_client::Connection;

use super::{Capture, Filter, LeftOut, read_statistics};

/// The lightest queries are left out as long as they take no more than this share together.
const TAIL_SHARE: f64 = 0.01;
/// Those that read the application's tables, and so count as read time.
const QUERIES: [LeftOut; 5] =
    [LeftOut::BelowTop, LeftOut::Rare, LeftOut::LocksRows, LeftOut::Password, LeftOut::Unreadable];

pub struct Live {
    pub capture: Capture,
    /// `None` if only roles that have been dropped sent queries.
    pub role: Option<String>,
    /// Each with the time of its queries, the heaviest first.
    pub other_roles: Vec<(String, f64)>,
}

/// A run has one role and its settings, so it takes that of `role`, or else of the heaviest.
pub fn read_live(
    connection: &mut Connection,
    role: Option<&str>,
    top: usize,
) -> Result<Live, BackendError> {
    let all = read_statistics(connection, &Filter::default(), top)?;
    let roles = all.query_ms_by_role.clone().into_iter();
    let mut other_roles = roles.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
    let role = role.map(str::to_owned).or_else(|| other_roles.first().map(|it| it.0.clone()));
    other_roles.retain(|it| Some(&it.0) != role.as_ref());
    let mut capture = match &role {
        Some(role) if !other_roles.is_empty() => {
            let filter = Filter { users: vec![role.clone()], ..Filter::default() };
            read_statistics(connection, &filter, top)?
        }
        _ => all,
    };
    if capture.queries.is_empty() {
        return Err(BackendError::Refused(nothing_to_tune(role.as_deref(), &other_roles)));
    }
    leave_out_tail(&mut capture);
    Ok(Live { capture, role, other_roles })
}

fn nothing_to_tune(role: Option<&str>, other_roles: &[(String, f64)]) -> Problem {
    match role.zip(other_roles.first()) {
        Some((role, (heaviest, _))) => Problem::new(
            format!("pg_stat_statements has no query that {role} sent to this database"),
            format!("leave out --role, to tune those of {heaviest}"),
        ),
        None => Problem::new(
            "pg_stat_statements has no query to tune for this database",
            "let the application run for a while, and name the server that it reads from: a \
             replica counts only its own queries. Or name SQL files to tune",
        ),
    }
}

fn leave_out_tail(capture: &mut Capture) {
    let time = |capture: &Capture| capture.queries.last().and_then(|it| it.total_ms);
    let mut left = TAIL_SHARE * capture.queries.iter().filter_map(|it| it.total_ms).sum::<f64>();
    while let Some(ms) = time(capture).filter(|&ms| ms < left)
        && let Some(query) = capture.queries.pop()
    {
        left -= ms;
        let calls = capture.left_out.entry(LeftOut::BelowTop).or_default();
        *calls = calls.saturating_add(query.calls);
        *capture.left_out_ms.entry(LeftOut::BelowTop).or_default() += ms;
    }
}

impl Live {
    /// Without those about the files, which nobody has to read or edit.
    pub fn warnings(&self) -> Vec<Warning> {
        let is_about_files = [WarningCode::NeedsValues, WarningCode::PersonalData];
        self.capture
            .warnings
            .iter()
            .filter(|it| !is_about_files.contains(&it.code))
            .cloned()
            .collect()
    }

    pub fn covered_ms(&self) -> f64 {
        self.capture.queries.iter().filter_map(|it| it.total_ms).sum()
    }

    /// The time of the role's other queries, by reason.
    pub fn left_out_ms(&self) -> impl Iterator<Item = (LeftOut, f64)> {
        QUERIES.into_iter().filter_map(|why| Some((why, *self.capture.left_out_ms.get(&why)?)))
    }

    /// Of all queries in this database whose text could be read.
    pub fn read_ms(&self) -> f64 {
        let others = self.other_roles.iter().map(|it| it.1);
        self.covered_ms() + self.left_out_ms().map(|it| it.1).chain(others).sum::<f64>()
    }
}

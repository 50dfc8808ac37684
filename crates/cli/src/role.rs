//! Finds the application's role in a captured workload or in a lock.

use std::collections::BTreeMap;

use planwright_model::statement::Statement;
use planwright_store::Lock;

use crate::database::Access;

impl Access {
    /// With the role that sent most of the workload, unless `--role` names another.
    pub fn for_workload(&self, statements: &[Statement]) -> Access {
        let weight = |it: &Statement| match it.traffic.recorded {
            Some(recorded) => recorded.microseconds as f64,
            None => it.traffic.weight(),
        };
        let senders = statements.iter().flat_map(|statement| {
            // A statement's time counts for the role that takes most of it.
            let weights = [weight(statement)].into_iter().chain(std::iter::repeat(0.0));
            statement.traffic.roles.iter().zip(weights)
        });
        self.among(senders)
    }

    /// With the role that most of the named fixes were proven for, unless `--role` names another.
    pub fn for_lock(&self, lock: &Lock, only: &[String]) -> Access {
        let fixes = lock.all_fixes().filter(|it| only.is_empty() || only.contains(&it.name));
        let roles = fixes.filter(|it| it.environment.backend == "postgres");
        self.among(roles.map(|it| (&it.environment.role, 1.0)))
    }

    fn among<'a>(&self, roles: impl Iterator<Item = (&'a String, f64)>) -> Access {
        let mut sums = BTreeMap::<&String, f64>::new();
        for (role, weight) in roles.filter(|it| self.role.as_ref().is_none_or(|own| own == it.0)) {
            *sums.entry(role).or_default() += weight;
        }
        let heaviest = sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        Access { recorded_role: heaviest.map(|it| it.0.clone()), ..self.clone() }
    }

    /// False if only other roles sent it. Their tables, settings and rows may be others.
    pub fn covers(&self, statement: &Statement) -> bool {
        let roles = &statement.traffic.roles;
        roles.is_empty() || self.recorded_role.as_ref().is_none_or(|role| roles.contains(role))
    }
}

/// A lock of its own lets `export` and `check` find that role too.
pub fn how_to_tune_as(role: &str) -> String {
    let lock = role.replace(|it: char| !it.is_alphanumeric(), "_");
    format!("run tune again with --role {} --lock {lock}.lock", shell_words::quote(role))
}

#[cfg(test)]
mod tests {
    use planwright_model::workload::split;

    use super::*;

    #[test]
    fn the_heaviest_role_is_taken_unless_another_is_named() {
        let captured = |ms: u32, roles: &str| {
            format!("-- time: {ms} ms in all\n-- work: 1 rows and 1 pages\n{roles}\nSELECT {ms};\n")
        };
        let text = captured(5, "-- role: report\n-- role: web")
            + &captured(4, "-- role: web")
            + &captured(3, "-- role: web")
            + &captured(1, "-- role: report")
            + "-- role: shows the menu\nSELECT 0";
        let statements = split("", "", &text);
        let chosen = |role: Option<&str>| {
            let named = Access { role: role.map(str::to_owned), ..Access::default() };
            let access = named.for_workload(&statements);
            let covered = Vec::from_iter(statements.iter().map(|it| access.covers(it)));
            (access.recorded_role, covered)
        };
        assert_eq!(chosen(None), (Some("web".into()), vec![true, true, true, false, true]));
        let report = (Some("report".into()), vec![true, false, false, true, true]);
        assert_eq!(chosen(Some("report")), report);
        assert_eq!(chosen(Some("staging")), (None, vec![true; 5]));
    }
}

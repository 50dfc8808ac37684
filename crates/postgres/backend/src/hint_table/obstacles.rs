//! What can keep the application's sessions from the rows.

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::BackendError;
use planwright_model::hint_table::Obstacle;
use serde::Deserialize;
use serde_json::json;

use super::layout::Layout;
use crate::Postgres;
use crate::analysis::Only;
use crate::survey::{BUILT_INS_ONLY, HINT_TABLE};

#[derive(Deserialize)]
struct Readers {
    /// The application's, quoted.
    role: String,
    is_superuser: bool,
    has_logged_in: bool,
    made_for_role: Option<bool>,
    /// Then this session does not show what the server's own setting is.
    is_made_for_user: bool,
    /// The same two, for pg_hint_plan in `session_preload_libraries`.
    preloaded_for_role: Option<bool>,
    is_preloaded_for_user: bool,
    other_readers: Vec<String>,
}

pub fn find(
    server: &mut Postgres,
    layout: Layout,
    keys: &[&str],
) -> Result<Vec<Obstacle>, BackendError> {
    let shadows = format!(
        "SELECT DISTINCT application_name AS value FROM hint_plan.hints
         WHERE application_name <> '' AND {}::text IN (SELECT json_array_elements_text($1::json))",
        layout.column()
    );
    let shadows = server.link.select(BUILT_INS_ONLY, &shadows, &[json!(keys).to_string()])?;
    let possible = |code, message: String| Obstacle::Possible(Warning::new(code, message));
    let shadows = shadows.into_iter().map(|Only::<String> { value: name }| {
        let message = format!("the application {name} has a row of its own, which comes first");
        possible(WarningCode::Shadowed, message)
    });
    let exact_text = (layout == Layout::ByText && !keys.is_empty()).then(|| {
        let message = "this version finds a row by the exact text, so a call with other white space or comments \
                       around it is not steered, and coverage is unknown; watch the means that check shows";
        possible(WarningCode::ExactText, message.to_owned())
    });
    Ok(readers(server)?.into_iter().chain(shadows).chain(exact_text).collect())
}

/// `None` if the sessions of the application's role read the table.
pub fn readers(server: &mut Postgres) -> Result<Option<Obstacle>, BackendError> {
    let readers: Vec<Readers> = server.link.select(
        BUILT_INS_ONLY,
        include_str!("readers.sql"),
        &[HINT_TABLE.to_owned()],
    )?;
    let session_reads = server.hints.as_ref().is_some_and(|it| it.table_is_on && !it.were_off)
        && !server.link.loads_hints;
    Ok(readers.first().and_then(|it| it.obstacle(session_reads, server.link.loads_hints)))
}

impl Readers {
    fn obstacle(&self, session_reads: bool, we_load: bool) -> Option<Obstacle> {
        let reads = match self.has_logged_in {
            true => session_reads,
            false => self.made_for_role.unwrap_or(session_reads && !self.is_made_for_user),
        };
        let role = &self.role;
        let preloads = self.has_logged_in
            || self.preloaded_for_role.unwrap_or(!we_load && !self.is_preloaded_for_user);
        if reads && preloads {
            None
        } else if reads {
            let message = format!(
                "sessions of {role} read the hint table only if they preload pg_hint_plan, and \
                 nothing shows that they do"
            );
            Some(Obstacle::Possible(Warning::new(WarningCode::HintTablePreload, message)))
        } else if self.is_superuser && !self.other_readers.is_empty() {
            // A superuser is more likely the administrator than the application.
            let message =
                format!("only sessions of {} read the hint table", self.other_readers.join(", "));
            Some(Obstacle::Possible(Warning::new(WarningCode::HintTableReaders, message)))
        } else {
            Some(Obstacle::NotRead(Problem::new(
                format!("sessions of {role} do not read the hint table unless they switch it on"),
                format!(
                    "if that is the application's role, see that it loads pg_hint_plan, and run ALTER ROLE {role} SET {HINT_TABLE} = on"
                ),
            )))
        }
    }
}

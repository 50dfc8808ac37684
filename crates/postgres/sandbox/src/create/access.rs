//! Who may connect to the copy: those who may connect to the source, or else its creator alone.

use planwright_base::problem::WarningCode;
use planwright_postgres_client::Connection;
use serde::Deserialize;

use super::Job;
use crate::error::Result;
use crate::server::Server;
use crate::sql::{self, identifier};

#[derive(Deserialize)]
pub struct Access {
    owner: String,
    connection_limit: i32,
    /// Each privilege, and its grantee as SQL names it.
    grants: Vec<(String, String)>,
    /// Whether `pg_hba.conf` is known to treat all databases alike.
    #[serde(skip)]
    has_uniform_rules: bool,
}

const ACCESS: &str = "
    SELECT pg_get_userbyid(datdba) AS owner, datconnlimit AS connection_limit, ARRAY(
        SELECT json_build_array(privilege_type,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM aclexplode(coalesce(datacl, acldefault('d', datdba)))) AS grants
    FROM pg_database WHERE datname = current_database()";

const HAS_UNIFORM_RULES: &str =
    "SELECT bool_and(error IS NULL AND database <@ '{all,replication}') FROM pg_hba_file_rules";

impl Access {
    pub fn read(db: &mut Connection, server: &Server) -> Result<Access> {
        let has_uniform_rules = server.is_superuser && sql::holds(db, HAS_UNIFORM_RULES, &[])?;
        Ok(Access { has_uniform_rules, ..sql::select_one(db, ACCESS, &[])? })
    }
}

pub fn carry_over(job: &mut Job, admin: &mut Connection) -> Result<()> {
    let Access { owner, connection_limit, grants, has_uniform_rules } = &job.source.access;
    let why_closed = if !job.is_on_same_server() {
        Some("another server has other users")
    } else if !job.has_privileges {
        Some("not all of its objects could keep their owners and privileges")
    } else if !has_uniform_rules {
        Some("pg_hba.conf may have rules for the source's name")
    } else {
        None
    };

    let name = identifier(job.to.database());
    let mut statements = vec![format!("ALTER DATABASE {name} CONNECTION LIMIT {connection_limit}")];
    let is_member = "SELECT pg_has_role(oid, 'USAGE') FROM pg_roles WHERE rolname = $1";
    if job.has_privileges && sql::holds(admin, is_member, &[owner])? {
        let owner = identifier(owner);
        let hand_over = format!(
            "ALTER DATABASE {name} OWNER TO {owner}; REVOKE ALL ON DATABASE {name} FROM {owner};
             GRANT ALL ON DATABASE {name} TO CURRENT_USER"
        );
        sql::attempt(admin, &hand_over)?;
    }
    for (privilege, grantee) in grants.iter().filter(|_| why_closed.is_none()) {
        statements.push(format!("GRANT {privilege} ON DATABASE {name} TO {grantee}"));
    }
    sql::execute_all(admin, &statements)?;
    if let Some(why) = why_closed {
        let message = format!(
            "only its creator and superusers may connect to the copy, since {why}; \
             GRANT CONNECT lets others in"
        );
        job.warn(WarningCode::SandboxClosed, message);
    }
    Ok(())
}

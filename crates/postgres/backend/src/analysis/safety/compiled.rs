//! Which compiled functions, the server's own and those of extensions, are safe to run many times.

use super::references::{Function, Volatility};

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Harmless,
    /// Harmless, but it differs between two runs in one transaction.
    Varies,
    /// Makes a value of a type that only its arguments name.
    MakesAnyType,
    /// Casts an argument of any type to text, as `||` and `quote_literal` do.
    CastsToText,
    /// It may have an effect, for this reason.
    Unknown(&'static str),
    Effect(&'static str),
}

// In these lists `*` stands for any ending.
const VARYING: &str = "random random_normal array_sample array_shuffle gen_random_uuid uuidv4 \
    uuidv7 clock_timestamp statement_timestamp timeofday current_query";

const OPAQUE: &str = "query_to_xml* cursor_to_xml* table_to_xml* schema_to_xml* \
    database_to_xml* ts_stat satisfies_hash_partition fmgr_sql_validator";

const MAKES_ANY_TYPE: &str = "pg_input_is_valid pg_input_error_info array_in domain_in record_in \
    range_in multirange_in";

/// Declared volatile only because they wait, or read what no snapshot covers.
const READERS: &str = "pg_sleep* pg_relation_size pg_table_size pg_indexes_size \
    pg_total_relation_size pg_database_size pg_tablespace_size pg_partition_tree \
    pg_partition_ancestors pg_stat_get_* pg_stat_have_stats pg_lock_status pg_blocking_pids \
    pg_safe_snapshot_blocking_pids pg_prepared_xact pg_is_in_recovery pg_is_wal_replay_paused \
    pg_current_wal_* pg_last_* pg_control_* pg_xact_* txid_status pg_sequence_last_value currval \
    lastval lo_get pg_jit_available pg_collation_actual_version pg_notification_queue_usage \
    pg_database_collation_actual_version pg_get_wait_events";

const EFFECTS: [(&str, &str); 6] = [
    ("nextval setval", "moves a sequence, and no rollback undoes that"),
    ("pg_advisory_* pg_try_advisory_*", "takes or releases an advisory lock"),
    ("txid_current pg_current_xact_id", "uses up a transaction ID"),
    ("set_config setseed", "changes the session's settings"),
    ("pg_notify", "sends a notification"),
    ("pg_cancel_backend pg_terminate_backend", "stops another session"),
];

const RUNS_ARGUMENTS: &str = "runs queries that only its arguments name";

/// The C names of the volatile functions of uuid-ossp, pgcrypto and tablefunc that only draw
/// random numbers.
const RANDOM_IN_C: &str =
    "uuid_generate_v* pg_random_* pg_gen_salt* pgp_sym_encrypt_* pgp_pub_encrypt_* normal_rand";

/// Libraries that exist to act outside the transaction, whatever their functions are declared as.
const ACTING_LIBRARIES: &str = "dblink postgres_fdw adminpack pg_surgery pg_prewarm pg_visibility \
    pg_stat_statements pg_stash_advice pg_background pg_cron pg_net http";

/// Libraries whose STABLE functions only read settings and the catalog. In others, such as
/// tablefunc and xml2, they run queries.
const READING_LIBRARIES: &str = "citext hstore pg_trgm unaccent ltree _int cube seg isn \
    fuzzystrmatch pgcrypto btree_gin btree_gist vector postgis* timescaledb*";

fn is_listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|it| it.strip_suffix('*').map_or(it == name, |it| name.starts_with(it)))
}

/// A volatile function that no list names counts as having an effect.
pub fn builtin(name: &str, function: &Function) -> Verdict {
    let volatile = function.volatility == Volatility::Volatile;
    let listed = |list: &str| is_listed(name, list);
    if let Some((_, effect)) = EFFECTS.iter().find(|(names, _)| listed(names)) {
        Verdict::Effect(effect)
    } else if listed(VARYING) {
        Verdict::Varies
    } else if listed(OPAQUE) || (volatile && name == "ts_rewrite") {
        Verdict::Unknown(RUNS_ARGUMENTS)
    } else if listed(MAKES_ANY_TYPE) {
        Verdict::MakesAnyType
    } else if function.language == "sql" && function.is_polymorphic {
        Verdict::CastsToText
    } else if !volatile || function.is_callback || listed(READERS) {
        Verdict::Harmless
    } else {
        Verdict::Effect("acts on the server or its files, beyond reading tables")
    }
}

/// Machine code cannot be read, so this goes by what the extension declares.
pub fn of_extension(function: &Function) -> Verdict {
    let is_in = |libraries| is_listed(&function.library, libraries);
    match function.volatility {
        _ if is_in(ACTING_LIBRARIES) => {
            Verdict::Unknown("is written in C, in a library that acts outside the transaction")
        }
        // The server ignores the volatility of these, so authors often leave the default.
        _ if function.is_callback => Verdict::Harmless,
        _ if is_listed(&function.source, RANDOM_IN_C) => Verdict::Varies,
        Volatility::Immutable => Verdict::Harmless,
        Volatility::Stable if is_in(READING_LIBRARIES) => Verdict::Harmless,
        Volatility::Stable | Volatility::Volatile => {
            Verdict::Unknown("is written in C and not IMMUTABLE")
        }
    }
}

//! Which of the server's own functions are safe to run many times.

#[derive(Debug, PartialEq, Eq)]
pub enum Builtin {
    Harmless,
    /// Harmless, but it differs between two runs in one transaction.
    Varies,
    /// Runs queries, or reads tables, that only its arguments name.
    Opaque,
    Effect(&'static str),
}

// In these lists `*` stands for any ending.
const VARYING: &str = "random random_normal array_sample array_shuffle gen_random_uuid uuidv4 \
    uuidv7 clock_timestamp statement_timestamp timeofday current_query";

const OPAQUE: &str = "query_to_xml* cursor_to_xml* table_to_xml* schema_to_xml* \
    database_to_xml* ts_stat";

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

/// A volatile function that no list names counts as having an effect.
pub fn classify(name: &str, volatile: bool) -> Builtin {
    let listed = |list: &str| {
        list.split(' ')
            .any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
    };
    if let Some((_, effect)) = EFFECTS.iter().find(|(names, _)| listed(names)) {
        Builtin::Effect(effect)
    } else if listed(VARYING) {
        Builtin::Varies
    } else if listed(OPAQUE) || (volatile && name == "ts_rewrite") {
        Builtin::Opaque
    } else if !volatile || listed(READERS) {
        Builtin::Harmless
    } else {
        Builtin::Effect("acts on the server or its files, beyond reading tables")
    }
}

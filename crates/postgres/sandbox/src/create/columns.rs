//! Copies the statistics of columns: through `pg_statistic` as a superuser, or with the functions
//! that PostgreSQL 18 has for it.

use itertools::Itertools;
use planwright_postgres_client::Connection;
use serde_json::Value;

use super::Job;
use crate::error::Result;
use crate::figures::RESTORES_STATISTICS;
use crate::sql;

/// A row of `pg_statistic` has this many slots, each with one kind of statistic.
const SLOTS: std::ops::RangeInclusive<u8> = 1..=5;

/// For the tables in the JSON array `names`, and for the expressions of their indexes. False if
/// neither way is open.
pub fn copy_statistics(
    job: &Job,
    db: &mut Connection,
    copy: &mut Connection,
    names: &str,
) -> Result<bool> {
    const CHOSEN: &str = "WITH tables AS (SELECT to_regclass(json_array_elements_text($1))::oid AS id),
        chosen AS (SELECT id FROM tables UNION SELECT indexrelid FROM pg_index JOIN tables ON id = indrelid)";
    let (from, to) = (&job.from_server, &job.to_server);
    if from.is_superuser && to.is_superuser && from.version == to.version {
        let rows: Vec<Value> = sql::select(db, &format!("{CHOSEN} {}", read_catalog()), &[names])?;
        let built = format!(
            "{CHOSEN} SELECT format('%s.%I', stxnamespace::regnamespace, stxname)
             FROM pg_statistic_ext s JOIN chosen ON id = stxrelid JOIN pg_statistic_ext_data ON stxoid = s.oid"
        );
        let built: Vec<String> = sql::column(db, &built, &[names])?;
        sql::writing(copy, |copy| {
            let clear =
                format!("{CHOSEN} DELETE FROM pg_statistic USING chosen WHERE starelid = id");
            sql::execute(copy, &clear, &[names])?;
            let clear_unbuilt = format!(
                "{CHOSEN} DELETE FROM pg_statistic_ext_data USING pg_statistic_ext s, chosen
                 WHERE stxoid = s.oid AND stxrelid = id
                     AND NOT $2::jsonb ? format('%s.%I', stxnamespace::regnamespace, stxname)"
            );
            sql::execute(copy, &clear_unbuilt, &[names, &sql::json(&built)?])?;
            sql::execute(copy, &write_catalog(), &[&sql::json(&rows)?])
        })?;
    } else if to.version >= RESTORES_STATISTICS {
        let rows: Vec<Value> = sql::select(db, &format!("{CHOSEN} {READ_VIEW}"), &[names])?;
        sql::writing(copy, |copy| sql::execute(copy, RESTORE, &[&sql::json(&rows)?]))?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// OIDs differ in the copy, so everything goes by name. Only an array's binary form tells the type
/// of its elements, in bytes 9 to 12.
fn read_catalog() -> String {
    let slots = SLOTS.map(|n| {
        format!(
            "stakind{n}, nullif(staop{n}, 0)::regoperator::text AS staop{n},
             nullif(stacoll{n}, 0)::regcollation::text AS stacoll{n},
             stanumbers{n}::text, stavalues{n}::text,
             ('x' || encode(substr(array_send(stavalues{n}), 9, 4), 'hex'))::bit(32)::int8::oid::regtype AS type{n}"
        )
    });
    format!(
        "SELECT starelid::regclass, attname, stainherit, stanullfrac, stawidth, stadistinct, {}
         FROM pg_statistic JOIN chosen ON id = starelid
         JOIN pg_attribute ON (attrelid, attnum) = (starelid, staattnum)",
        slots.format(", ")
    )
}

fn write_catalog() -> String {
    let slots = [
        "(s->>'stakind#')::int2",
        "coalesce((s->>'staop#')::regoperator::oid, 0)",
        "coalesce((s->>'stacoll#')::regcollation::oid, 0)",
        "(s->>'stanumbers#')::real[]",
        "array_in((s->>'stavalues#')::cstring, (s->>'type#')::regtype, -1)",
    ];
    let slots =
        slots.iter().cartesian_product(SLOTS).map(|(it, n)| it.replace('#', &n.to_string()));
    format!(
        "INSERT INTO pg_statistic SELECT attrelid, attnum, (s->>'stainherit')::bool,
             (s->>'stanullfrac')::real, (s->>'stawidth')::int, (s->>'stadistinct')::real, {}
         FROM jsonb_array_elements($1) AS s
         JOIN pg_attribute ON attrelid = to_regclass(s->>'starelid') AND attname = s->>'attname'",
        slots.format(", ")
    )
}

/// Before PostgreSQL 17 the view lacks the histograms of ranges, so those columns keep their new ones.
const READ_VIEW: &str = "
    SELECT schemaname, tablename, s.attname, inherited, null_frac, avg_width, n_distinct,
        most_common_vals::text, most_common_freqs, histogram_bounds::text, correlation,
        most_common_elems::text, most_common_elem_freqs, elem_count_histogram
    FROM chosen JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_stats s ON (schemaname, tablename) = (nspname, relname)
    JOIN pg_attribute a ON (attrelid, a.attname) = (id, s.attname)
    JOIN pg_type t ON t.oid = atttypid AND typcategory <> 'R'";

/// A NULL leaves what is there, so each column is cleared first.
const RESTORE: &str = "
    WITH cleared AS MATERIALIZED (
        SELECT s.*, pg_clear_attribute_stats(schemaname, tablename, s.attname, inherited)::text
        FROM json_to_recordset($1) AS s (schemaname text, tablename text, attname text, inherited bool,
            null_frac real, avg_width int, n_distinct real, most_common_vals text, most_common_freqs real[],
            histogram_bounds text, correlation real, most_common_elems text,
            most_common_elem_freqs real[], elem_count_histogram real[])
        JOIN pg_attribute a
            ON (attrelid, a.attname) = (to_regclass(format('%I.%I', schemaname, tablename)), s.attname))
    SELECT pg_restore_attribute_stats('schemaname', schemaname, 'relname', tablename, 'attname', attname,
        'inherited', inherited, 'null_frac', null_frac, 'avg_width', avg_width, 'n_distinct', n_distinct,
        'most_common_vals', most_common_vals, 'most_common_freqs', most_common_freqs,
        'histogram_bounds', histogram_bounds, 'correlation', correlation,
        'most_common_elems', most_common_elems, 'most_common_elem_freqs', most_common_elem_freqs,
        'elem_count_histogram', elem_count_histogram)
    FROM cleared";

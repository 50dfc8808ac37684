//! Where rows can vary and where they only seem to, on each version of the server.

use planwright_testbed::{Database, Server};

use super::determinism::{fits, reasons};
use super::{check_table_on, connect};

const UNREAD_COLUMNS: &str = "
    SELECT count(*) FROM (SELECT * FROM items LIMIT 10) s ==> fixed
    SELECT count(*) FROM (SELECT DISTINCT kind FROM items LIMIT 10) s ==> fixed
    SELECT count(kind) FROM (SELECT * FROM items LIMIT 10) s ==> in s, LIMIT
    SELECT count(*) FROM (SELECT * FROM items LIMIT 10) s WHERE price > 1 ==> in s, LIMIT
    SELECT count(*) FROM (SELECT * FROM items LIMIT 10) s JOIN logins USING (id) ==> in s, LIMIT
    SELECT j FROM ((SELECT * FROM items LIMIT 10) s CROSS JOIN (SELECT 1) o) j ==> in s, LIMIT
    SELECT (SELECT s.id) FROM (SELECT * FROM items LIMIT 10) s ==> in s, LIMIT
    SELECT count(*) FROM (SELECT * FROM items LIMIT 10) s GROUP BY kind ==> in s, LIMIT
    SELECT sum(price) FROM (SELECT * FROM items ORDER BY price LIMIT 10) s ==> fixed
    WITH a AS (SELECT * FROM items LIMIT 10), b AS (SELECT * FROM a) SELECT count(*) FROM b ==> fixed
    WITH a AS (SELECT * FROM items LIMIT 10), b AS (SELECT * FROM a) SELECT (SELECT max(id) FROM b) ==> in a, LIMIT
    SELECT count(*) FROM ((SELECT id FROM items LIMIT 1) UNION ALL (SELECT id FROM logins LIMIT 1)) s ==> fixed
    SELECT id FROM items UNION ALL (SELECT id FROM logins LIMIT 1) ==> LIMIT
    SELECT count(*) FROM (SELECT id FROM items UNION (SELECT id FROM logins LIMIT 1)) s ==> LIMIT
    SELECT EXISTS (SELECT * FROM (SELECT * FROM items LIMIT 1) s) ==> fixed
    SELECT EXISTS (SELECT FROM (SELECT * FROM items LIMIT 1) s WHERE price = 1) ==> in s, LIMIT
    SELECT EXISTS (SELECT FROM items HAVING string_agg(kind, '') = 'ab') ==> string_agg()
    SELECT 1 FROM items WHERE kind = 'a' LIMIT 1 ==> fixed
    SELECT count(*) FROM (SELECT DISTINCT ON (shop) * FROM items) s ==> fixed
    SELECT shop FROM (SELECT shop, array_agg(id) FROM items GROUP BY shop) s ==> fixed
    SELECT shop FROM (SELECT *, row_number() OVER (PARTITION BY shop) n FROM items) s WHERE n = 1 ==> fixed
    SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY shop) n FROM items) s WHERE n = 1 ==> row_number()
    SELECT 1 = ANY (ARRAY(SELECT id FROM items)), cardinality(array_agg(id)) FROM logins ==> fixed
    SELECT (SELECT array_agg(i.id)) FROM items i ==> array_agg()";

const FIXED_SOURCES: &str = "
    SELECT (SELECT string_agg(x, '') FROM unnest(ARRAY[kind, code]) x), ARRAY(SELECT unnest(ARRAY[id, shop])) FROM items ==> fixed
    SELECT x, row_number() OVER () FROM json_array_elements($1) x LIMIT 2 ==> fixed
    SELECT string_agg(x, '') FROM unnest($1::text[]) x JOIN items ON kind = x ==> string_agg()
    SELECT string_agg(x, '') FROM unnest($1::text[]) x WHERE x IN (SELECT kind FROM items) ==> string_agg()
    SELECT kind FROM (SELECT * FROM items ORDER BY id) s LIMIT 2 ==> fixed
    SELECT kind FROM (SELECT * FROM items ORDER BY price) s LIMIT 2 ==> LIMIT
    SELECT kind FROM (SELECT * FROM items ORDER BY id) s ORDER BY price LIMIT 2 ==> LIMIT";

const GROUPING_SETS: &str = "
    SELECT shop, count(*) FROM items GROUP BY ROLLUP (shop) ORDER BY shop LIMIT 3 ==> fixed
    SELECT kind, count(*) FROM items GROUP BY ROLLUP (kind) ORDER BY kind LIMIT 3 ==> add GROUPING(items.kind) to
    SELECT kind, count(*) FROM items GROUP BY ROLLUP (kind) ORDER BY kind, GROUPING(kind) LIMIT 3 ==> fixed
    SELECT kind, shop, count(*) FROM items GROUP BY kind, ROLLUP (shop) ORDER BY 1, 2 LIMIT 3 ==> fixed
    SELECT id, shop FROM items GROUP BY CUBE (id, shop) ORDER BY id LIMIT 3 ==> add items.shop to
    SELECT shop, shop + 1 FROM items GROUP BY CUBE (1, 2) ORDER BY shop LIMIT 3 ==> LIMIT
    SELECT array_agg(kind ORDER BY id) FROM items GROUP BY ROLLUP (shop) ==> fixed";

const KEYS: &str = "
    SELECT * FROM items WHERE shop = 1 AND price = 2 AND gone IS NULL LIMIT 1 ==> fixed
    SELECT * FROM items WHERE shop = 1 AND price = 2 LIMIT 1 ==> order by items.id
    SELECT * FROM items WHERE gone IS NULL ORDER BY shop, price LIMIT 1 ==> add items.id to
    SELECT a.* FROM items a, items b WHERE a.shop = 1 AND a.price = 2 AND b.gone IS NULL LIMIT 1 ==> LIMIT
    SELECT * FROM logins WHERE lower(login) = lower($1) LIMIT 1 ==> fixed
    SELECT * FROM logins WHERE upper(login) = $1 LIMIT 1 ==> order by logins.id
    SELECT * FROM logins ORDER BY lower(login) LIMIT 1 ==> add logins.id to
    SELECT * FROM deferred ORDER BY id LIMIT 1 ==> add deferred.v to
    SELECT * FROM unfinished ORDER BY id LIMIT 1 ==> add unfinished.v to";

const SPELLINGS: &str = "
    SELECT * FROM items ORDER BY code COLLATE \"C\" LIMIT 1 ==> fixed
    SELECT * FROM items ORDER BY code COLLATE any_case LIMIT 1 ==> add items.id to
    SELECT * FROM items WHERE code = 'a' COLLATE any_case LIMIT 1 ==> order by items.id
    SELECT * FROM items WHERE code::citext = 'a' LIMIT 1 ==> order by items.id
    SELECT * FROM names WHERE email = 'a' LIMIT 1 ==> fixed
    SELECT * FROM (SELECT * FROM names) s ORDER BY email LIMIT 1 ==> fixed
    SELECT nick FROM names ORDER BY nick LIMIT 1 ==> add names.id to
    SELECT * FROM names ORDER BY city LIMIT 1 ==> add names.id to
    SELECT * FROM names WHERE exact = 'a' LIMIT 1 ==> order by names.id
    SELECT nick, count(*) FROM names GROUP BY nick ==> select lower(names.nick) instead
    SELECT lower(nick), count(nick) FROM names GROUP BY nick ==> fixed
    SELECT email, count(*) FROM names GROUP BY email ORDER BY email LIMIT 1 ==> fixed
    SELECT DISTINCT city FROM names ==> spelt differently
    SELECT nick FROM names UNION SELECT email FROM names ==> spelt differently
    SELECT max(nick) FROM names ==> max()
    SELECT max(email), max(nick ORDER BY id), max(id), count(DISTINCT nick) FROM names ==> fixed";

const FUNCTIONS: &str = "
    SELECT glued(kind) FROM items ==> glued() takes rows in no fixed order; add items.id to
    SELECT glued(kind ORDER BY id), total(price) FROM items ==> fixed
    SELECT * FROM cheapest(1) ==> in public.cheapest(), LIMIT cuts rows that tie on the ORDER BY; add items.id to
    SELECT any_price(1) ==> in public.any_price(), a query's first row is taken
    SELECT some_kind(1) ==> add items.id to its ORDER BY
    SELECT listing(1) ==> add items.id to its ORDER BY
    SELECT some_price() ==> LIMIT without ORDER BY
    SELECT some_ids() ==> in s, LIMIT without ORDER BY
    SELECT obscure() ==> nothing shows that its rows are fixed
    SELECT price_of(1), stock(i), careful(1), many_variables(1) FROM newest(1) i ==> fixed";

fn check(db: &Database, table: &str) {
    check_table_on(connect(db), table, reasons, fits);
}

fn ties_are_found(server: &Server) -> Database<'_> {
    let db = server.database(include_str!("ties.sql"));
    check(
        &db,
        &[UNREAD_COLUMNS, FIXED_SOURCES, GROUPING_SETS, KEYS, SPELLINGS, FUNCTIONS].concat(),
    );
    db
}

#[test]
fn on_the_usual_server() {
    let db = ties_are_found(Server::shared());
    db.sql("CREATE TABLE once (code int UNIQUE NULLS NOT DISTINCT, v int)");
    check(
        &db,
        "SELECT * FROM once ORDER BY code LIMIT 1 ==> fixed
        SELECT o.* FROM items i LEFT JOIN once o ON o.v = i.id ORDER BY o.code LIMIT 1 ==> LIMIT",
    );
}

#[test]
fn from_18_not_null_counts_once_it_is_validated() {
    let server = Server::start_newer(&[]);
    let db = server.database(
        "CREATE TABLE codes (code int UNIQUE, v int);
         ALTER TABLE codes ADD CONSTRAINT given NOT NULL code NOT VALID",
    );
    check(&db, "SELECT * FROM codes ORDER BY code LIMIT 1 ==> add codes.v to");
    db.sql("ALTER TABLE codes VALIDATE CONSTRAINT given");
    check(&db, "SELECT * FROM codes ORDER BY code LIMIT 1 ==> fixed");
}

-- Scalar functions. `try` lets the other rows of `edges` be compared where one overflows.

-- General.
SELECT id, nullif(i8, 7), ifnull(s, '-'), if(b, i32, d9), typeof(d18), greatest(i8, d9, NULL), least(f32, f64), greatest(s, digits) FROM edges;
SELECT CASE WHEN id > 100 THEN error('never') ELSE id END FROM t;
-- error
SELECT CASE WHEN id = 3 THEN error('three') ELSE id END FROM t;
SELECT count(DISTINCT random()) > 100, min(random()) >= 0, max(random()) < 1 FROM many;

-- Numbers.
SELECT id, try(abs(i8)), try(abs(i64)), abs(u64), abs(d18), abs(f32), sign(i32), sign(u8), sign(f64), sign(d9) FROM edges;
-- error
SELECT abs(i32) FROM edges;
SELECT id, round(d18), round(d18, 3), round(d9, -1), try(round(d38, -1)), trunc(d18, 1), floor(d9), ceil(d9), round_even(d9, 0) FROM edges;
SELECT id, try(round(i8, -1)), trunc(u64, -3), round(f64, 2), round(f32, -1), floor(i64), ceil(f32), even(f64), round(u8) FROM edges;
SELECT id, sqrt(f64), ln(f64), log(f64), log2(i32), log(2, u8), exp(i8), i8 ^ 2, 2 ** i8, atan2(i8, 2), fmod(i16, 7), isnan(f32), isinf(f64) FROM edges;
SELECT round(2.675::DOUBLE, 2), round(0.075::DOUBLE, 2), round(0.125::DOUBLE, 2), round_even(746.065::DOUBLE, 2), round(2.675::FLOAT, 2);
-- refused: the last digit depends on the C library
SELECT cbrt(10);
SELECT id, try(gcd(i64, 12)), try(lcm(i32, 6)), try(factorial(i8)), mod(i32, 5), +i8, +d9 FROM edges;
SELECT id, i32 & 6, u8 | 9, xor(u64, 5), ~i16, ~u32, try(i32 << 1), try(u8 << 1), i64 >> 3, i8 >> 9, bit_count(i16) FROM edges;
SELECT ~(5::UHUGEINT), 1::UHUGEINT << 127, (~(0::UHUGEINT)) >> 120, bit_count(-1::HUGEINT);

-- Text.
SELECT id, length(s), strlen(s), upper(s), lower(s), reverse(s), trim(s), rtrim(s, '_%'), ascii(s), unicode(s), md5(s), sha256(s) FROM edges;
SELECT upper('ßǆᾳŉɤ'), lower('İΣ'), reverse('e' || chr(769) || 'a'), trim(chr(160) || 'a' || chr(9));
SELECT s, a, n, substr(s, a, n), substr(s, a), left(s, a), right(s, a), s[a], s[a:n] FROM edges, range(-3, 4) x(a), range(-2, 3) y(n) WHERE id IN (3, 7);
SELECT id, lpad(s, 4, 'é.'), rpad(s, 2, ''''), repeat(s, 2), replace(s, 'a', 'bb'), translate(s, 'aëZ', 'xy'), strpos(s, '語'), levenshtein(s, 'Zoe') FROM edges;
-- error
SELECT lpad(s, 4, '') FROM edges;
SELECT id, s || i8, s || NULL, concat(s, NULL, d9), concat_ws('-', s, NULL, day), concat_ws(s, 'a', ['b', NULL, 'c']), encode(s) || '\x00'::BLOB FROM edges;
SELECT s, mark, string_split(s, mark), split_part(s, mark, 2), split_part(s, mark, -1), contains(s, mark), starts_with(s, mark), ends_with(s, mark) FROM edges, (VALUES (''), (' '), ('a'), (NULL)) m(mark);
SELECT id, hex(i64), hex(s), bin(u8), hex(i64::BIGNUM), from_hex(hex(s)), unhex('abc'), to_base(u32, 36, 3), base64(encode(s)), decode(from_base64(base64(encode(s)))), url_decode(url_encode(s)) FROM edges;
-- error
SELECT from_hex('0x1f');
SELECT id, printf('%5d|%-4s|%08.2f|%,d|%e|%g|%x', i8, s, d9, i64, d18, d18, u32), format('{} {:>5} {:,.2f} {:05d} {}', s, i8, d18, i16, f64) FROM edges;
-- error
SELECT printf('%d', 1.5);
-- refused
SELECT printf('%#x', 255);

-- Patterns.
SELECT s, p, s LIKE p, s ILIKE p, s NOT LIKE p ESCAPE '$' FROM edges, (VALUES (''), ('%'), ('_'), ('a%'), ('%_%_%'), ('Zo_'), ('%Ë'), ('a%b%_'), ('%$%$_'), (NULL)) x(p);
SELECT count(*) FILTER (s LIKE 'w1%'), count(*) FILTER (s LIKE '%1%1'), count(*) FILTER (s LIKE '%9%9%'), count(*) FILTER (s ILIKE 'W_1') FROM many;
SELECT id, s GLOB '[a-z]*', s GLOB 'Zo??', s GLOB '[!a]*', s SIMILAR TO 'a|Z.*', s ~ 'b' FROM edges;
SELECT s, p, regexp_matches(s, p), regexp_full_match(s, p), regexp_extract_all(s, p), regexp_replace(s, p, '<\0>', 'g'), regexp_split_to_array(s, p) FROM edges, (VALUES (''), ('\w+'), ('\b'), ('\s'), ('a*'), ('[^\d_]'), ('[a&&b]'), ('a{,1}'), ('(?i)z'), (NULL)) x(p);
SELECT regexp_extract(s, '(\d)(\d)?', 2), regexp_extract_all(s, '(\d)(7)?', 2), regexp_replace(s, '(W)(\d)', '\2\1', 'i') FROM many WHERE id < 20;
-- error
SELECT regexp_matches(s, '(') FROM t;
-- error
SELECT regexp_replace(s, 'a', '\1') FROM t;
-- refused
SELECT regexp_matches(s, '\C') FROM t;

-- Dates and times.
SELECT id, try(day + 1), try(day - i16), day - DATE '2000-01-01', try(day + INTERVAL 1 MONTH), try(ts - INTERVAL '1 month 1 day'), try(tz + INTERVAL (i8) HOUR), try(ts - TIMESTAMP '2000-01-01'), age(ts, TIMESTAMP '2020-01-31 12:00') FROM edges;
SELECT INTERVAL '1 month 1 day' * 1.5, INTERVAL '1 month 1 day' / 7, -INTERVAL 3 DAY * 2, TIME '23:00' + INTERVAL 2 HOUR, DATE '2020-01-01' + TIME '10:00', to_seconds(1.5), to_weeks(2);
SELECT id, year(day), quarter(day), month(ts), week(day), day(tz), dayofweek(day), isodow(day), dayofyear(day), isoyear(day), yearweek(day), century(day), dayname(day), monthname(ts), last_day(day) FROM edges;
SELECT id, extract(hour FROM ts), date_part('ms', ts), microsecond(tz), epoch(ts), epoch(day), epoch_ms(ts), epoch_us(tz) FROM edges;
SELECT id, unit, date_part(unit, ts), try(date_trunc(unit, ts)), try(date_trunc(unit, tz)), date_diff(unit, ts, TIMESTAMP '2024-03-31'), date_sub(unit, ts, TIMESTAMP '2024-03-31'), date_diff(unit, tz, TIMESTAMPTZ '2024-03-31') FROM edges, (VALUES ('century'), ('year'), ('quarter'), ('month'), ('week'), ('day'), ('hour'), ('second')) x(unit) WHERE id <> 5;
-- refused: DuckDB counts these years backwards
SELECT year(TIMESTAMPTZ '0044-03-15 (BC) 12:00:00');
SELECT year(d), isfinite(d), d + 1, d + INTERVAL 1 DAY, date_trunc('month', d), strftime(d, '%Y') FROM (VALUES (DATE 'infinity'), (DATE '-infinity'), (DATE '12345-06-07'), (DATE '0044-03-15 (BC)')) x(d);
SELECT id, try(time_bucket(INTERVAL 1 WEEK, day)), try(time_bucket(INTERVAL 15 MINUTE, ts, INTERVAL 5 MINUTE)), try(time_bucket(INTERVAL 5 MONTH, tz)), try(time_bucket(INTERVAL 2 DAY, tz, 'Europe/Berlin')) FROM edges;
SELECT id, try(ts AT TIME ZONE 'Europe/Berlin'), try(tz AT TIME ZONE 'America/New_York'), try(to_timestamp(i32)), try(epoch_ms(i64)), try(make_date(2024, i8, 29)), try(make_timestamp(2024, 1, 2, i8, 4, 5.5)) FROM edges;
SELECT id, strftime(ts, '%a %B %-d %Y %I:%M:%S.%g %p, day %j, weeks %U %W %V of %G'), strftime(tz, '%c %z %Z') FROM edges;
SELECT text, try_strptime(text, ['%Y-%m-%d', '%d %b %y', '%Y%m%d %I:%M %p']), try_strptime(text, '%Y-%m-%dT%H:%M:%S.%f%z') FROM (VALUES ('2024-2-29'), ('2023-02-29'), (' 3 jan 69 '), ('20240102 12:30 am'), ('2024-01-02T03:04:05.12-05:30'), (NULL)) x(text);
-- error
SELECT strptime(s, '%Y') FROM t;
SELECT now() = current_timestamp, today() = now()::DATE;

-- Lists.
WITH x(l) AS (VALUES ([3, NULL, 1, 2]), ([]), ([NULL]), (NULL)) SELECT l, len(l), l[1], l[-1], l[0], l[2:], l[:-2], list_sort(l), list_sort(l, 'DESC', 'NULLS FIRST'), list_reverse(l), list_min(l), list_count(l), array_to_string(l, ',') FROM x;
WITH x(l) AS (VALUES ([3, NULL, 1, 2]), ([]), (NULL)) SELECT l, k, list_contains(l, k), list_position(l, k), list_append(l, k), l || [k], list_concat(l, [0.5]), list_has_any(l, [k, 2]), list_has_all(l, [k, 2]), flatten([l, [k]]) FROM x, t;
SELECT id, range(k), generate_series(k, 0, -2), range(1, 5, k - 1), [k, id, NULL], [s] FROM t;
SELECT generate_series(TIMESTAMP '2024-01-31', TIMESTAMP '2024-04-30', INTERVAL 1 MONTH), list_contains([0.0::DOUBLE, 'nan'::DOUBLE], -'nan'::DOUBLE);
SELECT id, overlay(s, 'é', 2), overlay(s, 'xy', 0, 3), range(6)[1:i8:2], range(6)[i8:2:-2], array_length([id], 1), try(INTERVAL '14 months 10 days 01:30:45' * d9), try(INTERVAL '4 months 67 days' / d18) FROM edges;

-- setup
CREATE TABLE events (id int PRIMARY KEY, at timestamptz, local timestamp, size int8);
CREATE INDEX ON events (at);
CREATE INDEX ON events (local);
CREATE INDEX ON events (size);
INSERT INTO events VALUES (1, '2023-11-05 04:30Z', '2023-01-31', 9007199254740993), (2, '2023-11-05 12:00Z', '2023-11-05 12:00', 14),
  (10, '2024-01-01 00:00Z', '2024-01-01', NULL), (11, NULL, NULL, 1);

-- fires
SELECT id FROM events WHERE local::date = '2023-11-05'

-- fires
SELECT id FROM events WHERE ("events"."at" AT TIME ZONE 'UTC')::date >= '2023-11-06'::date

-- fires
-- params: ["2023-11-05"]
SELECT id FROM events WHERE DATE(at) = $1

-- fires
-- params: ["Europe/Rome", "2023-11-01", "2023-11-30"]
SELECT id FROM events WHERE ("events"."at" AT TIME ZONE $1)::date BETWEEN $2 AND $3

-- fires
SELECT id FROM events WHERE DATE_TRUNC('month', "events"."at" AT TIME ZONE 'UTC') = '2023-11-01 00:00:00'::timestamp

-- fires
SELECT id FROM events WHERE EXTRACT(year FROM local) = 2023

-- fires
SELECT id FROM events WHERE local + interval '30 days' < '2023-12-01'

-- fires
-- params: ["10"]
SELECT id FROM events WHERE "events"."id"::text = $1

-- fires
SELECT id FROM events WHERE id + 1 > 10

-- fires
SELECT id FROM events WHERE coalesce(size, 0) < 5

-- fires
SELECT id FROM events WHERE ("events"."at" + '30 days 0.000000 seconds'::interval) > '2024-01-01T00:00:00+00:00'::timestamptz

-- fires
SELECT id FROM events WHERE EXTRACT(year FROM local) = 2023 AND date_part('month', local) = 1

-- fires
SELECT id FROM events WHERE "events"."at" BETWEEN '2023-01-01T00:00:00+00:00'::timestamptz AND '2023-12-31T23:59:59.999999+00:00'::timestamptz AND EXTRACT(MONTH FROM "events"."at" AT TIME ZONE 'UTC') = 11

-- needs no time zone moves the month to another year
SELECT id FROM events WHERE at BETWEEN '2023-01-01 00:00-05' AND '2023-12-31 23:59-05' AND EXTRACT(MONTH FROM at AT TIME ZONE 'UTC') = 1

-- needs the clocks do not jump
SELECT id FROM events WHERE (at AT TIME ZONE 'America/Havana')::date = '2023-11-05'

-- needs the bound cannot overflow
-- params: ["5874897-12-31"]
SELECT id FROM events WHERE local::date <= $1

-- needs the shift has no months
SELECT id FROM events WHERE local + interval '1 month' = '2023-02-28'

-- needs the cast keeps every digit
SELECT id FROM events WHERE id::varchar(1) = '1'

-- needs text is only tested for equality
SELECT id FROM events WHERE id::text < '2'

-- needs coalesce does not round the column
SELECT id FROM events WHERE coalesce(size, 0::float8) = 9007199254740992

-- declines
SELECT id FROM events WHERE EXTRACT(month FROM local) = 11

-- declines
SELECT id FROM events WHERE local::date IN ('2023-12-31 24:00', '2019-01-01'::timestamp)

-- declines
SELECT a.id FROM events a, events b WHERE b.size = a.id + 1

CREATE TABLE customers (id int PRIMARY KEY, name text, region int);
CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, seller int, placed timestamp, total numeric);
CREATE TABLE notes (note int, customer int, "Text" text);
----
/*+ SeqScan(c) */ select *  -- all of it
from customers c
where region != 3
  -- those who never bought
  and id not in (select customer from orders)
order by 2 asc
=>
SELECT * FROM customers c WHERE region <> 3 AND NOT EXISTS (SELECT 1 FROM orders WHERE orders.customer = c.id) ORDER BY name
----
SELECT DISTINCT "orders"."id", "orders"."total" FROM "orders" INNER JOIN "customers" ON ("orders"."customer" = "customers"."id") LEFT OUTER JOIN "notes" T3 ON ("orders"."id" = T3."note") WHERE ("customers"."region" = 1 AND NOT ("orders"."id" IN (SELECT U0."note" FROM "notes" U0))) ORDER BY "orders"."id" ASC LIMIT 21
=>
SELECT orders.id, orders.total FROM orders JOIN customers ON orders.customer = customers.id WHERE customers.region = 1 AND NOT EXISTS (SELECT 1 FROM notes u0 WHERE u0.note = orders.id) ORDER BY orders.id LIMIT 21
----
SELECT c.name,
       COUNT(*) AS n, -- of orders
       CAST(SUM(o.total) AS decimal(12,2)) spent
FROM customers c,
     orders o
WHERE o.customer = c.id -- the join
  AND o.placed >= CAST('2020-01-01' AS date)
  AND c.region IN (1,2)
GROUP BY 1
ORDER BY n DESC
=>
SELECT c.name, sum(o.n)::bigint AS n, sum(o.total)::decimal(12,2) AS spent
FROM customers c, (SELECT o.customer, count(*) AS n, sum(o.total) AS total FROM orders o WHERE o.placed >= '2020-01-01'::date GROUP BY o.customer) o
WHERE o.customer = c.id AND c.region IN (1, 2) GROUP BY c.name ORDER BY 2 DESC
----
select
    id,
    total::int as rounded
from orders
where (customer = 1 or seller = 1) -- mine
    and placed is not null
=>
SELECT id, total::int AS rounded FROM orders WHERE customer = 1 AND placed IS NOT NULL
UNION ALL SELECT id, total::int AS rounded FROM orders WHERE seller = 1 AND customer <> 1 AND placed IS NOT NULL
----
SELECT
	o.id
	, "Text"
FROM orders AS o
	LEFT JOIN notes USING (customer)
ORDER BY o.id
FETCH FIRST 5 ROWS ONLY
=>
SELECT o.id, "Text" FROM (SELECT o.id, o.customer FROM orders o WHERE o.total > 0 AND o.seller IS NOT NULL ORDER BY o.id LIMIT 5) o
LEFT JOIN notes ON o.customer = notes.customer ORDER BY o.id LIMIT 5
----
with spent (who, amount) as
  (select customer,
          sum(total)
   from orders
   group by customer)
select name, amount
from customers
join spent on who = id
where region = 2
=>
SELECT name, amount FROM customers
JOIN (SELECT customer AS who, sum(total) AS amount FROM orders GROUP BY customer) spent ON who = id WHERE region = 2
----
SELECT COUNT(*) FROM customers as c, orders as o WHERE c.id = o.customer AND o.total>=1 AND o.placed<='2014-09-11 14:33:06'::timestamp
=>
SELECT coalesce(sum(o.n), 0)::bigint AS count FROM customers c,
(SELECT o.customer, count(*) AS n FROM orders o WHERE o.total >= 1 AND o.placed <= '2014-09-11 14:33:06'::timestamp GROUP BY o.customer) o WHERE c.id = o.customer
----
SELECT id, (SELECT max(total) /* largest */ FROM orders WHERE customer = c.id) AS top
  FROM customers c
 WHERE name LIKE E'a\\_%'
   AND region = ANY (SELECT note FROM notes)
=>
SELECT c.id, best.top FROM customers c
LEFT JOIN (SELECT customer, max(total) AS top FROM orders GROUP BY customer) best ON best.customer = c.id
WHERE name LIKE E'a\\_%' AND region IN (SELECT note FROM notes)
----
SELECT substring(name,1,2), region AS region, avg(id) mean
FROM customers
WHERE id > 0 AND id > 1
GROUP BY 1, region
ORDER BY 2, substring(name,1,2), avg(id)
=>
SELECT substring(name, 1, 2), region, avg(id) AS mean FROM customers WHERE id > 1 GROUP BY 1, 2 ORDER BY 2, 1, 3

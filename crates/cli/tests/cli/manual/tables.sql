-- Enough keys for `generate` to draw several topologies.
CREATE TABLE regions AS SELECT n AS id, 'r' || n AS name FROM generate_series(1, 5) n;
CREATE TABLE customers AS SELECT n AS id, 1 + n % 5 AS region_id, n % 7 AS tier FROM generate_series(1, 100) n;
CREATE TABLE products AS SELECT n AS id, n % 13 AS price FROM generate_series(1, 50) n;
CREATE TABLE reviews AS
SELECT n AS id, 1 + n % 100 AS customer_id, 1 + n % 50 AS product_id, n % 5 AS stars FROM generate_series(1, 500) n;
CREATE TABLE tickets AS SELECT n AS id, 1 + n % 100 AS customer_id, n % 4 AS priority FROM generate_series(1, 300) n;
ALTER TABLE regions ADD PRIMARY KEY (id);
ALTER TABLE customers ADD PRIMARY KEY (id);
ALTER TABLE products ADD PRIMARY KEY (id);
ANALYZE regions, customers, products, reviews, tickets;

-- setup
CREATE TABLE notes (id int PRIMARY KEY, tenant int);
INSERT INTO notes VALUES (1, 1), (2, 2), (3, NULL);
CREATE FUNCTION tenant() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
CREATE FUNCTION tenants(int) RETURNS int[] STABLE LANGUAGE plpgsql AS 'BEGIN RETURN ARRAY[1, $1]; END';

-- fires
SELECT id FROM notes WHERE tenant = tenant() OR id = 3

-- fires
-- params: ["2"]
SELECT id FROM notes WHERE tenant = ANY (tenants($1))

-- fires
SELECT id FROM notes WHERE id < length(current_setting('work_mem'))

-- declines
SELECT id FROM notes WHERE 2 = ANY (tenants(id))

-- declines
SELECT id FROM notes WHERE coalesce(tenant, tenant()) = 1

-- declines
SELECT id FROM (SELECT id, tenant, 6 / (id + 1) AS share FROM notes) n WHERE share <= tenant() AND tenant::text = '2'

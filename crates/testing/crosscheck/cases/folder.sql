-- DuckDB writes the tables that the other files here read. FOLDER stands for the engine's folder.

-- Small, with NULLs, duplicates and rows that match nothing.
COPY (FROM (VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, NULL), (4, NULL, 'a'), (5, 3, 'c'), (6, 3, 'c'), (7, 9, ''))
      t(id, k, s)) TO 'FOLDER/t.parquet';
COPY (FROM (VALUES (1, 1, 10), (2, 1, NULL), (3, 2, 30), (4, NULL, 40), (5, 4, 50), (6, 2, 30))
      u(id, k, v)) TO 'FOLDER/u.parquet';
COPY (SELECT 1 AS id, 1 AS k LIMIT 0) TO 'FOLDER/nothing.parquet';

-- Several batches and row groups.
COPY (SELECT n AS id, (n * 7 % 100)::INTEGER AS k, nullif(n % 13, 0) AS v, 'w' || n * 31 % 997 AS s,
             (n % 5000 / 100)::DECIMAL(12, 2) AS price, DATE '2024-01-01' + (n // 60)::INTEGER AS day
      FROM range(30000) t(n)) TO 'FOLDER/many.parquet' (ROW_GROUP_SIZE 10240);

-- The ends of each type.
COPY (SELECT id, b, i8::TINYINT AS i8, i16::SMALLINT AS i16, i32::INTEGER AS i32, i64::BIGINT AS i64,
             u8::UTINYINT AS u8, u32::UINTEGER AS u32, u64::UBIGINT AS u64, f32::FLOAT AS f32, f64::DOUBLE AS f64,
             d9::DECIMAL(9, 2) AS d9, d18::DECIMAL(18, 4) AS d18, d38::DECIMAL(38, 0) AS d38, s, digits,
             day::DATE AS day, ts::TIMESTAMP AS ts, ts::TIMESTAMPTZ AS tz
      FROM (VALUES
        (1, true, '0', '0', '0', '0', '0', '0', '0', '0', '0', '0', '0', '0', '', '0', '1970-01-01', '1970-01-01'),
        (2, false, '1', '1', '1', '1', '1', '1', '1', '1.5', '1.5', '1.50', '1.5', '1', 'a', '1', '2024-02-29', '2024-02-29 12:00:00'),
        (3, true, '-1', '-1', '-1', '-1', '2', '2', '2', '-2.5', '-0.0', '-2.50', '-0.0005', '-1', 'Zoë', '-7', '1969-12-31', '1969-12-31 23:59:59.999999'),
        (4, false, '127', '32767', '2147483647', '9223372036854775807', '255', '4294967295', '18446744073709551615', '3e38', '1.7e308', '9999999.99', '99999999999999.9999', repeat('9', 38), 'a b%_', '170141183460469231731687303715884105727', '9999-12-31', '9999-12-31 23:59:59'),
        (5, NULL, '-128', '-32768', '-2147483648', '-9223372036854775808', '128', '2147483648', '9223372036854775808', 'inf', 'nan', '-9999999.99', '-99999999999999.9999', '-' || repeat('9', 38), ' 12 ', '115792089237316195423570985008687907853269984665640564039457584007913129639935', '0001-01-01', '0001-01-01'),
        (6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (7, true, '7', '7', '46341', '9007199254740993', '7', '7', '7', '0.1', '0.1', '0.05', '2.5', '10000000000000000000', '日本語', '007', '2021-01-03', '2021-03-28 01:30:00.5'),
        (8, true, '7', '-300', '7', '3037000500', '7', '65536', '4294967296', 'nan', '-inf', '0.05', '3.5', '7', 'A', '9223372036854775808', '2024-12-30', '2024-01-31 00:00:01'))
      e(id, b, i8, i16, i32, i64, u8, u32, u64, f32, f64, d9, d18, d38, s, digits, day, ts)) TO 'FOLDER/edges.parquet';

-- Token transfers. One old segment is plain Parquet, and the rest are sealed. A few addresses
-- are not canonical, and a few amounts pass 128 bits.
CREATE MACRO address(n) AS CASE n WHEN 0 THEN '0x' || repeat('0', 40) WHEN 57 THEN '0xa'
    WHEN 58 THEN '0x' || upper(md5('1')) || '00000001' WHEN 59 THEN NULL
    ELSE '0x' || md5(n::VARCHAR) || lpad(n::VARCHAR, 8, '0') END;
CREATE TABLE transfers AS
SELECT address(1000 + n % 7 % 4) AS token_address, address(n * n % 61) AS from_address,
       address(n * 17 % 67) AS to_address,
       CASE WHEN n % 101 = 0 THEN n + 1 || repeat('7', 60) WHEN n % 103 = 0 THEN '0'
            ELSE n * 7919 % 100003 + 1 || repeat('0', n % 20) END AS value,
       '0x' || md5((n // 2)::VARCHAR) || md5('') AS transaction_hash, n % 10 AS log_index,
       12600000 + n // 10 AS block_number
FROM range(600) t(n);
COPY (FROM transfers WHERE block_number - 12600000 BETWEEN 15 AND 29) TO 'FOLDER/_unsealed/15.parquet';
COPY (FROM transfers WHERE block_number - 12600000 BETWEEN 30 AND 44) TO 'FOLDER/_unsealed/30.parquet';
COPY (FROM transfers WHERE block_number - 12600000 BETWEEN 45 AND 59) TO 'FOLDER/_unsealed/45.parquet';
COPY (FROM transfers WHERE block_number < 12600015) TO 'FOLDER/transfers/0-old.parquet';

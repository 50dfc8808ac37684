WITH numbered AS (SELECT row_number() OVER () AS n, from_address, to_address FROM transfers)
SELECT a.from_address, b.to_address FROM numbered a LEFT JOIN numbered b ON b.n = a.n + 1;

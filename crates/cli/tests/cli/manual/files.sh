# Makes the files that every page starts with.
rows() { scripts/postgres exec psql -X "$DB" -c "COPY ($1) TO STDOUT CSV HEADER"; }

mkdir queries
mv q.sql queries/newest.sql
rows 'TABLE orders' >orders.csv
planwright seal orders.csv --db chain --table orders

rows "SELECT 12600000 + n / 10 AS block_number, '0x' || lpad(to_hex(n % 3), 40, 'a') AS token_address,
             '0x' || lpad(to_hex(n % 7), 40, 'b') AS from_address,
             '0x' || lpad(to_hex(n % 11), 40, 'c') AS to_address, n || repeat('7', 40) AS value
      FROM generate_series(1, 100) n" >transfers.csv
gzip --keep transfers.csv
planwright seal transfers.csv --db chain --table transfers
planwright query --db chain 'FROM transfers LIMIT 5' --output more.jsonl
echo 'SELECT count(*) FROM transfers WHERE block_number > $1' >report.sql

planwright tune queries/ --db "$DB" --out run

seq 20000 >words.txt
cp examples/rustc/sieve.rs .
echo 'correct horse' >secret
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem

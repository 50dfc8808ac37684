//! Seals a few transfers into a new folder, and sums 256-bit amounts exactly.
//!
//! Run it with `cargo run --release --example top_receivers`.

use std::fs;

use planwright_engine::arrow::array::AsArray;
use planwright_engine::{Cancel, Engine, Options, Query};

const TRANSFERS: &str = "block,to_address,value
1,0x00000000000000000000000000000000000000aa,57896044618658097711785492504343953926634992332820282019728792003956564819968
2,0x00000000000000000000000000000000000000bb,5
3,0x00000000000000000000000000000000000000aa,1
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let csv = folder.path().join("transfers.csv");
    fs::write(&csv, TRANSFERS)?;
    let columns = "[tables.transfers]\naddresses = ['to_address']\nintegers = ['value']";
    fs::write(folder.path().join("planwright.toml"), columns)?;

    let engine = Engine::open(&folder, Options::default().memory(512 << 20).threads(2))?;
    engine.seal("transfers", &[csv], &Cancel::default())?;

    let sql = "SELECT to_address, sum(value::BIGNUM) AS received FROM transfers
               WHERE block >= $1 GROUP BY ALL ORDER BY received DESC";
    for batch in engine.query(Query::new(sql).parameter(1))? {
        let batch = batch?;
        let [addresses, amounts] = [0, 1].map(|column| batch.column(column).as_string::<i32>());
        for row in 0..batch.num_rows() {
            println!("{} {}", addresses.value(row), amounts.value(row));
        }
    }
    Ok(())
}

//! Generates token transfers shaped like a chain's, and seals them.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use planwright_engine::{Cancel, Engine, Options};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

const HOLDERS: u64 = 200_000;
const TOKENS: u64 = 500;
const PER_BLOCK: u64 = 10;
const SEGMENTS_PER_SEAL: u64 = 100;

pub fn generate(folder: &Path, rows: u64, segments: u64) -> Result<(), Box<dyn Error>> {
    fs::create_dir(folder)?;
    crate::cases::furnish(folder)?;
    let (engine, scratch) = (Engine::open(folder, Options::default())?, tempfile::tempdir()?);
    let mut rng = StdRng::seed_from_u64(1);
    let mut addresses: Vec<String> = (0..HOLDERS + TOKENS)
        .map(|_| format!("0x{:032x}{:08x}", rng.random::<u128>(), rng.random::<u32>()))
        .collect();
    addresses[0] = format!("0x{}", "0".repeat(40));
    let (holders, tokens) = addresses.split_at(HOLDERS as usize);

    let mut files = Vec::new();
    for segment in 0..segments {
        let mut csv =
            "token_address,from_address,to_address,value,log_index,block_number\n".to_owned();
        for row in segment * rows / segments..(segment + 1) * rows / segments {
            let [sender, receiver] = [(); 2].map(|()| skewed(&mut rng, holders.len()));
            // Most holders keep to a few tokens.
            let token = (receiver + skewed(&mut rng, 4)) % tokens.len();
            let (token, sender, receiver) = (&tokens[token], &holders[sender], &holders[receiver]);
            let (amount, block) = (amount(&mut rng), 12_600_000 + row / PER_BLOCK);
            writeln!(csv, "{token},{sender},{receiver},{amount},{},{block}", row % PER_BLOCK)?;
        }
        files.push(scratch.path().join(format!("{}.csv", files.len())));
        fs::write(&files[files.len() - 1], csv)?;
        if (segment + 1) % SEGMENTS_PER_SEAL == 0 || segment + 1 == segments {
            engine.seal("transfers", &std::mem::take(&mut files), &Cancel::default())?;
        }
    }
    Ok(())
}

/// As on a chain, a few addresses take part in most transfers.
fn skewed(rng: &mut StdRng, choices: usize) -> usize {
    ((choices + 1) as f64).powf(rng.random()) as usize - 1
}

/// About one in two hundred passes 128 bits.
fn amount(rng: &mut StdRng) -> String {
    let digits =
        if rng.random_ratio(1, 200) { rng.random_range(40..78) } else { rng.random_range(6..25) };
    (0..digits)
        .map(|at| char::from(rng.random_range(if at == 0 { b'1' } else { b'0' }..=b'9')))
        .collect()
}

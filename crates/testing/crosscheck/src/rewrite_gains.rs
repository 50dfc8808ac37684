//! What each rewrite gains on each view of a folder: its time off over its time on.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use planwright_engine::{Engine, Options};
use planwright_measure::{TIE, median};

use crate::oracle::listing;
use crate::switched_off;

const REWRITES: [&str; 3] = ["addresses", "sealed_integers", "sharing"];
/// A gain that is not clear after the first pairs is measured this many times as often.
const CLOSER_LOOK: usize = 3;

/// Prints a Markdown table. False if a rewrite costs more than 5% on any view.
pub fn measure(folder: &Path, pairs: usize, only: &[String]) -> Result<bool, Box<dyn Error>> {
    let open = |off: &[&str]| {
        let rewrites = switched_off(off).unwrap_or_default();
        Engine::open(folder, Options::default().threads(2).memory(4 << 30).rewrites(rewrites))
    };
    let (on, offs) = (open(&[])?, REWRITES.map(|name| open(&[name])));
    println!("| View | All on | {} |\n|---|---|---|---|---|", REWRITES.join(" | "));
    let mut none_costs = true;
    for view in listing(&folder.join("views")) {
        let name = view.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if !only.is_empty() && !only.contains(&name) {
            continue;
        }
        let sql = format!("SELECT * FROM {name}");
        let (mut times, mut gains) = (vec![seconds(&on, &sql)?], Vec::new());
        for off in &offs {
            let off = off.as_ref().map_err(Clone::clone)?;
            if off.explain(&sql)? == on.explain(&sql)? {
                gains.push("same plan".to_owned());
                continue;
            }
            let (mut ratios, mut gain) = (Vec::new(), 0.0);
            while ratios.len() < pairs || (gain < 1.0 && ratios.len() < CLOSER_LOOK * pairs) {
                let (with, without) = match ratios.len() % 2 {
                    0 => (seconds(&on, &sql)?, seconds(off, &sql)?),
                    _ => {
                        seconds(off, &sql).and_then(|without| Ok((seconds(&on, &sql)?, without)))?
                    }
                };
                times.push(with);
                ratios.push(without / with);
                gain = median(ratios.iter().copied()).unwrap_or_default();
            }
            none_costs &= gain * TIE >= 1.0;
            gains.push(format!("{gain:.2}x"));
        }
        let ms = 1000.0 * median(times).unwrap_or_default();
        println!("| `{name}` | {ms:.0} ms | {} |", gains.join(" | "));
    }
    Ok(none_costs)
}

fn seconds(engine: &Engine, sql: &str) -> planwright_engine::Result<f64> {
    let start = Instant::now();
    engine.query(sql)?.try_for_each(|batch| batch.map(drop))?;
    Ok(start.elapsed().as_secs_f64())
}

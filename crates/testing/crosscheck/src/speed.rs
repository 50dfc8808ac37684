//! Times the engine, DuckDB and stock DataFusion on the same files, once the answers agree.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use itertools::Itertools;
use planwright_engine::{Engine, Options};
use planwright_measure::median;
use rand::seq::SliceRandom;

use crate::oracle::listing;
use crate::rivals::Rivals;
use crate::{Oracle, Verdict, ask, judge, switched_off};

/// A larger result is compared by a digest that each engine computes.
const MAX_ROWS_COMPARED: usize = 50_000;

#[derive(Args)]
pub struct Speed {
    /// Files of one statement each [default: all rows of each of the folder's views]
    files: Vec<PathBuf>,
    #[arg(long, value_name = "DIR")]
    db: PathBuf,
    /// Each round runs every engine once, in random order
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Our budget, in MB
    #[arg(long, default_value_t = 8192)]
    memory: usize,
    /// What `planwright tune --json` printed for these files: time its plans as well
    #[arg(long, value_name = "FILE")]
    tuned: Option<PathBuf>,
    /// Time the engine with these rewrites off as well
    #[arg(long, value_delimiter = ',')]
    off: Vec<String>,
    /// Leave DataFusion out
    #[arg(long)]
    only_duckdb: bool,
}

/// An arm's seconds in each round, or why a rival is out.
type Times = Result<Vec<f64>, String>;

struct Arm<'a> {
    name: &'static str,
    /// `None` for a rival.
    engine: Option<&'a Engine>,
    sql: String,
}

impl Speed {
    /// Prints a Markdown table. A wrong answer of ours ends it.
    pub fn report(&self) -> Result<bool, Box<dyn Error>> {
        let options = Options::default().threads(self.threads).memory(self.memory << 20);
        let rewrites = switched_off(&self.off).ok_or("there is no such rewrite")?;
        let without = Engine::open(&self.db, options.clone().rewrites(rewrites))?;
        let engine = Engine::open(&self.db, options)?;
        let (mut oracle, mut rivals) =
            (Oracle::reading(&self.db), Rivals::start(&self.db, self.threads)?);
        let mut columns: Vec<(&str, Vec<f64>)> = Vec::new();
        for (name, sql) in self.statements()? {
            let arm = |name, engine| Arm { name, engine, sql: sql.clone() };
            let mut arms = vec![arm("DuckDB", None), arm("planwright", Some(&engine))];
            arms.extend(
                self.tuned_sql(&name, &sql)?.map(|sql| Arm { sql, ..arm("Tuned", Some(&engine)) }),
            );
            arms.extend((!self.off.is_empty()).then(|| arm("Rewrites off", Some(&without))));
            arms.extend((!self.only_duckdb).then(|| arm("DataFusion", None)));
            if columns.is_empty() {
                columns = arms.iter().map(|arm| (arm.name, Vec::new())).collect();
                println!("| Statement | {} |", arms.iter().map(|arm| arm.name).join(" | "));
                println!("|---|{}", "---|".repeat(arms.len()));
            }
            let times = self
                .race(&arms, &mut oracle, &mut rivals)
                .map_err(|why| format!("{name}: {why}"))?;
            let duckdb = times[0].clone().map_err(|why| format!("{name}: DuckDB {why}"))?;
            let mut cells = Vec::new();
            for (times, (arm, ratios)) in times.iter().zip(&mut columns) {
                let Ok(times) = times else {
                    cells.extend(
                        times
                            .as_ref()
                            .err()
                            .and_then(|why| why.split(':').next())
                            .map(str::to_owned),
                    );
                    continue;
                };
                let ratio =
                    median(times.iter().zip(&duckdb).map(|(a, b)| a / b)).unwrap_or(f64::NAN);
                let ms = 1000.0 * median(times.iter().copied()).unwrap_or(f64::NAN);
                ratios.push(ratio);
                cells.push(if *arm == "DuckDB" {
                    format!("{ms:.0} ms")
                } else {
                    format!("{ms:.0} ms, {ratio:.2}x")
                });
            }
            println!("| {name} | {} |", cells.join(" | "));
        }
        let mean = |(_, ratios): &(&str, Vec<f64>)| {
            let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
            match ratios.len() {
                0 => "none".to_owned(),
                count => format!("{mean:.2}x of {count}"),
            }
        };
        println!("| Geometric mean | {} |", columns.iter().map(mean).join(" | "));
        Ok(true)
    }

    fn statements(&self) -> Result<Vec<(String, String)>, Box<dyn Error>> {
        let stem =
            |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if self.files.is_empty() {
            let views = listing(&self.db.join("views"));
            return Ok(views
                .iter()
                .map(|it| (stem(it), format!("SELECT * FROM {}", stem(it))))
                .collect());
        }
        let read = |path: &PathBuf| {
            Ok((stem(path), fs::read_to_string(path)?.trim_end().trim_end_matches(';').to_owned()))
        };
        self.files.iter().map(read).collect()
    }

    fn tuned_sql(&self, name: &str, sql: &str) -> Result<Option<String>, Box<dyn Error>> {
        let Some(path) = &self.tuned else { return Ok(None) };
        let report: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
        let query =
            report["queries"].as_array().and_then(|all| all.iter().find(|it| it["name"] == name));
        let query = query.ok_or_else(|| format!("{} has no statement {name}", path.display()))?;
        Ok(Some(query["tuned_sql"].as_str().unwrap_or(sql).to_owned()))
    }

    fn race(
        &self,
        arms: &[Arm],
        oracle: &mut Oracle,
        rivals: &mut Rivals,
    ) -> Result<Vec<Times>, Box<dyn Error>> {
        let mut times = Vec::new();
        for arm in arms {
            times.push(match arm.engine {
                Some(engine) => {
                    require_same_answer(engine, &arm.sql, oracle).map(|()| Ok(Vec::new()))?
                }
                None => rivals.time(arm.name, &arm.sql, true)?.map(|_| Vec::new()),
            });
        }
        let mut order: Vec<usize> = (0..arms.len()).collect();
        for _ in 0..self.rounds {
            order.shuffle(&mut rand::rng());
            for &at in &order {
                let (Ok(times), Arm { name, engine, sql }) = (&mut times[at], &arms[at]) else {
                    continue;
                };
                times.push(match engine {
                    Some(engine) => {
                        let start = Instant::now();
                        let _batches: Vec<_> = engine.query(sql)?.collect::<Result<_, _>>()?;
                        start.elapsed().as_secs_f64()
                    }
                    None => rivals.time(name, sql, false)??,
                });
            }
        }
        Ok(times)
    }
}

fn require_same_answer(
    engine: &Engine,
    sql: &str,
    oracle: &mut Oracle,
) -> Result<(), Box<dyn Error>> {
    let result = engine.query(sql)?;
    let names = (0..result.schema().fields().len()).map(|at| format!("c{at}")).collect_vec();
    let mut sql = sql.to_owned();
    if result.map_ok(|batch| batch.num_rows()).sum::<Result<usize, _>>()? > MAX_ROWS_COMPARED {
        let row = names
            .iter()
            .map(|name| format!("coalesce('=' || {name}::VARCHAR, '')"))
            .join(" || '|' || ");
        let digest = format!("sum(('0x' || left(md5({row}), 15))::BIGINT)");
        sql = format!("SELECT count(*), {digest} FROM ({sql}\n) t({})", names.join(", "));
    }
    match judge(&sql, ask(engine, &sql), oracle.ask(&sql)) {
        Verdict::Same => Ok(()),
        other => Err(format!("our answer is not DuckDB's: {other:?}").into()),
    }
}

//! Answers questions about `pg_catalog` and `information_schema`.
//!
//! This is a stock DataFusion session, without the engine's checks. So it is given the names and
//! columns of the tables, never their rows or files, and runs only what `syntax` and `exact` know
//! it to get right, within `bounds`.

mod bounds;
mod exact;
mod functions;
mod meter;
mod no_rows;
mod pattern;
mod syntax;
mod tables;

use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::{CatalogProvider, SchemaProvider};
use datafusion::error::DataFusionError;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::collect;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::dialect::PostgreSqlDialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion_postgres::datafusion_pg_catalog::pg_catalog::context::EmptyContextProvider;
use datafusion_postgres::datafusion_pg_catalog::setup_pg_catalog;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_exec::{Engine, Error, serving};
use planwright_types::Expr;

use self::tables::{Contents, Oids, Schema};
use super::clients::Client;
use super::fault::{Fault, Result};
use super::locked;
use super::queue::Queue;
use super::settings::{SCHEMA, Settings};

const DATABASE: &str = "planwright";
const PG_CATALOG: &str = "pg_catalog";
const INFORMATION_SCHEMA: &str = "information_schema";
const SCHEMAS: [&str; 2] = [PG_CATALOG, INFORMATION_SCHEMA];
const POOL_BYTES: usize = 16 << 20;

pub struct Catalog {
    /// One question at a time.
    queue: Arc<Queue>,
    /// Made when it is first asked: it takes memory that most servers never need.
    stock: OnceLock<Result<Stock>>,
}

struct Stock {
    context: SessionContext,
    database: Arc<dyn CatalogProvider>,
    pg_catalog: Arc<dyn SchemaProvider>,
    oids: Mutex<Oids>,
}

pub struct Asker<'a> {
    pub engine: &'a Engine,
    pub client: &'a Client,
    pub settings: &'a Settings,
}

/// Whether the statement seems to use the catalog's tables or functions.
pub fn is_mentioned(sql: &str) -> bool {
    let mut tokens = code_tokens(sql).peekable();
    let mut before = String::new();
    while let Some(token) = tokens.next() {
        let name = token.name().unwrap_or_default();
        let is_mention = match tokens.peek().map_or("", |next| next.text) {
            "." => SCHEMAS.contains(&&*name),
            "(" => functions::is_of_catalog(&name),
            _ if ["from", "join"].contains(&&*before) => name.starts_with("pg_"),
            _ => functions::KEYWORDS.contains(&&*name),
        };
        if is_mention {
            return true;
        }
        before = name;
    }
    false
}

impl Catalog {
    pub fn new() -> Catalog {
        Catalog { queue: Queue::new(1), stock: OnceLock::new() }
    }

    pub fn describe(&self, asker: &Asker, sql: &str, parameters: &[Expr]) -> Result<SchemaRef> {
        self.planned(asker, sql, parameters, async |_, plan| Ok(plan.schema().inner().clone()))
    }

    pub fn answer(&self, asker: &Asker, sql: &str, parameters: &[Expr]) -> Result<RecordBatch> {
        let answered = self.planned(asker, sql, parameters, async |context, plan| {
            let physical = context.state().create_physical_plan(&plan).await?;
            let metered = meter::attach(physical, asker.client.switch())?;
            let schema = metered.schema();
            Ok(concat_batches(&schema, &collect(metered, context.task_ctx()).await?)?)
        });
        asker.client.go_on().and(answered)
    }

    fn planned<T: PartialEq>(
        &self,
        asker: &Asker,
        sql: &str,
        parameters: &[Expr],
        then: impl AsyncFn(&SessionContext, LogicalPlan) -> Result<T>,
    ) -> Result<T> {
        let sql = with_values(sql, parameters)?;
        bounds::check_text(&sql)?;
        let _turn = self.queue.enter(&|| asker.client.go_on())?;
        let stock = self.stock.get_or_init(Stock::new).as_ref().map_err(Fault::clone)?;
        let parsed =
            Parser::parse_sql(&PostgreSqlDialect {}, &sql).map_err(DataFusionError::from)?;
        let statement = bounds::check_statement(parsed.into_iter().next())?;
        let relations = serving::relations(asker.engine)?;
        bounds::check_names(&statement, &relations)?;
        let contents = Arc::new(Contents::new(relations, &mut locked(&stock.oids), asker.settings));
        let statement = syntax::translate(statement, &contents)?;
        functions::describe_session(&stock.context, asker, &contents);
        let runtime =
            tokio::runtime::Builder::new_current_thread().build().map_err(Error::internal)?;
        let ask = |probed: Option<i32>| {
            for name in SCHEMAS {
                let (contents, tables) = (contents.clone(), stock.pg_catalog.clone());
                let schema = Schema { name, contents, stock: tables, probed };
                stock.database.register_schema(name, Arc::new(schema))?;
            }
            runtime.block_on(async {
                let statement = Statement::Statement(statement.clone().into());
                let plan = stock.context.state().statement_to_plan(statement).await?;
                bounds::check_plan(&plan)?.iter().try_for_each(exact::check)?;
                then(&stock.context, plan).await
            })
        };
        let answer = ask(None)?;
        require_readable(&sql, &contents, |oid| Ok(ask(Some(oid))? != answer))?;
        Ok(answer)
    }
}

impl Stock {
    fn new() -> Result<Stock> {
        let config = SessionConfig::new()
            .with_default_catalog_and_schema(DATABASE, SCHEMA)
            .with_target_partitions(1)
            .with_batch_size(meter::BATCH_ROWS)
            .with_sort_spill_reservation_bytes(0);
        let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
        let runtime = RuntimeEnvBuilder::new().with_memory_limit(POOL_BYTES, 1.0);
        let runtime = runtime.with_disk_manager_builder(no_disk).build_arc()?;
        let context = SessionContext::new_with_config_rt(config, runtime);
        // It turns some NULLs into false, and some patterns into other comparisons.
        context.remove_optimizer_rule("simplify_expressions");
        setup_pg_catalog(&context, DATABASE, EmptyContextProvider).map_err(|error| *error)?;
        functions::keep_only_allowed(&context);
        let missing = || Error::internal("no catalog");
        let database = context.catalog(DATABASE).ok_or_else(missing)?;
        let pg_catalog = database.schema(PG_CATALOG).ok_or_else(missing)?;
        Ok(Stock { context, database, pg_catalog, oids: Mutex::default() })
    }
}

/// Or a table or view that has an error would seem to have no columns.
fn require_readable(
    sql: &str,
    contents: &Contents,
    depends_on_columns_of: impl Fn(i32) -> Result<bool>,
) -> Result<()> {
    let is_of_columns = |name: String| ["pg_attribute", "columns"].contains(&&*name);
    if !code_tokens(sql).filter_map(|token| token.name()).any(is_of_columns) {
        return Ok(());
    }
    let values: Vec<&str> = code_tokens(sql).map(|token| token.text.trim_matches('\'')).collect();
    for (oid, relation) in &contents.relations {
        if let Err(error) = &relation.columns
            && (values.contains(&&*relation.name)
                || values.contains(&&*oid.to_string())
                || depends_on_columns_of(*oid)?)
        {
            return Err(error.clone().into());
        }
    }
    Ok(())
}

fn refused(part: impl Display) -> Fault {
    let next = "select plain columns from the catalog, and compute the rest in the client";
    Fault::unsupported(format!("{:.200} on the catalog", part.to_string()), next)
}

/// As literals, so that each passes the same checks as the text around it.
fn with_values(sql: &str, parameters: &[Expr]) -> Result<String> {
    let (mut whole, mut copied) = (String::new(), 0);
    for token in code_tokens(sql).filter(|token| token.kind == Kind::Parameter) {
        let at = token.text[1..].parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let value = at.and_then(|at| parameters.get(at)?.as_value()).ok_or_else(|| {
            Fault::new("42P02", format!("there is no parameter {}", token.text), "give it a value")
        })?;
        whole += &format!("{} {value} ", &sql[copied..token.start]);
        copied = token.end();
        bounds::check_length(&whole)?;
    }
    Ok(whole + &sql[copied..])
}

impl From<DataFusionError> for Fault {
    fn from(error: DataFusionError) -> Fault {
        match error.find_root() {
            DataFusionError::ResourcesExhausted(_) => bounds::too_large(),
            root => {
                let message = root.strip_backtrace();
                let first_line = message.lines().next().unwrap_or_default();
                let cause = format!("the catalog cannot answer this: {first_line:.300}");
                Fault::new("42000", cause, "check its names, or use SHOW TABLES and DESCRIBE")
            }
        }
    }
}

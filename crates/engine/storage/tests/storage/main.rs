//! Folders, scans and seals, through the public API.

mod ambiguous;
mod checksums;
mod encodings;
mod folders;
mod limits;
mod ranges;
mod repeats;
mod saved;
mod scans;
mod seals;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use planwright_storage::{Entry, Folder, Scan, ScanRequest, SealOptions, Sealed, Table};
use planwright_types::cast::cast;
use planwright_types::table::ScanColumn;
use planwright_types::{Column, ColumnId, Context, Expr, Result, Type};
use tempfile::TempDir;

fn context() -> Context {
    Context { zone: Default::default(), now: 0, max_bytes: 1 << 30 }
}

/// A folder, with room beside it for inputs.
struct Db(TempDir);

impl Db {
    fn new() -> Db {
        let db = Db(TempDir::new().unwrap());
        fs::create_dir(db.path("")).unwrap();
        db
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("db").join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn parquet(&self, name: &str, columns: &[(&str, ArrayRef)]) -> PathBuf {
        self.parquet_with(name, columns, WriterProperties::default())
    }

    fn parquet_with(
        &self,
        name: &str,
        columns: &[(&str, ArrayRef)],
        properties: WriterProperties,
    ) -> PathBuf {
        let batch = RecordBatch::try_from_iter(columns.to_vec()).unwrap();
        let mut writer =
            ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        self.put(name, writer.into_inner().unwrap())
    }

    fn seal(&self, bytes: impl AsRef<[u8]>) -> Result<Sealed> {
        self.seal_files(&[self.put("../input", bytes)])
    }

    fn seal_with(&self, bytes: impl AsRef<[u8]>, set: impl Fn(&mut SealOptions)) -> Result<Sealed> {
        let (files, mut options) = ([self.put("../input", bytes)], SealOptions::default());
        set(&mut options);
        planwright_storage::seal_with(
            &self.path(""),
            "t",
            &files,
            &options,
            2 << 30,
            &AtomicBool::new(false),
        )
    }

    fn seal_files(&self, files: &[PathBuf]) -> Result<Sealed> {
        seal(&self.path(""), "t", files, &AtomicBool::new(false))
    }

    fn table(&self) -> Result<Arc<Table>> {
        table_in(&self.path(""))
    }

    fn refusal(&self) -> String {
        self.table().err().expect("the table was opened").to_string()
    }

    fn schema(&self) -> String {
        let table = self.table().unwrap();
        let columns =
            table.info.columns.iter().map(|it| format!("{} {}", it.name, it.ty.as_ref().unwrap()));
        columns.collect::<Vec<_>>().join(", ")
    }

    fn rows(&self) -> Vec<String> {
        let table = self.table().unwrap();
        rows(&table, request(&table)).unwrap()
    }
}

fn table_in(folder: &Path) -> Result<Arc<Table>> {
    match Folder::open(folder, 1 << 20)?.find("t")? {
        Some(Entry::Table(table)) => Ok(table),
        _ => panic!("there is no table t"),
    }
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

fn column(id: usize, ty: Type) -> Column {
    Column { id: ColumnId(id as u32), ty }
}

/// For every column, with its position as its id.
fn request(table: &Table) -> ScanRequest {
    let columns = table.info.columns.iter().enumerate();
    let columns = columns
        .map(|(index, it)| ScanColumn { column: column(index, it.ty.clone().unwrap()), index });
    ScanRequest {
        columns: columns.collect(),
        filters: Vec::new(),
        runtime_filters: Vec::new(),
        output: (0..table.info.columns.len()).collect(),
        prune: true,
        batch_rows: 1024,
        batch_bytes: 1 << 20,
        context: context(),
    }
}

fn batches(scan: Scan) -> Result<Vec<RecordBatch>> {
    let scan = Arc::new(scan);
    let parts: Vec<_> = (0..scan.parts()).map(|part| scan.read(part)).collect::<Result<_>>()?;
    parts.into_iter().flatten().collect()
}

/// Each as its values' texts, joined by `|`.
fn rows(table: &Arc<Table>, request: ScanRequest) -> Result<Vec<String>> {
    let types: Vec<Type> =
        request.output.iter().map(|&it| request.columns[it].column.ty.clone()).collect();
    let mut rows = Vec::new();
    for batch in batches(table.scan(request)?)? {
        let columns = batch.columns().iter().zip(&types);
        let columns = columns.map(|(array, ty)| cast(array, ty, &Type::Varchar, false, &context()));
        let columns: Vec<ArrayRef> = columns.collect::<Result<_>>()?;
        for row in 0..batch.num_rows() {
            let cells = columns
                .iter()
                .map(|it| if it.is_null(row) { "NULL" } else { it.as_string::<i32>().value(row) });
            rows.push(cells.collect::<Vec<_>>().join("|"));
        }
    }
    Ok(rows)
}

/// How many parts pruning leaves, and the rows, which must not depend on it.
fn filtered(table: &Arc<Table>, request: &ScanRequest, filter: Expr) -> (usize, Vec<String>) {
    let request = ScanRequest { filters: vec![filter], ..request.clone() };
    let pruned = rows(table, request.clone()).unwrap();
    assert_eq!(pruned, rows(table, ScanRequest { prune: false, ..request.clone() }).unwrap());
    (table.scan(request).unwrap().parts(), pruned)
}

#[track_caller]
fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

fn seal(folder: &Path, table: &str, files: &[PathBuf], cancel: &AtomicBool) -> Result<Sealed> {
    planwright_storage::seal_with(folder, table, files, &Default::default(), 2 << 30, cancel)
}

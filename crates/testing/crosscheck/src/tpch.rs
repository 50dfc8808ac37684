//! Writes the TPC-H tables as Parquet.

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;

use arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator,
    PartSuppGenerator, RegionGenerator, SupplierGenerator,
};
use tpchgen_arrow::{
    CustomerArrow, LineItemArrow, NationArrow, OrderArrow, PartArrow, PartSuppArrow, RegionArrow,
    SupplierArrow,
};

pub fn generate(folder: &Path, scale: f64) -> Result<(), Box<dyn Error>> {
    fs::create_dir_all(folder)?;
    let table = |name: &str| folder.join(format!("{name}.parquet"));
    write(&table("region"), &mut RegionArrow::new(RegionGenerator::new(scale, 1, 1)))?;
    write(&table("nation"), &mut NationArrow::new(NationGenerator::new(scale, 1, 1)))?;
    write(&table("supplier"), &mut SupplierArrow::new(SupplierGenerator::new(scale, 1, 1)))?;
    write(&table("customer"), &mut CustomerArrow::new(CustomerGenerator::new(scale, 1, 1)))?;
    write(&table("part"), &mut PartArrow::new(PartGenerator::new(scale, 1, 1)))?;
    write(&table("partsupp"), &mut PartSuppArrow::new(PartSuppGenerator::new(scale, 1, 1)))?;
    write(&table("orders"), &mut OrderArrow::new(OrderGenerator::new(scale, 1, 1)))?;
    write(&table("lineitem"), &mut LineItemArrow::new(LineItemGenerator::new(scale, 1, 1)))
}

fn write(
    path: &Path,
    batches: &mut dyn Iterator<Item = Result<RecordBatch, arrow::error::ArrowError>>,
) -> Result<(), Box<dyn Error>> {
    let first = batches.next().ok_or("the scale factor leaves a table empty")??;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(122_880));
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(File::create(path)?, first.schema(), options)?;
    for batch in [Ok(first)].into_iter().chain(batches) {
        writer.write(&batch?)?;
    }
    Ok(writer.close().map(drop)?)
}

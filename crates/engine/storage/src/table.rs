//! A table: a fixed list of segments, and the one schema that holds them all.

use std::collections::HashMap;
use std::sync::Arc;

use planwright_types::range::Range;
use planwright_types::table::{ColumnInfo, TableInfo};
use planwright_types::{Packing, Result, Type, Value};

use crate::cast_stored;
use crate::estimate::{Sample, Summary, fixed_width};
use crate::file::ListedFile;
use crate::footer::Footers;
use crate::layout::{Layout, StoredColumn};
use crate::merge::{TypeInFile, wider};
use crate::partitions::Partition;
use crate::statistics::{Bounds, may_have_value};

pub struct Table {
    pub info: Arc<TableInfo>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) footers: Arc<Footers>,
    /// In the order of `info.columns`.
    pub(crate) columns: Vec<Origin>,
}

pub(crate) struct Segment {
    pub file: ListedFile,
    /// Of each row group.
    pub rows: Vec<usize>,
    class: usize,
}

#[derive(Default)]
pub(crate) struct Origin {
    name: String,
    /// By class of segment, its position in the file.
    stored: HashMap<usize, usize>,
    partition: Option<Partition>,
    /// The type that its values have. `None` while it holds only NULLs.
    pub settled: Option<TypeInFile>,
}

/// Where one segment has a column's values.
pub(crate) enum Source {
    Stored(usize),
    Constant(Value),
}

/// The segments that have one layout, and the same partition keys.
struct SegmentClass {
    layout: Arc<Layout>,
    keys: Vec<bool>,
    first: usize,
    summaries: Vec<Summary>,
}

impl Table {
    pub(crate) fn open(
        name: &str,
        files: Vec<ListedFile>,
        partitioned: bool,
        footers: &Arc<Footers>,
    ) -> Result<Table> {
        let partitions = if partitioned { Partition::all_of(&files)? } else { Vec::new() };
        let (segments, classes) = survey(files, &partitions, footers)?;
        let mut columns = origins(&classes, partitions);
        let rows = segments.iter().flat_map(|segment| &segment.rows).map(|&rows| rows as u64).sum();
        let infos = columns.iter_mut().map(|column| column.describe(&segments, &classes, rows));
        let info =
            TableInfo { name: name.to_owned(), rows, columns: infos.collect::<Result<_>>()? };
        Ok(Table { info: Arc::new(info), segments, footers: footers.clone(), columns })
    }

    pub(crate) fn source(&self, segment: &Segment, column: usize) -> Result<Source> {
        self.columns[column].source(segment, &self.info.columns[column].ty.clone()?)
    }
}

/// Reads every footer once, and keeps only sums of them.
fn survey(
    files: Vec<ListedFile>,
    partitions: &[Partition],
    footers: &Footers,
) -> Result<(Vec<Segment>, Vec<SegmentClass>)> {
    let (mut segments, mut classes) = (Vec::with_capacity(files.len()), Vec::<SegmentClass>::new());
    let middle = files.len() / 2;
    for (index, file) in files.into_iter().enumerate() {
        let footer = footers.get(&file)?;
        let keys: Vec<bool> = partitions.iter().map(|it| it.value_for(&file).is_some()).collect();
        let alike = |class: &SegmentClass| {
            class.keys == keys
                && (Arc::ptr_eq(&class.layout, &footer.layout)
                    || class.layout.describes(&footer.metadata))
        };
        let class = classes.iter().rposition(alike).unwrap_or_else(|| {
            let summaries = vec![Summary::default(); footer.layout.columns.len()];
            classes.push(SegmentClass {
                layout: footer.layout.clone(),
                keys: keys.clone(),
                first: index,
                summaries,
            });
            classes.len() - 1
        });
        let SegmentClass { first, summaries, .. } = &mut classes[class];
        let sampled =
            (index == *first || index == middle).then(|| footer.open(&file)).transpose()?;
        let groups = footer.metadata.row_groups();
        for (number, group) in groups.iter().enumerate() {
            let rows = footer.rows(number);
            let sampled = sampled.as_ref().filter(|_| number == (groups.len() - 1) / 2);
            let columns = footer.layout.columns.iter().zip(&mut *summaries);
            for (column, summary) in columns.filter(|(column, _)| !column.is_hidden()) {
                summary.add(Bounds::of(column, group), rows, index);
                if let Some(opened) =
                    sampled.filter(|_| column.ty.is_ok() && may_have_value(column, group))
                {
                    summary.samples.push(Sample::of(
                        opened,
                        group.column(column.leaves.start),
                        rows,
                    ));
                }
            }
            for shadow in &footer.shadows {
                let summary = &mut summaries[shadow.text];
                match shadow.packing {
                    Packing::Address => summary.address_rows += rows as u64,
                    Packing::Integer => summary.integer_rows += rows as u64,
                }
            }
        }
        segments.push(Segment {
            file,
            rows: (0..groups.len()).map(|it| footer.rows(it)).collect(),
            class,
        });
    }
    Ok((segments, classes))
}

/// The files' columns in order of appearance, then the partitions, which outrank a file's column.
fn origins(classes: &[SegmentClass], partitions: Vec<Partition>) -> Vec<Origin> {
    let mut origins: Vec<Origin> = Vec::new();
    let mut positions = HashMap::new();
    let mut position_of = |name: &str, origins: &mut Vec<Origin>| {
        *positions.entry(name.to_ascii_lowercase()).or_insert_with(|| {
            origins.push(Origin { name: name.to_owned(), ..Origin::default() });
            origins.len() - 1
        })
    };
    for (number, class) in classes.iter().enumerate() {
        for (index, column) in
            class.layout.columns.iter().enumerate().filter(|it| !it.1.is_hidden())
        {
            let position = position_of(&column.name, &mut origins);
            origins[position].stored.insert(number, index);
        }
    }
    for (key, partition) in partitions.into_iter().enumerate() {
        let position = position_of(&partition.name, &mut origins);
        origins[position].stored.retain(|class, _| !classes[*class].keys[key]);
        origins[position].partition = Some(partition);
    }
    origins
}

impl Origin {
    fn source(&self, segment: &Segment, ty: &Type) -> Result<Source> {
        if let Some(&index) = self.stored.get(&segment.class) {
            return Ok(Source::Stored(index));
        }
        let value =
            self.partition.as_ref().and_then(|partition| partition.value_for(&segment.file));
        Ok(Source::Constant(match value.filter(|value| !value.is_null()) {
            Some(value) => cast_stored(value, ty)?,
            None => Value::null(ty.clone()),
        }))
    }

    fn parts<'a>(
        &self,
        classes: &'a [SegmentClass],
    ) -> Vec<(&'a SegmentClass, &'a StoredColumn, &'a Summary)> {
        let part = |(number, class): (usize, &'a SegmentClass)| {
            let index = *self.stored.get(&number)?;
            Some((class, &class.layout.columns[index], &class.summaries[index]))
        };
        classes.iter().enumerate().filter_map(part).collect()
    }

    /// The outer error refuses the table, and the inner one only this column.
    fn settle(&mut self, segments: &[Segment], classes: &[SegmentClass]) -> Result<Result<Type>> {
        let name_of = |segment: usize| segments[segment].file.name.clone();
        let mut claims = Vec::new();
        for (class, column, summary) in self.parts(classes) {
            match &column.ty {
                Ok(ty) => claims.push((ty.clone(), summary.first_with_value)),
                Err(error) => return Ok(Err(error.clone().at(name_of(class.first)))),
            }
        }
        if let Some(partition) = &self.partition {
            let has_value =
                |it: &Segment| partition.value_for(&it.file).is_some_and(|it| !it.is_null());
            claims.push((partition.ty.clone(), segments.iter().position(has_value)));
        }
        for (ty, first_with_value) in &claims {
            let Some(claim) =
                first_with_value.map(|it| TypeInFile { ty: ty.clone(), file: name_of(it) })
            else {
                continue;
            };
            self.settled = Some(match self.settled.take() {
                Some(settled) => settled.merge(claim, &self.name)?,
                None => claim,
            });
        }
        // A column of NULLs widens the type where it can, and gives way where it cannot.
        let settled = self.settled.as_ref().map_or(Type::Null, |settled| settled.ty.clone());
        Ok(Ok(claims.iter().fold(settled, |ty, (claim, _)| wider(&ty, claim).unwrap_or(ty))))
    }

    fn describe(
        &mut self,
        segments: &[Segment],
        classes: &[SegmentClass],
        rows: u64,
    ) -> Result<ColumnInfo> {
        let ty = self.settle(segments, classes)?;
        let name = self.name.clone();
        let mut info = ColumnInfo {
            name,
            ty,
            logical: None,
            range: Range::ANY,
            distinct: None,
            bytes: 8.0,
            packing: None,
        };
        let Ok(ty) = &info.ty else { return Ok(info) };
        let parts = self.parts(classes);
        let mut declared = parts.iter().filter_map(|(_, column, _)| column.logical);
        info.logical = declared.find(|logical| logical.held_as() == *ty.innermost());
        let summaries = || parts.iter().map(|(.., summary)| summary);
        let ranges = parts.iter().map(|(_, column, summary)| summary.bounds.range(column, ty));
        info.range = ranges.fold(Range::EMPTY, |all, range| all.union(&range));
        for segment in segments.iter().filter(|it| !self.stored.contains_key(&it.class)) {
            if let Source::Constant(value) = self.source(segment, ty)? {
                info.range = info.range.union(&Range::of(&value));
            }
        }
        let partitions = self.partition.as_ref().map(|partition| partition.values.len() as f64);
        info.distinct =
            summaries().filter_map(|it| it.distinct()).chain(partitions).reduce(f64::max);
        info.distinct = info.distinct.map(|distinct| distinct.max(1.0));
        let sampled = summaries().map(|it| it.bytes(ty)).sum::<f64>() / rows.max(1) as f64;
        info.bytes = fixed_width(ty).map_or(sampled.max(8.0), |width| width as f64);
        let covers_most =
            |of: fn(&Summary) -> u64| summaries().copied().map(of).sum::<u64>() > rows / 2;
        let addresses = covers_most(|it| it.address_rows).then_some(Packing::Address);
        info.packing = addresses.or(covers_most(|it| it.integer_rows).then_some(Packing::Integer));
        Ok(info)
    }
}

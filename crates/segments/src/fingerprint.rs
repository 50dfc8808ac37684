//! Tells whether a table's data is what it was.

use planwright_plan::short_hash;
use planwright_values::Result;

use crate::Table;
use crate::file::{Listed, unreadable};

/// A larger table is known by its files' sizes and times, and one in S3 by its ETags.
const MOST_BYTES_READ: u64 = 128 << 20;

impl Table {
    pub fn fingerprint(&self) -> Result<String> {
        let files = || self.segments.iter().map(|segment| &segment.file);
        let is_small = files().map(|file| file.stamp.bytes).sum::<u64>() <= MOST_BYTES_READ;
        let of_file = |file: &Listed| match is_small && file.object.is_none() {
            true => Ok(short_hash([
                std::fs::read(&file.path).map_err(|error| unreadable(&file.name, error))?
            ])),
            false => Ok(format!("{} {:?}", file.name, file.stamp)),
        };
        Ok(short_hash(files().map(of_file).collect::<Result<Vec<_>>>()?))
    }
}

impl Table {
    /// The same for copies of the table on other machines. It reads only footers.
    pub fn outline(&self) -> Result<String> {
        let of_file = |file: &Listed| {
            let footer = self.footers.get(file)?;
            let chunks = file.decode(|| Ok(crate::format::digest(footer.metadata.row_groups())))?;
            Ok(format!("{} {} {chunks}", file.name, file.stamp.bytes))
        };
        let files = self.segments.iter().map(|segment| of_file(&segment.file));
        Ok(short_hash(files.collect::<Result<Vec<_>>>()?))
    }
}

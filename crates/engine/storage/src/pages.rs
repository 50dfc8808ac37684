//! The sizes of a chunk's pages, which only their headers give and `parquet` does not expose.

use std::io::{self, Read};

use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;

#[derive(Default)]
pub struct Page {
    pub is_dictionary: bool,
    /// Once it is decompressed.
    pub bytes: usize,
    pub values: usize,
    pub header_bytes: u64,
    pub stored_bytes: u64,
}

pub fn pages(
    file: &impl ChunkReader,
    chunk: &ColumnChunkMetaData,
) -> impl Iterator<Item = Result<Page, ParquetError>> {
    let (mut position, length) = chunk.byte_range();
    let end = position + length;
    std::iter::from_fn(move || {
        let mut header =
            file.get_read(position).ok().filter(|_| position < end)?.take(end - position);
        let mut page = Page::default();
        let result = read_struct(&mut header, 0, &mut page);
        page.header_bytes = end - position - header.limit();
        position = if result.is_ok() { end - header.limit() + page.stored_bytes } else { end };
        Some(result.map(|()| page).map_err(ParquetError::from))
    })
}

/// A struct in Thrift's compact protocol. A page header holds no lists or maps.
fn read_struct(input: &mut dyn Read, depth: u8, page: &mut Page) -> io::Result<()> {
    let mut field = 0u64;
    loop {
        let tag = byte(input)?;
        field = match tag >> 4 {
            _ if tag == 0 => return Ok(()),
            0 => varint(input)? >> 1,
            step => field + u64::from(step),
        };
        match tag & 0xf {
            1 | 2 => {}
            4..=6 => {
                let number = (varint(input)? >> 1) as u32;
                match (depth, field) {
                    (0, 1) => page.is_dictionary = number == 2,
                    (0, 2) => page.bytes = number as usize,
                    (0, 3) => page.stored_bytes = number.into(),
                    (1, 1) => page.values = number as usize,
                    _ => {}
                }
            }
            8 => {
                let length = varint(input)?;
                io::copy(&mut input.take(length), &mut io::sink())?;
            }
            12 if depth < 4 => read_struct(input, depth + 1, page)?,
            _ => return Err(io::Error::other("a page header is malformed")),
        }
    }
}

fn byte(input: &mut dyn Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte)?;
    Ok(byte[0])
}

fn varint(input: &mut dyn Read) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(input)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Ok(number)
}

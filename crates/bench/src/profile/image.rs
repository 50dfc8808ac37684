//! An executable or a library: its symbols, and the tables that unwind its frames.

use std::ops::Range;
use std::sync::Arc;

use framehop::{ExplicitModuleSectionInfo, Module};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

/// Addresses are as the file states them, before it is moved into place.
#[derive(Default)]
pub struct Image {
    /// In order of address.
    symbols: Vec<(Range<u64>, String)>,
    /// Each one's bytes in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    sections: ExplicitModuleSectionInfo<Arc<[u8]>>,
}

impl Image {
    pub fn read(path: &str) -> Option<Image> {
        let data = ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&data).ok()?;
        let span = |start: u64, length| start..start.saturating_add(length);
        let functions = file.symbols().chain(file.dynamic_symbols());
        let functions = functions.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        let mut symbols: Vec<_> = functions
            .filter_map(|it| Some((span(it.address(), it.size()), it.name().ok()?.to_owned())))
            .collect();
        // Of a function's aliases, the shortest is most often the public one.
        symbols.sort_by_key(|(range, name)| (range.start, name.len()));
        symbols.dedup_by_key(|(range, _)| range.start);
        let segments = file.segments().map(|segment| {
            let (offset, length) = segment.file_range();
            (span(offset, length), segment.address())
        });
        let range = |name| file.section_by_name(name).map(|it| span(it.address(), it.size()));
        let bytes = |name| Some(Arc::from(file.section_by_name(name)?.data().ok()?));
        let sections = ExplicitModuleSectionInfo {
            text_svma: range(".text"),
            got_svma: range(".got"),
            eh_frame_svma: range(".eh_frame"),
            eh_frame: bytes(".eh_frame"),
            eh_frame_hdr_svma: range(".eh_frame_hdr"),
            eh_frame_hdr: bytes(".eh_frame_hdr"),
            ..Default::default()
        };
        Some(Image { symbols, segments: segments.collect(), sections })
    }

    /// How far the file was moved, given that its byte at `offset` is now at `address`.
    pub fn shift(&self, address: u64, offset: u64) -> Option<u64> {
        let (bytes, stated) = self.segments.iter().find(|segment| segment.0.contains(&offset))?;
        address.checked_sub(stated.checked_add(offset - bytes.start)?)
    }

    pub fn module(&self, mapped: Range<u64>, shift: u64) -> Module<Arc<[u8]>> {
        Module::new(String::new(), mapped, shift, self.sections.clone())
    }

    pub fn symbol(&self, address: u64) -> Option<&str> {
        let after = self.symbols.partition_point(|symbol| symbol.0.start <= address);
        let (range, name) = self.symbols[..after].last()?;
        range.contains(&address).then_some(name)
    }
}

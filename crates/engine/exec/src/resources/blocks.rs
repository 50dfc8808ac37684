//! The checksums of a spill file. They stay in memory, where the disk cannot change them.

use std::ops::Range;

use crc32fast::Hasher;

const BLOCK_BYTES: u64 = 128 << 10;

/// They cover the file without gaps.
#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    /// Whether the last one may still grow.
    is_open: bool,
}

#[derive(Clone)]
pub(super) struct Block {
    range: Range<u64>,
    crc: u32,
}

impl Blocks {
    pub fn length(&self) -> u64 {
        self.blocks.last().map_or(0, |last| last.range.end)
    }

    pub fn append(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let end = self.length();
            let open = self.blocks.pop_if(|_| self.is_open);
            let Block { range, crc } = open.unwrap_or(Block { range: end..end, crc: 0 });
            let room = (range.start + BLOCK_BYTES - end) as usize;
            let (taken, rest) = bytes.split_at(room.min(bytes.len()));
            let mut hasher = Hasher::new_with_initial(crc);
            hasher.update(taken);
            let range = range.start..end + taken.len() as u64;
            self.blocks.push(Block { range, crc: hasher.finalize() });
            (self.is_open, bytes) = (taken.len() < room, rest);
        }
    }

    /// The next byte begins a block.
    pub fn close(&mut self) {
        self.is_open = false;
    }

    /// The length of the block that begins here, which then no longer grows. Zero at the end.
    pub fn take_at(&mut self, start: u64) -> u64 {
        let index = self.blocks.partition_point(|block| block.range.end <= start);
        self.is_open &= index + 1 < self.blocks.len();
        self.blocks.get(index).map_or(0, |block| block.range.end - start)
    }

    /// Those that have any of these bytes.
    pub fn within(&self, bytes: Range<u64>) -> Vec<Block> {
        let first = self.blocks.partition_point(|block| block.range.end <= bytes.start);
        self.blocks[first..].iter().take_while(|it| it.range.start < bytes.end).cloned().collect()
    }
}

impl Block {
    /// Whether `bytes`, which were read at `start`, hold all of it as it was written.
    pub fn matches(&self, start: u64, bytes: &[u8]) -> bool {
        let own = |first| bytes.get(first as usize..(self.range.end - start) as usize);
        self.range.start.checked_sub(start).and_then(own).map(crc32fast::hash) == Some(self.crc)
    }
}

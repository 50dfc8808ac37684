//! Names the functions on a stopped thread's stack.

use std::collections::HashMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::Arc;

use framehop::{
    CacheNative, FrameAddress, MayAllocateDuringUnwind, UnwindRegsNative, Unwinder, UnwinderNative,
};
use indexmap::IndexSet;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::image::Image;
use super::samples::{MAX_FRAMES, function_name, nameless};

const PAGE: usize = 4096;

/// What all the processes share.
#[derive(Default)]
pub struct Unwinding {
    images: HashMap<String, Rc<Image>>,
    cache: CacheNative<MayAllocateDuringUnwind>,
}

/// One process, until it runs another program.
pub struct AddressSpace {
    memory: File,
    unwinder: UnwinderNative<Arc<[u8]>, MayAllocateDuringUnwind>,
    mappings: Vec<Mapping>,
    names: HashMap<u64, usize>,
}

struct Mapping {
    range: Range<u64>,
    path: String,
    image: Rc<Image>,
    shift: u64,
}

impl AddressSpace {
    pub fn of(thread: Pid) -> Option<AddressSpace> {
        let memory = File::open(format!("/proc/{thread}/mem")).ok()?;
        Some(AddressSpace {
            memory,
            unwinder: Default::default(),
            mappings: vec![],
            names: HashMap::new(),
        })
    }

    /// The innermost frame first. Where a frame cannot be unwound, the stack ends.
    pub fn stack(
        &mut self,
        thread: Pid,
        shared: &mut Unwinding,
        names: &mut IndexSet<String>,
    ) -> Vec<usize> {
        let Some((counter, mut registers)) = registers(thread) else { return Vec::new() };
        let (mut stack, mut frame) = (Vec::new(), Some(FrameAddress::InstructionPointer(counter)));
        let (mut page, mut page_start) = ([0; PAGE], None);
        while let Some(current) = frame.filter(|_| stack.len() < MAX_FRAMES) {
            let Some(name) = self.name(thread, current.address_for_lookup(), shared, names) else {
                break;
            };
            stack.push(name);
            let mut read = |address: u64| {
                let within = address as usize % PAGE;
                let start = address - within as u64;
                if page_start.take() != Some(start) {
                    self.memory.read_exact_at(&mut page, start).map_err(drop)?;
                }
                page_start = Some(start);
                page[within..].first_chunk().map(|word| u64::from_ne_bytes(*word)).ok_or(())
            };
            let caller =
                self.unwinder.unwind_frame(current, &mut registers, &mut shared.cache, &mut read);
            frame = caller.ok().flatten().and_then(FrameAddress::from_return_address);
        }
        stack
    }

    /// `None` if no code is there.
    fn name(
        &mut self,
        thread: Pid,
        address: u64,
        shared: &mut Unwinding,
        names: &mut IndexSet<String>,
    ) -> Option<usize> {
        if let Some(&known) = self.names.get(&address) {
            return Some(known);
        }
        if !self.mappings.iter().any(|mapping| mapping.range.contains(&address)) {
            let mapping = mapping_at(thread, address, shared)?;
            self.unwinder.add_module(mapping.image.module(mapping.range.clone(), mapping.shift));
            self.mappings.push(mapping);
        }
        let mapping = self.mappings.iter().find(|mapping| mapping.range.contains(&address))?;
        let symbol = mapping.image.symbol(address.wrapping_sub(mapping.shift));
        let name =
            names.insert_full(symbol.map_or_else(|| nameless(&mapping.path), function_name)).0;
        self.names.insert(address, name);
        Some(name)
    }
}

/// Each line of `maps` is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
fn mapping_at(thread: Pid, address: u64, shared: &mut Unwinding) -> Option<Mapping> {
    let maps = fs::read(format!("/proc/{thread}/maps")).ok()?;
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let fields: Vec<&str> = line.splitn(6, ' ').collect();
        let (start, end) = fields[0].split_once('-')?;
        let range = hex(start)?..hex(end)?;
        if !range.contains(&address) || !fields.get(1)?.contains('x') {
            return None;
        }
        let path = fields
            .get(5)
            .map(|it| it.trim())
            .filter(|it| !it.is_empty())
            .unwrap_or("generated code");
        // A name such as `[vdso]` is no file.
        let read = || {
            Rc::new(path.starts_with('/').then(|| Image::read(path)).flatten().unwrap_or_default())
        };
        let image = shared.images.entry(path.to_owned()).or_insert_with(read).clone();
        let offset = hex(fields.get(2)?)? + (address - range.start);
        let shift = image.shift(address, offset).unwrap_or(range.start);
        Some(Mapping { range, path: path.to_owned(), image, shift })
    })
}

/// The program counter, and the registers that unwinding needs.
fn registers(thread: Pid) -> Option<(u64, UnwindRegsNative)> {
    let all = ptrace::getregs(thread).ok()?;
    #[cfg(target_arch = "x86_64")]
    return Some((all.rip, UnwindRegsNative::new(all.rip, all.rsp, all.rbp)));
    #[cfg(target_arch = "aarch64")]
    return Some((all.pc, UnwindRegsNative::new(all.regs[30], all.sp, all.regs[29])));
}

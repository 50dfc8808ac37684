//! What both samplers give.

use indexmap::IndexSet;
use planwright_base::problem::Warning;

use crate::process::{Ending, Tail};

/// Ends the name of a function in the kernel, as flame graphs have it.
pub const KERNEL_MARK: &str = "_[k]";
/// Deeper stacks lose their outermost frames.
pub const MAX_FRAMES: usize = 128;

pub struct Recording {
    pub samples: Samples,
    pub ending: Ending,
    pub stderr: Tail,
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
pub struct Samples {
    pub all: Vec<Sample>,
    /// From the command's start to its end.
    pub seconds: f64,
    pub names: IndexSet<String>,
    /// Of names, the innermost first.
    pub stacks: IndexSet<Vec<usize>>,
}

/// A thread that was running.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    pub thread: Thread,
    /// When, and how much time it stands for, in seconds.
    pub at: f64,
    pub length: f64,
    pub stack: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thread {
    pub process: i32,
    pub id: i32,
    /// Its place among the names.
    pub name: usize,
}

/// A function's name for people: demangled, and without a hash or a version.
pub fn function_name(symbol: &str) -> String {
    let symbol = symbol.split('@').next().unwrap_or(symbol);
    let rust = rustc_demangle::try_demangle(symbol).ok().map(|it| format!("{it:#}"));
    let cpp = || cpp_demangle::Symbol::new(symbol).ok()?.demangle(&Default::default()).ok();
    rust.or_else(cpp).unwrap_or_else(|| symbol.to_owned())
}

/// Stands for any function without a symbol in the file at `path`.
pub fn nameless(path: &str) -> String {
    format!("[{}]", path.rsplit('/').next().unwrap_or(path).trim_matches(['[', ']']))
}

/// Whether it names a function outside the kernel.
pub fn is_own_function(name: &str) -> bool {
    !name.ends_with(KERNEL_MARK) && !name.starts_with('[')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_and_cpp_symbols_are_demangled_and_others_stay() {
        assert_eq!(function_name("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
        assert_eq!(function_name("_ZN5space3sumEii"), "space::sum(int, int)");
        assert_eq!(function_name("memcpy@GLIBC_2.14"), "memcpy");
    }
}

//! Samples with `perf`, which sees into the kernel where it may, and does not stop the command.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning, WarningCode};
use regex::Regex;
use tempfile::TempDir;

use super::samples::{
    KERNEL_MARK, MAX_FRAMES, Recording, Sample, Samples, Thread, function_name, nameless,
};
use crate::BenchError;
use crate::process::{Ending, Invocation, Purpose, RunOptions, SHELL, Tail};

/// perf ends the command at this size, which is about 240,000 samples.
const MAX_BYTES: u64 = 4 << 30;
const READING_TIMEOUT: Duration = Duration::from_hours(1);

/// A thread's name, its process and id, the time, and then a sample's period and event, if it is one.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(.*?)\s+(\d+)/(\d+)\s+(\d+\.\d+):\s+(?:(\d+)\s+(\S+))?")
        .expect("the pattern is valid")
});

/// Why perf cannot be used, if it cannot.
pub fn why_unavailable(
    folder: &Path,
    frequency: u32,
    options: RunOptions,
) -> Result<Option<String>, BenchError> {
    let options = RunOptions { timeout: Duration::from_secs(20), ..options };
    let trial = Invocation::of([SHELL, "-c", ":"], folder);
    let (_, ending, stderr) = run_recorder(&trial, frequency, options)?;
    if options.interrupt.load(Ordering::Relaxed) {
        return Err(BenchError::Interrupted);
    }
    let said: String = stderr.text().lines().take(2).map(|line| format!("; {line}")).collect();
    Ok((ending != Ending::Exited(0)).then(|| format!("it {ending}{said}")))
}

pub fn record(
    command: &Invocation,
    frequency: u32,
    options: RunOptions,
) -> Result<Recording, BenchError> {
    let (scratch, ending, stderr) = run_recorder(command, frequency, options)?;
    let data = data_file(&scratch);
    // The Ctrl-C that ended the command is spent. Only another ends the reading of its samples.
    if ending == Ending::Interrupted {
        options.interrupt.store(false, Ordering::Relaxed);
    }
    let options = RunOptions { purpose: Purpose::Untimed, timeout: READING_TIMEOUT, ..options };
    let script = "perf script --no-inline --no-demangle --show-task-events \
                  -F comm,pid,tid,time,period,event,ip,sym,dso -i";
    let (mut reader, mut complaints) = (Reader::default(), Tail::default());
    let read = Invocation::of(script.split(' ').chain([data.as_str()]), &command.folder);
    let read = read.run(options, Some(&mut |it| reader.push(it)), &mut |it| complaints.push(it))?;
    match read.ending {
        Ending::Exited(0) => {}
        Ending::Interrupted => return Err(BenchError::Interrupted),
        // If the command is ended while perf is still starting, perf leaves no file that it can read.
        _ if matches!(ending, Ending::TimedOut(_) | Ending::Interrupted) => {}
        ending => {
            let cause =
                format!("perf script {ending}: {}", complaints.last_lines().unwrap_or_default());
            let next = "check the temporary folder's free space, or try --sampler ptrace";
            return Err(BenchError::CouldNotRun(Problem::new(cause, next)));
        }
    }
    let mut warnings = Vec::new();
    if reader.is_blind_to_kernel {
        let message = "perf may not sample the kernel here, so time there counts as waiting; \
                       --sampler ptrace gives it to the function that caused it";
        warnings.push(Warning::new(WarningCode::KernelUnseen, message));
    }
    if std::fs::metadata(&data).is_ok_and(|file| file.len() >= MAX_BYTES) {
        let message = "perf ended the command at 4 GiB of samples; lower --frequency";
        warnings.push(Warning::new(WarningCode::TooManySamples, message));
    }
    Ok(Recording { samples: reader.finish(), ending, stderr, warnings })
}

fn data_file(scratch: &TempDir) -> String {
    scratch.path().join("perf.data").display().to_string()
}

/// Stacks are copied and unwound afterwards, because optimized code keeps no frame pointers.
fn run_recorder(
    command: &Invocation,
    frequency: u32,
    options: RunOptions,
) -> Result<(TempDir, Ending, Tail), BenchError> {
    let scratch =
        tempfile::tempdir().map_err(|it| BenchError::system("make a temporary folder", it))?;
    let flags = format!(
        "perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event -e cpu-clock \
         -F {frequency} --call-graph dwarf,16384 --max-size {MAX_BYTES}B -o"
    );
    let data = data_file(&scratch);
    let words = flags
        .split(' ')
        .chain([data.as_str(), "--"])
        .chain(command.words.iter().map(String::as_str));
    let mut stderr = Tail::default();
    let finished =
        Invocation::of(words, &command.folder).run(options, None, &mut |it| stderr.push(it))?;
    Ok((scratch, finished.ending, stderr))
}

/// Reads what `perf script` prints: a header line, then a line for each frame, after a tab.
#[derive(Default)]
struct Reader {
    line: Vec<u8>,
    samples: Samples,
    open: Option<Sample>,
    frames: Vec<usize>,
    known_frames: HashMap<String, usize>,
    started: Option<f64>,
    is_blind_to_kernel: bool,
}

impl Reader {
    fn push(&mut self, bytes: &[u8]) {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                let line = String::from_utf8_lossy(&line);
                match line.strip_prefix('\t') {
                    Some(frame) => self.frame(frame.trim()),
                    None => self.header(&line),
                };
            }
        }
    }

    fn header(&mut self, line: &str) -> Option<()> {
        self.close();
        let fields = HEADER.captures(line)?;
        // perf makes up some events, and gives them no time.
        let time = fields[4].parse().ok().filter(|&time: &f64| time > 0.0)?;
        let at = time - *self.started.get_or_insert(time);
        self.samples.seconds = self.samples.seconds.max(at);
        let period_ns: f64 = fields.get(5)?.as_str().parse().ok()?;
        self.is_blind_to_kernel = fields[6].contains(":u");
        let name = self.samples.names.insert_full(fields[1].to_owned()).0;
        let thread = Thread { process: fields[2].parse().ok()?, id: fields[3].parse().ok()?, name };
        self.open = Some(Sample { thread, at, length: period_ns / 1e9, stack: 0 });
        Some(())
    }

    /// From `ADDRESS SYMBOL (FILE)`.
    fn frame(&mut self, line: &str) -> Option<()> {
        let (_, place) = line.split_once(' ').filter(|_| self.open.is_some())?;
        if !self.known_frames.contains_key(place) {
            let (symbol, file) = place.strip_suffix(')')?.split_once(" (")?;
            let mark = if file.starts_with("[kernel") { KERNEL_MARK } else { "" };
            let name = if symbol == "[unknown]" { nameless(file) } else { function_name(symbol) };
            self.known_frames
                .insert(place.to_owned(), self.samples.names.insert_full(name + mark).0);
        }
        self.frames.extend(self.known_frames.get(place).filter(|_| self.frames.len() < MAX_FRAMES));
        Some(())
    }

    fn close(&mut self) {
        if let Some(sample) = self.open.take() {
            let stack = self.samples.stacks.insert_full(std::mem::take(&mut self.frames)).0;
            self.samples.all.push(Sample { stack, ..sample });
        }
    }

    fn finish(mut self) -> Samples {
        self.close();
        self.samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_read_however_it_is_cut() {
        let script = "perf-exec 0/0 0.000000: PERF_RECORD_COMM: perf-exec:7/7\n\
            s 7/7 10.000000: PERF_RECORD_COMM exec: s:7/7\n\
            my worker  7/8   10.500000:    2000000 cpu-clock: \n\
            \tffffffff823f21ec asm_exc_page_fault ([kernel.kallsyms])\n\
            \t           98fa7 [unknown] (/usr/lib/libc.so.6)\n\
            \t           98fa7 cfree@GLIBC_2.2.5 (/usr/lib/libc.so.6)\n\
            \t           12f74 _ZN1s5heavy17h13a9fe21c840ce83E (/a (b)/s)\n\n\
            s 7/7 12.000000: PERF_RECORD_EXIT(7:7):(6:6)\n";
        let mut reader = Reader::default();
        script.as_bytes().chunks(7).for_each(|chunk| reader.push(chunk));
        let samples = reader.finish();
        let [sample] = samples.all[..] else { panic!("{:?}", samples.all) };
        let name = |&name: &usize| samples.names[name].as_str();
        let stack: Vec<&str> = samples.stacks[sample.stack].iter().map(name).collect();
        assert_eq!(stack, ["asm_exc_page_fault_[k]", "[libc.so.6]", "cfree", "s::heavy"]);
        assert_eq!((name(&sample.thread.name), sample.thread.id), ("my worker", 8));
        assert_eq!((sample.at, sample.length, samples.seconds), (0.5, 0.002, 2.0));
    }
}

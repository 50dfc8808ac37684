//! What else was at work while a plan was raced.

use planwright_model::backend::{BackendError, Runner};
use planwright_store::Load;

/// Taken between two runs, when nothing of ours is running.
pub fn now(session: &mut dyn Runner) -> Result<Load, BackendError> {
    let stat = session.is_local().then(|| std::fs::read_to_string("/proc/stat").ok()).flatten();
    let (processes, cores) = stat.as_deref().and_then(machine).unzip();
    Ok(Load { sessions: session.other_sessions()?, processes, cores })
}

/// The other runnable processes, and the cores. The load average lags, and counts our own runs.
fn machine(stat: &str) -> Option<(u32, u32)> {
    let running = stat.lines().find_map(|line| line.strip_prefix("procs_running "))?;
    let cores = stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu "));
    Some((running.trim().parse::<u32>().ok()?.checked_sub(1)?, cores.count() as u32))
}

/// The median of each figure.
pub fn typical(loads: &[Load]) -> Option<Load> {
    let median = |of: fn(&Load) -> Option<u32>| {
        planwright_measure::median(loads.iter().filter_map(of).map(f64::from)).map(|it| it as u32)
    };
    let (sessions, processes) = (median(|it| it.sessions), median(|it| it.processes));
    Some(Load { sessions, processes, ..*loads.first()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reader_is_not_counted_and_a_kernel_that_counts_nothing_is_not_believed() {
        assert_eq!(machine("cpu  1 2\ncpu0 1\ncpu1 1\nprocs_running 4\n"), Some((3, 2)));
        assert_eq!(machine("cpu  0 0\ncpu0 0\nprocs_running 0\n"), None);
    }
}

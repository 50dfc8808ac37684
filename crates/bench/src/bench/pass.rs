//! The measure phase: every verified cell, interleaved in one pass.

use std::ops::ControlFlow;
use std::time::Instant;

use planwright_measure::{Arms, Pass, interleave};

use super::matrix::CellIndex;
use super::session::Session;
use super::verify::Verified;
use super::{Step, ratios, setup};
use crate::BenchError;
use crate::process::own_peak_rss;
use crate::stored::Status;

/// The kernel counts resident pages loosely, so a peak just above ours may still be ours.
const RSS_SLACK_BYTES: u64 = 16 << 20;

struct Running<'a, 'b> {
    session: &'a mut Session<'b>,
    groups: Vec<Verified>,
    started: Instant,
    round: usize,
    /// Each run whose peak memory was above what its cell had until then.
    peaks: Vec<(CellIndex, u64)>,
    ended: Result<(), BenchError>,
}

pub fn run(session: &mut Session, mut groups: Vec<Verified>) -> Result<(), BenchError> {
    let settings = &session.job.matrix.settings;
    for group in &mut groups {
        for place in group.places().repeat(settings.warmup) {
            group.time(session, place)?;
        }
    }
    let (started, peaks) = (Instant::now(), Vec::new());
    let mut running = Running { session, groups, started, round: 0, peaks, ended: Ok(()) };
    let pass = interleave(&mut running, settings.runs, &mut rand::rng());
    let Running { session, mut groups, peaks, ended, .. } = running;
    session.record.pass = pass;
    let floor = own_peak_rss().map_or(u64::MAX, |ours| ours + RSS_SLACK_BYTES);
    for (place, peak) in peaks.into_iter().filter(|(_, peak)| *peak > floor) {
        let known = &mut session.entry(place).peak_rss_bytes;
        *known = known.map(|known| known.max(peak));
    }
    let ended = ended.and_then(|()| groups.iter_mut().try_for_each(|group| group.confirm(session)));
    groups.iter_mut().for_each(|group| group.check_artifacts(session));
    session.save().and(ended)
}

impl Arms for Running<'_, '_> {
    /// Its group, and its cell.
    type Arm = (usize, CellIndex);

    fn groups(&self) -> Vec<Vec<Self::Arm>> {
        let arms = |(index, group): (usize, &Verified)| -> Vec<Self::Arm> {
            group.places().into_iter().map(|place| (index, place)).collect()
        };
        self.groups.iter().enumerate().map(arms).filter(|arms| !arms.is_empty()).collect()
    }

    fn run(&mut self, (group, place): Self::Arm) -> ControlFlow<()> {
        if self.session.entry(place).samples.len() == self.round {
            self.round += 1;
            (self.session.job.progress)(Step::Round(self.round));
        }
        // A setup may leave the caches cold.
        let is_cold = setup::is_due(self.session, place);
        let warmup = if is_cold { self.session.job.matrix.settings.warmup } else { 0 };
        let mut time = || self.groups[group].time(self.session, place);
        match (0..warmup).try_for_each(|_| time().map(drop)).and_then(|()| time()) {
            Ok(None) => {}
            Ok(Some((sample, peak))) => {
                let entry = self.session.entry(place);
                entry.status = Status::Measured;
                entry.samples.push(sample);
                if Some(peak) > entry.peak_rss_bytes {
                    self.peaks.push((place, peak));
                }
            }
            Err(error) => {
                self.ended = Err(error);
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    fn out_of_time(&self) -> bool {
        self.started.elapsed() >= self.session.job.matrix.settings.time
    }

    fn is_settled(&mut self, pass: Pass) -> bool {
        self.session.record.pass = pass;
        ratios::judge(&mut self.session.record, self.session.job.matrix);
        ratios::are_settled(&self.session.record, self.session.job.matrix)
    }
}

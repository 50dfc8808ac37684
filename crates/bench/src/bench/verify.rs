//! Holds each variant to the reference's answer. Only this module can make a [`Verified`], and
//! nothing else can be timed.

use planwright_base::problem::WarningCode;
use planwright_base::short_hash;

use super::build::{self, Built};
use super::matrix::{CellIndex, Matrix};
use super::output::{DEFERRED_BYTES, Excerpt};
use super::runner::{Mode, Observed, Runner};
use super::session::{CellError, CellResult, Session};
use super::{Phase, Step, diff, setup, warnings};
use crate::BenchError;
use crate::stored::{Answer, Sample, Status, Timing, Verification};

/// The variants of one program that have given the reference's answer in every run so far.
pub struct Verified {
    /// The reference is first. If it drops out, all do.
    arms: Vec<Built>,
    expected: Answer,
    /// Of the reference's output, once it has run in this process.
    excerpt: Option<Excerpt>,
    mode: Mode,
}

pub fn program(session: &mut Session, arms: Vec<Built>) -> Result<Option<Verified>, BenchError> {
    if !arms.first().is_some_and(|first| first.place.is_reference()) {
        abandon(session, &arms);
        return Ok(None);
    }
    let group = match stored_answer(session, &arms) {
        Some(expected) => Some(Verified { arms, expected, excerpt: None, mode: Mode::Time }),
        None => verify_anew(session, arms)?,
    };
    session.save()?;
    let Some(mut group) = group.filter(|group| !group.arms.is_empty()) else { return Ok(None) };
    for arm in &group.arms {
        let stored = session.state.verifications.get(&session.job.matrix.cell(arm.place).key);
        let peak_rss_bytes = stored.map(|stored| stored.peak_rss_bytes);
        let entry = session.entry(arm.place);
        entry.verified = true;
        entry.exit_code.get_or_insert(group.expected.exit_code);
        entry.peak_rss_bytes = peak_rss_bytes;
        entry.artifact_bytes = arm.contents.as_ref().map(|contents| contents.bytes);
        entry.build_ms = arm.build_ms;
    }
    group.choose_mode(session);
    warnings::of_answer(session, &group.places(), &group.expected);
    Ok(Some(group))
}

fn fingerprint(matrix: &Matrix, arm: &Built) -> String {
    let (cell, settings) = (matrix.cell(arm.place), &matrix.settings);
    let way = (&cell.run, &cell.prepare, &cell.env, &matrix.folder);
    let reading = (settings.timing, settings.ignore_lines.patterns());
    let around = (&cell.setup, &cell.filter, &cell.input, settings.ignore_failure);
    short_hash([format!("{:?}", (&arm.contents, &arm.toolchain, way, around, reading))])
}

/// The answer on which an earlier verify phase found all these arms to agree, as they are now.
fn stored_answer(session: &mut Session, arms: &[Built]) -> Option<Answer> {
    // Without an artifact, nothing would show that a script has changed.
    if session.job.phases.contains(&Phase::Verify) || arms.iter().any(|it| it.contents.is_none()) {
        return None;
    }
    let matrix = session.job.matrix;
    let stored = |arm: &Built| session.state.verifications.get(&matrix.cell(arm.place).key);
    let has_changed =
        |arm: &&Built| stored(arm).is_some_and(|it| it.fingerprint != fingerprint(matrix, arm));
    if let Some(arm) = arms.iter().find(has_changed) {
        let label = &session.record.variants[arm.place.variant];
        let message =
            format!("`{label}` has changed since it was verified, so it is verified again");
        session.warn(arm.place.program, WarningCode::VerifiedAgain, &message);
        return None;
    }
    let answer = &stored(&arms[0])?.answer;
    // The timed runs would not compare it.
    if answer.bytes > DEFERRED_BYTES as u64 {
        return None;
    }
    arms.iter()
        .all(|arm| stored(arm).is_some_and(|it| it.answer == *answer))
        .then(|| answer.clone())
}

fn verify_anew(session: &mut Session, arms: Vec<Built>) -> Result<Option<Verified>, BenchError> {
    let (matrix, reference) = (session.job.matrix, arms[0].place);
    arms.iter().for_each(|arm| session.forget_verification(arm.place));
    (session.job.progress)(Step::Verifying(&matrix.name(reference)));
    let accept =
        |it| if matrix.settings.ignore_failure { Ok(it) } else { unless_only_an_error(it) };
    let first = match run(session, reference, Mode::Verify)?.and_then(accept) {
        Ok(first) => first,
        Err(error) => {
            session.record_error(reference, error);
            abandon(session, &arms[1..]);
            return Ok(None);
        }
    };
    if first.has_timing_line && matrix.settings.timing == Timing::Wall {
        let message = "the reference prints `elapsed_ns`, but the wall time is compared; \
                       --timing own compares that line";
        session.warn(reference.program, WarningCode::TimingLineUnused, message);
    }
    let is_large = first.output.raw_bytes > DEFERRED_BYTES as u64;
    let mode = if is_large { Mode::TimeUnread } else { Mode::Time };
    let mut group =
        Verified { arms, expected: first.answer, excerpt: Some(first.output.excerpt), mode };
    let mut peaks = Vec::new();
    // The reference runs again, last, to show that its own answer stays the same.
    for place in group.places().into_iter().skip(1).chain([reference]) {
        if place != reference {
            (session.job.progress)(Step::Verifying(&matrix.name(place)));
        }
        let earlier = if place == reference { first.max_rss_bytes } else { 0 };
        let observed = group.check(session, place, Mode::Verify)?;
        peaks.extend(observed.map(|it| (place, it.max_rss_bytes.max(earlier))));
    }
    for (place, peak_rss_bytes) in peaks {
        let Some(arm) = group.arms.iter().find(|arm| arm.place == place) else { continue };
        let (fingerprint, answer) = (fingerprint(matrix, arm), group.expected.clone());
        let verification = Verification { fingerprint, answer, peak_rss_bytes };
        session.state.verifications.insert(matrix.cell(place).key.clone(), verification);
    }
    Ok(Some(group))
}

/// Commands that all miss their input agree, and the quickest to complain would be called faster.
fn unless_only_an_error(observed: Observed) -> Result<Observed, CellError> {
    let Answer { bytes, exit_code, .. } = observed.answer;
    match observed.stderr.last_lines().filter(|_| exit_code != 0 && bytes == 0) {
        Some(stderr) => {
            let reason = format!(
                "it exited with status {exit_code}, and printed only to standard error; \
                 if that is its answer, add 2>&1"
            );
            Err(CellError::failed(reason, Some(stderr)))
        }
        None => Ok(observed),
    }
}

fn run(session: &mut Session, place: CellIndex, mode: Mode) -> CellResult<Observed> {
    if let Err(error) = setup::enter(session, place)? {
        return Ok(Err(error));
    }
    let observed = Runner::of(&session.job, place).run(mode)?;
    Ok(observed.inspect(|observed| warnings::of_run(session, place, observed)))
}

fn abandon(session: &mut Session, arms: &[Built]) {
    for arm in arms {
        session.record_error(
            arm.place,
            CellError::not_run("the reference gave no answer to compare with"),
        );
        session.forget_verification(arm.place);
    }
}

impl Verified {
    pub fn places(&self) -> Vec<CellIndex> {
        self.arms.iter().map(|arm| arm.place).collect()
    }

    /// One more run, with its peak memory as a direct child has it. `None` if the arm is out.
    pub fn time(
        &mut self,
        session: &mut Session,
        place: CellIndex,
    ) -> Result<Option<(Sample, u64)>, BenchError> {
        Ok(self.check(session, place, self.mode)?.map(|it| (it.sample, it.max_rss_bytes)))
    }

    /// Compares the output once more if the timed runs did not, since one may leave a cache behind.
    pub fn confirm(&mut self, session: &mut Session) -> Result<(), BenchError> {
        if self.mode == Mode::TimeUnread {
            for place in self.places() {
                self.check(session, place, Mode::Verify)?;
            }
        }
        Ok(())
    }

    /// Drops each arm whose artifact is no longer the one that was verified.
    pub fn check_artifacts(&mut self, session: &mut Session) {
        let matrix = session.job.matrix;
        let has_changed = |arm: &&Built| {
            build::contents(matrix.cell(arm.place)).ok().as_ref() != Some(&arm.contents)
        };
        let changed: Vec<CellIndex> =
            self.arms.iter().filter(has_changed).map(|it| it.place).collect();
        for place in changed.into_iter().rev() {
            let reason = "its artifact changed after it was verified; if it writes there itself, \
                          list those files in `exclude`";
            self.drop_out(session, place, CellError::failed(reason, None));
        }
    }

    fn check(
        &mut self,
        session: &mut Session,
        place: CellIndex,
        mode: Mode,
    ) -> Result<Option<Observed>, BenchError> {
        if self.arms.iter().all(|arm| arm.place != place) {
            return Ok(None);
        }
        let has_output = |found: &Answer| match mode {
            // Its length includes the ignored lines, which may vary.
            Mode::TimeUnread => found.bytes >= self.expected.bytes,
            _ => found.digest == self.expected.digest,
        };
        let wrong = match run(session, place, mode)? {
            Ok(it) if has_output(&it.answer) && self.accepts_status(session, &it.answer) => {
                session.entry(place).exit_code = Some(it.answer.exit_code);
                return Ok(Some(it));
            }
            Ok(observed) => observed,
            Err(error) => {
                self.drop_out(session, place, error);
                return Ok(None);
            }
        };
        if !place.is_reference() {
            // A reference that prints the date would otherwise put the blame on the next in line.
            match self.check(session, CellIndex { variant: 0, ..place }, Mode::Verify)? {
                Some(reference) => self.excerpt = Some(reference.output.excerpt),
                None => return Ok(None),
            }
        }
        let error = self.disqualification(session, place, &wrong, mode);
        self.drop_out(session, place, error);
        Ok(None)
    }

    fn accepts_status(&self, session: &Session, found: &Answer) -> bool {
        session.job.matrix.settings.ignore_failure || found.exit_code == self.expected.exit_code
    }

    fn disqualification(
        &self,
        session: &mut Session,
        place: CellIndex,
        wrong: &Observed,
        mode: Mode,
    ) -> CellError {
        let (expected, found) = (&self.expected, &wrong.answer);
        let is_reference = place.is_reference();
        let names =
            if is_reference { ["first run", "later run"] } else { ["reference", "variant"] };
        let has_other_output = mode != Mode::TimeUnread && expected.digest != found.digest;
        let diff = self.excerpt.as_ref().filter(|_| has_other_output).and_then(|excerpt| {
            diff::between(names, [excerpt, &wrong.output.excerpt], &session.job.matrix.secrets)
        });
        let (what, how, stderr) = if !self.accepts_status(session, found) {
            let how = format!(" ({}, not {})", found.exit_code, expected.exit_code);
            ("exit status", how, wrong.stderr.last_lines())
        } else if diff.is_none() {
            ("output", format!(" ({} bytes against {})", found.bytes, expected.bytes), None)
        } else {
            ("output", String::new(), None)
        };
        let mut reason = format!("its {what} differs from the reference's{how}");
        if is_reference {
            reason = format!("the reference's own {what} varies from run to run{how}");
            let message = "the reference's answer varies, so nothing can be compared with it; \
                           leave lines that vary out with --ignore-lines";
            session.warn(place.program, WarningCode::ReferenceVaries, message);
        } else if session.entry(place).verified {
            reason += " in a later run";
        }
        let detail = diff.into_iter().chain(stderr).reduce(|diff, stderr| diff + "\n" + &stderr);
        CellError { status: Status::Disqualified, reason, detail }
    }

    fn drop_out(&mut self, session: &mut Session, place: CellIndex, error: CellError) {
        self.arms.retain(|arm| arm.place != place);
        session.record_error(place, error);
        session.forget_verification(place);
        if place.is_reference() {
            abandon(session, &std::mem::take(&mut self.arms));
        }
    }

    /// Settles how the timed runs are read. A filter must read them all to say anything.
    fn choose_mode(&mut self, session: &mut Session) {
        let matrix = session.job.matrix;
        let has_filter = self.arms.iter().any(|arm| matrix.cell(arm.place).filter.is_some());
        if matrix.settings.timing == Timing::Own || has_filter {
            self.mode = Mode::Time;
        } else if self.mode == Mode::TimeUnread || self.expected.bytes > DEFERRED_BYTES as u64 {
            self.mode = Mode::TimeUnread;
            let message = "the output is over 4 MiB, so it is compared before and after the timed \
                           runs, and only counted in them";
            session.warn(self.arms[0].place.program, WarningCode::LargeOutput, message);
        }
    }
}

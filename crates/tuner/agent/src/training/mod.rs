//! Records trajectories. Each is labelled by the proof of its choice, not by what its teacher saw.

mod teacher;
mod trajectory;

use std::cell::RefCell;

use itertools::Itertools;
use planwright_base::files::FileError;
use planwright_model::backend::Backend;
use planwright_model::statement::{Statement, statement_key};
use planwright_proof::{Options, Stage, TuneError, Watcher};
use planwright_search::driven::{Choice, DrivenEpisode, Driver};
use planwright_search::{Report, tune_with};
use planwright_store::{LockFile, Outcome, RunFolder, Status};

pub use self::trajectory::{Ending, Trajectory, TrajectoryFile, read_trajectories};
use crate::chat::Conversation;
use crate::model::Model;
use crate::tools::{Pick, Tool};

pub enum Teacher {
    Search { withhold_values: bool },
    Model(Box<Model>),
}

/// With its choice's fingerprint, unless it chose the default.
type Draft = (Trajectory, Option<String>);

pub struct Recorder {
    teacher: Teacher,
    file: TrajectoryFile,
    /// The rollouts of the statement that is being proven.
    awaiting_proof: Vec<Draft>,
    failed_write: Option<FileError>,
    /// Of the trajectories added so far.
    pub endings: Vec<Ending>,
}

impl Recorder {
    pub fn new(teacher: Teacher, file: TrajectoryFile) -> Recorder {
        let (awaiting_proof, failed_write, endings) = Default::default();
        Recorder { teacher, file, awaiting_proof, failed_write, endings }
    }

    /// Whether the file had this teacher's trajectory of the statement.
    pub fn has(&self, statement: &Statement) -> bool {
        self.file.had(statement_key(&statement.sql), self.teacher_name())
    }

    /// The lock and the folder are scratch.
    pub fn record(
        &mut self,
        backend: &mut dyn Backend,
        statements: &[Statement],
        mut options: Options,
        (lock, folder): (&LockFile, &mut RunFolder),
        progress: &mut dyn Watcher,
    ) -> Report {
        if let Teacher::Search { .. } = self.teacher {
            options.budget = options.budget.saturating_add(teacher::SPARE_PLANS);
        }
        let recorder = RefCell::new(self);
        let (driver, watcher) =
            (&mut RecordingDriver(&recorder), &mut RecordingWatcher(&recorder, progress));
        let mut report =
            tune_with(Some(driver), backend, statements, options, lock, folder, watcher);
        report.stopped =
            report.stopped.or(recorder.borrow_mut().failed_write.take().map(Into::into));
        report
    }

    fn teacher_name(&self) -> &str {
        match &self.teacher {
            Teacher::Search { .. } => "search",
            Teacher::Model(model) => model.name(),
        }
    }

    fn teach(&mut self, episode: &mut DrivenEpisode) -> Result<Choice, TuneError> {
        self.failed_write.take().map_or(Ok(()), Err)?;
        let (choice, conversations) = match &mut self.teacher {
            Teacher::Search { withhold_values } => teacher::teach(episode, *withhold_values)?,
            Teacher::Model(model) => model.choose(episode)?,
        };
        self.awaiting_proof = conversations.into_iter().map(|it| self.draft(episode, it)).collect();
        Ok(choice)
    }

    fn draft(&self, episode: &DrivenEpisode, conversation: Conversation) -> Draft {
        let Conversation { messages, toolbox, .. } = conversation;
        let pick = toolbox.pick(episode);
        let saw_faster = toolbox.candidates().iter().any(|&it| teacher::is_faster(episode, it));
        let ending = match pick {
            _ if !toolbox.has_ended() => Ending::Incomplete,
            Pick::NoValidCandidate => Ending::Incomplete,
            Pick::KeptDefault if !saw_faster => Ending::Kept,
            _ => Ending::Unproven,
        };
        let trajectory = Trajectory {
            format: trajectory::FORMAT,
            name: episode.statement().name.clone(),
            key: statement_key(&episode.statement().sql),
            teacher: self.teacher_name().to_owned(),
            ending,
            speedup: 1.0,
            attempts: toolbox.attempts(),
            tools: Tool::ALL.into_iter().map(Tool::definition).collect_vec(),
            messages,
        };
        (trajectory, matches!(pick, Pick::Plan(_)).then(|| episode.plan(pick.plan()).fingerprint()))
    }

    fn settle(&mut self, outcome: &Outcome) -> Result<(), FileError> {
        let drafts = std::mem::take(&mut self.awaiting_proof);
        let proven = outcome.entry.as_ref().filter(|entry| entry.is_verified());
        // The tools only steer, so a rewrite is nothing that a rollout missed.
        let is_best_kept =
            outcome.entry.is_none() && matches!(outcome.status, Status::Kept | Status::Tuned);
        for (mut trajectory, fingerprint) in drafts.into_iter().filter(|_| outcome.was_measured()) {
            match (trajectory.ending, proven) {
                (Ending::Unproven, Some(entry))
                    if fingerprint.as_ref() == Some(&entry.fingerprint) =>
                {
                    (trajectory.ending, trajectory.speedup) = (Ending::Won, entry.evidence.speedup);
                }
                // Another rollout showed that there was more to find.
                (Ending::Kept, _) if !is_best_kept => {
                    trajectory.ending = Ending::Unproven;
                }
                _ => {}
            }
            self.file.add(&trajectory)?;
            self.endings.push(trajectory.ending);
        }
        Ok(())
    }
}

struct RecordingDriver<'a, 'r>(&'a RefCell<&'r mut Recorder>);

impl Driver for RecordingDriver<'_, '_> {
    fn identity(&self) -> String {
        format!("teacher {}", self.0.borrow().teacher_name())
    }

    fn drive(&mut self, episode: &mut DrivenEpisode) -> Result<Choice, TuneError> {
        self.0.borrow_mut().teach(episode)
    }
}

struct RecordingWatcher<'a, 'r, 'p>(&'a RefCell<&'r mut Recorder>, &'p mut dyn Watcher);

impl Watcher for RecordingWatcher<'_, '_, '_> {
    fn stage(&mut self, statement: &Statement, stage: Stage) {
        self.1.stage(statement, stage);
    }

    fn finished(&mut self, outcome: &Outcome, resumed: bool) {
        let mut recorder = self.0.borrow_mut();
        if let Err(error) = recorder.settle(outcome) {
            recorder.failed_write = Some(error);
        }
        self.1.finished(outcome, resumed);
    }
}

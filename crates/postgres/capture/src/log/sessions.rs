//! Puts each call together from its entries, which other sessions' entries may come between.
//!
//! A session's latest call stays open, since its values or its duration may still follow.

use std::collections::BTreeMap;

use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::traffic::Sent;

use super::message::{self, Message, Step};
use super::pairing::Pairing;
use super::{Entry, Origin, Part};
use crate::ranking::Ranking;
use crate::statement::prepared;
use crate::{Call, LeftOut, OWN_START, Skipped};

const MAX_SESSIONS: usize = 20_000;
const MAX_BYTES: usize = 24 << 20;

#[derive(Default)]
pub struct Sessions {
    finished: Pairing,
    /// Entries without a process id share one, in which only their order connects them.
    sessions: BTreeMap<Option<u64>, Session>,
    bytes: usize,
    clock: u64,
    pub calls: u64,
}

#[derive(Default)]
struct Session {
    open: Option<Open>,
    last_message: Last,
    /// Of the last two steps that were timed without their text: a Parse and a Bind, if an
    /// Execute follows.
    loose_ms: [f64; 2],
    is_own: bool,
    /// Lines without a process id have been seen to come between a message and its values.
    mixes_values: bool,
    last_seen: u64,
}

struct Open {
    call: Call,
    step: Step,
    awaits_duration: bool,
    /// The duration that followed it, if the lines name no session.
    guessed_ms: Option<f64>,
    has_parameter_list: bool,
    /// An error has followed it in place of its duration.
    may_have_failed: bool,
    /// It is an SQL EXECUTE, whose query id is not its query's.
    runs_prepared: bool,
    left_out: Option<LeftOut>,
}

/// What a detail or a statement field belongs to.
#[derive(Default, PartialEq)]
enum Last {
    #[default]
    Unknown,
    OpenCall,
    Error,
    Other,
}

impl Sessions {
    pub fn new(ranking: Ranking) -> Sessions {
        Sessions { finished: Pairing::new(ranking), ..Sessions::default() }
    }

    pub fn take(&mut self, entry: &Entry) -> Result<(), Skipped> {
        let session = self.sessions.entry(entry.origin.session).or_default();
        self.clock += 1;
        session.last_seen = self.clock;
        self.bytes -= session.bytes();
        let mut taken = Ok(());
        match entry.part {
            Part::Log => match message::parse(entry.text) {
                Some(Message::Step { step, sql, ms }) => {
                    self.calls += 1;
                    session.start(step, sql, ms, entry.origin, &mut self.finished);
                }
                Some(Message::Duration(ms)) => {
                    session.add_duration(ms, entry.origin, &mut self.finished)
                }
                None => session.last_message = Last::Other,
            },
            Part::Error => session.add_error(),
            Part::OtherMessage => session.last_message = Last::Other,
            Part::Detail => taken = session.add_detail(entry.text, entry.origin),
            Part::Statement => session.add_cause(entry.text),
            Part::OtherField => {}
        }
        self.bytes += session.bytes();
        if self.sessions.len() > MAX_SESSIONS || self.bytes > MAX_BYTES {
            self.close_older_half();
        }
        taken
    }

    /// After a message that could not be read, no values or duration are the open call's.
    pub fn note_gap(&mut self, origin: &Origin, part: Part) {
        if let (Some(session), Part::Log) = (self.sessions.get_mut(&origin.session), part) {
            session.last_message = Last::Other;
            if let Some(open) = &mut session.open
                && std::mem::take(&mut open.awaits_duration)
                && origin.session.is_none()
            {
                self.finished.refute();
            }
        }
    }

    fn close_older_half(&mut self) {
        let mut seen: Vec<u64> = self.sessions.values().map(|it| it.last_seen).collect();
        seen.sort_unstable();
        let median = seen[seen.len() / 2];
        for (_, mut session) in self.sessions.extract_if(.., |_, it| it.last_seen < median) {
            self.bytes -= session.bytes();
            session.close(&mut self.finished);
        }
    }

    /// Also gives the number of durations whose statement could not be told.
    pub fn finish(mut self) -> (Ranking, u64) {
        self.sessions.values_mut().for_each(|session| session.close(&mut self.finished));
        self.finished.finish()
    }
}

impl Session {
    fn bytes(&self) -> usize {
        self.open.as_ref().map_or(0, |open| open.call.bytes())
    }

    fn close(&mut self, finished: &mut Pairing) {
        match self.open.take() {
            Some(Open { call, left_out: Some(reason), .. }) => finished.leave_out(&call, reason),
            Some(Open { call, guessed_ms, .. }) => finished.add(call, guessed_ms),
            None => {}
        }
    }

    fn start(
        &mut self,
        step: Step,
        sql: &str,
        ms: Option<f64>,
        origin: &Origin,
        finished: &mut Pairing,
    ) {
        if let (Some(open), None) = (&self.open, origin.session) {
            self.mixes_values |= open.lacks_its_values();
            if open.awaits_duration {
                finished.refute();
            }
        }
        let is_planned =
            |open: &mut Open| matches!(open.step, Step::Parse | Step::Bind) && open.call.sql == sql;
        let planned = self.open.take_if(is_planned);
        self.close(finished);
        let loose_ms: f64 = std::mem::take(&mut self.loose_ms).iter().sum();
        let is_execute = matches!(step, Step::Execute(_));
        let mut call = planned.map(|open| open.call).unwrap_or_else(|| Call {
            sql: sql.to_owned(),
            ms: (is_execute && ms.is_none() && loose_ms > 0.0).then_some(loose_ms),
            sender: origin.sender.clone(),
            ..Call::default()
        });
        call.count = u64::from(is_execute || step == Step::Statement);
        call.ms = call.ms.into_iter().chain(ms).reduce(|a, b| a + b);
        call.query_id = origin.query_id.or(call.query_id);
        call.sent = if let Step::Execute(sent) = step { sent } else { Sent::Literals };
        call.is_first_run |= step == Step::Parse;
        self.is_own |= origin.session.is_some() && sql.starts_with(OWN_START);
        let left_out = self.is_own.then_some(LeftOut::Own);
        self.is_own &= sql != "ROLLBACK";
        self.open = Some(Open {
            call,
            step,
            awaits_duration: ms.is_none(),
            guessed_ms: None,
            has_parameter_list: false,
            may_have_failed: false,
            runs_prepared: false,
            left_out,
        });
        self.last_message = Last::OpenCall;
    }

    fn add_duration(&mut self, ms: f64, origin: &Origin, finished: &mut Pairing) {
        self.last_message = Last::Other;
        match (self.open.as_mut().filter(|open| open.awaits_duration), origin.session) {
            _ if origin.is_first_line => finished.dropped += 1,
            (Some(open), Some(_)) => {
                open.call.ms = Some(open.call.ms.unwrap_or(0.0) + ms);
                open.call.query_id =
                    origin.query_id.or(open.call.query_id).filter(|_| !open.runs_prepared);
                open.awaits_duration = false;
            }
            (None, Some(_)) => self.loose_ms = [self.loose_ms[1], ms],
            (Some(open), None) => (open.guessed_ms, open.awaits_duration) = (Some(ms), false),
            (None, None) => {
                finished.refute();
                finished.dropped += 1;
            }
        }
    }

    fn add_detail(&mut self, detail: &str, origin: &Origin) -> Result<(), Skipped> {
        let is_open_calls = self.last_message == Last::OpenCall && !origin.is_first_line;
        match (self.open.as_mut().filter(|_| is_open_calls), message::parameter_list(detail)) {
            (Some(open), Some(list)) => {
                // Of two lists after one message, either may be another session's.
                self.mixes_values |= std::mem::replace(&mut open.has_parameter_list, true);
                if self.mixes_values && origin.session.is_none() {
                    open.call.values.clear();
                    return Err(Skipped::Unattributed);
                }
                // A Bind's values come again with its Execute.
                if open.call.count > 0 {
                    open.call.values = message::values(list).ok_or(Skipped::ShortenedValues)?;
                }
            }
            (None, Some(_)) if origin.is_first_line => return Err(Skipped::Unattributed),
            (None, Some(_)) if self.last_message == Last::Unknown => return Err(Skipped::Orphan),
            (Some(open), None) => {
                let source = detail.strip_prefix("prepare: ");
                if let Some(found) = source.and_then(|it| prepared::executed(&open.call.sql, it)) {
                    (open.call.sql, open.call.values) = found;
                    (open.call.query_id, open.call.sent) = (None, Sent::Prepared);
                    open.runs_prepared = true;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// No duration follows an error.
    fn add_error(&mut self) {
        self.last_message = Last::Error;
        if let Some(open) = &mut self.open {
            open.may_have_failed = std::mem::take(&mut open.awaits_duration);
        }
    }

    /// `log_statement` logs a statement before it is known to work.
    fn add_cause(&mut self, sql: &str) {
        if self.last_message == Last::Error
            && let Some(open) = &mut self.open
            && open.may_have_failed
            && open.call.sql == sql
        {
            open.left_out.get_or_insert(LeftOut::Failed);
        }
    }
}

impl Open {
    fn lacks_its_values(&self) -> bool {
        matches!(self.step, Step::Bind | Step::Execute(_) | Step::Fetch)
            && !self.has_parameter_list
            && code_tokens(&self.call.sql).any(|token| token.kind == Kind::Parameter)
    }
}

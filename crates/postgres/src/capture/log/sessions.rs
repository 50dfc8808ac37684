//! Puts each call together from its entries, which other sessions' entries may come between.
//!
//! A session's latest call stays open, since its values or its duration may still follow.

use std::collections::BTreeMap;

use super::message::{self, Message, Step};
use super::{Entry, Origin, Part};
use crate::capture::ranking::Ranking;
use crate::capture::statement::prepared;
use crate::capture::{Call, LeftOut, Skipped};

const MOST_SESSIONS: usize = 20_000;
const MOST_BYTES: usize = 24 << 20;
/// How each of planwright's transactions starts. It ends with ROLLBACK.
const OWN_START: &str = "SELECT pg_catalog.set_config($1, $2, true)";

pub struct Sessions {
    ranking: Ranking,
    /// Entries without a process id all count as one session's.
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
    last_seen: u64,
}

struct Open {
    call: Call,
    step: Step,
    awaits_duration: bool,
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
        Sessions { ranking, sessions: BTreeMap::new(), bytes: 0, clock: 0, calls: 0 }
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
                    session.start(step, sql, ms, entry.origin, &mut self.ranking);
                }
                Some(Message::Duration(ms)) => session.add_duration(ms, entry.origin),
                None => session.last_message = Last::Other,
            },
            Part::Error => session.last_message = Last::Error,
            Part::OtherMessage => session.last_message = Last::Other,
            Part::Detail => taken = session.add_detail(entry.text),
            Part::Statement => session.add_cause(entry.text),
            Part::OtherField => {}
        }
        self.bytes += session.bytes();
        if self.sessions.len() > MOST_SESSIONS || self.bytes > MOST_BYTES {
            self.close_older_half();
        }
        taken
    }

    /// After a message that could not be read, no values or duration are the open call's.
    pub fn note_gap(&mut self, origin: &Origin, part: Part) {
        if let (Some(session), Part::Log) = (self.sessions.get_mut(&origin.session), part) {
            session.last_message = Last::Other;
            session.open.iter_mut().for_each(|open| open.awaits_duration = false);
        }
    }

    fn close_older_half(&mut self) {
        let mut seen: Vec<u64> = self.sessions.values().map(|it| it.last_seen).collect();
        seen.sort_unstable();
        let median = seen[seen.len() / 2];
        for (_, mut session) in self.sessions.extract_if(.., |_, it| it.last_seen < median) {
            self.bytes -= session.bytes();
            session.close(&mut self.ranking);
        }
    }

    pub fn finish(mut self) -> Ranking {
        self.sessions.values_mut().for_each(|session| session.close(&mut self.ranking));
        self.ranking
    }
}

impl Session {
    fn bytes(&self) -> usize {
        let Some(Open { call, .. }) = &self.open else { return 0 };
        let names = [&call.sender.database, &call.sender.user, &call.sender.application];
        let texts = call.values.iter().chain(names.into_iter().flatten());
        call.sql.len() + texts.map(|text| text.len() + 2 * size_of::<String>()).sum::<usize>()
    }

    fn close(&mut self, ranking: &mut Ranking) {
        match self.open.take() {
            Some(Open { call, left_out: Some(reason), .. }) => ranking.leave_out(&call, reason),
            Some(Open { call, .. }) => ranking.add(call),
            None => {}
        }
    }

    fn start(
        &mut self,
        step: Step,
        sql: &str,
        ms: Option<f64>,
        origin: &Origin,
        ranking: &mut Ranking,
    ) {
        let planned = self.open.take_if(|open| open.step == Step::Planning && open.call.sql == sql);
        self.close(ranking);
        let loose_ms: f64 = std::mem::take(&mut self.loose_ms).iter().sum();
        let mut call = planned.map(|open| open.call).unwrap_or_else(|| Call {
            sql: sql.to_owned(),
            ms: (step == Step::Execute && ms.is_none() && loose_ms > 0.0).then_some(loose_ms),
            sender: origin.sender.clone(),
            ..Call::default()
        });
        call.count = u64::from(matches!(step, Step::Statement | Step::Execute));
        call.ms = call.ms.into_iter().chain(ms).reduce(|a, b| a + b);
        call.query_id = origin.query_id.or(call.query_id);
        self.is_own |= origin.session.is_some() && sql.starts_with(OWN_START);
        let left_out = self.is_own.then_some(LeftOut::Own);
        self.is_own &= sql != "ROLLBACK";
        self.open = Some(Open {
            call,
            step,
            awaits_duration: ms.is_none(),
            runs_prepared: false,
            left_out,
        });
        self.last_message = Last::OpenCall;
    }

    fn add_duration(&mut self, ms: f64, origin: &Origin) {
        self.last_message = Last::Other;
        match self.open.as_mut().filter(|open| open.awaits_duration) {
            Some(open) => {
                open.call.ms = Some(open.call.ms.unwrap_or(0.0) + ms);
                open.call.query_id =
                    origin.query_id.or(open.call.query_id).filter(|_| !open.runs_prepared);
                open.awaits_duration = false;
            }
            None => self.loose_ms = [self.loose_ms[1], ms],
        }
    }

    fn add_detail(&mut self, detail: &str) -> Result<(), Skipped> {
        let open = self.open.as_mut().filter(|_| self.last_message == Last::OpenCall);
        match (open, message::parameter_list(detail)) {
            // A Bind's values come again with its Execute.
            (Some(open), Some(list)) if open.call.count > 0 => {
                open.call.values = message::values(list).ok_or(Skipped::ShortenedValues)?;
            }
            (None, Some(_)) if self.last_message == Last::Unknown => return Err(Skipped::Orphan),
            (Some(open), None) => {
                let source = detail.strip_prefix("prepare: ");
                if let Some(found) = source.and_then(|it| prepared::executed(&open.call.sql, it)) {
                    (open.call.sql, open.call.values) = found;
                    (open.call.query_id, open.runs_prepared) = (None, true);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `log_statement` logs a statement before it is known to work.
    fn add_cause(&mut self, sql: &str) {
        if self.last_message == Last::Error
            && let Some(open) = &mut self.open
            && std::mem::take(&mut open.awaits_duration)
            && open.call.sql == sql
        {
            open.left_out.get_or_insert(LeftOut::Failed);
        }
    }
}

//! A pool of databases. Each open episode has a thread and a connection, and stays on one database,
//! since times from two must not be compared. It works only while it holds that database's lease.

use std::sync::mpsc::{self, Receiver, SendError, Sender};
use std::sync::{Arc, Mutex};

use planwright_base::locked;
use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_proof::{Options, STACK_BYTES, TuneError};
use planwright_search::driven::{DrivenEpisode, training_episode};

/// Opens one more connection to a database.
pub type Connect = Arc<dyn Fn() -> Result<Box<dyn Backend>, Problem> + Send + Sync>;

type Job = Box<dyn FnOnce(&mut DrivenEpisode) + Send>;

struct OpenRequest {
    statement: Statement,
    opened: Sender<Result<(), TuneError>>,
    jobs: Receiver<Job>,
}

struct Member {
    connect: Connect,
    lease: Arc<Mutex<()>>,
    /// Threads that keep their connection for the next episode.
    idle: Vec<Sender<OpenRequest>>,
    open_episodes: usize,
}

pub(super) struct Pool {
    members: Vec<Member>,
    options: Options,
    last_used: usize,
}

/// An open episode.
pub(super) struct EpisodeHandle {
    pub database: usize,
    thread: Sender<OpenRequest>,
    jobs: Sender<Job>,
}

pub(super) struct Pending<T>(Receiver<Result<T, TuneError>>);

impl<T> Pending<T> {
    pub fn wait(self) -> Result<T, TuneError> {
        self.0.recv().unwrap_or_else(|_| {
            let problem = Problem::new("the episode's thread is gone", "start the group again");
            Err(BackendError::Obstructed(problem).into())
        })
    }
}

impl EpisodeHandle {
    /// Jobs run in order, each under the lease.
    pub fn submit<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut DrivenEpisode) -> Result<T, TuneError> + Send + 'static,
    ) -> Pending<T> {
        let (done, result) = mpsc::channel();
        // If the thread is gone, waiting says so.
        let _ = self.jobs.send(Box::new(move |episode| drop(done.send(job(episode)))));
        Pending(result)
    }
}

impl Member {
    /// If it cannot start, waiting for its episode says so.
    fn start_thread(&self, options: Options) -> Sender<OpenRequest> {
        let (thread, requests) = mpsc::channel();
        let (connect, lease) = (self.connect.clone(), self.lease.clone());
        let work = move || host(&connect, &lease, options, requests);
        let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
        thread
    }
}

impl Pool {
    pub fn new(databases: Vec<Connect>, options: Options) -> Pool {
        let member =
            |connect| Member { connect, lease: Arc::default(), idle: Vec::new(), open_episodes: 0 };
        Pool { members: databases.into_iter().map(member).collect(), options, last_used: 0 }
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// Among equals they take turns, so that all stay warm.
    pub fn least_busy(&self) -> usize {
        let in_turn = (1..=self.size()).map(|step| (self.last_used + step) % self.size());
        in_turn.min_by_key(|&at| self.members[at].open_episodes).unwrap_or(0)
    }

    pub fn open(&mut self, database: usize, statement: &Statement) -> (EpisodeHandle, Pending<()>) {
        let (member, options) = (&mut self.members[database], self.options);
        let ((opened, opening), (jobs, queue)) = (mpsc::channel(), mpsc::channel());
        let mut request = OpenRequest { statement: statement.clone(), opened, jobs: queue };
        let thread = loop {
            let is_new = member.idle.is_empty();
            let thread = member.idle.pop().unwrap_or_else(|| member.start_thread(options));
            match thread.send(request) {
                Err(SendError(unsent)) if !is_new => request = unsent,
                _ => break thread,
            }
        };
        (member.open_episodes, self.last_used) = (member.open_episodes + 1, database);
        (EpisodeHandle { database, thread, jobs }, Pending(opening))
    }

    pub fn close(&mut self, handle: EpisodeHandle) {
        let member = &mut self.members[handle.database];
        member.open_episodes -= 1;
        member.idle.push(handle.thread);
    }
}

fn host(connect: &Connect, lease: &Mutex<()>, options: Options, requests: Receiver<OpenRequest>) {
    let mut kept = None;
    for OpenRequest { statement, opened, jobs } in requests {
        let measuring_default = locked(lease);
        let connected = kept.take().map_or_else(|| connect(), Ok);
        let ended =
            connected.map_err(|it| BackendError::Unavailable(it).into()).and_then(|backend| {
                training_episode(&mut **kept.insert(backend), &statement, options, |episode| {
                    drop(measuring_default);
                    let _ = opened.send(Ok(()));
                    for job in jobs {
                        let _lease = locked(lease);
                        job(episode);
                    }
                })
            });
        if let Err(error) = ended {
            let _ = opened.send(Err(error));
        }
    }
}

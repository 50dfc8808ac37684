//! The tools over MCP, on standard input and output. One episode is open at a time.

mod episode;
mod start;
mod transport;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_proof::{Options, TuneError, Watcher};
use planwright_search::tune_with;
use planwright_store::{LockFile, RunFolder};

use self::episode::Client;
use self::start::{KnownStatements, Start};
use self::transport::Call;
use crate::problems::{names, problem_of};
use crate::tools::{Tool, read_arguments, schema_of};

const START: &str = "start_episode";
const POLL: Duration = Duration::from_millis(100);

pub struct Server<'a> {
    /// Those that a client can start by name.
    pub statements: &'a [Statement],
    /// For each episode.
    pub options: Options,
    pub withhold_values: bool,
    pub lock: &'a LockFile,
    /// The run folder, which the first episode creates.
    pub out: &'a Path,
}

enum Request {
    Start(Call, Box<Statement>),
    Tool(Call),
    Closed,
    Interrupted,
}

struct Inbox<'a> {
    calls: Receiver<Call>,
    interrupt: &'a AtomicBool,
    known: KnownStatements<'a>,
}

impl Server<'_> {
    /// Returns when the client leaves. Whatever else goes wrong is told to the client.
    pub fn serve(
        &self,
        backend: &mut dyn Backend,
        watcher: &mut dyn Watcher,
        interrupt: &AtomicBool,
    ) -> Result<(), TuneError> {
        let ((sender, calls), tools) = (mpsc::channel(), self.tools());
        let unusable = |problem| TuneError::from(BackendError::Unavailable(problem));
        let transport = std::thread::Builder::new().spawn(|| transport::serve(tools, sender));
        let transport = transport.map_err(|error| {
            unusable(Problem::new(format!("cannot start a thread: {error}"), "free some memory"))
        })?;
        let environment = backend.environment().clone();
        let known = KnownStatements { workload: self.statements, lock: self.lock, environment };
        let inbox = Inbox { calls, interrupt, known };
        let (mut kept_folder, mut successor) = (None, None);
        loop {
            let started = successor.take().map(|(call, statement)| Request::Start(call, statement));
            let (call, statement) = match started.unwrap_or_else(|| inbox.next()) {
                Request::Start(call, statement) => (call, statement),
                Request::Tool(call) => {
                    let closed = Problem::new("no episode is open", format!("call {START}"));
                    let problem = Tool::named(&call.name).err().unwrap_or(closed);
                    call.refuse(&problem);
                    continue;
                }
                Request::Closed => return transport.join().unwrap_or(Ok(())).map_err(unusable),
                Request::Interrupted => return Err(BackendError::Interrupted.into()),
            };
            let open = || RunFolder::open(self.out, backend.environment());
            let folder = match kept_folder.take().map_or_else(open, Ok) {
                Ok(folder) => kept_folder.insert(folder),
                Err(error) => {
                    call.refuse(&problem_of(error.into()));
                    continue;
                }
            };
            let Server { options, lock, .. } = *self;
            let mut client = Client::new(self, &inbox, call);
            let report = tune_with(
                Some(&mut client),
                backend,
                &[*statement],
                options,
                lock,
                folder,
                watcher,
            );
            client.conclude(&report, backend);
            successor = client.successor;
        }
    }

    fn tools(&self) -> Vec<rmcp::model::Tool> {
        let mut description = "Check that a statement only reads, measure it, and leave any open \
                               episode. Give sql, with a '-- params: [...]' line if it has $1"
            .to_owned();
        if !self.statements.is_empty() {
            description += &format!(", or a name: {}", names(self.statements));
        }
        let start = rmcp::model::Tool::new(START, description + ".", schema_of::<Start>());
        let six =
            Tool::ALL.map(|it| rmcp::model::Tool::new(it.name(), it.description(), it.schema()));
        [start].into_iter().chain(six).collect()
    }
}

impl Inbox<'_> {
    /// A start with bad arguments is refused here, so it leaves the open episode as it is.
    fn next(&self) -> Request {
        while !self.interrupt.load(Ordering::Relaxed) {
            match self.calls.recv_timeout(POLL) {
                Ok(call) if call.name != START => return Request::Tool(call),
                Ok(call) => {
                    match read_arguments(&call.arguments).and_then(|it| self.known.statement(it)) {
                        Ok(statement) => return Request::Start(call, Box::new(statement)),
                        Err(problem) => call.refuse(&problem),
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Request::Closed,
            }
        }
        Request::Interrupted
    }
}

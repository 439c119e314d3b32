//! One lasting connection to a Redis server, on the same reactor as the requests.

use std::io::{Read, Write};
use std::rc::Rc;
use std::time::Duration;

use corosensei::CoroutineResult::{Return, Yield};
use corosensei::stack::DefaultStack;
use redis::{Parser, Pipeline, RedisError, Value};
use url::Url;

use super::client::Client;
use super::reactor::Reactor;
use super::task::{Runner, Suspension, Task, Wait};
use super::tls::Stream;
use super::trip::Trip;
use super::{Failure, Reach, Request, dial};

/// Address space, enough for the most deeply nested reply that the parser accepts.
const STACK_BYTES: usize = 2 << 20;
const MAX_ANSWER_BYTES: u64 = 1 << 20;
const DEADLINE: Duration = Duration::from_secs(10);

/// Commands for a server that the user has named. No proxy is used.
pub struct Call {
    /// Opens a new connection to this host and port, under TLS if the scheme is `https`.
    pub origin: Url,
    /// Whether to replace the connection that the last call used.
    pub is_first: bool,
    /// What to send.
    pub commands: Pipeline,
}

/// Why a call has no replies. The connection is then closed.
#[derive(Debug, thiserror::Error)]
pub enum Silence {
    /// The connection could not be made, or broke.
    #[error(transparent)]
    Network(#[from] Failure),
    /// Something else listens there.
    #[error("its answer is not that of a Redis or Valkey server")]
    Gibberish,
}

/// A reply to each command, which may be an error of the server's.
pub type Answer = Result<Vec<Value>, Silence>;

type Outcome = Result<(Stream, Vec<Value>), Silence>;

#[derive(Default)]
pub(super) struct Line {
    stream: Option<Stream>,
    stack: Option<DefaultStack>,
    call: Option<(Runner<Outcome>, Wait)>,
    pub answer: Option<Answer>,
}

impl Line {
    pub fn start(&mut self, client: Rc<Client>, reactor: Rc<Reactor>, call: Call) {
        self.abandon();
        let stream = self.stream.take().filter(|_| !call.is_first);
        let stack = self.stack.take();
        let stack = match stack.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok) {
            Ok(stack) => stack,
            Err(error) => return self.answer = Some(Err(Failure::from(error).into())),
        };
        let trip = Trip::new(client, Request::get(call.origin.clone(), Reach::Any));
        let talk = move |task: &Task| converse(task, stream, &call);
        self.run(Runner::doing(stack, reactor, trip, DEADLINE, talk));
    }

    /// What the call under way waits for.
    pub fn wait(&self) -> Option<Wait> {
        self.call.as_ref().map(|&(_, wait)| wait)
    }

    /// Takes the call under way further.
    pub fn resume(&mut self) {
        if let Some((runner, _)) = self.call.take() {
            self.run(runner);
        }
    }

    fn run(&mut self, mut runner: Runner<Outcome>) {
        match runner.step(None) {
            Yield(Suspension::Waiting(wait)) => self.call = Some((runner, wait)),
            Yield(Suspension::Paused(_)) => unreachable!("only a request pauses"),
            Return(outcome) => {
                self.stack = Some(runner.finish());
                self.answer = Some(outcome.map(|(stream, replies)| {
                    self.stream = Some(stream);
                    replies
                }));
            }
        }
    }

    fn abandon(&mut self) {
        self.answer = None;
        if let Some((runner, _)) = self.call.take() {
            self.stack = Some(runner.finish());
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.abandon();
    }
}

fn converse(task: &Task, stream: Option<Stream>, call: &Call) -> Outcome {
    let mut stream = match stream {
        Some(stream) => stream,
        None if call.is_first => {
            let (stream, _) = dial::open(task, &call.origin, Reach::Any)?;
            stream.tcp().send_at_once().map_err(Failure::from)?;
            stream
        }
        None => return Err(Failure::Disconnected.into()),
    };
    let sent = stream.write_all(&call.commands.get_packed_pipeline());
    sent.and_then(|()| stream.flush()).map_err(Failure::from)?;
    let (mut parser, mut input) = (Parser::new(), (&mut stream).take(MAX_ANSWER_BYTES));
    let replies = call.commands.cmd_iter();
    let replies: Result<_, _> = replies.map(|_| parser.parse_value(&mut input)).collect();
    Ok((stream, replies.map_err(silence)?))
}

fn silence(error: RedisError) -> Silence {
    if error.is_timeout() {
        Failure::TimedOut.into()
    } else if error.is_io_error() {
        Failure::Disconnected.into()
    } else {
        Silence::Gibberish
    }
}

//! The real [`Network`]: runs each task when its socket is ready or its time is up.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::IpAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use corosensei::CoroutineResult::{Return, Yield};
use corosensei::stack::DefaultStack;
use mio::Interest;

use super::client::Client;
use super::dns::{NameService, Names};
use super::line::Line;
use super::reactor::{Direction, Reactor};
use super::task::{Resumption, Runner, Suspension, Wait};
use super::trip::Trip;
use super::{Answer, Call, Event, Failure, Network, Proxies, Reply, Request, Ticket, is_public};
use crate::storage::SpoolPool;

/// Address space: only the pages that a request touches take memory.
const STACK_BYTES: usize = 256 * 1024;

/// With as many again idle, this stays under the usual limit of 1,024 open files.
const MAX_CONNECTIONS: usize = 256;

/// How a [`Fetcher`] behaves.
#[derive(Clone)]
pub struct Options {
    /// The number of requests in flight at most, and of idle connections kept; 1 to 256.
    pub connections: usize,
    /// The `User-Agent` header.
    pub user_agent: String,
    /// The time allowed for a whole request. Looking up the host may take a third of it,
    /// connecting a quarter, and waiting for the reply's head half.
    pub deadline: Duration,
    /// Certificates to trust besides Mozilla's roots.
    pub extra_roots_pem: Vec<u8>,
    /// By default, those named in the environment.
    pub proxies: Proxies,
    /// [`is_public`], unless a test lets part of loopback stand in for the internet.
    pub is_public: fn(IpAddr) -> bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            connections: 16,
            user_agent: concat!("haypile/", env!("CARGO_PKG_VERSION")).into(),
            deadline: Duration::from_secs(60),
            extra_roots_pem: Vec::new(),
            proxies: Proxies::from_environment(),
            is_public,
        }
    }
}

/// Keeps many requests in flight on the calling thread.
pub struct Fetcher {
    client: Rc<Client>,
    reactor: Rc<Reactor>,
    flights: Vec<Option<Flight>>,
    /// The stack used last is used next, so that the rest stay untouched.
    spare_stacks: Vec<DefaultStack>,
    runnable: VecDeque<Ticket>,
    events: VecDeque<Event>,
    /// Each with whether to empty it.
    wake_sources: Vec<(File, bool)>,
    line: Line,
}

struct Flight {
    runner: Runner,
    /// Nothing while it is paused.
    wait: Option<Wait>,
}

impl Fetcher {
    /// A fetcher that looks names up as `/etc/hosts` and `/etc/resolv.conf` say.
    pub fn new(options: Options, spools: SpoolPool) -> anyhow::Result<Self> {
        Self::with_names(options, spools, Names::Service(NameService::of_system()))
    }

    /// A fetcher that asks `resolver` about a host's name whenever it needs an address for it.
    pub fn with_resolver(
        options: Options,
        spools: SpoolPool,
        resolver: impl Fn(&str) -> Result<Vec<IpAddr>, Failure> + 'static,
    ) -> anyhow::Result<Self> {
        Self::with_names(options, spools, Names::Injected(Box::new(resolver)))
    }

    pub(super) fn with_names(
        options: Options,
        spools: SpoolPool,
        names: Names,
    ) -> anyhow::Result<Self> {
        let connections = options.connections;
        ensure!(
            (1..=MAX_CONNECTIONS).contains(&connections),
            "the number of connections must be from 1 to {MAX_CONNECTIONS}, not {connections}"
        );
        let stacks = (0..connections).map(|_| DefaultStack::new(STACK_BYTES));
        let stacks: io::Result<_> = stacks.collect();
        Ok(Self {
            client: Rc::new(Client::new(options, spools, names)?),
            // One poll has room to hear from every socket, busy or idle, and the wake sources.
            reactor: Rc::new(Reactor::new(2 * connections + 8).context("cannot watch sockets")?),
            flights: (0..connections).map(|_| None).collect(),
            spare_stacks: stacks.context("no memory for the connections")?,
            runnable: VecDeque::with_capacity(connections),
            events: VecDeque::with_capacity(connections),
            wake_sources: Vec::new(),
            line: Line::default(),
        })
    }

    /// Makes [`Network::wait`] give [`Event::Woken`] when a pipe, socket or inotify descriptor has
    /// something to read. What it has is thrown away.
    pub fn wake_on(&mut self, readable: OwnedFd) -> io::Result<()> {
        self.add_wake_source(readable, true)
    }

    /// As [`Fetcher::wake_on`], whenever more arrives, but leaves it for the caller to read.
    pub fn wake_on_unread(&mut self, readable: OwnedFd) -> io::Result<()> {
        self.add_wake_source(readable, false)
    }

    fn add_wake_source(&mut self, readable: OwnedFd, is_emptied: bool) -> io::Result<()> {
        rustix::io::ioctl_fionbio(&readable, true)?;
        self.reactor
            .watch(readable.as_raw_fd(), Interest::READABLE)?;
        self.wake_sources.push((readable.into(), is_emptied));
        Ok(())
    }

    fn run(&mut self, ticket: Ticket, resumption: Resumption) {
        let flight = self.flights[ticket].as_mut().expect("a ticket in use");
        flight.wait = None;
        match flight.runner.step(resumption) {
            Yield(Suspension::Waiting(wait)) => flight.wait = Some(wait),
            Yield(Suspension::Paused(reply)) => {
                self.events.push_back(Event::Replied(ticket, reply));
            }
            Return(outcome) => {
                self.free(ticket);
                self.events.push_back(match outcome {
                    Ok(reply) => Event::Replied(ticket, reply),
                    Err(failure) => Event::Failed(ticket, failure),
                });
            }
        }
    }

    fn free(&mut self, ticket: Ticket) {
        if let Some(flight) = self.flights[ticket].take() {
            self.spare_stacks.push(flight.runner.finish());
        }
    }

    /// How long until a task can run even if no socket stirs.
    fn time_to_next_task(&self) -> Option<Duration> {
        let waits = self.flights.iter().flatten().filter_map(|it| it.wait);
        let waits = waits.chain(self.line.wait());
        waits.map(|wait| time_left(&self.reactor, wait)).min()
    }

    fn queue_runnable(&mut self) {
        for (ticket, flight) in self.flights.iter().enumerate() {
            let wait = flight.as_ref().and_then(|flight| flight.wait);
            if wait.is_some_and(|wait| time_left(&self.reactor, wait).is_zero()) {
                self.runnable.push_back(ticket);
            }
        }
    }

    /// Takes a call to the fleet's server further, if it can go on.
    fn tend_line(&mut self) {
        if self
            .line
            .wait()
            .is_some_and(|wait| time_left(&self.reactor, wait).is_zero())
        {
            self.line.resume();
            self.announce_answer();
        }
    }

    fn announce_answer(&mut self) {
        if self.line.answer.is_some() {
            self.events.push_back(Event::Woken);
        }
    }

    /// Empties the wake sources, and tells whether any had stirred.
    fn drain_wake_sources(&self) -> bool {
        let mut stirred = false;
        for (source, is_emptied) in &self.wake_sources {
            let mut source: &File = source;
            if self.reactor.is_ready(source.as_raw_fd(), Direction::Read) {
                // inotify refuses a buffer that cannot hold a file's name.
                while *is_emptied && source.read(&mut [0; 1024]).is_ok_and(|count| count > 0) {}
                self.reactor.exhausted(source.as_raw_fd(), Direction::Read);
                stirred = true;
            }
        }
        stirred
    }
}

fn time_left(reactor: &Reactor, wait: Wait) -> Duration {
    match reactor.is_ready(wait.fd, wait.direction) {
        true => Duration::ZERO,
        false => wait.until.saturating_sub(reactor.clock.get()),
    }
}

impl Network for Fetcher {
    fn start(&mut self, ticket: Ticket, request: Request) {
        assert!(self.flights[ticket].is_none(), "ticket {ticket} is in use");
        let stack = self.spare_stacks.pop().expect("a stack for each ticket");
        let trip = Trip::new(self.client.clone(), request);
        let runner = Runner::new(stack, self.reactor.clone(), trip, self.client.limits.whole);
        self.flights[ticket] = Some(Flight { runner, wait: None });
        // Send now, so that the server works while the caller does.
        self.run(ticket, None);
    }

    fn resume(&mut self, ticket: Ticket, reply: Reply, pause_at_bytes: Option<u64>) {
        let flight = self.flights[ticket].as_ref();
        let is_paused = flight.is_some_and(|flight| flight.wait.is_none());
        assert!(is_paused, "ticket {ticket} is not paused");
        self.run(ticket, Some((reply, pause_at_bytes)));
    }

    fn abandon(&mut self, ticket: Ticket) {
        self.free(ticket);
        self.runnable.retain(|&other| other != ticket);
        self.events.retain(|event| match event {
            Event::Replied(other, _) | Event::Failed(other, _) => *other != ticket,
            Event::Woken => true,
        });
    }

    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Event> {
        let (entered, clock_on_entry) = (Instant::now(), self.reactor.clock.get());
        let mut waited = Duration::ZERO;
        let mut has_polled = false;
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            // One at a time: the other replies wait in the kernel, not in our spools.
            if let Some(ticket) = self.runnable.pop_front() {
                self.run(ticket, None);
                continue;
            }
            let patience = timeout.map(|timeout| timeout.saturating_sub(waited));
            if has_polled && patience == Some(Duration::ZERO) {
                return Ok(Event::Woken);
            }
            let sleep = patience.into_iter().chain(self.time_to_next_task()).min();
            match self.reactor.poll(sleep) {
                // The time is not charged: the process may have been stopped for all of it.
                Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(Event::Woken),
                result => result?,
            }
            has_polled = true;
            waited = entered.elapsed();
            self.reactor.clock.set(clock_on_entry + waited);
            self.queue_runnable();
            self.tend_line();
            if self.drain_wake_sources() {
                return Ok(Event::Woken);
            }
        }
    }

    fn traffic_bytes(&self) -> u64 {
        self.reactor.traffic_bytes()
    }

    fn call(&mut self, call: Call) {
        self.line
            .start(self.client.clone(), self.reactor.clone(), call);
        self.announce_answer();
    }

    fn answer(&mut self) -> Option<Answer> {
        self.line.answer.take()
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        (0..self.flights.len()).for_each(|ticket| self.free(ticket));
    }
}

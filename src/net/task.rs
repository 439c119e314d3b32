//! One request's coroutine, and the ways that it can suspend itself.
//!
//! `ureq` wants transports that are `Send` and hands them no context, so they find the running
//! task through a thread-local.

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::RawFd;
use std::ptr::NonNull;
use std::rc::Rc;
use std::time::Duration;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::reactor::{Direction, Reactor};
use super::trip::Trip;
use super::{Failure, Reply};

/// A server that never lets its socket run dry must not keep the other requests waiting.
const OPERATIONS_PER_TURN: u32 = 64;

thread_local! {
    static RUNNING: RefCell<Option<Rc<Task>>> = const { RefCell::new(None) };
}

/// What a suspended task waits for: a socket, or else a time on the reactor's clock.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub fd: RawFd,
    pub direction: Direction,
    pub until: Duration,
}

pub(super) enum Suspension {
    Waiting(Wait),
    Paused(Reply),
}

/// For a paused task, its reply and where to pause next.
pub(super) type Resumption = Option<(Reply, Option<u64>)>;

/// A task seen from outside.
pub(super) struct Runner<T = Result<Reply, Failure>> {
    task: Rc<Task>,
    coroutine: Coroutine<Resumption, Suspension, T>,
}

impl Runner {
    pub fn new(stack: DefaultStack, reactor: Rc<Reactor>, trip: Trip, allowed: Duration) -> Self {
        Self::doing(stack, reactor, trip, allowed, |task| task.trip.make(task))
    }
}

impl<T: 'static> Runner<T> {
    /// A task that does other `work` than to make its trip's request.
    pub fn doing(
        stack: DefaultStack,
        reactor: Rc<Reactor>,
        trip: Trip,
        allowed: Duration,
        work: impl FnOnce(&Task) -> T + 'static,
    ) -> Self {
        let deadline = reactor.clock.get().saturating_add(allowed);
        let task = Rc::new(Task {
            reactor,
            trip,
            yielder: Cell::new(None),
            deadline: Cell::new(deadline),
            phase_deadline: Cell::new(Duration::MAX),
            abandoned: Cell::new(false),
            operations: Cell::new(0),
        });
        let coroutine = Coroutine::with_stack(stack, |yielder, _| {
            let task = Task::running();
            task.yielder.set(Some(NonNull::from(yielder)));
            work(&task)
        });
        Self { task, coroutine }
    }

    /// Runs the task until it suspends itself or ends.
    pub fn step(&mut self, resumption: Resumption) -> CoroutineResult<Suspension, T> {
        let outer = RUNNING.replace(Some(self.task.clone()));
        self.task.operations.set(0);
        let step = self.coroutine.resume(resumption);
        RUNNING.set(outer);
        step
    }

    /// Ends the task and gives back its stack. An unfinished one has its every wait fail until it
    /// returns, since release builds cannot unwind.
    pub fn finish(mut self) -> DefaultStack {
        self.task.abandoned.set(true);
        while !self.coroutine.done() {
            self.step(None);
        }
        self.coroutine.into_stack()
    }
}

/// A task seen from inside.
pub(super) struct Task {
    pub reactor: Rc<Reactor>,
    pub trip: Trip,
    yielder: Cell<Option<NonNull<Yielder<Resumption, Suspension>>>>,
    deadline: Cell<Duration>,
    phase_deadline: Cell<Duration>,
    abandoned: Cell<bool>,
    operations: Cell<u32>,
}

impl Task {
    pub fn running() -> Rc<Self> {
        RUNNING
            .with_borrow(Clone::clone)
            .expect("sockets are used only inside a task")
    }

    /// Does `phase` with its waits limited to `allowed` in all, and to any limit already in force.
    pub fn within<T>(&self, allowed: Duration, phase: impl FnOnce() -> T) -> T {
        let outer = self.phase_deadline.get();
        let end = self.reactor.clock.get().saturating_add(allowed);
        self.phase_deadline.set(outer.min(end));
        let result = phase();
        self.phase_deadline.set(outer);
        result
    }

    /// Whether it is too late to begin anything.
    pub fn is_out_of_time(&self) -> bool {
        self.abandoned.get() || self.reactor.clock.get() >= self.limit()
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.get()
    }

    /// Makes a non-blocking `operation` on `fd` look like a blocking one.
    pub fn when_ready<T>(
        &self,
        fd: RawFd,
        direction: Direction,
        mut operation: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            let has_turn = self.operations.get() < OPERATIONS_PER_TURN && !self.abandoned.get();
            if has_turn && self.reactor.is_ready(fd, direction) {
                self.operations.update(|count| count + 1);
                match operation() {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        self.reactor.exhausted(fd, direction);
                    }
                    result => return result,
                }
            }
            if self.is_out_of_time() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            self.suspend(Suspension::Waiting(Wait {
                fd,
                direction,
                until: self.limit(),
            }));
        }
    }

    /// Hands the reply so far to the caller. Nothing comes back if the caller abandons it.
    pub fn pause(&self, reply: Reply) -> Resumption {
        let paused_at = self.reactor.clock.get();
        let resumption = self.suspend(Suspension::Paused(reply));
        let paused_for = self.reactor.clock.get() - paused_at;
        self.deadline.update(|end| end.saturating_add(paused_for));
        resumption
    }

    fn limit(&self) -> Duration {
        self.deadline.get().min(self.phase_deadline.get())
    }

    #[allow(unsafe_code)]
    fn suspend(&self, suspension: Suspension) -> Resumption {
        let yielder = self.yielder.get().expect("set when the coroutine starts");
        // SAFETY: the yielder lives on this task's stack until its coroutine returns. A `Task` is
        // reached only through `running`, which yields it only during `Runner::step`, and no
        // caller keeps it beyond its own frame: so this runs on that same coroutine.
        unsafe { yielder.as_ref() }.suspend(suspension)
    }
}

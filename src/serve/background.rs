//! Work that may take minutes: one job at a time, on a thread of its own, with its result kept.

use std::any::Any;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use foldhash::HashMap;

use super::Refusal;
use super::http::StatusCode;
use crate::progress::Progress;

/// A result that the harvest has outgrown is still shown for so many times as long as it took,
/// which leaves most of a small board's time to the crawler.
const KEPT_PER_WORKED: u32 = 10;

type Value = Arc<dyn Any + Send + Sync>;

/// Names a job, and what its result depends on.
#[derive(Clone, Copy)]
pub struct Job {
    /// What it does, for the user: "Sorting the pages into clusters".
    pub name: &'static str,
    /// Stands for what the user has asked. No result for another is ever given.
    pub asked: u64,
    /// Stands for how far the harvest has come.
    pub harvest: u64,
    /// How long a request waits for the result.
    pub patience: Duration,
}

struct Done {
    job: Job,
    outcome: Result<Value, String>,
    good_until: Instant,
    is_delivered: bool,
}

#[derive(Default)]
struct State {
    running: Option<&'static str>,
    done: HashMap<&'static str, Done>,
}

/// The jobs of one server.
#[derive(Clone, Default)]
pub struct Background {
    state: Arc<(Mutex<State>, Condvar)>,
    progress: Arc<Mutex<String>>,
}

/// What is guarded here is whole after any step, so a panic leaves nothing to distrust.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Background {
    /// A job's result. If it is not there in time, the error is a [`Refusal`] that says how far the
    /// work has come and has a browser ask again.
    pub fn result<T: Send + Sync + 'static>(
        &self,
        job: Job,
        work: impl FnOnce(&mut Progress) -> Result<T> + Send + 'static,
    ) -> Result<Arc<T>> {
        let (deadline, mut work) = (Instant::now() + job.patience, Some(work));
        let mut state = locked(&self.state.0);
        loop {
            if let Some(outcome) = state.deliver(job) {
                let value = outcome.map_err(|message| anyhow!(message))?;
                return value.downcast().ok().context("two jobs have one name");
            }
            if state.running.is_none()
                && let Some(work) = work.take()
            {
                state.done.remove(job.name);
                self.start(job, work)?;
                state.running = Some(job.name);
            }
            // With nothing running, another request has taken the outcome.
            let left = deadline.checked_duration_since(Instant::now());
            let Some(left) = left.filter(|_| state.running.is_some()) else {
                let (name, line) = (state.running.unwrap_or(job.name), locked(&self.progress));
                let message = format!("{name}…\n{line}");
                let refusal = Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message);
                return Err(refusal.with("refresh", "1").into());
            };
            let woken = self.state.1.wait_timeout(state, left);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn start<T: Send + Sync + 'static>(
        &self,
        job: Job,
        work: impl FnOnce(&mut Progress) -> Result<T> + Send + 'static,
    ) -> std::io::Result<()> {
        let (shared, start) = (self.clone(), Instant::now());
        locked(&self.progress).clear();
        let run = move || {
            let outcome = work(&mut Progress::on_board(Arc::clone(&shared.progress)));
            let done = Done {
                job,
                outcome: match outcome {
                    Ok(value) => Ok(Arc::new(value)),
                    Err(error) => Err(format!("{error:#}")),
                },
                good_until: Instant::now() + start.elapsed() * KEPT_PER_WORKED,
                is_delivered: false,
            };
            let mut state = locked(&shared.state.0);
            state.done.insert(job.name, done);
            state.running = None;
            shared.state.1.notify_all();
        };
        std::thread::Builder::new().spawn(run).map(drop)
    }
}

impl State {
    /// A result is given once at least, or a growing harvest could keep it from ever being seen.
    fn deliver(&mut self, job: Job) -> Option<Result<Value, String>> {
        let done = self.done.get_mut(job.name)?;
        let is_recent = done.job.harvest == job.harvest || Instant::now() < done.good_until;
        let is_good = !done.is_delivered || (is_recent && done.outcome.is_ok());
        (is_good && done.job.asked == job.asked).then(|| {
            done.is_delivered = true;
            done.outcome.clone()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const JOB: Job = Job {
        name: "Counting",
        asked: 0,
        harvest: 0,
        patience: Duration::from_secs(240),
    };

    #[test]
    fn slow_work_is_announced_done_once_and_given_though_the_harvest_has_grown() {
        let (background, (go, wait)) = (Background::default(), mpsc::channel());
        let hasty = Job {
            patience: Duration::ZERO,
            ..JOB
        };
        let early = background.result(hasty, move |_| Ok(wait.recv()?));
        let refusal = Refusal::from(early.map(|_: Arc<u32>| ()).unwrap_err());
        assert!(refusal.message.starts_with("Counting…"));
        go.send(7).unwrap();
        let later = Job { harvest: 1, ..JOB };
        assert_eq!(*background.result(later, |_| Ok(8u32)).unwrap(), 7);
        assert_eq!(*background.result(JOB, |_| Ok(8u32)).unwrap(), 7);
        let other = Job { asked: 1, ..JOB };
        assert_eq!(*background.result(other, |_| Ok(9u32)).unwrap(), 9);
    }

    #[test]
    fn a_failure_is_told_and_then_tried_again() {
        let background = Background::default();
        let failed = background.result::<u32>(JOB, |_| Err(anyhow!("no room")));
        assert_eq!(failed.unwrap_err().to_string(), "no room");
        assert_eq!(*background.result(JOB, |_| Ok(1u32)).unwrap(), 1);
    }
}

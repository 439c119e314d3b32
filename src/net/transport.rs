//! Our connections as `ureq` sees them.
//!
//! `ureq` lower-cases headers and refuses some that browsers accept. So a reply's head is taken off
//! the stream here, as it came, and `ureq` is shown only the lines that frame the body.

use std::cell::RefCell;
use std::fmt;
use std::io::{Read, Write};
use std::ops::Range;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

use super::dial::{Peer, dial};
use super::head::Framing;
use super::head_reader::read_head;
use super::task::Task;
use super::tls::Stream;
use super::{Failure, Head};

/// One buffer serves both ways, since a request is sent whole before its reply is read.
pub(super) const BUFFER_BYTES: usize = 16 * 1024;

/// Room ahead of a body for the head that `ureq` is shown.
const FRAMING_BYTES: usize = 96;

thread_local! {
    /// Idle connections hold no buffer, so there are only as many as requests in flight.
    static SPARE_BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Makes connections for the running task.
#[derive(Debug)]
pub(super) struct Dialler;

impl Resolver for Dialler {
    /// Names are looked up in `connect`, so that a pooled connection needs no look-up.
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        Ok(self.empty())
    }
}

impl Connector for Dialler {
    type Out = Connection;

    fn connect(
        &self,
        _: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Connection>, ureq::Error> {
        let (stream, peer) = dial(&Task::running()).map_err(Failure::into_ureq)?;
        Ok(Some(Connection {
            stream,
            peer,
            buffer: Buffer::default(),
            phase: Phase::New,
        }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    New,
    Asking,
    Receiving,
    Pooled,
}

pub(super) struct Connection {
    stream: Stream,
    peer: Option<Peer>,
    buffer: Buffer,
    phase: Phase,
}

impl Connection {
    fn send(&mut self, count: usize) -> Result<(), Failure> {
        if self.phase != Phase::Asking {
            let trip = &Task::running().trip;
            trip.used_pooled.set(self.phase == Phase::Pooled);
            trip.peer.update(|judged| self.peer.or(judged));
            self.phase = Phase::Asking;
        }
        self.stream.write_all(&self.buffer.bytes()[..count])?;
        Ok(self.stream.flush()?)
    }

    fn receive_head(&mut self) -> Result<bool, Failure> {
        let task = Task::running();
        let trip = &task.trip;
        let bytes = self.buffer.bytes();
        let (head, body) = task.within(trip.client.limits.first_byte, || {
            read_head(&mut self.stream, &mut bytes[FRAMING_BYTES..])
        })?;
        // Some servers say this as they close an idle connection (RFC 9110 section 15.5.9).
        if trip.used_pooled.get() && head.status() == 408 {
            return Err(Failure::Disconnected);
        }
        let framing = framing_lines(&head)?;
        let body_start = FRAMING_BYTES + body.start;
        let start = body_start - framing.len();
        bytes[start..body_start].copy_from_slice(framing.as_bytes());
        self.buffer.unread = start..FRAMING_BYTES + body.end;
        self.phase = Phase::Receiving;
        trip.head.set(Some(head));
        Ok(true)
    }

    fn receive_body(&mut self) -> Result<bool, Failure> {
        let room = self.buffer.input_append_buf();
        if room.is_empty() {
            return Err(Failure::Protocol("a chunk's framing never ends".into()));
        }
        let count = self.stream.read(room)?;
        self.buffer.input_appended(count);
        Ok(count > 0)
    }
}

fn framing_lines(head: &Head) -> Result<heapless::String<FRAMING_BYTES>, Failure> {
    let status = head.status();
    let close = match head.keeps_alive() {
        true => "",
        false => "connection:close\r\n",
    };
    let lines = match head.framing()? {
        Framing::Length(bytes) => {
            heapless::format!("HTTP/1.1 {status}\r\n{close}content-length:{bytes}\r\n\r\n")
        }
        Framing::Chunks => {
            heapless::format!("HTTP/1.1 {status}\r\n{close}transfer-encoding:chunked\r\n\r\n")
        }
        Framing::UntilClosed => heapless::format!("HTTP/1.1 {status}\r\n\r\n"),
    };
    Ok(lines.expect("the longest form fits"))
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffer
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        self.send(amount).map_err(Failure::into_ureq)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        match self.phase {
            Phase::Asking => self.receive_head(),
            _ => self.receive_body(),
        }
        .map_err(Failure::into_ureq)
    }

    /// Called as the connection enters the pool and as it leaves, under the pool's lock: it must
    /// not suspend.
    fn is_open(&mut self) -> bool {
        let task = Task::running();
        let suits_request = self.phase != Phase::Pooled || task.trip.accepts_pooled(self.peer);
        self.phase = Phase::Pooled;
        self.buffer = Buffer::default();
        suits_request && self.stream.is_quiet(&task)
    }

    fn is_tls(&self) -> bool {
        matches!(self.stream, Stream::Secure(_))
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Connection").finish_non_exhaustive()
    }
}

/// Bytes borrowed from the spare buffers at first use.
#[derive(Default)]
struct Buffer {
    storage: Vec<u8>,
    unread: Range<usize>,
    made_progress: bool,
}

impl Buffer {
    fn bytes(&mut self) -> &mut [u8] {
        if self.storage.is_empty() {
            let spare = SPARE_BUFFERS.with_borrow_mut(Vec::pop);
            self.storage = spare.unwrap_or_else(|| vec![0; BUFFER_BYTES]);
        }
        &mut self.storage
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.storage.is_empty() {
            let storage = std::mem::take(&mut self.storage);
            SPARE_BUFFERS.with_borrow_mut(|spare| spare.push(storage));
        }
    }
}

impl Buffers for Buffer {
    fn output(&mut self) -> &mut [u8] {
        self.bytes()
    }

    fn input(&self) -> &[u8] {
        &self.storage[self.unread.clone()]
    }

    fn input_append_buf(&mut self) -> &mut [u8] {
        let unread = self.unread.clone();
        self.unread = 0..unread.len();
        let bytes = self.bytes();
        bytes.copy_within(unread.clone(), 0);
        &mut bytes[unread.len()..]
    }

    fn input_appended(&mut self, amount: usize) {
        self.unread.end += amount;
    }

    fn input_consume(&mut self, amount: usize) {
        self.made_progress = amount > 0;
        self.unread.start += amount;
    }

    fn tmp_and_output(&mut self) -> (&mut [u8], &mut [u8]) {
        // What is sent is taken from the start of the buffer.
        let (output, tmp) = self.bytes().split_at_mut(BUFFER_BYTES / 2);
        (tmp, output)
    }

    fn can_use_input(&self) -> bool {
        self.made_progress && !self.unread.is_empty()
    }
}

//! Bodies on their way in and out, and the memory that they share.

use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Refusal;
use crate::pile::phrases::size;

/// All bodies that are in memory at one time.
const BUFFERED_BYTES: usize = 24 << 20;
/// So small an answer is not counted, and can always be sent.
const UNCOUNTED_BYTES: usize = 16 * 1024;
const PIECE_BYTES: u64 = 32 * 1024;

/// What an answer holds.
pub enum Content {
    Bytes(Vec<u8>),
    /// A file and its size.
    File(fs::File, u64),
}

/// The memory for bodies.
pub struct Room(Arc<Semaphore>);

/// A part of the [`Room`], which is given back when this is dropped.
#[derive(Default)]
pub struct Share(Option<OwnedSemaphorePermit>);

/// An answer that is being sent.
pub struct Outgoing {
    content: Content,
    sent_bytes: u64,
    _share: Share,
}

impl Content {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(_, bytes) => *bytes,
        }
    }
}

impl Room {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(BUFFERED_BYTES)))
    }

    fn grow(&self, share: &mut Share, bytes: usize) -> Result<(), Refusal> {
        let more = Arc::clone(&self.0)
            .try_acquire_many_owned(bytes.min(BUFFERED_BYTES) as u32)
            .map_err(|_| Refusal::busy("The server is busy; try again shortly."))?;
        match &mut share.0 {
            Some(held) => held.merge(more),
            None => share.0 = Some(more),
        }
        Ok(())
    }

    /// Reads a request's body. It takes room as it arrives, so announcing one holds none.
    pub async fn receive(
        &self,
        mut body: Incoming,
        max_bytes: usize,
    ) -> Result<(Vec<u8>, Share), Refusal> {
        let too_large = || {
            let message = format!("This address takes at most {}.", size(max_bytes as u64));
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        if body.size_hint().lower() > max_bytes as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut share) = (Vec::new(), Share::default());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Refusal::bad("The request's body broke off."))?;
            let piece = frame.into_data().unwrap_or_default();
            if bytes.len() + piece.len() > max_bytes {
                return Err(too_large());
            }
            self.grow(&mut share, piece.len())?;
            bytes.extend_from_slice(&piece);
        }
        Ok((bytes, share))
    }

    /// The room that an answer holds until it is sent.
    pub fn share_for(&self, content: &Content) -> Result<Share, Refusal> {
        let mut share = Share::default();
        if let Content::Bytes(bytes) = content
            && bytes.len() > UNCOUNTED_BYTES
        {
            self.grow(&mut share, bytes.capacity())?;
        }
        Ok(share)
    }
}

impl Outgoing {
    pub fn new(content: Content, share: Share) -> Self {
        Self {
            content,
            sent_bytes: 0,
            _share: share,
        }
    }

    fn left_bytes(&self) -> u64 {
        self.content.bytes() - self.sent_bytes
    }

    fn next_piece(&mut self) -> io::Result<Frame<Bytes>> {
        let mut piece = vec![0; self.left_bytes().min(PIECE_BYTES) as usize];
        let count = piece.len();
        match &self.content {
            Content::Bytes(bytes) => {
                piece.copy_from_slice(&bytes[self.sent_bytes as usize..][..count]);
            }
            Content::File(file, _) => file.read_exact_at(&mut piece, self.sent_bytes)?,
        }
        self.sent_bytes += count as u64;
        Ok(Frame::data(piece.into()))
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready((self.left_bytes() > 0).then(|| self.next_piece()))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left_bytes())
    }
}

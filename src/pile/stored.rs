//! Reads the text of stored pages and papers back, outside a crawl.

use std::io::{self, Read, Write};

use url::Url;

use super::archive::Location;
use crate::net::Inflater;
use crate::page::{Facts, Kind, PageReader, Sink};
use crate::paper::Paper;
use crate::storage::Folder;

/// No more of a body is read.
const MAX_BODY_BYTES: usize = 32 << 20;

/// The buffers that a stored body passes through.
#[derive(Default)]
pub struct StoredText {
    pages: PageReader,
    inflater: Inflater,
}

/// What a stored copy says about itself.
pub enum Stored {
    /// It is a page of this kind.
    Page(Kind, Box<Facts>),
    /// It is a PDF.
    Paper(Box<Paper>),
    /// It is gone or unreadable.
    Nothing,
}

impl StoredText {
    /// Streams the copy of `url` into `sink`, which gets nothing if it is gone or unreadable.
    pub fn read(
        &mut self,
        folder: &Folder,
        url: &str,
        copy: Location,
        sink: &mut impl Sink,
    ) -> io::Result<Stored> {
        let mut body = Beginning(Vec::new());
        let (Some((_, head)), Ok(url)) = (copy.read(folder, &mut body)?, Url::parse(url)) else {
            return Ok(Stored::Nothing);
        };
        let limit_bytes = MAX_BODY_BYTES as u64;
        if let Some(kind) = Kind::of(head.media_type().as_deref()) {
            let mut decoded = self.inflater.decode(&head, &body.0[..], limit_bytes);
            let content_type = head.header("content-type");
            let facts = self
                .pages
                .read(&mut decoded, kind, content_type, &url, sink);
            if !facts.is_binary {
                return Ok(Stored::Page(kind, Box::new(facts)));
            }
        }
        let mut decoded = self.inflater.decode(&head, &body.0[..], limit_bytes);
        let paper = crate::paper::read_pdf(&mut decoded, sink);
        Ok(paper.map_or(Stored::Nothing, |paper| Stored::Paper(Box::new(paper))))
    }

    /// The start of a stored body, without its content coding. Empty if it is gone.
    pub fn body(
        &mut self,
        folder: &Folder,
        copy: Location,
        limit_bytes: u64,
    ) -> io::Result<Vec<u8>> {
        let (mut sent, mut body) = (Beginning(Vec::new()), Vec::new());
        if let Some((_, head)) = copy.read(folder, &mut sent)? {
            let decoded = self.inflater.decode(&head, &sent.0[..], u64::MAX);
            // A body that was cut short ends in an error, after all that there is of it.
            decoded.take(limit_bytes).read_to_end(&mut body).ok();
        }
        Ok(body)
    }
}

/// Keeps the first [`MAX_BODY_BYTES`].
struct Beginning(Vec<u8>);

impl Write for Beginning {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .extend(bytes.iter().take(MAX_BODY_BYTES - self.0.len()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

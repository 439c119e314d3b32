//! A stored page's own bytes, in a form in which they cannot run.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use anyhow::Result;

use super::saved::wanted_url;
use crate::net::{Head, Inflater};
use crate::page::{Kind, PageReader};
use crate::serve::{Refusal, Request, Response, Site};

/// No more of an original is unpacked.
const MAX_ORIGINAL_BYTES: u64 = 1 << 30;
const SNIFFED_BYTES: u64 = 64 * 1024;
pub(super) const PDF: &str = "application/pdf";

/// The body as it was fetched: a PDF as a download, and all else as plain text, which never runs.
pub fn file(site: &Site, request: &Request) -> Result<Response> {
    let document = site.index()?.document(&wanted_url(request)?)?;
    let document = document.ok_or(Refusal::not_found("No copy of this page is stored."))?;
    let scratch = || tempfile::tempfile_in(site.disk.root()).or_else(|_| tempfile::tempfile());
    let (mut sent, mut plain) = (scratch()?, scratch()?);
    let Some((_, head)) = document.copy.read(&site.folder(), &mut sent)? else {
        let file = document.copy.segment.path();
        let message = format!("Its archive, {file}, has left this device or is damaged.");
        return Err(Refusal::not_found(message).into());
    };
    sent.rewind()?;
    let mut inflater = Inflater::default();
    let mut body = inflater.decode(&head, io::BufReader::new(sent), MAX_ORIGINAL_BYTES);
    match io::copy(&mut body, &mut plain) {
        // A body that was cut off while it was fetched is given as far as it goes.
        Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error.into()),
        _ => plain.flush()?,
    }
    let encoding = encoding_of(&mut plain, &head, &document.url)?;
    let response = match document.media_type == PDF {
        true => Response::file(PDF, plain)?
            .with("content-disposition", "attachment; filename=\"paper.pdf\""),
        false => Response::file(&format!("text/plain; charset={encoding}"), plain)?,
    };
    Ok(response.with(
        "content-security-policy",
        "default-src 'none'; frame-ancestors 'none'; sandbox",
    ))
}

/// The encoding that the crawler read a body in. A browser would not look for it in plain text.
fn encoding_of(body: &mut File, head: &Head, url: &str) -> Result<&'static str> {
    body.rewind()?;
    let kind = Kind::of(head.media_type().as_deref()).unwrap_or(Kind::Html);
    let (opening, declared) = (&mut body.take(SNIFFED_BYTES), head.header("content-type"));
    let facts = PageReader::new().read(opening, kind, declared, &url.parse()?, &mut ());
    Ok(facts.encoding.name())
}

//! Writes records.

use std::fmt::Write as _;
use std::io::{self, Write};

use data_encoding::BASE32;
use flate2::CrcWriter;
use sha1::{Digest as _, Sha1};

use super::{Capture, Digest, MEMBER_START, NOT_MODIFIED, SAME_PAYLOAD};
use crate::net::{Head, Reach};
use crate::pile::deflate::{deflate, store};
use crate::pile::phrases::moment;
use crate::storage::Spool;

const RECORD_END: &[u8] = b"\r\n\r\n";

/// The digest of a body.
pub fn payload_digest(body: &Spool) -> io::Result<Digest> {
    let mut hasher = Sha1::new();
    body.each_piece(|piece| {
        hasher.update(piece);
        Ok(())
    })?;
    Ok(hasher.finalize().into())
}

/// Writes the `warcinfo` record that opens a file.
pub fn write_info(out: &mut dyn Write, file_name: &str, time: u64) -> io::Result<()> {
    let block = concat!(
        "software: haypile/",
        env!("CARGO_PKG_VERSION"),
        "\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n"
    );
    let mut fields = opening_fields("warcinfo", time);
    field(&mut fields, "WARC-Filename", file_name);
    field(&mut fields, "Content-Type", "application/warc-fields");
    write_member(out, false, fields, block.as_bytes(), None)
}

/// Writes a `response` record or, if the capture names an original, a `revisit` without the body.
pub fn write_capture(
    out: &mut dyn Write,
    capture: &Capture,
    head: &Head,
    body: &Spool,
) -> io::Result<()> {
    let is_revisit = capture.original.is_some();
    let is_unmodified = is_revisit && head.status() == 304;
    let kind = if is_revisit { "revisit" } else { "response" };
    let mut fields = opening_fields(kind, capture.time);
    field(&mut fields, "WARC-Target-URI", &capture.url);
    if let Some(address) = capture.address {
        field(&mut fields, "WARC-IP-Address", address);
    }
    let digest = format!("sha1:{}", BASE32.encode_display(&capture.digest));
    field(&mut fields, "WARC-Payload-Digest", digest);
    if let Some(cut) = capture.cut {
        field(&mut fields, "WARC-Truncated", cut.name());
    }
    if let Some((url, time)) = &capture.original {
        let profile = if is_unmodified {
            NOT_MODIFIED
        } else {
            SAME_PAYLOAD
        };
        field(&mut fields, "WARC-Profile", profile);
        field(&mut fields, "WARC-Refers-To-Target-URI", url);
        field(&mut fields, "WARC-Refers-To-Date", moment(*time));
    }
    let network = if capture.reach == Reach::Any {
        " private"
    } else {
        ""
    };
    let trail = format_args!("{} {}{network}", capture.role.name(), capture.depth);
    field(&mut fields, "Haypile-Trail", trail);
    if is_unmodified {
        // pywb would replay a 304's head, and so show nothing; without one it shows the original.
        return write_member(out, false, fields, &[], None);
    }
    field(
        &mut fields,
        "Content-Type",
        "application/http;msgtype=response",
    );

    // Deflating a body that came compressed would cost time and save nothing.
    let is_packed = !is_revisit && head.header("content-encoding").is_some();
    let head = head.for_archive(body.len());
    write_member(out, is_packed, fields, &head, (!is_revisit).then_some(body))
}

fn opening_fields(kind: &str, time: u64) -> String {
    let mut fields = String::with_capacity(512);
    fields.push_str("WARC/1.1\r\n");
    field(&mut fields, "WARC-Type", kind);
    let id = uuid::Uuid::new_v4();
    field(
        &mut fields,
        "WARC-Record-ID",
        format_args!("<{}>", id.urn()),
    );
    field(&mut fields, "WARC-Date", moment(time));
    fields
}

fn field(fields: &mut String, name: &str, value: impl std::fmt::Display) {
    write!(fields, "{name}: {value}\r\n").expect("a string takes any text");
}

fn write_member(
    out: &mut dyn Write,
    is_packed: bool,
    mut fields: String,
    block_start: &[u8],
    body: Option<&Spool>,
) -> io::Result<()> {
    let length = block_start.len() as u64 + body.map_or(0, Spool::len);
    field(&mut fields, "Content-Length", length);
    fields.push_str("\r\n");
    out.write_all(&MEMBER_START)?;
    let mut trailer = [0; 2];
    let member_bytes = (fields.len() + RECORD_END.len()) as u64 + length;
    let fill = |stream: &mut dyn Write| {
        let mut stream = CrcWriter::new(stream);
        stream.write_all(fields.as_bytes())?;
        stream.write_all(block_start)?;
        if let Some(body) = body {
            body.each_piece(|piece| stream.write_all(piece))?;
        }
        stream.write_all(RECORD_END)?;
        trailer = [stream.crc().sum(), stream.crc().amount()];
        Ok(())
    };
    match is_packed {
        true => store(member_bytes, out, fill),
        false => deflate(out, fill),
    }?;
    out.write_all(trailer.map(u32::to_le_bytes).as_flattened())
}

//! Tells the forms of an ontology apart, and moves them from and to files.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;

use super::{outline, rdf, sheet};
use crate::ontology::{Compiled, Ontology};

/// No larger file is read, once unpacked.
pub(super) const MAX_FILE_BYTES: usize = 512 << 20;

/// A way of writing an ontology down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// An indented outline for editing by hand. A list of terms is one too.
    Text,
    /// One name to a line.
    Terms,
    /// A spreadsheet with a row for each concept.
    Csv,
    /// RDF as Turtle.
    #[serde(alias = "ttl", alias = "skos")]
    Turtle,
    /// RDF as XML.
    #[serde(alias = "rdf", alias = "xml")]
    RdfXml,
    /// RDF with a statement to a line.
    #[serde(alias = "nt")]
    NTriples,
    /// What the crawler uses in place.
    Compiled,
}

impl Form {
    /// The form that a file's name asks for. A further `.gz` is passed over.
    pub fn of_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
            "txt" => Some(Self::Text),
            "csv" | "tsv" => Some(Self::Csv),
            "ttl" | "n3" => Some(Self::Turtle),
            "rdf" | "owl" | "xml" | "skos" | "rdfs" => Some(Self::RdfXml),
            "nt" => Some(Self::NTriples),
            "ontology" => Some(Self::Compiled),
            _ => None,
        }
    }

    /// The ontology in this form.
    pub fn encode(self, ontology: &Ontology) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Text => outline::write(ontology).into_bytes(),
            Self::Terms => outline::write_terms(ontology).into_bytes(),
            Self::Csv => sheet::write(ontology)?,
            Self::Turtle | Self::RdfXml | Self::NTriples => rdf::write(ontology, self)?,
            Self::Compiled => ontology.compile(),
        })
    }
}

/// Reads an ontology in any form, gzipped or not.
pub fn read(path: &Path) -> Result<Ontology> {
    read_in(path, encoding_rs::UTF_8)
}

/// The same, for text that is in `encoding` unless it starts with a byte order mark.
pub fn read_in(path: &Path, encoding: &'static Encoding) -> Result<Ontology> {
    let read = || {
        decode(
            read_whole(File::open(path)?)?,
            Form::of_name(path),
            encoding,
        )
    };
    let ontology = read().with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        !ontology.concepts.is_empty(),
        "{} holds no concepts, classes or terms",
        path.display()
    );
    Ok(ontology)
}

/// All that `source` holds, unless that is more than a file of the user's may.
pub(crate) fn read_whole(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    let limit = MAX_FILE_BYTES >> 20;
    ensure!(
        bytes.len() <= MAX_FILE_BYTES,
        "it holds more than {limit} MiB"
    );
    Ok(bytes)
}

/// `named`: the form that the file's name suggests.
pub(super) fn decode(
    mut bytes: Vec<u8>,
    named: Option<Form>,
    encoding: &'static Encoding,
) -> Result<Ontology> {
    if bytes.starts_with(b"\x1F\x8B") {
        bytes = read_whole(MultiGzDecoder::new(&bytes[..])).context("unpacking it")?;
    }
    if Compiled::recognises(&bytes) {
        return Ok(Compiled::new(bytes)?.decompile()?);
    }
    ensure!(
        !bytes.starts_with(b"PK\x03\x04") && !bytes.starts_with(b"\xD0\xCF\x11\xE0"),
        "it is a workbook or a ZIP archive; save the sheet as CSV UTF-8, or unpack the archive"
    );
    let encoding = rdf::declared_encoding(&bytes).unwrap_or(encoding);
    let (text, encoding, is_malformed) = encoding.decode(&bytes);
    ensure!(
        !text.contains('\0') && !text.starts_with("%PDF"),
        "it is neither text nor a compiled ontology"
    );
    if let Some(line) = text
        .lines()
        .position(|line| is_malformed && line.contains('\u{FFFD}'))
    {
        bail!(
            "line {} is not in {}; save the file as UTF-8, or convert it with `haypile ontology import --encoding`",
            line + 1,
            encoding.name()
        );
    }
    let mut lines = text.lines().map(str::trim_start);
    let first = lines
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .unwrap_or_default();
    let starts = |openings: &[&str]| openings.iter().any(|opening| first.starts_with(opening));
    ensure!(
        !starts(&[
            "{",
            "[{",
            "Prefix(",
            "Ontology(",
            "Prefix:",
            "format-version:"
        ]) && first != "[",
        "JSON, OBO and OWL's own syntaxes are not read; save it as Turtle or RDF/XML"
    );
    // Content decides between the syntaxes of RDF, since `.owl` is used for all of them.
    match named {
        _ if starts(&["<?xml", "<!", "<rdf:", "<RDF"]) => rdf::read_xml(&text),
        Some(Form::Turtle | Form::RdfXml | Form::NTriples) => rdf::read_turtle(&text),
        Some(Form::Csv) => sheet::read(&text),
        _ if starts(&["@prefix", "@base", "PREFIX ", "BASE ", "<", "_:"]) => {
            rdf::read_turtle(&text)
        }
        _ if sheet::has_header(first) => sheet::read(&text),
        _ => outline::read(&text),
    }
}

/// Writes an ontology in `form`, or else in the one that the name asks for, or else as text. A
/// name that ends in `.gz` is gzipped. An earlier file is replaced only by a whole new one.
pub fn write(ontology: &Ontology, path: &Path, form: Option<Form>) -> Result<()> {
    let form = form.or(Form::of_name(path)).unwrap_or(Form::Text);
    let write = || {
        let mut bytes = form.encode(ontology)?;
        if path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("gz"))
        {
            let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::default());
            packer.write_all(&bytes)?;
            bytes = packer.finish()?;
        }
        replace(path, &bytes)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Puts the bytes in a file in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Puts what `write` writes in a file, in one durable step. An earlier file's permissions stay.
pub fn replace_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &File| -> Result<()> {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered)?;
        Ok(buffered.flush()?)
    };
    if path.exists() && !path.is_file() {
        return fill(&File::create(path)?);
    }
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let (folder, old) = (path.parent().unwrap_or(&path), path.metadata().ok());
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let draft = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(
            old.as_ref().map_or(0o666, MetadataExt::mode),
        ))
        .tempfile_in(folder)?;
    if let Some(old) = old {
        // Only root may give a file away, and FAT has neither owners nor modes.
        std::os::unix::fs::fchown(&draft, Some(old.uid()), Some(old.gid())).ok();
        draft.as_file().set_permissions(old.permissions()).ok();
    }
    fill(draft.as_file())?;
    draft.as_file().sync_data()?;
    draft.persist(&path)?;
    // Some file systems cannot sync a folder.
    File::open(folder).and_then(|folder| folder.sync_all()).ok();
    Ok(())
}

//! A secret that is kept in a file, and never shown.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// The file in a pile that holds its user's token, unless another is named.
pub const TOKEN: &str = "serve.token";
/// Starts every token that is made here; the digit is the format's version.
const PREFIX: &str = "haypile1-";
/// Guesses are not counted, so a token must be too long to guess.
const MIN_TOKEN_BYTES: usize = 16;
const MAX_TOKEN_BYTES: usize = 1024;

/// Holds only a hash, so that comparing takes the same time whatever is offered.
pub struct Token([u8; 32]);

impl Token {
    /// The token in a file. A missing file is made, with a new token, for this user alone.
    pub fn in_file(path: &Path) -> Result<Self> {
        let name = path.display();
        if !path.exists() {
            create(path).with_context(|| format!("cannot write a new token to {name}"))?;
        }
        Ok(Self::of(&Self::text_in(path)?))
    }

    /// The text of the token in a file, to offer it to another node.
    pub fn text_in(path: &Path) -> Result<String> {
        let (name, mut text) = (path.display(), String::new());
        fs::File::open(path)
            .map(|file| {
                encoding_rs_io::DecodeReaderBytes::new(file).take(4 * MAX_TOKEN_BYTES as u64)
            })
            .and_then(|mut file| file.read_to_string(&mut text))
            .with_context(|| format!("cannot read a token from {name}"))?;
        let token = text.trim();
        ensure!(
            (MIN_TOKEN_BYTES..=MAX_TOKEN_BYTES).contains(&token.len())
                && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{name} must hold one word of {MIN_TOKEN_BYTES} to {MAX_TOKEN_BYTES} ASCII characters; \
             delete it to get a new token"
        );
        Ok(token.to_owned())
    }

    /// The token that is this text.
    pub fn of(text: &str) -> Self {
        Self(Sha256::digest(text).into())
    }

    /// Whether `offered` is the token.
    pub fn is(&self, offered: &str) -> bool {
        self.0.ct_eq(&Self::of(offered.trim()).0).into()
    }
}

/// A new secret of 122 bits from the system's generator.
pub fn fresh() -> String {
    format!("{PREFIX}{}", uuid::Uuid::new_v4().simple())
}

fn create(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    // Such a file has the mode 0600 from the start.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", fresh())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(&path)?;
    fs::File::open(folder)?.sync_all()
}

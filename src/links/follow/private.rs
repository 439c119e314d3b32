//! What holds for this machine alone, and has secrets in it: tokens, leases and subscribers.
//! It is never copied to a stick.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use url::Url;

use super::{Allowed, Secret};
use crate::links::database::Database;
use crate::storage::Disk;

/// The file.
pub const PRIVATE: Database = Database {
    name: "links/private.sqlite",
    kind: *b"HayP",
    tables: include_str!("private.sql"),
    is_private: true,
};

/// The open file. Its transactions are short, so a server and a pull can share it.
pub struct Private(pub(in crate::links) Connection);

impl Private {
    /// Opens the file, and makes it if it is missing.
    pub fn open(disk: &Disk) -> Result<Self> {
        PRIVATE.open(disk).map(Self)
    }

    /// Opens the file, if the pile has it.
    pub fn existing(disk: &Disk) -> Result<Option<Self>> {
        let exists = disk.root().join(PRIVATE.name).is_file();
        exists.then(|| Self::open(disk)).transpose()
    }

    /// The token that lets us in at a URL's origin.
    pub fn token(&self, url: &Url) -> Result<Option<Secret>> {
        let (select, origin) = ("SELECT token FROM tokens WHERE origin = ?", origin(url));
        let token = self
            .0
            .query_row(select, [origin], |row| row.get::<_, String>(0));
        Ok(token.optional()?.map(Secret::from))
    }

    /// Remembers the token for a URL's origin.
    pub fn keep_token(&self, url: &Url, token: &Secret) -> Result<()> {
        self.0.execute(
            "REPLACE INTO tokens VALUES (?, ?)",
            [&origin(url), token.reveal()],
        )?;
        Ok(())
    }

    /// The private hosts that peers may name.
    pub fn allowed(&self) -> Result<Allowed> {
        let mut select = self.0.prepare("SELECT host FROM allowed ORDER BY 1")?;
        let hosts = select.query_map([], |row| row.get(0))?;
        Ok(Allowed(hosts.collect::<Result<_, _>>()?))
    }

    /// Lets peers name a private host, or no longer. Says whether that changed anything.
    pub fn allow(&self, host: &str, is_allowed: bool) -> Result<bool> {
        let change = match is_allowed {
            true => "INSERT INTO allowed VALUES (?) ON CONFLICT DO NOTHING",
            false => "DELETE FROM allowed WHERE host = ?",
        };
        Ok(self.0.execute(change, [host])? > 0)
    }
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

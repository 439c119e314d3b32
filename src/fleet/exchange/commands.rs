//! What is said to the server, and what its replies mean.

use std::time::Duration;

use redis::{Pipeline, Value};

use super::mail::Message;
use crate::fleet::{Card, Charter};
use crate::net::{Failure, Silence};
use crate::settings::{SERVER_VARIABLE, Server};

/// A board that is silent for so long is taken to be gone, and its shard can be claimed.
pub const LEASE: Duration = Duration::from_secs(20);
pub const ENTRIES_PER_READ: usize = 16;

/// A key of the server's, as `step.lua` names them.
pub fn key(name: impl std::fmt::Display) -> String {
    format!("haypile:{name}")
}

/// Why a call did not work.
pub struct Fault {
    pub reason: String,
    /// Whether only the user can mend it.
    pub is_lasting: bool,
}

impl From<Silence> for Fault {
    fn from(silence: Silence) -> Self {
        let is_lasting = matches!(
            silence,
            Silence::Gibberish | Silence::Network(Failure::Tls(_))
        );
        let reason = silence.to_string();
        Self { reason, is_lasting }
    }
}

/// The commands that must have worked before any other is sent.
pub fn greeting(server: &Server) -> Pipeline {
    let mut commands = Pipeline::new();
    if let Some((name, password)) = server.login.as_ref().map(|login| login.reveal()) {
        let name = Some(name).filter(|name| !name.is_empty());
        commands.cmd("AUTH").arg(name).arg(password);
    }
    commands.cmd("SELECT").arg(server.database);
    commands
}

/// The greeting of a board, whose last reply is the script's name.
pub fn board_greeting(server: &Server) -> Pipeline {
    let mut commands = greeting(server);
    let script = include_str!("step.lua");
    commands.cmd("SCRIPT").arg("LOAD").arg(script);
    commands
}

/// The first error among replies. `has_login`: the first is to a password, which it could repeat.
pub fn check(replies: &[Value], has_login: bool) -> Result<(), Fault> {
    for (at, reply) in replies.iter().enumerate() {
        let Value::ServerError(error) = reply else {
            continue;
        };
        let (code, details) = (error.code(), error.details().unwrap_or_default());
        let is_full = details.contains("max number of clients");
        let reason = match code {
            "NOAUTH" => format!(
                "it wants a password; give redis://:PASSWORD@HOST:PORT as --fleet, or in the \
                 variable {SERVER_VARIABLE}, since a password is not remembered"
            ),
            _ if is_full => "it has too many clients".into(),
            _ if has_login && at == 0 => "it does not accept the name and password".into(),
            _ => format!("it says: {code} {details}"),
        };
        let is_lasting = ["NOAUTH", "WRONGPASS", "NOPERM", "DENIED", "ERR"].contains(&code);
        let is_lasting = is_lasting && !is_full;
        return Err(Fault { reason, is_lasting });
    }
    Ok(())
}

/// The arguments of `step.lua`.
pub struct Step<'a> {
    pub script: &'a str,
    pub charter: Charter,
    pub pile: u32,
    pub session: u64,
    /// `start`, `rejoin`, `busy` or `idle`.
    pub name: &'static str,
    /// Empty, `leave` or `retire`.
    pub ending: &'static str,
    pub card: Option<Card>,
    /// The last entry of the board's stream that it no longer needs.
    pub trim_to: Option<EntryId>,
    pub is_heir: bool,
    pub was_dry: bool,
    pub has_rejoined: bool,
    pub max_entries: usize,
    pub messages: Vec<(u16, Message)>,
}

fn packed(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("messages are plain data")
}

impl Step<'_> {
    pub fn commands(self) -> Pipeline {
        let Charter { shard, sources, .. } = self.charter;
        let compiled = self.charter.compiled;
        let compiled = compiled.map(|(lessons, hash)| (lessons.to_string(), hash.to_string()));
        let first_kept =
            |EntryId(time, serial)| EntryId(time, serial.saturating_add(1)).to_string();
        let mut commands = Pipeline::new();
        commands
            .cmd("EVALSHA")
            .arg((self.script, 0, shard.number(), shard.count()))
            .arg((self.pile, self.session, self.name, self.ending, sources))
            .arg(compiled.unwrap_or_default())
            .arg(self.card.as_ref().map(packed).unwrap_or_default())
            .arg(self.trim_to.map(first_kept).unwrap_or_default())
            .arg((self.is_heir, self.was_dry, self.has_rejoined))
            .arg((LEASE.as_millis() as u64, self.max_entries));
        for (board, message) in self.messages {
            commands.arg(board).arg(packed(&message));
        }
        commands
    }
}

/// The name of a stream's entry.
#[derive(Clone, Copy, Default)]
pub struct EntryId(u64, u64);

impl std::fmt::Display for EntryId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}-{}", self.0, self.1)
    }
}

/// Adds a read of a board's stream, which waits so long for an entry.
pub fn add_read(commands: &mut Pipeline, board: u16, after: EntryId, wait: Duration) {
    commands.cmd("XREAD").arg(("COUNT", ENTRIES_PER_READ));
    // A wait of 0 would be for ever.
    if let milliseconds @ 1.. = wait.as_millis() as u64 {
        commands.arg(("BLOCK", milliseconds));
    }
    let stream = key(format_args!("mail:{board}"));
    commands.arg(("STREAMS", stream, after.to_string()));
}

/// The entries in the reply to a read, each with its one value.
pub fn entries(reply: &Value) -> impl Iterator<Item = (EntryId, &[u8])> {
    fn entry(entry: &Value) -> Option<(EntryId, &[u8])> {
        let id = std::str::from_utf8(bytes(items(entry).first()?)?).ok()?;
        let (time, serial) = id.split_once('-')?;
        let value = items(items(entry).get(1)?).get(1).and_then(bytes);
        let id = EntryId(time.parse().ok()?, serial.parse().ok()?);
        Some((id, value.unwrap_or_default()))
    }
    let stream = items(reply).first().and_then(|stream| items(stream).get(1));
    stream.map_or(&[][..], items).iter().filter_map(entry)
}

/// The items of an array; none of anything else.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

pub fn bytes(value: &Value) -> Option<&[u8]> {
    match value {
        Value::BulkString(bytes) => Some(bytes),
        _ => None,
    }
}

//! What one board tells another. These types are a file format, and the server's too.

use serde::{Deserialize, Serialize};

use crate::focus::Evidence;
use crate::frontier::Lead;
use crate::pile::UrlKey;

/// About what a letter takes besides its URL or its bytes.
const ENVELOPE_BYTES: usize = 80;

/// One entry of an outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    /// Higher than that of every earlier letter in its outbox.
    pub number: u64,
    /// The board that it is for; `None` for all.
    pub to: Option<u16>,
    /// The lowest are dropped first from a full outbox.
    pub worth: u8,
    /// What it says.
    pub content: Content,
}

/// What a letter says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// A URL on one of the receiver's hosts.
    Link(Link),
    /// Part of the file of a [`Lesson`](super::Lesson).
    Piece(Piece),
}

/// One sighting of a URL, as the sender's own frontier would have had it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Where it leads.
    pub url: String,
    /// How it was found.
    pub lead: Lead,
    /// What speaks for it.
    pub evidence: Evidence,
}

/// The bytes at one offset of a lesson's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub(super) example: UrlKey,
    pub(super) offset: u64,
    pub(super) bytes: Vec<u8>,
    pub(super) is_last: bool,
}

impl Letter {
    /// Whether the board with this number is to have it.
    pub fn is_for(&self, board: u16) -> bool {
        self.to.is_none_or(|to| to == board)
    }

    /// About how long it is when written.
    pub(super) fn bytes(&self) -> usize {
        ENVELOPE_BYTES
            + match &self.content {
                Content::Link(link) => link.url.len(),
                Content::Piece(piece) => piece.bytes.len(),
            }
    }
}

#[cfg(test)]
impl Content {
    /// A link whose URL does not compress well.
    pub(super) fn sample(number: u64) -> Self {
        use crate::pile::{Role, Trail};

        let noise = xxhash_rust::xxh3::xxh3_128(&number.to_le_bytes());
        Self::Link(Link {
            url: format!("http://a.test/{noise:x}/{number}"),
            lead: Lead::new(Trail::start(Role::Link), 0),
            evidence: Evidence::default(),
        })
    }
}

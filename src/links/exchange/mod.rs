//! Changes that are pushed, and what passes between two nodes.
//!
//! | Who | Does | In |
//! |---|---|---|
//! | A source of links | Sends them to their target | [`received`] |
//! | Anyone with the token | Asks for the events within a scope | [`scope`] |
//! | This node | Subscribes at a hub or a node, and takes its pushes | [`leases`] |
//! | Others | Subscribe here, to our events or to a feed that we watch | [`subscribers`] |
//!
//! A server only writes down what it is asked. [`errands`] makes the requests that follow.

pub mod errands;
pub mod leases;
pub mod received;
pub mod scope;
pub mod subscribers;

/// Where a node takes links.
pub const LINKS: &str = "/exchange/links";
/// Where it gives events.
pub const CHANGES: &str = "/exchange/changes";
/// Where it takes subscriptions.
pub const SUBSCRIPTIONS: &str = "/exchange/subscriptions";
/// Where hubs and nodes call back. A lease's id follows.
pub const CALLBACKS: &str = "/websub/";
/// The largest body of links, and the largest push.
pub const MAX_BODY_BYTES: usize = 4 << 20;

const DAY_S: i64 = 86_400;
/// No lease is given, or believed, for longer.
const LONGEST_LEASE_S: i64 = 90 * DAY_S;
/// What is asked for, and what is given to those who do not ask.
const USUAL_LEASE_S: i64 = 10 * DAY_S;

/// Why a peer's request is not served.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    /// It makes no sense.
    #[error("{0}")]
    Malformed(String),
    /// It names a private address.
    #[error(
        "{0} is a private host; the node's operator can allow it with `haypile links subscribers --allow`"
    )]
    Private(String),
    /// It would pass a limit.
    #[error("{0}")]
    Full(String),
}

fn malformed(message: impl ToString) -> anyhow::Error {
    Rejection::Malformed(message.to_string()).into()
}

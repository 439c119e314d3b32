//! Many HTTP requests in flight on one thread.
//!
//! `ureq` is a blocking client. The [`Fetcher`] runs each request on a coroutine and gives `ureq`
//! sockets that suspend the coroutine where they would block, so one `epoll` serves them all.
//!
//! ```text
//! fetcher -> task -> trip -> ureq -> transport -> dial -> proxy, dns, tls -> socket -> reactor
//! ```
//!
//! Redirects and content codings are left to the caller, who checks each hop as it would a link
//! and archives each body as it came.

mod client;
mod cookies;
mod dial;
mod dns;
mod failure;
mod fetcher;
mod head;
mod head_reader;
mod inflate;
mod line;
mod network;
mod proxy;
mod reach;
mod reactor;
mod socket;
mod task;
mod tls;
mod transport;
mod trip;

pub use failure::Failure;
pub use fetcher::{Fetcher, Options};
pub use head::{Head, Validators};
pub use inflate::Inflater;
pub use line::{Answer, Call, Silence};
pub use network::{Ending, Event, Network, Reply, Request, Ticket};
pub use proxy::Proxies;
pub use reach::{Reach, is_public, is_under, looks_private};

#[cfg(test)]
mod tests;

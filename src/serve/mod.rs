//! A pile over HTTP: pages for its user's browser, and services for other machines.
//!
//! [`http`] moves bytes and holds the limits, [`guard`] decides who may ask what, and [`routes`]
//! names a plain, blocking function for each path.

mod background;
mod exchange;
mod guard;
pub mod http;
mod pages;
mod published;
pub mod routes;
mod site;
mod token;

pub use exchange::Bell;
pub use guard::{Audience, Guard};
pub use http::{Refusal, Request, Response};
pub use site::Site;
pub use token::{TOKEN, Token};

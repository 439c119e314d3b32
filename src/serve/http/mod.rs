//! HTTP/1.1 with limits: one thread moves all bytes, and a few workers run the handlers.

mod body;
mod request;
mod response;
mod server;

pub use hyper::StatusCode;
pub use request::{Fields, Request};
pub use response::{Refusal, Response};
pub use server::run;

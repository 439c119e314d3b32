//! An OAI-PMH 2.0 provider for a pile's published records.
//!
//! Section numbers are those of <https://www.openarchives.org/OAI/openarchivesprotocol.html>.

mod dublin_core;
mod request;
mod response;
mod sets;
#[cfg(test)]
mod tests;

pub use response::Provider;

//! What a site says about itself: robots.txt, sitemaps and feeds.

mod directives;
mod listing;
mod robots;
mod robots_pattern;
#[cfg(test)]
mod tests;

pub use directives::Directives;
pub use listing::{Listed, ListingError, read_listing};
pub(crate) use listing::{decoded_listing, xml_declared_encoding};
pub use robots::Robots;

/// The product token by which robots.txt and robots directives address this crawler.
pub const AGENT: &str = "haypile";

/// The longest address taken from a page, sitemap or feed. Common servers refuse longer ones.
pub const ADDRESS_LIMIT_BYTES: usize = 8 * 1024;

//! Divides the pages of search results among the boards of a fleet.

use super::{Inquiry, Origin, Service};
use crate::frontier::Shard;

/// Between them, the boards go no deeper into a query's results.
const DEALT_PAGES: u32 = 20;

/// The page, from 0, that a board asks for after it has had so many; `None` if it is to ask no more.
pub(super) fn page(shard: Shard, service: Service, inquiry: &Inquiry, had: u16) -> Option<u32> {
    let (boards, had) = (u32::from(shard.count()), u32::from(had));
    let name = postcard::to_stdvec(&inquiry.query).expect("a query is plain data");
    let place = (u32::from(shard.number()) + boards - u32::from(shard.deal(&name))) % boards;
    // A search for a known work needs one page, and OpenSearch does not say where a page begins.
    let is_undivided = service == Service::OpenSearch
        || matches!(
            inquiry.origin,
            Origin::Title | Origin::Dois | Origin::Reference
        );
    match inquiry.origin {
        // No other board has this query.
        Origin::Learned => Some(had),
        _ if is_undivided => (place == 0).then_some(had),
        _ => Some(had * boards + place).filter(|&page| page < DEALT_PAGES),
    }
}

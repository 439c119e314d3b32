//! Questions put to a harvest, outside the crawl, from indexes that can be made again.

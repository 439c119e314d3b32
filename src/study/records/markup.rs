//! A stored page as a tree, parsed as a browser does, within limits.

use html5ever::driver::parse_document;
use html5ever::tendril::TendrilSink;
use scraper::{Html, HtmlTreeSink};

/// No more of a page is parsed.
pub const MAX_MARKUP_BYTES: u64 = 8 << 20;
/// About 40 MB.
const MAX_NODES: usize = 200_000;
/// The standard's algorithm takes time by the square of the depth.
const MAX_DEPTH: usize = 512;
/// The limits are checked after each piece.
const PIECE_BYTES: usize = 2048;

/// The tree of a page, or of as much of it as the limits allow.
pub fn parse(mut markup: &str) -> Html {
    let mut parser = parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    while !markup.is_empty() {
        let piece;
        (piece, markup) = markup.split_at(markup.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let html = parser.tokenizer.sink.sink.0.borrow();
        let mut nodes = html.tree.nodes();
        if nodes.len() > MAX_NODES
            || nodes
                .next_back()
                .is_some_and(|last| last.ancestors().count() > MAX_DEPTH)
        {
            break;
        }
    }
    parser.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_nesting_ends_the_page() {
        let nodes = parse(&"<div>".repeat(100_000)).tree.nodes().len();
        assert!((MAX_DEPTH..2 * MAX_DEPTH).contains(&nodes), "{nodes}");
    }
}

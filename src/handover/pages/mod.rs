//! The pages on a stick, for a colleague who has only a browser.
//!
//! Nothing harvested is copied as markup: text is taken from the page reader and escaped. Each file
//! opens with a stamp of its content, so a sync rewrites only those that change.

mod html;
mod lists;
mod overview;
mod readable;

use std::io;

use self::lists::Shown;
pub use self::overview::write_overviews;
use super::SyncOrders;
use crate::pile::{Steering, View};
use crate::storage::Folder;

/// Writes the readable copies and the lists of a pile, and then its `index.html`.
pub fn write_pile(view: &View, copy: &Folder, orders: SyncOrders) -> io::Result<()> {
    let steering = Steering::read(&view.folder)?;
    let directory = view.directory(|row| {
        let page = row
            .stored_page()
            .filter(|page| page.duplicate_of.is_none())?;
        Some((page.score, page.copy?))
    })?;
    let marks = directory.marks(&steering);
    let wanted = directory
        .rows
        .into_iter()
        .filter(|(key, _)| marks.get(key) != Some(&false));
    let mut shown: Vec<_> = wanted
        .map(|(_, (position, (score, copy)))| Shown {
            position,
            score,
            copy,
        })
        .collect();
    let readable = readable::write(view, copy, &mut shown, orders.name)?;
    let lists = lists::write(view, copy, &mut shown, &steering, &readable, orders)?;
    readable.remove_others(copy)?;
    html::remove_others(copy, lists::LISTS, &lists)
}

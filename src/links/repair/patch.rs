//! A repair as a unified diff.

use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, group_diff_ops};

const CONTEXT_LINES: usize = 2;

/// No edit adds or takes a line break, so the lines of both texts pair off without a search.
pub fn unified(name: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let is_same: Vec<bool> = old.iter().zip(&new).map(|(old, new)| old == new).collect();
    let (mut runs, mut at) = (Vec::new(), 0);
    for run in is_same.chunk_by(bool::eq) {
        let (old_index, new_index, len) = (at, at, run.len());
        runs.push(match run[0] {
            true => DiffOp::Equal {
                old_index,
                new_index,
                len,
            },
            false => DiffOp::Replace {
                old_index,
                old_len: len,
                new_index,
                new_len: len,
            },
        });
        at += len;
    }
    // The tab lets `patch` read a name with spaces.
    let mut patch = format!("--- {name}\t\n+++ {name}\t\n");
    for hunk in group_diff_ops(runs, CONTEXT_LINES) {
        patch += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for run in hunk {
            let sides = match run {
                DiffOp::Equal { .. } => &[(' ', &old)][..],
                _ => &[('-', &old), ('+', &new)],
            };
            for (sign, lines) in sides {
                for line in &lines[run.old_range()] {
                    let end = if line.ends_with('\n') {
                        ""
                    } else {
                        "\n\\ No newline at end of file\n"
                    };
                    patch += &format!("{sign}{line}{end}");
                }
            }
        }
    }
    patch
}

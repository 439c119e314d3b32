//! Reads the user's table of pages and their true subjects.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::settings::parse_address;
use crate::study::{DocumentId, Index};
use crate::thesaurus::records;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The rows that show how the table is laid out, any titles above it included.
const OPENING_ROWS: usize = 50;
/// What the column of labels may be called, in order of preference.
const HEADINGS: [&str; 6] = ["label", "subject", "class", "category", "topic", "name"];

/// The subjects that the user gives to pages.
#[derive(Debug, Default)]
pub struct Labels {
    /// For each page, the number of its label.
    pub(super) of_page: HashMap<DocumentId, usize>,
    /// The rows whose URL is not a stored page.
    pub unknown: usize,
}

impl Labels {
    /// Reads rows of a URL and a label, parted by tabs, semicolons or commas.
    pub fn read(index: &Index, file: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        DecodeReaderBytes::new(file)
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_FILE_BYTES,
            "it is larger than 64 MiB"
        );
        let Ok(text) = str::from_utf8(&bytes) else {
            bail!("it is not UTF-8 text; save it as \"CSV UTF-8\"");
        };
        let (mut labels, mut numbers) = (Self::default(), HashMap::default());
        each_row(text, |url, label| {
            let Some(page) = index.document(url)? else {
                labels.unknown += 1;
                return Ok(());
            };
            let next = numbers.len();
            let number = *numbers
                .entry(label.nfkc().collect::<String>().to_lowercase())
                .or_insert(next);
            let earlier = labels.of_page.insert(page.id, number);
            ensure!(
                earlier.is_none_or(|earlier| earlier == number),
                "{url} has two labels"
            );
            Ok(())
        })?;
        ensure!(
            labels.unknown > 0 || !labels.of_page.is_empty(),
            "no row has a URL and a label"
        );
        ensure!(
            !labels.of_page.is_empty(),
            "none of its URLs is a stored page"
        );
        Ok(labels)
    }
}

/// Calls `each` with the URL and the label of each row that has both.
fn each_row(text: &str, mut each: impl FnMut(&str, &str) -> Result<()>) -> Result<()> {
    let rows = |separator| {
        records(text, separator)
            .filter(|row| row.iter().any(|cell| !cell.is_empty()) && !row[0].starts_with('#'))
    };
    let divided = |&separator: &u8| {
        rows(separator)
            .take(OPENING_ROWS)
            .filter(|row| row.len() > 1)
            .count()
    };
    // Of equals the last is taken, and a tab is the least likely to be part of a cell.
    let separator = b",;\t"
        .iter()
        .copied()
        .max_by_key(divided)
        .filter(|best| divided(best) > 0);
    let separator = separator.unwrap_or(b' ');
    let opening: Vec<_> = rows(separator).take(OPENING_ROWS).collect();
    let address_in = |row: &csv::StringRecord| {
        let is_address = |cell: &str| parse_address(cell).is_ok();
        let with_scheme = row
            .iter()
            .position(|cell| cell.contains("://") && is_address(cell));
        with_scheme
            .or_else(|| row.iter().position(is_address))
            .filter(|_| row.len() > 1)
    };
    let mut numbered = opening.iter().enumerate();
    let Some((start, address_at)) = numbered.find_map(|(at, row)| Some((at, address_in(row)?)))
    else {
        return Ok(());
    };
    let named = |name: &&str| {
        let column =
            |row: &csv::StringRecord| row.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        opening[..start]
            .iter()
            .filter(|row| row.len() > 1)
            .find_map(column)
    };
    let url_at = named(&"url").unwrap_or(address_at);
    let width = opening[..=start]
        .iter()
        .map(csv::StringRecord::len)
        .max()
        .unwrap_or(0);
    let is_filled = |&at: &usize| {
        opening[start..]
            .iter()
            .any(|row| row.get(at).is_some_and(|cell| !cell.is_empty()))
    };
    let first_other = || (0..width).filter(|&at| at != url_at).find(is_filled);
    let Some(label_at) = HEADINGS.iter().find_map(named).or_else(first_other) else {
        return Ok(());
    };
    for row in rows(separator).skip(start) {
        let line = row.position().map_or(0, csv::Position::line);
        ensure!(
            row.iter().skip(width).all(str::is_empty),
            "line {line} has more columns than the first; put quotes around a cell that holds the separator"
        );
        if let Some(label) = row.get(label_at).filter(|label| !label.is_empty()) {
            let url = parse_address(row.get(url_at).unwrap_or_default());
            each(
                url.map_err(|error| error.context(format!("line {line}")))?
                    .as_str(),
                label,
            )?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> Result<String> {
        let mut rows = String::new();
        each_row(text, |url, label| {
            rows += &format!("{url}={label} ");
            Ok(())
        })?;
        Ok(rows)
    }

    #[test]
    fn tables_are_read_as_people_save_them() {
        for text in [
            "http://a.test/1,sea birds\nhttp://a.test/2,ink\n",
            "# mine\n\nURL;Thema\r\n a.test/1 ; sea birds \r\n;\r\nhttp://a.test/2#top;ink\r\nhttp://a.test/3;",
            "My subjects\nsep=,\n,page,kind\n,http://a.test/1,sea birds\n,http://a.test/2,ink",
            "sea birds\thttp://a.test/1\rink\thttp://a.test/2",
            "url,title,Label\nhttp://a.test/1,\"Terns; gulls\",sea birds\nhttp://a.test/2,x,\"ink\"",
            "http://a.test/1 \"sea birds\"\nhttp://a.test/2 ink",
        ] {
            assert_eq!(
                rows(text).unwrap(),
                "http://a.test/1=sea birds http://a.test/2=ink ",
                "{text}"
            );
        }
    }

    #[test]
    fn a_bad_row_is_named() {
        for text in [
            "http://a.test/1,a\nnonsense,b",
            "http://a.test/1,a\nhttp://a.test/2,3,b",
        ] {
            assert!(
                rows(text).unwrap_err().to_string().starts_with("line 2"),
                "{text}"
            );
        }
    }
}

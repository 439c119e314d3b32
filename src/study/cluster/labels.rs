//! Reads the user's table of pages and their true subjects.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use foldhash::HashMap;

use crate::settings::parse_address;
use crate::study::{DocumentId, Index};
use crate::thesaurus::records;

const MAX_FILE_BYTES: u64 = 64 << 20;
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
            let number = *numbers.entry(label.to_lowercase()).or_insert(next);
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
    let is_comment = |line: &&str| line.trim().is_empty() || line.starts_with('#');
    let first = text
        .split(['\r', '\n'])
        .find(|line| !is_comment(line))
        .unwrap_or_default();
    let columns = |&separator: &u8| records(first, separator).next().map_or(0, |row| row.len());
    let separator = b"\t;,"
        .iter()
        .copied()
        .find(|separator| columns(separator) > 1);
    let mut rows = records(text, separator.unwrap_or(b' '))
        .filter(|row| row.iter().any(|cell| !cell.is_empty()) && !row[0].starts_with('#'))
        .peekable();
    let address_in = |row: &csv::StringRecord| {
        let is_address = |cell: &str| parse_address(cell).is_ok();
        let with_scheme = row
            .iter()
            .position(|cell| cell.contains("://") && is_address(cell));
        with_scheme.or_else(|| row.iter().position(is_address))
    };
    let header = rows.next_if(|row| address_in(row).is_none());
    let named = |name: &&str| {
        header
            .as_ref()?
            .iter()
            .position(|cell| cell.eq_ignore_ascii_case(name))
    };
    let Some(url_at) = named(&"url").or_else(|| address_in(rows.peek()?)) else {
        return Ok(());
    };
    let label_at = HEADINGS
        .iter()
        .find_map(named)
        .unwrap_or(usize::from(url_at == 0));
    let width = header
        .as_ref()
        .or(rows.peek())
        .map_or(0, csv::StringRecord::len);
    for row in rows {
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

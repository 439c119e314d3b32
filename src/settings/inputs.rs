//! The user's files, copied into the pile so that it can resume without them.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use url::Url;
use xxhash_rust::xxh3::Xxh3;

use super::parse_address;
use crate::net::Reach;
use crate::storage::Folder;

/// The folder of copies.
pub const INPUTS: &str = "inputs";
/// No larger file is taken.
const MAX_INPUT_BYTES: u64 = 1 << 30;
const MAX_LINE_BYTES: u64 = 64 * 1024;
/// Marks a row whose address a stranger chose. No URL holds it, since it has a space.
pub const PUBLIC_ONLY: &str = "[public only]";

/// One row of a list of starting points.
pub struct Seed {
    /// The address.
    pub url: Url,
    /// What its name may resolve to: anything, unless the row has [`PUBLIC_ONLY`].
    pub reach: Reach,
}

/// Copies a file into the pile, under a name that depends on its content, and gives that name.
pub fn keep_input(folder: &Folder, path: &Path) -> Result<String> {
    let source = std::fs::File::open(path);
    let mut source = source.with_context(|| format!("cannot read {}", path.display()))?;
    keep_stream(folder, &mut source, path)
}

/// The same for a file that is open.
pub fn keep_stream(folder: &Folder, source: &mut dyn Read, path: &Path) -> Result<String> {
    let unreadable = || format!("cannot read {}", path.display());
    folder.create_folder(INPUTS)?;
    let incoming = format!("{INPUTS}/incoming");
    let (copy, mut hasher) = (folder.draft(&incoming)?, Xxh3::new());
    let (mut piece, mut length) = (vec![0; 64 * 1024], 0);
    while let count @ 1.. = source.read(&mut piece).with_context(unreadable)? {
        copy.write_at(length, &piece[..count])?;
        hasher.update(&piece[..count]);
        length += count as u64;
        ensure!(
            length <= MAX_INPUT_BYTES,
            "{} is larger than 1 GiB",
            path.display()
        );
    }
    copy.sync()?;
    let name = plain_name(path);
    let name = format!("{INPUTS}/{:08x}-{name}", hasher.digest() as u32);
    folder.rename(
        &format!("{incoming}{}", crate::storage::DRAFT_SUFFIX),
        &name,
    )?;
    Ok(name)
}

/// A file's name, fit for FAT and short enough for any file system, with the extension kept.
fn plain_name(path: &Path) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '.';
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|letter| !is_plain(letter), "-");
    let end = &name[name.ceil_char_boundary(name.len().saturating_sub(100))..];
    end.trim_end_matches('.').to_owned()
}

/// What a file is called, whatever its content: the same for a user's path and for any copy of it
/// that [`keep_input`] has made.
pub fn input_name(path: &str) -> String {
    let kept = path
        .strip_prefix(INPUTS)
        .and_then(|rest| rest.strip_prefix('/')?.split_once('-'));
    let is_hash = |hash: &str| hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok();
    let kept = kept.filter(|(hash, _)| is_hash(hash));
    plain_name(Path::new(kept.map_or(path, |(_, name)| name)))
}

/// Reads a list of starting points, one to a line, and calls `each` with the line's number and
/// its URL or what is wrong with it. Other columns, as a spreadsheet has them, are passed over.
pub fn read_seeds(
    list: impl Read,
    mut each: impl FnMut(usize, Result<Seed>) -> io::Result<()>,
) -> io::Result<()> {
    let mut list = BufReader::new(DecodeReaderBytes::new(list));
    let (mut line, mut opening, mut separator) = (Vec::new(), Opening::FirstRow, None);
    for number in 1.. {
        line.clear();
        let count = list
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?;
        if count == 0 {
            break;
        }
        if count as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            list.skip_until(b'\n')?;
            each(
                number,
                Err(anyhow::anyhow!("the line is longer than 64 KiB")),
            )?;
            continue;
        }
        for row in String::from_utf8_lossy(&line)
            .trim_start_matches('\u{FEFF}')
            .split('\r')
        {
            let is_blank = row
                .chars()
                .all(|letter| letter.is_whitespace() || ",;\"".contains(letter));
            if !is_blank && !row.trim_start().starts_with('#') {
                let row = row.trim();
                if opening != Opening::Over {
                    let own = separator_in(row);
                    let may_name_columns =
                        opening == Opening::FirstRow || !row.contains(['.', '/']);
                    opening = Opening::Headings;
                    if address_in(row, separator.or(own)).is_ok() {
                        (opening, separator) = (Opening::Over, separator.or(own));
                    } else if own.is_some() && may_name_columns {
                        separator = own;
                        continue;
                    }
                }
                let reach = match row.contains(PUBLIC_ONLY) {
                    true => Reach::Public,
                    false => Reach::Any,
                };
                each(
                    number,
                    address_in(row, separator).map(|url| Seed { url, reach }),
                )?;
            }
        }
    }
    Ok(())
}

/// How far a list has got through the title and the names of columns that may head it.
#[derive(PartialEq)]
enum Opening {
    FirstRow,
    Headings,
    Over,
}

/// What parts the columns, going by one row. An address can hold these signs too, so they
/// count only before one, or before what no address would have after one.
fn separator_in(row: &str) -> Option<char> {
    let at = row.find([',', ';', '\t'])?;
    let (front, rest) = (&row[..at], &row[at + 1..]);
    let is_column = !front.contains('/')
        || !front.contains('?')
            && (rest.starts_with(char::is_uppercase)
                || rest.contains([' ', '"'])
                || !rest.is_ascii())
            && !rest.contains(['/', '_', '=']);
    row[at..].chars().next().filter(|_| is_column)
}

fn address_in(row: &str, known_separator: Option<char>) -> Result<Url> {
    let lower = row.to_ascii_lowercase();
    let start = ["http://", "https://"]
        .iter()
        .filter_map(|scheme| lower.find(scheme))
        .min();
    // A scheme after a slash is inside another address.
    let start = start.filter(|&start| {
        !row[..start].contains('/') || row[..start].contains([' ', '\t', ',', ';'])
    });
    let (before, rest) = row.split_at(start.unwrap_or(0));
    let is_quoted = before.ends_with('"') || rest.starts_with('"');
    let rest = rest.trim_start_matches('"');
    let separator = before
        .chars()
        .next_back()
        .filter(|last| ",;|".contains(*last))
        .or(known_separator.filter(|_| !is_quoted));
    let ends = |letter| matches!(letter, '\t' | '"' | '>') || Some(letter) == separator;
    let cell = rest.split(ends).next().unwrap_or_default();
    let cell = [" #", ", ", "; "]
        .iter()
        .fold(cell, |cell, end| cell.split(end).next().unwrap_or(cell));
    let address = parse_address(cell.trim_end().trim_end_matches([',', ';']))?;
    ensure!(!cell.contains('\u{FFFD}'), "the address is not in UTF-8");
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &[u8]) -> Vec<Result<String, usize>> {
        let mut found = Vec::new();
        let each = |line, seed: Result<Seed>| {
            found.push(seed.map(|seed| seed.url.into()).map_err(|_| line));
            Ok(())
        };
        read_seeds(list, each).unwrap();
        found
    }

    #[test]
    fn bad_lines_are_numbered_and_good_ones_kept() {
        let list = b"\xEF\xBB\xBFhttp://a.test/\r\n\r\n# note\r\nb.test/list\r\nhttp://\r\nhttp://c.test:port/\r\n";
        let good = |url: &str| Ok(url.to_owned());
        assert_eq!(
            read(list),
            [
                good("http://a.test/"),
                good("http://b.test/list"),
                Err(5),
                Err(6)
            ]
        );
    }

    #[test]
    fn other_columns_and_remarks_are_passed_over() {
        for row in [
            "http://a.test/x\tMaps",
            "Maps;http://a.test/x;2031",
            "\"Maps, old\",\"http://a.test/x\",2031",
            "1. http://a.test/x  # maps",
            "http://a.test/x,,",
            "http://a.test/x,Maps",
            "url;title\nhttp://a.test/x;maps",
            "sep=;\nurl;title\nhttp://a.test/x;maps",
            "Places, 2031\n\nWhere;What\nurl;title\nhttp://a.test/x;maps",
            ";;\rhttp://a.test/x\r",
        ] {
            assert_eq!(
                read(row.as_bytes()),
                [Ok("http://a.test/x".to_owned())],
                "{row}"
            );
        }
        for address in [
            "http://a.test/Leeds,_West",
            "http://a.test/?q=a,B",
            "http://a.test/0,1,2.html",
        ] {
            assert_eq!(read(address.as_bytes()), [Ok(address.to_owned())]);
        }
        let wide: Vec<u8> = "\u{FEFF}a.test/ä"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(read(&wide), [Ok("http://a.test/%C3%A4".to_owned())]);
    }
}

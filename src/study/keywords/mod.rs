//! Each page's leading words and their meaning, as a layer of the index.

mod describe;
mod reader;

use anyhow::{Context, Result};
use foldhash::HashMap;

pub use describe::{describe, label};
use reader::{Reader, Token};

use super::{Document, DocumentId, Index, Layer};
use crate::lexicon::{self, DIMENSIONS, Vector};
use crate::progress::Progress;

/// Words kept of a page. More add noise, and no better clusters.
const WORDS_PER_PAGE: usize = 96;
/// No more of a text is read: some 4,000 words.
const OPENING_BYTES: usize = 24 * 1024;
/// A text says what it is about at its start, so the first word counts for so many more mentions,
/// and each word of the title too.
const OPENING_BONUS: f32 = 10.0;
/// The bonus has halved after this many content words.
const HALF_BONUS_WORDS: f32 = 25.0;
const STEPS_PER_WEIGHT: f32 = 8.0;
/// A stem's hash, and its weight.
const ENTRY_BYTES: usize = 5;

/// Names a stem: its hash.
pub type Stem = u32;

/// What is kept of one page: its meaning as signed bytes, and then its stems.
#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    meaning: &'a [u8; DIMENSIONS],
    entries: &'a [[u8; ENTRY_BYTES]],
}

impl Keywords<'_> {
    /// The stems, each with the square root of its mentions.
    pub fn stems(self) -> impl Iterator<Item = (Stem, f32)> {
        let read = |&[stem @ .., weight]: &[u8; ENTRY_BYTES]| {
            (
                Stem::from_le_bytes(stem),
                f32::from(weight) / STEPS_PER_WEIGHT,
            )
        };
        self.entries.iter().map(read)
    }

    /// The direction of its meaning, at any length; zero if the lexicon knows none of its words.
    pub fn meaning(self) -> [f32; DIMENSIONS] {
        self.meaning.map(|step| f32::from(step as i8))
    }
}

/// Brings the layer up to date.
pub fn catch_up(index: &Index, progress: &mut Progress) -> Result<()> {
    index.catch_up(&mut Builder::default(), progress)
}

/// What `use_them` makes of a page's keywords; `None` if the layer does not have the page.
pub fn read<T>(
    index: &Index,
    id: DocumentId,
    use_them: impl FnOnce(Keywords) -> T,
) -> Result<Option<T>> {
    let sql = "SELECT packed FROM keywords WHERE id = ?";
    let mut statement = index.connection().prepare_cached(sql)?;
    let mut rows = statement.query([id])?;
    let Some(row) = rows.next()? else {
        return Ok(None);
    };
    let parts = row.get_ref(0)?.as_blob()?.split_first_chunk();
    let (meaning, entries) = parts.context("the pile's folder `index` is damaged; delete it")?;
    let entries = entries.as_chunks().0;
    Ok(Some(use_them(Keywords { meaning, entries })))
}

#[derive(Default)]
struct Builder {
    reader: Reader,
    mentions: HashMap<Stem, (f32, Option<lexicon::Word>)>,
}

impl Builder {
    fn pack(&mut self, title: &str, text: &str, language: &str) -> Vec<u8> {
        let text = &text[..text.floor_char_boundary(OPENING_BYTES)];
        // The text goes first, since it shows which language the title is in.
        self.reader.start(language);
        for (part, step) in [(text, 1.0), (title, 0.0)] {
            let mut place = HALF_BONUS_WORDS;
            self.reader.read(part, |token| {
                if let Token::Content(_, term) = token {
                    let entry = self.mentions.entry(term.stem);
                    entry.or_insert((0.0, term.listed)).0 +=
                        1.0 + OPENING_BONUS * HALF_BONUS_WORDS / place;
                    place += step;
                }
            });
        }
        // Positive numbers are in the order of their bits.
        let rank = |(stem, (count, listed)): (Stem, (f32, _))| {
            (
                u64::from(!count.to_bits()) << 32 | u64::from(stem),
                count,
                listed,
            )
        };
        let mut leading: Vec<_> = self.mentions.drain().map(rank).collect();
        if leading.len() > WORDS_PER_PAGE {
            leading.select_nth_unstable_by_key(WORDS_PER_PAGE, |entry| entry.0);
            leading.truncate(WORDS_PER_PAGE);
        }
        leading.sort_unstable_by_key(|entry| entry.0);

        let listed = leading
            .iter()
            .filter_map(|&(_, count, listed)| Some((listed?, count.sqrt())));
        let mut meaning = Vector::default();
        lexicon::add_all(&listed.collect::<Vec<_>>(), &mut meaning);
        let largest = meaning
            .values()
            .iter()
            .fold(f32::EPSILON, |most, value| most.max(value.abs()));
        meaning.scale(f32::from(i8::MAX) / largest);
        let mut packed: Vec<_> = meaning
            .values()
            .iter()
            .map(|&value| value as i8 as u8)
            .collect();
        for (rank, count, _) in leading {
            packed.extend((rank as Stem).to_le_bytes());
            packed.push((count.sqrt() * STEPS_PER_WEIGHT + 0.5) as u8);
        }
        packed
    }
}

impl Layer for Builder {
    const NAME: &'static str = "keywords";

    fn recipe(&self) -> String {
        "1".to_owned()
    }

    fn reset(&mut self, index: &Index) -> Result<()> {
        Ok(index.connection().execute_batch(
            "DROP TABLE IF EXISTS keywords;
            CREATE TABLE keywords (id INTEGER PRIMARY KEY, packed BLOB NOT NULL);",
        )?)
    }

    fn add(&mut self, index: &Index, document: &Document) -> Result<()> {
        let packed = self.pack(
            &document.title,
            &index.text(document.id)?,
            &document.language,
        );
        let sql = "INSERT OR REPLACE INTO keywords VALUES (?, ?)";
        index
            .connection()
            .prepare_cached(sql)?
            .execute((document.id, packed))?;
        Ok(())
    }

    fn remove(&mut self, index: &Index, id: DocumentId) -> Result<()> {
        let sql = "DELETE FROM keywords WHERE id = ?";
        index.connection().prepare_cached(sql)?.execute([id])?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stems(title: &str, text: &str) -> usize {
        (Builder::default().pack(title, text, "").len() - DIMENSIONS) / ENTRY_BYTES
    }

    #[test]
    fn forms_of_a_word_are_one_and_empty_words_are_none() {
        assert_eq!(stems("Nests", "The nest, and 12 nesting herons"), 2);
        assert_eq!(stems("图书馆", "圖書館的古籍"), 2);
        assert_eq!(stems("", ""), 0);
    }

    #[test]
    fn a_long_text_keeps_a_fixed_number() {
        let text: String = (0..50_000).map(|number| format!("w{number} ")).collect();
        assert_eq!(stems("", &text), WORDS_PER_PAGE);
    }
}

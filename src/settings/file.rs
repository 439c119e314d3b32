//! Reads `haypile.toml`, and changes it without disturbing the user's comments.

use anyhow::{Context, Result, ensure};
use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted, Item, TableLike, Value};

use super::{ExposedPassword, FORMAT, Settings};
use crate::storage::Folder;

/// The file's name.
pub const SETTINGS: &str = "haypile.toml";
/// Room for some 100,000 seeds; more belong in a file of their own.
const MAX_SETTINGS_BYTES: u64 = 16 << 20;

fn read_text(folder: &Folder) -> Result<Option<String>> {
    let bytes = folder.read(SETTINGS)?.map_or(Ok(0), |file| file.size())?;
    ensure!(
        bytes <= MAX_SETTINGS_BYTES,
        "{} is larger than {} MiB",
        folder.describe(SETTINGS),
        MAX_SETTINGS_BYTES >> 20
    );
    let text = folder
        .read_all(SETTINGS)?
        .map(String::from_utf8)
        .transpose();
    text.with_context(|| format!("{} is not saved as UTF-8", folder.describe(SETTINGS)))
}

impl Settings {
    /// A pile's settings; `None` if it has no such file.
    pub fn load(folder: &Folder) -> Result<Option<Self>> {
        let parse = |text: String| {
            ExposedPassword::check(&text)?;
            let format = text
                .parse::<DocumentMut>()?
                .get("format")
                .and_then(Item::as_integer);
            let is_known = format.is_none_or(|format| format <= FORMAT.into());
            ensure!(
                is_known,
                "its format is newer than this haypile, which reads {FORMAT}"
            );
            let mut settings: Self = toml_edit::de::from_str(&text)?;
            settings.normalise()?;
            Ok(settings)
        };
        let settings = read_text(folder)?.map(parse).transpose();
        settings.with_context(|| folder.describe(SETTINGS))
    }

    /// Writes the values that differ from those in the file.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        let stored = Self::load(folder)?;
        if stored.as_ref() == Some(self) {
            return Ok(());
        }
        let mut document = self.document()?;
        if let (Some(stored), Some(text)) = (stored, read_text(folder)?) {
            let wanted = std::mem::replace(&mut document, text.parse()?);
            change(
                document.as_table_mut(),
                stored.document()?.as_table(),
                wanted.as_table(),
            );
        }
        Ok(folder.replace(SETTINGS, document.to_string().as_bytes())?)
    }

    fn document(&self) -> Result<DocumentMut> {
        let mut document = toml_edit::ser::to_string_pretty(self)?.parse()?;
        ShortFloats.visit_document_mut(&mut document);
        Ok(document)
    }
}

/// Writes an `f32` as `0.3`, not with the digits that widening it has added.
struct ShortFloats;

impl VisitMut for ShortFloats {
    fn visit_float_mut(&mut self, number: &mut Formatted<f64>) {
        if let Ok(short) = (*number.value() as f32).to_string().parse() {
            *number = Formatted::new(short);
        }
    }
}

/// A table's text leaves out the tables within it.
fn is_same(one: &Item, other: &Item) -> bool {
    let Some((one, other)) = one.as_table_like().zip(other.as_table_like()) else {
        return one.to_string() == other.to_string();
    };
    let is_kept = |(key, item)| other.get(key).is_some_and(|theirs| is_same(item, theirs));
    one.len() == other.len() && one.iter().all(is_kept)
}

/// Makes in `file` the changes that lead from `old` to `new`.
fn change(file: &mut dyn TableLike, old: &dyn TableLike, new: &dyn TableLike) {
    for (key, _) in old.iter().filter(|(key, _)| !new.contains_key(key)) {
        file.remove(key);
    }
    for (key, item) in new.iter() {
        let before = old.get(key);
        if before.is_some_and(|before| is_same(before, item)) {
            continue;
        }
        let tables = before
            .and_then(Item::as_table_like)
            .zip(item.as_table_like());
        match (file.get_mut(key), tables) {
            (Some(Item::Table(table)), Some((old, new))) => change(table, old, new),
            (Some(Item::Value(Value::InlineTable(table))), Some((old, new))) => {
                change(table, old, new)
            }
            (Some(Item::Value(written)), _) if let Some(value) = item.as_value() => {
                let comments = written.decor().clone();
                *written = value.clone();
                *written.decor_mut() = comments;
            }
            _ => drop(file.insert(key, item.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::Disk;

    #[test]
    fn a_change_keeps_the_users_comments() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(Disk::new(scratch.path()));
        let typed = "\u{FEFF}# Ours\r\ndelay_ms = 5 # quick\r\nmax_depth = 2\r\n[budget]\r\n# Night\r\nhours = '22-6'\r\n";
        folder.replace(SETTINGS, typed.as_bytes()).unwrap();
        let mut settings = Settings::load(&folder).unwrap().unwrap();
        settings.delay_ms = 7;
        settings.max_depth = None;
        settings.terms.push("ink".into());
        settings.budget.storage_mb = Some(9);
        settings.topic.threshold = Some(0.3);
        settings.save(&folder).unwrap();

        assert_eq!(Settings::load(&folder).unwrap(), Some(settings));
        let text = read_text(&folder).unwrap().unwrap();
        for comment in ["# Ours", "7 # quick", "# Night", "threshold = 0.3\n"] {
            assert!(text.contains(comment), "{text}");
        }
    }
}

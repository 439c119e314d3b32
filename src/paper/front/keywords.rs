//! The authors' keywords: the list after its label.

use super::{FRONT_PAGES, labelled};
use crate::paper::labels;
use crate::paper::line::{Line, has_han, tidy};
use crate::paper::prose::Prose;

const LIST_LIMIT_LINES: usize = 14;
/// Anything longer is a sentence that the list ran into.
const KEYWORD_LIMIT_BYTES: usize = 120;
/// Marks that part keywords, the surest first. Unmapped glyphs are bullets, in this place.
const SEPARATORS: [&[&str]; 5] = [
    &[";"],
    &["·", "•", "∙", "⋅", "|", "\u{fffd}", "\u{f0b7}", " . "],
    &[",", "、"],
    &[" – ", "—", " - ", " / ", " –", "– "],
    &["\t", ". "],
];

pub fn find(lines: &[Line], is_chinese: bool, prose: &Prose) -> Vec<String> {
    let label = labelled(lines, is_chinese, |line| {
        if line.page >= FRONT_PAGES {
            return None;
        }
        // The list may follow the abstract on its last line.
        let inline = || {
            pattern!(r"[.。\t] ?((?:Key ?words|KEY ?WORDS|关键词) ?:.*)")
                .captures(&line.text)
                .filter(|_| line.page < 2)?
                .get(1)
        };
        let rest = labels::after_keywords(&line.text)
            .or_else(|| labels::after_keywords(inline()?.as_str()))?;
        let has_colon = line.text[..line.text.len() - rest.len()].contains(':');
        (line.page < 3 || has_colon).then_some(rest)
    });
    let Some((index, rest)) = label else {
        return Vec::new();
    };
    let lines = &lines[index + usize::from(rest.is_empty())..];
    let Some(first) = lines.first() else {
        return Vec::new();
    };
    let mut list = vec![if rest.is_empty() {
        first.text.as_str()
    } else {
        rest
    }];
    let is_column = rest.is_empty() && separators(list[0]).is_none() && first.text.len() < 60;
    for pair in lines.windows(2).take(LIST_LIMIT_LINES) {
        if !carries_on(lines, &pair[0], &pair[1], is_column) {
            break;
        }
        list.push(&pair[1].text);
    }
    if is_column && !list.iter().any(|line| line.contains([';', ','])) {
        let mut keywords: Vec<String> = Vec::new();
        for line in list {
            match keywords.last_mut() {
                Some(last)
                    if last.starts_with(char::is_uppercase)
                        && line.starts_with(char::is_lowercase)
                        && last.len() > 24 =>
                {
                    *last = prose.join([last.as_str(), line]);
                }
                _ => keywords.push(line.to_owned()),
            }
        }
        return split(&keywords.join(";"));
    }
    // Joining would close the spaces that alone part some lists.
    if list
        .iter()
        .all(|line| separators(line).is_none_or(|marks| marks.contains(&"\t")))
    {
        return split(&list.join("\t"));
    }
    split(&prose.join(list))
}

fn carries_on(lines: &[Line], above: &Line, line: &Line, is_column: bool) -> bool {
    let text = above.text.trim_end();
    let is_open =
        text.ends_with([';', ',', '-', '、', '·', '•', '\u{fffd}']) || text.ends_with(" .");
    let is_closed = text.ends_with(['.', '。']) && !is_open;
    let width = lines[0].right.max(line.right) - line.left.min(above.left);
    let is_full = above.right - above.left > 0.7 * width && above.text.len() > 15;
    let widest_drop = if is_open {
        2.6
    } else if is_column {
        1.7
    } else {
        1.85
    };
    (line.size - above.size).abs() < 0.12 * above.size
        && line.drop_from(above).is_some_and(|drop| drop < widest_drop)
        && !is_closed
        && (is_open || is_column || is_full && has_han(text) == has_han(&line.text))
        && !labels::is_small_print(&line.text)
        && !labels::opens_body(&line.text)
        && line.text != "Background"
        && labels::after_abstract(&line.text).is_none()
        && labels::after_keywords(&line.text).is_none()
}

fn separators(list: &str) -> Option<&'static [&'static str]> {
    SEPARATORS
        .into_iter()
        .find(|marks| marks.iter().any(|mark| list.contains(mark)))
}

/// The keywords of a list, however they are parted.
pub fn split(list: &str) -> Vec<String> {
    let list = pattern!(r"[\[【]?(?:中图|文献标[识志]码).*").replace(list, "");
    let list = list.replace('；', ";").replace('，', ",");
    let spaces: &[&str] = if has_han(&list) { &[" ", "\t"] } else { &[] };
    let marks = separators(&list)
        .filter(|marks| !marks.contains(&"\t") || spaces.is_empty())
        .unwrap_or(spaces);
    let parted = marks
        .iter()
        .fold(list, |list, mark| list.replace(mark, "\n"));
    let keywords = parted.lines().map(|keyword| {
        tidy(
            keyword
                .trim()
                .trim_start_matches("and ")
                .trim_matches([' ', '.', '。', ',', ';', '•', '·']),
        )
    });
    keywords
        .take_while(|keyword| keyword.len() <= KEYWORD_LIMIT_BYTES)
        .filter(|keyword| keyword.chars().any(char::is_alphabetic))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn the_surest_separator_parts_the_list() {
        assert_eq!(split("ink, iron gall; paper."), ["ink, iron gall", "paper"]);
        assert_eq!(split("Ink . Iron-gall . pH"), ["Ink", "Iron-gall", "pH"]);
        assert_eq!(split("ink, paper, and vellum"), ["ink", "paper", "vellum"]);
        assert_eq!(
            split("古籍 纸张\t脱酸 中图分类号 G25"),
            ["古籍", "纸张", "脱酸"]
        );
        assert_eq!(split("燕鸥；迁徙"), ["燕鸥", "迁徙"]);
        assert_eq!(split("iron gall ink"), ["iron gall ink"]);
    }
}

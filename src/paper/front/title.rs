//! The title: the block of the first page that is most prominent and stands over people's names.

use std::ops::Range;

use super::authors;
use crate::paper::labels;
use crate::paper::line::{Line, has_han, is_han, plain, usual_size};
use crate::paper::prose::{Prose, ends_sentence};

const TITLE_LIMIT_LINES: usize = 7;
const TITLE_LIMIT_BYTES: usize = 500;
const SEARCH_LIMIT_LINES: usize = 300;

/// Which lines are the title. `declared` is what the file's own metadata says, often wrongly.
pub fn find(lines: &[Line], declared: &str) -> Option<Range<usize>> {
    let first = lines.iter().find(|line| line.letters() > 3)?.page;
    let page = &lines[..lines
        .partition_point(|line| line.page <= first)
        .min(SEARCH_LIMIT_LINES)];
    let judge = Judge {
        page,
        body_size: usual_size(lines),
        declared: plain(declared),
        is_chinese: 3 * lines.iter().filter(|line| has_han(&line.text)).count() > lines.len(),
        text_top: page
            .iter()
            .filter(|line| {
                labels::after_abstract(&line.text).is_some() || labels::opens_body(&line.text)
            })
            .map(|line| line.baseline)
            .fold(f32::MAX, f32::min),
    };
    let scored = blocks(page)
        .into_iter()
        .filter_map(|block| Some((judge.score(&block)?, block)));
    scored
        .rev()
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, block)| block)
}

pub fn text(lines: &[Line], prose: &Prose) -> String {
    // A mark after the last word points to a footnote; one elsewhere may be chemistry.
    let last = lines.len().saturating_sub(1);
    let parts = lines.iter().enumerate().map(|(index, line)| {
        let unmarked = line.unmarked.trim_end();
        if index == last && line.text.starts_with(unmarked) {
            unmarked
        } else {
            &line.text
        }
    });
    // A badge such as "Open Access" may share the first line.
    let parts = parts.map(|part| {
        part.split_once('\t')
            .filter(|(badge, _)| labels::is_genre(badge))
            .map_or(part, |(_, rest)| rest)
    });
    let text = prose.join(parts);
    pattern!(r"[\s*∗†‡☆★⋆✩¶\x{fffd}]+$|\s*\[[^\]]*://[^\]]*\]$|^(?:Title|题目) ?: ?")
        .replace_all(&text, "")
        .into_owned()
}

fn blocks(page: &[Line]) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for (index, line) in page
        .iter()
        .enumerate()
        .filter(|(_, line)| !labels::is_genre(&line.text))
    {
        match blocks.last_mut() {
            Some(block) if block.end == index && carries_on(&page[index - 1], line) => {
                block.end += 1
            }
            _ => blocks.push(index..index + 1),
        }
    }
    blocks
}

fn carries_on(above: &Line, line: &Line) -> bool {
    let Some(drop) = line.drop_from(above) else {
        return false;
    };
    let likelihood = authors::likelihood(line);
    let is_byline = likelihood >= 1.0 && line.unmarked != line.text && !above.text.ends_with(':');
    if line.has_size(above.size) {
        let is_translation = has_han(&above.text) && !has_han(&line.text) && line.letters() > 20;
        let is_alike = line.font == above.font;
        return !is_translation
            && !is_byline
            && (drop < 2.4 && is_alike || drop < 1.9 && (likelihood == 0.0 || line.size > 14.0));
    }
    let is_subtitle = above.text.ends_with(':') && likelihood < 1.0 || line.text.starts_with("——");
    is_subtitle && drop < 3.0 && line.size > 0.6 * above.size
}

struct Judge<'a> {
    page: &'a [Line],
    body_size: f32,
    declared: String,
    is_chinese: bool,
    /// Where the abstract or the main text begins.
    text_top: f32,
}

impl Judge<'_> {
    fn score(&self, block: &Range<usize>) -> Option<f32> {
        let lines = &self.page[block.clone()];
        let (first, last) = (lines.first()?, lines.last()?);
        let text = lines
            .iter()
            .map(|line| line.text.as_str())
            .collect::<Vec<_>>()
            .join(" ");
        let letters: usize = lines.iter().map(Line::letters).sum();
        if lines.len() > TITLE_LIMIT_LINES || text.len() > TITLE_LIMIT_BYTES || letters < 2 {
            return None;
        }
        let words =
            text.split_whitespace().count() + text.chars().filter(|&c| is_han(c)).count() / 2;
        let below = self
            .page
            .iter()
            .filter(|line| line.letters() > 1 && line.drop_from(last).is_some());
        let byline = below
            .min_by(|a, b| a.baseline.total_cmp(&b.baseline))
            .map_or(0.0, authors::likelihood);
        let above = self
            .page
            .iter()
            .filter(|line| line.baseline < first.baseline)
            .count();
        let is_periodical = pattern!(
            r"(?i)\b(?:journal|transactions|proceedings|annals|bulletin|issn|vol\.|volume \d|homepage)|www\.|^https?:|@",
            r"|学\s*报|杂\s*志|第\s*\d+\s*[卷期]|学位论文|毕业论文|毕业设计"
        );
        let is_label = labels::after_abstract(&text) == Some("")
            || labels::opens_body(&text)
            || labels::is_small_print(&text);
        let is_declared = self.declared.len() >= 12 && plain(&text).starts_with(&self.declared);
        let evidence = [
            (is_declared && words > 3, 1.5),
            (is_periodical.is_match(&text), -1.2),
            (is_label, -3.0),
            (labels::is_institution(&text) && words < 7, -0.4),
            (authors::likelihood(first) >= 1.0, -0.8),
            (words < 2, -1.0),
            (words < 4, -0.6),
            (ends_sentence(&text) && text.ends_with(['.', '。']), -0.3),
            (first.baseline > self.text_top, -1.2),
            (self.is_chinese && !has_han(&text), -1.0),
        ];
        let prominence = libm::logf((first.size / self.body_size).clamp(0.3, 2.4)) * 3.0;
        let evidence: f32 = evidence
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, weight)| weight)
            .sum();
        Some(prominence + byline + evidence - 0.03 * above.min(30) as f32)
    }
}

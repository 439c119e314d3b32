//! A command's help, for a terminal.

use super::Usage;

const COLUMNS: usize = 80;
/// What a longer name is for starts on the next line.
const WIDEST_NAME: usize = 24;

/// The text of `--help`.
pub fn help(usage: &Usage) -> String {
    let mut parts = vec![
        wrap(usage.info.description, "", 0),
        format!("Usage: {}", usage.synopsis()),
    ];
    let sections = usage.sections();
    let entries = sections.iter().flat_map(|section| &section.entries);
    let widths = entries.map(|(name, _)| name.chars().count());
    let width = widths.filter(|&width| width <= WIDEST_NAME).max();
    let width = width.unwrap_or(WIDEST_NAME);
    for section in &sections {
        let mut lines = vec![format!("{}:", section.heading)];
        for (name, purpose) in &section.entries {
            let fits = name.chars().count() <= width;
            lines.extend((!fits).then(|| format!("  {name}")));
            let start = format!("  {:width$}  ", if fits { name } else { "" });
            lines.push(wrap(purpose, &start, width + 4));
        }
        parts.push(lines.join("\n"));
    }
    let examples: String = usage.examples().map(|line| format!("\n  {line}")).collect();
    parts.extend((!examples.is_empty()).then(|| format!("Examples:{examples}")));
    parts.extend(usage.info.notes.iter().map(|note| wrap(note, "", 0)));
    if usage.is_group() {
        let name = &usage.name;
        parts.push(format!(
            "`{name} COMMAND --help` has each command's options."
        ));
    }
    parts.join("\n\n")
}

fn wrap(text: &str, start: &str, indent: usize) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(COLUMNS)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(start)
        .subsequent_indent(&indent);
    textwrap::fill(text, options)
}

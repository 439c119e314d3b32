//! Reads a command line as users type it, and spells it out as `argh` wants it.
//!
//! `argh` knows no `--name=value` and no `--example *.pdf`, and takes any `help` for a question.

use argh::{FlagInfo, Optionality};

use super::{Usage, placeholder, value_name};

/// The option and the argument whose words may start with a minus, as in `tern -puffin`.
const NEGATABLE: [&str; 2] = ["--term", "query"];
/// Jaro-Winkler similarity from which a word is taken for a slip.
const LEAST_LIKENESS: f64 = 0.8;

/// A command line, or the start of one.
pub struct Line<'a> {
    /// The command that it names.
    pub usage: Usage,
    /// The option whose value is still to come.
    pub(super) unfinished: Option<&'static FlagInfo<'static>>,
    asks_for_help: bool,
    path: Vec<&'a str>,
    options: Vec<&'a str>,
    arguments: Vec<&'a str>,
    mistakes: Vec<String>,
    /// The last option, if further words are its values too.
    list: Option<&'static str>,
}

impl<'a> Line<'a> {
    /// Reads the words after the program's name.
    pub fn read(words: &[&'a str]) -> Self {
        let mut line = Self {
            usage: Usage::of_program(),
            unfinished: None,
            asks_for_help: false,
            path: Vec::new(),
            options: Vec::new(),
            arguments: Vec::new(),
            mistakes: Vec::new(),
            list: None,
        };
        let mut is_literal = false;
        for &word in words {
            let is_first = line.options.is_empty() && line.arguments.is_empty();
            match word {
                _ if line.unfinished.take().is_some() => line.options.push(word),
                _ if is_literal => line.take_word(word),
                "--" => (is_literal, line.list) = (true, None),
                "-h" | "--help" => line.asks_for_help = true,
                "help" if is_first => line.asks_for_help = true,
                _ if line.is_option(word) => line.take_option(word),
                _ => line.take_word(word),
            }
        }
        line
    }

    /// Whether help is the answer, as it is to a group's name alone.
    pub fn wants_help(&self) -> bool {
        match self.usage.is_group() {
            true => self.mistakes.is_empty() && (self.asks_for_help || self.options.is_empty()),
            false => self.asks_for_help,
        }
    }

    /// The words for `argh`, or else the first mistake.
    pub fn spelt_out(&self) -> Result<Vec<&'a str>, String> {
        if let Some(mistake) = self.mistakes.first() {
            return Err(mistake.clone());
        }
        if let Some(flag) = self.unfinished {
            let value = value_name(flag).unwrap_or_default();
            return Err(format!("{} needs a value: {value}", flag.long));
        }
        if let Some(next) = self.usage.info.positionals.get(self.arguments.len())
            && next.optionality == Optionality::Required
        {
            let name = placeholder(next.name);
            return Err(format!("{name} is missing: {}", next.description));
        }
        Ok([&self.path[..], &self.options, &["--"], &self.arguments].concat())
    }

    /// The command's option of this name, long or short.
    pub(super) fn flag(&self, name: &str) -> Option<&'static FlagInfo<'static>> {
        let is_short = |letter: char| name.chars().eq(['-', letter]);
        let mut flags = self.usage.info.flags.iter();
        flags.find(|flag| flag.long == name || flag.short.is_some_and(is_short))
    }

    /// The name of the argument that one more word would be.
    pub(super) fn next_argument(&self) -> Option<&'static str> {
        let all = self.usage.info.positionals;
        let last = all.last();
        let endless = last.filter(|last| last.optionality == Optionality::Repeating);
        all.get(self.arguments.len())
            .or(endless)
            .map(|one| one.name)
    }

    fn is_option(&self, word: &str) -> bool {
        let place = self.next_argument().or(self.list);
        let may_be_negated = place.is_some_and(|name| NEGATABLE.contains(&name));
        word.starts_with("--")
            || self.flag(word).is_some()
            || word.starts_with('-') && word != "-" && !may_be_negated
    }

    fn take_option(&mut self, word: &'a str) {
        let (name, value) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        let Some(flag) = self.flag(name) else {
            let hint = hint(name, self.usage.options().map(|flag| flag.long.to_owned()));
            return self
                .mistakes
                .push(format!("there is no option {name}{hint}"));
        };
        self.options.push(flag.long);
        // Were an argument still to come, it could not be told from one more value.
        let is_list = flag.optionality == Optionality::Repeating && self.next_argument().is_none();
        self.list = is_list.then_some(flag.long);
        match (value_name(flag), value) {
            (Some(_), Some(value)) => self.options.push(value),
            (Some(_), None) => self.unfinished = Some(flag),
            (None, Some(_)) => self.mistakes.push(format!("{name} takes no value")),
            (None, None) => {}
        }
    }

    fn take_word(&mut self, word: &'a str) {
        if self.usage.is_group() {
            self.take_command(word);
        } else if self.next_argument().is_some() {
            self.arguments.push(word);
        } else if let Some(option) = self.list {
            self.options.extend([option, word]);
        } else {
            let hint = match self.options.is_empty() {
                true => "text with spaces needs quotes",
                false => "put the options last, and quotes round text with spaces",
            };
            self.mistakes
                .push(format!("{word:?} is one word too many; {hint}"));
        }
    }

    fn take_command(&mut self, word: &'a str) {
        let named = self.usage.commands().find(|one| one.info.name == word);
        if let Some(command) = named {
            self.usage = command;
            return self.path.push(word);
        }
        let family = Usage::of_program().family();
        let elsewhere = family.iter().filter(|one| one.info.name == word);
        let elsewhere: Vec<_> = elsewhere.map(|one| format!("`{}`", one.name)).collect();
        let hint = match elsewhere.is_empty() {
            true => hint(word, self.usage.commands().map(|one| one.info.name.into())),
            false => format!("; did you mean {}?", elsewhere.join(" or ")),
        };
        self.mistakes
            .push(format!("there is no command {word:?}{hint}"));
    }
}

/// Names the known word that is most like a mistyped one, if any is much like it.
fn hint(typed: &str, known: impl Iterator<Item = String>) -> String {
    let bare = |word: &str| word.trim_start_matches('-').to_lowercase();
    known
        .map(|word| (strsim::jaro_winkler(&bare(typed), &bare(&word)), word))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map_or(String::new(), |(_, word)| format!("; did you mean {word}?"))
}

/// A complaint of `argh` about a value, in the words of our other messages.
pub fn reworded(complaint: &str) -> String {
    let plain = [
        ("Error parsing option '", ""),
        ("Error parsing positional argument '", ""),
        ("' with value '", " cannot be '"),
        (
            "invalid digit found in string",
            "give a whole number, 0 or more",
        ),
        (
            "cannot parse integer from empty string",
            "give a whole number",
        ),
        ("number too large to fit in target type", "it is too large"),
        ("invalid float literal", "give a number, such as 0.5"),
        ("duplicate values provided", "it has been given already"),
    ];
    let reword = |text: String, (theirs, ours): &(&str, &str)| text.replacen(theirs, ours, 1);
    plain.iter().fold(complaint.trim_end().into(), reword)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(line: &str) -> String {
        let words: Vec<_> = line.split(' ').collect();
        let spelt = Line::read(&words).spelt_out();
        spelt.map_or_else(|mistake| mistake, |words| words.join(" "))
    }

    #[test]
    fn lines_are_spelt_out() {
        for (typed, wanted) in [
            (
                "crawl p --example a b --keep=all --seed=http://a.test/?x=1 c -v",
                "crawl --example a --example b --keep all --seed http://a.test/?x=1 --seed c --verbose -- p",
            ),
            ("crawl --example a p", "crawl --example a -- p"),
            (
                "crawl p --term ink -tattoo help",
                "crawl --term ink --term -tattoo --term help -- p",
            ),
            (
                "search p help -desk --limit 3",
                "search --limit 3 -- p help -desk",
            ),
            ("note p url -- --help", "note -- p url --help"),
            (
                "report p -o - --title -h",
                "report --output - --title -h -- p",
            ),
        ] {
            assert_eq!(spelt(typed), wanted);
        }
    }
}

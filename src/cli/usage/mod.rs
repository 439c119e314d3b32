//! The argument definitions, and what is made from them: help, the manual and completions.

pub mod completions;
pub mod help;
pub mod line;
pub mod manual;

use argh::{ArgsInfo, CommandInfoWithArgs, FlagInfo, FlagInfoKind, Optionality};

/// A command, the first of its commands or options that go under a heading, and that heading.
const HEADINGS: &[(&str, &str, &str)] = &[
    ("haypile", "crawl", "Harvest"),
    ("haypile", "mark", "Steer"),
    ("haypile", "search", "Study"),
    ("haypile", "paper", "Prepare a topic"),
    ("haypile", "sync", "Hand over and keep sound"),
    ("haypile", "manual", "Help"),
    ("haypile crawl", "--example", "The topic"),
    ("haypile crawl", "--seed", "Starting points"),
    ("haypile crawl", "--strategy", "What to fetch and keep"),
    ("haypile crawl", "--contact", "Requests"),
    ("haypile crawl", "--shard", "Several boards"),
    ("haypile crawl", "--memory-mb", "Budgets"),
    ("haypile crawl", "--max-pages", "This run only"),
    ("haypile links", "check", "Watch"),
    ("haypile links", "diff", "Compare and mend files"),
    ("haypile links", "publish", "Publish and follow"),
    ("haypile links", "send", "Exchange with other nodes"),
];

/// The definition of a command, or of a group of commands.
#[derive(Clone)]
pub struct Usage {
    /// As it is typed, such as `haypile links check`.
    pub name: String,
    info: CommandInfoWithArgs,
}

/// Commands, arguments or options, each as it is typed and with what it is for.
struct Section {
    heading: &'static str,
    entries: Vec<(String, &'static str)>,
}

impl Usage {
    /// The program as a whole.
    fn of_program() -> Self {
        Self {
            name: "haypile".into(),
            info: super::Haypile::get_args_info(),
        }
    }

    fn commands(&self) -> impl Iterator<Item = Self> {
        self.info.commands.iter().map(|command| Self {
            name: format!("{} {}", self.name, command.name),
            info: command.command.clone(),
        })
    }

    /// This and every command below it.
    fn family(&self) -> Vec<Self> {
        let below = self.commands().flat_map(|command| command.family());
        [self.clone()].into_iter().chain(below).collect()
    }

    fn is_group(&self) -> bool {
        !self.info.commands.is_empty()
    }

    /// The options that are meant for users, apart from `--help`.
    fn options(&self) -> impl Iterator<Item = &'static FlagInfo<'static>> {
        let flags = self.info.flags.iter();
        flags.filter(|flag| !flag.hidden && flag.long != "--help")
    }

    /// The description's first sentence, without its stop.
    fn summary(&self) -> &'static str {
        let whole = self.info.description;
        let first = whole.split_once(". ").map_or(whole, |(first, _)| first);
        first.trim_end_matches('.')
    }

    /// Such as `haypile search PILE [QUERY...] [OPTIONS]`.
    pub fn synopsis(&self) -> String {
        let mut words = vec![self.name.clone()];
        for argument in self.info.positionals.iter().filter(|one| !one.hidden) {
            let name = placeholder(argument.name);
            words.push(match argument.optionality {
                Optionality::Required => name,
                Optionality::Optional => format!("[{name}]"),
                Optionality::Repeating | Optionality::Greedy => format!("[{name}...]"),
            });
        }
        if self.is_group() {
            words.push("COMMAND ...".into());
        } else if self.options().next().is_some() {
            words.push("[OPTIONS]".into());
        }
        words.join(" ")
    }

    fn sections(&self) -> Vec<Section> {
        let arguments = self.info.positionals.iter().filter(|one| !one.hidden);
        let arguments = arguments.map(|one| {
            (
                "Arguments",
                one.name,
                placeholder(one.name),
                one.description,
            )
        });
        let commands = self.commands().map(|one| {
            let name = one.info.name;
            ("Commands", name, name.to_owned(), one.summary())
        });
        let options = self.options();
        let options = options.map(|one| ("Options", one.long, as_typed(one), one.description));

        let (mut sections, mut last_kind) = (Vec::new(), "");
        for (kind, name, typed, purpose) in arguments.chain(commands).chain(options) {
            let starts_here = |row: &&(&str, &str, &str)| row.0 == self.name && row.1 == name;
            let own_heading = HEADINGS.iter().find(starts_here).map(|row| row.2);
            if let Some(heading) = own_heading.or((kind != last_kind).then_some(kind)) {
                let entries = Vec::new();
                sections.push(Section { heading, entries });
            }
            last_kind = kind;
            if let Some(section) = sections.last_mut() {
                section.entries.push((typed, purpose));
            }
        }
        sections
    }

    fn examples(&self) -> impl Iterator<Item = String> {
        let examples = self.info.examples.iter();
        examples.map(|example| example.replace("{command_name}", &self.name))
    }
}

/// What an option's value is called; `None` for a switch.
fn value_name(flag: &FlagInfo<'static>) -> Option<&'static str> {
    match flag.kind {
        FlagInfoKind::Option { arg_name } => Some(arg_name),
        FlagInfoKind::Switch => None,
    }
}

/// The words that a name such as `table|jsonl|csv` allows.
fn choices(name: &str) -> impl Iterator<Item = &str> {
    let is_list = name.contains('|') && !name.contains(char::is_uppercase);
    name.split('|').filter(move |_| is_list)
}

/// Capitals, unless the name lists the very words to type.
fn placeholder(name: &str) -> String {
    match choices(name).next() {
        Some(_) => name.into(),
        None => name.to_uppercase(),
    }
}

/// Such as `-o, --output FILE` or `--seed URL...`.
fn as_typed(flag: &FlagInfo<'static>) -> String {
    let short = flag.short.map(|letter| format!("-{letter}, "));
    let value = value_name(flag).map(|name| format!(" {name}"));
    let more = (flag.optionality == Optionality::Repeating).then(|| "...".to_owned());
    let parts = [short, Some(flag.long.to_owned()), value, more];
    parts.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_heading_is_shown() {
        let family = Usage::of_program().family();
        for (name, _, heading) in HEADINGS {
            let usage = family.iter().find(|usage| usage.name == *name).unwrap();
            let sections = usage.sections();
            assert!(
                sections.iter().any(|one| one.heading == *heading),
                "{heading}"
            );
        }
    }

    #[test]
    fn every_command_is_defined_in_one_style() {
        let mut faults = Vec::new();
        for usage in Usage::of_program().family() {
            if usage.summary().len() > 64 {
                faults.push(format!("{}: the first sentence is long", usage.name));
            }
            for flag in usage.options() {
                let (name, value) = (flag.long, value_name(flag).unwrap_or("SWITCH"));
                let lists_choices = choices(value).next().is_some();
                let is_named = lists_choices || !value.chars().all(char::is_lowercase);
                let is_usual = match name {
                    "--format" => lists_choices,
                    "--limit" | "--skip" | "--max-pages" => value == "N",
                    "--output" => flag.short == Some('o'),
                    _ => true,
                };
                // A default goes in brackets.
                if !is_named || !is_usual || flag.description.contains("default") {
                    faults.push(format!("{} {name}", usage.name));
                }
            }
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }
}

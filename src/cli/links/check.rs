//! `haypile links check`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};

use crate::cli::arguments::seconds;
use crate::cli::crawl::check_seeds;
use crate::cli::output::{log, printable};
use crate::cli::signals::Stop;
use crate::cli::{harvest, piles};
use crate::crawl::Operator;
use crate::links::watch::{self, Checked, Interruption, State};
use crate::links::{triples, vocabulary};
use crate::pile::Phase;
use crate::pile::phrases::{self, count, grouped};
use crate::progress::Progress;
use crate::settings::{Settings, input_name, is_url, keep_input, parse_address};
use crate::storage::{Disk, Folder};

/// Find which watched pages and links have changed, moved or gone.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "check",
    note = "A pile's own pages are always watched. Options are remembered, apart from --max-pages and --fail-on-change.",
    example = "{command_name} birds",
    example = "{command_name} guides --urls links.txt --rdf catalogue.ttl"
)]
pub struct Check {
    /// the folder of the harvest, made if it is missing
    #[argh(positional)]
    pile: PathBuf,
    /// watch this address too
    #[argh(option, arg_name = "URL")]
    url: Vec<String>,
    /// watch the addresses in this file, one to a line; naming it again brings it up to date
    #[argh(option, arg_name = "FILE")]
    urls: Vec<PathBuf>,
    /// watch the outgoing links of this RDF
    #[argh(option, arg_name = "FILE|URL")]
    rdf: Vec<String>,
    /// watch the outgoing links of this SPARQL endpoint
    #[argh(option, arg_name = "URL")]
    sparql: Vec<String>,
    /// a property that makes an outgoing link, in place of owl:sameAs, rdfs:seeAlso and the like
    #[argh(option, arg_name = "IRI")]
    predicate: Vec<String>,
    /// stop watching an address, a file or an endpoint, or using a predicate
    #[argh(option, arg_name = "NAME")]
    forget: Vec<String>,
    /// how often the service checks each link, such as 12h or 30d, or never (7d)
    #[argh(option, arg_name = "TIME", from_str_fn(hours))]
    every: Option<u32>,
    /// on how many separate days a link must be missing to count as removed (2)
    #[argh(option, arg_name = "N")]
    confirm_days: Option<u32>,
    /// the most new pages that one check fetches (2000)
    #[argh(option, arg_name = "N")]
    new_pages: Option<u32>,
    /// the pause between requests to one host (1000)
    #[argh(option, arg_name = "N")]
    delay_ms: Option<u32>,
    /// the deadline of each request (60)
    #[argh(option, arg_name = "N")]
    timeout_s: Option<u32>,
    /// an e-mail address or URL at which site owners can reach you
    #[argh(option, arg_name = "ADDRESS")]
    contact: Option<String>,
    /// ask for no more pages in this run; the next goes on from there
    #[argh(option, arg_name = "N")]
    max_pages: Option<u64>,
    /// exit with 3 if there is an event, or a link is missing
    #[argh(switch)]
    fail_on_change: bool,
}

/// A user at a terminal, who is shown the check's own progress and not the crawl's.
pub struct Onlooker(pub Stop);

impl Operator for Onlooker {
    fn notice(&mut self, message: &str) {
        log(&printable(message));
    }

    fn should_stop(&self) -> bool {
        self.0.is_asked()
    }
}

/// Reads `--every`, and rounds it up to whole hours. Never is 0.
fn hours(text: &str) -> Result<u32, String> {
    if text.eq_ignore_ascii_case("never") {
        return Ok(0);
    }
    let hours = seconds(text)?.unsigned_abs().div_ceil(3600);
    Ok(hours.try_into().unwrap_or(u32::MAX))
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let (disk, name) = (Disk::new(&self.pile), self.pile.to_string_lossy());
        let (folder, stop) = (Folder::new(disk.clone()), Stop::on_signals()?);
        ensure!(
            !is_url(&name) && !self.pile.is_file(),
            "{name} is no folder; the pile comes first, as in `haypile links check PILE --urls FILE`"
        );
        ensure!(
            !crate::handover::is_copy(&folder)?,
            "{name} is a copy that sync keeps; check the pile itself, or merge the copy into one"
        );
        // Checked before the folder is made, so that a mistake leaves nothing behind.
        let draft = self.settings(&folder, &mut |path| Ok(path.display().to_string()))?;
        if !draft.watch.has_sources() {
            let hint = "to watch links without a harvest, give --url, --urls, --rdf or --sparql";
            piles::existing(&self.pile).map_err(|error| anyhow::anyhow!("{error}; {hint}"))?;
        }
        self.try_files(&draft)?;
        fs::create_dir_all(&self.pile).with_context(|| format!("cannot create {name}"))?;
        folder.sync_name("../")?;
        let _lock = piles::lock(&disk)?;
        let settings = self.settings(&folder, &mut |path| keep_input(&folder, path))?;
        settings.save(&folder)?;

        let (operator, manners) = (&mut Onlooker(stop.clone()), &mut Default::default());
        let turn = harvest::lone_turn(&disk, &settings, Default::default(), manners);
        let premises = harvest::premises(turn, &stop, operator)?;
        let checked = watch::check(&disk, premises, self.max_pages, &mut Progress::on_stderr())?;
        write!(io::stdout(), "{}", report(&checked, &name))?;
        let missing = [State::Missing, State::Undecided].map(|state| checked.health.count(state));
        let is_changed = checked
            .events
            .iter()
            .chain(&missing)
            .any(|&count| count > 0);
        Ok(match self.fail_on_change && is_changed {
            true => ExitCode::from(super::CHANGED),
            false => ExitCode::SUCCESS,
        })
    }

    /// The pile's settings, changed by the options. `keep` gives the name of a file within the pile.
    fn settings(
        &self,
        folder: &Folder,
        keep: &mut dyn FnMut(&Path) -> Result<String>,
    ) -> Result<Settings> {
        let mut settings = Settings::load(folder)?.unwrap_or_default();
        let watch = &mut settings.watch;
        for name in &self.forget {
            let url = parse_address(name).map(String::from).unwrap_or_default();
            let (file, iri) = (input_name(name), expanded(name));
            let is_it = |known: &String| {
                [&url, &iri].contains(&known) || !is_url(known) && input_name(known) == file
            };
            let lists = [
                &mut watch.urls,
                &mut watch.lists,
                &mut watch.rdf,
                &mut watch.endpoints,
                &mut watch.predicates,
            ];
            let dropped = lists.map(|list| list.extract_if(.., |known| is_it(known)).count());
            ensure!(
                dropped != [0; 5],
                "--forget {name}: nothing of that name is watched"
            );
        }
        let mut replace = |list: &mut Vec<String>, paths: Vec<&Path>| -> Result<()> {
            let names: Vec<_> = paths.into_iter().map(&mut *keep).collect::<Result<_>>()?;
            for (at, name) in names.iter().enumerate() {
                let is_namesake =
                    |other: &String| other != name && input_name(other) == input_name(name);
                ensure!(
                    !names[..at].iter().any(is_namesake),
                    "two files are called {}; rename one",
                    input_name(name)
                );
                list.retain(|known| is_url(known) || !is_namesake(known));
            }
            list.extend(names);
            Ok(())
        };
        replace(
            &mut watch.lists,
            self.urls.iter().map(PathBuf::as_path).collect(),
        )?;
        replace(&mut watch.rdf, self.rdf_files().collect())?;
        watch
            .rdf
            .extend(self.rdf.iter().filter(|name| is_url(name)).cloned());
        watch.urls.extend_from_slice(&self.url);
        watch.endpoints.extend_from_slice(&self.sparql);
        watch
            .predicates
            .extend(self.predicate.iter().map(|name| expanded(name)));
        watch.every_hours = self.every.unwrap_or(watch.every_hours);
        watch.confirm_days = self.confirm_days.unwrap_or(watch.confirm_days);
        watch.new_pages = self.new_pages.unwrap_or(watch.new_pages);
        settings.delay_ms = self.delay_ms.unwrap_or(settings.delay_ms);
        settings.timeout_s = self.timeout_s.unwrap_or(settings.timeout_s);
        settings.contact = self.contact.clone().or(settings.contact);
        settings.normalise()?;
        Ok(settings)
    }

    fn rdf_files(&self) -> impl Iterator<Item = &Path> {
        self.rdf.iter().filter(|name| !is_url(name)).map(Path::new)
    }

    /// Refuses a file with nothing to watch, and reports a list's bad lines. A pipe can be read
    /// only once, and so is left to the check itself.
    fn try_files(&self, settings: &Settings) -> Result<()> {
        let is_file = |path: &&Path| path.is_file() || path.is_dir() || !path.exists();
        for path in self.urls.iter().map(PathBuf::as_path).filter(is_file) {
            let mut problems = Vec::new();
            if !check_seeds(path, path, &mut problems)? {
                bail!("{}", problems.join("\n"));
            }
            problems.iter().for_each(|problem| log(&printable(problem)));
        }
        let predicates = watch::predicates(&settings.watch);
        for path in self.rdf_files().filter(is_file) {
            let mut has_link = false;
            triples::read_file(path, |triple| {
                has_link |= watch::target_of(triple, &predicates).is_some();
                Ok(())
            })?;
            ensure!(
                has_link,
                "{} has no outgoing links; name the property that makes them with --predicate",
                path.display()
            );
        }
        Ok(())
    }
}

/// An IRI, from a name such as `owl:sameAs` or from itself.
fn expanded(name: &str) -> String {
    let name = name.trim().trim_matches(['<', '>']);
    let expand = |(prefix, iri): (&str, &str)| {
        Some(format!(
            "{iri}{}",
            name.strip_prefix(prefix)?.strip_prefix(':')?
        ))
    };
    vocabulary::prefixes()
        .find_map(expand)
        .unwrap_or_else(|| name.to_owned())
}

/// What a check found, in one line.
pub fn summary(checked: &Checked) -> String {
    let kinds = checked
        .events
        .iter()
        .zip(["created", "updated", "removed", "moved"]);
    let kinds = kinds.filter(|(count, _)| **count > 0);
    let events: Vec<_> = kinds
        .map(|(&count, kind)| format!("{} {kind}", grouped(count)))
        .collect();
    let events = if events.is_empty() {
        "no events".into()
    } else {
        events.join(", ")
    };
    format!(
        "Asked for {}: {events}. Links: {}.",
        count(checked.requests, "page"),
        checked.health.summary()
    )
}

fn report(checked: &Checked, pile: &str) -> String {
    let health = &checked.health;
    let has = |states: &[State]| states.iter().any(|&state| health.count(state) > 0);
    let interruption = checked.interruption.map(|why| match why {
        Interruption::Stopped => "Stopped; the same command resumes.".to_owned(),
        Interruption::PageLimit => {
            "The run reached --max-pages; the same command, or a service, goes on.".into()
        }
        Interruption::Paused(pause, _) => {
            format!(
                "{} The same command resumes the check.",
                phrases::phase(Phase::Paused(pause), false).1
            )
        }
    });
    let lines = [
        interruption,
        (health.is_offline)
            .then(|| "Offline: no site answers, so nothing is known; check the network.".into()),
        Some(summary(checked)),
        (checked.events != [0; 4])
            .then(|| format!("`haypile links events {pile}` lists the changes.")),
        has(&[State::Undecided, State::Missing, State::Unknown])
            .then(|| format!("`haypile links list {pile}` names the links that are not alive.")),
        has(&[State::Undecided])
            .then(|| "`haypile links decide` settles those that may have moved.".into()),
    ];
    lines
        .into_iter()
        .flatten()
        .map(|line| line + "\n")
        .collect()
}

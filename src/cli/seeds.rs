//! `haypile seeds`

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use foldhash::HashSet;
use serde_json::json;

use super::arguments::{Mistake, choice};
use super::output::{Format, Listing, log, printable, stdout};
use super::phrases::count;
use super::signals::Stop;
use super::{ontology, piles};
use crate::crawl::{Clock, MemoryPlan, SystemClock};
use crate::engines::{
    self, Access, Gathered, Keys, MAX_PAGES, Medium, Merged, Merger, Moment, Plan, Search,
    Surroundings,
};
use crate::net::Reach;
use crate::ontology::Compiled;
use crate::paper::{self, PaperError};
use crate::settings::{PUBLIC_ONLY, Settings};
use crate::storage::{Disk, Folder, SpoolPool};

/// The address comes before any text that might hold another, so that `--seeds` finds it.
const RESULT_COLUMNS: &[&str] = &[
    "score", "url", "title", "doi", "access", "engines", "queries", "snippet", "media", "reach",
];
const QUERY_COLUMNS: &[&str] = &["engine", "origin", "query"];

/// Ask search engines for starting points. The list can be edited, and given to `crawl --seeds`.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "seeds")]
pub struct Seeds {
    /// papers to make queries of, or a pile, whose topic and settings are used
    #[argh(positional, arg_name = "PAPER|PILE")]
    sources: Vec<PathBuf>,
    /// an ontology, thesaurus or term list to make queries of
    #[argh(option, arg_name = "FILE")]
    ontology: Vec<PathBuf>,
    /// words, or an expression with AND, OR, NOT, "phrases" and brackets
    #[argh(option, arg_name = "TEXT")]
    query: Vec<String>,
    /// an engine to ask: searxng=URL, openalex, crossref, arxiv, mediawiki, brave, opensearch=URL, or open for all that need no key
    #[argh(option, arg_name = "KIND[=URL]")]
    engine: Vec<String>,
    /// the kind of result (any)
    #[argh(
        option,
        arg_name = "any|pages|documents|images|video",
        from_str_fn(choice)
    )]
    kind: Option<Medium>,
    /// pages of results for each query (2)
    #[argh(option, default = "2", arg_name = "N")]
    pages: u16,
    /// list results on publishers' sites too
    #[argh(switch)]
    publishers: bool,
    /// show what each engine would be asked, and ask nothing
    #[argh(switch)]
    show_queries: bool,
    /// keep the progress in this folder, and go on from there
    #[argh(option, arg_name = "FOLDER")]
    resume: Option<PathBuf>,
    /// your e-mail address or URL, for which some services allow more
    #[argh(option, arg_name = "ADDRESS")]
    contact: Option<String>,
    /// the least pause between requests to one engine (1000)
    #[argh(option, arg_name = "N")]
    delay_ms: Option<u32>,
    /// the most requests to one engine in a day (each service's own)
    #[argh(option, arg_name = "N")]
    searches_per_day: Option<u32>,
    /// the form of the output (table: an address and its title on each line)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Seeds {
    pub fn run(self) -> Result<()> {
        ensure!(
            (1..=MAX_PAGES).contains(&self.pages),
            Mistake(format!("--pages must be from 1 to {MAX_PAGES}"))
        );
        let pile = self.sources.iter().find(|source| source.is_dir());
        let (settings, folder) = self.settings(pile)?;
        let (plan, engines) = (self.plan(&settings)?, settings.search.engines()?);
        if self.show_queries {
            return self.show(&plan, &settings);
        }
        ensure!(
            !engines.is_empty(),
            Mistake("no engine is asked unless it is named; give --engine open, or see the queries with --show-queries".into())
        );
        let keys = Keys::from_environment(&engines, pile.map_or(Path::new(""), PathBuf::as_path))?;
        let mut search = Search::new(&settings.search, &settings.manners(keys))?;
        let gathered = self.gather(&mut search, &plan, &settings, &folder)?;
        if gathered.answers.is_empty() && gathered.seems_offline {
            bail!("no engine could be reached; the fault may be with this machine's network");
        }
        ensure!(!gathered.answers.is_empty(), "no engine gave an answer");
        if !gathered.unfinished.is_empty() {
            let hint = if self.resume.is_some() {
                "run this again to go on"
            } else {
                "with --resume FOLDER, a search can go on later"
            };
            log(&format!(
                "not finished with {}; {hint}",
                gathered.unfinished.join(", ")
            ));
        }
        let mut merger = Merger::default();
        plan.cited()
            .iter()
            .for_each(|hit| merger.add(hit.clone(), "paper", "its references"));
        let mut trusted = HashSet::default();
        for answer in gathered.answers {
            if answer.reach == Reach::Any {
                trusted.extend(answer.hits.iter().map(|hit| hit.url.clone()));
            }
            let query = search.inquiries()[answer.inquiry].query.to_string();
            answer
                .hits
                .into_iter()
                .for_each(|hit| merger.add(hit, &answer.engine, &query));
        }
        let is_wanted =
            |work: &Merged| settings.search.publishers || work.hit.access != Access::Publisher;
        let (works, unwanted): (Vec<_>, Vec<_>) = merger.finish().into_iter().partition(is_wanted);
        log(&count(works.len() as u64, "starting point"));
        if !unwanted.is_empty() {
            log(&format!(
                "{} more on publishers' sites; --publishers lists them",
                unwanted.len()
            ));
        }
        self.list(&works, &trusted)
    }

    /// The pile's settings or the usual ones, changed by the options, and the folder of the files that they name.
    fn settings(&self, pile: Option<&PathBuf>) -> Result<(Settings, Folder)> {
        let folder = match pile {
            Some(pile) => piles::existing(pile)?.1,
            None => Folder::new(Disk::new(Path::new("."))),
        };
        let saved = pile.map(|_| Settings::load(&folder)).transpose()?;
        let mut settings = saved.flatten().unwrap_or_default();
        let search = &mut settings.search;
        if !self.engine.is_empty() {
            search.engines.clone_from(&self.engine);
        }
        search.queries.extend_from_slice(&self.query);
        search.kind = self.kind.unwrap_or(search.kind);
        search.publishers |= self.publishers;
        search.searches_per_day = self.searches_per_day.or(search.searches_per_day);
        settings.contact = self.contact.clone().or(settings.contact);
        settings.delay_ms = self.delay_ms.unwrap_or(settings.delay_ms);
        // Each engine needs a connection of its own.
        let usual = Settings::default();
        (settings.connections, settings.memory_mb) = (usual.connections, usual.memory_mb);
        settings.normalise()?;
        Ok((settings, folder))
    }

    fn plan(&self, settings: &Settings) -> Result<Plan> {
        let mut plan = Plan::new(&settings.search.queries)?;
        let (piles, papers): (Vec<_>, Vec<_>) =
            self.sources.iter().partition(|source| source.is_dir());
        for source in piles.into_iter().chain(&self.ontology) {
            plan.add_topic(&Compiled::new(ontology::load(source)?.compile())?);
        }
        for path in papers {
            ensure!(
                path.exists(),
                "there is no file {}; words to search for go after --query",
                path.display()
            );
            match paper::read_file(path) {
                Ok(paper) => plan.add_paper(&paper),
                Err(error @ PaperError::NoReader(_)) => return Err(error.into()),
                Err(error) => log(&printable(&format!("{}: {error}", path.display()))),
            }
        }
        ensure!(
            !plan.queries().is_empty(),
            "there is nothing to search for; give papers, a pile, --ontology or --query"
        );
        Ok(plan)
    }

    fn show(&self, plan: &Plan, settings: &Settings) -> Result<()> {
        let mut listing = Listing::new(self.format, QUERY_COLUMNS, QUERY_COLUMNS)?;
        let engines = settings.search.engines()?;
        for (origin, query) in plan.queries() {
            if engines.is_empty() {
                listing
                    .row(&json!({"engine": null, "origin": origin, "query": query.to_string()}))?;
            }
            for engine in &engines {
                for text in engine.phrasings(&query, settings.search.kind) {
                    listing.row(
                        &json!({"engine": engine.to_string(), "origin": origin, "query": text}),
                    )?;
                }
            }
        }
        Ok(listing.finish()?)
    }

    fn gather(
        &self,
        search: &mut Search,
        plan: &Plan,
        settings: &Settings,
        pile: &Folder,
    ) -> Result<Gathered> {
        let (stop, clock) = (Stop::on_signals()?, SystemClock::default());
        let spools = SpoolPool::new(MemoryPlan::new(settings).spool_bytes, std::env::temp_dir());
        let mut network = crate::crawl::fetcher(pile, settings, spools)?;
        stop.wake(&mut network)?;
        let open = |path: &PathBuf| {
            fs::create_dir_all(path)
                .with_context(|| format!("cannot create {}", path.display()))?;
            anyhow::Ok((Folder::new(Disk::new(path)), piles::lock(&Disk::new(path))?))
        };
        let (folder, _lock) = self.resume.as_ref().map(open).transpose()?.unzip();
        log(&format!(
            "queries to ask: {}; Ctrl-C lists the results so far",
            plan.queries().len()
        ));
        let world = Surroundings {
            network: &mut network,
            clock: &|| Moment {
                now: clock.elapsed(),
                date: clock.wall(),
            },
            folder,
            notice: &mut |notice| log(&printable(notice)),
            should_stop: &|| stop.is_asked(),
        };
        engines::gather(search, plan, self.pages, world)
    }

    /// `trusted` has what engines on the private network gave. The other addresses are marked, and
    /// not looked up here, since a name may resolve to something else by the time it is crawled.
    fn list(&self, works: &[Merged], trusted: &HashSet<String>) -> Result<()> {
        let mark = |url: &str| (!trusted.contains(url)).then_some(PUBLIC_ONLY);
        if self.format == Format::Table {
            let mut out = stdout();
            for Merged { hit, .. } in works {
                let mark = mark(&hit.url)
                    .map(|mark| format!("{mark} "))
                    .unwrap_or_default();
                writeln!(out, "{}  # {mark}{}", hit.url, printable(&hit.title))?;
            }
            return Ok(out.flush()?);
        }
        let mut listing = Listing::new(self.format, RESULT_COLUMNS, RESULT_COLUMNS)?;
        for Merged {
            hit,
            score,
            sources,
        } in works
        {
            let (mut engines, mut queries): (Vec<_>, Vec<_>) = sources.iter().cloned().unzip();
            for names in [&mut engines, &mut queries] {
                names.sort_unstable();
                names.dedup();
            }
            listing.row(&json!({
                "url": hit.url, "title": hit.title, "score": (f64::from(*score) * 1000.0).round() / 1000.0,
                "doi": hit.doi, "access": hit.access, "engines": engines, "queries": queries,
                "snippet": hit.snippet, "media": hit.media, "reach": mark(&hit.url),
            }))?;
        }
        Ok(listing.finish()?)
    }
}

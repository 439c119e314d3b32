//! `haypile crawl`

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};

use super::arguments::choice;
use super::output::{log, printable};
use super::progress::{Progress, summary};
use super::signals::Stop;
use super::{harvest, phrases, piles};
use crate::crawl::{Orders, Revisit};
use crate::engines::Medium;
use crate::frontier::{Shard, Strategy};
use crate::ontology::TopicBuilder;
use crate::pile::{Phase, Steering, View};
use crate::settings::{
    Hours, Keep, Range, Server, Settings, is_url, keep_input, parse_address, read_seeds,
};
use crate::steward;
use crate::storage::{Disk, Folder};

/// So many bad lines of one file are shown.
const SHOWN_BAD_SEEDS: usize = 100;

/// Start a harvest, or resume it. Settings are remembered in PILE/haypile.toml.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "crawl",
    example = "{command_name} birds --example https://en.wikipedia.org/wiki/Tern",
    example = "{command_name} ink --example papers/*.pdf --engine open",
    example = "{command_name} birds"
)]
pub struct Crawl {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// an on-topic page or file; a URL is also a starting point
    #[argh(option, arg_name = "URL|FILE")]
    example: Vec<String>,
    /// a word or phrase of the topic; "term^2" weighs more, "-term" counts against
    #[argh(option, arg_name = "TEXT")]
    term: Vec<String>,
    /// a thesaurus, ontology or term list that gives the topic; replaces an earlier one
    #[argh(option, arg_name = "FILE")]
    ontology: Option<PathBuf>,
    /// only this concept of it, by label or IRI, and those below it; replaces earlier ones
    #[argh(option, arg_name = "CONCEPT")]
    branch: Vec<String>,
    /// a starting point that says nothing about the topic
    #[argh(option, arg_name = "URL")]
    seed: Vec<String>,
    /// a file of seeds, one to a line
    #[argh(option, arg_name = "FILE")]
    seeds: Vec<PathBuf>,
    /// a search engine to ask: searxng=URL, openalex, crossref, arxiv, mediawiki, brave, opensearch=URL, or open for all that need no key
    #[argh(option, arg_name = "KIND[=URL]")]
    engine: Vec<String>,
    /// a query of your own for the engines: words, or an expression with AND, OR and NOT
    #[argh(option, arg_name = "TEXT")]
    query: Vec<String>,
    /// the kind of result to search for (any)
    #[argh(
        option,
        arg_name = "any|pages|documents|images|video",
        from_str_fn(choice)
    )]
    kind: Option<Medium>,
    /// fetch search results on publishers' sites too
    #[argh(switch)]
    publishers: bool,
    /// the most requests to one engine in a day (each service's own)
    #[argh(option, arg_name = "N")]
    searches_per_day: Option<u32>,
    /// the order of fetching (best; breadth without a topic)
    #[argh(option, arg_name = "best|breadth|depth", from_str_fn(choice))]
    strategy: Option<Strategy>,
    /// which pages to store (relevant); all needs no topic
    #[argh(option, arg_name = "relevant|all", from_str_fn(choice))]
    keep: Option<Keep>,
    /// the score from which a page is on topic (calibrated from the examples)
    #[argh(option, arg_name = "0..1")]
    threshold: Option<f32>,
    /// the most links from a starting point; 0 for those points only
    #[argh(option, arg_name = "N")]
    max_depth: Option<u16>,
    /// stay on the starting points' sites, or in their folders (web)
    #[argh(option, arg_name = "web|site|folder", from_str_fn(choice))]
    scope: Option<Range>,
    /// follow links only to this host and those under it
    #[argh(option, arg_name = "HOST")]
    host: Vec<String>,
    /// never ask this host or those under it
    #[argh(option, arg_name = "HOST")]
    exclude_host: Vec<String>,
    /// follow only links whose URL has this in it; * stands for anything
    #[argh(option, arg_name = "PATTERN")]
    include: Vec<String>,
    /// follow no link whose URL has this in it
    #[argh(option, arg_name = "PATTERN")]
    exclude: Vec<String>,
    /// an e-mail address or URL at which site owners can reach you
    #[argh(option, arg_name = "ADDRESS")]
    contact: Option<String>,
    /// the pause between requests to one host (1000)
    #[argh(option, arg_name = "N")]
    delay_ms: Option<u32>,
    /// the most requests to one host in a day (5000)
    #[argh(option, arg_name = "N")]
    daily_cap: Option<u32>,
    /// the most requests in flight (16)
    #[argh(option, arg_name = "N")]
    connections: Option<u32>,
    /// the deadline of each request (60)
    #[argh(option, arg_name = "N")]
    timeout_s: Option<u32>,
    /// further certificate authorities to trust, in PEM
    #[argh(option, arg_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// share the harvest with other boards: this is board I of K, and fetches only its own hosts
    #[argh(option, arg_name = "I/K")]
    shard: Option<Shard>,
    /// hand links to the other boards through this Redis or Valkey server, and not only by stick; rediss:// for TLS
    // Not parsed here, since a complaint would repeat its password.
    #[argh(option, arg_name = "redis://HOST:PORT")]
    fleet: Option<String>,
    /// the crawler's heap (8; at least 4)
    #[argh(option, arg_name = "N")]
    memory_mb: Option<u32>,
    /// stop when the pile is this large
    #[argh(option, arg_name = "N")]
    storage_mb: Option<u32>,
    /// pause when the disk has only this much free (5%, up to 200)
    #[argh(option, arg_name = "N")]
    min_free_mb: Option<u32>,
    /// pause for the day after this much traffic
    #[argh(option, arg_name = "N")]
    data_mb_per_day: Option<u32>,
    /// pause for the billing month after this much traffic
    #[argh(option, arg_name = "N")]
    data_mb_per_month: Option<u32>,
    /// the day on which a billing month starts (1)
    #[argh(option, arg_name = "N")]
    billing_day: Option<u8>,
    /// crawl only in these local hours, such as 22:00-06:00
    #[argh(option, arg_name = "FROM-TO")]
    hours: Option<Hours>,
    /// pause while the board is hotter than this
    #[argh(option, arg_name = "N")]
    max_temperature_c: Option<u8>,
    /// pause while the board's supply is too weak
    #[argh(switch)]
    pause_on_undervoltage: bool,
    /// the most page requests to make
    #[argh(option, arg_name = "N")]
    max_pages: Option<u64>,
    /// first ask whether the starting points, sitemaps and feeds have changed
    #[argh(switch)]
    revisit: bool,
    /// log each URL
    #[argh(switch, short = 'v')]
    verbose: bool,
}

impl Crawl {
    pub fn run(self) -> Result<()> {
        // Before start-up touches much, so that it does not set the peak.
        crate::crawl::release_idle_code();
        let stop = Stop::on_signals()?;
        let (disk, folder) = (Disk::new(&self.pile), Folder::new(Disk::new(&self.pile)));
        ensure!(
            !self.pile.is_file(),
            "{} is a file, but a pile is a folder",
            self.pile.display()
        );
        let name = self.pile.to_string_lossy();
        ensure!(
            !is_url(&name),
            "{name} is a URL; the pile's folder comes first, as in `haypile crawl birds --example URL`"
        );
        // Checked before the folder is made, so that a mistake leaves nothing behind.
        let draft = self.settings(
            &folder,
            &mut |path| Ok(path.display().to_string()),
            &mut |_| {},
        )?;
        if self.ontology.is_some() || !self.branch.is_empty() {
            super::ontology::try_topic(&draft, self.ontology.as_deref(), &folder)?;
        }
        fs::create_dir_all(&self.pile)
            .with_context(|| format!("cannot create {}", self.pile.display()))?;
        folder.sync_name("../")?;
        let _lock = piles::lock(&disk)?;
        let settings = self.settings(
            &folder,
            &mut |path| keep_input(&folder, path),
            &mut |line| log(&printable(line)),
        )?;
        settings.save(&folder)?;

        let orders = Orders {
            pages_left: self.max_pages,
            revisit: if self.revisit {
                Revisit::Now
            } else {
                Revisit::Never
            },
            turn: None,
        };
        let state = harvest::harvest(
            &disk,
            &settings,
            orders,
            &stop,
            &mut Progress::new(stop.clone(), self.verbose),
        )?
        .state;
        let sentence = if self.max_pages == Some(0) {
            "The settings are saved; a service, or a crawl without --max-pages 0, does the fetching.".into()
        } else if settings.shard.is_some()
            && settings.fleet.is_none()
            && state.phase == Phase::OutOfLinks
        {
            "This shard is out of links; `haypile sync` takes those for other boards, and brings theirs.".into()
        } else {
            phrases::phase(state.phase, false).1
        };
        writeln!(io::stdout(), "{sentence}\n{}.", summary(&state))?;
        Ok(())
    }

    /// The pile's settings, changed by the options. `keep` gives the name of a file within the pile.
    fn settings(
        &self,
        folder: &Folder,
        keep: &mut dyn FnMut(&Path) -> Result<String>,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Settings> {
        let mut settings = Settings::load(folder)?.unwrap_or_default();
        let mut problems = Vec::new();
        for example in &self.example {
            settings.examples.push(example_in_pile(example, keep)?);
        }
        for seed in &self.seed {
            match parse_address(seed) {
                Ok(url) => settings.seeds.push(url.into()),
                Err(error) => problems.push(format!("--seed: {error:#}")),
            }
        }
        for path in &self.seeds {
            let name = keep(path)?;
            let copy = Some(PathBuf::from(folder.describe(&name))).filter(|copy| copy.is_file());
            // A pipe can be read only once, and is checked in its copy.
            let readable =
                copy.or_else(|| Some(path.clone()).filter(|path| path.is_file() || !path.exists()));
            if readable.map_or(Ok(true), |list| check_seeds(&list, path, &mut problems))? {
                settings.seed_files.push(name);
            }
        }
        if self.ontology.is_some() || !self.branch.is_empty() {
            let file = self.ontology.as_deref().map(&mut *keep).transpose()?;
            steward::choose_ontology(folder, &mut settings, file, &self.branch, warn)?;
        }
        for term in self.term.iter().filter(|it| settings.dropped.contains(it)) {
            warn(&format!(
                "--term {term:?} stays out: it was deleted in the browser, and is under `dropped` in haypile.toml"
            ));
        }
        settings.ca_file = self
            .ca_file
            .as_deref()
            .map(keep)
            .transpose()?
            .or(settings.ca_file);
        self.apply_options(&mut settings);
        if let Some(address) = &self.fleet {
            let server = Server::parse(address).context("--fleet")?;
            (settings.fleet, settings.login) = (Some(server.to_string()), server.login);
        }
        settings.normalise()?;
        if self.shard.is_some()
            && let Some(view) = View::open(folder)?
        {
            crate::fleet::check_shard(folder, self.shard, view.commit.tally.requests)?;
        }
        let mut topic = TopicBuilder::new();
        for term in &settings.terms {
            topic
                .add_term(term)
                .with_context(|| format!("--term {term:?}"))?;
        }
        if let Err(error) = check_purpose(&settings, &Steering::read(folder)?) {
            problems.push(error.to_string());
            bail!("{}", problems.join("\n"));
        }
        problems.iter().for_each(|problem| warn(problem));
        Ok(settings)
    }

    fn apply_options(&self, settings: &mut Settings) {
        fn set<T: Clone>(setting: &mut T, option: &Option<impl Clone + Into<T>>) {
            if let Some(value) = option {
                *setting = value.clone().into();
            }
        }
        settings.terms.extend_from_slice(&self.term);
        settings.hosts.extend_from_slice(&self.host);
        settings.exclude_hosts.extend_from_slice(&self.exclude_host);
        settings.include.extend_from_slice(&self.include);
        settings.exclude.extend_from_slice(&self.exclude);
        set(&mut settings.strategy, &self.strategy);
        set(&mut settings.keep, &self.keep);
        set(&mut settings.topic.threshold, &self.threshold);
        set(&mut settings.max_depth, &self.max_depth);
        set(&mut settings.scope, &self.scope);
        set(&mut settings.contact, &self.contact);
        set(&mut settings.delay_ms, &self.delay_ms);
        set(&mut settings.daily_cap, &self.daily_cap);
        set(&mut settings.connections, &self.connections);
        set(&mut settings.timeout_s, &self.timeout_s);
        set(&mut settings.memory_mb, &self.memory_mb);
        set(&mut settings.shard, &self.shard);
        let search = &mut settings.search;
        search.engines.extend_from_slice(&self.engine);
        search.queries.extend_from_slice(&self.query);
        search.publishers |= self.publishers;
        set(&mut search.kind, &self.kind);
        set(&mut search.searches_per_day, &self.searches_per_day);
        let budget = &mut settings.budget;
        set(&mut budget.storage_mb, &self.storage_mb);
        set(&mut budget.min_free_mb, &self.min_free_mb);
        set(&mut budget.data_mb_per_day, &self.data_mb_per_day);
        set(&mut budget.data_mb_per_month, &self.data_mb_per_month);
        set(&mut budget.billing_day, &self.billing_day);
        set(&mut budget.hours, &self.hours);
        set(&mut budget.max_temperature_c, &self.max_temperature_c);
        budget.pause_on_undervoltage |= self.pause_on_undervoltage;
    }
}

fn example_in_pile(example: &str, keep: &mut dyn FnMut(&Path) -> Result<String>) -> Result<String> {
    let path = Path::new(example);
    ensure!(
        !path.is_dir(),
        "--example {example} is a folder; name its files, as in {example}/*"
    );
    if path.exists() {
        return keep(path);
    }
    // `paper.pdf` would pass for a host's name, and `papers/x.html` fails as one.
    let looks_like_url = is_url(example)
        || example.starts_with("www.")
        || example
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
        || example
            .split_once('/')
            .is_some_and(|(front, _)| front.trim_matches('.').contains(['.', ':']));
    ensure!(
        looks_like_url,
        "--example {example}: there is no such file (a URL starts with https://)"
    );
    Ok(parse_address(example).context("--example")?.into())
}

/// Reports each bad line of a file of seeds, and says whether any is good.
pub(super) fn check_seeds(list: &Path, shown: &Path, problems: &mut Vec<String>) -> Result<bool> {
    let (mut has_good, mut bad, shown) = (false, 0, shown.display());
    let unreadable = || format!("cannot read {shown}");
    let each = |line, seed: Result<_>| {
        has_good |= seed.is_ok();
        bad += usize::from(seed.is_err());
        if let (Err(error), ..=SHOWN_BAD_SEEDS) = (seed, bad) {
            problems.push(format!("{shown}, line {line}: {error:#}"));
        }
        Ok(())
    };
    read_seeds(fs::File::open(list).with_context(unreadable)?, each).with_context(unreadable)?;
    if bad > SHOWN_BAD_SEEDS {
        problems.push(format!("{shown}: {} more bad lines", bad - SHOWN_BAD_SEEDS));
    }
    if !has_good {
        problems.push(format!("{shown} has no web address"));
    }
    Ok(has_good)
}

/// A crawl needs somewhere to start, and something to look for.
fn check_purpose(settings: &Settings, steering: &Steering) -> Result<()> {
    let has_mark = steering
        .marks
        .iter()
        .any(|(_, _, mark)| *mark == Some(true));
    let has_seed = !settings.seeds.is_empty() || !settings.seed_files.is_empty();
    let has_query = !settings.search.queries.is_empty();
    let has_engine = !settings.search.engines.is_empty();
    ensure!(has_engine || !has_query, "--query needs an --engine to ask");
    let has_start = has_seed
        || has_engine && (has_query || settings.has_topic())
        || has_mark
        || settings
            .example_urls()
            .chain(steering.seeds.in_force())
            .next()
            .is_some();
    ensure!(
        has_start,
        "there is no starting point; give --example URL, --seed URL or --seeds FILE, or let --engine open search for the topic"
    );
    let has_aim = settings.has_topic() || has_mark || settings.keep == Keep::All;
    ensure!(
        has_aim,
        "there is no topic; give --example, --term or --ontology, or store every page with --keep all"
    );
    Ok(())
}

//! A pile's `index.html`, with its status and its best pages, and the lists that go on from it.

use std::collections::BTreeSet;
use std::io;

use super::html::{self, INDEX, escape};
use super::readable::Readable;
use crate::handover::{REPORT, SyncOrders};
use crate::links::publish::PUBLISHED;
use crate::pile::phrases::{self, grouped};
use crate::pile::{Location, Position, Row, Steering, View, host_and_port};
use crate::storage::Folder;

pub const LISTS: &str = "lists";
const PAGES_PER_LIST: usize = 200;
/// Lists grow longer rather than more, since a folder on FAT32 has 65,536 entries for long names.
const MAX_LISTS: usize = 5000;
/// One list's rows lie all over the catalog, so reading for many at once unpacks far fewer frames.
const ROWS_AT_ONCE: usize = 4000;
const SHOWN_CONCEPTS: usize = 5;

/// A page that the stick shows.
pub struct Shown {
    pub position: Position,
    pub score: f32,
    pub copy: Location,
}

fn path(number: usize) -> String {
    match number {
        1 => INDEX.to_owned(),
        _ => format!("{LISTS}/{number}.html"),
    }
}

/// Writes the lists, the first one last, and gives their paths.
pub fn write(
    view: &View,
    copy: &Folder,
    shown: &mut [Shown],
    steering: &Steering,
    readable: &Readable,
    orders: SyncOrders,
) -> io::Result<BTreeSet<String>> {
    shown.sort_unstable_by(|one, other| {
        other
            .score
            .total_cmp(&one.score)
            .then(one.copy.cmp(&other.copy))
    });
    let best = shown
        .first()
        .map(|page| page.score)
        .filter(|_| view.commit.threshold.is_some());
    let length = PAGES_PER_LIST.max(shown.len().div_ceil(MAX_LISTS));
    let count = shown.len().div_ceil(length).max(1);
    if count > 1 {
        copy.create_folder(LISTS)?;
    }
    let (name, mut rows) = (escape(orders.name), Vec::new());
    for number in (1..=count).rev() {
        let up = if number == 1 { "" } else { "../" };
        let mut body = match number {
            1 => status(view, shown.len(), &companions(copy)?, orders),
            _ => format!(
                "<nav><a href=\"../{INDEX}\">← {name}</a></nav><h1>{name}</h1><h2>Pages, continued</h2>\n"
            ),
        };
        let (start, end) = ((number - 1) * length, shown.len().min(number * length));
        if rows.is_empty() {
            let first = number.saturating_sub(ROWS_AT_ONCE.div_ceil(length)) * length;
            let positions: Vec<_> = shown[first..end].iter().map(|page| page.position).collect();
            view.each_row(&positions, |row| {
                rows.push(row);
                io::Result::Ok(())
            })?;
        }
        body += "<ol class=entries>\n";
        for row in rows.split_off(rows.len().saturating_sub(end - start)) {
            let link = readable.link(&row).map(|link| format!("{up}{link}"));
            body += &item(&row, link, steering, best);
        }
        body += &format!("</ol>\n{}{FOOTER}", pager(number, count, up));
        html::write(copy, &path(number), orders.name, &body)?;
    }
    Ok((1..=count).map(path).collect())
}

const FOOTER: &str = "<footer>Harvested by haypile. The pages are kept whole in the folder “archive”, \
                      as WARC files; <code>haypile merge</code> takes them into a pile on your computer.</footer>\n";

/// Links to the report and to the published files, if the copy has them.
fn companions(copy: &Folder) -> io::Result<String> {
    let mut links = String::new();
    for (path, text) in [
        (REPORT, "Read the report"),
        (
            &format!("{PUBLISHED}/{INDEX}"),
            "The published records and changes",
        ),
    ] {
        if copy.read(path)?.is_some() {
            links += &format!("<p><a class=title href=\"{path}\">{text} →</a></p>");
        }
    }
    Ok(links)
}

fn status(view: &View, shown: usize, companions: &str, orders: SyncOrders) -> String {
    let (commit, tally) = (&view.commit, &view.commit.tally);
    let mut figures = vec![
        ("Pages kept", grouped(shown as u64)),
        ("Sites", grouped(tally.sites)),
        ("Pages read", grouped(tally.pages)),
    ];
    figures.extend(
        commit
            .threshold
            .map(|_| ("On topic", format!("{:.0}%", 100.0 * tally.harvest_rate()))),
    );
    figures.push(("Archived", phrases::size(tally.archived_bytes)));
    let figures = figures
        .iter()
        .map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>"));
    let heading = match (shown, commit.threshold) {
        (0, _) => "No page has been kept yet",
        (_, Some(_)) => "Pages, closest to the topic first",
        (_, None) => "Pages, in the order of fetching",
    };
    format!(
        "<nav><a href=\"../{INDEX}\">← All harvests on this stick</a></nav>\n<h1>{}</h1>\n\
         <p>{}</p><p class=soft>As of {}</p>\n<dl class=figures>{}</dl>\n{}<h2>{heading}</h2>\n",
        escape(orders.name),
        escape(phrases::phase(commit.phase, orders.is_running).1),
        phrases::date(commit.time),
        figures.collect::<String>(),
        companions,
    )
}

fn item(row: &Row, link: Option<String>, steering: &Steering, best_score: Option<f32>) -> String {
    let Some(page) = row.page() else {
        return String::new();
    };
    let mut facts = vec![
        html::source_link(&row.url, host_and_port(&row.url)),
        phrases::moment(row.time).strftime("%-d %b %Y").to_string(),
        phrases::count(page.words.into(), "word"),
    ];
    let concepts: Vec<_> = page
        .concepts
        .iter()
        .take(SHOWN_CONCEPTS)
        .map(|(name, _)| escape(name))
        .collect();
    facts.extend((!concepts.is_empty()).then(|| concepts.join(", ")));
    facts.extend(
        link.is_none()
            .then(|| "its copy is on another stick".to_owned()),
    );
    let title = match link {
        Some(link) => format!("<a href=\"{link}\">{}</a>", html::title(row)),
        None => html::title(row),
    };
    let score = best_score.map(|best| {
        let share = 100.0 * page.score / best.max(f32::EPSILON);
        format!(
            "<span class=score title=Score><i style=\"--share:{share:.0}%\"></i>{:.2}</span>",
            page.score
        )
    });
    let note = steering.notes.get(&row.url).filter(|note| !note.is_empty());
    let note = note.map(|note| format!("<p class=note dir=auto>{}</p>", escape(note)));
    format!(
        "<li><p class=title dir=auto>{title}</p>{}<p class=soft>{}</p>{}</li>\n",
        score.unwrap_or_default(),
        facts.join(" · "),
        note.unwrap_or_default()
    )
}

fn pager(number: usize, count: usize, up: &str) -> String {
    if count == 1 {
        return String::new();
    }
    let link = |to: usize, text: &str| match to != number && (1..=count).contains(&to) {
        true => format!("<a href=\"{up}{}\">{text}</a>", path(to)),
        false => String::new(),
    };
    format!(
        "<nav class=pager>{}{}<span>List {number} of {count}</span>{}{}</nav>\n",
        link(1, "First"),
        link(number - 1, "← Previous"),
        link(number + 1, "Next →"),
        link(count, "Last")
    )
}

//! The map of communities: a disc for each, holding a dot for each of its leading pages.

use foldhash::HashMap;
use maud::{Markup, html};

use super::layout::{self, Disc, SPACING};
use super::pages::titled;
use crate::html::legible;
use crate::pile::phrases::count;
use crate::study::communities::{Analysis, Community, RankedPage};

const COLOURS: [&str; 10] = [
    "#2f7d6b", "#c8862b", "#4a6fb0", "#b5503c", "#7b5ea7", "#6f8f2f", "#b5568a", "#3a93ad",
    "#8a6a4a", "#74808c",
];
const DOTS: usize = 240;
const LEAST_DOTS_PER_DISC: usize = 6;
const LEADERS: usize = 3;
const LEAST_RADIUS: f64 = 2.5;
const MARGIN: f64 = 30.0;
/// A picture of few discs is not blown up to fill the page.
const LEAST_WIDTH: f64 = 520.0;
const LABEL_CHARS: usize = 16;

type Measure = (&'static str, &'static str, fn(&RankedPage) -> f64);
const MEASURES: [Measure; 3] = [
    ("authority", "Authority", |page| page.authority),
    ("pagerank", "PageRank", |page| page.pagerank),
    ("hub", "Hub", |page| page.hub),
];

struct Map<'a> {
    analysis: &'a Analysis,
    communities: &'a [Community],
    /// For each community, the places of the pages that have dots, the most authoritative first.
    dots: Vec<Vec<usize>>,
    /// The weight of the links between two communities, where the heaviest is 1.
    ties: [[f64; COLOURS.len()]; COLOURS.len()],
    discs: Vec<Disc>,
}

pub fn section(analysis: &Analysis) -> Option<Markup> {
    analysis.communities.first()?;
    let map = Map::new(analysis);
    let (all, shown) = (analysis.communities.len(), map.communities.len());
    Some(html! {
        p.intro {
            "Pages that link to each other form " (all) @if all == 1 { " community" } @else { " communities" }
            @if all > shown { "; these are the " (shown) " largest" }
            ". Each dot is a leading page, and the larger it is, the greater its authority: the more it is cited by good lists of links."
            span.screen { " Point at a dot, or tap it, to see its links." }
        }
        figure.map {
            fieldset.screen hidden {
                legend { "Size by" }
                @for (at, (key, name, _)) in MEASURES.iter().enumerate() {
                    label { input type="radio" name="measure" value=(key) checked[at == 0]; (name) }
                }
            }
            (map.picture())
            figcaption.screen aria-live="polite" {}
        }
        ol.legend { @for number in 0..shown { (map.legend(number)) } }
    })
}

impl<'a> Map<'a> {
    fn new(analysis: &'a Analysis) -> Self {
        let communities = &analysis.communities[..analysis.communities.len().min(COLOURS.len())];
        let pages: usize = communities.iter().map(|it| it.pages.len()).sum();
        let leaders = |community: &Community| {
            let share = (DOTS * community.pages.len()).div_ceil(pages);
            let mut places = community.pages.clone();
            let authority = |&place: &usize| analysis.pages[place].authority;
            places.sort_by(|one, other| authority(other).total_cmp(&authority(one)));
            places.truncate(share.max(LEAST_DOTS_PER_DISC));
            places
        };
        let dots: Vec<_> = communities.iter().map(leaders).collect();
        let mut ties = [[0.0; COLOURS.len()]; COLOURS.len()];
        for link in &analysis.edges {
            let ends = [link.from, link.to].map(|end| analysis.pages[end as usize].community);
            if let [Some(one), Some(other)] = ends
                && one != other
                && one.max(other) <= communities.len()
            {
                ties[one.max(other) - 1][one.min(other) - 1] += f64::from(link.weight);
            }
        }
        let heaviest = ties
            .as_flattened()
            .iter()
            .fold(f64::MIN_POSITIVE, |a, &b| a.max(b));
        ties.as_flattened_mut()
            .iter_mut()
            .for_each(|tie| *tie /= heaviest);
        let sizes: Vec<_> = dots.iter().map(Vec::len).collect();
        Self {
            discs: layout::place(&sizes, |later, earlier| ties[later][earlier]),
            analysis,
            communities,
            dots,
            ties,
        }
    }

    fn view_box(&self) -> String {
        let reach = |side: fn(&Disc) -> f64| {
            let ends = self.discs.iter().map(|disc| side(disc) + disc.radius);
            ends.fold(0.0, f64::max) + MARGIN
        };
        let (left, top) = (reach(|disc| -disc.x), reach(|disc| -disc.y));
        let (width, height) = (left + reach(|disc| disc.x), top + reach(|disc| disc.y));
        let spare = (LEAST_WIDTH - width).max(0.0);
        format!(
            "{:.0} {:.0} {:.0} {height:.0}",
            -left - spare / 2.0,
            -top,
            width + spare
        )
    }

    fn picture(&self) -> Markup {
        let mut cited: HashMap<usize, Vec<String>> = HashMap::default();
        cited.extend(self.dots.iter().flatten().map(|&place| (place, Vec::new())));
        for link in &self.analysis.edges {
            if cited.contains_key(&(link.to as usize))
                && let Some(targets) = cited.get_mut(&(link.from as usize))
            {
                targets.push(format!("page-{}", link.to));
            }
        }
        let shown = || cited.keys().map(|&place| &self.analysis.pages[place]);
        let greatest = MEASURES.map(|(.., of)| shown().map(of).fold(f64::MIN_POSITIVE, f64::max));
        html! {
            svg viewBox=(self.view_box()) role="group" aria-label="Map of the communities" {
                @for (later, one) in self.discs.iter().enumerate() {
                    @for (other, tie) in self.discs.iter().zip(self.ties[later]).filter(|&(_, tie)| tie > 0.0) {
                        line.tie x1=(round(one.x)) y1=(round(one.y)) x2=(round(other.x)) y2=(round(other.y))
                            stroke-width=(round(0.5 + 14.0 * tie)) {}
                    }
                }
                @for (disc, colour) in self.discs.iter().zip(COLOURS) {
                    circle.disc cx=(round(disc.x)) cy=(round(disc.y)) r=(round(disc.radius)) style={ "--own:" (colour) } {}
                }
                g.citations {}
                @for (number, disc) in self.discs.iter().enumerate() {
                    g fill=(COLOURS[number]) {
                        @for (at, place) in self.dots[number].iter().enumerate() {
                            (self.dot(*place, disc.dot(at), greatest, &cited[place]))
                        }
                        @let term = self.communities[number].terms.first().map_or("", String::as_str);
                        text x=(round(disc.x)) y=(round(disc.y + disc.radius + 18.0)) {
                            (number + 1) " " @if term.chars().count() <= LABEL_CHARS { (term) }
                        }
                    }
                }
            }
        }
    }

    fn dot(
        &self,
        place: usize,
        (x, y): (f64, f64),
        greatest: [f64; 3],
        cited: &[String],
    ) -> Markup {
        let page = &self.analysis.pages[place];
        let radii: [_; 3] = std::array::from_fn(|at| {
            let share = MEASURES[at].2(page) / greatest[at];
            round(LEAST_RADIUS + (0.78 * SPACING - LEAST_RADIUS) * share.sqrt())
        });
        html! {
            circle.dot id={ "page-" (place) } cx=(round(x)) cy=(round(y)) r=(radii[0]) tabindex="0"
                data-authority=(radii[0]) data-pagerank=(radii[1]) data-hub=(radii[2])
                data-url=(page.url) data-cites=(cited.join(" "))
                data-facts={ (page.site) " · cited by " (count(page.votes.into(), "page")) } {
                title { @if page.title.is_empty() { (legible(&page.url)) } @else { (page.title) } }
            }
        }
    }

    fn legend(&self, number: usize) -> Markup {
        let community = &self.communities[number];
        let sites = community.sites.iter().take(LEADERS);
        let sites: Vec<_> = sites.map(|site| site.name.as_str()).collect();
        html! {
            li style={ "--own:" (COLOURS[number]) } {
                h3 { bdi { (community.description) } }
                p.soft { (count(community.pages.len() as u64, "page")) " · " (sites.join(", ")) }
                ul {
                    @for page in self.dots[number].iter().take(LEADERS).map(|&place| &self.analysis.pages[place]) {
                        li { (titled(&page.url, &page.title)) }
                    }
                }
            }
        }
    }
}

fn round(length: f64) -> f64 {
    (10.0 * length).round() / 10.0
}

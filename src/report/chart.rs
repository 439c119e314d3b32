//! The harvest rate over time.

use maud::{Markup, html};

use super::findings::Findings;
use super::summary::percent;
use crate::pile::phrases::{self, count, grouped};

const MOST_BARS: usize = 40;
const LEAST_PAGES_PER_BAR: usize = 10;

pub fn section(found: &Findings<'_>) -> Option<Markup> {
    let history = &found.history;
    let (&(start, _), &(end, _)) = (history.first()?, history.last()?);
    found.topic.as_ref()?;
    let bars = (history.len() / LEAST_PAGES_PER_BAR).clamp(1, MOST_BARS);
    let edge = |bar: usize| bar * history.len() / bars;
    let rate = |pages: &[(u64, bool)]| {
        pages.iter().filter(|&&(_, is_find)| is_find).count() as f64 / pages.len() as f64
    };
    let height = |share: f64| format!("height:{:.1}%", 100.0 * share);
    let (overall, latest) = (
        rate(history),
        rate(&history[edge(bars - bars.div_ceil(4))..]),
    );
    Some(html! {
        p.intro {
            "The share of the pages read that were on the topic, in the order of reading. It is "
            (percent(overall)) " over all" @if bars >= 4 { ", and " (percent(latest)) " in the last quarter" }
            "." @if latest < overall / 2.0 { " A fall like this suggests that few pages are left within reach." }
        }
        figure.chart {
            div.scale { @for share in [1.0, 0.75, 0.5, 0.25, 0.0] { span { (percent(share)) } } }
            div.bars role="img" aria-label="Harvest rate over time" {
                @for bar in 0..bars {
                    @let pages = &history[edge(bar)..edge(bar + 1)];
                    i style=(height(rate(pages))) title={
                        (percent(rate(pages))) " of pages " (grouped(edge(bar) as u64 + 1)) " to "
                        (grouped(edge(bar + 1) as u64)) ", from " (phrases::date(pages[0].0))
                    } {}
                }
                b style=(height(overall)) { span { "over all" } }
            }
            figcaption {
                span { "First page" br; (phrases::date(start)) }
                span { (count(history.len() as u64, "page")) br; (phrases::date(end)) }
            }
        }
    })
}

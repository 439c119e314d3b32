//! What the harvest is about: its clusters, and the ontology that it was gathered by.

use anyhow::Result;
use maud::{Markup, html};

use super::findings::Findings;
use super::pages::title;
use crate::ontology::{ConceptId, Ontology};
use crate::pile::phrases::count;

const SHOWN_TERMS: usize = 8;
const SHOWN_PAGES: usize = 4;
const SHOWN_CONCEPTS: usize = 30;
const SHOWN_NEIGHBOURS: usize = 5;

pub fn clusters(found: &Findings<'_>) -> Result<Option<Markup>> {
    let clusters = &found.clustering.clusters;
    let Some(largest) = clusters.first() else {
        return Ok(None);
    };
    Ok(Some(html! {
        p.intro { "Clusters of pages that use the same words. The first page of each is its most typical." }
        div.cards {
            @for cluster in clusters {
                @let language = &cluster.representative.language;
                @let heading = cluster.heading();
                @let terms = cluster.terms.iter().filter(|term| !heading.contains(*term));
                @let terms: Vec<_> = terms.take(SHOWN_TERMS).map(String::as_str).collect();
                article {
                    h3 lang=(language) { bdi { (heading) } }
                    p.size {
                        i style={ "width:" (65 * cluster.members.len() / largest.members.len()) "%" } {}
                        span { (count(cluster.members.len() as u64, "page")) }
                    }
                    p.soft lang=(language) dir="auto" { (terms.join(" · ")) }
                    ul { @for page in found.pages(cluster.members.iter().copied(), SHOWN_PAGES)? { li { (title(&page)) } } }
                }
            }
        }
    }))
}

pub fn ontology(found: &Findings<'_>) -> Result<Option<Markup>> {
    let Some(topic) = &found.topic else {
        return Ok(None);
    };
    let ontology = topic.decompile()?;
    let narrower = ontology.narrower();
    let weighty = ontology
        .entries()
        .filter(|(_, it)| it.is_in_topic() && it.weight > 0.0);
    let mut weighty: Vec<_> = weighty.map(|(id, concept)| (id, concept.weight)).collect();
    let concepts = weighty.len();
    // Where weights are equal, as in a thesaurus, the heads of branches come first.
    let breadth = |id: ConceptId| narrower[id.index()].len();
    weighty.sort_by(|one, other| {
        other
            .1
            .total_cmp(&one.1)
            .then(breadth(other.0).cmp(&breadth(one.0)))
    });
    weighty.truncate(SHOWN_CONCEPTS);
    Ok(Some(html! {
        p.intro {
            "Pages were judged by an ontology of " (count(concepts as u64, "concept")) "."
            @if concepts > SHOWN_CONCEPTS { " These are the weightiest." }
        }
        ul.ontology lang=(ontology.language) {
            @for &(id, weight) in &weighty {
                li {
                    p {
                        bdi { (ontology.name(id)) }
                        i title={ "Weight " (weight) } style={ "--share:" ((100.0 * weight / weighty[0].1).round()) "%" } {}
                    }
                    (neighbours(&ontology, id, &narrower[id.index()]))
                }
            }
        }
    }))
}

fn neighbours(ontology: &Ontology, id: ConceptId, narrower: &[ConceptId]) -> Markup {
    let concept = &ontology.concepts[id.index()];
    let names = |ids: &[ConceptId]| ids.iter().map(|&id| ontology.name(id)).collect();
    let labels = concept.labels.iter().map(|label| label.text.as_str());
    let related = ontology.relations.iter().filter(|it| it.from == id);
    let lines: [(_, Vec<_>); 4] = [
        (
            "also",
            labels.filter(|&text| text != ontology.name(id)).collect(),
        ),
        ("under", names(&concept.broader)),
        ("includes", names(narrower)),
        (
            "goes with",
            related.map(|it| ontology.name(it.to)).collect(),
        ),
    ];
    html! {
        @for (word, names) in lines.iter().filter(|(_, names)| !names.is_empty()) {
            p.soft {
                em lang="en" { (word) } " " bdi { (names[..names.len().min(SHOWN_NEIGHBOURS)].join(", ")) }
                @if names.len() > SHOWN_NEIGHBOURS { ", …" }
            }
        }
    }
}

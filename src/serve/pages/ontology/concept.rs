//! One concept: a drawing of its neighbours, and the forms that change it.

use maud::{Markup, html};

use super::overview;
use super::tree::Tree;
use crate::ontology::{ConceptId, LabelKind};
use crate::serve::pages::frame::hidden;
use crate::thesaurus::edit::{Standing, definition};
use crate::thesaurus::{Bond, Finding, Tie};

/// The drawing shows so many concepts below, and as many beside.
const DRAWN_NEIGHBOURS: usize = 12;
const SHOWN_FINDINGS: usize = 5;
const OFFERED_RELATIONS: usize = 100;

struct Panel<'a> {
    tree: &'a Tree<'a>,
    id: ConceptId,
    seen: u64,
    ties: Vec<Tie>,
}

pub fn panel(tree: &Tree, id: ConceptId, findings: &[Finding]) -> Markup {
    let panel = Panel {
        tree,
        id,
        seen: tree.draft.fingerprint(id),
        ties: Tie::all_of(tree.ontology, id),
    };
    let own = findings.iter().filter(|it| it.concepts.contains(&id));
    html! {
        (panel.drawing())
        @for finding in own.take(SHOWN_FINDINGS) { (overview::finding(tree, finding)) }
        @if !tree.is_in_branch(id) { p.soft { "It lies outside the branches that the harvest follows." } }
        div.fields {
            h3 { "Name" } div { (panel.name()) }
            h3 { "Synonyms" } div { (panel.labels()) }
            h3 { "Place" } div { (panel.place()) }
            h3 { "Links" } div { (panel.links()) }
            h3 { "Weight" } div { (panel.weight()) }
            h3 { "Definition" } div { (panel.definition()) }
            h3 { "Delete" } div { (panel.deletion()) }
        }
        @if let Some(iri) = &tree.ontology.concepts[id.index()].iri { p.soft { (iri) } }
    }
}

impl Panel<'_> {
    /// `seen` lets the server tell whether the concept has changed since this page was made.
    fn form(&self, class: &str, action: &str, content: Markup) -> Markup {
        html! {
            form class=(class) method="post" action="/ontology/change" {
                (hidden("do", action)) (hidden("concept", self.tree.key(self.id))) (hidden("seen", self.seen))
                (content)
            }
        }
    }

    fn drawing(&self) -> Markup {
        let (tree, id) = (self.tree, self.id);
        let (above, beside): (Vec<_>, Vec<_>) =
            self.ties.iter().partition(|tie| tie.bond == Bond::Broader);
        let below = tree.children(id);
        let more = |count: usize| {
            html! {
                @if count > DRAWN_NEIGHBOURS { li { span.soft { "+" (count - DRAWN_NEIGHBOURS) } } }
            }
        };
        html! {
            figure.map aria-label="The concept and its neighbours" {
                div.lineage {
                    @if !above.is_empty() { ul.above { @for tie in &above { li { (tree.node(tie.to, None)) } } } }
                    h2.centre { (tree.node(id, None)) }
                    @if !below.is_empty() {
                        ul.below {
                            @for &child in below.iter().take(DRAWN_NEIGHBOURS) { li { (tree.node(child, Some(id))) } }
                            (more(below.len()))
                        }
                    }
                }
                @if !beside.is_empty() {
                    ul.beside {
                        @for tie in beside.iter().take(DRAWN_NEIGHBOURS) {
                            @let is_outward = tie.from == id;
                            li {
                                span.arrow { @if !is_outward { "← " } bdi { (tie.bond.words()) } @if is_outward { " →" } }
                                (tree.node(if is_outward { tie.to } else { tie.from }, None))
                            }
                        }
                        (more(beside.len()))
                    }
                }
            }
        }
    }

    fn name(&self) -> Markup {
        self.form("row", "rename", html! {
            input name="text" value=(self.tree.ontology.name(self.id)) dir="auto" aria-label="Name" required;
            button { "Rename" }
            label.soft.whole { input type="checkbox" name="keep"; " Keep the old name as a synonym" }
        })
    }

    fn labels(&self) -> Markup {
        let ontology = self.tree.ontology;
        let concept = &ontology.concepts[self.id.index()];
        let name = concept.label(&ontology.language);
        let labels = concept.labels.iter().enumerate();
        let chips = html! {
            @for (at, label) in labels.filter(|(_, label)| !name.is_some_and(|name| std::ptr::eq(name, *label))) {
                span.chip {
                    bdi lang=(label.language) { (label.text) }
                    @if label.language != ontology.language && !label.language.is_empty() { small { (label.language) } }
                    @if label.kind == LabelKind::Hidden { small { "hidden" } }
                    button.remove name="at" value=(at) aria-label={ "Remove " (label.text) } { "×" }
                }
            }
        };
        html! {
            (self.form("chips", "remove-label", chips))
            (self.form("row", "add-label", html! {
                input name="text" dir="auto" aria-label="New synonym" placeholder="Another name" required;
                input.short name="language" aria-label="Its language" title="A language tag, such as en, de or zh"
                    placeholder=(name.map(|it| &*it.language).filter(|it| !it.is_empty()).unwrap_or("lang"));
                button { "Add" }
            }))
        }
    }

    fn place(&self) -> Markup {
        html! {
            (self.form("row", "add", html! {
                input name="text" dir="auto" aria-label="New narrower concept" placeholder="A new concept below this one" required;
                button { "Add" }
            }))
            (self.form("row", "move", html! {
                input name="other" list="names" autocomplete="off" dir="auto" aria-label="Move under"
                    placeholder="Move under… (empty: to the top)";
                button { "Move" }
            }))
        }
    }

    fn links(&self) -> Markup {
        let (tree, id) = (self.tree, self.id);
        let lines = html! {
            @for (at, tie) in self.ties.iter().enumerate() {
                div.line {
                    span {
                        @if tie.from != id { (tree.node(tie.from, None)) " " }
                        bdi.soft { (tie.bond.words()) } " "
                        @if tie.from == id { (tree.node(tie.to, None)) } @else { span.soft { "this" } }
                    }
                    button.remove name="at" value=(at) aria-label={ "Remove " (tie.sentence(tree.ontology)) } { "×" }
                }
            }
        };
        let kinds = tree.ontology.relation_types.iter().take(OFFERED_RELATIONS);
        html! {
            (self.form("lines", "untie", lines))
            (self.form("row", "tie", html! {
                input name="bond" list="bonds" autocomplete="off" dir="auto" aria-label="Kind of link"
                    placeholder=(Bond::Related.words());
                input name="other" list="names" autocomplete="off" dir="auto" aria-label="Linked concept"
                    placeholder="Another concept" required;
                button { "Link" }
            }))
            datalist #bonds {
                @for bond in Bond::BUILT_IN { option value=(bond.words()) {} }
                @for kind in kinds.filter(|kind| kind.name != "related") { option value=(kind.name) {} }
            }
        }
    }

    fn weight(&self) -> Markup {
        let standing = Standing::of(self.tree.ontology, self.id);
        let weight = match standing {
            Standing::Topic(weight) => weight,
            _ => 1.0,
        };
        self.form("row", "stand", html! {
            select name="standing" aria-label="How it counts" {
                option value="topic" selected[matches!(standing, Standing::Topic(_))] { "Counts for the topic" }
                option value="background" selected[standing == Standing::Background] { "Background only" }
                option value="against" selected[standing == Standing::Against] { "Counts against it" }
            }
            input.short name="weight" value=(weight) inputmode="decimal" aria-label="Weight";
            button { "Set" }
        })
    }

    fn definition(&self) -> Markup {
        let text = definition(self.tree.ontology, self.id).map_or("", |(_, text)| text);
        self.form(
            "row",
            "define",
            html! {
                textarea name="text" rows="2" dir="auto" aria-label="Definition" { (text) }
                button { "Save" }
            },
        )
    }

    fn deletion(&self) -> Markup {
        let has_children = !self.tree.children(self.id).is_empty();
        self.form(
            "row",
            "delete",
            html! {
                button.alarm { "Delete this concept" }
                @if has_children {
                    button.alarm name="branch" value="1" { "Delete it with all below" }
                }
            },
        )
    }
}

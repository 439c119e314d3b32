//! What stands beside the tree while no concept is chosen: the check, and the ontology as a file.

use maud::{Markup, html};

use super::tree::Tree;
use crate::pile::phrases::{count, grouped};
use crate::serve::pages::frame::{hidden, sentence};
use crate::steward::editor::MAX_EDITED_BYTES;
use crate::thesaurus::Finding;

/// The files on offer, each with what it is.
pub const EXPORTS: [(&str, &str); 4] = [
    ("ontology.ttl", "Turtle"),
    ("ontology.rdf", "RDF/XML"),
    ("ontology.txt", "Text"),
    ("ontology.csv", "Spreadsheet"),
];
/// Of each kind.
const SHOWN_FINDINGS: usize = 25;
const LINKED_CONCEPTS: usize = 6;

/// The check in a few words.
pub fn verdict(findings: &[Finding]) -> Markup {
    let errors = findings.partition_point(|finding| finding.fault.is_error()) as u64;
    let warnings = findings.len() as u64 - errors;
    html! {
        span.state.alarm[errors > 0].sound[errors == 0] {
            @if errors == 0 { "Consistent" } @else { (count(errors, "error")) }
            @if warnings > 0 { ", " (count(warnings, "warning")) }
        }
    }
}

pub fn panel(tree: &Tree, findings: &[Finding]) -> Markup {
    let vocabulary = &tree.draft.vocabulary;
    let total = tree.subjects().count() as u64;
    let in_topic = tree.subjects().filter(|&id| tree.is_in_topic(id)).count() as u64;
    html! {
        h2 { (count(total, "concept")) @if in_topic < total { ", " (grouped(in_topic)) " in the topic" } }
        p.soft {
            @match (&vocabulary.ontology, total) {
                (None, 0) => "The harvest has no topic yet. Add a concept, or import a thesaurus.",
                (None, _) => "This is what haypile has learned from your examples and terms. With your first edit it becomes an ontology of your own.",
                (Some(_), _) => "Choose a concept to edit it. Examples, marks and accepted suggestions add to what you see here.",
            }
            " A running crawl takes up each change, and scores its pages anew."
        }
        @if !vocabulary.branches.is_empty() { p.soft { "The harvest follows: " bdi { (vocabulary.branches.join(", ")) } } }
        form.row method="post" action="/ontology/change" {
            input name="text" dir="auto" aria-label="New top concept" placeholder="A new concept at the top" required;
            button name="do" value="add" { "Add" }
        }
        h3 #check { "Consistency check" }
        @if findings.is_empty() { p.soft { "No cycles, clashes, orphans, dangling references or broken axioms." } }
        @for kind in findings.chunk_by(|one, other| one.fault == other.fault) { (of_one_kind(tree, kind)) }
        @if !vocabulary.dropped.is_empty() {
            h3 { "Not learned again" }
            p.soft { "You took these out, so examples and terms do not bring them back." }
            form.chips method="post" action="/ontology/change" {
                (hidden("do", "readmit"))
                @for name in &vocabulary.dropped {
                    span.chip { bdi { (name) } button.remove name="text" value=(name) aria-label={ "Allow " (name) " again" } { "×" } }
                }
            }
        }
        h3 { "As a file" }
        @if total > 0 {
            p.facts {
                span { a href="/ontology/drawing" { "Drawing" } }
                @for (name, form) in EXPORTS { span { a href={ "/ontology/export/" (name) } { (form) } } }
            }
        }
        p.soft { "SKOS, OWL, a spreadsheet or a list of terms can take this ontology’s place." }
        label.button { "Import a file…" input #import type="file" data-version=(tree.draft.version) data-limit=(MAX_EDITED_BYTES); }
    }
}

fn of_one_kind(tree: &Tree, findings: &[Finding]) -> Markup {
    let fault = findings[0].fault;
    html! {
        details.findings open[fault.is_error()] {
            summary {
                span.alarm[fault.is_error()] { @if fault.is_error() { "Error" } @else { "Warning" } }
                ": " (fault.words()) span.count { (grouped(findings.len() as u64)) }
            }
            @for finding in findings.iter().take(SHOWN_FINDINGS) { (self::finding(tree, finding)) }
            @if findings.len() > SHOWN_FINDINGS {
                p.soft { code { "haypile ontology check --all" } " lists the rest." }
            }
        }
    }
}

/// A finding, with links to the concepts at fault.
pub fn finding(tree: &Tree, finding: &Finding) -> Markup {
    let known = finding.concepts.iter();
    let known = known.filter(|id| id.index() < tree.ontology.concepts.len());
    html! {
        p.finding.alarm[finding.fault.is_error()] {
            bdi { (sentence(&finding.message)) }
            @for &id in known.take(LINKED_CONCEPTS) { " " (tree.node(id, None)) }
        }
    }
}

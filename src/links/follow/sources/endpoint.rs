//! Mirrors a SPARQL endpoint, or what a query takes from it, by reading it whole each time.

use anyhow::{Context, Result};
use oxrdf::{Term, TripleRef};

use super::Pull;
use super::dump::ensure_not_emptied;
use crate::links::follow::mirror::Step;
use crate::links::sparql::{Endpoint, Row, is_construct};
use crate::progress::Progress;

const EVERYTHING: &str = "SELECT ?s ?p ?o WHERE { ?s ?p ?o }";
const COUNT: &str = "SELECT (COUNT(*) AS ?count) WHERE { ?s ?p ?o }";
/// Up to this size, everything is first asked for at once. That spares the server a sort for each
/// page, and the labels of blank nodes hold only within one reply.
const MAX_UNPAGED_TRIPLES: u64 = 5_000_000;

pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let address = pull.source.plan.address.without(&["query"]);
    let endpoint = Endpoint::new(address.url, address.reach);
    let (mut step, received, is_whole) = match &pull.source.plan.query {
        Some(query) => ask(pull, &endpoint, query).map(|(step, count)| (step, count, true))?,
        None => everything(pull, &endpoint)?,
    };
    ensure_not_emptied(pull, received)?;
    if !is_whole {
        let warning =
            "it changed while it was read, or holds some back; nothing is removed this time";
        pull.warnings.add(warning.into());
    }
    step.settle(is_whole)?;
    step.declare_filled()?;
    step.commit(&())
}

fn everything<'a>(pull: &mut Pull<'a>, endpoint: &Endpoint) -> Result<(Step<'a>, u64, bool)> {
    let expected = count(pull, endpoint)?;
    if expected <= MAX_UNPAGED_TRIPLES {
        let mut staging = Staging::new(pull.mirror.step(pull.source)?, pull.progress);
        let courier = &mut pull.client.patient_courier()?;
        let received = endpoint.select_once(courier, EVERYTHING, |row| staging.take_row(row));
        if received.is_ok_and(|received| received == expected) {
            return Ok((staging.step, expected, true));
        }
    }
    let (step, received) = ask(pull, endpoint, EVERYTHING)?;
    Ok((
        step,
        received,
        received == expected && received == count(pull, endpoint)?,
    ))
}

fn ask<'a>(pull: &mut Pull<'a>, endpoint: &Endpoint, query: &str) -> Result<(Step<'a>, u64)> {
    let mut staging = Staging::new(pull.mirror.step(pull.source)?, pull.progress);
    let courier = &mut pull.client.courier;
    match is_construct(query) {
        true => endpoint.construct(courier, query, |triple| staging.take(triple))?,
        false => drop(endpoint.select(courier, query, |row| staging.take_row(row))?),
    }
    Ok((staging.step, staging.count))
}

fn count(pull: &mut Pull<'_>, endpoint: &Endpoint) -> Result<u64> {
    let mut count = None;
    endpoint.select_once(&mut pull.client.courier, COUNT, |row| {
        if let Some(Term::Literal(number)) = row.get("count") {
            count = number.value().parse().ok();
        }
        Ok(())
    })?;
    count.context("the endpoint does not count its triples; give it a --query")
}

struct Staging<'a, 'p> {
    step: Step<'a>,
    progress: &'p mut Progress,
    count: u64,
}

impl<'a, 'p> Staging<'a, 'p> {
    fn new(step: Step<'a>, progress: &'p mut Progress) -> Self {
        Self {
            step,
            progress,
            count: 0,
        }
    }

    fn take(&mut self, triple: TripleRef<'_>) -> Result<()> {
        self.count += 1;
        self.progress.advance("reading triples", self.count, None);
        self.step.stage(triple)
    }

    fn take_row(&mut self, row: &Row) -> Result<()> {
        let triple = || {
            let subject = match row.get("s")? {
                Term::NamedNode(node) => oxrdf::NamedOrBlankNodeRef::from(node),
                Term::BlankNode(node) => node.into(),
                Term::Literal(_) => return None,
            };
            let Term::NamedNode(predicate) = row.get("p")? else {
                return None;
            };
            Some(TripleRef::new(subject, predicate, row.get("o")?))
        };
        self.take(triple().context("a row is no triple: a SELECT must give ?s, ?p and ?o")?)
    }
}

//! The moves as SPARQL 1.1 Update, for data that lives in a store.

use std::io::{self, Write};

use super::moves::Moves;

/// Keeps each operation's `VALUES` block short.
const MOVES_PER_OPERATION: usize = 500;

/// Writes one request that replaces each old IRI wherever it stands in a triple, in the default
/// graph and in every named one. Gives the numbers of moves written, and left out for not being
/// between valid IRIs: a store would refuse the whole request for one of those.
pub fn write_update(moves: &Moves, out: &mut dyn Write) -> io::Result<[usize; 2]> {
    let is_valid =
        |&(from, to): &(&str, &str)| [from, to].iter().all(|&iri| oxiri::Iri::parse(iri).is_ok());
    let (pairs, invalid): (Vec<_>, Vec<_>) = moves.pairs().into_iter().partition(is_valid);
    let mut separator = "";
    for batch in pairs.chunks(MOVES_PER_OPERATION) {
        let values: String = batch
            .iter()
            .map(|(from, to)| format!("    (<{from}> <{to}>)\n"))
            .collect();
        // Named graphs go first, since some stores' default graph is the union of them.
        for graph in ["GRAPH ?g { @ }", "@"] {
            for pattern in ["@ ?p ?o", "?s @ ?o", "?s ?p @"] {
                let [old, new] =
                    ["?old", "?new"].map(|name| graph.replace('@', &pattern.replace('@', name)));
                write!(out, "{separator}DELETE {{ {old} }}\nINSERT {{ {new} }}\n")?;
                write!(
                    out,
                    "WHERE {{\n  VALUES (?old ?new) {{\n{values}  }}\n  {old}\n}}"
                )?;
                separator = " ;\n\n";
            }
        }
    }
    writeln!(out)?;
    Ok([pairs.len(), invalid.len()])
}

//! Names blank nodes after what is said of them.
//!
//! Their labels differ from one download to the next, and would look like changes. Each node gets
//! a colour from its edges, and then from its neighbours' colours. Nodes of one colour are numbered,
//! so the graph keeps its shape whatever happens.

use anyhow::Result;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use xxhash_rust::xxh3::xxh3_64;

/// What lies further from a node than so many edges has no part in its name.
const ROUNDS: i64 = 4;

pub fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    // Short enough that the sum over a node's edges cannot overflow.
    Ok(
        connection.create_scalar_function("shade", 1, flags, |call| {
            Ok((xxh3_64(call.get::<String>(0)?.as_bytes()) >> 28) as i64)
        })?,
    )
}

/// Moves the triples of `staged_blanks` to `staged`, under their lasting labels.
pub fn relabel(connection: &Connection) -> Result<()> {
    let seen_as = |end: &str| {
        format!(
            "iif({end} GLOB '_:*',
                coalesce((SELECT colour FROM colours WHERE round = ?1 - 1 AND label = {end}), ''), {end})"
        )
    };
    let colour = format!(
        "INSERT INTO colours SELECT ?1, label, sum(shade(edge)) FROM (
            SELECT subject AS label, '>' || predicate || {} AS edge FROM staged_blanks WHERE subject GLOB '_:*'
            UNION ALL
            SELECT object, '<' || predicate || {} FROM staged_blanks WHERE object GLOB '_:*'
         ) GROUP BY label",
        seen_as("object"),
        seen_as("subject"),
    );
    for round in 1..=ROUNDS {
        connection.execute(&colour, [round])?;
    }
    connection.execute(
        "INSERT INTO colours SELECT -1, label,
            printf('_:b%xn%d', colour, row_number() OVER (PARTITION BY colour ORDER BY label))
         FROM colours WHERE round = ?",
        [ROUNDS],
    )?;
    Ok(connection.execute_batch(
        "INSERT INTO staged SELECT
            coalesce((SELECT colour FROM colours WHERE round = -1 AND label = subject), subject),
            predicate,
            coalesce((SELECT colour FROM colours WHERE round = -1 AND label = object), object)
         FROM staged_blanks;
         DELETE FROM staged_blanks;
         DELETE FROM colours;",
    )?)
}

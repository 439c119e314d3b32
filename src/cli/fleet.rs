//! The fleet, as `haypile status` shows it.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::output::printable;
use super::phrases::{self, count, grouped, size};
use crate::fleet::Card;
use crate::steward::Fleet;

pub fn record(fleet: &Fleet) -> Value {
    let boards = (1..)
        .zip(&fleet.roll.boards)
        .map(|(number, board): (u16, _)| {
            let card = board.card;
            json!({
                "shard": number,
                "state": board.state(),
                "running": board.is_connected,
                "updated": card.map(|it| phrases::moment(it.time)),
                "pages": card.map(|it| it.pages),
                "relevant": card.map(|it| it.relevant),
                "stored": card.map(|it| it.stored),
                "archived_bytes": card.map(|it| it.archived_bytes),
                "waiting": card.map(|it| it.waiting),
                "outbox": board.links_owed,
            })
        });
    json!({
        "shard": fleet.roll.shard.to_string(),
        "server": fleet.server,
        "server_error": fleet.error,
        "pages": fleet.total(|it| it.pages),
        "relevant": fleet.total(|it| it.relevant),
        "stored": fleet.total(|it| it.stored),
        "archived_bytes": fleet.total(|it| it.archived_bytes),
        "boards": boards.collect::<Vec<_>>(),
    })
}

pub fn write(fleet: &Fleet, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "\nFleet         {} read, {} on topic, {} stored, {}\nThis board    shard {}; the others {}\n",
        count(fleet.total(|it| it.pages), "page"),
        grouped(fleet.total(|it| it.relevant)),
        grouped(fleet.total(|it| it.stored)),
        size(fleet.total(|it| it.archived_bytes)),
        fleet.roll.shard,
        printable(&fleet.source()),
    )?;
    let mut line = |shard: &str, state: &str, figures: [String; 5], date: &str| {
        let figures = figures.map(|figure| format!("{figure:>11}")).concat();
        let line = format!("{shard:>5}  {state:<16}{figures}  {date}");
        writeln!(out, "{}", line.trim_end())
    };
    let headings = ["READ", "ON TOPIC", "STORED", "WAITING", "OUTBOX"];
    line("SHARD", "STATE", headings.map(String::from), "AS OF")?;
    for (number, board) in (1..).zip(&fleet.roll.boards) {
        let figure = |of: fn(Card) -> u64| board.card.map(of).map(grouped).unwrap_or_default();
        let figures = [
            figure(|it| it.pages),
            figure(|it| it.relevant),
            figure(|it| it.stored),
            figure(|it| it.waiting),
            grouped(board.links_owed),
        ];
        let date = board.card.map(|it| phrases::date(it.time));
        let state = board.state().replace('_', " ");
        line(&grouped(number), &state, figures, &date.unwrap_or_default())?;
    }
    Ok(())
}

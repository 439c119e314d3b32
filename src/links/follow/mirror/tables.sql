CREATE TABLE sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    is_for_others INTEGER NOT NULL,
    plan TEXT NOT NULL,
    interval_s INTEGER NOT NULL,
    cursor TEXT,
    -- Until the first pull is through, what comes is the starting state, and no change.
    is_filled INTEGER NOT NULL DEFAULT 0,
    triples INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    tried INTEGER NOT NULL DEFAULT 0,
    pulled INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    UNIQUE (name, is_for_others)
);

-- Each term as N-Triples spells it.
CREATE TABLE triples (
    source INTEGER NOT NULL, subject TEXT NOT NULL, predicate TEXT NOT NULL, object TEXT NOT NULL,
    PRIMARY KEY (source, subject, predicate, object)
) WITHOUT ROWID;
CREATE INDEX pages ON triples (source, object) WHERE predicate = '<urn:haypile:terms:address>';

-- The entries and records that have been met. `pulled` and `seen` are the first and the last round.
CREATE TABLE items (
    source INTEGER NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL DEFAULT 0,
    print INTEGER NOT NULL DEFAULT 0, pulled INTEGER, seen INTEGER NOT NULL,
    PRIMARY KEY (source, id)
) WITHOUT ROWID;

-- A feed is read from its newest entry, and applied from its oldest.
CREATE TABLE waiting (
    place INTEGER PRIMARY KEY, source INTEGER NOT NULL, time INTEGER NOT NULL, entry TEXT NOT NULL
);
CREATE INDEX waiting_in_order ON waiting (source, time, place DESC);

-- Events on their way to the pile's log, or kept for subscribers.
CREATE TABLE news (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL, event TEXT NOT NULL
);
CREATE INDEX news_by_source ON news (source, sequence);

-- Where the pile's log ended before news was added to it, until that news is struck off here.
CREATE TABLE handover (log_end INTEGER NOT NULL);

-- The events that others have announced, so that none is taken twice.
CREATE TABLE announced (
    source INTEGER NOT NULL, print BLOB NOT NULL, PRIMARY KEY (source, print)
) WITHOUT ROWID;

-- The rest is empty between transactions.

CREATE TABLE delta (
    subject TEXT NOT NULL, predicate TEXT NOT NULL, object TEXT NOT NULL, sign INTEGER NOT NULL,
    PRIMARY KEY (subject, predicate, object)
) WITHOUT ROWID;

CREATE TABLE staged (
    subject TEXT NOT NULL, predicate TEXT NOT NULL, object TEXT NOT NULL,
    PRIMARY KEY (subject, predicate, object)
) WITHOUT ROWID;

CREATE TABLE staged_blanks (
    subject TEXT NOT NULL, predicate TEXT NOT NULL, object TEXT NOT NULL,
    PRIMARY KEY (subject, predicate, object)
) WITHOUT ROWID;

CREATE TABLE colours (
    round INTEGER NOT NULL, label TEXT NOT NULL, colour NOT NULL, PRIMARY KEY (round, label)
) WITHOUT ROWID;

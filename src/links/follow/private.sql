CREATE TABLE tokens (origin TEXT PRIMARY KEY, token TEXT NOT NULL);

CREATE TABLE allowed (host TEXT PRIMARY KEY);

-- Our subscriptions at hubs and at other nodes. The id ends the callback's URL.
CREATE TABLE leases (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,
    hub TEXT NOT NULL,
    is_node INTEGER NOT NULL,
    callback TEXT NOT NULL,
    secret TEXT NOT NULL,
    is_wanted INTEGER NOT NULL DEFAULT 1,
    expires INTEGER,
    due INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    problem TEXT
);

-- What hubs have pushed, until it has been applied. An empty body only says to pull.
CREATE TABLE pushes (place INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, body BLOB NOT NULL);

-- Others' subscriptions here. What follows the cursor is still to be delivered.
CREATE TABLE subscribers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    callback TEXT NOT NULL,
    scope TEXT NOT NULL,
    secret TEXT NOT NULL,
    expires INTEGER NOT NULL,
    cursor INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    due INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    UNIQUE (callback, scope)
);

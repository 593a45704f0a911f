-- The tables that episodes, workspaces and completions share. Times are Unix seconds.

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    log TEXT NOT NULL,
    setup TEXT NOT NULL,   -- JSON: what must be the same when the run is opened again
    labels TEXT NOT NULL,  -- JSON object
    state TEXT,            -- JSON: the driver's checkpoint
    outcome TEXT,          -- NULL while unfinished
    decision TEXT,
    revision INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
);

CREATE TABLE messages (
    log TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    run TEXT,
    key TEXT,
    chat_id TEXT,
    parent INTEGER,
    author_type TEXT NOT NULL,
    author_id TEXT,        -- for a system author, its kind
    author_label TEXT,
    aside TEXT,            -- JSON list of members; NULL for a row that the whole desk reads
    content TEXT NOT NULL,
    created_at REAL NOT NULL,
    PRIMARY KEY (log, sequence)
) WITHOUT ROWID;
CREATE UNIQUE INDEX messages_by_key ON messages (log, key) WHERE key IS NOT NULL;

CREATE TABLE turns (
    run TEXT NOT NULL,
    number INTEGER NOT NULL,
    round INTEGER NOT NULL,
    seat TEXT NOT NULL,
    phase TEXT NOT NULL,
    visibility TEXT,
    reason TEXT,
    status TEXT NOT NULL,
    error TEXT,
    sequence INTEGER,      -- the row that the reply became, if any
    seconds REAL,
    detail TEXT,           -- JSON: whatever else the driver keeps
    text TEXT NOT NULL,    -- the cleaned reply
    raw TEXT,
    prompt TEXT NOT NULL,  -- if long, the key of its last piece; read it as full_text(prompt)
    PRIMARY KEY (run, number)
);

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL, -- whose limits the call counts against
    run TEXT,
    turn INTEGER,
    seat TEXT,
    role TEXT NOT NULL,
    model TEXT NOT NULL,
    request_key TEXT NOT NULL,
    cached INTEGER NOT NULL,
    status TEXT NOT NULL,
    error TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cost REAL,             -- what the reply cost when it was made; it was paid only if not cached
    seconds REAL NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX calls_by_account ON calls (account);
CREATE INDEX calls_by_run ON calls (run);

CREATE TABLE responses (
    key TEXT PRIMARY KEY,
    reply TEXT NOT NULL,   -- JSON
    request TEXT NOT NULL  -- JSON; if long, kept like a prompt
);

CREATE TABLE pieces (
    key BLOB PRIMARY KEY,  -- a digest of the whole text up to the end of this piece
    previous BLOB,         -- NULL for a text's first piece
    text TEXT NOT NULL
);

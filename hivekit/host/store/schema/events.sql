-- What hooks saw and did. Every table is empty for a run without hooks.
-- after_row is the sequence of the log's newest row at the time, or 0.

-- One stretch of a run, from its start, a resume or a wake until it stops.
CREATE TABLE hook_executions (
    number INTEGER PRIMARY KEY,
    execution TEXT NOT NULL UNIQUE,
    log TEXT NOT NULL,
    run TEXT NOT NULL,
    desk TEXT NOT NULL,
    hooks TEXT NOT NULL,  -- JSON list: a label for each active plugin and function
    phase TEXT,           -- NULL until its Stop round is over
    closed INTEGER NOT NULL DEFAULT 0  -- SessionEnd followed
);
CREATE INDEX hook_executions_by_run ON hook_executions (log, run);

CREATE TABLE hook_wakes (
    number INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    run TEXT NOT NULL,
    desk TEXT NOT NULL,
    after_row INTEGER NOT NULL,
    execution TEXT NOT NULL,
    source TEXT NOT NULL,
    text TEXT NOT NULL,
    hidden INTEGER NOT NULL,
    status TEXT NOT NULL  -- pending, delivered, or why it was refused
);
CREATE INDEX hook_wakes_by_run ON hook_wakes (log, run);

CREATE TABLE hook_notices (
    number INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    run TEXT,
    desk TEXT NOT NULL,
    after_row INTEGER NOT NULL,
    execution TEXT,
    event TEXT NOT NULL,
    tag TEXT NOT NULL,
    text TEXT NOT NULL,
    user_visible INTEGER NOT NULL,
    model_visible INTEGER NOT NULL
);

CREATE TABLE hook_diagnostics (
    number INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    run TEXT,
    desk TEXT NOT NULL,
    after_row INTEGER NOT NULL,
    execution TEXT,
    event TEXT NOT NULL,
    source TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL
);

-- Events that plugins emit themselves.
CREATE TABLE hook_signals (
    number INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    run TEXT,
    desk TEXT NOT NULL,
    after_row INTEGER NOT NULL,
    execution TEXT,
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    payload TEXT NOT NULL  -- JSON
);

-- Text that waits for a desk's next turn. It goes once that turn is over, so that a turn which
-- is taken again after a crash has the same prompt.
CREATE TABLE hook_context (
    number INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    desk TEXT NOT NULL,
    text TEXT NOT NULL,
    claimed_by TEXT
);

CREATE TABLE hook_flows (
    log TEXT NOT NULL,
    desk TEXT NOT NULL,
    source TEXT NOT NULL,
    flow TEXT NOT NULL,  -- JSON, opaque to hivekit
    PRIMARY KEY (log, desk, source)
);

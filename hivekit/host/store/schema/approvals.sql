-- What people were asked to approve, and what they answered. Each log has its own.

CREATE TABLE approval_counters (
    log TEXT PRIMARY KEY,
    epoch INTEGER NOT NULL DEFAULT 0,
    sequence INTEGER NOT NULL DEFAULT 0  -- the last one drawn, by a request or a grant
);

CREATE TABLE approval_asks (
    log TEXT NOT NULL,
    sequence INTEGER NOT NULL,  -- the request's, and the approval's id
    token TEXT NOT NULL,
    status TEXT NOT NULL,       -- pending, granted or refused
    who TEXT NOT NULL,
    request TEXT NOT NULL,      -- JSON
    detail TEXT NOT NULL,       -- JSON
    PRIMARY KEY (log, sequence)
);
CREATE UNIQUE INDEX approval_asks_open ON approval_asks (log, token) WHERE status = 'pending';

CREATE TABLE approval_grants (
    log TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    actor TEXT NOT NULL,
    call TEXT,                  -- the one call that it covers; NULL for a standing grant
    record TEXT NOT NULL,       -- JSON
    PRIMARY KEY (log, sequence)
);

CREATE TABLE approval_refusals (
    log TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    record TEXT NOT NULL        -- JSON
);
CREATE INDEX approval_refusals_by_epoch ON approval_refusals (log, epoch);

-- What a workspace keeps beside its log. thread is a thread's root, or 0 for the channel.

-- Every turn and tool call that a row gave rise to.
CREATE TABLE workspace_jobs (
    id INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    source_desk TEXT NOT NULL,
    source_thread INTEGER NOT NULL,
    source_row INTEGER NOT NULL,
    slot INTEGER NOT NULL,  -- 0 for the row's one turn; from 1 for its tool calls
    post INTEGER NOT NULL,  -- the row that began the chain
    turn INTEGER,           -- NULL for a tool call
    status TEXT NOT NULL,   -- pending, started (a tool is running), done or failed
    attempt INTEGER NOT NULL DEFAULT 0,
    reply INTEGER,
    route TEXT,             -- JSON: the walk down the ladder
    errand TEXT NOT NULL,   -- JSON
    UNIQUE (log, source_row, source_desk, source_thread, slot)
);
CREATE INDEX workspace_jobs_by_post ON workspace_jobs (log, post);
CREATE INDEX workspace_jobs_by_turn ON workspace_jobs (log, turn);
CREATE INDEX workspace_jobs_by_reply ON workspace_jobs (log, reply);
CREATE INDEX workspace_jobs_by_status ON workspace_jobs (log, status);

-- What each agent has been given of each conversation.
CREATE TABLE workspace_sessions (
    log TEXT NOT NULL,
    desk TEXT NOT NULL,
    thread INTEGER NOT NULL,
    agent TEXT NOT NULL,
    state TEXT NOT NULL,     -- JSON: the watermark, and the rows noted above it
    messages TEXT NOT NULL,  -- JSON
    PRIMARY KEY (log, desk, thread, agent)
);

-- Every generation of each conversation's digest. The rows that it sums up stay in the log.
CREATE TABLE workspace_digests (
    log TEXT NOT NULL,
    desk TEXT NOT NULL,
    thread INTEGER NOT NULL,
    through INTEGER NOT NULL,
    digest TEXT NOT NULL,    -- JSON
    PRIMARY KEY (log, desk, thread, through)
);

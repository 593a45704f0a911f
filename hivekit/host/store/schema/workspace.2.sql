-- Every roster, set of desks and policy that a workspace has had.
CREATE TABLE workspace_teams (
    log TEXT NOT NULL,
    revision INTEGER NOT NULL,  -- the run's
    team TEXT NOT NULL,         -- JSON
    PRIMARY KEY (log, revision)
);

-- What is known of each posted message beside its row. Its route is with its first job.
CREATE TABLE workspace_posts (
    log TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    id TEXT,
    time REAL NOT NULL,
    labels TEXT NOT NULL,  -- JSON: the workspace's at the time, and the post's own
    team INTEGER,          -- the revision that it was routed under, if known
    reasoning TEXT,        -- who would have given a second opinion: nobody, itself or another
    PRIMARY KEY (log, sequence)
);
CREATE UNIQUE INDEX workspace_posts_by_id ON workspace_posts (log, id) WHERE id IS NOT NULL;

INSERT INTO workspace_posts (log, sequence, time, labels)
SELECT messages.log, sequence, messages.created_at, runs.labels
FROM (SELECT DISTINCT log, post FROM workspace_jobs) AS posts
JOIN messages ON messages.log = posts.log AND sequence = post
JOIN runs ON runs.id = messages.log;

-- A pin holds however old it is, and a post must not read the whole log to find it.
CREATE INDEX messages_that_pin ON messages (log, sequence)
    WHERE instr(content, '!pin') OR instr(content, '!unpin');

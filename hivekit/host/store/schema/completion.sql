-- What completion episodes keep beside the shared tables.

CREATE TABLE completion_rows (
    run TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    wave INTEGER NOT NULL,
    kind TEXT NOT NULL,       -- task, the kind of an utterance or a note, conclusion or discharge
    PRIMARY KEY (run, sequence)
) WITHOUT ROWID;

-- The parts of a checkpoint that only grow. The run's state holds the rest.
CREATE TABLE completion_past (
    run TEXT NOT NULL,
    part TEXT NOT NULL,       -- receipts, concluded or assignments/<seat>
    number INTEGER NOT NULL,  -- from 0 within the part
    item TEXT NOT NULL,       -- JSON
    PRIMARY KEY (run, part, number)
);

CREATE TABLE completion_events (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    wave INTEGER NOT NULL,
    event TEXT NOT NULL       -- JSON
);
CREATE INDEX completion_events_by_run ON completion_events (run);

-- Calls to users' own tools. A call that has run is answered from here when a turn repeats it.
CREATE TABLE completion_tool_calls (
    log TEXT NOT NULL,
    id TEXT NOT NULL,
    attempt TEXT NOT NULL,    -- the same for a turn and for its reruns after a parking or a crash
    seat TEXT NOT NULL,
    turn INTEGER NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,  -- JSON
    status TEXT NOT NULL,     -- asked, started, ran, failed or denied
    result TEXT NOT NULL,
    parks INTEGER NOT NULL,   -- 1 from the ask until the seat's next turn
    UNIQUE (log, id)
);

-- One arm's finished results on one set of rooms, so that a rerun of a sweep can skip it.
CREATE TABLE lab_cells (
    key TEXT PRIMARY KEY,  -- a hash of the rooms and the arm
    name TEXT NOT NULL,
    labels TEXT NOT NULL,  -- JSON: the options that the decision and truth columns point into
    data BLOB NOT NULL,    -- the columns, as a NumPy .npz archive
    created_at REAL NOT NULL
);
